//! Arithmetic, comparisons and conversions.
//!
//! In SPIR-V the opcode says whether integers are signed, and in the IR their type does. So
//! operands are cast to what the opcode means, and the result back to the type that it names.

use ir_core::{Control, Op, Type, Value};
use spirv::Op as Sp;

use super::Translator;
use super::values::{Values, with_sign};
use crate::binary::{Id, Instruction};
use crate::error::{Result, invalid};

/// How an operation reads its integer operands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sign {
    Signed,
    Unsigned,
    /// It does not matter, so long as they agree.
    Either,
}

use Sign::{Either, Signed, Unsigned};

/// The instructions that are one IR operation.
fn direct(op: Sp) -> Option<(Op, Sign)> {
    Some(match op {
        Sp::IAdd | Sp::FAdd => (Op::Add, Either),
        Sp::ISub | Sp::FSub => (Op::Sub, Either),
        Sp::IMul | Sp::FMul | Sp::VectorTimesScalar => (Op::Mul, Either),
        Sp::SDiv | Sp::FDiv => (Op::Div, Signed),
        Sp::UDiv => (Op::Div, Unsigned),
        Sp::SRem | Sp::FRem => (Op::Rem, Signed),
        Sp::UMod => (Op::Rem, Unsigned),
        Sp::SNegate | Sp::FNegate => (Op::Neg, Signed),
        Sp::Not | Sp::LogicalNot => (Op::Not, Either),
        Sp::BitwiseAnd | Sp::LogicalAnd => (Op::And, Either),
        Sp::BitwiseOr | Sp::LogicalOr => (Op::Or, Either),
        Sp::BitwiseXor => (Op::Xor, Either),
        Sp::BitReverse => (Op::ReverseBits, Either),
        Sp::IEqual | Sp::LogicalEqual | Sp::FOrdEqual => (Op::Eq, Either),
        Sp::INotEqual | Sp::LogicalNotEqual | Sp::FUnordNotEqual => (Op::Ne, Either),
        Sp::SLessThan | Sp::FOrdLessThan => (Op::Lt, Signed),
        Sp::SLessThanEqual | Sp::FOrdLessThanEqual => (Op::Le, Signed),
        Sp::SGreaterThan | Sp::FOrdGreaterThan => (Op::Gt, Signed),
        Sp::SGreaterThanEqual | Sp::FOrdGreaterThanEqual => (Op::Ge, Signed),
        Sp::ULessThan => (Op::Lt, Unsigned),
        Sp::ULessThanEqual => (Op::Le, Unsigned),
        Sp::UGreaterThan => (Op::Gt, Unsigned),
        Sp::UGreaterThanEqual => (Op::Ge, Unsigned),
        _ => (on_floats(op)?, Either),
    })
}

fn on_floats(op: Sp) -> Option<Op> {
    Some(match op {
        Sp::IsNan => Op::IsNan,
        Sp::IsInf => Op::IsInf,
        Sp::All => Op::All,
        Sp::Any => Op::Any,
        Sp::Dot => Op::Dot,
        Sp::OuterProduct => Op::Outer,
        Sp::Transpose => Op::Transpose,
        Sp::QuantizeToF16 => Op::QuantizeToF16,
        Sp::MatrixTimesScalar | Sp::MatrixTimesVector => Op::MatMul,
        Sp::VectorTimesMatrix | Sp::MatrixTimesMatrix => Op::MatMul,
        Sp::DPdx => Op::Dpdx(Control::Any),
        Sp::DPdy => Op::Dpdy(Control::Any),
        Sp::Fwidth => Op::Fwidth(Control::Any),
        Sp::DPdxFine => Op::Dpdx(Control::Fine),
        Sp::DPdyFine => Op::Dpdy(Control::Fine),
        Sp::FwidthFine => Op::Fwidth(Control::Fine),
        Sp::DPdxCoarse => Op::Dpdx(Control::Coarse),
        Sp::DPdyCoarse => Op::Dpdy(Control::Coarse),
        Sp::FwidthCoarse => Op::Fwidth(Control::Coarse),
        _ => return None,
    })
}

