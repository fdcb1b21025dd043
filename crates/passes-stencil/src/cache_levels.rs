//! Carries a field's neighbouring levels in scalars through a sweep.
//!
//! A sweep of one stage becomes a loop over the levels inside that stage. The loop carries a window
//! of each field that it uses at several vertical offsets, and loads only the level that enters.
//! The window is filled before the first level. Stores go to memory as well as to the window, so
//! nothing is left to flush, and levels that the sweep does not write are never written.
//!
//! ```before
//! interval.start.end 1, 0 { stage 0, 0, 0, 0 {
//!   %below: f64 = field_load %sum, 0, 0, -1
//!   field_store %sum, 0, 0, 0, %below
//! } }
//! ```
//! ```after
//! interval.start.start 0, 1 { stage 0, 0, 0, 0 {
//!   %first: f64 = field_load.at_k %sum, 0, 0, 0
//!   %last: f64 = for 1, %nk, %first (%k: i64, %below: f64) {
//!     field_store.at_k %sum, 0, 0, %k, %below
//!     yield %below
//!   }
//! } }
//! ```

use std::collections::{BTreeMap, BTreeSet};

use ir_analysis::stencil::{
    Access, AlwaysSet, FieldId, FieldKind, Interval, K, Kernel, Points, Stage, children,
};
use ir_builder::Builder;
use ir_core::{
    Anchor, Axes, Axis, Changed, Diagnostic, ForMode, Inst, Module, Op, OrInternal, Order, Pass,
    PassContext, Position, Value,
};

use crate::edit::{each_kernel, place_of, redirect, variable_for};

/// The most levels of one field that are kept in scalars.
const WIDEST: i64 = 8;

/// Makes sweeps of one stage carry the levels that they use again.
pub struct CacheLevels;

impl Pass for CacheLevels {
    fn name(&self) -> &'static str {
        "cache-levels"
    }

    fn summary(&self) -> &'static str {
        "in a sweep, a field read at vertical offsets is carried in scalars from level to level"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        each_kernel(module, |module, func, kernel| {
            let mut changed = false;
            for interval in kernel.intervals.values().filter(|each| each.order != Order::Parallel) {
                let [stage] = kernel.stages_in(interval.stages) else { continue };
                let windows = find_windows(kernel, stage, interval.order);
                if windows.is_empty() {
                    continue;
                }
                let mut b = Builder::before(module, func, stage.inst);
                let names = kernel.list_names(windows.iter().map(|window| window.field));
                let message = format!("carried from level to level in scalars: {names}");
                context.notes.push(Diagnostic::note("cached", message).at(b.span));
                Sweep { kernel, interval, stage, windows }.rewrite(&mut b)?;
                changed = true;
            }
            if changed {
                // Levels are now absolute, so nothing later could tell.
                let (unset, name) = (kernel.unset_temporaries(), module.funcs[func].label());
                let set =
                    kernel.fields.iter().filter(|(id, it)| it.is_private() && !unset.contains(id));
                for (_, field) in set {
                    context.attach(AlwaysSet { kernel: name.into(), temporary: field.value });
                }
            }
            Ok(changed)
        })
    }
}

/// One column of a field, as a sweep passes along it.
struct Window<'a> {
    field: FieldId,
    accesses: Vec<&'a Access>,
    /// The vertical offsets, from the one that leaves the window to the one that enters.
    offsets: Vec<i64>,
    /// Whether the stage may use or keep what the entering level holds.
    loads_entering: bool,
}

