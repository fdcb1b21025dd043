//! Turns the branches of a stage into selects, so that its loop can run in vector lanes.
//!
//! Both arms then run at every point, so they may hold only what is harmless there: no store, no
//! load that may be out of bounds, and no integer division by a number that may be zero.
//!
//! ```before
//! %y: f64 = if %positive {
//!   %root: f64 = sqrt %x
//!   yield %root
//! } else {
//!   yield %x
//! }
//! ```
//! ```after
//! %root: f64 = sqrt %x
//! %y: f64 = select %positive, %root, %x
//! ```

use ir_analysis::stencil::{FieldKind, Kernel, Stage};
use ir_builder::Builder;
use ir_core::{
    Axes, Changed, Diagnostic, Event, Function, Inst, Module, Op, Pass, PassContext, Scalar, Value,
};
use rustc_hash::FxHashMap;

use crate::cost::vector_obstacle;
use crate::edit::{children, each_kernel};
use crate::placed::Placed;

/// Leaves no `if` in a stage whose arms could both run harmlessly.
pub struct IfToSelect;

impl Pass for IfToSelect {
    fn name(&self) -> &'static str {
        "if-to-select"
    }

    fn summary(&self) -> &'static str {
        "branches in stages are selects wherever both arms can run harmlessly"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        each_kernel(module, |module, func, kernel| {
            let placed = Placed::of(&module.funcs[func]);
            let mut changed = false;
            for stage in &kernel.stages {
                // Without vector lanes to pay for it, running both arms is a loss.
                if vector_obstacle(&module.funcs[func], stage.body).is_some() {
                    continue;
                }
                for branch in harmless_branches(module, &module.funcs[func], kernel, stage, &placed)
                {
                    flatten(&mut Builder::before(module, func, branch), branch)?;
                    changed = true;
                }
            }
            Ok(changed)
        })
    }
}

/// What running an instruction where it was not meant to run would do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Risk {
    #[default]
    None,
    /// It reads the caller's array, which a horizontal region may keep it within.
    ReadsArgument,
    Harmful,
}

/// The `if`s that can go, inner ones first.
fn harmless_branches(
    module: &Module,
    function: &Function,
    kernel: &Kernel,
    stage: &Stage,
    placed: &Placed,
) -> Vec<Inst> {
    let loads: FxHashMap<Inst, Risk> = stage
        .loads()
        .filter(|load| {
            load.touch.element.is_some() && function.op(load.inst) == Op::FieldLoad(Axes::NONE)
        })
        .map(|load| match kernel.fields[load.touch.field].kind {
            FieldKind::Argument(_) => (load.inst, Risk::ReadsArgument),
            FieldKind::Temporary(_) => (load.inst, Risk::None),
        })
        .collect();
    let (mut branches, mut open) = (Vec::new(), Vec::new());
    for event in function.walk(stage.body) {
        let risk = match event {
            Event::Inst(inst) if function.op(inst) == Op::If => {
                open.push(Risk::None);
                continue;
            }
            Event::Inst(inst) => {
                loads.get(&inst).copied().unwrap_or_else(|| risk_of(module, function, inst))
            }
            Event::Done(branch) => {
                let risk = open.pop().unwrap_or(Risk::Harmful);
                let is_safe = risk == Risk::None
                    || (risk == Risk::ReadsArgument
                        && placed.guards_no_bounds(function, function.args(branch)[0]));
                let can_select = function
                    .results(branch)
                    .iter()
                    .all(|&result| function.ty(result).shape().is_some());
                if is_safe && can_select {
                    branches.push(branch);
                    risk
                } else {
                    Risk::Harmful
                }
            }
            Event::Enter(_) | Event::Leave(_) => continue,
        };
        if let Some(outer) = open.last_mut() {
            *outer = risk.max(*outer);
        }
    }
    branches
}

fn risk_of(module: &Module, function: &Function, inst: Inst) -> Risk {
    let (op, args) = (function.op(inst), function.args(inst));
    let is_harmless = match op {
        Op::Yield | Op::Position(_) => true,
        Op::Access => stays_in_bounds(module, function, args),
        Op::Div | Op::Rem
            if function.ty(args[1]).shape().is_some_and(|(scalar, _)| scalar.is_int()) =>
        {
            function.as_int(&module.consts, args[1]).is_some_and(|divisor| divisor > 0)
        }
        _ => op.effects().is_pure(),
    };
    if is_harmless { Risk::None } else { Risk::Harmful }
}

/// A constant index may be out of bounds too, under the very condition that keeps it from running.
fn stays_in_bounds(module: &Module, function: &Function, args: &[Value]) -> bool {
    let (types, base) = (&module.types, function.ty(args[0]));
    let part = |ty, &index: &Value| {
        let index = u32::try_from(function.as_int(&module.consts, index)?).ok()?;
        types.part(ty, index).filter(|_| Some(index) < types.part_count(ty))
    };
    args[1..].iter().try_fold(types.as_pointer(base).map_or(base, |to| to.pointee), part).is_some()
}

fn flatten(b: &mut Builder<'_>, branch: Inst) -> Result<(), Diagnostic> {
    let condition = b.function().args(branch)[0];
    for inst in children(b.function(), branch) {
        let function = b.function();
        let is_if_true = function.parent(inst).is_some_and(|arm| function.region_index(arm) == 0);
        if let Some(tame) = tame_operand(b, inst) {
            let wanted = b.function().args(inst)[0];
            let [if_true, if_false] = if is_if_true { [wanted, tame] } else { [tame, wanted] };
            let operand = b.op(Op::Select, &[condition, if_true, if_false])?;
            b.function_mut().args_mut(inst)[0] = operand;
        }
        b.place(inst);
    }
    let function = b.function();
    let yielded = |arm: usize| {
        let end = function.terminator(function.regions(branch)[arm]);
        end.map_or(Vec::new(), |end| function.args(end).to_vec())
    };
    let (if_true, if_false) = (yielded(0), yielded(1));
    let pairs = if_true.into_iter().zip(if_false);
    let selected: Result<Vec<_>, _> =
        pairs.map(|(yes, no)| b.op(Op::Select, &[condition, yes, no])).collect();
    b.function_mut().replace_inst(branch, &selected?);
    Ok(())
}

/// A first operand for the points that do not need a library function. The branch is often there to
/// keep them out of its domain, where a vector library falls back to slow scalar code.
fn tame_operand(b: &mut Builder<'_>, inst: Inst) -> Option<Value> {
    let (function, args) = (b.function(), b.function().args(inst));
    let scalar = function.ty(*args.first()?).as_scalar()?;
    let tame = match function.op(inst) {
        // C has these inline, at the same speed on any operand.
        Op::Log if scalar == Scalar::F64 => return None,
        Op::Pow if scalar == Scalar::F64 && function.as_const(args[1]).is_some() => return None,
        Op::Pow | Op::Log | Op::Log2 | Op::Log10 | Op::Acosh => 1.0,
        Op::Asin | Op::Acos | Op::Atanh => 0.0,
        _ => return None,
    };
    Some(b.float(scalar, tame))
}
