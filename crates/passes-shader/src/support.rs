//! What several of these passes do alike.

use ir_builder::Builder;
use ir_core::{Diagnostic, Fences, Func, Inst, Module, Op, OrInternal, Type, Value};

/// The instructions with a wanted operation, in program order.
pub fn find(module: &Module, is_wanted: impl Fn(Op) -> bool) -> Vec<(Func, Inst)> {
    let mut found = Vec::new();
    for (func, function) in module.funcs.iter().filter(|(_, each)| each.may_contain(&is_wanted)) {
        let wanted = function.all_insts().filter(|&inst| is_wanted(function.op(inst)));
        found.extend(wanted.map(|inst| (func, inst)));
    }
    found
}

/// A scalar or vector with this number in every lane.
pub fn splat(b: &mut Builder<'_>, ty: Type, number: f64) -> Result<Value, Diagnostic> {
    let (scalar, lanes) = ty.shape().or_internal("a scalar or vector type")?;
    let bits = if scalar.is_float() { scalar.float_bits(number) } else { number as i64 as u64 };
    let lane = b.module.consts.scalar(scalar, bits & scalar.mask());
    let constant = b.module.consts.splat(lane, lanes);
    Ok(b.constant(constant))
}

/// An operation on a value and a number of the value's type.
pub fn with_number(
    b: &mut Builder<'_>,
    op: Op,
    value: Value,
    number: f64,
) -> Result<Value, Diagnostic> {
    let number = splat(b, b.ty(value), number)?;
    b.op(op, &[value, number])
}

/// `fences`, ordering the memory of `more` too.
pub fn joined(fences: Fences, more: Fences) -> Fences {
    fences
        .storage(fences.storage || more.storage)
        .workgroup(fences.workgroup || more.workgroup)
        .texture(fences.texture || more.texture)
}
