//! Joining the stages of one interval.

use ir_analysis::stencil::{
    Interval, Kernel, References, StageId, Zone, children, hoist_loose_code,
};
use ir_core::{Diagnostic, Function, Op, OrInternal, Order, Position};

use crate::edit::remove_stage;

/// How many groups back a stage looks for a partner, which keeps the pass linear.
const LOOK_BACK: usize = 16;

/// Stages that will be one.
struct Group {
    stages: Vec<StageId>,
    extent: [[i64; 2]; 2],
    /// A stage for a horizontal region stays apart, so that loops can skip the rest of the domain.
    active: Zone,
    references: References,
}

pub fn merge(
    function: &mut Function,
    kernel: &Kernel,
    notes: &mut Vec<Diagnostic>,
) -> Result<bool, Diagnostic> {
    let plans: Vec<Vec<Group>> = kernel.intervals.values().map(|each| plan(kernel, each)).collect();
    if plans.iter().map(Vec::len).sum::<usize>() == kernel.stages.len() {
        return Ok(false);
    }
    hoist_loose_code(function, kernel);
    for (interval, groups) in kernel.intervals.values().zip(&plans) {
        let region = function.regions(interval.inst)[0];
        for group in groups.iter().rev() {
            join(function, kernel, &group.stages)?;
            function.insert(kernel.stages[group.stages[0]].inst, Position::Start(region));
        }
        for group in groups.iter().filter(|group| group.stages.len() > 1) {
            let stores = group.stages.iter().flat_map(|&stage| kernel.stages[stage].stores());
            let names = kernel.list_names(stores.map(|store| store.reference.field));
            let message = format!("fused {} stages, which write {names}", group.stages.len());
            let span = function.inst_span(kernel.stages[group.stages[0]].inst);
            notes.push(Diagnostic::note("fused", message).at(span));
        }
    }
    for idle in kernel.stages.values().filter(|stage| stage.active().is_none()) {
        remove_stage(function, idle.inst);
    }
    Ok(true)
}

fn join(function: &mut Function, kernel: &Kernel, stages: &[StageId]) -> Result<(), Diagnostic> {
    let end =
        function.last(kernel.stages[stages[0]].body).or_internal("a stage ends in a yield")?;
    for &later in &stages[1..] {
        for inst in children(function, kernel.stages[later].inst) {
            function.insert(inst, Position::Before(end));
        }
        function.remove(kernel.stages[later].inst);
        function.set_op(end, Op::Yield);
    }
    Ok(())
}

/// The groups in the order in which they will run. Stages that store nothing are in none.
fn plan(kernel: &Kernel, interval: &Interval) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for index in interval.stages {
        let stage = &kernel.stages[index];
        let Some(active) = stage.active() else { continue };
        let references = super::references([stage]);
        let next = Group { stages: vec![index], extent: stage.extent, active, references };
        match find_partner(&mut groups, &next, interval.order) {
            Some(partner) => {
                partner.stages.push(index);
                partner.references.extend(next.references.iter().copied());
            }
            None => groups.push(next),
        }
    }
    groups
}

/// A group that `next` can move up to, or one that can move down to it, which it then has.
fn find_partner<'a>(groups: &'a mut [Group], next: &Group, order: Order) -> Option<&'a mut Group> {
    let mut can_rise = true;
    for index in (0..groups.len()).rev().take(LOOK_BACK) {
        let group = &groups[index];
        if group.can_take(next, order) {
            if can_rise {
                return groups.get_mut(index);
            }
            if groups[index + 1..].iter().all(|later| group.commutes_with(later)) {
                groups[index..].rotate_left(1);
                return groups.last_mut();
            }
        }
        can_rise &= group.commutes_with(next);
    }
    None
}

impl Group {
    fn commutes_with(&self, later: &Group) -> bool {
        self.references.distances_to(&later.references).next().is_none()
    }

    fn can_take(&self, next: &Group, order: Order) -> bool {
        (self.extent, self.active) == (next.extent, next.active)
            && self.references.distances_to(&next.references).all(|distance| {
                distance.is_within_column()
                    && (order != Order::Parallel || distance.is_within_level())
            })
    }
}
