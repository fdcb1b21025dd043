//! Lowers stencils to plain loops and pointers for a CPU.
//!
//! `plan` groups the stages into nests, `tile`, `row`, `strips` and `lanes` write their loops, `scratch`
//! holds the temporaries, and `view` turns field accesses into addresses. The kernel is built anew,
//! with the parameters that [`lowered_params`] lists.

mod arguments;
mod code;
mod group;
mod lanes;
mod plan;
mod report;
mod row;
mod scratch;
mod strips;
mod tile;
mod traffic;
mod view;

use std::ops::Range;

use ir_analysis::stencil::{Edge, FieldKind, K, Kernel, Points, Stretch, Touch, lowered_params};
use ir_builder::{Builder, ValueMap};
use ir_core::{
    Anchor, Changed, Diagnostic, Effects, ForMode, Func, Function, Inst, Module, Op, Order, Pass,
    PassContext, Position, Target, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::code::{Code, Open, Span};
use self::plan::{Nest, Planner};
use self::view::{FieldAccess, Point, View};
use crate::edit::hoist_loose_code;
use crate::placed::Placed;
use crate::speculation::Speculation;

/// Which arrays a lowered kernel is fast on. It is right on all of them, but for `Unit`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Strides {
    /// Both versions, chosen between at each call.
    #[default]
    Both,
    /// Only the vectorised version. The caller promises a stride of 1 along I for every field that
    /// has more than one index there; the stride that it passes is ignored.
    Unit,
    /// Only the version for any strides.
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
    let (kernel, params) = (Kernel::of(module, func), lowered_params(module, func));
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

/// One of the two ways in which the loops are written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    UnitI,
    Strided,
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
    views: Vec<Option<View>>,
    /// For each field, the places that may be read before they are set.
    unset: Vec<Points>,
    /// For each field, whether anything reads it.
    is_loaded: Vec<bool>,
    /// For each stage.
    speculations: Vec<Speculation>,
    /// The levels of each interval.
    levels: FxHashMap<usize, Span>,
}

impl<'a> Lowering<'a> {
    fn new(mut b: Builder<'a>, original: Func, kernel: &'a Kernel, strides: Strides) -> Self {
        let mut copies = ValueMap::new();
        (0..)
            .zip(&kernel.fields)
            .for_each(|(index, field)| copies.insert(field.value, b.i64(index)));
        let mut unset = vec![Vec::new(); kernel.fields.len()];
        for flow in kernel.flows() {
            unset[kernel.access(flow.load).touch.field].extend_from_slice(flow.unset.zones());
        }
        let mut is_loaded: Vec<bool> =
            kernel.fields.iter().map(|field| field.read_outside).collect();
        for load in kernel.stages.iter().flat_map(|stage| stage.loads()) {
            is_loaded[load.touch.field] = true;
        }
        let (function, placed) = (&b.module.funcs[original], Placed::of(&b.module.funcs[original]));
        let speculation = |stage| Speculation::of(b.module, function, kernel, stage, &placed);
        Lowering {
            speculations: kernel.stages.iter().map(speculation).collect(),
            is_loaded,
            sizes: [b.i64(0); 3],
            code: Code { b },
            original,
            kernel,
            strides,
            copies,
            views: vec![None; kernel.fields.len()],
            unset: unset.into_iter().map(Points::from_iter).collect(),
            levels: FxHashMap::default(),
        }
    }

