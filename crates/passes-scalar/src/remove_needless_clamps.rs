//! Removes the clamp from an index that is proved to be in bounds without it.
//!
//! `apply-bounds` clamps before variables have become values, when little can be proved. Afterwards
//! the range analysis sees counters, masks and the tests that the author wrote.
//!
//! ```before
//! %lane: u32 = and %n, 3u
//! %0: u32 = min %lane, 3u
//! %at: ptr<private, f32> = access @taps, %0
//! ```
//! ```after
//! %lane: u32 = and %n, 3u
//! %at: ptr<private, f32> = access @taps, %lane
//! ```

use ir_analysis::ranges::{self, Known};
use ir_core::{Changed, Diagnostic, Function, Inst, Module, Op, Pass, PassContext, Value};

/// Leaves no index that is a `min` of which one operand is proved to be the lesser.
#[derive(Clone, Copy, Debug, Default)]
pub struct RemoveNeedlessClamps;

impl Pass for RemoveNeedlessClamps {
    fn name(&self) -> &'static str {
        "remove-needless-clamps"
    }

    fn summary(&self) -> &'static str {
        "an index that is proved to be in bounds is not clamped"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let mut changed = Changed::No;
        for func in module.funcs.keys() {
            let function = &module.funcs[func];
            if !function.may_contain(|op| op == Op::Min) || !has_clamped_index(function) {
                continue;
            }
            let entry =
                function.entry.as_ref().filter(|_| !context.capabilities().refuses_stray_indices);
            let size = entry.map(|entry| entry.workgroup_size);
            let plainer = ranges::collect_for(module, function, size, |inst, known| {
                let args = function.args(inst);
                (function.op(inst) == Op::Access).then_some(())?;
                let plain: Vec<_> =
                    args.iter().map(|&arg| unclamped(function, known, arg)).collect();
                (plain != args).then_some((inst, plain))
            });
            changed |= Changed::from(!plainer.is_empty());
            // What nothing else uses is left to `remove-dead-code`.
            plainer.into_iter().for_each(|(inst, args)| module.funcs[func].set_args(inst, &args));
        }
        Ok(changed)
    }
}

fn clamp_behind(function: &Function, index: Value) -> Option<Inst> {
    function.def_inst(index).filter(|&inst| function.op(inst) == Op::Min)
}

fn has_clamped_index(function: &Function) -> bool {
    let accesses = function.all_insts().filter(|&inst| function.op(inst) == Op::Access);
    let mut indices = accesses.flat_map(|inst| &function.args(inst)[1..]);
    indices.any(|&index| clamp_behind(function, index).is_some())
}

/// The plainest value that is the same number as an index.
fn unclamped(function: &Function, known: &Known<'_>, mut index: Value) -> Value {
    while let Some(&[plain, last]) = clamp_behind(function, index).map(|it| function.args(it))
        && known.is_at_most(plain, last)
    {
        index = plain;
    }
    index
}
