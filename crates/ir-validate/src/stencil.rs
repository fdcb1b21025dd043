//! Where stencil operations may stand, and that the points of a stage are independent.

use ir_core::{
    Axes, Axis, Diagnostic, Effects, ExternalEffects, FieldType, Func, Function, Inst, Module, Op,
    Order, SecondaryMap, Site, Stage, Value, ValueDef,
};
use rustc_hash::FxHashMap;

use crate::races::{Use, Uses};
use crate::{Checked, Report, ensure};

/// The largest offset or extent, so that index arithmetic cannot overflow.
const FARTHEST: i64 = 1 << 20;

/// In `order`, callees come before their callers.
pub fn check(module: &Module, order: &[Func], report: &mut Report) {
    let has_fields = module.types.iter().any(|ty| module.types.as_field(ty).is_some());
    if !has_fields && !module.funcs.values().any(|function| function.may_contain(is_stencil)) {
        return;
    }
    let barred = &barred_from_stages(module, order);
    for (func, function) in module.funcs.iter() {
        Checker { module, func, function, barred }.check(report);
    }
}

fn is_stencil(op: Op) -> bool {
    op.effects().intersects(Effects::POSITIONAL)
        || matches!(
            op,
            Op::Computation(_) | Op::Interval(..) | Op::Stage | Op::Temporary | Op::DomainSize(_)
        )
}

/// Whether an operation reaches beyond its own point, whatever its operands are.
fn is_shared(op: Op) -> bool {
    let shared = Effects::WRITES | Effects::SYNCHRONIZES | Effects::CONVERGENT;
    match op {
        Op::Store | Op::StoreAt => false,
        Op::Scratch => true,
        Op::CallExternal(_, effects) => effects != ExternalEffects::Pure,
        _ => op.effects().intersects(shared),
    }
}

/// The functions that do, or call one that does, what a stage may not.
fn barred_from_stages(module: &Module, order: &[Func]) -> SecondaryMap<Func, bool> {
    let mut barred = SecondaryMap::new();
    for &func in order {
        let function = &module.funcs[func];
        let is_global = |root| matches!(function.def(root), ValueDef::Global(_));
        barred[func] = function.all_insts().any(|inst| {
            matches!(function.op(inst), Op::Call(callee) if barred[callee])
                || is_shared(function.op(inst))
                || written_roots(module, function, inst).any(is_global)
        });
    }
    barred
}

/// The variables, globals and parameters that an instruction may write through or pass on.
fn written_roots<'a>(
    module: &'a Module,
    function: &'a Function,
    inst: Inst,
) -> impl Iterator<Item = Value> + 'a {
    let only_reads =
        matches!(function.op(inst), Op::Load | Op::LoadAt | Op::Access | Op::ArrayLength);
    let is_writable = move |arg: &Value| {
        let pointer = module.types.as_pointer(function.ty(*arg));
        !only_reads && pointer.is_some_and(|pointer| pointer.access.can_write())
    };
    function.args(inst).iter().copied().filter(is_writable).map(|mut pointer| {
        while let Some(step) = function.def_inst(pointer).filter(|&i| function.op(i) == Op::Access)
        {
            pointer = function.args(step)[0];
        }
        pointer
    })
}

struct Checker<'a> {
    module: &'a Module,
    func: Func,
    function: &'a Function,
    barred: &'a SecondaryMap<Func, bool>,
}

