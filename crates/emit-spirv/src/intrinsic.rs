//! Barriers, atomics, derivatives and subgroups.

use ir_core::{
    AtomicOp, Control, Fences, Gather, Inst, Op, Reduction, Scalar, Scan, Space, Type, Value,
};
use spirv::{Capability, GroupOperation, MemorySemantics, Op as Spv, Scope};

use crate::arithmetic::by_kind;
use crate::constants::shape;
use crate::function::FunctionWriter;
use crate::helpers::Helper;
use crate::writer::{Id, Typed, Words, Writer};

impl Writer<'_> {
    /// The semantics of a barrier's ordering of memory.
    fn semantics(&mut self, fences: Fences) -> Id {
        let mut memory = MemorySemantics::empty();
        memory.set(MemorySemantics::UNIFORM_MEMORY, fences.storage || fences.subgroup);
        memory.set(MemorySemantics::WORKGROUP_MEMORY, fences.workgroup || fences.subgroup);
        memory.set(MemorySemantics::IMAGE_MEMORY, fences.texture);
        memory.set(MemorySemantics::ACQUIRE_RELEASE, !memory.is_empty());
        self.u32(memory.bits())
    }

    /// Among whom a barrier orders memory.
    fn memory_scope(&mut self, fences: Fences) -> Id {
        let orders_device = (fences.storage || fences.texture) && !fences.within_workgroup;
        let scope = if orders_device { Scope::Device } else { self.waiting_scope(fences) };
        self.u32(scope as u32)
    }

    fn waiting_scope(&mut self, fences: Fences) -> Scope {
        if fences != Fences::default().subgroup(true) {
            return Scope::Workgroup;
        }
        self.require(Capability::GroupNonUniform);
        Scope::Subgroup
    }

    pub fn barrier(&mut self, fences: Fences) {
        let waiting = self.waiting_scope(fences);
        let operands =
            [self.u32(waiting as u32), self.memory_scope(fences), self.semantics(fences)];
        self.code(Spv::ControlBarrier, &operands);
    }

    /// The scope and the semantics of an atomic operation, which orders nothing else.
    fn relaxed(&mut self, space: Space, scalar: Scalar) -> [Id; 2] {
        if scalar.is_int() && scalar.bits() == 64 {
            self.require(Capability::Int64Atomics);
        }
        let scope = if space == Space::Workgroup { Scope::Workgroup } else { Scope::Device };
        [self.u32(scope as u32), self.u32(0)]
    }

    pub fn atomic_update(
        &mut self,
        update: AtomicOp,
        pointer: Id,
        space: Space,
        mut value: Typed,
    ) -> Id {
        let (scalar, _) = shape(value.ty);
        let op = match update {
            AtomicOp::Exchange => Spv::AtomicExchange,
            AtomicOp::Add | AtomicOp::Sub if scalar == Scalar::F32 => {
                self.require_with(
                    Capability::AtomicFloat32AddEXT,
                    "SPV_EXT_shader_atomic_float_add",
                );
                if update == AtomicOp::Sub {
                    value.id = self.op(Spv::FNegate, value.ty, &[value.id]);
                }
                Spv::AtomicFAddEXT
            }
            _ if scalar.is_float() => {
                return self.refuse(format_args!("an atomic `{update}` of {scalar}"));
            }
            AtomicOp::Add => Spv::AtomicIAdd,
            AtomicOp::Sub => Spv::AtomicISub,
            AtomicOp::And => Spv::AtomicAnd,
            AtomicOp::Or => Spv::AtomicOr,
            AtomicOp::Xor => Spv::AtomicXor,
            AtomicOp::Min if scalar.is_signed() => Spv::AtomicSMin,
            AtomicOp::Min => Spv::AtomicUMin,
            AtomicOp::Max if scalar.is_signed() => Spv::AtomicSMax,
            AtomicOp::Max => Spv::AtomicUMax,
            _ => return self.refuse(format_args!("an atomic `{update}`")),
        };
        let [scope, semantics] = self.relaxed(space, scalar);
        self.op(op, value.ty, &[pointer, scope, semantics, value.id])
    }
}

