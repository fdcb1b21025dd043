//! Checks every invariant of Reglet's IR, and what each target can accept.
//!
//! ```
//! let module = ir_text::parse("func @f(%x: f32) -> u32 {\n  return %x\n}")?;
//! let error = ir_validate::validate(&module).unwrap_err();
//! assert_eq!(error.message, "`return` hands over (f32), but (u32) is needed");
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! Checks run in stages, since each relies on the one before: structure, then declarations and
//! types, then the rules of stencils. The error holds [all](Diagnostic::all) that the first failing
//! stage found, at most one for each instruction or declaration, and each has an
//! [excerpt](Diagnostic::excerpt) with its line of IR.

mod builtins;
mod control;
mod externals;
mod features;
mod globals;
mod guarantees;
mod interface;
mod races;
mod report;
mod stages;
mod stencil;
mod structure;
mod target;
mod textures;
mod values;

use ir_core::{Diagnostic, Module, Target};
use report::Report;

type Checked = Result<(), Diagnostic>;

/// Checks that a module is valid. Passes, the interpreter and the writers may rely on it.
pub fn validate(module: &Module) -> Result<(), Diagnostic> {
    let report = &mut Report::default();
    module.funcs.keys().for_each(|func| structure::check(module, func, report));
    report.finish(module)?;

    let order = module.call_order();
    globals::check(module, report);
    externals::check(module, report);
    module.funcs.keys().for_each(|func| values::check(module, func, report));
    interface::check(module, report);
    let order = match (order, report.finish(module)) {
        (Err(recursion), typing) => return Err(recursion.with_others(typing.err())),
        (Ok(order), typing) => typing.map(|()| order)?,
    };

    stencil::check(module, &order, report);
    report.finish(module)
}

/// Checks that a valid module holds nothing that the target cannot say, so that no writer is
/// handed a layout that it would silently change.
pub fn validate_for_target(module: &Module, target: Target) -> Result<(), Diagnostic> {
    let report = &mut Report::default();
    target::check(module, target, report);
    report.finish(module)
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
