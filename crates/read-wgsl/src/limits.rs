//! Limits on the size and nesting of a shader, and stack for what lies within them.

use ir_core::{Diagnostic, Span};

use crate::fault::Fault;

pub const MAX_SOURCE_BYTES: usize = 32 << 20;
pub const MAX_DECLARATIONS: usize = 250_000;
/// Brackets of every kind, braces and template lists among them.
pub const MAX_BRACKETS: u32 = 190;
pub const MAX_BRACES: u32 = 127;
/// Brackets, plus one for each `else if` around them.
pub const MAX_NESTING: u32 = 1_000;
/// Operators on one path through an expression.
pub const MAX_OPERATORS: u32 = 16_384;
pub const MAX_PARAMETERS: usize = 255;
pub const MAX_MEMBERS: usize = 16_383;
/// One load or store through a buffer view, which becomes an instruction for each word.
pub const MAX_VIEW_BYTES: u32 = 4_096;

/// Chrome's limits, which only strict reading applies.
pub mod browser {
    /// Elements of an array outside a storage buffer.
    pub const MAX_ARRAY_ELEMENTS: u32 = 65_535;
    pub const MAX_CONSTRUCTOR_ARGUMENTS: usize = 32_767;
    pub const MAX_CASES: usize = 16_383;
}

#[cold]
pub fn exceeded(span: Span, message: String) -> Fault {
    Diagnostic::error("limit-exceeded", message).at(span).into()
}

/// Runs one more level of a recursion, on a fresh piece of stack if need be.
///
/// Finding the end of the stack takes as long as reading a small shader, so shallow input skips it.
#[inline]
pub fn descend<T>(depth: u32, level: impl FnOnce() -> T) -> T {
    if depth % 16 == 15 { on_ample_stack(level) } else { level() }
}

#[inline(never)]
fn on_ample_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(1 << 20, 8 << 20, work)
}
