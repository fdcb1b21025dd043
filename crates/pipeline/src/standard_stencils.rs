//! The order of the passes that work on stencils.

use ir_analysis::stencil::Kernel;
use ir_core::{Changed, Diagnostic, Module, Pass, PassContext};
use lower_stencils::{LowerStencils, Strides};
use passes_scalar::*;
use passes_stencil::*;

use crate::OptLevel;
use crate::standard::Passes;

/// From stencils to loops for a CPU.
pub fn for_cpu(level: OptLevel, strides: Strides) -> Passes {
    let mut passes = merging(level);
    if level != OptLevel::O0 {
        passes.insert(0, &SplitRegions);
        passes.extend([&SinkFieldStores as &dyn Pass, &TidyStages, &IfToSelect, &TidyStages]);
    }
    if level == OptLevel::O2 && matches!(strides, Strides::Unit | Strides::Both) {
        passes.push(&BufferOutputs);
    }
    passes.push(match strides {
        Strides::Unit => &LowerStencils(Strides::Unit),
        Strides::UnitK => &LowerStencils(Strides::UnitK),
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
    const DEMOTE: [&dyn Pass; 3] = [&DemoteLocalTemporaries, &DemoteWriteBeforeRead, &TidyStages];
    if level == OptLevel::O0 {
        return Vec::new();
    }
    let mut passes: Passes = vec![&SplitTemporaries, &TrimExtents, &MergeStages];
    passes.extend(DEMOTE);
    if level == OptLevel::O2 {
        // Each producer that goes may have stood between two stages that can now merge.
        passes.extend([&MergeOnTheFly as &dyn Pass, &TrimExtents, &MergeStages]);
        passes.extend(DEMOTE);
    }
    passes
}

/// Turns the variables that stencil passes leave into values, so that the next sees true costs.
/// It is one step so that modules without stencils can skip it.
pub struct TidyStages;

impl Pass for TidyStages {
    fn name(&self) -> &'static str {
        "tidy-stages"
    }

    fn summary(&self) -> &'static str {
        "a module with stencils has had the scalar clean-up that the next stencil pass expects"
    }

    fn is_idempotent(&self) -> bool {
        false
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        const STEPS: [&dyn Pass; 6] = [
            &SplitAggregates,
            &PromoteVariables,
            &Fold,
            &ShareSubexpressions,
            &ForwardLoads,
            &RemoveDeadCode,
        ];
        let mut changed = Changed::No;
        if !Kernel::all(module).is_empty() {
            for step in STEPS {
                changed |= step.run(module, context)?;
            }
        }
        Ok(changed)
    }
}
