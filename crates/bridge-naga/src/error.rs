//! naga's places and errors as ours.

use std::error::Error;

use ir_core::{Diagnostic, Span};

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

/// An error and its causes as one sentence, without naga's handle numbers.
pub(crate) fn sentence(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    let clauses: Vec<String> = causes.map(|cause| clause(&cause.to_string())).collect();
    clauses.join(": ")
}

fn clause(text: &str) -> String {
    let is_handle = |word: &&str| {
        let number = word.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let mut text = text.split_whitespace().filter(|w| !is_handle(w)).collect::<Vec<_>>().join(" ");
    if text.chars().nth(1).is_some_and(char::is_lowercase)
        && let Some(initial) = text.get_mut(..1)
    {
        initial.make_ascii_lowercase();
    }
    text
}

/// What naga's validator found, at the narrowest place that it names.
pub(crate) fn invalid(
    code: &'static str,
    error: &naga::WithSpan<naga::valid::ValidationError>,
) -> Diagnostic {
    let places = error.spans().filter_map(|(place, _)| span(*place).range());
    let place = places.min_by_key(|range| range.len()).unwrap_or_default();
    Diagnostic::error(code, sentence(error.as_inner())).at(Span::new(place.start, place.end))
}
