//! WGSL in and out: naga's front end with its faults mended, and a writer of our own.

mod align;
mod edits;
mod flatten;
mod mend;
mod read;
mod respell;
mod tokens;
mod write;

use ir_core::{Diagnostic, Span};

pub(crate) use read::parse;
pub(crate) use write::write;

fn diagnostic(code: &'static str, message: impl Into<String>, span: naga::Span) -> Diagnostic {
    let place = span.to_range().map_or(Span::NONE, |range| Span::new(range.start, range.end));
    Diagnostic::error(code, message).at(place)
}
