//! Turns the branches of a stage into selects, so that its loop can run in vector lanes.
//!
//! Both arms then run at every point, which [`Predication`] shows to be harmless. A costly arm may
//! stay, to be skipped where no lane needs it.
//!
//! ```before
//! %y: f64 = if %positive {
//!   %root: f64 = sqrt %x
//!   yield %root
//! } else {
//!   yield %x
//! }
//! ```
//! ```after
//! %root: f64 = sqrt %x
//! %y: f64 = select %positive, %root, %x
//! ```

use ir_analysis::stencil::{PositionDependent, Predication, children, safe_operand};
use ir_builder::Builder;
use ir_core::{Changed, Diagnostic, Inst, Module, Op, OrInternal, Pass, PassContext};

use crate::edit::each_kernel;

/// Leaves no `if` in a stage whose arms could both run harmlessly, but for those worth skipping.
pub struct IfToSelect;

impl Pass for IfToSelect {
    fn name(&self) -> &'static str {
        "if-to-select"
    }

    fn summary(&self) -> &'static str {
        "branches in stages are selects wherever both arms can run harmlessly, unless an arm is worth skipping"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        each_kernel(module, |module, func, kernel| {
            let dependent = PositionDependent::of(&module.funcs[func]);
            let mut changed = false;
            for stage in kernel.stages.values() {
                for branch in
                    Predication::of(module, &module.funcs[func], kernel, stage, &dependent).selects
                {
                    flatten(&mut Builder::before(module, func, branch), branch)?;
                    changed = true;
                }
            }
            Ok(changed)
        })
    }
}

fn flatten(b: &mut Builder<'_>, branch: Inst) -> Result<(), Diagnostic> {
    let condition = b.function().args(branch)[0];
    for inst in children(b.function(), branch) {
        let function = b.function();
        let is_if_true = function.parent(inst).is_some_and(|arm| function.region_index(arm) == 0);
        if let Some((scalar, safe)) = safe_operand(function, inst) {
            let (wanted, safe) = (function.args(inst)[0], b.float(scalar, safe));
            let [if_true, if_false] = if is_if_true { [wanted, safe] } else { [safe, wanted] };
            b.function_mut().args_mut(inst)[0] =
                b.op(Op::Select, &[condition, if_true, if_false])?;
        }
        b.place(inst);
    }
    let function = b.function();
    let yielded = |arm: usize| {
        let end = function.terminator(function.regions(branch)[arm]);
        end.or_internal("an arm ends in a yield").map(|end| function.args(end).to_vec())
    };
    let (if_true, if_false) = (yielded(0)?, yielded(1)?);
    let pairs = if_true.into_iter().zip(if_false);
    let selected: Result<Vec<_>, _> =
        pairs.map(|(yes, no)| b.op(Op::Select, &[condition, yes, no])).collect();
    b.function_mut().replace_inst(branch, &selected?);
    Ok(())
}
