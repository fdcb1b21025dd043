//! What the passes promise, checked with none of their own logic.

use ir_core::guarantee::{breach, no_type};
use ir_core::{Bounds, Diagnostic, Function, Module, Space, Stage};

pub fn no_bounds_policy(module: &Module) -> Result<(), Diagnostic> {
    match module.bounds {
        Bounds::Unchecked => Ok(()),
        _ => Err(breach("a bounds policy is left")),
    }
}

pub fn no_wide_stride(module: &Module) -> Result<(), Diagnostic> {
    let types = &module.types;
    no_type(module, "does not have its natural stride", |ty| {
        types.as_array(ty).is_some_and(|array| array.stride != types.natural_stride(array.element))
    })
}

pub fn no_record_array(module: &Module) -> Result<(), Diagnostic> {
    let is_record = |ty| module.types.as_struct(ty).is_some_and(|structure| structure.record);
    no_type(module, "is still an array of records", |ty| {
        module.types.as_array(ty).is_some_and(|array| is_record(array.element))
    })
}

pub fn no_strided_matrix(module: &Module) -> Result<(), Diagnostic> {
    no_type(module, "does not have its natural layout", |ty| {
        module.types.as_matrix(ty).is_some_and(|matrix| !matrix.is_natural())
    })
}

/// A kernel's own arguments have no variable to specialise for, and C can pass them on.
pub fn no_buffer_pointer_param(module: &Module) -> Result<(), Diagnostic> {
    let is_kernel = |f: &Function| f.entry.as_ref().is_some_and(|e| e.stage == Stage::Kernel);
    if module.funcs.values().any(is_kernel) {
        return Ok(());
    }
    for function in module.funcs.values().filter(|function| function.entry.is_none()) {
        for &param in function.params() {
            let space = module.types.as_pointer(function.ty(param)).map(|pointer| pointer.space);
            if let Some(space @ (Space::Storage | Space::Uniform | Space::Workgroup)) = space {
                let message = format!("`{}` takes a {space} pointer", function.label());
                return Err(breach(message).at(function.span));
            }
        }
    }
    Ok(())
}
