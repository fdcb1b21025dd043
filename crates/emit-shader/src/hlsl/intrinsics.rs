//! Atomics, barriers, derivatives and subgroups.

use ir_core::{AtomicOp, Control, Fences, Gather, Op, Reduction, Scalar, Scan, Type};
use ir_source::text::Text;
use ir_source::tree::Expr;

use super::HlslWriter;
use crate::Result;
use crate::common::{Operand, call};

const BALLOT_FIRST: &str =
    "return a.x != 0u ? firstbitlow(a.x) : a.y != 0u ? 32u + firstbitlow(a.y)
    : a.z != 0u ? 64u + firstbitlow(a.z) : 96u + firstbitlow(a.w);";
/// Bits beyond the subgroup do not count.
const BALLOT_LAST: &str = "for (uint lane = WaveGetLaneCount() - 1u; lane > 0u; lane--) {
    if (((a[lane / 32u] >> (lane % 32u)) & 1u) != 0u) return lane;
    }
    return 0u;";

impl HlslWriter<'_> {
    pub(super) fn intrinsic(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Option<Text>> {
        Ok(Some(match op {
            Op::ArrayLength => self.array_length(&args[0])?,
            Op::Barrier(fences) => self.barrier(fences, true),
            Op::MemoryBarrier(fences) => self.barrier(fences, false),
            Op::AtomicLoad | Op::AtomicStore | Op::Atomic(_) | Op::AtomicCompareExchange => {
                self.atomic(op, args)?
            }
            Op::Dpdx(control) | Op::Dpdy(control) | Op::Fwidth(control) => {
                self.derivative(op, control, &args[0])?
            }
            Op::SubgroupElect => call("WaveIsFirstLane", &[]),
            Op::SubgroupAllEqual => call("all", &[call("WaveActiveAllEqual", &self.texts(args)?)]),
            Op::SubgroupBallot if args.is_empty() => Text::leaf("WaveActiveBallot(true)"),
            Op::SubgroupBallot => call("WaveActiveBallot", &self.texts(args)?),
            Op::SubgroupBallotFirst | Op::SubgroupBallotLast => {
                let operands = self.operands(args)?;
                self.helper(
                    op.name(),
                    ty,
                    &operands,
                    if op == Op::SubgroupBallotFirst { BALLOT_FIRST } else { BALLOT_LAST },
                )?
            }
            Op::Subgroup(scan, reduction) => self.combine(scan, reduction, &args[0])?,
            Op::SubgroupGather(from) => self.gather(from, args)?,
            _ => return Ok(None),
        }))
    }

    /// The lanes of a wave run together, so its barrier only orders memory.
    fn barrier(&mut self, fences: Fences, waits: bool) -> Text {
        let is_for_subgroup = fences == Fences::default().subgroup(true);
        let may_draw = self.current.is_some_and(|func| self.language.drawing.contains(func));
        let scope = match (fences.storage || fences.texture, fences.workgroup) {
            _ if may_draw => "Device",
            _ if is_for_subgroup => "All",
            (true, true) => "All",
            (true, false) => "Device",
            (false, _) => "Group",
        };
        let sync = if waits && !is_for_subgroup { "WithGroupSync" } else { "" };
        call(&format!("{scope}MemoryBarrier{sync}"), &[])
    }

    /// The name of an update, and its operand.
    pub(super) fn interlocked(
        &mut self,
        update: AtomicOp,
        value: Operand,
    ) -> Result<(&'static str, Text)> {
        let name = match update {
            AtomicOp::Add => "InterlockedAdd",
            AtomicOp::Sub => {
                let negated =
                    self.helper("negated", value.ty, &[value], "return $T($U(0) - $U(a));")?;
                return Ok(("InterlockedAdd", negated));
            }
            AtomicOp::And => "InterlockedAnd",
            AtomicOp::Or => "InterlockedOr",
            AtomicOp::Xor => "InterlockedXor",
            AtomicOp::Min => "InterlockedMin",
            AtomicOp::Max => "InterlockedMax",
            _ => "InterlockedExchange",
        };
        Ok((name, value.text))
    }

    fn atomic(&mut self, op: Op, args: &[Expr]) -> Result<Text> {
        let (place, address) = (self.pointee(&args[0])?, self.address(&args[0])?);
        let ir_core::TypeData::Atomic(scalar) = self.module.types[place.ty] else {
            return Err(self.unsayable("an atomic operation on something else"));
        };
        let ty = Type::scalar(scalar);
        let (name, mut values) = match op {
            Op::AtomicLoad
                if self
                    .root(place)
                    .is_some_and(|it| !self.module.globals[it].access.can_write()) =>
            {
                return self.expression(place);
            }
            Op::AtomicLoad => ("InterlockedOr", vec![self.literal(scalar, 0)?]),
            Op::Atomic(update) => {
                let value = self.operand(&args[1])?;
                self.interlocked(update, value).map(|(name, value)| (name, vec![value]))?
            }
            Op::AtomicStore => ("InterlockedExchange", self.texts(&args[1..])?),
            _ => ("InterlockedCompareExchange", self.texts(&args[1..])?),
        };
        let old = Text::leaf(self.variable(ty)?);
        let (name, target) = match address {
            Some(address) => {
                let width = if scalar.size() == 8 { "64" } else { "" };
                (format!("{}.{name}{width}", self.buffer(&address)), address.offset())
            }
            None => (name.into(), self.expression(place)?),
        };
        values.insert(0, target);
        values.push(old.clone());
        self.run_first(call(&name, &values).code + ";");
        Ok(old)
    }

    fn derivative(&mut self, op: Op, control: Control, arg: &Expr) -> Result<Text> {
        if let Some(value) = self.indefinite(op, std::slice::from_ref(arg))? {
            return Ok(value);
        }
        let value = self.operand(arg)?;
        if self.shape(arg.ty)?.0 == Scalar::F64 {
            return Err(self.unsayable("a derivative of `f64`"));
        }
        let suffix = if control == Control::Any { String::new() } else { format!("_{control}") };
        match op {
            Op::Dpdx(_) => Ok(call(&format!("ddx{suffix}"), &[value.text])),
            Op::Dpdy(_) => Ok(call(&format!("ddy{suffix}"), &[value.text])),
            _ if control == Control::Any => Ok(call("fwidth", &[value.text])),
            _ => {
                let template = format!("return abs(ddx{suffix}(a)) + abs(ddy{suffix}(a));");
                self.helper(&format!("fwidth{suffix}"), arg.ty, &[value], &template)
            }
        }
    }

    fn combine(&mut self, scan: Scan, reduction: Reduction, arg: &Expr) -> Result<Text> {
        let (value, ty) = (self.operand(arg)?, arg.ty);
        let (name, symbol) = match reduction {
            Reduction::Add => ("Sum", "+"),
            Reduction::Mul => ("Product", "*"),
            _ if scan != Scan::Reduce => {
                return Err(self.unsayable(format_args!("`{}`", Op::Subgroup(scan, reduction))));
            }
            Reduction::All => ("AllTrue", ""),
            Reduction::Any => ("AnyTrue", ""),
            Reduction::Min => ("Min", ""),
            Reduction::Max => ("Max", ""),
            _ => {
                // These take only unsigned numbers, and Direct3D has none of 16 bits for them.
                let name = if reduction == Reduction::And {
                    "And"
                } else if reduction == Reduction::Or {
                    "Or"
                } else {
                    "Xor"
                };
                let bits = self.as_scalars(
                    value,
                    if self.shape(ty)?.0.size() == 8 { Scalar::U64 } else { Scalar::U32 },
                )?;
                return self.cast(
                    Operand::new(call(&format!("WaveActiveBit{name}"), &[bits.text]), bits.ty),
                    ty,
                );
            }
        };
        match scan {
            Scan::Reduce => Ok(call(&format!("WaveActive{name}"), &[value.text])),
            Scan::Exclusive => Ok(call(&format!("WavePrefix{name}"), &[value.text])),
            _ => self.helper(
                &format!("inclusive_{reduction}"),
                ty,
                &[value],
                &format!("return WavePrefix{name}(a) {symbol} a;"),
            ),
        }
    }

    fn gather(&mut self, from: Gather, args: &[Expr]) -> Result<Text> {
        let mut texts = vec![self.expression(&args[0])?];
        if let Some(index) = args.get(1) {
            let (index, own) =
                (self.converted(index, Scalar::U32)?.text, Text::leaf("WaveGetLaneIndex()"));
            texts.push(match from {
                Gather::Down => Text::binary(&own, "+", &index),
                Gather::Up => Text::binary(&own, "-", &index),
                Gather::Xor => Text::binary(&own, "^", &index),
                _ => index,
            });
        }
        let name = match from {
            Gather::First => "WaveReadLaneFirst",
            Gather::QuadBroadcast => "QuadReadLaneAt",
            Gather::QuadSwapX => "QuadReadAcrossX",
            Gather::QuadSwapY => "QuadReadAcrossY",
            Gather::QuadSwapDiagonal => "QuadReadAcrossDiagonal",
            _ => "WaveReadLaneAt",
        };
        Ok(call(name, &texts))
    }
}
