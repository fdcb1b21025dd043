//! Specialises lowered entry points for arrays that are contiguous along I.

use ir_analysis::stencil::LoweredParam;
use ir_builder::Builder;
use ir_core::{Axis, Function, Inst, Module, Op, ValueDef};

use super::Plan;

/// Takes each field's stride along I to be 1, whatever the host gives for it. A row's neighbours
/// are then at constant distances. The plan stays as it is.
pub fn assume_unit_strides(module: &mut Module, plan: &Plan) {
    for func in module.funcs.keys() {
        let function = &module.funcs[func];
        let is_stride = |&inst: &Inst| {
            let read = parameter_read(module, function, plan, inst);
            matches!(read, Some(LoweredParam::Stride(_, Axis::I)))
        };
        for load in function.all_insts().filter(is_stride).collect::<Vec<_>>() {
            let mut b = Builder::before(module, func, load);
            let one = b.number(plan.parameters[0].ty, 1);
            b.function_mut().replace_inst(load, &[one]);
        }
        module.funcs[func].resolve_aliases();
    }
}

fn parameter_read(
    module: &Module,
    function: &Function,
    plan: &Plan,
    inst: Inst,
) -> Option<LoweredParam> {
    let (Op::Load, &[pointer]) = (function.op(inst), function.args(inst)) else { return None };
    let access = function.def_inst(pointer).filter(|&it| function.op(it) == Op::Access)?;
    let &[base, member] = function.args(access) else { return None };
    let ValueDef::Global(global) = function.def(base) else { return None };
    module.globals[global].binding.filter(|at| at.group == plan.group && at.binding == 0)?;
    let member = usize::try_from(function.as_int(&module.consts, member)?).ok()?;
    Some(plan.parameters.get(member)?.value)
}
