//! What each target can accept.

use ir_core::{
    Device, Diagnostic, EntitySet, Function, MatrixType, Module, Op, Space, Stage, Target, Type,
    TypeData, Types,
};

use crate::{Checked, ensure, stages};

pub fn check(module: &Module, target: Target) -> Checked {
    if target.capabilities().device == Device::Any {
        return Ok(());
    }
    for function in module.funcs.values() {
        check_function(module, function, target).map_err(|error| error.at(function.span))?;
    }
    if target.is_gpu() {
        stages::check(module)?;
        let mut seen = EntitySet::new();
        for global in module.globals.values().filter(|global| global.space.is_host_visible()) {
            check_layout(&module.types, global.ty, target, &mut seen)
                .map_err(|error| error.at(global.span))?;
        }
    }
    if target.capabilities().has_aliased_bindings { Ok(()) } else { check_aliases(module, target) }
}

fn check_aliases(module: &Module, target: Target) -> Checked {
    let mut taken = std::collections::BTreeSet::new();
    let aliased = module.globals.values().filter(|global| global.aliased);
    for ir_core::Binding { group, binding } in aliased.filter_map(|global| global.binding) {
        ensure!(
            taken.insert((group, binding)),
            "unsupported",
            "{target} output cannot have two resources at one binding: group {group}, binding {binding}"
        );
    }
    Ok(())
}

fn is_stencil(op: Op) -> bool {
    matches!(
        op,
        Op::Computation(_)
            | Op::Temporary
            | Op::FieldLoad(_)
            | Op::FieldStore(_)
            | Op::DomainSize(_)
    )
}

fn check_function(module: &Module, function: &Function, target: Target) -> Checked {
    let name = function.label();
    if let Some(entry) = &function.entry {
        let fits = (entry.stage == Stage::Kernel) != target.is_gpu();
        ensure!(
            fits,
            "unsupported",
            "`{name}` is a {} entry point, which {target} output cannot have",
            entry.stage
        );
    }
    for &param in function.params() {
        let space = module.types.as_pointer(function.ty(param)).map(|pointer| pointer.space);
        if let Some(space) =
            space.filter(|space| !matches!(space, Space::Function | Space::Private))
        {
            ensure!(
                target.capabilities().has_buffer_pointer_params,
                "needs-pass",
                "`{name}` takes a {space} pointer: run `specialize-pointer-params`"
            );
        }
    }
    if function.may_contain(is_stencil)
        && let Some(inst) = function.all_insts().find(|&inst| is_stencil(function.op(inst)))
    {
        let message = format!("`{}` must be lowered for {target} output", function.op(inst));
        return Err(Diagnostic::error("needs-pass", message).at(function.inst_span(inst)));
    }
    Ok(())
}

/// Refuses the layouts that a writer would drop without a word.
fn check_layout(types: &Types, root: Type, target: Target, seen: &mut EntitySet<Type>) -> Checked {
    let can = target.capabilities();
    let mut waiting = vec![root];
    while let Some(ty) = waiting.pop() {
        waiting.extend(types.children(ty).filter(|&child| seen.insert(child)));
        let shown = types.display(ty);
        match types[ty] {
            TypeData::Scalar(scalar)
            | TypeData::Vector(scalar, _)
            | TypeData::Matrix(MatrixType { scalar, .. })
                if can.missing_scalars.contains(&scalar) =>
            {
                let message = format!("{target} output has no `{scalar}`");
                return Err(Diagnostic::error("unsupported", message));
            }
            TypeData::Matrix(matrix) => {
                ensure!(
                    matrix.is_natural(),
                    "needs-pass",
                    "{target} output cannot say the layout of {shown}: it must be lowered"
                );
            }
            TypeData::Array(array) => {
                let fits =
                    can.has_array_strides || array.stride == types.natural_stride(array.element);
                ensure!(
                    fits,
                    "needs-pass",
                    "{target} output cannot say the stride of {shown}: run `pad-array-elements`"
                );
            }
            _ => {}
        }
    }
    Ok(())
}
