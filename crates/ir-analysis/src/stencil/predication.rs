//! Which branches of a stage had best run at points that do not need them, and so need no mask.
//!
//! Such code may hold only what is harmless there: no store, no load that may be out of bounds, and
//! no integer division by a number that may be zero.

use ir_core::{Axes, Event, Function, Inst, Module, Op, Region, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FieldKind, Kernel, PositionDependent, RowUniform, Stage, cost};
use crate::speculation::may_speculate;

/// An arm whose slow operations cost this much is worth testing whether any lane needs it.
const COSTLY: u64 = 80;
/// Cut by tests, a stage is slower where every branch is taken, as its long chains overlap less. So
/// its costly branches must cost so many times the rest.
const DOMINANT: u64 = 3;
/// An arm that costs this much is worth a test that goes the same way all along a row.
const WORTH_A_JUMP: u64 = 8;

/// How a stage's control flow can run in vector lanes.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Predication {
    /// The first operation that keeps the stage from running in lanes. With one, the rest is empty.
    pub obstacle: Option<Op>,
    /// The `if`s whose arms had best both run at every point, inner ones first.
    pub selects: Vec<Inst>,
}

/// What running an instruction where it was not meant to run would do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Risk {
    #[default]
    None,
    /// It reads a temporary, which is zeroed only where a horizontal region lets it be read.
    ReadsTemporary,
    /// It reads the caller's array, which a horizontal region may keep it within.
    ReadsArgument,
    Harmful,
}

impl Predication {
    /// For one stage of a kernel.
    pub fn of(
        module: &Module,
        function: &Function,
        kernel: &Kernel,
        stage: &Stage,
        dependent: &PositionDependent,
    ) -> Self {
        let mut ops = function.insts_within(stage.body).map(|inst| function.op(inst));
        if let obstacle @ Some(_) = ops.find(|&op| op.is_call() || op == Op::Switch) {
            return Self { obstacle, selects: Vec::new() };
        }
        let kept = worth_keeping(function, stage.body, &RowUniform::of(function, kernel, stage, 0));
        let harmless = harmless_control(module, function, kernel, stage, dependent).into_iter();
        Self { obstacle: None, selects: harmless.filter(|inst| !kept.contains(inst)).collect() }
    }
}

/// What should not become a select: loops and what holds them, branches that go one way along a
/// row, and the outermost costly ones if they dominate the stage.
fn worth_keeping(function: &Function, body: Region, uniform: &RowUniform) -> FxHashSet<Inst> {
    let arms = |inst| function.regions(inst).iter().copied();
    let mut kept = FxHashSet::default();
    let mut costly = Vec::new();
    for inst in function.insts_within(body) {
        match function.op(inst) {
            Op::Loop => kept.extend([inst].into_iter().chain(function.ancestors(inst))),
            Op::If if uniform.holds(function, function.args(inst)[0]) => {
                kept.extend(
                    arms(inst)
                        .any(|arm| cost::of_region(function, arm) >= WORTH_A_JUMP)
                        .then_some(inst),
                );
            }
            Op::If if arms(inst).any(|arm| is_costly(function, arm)) => {
                let is_inner = function.ancestors(inst).any(|outer| costly.last() == Some(&outer));
                costly.extend((!is_inner).then_some(inst));
            }
            _ => {}
        }
    }
    let within = costly.iter().flat_map(|&inst| arms(inst));
    let within: u64 = within.map(|arm| cost::of_slow_operations(function, arm)).sum();
    if within >= DOMINANT * (cost::of_slow_operations(function, body) - within) {
        kept.extend(costly);
    }
    kept
}

/// Whether an arm is worth testing if any lane needs it.
fn is_costly(function: &Function, arm: Region) -> bool {
    cost::of_slow_operations(function, arm) >= COSTLY
}

/// For an `if` in a loop's body that does nothing but leave it: the `break`, and whether that is
/// taken where the condition is true.
fn as_exit(function: &Function, inst: Inst) -> Option<(Inst, bool)> {
    let body = function.parent(inst).filter(|&body| function.region_index(body) == 0)?;
    let (Op::If, Op::Loop) = (function.op(inst), function.op(function.owner(body)?)) else {
        return None;
    };
    let &[if_true, if_false] = function.regions(inst) else { return None };
    let [if_true, if_false] = [function.first(if_true)?, function.first(if_false)?];
    match [if_true, if_false].map(|first| function.op(first)) {
        _ if !function.results(inst).is_empty() => None,
        [Op::Break, Op::Yield] => Some((if_true, true)),
        [Op::Yield, Op::Break] => Some((if_false, false)),
        _ => None,
    }
}

