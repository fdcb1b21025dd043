//! Buffer device addresses. A pointer of this kind is a number, and an access chain adds to it.

use ir_builder::Builder;
use ir_core::{Alignment, Major, Op, Scalar, Type, Value};
use spirv::{Decoration, MemoryAccess, Op as Sp};

use super::parts::too_many_indices;
use super::values::{as_u32, with_sign};
use super::{Translator, check_size};
use crate::binary::{Id, Instruction};
use crate::declarations::Declarations;
use crate::error::{Result, invalid, unsupported};
use crate::layout::MatrixLayout;
use crate::types::Kind;

/// What lies at an address.
#[derive(Clone, Copy)]
pub(super) struct Pointee {
    ty: Id,
    matrices: MatrixLayout,
    /// For a column of a row-major matrix, the bytes from lane to lane.
    lane_stride: Option<u32>,
}

#[derive(Clone, Copy)]
struct Addressed<'a> {
    decls: &'a Declarations<'a>,
    address: Value,
    pointee: Pointee,
    alignment: u32,
}

impl<'a> Translator<'a, '_> {
    /// Finds the addresses among the results and parameters of a function.
    pub(super) fn find_addresses(&mut self, function: &[Instruction<'_>]) {
        for inst in function.iter().filter(|_| self.decls.has_addresses) {
            if let &[ty, id, ..] = inst.operands
                && let Ok(&Kind::Address(ty)) = self.decls.ty(ty).map(|ty| &ty.kind)
            {
                self.addresses
                    .insert(id, Pointee { ty, matrices: MatrixLayout::UNSAID, lane_stride: None });
            }
        }
    }

    pub(super) fn through_address(&mut self, inst: Instruction<'_>) -> Result<bool> {
        let is_address = |id| self.addresses.contains_key(&id);
        let value = match (inst.op, inst.operands) {
            (Sp::AccessChain | Sp::InBoundsAccessChain, &[_, id, base, ref path @ ..])
                if is_address(base) =>
            {
                let (mut place, indices) = (self.addressed(base, &[])?, self.values(path)?);
                for index in indices {
                    place = place.part(&mut self.b, index)?;
                }
                self.addresses.insert(id, place.pointee);
                place.address
            }
            (Sp::CopyObject, &[_, id, from]) if is_address(from) => {
                self.addresses.insert(id, self.addresses[&from]);
                self.value(from)?
            }
            (Sp::Load, &[_, _, from, ref access @ ..]) if is_address(from) => {
                self.addressed(from, access)?.load(&mut self.b)?
            }
            (Sp::Store, &[to, value, ref access @ ..]) if is_address(to) => {
                let (place, value) = (self.addressed(to, access)?, self.value(value)?);
                return place.store(&mut self.b, value).map(|()| true);
            }
            (Sp::ConvertUToPtr | Sp::ConvertPtrToU, &[_, _, from]) => {
                let (from, to) = (self.value(from)?, with_sign(self.result_type(inst)?, false));
                let (from, zero) = (self.signed(from, false)?, self.b.u32(0));
                match (self.shape(from)?.1, to.as_scalar()) {
                    (1, None) => self.b.typed(Op::Construct, &[from, zero], to)?,
                    (2, Some(_)) => self.b.part(from, 0)?,
                    _ => self.b.convert(from, to)?,
                }
            }
            _ => return Ok(false),
        };
        self.set_result(inst, value)
    }

    /// `access` holds the memory operands of a load or store.
    fn addressed(&mut self, id: Id, access: &[u32]) -> Result<Addressed<'a>> {
        let flags = MemoryAccess::from_bits_retain(access.first().copied().unwrap_or(0));
        if !(MemoryAccess::ALIGNED | MemoryAccess::NONTEMPORAL).contains(flags) {
            return Err(shared_access());
        }
        let (decls, pointee) = (self.decls, self.addresses[&id]);
        // glslang gives a column of a row-major matrix the alignment of a whole vector.
        let alignment = access.get(1).copied().filter(|_| pointee.lane_stride.is_none());
        Ok(Addressed {
            decls,
            address: self.value(id)?,
            pointee,
            alignment: alignment.unwrap_or(1),
        })
    }
}

fn shared_access() -> ir_core::Diagnostic {
    unsupported("coherent or volatile memory behind a buffer device address")
}

