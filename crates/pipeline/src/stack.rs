//! Room for recursion that follows the nesting of the input.

/// Address space, not memory: only the pages that are touched count.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work` on this thread, on a stack that holds the deepest input that Reglet takes.
///
/// It costs nothing inside another such call, so a caller that reads, compiles and writes saves a
/// little by wrapping all of it.
pub fn with_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES, STACK_BYTES + STACK_BYTES / 4, work)
}
