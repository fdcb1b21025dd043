//! The inverse of a matrix for MSL and HLSL, which have only the determinant.

use ir_core::Type;
use naga::{BinaryOperator, Expression, MathFunction, UnaryOperator};

use super::Expr;
use super::arithmetic::math;
use super::function::FunctionExporter;
use crate::error::{Result, malformed};

impl FunctionExporter<'_, '_> {
    /// The adjugate over the determinant.
    pub(super) fn inverse(&mut self, matrix: Expr, ty: Type) -> Result<Expression> {
        let types = &self.module.types;
        let column_ty = types.part(ty, 0).ok_or_else(|| malformed("no matrix to invert"))?;
        let size = self.shape(column_ty)?.1;
        let determinant = self.add(math(MathFunction::Determinant, &[matrix]));
        let divisor = self.splat(determinant, size);
        let mut columns = Vec::new();
        for column in 0..size {
            let cofactors = (0..size).map(|row| self.cofactor(matrix, column_ty, row, column));
            let components = cofactors.collect::<Result<_>>()?;
            let adjugate = self.compose(column_ty, components)?;
            columns.push(self.binary(BinaryOperator::Divide, adjugate, divisor));
        }
        Ok(Expression::Compose { ty: self.parent.ty(ty)?, components: columns })
    }

    /// The signed determinant of a matrix without one column and one row.
    fn cofactor(&mut self, matrix: Expr, column_ty: Type, column: u32, row: u32) -> Result<Expr> {
        let (scalar, size) = self.shape(column_ty)?;
        let others = |skipped| (0..size).filter(move |&index| index != skipped);
        let mut columns = Vec::new();
        for index in others(column) {
            let base = self.add(Expression::AccessIndex { base: matrix, index });
            let entries =
                others(row).map(|index| self.add(Expression::AccessIndex { base, index }));
            let entries: Vec<_> = entries.collect();
            columns.push(match entries[..] {
                [entry] => entry,
                _ => self.compose(Type::vector(scalar, size - 1), entries)?,
            });
        }
        let mut expr = columns[0];
        if let Some(minor) = Type::matrix(scalar, size - 1, size - 1) {
            let minor = self.compose(minor, columns)?;
            expr = self.add(math(MathFunction::Determinant, &[minor]));
        }
        if (column + row) % 2 == 1 {
            expr = self.add(Expression::Unary { op: UnaryOperator::Negate, expr });
        }
        Ok(expr)
    }

    fn compose(&mut self, ty: Type, components: Vec<Expr>) -> Result<Expr> {
        let ty = self.parent.ty(ty)?;
        Ok(self.add(Expression::Compose { ty, components }))
    }
}