impl Translator<'_, '_> {
    /// Gives `None` for an instruction of another family.
    pub(super) fn arithmetic(&mut self, inst: Instruction<'_>) -> Result<Option<Value>> {
        if let Some((op, sign)) = direct(inst.op) {
            let args = self.with_signs(inst.tail(2), sign)?;
            return self.b.op(op, &args).map(Some);
        }
        let value = match inst.op {
            Sp::ShiftLeftLogical => self.shift(inst, Op::Shl, Either),
            Sp::ShiftRightLogical => self.shift(inst, Op::Shr, Unsigned),
            Sp::ShiftRightArithmetic => self.shift(inst, Op::Shr, Signed),
            Sp::SMod => self.signed_modulo(inst),
            Sp::FMod => self.float_modulo(inst),
            Sp::FOrdNotEqual => self.less_or_greater(inst),
            Sp::FUnordEqual => self.less_or_greater(inst).and_then(|is| self.b.op(Op::Not, &[is])),
            Sp::FUnordLessThan => self.negated(inst, Op::Ge),
            Sp::FUnordLessThanEqual => self.negated(inst, Op::Gt),
            Sp::FUnordGreaterThan => self.negated(inst, Op::Le),
            Sp::FUnordGreaterThanEqual => self.negated(inst, Op::Lt),
            Sp::FConvert if self.asks_for_nearest_half(inst)? => {
                self.apply(Op::RoundToF16, inst.tail(2))
            }
            Sp::ConvertFToS | Sp::ConvertSToF | Sp::SConvert | Sp::FConvert => {
                self.convert(inst, true)
            }
            Sp::ConvertFToU | Sp::ConvertUToF | Sp::UConvert => self.convert(inst, false),
            Sp::Bitcast => self.bitcast(inst, 2),
            Sp::BitCount => {
                self.apply(Op::CountOnes, inst.tail(2)).and_then(|n| self.resized(inst, n))
            }
            Sp::BitFieldInsert => self.bit_field(inst, Op::InsertBits, Either),
            Sp::BitFieldSExtract => self.bit_field(inst, Op::ExtractBits, Signed),
            Sp::BitFieldUExtract => self.bit_field(inst, Op::ExtractBits, Unsigned),
            Sp::IAddCarry => self.with_carry(inst, Op::Add),
            Sp::ISubBorrow => self.with_carry(inst, Op::Sub),
            Sp::UMulExtended => self.wide_product(inst, Unsigned),
            Sp::SMulExtended => self.wide_product(inst, Signed),
            Sp::UDot | Sp::UDotAccSat => self.integer_dot(inst, [false, false]),
            Sp::SDot | Sp::SDotAccSat => self.integer_dot(inst, [true, true]),
            Sp::SUDot | Sp::SUDotAccSat => self.integer_dot(inst, [true, false]),
            _ => return Ok(None),
        };
        value.map(Some)
    }

    pub(super) fn with_signs(&mut self, ids: &[Id], sign: Sign) -> Result<Values> {
        let values = self.values(ids)?;
        // Following the first operand that is no constant takes the fewest casts.
        let leader = values.iter().find(|&&value| self.b.function().as_const(value).is_none());
        let leader = leader.or(values.first()).and_then(|&value| self.b.ty(value).shape());
        let is_signed = match sign {
            Either => leader.is_some_and(|(scalar, _)| scalar.is_signed()),
            _ => sign == Signed,
        };
        values.into_iter().map(|value| self.signed(value, is_signed)).collect()
    }

    fn pair(&mut self, inst: Instruction<'_>, sign: Sign) -> Result<[Value; 2]> {
        let [_, _, a, b] = inst.head()?;
        let values = self.with_signs(&[a, b], sign)?;
        Ok([values[0], values[1]])
    }

    /// A count or bit number as the instruction's result, which may be of another width.
    pub(super) fn resized(&mut self, inst: Instruction<'_>, number: Value) -> Result<Value> {
        let ty = with_sign(self.result_type(inst)?, self.shape(number)?.0.is_signed());
        self.b.convert(number, ty)
    }

    fn shift(&mut self, inst: Instruction<'_>, op: Op, sign: Sign) -> Result<Value> {
        let [_, _, base, count] = inst.head()?;
        let (base, count) = (self.with_signs(&[base], sign)?, self.with_signs(&[count], Unsigned)?);
        self.b.op(op, &[base[0], count[0]])
    }

