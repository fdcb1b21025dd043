//! What a nest moves between memory and cache, so that its loops can ask for it in good time.
//!
//! Rows are short, and a stage runs on one for a moment only, so a processor's own prefetcher lags.
//! Each field is therefore prefetched, a little ahead, by the stage that is first to touch it.
//! An output that nothing reads need not be fetched at all, and is streamed out instead.

use std::collections::BTreeMap;

use ir_analysis::stencil::{Access, FieldKind, Reference, Stage, StageId, Stages, cost};
use ir_core::Order;

use super::plan::Tiling;
use super::{Lowering, Version};

/// How many rows ahead a prefetch is within a level. In a sweep it is one level ahead.
const ROWS_AHEAD: i64 = 2;
/// More streams than this crowd the nearest cache, and keep the memory busy unasked.
const MOST_STREAMS: usize = 12;
/// Code that costs more than this for each stream never waits for memory.
const MOST_COST: u64 = 50;
/// Code that costs less than this for each stream runs far enough ahead of its loads by itself.
const LEAST_COST: u64 = 3;
/// More stages than this in one loop run out of registers for their rows.
const MOST_STAGES: usize = 8;

/// What the loop of one stage does beside computing. Accesses are named by index.
#[derive(Default)]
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
    /// For each of them, if they run in strips. Otherwise there is only one.
    pub traffic: Option<Vec<Traffic>>,
}

impl Lowering<'_> {
    /// For each sweep of a nest, its stages in bundles, with the traffic that pays.
    pub(super) fn bundles(&self, tiling: &Tiling, version: Version) -> Vec<Vec<Bundle>> {
        let alone = |stages: Stages| {
            stages.iter().map(|stage| Bundle { stages: Stages::single(stage), traffic: None })
        };
        if version == Version::Strided {
            return tiling.sweeps.iter().map(|&sweep| alone(sweep).collect()).collect();
        }
        let mut traffic = self.traffic(tiling).into_iter();
        let of_sweep = |&sweep: &Stages| {
            let mut bundles = Vec::new();
            for together in self
                .without_waiting(sweep, &tiling.waits_for[tiling.stages.position(sweep.start)..])
            {
                let traffic: Vec<Traffic> = traffic.by_ref().take(together.len()).collect();
                match self.profitable_traffic(together, traffic, tiling.is_flat) {
                    None => bundles.extend(alone(together)),
                    traffic => bundles.push(Bundle { stages: together, traffic }),
                }
            }
            bundles
        };
        tiling.sweeps.iter().map(of_sweep).collect()
    }

    /// Cuts a sweep into runs of stages that can take turns along a row.
    fn without_waiting(&self, sweep: Stages, waits_for: &[Option<StageId>]) -> Vec<Stages> {
        let mut runs = Vec::<Stages>::new();
        for (stage, &awaited) in sweep.iter().zip(waits_for) {
            let can_join = |run: &&mut Stages| {
                run.len() < MOST_STAGES
                    && awaited < Some(run.start)
                    && self.fills_vectors(run.start)
                    && self.fills_vectors(stage)
            };
            match runs.last_mut().filter(can_join) {
                Some(run) => *run = run.through(Stages::single(stage)),
                None => runs.push(Stages::single(stage)),
            }
        }
        runs
    }

    /// The part of some stages' traffic that pays, if any does.
    fn profitable_traffic(
        &self,
        stages: Stages,
        mut traffic: Vec<Traffic>,
        is_flat: bool,
    ) -> Option<Vec<Traffic>> {
        let function = &self.code.b.module.funcs[self.original];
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
        let helps = streams || (!is_crowded && Traffic::count(&traffic) > 0);
        (helps && cost <= MOST_COST * count as u64).then_some(traffic)
    }

    /// What each stage of a nest moves.
    fn traffic(&self, tiling: &Tiling) -> Vec<Traffic> {
        let mut traffic: Vec<Traffic> = tiling.stages.iter().map(|_| Traffic::default()).collect();
        if tiling.is_flat {
            self.share_out(tiling.stages, tiling, &mut traffic);
        } else {
            // Each loop over the levels meets memory anew.
            for &sweep in &tiling.sweeps {
                self.share_out(sweep, tiling, &mut traffic);
            }
        }
        traffic
    }

    /// Gives each field that some stages use to one of them.
    fn share_out(&self, stages: Stages, tiling: &Tiling, traffic: &mut [Traffic]) {
        let is_backward = self.kernel.interval_of(stages.start).order == Order::Backward;
        let upward = if is_backward && !tiling.is_flat { -1 } else { 1 };
        let mut leaders = BTreeMap::new();
        for id in stages.iter().filter(|&id| self.fills_vectors(id)) {
            let (stage, own) = (&self.kernel.stages[id], tiling.stages.position(id));
            traffic[own].ahead = if tiling.is_flat { [0, ROWS_AHEAD, 0] } else { [0, 0, upward] };
            for (position, access) in stage.accesses.iter().enumerate() {
                let Reference { field, element: Some(element), offset, .. } = access.reference
                else {
                    continue;
                };
                let [Some(_), Some(j), Some(k)] = offset else { continue };
                if self.can_stream(stage, access) {
                    traffic[own].streams.push(position);
                } else if !tiling.locals.contains_key(&field) {
                    let lead = (upward * k, j + tiling.placements[own].lead[1]);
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

    fn fills_vectors(&self, id: StageId) -> bool {
        let stage = &self.kernel.stages[id];
        let runs_on_whole_rows =
            stage.active().is_some_and(|active| active.0[0] == stage.zone.0[0]);
        runs_on_whole_rows
            && self.why_scalar(id).is_none()
            && self.predications[id].divergent.is_empty()
    }

    fn can_stream(&self, stage: &Stage, access: &Access) -> bool {
        let reference = access.reference.anywhere();
        let is_apart = |other: &Access| {
            other.inst == access.inst
                || other.reference.anywhere().distance_to(&reference).is_none()
        };
        reference.is_store
            && matches!(self.kernel.fields[reference.field].kind, FieldKind::Argument(_))
            && !self.is_loaded[reference.field]
            && stage.always_stores(&reference)
            && stage.stores().all(is_apart)
    }
}
