//! Subgroup operations.

use ir_core::{Builtin, Dimension, Gather, Op, Reduction, Scalar, Scan, Type, Value};
use spirv::{BuiltIn, GroupOperation, Op as Sp};

use super::Translator;
use super::arithmetic::Sign::{self, Either, Signed, Unsigned};
use crate::binary::Instruction;
use crate::error::{Result, invalid, unsupported};
use crate::usage::SUBGROUP_PLACE;

/// The place of the first operand after the scope.
const FIRST: usize = 3;
const BALLOT: Type = Type::vector(Scalar::U32, 4);

fn reduction(op: Sp) -> Option<(Reduction, Sign)> {
    Some(match op {
        Sp::GroupNonUniformIAdd | Sp::GroupNonUniformFAdd => (Reduction::Add, Either),
        Sp::GroupNonUniformIMul | Sp::GroupNonUniformFMul => (Reduction::Mul, Either),
        Sp::GroupNonUniformSMin | Sp::GroupNonUniformFMin => (Reduction::Min, Signed),
        Sp::GroupNonUniformSMax | Sp::GroupNonUniformFMax => (Reduction::Max, Signed),
        Sp::GroupNonUniformUMin => (Reduction::Min, Unsigned),
        Sp::GroupNonUniformUMax => (Reduction::Max, Unsigned),
        Sp::GroupNonUniformBitwiseAnd | Sp::GroupNonUniformLogicalAnd => (Reduction::And, Either),
        Sp::GroupNonUniformBitwiseOr | Sp::GroupNonUniformLogicalOr => (Reduction::Or, Either),
        Sp::GroupNonUniformBitwiseXor | Sp::GroupNonUniformLogicalXor => (Reduction::Xor, Either),
        _ => return None,
    })
}

fn gather(op: Sp) -> Option<Gather> {
    Some(match op {
        Sp::GroupNonUniformBroadcastFirst => Gather::First,
        Sp::GroupNonUniformBroadcast => Gather::Broadcast,
        Sp::GroupNonUniformShuffle => Gather::Shuffle,
        Sp::GroupNonUniformShuffleXor => Gather::Xor,
        Sp::GroupNonUniformShuffleUp => Gather::Up,
        Sp::GroupNonUniformShuffleDown => Gather::Down,
        Sp::GroupNonUniformQuadBroadcast => Gather::QuadBroadcast,
        _ => return None,
    })
}

impl Translator<'_, '_> {
    pub(super) fn subgroup(&mut self, inst: Instruction<'_>) -> Result<bool> {
        let args = inst.tail(FIRST);
        let value = match (inst.op, reduction(inst.op), gather(inst.op)) {
            (_, Some((reduction, sign)), _)
                if inst.word(FIRST)? == GroupOperation::ClusteredReduce as u32 =>
            {
                let value = self.with_signs(&[inst.word(FIRST + 1)?], sign)?[0];
                let size = self.cluster_size(inst.word(FIRST + 2)?)?;
                self.b.op(Op::SubgroupClustered(reduction), &[value, size])
            }
            (_, Some((reduction, sign)), _) => {
                let op = Op::Subgroup(scan(inst)?, reduction);
                let value = self.with_signs(&[inst.word(FIRST + 1)?], sign)?[0];
                self.on_numbers(op, value, None)
            }
            (.., Some(from)) => self.gather(inst, from),
            (Sp::GroupNonUniformQuadSwap, ..) => {
                let swaps = [Gather::QuadSwapX, Gather::QuadSwapY, Gather::QuadSwapDiagonal];
                let swap = swaps.get(self.literal(inst.word(FIRST + 1)?)? as usize);
                self.gather(inst, *swap.ok_or_else(|| invalid("a quad has three directions"))?)
            }
            (Sp::GroupNonUniformAll, ..) => {
                self.apply(Op::Subgroup(Scan::Reduce, Reduction::All), args)
            }
            (Sp::GroupNonUniformAny, ..) => {
                self.apply(Op::Subgroup(Scan::Reduce, Reduction::Any), args)
            }
            (Sp::GroupNonUniformAllEqual, ..) => self.apply(Op::SubgroupAllEqual, args),
            (Sp::GroupNonUniformElect, ..) => self.b.op(Op::SubgroupElect, &[]),
            (Sp::GroupNonUniformBallot, ..) => self.apply(Op::SubgroupBallot, args),
            (Sp::GroupNonUniformBallotFindLSB, ..) => self.apply(Op::SubgroupBallotFirst, args),
            (Sp::GroupNonUniformBallotFindMSB, ..) => self.apply(Op::SubgroupBallotLast, args),
            (Sp::GroupNonUniformBallotBitCount, ..) => self.count_ballot(inst),
            (Sp::GroupNonUniformBallotBitExtract, ..) => self
                .unsigned_index(inst.word(FIRST + 1)?)
                .and_then(|index| self.ballot_bit(inst, index)),
            (Sp::GroupNonUniformInverseBallot, ..) => {
                self.own_number().and_then(|own| self.ballot_bit(inst, own))
            }
            _ => return Ok(false),
        }?;
        self.set_result(inst, value)
    }

