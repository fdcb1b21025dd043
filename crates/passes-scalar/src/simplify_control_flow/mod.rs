//! Removes branches that decide nothing, and flattens those that remain.
//!
//! On the way in, a branch on a constant becomes its arm, and the arm beside one that jumps away
//! moves out of the `if`. On the way out, values that are the same on every path leave their
//! join, and short arms become `select`s. Nothing that moves changes which invocations run it,
//! but for cheap operations that can neither fail nor be observed.
//!
//! ```text
//! %both: bool = if %a {
//!   %b: bool = lt %x, %y                     %b: bool = lt %x, %y
//!   yield %b                           =>    %both: bool = and %a, %b
//! } else {
//!   yield false
//! }
//! ```

mod hoist;
mod joins;
mod speculate;

use ir_analysis::effects::CallSummaries;
use ir_analysis::joins::Joins;
use ir_analysis::regions::OpenRegions;
use ir_analysis::resources::LostUses;
use ir_core::{
    Changed, Diagnostic, Event, Func, Function, Inst, Module, Op, Pass, PassContext, ValueDef, Walk,
};

use crate::fold::fold_inst;
use crate::support::{rewrite_functions, until_stable};

/// Leaves no constant branch, no join of equal values, and no `if` that a `select` does better.
#[derive(Clone, Copy, Debug, Default)]
pub struct SimplifyControlFlow;

impl Pass for SimplifyControlFlow {
    fn name(&self) -> &'static str {
        "simplify-control-flow"
    }

    fn summary(&self) -> &'static str {
        "no branch is constant or needless, and short ones are selects"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let (mut calls, mut lost) = (CallSummaries::new(), LostUses::default());
        let is_source_text = context.target.is_shader_text();
        let branches = |op| matches!(op, Op::If | Op::Switch | Op::Loop);
        let changed = rewrite_functions(module, branches, |module, func, _| {
            until_stable(|| {
                let (joins, open) = (Joins::new(), OpenRegions::default());
                let (calls, lost) = (&mut calls, &mut lost);
                Sweep { module, func, joins, open, calls, lost, is_source_text }.run()
            })
        });
        lost.restore(module);
        Ok(changed)
    }
}

struct Sweep<'a> {
    module: &'a mut Module,
    func: Func,
    /// The jumps that the walk has passed.
    joins: Joins,
    open: OpenRegions,
    calls: &'a mut CallSummaries,
    lost: &'a mut LostUses,
    is_source_text: bool,
}

impl Sweep<'_> {
    fn function(&self) -> &Function {
        &self.module.funcs[self.func]
    }

    fn function_mut(&mut self) -> &mut Function {
        &mut self.module.funcs[self.func]
    }

    fn run(&mut self) -> bool {
        let (mut walk, mut changed) = (Walk::new(self.function().body()), false);
        while let Some(event) = walk.next(self.function()) {
            match event {
                Event::Enter(region) => self.open.enter(region),
                Event::Leave(region) => self.open.leave(region),
                Event::Inst(inst) => match self.function().op(inst) {
                    Op::If | Op::Switch => {
                        if let Some(next) = self.hoist_arm(inst) {
                            walk.resume_at(Event::Inst(next));
                            changed = true;
                        }
                    }
                    op if op.is_terminator() => {
                        _ = self.joins.record(&self.module.funcs[self.func], inst)
                    }
                    // What a removed branch gave may decide the next one.
                    _ if changed && self.uses_replaced_value(inst) => {
                        fold_inst(self.module, self.func, inst);
                    }
                    _ => {}
                },
                Event::Done(inst) => changed |= self.close(inst),
            }
        }
        changed
    }

    fn uses_replaced_value(&self, inst: Inst) -> bool {
        let function = self.function();
        function.args(inst).iter().any(|&arg| matches!(function.def(arg), ValueDef::Alias(_)))
    }

    fn close(&mut self, inst: Inst) -> bool {
        match self.function().op(inst) {
            Op::If => {
                self.trim_joins(inst) | (self.turn_into_selects(inst) || self.merge_nested(inst))
            }
            Op::Switch => self.trim_joins(inst),
            Op::Loop => self.trim_joins(inst) | self.unwrap_single_turn(inst),
            _ => false,
        }
    }
}
