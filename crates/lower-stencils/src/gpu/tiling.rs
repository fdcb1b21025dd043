//! Which stages share a dispatch by way of tiles in workgroup memory.
//!
//! A workgroup takes a tile of one level. It computes the temporaries that the tile needs, with the
//! rim that its neighbours compute too, and waits at a barrier before it reads them. Only stages
//! without a rim touch what outlasts the tile, so workgroups still need nothing of each other.

use std::collections::{BTreeMap, BTreeSet};

use ir_analysis::stencil::{
    Distance, FieldId, K, Kernel, Reference, References, StageId, Stages, cost,
};
use ir_core::{Axes, Function};

use super::fusion::is_within_point;

/// The points of a tile along I and J, and so the invocations of its workgroup.
pub(super) const TILE: [i64; 2] = [32, 8];
/// Leaves room for several workgroups on a multiprocessor, and is under CUDA's limit of 48 KiB.
const MOST_BYTES: i64 = 32 << 10;
/// Keeps the search linear in the kernel.
const MOST_STAGES: usize = 16;
/// What it costs, in additions, to store one byte to main memory and load it again.
const ROUND_TRIP_PER_BYTE: u64 = 8;

/// How far a box of points reaches past the start and the end of a tile, along I and J.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Rim(pub [[i64; 2]; 2]);

impl Rim {
    pub fn sizes(self) -> [i64; 2] {
        [0, 1].map(|axis| TILE[axis] + self.0[axis][1] - self.0[axis][0])
    }

    pub fn area(self) -> i64 {
        self.sizes().iter().product()
    }

    fn shifted(self, by: [i64; 3]) -> Self {
        Self([0, 1].map(|axis| self.0[axis].map(|edge| edge + by[axis])))
    }

    fn hull(self, other: Self) -> Self {
        Self([0, 1].map(|axis| {
            let ([a, b], [c, d]) = (self.0[axis], other.0[axis]);
            [a.min(c), b.max(d)]
        }))
    }
}

pub(super) struct Tiling {
    pub stages: Stages,
    /// For each stage, the points that it runs on, and whether it first waits for the workgroup.
    pub steps: Vec<(Rim, bool)>,
    /// The temporaries in workgroup memory, and the points that each holds.
    pub fields: BTreeMap<FieldId, Rim>,
}

pub(super) struct Tiler<'a> {
    function: &'a Function,
    kernel: &'a Kernel,
    /// For each temporary that could live in a tile, the stages from its first use to its last.
    lives: BTreeMap<FieldId, Stages>,
}

impl<'a> Tiler<'a> {
    /// `unset` are the temporaries that must read zero where nothing was stored.
    pub fn new(function: &'a Function, kernel: &'a Kernel, unset: &BTreeSet<FieldId>) -> Self {
        let mut lives = BTreeMap::new();
        for (id, uses) in kernel.uses().iter().filter(|(id, _)| !unset.contains(id)) {
            let field = &kernel.fields[id];
            let is_on_level = |it: &Reference| !it.offset.contains(&None) && it.shift()[K] == 0;
            if let (Some(first), Some(last)) = (uses.first(), uses.last())
                && field.is_private()
                && field.ty.axes == Axes::IJK
                && field.ty.data.is_empty()
                && uses.iter().all(|(_, access)| is_on_level(&access.reference))
            {
                lives.insert(id, Stages::inclusive(first.0, last.0));
            }
        }
        Self { function, kernel, lives }
    }

    /// The longest tiling that pays, of the first few of these parallel stages of one interval.
    pub fn longest(&self, stages: Stages) -> Option<Tiling> {
        let mut ends = stages.iter().take(MOST_STAGES).skip(1).rev();
        ends.find_map(|last| self.tile(Stages::inclusive(stages.start, last)))
    }

    fn tile(&self, stages: Stages) -> Option<Tiling> {
        let is_tiled = |reference: &Reference| {
            let life = self.lives.get(&reference.field);
            life.is_some_and(|life| stages.contains(life.start) && stages.contains(life.last()))
        };
        let references =
            |stage: StageId| self.kernel.stages[stage].accesses.iter().map(|it| it.reference);
        // Stages at either end that have nothing in the tiles are better off on their own.
        if ![stages.start, stages.last()].iter().all(|&end| references(end).any(|it| is_tiled(&it)))
        {
            return None;
        }
        let lasting = |stage| references(stage).filter(|reference| !is_tiled(reference));
        let outputs: References =
            stages.iter().flat_map(lasting).filter(|it| it.is_store).collect();
        let (mut fields, mut rims) = (BTreeMap::<FieldId, Rim>::new(), Vec::new());
        for stage in stages.iter().rev() {
            let needed = |store: Reference| match is_tiled(&store) {
                true => Some(fields.get(&store.field)?.shifted(store.shift().map(|by| -by))),
                false => Some(Rim::default()),
            };
            let stores = references(stage).filter(|reference| reference.is_store);
            let rim = stores.filter_map(needed).reduce(Rim::hull).unwrap_or_default();
            let is_own = |step: Distance| rim == Rim::default() && is_within_point(step);
            if !outputs.distances_to(&lasting(stage).collect()).all(is_own) {
                return None;
            }
            for reference in references(stage).filter(is_tiled) {
                let touched = rim.shifted(reference.shift());
                let held = fields.entry(reference.field).or_insert(touched);
                *held = held.hull(touched);
            }
            rims.push(rim);
        }
        rims.reverse();
        let tiling = Tiling { stages, steps: self.with_barriers(stages, &rims), fields };
        self.pays(&tiling).then_some(tiling)
    }

    /// A stage waits if it may meet what another invocation has done since the last barrier.
    fn with_barriers(&self, stages: Stages, rims: &[Rim]) -> Vec<(Rim, bool)> {
        let mut since_barrier: Vec<(Rim, References)> = Vec::new();
        let step = |(stage, &rim): (StageId, &Rim)| {
            let accesses = self.kernel.stages[stage].accesses.iter();
            let own: References = accesses.map(|access| access.reference).collect();
            let waits = since_barrier.iter().any(|(earlier_rim, earlier)| {
                earlier.distances_to(&own).any(|step| *earlier_rim != rim || !is_within_point(step))
            });
            if waits {
                since_barrier.clear();
            }
            since_barrier.push((rim, own));
            (rim, waits)
        };
        stages.iter().zip(rims).map(step).collect()
    }

    /// Whether the tiles fit, and their rims cost less than the main memory that they spare.
    /// Without a barrier the stages share a dispatch anyway.
    fn pays(&self, tiling: &Tiling) -> bool {
        let size = |field: &FieldId| self.kernel.fields[*field].ty.element.size();
        let bytes = tiling.fields.iter().map(|(id, rim)| rim.area() * i64::from(size(id)));
        let (area, stages) = (Rim::default().area(), self.kernel.stages_in(tiling.stages));
        let repeated = stages.iter().zip(&tiling.steps).map(|(stage, (rim, _))| {
            cost::of_region(self.function, stage.body) * (rim.area() - area).unsigned_abs()
        });
        let spared = u64::from(tiling.fields.keys().map(size).sum::<u32>()) * ROUND_TRIP_PER_BYTE;
        bytes.fold(0, i64::saturating_add) <= MOST_BYTES
            && tiling.steps.iter().any(|&(_, waits)| waits)
            && repeated.fold(0, u64::saturating_add) <= spared * area.unsigned_abs()
    }
}