    /// An operation that targets have for numbers only: truth values go through it as 0 and 1.
    fn on_numbers(&mut self, op: Op, value: Value, index: Option<Value>) -> Result<Value> {
        let (ty, (scalar, lanes)) = (self.b.ty(value), self.shape(value)?);
        let carrier = if scalar == Scalar::Bool { Type::vector(Scalar::U32, lanes) } else { ty };
        let number = self.b.convert(value, carrier)?;
        let result = self.b.op(op, &[&[number], index.as_slice()].concat())?;
        self.b.convert(result, ty)
    }

    fn gather(&mut self, inst: Instruction<'_>, from: Gather) -> Result<Value> {
        let [value] = self.operands(inst, FIRST)?;
        let index = from.takes_index().then(|| self.unsigned_index(inst.word(FIRST + 1)?));
        self.on_numbers(Op::SubgroupGather(from), value, index.transpose()?)
    }

    fn unsigned_index(&mut self, id: u32) -> Result<Value> {
        let index = self.with_signs(&[id], Unsigned)?[0];
        self.b.convert(index, Type::U32)
    }

    fn cluster_size(&mut self, id: u32) -> Result<Value> {
        let func = self.b.func();
        Ok(match self.decls.dimension(self.b.module, id)? {
            Dimension::Override(which) => self.b.module.override_value(func, which),
            Dimension::Fixed(size) => self.b.u32(size),
        })
    }

    fn own_number(&mut self) -> Result<Value> {
        self.value(SUBGROUP_PLACE).and_then(|both| self.b.part(both, 0))
    }

    fn ballot_bit(&mut self, inst: Instruction<'_>, index: Value) -> Result<Value> {
        let [ballot] = self.operands(inst, FIRST)?;
        let [one, five, last] = [1, 5, 31].map(|number| self.b.u32(number));
        let (word, bit) =
            (self.b.op(Op::Shr, &[index, five])?, self.b.op(Op::And, &[index, last])?);
        let word = self.b.access(ballot, &[word])?;
        let bit = self.b.op(Op::ExtractBits, &[word, bit, one])?;
        self.b.convert(bit, Type::BOOL)
    }

    fn count_ballot(&mut self, inst: Instruction<'_>) -> Result<Value> {
        let ([ballot], both) = (self.operands(inst, FIRST + 1)?, self.value(SUBGROUP_PLACE)?);
        let (own, one) = (self.b.part(both, 0)?, self.b.u32(1));
        let end = match scan(inst)? {
            Scan::Exclusive => own,
            Scan::Inclusive => self.b.op(Op::Add, &[own, one])?,
            _ => self.b.part(both, 1)?,
        };
        let mask = self.bits_below(end)?;
        let counted = self.b.op(Op::And, &[ballot, mask])?;
        let (counts, ones) = (self.b.op(Op::CountOnes, &[counted])?, self.splat(ballot, 1)?);
        self.b.op(Op::Dot, &[counts, ones])
    }

    /// The ballot of the invocations before `end`.
    fn bits_below(&mut self, end: Value) -> Result<Value> {
        let [zero, width, full] = [0, 32, u32::MAX].map(|number| self.b.u32(number));
        let mut start = 0;
        self.b.construct_with(BALLOT, |b, _| {
            let first = b.u32(start);
            start += 32;
            let reached = b.op(Op::Max, &[end, first])?;
            let count = b.op(Op::Sub, &[reached, first])?;
            let count = b.op(Op::Min, &[count, width])?;
            b.op(Op::ExtractBits, &[full, zero, count])
        })
    }

    /// In an entry point: the invocation's number in its subgroup, and the subgroup's size.
    pub(super) fn subgroup_place(&mut self) -> Result<Value> {
        let both =
            [Builtin::SubgroupInvocationId, Builtin::SubgroupSize].map(|b| self.builtin_param(b));
        self.b.typed(Op::Construct, &both, Type::vector(Scalar::U32, 2))
    }

    /// In an entry point: the value of a built-in, if it is one of the subgroup masks.
    pub(super) fn subgroup_mask(&mut self, which: BuiltIn) -> Result<Option<Value>> {
        // Each is a run between two of: the start, this invocation, the next one, and the end.
        let (from, to) = match which {
            BuiltIn::SubgroupLtMask => (0, 1),
            BuiltIn::SubgroupLeMask => (0, 2),
            BuiltIn::SubgroupEqMask => (1, 2),
            BuiltIn::SubgroupGeMask => (1, 3),
            BuiltIn::SubgroupGtMask => (2, 3),
            _ => return Ok(None),
        };
        let (own, one) = (self.builtin_param(Builtin::SubgroupInvocationId), self.b.u32(1));
        let next = self.b.op(Op::Add, &[own, one])?;
        let marks = [self.b.u32(0), own, next, self.builtin_param(Builtin::SubgroupSize)];
        let masks = [self.bits_below(marks[from])?, self.bits_below(marks[to])?];
        self.b.op(Op::Xor, &masks).map(Some)
    }
}

fn scan(inst: Instruction<'_>) -> Result<Scan> {
    match inst.enumerant(FIRST, GroupOperation::from_u32)? {
        GroupOperation::Reduce => Ok(Scan::Reduce),
        GroupOperation::InclusiveScan => Ok(Scan::Inclusive),
        GroupOperation::ExclusiveScan => Ok(Scan::Exclusive),
        other => Err(unsupported(format_args!("the group operation {other:?}"))),
    }
}
