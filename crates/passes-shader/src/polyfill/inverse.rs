//! The inverse of a matrix, as its adjugate over its determinant.

use ir_builder::Builder;
use ir_core::{Diagnostic, Func, Op, OrInternal, Type, Value};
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
        if !self.0.contains_key(&ty) {
            let (span, helper) =
                (b.span, &mut Builder::new_function(b.module, "inverse", Some(ty)));
            helper.span = span;
            let param = helper.param("m", ty);
            let inverse = invert(helper, param)?;
            helper.emit(Op::Return, &[inverse])?;
            self.0.insert(ty, helper.func());
        }
        b.op(Op::Call(self.0[&ty]), &[matrix])
    }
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
