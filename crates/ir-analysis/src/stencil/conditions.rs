//! The conditions of a stage that need no test at each point.
//!
//! A horizontal region is settled by the bounds of the loops. A condition on the level, the row or
//! the kernel's scalars has one value along a row, and may let the whole row be skipped.

use ir_core::{Axes, Axis, Event, Function, Inst, Module, Op, Region, Value};
use rustc_hash::FxHashSet;

use super::guard::Guard;
use super::{K, Kernel, Stage};

/// Which of a stage's values are the same at all points that differ only along one axis.
pub struct RowUniform {
    varying: FxHashSet<Value>,
}

impl RowUniform {
    /// For rows along the axis with this index.
    pub fn of(function: &Function, kernel: &Kernel, stage: &Stage, axis: usize) -> Self {
        let stored: FxHashSet<_> = stage.stores().map(|store| store.reference.memory()).collect();
        let is_profile = |load: &&super::Access| {
            !kernel.fields[load.reference.field].ty.axes.contains(Axis::ALL[axis])
                && !stored.contains(&load.reference.memory())
                && function.op(load.inst) == Op::FieldLoad(Axes::NONE)
        };
        let profiles: FxHashSet<Inst> =
            stage.loads().filter(is_profile).map(|at| at.inst).collect();
        let mut uniform = Self { varying: FxHashSet::default() };
        for event in function.walk(stage.body) {
            match event {
                Event::Enter(region) => uniform.varying.extend(function.region_params(region)),
                Event::Inst(inst) => {
                    let is_fixed = match function.op(inst) {
                        Op::Position(along) => along as usize != axis,
                        Op::FieldLoad(_) => profiles.contains(&inst),
                        op => op.effects().is_pure() && !op.has_regions(),
                    };
                    if !is_fixed
                        || !function.args(inst).iter().all(|&arg| uniform.holds(function, arg))
                    {
                        uniform.varying.extend(function.results(inst));
                    }
                }
                Event::Leave(_) | Event::Done(_) => {}
            }
        }
        uniform
    }

    /// Whether the value is the same all along a row.
    pub fn holds(&self, function: &Function, value: Value) -> bool {
        !self.varying.contains(&function.resolve(value))
    }
}

/// The `if`s that go one way in a stage's innermost loop, each with that way.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Conditions {
    /// Those that do so wherever I and J are in the zone that [`Stage::active`] gives.
    pub settled: Vec<(Inst, bool)>,
    /// Those that go one way along each row, and must go this way for the stage to store anything.
    /// Each lies within those before it, and in no `if` or loop but those and settled ones.
    pub gates: Vec<(Inst, bool)>,
    /// What runs at every point of a row that all gates let through, beside the regions around it.
    pub core: Option<Region>,
}

impl Conditions {
    /// For rows along the axis with this index.
    pub fn of(
        module: &Module,
        function: &Function,
        kernel: &Kernel,
        stage: &Stage,
        axis: usize,
    ) -> Self {
        let (Some(active), Some(first)) = (stage.active(), stage.stores().next()) else {
            return Self::default();
        };
        let zone = active.with(K, stage.zone.0[K]).into();
        let settle = |inst: Inst| {
            let guard = Guard::of(function, &module.consts, function.args(inst)[0], None);
            let [may_hold, may_fail] =
                [guard.when_true, guard.when_false].map(|at| at.meets(&zone));
            (may_hold != may_fail).then_some((inst, may_hold))
        };
        let branches =
            function.insts_within(stage.body).filter(|&inst| function.op(inst) == Op::If);
        let settled: Vec<_> = branches.filter_map(settle).collect();

        let uniform = RowUniform::of(function, kernel, stage, axis);
        let (mut gates, mut core) = (Vec::new(), stage.body);
        for arm in
            stage.regions_around(function, first.inst, stage.stores().map(|store| store.inst))
        {
            let Some(owner) = function.owner(arm).filter(|&owner| function.op(owner) == Op::If)
            else {
                break;
            };
            let way = (owner, function.region_index(arm) == 0);
            if !settled.contains(&way) {
                if !uniform.holds(function, function.args(owner)[0]) {
                    break;
                }
                gates.push(way);
            }
            core = arm;
        }
        Self { settled, gates, core: Some(core) }
    }
}

impl Stage {
    /// The regions within the body that hold `first` and all the others, outermost first.
    pub fn regions_around(
        &self,
        function: &Function,
        first: Inst,
        others: impl IntoIterator<Item = Inst>,
    ) -> Vec<Region> {
        let around = |inst: Inst| {
            let outward = std::iter::once(inst).chain(function.ancestors(inst));
            let regions = outward.filter_map(|each| function.parent(each));
            let mut regions: Vec<Region> = regions.take_while(|&each| each != self.body).collect();
            regions.reverse();
            regions
        };
        let mut common = around(first);
        for other in others {
            let shared = common.iter().zip(around(other)).take_while(|(a, b)| **a == *b).count();
            common.truncate(shared);
        }
        common
    }
}
