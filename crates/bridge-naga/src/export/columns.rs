//! Keeps two-row matrices out of structs, for naga's HLSL writer.
//!
//! It splits such a member into columns itself, and then loses most stores to it. So in a module
//! that has one, every two-row matrix in a struct or an array is *held* as an array of its columns,
//! which has the same bytes and the same indices. It is a matrix again wherever it stands alone.

use ir_core::{Const, ConstData, MatrixType, Module, Op, Target, Type, TypeData, Types, Value};
use naga::{ArraySize, Expression, Handle, TypeInner};

use super::function::FunctionExporter;
use super::{Exporter, Expr};
use crate::error::{Result, malformed};

/// Whether a module's two-row matrices are to be held as columns.
pub(super) fn are_needed(module: &Module, target: Target) -> bool {
    let types = &module.types;
    let has_one = |ty: Type| {
        let members = types.as_struct(ty).map_or(&[][..], |structure| &structure.members);
        members.iter().any(|member| has_two_rows(types, member.ty))
    };
    matches!(target, Target::Hlsl | Target::Naga)
        && types.iter().any(has_one)
        && module.used_types().into_iter().any(has_one)
}

fn has_two_rows(types: &Types, ty: Type) -> bool {
    match types[ty] {
        TypeData::Array(array) => has_two_rows(types, array.element),
        TypeData::Matrix(matrix) => matrix.rows == 2,
        _ => false,
    }
}

impl Exporter<'_> {
    fn held(&self, ty: Type) -> Option<MatrixType> {
        self.module.types.as_matrix(ty).filter(|matrix| self.holds_columns && matrix.rows == 2)
    }

    /// naga's handle for a type as a member or an element.
    pub(super) fn part_type(&mut self, ty: Type) -> Result<Handle<naga::Type>> {
        let Some(matrix) = self.held(ty) else { return self.ty(ty) };
        let count = matrix.columns.try_into().map_err(|_| malformed("an empty matrix"))?;
        let inner = TypeInner::Array {
            base: self.ty(Type::vector(matrix.scalar, 2))?,
            size: ArraySize::Constant(count),
            stride: 2 * matrix.scalar.size(),
        };
        Ok(self.out.types.insert(naga::Type { name: None, inner }, self.place))
    }

    /// A part of a constant among the module's expressions.
    pub(super) fn global_part(&mut self, part: Const) -> Result<Expr> {
        let expr = self.global_constant(part)?;
        let held = self.part_type(self.module.consts.ty(part))?;
        if let Expression::Compose { ty, .. } | Expression::ZeroValue(ty) =
            &mut self.out.global_expressions[expr]
        {
            *ty = held;
        }
        Ok(expr)
    }
}

impl FunctionExporter<'_, '_> {
    /// A part of a constant at the cursor.
    pub fn constant_part(&mut self, part: Const) -> Result<Expr> {
        let consts = &self.module.consts;
        if self.parent.held(consts.ty(part)).is_none() {
            return self.constant(part);
        }
        let ty = self.parent.part_type(consts.ty(part))?;
        let ConstData::Composite(columns) = &consts[part] else {
            return Ok(self.add(Expression::ZeroValue(ty)));
        };
        let components =
            columns.iter().map(|&column| self.constant(column)).collect::<Result<_>>()?;
        Ok(self.add(Expression::Compose { ty, components }))
    }

    /// The expression of `value`, in the form that a struct or an array holds.
    pub fn as_part(&mut self, value: Value, mut expr: Expr) -> Result<Expr> {
        let ty = self.source.ty(value);
        let Some(matrix) = self.parent.held(ty) else { return Ok(expr) };
        if let Some(constant) = self.source.as_const(value) {
            return self.constant_part(constant);
        }
        if self.trips_override_resolution(&[value]) {
            expr = self.hide(expr, ty)?;
        }
        let held = self.parent.part_type(ty)?;
        Ok(self.regroup(expr, matrix, held))
    }

    /// A member or an element of this type, as a value of its own.
    pub fn on_its_own(&mut self, part: Expr, ty: Type) -> Result<Expr> {
        let Some(matrix) = self.parent.held(ty) else { return Ok(part) };
        let ty = self.parent.ty(ty)?;
        Ok(self.regroup(part, matrix, ty))
    }

    /// Whether a pointer points into a variable, and not at a whole one.
    pub fn is_part(&self, pointer: Value) -> bool {
        let Some(made) = self.source.def_inst(self.copies.resolve(pointer)) else { return false };
        match (self.source.op(made), self.source.args(made)) {
            (Op::Access, &[same]) => self.is_part(same),
            (op, _) => op == Op::Access,
        }
    }

    fn regroup(&mut self, base: Expr, matrix: MatrixType, ty: Handle<naga::Type>) -> Expr {
        let columns =
            (0..matrix.columns).map(|index| self.add(Expression::AccessIndex { base, index }));
        let components = columns.collect();
        self.add(Expression::Compose { ty, components })
    }
}
