//! What a writer changes in its own copy of a module.

mod indices;
mod loops;

pub use indices::take_own_index;
pub use loops::bound_loops;
