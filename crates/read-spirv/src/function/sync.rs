//! Atomics, barriers and demotion.

use ir_builder::Builder;
use ir_core::{AtomicOp, Fences, Op, Type, Value};
use spirv::{MemorySemantics as Semantics, Op as Sp, Scope};

use super::Translator;
use super::values::{AccessChain, Item, with_sign};
use crate::binary::{Id, Instruction};
use crate::error::{Result, invalid, unsupported};
use crate::usage::is_atomic;

impl Translator<'_, '_> {
    pub(super) fn synchronizing(&mut self, inst: Instruction<'_>) -> Result<bool> {
        match inst.op {
            Sp::ControlBarrier => self.control_barrier(inst)?,
            Sp::MemoryBarrier => self.fence(inst.head()?, Semantics::all())?,
            Sp::DemoteToHelperInvocation => {
                self.b.module.demotes = true;
                self.b.emit(Op::Discard, &[])?;
            }
            op if is_atomic(op) => self.ordered_atomic(inst)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The memory that the semantics `id` order, if they are of one of the `orders`.
    fn fences(&mut self, id: Id, orders: Semantics) -> Result<Fences> {
        let semantics = Semantics::from_bits_truncate(self.literal(id)?);
        let has = |memory| semantics.intersects(orders) && semantics.contains(memory);
        Ok(Fences::default()
            .storage(has(Semantics::UNIFORM_MEMORY))
            .workgroup(has(Semantics::WORKGROUP_MEMORY) && self.has_workgroup())
            .texture(has(Semantics::IMAGE_MEMORY)))
    }

    /// GLSL's `memoryBarrier()` names workgroup memory even in stages that have none.
    fn has_workgroup(&self) -> bool {
        self.decls.entries.iter().any(|entry| entry.model == spirv::ExecutionModel::GLCompute)
    }

    fn scope(&mut self, id: Id) -> Result<Scope> {
        Scope::from_u32(self.literal(id)?).ok_or_else(|| invalid("an unknown scope"))
    }

    fn fence(&mut self, [scope, semantics]: [Id; 2], orders: Semantics) -> Result<()> {
        let fences = self.fences(semantics, orders)?;
        if fences != Fences::default() {
            let is_narrow = !is_device_wide(self.scope(scope)?) && self.has_workgroup();
            let is_narrow = is_narrow && (fences.storage || fences.texture);
            self.b.emit(Op::MemoryBarrier(fences.within_workgroup(is_narrow)), &[])?;
        }
        Ok(())
    }

    /// The IR's barrier orders memory among those that it waits for. The rest is a fence before it,
    /// which releases, and one after it, which acquires.
    fn control_barrier(&mut self, inst: Instruction<'_>) -> Result<()> {
        let [waiting, scope, semantics] = inst.head()?;
        let (ordered, reach) = (self.fences(semantics, Semantics::all())?, self.scope(scope)?);
        let (fences, needs_fences) = match self.scope(waiting)? {
            Scope::Workgroup if ordered == Fences::default() => (ordered.workgroup(true), false),
            Scope::Workgroup => {
                (ordered, is_device_wide(reach) && (ordered.storage || ordered.texture))
            }
            Scope::Subgroup => {
                (Fences::default().subgroup(true), reach != Scope::Subgroup || ordered.texture)
            }
            _ => return Err(invalid("a barrier waits for a workgroup or a subgroup")),
        };
        let both = Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT;
        if needs_fences {
            self.fence([scope, semantics], both | Semantics::RELEASE)?;
        }
        self.b.emit(Op::Barrier(fences), &[])?;
        if needs_fences {
            self.fence([scope, semantics], both | Semantics::ACQUIRE)?;
        }
        Ok(())
    }

    /// The IR's atomics are relaxed, so any stronger order becomes fences around one.
    fn ordered_atomic(&mut self, inst: Instruction<'_>) -> Result<()> {
        let first = if inst.op == Sp::AtomicStore { 0 } else { 2 };
        let (pointer, order) = (inst.word(first)?, [inst.word(first + 1)?, inst.word(first + 2)?]);
        let both = Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT;
        self.fence(order, both | Semantics::RELEASE)?;
        let old = match self.item(pointer)? {
            Item::Texel(image, coordinate) => self.texel_atomic(inst, image, coordinate)?,
            _ => self.atomic(inst, pointer)?,
        };
        self.fence(order, both | Semantics::ACQUIRE)?;
        old.map_or(Ok(()), |old| self.define(inst.word(1)?, old).map(drop))
    }

    fn atomic(&mut self, inst: Instruction<'_>, pointer: Id) -> Result<Option<Item>> {
        if inst.op == Sp::AtomicStore {
            let [value] = self.operands(inst, 3)?;
            return self.store(pointer, value).map(|()| None);
        }
        let ty = self.pointee(pointer)?;
        let old = if inst.op == Sp::AtomicLoad {
            self.load(pointer)?
        } else if matches!(inst.op, Sp::AtomicCompareExchange | Sp::AtomicCompareExchangeWeak) {
            let (place, [value, expected]) = (self.place(pointer)?, self.operands(inst, 6)?);
            self.at_scalar(&place, ty, |b, at| {
                b.op(Op::AtomicCompareExchange, &[at, expected, value])
            })?
        } else {
            let (place, (update, value, is_signed)) =
                (self.place(pointer)?, self.update(inst, ty)?);
            self.at_scalar(&place, ty, |b, at| match is_signed.map(|sign| with_sign(ty, sign)) {
                Some(compared) if compared != ty => {
                    update_by_exchange(b, at, update, value, compared)
                }
                _ => b.op(Op::Atomic(update), &[at, value]),
            })?
        };
        Ok(Some(Item::Value(self.fit(old, self.result_type(inst)?)?)))
    }

    /// What an instruction does to a `ty`, with which value, and as signed or not if that matters.
    fn update(
        &mut self,
        inst: Instruction<'_>,
        ty: Type,
    ) -> Result<(AtomicOp, Value, Option<bool>)> {
        let (update, is_signed) = match inst.op {
            Sp::AtomicExchange => (AtomicOp::Exchange, None),
            Sp::AtomicIAdd | Sp::AtomicIIncrement | Sp::AtomicFAddEXT => (AtomicOp::Add, None),
            Sp::AtomicISub | Sp::AtomicIDecrement => (AtomicOp::Sub, None),
            Sp::AtomicAnd => (AtomicOp::And, None),
            Sp::AtomicOr => (AtomicOp::Or, None),
            Sp::AtomicXor => (AtomicOp::Xor, None),
            Sp::AtomicSMin => (AtomicOp::Min, Some(true)),
            Sp::AtomicUMin => (AtomicOp::Min, Some(false)),
            Sp::AtomicSMax => (AtomicOp::Max, Some(true)),
            Sp::AtomicUMax => (AtomicOp::Max, Some(false)),
            other => return Err(unsupported(format_args!("Op{other:?} on an image"))),
        };
        let value = match (inst.op, ty.as_scalar()) {
            (Sp::AtomicIIncrement | Sp::AtomicIDecrement, Some(scalar)) => self.b.number(scalar, 1),
            _ => self.value(inst.word(5)?)?,
        };
        Ok((update, self.fit(value, ty)?, is_signed))
    }

    fn texel_atomic(
        &mut self,
        inst: Instruction<'_>,
        image: AccessChain,
        coordinate: Value,
    ) -> Result<Option<Item>> {
        let (image, coordinate) = (self.texture(image)?, self.in_sight(coordinate)?);
        let ty = Type::scalar(image.1.channel());
        let (update, value, is_signed) = self.update(inst, ty)?;
        if is_signed.is_some_and(|sign| with_sign(ty, sign) != ty) {
            return Err(unsupported("an image atomic whose signedness is not the image's"));
        }
        let mut args = self.texel_position(image, coordinate, None)?;
        args.push(value);
        let old = self.b.op(Op::TextureAtomicFetch(update), &args)?;
        Ok(Some(Item::Value(self.fit(old, self.result_type(inst)?)?)))
    }
}

fn is_device_wide(scope: Scope) -> bool {
    !matches!(scope, Scope::Workgroup | Scope::Subgroup | Scope::Invocation)
}

/// An atomic minimum or maximum that compares as `compared`, which the atomic's own type is not.
fn update_by_exchange(
    b: &mut Builder<'_>,
    pointer: Value,
    update: AtomicOp,
    value: Value,
    compared: Type,
) -> Result<Value> {
    let (ty, first) = (b.ty(value), b.op(Op::AtomicLoad, &[pointer])?);
    let value = b.typed(Op::Bitcast, &[value], compared)?;
    let retry = b.raw(Op::Loop, &[first], &[ty]);
    b.region(retry, &[ty], |b, guess| {
        let old = b.typed(Op::Bitcast, guess, compared)?;
        let new = b.op(if update == AtomicOp::Min { Op::Min } else { Op::Max }, &[old, value])?;
        let new = b.typed(Op::Bitcast, &[new], ty)?;
        let exchange = b.emit(Op::AtomicCompareExchange, &[pointer, guess[0], new])?;
        let [found, is_done] = [0, 1].map(|index| b.function().results(exchange)[index]);
        b.if_then(is_done, |b| b.emit(Op::Break, &[found]).map(drop))?;
        b.emit(Op::Continue, &[found]).map(|_| Vec::new())
    })?;
    b.region(retry, &[ty], |_, found| Ok(found.to_vec()))?;
    Ok(b.function().results(retry)[0])
}
