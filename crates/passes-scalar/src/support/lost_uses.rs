//! Keeps each entry point's resources when the code that used them goes.
//!
//! wgpu derives a pipeline's layout from the resources that its entry point uses, and refuses a
//! bind group with an entry too many.

use ir_analysis::aliasing::root_of;
use ir_core::{Func, Function, Global, Inst, Module, Op, Position, SecondaryMap, Space, ValueDef};
use rustc_hash::FxHashSet;

/// Something that a function names.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Use {
    Resource(Global),
    Callee(Func),
}

type UsesByFunc = SecondaryMap<Func, Vec<Use>>;

/// The uses that a pass has removed.
#[derive(Default)]
pub(crate) struct LostUses(UsesByFunc);

impl LostUses {
    /// Notes that an instruction goes. Those in its regions need a note of their own.
    pub fn note(&mut self, module: &Module, func: Func, inst: Inst) {
        for_each_use(module, &module.funcs[func], inst, |lost| self.0[func].push(lost));
    }

    /// Adds a `keep` for each resource that an entry point no longer reaches.
    pub fn restore(self, module: &mut Module) {
        if self.0.is_empty() {
            return;
        }
        let (mut remaining, mut pointed_at) = (UsesByFunc::new(), UsesByFunc::new());
        for (func, function) in module.funcs.iter() {
            // A pointer that is never followed is a use in WGSL, but none to naga.
            for inst in function.all_insts() {
                let is_access = function.op(inst) == Op::Access;
                let uses = if is_access { &mut pointed_at } else { &mut remaining };
                for_each_use(module, function, inst, |found| uses[func].push(found));
            }
        }
        for entry in module.entry_points().collect::<Vec<_>>() {
            let (before, after) =
                (reach(entry, &[&remaining, &pointed_at, &self.0]), reach(entry, &[&remaining]));
            let mut missing: Vec<Use> = before.difference(&after).copied().collect();
            missing.sort_unstable();
            for lost in missing.into_iter().rev() {
                let Use::Resource(global) = lost else { continue };
                let resource = module.global_value(entry, global);
                let function = &mut module.funcs[entry];
                let keep = function.create_inst(Op::Keep, &[resource], &[], function.span);
                function.insert(keep, Position::Start(function.body()));
            }
        }
    }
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

fn reach(entry: Func, graphs: &[&UsesByFunc]) -> FxHashSet<Use> {
    let (mut reached, mut pending) = (FxHashSet::default(), vec![entry]);
    while let Some(func) = pending.pop() {
        for &found in graphs.iter().flat_map(|graph| &graph[func]) {
            if let (true, Use::Callee(callee)) = (reached.insert(found), found) {
                pending.push(callee);
            }
        }
    }
    reached
}