fn find_windows<'a>(kernel: &Kernel, stage: &'a Stage, order: Order) -> Vec<Window<'a>> {
    let mut columns = BTreeMap::<_, Vec<&Access>>::new();
    let mut unsafe_fields = BTreeSet::new();
    for access in &stage.accesses {
        let (reference, field) = (access.reference, &kernel.fields[access.reference.field]);
        let is_fixed = reference.offset[K].is_some() && reference.element.is_some();
        if is_fixed {
            let [i, j, _] = reference.offset;
            columns.entry((reference.field, i, j, reference.element)).or_default().push(access);
        }
        // A temporary loses stores beyond its levels, which a window would keep.
        let may_be_lost = reference.is_store
            && reference.shift()[K] != 0
            && matches!(field.kind, FieldKind::Temporary(_));
        if field.may_alias
            || may_be_lost
            || (!is_fixed && stage.stores().any(|s| s.reference.field == reference.field))
        {
            unsafe_fields.insert(reference.field);
        }
    }
    let columns = columns.into_iter().filter(|((field, ..), _)| !unsafe_fields.contains(field));
    columns.filter_map(|((field, ..), accesses)| window(stage, order, field, accesses)).collect()
}

fn window<'a>(
    stage: &Stage,
    order: Order,
    field: FieldId,
    accesses: Vec<&'a Access>,
) -> Option<Window<'a>> {
    let levels = || accesses.iter().map(|access| access.reference.shift()[K]);
    let (low, high) = (levels().min()?, levels().max()?);
    // A column that only a horizontal region reads may not exist elsewhere.
    let everywhere = Points::from(stage.zone);
    let is_read_everywhere =
        accesses.iter().any(|a| !a.reference.is_store && a.points == everywhere);
    if !(1..WIDEST).contains(&(high - low)) || !is_read_everywhere {
        return None;
    }
    let mut offsets: Vec<i64> = (low..=high).collect();
    if order == Order::Backward {
        offsets.reverse();
    }
    let mut entering = accesses.iter().filter(|a| Some(&a.reference.shift()[K]) == offsets.last());
    let loads_entering =
        entering.any(|a| !a.exposed.is_empty() || !stage.always_stores(&a.reference));
    Some(Window { field, accesses, offsets, loads_entering })
}

struct Sweep<'a> {
    kernel: &'a Kernel,
    interval: &'a Interval,
    stage: &'a Stage,
    windows: Vec<Window<'a>>,
}