    /// The remainder with the sign of the divisor.
    fn signed_modulo(&mut self, inst: Instruction<'_>) -> Result<Value> {
        let [a, b] = self.pair(inst, Signed)?;
        let (rest, zero) = (self.b.op(Op::Rem, &[a, b])?, self.splat(a, 0)?);
        let signs = self.b.op(Op::Xor, &[rest, b])?;
        let differ = self.b.op(Op::Lt, &[signs, zero])?;
        let is_inexact = self.b.op(Op::Ne, &[rest, zero])?;
        let wraps = self.b.op(Op::And, &[differ, is_inexact])?;
        let wrapped = self.b.op(Op::Add, &[rest, b])?;
        self.b.op(Op::Select, &[wraps, wrapped, rest])
    }

    /// `a - b * floor(a / b)`, from which Vulkan takes the precision of `OpFMod`.
    fn float_modulo(&mut self, inst: Instruction<'_>) -> Result<Value> {
        let [a, b] = self.operands(inst, 2)?;
        let quotient = self.b.op(Op::Div, &[a, b])?;
        let whole = self.b.op(Op::Floor, &[quotient])?;
        let multiple = self.b.op(Op::Mul, &[b, whole])?;
        self.b.op(Op::Sub, &[a, multiple])
    }

    fn less_or_greater(&mut self, inst: Instruction<'_>) -> Result<Value> {
        let sides = [self.apply(Op::Lt, inst.tail(2))?, self.apply(Op::Gt, inst.tail(2))?];
        self.b.op(Op::Or, &sides)
    }

    /// An unordered comparison holds exactly where the opposite ordered one does not.
    fn negated(&mut self, inst: Instruction<'_>, opposite: Op) -> Result<Value> {
        let holds = self.apply(opposite, inst.tail(2))?;
        self.b.op(Op::Not, &[holds])
    }

    /// Vulkan allows a rounding mode only on a conversion to `f16`.
    fn asks_for_nearest_half(&self, inst: Instruction<'_>) -> Result<bool> {
        Ok(self.decls.marks.of(inst.word(1)?).has(spirv::Decoration::FPRoundingMode))
    }

    fn convert(&mut self, inst: Instruction<'_>, is_signed: bool) -> Result<Value> {
        let [value] = self.operands(inst, 2)?;
        let value = self.signed(value, is_signed)?;
        self.b.convert(value, with_sign(self.result_type(inst)?, is_signed))
    }

    pub(super) fn bitcast(&mut self, inst: Instruction<'_>, operand: usize) -> Result<Value> {
        let ([value], ty) = (self.operands(inst, operand)?, self.result_type(inst)?);
        if with_sign(self.b.ty(value), false) == with_sign(ty, false) {
            return Ok(value);
        }
        self.b.typed(Op::Bitcast, &[value], ty)
    }

    fn bit_field(&mut self, inst: Instruction<'_>, op: Op, sign: Sign) -> Result<Value> {
        let split = inst.tail(2).split_last_chunk::<2>();
        let (data, range) = split.ok_or_else(|| invalid("an operand is missing"))?;
        let mut args = self.with_signs(data, sign)?;
        for bound in self.with_signs(range, Unsigned)? {
            args.push(self.b.convert(bound, Type::U32)?);
        }
        self.b.op(op, &args)
    }

    /// The instruction's result, a struct of two members.
    pub(super) fn two_results(
        &mut self,
        inst: Instruction<'_>,
        parts: [Value; 2],
    ) -> Result<Value> {
        let ty = self.result_type(inst)?;
        let mut members = Values::new();
        for (index, part) in (0..).zip(parts) {
            let member = self.b.module.types.part(ty, index);
            members.push(self.fit(
                part,
                member.ok_or_else(|| invalid("a result type has fewer than two members"))?,
            )?);
        }
        self.b.typed(Op::Construct, &members, ty)
    }

    fn with_carry(&mut self, inst: Instruction<'_>, op: Op) -> Result<Value> {
        let [a, b] = self.pair(inst, Unsigned)?;
        let result = self.b.op(op, &[a, b])?;
        let wrapped = self.b.op(Op::Lt, &if op == Op::Add { [result, a] } else { [a, b] })?;
        let carry = self.b.convert(wrapped, self.b.ty(a))?;
        self.two_results(inst, [result, carry])
    }

    fn wide_product(&mut self, inst: Instruction<'_>, sign: Sign) -> Result<Value> {
        let factors = self.pair(inst, sign)?;
        let halves = [self.b.op(Op::Mul, &factors)?, self.b.op(Op::MulHigh, &factors)?];
        self.two_results(inst, halves)
    }
}
