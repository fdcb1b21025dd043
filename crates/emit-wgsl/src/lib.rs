//! Writes Reglet's IR as WGSL.
//!
//! ```
//! let module = ir_text::parse(
//!     "global @total: u32 storage binding(0, 0)
//!      func @count() compute(64, 1, 1) {
//!        %0: u32 = load @total
//!        %1: u32 = add %0, 2u
//!        store @total, %1
//!        return
//!      }",
//! )?;
//! let output = emit_wgsl::emit(&module)?;
//! assert!(output.text.contains("fn count() {\n    total += 2u;\n}"));
//! assert!(output.warnings.is_empty());
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! Nothing here changes a layout. The passes of `passes-memory` and `passes-shader` must leave only
//! what WGSL can say; the `pipeline` crate runs them.

mod wgsl;

use ir_core::{Diagnostic, Module};

/// Room for recursion that follows the nesting of regions. Only the pages that are touched count.
const STACK_BYTES: usize = 32 << 20;

/// A module as WGSL.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The shader.
    pub text: String,
    /// Each construct in it that wgpu takes and browsers refuse, and each name that the host must
    /// spell differently.
    pub warnings: Vec<Diagnostic>,
    /// The names by which the host knows its entry points and overrides, and what it needs.
    pub interface: ir_reflect::Interface,
}

/// Writes a module that is valid for [`ir_core::Target::Wgsl`], or names what WGSL cannot express.
pub fn emit(module: &Module) -> Result<Output, Diagnostic> {
    stacker::maybe_grow(STACK_BYTES, 2 * STACK_BYTES, || wgsl::write(module))
}
