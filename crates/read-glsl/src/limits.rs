//! The limits on GLSL input, which `docs/glsl.md` states.

use ir_core::Diagnostic;

/// The most text in a shader, with each included file counted every time that it is read.
pub const MAX_SOURCE_BYTES: usize = 32 << 20;
/// The text that macros expand to.
pub(crate) const MAX_EXPANDED_BYTES: usize = 2 * MAX_SOURCE_BYTES;
/// Both the tokens that glslang gets, and those that macros take or give.
pub(crate) const MAX_TOKENS: usize = 8 << 20;
/// glslang's own limit.
pub(crate) const MAX_TOKEN_BYTES: usize = 1_024;
/// Evaluating a condition recurses over its tokens.
pub(crate) const MAX_CONDITION_TOKENS: usize = 16_384;
pub(crate) const MAX_INCLUDES: usize = 65_536;
/// Each is a question to glslang.
pub(crate) const MAX_TESTED_EXTENSIONS: usize = 500;
pub(crate) const MAX_DECLARATIONS: u32 = 250_000;
/// For brackets of all kinds together, for macro calls, and for included files.
pub(crate) const MAX_DEPTH: usize = 190;
/// Brackets plus `if`s and loops, where each `else if` lies inside the `if` before it.
pub(crate) const MAX_NESTING: u32 = 1_000;
/// Operator symbols on one path through an expression.
pub(crate) const MAX_OPERATORS: u32 = 16_384;
pub(crate) const MAX_STRUCT_DEPTH: u32 = 128;
/// With those of the structs within it: glslang walks them all, however often a type repeats.
pub(crate) const MAX_STRUCT_MEMBERS: u32 = 1 << 20;
/// In all the copies of whole constant arrays and structs, of which one may be made of others.
pub(crate) const MAX_COPIED_NUMBERS: usize = 16 << 20;

pub(crate) fn exceeded(message: String) -> Diagnostic {
    Diagnostic::error("limit-exceeded", message)
}
