//! Instructions that compute values, with the IR's meaning at the edges on every target.

use ir_analysis::operands::{are_ordered, constant_lanes, is_below, is_safe_divisor};
use ir_core::{Guard, Inst, Op, Scalar, Target, Type, Value};
use naga::{BinaryOperator, Expression, MathFunction, SwizzleComponent, UnaryOperator};
use smallvec::SmallVec;

use super::Expr;
use super::constants::{Known, literal};
use super::function::FunctionExporter;
use crate::enums;
use crate::error::{Result, malformed};

impl FunctionExporter<'_, '_> {
    /// An instruction with no effects.
    pub fn arithmetic(&mut self, inst: Inst) -> Result<()> {
        let (op, args) = (self.source.op(inst), self.source.args(inst));
        let result =
            self.source.first_result(inst).ok_or_else(|| malformed("a result is missing"))?;
        let ty = self.source.ty(result);
        let known = args.iter().map(|&arg| self.known(arg)).max().unwrap_or_default();
        if op == Op::Access {
            let expr = self.access(args)?;
            self.facts[result].known = known;
            self.define(inst, 0, expr);
            return Ok(());
        }
        let mut operands = SmallVec::<[Expr; 4]>::new();
        for &arg in if matches!(op, Op::Shl | Op::Shr) { &args[..1] } else { args } {
            operands.push(self.value(arg)?);
        }
        if known == Known::AtRunTime || self.cannot_fail(op, args, ty, known) {
            self.facts[result].known = known;
        } else {
            operands[0] = self.hide(operands[0], self.source.ty(args[0]))?;
        }
        if matches!(op, Op::Modf | Op::Frexp) {
            return self.split_float(inst, operands[0]);
        }
        let expr = self.compute(op, args, &operands, ty)?;
        self.define(inst, 0, expr);
        Ok(())
    }

    /// Whether working this out before the shader runs is sure to give what running it would.
    fn cannot_fail(&self, op: Op, args: &[Value], ty: Type, known: Known) -> bool {
        match op {
            // naga takes a vector of zeros among the parts of a vector for one lane.
            Op::Construct => {
                let is_vector =
                    |&arg: &Value| self.source.ty(arg).shape().is_some_and(|it| it.1 > 1);
                let is_zero = |&arg: &Value| {
                    self.source.as_const(arg).is_some_and(|it| self.module.consts.is_zero(it))
                };
                !args.iter().any(|arg| is_vector(arg) && is_zero(arg)) || ty.shape().is_none()
            }
            Op::Swizzle(_) => !self.trips_override_resolution(args),
            _ if known == Known::Constant => false,
            Op::Add | Op::Sub | Op::Mul | Op::Neg => {
                self.source.ty(args[0]).shape().is_some_and(|(s, _)| s.size() >= 4 && s.is_float())
            }
            Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Select => true,
            Op::Not | Op::And | Op::Or | Op::Xor | Op::Min | Op::Max => true,
            _ => false,
        }
    }

