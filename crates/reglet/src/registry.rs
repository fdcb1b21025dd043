//! Every pass that has a name. One line here makes a pass listed, runnable, fuzzed and benchmarked.

use ir_core::{Diagnostic, Pass};

#[rustfmt::skip]
static PASSES: &[&dyn Pass] = &[
];

/// Every registered pass.
pub fn passes() -> &'static [&'static dyn Pass] {
    PASSES
}

/// The registered pass of this name.
pub fn find_pass(name: &str) -> Result<&'static dyn Pass, Diagnostic> {
    PASSES.iter().copied().find(|pass| pass.name() == name).ok_or_else(|| {
        Diagnostic::error("unknown-pass", format!("there is no pass named `{name}`"))
            .with_help("`reglet passes` lists them")
    })
}
