//! The two ways in which reading fails.

use std::fmt::Display;

use ir_core::Diagnostic;

pub(crate) type Result<T> = std::result::Result<T, Diagnostic>;

/// The input breaks a rule of SPIR-V.
pub(crate) fn invalid(cause: impl Display) -> Diagnostic {
    Diagnostic::error("invalid-spirv", format!("invalid SPIR-V: {cause}"))
}

/// The input may be valid, but uses `feature`.
pub(crate) fn unsupported(feature: impl Display) -> Diagnostic {
    Diagnostic::error("unsupported", format!("unsupported in SPIR-V input: {feature}"))
}

/// The input is over one of the stated limits.
pub(crate) fn too_large(cause: impl Display) -> Diagnostic {
    Diagnostic::error("limit", format!("the SPIR-V input is too large: {cause}"))
}