impl Addressed<'_> {
    fn part(mut self, b: &mut Builder<'_>, index: Value) -> Result<Self> {
        let (Pointee { ty, matrices, lane_stride }, known) = (self.pointee, as_u32(b, index));
        let whole = self.decls.ty(ty)?;
        let part = whole.part(known.unwrap_or(0)).ok_or_else(too_many_indices)?;
        self.pointee = Pointee { ty: part, matrices, lane_stride: None };
        let scalar_size = || {
            Ok::<_, ir_core::Diagnostic>(
                self.decls.value_type(part)?.shape().map(|(scalar, _)| scalar.size()),
            )
        };
        let (index, stride) = match whole.kind {
            Kind::Struct(_) => {
                let marks =
                    self.decls.marks.of_member(ty, known.ok_or_else(too_many_indices)? as usize);
                if marks.has(Decoration::Coherent) || marks.has(Decoration::Volatile) {
                    return Err(shared_access());
                }
                self.pointee.matrices = MatrixLayout::of(marks);
                (b.u32(1), marks.get(Decoration::Offset))
            }
            Kind::Array(..) => (index, self.decls.marks.of(ty).get(Decoration::ArrayStride)),
            Kind::Matrix(_) if matrices.major == Major::Row => {
                self.pointee.lane_stride = matrices.stride;
                (index, scalar_size()?)
            }
            Kind::Matrix(_) => (index, matrices.stride),
            _ => (index, lane_stride.or(scalar_size()?)),
        };
        let stride =
            stride.ok_or_else(|| invalid("a type behind a device address has no layout"))?;
        self.alignment = self.alignment.min(1 << stride.trailing_zeros().min(31));
        self.address = advance(b, self.address, index, stride)?;
        Ok(self)
    }

    /// The alignment of a scalar or vector that lies in one piece.
    fn in_one_piece(&self, ty: Type) -> Option<Alignment> {
        let (scalar, _) = ty.shape().filter(|_| self.pointee.lane_stride.is_none())?;
        Alignment::new(1 << self.alignment.max(scalar.size()).trailing_zeros())
    }

    fn load(self, b: &mut Builder<'_>) -> Result<Value> {
        check_size(b.function().inst_capacity())?;
        let ty = self.decls.value_type(self.pointee.ty)?;
        match self.in_one_piece(ty) {
            Some(alignment) => b.typed(Op::DeviceLoad(alignment), &[self.address], ty),
            None => b.construct_with(ty, |b, index| self.part(b, index)?.load(b)),
        }
    }

    fn store(self, b: &mut Builder<'_>, value: Value) -> Result<()> {
        check_size(b.function().inst_capacity())?;
        match self.in_one_piece(b.ty(value)) {
            Some(alignment) => b.emit(Op::DeviceStore(alignment), &[self.address, value]).map(drop),
            None => b.for_each_part(b.ty(value), |b, index| {
                let piece = b.access(value, &[index])?;
                self.part(b, index)?.store(b, piece)
            }),
        }
    }
}

/// `address + index * stride` in 64 bits. SPIR-V reads every index as signed.
fn advance(b: &mut Builder<'_>, address: Value, index: Value, stride: u32) -> Result<Value> {
    let signed = b.typed(Op::Bitcast, &[index], with_sign(b.ty(index), true))?;
    if b.ty(address) == Type::U64 {
        let factors = [b.convert(signed, Type::U64)?, b.number(Scalar::U64, stride.into())];
        let bytes = b.op(Op::Mul, &factors)?;
        return b.op(Op::Add, &[address, bytes]);
    }
    let factors = [b.convert(signed, Type::I32)?, b.number(Scalar::I32, stride.into())];
    let [low, high] = [b.op(Op::Mul, &factors)?, b.op(Op::MulHigh, &factors)?];
    let [low, high] = [b.convert(low, Type::U32)?, b.convert(high, Type::U32)?];
    let words = [b.part(address, 0)?, b.part(address, 1)?];
    let low = b.op(Op::Add, &[words[0], low])?;
    let wrapped = b.op(Op::Lt, &[low, words[0]])?;
    let (carry, high) = (b.convert(wrapped, Type::U32)?, b.op(Op::Add, &[words[1], high])?);
    let high = b.op(Op::Add, &[high, carry])?;
    b.typed(Op::Construct, &[low, high], b.ty(address))
}