    fn compute(&mut self, op: Op, args: &[Value], operands: &[Expr], ty: Type) -> Result<Expr> {
        let from = self.source.ty(args[0]);
        let scalar = from.shape().map_or(Scalar::F32, |(scalar, _)| scalar);
        if let Some(expr) = self.detour(op, operands, from, ty)? {
            return Ok(expr);
        }
        let expression = match (op, operands) {
            (Op::Construct, &[lane]) if ty.shape().is_some() && from.as_scalar().is_some() => {
                return Ok(self.splat(lane, self.shape(ty)?.1));
            }
            (Op::Construct, parts) => {
                Expression::Compose { ty: self.parent.ty(ty)?, components: parts.to_vec() }
            }
            (Op::Swizzle(picked), &[vector]) => swizzle(vector, picked.lanes())?,
            (Op::Neg, &[expr]) => Expression::Unary { op: UnaryOperator::Negate, expr },
            (Op::Not, &[expr]) if scalar == Scalar::Bool => {
                Expression::Unary { op: UnaryOperator::LogicalNot, expr }
            }
            (Op::Not, &[expr]) => Expression::Unary { op: UnaryOperator::BitwiseNot, expr },
            (Op::Select, &[condition, accept, reject]) => {
                Expression::Select { condition, accept, reject }
            }
            (Op::All | Op::Any, &[expr]) if from == Type::BOOL => return Ok(expr),
            (Op::All | Op::Any | Op::IsNan | Op::IsInf, &[argument]) => {
                Expression::Relational { fun: enums::export_relation(op)?, argument }
            }
            (Op::Convert, &[expr]) => return self.convert(expr, from, ty),
            (Op::Bitcast, &[expr]) => return self.bitcast(expr, from, ty),
            (Op::Shl | Op::Shr, &[left]) => {
                let right = self.shift_count(args[1], scalar)?;
                Expression::Binary { op: enums::export_binary(op)?, left, right }
            }
            (Op::Div | Op::Rem, &[left, right]) if scalar.is_int() => {
                let right = self.divisor(left, right, args[1])?;
                Expression::Binary { op: enums::export_binary(op)?, left, right }
            }
            // naga's SPIR-V for `!=` is false on NaN.
            (Op::Ne, &[left, right]) if scalar.is_float() && self.may_be_spirv() => {
                let expr = self.binary(BinaryOperator::Equal, left, right);
                Expression::Unary { op: UnaryOperator::LogicalNot, expr }
            }
            (Op::Xor, &[left, right]) if scalar == Scalar::Bool => {
                Expression::Binary { op: BinaryOperator::NotEqual, left, right }
            }
            // In MSL `&` and `|` would give an `int`. Both sides have been evaluated by now.
            (Op::And, &[left, right]) if ty == Type::BOOL => {
                Expression::Binary { op: BinaryOperator::LogicalAnd, left, right }
            }
            (Op::Or, &[left, right]) if ty == Type::BOOL => {
                Expression::Binary { op: BinaryOperator::LogicalOr, left, right }
            }
            (Op::MatMul, &[left, right]) => {
                Expression::Binary { op: BinaryOperator::Multiply, left, right }
            }
            (Op::Outer, &[column, row]) => self.outer(column, row, ty)?,
            (Op::Clamp, &[expr, low, high]) if !self.can_clamp(args[1], args[2]) => {
                let raised = self.add(math(MathFunction::Max, &[expr, low]));
                math(MathFunction::Min, &[raised, high])
            }
            (Op::Ldexp, &[expr, exponent]) => {
                let exponent =
                    self.convert_lanes(exponent, self.source.ty(args[1]), Scalar::I32)?;
                math(MathFunction::Ldexp, &[expr, exponent])
            }
            (_, &[left, right]) if is_binary(op) => {
                Expression::Binary { op: enums::export_binary(op)?, left, right }
            }
            _ => math(enums::export_math(op)?, operands),
        };
        Ok(self.add(expression))
    }

    /// When naga sets a module's overrides, it folds a part of a constant out of its own scope.
    pub fn trips_override_resolution(&self, args: &[Value]) -> bool {
        self.parent.target == Target::Naga
            && !self.module.overrides.is_empty()
            && args.iter().take(2).all(|&arg| self.known(arg) != Known::AtRunTime)
    }

    fn may_be_spirv(&self) -> bool {
        matches!(self.parent.target, Target::Spirv | Target::Naga) && !self.at_module_scope
    }

    pub fn binary(&mut self, op: BinaryOperator, left: Expr, right: Expr) -> Expr {
        self.add(Expression::Binary { op, left, right })
    }