impl FunctionWriter<'_, '_> {
    /// An instruction with effects. Gives its first result, if it has one.
    pub fn intrinsic(&mut self, inst: Inst) -> Id {
        let (op, args) = (self.f.op(inst), self.f.args(inst));
        let ty = self.f.first_result(inst).map(|result| self.f.ty(result));
        match op {
            Op::CallExternal(callee, _) => {
                let name = &self.w.module.externals[callee].name;
                return self.w.refuse(format_args!("the external function `{name}`"));
            }
            Op::Discard => self.discard(),
            Op::Barrier(fences) => self.w.barrier(fences),
            Op::MemoryBarrier(fences) if fences == Fences::default() => {}
            Op::MemoryBarrier(fences) => {
                let operands = [self.w.memory_scope(fences), self.w.semantics(fences)];
                self.w.code(Spv::MemoryBarrier, &operands);
            }
            Op::WorkgroupUniformLoad if let Some(ty) = ty => return self.uniform_load(args[0], ty),
            Op::AtomicLoad | Op::AtomicStore | Op::Atomic(_) | Op::AtomicCompareExchange => {
                return self.atomic(inst);
            }
            Op::Dpdx(control) => {
                return self.derivative(
                    control,
                    [Spv::DPdx, Spv::DPdxCoarse, Spv::DPdxFine],
                    args[0],
                );
            }
            Op::Dpdy(control) => {
                return self.derivative(
                    control,
                    [Spv::DPdy, Spv::DPdyCoarse, Spv::DPdyFine],
                    args[0],
                );
            }
            Op::Fwidth(control) => {
                return self.derivative(
                    control,
                    [Spv::Fwidth, Spv::FwidthCoarse, Spv::FwidthFine],
                    args[0],
                );
            }
            Op::TextureSample(sample) if let Some(ty) = ty => return self.sample(sample, args, ty),
            Op::TextureLoad
            | Op::TextureStore
            | Op::TextureAtomic(_)
            | Op::TextureAtomicFetch(_) => {
                return self.texel(op, args, ty);
            }
            _ if let Some(ty) = ty => return self.subgroup(op, args, ty),
            _ => return self.w.internal_error("a result"),
        }
        0
    }

    fn discard(&mut self) {
        if self.in_continuing {
            let (void, helper) = (self.w.void(), self.w.helper(Helper::Discard));
            self.w.op_of(Spv::FunctionCall, void, &[helper]);
        } else {
            self.end_block(None, Spv::Kill, &[]);
        }
    }

    fn uniform_load(&mut self, pointer: Value, ty: Type) -> Id {
        let fences = Fences::default().workgroup(true);
        self.w.barrier(fences);
        let value = self.load(pointer, ty);
        self.w.barrier(fences);
        value
    }

    fn atomic(&mut self, inst: Inst) -> Id {
        let (args, ids) = (self.f.args(inst), self.ids_of(self.f.args(inst)));
        let (_, space) = self.pointee(args[0]);
        let Some(&value) = args.get(1).or(self.f.results(inst).first()) else {
            return self.w.internal_error("an operand or a result");
        };
        let ty = self.f.ty(value);
        let [scope, semantics] = self.w.relaxed(space, shape(ty).0);
        match (self.f.op(inst), &ids[..]) {
            (Op::Atomic(update), &[pointer, id]) => {
                self.w.atomic_update(update, pointer, space, Typed { id, ty })
            }
            (Op::AtomicStore, &[pointer, value]) => {
                self.w.code(Spv::AtomicStore, &[pointer, scope, semantics, value]);
                0
            }
            (_, &[pointer, expected, value]) if shape(ty).0.is_int() => {
                let operands = [pointer, scope, semantics, semantics, value, expected];
                let old = self.w.op(Spv::AtomicCompareExchange, ty, &operands);
                self.ids[self.f.results(inst)[1]] =
                    self.w.op(Spv::IEqual, Type::BOOL, &[old, expected]);
                old
            }
            (_, &[pointer]) => self.w.op(Spv::AtomicLoad, ty, &[pointer, scope, semantics]),
            _ => self.w.refuse("an atomic comparison of floats"),
        }
    }

    fn derivative(&mut self, control: Control, [any, coarse, fine]: [Spv; 3], arg: Value) -> Id {
        let op = match control {
            Control::Coarse => coarse,
            Control::Fine => fine,
            _ => any,
        };
        if op != any {
            self.w.require(Capability::DerivativeControl);
        }
        // SPIR-V has derivatives of `f32` alone.
        let (arg, ty) = (self.typed(arg), crate::constants::like(self.f.ty(arg), Scalar::F32));
        let wide = self.w.convert(arg, ty);
        let id = self.w.op(op, ty, &[wide]);
        self.w.convert(Typed { id, ty }, arg.ty)
    }

