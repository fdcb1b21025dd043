//! Gives each horizontal region of a stage a stage of its own, so that loops can be cut to it.
//!
//! The stores are taken in runs that cover the same columns. Each run gets a copy of the stage with
//! only what it needs, the conditions around it included. The points of a stage are independent, so
//! only the order at one point matters: no copy may need a load that an earlier run has overwritten.
//!
//! ```before
//! stage 0, 0, 0, 0 {
//!   if %wet {
//!     if %is_west { field_store %out, 0, 0, 0, %x }
//!     if %is_east { field_store %out, 0, 0, 0, %y }
//!   }
//! }
//! ```
//! ```after
//! stage 0, 0, 0, 0 { if %wet { if %is_west { field_store %out, 0, 0, 0, %x } } }
//! stage 0, 0, 0, 0 { if %wet { if %is_east { field_store %out, 0, 0, 0, %y } } }
//! ```

use ir_analysis::stencil::{Access, K, Kernel, Stage, Zone};
use ir_builder::{Builder, ValueMap};
use ir_core::{Changed, Diagnostic, Func, Function, Inst, Module, Op, Pass, PassContext};
use rustc_hash::FxHashSet;

use crate::edit::each_kernel;

/// A stage with more runs than this stays whole, as each copy starts from all of it.
const MOST_RUNS: usize = 128;
/// Together the copies may be so many times as long as the stage.
const MOST_GROWTH: usize = 3;

/// Leaves no stage that stores in different horizontal regions, where its order lets it be cut.
pub struct SplitRegions;

impl Pass for SplitRegions {
    fn name(&self) -> &'static str {
        "split-regions"
    }

    fn summary(&self) -> &'static str {
        "the stores of a stage cover the same columns, wherever it can be cut to that end"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        each_kernel(module, |module, func, kernel| {
            let mut changed = false;
            for stage in kernel.stages.values() {
                if let Some(parts) = plan(&module.funcs[func], stage) {
                    context.notes.push(note(&module.funcs[func], kernel, stage, parts.len()));
                    split(module, func, stage, &parts);
                    changed = true;
                }
            }
            Ok(changed)
        })
    }
}

/// For each new stage, the instructions that it keeps.
fn plan(function: &Function, stage: &Stage) -> Option<Vec<FxHashSet<Inst>>> {
    let columns = |store: &Access| store.points.hull().map(|zone| zone.with(K, Zone::ALL.0[K]));
    let stores: Vec<(usize, &Access)> =
        stage.accesses.iter().enumerate().filter(|(_, at)| at.reference.is_store).collect();
    let runs: Vec<_> = stores.chunk_by(|a, b| columns(a.1) == columns(b.1)).collect();
    (2..=MOST_RUNS).contains(&runs.len()).then_some(())?;
    // A loop would interleave its runs, and a variable or a call would tie them to each other.
    let is_plain = |inst| {
        let op = function.op(inst);
        matches!(op, Op::If | Op::Yield | Op::FieldLoad(_) | Op::FieldStore(_) | Op::Position(_))
            || (op.effects().is_pure() && !op.has_regions())
    };
    function.insts_within(stage.body).all(is_plain).then_some(())?;

    let mut parts = Vec::new();
    for run in runs {
        let kept = needed_by(function, stage, run.iter().map(|(_, store)| store.inst));
        let earlier = &stage.accesses[..run[0].0];
        let is_overwritten = |(index, load): (usize, &Access)| {
            let mut stores = earlier[index..].iter().filter(|at| at.reference.is_store);
            kept.contains(&load.inst)
                && stores.any(|store| load.reference.distance_to(&store.reference).is_some())
        };
        (!earlier.iter().enumerate().any(is_overwritten)).then_some(())?;
        parts.push(kept);
    }
    let length: usize = parts.iter().map(FxHashSet::len).sum();
    (length <= MOST_GROWTH * function.insts_within(stage.body).count()).then_some(parts)
}

/// The stores, and all of the stage that they depend on or lie in.
fn needed_by(
    function: &Function,
    stage: &Stage,
    stores: impl Iterator<Item = Inst>,
) -> FxHashSet<Inst> {
    let is_inside = |&inst: &Inst| function.ancestors(inst).any(|outer| outer == stage.inst);
    let (mut needed, mut waiting) = (FxHashSet::default(), Vec::from_iter(stores));
    while let Some(inst) = waiting.pop() {
        if is_inside(&inst) && needed.insert(inst) {
            let args = function.args(inst).iter();
            waiting.extend(args.filter_map(|&arg| function.def_inst(function.resolve(arg))));
            waiting.extend(function.ancestors(inst).next());
            waiting.extend(function.regions(inst).iter().filter_map(|&arm| function.last(arm)));
        }
    }
    needed.extend(function.last(stage.body));
    needed
}

fn split(module: &mut Module, func: Func, stage: &Stage, parts: &[FxHashSet<Inst>]) {
    let originals: Vec<Inst> = module.funcs[func].insts_within(stage.body).collect();
    for kept in parts {
        let copy = Builder::before(module, func, stage.inst).copy_inst(
            func,
            stage.inst,
            &mut ValueMap::new(),
        );
        let function = &mut module.funcs[func];
        let copies: Vec<Inst> = function.insts_within(function.regions(copy)[0]).collect();
        for (original, copy) in originals.iter().zip(copies).rev() {
            if !kept.contains(original) {
                function.remove(copy);
            }
        }
    }
    module.funcs[func].remove(stage.inst);
}

fn note(function: &Function, kernel: &Kernel, stage: &Stage, count: usize) -> Diagnostic {
    let names = kernel.list_names(stage.stores().map(|store| store.reference.field));
    let message = format!("split the stage that writes {names} into {count} regions");
    Diagnostic::note("split", message).at(function.inst_span(stage.inst))
}
