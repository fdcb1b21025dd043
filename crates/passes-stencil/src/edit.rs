//! Edits that several stencil passes make.

use ir_analysis::stencil::{Field, Kernel};
use ir_builder::Builder;
use ir_core::{Changed, Diagnostic, Func, Function, Inst, Module, Op, Type, Value};

/// Summarises each kernel and rewrites it; `rewrite` says whether it changed anything.
pub fn each_kernel(
    module: &mut Module,
    mut rewrite: impl FnMut(&mut Module, Func, &Kernel) -> Result<bool, Diagnostic>,
) -> Result<Changed, Diagnostic> {
    let mut changed = Changed::No;
    for func in Kernel::all(module) {
        let kernel = Kernel::of(module, func)?;
        changed |= rewrite(module, func, &kernel)?.into();
        module.funcs[func].resolve_aliases();
    }
    Ok(changed)
}

/// As [`each_kernel`], again and again until nothing changes. For rewrites that sharpen the very
/// summary that they go by.
pub fn each_kernel_to_fixed_point(
    module: &mut Module,
    mut rewrite: impl FnMut(&mut Module, Func, &Kernel) -> Result<bool, Diagnostic>,
) -> Result<Changed, Diagnostic> {
    let mut changed = Changed::No;
    while each_kernel(module, &mut rewrite)?.is_yes() {
        changed = Changed::Yes;
    }
    Ok(changed)
}

/// Removes a stage, and the interval and the computation that this leaves empty.
pub fn remove_stage(function: &mut Function, stage: Inst) {
    let mut next = Some(stage);
    while let Some(inst) = next {
        let owner = function.ancestors(inst).next();
        let is_alone = function.prev(inst).is_none()
            && function.next(inst).is_none_or(|after| function.op(after).is_terminator());
        function.remove(inst);
        next = owner.filter(|_| is_alone);
    }
}

/// A variable for one value of a field, named after it.
pub fn variable_for(
    b: &mut Builder<'_>,
    field: &Field,
    first: Option<Value>,
) -> Result<Value, Diagnostic> {
    let variable = b.var(Type::scalar(field.ty.element), first)?;
    let name = b.function().value_name(field.value).cloned();
    b.function_mut().set_value_name(variable, name);
    Ok(variable)
}

/// Makes a `field_load` or `field_store` use a variable instead.
pub fn redirect(function: &mut Function, access: Inst, variable: Value) {
    match (function.op(access), function.args(access).last()) {
        (Op::FieldStore(_), Some(&value)) => {
            function.set_op(access, Op::Store);
            function.set_args(access, &[variable, value]);
        }
        _ => {
            function.set_op(access, Op::Load);
            function.set_args(access, &[variable]);
        }
    }
}

/// The field and the indices of a `field_load` or `field_store`.
pub fn place_of(function: &Function, access: Inst) -> Vec<Value> {
    let args = function.args(access);
    let is_store = matches!(function.op(access), Op::FieldStore(_));
    args[..args.len() - usize::from(is_store)].to_vec()
}
