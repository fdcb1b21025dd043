//! Makes a fresh scalar, in each stage, of a temporary that no stage reads before writing it.
//!
//! No value then passes from one stage or level to another. A write under a mask or in a loop does
//! not count for the reads after it, since the old value may show through; one in both arms of an
//! `if` does, and one in a horizontal region counts for reads within that region.
//!
//! ```before
//! stage 0, 0, 0, 0 { field_store %t, 0, 0, 0, %a   %x: f64 = field_load %t, 0, 0, 0 }
//! stage 0, 1, 0, 0 { field_store %t, 0, 0, 0, %b   %y: f64 = field_load %t, 0, 0, 0 }
//! ```
//! ```after
//! stage 0, 0, 0, 0 { %t: ptr<function, f64> = var     store %t, %a     %x: f64 = load %t }
//! stage 0, 1, 0, 0 { %t.1: ptr<function, f64> = var   store %t.1, %b   %y: f64 = load %t.1 }
//! ```

use ir_core::{Changed, Diagnostic, Module, Pass, PassContext};

/// Leaves no temporary that each stage writes before it reads, at zero offset.
pub struct DemoteWriteBeforeRead;

impl Pass for DemoteWriteBeforeRead {
    fn name(&self) -> &'static str {
        "demote-write-before-read"
    }

    fn summary(&self) -> &'static str {
        "a temporary field that each stage writes before it reads is a scalar in each"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        super::demote_where(module, context, |_, uses| {
            uses.iter().all(|(_, access)| access.exposed.is_empty())
        })
    }
}
