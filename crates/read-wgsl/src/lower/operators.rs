//! Unary and binary operators.

use ir_core::{Op, Scalar, Span, Type};

use super::operand::{Kind, Operand, View};
use super::{Lowerer, Phase};
use crate::constant::Constant;
use crate::fault::{Fault, Result, invalid};
use crate::syntax::ast::{BinaryOp as B, Expr, UnaryOp};
use crate::ty::{Element, Ty};

impl Lowerer<'_> {
    pub fn unary(&mut self, op: UnaryOp, expr: &Expr<'_>, span: Span) -> Result<Operand> {
        let (ir, symbol, takes, fits): (_, _, _, fn(Scalar) -> bool) = match op {
            UnaryOp::AddressOf => return self.address_of(expr, span),
            UnaryOp::Dereference => {
                let pointer = Operand { span, ..self.expression(expr)? };
                let no_pointer = || {
                    invalid(span, format!("`*` takes a pointer, not `{}`", self.show(pointer.ty)))
                };
                return self.dereference(pointer).ok_or_else(no_pointer);
            }
            UnaryOp::Negate => {
                (Op::Neg, "-", "a signed number", |it| it.is_signed() || it.is_float())
            }
            UnaryOp::Not => (Op::Not, "!", "a `bool`", |it| it == Scalar::Bool),
            UnaryOp::Complement => (Op::Not, "~", "an integer", Scalar::is_int),
        };
        let operand = self.value(expr)?;
        let is_fit = operand.ty.shape().is_some_and(|(element, _)| fits(element.scalar));
        ensure!(
            is_fit,
            span,
            "`{symbol}` takes {takes} or a vector of them, not `{}`",
            self.show(operand.ty)
        );
        self.apply(ir, &[operand], operand.ty, span)
    }

    fn address_of(&mut self, expr: &Expr<'_>, span: Span) -> Result<Operand> {
        let operand = self.expression(expr)?;
        let Kind::Reference(reference) = operand.kind else {
            bail!(span, "`&` takes a variable or a part of one, and this is a value");
        };
        ensure!(reference.view == View::Whole, span, "a component of a vector has no address");
        let ty = self.pointer_type(operand.ty.ir, reference.space, reference.access);
        Ok(Operand { ty: ty.into(), kind: Kind::Value(reference.pointer), span })
    }

    /// Any but `&&` and `||`.
    pub fn binary(&mut self, op: B, left: Operand, right: Operand, span: Span) -> Result<Operand> {
        let Some(((a, m), (b, n))) = left.ty.shape().zip(right.ty.shape()) else {
            return self.matrix_binary(op, left, right, span);
        };
        if matches!(op, B::ShiftLeft | B::ShiftRight) {
            if !a.scalar.is_int() || !b.converts_to(Scalar::U32.into()) || m != n {
                return Err(self.no_operator(op, left, right, span));
            }
            let count = self.coerce(right, Type::vector(Scalar::U32, n))?;
            let value = if count.is_const() { left } else { self.concrete(left)? };
            return self.apply(ir_op(op), &[value, count], value.ty, span);
        }
        let is_arithmetic =
            matches!(op, B::Add | B::Subtract | B::Multiply | B::Divide | B::Remainder);
        let takes = |element: &Element| match op {
            B::Equal | B::NotEqual => true,
            B::And | B::Or => !element.scalar.is_float(),
            B::Xor => element.scalar.is_int(),
            _ => element.scalar != Scalar::Bool,
        };
        let is_shaped = m == n || is_arithmetic && m.min(n) == 1;
        let Some(element) = a.common(b).filter(|it| takes(it) && is_shaped) else {
            return Err(self.no_operator(op, left, right, span));
        };
        let lanes = m.max(n);
        let mut operands =
            [self.coerce(left, element.vector(m))?, self.coerce(right, element.vector(n))?];
        // Only `mul` takes a vector and a scalar.
        if m != n && op != B::Multiply {
            let scalar = usize::from(n == 1);
            operands[scalar] = self.splat(operands[scalar], element.vector(lanes), span)?;
        }
        let is_test = !is_arithmetic && !matches!(op, B::And | B::Or | B::Xor);
        let result = if is_test { Scalar::Bool.into() } else { element };
        self.apply(ir_op(op), &operands, result.vector(lanes), span)
    }

    fn matrix_binary(
        &mut self,
        op: B,
        left: Operand,
        right: Operand,
        span: Span,
    ) -> Result<Operand> {
        let Some((element, result)) = self.matrix_result(op, left.ty, right.ty) else {
            return Err(self.no_operator(op, left, right, span));
        };
        let operands = [self.coerce_element(left, element)?, self.coerce_element(right, element)?];
        self.apply(if op == B::Multiply { Op::MatMul } else { ir_op(op) }, &operands, result, span)
    }

    fn matrix_result(&self, op: B, left: Ty, right: Ty) -> Option<(Element, Ty)> {
        let types = &self.module.types;
        // Columns and rows; a scalar or a vector is one column.
        let size = |ty: Ty| match types.as_matrix(ty.ir) {
            Some(matrix) => Some((matrix.columns, matrix.rows)),
            None => ty.shape().map(|(_, lanes)| (1, lanes)),
        };
        let (a, b) = (size(left)?, size(right)?);
        let element =
            left.element(types)?.common(right.element(types)?).filter(|it| it.scalar.is_float())?;
        let (columns, rows) = match (op, a, b) {
            (B::Add | B::Subtract, ..) if a == b => a,
            (B::Multiply, (1, 1), other) | (B::Multiply, other, (1, 1)) => other,
            (B::Multiply, (1, lanes), (columns, rows)) if lanes == rows => (1, columns),
            (B::Multiply, (inner @ 2.., rows), (columns, others)) if inner == others => {
                (columns, rows)
            }
            _ => return None,
        };
        Some((
            element,
            if columns == 1 { element.vector(rows) } else { element.matrix(columns, rows)? },
        ))
    }

    #[cold]
    fn no_operator(&self, op: B, left: Operand, right: Operand, span: Span) -> Fault {
        let takes = match op {
            B::Add | B::Subtract => {
                "two numbers, vectors or matrices of one type, or a vector and its scalar"
            }
            B::Multiply => {
                "two numbers or vectors of one type, a vector or matrix and its scalar, \
                 or a matrix and a vector or matrix that fits it"
            }
            B::Divide | B::Remainder => {
                "two numbers or vectors of one type, or a vector and its scalar"
            }
            B::And | B::Or => "two integers or `bool`s of one type, or vectors of them",
            B::Xor => "two integers of one type, or vectors of them",
            B::ShiftLeft | B::ShiftRight => "an integer and a `u32`, or vectors of them",
            B::Equal | B::NotEqual => "two scalars or vectors of one type",
            B::LogicalAnd | B::LogicalOr => "two `bool`s",
            _ => "two numbers or vectors of one type",
        };
        let (symbol, left, right) = (op.symbol(), self.show(left.ty), self.show(right.ty));
        invalid(span, format!("there is no `{symbol}` for `{left}` and `{right}`"))
            .help(format!("`{symbol}` takes {takes}"))
    }

    pub fn short_circuit(
        &mut self,
        op: B,
        [left, right]: &[Expr<'_>; 2],
        span: Span,
    ) -> Result<Operand> {
        let left = self.value(left)?;
        // The value of the left side that settles the result.
        let decisive = Constant((op == B::LogicalOr).into());
        let is_settled = left.as_const() == Some(decisive);
        let right_side = |this: &mut Self| {
            let outer = this.is_skipped;
            this.is_skipped |= is_settled;
            let right = this.value(right);
            this.is_skipped = outer;
            let right = right?;
            let are_bools = left.ty.ir == Type::BOOL && right.ty.ir == Type::BOOL;
            if are_bools { Ok(right) } else { Err(this.no_operator(op, left, right, span)) }
        };
        // Before the shader runs nothing has an effect, so both sides may be computed.
        if !matches!(self.phase, Phase::Runtime)
            || left.is_const() && !is_settled
            || left.ty.ir != Type::BOOL
        {
            let right = right_side(self)?;
            return self.apply(ir_op(op), &[left, right], left.ty, span);
        }

        // The `if` is placed only once it is known that the right side needs one.
        let condition = self.force(&left)?;
        let branch = self.function().create_inst(Op::If, &[condition], &[], left.span);
        let (right, is_free) = self.region(branch, |this| {
            let right = right_side(this)?;
            let value = this.force(&right)?;
            let region = this.cursor.region;
            let is_free = this.function().insts(region).next().is_none();
            this.jump(Op::Yield, &[value], span);
            Ok((right, is_free))
        })?;
        if is_free {
            return self.apply(ir_op(op), &[left, right], left.ty, span);
        }
        let settled = self.scalar(Scalar::Bool, decisive.0);
        self.region(branch, |this| Ok(this.jump(Op::Yield, &[settled], span)))?;
        if op == B::LogicalOr
            && let [second, first] = *self.function().regions(branch)
        {
            self.function().set_regions(branch, &[first, second]);
        }
        self.place(branch);
        Ok(Operand::value(Type::BOOL, self.function().add_result(branch, Type::BOOL), span))
    }
}

fn ir_op(op: B) -> Op {
    match op {
        B::Add => Op::Add,
        B::Subtract => Op::Sub,
        B::Multiply => Op::Mul,
        B::Divide => Op::Div,
        B::Remainder => Op::Rem,
        B::And | B::LogicalAnd => Op::And,
        B::Or | B::LogicalOr => Op::Or,
        B::Xor => Op::Xor,
        B::ShiftLeft => Op::Shl,
        B::ShiftRight => Op::Shr,
        B::Less => Op::Lt,
        B::LessEqual => Op::Le,
        B::Greater => Op::Gt,
        B::GreaterEqual => Op::Ge,
        B::Equal => Op::Eq,
        B::NotEqual => Op::Ne,
    }
}
