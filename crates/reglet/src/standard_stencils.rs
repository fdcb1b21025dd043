//! The order of the passes that work on stencils.

use ir_analysis::stencil::Kernel;
use ir_core::{Changed, Diagnostic, Module, Pass, PassContext};
use passes_scalar::*;
use passes_stencil::*;

use crate::OptLevel;
use crate::standard::Passes;

/// From stencils to loops for a CPU.
pub fn for_cpu(level: OptLevel, strides: Strides) -> Passes {
    let mut passes = merging(level);
    if level != OptLevel::O0 {
        passes.push(&SinkFieldStores);
        passes.extend(TIDY);
        passes.push(&IfToSelect);
        passes.extend(TIDY);
    }
    passes.push(match strides {
        Strides::Unit => &LowerStencils(Strides::Unit),
        Strides::Any => &LowerStencils(Strides::Any),
        _ => &LowerStencils(Strides::Both),
    });
    passes
}

/// What comes before lowering for a GPU, where a thread takes a column and has registers to spare.
pub fn before_gpu(level: OptLevel) -> Passes {
    let mut passes = merging(level);
    if level == OptLevel::O2 {
        passes.push(&CacheLevels);
    }
    passes
}

fn merging(level: OptLevel) -> Passes {
    const DEMOTE: [&dyn Pass; 2] = [&DemoteLocalTemporaries, &DemoteWriteBeforeRead];
    if level == OptLevel::O0 {
        return Vec::new();
    }
    let mut passes: Passes = vec![&SplitTemporaries, &TrimExtents, &MergeStages];
    passes.extend(DEMOTE.iter().chain(&TIDY));
    if level == OptLevel::O2 {
        // Each producer that goes may have stood between two stages that can now merge.
        passes.extend([&MergeOnTheFly as &dyn Pass, &TrimExtents, &MergeStages]);
        passes.extend(DEMOTE.iter().chain(&TIDY));
    }
    passes
}

/// Turns the variables that stencil passes leave into values, so that the next sees true costs.
const TIDY: [&dyn Pass; 6] = [
    &OnStencils("stencil:split-aggregates", &SplitAggregates),
    &OnStencils("stencil:promote-variables", &PromoteVariables),
    &OnStencils("stencil:fold", &Fold),
    &OnStencils("stencil:share-subexpressions", &ShareSubexpressions),
    &OnStencils("stencil:forward-loads", &ForwardLoads),
    &OnStencils("stencil:remove-dead-code", &RemoveDeadCode),
];

/// A general pass that is skipped on modules without stencils, so that shaders do not pay for it.
/// It has a name of its own, as it does not always give that pass's guarantee.
struct OnStencils(&'static str, &'static dyn Pass);

impl Pass for OnStencils {
    fn name(&self) -> &'static str {
        self.0
    }

    fn summary(&self) -> &'static str {
        self.1.summary()
    }

    fn is_idempotent(&self) -> bool {
        self.1.is_idempotent()
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        if Kernel::all(module).is_empty() { Ok(Changed::No) } else { self.1.run(module, context) }
    }
}
