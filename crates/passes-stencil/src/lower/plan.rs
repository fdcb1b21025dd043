//! Deciding which stages share a loop nest, and how they line up in it.
//!
//! A nest is cut into tiles that do not depend on each other. Each tile computes for itself the
//! temporaries that only its nest uses, as far past its own edges as they are read: a stage's
//! *reach*. Within a tile, all stages advance row by row together, each a fixed number of rows
//! ahead, its *lead*, so a temporary needs only the few rows between its writer and last reader.

use std::collections::BTreeMap;
use std::ops::Range;

use ir_analysis::stencil::{Distance, K, Kernel, Touch, Touches};
use ir_core::Order;

/// When all that is left does not fit one nest, at most so many units are tried together.
const MOST_UNITS: usize = 32;

/// Stages that run in one loop nest.
pub struct Nest {
    pub stages: Range<usize>,
    /// Without it, one interval runs level by level and stage by stage, on whole planes.
    pub tiling: Option<Tiling>,
}

pub struct Tiling {
    /// Whether no value passes between levels, so that each level is a tile of its own.
    pub is_flat: bool,
    /// The stages of the nest, cut into those that share a loop over the levels.
    pub sweeps: Vec<Range<usize>>,
    /// For each stage of the nest.
    pub places: Vec<Place>,
    /// For each stage of the nest, the last earlier one that it meets in another column of the
    /// same row and turn. That one must have done its whole row first.
    pub waits_for: Vec<Option<usize>>,
    /// The temporaries that live in a tile, each with its touches and their stages.
    pub locals: BTreeMap<usize, Vec<(usize, Touch)>>,
}

/// Where a stage stands in a tile, along I and J.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Place {
    pub reach: [[i64; 2]; 2],
    pub lead: [i64; 2],
    /// Whether it uses a field that the nest writes and that outlives the tile.
    pub is_pinned: bool,
}

/// One stage must use a place before another does.
struct Constraint {
    first: usize,
    second: usize,
    step: [i64; 2],
    passes_value: bool,
}

pub struct Planner<'a> {
    kernel: &'a Kernel,
    touches: Vec<Touches>,
    /// For each field, the stages from its first use to its last.
    lives: Vec<Range<usize>>,
}

impl<'a> Planner<'a> {
    pub fn new(kernel: &'a Kernel) -> Self {
        let life = |uses: &Vec<(usize, _)>| {
            uses.first().zip(uses.last()).map_or(0..0, |(a, b)| a.0..b.0 + 1)
        };
        Planner {
            kernel,
            touches: kernel.stages.iter().map(|stage| stage.touches()).collect(),
            lives: kernel.uses().iter().map(life).collect(),
        }
    }

    /// Cuts consecutive intervals into nests, each as long as it can be.
    pub fn nests(&self, intervals: Range<usize>) -> Vec<Nest> {
        let units = self.units(intervals);
        let (mut nests, mut rest) = (Vec::new(), &units[..]);
        while let Some(first) = rest.first() {
            let counts = [rest.len()].into_iter().chain((1..rest.len().min(MOST_UNITS)).rev());
            let mut tiled = counts
                .filter_map(|count| Some((count, self.tile(first.start..rest[count - 1].end)?)));
            let (count, tiling) =
                tiled.next().map_or((1, None), |(count, tiling)| (count, Some(tiling)));
            nests.push(Nest { stages: first.start..rest[count - 1].end, tiling });
            rest = &rest[count..];
        }
        nests
    }

    /// What cannot be cut: a sweep, or one stage of a parallel interval.
    fn units(&self, intervals: Range<usize>) -> Vec<Range<usize>> {
        let mut units = Vec::new();
        for interval in
            self.kernel.intervals[intervals].iter().filter(|each| !each.stages.is_empty())
        {
            match interval.order {
                Order::Parallel => {
                    units.extend(interval.stages.clone().map(|stage| stage..stage + 1))
                }
                _ => units.push(interval.stages.clone()),
            }
        }
        units
    }