    fn body(&mut self, notes: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        let (kernel, planner) = (self.kernel, Planner::new(self.kernel));
        let mut epochs: Vec<Range<usize>> = Vec::new();
        for of_epoch in kernel.intervals.chunk_by(|a, b| a.epoch == b.epoch) {
            let start = epochs.last().map_or(0, |epoch| epoch.end);
            epochs.push(start..start + of_epoch.len());
        }
        let nests: Vec<Vec<Nest>> =
            epochs.iter().map(|epoch| planner.nests(epoch.clone())).collect();
        self.report(&nests, notes);
        for (field, uses) in self.whole_temporaries(&nests) {
            self.views[field] = Some(self.allocate_whole(field, &uses)?);
        }

        // All the computations of an epoch are written where its last one stood.
        let mut waiting = epochs.into_iter().zip(&nests).peekable();
        let original = &self.code.b.module.funcs[self.original];
        for inst in original.insts(original.body()).collect::<Vec<_>>() {
            let is_last = |(epoch, _): &(Range<usize>, _)| {
                kernel.intervals[epoch.end - 1].computation == inst
            };
            if let Some((epoch, nests)) = waiting.next_if(is_last) {
                epoch.for_each(|interval| self.find_levels(interval));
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

    /// The temporaries in use that live in no tile, with their touches and those's stages.
    fn whole_temporaries(&self, nests: &[Vec<Nest>]) -> Vec<(usize, Vec<(usize, Touch)>)> {
        let tilings = nests.iter().flatten().filter_map(|nest| nest.tiling.as_ref());
        let local: FxHashSet<usize> =
            tilings.flat_map(|tiling| tiling.locals.keys().copied()).collect();
        let mut whole = Vec::new();
        for (index, (field, uses)) in self.kernel.fields.iter().zip(self.kernel.uses()).enumerate()
        {
            let is_used = field.read_outside || !uses.is_empty();
            if matches!(field.kind, FieldKind::Temporary(_)) && is_used && !local.contains(&index) {
                whole.push((
                    index,
                    uses.iter().map(|&(stage, access)| (stage, access.touch)).collect(),
                ));
            }
        }
        whole
    }

    fn find_levels(&mut self, index: usize) {
        let original = &self.code.b.module.funcs[self.original];
        let inst = self.kernel.intervals[index].inst;
        let (Op::Interval(low, high), &[from, to]) = (original.op(inst), original.args(inst))
        else {
            return;
        };
        let [low, high] = [(low, from), (high, to)].map(|(anchor, bound)| {
            let bound = self.code.b.mapped(self.original, bound, &self.copies);
            if anchor == Anchor::Start {
                return bound;
            }
            let back = self.code.min(bound, 0);
            self.code.add(self.sizes[K], back)
        });
        let levels = Span { low: self.code.max(low, 0), high: self.code.min(high, self.sizes[K]) };
        self.levels.insert(index, levels);
    }

    fn versions(&mut self, nests: &[Nest]) -> Result<(), Diagnostic> {
        let stages = nests.iter().flat_map(|nest| &self.kernel.stages[nest.stages.clone()]);
        let used: FxHashSet<usize> =
            stages.flat_map(|stage| &stage.accesses).map(|access| access.touch.field).collect();
        let mut conditions = Vec::new();
        for view in self
            .views
            .iter()
            .enumerate()
            .filter(|(field, _)| used.contains(field))
            .filter_map(|(_, view)| view.as_ref())
        {
            if let (Some(stride), false, Strides::Both) =
                (view.strides[0], view.is_temporary, self.strides)
            {
                conditions.push(self.code.test(Op::Eq, stride, 1));
            }
        }
        let Some(is_unit) = self.code.all(conditions) else {
            return self.nests(
                nests,
                if self.strides == Strides::Any { Version::Strided } else { Version::UnitI },
            );
        };
        let (branch, after) = (self.code.b.raw(Op::If, &[is_unit], &[]), self.code.b.position());
        for version in [Version::UnitI, Version::Strided] {
            let region = self.code.b.function_mut().add_region(branch);
            self.code.b.go_to(Position::End(region));
            self.nests(nests, version)?;
            self.code.b.raw(Op::Yield, &[], &[]);
        }
        self.code.b.go_to(after);
        Ok(())
    }

    fn nests(&mut self, nests: &[Nest], version: Version) -> Result<(), Diagnostic> {
        let views = self.views.clone();
        if version == Version::UnitI {
            let one = self.code.b.i64(1);
            self.views
                .iter_mut()
                .flatten()
                .for_each(|view| view.strides[0] = view.strides[0].and(Some(one)));
        }
        for nest in nests {
            self.code.b.span = self.code.b.module.funcs[self.original]
                .inst_span(self.kernel.stages[nest.stages.start].inst);
            match &nest.tiling {
                Some(tiling) => self.tiled(nest.stages.clone(), tiling, version)?,
                None => self.plane_by_plane(nest.stages.clone(), version)?,
            }
        }
        self.views = views;
        Ok(())
    }

    /// Runs stages of one interval in just the order that defines their meaning.
    fn plane_by_plane(&mut self, stages: Range<usize>, version: Version) -> Result<(), Diagnostic> {
        let interval = self.kernel.stages[stages.start].interval;
        let mode =
            ForMode::default().reverse(self.kernel.intervals[interval].order == Order::Backward);
        let (levels, k) = self.code.open_for(mode, self.levels[&interval], "k");
        for stage in stages {
            let [along_i, along_j] = [0, 1].map(|axis| {
                let domain = self.code.span(0, self.sizes[axis]);
                let extent = self.code.widened(domain, self.kernel.stages[stage].extent[axis]);
                self.clip_to_stage(extent, axis, stage)
            });
            let (rows, j) = self.code.open_for(ForMode::default().parallel(true), along_j, "j");
            self.row(stage, [j, j, k], 0, along_i, version)?;
            self.code.close(rows);
        }
        self.code.close(levels);
        Ok(())
    }

    /// Begins code that runs only if an interval has this level of the domain.
    fn open_if_on(&mut self, interval: usize, level: Value) -> Open {
        let data = &self.kernel.intervals[interval];
        if data.is_static && data.levels.contains(Stretch::DOMAIN) {
            return self.code.open_if([]);
        }
        let conditions = self.code.holds(self.levels[&interval], level);
        self.code.open_if(conditions)
    }

    /// The part of a span that lies in a stretch.
    fn clip(&mut self, mut span: Span, axis: usize, stretch: Stretch) -> Span {
        let index = |code: &mut Code<'_>, edge| match edge {
            Edge::Start(offset) => code.b.i64(offset),
            Edge::End(offset) => code.add(self.sizes[axis], offset),
        };
        for edge in stretch.low_edges() {
            let low = index(&mut self.code, edge);
            span.low = self.code.max(span.low, low);
        }
        for edge in stretch.high_edges() {
            let high = index(&mut self.code, edge);
            span.high = self.code.min(span.high, high);
        }
        span
    }

    /// The part of a span in which a stage has anything to do.
    fn clip_to_stage(&mut self, span: Span, axis: usize, stage: usize) -> Span {
        let stage = &self.kernel.stages[stage];
        self.clip(span, axis, stage.active().unwrap_or(stage.zone).0[axis])
    }

    fn view(&self, field: usize) -> Result<&View, Diagnostic> {
        let view = self.views.get(field).and_then(Option::as_ref);
        view.ok_or_else(|| Diagnostic::error("internal", "a field is used where it has no memory"))
    }

    /// Copies instructions of the original to the cursor, as they run at a point.
    fn copy(&mut self, insts: &[Inst], point: &mut Point) -> Result<(), Diagnostic> {
        let mut copied = Vec::new();
        for &inst in insts {
            let copy = self.code.b.copy_inst(self.original, inst, &mut self.copies);
            let function = self.code.b.function();
            copied.push(copy);
            copied
                .extend(function.regions(copy).iter().flat_map(|&own| function.insts_within(own)));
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
                    let field = self
                        .code
                        .known(self.code.b.function().args(inst)[0])
                        .map_or(usize::MAX, |field| field as usize);
                    let view = self.view(field)?.clone();
                    let access = FieldAccess::read(
                        &self.code,
                        inst,
                        field,
                        &self.kernel.fields[field].ty,
                        absolute,
                    );
                    point.lower(&mut self.code, &view, &access)?;
                }
                op => debug_assert!(!op.effects().intersects(Effects::POSITIONAL)),
            }
        }
        self.code.b.go_to(after);
        Ok(())
    }
}
