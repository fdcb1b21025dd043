//! Lowers stencils to plain loops and pointers for a CPU.
//!
//! `plan` groups the stages into nests, `tile`, `untiled`, `row` and `strips` write their loops,
//! `scratch` holds the temporaries, and `view` turns field accesses into addresses. `packed` and
//! `transposed` are for C-ordered arrays. The kernel is built anew, with the parameters that [`lowered_params`] lists.

mod arguments;
mod code;
mod packed;
mod plan;
mod report;
mod row;
mod scratch;
mod strips;
mod tile;
mod traffic;
mod transposed;
mod untiled;
mod view;

use ir_analysis::stencil::{
    AxisRange, Bound, FieldId, FieldKind, IntervalId, Intervals, K, Kernel, Points,
    PositionDependent, Predication, Reference, Stage, StageId, Stages, cost, hoist_loose_code,
    lowered_params,
};
use ir_builder::{Builder, ValueMap};
use ir_core::{
    Anchor, Changed, Diagnostic, Effects, EntityRef, Func, Function, Inst, Module, Op, OrInternal,
    Order, Pass, PassContext, Position, PrimaryMap, SecondaryMap, Target, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::code::{Code, IndexRange, Open};
use self::plan::{Nest, Planner};
use self::view::{FieldAccess, Point, View};

/// Less work than this, in the units of [`cost`], takes about as long as waking threads does.
const LEAST_SHARED_WORK: u64 = 400_000;

/// Which arrays a lowered kernel is fast on. It is right on all of them, but for `Unit` and `UnitK`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Strides {
    /// All the versions below, chosen between at each call.
    #[default]
    Both,
    /// Only the version with vectors along I. The caller promises a stride of 1 along I for every field that
    /// has more than one index there; the stride that it passes is ignored.
    Unit,
    /// Only the version with vectors along K, as for C-ordered arrays. The caller promises the same
    /// of the strides along K.
    UnitK,
    /// Only the scalar version, for any strides.
    Any,
}

/// Leaves no field and no stencil operation.
#[derive(Clone, Copy, Debug, Default)]
pub struct LowerStencils(pub Strides);

impl Pass for LowerStencils {
    fn name(&self) -> &'static str {
        "lower-stencils"
    }

    fn summary(&self) -> &'static str {
        "stencils are tiled loops over pointers, with temporaries in small rolling buffers"
    }

    fn check_guarantee(&self, module: &Module, _: Target) -> Result<(), Diagnostic> {
        ir_core::guarantee::no_inst(module, "still holds a stencil operation", |function, inst| {
            let op = function.op(inst);
            matches!(op, Op::Computation(_) | Op::Temporary | Op::FieldLoad(_) | Op::FieldStore(_))
        })
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let kernels: Vec<Func> =
            module.entry_points().filter(|&func| is_stencil(module, func)).collect();
        for &func in &kernels {
            lower(module, func, self.0, &mut context.notes)?;
        }
        Ok(Changed::from(!kernels.is_empty()))
    }
}

fn is_stencil(module: &Module, func: Func) -> bool {
    let function = &module.funcs[func];
    let is_kernel =
        function.entry.as_ref().is_some_and(|entry| entry.stage == ir_core::Stage::Kernel);
    let needs_domain = |op| matches!(op, Op::Computation(_) | Op::Temporary | Op::DomainSize(_));
    is_kernel
        && (function
            .params()
            .iter()
            .any(|&param| module.types.as_field(function.ty(param)).is_some())
            || function.all_insts().any(|inst| needs_domain(function.op(inst))))
}

fn lower(
    module: &mut Module,
    func: Func,
    strides: Strides,
    notes: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let (kernel, params) = (Kernel::of(module, func)?, lowered_params(module, func));
    let old = &mut module.funcs[func];
    hoist_loose_code(old, &kernel);
    let mut new = Function::new("");
    (new.name, new.result, new.entry, new.span) =
        (old.name.clone(), old.result, old.entry.clone(), old.span);
    let start = Position::End(new.body());
    let old = std::mem::replace(old, new);
    let original = module.funcs.push(old);

    let mut lowering = Lowering::new(Builder::new(module, func, start), original, &kernel, strides);
    let lowered = lowering.declare_parameters(&params).and_then(|()| lowering.body(notes));
    module.funcs[func].resolve_aliases();
    module.retain_funcs(|func| func != original);
    lowered
}

/// One of the ways in which the loops are written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    UnitI,
    UnitK,
    Strided,
}

