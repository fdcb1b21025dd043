//! What each target can accept.

use ir_core::{
    Device, Diagnostic, EntitySet, Func, Function, MatrixType, Module, Op, Site, Space, Stage,
    Target, Type, TypeData, Types,
};

use crate::{Checked, Report, ensure, guarantees, stages};

pub fn check(module: &Module, target: Target, report: &mut Report) {
    if target.capabilities().device == Device::Any {
        return;
    }
    for (func, function) in module.funcs.iter() {
        report.check(Site::Func(func), check_function(module, function, target));
        check_operations(module, func, target, report);
    }
    crate::features::check(module, target, report);
    if target.is_gpu() {
        stages::check(module, report);
        crate::textures::check(module, report);
        guarantees::check(module, target, report);
        let mut seen = EntitySet::new();
        for (global, data) in module.globals.iter().filter(|(_, data)| data.space.is_host_visible())
        {
            report.check(
                Site::Global(global),
                check_layout(&module.types, data.ty, target, &mut seen),
            );
        }
    }
    if !target.capabilities().has_aliased_bindings {
        check_aliases(module, target, report);
    }
}

fn check_aliases(module: &Module, target: Target, report: &mut Report) {
    let mut taken = std::collections::BTreeSet::new();
    for (global, data) in module.globals.iter().filter(|(_, data)| data.aliased) {
        if let Some(ir_core::Binding { group, binding }) = data.binding
            && !taken.insert((group, binding))
        {
            let message = format!(
                "{target} output cannot have two resources at one binding: group {group}, binding {binding}"
            );
            report.check(Site::Global(global), Err(Diagnostic::error("unsupported", message)));
        }
    }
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
    Ok(())
}

fn check_operations(module: &Module, func: Func, target: Target, report: &mut Report) {
    let function = &module.funcs[func];
    let has_linker = target.capabilities().has_external_functions;
    let is_unlinked = |op| !has_linker && matches!(op, Op::CallExternal(..));
    if !function.may_contain(|op| is_stencil(op) || is_unlinked(op)) {
        return;
    }
    // One pass lowers all of a function's stencil operations, so the first stands for them all.
    if let Some(inst) = function.all_insts().find(|&inst| is_stencil(function.op(inst))) {
        let message = format!("`{}` must be lowered for {target} output", function.op(inst));
        report.check(Site::Inst(func, inst), Err(Diagnostic::error("needs-pass", message)));
    }
    for inst in function.all_insts().filter(|_| !has_linker) {
        if let Op::CallExternal(callee, _) = function.op(inst) {
            let name = &module.externals[callee].name;
            let message = format!("{target} output cannot call the external function `{name}`");
            let error = Diagnostic::error("unsupported", message)
                .with_help("give it a body first, as `Module::define_external` does");
            report.check(Site::Inst(func, inst), Err(error));
        }
    }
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
