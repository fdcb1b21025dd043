//! Keeps each entry point's resources when the code that used them goes.
//!
//! wgpu derives a pipeline's layout from the resources that its entry point uses, and refuses a
//! bind group with an entry too many.

use ir_analysis::aliasing::root_of;
use ir_core::{
    EntityRef, EntitySet, Func, Function, Global, Inst, Module, Op, Position, SecondaryMap, Space,
    ValueDef,
};
use rustc_hash::FxHashSet;

/// Something that a function names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    Resource(Global),
    Callee(Func),
}

type UsesByFunc = SecondaryMap<Func, FxHashSet<Use>>;

/// The uses that a pass has removed.
#[derive(Default)]
pub(crate) struct LostUses(UsesByFunc);

impl LostUses {
    /// Notes that an instruction goes. Those in its regions need a note of their own.
    pub fn note(&mut self, module: &Module, func: Func, inst: Inst) {
        for_each_use(module, &module.funcs[func], inst, |lost| _ = self.0[func].insert(lost));
    }

    /// Adds a `keep` for each resource that an entry point no longer reaches.
    pub fn restore(mut self, module: &mut Module) {
        self.forget_repeated(module);
        if self.0.values().all(FxHashSet::is_empty) {
            return;
        }
        let (mut before, mut after) = (self.0, UsesByFunc::new());
        for (func, function) in module.funcs.iter() {
            for inst in function.all_insts() {
                for_each_use(module, function, inst, |found| {
                    before[func].insert(found);
                    after[func].extend(is_followed(function, inst).then_some(found));
                });
            }
        }
        let entries: Vec<Func> = module.entry_points().collect();
        let order = callees_first(&entries, &before);
        for batch in (0..module.globals.len().div_ceil(BATCH)).rev() {
            let [before, after] = [&before, &after].map(|uses| reached(&order, uses, batch));
            for &entry in &entries {
                let mut missing = before[entry] & !after[entry];
                while let Some(bit) = missing.checked_ilog2() {
                    missing ^= 1 << bit;
                    keep(module, entry, Global::new(batch * BATCH + bit as usize));
                }
            }
        }
    }

    /// Forgets what a function still uses elsewhere, which is nearly always all that it lost.
    fn forget_repeated(&mut self, module: &Module) {
        for (func, lost) in self.0.iter_mut() {
            let function = &module.funcs[func];
            let mut rest = function.all_insts().filter(|&inst| is_followed(function, inst));
            while !lost.is_empty()
                && let Some(inst) = rest.next()
            {
                for_each_use(module, function, inst, |found| _ = lost.remove(&found));
            }
        }
    }
}

/// A pointer that is never followed is a use in WGSL, but none to naga.
fn is_followed(function: &Function, inst: Inst) -> bool {
    function.op(inst) != Op::Access
}

fn keep(module: &mut Module, entry: Func, global: Global) {
    let resource = module.global_value(entry, global);
    let function = &mut module.funcs[entry];
    let keep = function.create_inst(Op::Keep, &[resource], &[], function.span);
    function.insert(keep, Position::Start(function.body()));
}

fn for_each_use(module: &Module, function: &Function, inst: Inst, mut visit: impl FnMut(Use)) {
    if let Op::Call(callee) = function.op(inst) {
        visit(Use::Callee(callee));
    }
    for &arg in function.args(inst).iter().filter(|&&arg| function.ty(arg).shape().is_none()) {
        if let ValueDef::Global(global) = function.def(root_of(function, arg))
            && !matches!(module.globals[global].space, Space::Private | Space::Workgroup)
        {
            visit(Use::Resource(global));
        }
    }
}

/// The functions that the entry points reach, each after those that it calls.
fn callees_first(entries: &[Func], uses: &UsesByFunc) -> Vec<Func> {
    let (mut order, mut entered) = (Vec::new(), EntitySet::new());
    let mut stack: Vec<_> = entries.iter().map(|&entry| (entry, false)).collect();
    while let Some((func, leaving)) = stack.pop() {
        if leaving {
            order.push(func);
        } else if entered.insert(func) {
            stack.push((func, true));
            stack.extend(uses[func].iter().filter_map(|&found| match found {
                Use::Callee(callee) => Some((callee, false)),
                Use::Resource(_) => None,
            }));
        }
    }
    order
}

/// Globals are traced this many at a time, so that no search is repeated for each entry point.
const BATCH: usize = u128::BITS as usize;

/// For each function, one bit for each global of a batch that it reaches.
fn reached(order: &[Func], uses: &UsesByFunc, batch: usize) -> SecondaryMap<Func, u128> {
    let mut reached = SecondaryMap::new();
    for &func in order {
        reached[func] = uses[func].iter().fold(0, |bits, &found| match found {
            Use::Callee(callee) => bits | reached[callee],
            Use::Resource(global) => {
                bits | u128::from(global.index() / BATCH == batch) << (global.index() % BATCH)
            }
        });
    }
    reached
}
