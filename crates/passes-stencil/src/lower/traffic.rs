//! What a nest moves between memory and cache, so that its loops can ask for it in good time.
//!
//! Rows are short, and a stage runs on one for a moment only, so a processor's own prefetcher lags.
//! Each field is therefore prefetched, a little ahead, by the stage that is first to touch it.
//! An output that nothing reads need not be fetched at all, and is streamed out instead.

use std::collections::BTreeMap;
use std::ops::Range;

use ir_analysis::stencil::{Access, FieldKind, Stage, Touch};
use ir_core::Order;

use super::Lowering;
use super::plan::Tiling;
use crate::cost;

/// How many rows, or in a sweep levels, ahead a prefetch is.
const AHEAD: i64 = 2;
/// A stage with more streams than this already keeps the memory busy.
const MOST_STREAMS: usize = 12;
/// A stage that costs more than this for each stream never waits for memory.
const MOST_COST: u64 = 50;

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

impl Lowering<'_> {
    /// For each stage of a nest, in the version for unit strides, the traffic that pays.
    pub(super) fn traffic(&self, stages: Range<usize>, tiling: &Tiling) -> Vec<Option<Traffic>> {
        let mut traffic: Vec<Traffic> = stages.clone().map(|_| Traffic::default()).collect();
        if tiling.is_flat {
            self.share_out(stages.clone(), tiling, stages.start, &mut traffic);
        } else {
            // Each loop over the levels meets memory anew.
            for sweep in &tiling.sweeps {
                self.share_out(sweep.clone(), tiling, stages.start, &mut traffic);
            }
        }
        let function = &self.code.b.module.funcs[self.original];
        let pays = |(stage, traffic): (&Stage, Traffic)| {
            let count = traffic.streams.len() + traffic.prefetches.len();
            let is_cheap = cost::of_region(function, stage.body) <= MOST_COST * count as u64;
            ((1..=MOST_STREAMS).contains(&count) && is_cheap).then_some(traffic)
        };
        self.kernel.stages[stages].iter().zip(traffic).map(pays).collect()
    }

    /// Gives each field that some stages use to one of them. `first` is the nest's first stage.
    fn share_out(
        &self,
        stages: Range<usize>,
        tiling: &Tiling,
        first: usize,
        traffic: &mut [Traffic],
    ) {
        let is_backward = self.kernel.interval_of(stages.start).order == Order::Backward;
        let upward = if is_backward && !tiling.is_flat { -1 } else { 1 };
        let mut leaders = BTreeMap::new();
        for index in stages.filter(|&index| self.fills_vectors(&self.kernel.stages[index])) {
            let (stage, own) = (&self.kernel.stages[index], index - first);
            traffic[own].ahead =
                if tiling.is_flat { [0, AHEAD, 0] } else { [0, 0, upward * AHEAD] };
            for (position, access) in stage.accesses.iter().enumerate() {
                let Touch { field, element: Some(element), offset, .. } = access.touch else {
                    continue;
                };
                let [Some(_), Some(j), Some(k)] = offset else { continue };
                if self.can_stream(stage, access) {
                    traffic[own].streams.push(position);
                } else if !tiling.locals.contains_key(&field) {
                    let lead = (upward * k, j + tiling.places[own].lead[1]);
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

    fn fills_vectors(&self, stage: &Stage) -> bool {
        let runs_on_whole_rows =
            stage.active().is_some_and(|active| active.0[0] == stage.zone.0[0]);
        runs_on_whole_rows && self.why_scalar(stage).is_none()
    }

    fn can_stream(&self, stage: &Stage, access: &Access) -> bool {
        let touch = access.touch.anywhere();
        let is_apart = |other: &Access| {
            other.inst == access.inst || other.touch.anywhere().distance_to(&touch).is_none()
        };
        touch.is_store
            && matches!(self.kernel.fields[touch.field].kind, FieldKind::Argument(_))
            && !self.is_loaded[touch.field]
            && stage.always_stores(&touch)
            && stage.stores().all(is_apart)
    }
}
