//! Errors with their notes, and the report that gathers them.

use ir_core::{Diagnostic, Severity, Span};

/// More errors than this help nobody, and nor do more warnings.
const MAX_REPORTED: usize = 20;

pub type Result<T> = std::result::Result<T, Fault>;

/// A diagnostic and its notes. It is empty if it only follows from one that is reported already.
#[derive(Debug, Default)]
pub struct Fault(pub Vec<Diagnostic>);

/// Returns an `invalid-wgsl` error.
macro_rules! bail {
    ($span:expr, $($message:tt)*) => {
        return Err($crate::fault::invalid($span, format!($($message)*)))
    };
}

/// Returns an `invalid-wgsl` error unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $span:expr, $($message:tt)*) => {
        if !$holds {
            bail!($span, $($message)*);
        }
    };
}

#[cold]
pub fn invalid(span: Span, message: impl Into<String>) -> Fault {
    Diagnostic::error("invalid-wgsl", message).at(span).into()
}

#[cold]
pub fn unsupported(span: Span, what: impl std::fmt::Display) -> Fault {
    Diagnostic::error("unsupported", format!("{what} is not supported")).at(span).into()
}

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = word.len() / 3;
    candidates
        .filter(|other| word.len() <= 64 && other.len().abs_diff(word.len()) <= allowed)
        .map(|other| (strsim::osa_distance(word, other), other))
        .filter(|&(distance, _)| (1..=allowed).contains(&distance))
        .min()
        .map(|(_, other)| other)
}

impl From<Diagnostic> for Fault {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl Fault {
    pub fn into_diagnostic(self) -> Diagnostic {
        let mut all = self.0.into_iter();
        all.next().unwrap_or_else(|| Diagnostic::internal("an error")).with_others(all)
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        if let Some(first) = self.0.first_mut() {
            first.help = Some(help.into());
        }
        self
    }

    #[must_use]
    pub fn note(mut self, span: Span, message: impl Into<String>) -> Self {
        if let Some(first) = self.0.first() {
            self.0.push(Diagnostic::note(first.code, message).at(span));
        }
        self
    }
}

#[derive(Default)]
pub struct Report {
    errors: Vec<Fault>,
    warnings: Vec<Fault>,
}

impl Report {
    pub fn add(&mut self, fault: impl Into<Fault>) {
        let fault = fault.into();
        let Some(first) = fault.0.first() else { return };
        let is_error = first.severity == Severity::Error;
        let list = if is_error { &mut self.errors } else { &mut self.warnings };
        if list.len() < MAX_REPORTED {
            list.push(fault);
        }
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.errors.len() == MAX_REPORTED
    }

    /// The warnings, or else the errors, in the order of the source.
    pub fn finish(self) -> std::result::Result<Vec<Diagnostic>, Diagnostic> {
        let has_errors = self.has_errors();
        let mut faults = if has_errors { self.errors } else { self.warnings };
        faults.sort_by_key(|fault| fault.0[0].span.range().map(|range| range.start));
        if has_errors {
            return Err(
                Fault(faults.into_iter().flat_map(|fault| fault.0).collect()).into_diagnostic()
            );
        }
        Ok(faults.into_iter().map(Fault::into_diagnostic).collect())
    }
}
