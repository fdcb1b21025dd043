//! Removes the functions that no entry point reaches, and the variables that none of the rest use.
//!
//! Resources and overrides stay declared, since the host names them. A module with no entry point
//! is a library, and keeps everything.

use ir_analysis::calls::{call_sites, reachable_by};
use ir_analysis::resources::{globals_named, is_resource};
use ir_core::{
    Changed, Diagnostic, EntitySet, Func, Global, Init, Module, Pass, PassContext, Target,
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

    fn check_guarantee(&self, module: &Module, _: Target) -> Result<(), Diagnostic> {
        crate::guarantees::no_unused_function(module)
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        if module.entry_points().next().is_none() {
            return Ok(Changed::No);
        }
        let (funcs, globals) = find_needed(module);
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

/// The functions and globals that entry points and overrides need, and every resource.
fn find_needed(module: &Module) -> (EntitySet<Func>, EntitySet<Global>) {
    let computed_by = |init| if let Some(Init::Computed(func)) = init { Some(func) } else { None };
    let mut globals = EntitySet::new();
    globals.extend(module.globals.keys().filter(|&global| is_resource(module, global)));
    let has_variables = module.globals.keys().any(|global| !globals.contains(global));
    let of_overrides = module.overrides.values().filter_map(|data| computed_by(data.init));
    let funcs = reachable_by(module.entry_points().chain(of_overrides), |func| {
        let function = &module.funcs[func];
        let first_seen = has_variables
            .then(|| globals_named(function))
            .into_iter()
            .flatten()
            .filter(|&global| globals.insert(global));
        let initializers: Vec<Func> =
            first_seen.filter_map(|global| computed_by(module.globals[global].init)).collect();
        call_sites(function).map(|site| site.callee).chain(initializers)
    });
    (funcs, globals)
}
