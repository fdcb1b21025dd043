//! The resources that an entry point uses, and keeping them used when the code that did so goes.
//!
//! wgpu derives a pipeline's layout from the resources that its entry point uses, and refuses a
//! bind group with an entry too many. So no pass may take an entry point's last use of one away:
//! it removes code through [`LostUses`], which leaves a `keep` where one is needed.
//!
//! ```
//! use ir_analysis::resources::LostUses;
//!
//! let mut module = ir_text::parse(
//!     "global @input: u32 storage read binding(0, 0)
//!      func @main() compute(1, 1, 1) {
//!        %unused: u32 = load @input
//!        return
//!      }",
//! )?;
//! let main = module.find_func("main").unwrap();
//! let load = module.funcs[main].all_insts().next().unwrap();
//! let mut lost = LostUses::new();
//! lost.remove(&mut module, main, load);
//! lost.restore(&mut module);
//! assert!(module.to_string().contains("keep @input"));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```

use ir_core::{
    EntityRef, EntitySet, Func, Function, Global, Inst, Module, Op, Position, SecondaryMap, Space,
    ValueDef,
};
use rustc_hash::FxHashSet;

use crate::aliasing::root_of;
use crate::calls::reachable;

/// Whether the host supplies a global: a buffer, a handle or immediate data.
pub fn is_resource(module: &Module, global: Global) -> bool {
    !matches!(module.globals[global].space, Space::Private | Space::Workgroup)
}

/// The globals that a function names itself, once for each operand.
pub fn globals_named(function: &Function) -> impl Iterator<Item = Global> + '_ {
    let operands = function.all_insts().flat_map(|inst| function.args(inst));
    operands.filter_map(|&arg| match function.def(function.resolve(arg)) {
        ValueDef::Global(global) => Some(global),
        _ => None,
    })
}

/// The globals that a function names, or one that it calls at any depth.
pub fn globals_used(module: &Module, func: Func) -> EntitySet<Global> {
    let mut used = EntitySet::new();
    for reached in reachable(module, [func]).iter() {
        used.extend(globals_named(&module.funcs[reached]));
    }
    used
}

/// The resources among [`globals_used`], in the module's order.
pub fn resources_used(module: &Module, func: Func) -> Vec<Global> {
    globals_used(module, func).iter().filter(|&global| is_resource(module, global)).collect()
}

/// Something that a function names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Use {
    Resource(Global),
    Callee(Func),
}

type UsesByFunc = SecondaryMap<Func, FxHashSet<Use>>;

/// The uses that a pass has removed.
#[derive(Clone, Debug, Default)]
#[must_use = "call `restore` before the pass ends"]
pub struct LostUses(UsesByFunc);

impl LostUses {
    /// Nothing lost yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Removes an instruction with all that it owns, and notes what they used.
    pub fn remove(&mut self, module: &mut Module, func: Func, inst: Inst) {
        let function = &module.funcs[func];
        let within = function.regions(inst).iter().flat_map(|&r| function.insts_within(r));
        within.chain([inst]).for_each(|gone| self.note(module, func, gone));
        module.funcs[func].remove(inst);
    }

    /// Notes that a function used a global before a rewrite, and may no longer.
    pub fn note_global(&mut self, module: &Module, func: Func, global: Global) {
        if is_resource(module, global) {
            self.0[func].insert(Use::Resource(global));
        }
    }

    /// Notes that an instruction goes. Those in its regions need a note of their own.
    pub fn note(&mut self, module: &Module, func: Func, inst: Inst) {
        for_each_use(module, &module.funcs[func], inst, |lost| _ = self.0[func].insert(lost));
    }

    /// Adds a `keep` for each resource that an entry point no longer reaches. Call it before
    /// functions or globals are renumbered.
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
            && is_resource(module, global)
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
