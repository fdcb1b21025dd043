//! Joining neighbouring intervals, so that their stages become neighbours.

use ir_analysis::stencil::{
    Distance, Interval, IntervalId, Intervals, K, Kernel, References, Stages, hoist_loose_code,
};
use ir_core::{Function, Inst, Op, Order, Position};

/// Neighbouring intervals that can run as one.
struct Run {
    intervals: Intervals,
    order: Order,
    references: References,
    /// Whether all its dependences are within one level.
    is_flat: bool,
    /// Whether they are all within one column.
    is_upright: bool,
}

pub fn merge(function: &mut Function, kernel: &Kernel) -> bool {
    let mut runs: Vec<Run> = Vec::new();
    for id in kernel.intervals.keys() {
        let next = Run::of(kernel, id);
        if !runs.last_mut().is_some_and(|run| run.absorb(function, kernel, &next)) {
            runs.push(next);
        }
    }
    let is_as_before = |run: &Run| {
        run.intervals.len() == 1 && run.order == kernel.intervals[run.intervals.start].order
    };
    if runs.iter().all(is_as_before) {
        return false;
    }

    hoist_loose_code(function, kernel);
    let last = |run: &Run| &kernel.intervals[run.intervals.last()];
    for alike in runs.chunk_by(|a, b| a.order == b.order && last(a).epoch == last(b).epoch) {
        let place = last(&alike[alike.len() - 1]).computation;
        let span = function.inst_span(last(&alike[0]).computation);
        let computation = function.create_inst(Op::Computation(alike[0].order), &[], &[], span);
        function.insert(computation, Position::Before(place));
        let region = function.add_region(computation);
        for run in alike {
            let interval = gather(function, kernel, kernel.intervals_in(run.intervals));
            function.insert(interval, Position::End(region));
        }
        let end = function.create_inst(Op::Yield, &[], &[], span);
        function.insert(end, Position::End(region));
    }
    kernel.intervals.values().for_each(|interval| function.remove(interval.computation));
    true
}

/// Moves all the stages into the last interval, and gives that.
fn gather(function: &mut Function, kernel: &Kernel, intervals: &[Interval]) -> Inst {
    let last = &intervals[intervals.len() - 1];
    let region = function.regions(last.inst)[0];
    let earlier = Stages { start: intervals[0].stages.start, end: last.stages.start };
    for stage in kernel.stages_in(earlier).iter().rev() {
        function.insert(stage.inst, Position::Start(region));
    }
    last.inst
}

impl Run {
    fn of(kernel: &Kernel, id: IntervalId) -> Run {
        let interval = &kernel.intervals[id];
        let references = super::references(kernel.stages_in(interval.stages));
        let is_flat = references.distances_to(&references).all(Distance::is_within_level);
        let is_upright = references.distances_to(&references).all(Distance::is_within_column);
        // A sweep that carries nothing from level to level has no use for its order.
        let order = if is_flat { Order::Parallel } else { interval.order };
        Run { intervals: Intervals::single(id), order, references, is_flat, is_upright }
    }

    /// Takes in the run that follows, if the result means the same.
    fn absorb(&mut self, function: &Function, kernel: &Kernel, next: &Run) -> bool {
        let ours = &kernel.intervals[self.intervals.last()];
        let theirs = &kernel.intervals[next.intervals.start];
        if ours.epoch != theirs.epoch || !ours.has_levels_of(theirs) {
            return false;
        }
        let between: Vec<Distance> = self.references.distances_to(&next.references).collect();
        let is_upright =
            self.is_upright && next.is_upright && between.iter().all(|d| d.is_within_column());
        let order = if self.order == Order::Parallel { next.order } else { self.order };
        let fits = if order == Order::Parallel {
            // What is valid only on a single level needs bounds that show this.
            let spelling =
                |interval: &Interval| (function.op(interval.inst), function.args(interval.inst));
            self.is_flat || spelling(ours) == spelling(theirs)
        } else {
            // A sweep with horizontal dependences is slower than the two apart.
            let direction = if order == Order::Forward { 1 } else { -1 };
            let never_looks_ahead = |d: &Distance| d.0[K].is_some_and(|step| direction * step >= 0);
            [&*self, next].iter().all(|run| run.order == order || run.is_flat)
                && is_upright
                && between.iter().all(never_looks_ahead)
        };
        if fits {
            self.intervals.end = next.intervals.end;
            self.is_flat &= next.is_flat && between.iter().all(|d| d.is_within_level());
            (self.order, self.is_upright) = (order, is_upright);
            self.references.extend(next.references.iter().copied());
        }
        fits
    }
}