    fn access(&mut self, args: &[Value]) -> Result<Expr> {
        let types = &self.module.types;
        let whole = self.source.ty(args[0]);
        let mut ty = types.content(whole);
        let mut base = self.value(args[0])?;
        if self.trips_override_resolution(args) {
            base = self.hide(base, whole)?;
        }
        for &index in &args[1..] {
            let number = self.source.as_int(&self.module.consts, self.copies.resolve(index));
            let count = types.part_count(ty).unwrap_or(i32::MAX as u32);
            let fixed = number.and_then(|number| u32::try_from(number).ok()).filter(|&n| n < count);
            let step = match fixed {
                Some(index) => Expression::AccessIndex { base, index },
                None => Expression::Access { base, index: self.run_time_index(index)? },
            };
            base = self.add(step);
            ty = types.part(ty, fixed.unwrap_or(0)).ok_or_else(|| malformed("a bad access"))?;
        }
        Ok(base)
    }

    fn run_time_index(&mut self, index: Value) -> Result<Expr> {
        let (ty, mut expr) = (self.source.ty(index), self.value(index)?);
        if self.known(index) != Known::AtRunTime {
            expr = self.hide(expr, ty)?;
        }
        self.as_word(expr, ty)
    }

    /// An integer as `i32` or `u32`, by its own sign.
    pub fn word(&mut self, value: Value) -> Result<Expr> {
        let expr = self.value(value)?;
        self.as_word(expr, self.source.ty(value))
    }

    fn as_word(&mut self, expr: Expr, ty: Type) -> Result<Expr> {
        let signed = self.shape(ty)?.0.is_signed();
        self.convert_lanes(expr, ty, if signed { Scalar::I32 } else { Scalar::U32 })
    }

    pub fn convert_lanes(&mut self, expr: Expr, from: Type, to: Scalar) -> Result<Expr> {
        self.convert(expr, from, Type::vector(to, self.shape(from)?.1))
    }

    fn convert(&mut self, mut expr: Expr, from: Type, to: Type) -> Result<Expr> {
        let types = &self.module.types;
        let scalar_of =
            |ty: Type| ty.shape().map(|s| s.0).or(types.as_matrix(ty).map(|m| m.scalar));
        let (old, new) =
            scalar_of(from).zip(scalar_of(to)).ok_or_else(|| malformed("a bad conversion"))?;
        if old == new {
            return Ok(expr);
        }
        // naga's SPIR-V widens by the sign of the new type.
        if old.is_int()
            && new.is_int()
            && old.is_signed() != new.is_signed()
            && old.size() < new.size()
            && let Some(wide) = Scalar::int(new.size(), old.is_signed())
        {
            expr = self.add(Expression::As { expr, target: enums::export_scalar(wide)? });
        }
        Ok(self.add(Expression::As { expr, target: enums::export_scalar(new)? }))
    }

    /// A count as naga wants it: unsigned, and below the width unless the target sees to that.
    fn shift_count(&mut self, count: Value, shifted: Scalar) -> Result<Expr> {
        let count = self.copies.resolve(count);
        let (ty, width) = (self.source.ty(count), shifted.bits());
        let unsigned = Type::vector(Scalar::U32, self.shape(ty)?.1);
        if let Some((_, lanes)) = constant_lanes(self.module, self.source, count) {
            let lane = |bits| {
                literal(Scalar::U32, bits % u64::from(width))
                    .map(|l| self.add(Expression::Literal(l)))
            };
            return match lanes.map(lane).collect::<Result<Vec<_>>>()? {
                lanes if lanes.len() == 1 => Ok(lanes[0]),
                components => {
                    let ty = self.parent.ty(unsigned)?;
                    Ok(self.add(Expression::Compose { ty, components }))
                }
            };
        }
        let expr = self.value(count)?;
        let expr = self.convert(expr, ty, unsigned)?;
        let wraps = match self.parent.target {
            _ if self.at_module_scope => return Ok(expr),
            Target::Msl => width >= 32,
            _ => false,
        };
        let fits = wraps
            || !self.module.guards(Guard::Shifts)
            || is_below(self.module, self.source, count, width);
        if fits && !self.may_expose(count, &|lane| !(0..width.into()).contains(&lane)) {
            return Ok(expr);
        }
        let mask = self.lanes_of(unsigned, (width - 1).into())?;
        Ok(self.binary(BinaryOperator::And, expr, mask))
    }

