//! Reads WGSL into Reglet's IR, and checks it as the specification asks.
//!
//! ```
//! let source = "@group(0) @binding(0) var<storage, read_write> total: u32;
//!               @compute @workgroup_size(1) fn count() { total += 1; }";
//! let shader = read_wgsl::read(source, &read_wgsl::Options::default()).unwrap();
//! assert!(shader.module.find_func("count").is_some());
//!
//! let error = read_wgsl::read("const a = 1 / 0;", &Default::default()).unwrap_err();
//! assert_eq!(error.message, "integer division by zero");
//! ```
//!
//! `syntax` makes a tree and resolves local names. `lower` takes the declarations in the order of
//! their dependencies, and checks types, evaluates constants and builds instructions in one walk.
//! `analysis` then checks, on the IR, the rules that span functions.

#[macro_use]
mod fault;

mod analysis;
mod constant;
mod limits;
mod lower;
mod order;
mod syntax;
mod ty;

use ir_core::{Diagnostic, Module};

use crate::fault::{Fault, Report};

/// Choices for [`read`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Accepts only what a browser accepts. Otherwise wgpu's extensions are read, and a uniformity
    /// violation or a missing `enable` is a warning.
    pub strict: bool,
}

impl Options {
    /// The same options, with `strict` as given.
    #[must_use]
    pub fn strict(self, strict: bool) -> Self {
        Self { strict }
    }
}

/// A shader that was read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shader {
    /// Its IR. Spans are byte offsets into the source.
    pub module: Module,
    /// Warnings. [`Diagnostic::all`] gives the notes that explain each.
    pub warnings: Vec<Diagnostic>,
}

/// Reads a shader.
///
/// # Errors
/// The first error. [`Diagnostic::all`] also gives its notes, and any later errors with theirs.
pub fn read(source: &str, options: &Options) -> Result<Shader, Diagnostic> {
    let arena = bumpalo::Bump::new();
    let unit = syntax::parse(source, &arena, options.strict).map_err(Fault::into_diagnostic)?;
    let order = order::declarations(&unit).map_err(Fault::into_diagnostic)?;
    let mut report = Report::default();
    let (module, functions) = lower::module(&unit, &order, options.strict, &mut report);
    if !report.has_errors() {
        analysis::check(&module, &functions, source, options.strict, &mut report);
    }
    report.finish().map(|warnings| Shader { module, warnings })
}
