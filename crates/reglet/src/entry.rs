//! Keeping one entry point of several.

use ir_analysis::calls::reachable;
use ir_core::{Diagnostic, Func, Module};

/// Removes every function that the entry points of this name do not need.
pub fn keep_only(module: &mut Module, name: &str) -> Result<(), Diagnostic> {
    let is_chosen = |&func: &Func| module.funcs[func].name.as_deref() == Some(name);
    let chosen: Vec<Func> = module.entry_points().filter(is_chosen).collect();
    if chosen.is_empty() {
        let names: Vec<_> = module.entry_points().map(|func| module.funcs[func].label()).collect();
        let help = match names.is_empty() {
            true => "this module has no entry points".into(),
            false => format!("the entry points are: {}", names.join(", ")),
        };
        let message = format!("there is no entry point named `{name}`");
        return Err(Diagnostic::error("unknown-entry", message).with_help(help));
    }
    let needed = reachable(module, chosen.into_iter().chain(module.initializers()));
    module.retain_funcs(|func| needed.contains(func));
    Ok(())
}
