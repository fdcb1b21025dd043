//! What a function reaches: other functions, and resources.

use ir_core::{EntitySet, Func, Global, Module, Space, ValueDef};

/// The functions that the roots call at any depth, and the roots, in the module's order.
pub fn reachable(module: &Module, roots: impl IntoIterator<Item = Func>) -> Vec<Func> {
    let (mut seen, mut waiting) = (EntitySet::new(), Vec::from_iter(roots));
    while let Some(func) = waiting.pop() {
        if seen.insert(func) {
            waiting.extend(module.funcs[func].callees());
        }
    }
    seen.iter().collect()
}

/// The globals that the host supplies and a function uses, in the module's order.
pub fn resources(module: &Module, func: Func) -> Vec<Global> {
    let mut used = EntitySet::new();
    for function in reachable(module, [func]).into_iter().map(|func| &module.funcs[func]) {
        for &arg in function.all_insts().flat_map(|inst| function.args(inst)) {
            if let ValueDef::Global(global) = function.def(arg) {
                used.insert(global);
            }
        }
    }
    let is_own = |&global: &Global| {
        matches!(module.globals[global].space, Space::Private | Space::Workgroup)
    };
    used.iter().filter(|global| !is_own(global)).collect()
}