    /// The divisor of an integer division. naga's validator refuses a zero, and all its writers but
    /// that of GLSL guard against one.
    fn divisor(&mut self, dividend: Expr, mut expr: Expr, divisor: Value) -> Result<Expr> {
        let ty = self.source.ty(divisor);
        if self.may_expose(divisor, &|lane| lane == 0) {
            expr = self.hide(expr, ty)?;
        }
        let may_be_glsl = self.may_be_anything() && self.shape(ty)?.0.size() == 4;
        let is_safe = !self.module.guards(Guard::Division)
            || is_safe_divisor(self.module, self.source, divisor);
        if may_be_glsl && !is_safe { self.safe_divisor(dividend, expr, ty) } else { Ok(expr) }
    }

    /// Whether the target's `clamp` will do. Most leave `low > high` undefined, and
    /// Tint refuses it where it can see it.
    fn can_clamp(&self, low: Value, high: Value) -> bool {
        let is_seen = self.known(low).max(self.known(high)) != Known::AtRunTime;
        let is_defined = !self.module.guards(Guard::Builtins);
        is_defined && !is_seen || are_ordered(self.module, self.source, low, high)
    }

    /// By columns, since naga gives its own outer product the transposed type.
    fn outer(&mut self, column: Expr, row: Expr, ty: Type) -> Result<Expression> {
        let mut components = Vec::new();
        for index in 0..self.module.types.part_count(ty).unwrap_or(0) {
            let factor = self.add(Expression::AccessIndex { base: row, index });
            components.push(self.binary(BinaryOperator::Multiply, column, factor));
        }
        Ok(Expression::Compose { ty: self.parent.ty(ty)?, components })
    }

    fn split_float(&mut self, inst: Inst, arg: Expr) -> Result<()> {
        let (op, given) = (self.source.op(inst), self.source.ty(self.source.args(inst)[0]));
        // naga's MSL and SPIR-V for an `f16` are invalid. Both parts of one are exact as `f32`.
        let (scalar, lanes) = self.shape(given)?;
        let ty = if scalar == Scalar::F16 { Type::vector(Scalar::F32, lanes) } else { given };
        let arg = self.convert(arg, given, ty)?;
        self.parent.out.generate_predeclared_type(enums::split_result(op, ty)?);
        let base = self.add(math(enums::export_math(op)?, &[arg]));
        let fraction = self.add(Expression::AccessIndex { base, index: 0 });
        let mut rest = self.add(Expression::AccessIndex { base, index: 1 });
        // naga gives the exponent the width of the float.
        if op == Op::Frexp && self.shape(ty)?.0 != Scalar::F32 {
            rest = self.add(Expression::As { expr: rest, target: naga::Scalar::I32 });
        }
        if op == Op::Modf {
            rest = self.convert(rest, ty, given)?;
        }
        let fraction = self.convert(fraction, ty, given)?;
        self.define(inst, 0, fraction);
        self.define(inst, 1, rest);
        Ok(())
    }
}

fn is_binary(op: Op) -> bool {
    use Op::{Add, And, Div, Eq, Ge, Gt, Le, Lt, Mul, Ne, Or, Rem, Sub, Xor};
    matches!(op, Add | Sub | Mul | Div | Rem | And | Or | Xor | Eq | Ne | Lt | Le | Gt | Ge)
}

pub(super) fn math(fun: MathFunction, args: &[Expr]) -> Expression {
    let at = |index| args.get(index).copied();
    Expression::Math { fun, arg: args[0], arg1: at(1), arg2: at(2), arg3: at(3) }
}

fn swizzle(vector: Expr, lanes: &[u8]) -> Result<Expression> {
    let size = enums::vector_size(lanes.len() as u32).ok_or_else(|| malformed("a bad swizzle"))?;
    let mut pattern = [SwizzleComponent::X; 4];
    for (component, &lane) in pattern.iter_mut().zip(lanes) {
        *component = SwizzleComponent::from_index(lane.into());
    }
    Ok(Expression::Swizzle { size, vector, pattern })
}
