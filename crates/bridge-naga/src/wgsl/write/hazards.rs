//! Keeps constants out of the reach of WGSL's early evaluation.
//!
//! `sqrt(-1.0)` and `clamp(x, 5, 2)` are fine at run time, but a shader that spells them is refused.
//! An operand that passes through a `let` is no longer a constant.

use naga::{BinaryOperator, Expression, Literal, MathFunction, ScalarKind, UnaryOperator};

use super::body::Body;
use super::operands::Expr;
use super::text::{Phase, Text};

impl Body<'_, '_> {
    /// Binds those of `texts`, the operands of `value`, that could make it an early error.
    pub(super) fn defer_what_could_fail(
        &mut self,
        value: Expr,
        operands: &[Expr],
        texts: &mut [Text],
    ) {
        let is_early = |text: &Text| text.phase != Phase::Runtime;
        if self.in_constant || !texts.iter().any(is_early) {
            return;
        }
        let suspect = match self.suspect_operands(value, operands) {
            Some(suspects) if texts[suspects.clone()].iter().all(is_early) => suspects.start,
            _ if texts.iter().all(is_early) && self.may_fail(value, texts) => 0,
            _ => return,
        };
        texts[suspect] = self.bind(None, texts[suspect].clone());
    }

    /// The operands that WGSL checks even when the others are unknown, unless they surely pass.
    fn suspect_operands(&self, value: Expr, operands: &[Expr]) -> Option<std::ops::Range<usize>> {
        use {BinaryOperator as B, MathFunction as M};
        let scalar = self.type_of(value).scalar()?;
        let bits = f64::from(scalar.width) * 8.0;
        let all = |index: usize, test: &dyn Fn(f64) -> bool| {
            self.numbers(operands[index]).is_some_and(|numbers| numbers.into_iter().all(test))
        };
        let pairs = |index: usize, test: &dyn Fn(f64, f64) -> bool| {
            let both = self.numbers(operands[index]).zip(self.numbers(operands[index + 1]));
            both.is_some_and(|(first, second)| {
                first.into_iter().zip(second).all(|(a, b)| test(a, b))
            })
        };
        let (suspects, passes) = match self.expressions[value] {
            Expression::Binary { op: B::Divide | B::Modulo, .. }
                if scalar.kind != ScalarKind::Float =>
            {
                (1..2, all(1, &|divisor| divisor != 0.0))
            }
            Expression::Binary { op: B::ShiftLeft | B::ShiftRight, .. } => {
                (1..2, all(1, &|count| count < bits))
            }
            Expression::Math { fun: M::Clamp, .. } => (1..3, pairs(1, &|low, high| low <= high)),
            Expression::Math { fun: M::SmoothStep, .. } => {
                (0..2, pairs(0, &|low, high| low < high))
            }
            Expression::Math { fun: M::ExtractBits, .. } => {
                (1..3, pairs(1, &|offset, count| offset + count <= bits))
            }
            Expression::Math { fun: M::InsertBits, .. } => {
                (2..4, pairs(2, &|offset, count| offset + count <= bits))
            }
            Expression::Math { fun: M::Ldexp, .. } => {
                let largest = if scalar.width == 2 { 16.0 } else { 128.0 };
                (1..2, all(1, &|exponent| exponent <= largest))
            }
            _ => return None,
        };
        (!passes).then_some(suspects)
    }

    /// Whether the operation has constant operands for which it is an error.
    fn may_fail(&self, value: Expr, operands: &[Text]) -> bool {
        use BinaryOperator as B;
        let is_float = self.type_of(value).scalar_kind() == Some(ScalarKind::Float);
        // Integers wrap in the standard; naga refuses that in constants but leaves overrides for later.
        let may_overflow =
            is_float || operands.iter().all(|operand| operand.phase == Phase::Constant);
        match self.expressions[value] {
            Expression::Binary { op: B::Add | B::Subtract | B::Multiply, .. } => may_overflow,
            Expression::Binary { op, .. } => matches!(op, B::Divide | B::Modulo | B::ShiftLeft),
            Expression::Unary { op: UnaryOperator::Negate, .. } => !is_float && may_overflow,
            Expression::As { target, .. } => {
                target.width < 4 || operands[0].phase == Phase::Constant
            }
            Expression::Math { .. } | Expression::Bitcast { .. } | Expression::Select { .. } => {
                true
            }
            _ => false,
        }
    }

    /// The components of a scalar or vector, if it is made of literals.
    pub(super) fn numbers(&self, value: Expr) -> Option<Vec<f64>> {
        let mut numbers = Vec::new();
        collect_numbers(self.writer.module, self.expressions, value, &mut numbers)?;
        Some(numbers)
    }
}

fn collect_numbers(
    module: &naga::Module,
    arena: &naga::Arena<Expression>,
    value: Expr,
    numbers: &mut Vec<f64>,
) -> Option<()> {
    match arena[value] {
        Expression::Literal(literal) => numbers.push(number(literal)?),
        Expression::Constant(constant) => {
            collect_numbers(
                module,
                &module.global_expressions,
                module.constants[constant].init,
                numbers,
            )?;
        }
        Expression::ZeroValue(ty) => {
            let (size, _) = module.types[ty].inner.vector_size_and_scalar()?;
            numbers.extend(std::iter::repeat_n(0.0, size.map_or(1, |size| size as usize)));
        }
        Expression::Splat { size, value } => {
            (0..size as u8).try_for_each(|_| collect_numbers(module, arena, value, numbers))?;
        }
        Expression::Compose { ref components, .. } => {
            components
                .iter()
                .try_for_each(|&part| collect_numbers(module, arena, part, numbers))?;
        }
        _ => return None,
    }
    Some(())
}

/// The value of a literal, if `f64` surely holds it.
fn number(literal: Literal) -> Option<f64> {
    match literal {
        Literal::F64(value) => Some(value),
        Literal::F32(value) => Some(value.into()),
        Literal::F16(value) => Some(value.into()),
        Literal::I32(value) => Some(value.into()),
        Literal::U32(value) => Some(value.into()),
        Literal::I16(value) => Some(value.into()),
        Literal::U16(value) => Some(value.into()),
        _ => None,
    }
}
