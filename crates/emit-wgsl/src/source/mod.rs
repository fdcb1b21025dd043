//! A function as statements and expressions, for any language in the family of C.
//!
//! Nothing here knows WGSL. [`build`] makes one statement of each instruction, with a variable for
//! each region result and carried value. [`inline`] writes values where they are used,
//! [`chains`] keeps `else if` from nesting too deep, and [`declare`] gives each variable its scope
//! and each loop its heading. [`names`] and [`text`]
//! serve the printer.

mod build;
pub mod chains;
mod declare;
mod footprint;
mod inline;
pub mod names;
mod short_circuit;
pub mod text;
pub mod tree;

use ir_analysis::effects::CallSummaries;
use ir_core::{Diagnostic, Func, Module};

pub use self::build::build;
use self::tree::Body;

/// A function as a person would write it.
pub fn body(module: &Module, func: Func, calls: &mut CallSummaries) -> Result<Body, Diagnostic> {
    let mut body = build(module, func)?;
    inline::inline(module, calls, &mut body);
    chains::flatten(&mut body.block, 1);
    declare::declare(&mut body);
    Ok(body)
}
