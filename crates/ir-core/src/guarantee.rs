//! The usual forms of a pass's [guarantee](crate::Pass::check_guarantee).

use crate::{Diagnostic, Function, Inst, Module, Type};

/// The error for something that a pass should have removed.
pub fn breach(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("guarantee", message)
}

/// Fails at the first instruction that is wrong. The message follows its function's name.
pub fn no_inst(
    module: &Module,
    message: &str,
    is_wrong: impl Fn(&Function, Inst) -> bool,
) -> Result<(), Diagnostic> {
    for function in module.funcs.values() {
        if let Some(inst) = function.all_insts().find(|&inst| is_wrong(function, inst)) {
            let message = format!("`{}` {message}", function.label());
            return Err(breach(message).at(function.inst_span(inst)));
        }
    }
    Ok(())
}

/// Fails at the first type in use that is wrong. The message follows the type.
pub fn no_type(
    module: &Module,
    message: &str,
    is_wrong: impl Fn(Type) -> bool,
) -> Result<(), Diagnostic> {
    match module.used_types().into_iter().find(|&ty| is_wrong(ty)) {
        Some(ty) => Err(breach(format!("{} {message}", module.types.display(ty)))),
        None => Ok(()),
    }
}
