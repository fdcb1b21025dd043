//! Why a run stopped early.

use std::fmt;

use ir_core::{Diagnostic, Span};

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An index is out of bounds, and nothing says what that does; or a device address is stray.
    OutOfBounds,
    /// A branch, an index or a loop bound depends on an unspecified value.
    UndefinedRead,
    /// `unreachable` was reached, or only a part of a workgroup reached a barrier.
    BadControlFlow,
    /// The run is longer than its fuel allows.
    OutOfFuel,
    /// The run needs more memory than the interpreter allows itself.
    TooLarge,
    /// An operation needs what the machine was not given: a texture, a ray-tracing scene, a
    /// binding array of buffers, or the callback of an external function.
    Unsupported,
    /// The arguments, bindings or overrides do not fit the module.
    BadCall,
}

impl FaultKind {
    fn code(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::UndefinedRead => "undefined-read",
            Self::BadControlFlow => "bad-control-flow",
            Self::OutOfFuel => "out-of-fuel",
            Self::TooLarge => "too-large",
            Self::Unsupported => "not-interpreted",
            Self::BadCall => "bad-call",
        }
    }
}

/// Why a run stopped early, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(Box<(FaultKind, Diagnostic)>);

impl Fault {
    #[cold]
    pub(crate) fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self(Box::new((kind, Diagnostic::error(kind.code(), message))))
    }

    /// A fault of the caller's: see [`FaultKind::BadCall`].
    pub fn bad_call(message: impl Into<String>) -> Self {
        Self::new(FaultKind::BadCall, message)
    }

    pub(crate) fn at(mut self, span: Span) -> Self {
        self.0.1.span = self.0.1.span.or(span);
        self
    }

    /// What kind of fault it is.
    pub fn kind(&self) -> FaultKind {
        self.0.0
    }

    /// The cause and the place.
    pub fn diagnostic(&self) -> &Diagnostic {
        &self.0.1
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        fault.0.1
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.1.fmt(f)
    }
}

impl std::error::Error for Fault {}
