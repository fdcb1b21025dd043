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
    /// Boxed, since few diagnostics have any and every `Result` has room for one.
    details: Option<Box<Details>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Details {
    excerpt: Option<String>,
    others: Vec<Diagnostic>,
}

impl Diagnostic {
    /// An error with no place yet.
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            severity: Severity::Error,
            code,
            message,
            span: Span::NONE,
            help: None,
            details: None,
        }
    }

    /// An error for an invariant that did not hold, which names the caller's line. `expected` is
    /// what should have been there, as in "a pointer".
    #[cold]
    #[track_caller]
    pub fn internal(expected: &str) -> Self {
        let place = std::panic::Location::caller();
        Self::error("internal", format!("expected {expected} at {}:{}", place.file(), place.line()))
            .with_help("if `ir_validate::validate` accepts the input, this is a compiler fault")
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

    /// Adds the lines of IR that it is about, from [`Listing::excerpt`](crate::Listing::excerpt).
    #[must_use]
    pub fn with_excerpt(mut self, excerpt: String) -> Self {
        self.details.get_or_insert_default().excerpt = Some(excerpt);
        self
    }

    /// The lines of IR that it is about, to show where there is no source.
    pub fn excerpt(&self) -> Option<&str> {
        self.details.as_ref()?.excerpt.as_deref()
    }

    /// Adds errors that were found together with this one.
    #[must_use]
    pub fn with_others(mut self, others: impl IntoIterator<Item = Diagnostic>) -> Self {
        for mut other in others {
            let nested = other.details.as_mut().map(|details| std::mem::take(&mut details.others));
            let own = &mut self.details.get_or_insert_default().others;
            own.extend([other].into_iter().chain(nested.into_iter().flatten()));
        }
        self
    }

    /// This diagnostic, and then those that were found together with it.
    pub fn all(&self) -> impl Iterator<Item = &Diagnostic> {
        std::iter::once(self).chain(self.details.iter().flat_map(|details| &details.others))
    }
}

/// Turns a broken invariant into an error, where a fallback would go on with a wrong value.
pub trait OrInternal<T> {
    /// The value, or else [`Diagnostic::internal`].
    #[track_caller]
    fn or_internal(self, expected: &str) -> Result<T, Diagnostic>;
}

impl<T> OrInternal<T> for Option<T> {
    #[inline]
    fn or_internal(self, expected: &str) -> Result<T, Diagnostic> {
        // A closure would hide the caller's line.
        match self {
            Some(value) => Ok(value),
            None => Err(Diagnostic::internal(expected)),
        }
    }
}

/// Shows [all](Diagnostic::all) the errors, each with its lines of IR if it has them.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, each) in self.all().enumerate() {
            f.write_str(if index > 0 { "\n\n" } else { "" })?;
            write!(f, "{}[{}]: {}", each.severity, each.code, each.message)?;
            if let Some(excerpt) = each.excerpt() {
                write!(f, "\n{excerpt}")?;
            }
            if let Some(help) = &each.help {
                write!(f, "\n  = help: {help}")?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}
