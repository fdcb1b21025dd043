//! What the passes promise, checked with none of their own logic.

use ir_analysis::calls::reachable;
use ir_analysis::uses::UseCounts;
use ir_core::guarantee::{breach, no_inst};
use ir_core::{Axes, Diagnostic, Function, Inst, Module, Op, SecondaryMap, TypeData, Value};

pub fn no_dynamic_index(module: &Module) -> Result<(), Diagnostic> {
    let types = &module.types;
    no_inst(module, "indexes an array or matrix value at run time", |function, inst| {
        let args = function.args(inst);
        let mut ty = (function.op(inst) == Op::Access).then(|| function.ty(args[0]));
        args.iter().skip(1).any(|&index| {
            let Some(whole) = ty else { return false };
            ty = types.part(whole, function.as_int(&module.consts, index).unwrap_or(0) as u32);
            function.as_const(index).is_none()
                && matches!(types[whole], TypeData::Array(_) | TypeData::Matrix(_))
        })
    })
}

pub fn no_local_temporary(module: &Module) -> Result<(), Diagnostic> {
    for function in module.funcs.values() {
        if let Some(inst) = local_temporary(module, function) {
            let name = function.label();
            let message = format!("`{name}` keeps a temporary field that one stage uses alone");
            return Err(breach(message).at(function.inst_span(inst)));
        }
    }
    Ok(())
}

/// A three-dimensional temporary that only one stage uses, and only at the current point.
fn local_temporary(module: &Module, function: &Function) -> Option<Inst> {
    #[derive(Clone, Copy, Default, PartialEq)]
    enum Uses {
        #[default]
        None,
        Local(Inst),
        Wider,
    }
    let mut uses = SecondaryMap::<Value, Uses>::new();
    for inst in function.all_insts() {
        let (Op::FieldLoad(absolute) | Op::FieldStore(absolute)) = function.op(inst) else {
            continue;
        };
        let args = function.args(inst);
        let field = module.types.as_field(function.ty(args[0]))?;
        let at_point = (field.axes, absolute, field.data.len()) == (Axes::IJK, Axes::NONE, 0)
            && args[1..4].iter().all(|&offset| function.as_int(&module.consts, offset) == Some(0));
        let stage = function.ancestors(inst).find(|&owner| function.op(owner) == Op::Stage);
        let here = stage.filter(|_| at_point).map_or(Uses::Wider, Uses::Local);
        uses[args[0]] =
            if [Uses::None, here].contains(&uses[args[0]]) { here } else { Uses::Wider };
    }
    let mut local = uses.iter().filter(|(_, uses)| matches!(uses, Uses::Local(_)));
    local.find_map(|(field, _)| function.def_inst(field))
}

pub fn no_unused_computation(module: &Module) -> Result<(), Diagnostic> {
    for function in module.funcs.values() {
        let uses = UseCounts::of(function);
        let is_unused = |&inst: &Inst| {
            function.op(inst).effects().is_pure() && !uses.has_used_result(function, inst)
        };
        if let Some(inst) = function.all_insts().find(is_unused) {
            let message = format!("`{}` keeps an unused `{}`", function.label(), function.op(inst));
            return Err(breach(message).at(function.inst_span(inst)));
        }
    }
    Ok(())
}

pub fn no_unused_function(module: &Module) -> Result<(), Diagnostic> {
    // In a module with no entry point, any function may be wanted.
    if module.entry_points().next().is_none() {
        return Ok(());
    }
    let wanted = reachable(module, module.entry_points().chain(module.initializers()));
    match module.funcs.iter().find(|&(func, _)| !wanted.contains(func)) {
        Some((_, function)) => {
            let message = format!("`{}` is kept, and nothing calls it", function.label());
            Err(breach(message).at(function.span))
        }
        None => Ok(()),
    }
}