impl Version {
    /// The axis along which neighbouring points are neighbours in memory.
    fn unit_axis(self) -> Option<usize> {
        match self {
            Version::UnitI => Some(0),
            Version::UnitK => Some(K),
            Version::Strided => None,
        }
    }
}

struct Lowering<'a> {
    code: Code<'a>,
    /// The kernel as it was, which `kernel` describes.
    original: Func,
    kernel: &'a Kernel,
    strides: Strides,
    /// What stands for each value of the original. A field's index stands for the field.
    copies: ValueMap,
    sizes: [Value; 3],
    /// For each field, once it has memory.
    views: SecondaryMap<FieldId, Option<View>>,
    /// The arguments that the tile in hand keeps transposed copies of, with their own views.
    originals: FxHashMap<FieldId, View>,
    /// For each field, the places that may be read before they are set.
    unset: PrimaryMap<FieldId, Points>,
    /// For each field, whether anything reads it.
    is_loaded: PrimaryMap<FieldId, bool>,
    /// For each stage, the operation that keeps it from running in vector lanes.
    obstacles: PrimaryMap<StageId, Option<Op>>,
    /// The `if`s that are known to go one way in the code that is being copied.
    known_ways: FxHashMap<Inst, bool>,
    /// The levels of each interval.
    levels: FxHashMap<IntervalId, IndexRange>,
}

impl<'a> Lowering<'a> {
    fn new(mut b: Builder<'a>, original: Func, kernel: &'a Kernel, strides: Strides) -> Self {
        let mut copies = ValueMap::new();
        for (id, field) in &kernel.fields {
            copies.insert(field.value, b.i64(id.as_u32().into()));
        }
        let mut unset = SecondaryMap::<FieldId, Vec<_>>::new();
        for flow in kernel.flows() {
            unset[kernel.access(flow.load).reference.field].extend_from_slice(flow.unset.zones());
        }
        let mut is_loaded: PrimaryMap<FieldId, bool> =
            kernel.fields.values().map(|field| field.read_outside).collect();
        for load in kernel.stages.values().flat_map(|stage| stage.loads()) {
            is_loaded[load.reference.field] = true;
        }
        let (function, dependent) =
            (&b.module.funcs[original], PositionDependent::of(&b.module.funcs[original]));
        let obstacle =
            |stage| Predication::of(b.module, function, kernel, stage, &dependent).obstacle;
        Lowering {
            obstacles: kernel.stages.values().map(obstacle).collect(),
            known_ways: FxHashMap::default(),
            is_loaded,
            sizes: [b.i64(0); 3],
            code: Code { b },
            original,
            kernel,
            strides,
            copies,
            views: SecondaryMap::new(),
            originals: FxHashMap::default(),
            unset: kernel.fields.keys().map(|id| unset[id].iter().copied().collect()).collect(),
            levels: FxHashMap::default(),
        }
    }

    fn body(&mut self, notes: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        let (kernel, planner) = (self.kernel, Planner::new(self.kernel));
        let mut epochs: Vec<Intervals> = Vec::new();
        for (id, interval) in &kernel.intervals {
            match epochs.last_mut() {
                Some(last) if kernel.intervals[last.start].epoch == interval.epoch => {
                    *last = last.through(Intervals::single(id))
                }
                _ => epochs.push(Intervals::single(id)),
            }
        }
        let nests: Vec<Vec<Nest>> = epochs.iter().map(|&epoch| planner.nests(epoch)).collect();
        self.report(&nests, notes);
        for (field, uses) in self.whole_temporaries(&nests) {
            self.views[field] = Some(self.allocate_whole(field, &uses)?);
        }

        // All the computations of an epoch are written where its last one stood.
        let mut waiting = epochs.into_iter().zip(&nests).peekable();
        let original = &self.code.b.module.funcs[self.original];
        for inst in original.insts(original.body()).collect::<Vec<_>>() {
            let is_last =
                |(epoch, _): &(Intervals, _)| kernel.intervals[epoch.last()].computation == inst;
            if let Some((epoch, nests)) = waiting.next_if(is_last) {
                epoch.iter().try_for_each(|interval| self.find_levels(interval))?;
                self.versions(nests)?;
            } else if !matches!(
                self.code.b.module.funcs[self.original].op(inst),
                Op::Computation(_) | Op::Temporary
            ) {
                self.copy(&[inst], &mut Point::new(self.sizes, None))?;
            }
        }
        Ok(())
    }

