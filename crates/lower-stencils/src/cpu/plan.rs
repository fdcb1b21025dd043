//! Deciding which stages share a loop nest, and how they line up in it.
//!
//! A nest is cut into tiles that do not depend on each other. Each tile computes for itself the
//! temporaries that only its nest uses, as far past its own edges as they are read: a stage's
//! *reach*. Within a tile, all stages advance row by row together, each a fixed number of rows
//! ahead, its *lead*, so a temporary needs only the few rows between its writer and last reader.

use std::collections::BTreeMap;

use ir_analysis::stencil::{
    Distance, FieldId, Intervals, K, Kernel, Reference, References, StageId, Stages,
};
use ir_core::{Axes, Order, PrimaryMap};

/// When all that is left does not fit one nest, at most so many units are tried together.
const MOST_UNITS: usize = 32;

/// Stages that run in one loop nest.
pub struct Nest {
    pub stages: Stages,
    /// Without it, one interval runs level by level and stage by stage, on whole planes.
    pub tiling: Option<Tiling>,
}

pub struct Tiling {
    pub stages: Stages,
    /// Whether no value passes between levels, so that each level is a tile of its own.
    pub is_flat: bool,
    /// The stages of the nest, cut into those that share a loop over the levels.
    pub sweeps: Vec<Stages>,
    /// For each stage of the nest.
    pub placements: Vec<Placement>,
    /// For each stage of the nest, the last earlier one that it meets in another column of the
    /// same row and turn. That one must have done its whole row first.
    pub waits_for: Vec<Option<StageId>>,
    /// The temporaries that live in a tile, each with its references and their stages.
    pub locals: BTreeMap<FieldId, Vec<(StageId, Reference)>>,
}

impl Tiling {
    pub fn placement(&self, stage: StageId) -> Placement {
        self.placements[self.stages.position(stage)]
    }
}

/// Where a stage stands in a tile, along I and J.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Placement {
    pub reach: [[i64; 2]; 2],
    pub lead: [i64; 2],
    /// Whether it uses a field that the nest writes and that outlives the tile.
    pub is_pinned: bool,
}

/// One stage must use a place before another does.
struct Constraint {
    first: StageId,
    second: StageId,
    step: [i64; 2],
    passes_value: bool,
}

pub struct Planner<'a> {
    kernel: &'a Kernel,
    references: PrimaryMap<StageId, References>,
    /// For each field, the stages from its first use to its last.
    live_ranges: PrimaryMap<FieldId, Option<Stages>>,
}

impl<'a> Planner<'a> {
    pub fn new(kernel: &'a Kernel) -> Self {
        let live_range = |uses: &Vec<(StageId, _)>| {
            uses.first().zip(uses.last()).map(|(first, last)| Stages::inclusive(first.0, last.0))
        };
        Planner {
            kernel,
            references: kernel.stages.values().map(|stage| stage.references()).collect(),
            live_ranges: kernel.uses().values().map(live_range).collect(),
        }
    }

    /// Cuts consecutive intervals into nests, each as long as it can be.
    pub fn nests(&self, intervals: Intervals) -> Vec<Nest> {
        let units = self.units(intervals);
        let (mut nests, mut rest) = (Vec::new(), &units[..]);
        while let Some(first) = rest.first() {
            let counts = [rest.len()].into_iter().chain((1..rest.len().min(MOST_UNITS)).rev());
            let mut tiled = counts
                .filter_map(|count| Some((count, self.tile(first.through(rest[count - 1]))?)));
            let (count, tiling) =
                tiled.next().map_or((1, None), |(count, tiling)| (count, Some(tiling)));
            nests.push(Nest { stages: first.through(rest[count - 1]), tiling });
            rest = &rest[count..];
        }
        nests
    }

    /// What cannot be cut: a sweep, or one stage of a parallel interval.
    fn units(&self, intervals: Intervals) -> Vec<Stages> {
        let mut units = Vec::new();
        for interval in
            self.kernel.intervals_in(intervals).iter().filter(|each| !each.stages.is_empty())
        {
            match interval.order {
                Order::Parallel => units.extend(interval.stages.iter().map(Stages::single)),
                _ => units.push(interval.stages),
            }
        }
        units
    }

