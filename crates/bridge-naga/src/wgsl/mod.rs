//! WGSL in and out: naga's front end with its faults mended, and a writer of our own.

mod aliases;
mod align;
mod edits;
mod flatten;
mod fold;
mod mend;
mod read;
mod respell;
mod swizzles;
#[cfg(test)]
mod tests;
mod tokens;
mod write;

use ir_core::Diagnostic;

pub(crate) use read::read;
pub(crate) use write::write;

fn diagnostic(code: &'static str, message: impl Into<String>, span: naga::Span) -> Diagnostic {
    Diagnostic::error(code, message).at(crate::error::span(span))
}