    fn subgroup(&mut self, op: Op, args: &[Value], ty: Type) -> Id {
        let mut operands = self.ids_of(args);
        let (capability, instruction) = match op {
            Op::SubgroupBallot => {
                operands.resize(1, self.w.bits(Type::BOOL, 1));
                (Capability::GroupNonUniformBallot, Spv::GroupNonUniformBallot)
            }
            Op::SubgroupBallotFirst => {
                (Capability::GroupNonUniformBallot, Spv::GroupNonUniformBallotFindLSB)
            }
            Op::SubgroupBallotLast => {
                (Capability::GroupNonUniformBallot, Spv::GroupNonUniformBallotFindMSB)
            }
            Op::Subgroup(Scan::Reduce, Reduction::All) => {
                (Capability::GroupNonUniformVote, Spv::GroupNonUniformAll)
            }
            Op::Subgroup(Scan::Reduce, Reduction::Any) => {
                (Capability::GroupNonUniformVote, Spv::GroupNonUniformAny)
            }
            Op::Subgroup(scan, reduction) => {
                operands.insert(0, group_operation(scan) as u32);
                (Capability::GroupNonUniformArithmetic, by_kind(shape(ty).0, reductions(reduction)))
            }
            Op::SubgroupClustered(reduction) => {
                operands.insert(0, GroupOperation::ClusteredReduce as u32);
                (Capability::GroupNonUniformClustered, by_kind(shape(ty).0, reductions(reduction)))
            }
            Op::SubgroupElect => (Capability::GroupNonUniform, Spv::GroupNonUniformElect),
            Op::SubgroupAllEqual => (Capability::GroupNonUniformVote, Spv::GroupNonUniformAllEqual),
            Op::SubgroupGather(from) => self.gather(from, args.get(1).copied(), &mut operands),
            _ => return self.w.refuse(format_args!("`{op}`")),
        };
        self.w.require(Capability::GroupNonUniform);
        self.w.require(capability);
        operands.insert(0, self.w.u32(Scope::Subgroup as u32));
        self.w.op(instruction, ty, &operands)
    }

    fn gather(
        &mut self,
        from: Gather,
        index: Option<Value>,
        operands: &mut Words,
    ) -> (Capability, Spv) {
        let fixed = index.and_then(|index| self.f.as_int(&self.w.module.consts, index));
        if let Some(index) = index.map(|index| self.typed(index)) {
            operands[1] = match fixed {
                Some(number) => self.w.u32(number as u32),
                None => self.w.convert(index, Type::U32),
            };
        }
        let swaps = [Gather::QuadSwapX, Gather::QuadSwapY, Gather::QuadSwapDiagonal];
        operands.extend(
            swaps
                .iter()
                .position(|&swap| swap == from)
                .map(|direction| self.w.u32(direction as u32)),
        );
        match from {
            Gather::First => {
                (Capability::GroupNonUniformBallot, Spv::GroupNonUniformBroadcastFirst)
            }
            Gather::Broadcast if fixed.is_some() || self.w.minor_version >= 5 => {
                (Capability::GroupNonUniformBallot, Spv::GroupNonUniformBroadcast)
            }
            Gather::Broadcast | Gather::Shuffle => {
                (Capability::GroupNonUniformShuffle, Spv::GroupNonUniformShuffle)
            }
            Gather::Xor => (Capability::GroupNonUniformShuffle, Spv::GroupNonUniformShuffleXor),
            Gather::Down => {
                (Capability::GroupNonUniformShuffleRelative, Spv::GroupNonUniformShuffleDown)
            }
            Gather::Up => {
                (Capability::GroupNonUniformShuffleRelative, Spv::GroupNonUniformShuffleUp)
            }
            Gather::QuadBroadcast => {
                if fixed.is_none() && self.w.minor_version < 5 {
                    self.w.refuse("a quad broadcast from an invocation that is not a constant");
                }
                (Capability::GroupNonUniformQuad, Spv::GroupNonUniformQuadBroadcast)
            }
            _ => (Capability::GroupNonUniformQuad, Spv::GroupNonUniformQuadSwap),
        }
    }
}

fn group_operation(scan: Scan) -> GroupOperation {
    match scan {
        Scan::Inclusive => GroupOperation::InclusiveScan,
        Scan::Exclusive => GroupOperation::ExclusiveScan,
        _ => GroupOperation::Reduce,
    }
}

/// The instruction for each kind of scalar.
fn reductions(reduction: Reduction) -> [Spv; 4] {
    use Spv::*;
    let bitwise = |bits, logical| [Nop, bits, bits, logical];
    match reduction {
        Reduction::Add => [GroupNonUniformFAdd, GroupNonUniformIAdd, GroupNonUniformIAdd, Nop],
        Reduction::Mul => [GroupNonUniformFMul, GroupNonUniformIMul, GroupNonUniformIMul, Nop],
        Reduction::Min => [GroupNonUniformFMin, GroupNonUniformSMin, GroupNonUniformUMin, Nop],
        Reduction::Max => [GroupNonUniformFMax, GroupNonUniformSMax, GroupNonUniformUMax, Nop],
        Reduction::And | Reduction::All => {
            bitwise(GroupNonUniformBitwiseAnd, GroupNonUniformLogicalAnd)
        }
        Reduction::Or | Reduction::Any => {
            bitwise(GroupNonUniformBitwiseOr, GroupNonUniformLogicalOr)
        }
        _ => bitwise(GroupNonUniformBitwiseXor, GroupNonUniformLogicalXor),
    }
}
