//! Operations that some writer of naga's gets wrong on their own type, and right on another.

use ir_analysis::operands::convertible_range;
use ir_core::{Op, Scalar, Target, Type};
use naga::{BinaryOperator, Expression, MathFunction};

use super::Expr;
use super::arithmetic::math;
use super::function::FunctionExporter;
use crate::error::Result;

impl FunctionExporter<'_, '_> {
    /// Whether the module may reach naga's MSL writer.
    pub fn may_be_metal(&self) -> bool {
        matches!(self.parent.target, Target::Msl | Target::Naga) && !self.at_module_scope
    }

    /// Whether it may reach any of naga's writers.
    pub fn may_be_anything(&self) -> bool {
        self.parent.target == Target::Naga && !self.at_module_scope
    }

    /// The operation by another way, if it needs one. Its first operand is a `from`.
    pub fn detour(
        &mut self,
        op: Op,
        operands: &[Expr],
        from: Type,
        to: Type,
    ) -> Result<Option<Expr>> {
        let Some((scalar, lanes)) = from.shape() else { return Ok(None) };
        let is_short = scalar.is_int() && scalar.size() == 2;
        Ok(Some(match (op, operands) {
            (Op::Construct, &[whole]) if from == to => whole,
            (Op::Refract, &[incident, normal, ratio]) if lanes == 1 => {
                let (ty, zero) =
                    (self.parent.ty(Type::vector(scalar, 2))?, self.lanes_of(from, 0)?);
                let [incident, normal] = [incident, normal]
                    .map(|x| self.add(Expression::Compose { ty, components: vec![x, zero] }));
                let base = self.add(math(MathFunction::Refract, &[incident, normal, ratio]));
                self.add(Expression::AccessIndex { base, index: 0 })
            }
            // In MSL a signed product must not overflow, and 16-bit scalars are promoted to `int`.
            (Op::Dot, &[a, b]) if (scalar.is_signed() || is_short) && self.may_be_metal() => {
                let wrapping = if scalar.size() == 8 { Scalar::U64 } else { Scalar::U32 };
                let factors = [
                    self.convert_lanes(a, from, wrapping)?,
                    self.convert_lanes(b, from, wrapping)?,
                ];
                let sum = self.add(math(MathFunction::Dot, &factors));
                self.convert_lanes(sum, Type::scalar(wrapping), scalar)?
            }
            (Op::Mul, &[a, b]) if is_short && to == Type::scalar(scalar) && self.may_be_metal() => {
                let a = self.convert_lanes(a, from, Scalar::U32)?;
                let b = self.convert_lanes(b, from, Scalar::U32)?;
                let product = self.binary(BinaryOperator::Multiply, a, b);
                self.convert_lanes(product, Type::U32, scalar)?
            }
            // HLSL's `sign` is an `int` whatever it is given.
            (Op::Sign, &[a]) if scalar.is_int() && scalar.size() != 4 && self.may_be_anything() => {
                let ends = [a, self.lanes_of(from, u64::MAX)?, self.lanes_of(from, 1)?];
                self.add(math(MathFunction::Clamp, &ends))
            }
            (Op::Convert, &[a]) if scalar.is_float() && self.shape(to)?.0.is_int() => {
                return self.float_to_integer(a, from, self.shape(to)?.0);
            }
            _ => return Ok(None),
        }))
    }

    /// naga's GLSL does not stop at the ends. For 16 bits its HLSL panics, and the others stop an
    /// `f16` at a number that it cannot hold.
    fn float_to_integer(&mut self, expr: Expr, from: Type, int: Scalar) -> Result<Option<Expr>> {
        let (float, lanes) = self.shape(from)?;
        let may_be_glsl = self.may_be_anything() && float == Scalar::F32 && int.size() == 4;
        let is_guarded = may_be_glsl && self.module.guards(ir_core::Guard::Conversions);
        if !(is_guarded || int.size() == 2 && self.may_be_metal()) {
            return Ok(None);
        }
        let [low, high] = convertible_range(float, int).map(|end| float.float_bits(end));
        let ends = [expr, self.lanes_of(from, low)?, self.lanes_of(from, high)?];
        let held = self.add(math(MathFunction::Clamp, &ends));
        let word = if int.size() == 2 { Scalar::I32 } else { int };
        let whole = self.convert_lanes(held, from, word)?;
        self.convert_lanes(whole, Type::vector(word, lanes), int).map(Some)
    }

    /// A divisor of 1 in place of one that naga's GLSL would leave undefined.
    pub fn safe_divisor(&mut self, dividend: Expr, divisor: Expr, ty: Type) -> Result<Expr> {
        let (scalar, lanes) = self.shape(ty)?;
        let mut equals = |expr, bits| {
            self.lanes_of(ty, bits).map(|other| self.binary(BinaryOperator::Equal, expr, other))
        };
        let mut condition = equals(divisor, 0)?;
        if scalar.is_signed() {
            let (is_lowest, is_minus_one) =
                (equals(dividend, 1 << (scalar.bits() - 1))?, equals(divisor, u64::MAX)?);
            let [and, or] = match lanes {
                1 => [BinaryOperator::LogicalAnd, BinaryOperator::LogicalOr],
                _ => [BinaryOperator::And, BinaryOperator::InclusiveOr],
            };
            let overflows = self.binary(and, is_lowest, is_minus_one);
            condition = self.binary(or, condition, overflows);
        }
        let accept = self.lanes_of(ty, 1)?;
        Ok(self.add(Expression::Select { condition, accept, reject: divisor }))
    }
}