    /// The temporaries in use that live in no tile, with their references and those's stages.
    fn whole_temporaries(&self, nests: &[Vec<Nest>]) -> Vec<(FieldId, Vec<(StageId, Reference)>)> {
        let tilings = nests.iter().flatten().filter_map(|nest| nest.tiling.as_ref());
        let local: FxHashSet<FieldId> =
            tilings.flat_map(|tiling| tiling.locals.keys().copied()).collect();
        let mut whole = Vec::new();
        for ((id, field), uses) in self.kernel.fields.iter().zip(self.kernel.uses().values()) {
            let is_used = field.read_outside || !uses.is_empty();
            if matches!(field.kind, FieldKind::Temporary(_)) && is_used && !local.contains(&id) {
                whole.push((
                    id,
                    uses.iter().map(|&(stage, access)| (stage, access.reference)).collect(),
                ));
            }
        }
        whole
    }

    fn find_levels(&mut self, interval: IntervalId) -> Result<(), Diagnostic> {
        let original = &self.code.b.module.funcs[self.original];
        let inst = self.kernel.intervals[interval].inst;
        let (Op::Interval(low, high), &[from, to]) = (original.op(inst), original.args(inst))
        else {
            return Err(Diagnostic::internal("an interval has two bounds"));
        };
        let [low, high] = [(low, from), (high, to)].map(|(anchor, bound)| {
            let bound = self.code.b.mapped(self.original, bound, &self.copies);
            if anchor == Anchor::Start {
                return bound;
            }
            let back = self.code.min(bound, 0);
            self.code.add(self.sizes[K], back)
        });
        let levels =
            IndexRange { low: self.code.max(low, 0), high: self.code.min(high, self.sizes[K]) };
        self.levels.insert(interval, levels);
        Ok(())
    }

    fn versions(&mut self, nests: &[Nest]) -> Result<(), Diagnostic> {
        let stages = nests.iter().flat_map(|nest| self.kernel.stages_in(nest.stages));
        let used: FxHashSet<FieldId> =
            stages.flat_map(|stage| &stage.accesses).map(|access| access.reference.field).collect();
        let versions: &[Version] = match self.strides {
            Strides::Both => &[Version::UnitI, Version::UnitK, Version::Strided],
            Strides::Unit => &[Version::UnitI],
            Strides::UnitK => &[Version::UnitK],
            Strides::Any => &[Version::Strided],
        };
        self.first_that_fits(nests, versions, &used)
    }

    /// Runs the first version whose promise the arguments in use keep, or else the last.
    fn first_that_fits(
        &mut self,
        nests: &[Nest],
        versions: &[Version],
        used: &FxHashSet<FieldId>,
    ) -> Result<(), Diagnostic> {
        let (&version, others) = versions.split_first().or_internal("there is a version")?;
        let mut conditions = Vec::new();
        for (field, view) in self.views.iter().filter(|_| !others.is_empty()) {
            let argument = view.as_ref().filter(|view| used.contains(&field) && !view.is_temporary);
            let stride = argument.and_then(|view| view.strides[version.unit_axis()?]);
            conditions.extend(stride.map(|stride| self.code.test(Op::Eq, stride, 1)));
        }
        let Some(fits) = self.code.all(conditions) else { return self.nests(nests, version) };
        let (branch, after) = (self.code.b.raw(Op::If, &[fits], &[]), self.code.b.position());
        for choice in [&[version], others] {
            let region = self.code.b.function_mut().add_region(branch);
            self.code.b.go_to(Position::End(region));
            self.first_that_fits(nests, choice, used)?;
            self.code.b.raw(Op::Yield, &[], &[]);
        }
        self.code.b.go_to(after);
        Ok(())
    }

    fn nests(&mut self, nests: &[Nest], version: Version) -> Result<(), Diagnostic> {
        let views = self.views.clone();
        if let Some(axis) = version.unit_axis() {
            let one = self.code.b.i64(1);
            for view in self.views.values_mut().flatten().filter(|view| !view.is_temporary) {
                view.strides[axis] = view.strides[axis].and(Some(one));
            }
        }
        for nest in nests {
            self.code.b.span = self.code.b.module.funcs[self.original]
                .inst_span(self.kernel.stages[nest.stages.start].inst);
            match &nest.tiling {
                Some(tiling) if !self.keeps_to_edges(tiling) => self.tiled(tiling, version)?,
                _ => self.untiled(nest.stages, version)?,
            }
        }
        self.views = views;
        Ok(())
    }

    /// Begins code that runs only if an interval has this level of the domain.
    fn open_if_on(&mut self, interval: IntervalId, level: Value) -> Open {
        let data = &self.kernel.intervals[interval];
        if data.is_static && data.levels.contains(AxisRange::DOMAIN) {
            return self.code.open_if([]);
        }
        let conditions = self.code.holds(self.levels[&interval], level);
        self.code.open_if(conditions)
    }

