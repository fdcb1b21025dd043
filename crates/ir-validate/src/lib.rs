//! Checks every invariant of Reglet's IR, and what each target can accept.
//!
//! ```
//! let module = ir_text::parse("func @f(%x: f32) -> u32 {\n  return %x\n}")?;
//! let error = ir_validate::validate(&module).unwrap_err();
//! assert_eq!(error.message, "`return` hands over (f32), but (u32) is needed");
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! A function's structure is checked first, and its types only if that held. The first fault found
//! is reported.

mod builtins;
mod control;
mod globals;
mod interface;
mod races;
mod stages;
mod stencil;
mod structure;
mod target;
mod values;

use ir_core::{Diagnostic, Module, Target};

type Checked = Result<(), Diagnostic>;

/// Checks that a module is valid. Passes, the interpreter and the writers may rely on it.
pub fn validate(module: &Module) -> Result<(), Diagnostic> {
    for function in module.funcs.values() {
        structure::check(module, function).map_err(|error| error.at(function.span))?;
    }
    module.call_order()?;
    globals::check(module)?;
    for function in module.funcs.values() {
        values::check(module, function).map_err(|error| error.at(function.span))?;
    }
    interface::check(module)?;
    stencil::check(module)
}

/// Checks that a valid module holds nothing that the target cannot say, so that no writer is
/// handed a layout that it would silently change.
pub fn validate_for_target(module: &Module, target: Target) -> Result<(), Diagnostic> {
    target::check(module, target)
}

/// Fails with the message, which is only made then.
macro_rules! ensure {
    ($holds:expr, $code:literal, $($message:tt)*) => {
        if !$holds {
            return Err(ir_core::Diagnostic::error($code, format!($($message)*)));
        }
    };
}
use ensure;