    fn tile(&self, stages: Range<usize>) -> Option<Tiling> {
        let mut by_memory = BTreeMap::<Option<usize>, Vec<(usize, Touch)>>::new();
        for stage in stages.clone() {
            for &touch in self.touches[stage].iter() {
                by_memory.entry(touch.memory()).or_default().push((stage, touch));
            }
        }
        let places = vec![Place::default(); stages.len()];
        let (waits_for, locals) = (vec![None; stages.len()], BTreeMap::new());
        let mut tiling = Tiling { is_flat: true, sweeps: Vec::new(), places, waits_for, locals };
        let mut constraints = Vec::new();
        for (memory, uses) in by_memory {
            let local = memory.filter(|&field| self.is_local(field, &stages));
            for (first, second, distance) in self.ordered_pairs(&uses) {
                let step = [distance.0[0]?, distance.0[1]?];
                tiling.is_flat &= distance.is_within_level();
                let passes_value = first.1.is_store && !second.1.is_store;
                let [first, second] = [first.0, second.0].map(|stage| stage - stages.start);
                if local.is_none() {
                    // Another tile may be at the other end of this step.
                    (step == [0, 0]).then_some(())?;
                    tiling.places[first].is_pinned = true;
                    tiling.places[second].is_pinned = true;
                }
                constraints.push(Constraint { first, second, step, passes_value });
            }
            match local {
                Some(field) => {
                    tiling.is_flat &= uses.iter().all(|(_, touch)| touch.offset[K] == Some(0));
                    tiling.locals.insert(field, uses);
                }
                None => {
                    let writers = uses.iter().filter(|(_, touch)| touch.is_store);
                    writers.for_each(|(stage, _)| {
                        tiling.places[stage - stages.start].is_pinned = true
                    });
                }
            }
        }
        settle(&mut tiling.places, &mut constraints)?;
        for &Constraint { first, second, step, .. } in &constraints {
            let [ahead, behind] = [first, second].map(|stage| tiling.places[stage].lead[1]);
            if step[0] != 0 && ahead + step[1] == behind {
                let waits_for = &mut tiling.waits_for[first.max(second)];
                *waits_for = (*waits_for).max(Some(stages.start + first.min(second)));
            }
        }
        tiling.sweeps = self.sweeps(stages);
        Some(tiling)
    }

    fn is_local(&self, field: usize, stages: &Range<usize>) -> bool {
        let life = &self.lives[field];
        self.kernel.fields[field].is_private()
            && stages.start <= life.start
            && life.end <= stages.end
    }

    /// The pairs of uses that depend on each other, where the first may come before the second.
    fn ordered_pairs<'u>(
        &'u self,
        uses: &'u [(usize, Touch)],
    ) -> impl Iterator<Item = (&'u (usize, Touch), &'u (usize, Touch), Distance)> {
        let is_written = uses.iter().any(|(_, touch)| touch.is_store);
        let firsts = uses.iter().filter(move |_| is_written);
        firsts.flat_map(|first| uses.iter().map(move |second| (first, second))).filter_map(
            |(first, second)| {
                let distance = first.1.distance_to(&second.1)?;
                let interval = self.kernel.interval_of(first.0);
                let levels_later = match interval.order {
                    _ if !interval.stages.contains(&second.0) => Some(0),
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
    fn sweeps(&self, stages: Range<usize>) -> Vec<Range<usize>> {
        let (mut sweeps, mut touched) = (Vec::<Range<usize>>::new(), Touches::default());
        for stage in stages {
            let (interval, touches) = (self.kernel.interval_of(stage), &self.touches[stage]);
            let fits = interval.order != Order::Parallel
                || touched.distances_to(touches).all(Distance::is_within_level);
            match sweeps.last_mut() {
                Some(sweep) if fits && interval.stages.contains(&sweep.start) => sweep.end += 1,
                _ => {
                    sweeps.push(stage..stage + 1);
                    touched = Touches::default();
                }
            }
            touched.extend(touches.iter().copied());
        }
        sweeps
    }
}

/// Finds the least leads and reaches that meet the constraints. There are none if a sweep hands a
/// value sideways from level to level, or if a pinned stage would have to leave its tile.
fn settle(places: &mut [Place], constraints: &mut [Constraint]) -> Option<()> {
    constraints.sort_by_key(|constraint| std::cmp::Reverse(constraint.first));
    let backward = constraints.iter().filter(|each| each.first > each.second).count();
    for _ in 0..backward.min(places.len()) + 2 {
        let mut is_settled = true;
        for Constraint { first, second, step, passes_value } in &*constraints {
            let (mut place, later) = (places[*first], places[*second]);
            for (axis, step) in step.iter().enumerate() {
                place.lead[axis] = place.lead[axis].max(later.lead[axis] - step);
                if *passes_value {
                    let ([low, high], [from, to]) = (place.reach[axis], later.reach[axis]);
                    place.reach[axis] = [low.min(from - step), high.max(to - step)];
                }
            }
            is_settled &= std::mem::replace(&mut places[*first], place) == place;
        }
        if is_settled {
            return places
                .iter()
                .all(|place| !place.is_pinned || place.reach == [[0; 2]; 2])
                .then_some(());
        }
    }
    None
}