impl Checker<'_> {
    fn check(&self, report: &mut Report) {
        let function = self.function;
        let mut is_well_placed = report.check(Site::Func(self.func), self.check_params());
        for inst in function.all_insts() {
            let checked = self.check_place(inst).and_then(|()| self.check_fields(inst));
            is_well_placed &= report.check(Site::Inst(self.func, inst), checked);
        }
        if is_well_placed {
            let stages = function.all_insts().filter(|&inst| function.op(inst) == Op::Stage);
            stages.for_each(|stage| self.check_stage(stage, report));
        }
    }

    fn check_params(&self) -> Checked {
        let takes_field = self.function.params().iter().any(|&param| self.field(param).is_some());
        ensure!(self.is_kernel() || !takes_field, "field-use", "only a kernel takes fields");
        Ok(())
    }

    fn is_kernel(&self) -> bool {
        self.function.entry.as_ref().is_some_and(|entry| entry.stage == Stage::Kernel)
    }

    fn field(&self, value: Value) -> Option<&FieldType> {
        self.module.types.as_field(self.function.ty(value))
    }

    fn name(&self, field: Value) -> &str {
        self.function.value_name(field).map_or("unnamed", |name| name)
    }

    fn constant(&self, value: Value) -> Option<i64> {
        self.function.as_int(&self.module.consts, value)
    }

    fn near_constant(&self, value: Value) -> Option<i64> {
        self.constant(value).filter(|constant| (-FARTHEST..=FARTHEST).contains(constant))
    }

    fn is_in_stage(&self, inst: Inst) -> bool {
        self.function.ancestors(inst).any(|outer| self.function.op(outer) == Op::Stage)
    }

    fn check_place(&self, inst: Inst) -> Checked {
        let function = self.function;
        let (op, around) = (function.op(inst), function.ancestors(inst).next());
        let around = around.map(|owner| function.op(owner));
        let (fits, place) = match op {
            Op::Computation(_) | Op::Temporary => {
                (self.is_kernel() && around.is_none(), "directly in a kernel's body")
            }
            Op::Interval(..) => (matches!(around, Some(Op::Computation(_))), "in a computation"),
            Op::Stage => (matches!(around, Some(Op::Interval(..))), "in an interval"),
            Op::Position(_) => (self.is_in_stage(inst), "in a stage"),
            Op::DomainSize(_) => (self.is_kernel(), "in a kernel"),
            _ => (
                !matches!(around, Some(Op::Computation(_) | Op::Interval(..)))
                    || op == Op::Yield
                    || op.effects().is_pure(),
                "in a stage or outside all computations",
            ),
        };
        ensure!(fits, "stencil-nesting", "`{op}` must stand {place}");
        Ok(())
    }

    fn check_fields(&self, inst: Inst) -> Checked {
        let (op, args) = (self.function.op(inst), self.function.args(inst));
        let (Op::FieldLoad(absolute) | Op::FieldStore(absolute)) = op else { return Ok(()) };
        if self.is_in_stage(inst) {
            return Ok(());
        }
        let is_temporary = self.function.def_inst(args[0]).is_some();
        let is_absolute = self.field(args[0]).is_some_and(|field| field.axes == absolute);
        ensure!(is_absolute, "field-index", "outside a stage, every index must be absolute");
        ensure!(
            !is_temporary || matches!(op, Op::FieldLoad(_)),
            "stencil-store",
            "only a stage can store to the temporary `{}`",
            self.name(args[0])
        );
        Ok(())
    }

    fn check_extent(&self, stage: Inst) -> Checked {
        let function = self.function;
        ensure!(
            function.args(stage).iter().all(|&bound| self.near_constant(bound).is_some()),
            "stage-extent",
            "a stage's extent must be constants of at most {FARTHEST} either way"
        );
        Ok(())
    }

    fn check_stage(&self, stage: Inst, report: &mut Report) {
        let function = self.function;
        report.check(Site::Inst(self.func, stage), self.check_extent(stage));
        let levels_at_once = self.runs_levels_at_once(stage);
        let mut uses = FxHashMap::<Value, Uses>::default();
        for inst in function.insts_within(function.regions(stage)[0]) {
            let checked = match function.op(inst) {
                Op::FieldLoad(absolute) | Op::FieldStore(absolute) => {
                    let earlier = uses.entry(function.args(inst)[0]).or_default();
                    self.check_use(inst, absolute, levels_at_once, earlier)
                }
                _ => self.check_effects(stage, inst),
            };
            report.check(Site::Inst(self.func, inst), checked);
        }
    }

    /// Whether points on different levels may run in any order.
    fn runs_levels_at_once(&self, stage: Inst) -> bool {
        let function = self.function;
        let mut around =
            function.ancestors(stage).map(|inst| (function.op(inst), function.args(inst)));
        let is_one_level = match around.next() {
            Some((Op::Interval(low, high), &[from, to])) if low == high => {
                let bounds = self.constant(from).zip(self.constant(to));
                bounds.is_some_and(|(from, to)| to.saturating_sub(from) <= 1)
            }
            _ => false,
        };
        !is_one_level && matches!(around.next(), Some((Op::Computation(Order::Parallel), _)))
    }

    fn check_effects(&self, stage: Inst, inst: Inst) -> Checked {
        let (function, op) = (self.function, self.function.op(inst));
        let is_outside = |root: Value| {
            let definer = match function.def(root) {
                ValueDef::Result(definer) => Some(definer),
                ValueDef::Param(region) => function.owner(region),
                _ => None,
            };
            !definer.is_some_and(|definer| function.ancestors(definer).any(|outer| outer == stage))
        };
        ensure!(
            !matches!(op, Op::CallExternal(..)) || !is_shared(op),
            "stage-effect",
            "a stage can call only those external functions that are `pure`"
        );
        let is_barred = is_shared(op) || matches!(op, Op::Call(callee) if self.barred[callee]);
        ensure!(
            !is_barred && !written_roots(self.module, function, inst).any(is_outside),
            "stage-effect",
            "a stage can change only fields and its own variables, but this `{}` may do more",
            op.name()
        );
        Ok(())
    }

    fn check_use(
        &self,
        inst: Inst,
        absolute: Axes,
        levels_at_once: bool,
        earlier: &mut Uses,
    ) -> Checked {
        let this = self.read_use(inst, absolute)?;
        let name = self.name(self.function.args(inst)[0]);
        let axes = if levels_at_once { Axis::ALL } else { &Axis::ALL[..2] };
        if let Some(axis) =
            axes.iter().find(|&&axis| this.is_store && this.offset[axis as usize].is_none())
        {
            let message =
                format!("points that differ only in {axis} may store to one place of `{name}`");
            return Err(Diagnostic::error("stage-race", message));
        }
        earlier.add(this, axes).map_err(|axis| {
            let message = format!(
                "this stage stores to `{name}` and also uses it at another offset along {axis}"
            );
            Diagnostic::error("stage-race", message).with_help("split it into two stages")
        })
    }

    fn read_use(&self, inst: Inst, absolute: Axes) -> Result<Use, Diagnostic> {
        let args = self.function.args(inst);
        let (axes, dimensions) =
            self.field(args[0]).map_or((Axes::NONE, 0), |f| (f.axes, f.data.len()));
        let mut offset = [None; 3];
        for (axis, &index) in axes.iter().zip(&args[1..]) {
            if absolute.contains(axis) {
                ensure!(
                    axis == Axis::K,
                    "field-index",
                    "in a stage, only the index along k can be absolute"
                );
                continue;
            }
            offset[axis as usize] = self.near_constant(index);
            if offset[axis as usize].is_none() {
                let message = format!(
                    "an offset along {axis} must be a constant of at most {FARTHEST} either way"
                );
                let help =
                    "for a level known only at run time, add it to `position.k` and use `.at_k`";
                return Err(Diagnostic::error("field-index", message).with_help(help));
            }
        }
        let data = args[1 + axes.count()..][..dimensions].iter().map(|&index| self.constant(index));
        let is_store = matches!(self.function.op(inst), Op::FieldStore(_));
        Ok(Use { is_store, offset, data: data.collect() })
    }
}
