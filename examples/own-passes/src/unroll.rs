//! Replaces a short `for` with constant bounds by one copy of its body for each turn.
//!
//! A loop of no turns leaves no copy, and may have held an entry point's only use of a buffer. So
//! loops are removed through `LostUses`, which keeps that buffer in the interface.

use std::ops::Range;

use ir_analysis::regions::jump_out_of;
use ir_analysis::resources::LostUses;
use ir_builder::{Builder, ValueMap};
use ir_core::{
    Changed, Diagnostic, Func, Function, Inst, Module, Op, OrInternal, Pass, PassContext, Target,
    guarantee,
};

/// The most instructions that one loop may become.
const MAX_INSTS: usize = 256;

/// Leaves no short `for` with constant bounds.
pub struct UnrollLoops;

impl Pass for UnrollLoops {
    fn name(&self) -> &'static str {
        "unroll-loops"
    }

    fn summary(&self) -> &'static str {
        "no short loop with constant bounds is left"
    }

    fn check_guarantee(&self, module: &Module, _: Target) -> Result<(), Diagnostic> {
        guarantee::no_inst(module, "keeps a short loop", |function, inst| {
            turns_to_unroll(module, function, inst).is_some()
        })
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        let (mut changed, mut lost) = (Changed::No, LostUses::new());
        for func in module.funcs.keys() {
            // A copy may make the bounds of an inner loop constant, so it takes a round for each
            // level of nesting.
            while unroll_round(module, func, &mut lost)?.is_yes() {
                changed = Changed::Yes;
            }
        }
        lost.restore(module);
        Ok(changed)
    }
}

fn unroll_round(
    module: &mut Module,
    func: Func,
    lost: &mut LostUses,
) -> Result<Changed, Diagnostic> {
    let mut changed = Changed::No;
    let insts: Vec<Inst> = module.funcs[func].all_insts().collect();
    // Backwards, inner loops come before those around them.
    for inst in insts.into_iter().rev() {
        if let Some(turns) = turns_to_unroll(module, &module.funcs[func], inst) {
            copy_turns(&mut Builder::before(module, func, inst), inst, turns)?;
            lost.remove(module, func, inst);
            changed = Changed::Yes;
        }
    }
    module.funcs[func].resolve_aliases();
    Ok(changed)
}

/// The values of a `for`'s index, if its bounds are constants.
pub fn constant_turns(module: &Module, function: &Function, inst: Inst) -> Option<Range<i64>> {
    let Op::For(_) = function.op(inst) else { return None };
    let bound = |index: usize| function.as_int(&module.consts, function.args(inst)[index]);
    Some(bound(0)?..bound(1)?)
}

fn turns_to_unroll(module: &Module, function: &Function, inst: Inst) -> Option<Range<i64>> {
    let turns = constant_turns(module, function, inst)?;
    let body = function.regions(inst)[0];
    let size = turns.size_hint().0.saturating_mul(function.insts_within(body).count());
    // After a `return`, the later turns must not run.
    (size <= MAX_INSTS && jump_out_of(function, body).is_none()).then_some(turns)
}

/// Copies the body for each turn, and lets what the last one yields stand for the loop's results.
fn copy_turns(b: &mut Builder<'_>, inst: Inst, turns: Range<i64>) -> Result<(), Diagnostic> {
    let body = b.function().regions(inst)[0];
    let params = b.function().region_params(body).to_vec();
    let index_type = b.ty(params[0]).as_scalar().or_internal("the index of a `for` is a scalar")?;
    let mut carried = b.function().args(inst)[2..].to_vec();
    for turn in turns {
        let mut map = ValueMap::new();
        map.insert(params[0], b.number(index_type, turn));
        for (&param, &value) in params[1..].iter().zip(&carried) {
            map.insert(param, value);
        }
        carried = b.copy_body(b.func(), body, &mut map)?;
    }
    let results = b.function().results(inst).to_vec();
    for (result, value) in results.into_iter().zip(carried) {
        b.function_mut().replace_value(result, value);
    }
    Ok(())
}
