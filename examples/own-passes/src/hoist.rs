//! Moves a computation that is the same on every turn to the front of its loop.
//!
//! The loop may not run at all, so having no effects is not enough: the computation must be one
//! that may be speculated.

use ir_analysis::regions::is_defined_inside;
use ir_analysis::speculation::may_speculate;
use ir_core::{
    Changed, Diagnostic, Function, Inst, Module, Op, Pass, PassContext, Position, Target, guarantee,
};

/// Leaves no harmless invariant directly inside a loop.
pub struct HoistInvariants;

impl Pass for HoistInvariants {
    fn name(&self) -> &'static str {
        "hoist-invariants"
    }

    fn summary(&self) -> &'static str {
        "no loop repeats a harmless computation whose operands it does not change"
    }

    fn check_guarantee(&self, module: &Module, _: Target) -> Result<(), Diagnostic> {
        guarantee::no_inst(module, "keeps an invariant in a loop", |function, inst| {
            invariant_in(function, inst).is_some() && may_move(module, function, inst)
        })
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        Ok(hoist_where(module, may_move))
    }
}

/// A load would also need `ir_analysis::writes`, to show that the loop leaves its memory alone.
fn may_move(module: &Module, function: &Function, inst: Inst) -> bool {
    function.op(inst) != Op::Load && may_speculate(module, function, inst)
}

/// Moves each invariant that `may_move` allows out of as many loops as it can leave.
pub fn hoist_where(module: &mut Module, may_move: fn(&Module, &Function, Inst) -> bool) -> Changed {
    let mut changed = Changed::No;
    for func in module.funcs.keys() {
        // In program order, an instruction's operands have moved before its own turn comes.
        let insts: Vec<Inst> = module.funcs[func].all_insts().collect();
        for inst in insts {
            while let Some(owner) = invariant_in(&module.funcs[func], inst)
                && may_move(module, &module.funcs[func], inst)
            {
                module.funcs[func].insert(inst, Position::Before(owner));
                changed = Changed::Yes;
            }
        }
    }
    changed
}

/// The loop directly around an instruction, if it defines none of the operands.
fn invariant_in(function: &Function, inst: Inst) -> Option<Inst> {
    let owner = function.owner(function.parent(inst)?)?;
    let is_loop = matches!(function.op(owner), Op::For(_) | Op::Loop);
    let varies = function.args(inst).iter().any(|&arg| is_defined_inside(function, arg, owner));
    (is_loop && !varies).then_some(owner)
}
