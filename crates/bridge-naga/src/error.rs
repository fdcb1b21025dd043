//! naga's places and errors as ours.

use std::ops::Range;

use ir_core::{Diagnostic, Span};
use naga::valid::ValidationError;

use crate::wording::sentence;

pub(crate) type Result<T> = std::result::Result<T, Diagnostic>;

pub(crate) fn span(span: naga::Span) -> Span {
    span.to_range().map_or(Span::NONE, |range| Span::new(range.start, range.end))
}

pub(crate) fn naga_span(span: Span) -> naga::Span {
    let range = span.range().unwrap_or_default();
    naga::Span::new(range.start as u32, range.end as u32)
}

/// Refuses a feature by name.
pub(crate) fn unsupported(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("unsupported", format!("{what} is not supported"))
}

/// For what a validator would have refused.
pub(crate) fn malformed(what: &str) -> Diagnostic {
    Diagnostic::error("invalid-shader", format!("the module is not valid: {what}"))
}

/// Runs a part of naga that is known to panic on some shaders.
pub(crate) fn catching_panics<T>(part: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Diagnostic::error("unsupported", format!("naga's {part} failed on this shader")))
    })
}

/// What naga's validator found, at the narrowest place that it names.
pub(crate) fn invalid(
    code: &'static str,
    error: &naga::WithSpan<ValidationError>,
    module: &naga::Module,
) -> Diagnostic {
    let places = error.spans().filter_map(|(place, _)| span(*place).range());
    let place = places.min_by_key(|range| range.len());
    let place = place.or_else(|| body_at_fault(error.as_inner(), module)).unwrap_or_default();
    Diagnostic::error(code, sentence(error.as_inner(), module))
        .at(Span::new(place.start, place.end))
}

/// naga keeps no place for an entry point, only for its statements.
fn body_at_fault(error: &ValidationError, module: &naga::Module) -> Option<Range<usize>> {
    let ValidationError::EntryPoint { name, .. } = error else { return None };
    let entry = module.entry_points.iter().find(|entry| entry.name == *name)?;
    naga::Span::total_span(entry.function.body.span_iter().map(|(_, &at)| at)).to_range()
}