    /// The part of a span that lies in a range.
    fn clip(&mut self, mut span: IndexRange, axis: usize, range: AxisRange) -> IndexRange {
        let index = |code: &mut Code<'_>, edge| match edge {
            Bound::Start(offset) => code.b.i64(offset),
            Bound::End(offset) => code.add(self.sizes[axis], offset),
        };
        for edge in range.low_bounds() {
            let low = index(&mut self.code, edge);
            span.low = self.code.max(span.low, low);
        }
        for edge in range.high_bounds() {
            let high = index(&mut self.code, edge);
            span.high = self.code.min(span.high, high);
        }
        span
    }

    /// The part of a span in which a stage has anything to do.
    fn clip_to_stage(&mut self, span: IndexRange, axis: usize, stage: StageId) -> IndexRange {
        self.clip(span, axis, self.active(stage, axis))
    }

    fn active(&self, stage: StageId, axis: usize) -> AxisRange {
        let stage = &self.kernel.stages[stage];
        stage.active().unwrap_or(stage.zone).0[axis]
    }

    /// Whether a stage has only a few indices along an axis, on any domain.
    fn is_short(&self, stage: StageId, axis: usize) -> bool {
        self.active(stage, axis).short().is_some()
    }

    /// Whether a stage runs down each column in one go, in the versions where K is innermost.
    fn runs_by_column(&self, stage: StageId) -> bool {
        let interval = self.kernel.interval_of(stage);
        interval.order == Order::Parallel
            && interval.levels.short().is_none()
            && self.originals.is_empty()
    }

    /// Whether some stages have enough to do along these axes to repay starting threads.
    fn repays_threads(&mut self, stages: Stages, axes: &[usize]) -> Value {
        let function = &self.code.b.module.funcs[self.original];
        let wide = stages.iter().filter(|&id| axes.iter().all(|&axis| !self.is_short(id, axis)));
        let of_stage = |stage: &Stage| {
            cost::of_region(function, stage.body) + cost::STORE * stage.stores().count() as u64
        };
        let per_point: u64 = wide.map(|id| of_stage(&self.kernel.stages[id])).sum();
        let one = self.code.b.i64(1);
        let points = axes.iter().fold(one, |points, &axis| self.code.mul(points, self.sizes[axis]));
        self.code.test(Op::Gt, points, (LEAST_SHARED_WORK / per_point.max(1)) as i64)
    }

    fn view(&self, field: FieldId) -> Result<&View, Diagnostic> {
        self.views[field].as_ref().or_internal("a field has memory where it is used")
    }

    /// Copies instructions of the original to the cursor, as they run at a point.
    fn copy(&mut self, insts: &[Inst], point: &mut Point) -> Result<(), Diagnostic> {
        let mut copied = Vec::new();
        for &inst in insts {
            let copy = self.code.b.copy_inst(self.original, inst, &mut self.copies);
            let function = self.code.b.function();
            let within = |function: &Function, outer: Inst| -> Vec<Inst> {
                let inner =
                    function.regions(outer).iter().flat_map(|&own| function.insts_within(own));
                [outer].into_iter().chain(inner).collect()
            };
            let copies = within(function, copy);
            for (original, &copy) in
                within(&self.code.b.module.funcs[self.original], inst).iter().zip(&copies)
            {
                if let Some(&way) = self.known_ways.get(original) {
                    self.code.b.function_mut().args_mut(copy)[0] = self.code.b.bool(way);
                }
            }
            copied.extend(copies);
        }
        let after = self.code.b.position();
        for inst in copied {
            match self.code.b.function().op(inst) {
                Op::DomainSize(axis) => {
                    self.code.b.function_mut().replace_inst(inst, &[self.sizes[axis as usize]])
                }
                Op::Position(axis) => {
                    self.code.b.function_mut().replace_inst(inst, &[point.at[axis as usize]])
                }
                Op::FieldLoad(absolute) | Op::FieldStore(absolute) => {
                    let number = self.code.known(self.code.b.function().args(inst)[0]);
                    let field =
                        FieldId::new(number.or_internal("an access names a field")? as usize);
                    let view = self.view(field)?.clone();
                    let access = FieldAccess::read(
                        &self.code,
                        inst,
                        field,
                        &self.kernel.fields[field].ty,
                        absolute,
                    )?;
                    point.lower(&mut self.code, &view, &access)?;
                }
                op => debug_assert!(!op.effects().intersects(Effects::POSITIONAL)),
            }
        }
        self.code.b.go_to(after);
        Ok(())
    }
}
