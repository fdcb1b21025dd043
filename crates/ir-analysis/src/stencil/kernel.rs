//! The summary of a kernel: its fields, intervals, stages and accesses, in program order.

use ir_core::{
    Anchor, Diagnostic, Effects, FieldType, Func, Function, Inst, Module, Name, Op, Order,
    PrimaryMap, Region, Value,
};
use rustc_hash::FxHashMap;

use super::guard::level;
use super::scan::Scanner;
use super::uniform::Assumed;
use super::{
    AxisRange, Bound, FieldId, IntervalId, Intervals, K, Points, Reference, References, StageId,
    Stages, Zone, children,
};

/// Who owns a field's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// The caller: it is the kernel's parameter at this index.
    Argument(usize),
    /// The kernel: this instruction declares it.
    Temporary(Inst),
}

/// A field of a kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// The value that accesses name.
    pub value: Value,
    /// Its name in the source, or a stand-in.
    pub name: Name,
    /// Its element, axes and data dimensions.
    pub ty: FieldType,
    /// Who owns its memory.
    pub kind: FieldKind,
    /// Whether another argument may overlap it.
    pub may_alias: bool,
    /// Whether it is read outside all stages, as for the bound of an interval.
    pub read_outside: bool,
    /// Whether anything stores to it.
    pub written: bool,
}

impl Field {
    /// Whether it is a temporary that only stages use, so that passes are free to reshape it.
    pub fn is_private(&self) -> bool {
        matches!(self.kind, FieldKind::Temporary(_)) && !self.read_outside
    }

    /// Whether it varies along K.
    pub fn has_levels(&self) -> bool {
        self.ty.axes.contains(ir_core::Axis::K)
    }

    /// How many values it has at each point; zero if only the caller knows.
    pub fn elements(&self) -> u64 {
        self.ty.data.iter().fold(1, |count, &size| count.saturating_mul(size.into()))
    }
}

/// A range of levels, and the stages that run on it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Interval {
    /// The `interval` instruction.
    pub inst: Inst,
    /// The `computation` that holds it.
    pub computation: Inst,
    /// That computation's order.
    pub order: Order,
    /// The levels on which it may run.
    pub levels: AxisRange,
    /// Whether it runs on all of those, which it need not if a bound is known only at run time.
    pub is_static: bool,
    /// Its stages.
    pub stages: Stages,
    /// Intervals with the same number have nothing but pure code and other intervals between them.
    pub epoch: usize,
    bounds: (Op, [Value; 2]),
}

impl Interval {
    /// Whether it has no more than a fixed number of levels, however many the domain has.
    pub fn is_bounded(&self) -> bool {
        self.levels.is_bounded()
    }

    /// Whether both run on the same levels in every call.
    pub fn has_levels_of(&self, other: &Interval) -> bool {
        self.bounds == other.bounds
            || (self.is_static && other.is_static && self.levels == other.levels)
    }
}

/// One stage.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stage {
    /// The `stage` instruction.
    pub inst: Inst,
    /// What runs at each point.
    pub body: Region,
    /// The interval that holds it.
    pub interval: IntervalId,
    /// How far it reaches past the start and the end of the domain, along I and J.
    pub extent: [[i64; 2]; 2],
    /// The points at which it may run.
    pub zone: Zone,
    /// Its loads and stores of fields, in program order.
    pub accesses: Vec<Access>,
    /// Where each place has been stored to when the stage ends, whichever way its branches went.
    /// Sorted by place.
    definite: Vec<(Location, Points)>,
}

/// A field, an offset from the point, and an element.
pub(super) type Location = (FieldId, [i64; 3], u64);

impl Stage {
    /// Its stores.
    pub fn stores(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|access| access.reference.is_store)
    }

    /// Its loads.
    pub fn loads(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|access| !access.reference.is_store)
    }

    /// A zone outside of which it stores nothing, or `None` if it never stores.
    pub fn active(&self) -> Option<Zone> {
        self.stores().filter_map(|store| store.points.hull()).reduce(Zone::hull)
    }

    /// Whether the place that `reference` names is stored to at every point, on every path.
    pub fn always_stores(&self, reference: &Reference) -> bool {
        let stored = self.surely_stored(reference);
        let mut rest = Points::from(self.zone);
        stored.map(|stored| rest.remove(stored)).is_some() && rest.is_empty()
    }

    /// The points at which the place that `reference` names has been stored to, on every path.
    pub(super) fn surely_stored(&self, reference: &Reference) -> Option<&Points> {
        let place = (reference.field, reference.shift(), reference.element?);
        let index = self.definite.binary_search_by_key(&place, |(place, _)| *place).ok()?;
        Some(&self.definite[index].1)
    }

    /// Its references, with repeats merged.
    pub fn references(&self) -> References {
        self.accesses.iter().map(|access| access.reference).collect()
    }
}

