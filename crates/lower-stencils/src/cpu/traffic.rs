//! What a nest moves between memory and cache, so that its loops can ask for it in good time.
//!
//! Rows are short, and a stage runs on one for a moment only, so a processor's own prefetcher lags.
//! Each field is therefore prefetched, a little ahead, by the stage that is first to touch it.
//! An output that nothing reads need not be fetched at all, and is streamed out instead.

use std::collections::BTreeMap;

use ir_analysis::stencil::{Access, FieldKind, K, Reference, Stage, StageId, Stages, cost};
use ir_core::{Op, Order, Region};

use super::plan::Tiling;
use super::{Lowering, Version};

/// How many rows ahead a prefetch is within a level. In a sweep it is one level ahead, and where K is
/// innermost one row of columns.
const ROWS_AHEAD: i64 = 2;
/// More streams than this crowd the nearest cache, and keep the memory busy unasked.
const MOST_STREAMS: usize = 12;
/// Code that costs more than this for each stream never waits for memory.
const MOST_COST: u64 = 50;
/// Code that costs less than this for each stream runs far enough ahead of its loads by itself.
const LEAST_COST: u64 = 3;
/// Strips have their code twice, which for code that costs more is not worth its build.
const LONGEST: u64 = 2000;
/// More stages than this in one loop run out of registers for their rows.
const MOST_STAGES: usize = 8;

/// What the loop of one stage does beside computing. Accesses are named by index.
#[derive(Clone, Default)]
pub struct Traffic {
    /// Accesses to prefetch for.
    pub prefetches: Vec<usize>,
    /// Stores that go through a buffer.
    pub streams: Vec<usize>,
    /// The step from the row in hand to the one to prefetch.
    pub ahead: [i64; 3],
}

impl Traffic {
    fn count(all: &[Self]) -> usize {
        all.iter().map(|own| own.streams.len() + own.prefetches.len()).sum()
    }

    /// Whether one loop has so many streams that strips pay only where they pass the caches by.
    pub fn is_crowded(all: &[Self]) -> bool {
        Self::count(all) > MOST_STREAMS
    }
}

/// Neighbouring stages of one sweep that run in one loop along I.
pub struct Bundle {
    pub stages: Stages,
    /// For each of them.
    pub traffic: Vec<Traffic>,
    /// If they do not, there is only one.
    pub run_in_strips: bool,
}