    fn tile(&self, stages: Stages) -> Option<Tiling> {
        let mut by_memory = BTreeMap::<Option<FieldId>, Vec<(StageId, Reference)>>::new();
        for stage in stages {
            for &reference in self.references[stage].iter() {
                by_memory.entry(reference.memory()).or_default().push((stage, reference));
            }
        }
        let placements = vec![Placement::default(); stages.len()];
        let (waits_for, locals) = (vec![None; stages.len()], BTreeMap::new());
        let mut tiling =
            Tiling { stages, is_flat: true, sweeps: Vec::new(), placements, waits_for, locals };
        let mut constraints = Vec::new();
        for (memory, uses) in by_memory {
            // Only a loop over the levels can prefetch for a level that is found at run time.
            tiling.is_flat &= !uses.iter().any(|(_, reference)| self.finds_level(reference));
            let local = memory.filter(|&field| self.is_local(field, stages));
            for (first, second, distance) in self.ordered_pairs(&uses) {
                let step = [distance.0[0]?, distance.0[1]?];
                tiling.is_flat &= distance.is_within_level();
                let passes_value = first.1.is_store && !second.1.is_store;
                let [first, second] = [first.0, second.0];
                if local.is_none() {
                    // Another tile may be at the other end of this step.
                    (step == [0, 0]).then_some(())?;
                    tiling.placements[stages.position(first)].is_pinned = true;
                    tiling.placements[stages.position(second)].is_pinned = true;
                }
                constraints.push(Constraint { first, second, step, passes_value });
            }
            match local {
                Some(field) => {
                    tiling.is_flat &=
                        uses.iter().all(|(_, reference)| reference.offset[K] == Some(0));
                    tiling.locals.insert(field, uses);
                }
                None => {
                    let writers = uses.iter().filter(|(_, reference)| reference.is_store);
                    writers.for_each(|(stage, _)| {
                        tiling.placements[stages.position(*stage)].is_pinned = true
                    });
                }
            }
        }
        settle(stages, &mut tiling.placements, &mut constraints)?;
        for &Constraint { first, second, step, .. } in &constraints {
            let [ahead, behind] = [first, second].map(|stage| tiling.placement(stage).lead[1]);
            if step[0] != 0 && ahead + step[1] == behind {
                let waits_for = &mut tiling.waits_for[stages.position(first.max(second))];
                *waits_for = (*waits_for).max(Some(first.min(second)));
            }
        }
        tiling.sweeps = self.sweeps(stages);
        Some(tiling)
    }

    fn finds_level(&self, reference: &Reference) -> bool {
        reference.offset[K].is_none() && self.kernel.fields[reference.field].ty.axes == Axes::IJK
    }

    fn is_local(&self, field: FieldId, stages: Stages) -> bool {
        let is_within = |live: Stages| stages.start <= live.start && live.end <= stages.end;
        self.kernel.fields[field].is_private() && self.live_ranges[field].is_some_and(is_within)
    }

    /// The pairs of uses that depend on each other, where the first may come before the second.
    fn ordered_pairs<'u>(
        &'u self,
        uses: &'u [(StageId, Reference)],
    ) -> impl Iterator<Item = (&'u (StageId, Reference), &'u (StageId, Reference), Distance)> {
        let is_written = uses.iter().any(|(_, reference)| reference.is_store);
        let firsts = uses.iter().filter(move |_| is_written);
        firsts.flat_map(|first| uses.iter().map(move |second| (first, second))).filter_map(
            |(first, second)| {
                let distance = first.1.distance_to(&second.1)?;
                let interval = self.kernel.interval_of(first.0);
                let levels_later = match interval.order {
                    _ if !interval.stages.contains(second.0) => Some(0),
                    Order::Parallel => Some(0),
                    Order::Forward => distance.0[K],
                    Order::Backward => distance.0[K].map(|step| -step),
                };
                let is_ordered =
                    levels_later.is_none_or(|levels| (levels, second.0) >= (0, first.0));
                is_ordered.then_some((first, second, distance))
            },
        )
    }

    /// Parallel stages share a loop over the levels until one needs another level of an earlier one.
    fn sweeps(&self, stages: Stages) -> Vec<Stages> {
        let (mut sweeps, mut touched) = (Vec::<Stages>::new(), References::default());
        for stage in stages {
            let (interval, references) = (self.kernel.interval_of(stage), &self.references[stage]);
            let fits = interval.order != Order::Parallel
                || touched.distances_to(references).all(Distance::is_within_level);
            match sweeps.last_mut() {
                Some(sweep) if fits && interval.stages.contains(sweep.start) => {
                    *sweep = sweep.through(Stages::single(stage))
                }
                _ => {
                    sweeps.push(Stages::single(stage));
                    touched = References::default();
                }
            }
            touched.extend(references.iter().copied());
        }
        sweeps
    }
}

/// Finds the least leads and reaches that meet the constraints. There are none if a sweep hands a
/// value sideways from level to level, or if a pinned stage would have to leave its tile.
fn settle(
    stages: Stages,
    placements: &mut [Placement],
    constraints: &mut [Constraint],
) -> Option<()> {
    constraints.sort_by_key(|constraint| std::cmp::Reverse(constraint.first));
    let backward = constraints.iter().filter(|each| each.first > each.second).count();
    for _ in 0..backward.min(placements.len()) + 2 {
        let mut is_settled = true;
        for Constraint { first, second, step, passes_value } in &*constraints {
            let [first, second] = [*first, *second].map(|stage| stages.position(stage));
            let (mut place, later) = (placements[first], placements[second]);
            for (axis, step) in step.iter().enumerate() {
                place.lead[axis] = place.lead[axis].max(later.lead[axis] - step);
                if *passes_value {
                    let ([low, high], [from, to]) = (place.reach[axis], later.reach[axis]);
                    place.reach[axis] = [low.min(from - step), high.max(to - step)];
                }
            }
            is_settled &= std::mem::replace(&mut placements[first], place) == place;
        }
        if is_settled {
            return placements
                .iter()
                .all(|place| !place.is_pinned || place.reach == [[0; 2]; 2])
                .then_some(());
        }
    }
    None
}