/// One load or store of a field in a stage.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Access {
    /// The `field_load` or `field_store`.
    pub inst: Inst,
    /// What it touches.
    pub reference: Reference,
    /// The points of the stage at which it may run.
    pub points: Points,
    /// For a load, those at which the stage may not have stored that place itself yet.
    pub exposed: Points,
    pub(super) in_loop: bool,
}

/// What the stencil passes know of a kernel. Any rewrite makes it stale.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Kernel {
    /// Arguments in order, then temporaries.
    pub fields: PrimaryMap<FieldId, Field>,
    /// The intervals of all computations, in order.
    pub intervals: PrimaryMap<IntervalId, Interval>,
    /// The stages of all intervals, in order.
    pub stages: PrimaryMap<StageId, Stage>,
    ids: FxHashMap<Value, FieldId>,
    /// An invariant of the IR that was found broken.
    fault: Option<&'static str>,
}

impl Kernel {
    /// The functions of a module that hold a computation or a temporary.
    pub fn all(module: &Module) -> Vec<Func> {
        let is_stencil = |op| matches!(op, Op::Computation(_) | Op::Temporary);
        let is_kernel = |function: &Function| {
            function.entry.as_ref().is_some_and(|entry| entry.stage == ir_core::Stage::Kernel)
                && function.may_contain(is_stencil)
        };
        module.funcs.keys().filter(|&func| is_kernel(&module.funcs[func])).collect()
    }

    /// Summarises a valid kernel.
    ///
    /// # Errors
    /// An internal one, if a stage has no body or an extent that is no constant.
    pub fn of(module: &Module, func: Func) -> Result<Kernel, Diagnostic> {
        let kernel = Kernel::scan(module, func, None);
        kernel.fault.map_or(Ok(kernel), |expected| Err(Diagnostic::internal(expected)))
    }

    /// For what only reports. A rewrite must not go by a summary with a `fault`.
    pub(super) fn scan(module: &Module, func: Func, assumed: Option<Assumed<'_>>) -> Kernel {
        let function = &module.funcs[func];
        let mut kernel = Kernel::default();
        for (index, &param) in function.params().iter().enumerate() {
            kernel.add_field(module, function, param, FieldKind::Argument(index));
        }
        let overlapping = kernel.fields.values().filter(|field| field.may_alias).count();
        kernel.fields.values_mut().for_each(|field| field.may_alias &= overlapping > 1);

        let mut epoch = 0;
        for inst in function.insts(function.body()) {
            match (function.op(inst), function.first_result(inst)) {
                (Op::Temporary, Some(value)) => {
                    kernel.add_field(module, function, value, FieldKind::Temporary(inst));
                }
                (Op::Computation(order), _) => {
                    kernel.add_computation(module, function, (inst, order), epoch, assumed);
                }
                (op, _) if op.effects() == Effects::NONE => {}
                _ => {
                    epoch += 1;
                    kernel.note_outside(function, inst);
                }
            }
        }
        kernel
    }

    /// The field that a value is.
    pub fn field_of(&self, value: Value) -> Option<FieldId> {
        self.ids.get(&value).copied()
    }

    /// Some consecutive stages.
    pub fn stages_in(&self, stages: Stages) -> &[Stage] {
        &self.stages.values().as_slice()[stages.indices()]
    }

    /// Some consecutive intervals.
    pub fn intervals_in(&self, intervals: Intervals) -> &[Interval] {
        &self.intervals.values().as_slice()[intervals.indices()]
    }

    /// The names of some fields, for a note: each once, and not too many.
    pub fn list_names(&self, fields: impl IntoIterator<Item = FieldId>) -> String {
        const MOST: usize = 8;
        let mut names = Vec::new();
        for field in fields {
            let name = format!("`{}`", self.fields[field].name);
            if names.contains(&name) {
                continue;
            }
            if names.len() == MOST {
                return names.join(", ") + " and more";
            }
            names.push(name);
        }
        names.join(", ")
    }

