//! naga's expressions as instructions.

use ir_core::{Module, Op, Swizzle, Type, TypeData, Value};
use naga::{DerivativeAxis, Expression, Handle, PredeclaredType, UnaryOperator};

use super::function::{Expr, FunctionImporter, Slot, missing_expression};
use super::{global_of, override_of};
use crate::enums;
use crate::error::{Result, malformed, span, unsupported};

impl FunctionImporter<'_> {
    /// Fills an expression's slot, adding its instructions at the cursor.
    pub fn evaluate(&mut self, expr: Expr) -> Result<()> {
        let expression = self.expressions.try_get(expr).map_err(|_| missing_expression())?;
        let place = span(self.expressions.get_span(expr)).or(self.b.span);
        self.b.span = place;
        let evaluated = match *expression {
            Expression::Access { base, index } => {
                self.value(index).and_then(|index| self.step(expr, base, index))
            }
            Expression::AccessIndex { base, index } => {
                let index = self.b.u32(index);
                self.step(expr, base, index)
            }
            Expression::Math { fun: naga::MathFunction::Modf, arg, .. } => {
                self.split_float(expr, Op::Modf, arg)
            }
            Expression::Math { fun: naga::MathFunction::Frexp, arg, .. } => {
                self.split_float(expr, Op::Frexp, arg)
            }
            _ => self.compute_value(expression).map(|value| self.define(expr, value)),
        };
        evaluated.map_err(|error| error.at(place))
    }

    fn compute_value(&mut self, expression: &Expression) -> Result<Value> {
        match *expression {
            Expression::Literal(_) | Expression::Constant(_) | Expression::ZeroValue(_) => {
                self.constant(expression).ok_or_else(|| unsupported("a constant of this type"))
            }
            Expression::Override(which) => {
                let func = self.b.func();
                Ok(self.b.module.override_value(func, override_of(which)))
            }
            Expression::GlobalVariable(global) => Ok(self.b.global(global_of(global))),
            Expression::FunctionArgument(index) => {
                let param = self.b.function().params().get(index as usize);
                param.copied().ok_or_else(missing_expression)
            }
            Expression::LocalVariable(local) => {
                self.locals.get(local.index()).copied().ok_or_else(missing_expression)
            }
            Expression::Compose { ty, ref components } => {
                let parts = self.values(components.iter().copied())?;
                let ty = self.items.ty(ty)?;
                self.constant(expression)
                    .map_or_else(|| self.b.typed(Op::Construct, &parts, ty), Ok)
            }
            Expression::Splat { size, value } => {
                let lane = self.value(value)?;
                let scalar = self.b.ty(lane).as_scalar().ok_or_else(|| malformed("a bad splat"))?;
                let ty = Type::vector(scalar, size.into());
                self.constant(expression)
                    .map_or_else(|| self.b.typed(Op::Construct, &[lane], ty), Ok)
            }
            Expression::Swizzle { size, vector, pattern } => {
                let lanes = Swizzle::new(&pattern.map(|lane| lane as u8)[..size as usize]);
                self.op(Op::Swizzle(lanes.ok_or_else(|| malformed("a bad swizzle"))?), [vector])
            }
            Expression::Load { pointer } => {
                let pointer = self.value(pointer)?;
                let op = if self.points_to_atomic(pointer) { Op::AtomicLoad } else { Op::Load };
                self.b.op(op, &[pointer])
            }
            Expression::Unary { op: UnaryOperator::Negate, expr } => self.op(Op::Neg, [expr]),
            Expression::Unary { expr, .. } => self.op(Op::Not, [expr]),
            Expression::Binary { op, left, right } => {
                let mut args = [self.value(left)?, self.value(right)?];
                let has_matrix = args.iter().any(|&arg| self.b.ty(arg).shape().is_none());
                let op = enums::import_binary(op)?;
                // GLSL's `vector % scalar`.
                if op == Op::Rem && self.b.ty(args[0]) != self.b.ty(args[1]) {
                    args[1] = self.b.typed(Op::Construct, &args[1..], self.b.ty(args[0]))?;
                }
                self.b.op(if op == Op::Mul && has_matrix { Op::MatMul } else { op }, &args)
            }
            Expression::Select { condition, accept, reject } => {
                self.op(Op::Select, [condition, accept, reject])
            }
            Expression::Derivative { axis, ctrl, expr } => {
                let op = match axis {
                    DerivativeAxis::X => Op::Dpdx,
                    DerivativeAxis::Y => Op::Dpdy,
                    DerivativeAxis::Width => Op::Fwidth,
                };
                self.op(op(enums::import_control(ctrl)?), [expr])
            }
            Expression::Relational { fun, argument } => {
                self.op(enums::import_relation(fun)?, [argument])
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => self
                .op(enums::import_math(fun)?, [Some(arg), arg1, arg2, arg3].into_iter().flatten()),
            Expression::As { expr, target } => self.convert(expr, target),
            Expression::Bitcast { expr, ty } => {
                let (value, ty) = (self.value(expr)?, self.items.ty(ty)?);
                if self.b.ty(value) == ty {
                    Ok(value)
                } else {
                    self.b.typed(Op::Bitcast, &[value], ty)
                }
            }
            Expression::ArrayLength(array) => self.op(Op::ArrayLength, [array]),
            _ => self.intrinsic_value(expression),
        }
    }

    pub fn op(&mut self, op: Op, operands: impl IntoIterator<Item = Expr>) -> Result<Value> {
        let args = self.values(operands)?;
        self.b.op(op, &args)
    }

    /// The expression as a constant, if all its operands have become constants.
    fn constant(&mut self, expression: &Expression) -> Option<Value> {
        let func = self.b.func();
        let known = |module: &Module, part| match self.slots.get(part) {
            Slot::Value(value) => module.funcs[func].as_const(value),
            _ => None,
        };
        let constant = self.items.constant(self.b.module, expression, known)?;
        Some(self.b.constant(constant))
    }

    pub fn points_to_atomic(&self, pointer: Value) -> bool {
        let types = &self.b.module.types;
        let pointer = types.as_pointer(self.b.ty(pointer));
        pointer.is_some_and(|pointer| matches!(types[pointer.pointee], TypeData::Atomic(_)))
    }

    fn step(&mut self, expr: Expr, base: Expr, index: Value) -> Result<()> {
        let number = self.b.function().as_int(&self.b.module.consts, index).unwrap_or(0) as u32;
        let whole = match self.slot(base)? {
            Slot::Step { part, .. } => part,
            Slot::Value(value) => self.b.ty(value),
            Slot::Pair { inst, ty } => {
                return self.half_of_pair(inst, ty, number).map(|value| self.define(expr, value));
            }
            Slot::Empty => return Err(missing_expression()),
        };
        let types = &mut self.b.module.types;
        let pointer = types.as_pointer(whole);
        let part = types.part(pointer.map_or(whole, |pointer| pointer.pointee), number);
        let part = part.ok_or_else(|| malformed("an access goes past the parts of its base"))?;
        let part = pointer.map_or(part, |to| types.pointer(part, to.space, to.access));
        if types.has_layout(part) && (part.shape().is_some() || self.name_of(expr).is_some()) {
            let value = self.access(base, index)?;
            self.define(expr, value);
        } else {
            self.slots.set(expr, Slot::Step { base, index, part, made: None });
        }
        Ok(())
    }

    fn split_float(&mut self, expr: Expr, op: Op, arg: Expr) -> Result<()> {
        let arg = self.value(arg)?;
        let inst = self.b.emit(op, &[arg])?;
        let ty = self.split_type(op, self.b.ty(arg));
        let ty = ty.ok_or_else(|| malformed("the result type of `modf` or `frexp` is missing"))?;
        self.slots.set(expr, Slot::Pair { inst, ty });
        Ok(())
    }

    fn split_type(&self, op: Op, float: Type) -> Option<Handle<naga::Type>> {
        let key: PredeclaredType = enums::split_result(op, float).ok()?;
        self.items.source.special_types.predeclared_types.get(&key).copied()
    }

    fn convert(&mut self, expr: Expr, target: naga::Scalar) -> Result<Value> {
        let (value, scalar) = (self.value(expr)?, enums::import_scalar(target)?);
        let from = self.b.ty(value);
        let to = match self.b.module.types.as_matrix(from) {
            Some(matrix) => Type::matrix(scalar, matrix.columns, matrix.rows),
            None => from.shape().map(|(_, lanes)| Type::vector(scalar, lanes)),
        };
        self.b.convert(value, to.ok_or_else(|| malformed("a conversion of no number"))?)
    }
}
