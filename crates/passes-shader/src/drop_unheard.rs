//! Drops what only Vulkan listens to: debug prints, and results of texture atomics that nothing uses.
//!
//! SPIR-V lets any tool drop a debug print, but its author expects to see it, so this warns.
//!
//! ```before
//! debug_printf "depth %f", %depth
//! %old: u32 = texture_atomic_fetch.add @counts, %at, 1u
//! ```
//! ```after
//! texture_atomic.add @counts, %at, 1u
//! ```

use ir_analysis::uses::UseCounts;
use ir_core::{Changed, Diagnostic, Feature, Module, Op, Pass, PassContext, Span};

/// Leaves no debug print, and no unused result of a texture atomic, that the target lacks.
#[derive(Clone, Copy, Debug, Default)]
pub struct DropUnheard;

impl Pass for DropUnheard {
    fn name(&self) -> &'static str {
        "drop-unheard"
    }

    fn summary(&self) -> &'static str {
        "debug prints and unused results of texture atomics go, where the target lacks them"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let can = context.capabilities();
        let is_lacking = |op| match op {
            Op::DebugPrintf(_) => !can.has(Feature::DebugPrintf),
            Op::TextureAtomicFetch(_) => !can.has(Feature::TextureAtomicResults),
            _ => false,
        };
        let (mut changed, mut first_print) = (Changed::No, None::<Span>);
        for function in module.funcs.values_mut().filter(|it| it.may_contain(is_lacking)) {
            let uses = UseCounts::of(function);
            let lacking = function.all_insts().filter(|&inst| is_lacking(function.op(inst)));
            for inst in lacking.collect::<Vec<_>>() {
                match function.op(inst) {
                    Op::TextureAtomicFetch(_) if uses.is_used(function.results(inst)[0]) => {
                        continue;
                    }
                    Op::TextureAtomicFetch(update) => {
                        function.set_op(inst, Op::TextureAtomic(update));
                        function.remove_result(inst, 0);
                    }
                    _ => {
                        first_print.get_or_insert(function.inst_span(inst));
                        function.remove(inst);
                    }
                }
                changed = Changed::Yes;
            }
        }
        let message = format!("{} output has no `debug_printf`, so it is dropped", context.target);
        context
            .notes
            .extend(first_print.map(|at| Diagnostic::warning("dropped-print", message).at(at)));
        Ok(changed)
    }
}
