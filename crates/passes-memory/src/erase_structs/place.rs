//! Places within erased arrays, and moving values of any type to and from them.
//!
//! Types here are those from before the erasure; values have their new ones.

use ir_builder::Builder;
use ir_core::{Diagnostic, Major, Op, OrInternal, Scalar, Type, TypeData, Types, Value};
use rustc_hash::FxHashMap;

use super::refusal;
use super::types::Erasure;

/// The byte `varying * scale + fixed` of the erased array that `base` points to.
#[derive(Clone, Copy, Debug)]
pub(super) struct ByteAddress {
    pub base: Value,
    pub varying: Option<Value>,
    /// 4 as long as a place among words moves by whole words, else 1.
    pub scale: u32,
    pub fixed: i64,
    /// The bytes between lanes, for a column of a row-major matrix.
    pub lane_stride: Option<u32>,
}

/// Where a part of a type lies: at `start + index * stride`.
pub(super) struct Step {
    pub ty: Type,
    start: u32,
    stride: u32,
    pub lane_stride: Option<u32>,
}

impl Step {
    /// Only structs look at the index.
    pub fn into(types: &Types, whole: Type, index: u32, lane_stride: Option<u32>) -> Option<Self> {
        let ty = types.part(whole, index)?;
        let (start, stride, lane_stride) = match &types[whole] {
            TypeData::Struct(data) => (data.members[index as usize].offset, 0, None),
            TypeData::Array(array) => (0, array.stride, None),
            TypeData::Matrix(m) if m.major == Major::Row => (0, m.scalar.size(), Some(m.stride)),
            TypeData::Matrix(m) => (0, m.stride, None),
            _ => (0, lane_stride.unwrap_or(types.size(ty)), None),
        };
        Some(Self { ty, start, stride, lane_stride })
    }

    pub fn offset(&self, index: u32) -> u32 {
        self.start + index * self.stride
    }
}

/// A value whose parts are wanted. Those of an erased array can only be had from memory.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Value(Value),
    Memory(ByteAddress),
}

pub(super) struct Mover<'e> {
    pub erasure: &'e Erasure,
    /// For each 8- or 16-bit integer read from words, the 32-bit one that it was cut from.
    pub widened: FxHashMap<Value, Value>,
    /// How many instructions the function may come to. Nested records can double at each level.
    pub most_insts: usize,
}