impl Lowering<'_> {
    /// For each sweep of a nest, its stages in bundles, with the traffic that pays.
    pub(super) fn bundles(&self, tiling: &Tiling, version: Version) -> Vec<Vec<Bundle>> {
        let alone = |(stage, own)| Bundle {
            stages: Stages::single(stage),
            traffic: vec![own],
            run_in_strips: false,
        };
        let Some(axis) = version.unit_axis() else {
            let plain = |stage| alone((stage, Traffic::default()));
            return tiling.sweeps.iter().map(|sweep| sweep.iter().map(plain).collect()).collect();
        };
        let mut traffic = self.traffic(tiling, axis).into_iter();
        let of_sweep = |&sweep: &Stages| {
            let mut bundles = Vec::new();
            let waits_for = &tiling.waits_for[tiling.stages.position(sweep.start)..];
            for together in self.without_waiting(sweep, waits_for, axis) {
                let traffic: Vec<Traffic> = traffic.by_ref().take(together.len()).collect();
                match self.profitable_traffic(
                    together,
                    traffic.clone(),
                    tiling.is_flat && axis == 0,
                    axis,
                ) {
                    None => bundles.extend(together.iter().zip(traffic).map(alone)),
                    Some(traffic) => {
                        bundles.push(Bundle { stages: together, traffic, run_in_strips: true })
                    }
                }
            }
            bundles
        };
        tiling.sweeps.iter().map(of_sweep).collect()
    }

    /// Cuts a sweep into runs of stages that can take turns along a row.
    fn without_waiting(
        &self,
        sweep: Stages,
        waits_for: &[Option<StageId>],
        axis: usize,
    ) -> Vec<Stages> {
        let mut runs = Vec::<Stages>::new();
        for (stage, &awaited) in sweep.iter().zip(waits_for) {
            let can_join = |run: &&mut Stages| {
                axis == 0
                    && run.len() < MOST_STAGES
                    && awaited < Some(run.start)
                    && self.suits_strips(run.start, axis)
                    && self.suits_strips(stage, axis)
            };
            match runs.last_mut().filter(can_join) {
                Some(run) => *run = run.through(Stages::single(stage)),
                None => runs.push(Stages::single(stage)),
            }
        }
        runs
    }

    /// The part of some stages' traffic that repays strips, if any does.
    fn profitable_traffic(
        &self,
        stages: Stages,
        mut traffic: Vec<Traffic>,
        is_flat: bool,
        axis: usize,
    ) -> Option<Vec<Traffic>> {
        let function = &self.code.b.module.funcs[self.original];
        self.suits_strips(stages.start, axis).then_some(())?;
        let stages = self.kernel.stages_in(stages).iter();
        let cost: u64 = stages.map(|stage| cost::of_region(function, stage.body)).sum();
        let (count, streams) =
            (Traffic::count(&traffic), traffic.iter().any(|own| !own.streams.is_empty()));
        if is_flat && cost < LEAST_COST * count as u64 {
            traffic.iter_mut().for_each(|own| own.prefetches.clear());
        }
        let is_crowded = Traffic::is_crowded(&traffic);
        if is_flat && is_crowded {
            traffic.iter_mut().for_each(|own| own.ahead = [0, 1, 0]);
        }
        let helps = streams || (traffic.len() > 1 && !is_crowded && Traffic::count(&traffic) > 0);
        (helps && cost <= LONGEST.min(MOST_COST * count as u64)).then_some(traffic)
    }

    /// What each stage of a nest moves.
    fn traffic(&self, tiling: &Tiling, axis: usize) -> Vec<Traffic> {
        let mut traffic: Vec<Traffic> = tiling.stages.iter().map(|_| Traffic::default()).collect();
        if tiling.is_flat || axis == K {
            self.share_out(tiling.stages, tiling, axis, &mut traffic);
        } else {
            // Each loop over the levels meets memory anew.
            for &sweep in &tiling.sweeps {
                self.share_out(sweep, tiling, axis, &mut traffic);
            }
        }
        traffic
    }

    /// Gives each field that some stages use to one of them.
    fn share_out(&self, stages: Stages, tiling: &Tiling, axis: usize, traffic: &mut [Traffic]) {
        let is_backward = self.kernel.interval_of(stages.start).order == Order::Backward;
        let upward = if is_backward && !tiling.is_flat { -1 } else { 1 };
        let mut leaders = BTreeMap::new();
        // A stage on a few levels sees too little of a field to fetch it for the others.
        let is_bounded = |id| self.kernel.interval_of(id).is_bounded();
        let are_all_bounded = stages.iter().all(is_bounded);
        for id in stages
            .iter()
            .filter(|&id| self.fills_vectors(id) && (are_all_bounded || !is_bounded(id)))
        {
            let (stage, own) = (&self.kernel.stages[id], tiling.stages.position(id));
            let core = self.conditions(id, axis).core;
            traffic[own].ahead = match axis {
                K => [1, 0, 0],
                _ if tiling.is_flat => [0, ROWS_AHEAD, 0],
                _ => [0, 0, upward],
            };
            for (position, access) in stage.accesses.iter().enumerate() {
                let Reference { field, element: Some(element), offset, .. } = access.reference
                else {
                    continue;
                };
                let [Some(i), Some(j), k] = offset else { continue };
                // A level that is found at run time is mostly near the point's own.
                let guess = self.kernel.fields[field].has_levels().then_some(0);
                let Some(k) = k.or(guess) else { continue };
                if offset[K].is_some() && self.can_stream(stage, core, access) {
                    traffic[own].streams.push(position);
                } else if !tiling.locals.contains_key(&field) {
                    let [ahead_i, ahead_j] = tiling.placements[own].lead;
                    let lead = if axis == K { (i + ahead_i, j) } else { (upward * k, j + ahead_j) };
                    let candidate = (lead, own, position);
                    let leader = leaders.entry((field, element)).or_insert(candidate);
                    if lead > leader.0 {
                        *leader = candidate;
                    }
                }
            }
        }
        for (_, own, position) in leaders.into_values() {
            traffic[own].prefetches.push(position);
        }
    }

    pub(super) fn fills_vectors(&self, id: StageId) -> bool {
        !self.is_short(id, 0) && !self.is_short(id, 1) && self.why_scalar(id).is_none()
    }

    /// On only a few levels, too little is gained to build the code twice.
    fn suits_strips(&self, id: StageId, axis: usize) -> bool {
        let (function, stage) = (&self.code.b.module.funcs[self.original], &self.kernel.stages[id]);
        let is_loop = |inst| matches!(function.op(inst), Op::Loop | Op::For(_));
        self.fills_vectors(id)
            && (axis == 0 || self.runs_by_column(id))
            && !self.kernel.intervals[stage.interval].is_bounded()
            && !function.insts_within(stage.body).any(is_loop)
    }

    fn can_stream(&self, stage: &Stage, core: Option<Region>, access: &Access) -> bool {
        let is_in_core = self.code.b.module.funcs[self.original].parent(access.inst) == core;
        let reference = access.reference.anywhere();
        let is_apart = |other: &Access| {
            other.inst == access.inst
                || other.reference.anywhere().distance_to(&reference).is_none()
        };
        reference.is_store
            && matches!(self.kernel.fields[reference.field].kind, FieldKind::Argument(_))
            && !self.is_loaded[reference.field]
            && (is_in_core || stage.always_stores(&reference))
            && stage.stores().all(is_apart)
    }
}
