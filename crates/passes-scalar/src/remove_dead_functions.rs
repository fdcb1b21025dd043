//! Removes the functions that no entry point reaches, and the variables that none of the rest use.
//!
//! Resources and overrides stay declared, since the host names them. A module with no entry point
//! is a library, and keeps everything.

use ir_core::{
    Changed, Diagnostic, EntitySet, Func, Global, Init, Module, Op, Pass, PassContext, Space,
    ValueDef,
};

/// Leaves only the functions, and private and workgroup variables, that an entry point needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct RemoveDeadFunctions;

impl Pass for RemoveDeadFunctions {
    fn name(&self) -> &'static str {
        "remove-dead-functions"
    }

    fn summary(&self) -> &'static str {
        "every function, and every private or workgroup variable, is reached from an entry point"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        if module.entry_points().next().is_none() {
            return Ok(Changed::No);
        }
        let Reached { funcs, globals, .. } = Reached::of(module);
        let has_dead_funcs = module.funcs.keys().any(|func| !funcs.contains(func));
        let has_dead_globals = module.globals.keys().any(|global| !globals.contains(global));
        if has_dead_globals {
            module.retain_globals(|global| globals.contains(global));
        }
        if has_dead_funcs {
            module.retain_funcs(|func| funcs.contains(func));
        }
        Ok(Changed::from(has_dead_funcs || has_dead_globals))
    }
}

#[derive(Default)]
struct Reached {
    funcs: EntitySet<Func>,
    globals: EntitySet<Global>,
    pending: Vec<Func>,
}

impl Reached {
    fn of(module: &Module) -> Self {
        let mut reached = Self::default();
        module.entry_points().for_each(|func| reached.function(func));
        module.overrides.values().for_each(|data| reached.initializer(data.init));
        for (global, data) in module.globals.iter() {
            if !matches!(data.space, Space::Private | Space::Workgroup) {
                reached.globals.insert(global);
            }
        }
        while let Some(func) = reached.pending.pop() {
            let function = &module.funcs[func];
            for inst in function.all_insts() {
                if let Op::Call(callee) = function.op(inst) {
                    reached.function(callee);
                }
                for &arg in function.args(inst) {
                    if let ValueDef::Global(global) = function.def(arg) {
                        reached.globals.insert(global);
                        reached.initializer(module.globals[global].init);
                    }
                }
            }
        }
        reached
    }

    fn function(&mut self, func: Func) {
        if self.funcs.insert(func) {
            self.pending.push(func);
        }
    }

    fn initializer(&mut self, init: Option<Init>) {
        if let Some(Init::Computed(func)) = init {
            self.function(func);
        }
    }
}