impl Sweep<'_> {
    fn rewrite(&self, b: &mut Builder<'_>) -> Result<(), Diagnostic> {
        let body = children(b.function(), self.stage.inst);
        let within = b.function().insts_within(self.stage.body).collect::<Vec<_>>();
        b.go_to(Position::Start(self.stage.body));
        let [low, high] = self.take_levels(b)?;
        let has_levels = b.op(Op::Lt, &[low, high])?;
        b.if_then(has_levels, |b| {
            let reverse = self.interval.order == Order::Backward;
            let (first, back) = if reverse { (high, 1) } else { (low, 0) };
            let mut filled = Vec::new();
            for window in &self.windows {
                for &offset in &window.offsets[..window.offsets.len() - 1] {
                    filled.push(self.load(b, window, first, offset - back)?);
                }
            }
            let mode = ForMode::default().reverse(reverse);
            b.for_range(mode, [low, high], &filled, |b, level, carried| {
                b.named(level, "k");
                self.one_level(b, level, carried, &body, &within)
            })
            .map(drop)
        })
    }

    /// Gives the levels that the interval had, and leaves it a single one.
    fn take_levels(&self, b: &mut Builder<'_>) -> Result<[Value; 2], Diagnostic> {
        let inst = self.interval.inst;
        let (zero, one, size) = (b.i64(0), b.i64(1), b.op(Op::DomainSize(Axis::K), &[])?);
        let (op, mut bounds) = (b.function().op(inst), b.function().args(inst).to_vec());
        if let Op::Interval(low, high) = op {
            for (bound, anchor) in bounds.iter_mut().zip([low, high]) {
                if anchor == Anchor::End {
                    let back = b.op(Op::Min, &[*bound, zero])?;
                    *bound = b.op(Op::Add, &[size, back])?;
                }
            }
        }
        b.function_mut().set_op(inst, Op::Interval(Anchor::Start, Anchor::Start));
        b.function_mut().set_args(inst, &[zero, one]);
        Ok([b.op(Op::Max, &[bounds[0], zero])?, b.op(Op::Min, &[bounds[1], size])?])
    }

    /// Moves the stage's body to the cursor, to run on `level`. Gives the windows for the next.
    fn one_level(
        &self,
        b: &mut Builder<'_>,
        level: Value,
        carried: &[Value],
        body: &[Inst],
        within: &[Inst],
    ) -> Result<Vec<Value>, Diagnostic> {
        let mut carried = carried.iter().copied();
        let mut variables = Vec::new();
        for window in &self.windows {
            let mut values: Vec<_> =
                carried.by_ref().take(window.offsets.len() - 1).map(Some).collect();
            let entering = window.offsets.last().filter(|_| window.loads_entering);
            values.push(entering.map(|&offset| self.load(b, window, level, offset)).transpose()?);
            let field = &self.kernel.fields[window.field];
            let made = values.into_iter().map(|first| variable_for(b, field, first));
            variables.push(made.collect::<Result<Vec<_>, _>>()?);
        }
        body.iter().for_each(|&inst| b.place(inst));

        for (window, variables) in self.windows.iter().zip(&variables) {
            for access in &window.accesses {
                let slot = access.reference.shift()[K].abs_diff(window.offsets[0]);
                use_window(b, access, variables[slot as usize])?;
            }
        }
        within.iter().try_for_each(|&inst| make_absolute(b, inst, level))?;
        variables.iter().flat_map(|window| &window[1..]).map(|&variable| b.load(variable)).collect()
    }

    fn load(
        &self,
        b: &mut Builder<'_>,
        window: &Window<'_>,
        level: Value,
        offset: i64,
    ) -> Result<Value, Diagnostic> {
        let mut place = place_of(b.function(), window.accesses[0].inst);
        place[self.kernel.fields[window.field].ty.axes.count()] = level_at(b, level, offset)?;
        b.op(Op::FieldLoad(Axes::K), &place)
    }
}

fn use_window(b: &mut Builder<'_>, access: &Access, variable: Value) -> Result<(), Diagnostic> {
    match b.function().args(access.inst).last() {
        Some(&value) if access.reference.is_store => {
            b.at(Position::Before(access.inst), |b| b.store(variable, value))
        }
        _ => {
            redirect(b.function_mut(), access.inst, variable);
            Ok(())
        }
    }
}

/// Makes an instruction that goes by the stage's level go by `level`.
fn make_absolute(b: &mut Builder<'_>, inst: Inst, level: Value) -> Result<(), Diagnostic> {
    let absolute = match b.function().op(inst) {
        Op::Position(Axis::K) => {
            b.function_mut().replace_inst(inst, &[level]);
            return Ok(());
        }
        Op::FieldLoad(Axes::NONE) => Op::FieldLoad(Axes::K),
        Op::FieldStore(Axes::NONE) => Op::FieldStore(Axes::K),
        _ => return Ok(()),
    };
    let args = b.function().args(inst).to_vec();
    let axes = b.module.types.as_field(b.ty(args[0])).or_internal("an access names a field")?.axes;
    if axes.contains(Axis::K) {
        let offset = b
            .function()
            .as_int(&b.module.consts, args[axes.count()])
            .or_internal("an offset is a constant")?;
        let index = b.at(Position::Before(inst), |b| level_at(b, level, offset))?;
        b.function_mut().args_mut(inst)[axes.count()] = index;
        b.function_mut().set_op(inst, absolute);
    }
    Ok(())
}

fn level_at(b: &mut Builder<'_>, level: Value, offset: i64) -> Result<Value, Diagnostic> {
    let step = b.i64(offset);
    if offset == 0 { Ok(level) } else { b.op(Op::Add, &[level, step]) }
}
