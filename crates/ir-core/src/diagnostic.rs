//! Places in the user's source, and messages about them.

use std::fmt;
use std::ops::Range;

/// A range of bytes in the module's source. The default is "no place".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// No place.
    pub const NONE: Span = Span { start: 0, end: 0 };

    /// The bytes `start..end`. A range beyond 4 GiB is no place.
    pub fn new(start: usize, end: usize) -> Self {
        match (u32::try_from(start), u32::try_from(end.max(start))) {
            (Ok(start), Ok(end)) => Self { start, end },
            _ => Self::NONE,
        }
    }

    /// The bytes, if the place is known.
    pub fn range(self) -> Option<Range<usize>> {
        (self != Self::NONE).then_some(self.start as usize..self.end as usize)
    }

    /// This place if it is known, else `other`.
    #[must_use]
    pub fn or(self, other: Span) -> Span {
        if self == Self::NONE { other } else { self }
    }
}

keywords! {
    /// How much a diagnostic matters.
    #[non_exhaustive]
    Severity {
        Note "note",
        Warning "warning",
        Error "error",
    }
}

/// A fault or a remark: its kind, its place, its cause and a way out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// A stable name for the kind, such as `stride-too-small`.
    pub code: &'static str,
    /// The cause, as one lower-case sentence.
    pub message: String,
    /// The place in the source.
    pub span: Span,
    /// What the user can do about it.
    pub help: Option<String>,
}

impl Diagnostic {
    /// An error with no place yet.
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { severity: Severity::Error, code, message, span: Span::NONE, help: None }
    }

    /// A warning with no place yet.
    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    /// A remark with no place yet, such as what a pass decided and why.
    pub fn note(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Note, ..Self::error(code, message) }
    }

    /// Gives the place, unless one is already known.
    #[must_use]
    pub fn at(mut self, span: Span) -> Self {
        self.span = self.span.or(span);
        self
    }

    /// Adds a way out.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]: {}", self.severity, self.code, self.message)?;
        match &self.help {
            Some(help) => write!(f, "\n  = help: {help}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Diagnostic {}