    /// The interval that holds a stage.
    pub fn interval_of(&self, stage: StageId) -> &Interval {
        &self.intervals[self.stages[stage].interval]
    }

    /// For each field, its accesses in stages, each with its stage.
    pub fn uses(&self) -> PrimaryMap<FieldId, Vec<(StageId, &Access)>> {
        let mut uses: PrimaryMap<_, _> = self.fields.keys().map(|_| Vec::new()).collect();
        for (id, stage) in &self.stages {
            for access in &stage.accesses {
                uses[access.reference.field].push((id, access));
            }
        }
        uses
    }

    fn add_field(&mut self, module: &Module, function: &Function, value: Value, kind: FieldKind) {
        let Some(ty) = module.types.as_field(function.ty(value)) else { return };
        let unnamed = || format!("field {}", self.fields.len()).into();
        let name = function.value_name(value).cloned().unwrap_or_else(unnamed);
        self.ids.insert(value, self.fields.next_key());
        self.fields.push(Field {
            value,
            name,
            ty: ty.clone(),
            kind,
            may_alias: matches!(kind, FieldKind::Argument(_)) && !function.param(value).noalias,
            read_outside: false,
            written: false,
        });
    }

    fn note_outside(&mut self, function: &Function, outer: Inst) {
        let within = function.regions(outer).iter().flat_map(|&own| function.insts_within(own));
        for inst in std::iter::once(outer).chain(within) {
            let field = function.args(inst).first().map(|&field| function.resolve(field));
            let Some(field) = field.and_then(|field| self.field_of(field)) else { continue };
            match function.op(inst) {
                Op::FieldStore(_) => self.fields[field].written = true,
                _ => self.fields[field].read_outside = true,
            }
        }
    }

    fn add_computation(
        &mut self,
        module: &Module,
        function: &Function,
        (computation, order): (Inst, Order),
        epoch: usize,
        assumed: Option<Assumed<'_>>,
    ) {
        for inst in children(function, computation) {
            let (op @ Op::Interval(low, high), &[from, to]) =
                (function.op(inst), function.args(inst))
            else {
                continue;
            };
            let edges = [(low, from), (high, to)].map(|(anchor, bound)| {
                let anchor = if anchor == Anchor::Start { Bound::Start(0) } else { Bound::End(0) };
                level(function, &module.consts, anchor, bound)
            });
            let known = AxisRange::between(
                edges[0].unwrap_or(Bound::Start(0)),
                edges[1].unwrap_or(Bound::End(0)),
            );
            let levels = known.intersect(AxisRange::DOMAIN);
            let start = self.stages.next_key();
            for stage in children(function, inst)
                .into_iter()
                .filter(|&stage| function.op(stage) == Op::Stage)
            {
                self.add_stage(module, function, stage, levels, assumed);
            }
            self.intervals.push(Interval {
                inst,
                computation,
                order,
                levels,
                is_static: edges.iter().all(Option::is_some),
                stages: Stages { start, end: self.stages.next_key() },
                epoch,
                bounds: (op, [from, to].map(|bound| function.resolve(bound))),
            });
        }
    }

    fn add_stage(
        &mut self,
        module: &Module,
        function: &Function,
        inst: Inst,
        levels: AxisRange,
        assumed: Option<Assumed<'_>>,
    ) {
        let Some(&body) = function.regions(inst).first() else {
            self.fault = Some("a stage has a body");
            return;
        };
        let bound = |index: usize| {
            let arg = function.args(inst).get(index);
            arg.and_then(|&arg| function.as_int(&module.consts, arg))
        };
        let [Some(west), Some(east), Some(south), Some(north)] = [0, 1, 2, 3].map(bound) else {
            self.fault = Some("a stage's extent is four constants");
            return;
        };
        let extent = [[west, east], [south, north]];
        let [i, j] =
            extent.map(|[low, high]| AxisRange::between(Bound::Start(low), Bound::End(high)));
        let zone = Zone([i, j, AxisRange::ALL]).with(K, levels);
        let (accesses, definite) = Scanner::new(self, module, function, assumed).scan(body, zone);
        for store in accesses.iter().filter(|access| access.reference.is_store) {
            self.fields[store.reference.field].written = true;
        }
        let interval = self.intervals.next_key();
        self.stages.push(Stage { inst, body, interval, extent, zone, accesses, definite });
    }
}
