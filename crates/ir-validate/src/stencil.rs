//! Where stencil operations may stand.

use ir_core::{Function, Inst, Module, Op, Stage};

use crate::{Checked, ensure};

pub fn check(module: &Module) -> Checked {
    let is_stencil =
        |op| matches!(op, Op::Computation(_) | Op::Interval(..) | Op::Stage | Op::Temporary);
    for function in module.funcs.values().filter(|function| function.may_contain(is_stencil)) {
        for inst in function.all_insts() {
            check_place(function, inst).map_err(|error| error.at(function.inst_span(inst)))?;
        }
    }
    Ok(())
}

fn check_place(function: &Function, inst: Inst) -> Checked {
    let is_kernel = function.entry.as_ref().is_some_and(|entry| entry.stage == Stage::Kernel);
    let (op, around) = (function.op(inst), function.ancestors(inst).next().map(|i| function.op(i)));
    let fits = match op {
        Op::Computation(_) | Op::Temporary => is_kernel && around.is_none(),
        Op::Interval(..) => matches!(around, Some(Op::Computation(_))),
        Op::Stage => matches!(around, Some(Op::Interval(..))),
        _ => true,
    };
    ensure!(fits, "stencil-nesting", "`{op}` cannot stand here");
    Ok(())
}
