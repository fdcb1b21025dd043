//! The nesting of computations, intervals and stages.

use ir_core::{Function, Inst, Op, Position};

use super::Kernel;

/// The instructions directly in an instruction's regions, without their terminators.
pub fn children(function: &Function, owner: Inst) -> Vec<Inst> {
    let insts = function.regions(owner).iter().flat_map(|&region| function.insts(region));
    insts.filter(|&inst| !function.op(inst).is_terminator()).collect()
}

/// Moves pure code that stands between intervals or stages to before its computation, so that
/// those can move down without losing sight of it.
pub fn hoist_loose_code(function: &mut Function, kernel: &Kernel) {
    for of_computation in
        kernel.intervals.values().as_slice().chunk_by(|a, b| a.computation == b.computation)
    {
        let computation = of_computation[0].computation;
        let mut loose = Vec::new();
        for inst in children(function, computation) {
            match function.op(inst) {
                Op::Interval(..) => loose.extend(children(function, inst)),
                _ => loose.push(inst),
            }
        }
        for inst in loose {
            if function.op(inst).effects().is_pure() {
                function.insert(inst, Position::Before(computation));
            }
        }
    }
}
