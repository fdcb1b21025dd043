//! Which stages share a dispatch, where a dispatch may take any number of buffers.
//!
//! Invocations cannot wait for each other, so two stages share one only if all that passes between
//! them stays within an invocation: within a point, or within a column.

use std::collections::BTreeMap;

use ir_analysis::stencil::{Distance, K, Kernel, Reference, References, StageId, Stages};
use ir_core::Order;

pub(super) fn references(kernel: &Kernel, stages: Stages) -> References {
    let accesses = kernel.stages_in(stages).iter().flat_map(|stage| &stage.accesses);
    accesses.map(|access| access.reference).collect()
}

pub(super) fn is_within_point(step: Distance) -> bool {
    step.is_within_column() && step.is_within_level()
}

/// Cuts a sweep into the shortest runs of stages that can each do all levels before the next starts.
/// A run ends where no later stage hands anything back to it from an earlier level.
pub(super) fn distribute(kernel: &Kernel, stages: Stages, order: Order) -> Vec<Stages> {
    let hands_back = |step: Distance| {
        step.0[K].is_none_or(|up| if order == Order::Backward { up > 0 } else { up < 0 })
    };
    // For each memory, its distinct references with the first stage that makes each.
    let mut seen = BTreeMap::<_, Vec<(StageId, Reference)>>::new();
    let mut runs: Vec<Stages> = Vec::new();
    for stage in stages.iter() {
        let mut run = Stages::single(stage);
        for access in &kernel.stages[stage].accesses {
            let later = access.reference.anywhere();
            let earlier = seen.entry(later.memory()).or_default();
            let first = earlier.iter().find(|it| it.1.distance_to(&later).is_some_and(hands_back));
            while let Some(last) = runs.pop_if(|last| first.is_some_and(|it| it.0 < last.end)) {
                run.start = last.start;
            }
            if earlier.iter().all(|known| known.1 != later) {
                earlier.push((stage, later));
            }
        }
        runs.push(run);
    }
    runs
}

/// Groups the stages of a sweep into those that can run together on one level.
pub(super) fn group_on_level(kernel: &Kernel, stages: Stages) -> Vec<Stages> {
    let is_harmless = |step: Distance| step.is_within_column() || step.0[K].is_some_and(|k| k != 0);
    let (mut groups, mut so_far) = (Vec::<Stages>::new(), References::default());
    for stage in stages.iter().map(Stages::single) {
        let own = references(kernel, stage);
        match groups.last_mut().filter(|_| so_far.distances_to(&own).all(is_harmless)) {
            Some(group) => group.end = stage.end,
            None => {
                groups.push(stage);
                so_far = References::default();
            }
        }
        so_far.extend(own.iter().copied());
    }
    groups
}