impl Mover<'_> {
    /// A GPU has no buffer beyond 4 GiB, and often no 64-bit integers.
    pub fn offset_scalar(&self) -> Scalar {
        if self.erasure.uses_words() { Scalar::U32 } else { Scalar::I64 }
    }

    pub fn start_of(&self, base: Value) -> ByteAddress {
        ByteAddress {
            base,
            varying: None,
            scale: self.erasure.unit.size(),
            fixed: 0,
            lane_stride: None,
        }
    }

    fn times(&self, b: &mut Builder<'_>, value: Value, factor: u32) -> Result<Value, Diagnostic> {
        let constant = b.number(self.offset_scalar(), factor.into());
        if factor == 1 { Ok(value) } else { b.op(Op::Mul, &[value, constant]) }
    }

    /// The place's offset in whole units of `scale` bytes, which divides its own scale.
    pub fn offset(
        &self,
        b: &mut Builder<'_>,
        place: ByteAddress,
        scale: u32,
    ) -> Result<Value, Diagnostic> {
        let units = place.fixed.div_euclid(scale.into());
        let fixed = b.number(self.offset_scalar(), units);
        let Some(varying) = place.varying else { return Ok(fixed) };
        let varying = self.times(b, varying, place.scale / scale)?;
        if units == 0 { Ok(varying) } else { b.op(Op::Add, &[varying, fixed]) }
    }

    /// The place `count * stride` bytes further on.
    pub fn advance(
        &self,
        b: &mut Builder<'_>,
        mut place: ByteAddress,
        count: Value,
        stride: u32,
    ) -> Result<ByteAddress, Diagnostic> {
        if let Some(count) = b.function().as_int(&b.module.consts, count) {
            return Ok(ByteAddress {
                fixed: place.fixed.wrapping_add(count.wrapping_mul(stride.into())),
                ..place
            });
        }
        if !stride.is_multiple_of(place.scale) {
            place.varying =
                place.varying.map(|varying| self.times(b, varying, place.scale)).transpose()?;
            place.scale = 1;
        }
        let count = b.convert(count, Type::scalar(self.offset_scalar()))?;
        let step = self.times(b, count, stride / place.scale)?;
        let varying = place.varying.map_or(Ok(step), |before| b.op(Op::Add, &[before, step]))?;
        Ok(ByteAddress { varying: Some(varying), ..place })
    }

    /// The place and type of one part of what lies at `place`.
    pub fn part(
        &self,
        b: &mut Builder<'_>,
        place: ByteAddress,
        ty: Type,
        index: Value,
    ) -> Result<(ByteAddress, Type), Diagnostic> {
        if b.function().inst_capacity() > self.most_insts {
            return Err(refusal("a record has too many members to be moved as a whole".into()));
        }
        let step = Step::into(&b.module.types, ty, member_number(b, index), place.lane_stride)
            .or_internal("a part")?;
        let start = ByteAddress {
            fixed: place.fixed.wrapping_add(step.start.into()),
            lane_stride: step.lane_stride,
            ..place
        };
        Ok((self.advance(b, start, index, step.stride)?, step.ty))
    }

    /// Whether one `load_at` or `store_at` moves it.
    fn is_one_access(&self, place: ByteAddress, ty: Type) -> bool {
        !self.erasure.uses_words() && ty.shape().is_some() && place.lane_stride.is_none()
    }

    pub fn load(
        &mut self,
        b: &mut Builder<'_>,
        place: ByteAddress,
        ty: Type,
    ) -> Result<Value, Diagnostic> {
        if self.is_one_access(place, ty) {
            let offset = self.offset(b, place, 1)?;
            return b.typed(Op::LoadAt, &[place.base, offset], ty);
        }
        if let Some(scalar) = ty.as_scalar() {
            return self.load_from_words(b, place, scalar);
        }
        if self.erasure.is_erased(ty) {
            let copy = b.var(self.erasure.ty(ty), None)?;
            self.store(b, self.start_of(copy), ty, Source::Memory(place))?;
            return b.load(copy);
        }
        let new = self.erasure.ty(ty);
        b.construct_with(new, |b, index| {
            let (place, ty) = self.part(b, place, ty, index)?;
            self.load(b, place, ty)
        })
    }

    pub fn store(
        &mut self,
        b: &mut Builder<'_>,
        place: ByteAddress,
        ty: Type,
        source: Source,
    ) -> Result<(), Diagnostic> {
        if self.is_one_access(place, ty) {
            let (value, offset) = (self.value(b, source, ty)?, self.offset(b, place, 1)?);
            return b.emit(Op::StoreAt, &[place.base, offset, value]).map(drop);
        }
        if self.erasure.uses_words() && self.store_to_words(b, place, ty, source)? {
            return Ok(());
        }
        let source = self.open(b, source, ty)?;
        b.for_each_part(ty, |b, index| {
            if is_filler(b, ty, index) {
                return Ok(());
            }
            let ((place, part), source) =
                (self.part(b, place, ty, index)?, self.take(b, source, ty, index)?);
            self.store(b, place, part, source)
        })
    }

    pub fn value(
        &mut self,
        b: &mut Builder<'_>,
        source: Source,
        ty: Type,
    ) -> Result<Value, Diagnostic> {
        match source {
            Source::Value(value) => Ok(value),
            Source::Memory(place) => self.load(b, place, ty),
        }
    }

    /// Makes a source ready for [`Self::take`].
    pub fn open(
        &self,
        b: &mut Builder<'_>,
        source: Source,
        ty: Type,
    ) -> Result<Source, Diagnostic> {
        match source {
            Source::Value(value) if self.erasure.is_erased(ty) => {
                Ok(Source::Memory(self.start_of(b.var(self.erasure.ty(ty), Some(value))?)))
            }
            _ => Ok(source),
        }
    }

    /// One part of an opened source. A record that was just put together is seen through, so that
    /// members of types that the target lacks need not exist as values.
    pub fn take(
        &self,
        b: &mut Builder<'_>,
        source: Source,
        ty: Type,
        index: Value,
    ) -> Result<Source, Diagnostic> {
        let value = match source {
            Source::Memory(place) => return Ok(Source::Memory(self.part(b, place, ty, index)?.0)),
            Source::Value(value) => value,
        };
        let function = b.function();
        let built = function
            .def_inst(value)
            .filter(|&inst| function.op(inst) == Op::Construct && ty.shape().is_none());
        let number = function
            .as_int(&b.module.consts, index)
            .and_then(|number| usize::try_from(number).ok());
        match built.zip(number).and_then(|(inst, number)| function.args(inst).get(number)) {
            Some(&part) => Ok(Source::Value(function.resolve(part))),
            None => b.access(value, &[index]).map(Source::Value),
        }
    }
}

/// The index as a struct would take it.
pub(super) fn member_number(b: &Builder<'_>, index: Value) -> u32 {
    b.function().as_int(&b.module.consts, index).unwrap_or(0) as u32
}

pub(super) fn is_filler(b: &Builder<'_>, ty: Type, index: Value) -> bool {
    let member = b
        .module
        .types
        .as_struct(ty)
        .and_then(|data| data.members.get(member_number(b, index) as usize));
    member.is_some_and(|member| member.filler)
}