/// The `if`s and loops whose contents can run anywhere, inner ones first.
fn harmless_control(
    module: &Module,
    function: &Function,
    kernel: &Kernel,
    stage: &Stage,
    dependent: &PositionDependent,
) -> Vec<Inst> {
    let loads: FxHashMap<Inst, Risk> = stage
        .loads()
        .filter(|load| {
            load.reference.element.is_some() && function.op(load.inst) == Op::FieldLoad(Axes::NONE)
        })
        .map(|load| match kernel.fields[load.reference.field].kind {
            FieldKind::Argument(_) => (load.inst, Risk::ReadsArgument),
            FieldKind::Temporary(_) => (load.inst, Risk::ReadsTemporary),
        })
        .collect();
    let (mut harmless, mut open) = (Vec::new(), Vec::new());
    for event in function.walk(stage.body) {
        let risk = match event {
            Event::Inst(inst) if function.op(inst).has_regions() => {
                open.push(Risk::None);
                continue;
            }
            Event::Inst(inst) if is_plain_jump(function, inst) => continue,
            Event::Inst(inst) => {
                loads.get(&inst).copied().unwrap_or_else(|| risk_of(module, function, inst))
            }
            Event::Done(inst) => match open.pop().unwrap_or(Risk::Harmful) {
                _ if as_exit(function, inst).is_some() => continue,
                risk if is_harmless(function, dependent, inst, risk) => {
                    harmless.push(inst);
                    risk
                }
                _ => Risk::Harmful,
            },
            Event::Enter(_) | Event::Leave(_) => continue,
        };
        if let Some(outer) = open.last_mut() {
            *outer = risk.max(*outer);
        }
    }
    harmless
}

/// Whether it ends the body of a loop, or is the `break` of an exit.
fn is_plain_jump(function: &Function, inst: Inst) -> bool {
    function.ancestors(inst).next().is_some_and(|owner| match function.op(inst) {
        Op::Continue => function.op(owner) == Op::Loop,
        Op::Break => as_exit(function, owner).is_some(),
        _ => false,
    })
}

/// The `if`s that decide what runs of an `if` or a loop.
fn tests_of(function: &Function, inst: Inst) -> Vec<Inst> {
    match function.op(inst) {
        Op::If => vec![inst],
        Op::Loop => {
            let body = function.insts(function.regions(inst)[0]);
            body.filter(|&each| as_exit(function, each).is_some()).collect()
        }
        _ => Vec::new(),
    }
}

fn guards_no_bounds(function: &Function, dependent: &PositionDependent, tests: &[Inst]) -> bool {
    tests.iter().all(|&test| dependent.guards_no_bounds(function, function.args(test)[0]))
}

/// Whether an instruction with regions, whose contents have this risk, can run anywhere.
fn is_harmless(function: &Function, dependent: &PositionDependent, inst: Inst, risk: Risk) -> bool {
    let tests = tests_of(function, inst);
    let carried = function.regions(inst).iter().flat_map(|&region| function.region_params(region));
    !tests.is_empty()
        && (risk < Risk::ReadsArgument
            || (risk == Risk::ReadsArgument && guards_no_bounds(function, dependent, &tests)))
        && function.results(inst).iter().all(|&result| function.ty(result).shape().is_some())
        && carried.into_iter().all(|&param| function.ty(param).as_scalar().is_some())
}

fn risk_of(module: &Module, function: &Function, inst: Inst) -> Risk {
    let is_harmless = function.op(inst) == Op::Yield || may_speculate(module, function, inst);
    if is_harmless { Risk::None } else { Risk::Harmful }
}

/// A first operand for the points that do not need a library function. The branch is often there to
/// keep them out of its domain, where a vector library falls back to slow scalar code.
pub fn safe_operand(function: &Function, inst: Inst) -> Option<(Scalar, f64)> {
    let args = function.args(inst);
    let scalar = function.ty(*args.first()?).as_scalar()?;
    let operand = match function.op(inst) {
        // C has these inline, at the same speed on any operand.
        Op::Log if scalar == Scalar::F64 => return None,
        Op::Pow if scalar == Scalar::F64 && function.as_const(args[1]).is_some() => return None,
        Op::Pow | Op::Log | Op::Log2 | Op::Log10 | Op::Acosh => 1.0,
        Op::Asin | Op::Acos | Op::Atanh => 0.0,
        _ => return None,
    };
    Some((scalar, operand))
}
