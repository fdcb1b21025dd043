//! Keeps a discarded fragment running where its neighbours' derivatives need it.
//!
//! In WGSL such a fragment goes on as a helper. Plain Vulkan and GLSL can only end it, which leaves
//! later derivatives in its quad undefined. So `discard` sets a flag, each write that others could
//! see tests that flag, and the fragment is thrown away as it returns.
//!
//! ```before
//! if %hidden { discard }
//! %slope: f32 = dpdx.any %x
//! store @seen, %slope
//! return
//! ```
//! ```after
//! if %hidden { store @discarded, true }
//! %slope: f32 = dpdx.any %x
//! %0: bool = load @discarded
//! if %0 {} else { store @seen, %slope }
//! %1: bool = load @discarded
//! if %1 { discard }
//! return
//! ```

use ir_analysis::aliasing::space_of;
use ir_analysis::calls::reachable;
use ir_builder::{Builder, ValueMap};
use ir_core::{
    Changed, Diagnostic, Effects, Event, Func, Function, Global, GlobalData, Inst, Level, Module,
    Op, Pass, PassContext, SecondaryMap, Space, Type,
};

/// Leaves no `discard` that a derivative may follow, in a module that `demotes`.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeferDiscards;

impl Pass for DeferDiscards {
    fn name(&self) -> &'static str {
        "defer-discards"
    }

    fn summary(&self) -> &'static str {
        "a discarded fragment runs on where its neighbours still take derivatives"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        if !module.demotes {
            return Ok(Changed::No);
        }
        let order = module.call_order()?;
        let mut summaries = SecondaryMap::<Func, Summary>::new();
        order.iter().for_each(|&func| summaries[func] = summarise(&module.funcs[func], &summaries));
        if !module.entry_points().any(|entry| summaries[entry].needs_helper) {
            return Ok(Changed::No);
        }

        let flag = module.globals.push(GlobalData::new("discarded", Space::Private, Type::BOOL));
        let discarding = module.entry_points().filter(|&entry| summaries[entry].discards);
        let reached = reachable(module, discarding);
        for &func in order.iter().rev().filter(|&&func| reached.contains(func)) {
            defer(module, func, flag)?;
        }
        module.demotes = false;
        Ok(Changed::Yes)
    }
}

/// What some code may do, with all that it calls.
#[derive(Clone, Copy, Default)]
struct Summary {
    discards: bool,
    uses_neighbours: bool,
    /// Whether it may do the second after the first.
    needs_helper: bool,
}

impl Summary {
    fn then(self, next: Self) -> Self {
        Self {
            discards: self.discards || next.discards,
            uses_neighbours: self.uses_neighbours || next.uses_neighbours,
            needs_helper: self.needs_helper
                || next.needs_helper
                || (self.discards && next.uses_neighbours),
        }
    }
}

fn summarise(function: &Function, callees: &SecondaryMap<Func, Summary>) -> Summary {
    let repeats = |inst| matches!(function.op(inst), Op::Loop | Op::For(_));
    let (mut so_far, mut before_loops) = (Summary::default(), Vec::new());
    for event in function.walk(function.body()) {
        so_far = match event {
            Event::Inst(inst) if repeats(inst) => {
                before_loops.push(so_far);
                Summary::default()
            }
            Event::Done(inst) if repeats(inst) => {
                before_loops.pop().unwrap_or_default().then(so_far).then(so_far)
            }
            Event::Inst(inst) => so_far.then(match function.op(inst) {
                Op::Call(callee) => callees[callee],
                op => Summary {
                    discards: op == Op::Discard,
                    uses_neighbours: uses_neighbours(op),
                    needs_helper: false,
                },
            }),
            _ => so_far,
        };
    }
    so_far
}

fn uses_neighbours(op: Op) -> bool {
    match op {
        Op::TextureSample(sample) => matches!(sample.level, Level::Auto | Level::Bias),
        _ => op.effects().intersects(Effects::CONVERGENT),
    }
}

fn is_seen_outside(module: &Module, function: &Function, inst: Inst) -> bool {
    match function.op(inst) {
        Op::TextureStore | Op::TextureAtomic(_) | Op::TextureAtomicFetch(_) => true,
        Op::DeviceStore(_) => true,
        Op::Store | Op::StoreAt | Op::AtomicStore | Op::Atomic(_) | Op::AtomicCompareExchange => {
            space_of(module, function, function.args(inst)[0]) == Some(Space::Storage)
        }
        _ => false,
    }
}

fn defer(module: &mut Module, func: Func, flag: Global) -> Result<(), Diagnostic> {
    for inst in module.funcs[func].all_insts().collect::<Vec<_>>() {
        let is_seen = is_seen_outside(module, &module.funcs[func], inst);
        let b = &mut Builder::before(module, func, inst);
        let flag = b.global(flag);
        match b.function().op(inst) {
            Op::Discard => {
                let yes = b.bool(true);
                b.store(flag, yes)?;
                b.function_mut().remove(inst);
            }
            Op::Return if b.function().entry.is_some() => {
                let is_discarded = b.load(flag)?;
                b.if_then(is_discarded, |b| b.emit(Op::Discard, &[]).map(drop))?;
            }
            _ if is_seen => {
                let is_discarded = b.load(flag)?;
                let types: Vec<Type> =
                    b.function().results(inst).iter().map(|&result| b.ty(result)).collect();
                // A helper's exchange claims to succeed, or a loop around it would never end.
                let made_up = |b: &mut Builder<'_>| {
                    let value = |&ty| if ty == Type::BOOL { b.bool(true) } else { b.zero(ty) };
                    Ok(types.iter().map(value).collect())
                };
                let results = b.if_else(is_discarded, &types, made_up, |b| {
                    let copy = b.copy_inst(func, inst, &mut ValueMap::new());
                    Ok(b.function().results(copy).to_vec())
                })?;
                b.function_mut().replace_inst(inst, &results);
            }
            _ => {}
        }
    }
    module.funcs[func].resolve_aliases();
    Ok(())
}
