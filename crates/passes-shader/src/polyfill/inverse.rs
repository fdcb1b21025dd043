//! The inverse of a matrix, as its adjugate over its determinant.

use std::collections::hash_map::Entry;

use ir_builder::Builder;
use ir_core::{Diagnostic, Func, Module, Op, OrInternal, Span, Type, Value};
use rustc_hash::FxHashMap;

/// One function for each type of matrix.
#[derive(Default)]
pub struct Helpers(FxHashMap<Type, Func>);

impl Helpers {
    pub fn invert(&mut self, b: &mut Builder<'_>, matrix: Value) -> Result<Value, Diagnostic> {
        // An initializer calls nothing.
        if b.module.initializers().any(|func| func == b.func()) {
            return invert(b, matrix);
        }
        let ty = b.ty(matrix);
        let helper = match self.0.entry(ty) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => *slot.insert(add_helper(b.module, ty, b.span)?),
        };
        b.op(Op::Call(helper), &[matrix])
    }
}

fn add_helper(module: &mut Module, ty: Type, span: Span) -> Result<Func, Diagnostic> {
    let b = &mut Builder::new_function(module, "inverse", Some(ty));
    b.span = span;
    let matrix = b.param("m", ty);
    let inverse = invert(b, matrix)?;
    b.emit(Op::Return, &[inverse]).map(|_| b.func())
}

fn invert(b: &mut Builder<'_>, matrix: Value) -> Result<Value, Diagnostic> {
    let ty = b.ty(matrix);
    let shape = b.module.types.as_matrix(ty).or_internal("a matrix to invert")?;
    let determinant = b.op(Op::Determinant, &[matrix])?;
    let divisor = b.typed(Op::Construct, &[determinant], shape.column())?;
    let mut columns = Vec::new();
    for column in 0..shape.columns {
        let cofactors = (0..shape.rows).map(|row| cofactor(b, matrix, row, column));
        let cofactors = cofactors.collect::<Result<Vec<_>, _>>()?;
        let adjugate = b.typed(Op::Construct, &cofactors, shape.column())?;
        columns.push(b.op(Op::Div, &[adjugate, divisor])?);
    }
    b.typed(Op::Construct, &columns, ty)
}

/// The signed determinant of a matrix without one column and one row.
fn cofactor(
    b: &mut Builder<'_>,
    matrix: Value,
    column: u32,
    row: u32,
) -> Result<Value, Diagnostic> {
    let shape = b.module.types.as_matrix(b.ty(matrix)).or_internal("a matrix to invert")?;
    let order = shape.rows - 1;
    let others = |skipped| (0..=order).filter(move |&index| index != skipped);
    let mut columns = Vec::new();
    for kept in others(column) {
        let entry = |row| [kept, row].map(|index| b.u32(index));
        let paths: Vec<[Value; 2]> = others(row).map(entry).collect();
        let entries = paths.iter().map(|path| b.access(matrix, path));
        columns.push(match entries.collect::<Result<Vec<_>, _>>()?[..] {
            [only] => only,
            ref entries => b.typed(Op::Construct, entries, Type::vector(shape.scalar, order))?,
        });
    }
    let minor = match Type::matrix(shape.scalar, order, order) {
        Some(ty) => {
            b.typed(Op::Construct, &columns, ty).and_then(|m| b.op(Op::Determinant, &[m]))?
        }
        None => columns[0],
    };
    if (column + row).is_multiple_of(2) { Ok(minor) } else { b.op(Op::Neg, &[minor]) }
}
