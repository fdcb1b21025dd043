//! Joins intervals that cover the same levels, then the stages within each interval.
//!
//! Two stages may become one if every place that both use, and one of them writes, is used from
//! the same point: then running both at each point keeps the order that matters. This rules out a
//! write after a read at an offset as well as the reverse. Only stages of equal extent are joined,
//! so no write and no read ever covers more points than it did.
//!
//! ```before
//! stage 0, 0, 0, 0 { field_store %t, 0, 0, 0, %a }
//! stage 0, 0, 0, 0 { %x: f64 = field_load %t, 0, 0, 0 }
//! ```
//! ```after
//! stage 0, 0, 0, 0 {
//!   field_store %t, 0, 0, 0, %a
//!   %x: f64 = field_load %t, 0, 0, 0
//! }
//! ```

mod intervals;
mod stages;

use ir_analysis::stencil::{Reference, References, Stage};
use ir_core::{Changed, Diagnostic, Module, Pass, PassContext};

use crate::edit::each_kernel;

/// Makes one stage of neighbours that do not depend on each other at an offset.
pub struct MergeStages;

impl Pass for MergeStages {
    fn name(&self) -> &'static str {
        "merge-stages"
    }

    fn summary(&self) -> &'static str {
        "neighbouring stages with no dependence at an offset are one stage"
    }

    fn is_idempotent(&self) -> bool {
        false
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let mut changed = each_kernel(module, |module, func, kernel| {
            Ok(intervals::merge(&mut module.funcs[func], kernel))
        })?;
        changed |= each_kernel(module, |module, func, kernel| {
            stages::merge(&mut module.funcs[func], kernel, &mut context.notes)
        })?;
        Ok(changed)
    }
}

/// References as the validator sees them: by offset alone, whatever conditions they are under.
fn references<'a>(stages: impl IntoIterator<Item = &'a Stage>) -> References {
    let accesses = stages.into_iter().flat_map(|stage| &stage.accesses);
    accesses.map(|access| Reference::anywhere(access.reference)).collect()
}
