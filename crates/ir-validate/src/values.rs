//! The types of a function's values.

use ir_core::{
    Func, Function, Inst, Module, Op, Site, Space, Type, TypeData, Value, ValueDef, typing,
};

use crate::{Checked, Report, control, ensure};

pub fn check(module: &Module, func: Func, report: &mut Report) {
    let function = &module.funcs[func];
    report.check(Site::Func(func), check_signature(module, function));
    for inst in function.all_insts() {
        report.check(Site::Inst(func, inst), check_inst(module, function, inst));
    }
}

fn check_signature(module: &Module, function: &Function) -> Checked {
    let types = &module.types;
    for &param in function.params() {
        let ty = function.ty(param);
        let is_passable = match types[ty] {
            TypeData::Pointer(pointer) => pointer.space != Space::Handle,
            TypeData::RayQuery { .. } => false,
            _ => types.is_constructible(ty) || !types.has_layout(ty),
        };
        ensure!(is_passable, "parameter-type", "a parameter cannot be a {}", types.display(ty));
    }
    if let Some(ty) = function.result {
        ensure!(
            types.is_constructible(ty),
            "return-type",
            "a function cannot return a {}",
            types.display(ty)
        );
    }
    Ok(())
}

fn check_inst(module: &Module, function: &Function, inst: Inst) -> Checked {
    let (op, args, results) = (function.op(inst), function.args(inst), function.results(inst));
    args.iter().try_for_each(|&arg| check_inline_operand(module, function, arg))?;
    if op.has_regions() {
        return control::check_owner(module, function, inst);
    }
    if op.is_terminator() {
        control::check_terminator(module, function, inst)?;
    }
    if let (Op::Var, &[pointer]) = (op, results)
        && let Some(which) =
            module.types.override_length(module.types.content(function.ty(pointer)))
    {
        crate::globals::check_size_override(module, which)?;
    }
    if let Op::Call(callee) = op {
        let callee = &module.funcs[callee];
        ensure!(
            callee.entry.is_none(),
            "entry-point-call",
            "entry point `{}` cannot be called",
            callee.label()
        );
    }
    let declared = results.first().map(|&result| function.ty(result));
    let inferred = typing::infer(module, function, op, args, declared)?;
    let agrees = inferred.iter().count() == results.len()
        && inferred
            .iter()
            .zip(results)
            .all(|(ty, &result)| ty.is(&module.types, function.ty(result)));
    if !agrees {
        let mut types = module.types.clone();
        let gives: Vec<Type> = inferred.iter().map(|ty| ty.intern(&mut types)).collect();
        let said = control::list(&types, results.iter().map(|&result| function.ty(result)));
        let gives = control::list(&types, gives.into_iter());
        ensure!(agrees, "result-types", "`{op}` gives {gives} here, not {said}");
    }
    Ok(())
}

fn check_inline_operand(module: &Module, function: &Function, value: Value) -> Checked {
    let (types, ty) = (&module.types, function.ty(value));
    let agrees = match function.def(value) {
        ValueDef::Const(constant) => {
            ensure!(
                types.is_constructible(ty),
                "bad-constant",
                "there is no constant {}",
                types.display(ty)
            );
            module.consts.ty(constant) == ty
        }
        ValueDef::Override(which) => module.overrides[which].ty == ty,
        ValueDef::Global(global) => match (&module.globals[global], types.as_pointer(ty)) {
            (data, None) => data.space == Space::Handle && data.ty == ty,
            (data, Some(to)) => {
                (data.ty, data.space, data.access) == (to.pointee, to.space, to.access)
            }
        },
        _ => true,
    };
    ensure!(
        agrees,
        "stale-type",
        "an operand has type {}, unlike what it stands for",
        types.display(ty)
    );
    Ok(())
}
