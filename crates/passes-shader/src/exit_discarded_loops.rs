//! Gets a discarded fragment out of the loops that only its end would stop.
//!
//! The `discard` of GLSL and SPIR-V ends a fragment. That of WGSL, MSL and HLSL lets it run on with
//! its writes dropped, which is as good if it comes to an end. So `discard` also sets a flag, and
//! each loop that may run afterwards tests it, unless the loop is proved finite.
//!
//! ```before
//! if %is_empty { discard }
//! loop { ... }
//! ```
//! ```after
//! if %is_empty {
//!   store @discarded, true
//!   discard
//! }
//! loop {
//!   %0: bool = load @discarded
//!   if %0 { break }
//!   ...
//! }
//! ```

use ir_analysis::termination::finite_loops;
use ir_builder::Builder;
use ir_core::{
    Changed, Diagnostic, EntitySet, Func, Function, Global, GlobalData, Inst, Module, Op, Pass,
    PassContext, Position, SecondaryMap, Space, Type, Value, ValueDef,
};

use crate::support::find;

/// Leaves no loop that a discarded fragment may never leave, in a module that does not demote.
#[derive(Clone, Copy, Debug, Default)]
pub struct ExitDiscardedLoops;

impl Pass for ExitDiscardedLoops {
    fn name(&self) -> &'static str {
        "exit-discarded-loops"
    }

    fn summary(&self) -> &'static str {
        "a fragment that should have ended at its discard leaves every loop that may be endless"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        let discards = find(module, |op| op == Op::Discard);
        if module.demotes || discards.is_empty() {
            return Ok(Changed::No);
        }
        let mut loops = endangered_loops(module)?;
        if let Some(flag) = flag_of(module, &discards) {
            loops.retain(|&(func, inst)| !leaves_on(&module.funcs[func], inst, flag));
        }
        if loops.is_empty() {
            return Ok(Changed::No);
        }

        let flag = module.globals.push(GlobalData::new("discarded", Space::Private, Type::BOOL));
        for (func, inst) in discards {
            let b = &mut Builder::before(module, func, inst);
            let (flag, yes) = (b.global(flag), b.bool(true));
            b.store(flag, yes)?;
        }
        for (func, inst) in endangered_loops(module)? {
            leave_if_set(&mut Builder::before(module, func, inst), inst, flag)?;
        }
        Ok(Changed::Yes)
    }
}

fn leave_if_set(b: &mut Builder<'_>, repeat: Inst, flag: Global) -> Result<(), Diagnostic> {
    b.go_to(Position::Start(b.function().regions(repeat)[0]));
    let results = b.function().results(repeat).to_vec();
    let zeros: Vec<Value> = results.into_iter().map(|result| b.zero(b.ty(result))).collect();
    let flag = b.global(flag);
    let is_discarded = b.load(flag)?;
    b.if_then(is_discarded, |b| b.emit(Op::Break, &zeros).map(drop))
}

/// The variable that an earlier run of this pass set before each `discard`.
fn flag_of(module: &Module, discards: &[(Func, Inst)]) -> Option<Global> {
    let set_before = |&(func, discard): &(Func, Inst)| {
        let function = &module.funcs[func];
        let store = function.prev(discard).filter(|&store| function.op(store) == Op::Store)?;
        let &[pointer, value] = function.args(store) else { return None };
        let ValueDef::Global(flag) = function.def(pointer) else { return None };
        function.as_const(value).filter(|&value| !module.consts.is_zero(value)).map(|_| flag)
    };
    let flag = set_before(discards.first()?)?;
    discards.iter().all(|discard| set_before(discard) == Some(flag)).then_some(flag)
}

/// Whether a loop begins as [`leave_if_set`] makes it.
fn leaves_on(function: &Function, repeat: Inst, flag: Global) -> bool {
    let start: Vec<Inst> = function.insts_within(function.regions(repeat)[0]).take(3).collect();
    let [load, test, exit] = start[..] else { return false };
    [load, test, exit].map(|inst| function.op(inst)) == [Op::Load, Op::If, Op::Break]
        && function.def(function.args(load)[0]) == ValueDef::Global(flag)
        && function.args(test) == function.results(load)
}

/// The loops that may run after a `discard`, and are not proved finite.
fn endangered_loops(module: &Module) -> Result<Vec<(Func, Inst)>, Diagnostic> {
    let order = module.call_order()?;
    let mut first_discards = SecondaryMap::<Func, Option<Inst>>::new();
    for &func in &order {
        first_discards[func] = first_discard(&module.funcs[func], &first_discards);
    }
    let (mut endangered, mut called_after_discard) = (Vec::new(), EntitySet::new());
    for &func in order.iter().rev() {
        let function = &module.funcs[func];
        let start = match called_after_discard.contains(func) {
            true => function.all_insts().next(),
            false => first_discards[func].map(|inst| outermost_loop(function, inst)),
        };
        let Some(start) = start else { continue };
        let finite = finite_loops(module, function);
        for inst in function.all_insts().skip_while(|&inst| inst != start) {
            match function.op(inst) {
                Op::Call(callee) if inst != start || called_after_discard.contains(func) => {
                    called_after_discard.insert(callee);
                }
                Op::Loop if !finite.contains(inst) => endangered.push((func, inst)),
                _ => {}
            }
        }
    }
    Ok(endangered)
}

/// The first `discard`, or call that leads to one, after which the fragment has more to run.
fn first_discard(function: &Function, callees: &SecondaryMap<Func, Option<Inst>>) -> Option<Inst> {
    let ends_shader = |inst| function.entry.is_some() && function.op(inst) == Op::Return;
    function.all_insts().find(|&inst| match function.op(inst) {
        Op::Discard => !function.next(inst).is_some_and(ends_shader),
        Op::Call(callee) => callees[callee].is_some(),
        _ => false,
    })
}

/// The outermost loop around `inst`, all of which may run after it; or else `inst` itself.
fn outermost_loop(function: &Function, inst: Inst) -> Inst {
    let repeats = |&outer: &Inst| matches!(function.op(outer), Op::Loop | Op::For(_));
    function.ancestors(inst).filter(repeats).last().unwrap_or(inst)
}
