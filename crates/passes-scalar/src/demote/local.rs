//! Makes a scalar of a temporary that one stage uses, at its own point only.
//!
//! Each point of a stage runs once, so nothing else can have set that place or will read it.
//! A temporary without levels is different: a sweep meets the same place on every level.
//!
//! ```before
//! %t: field<f64, ijk> = temporary
//! stage 0, 0, 0, 0 {
//!   field_store %t, 0, 0, 0, %x
//!   %y: f64 = field_load %t, 0, 0, 0
//! }
//! ```
//! ```after
//! stage 0, 0, 0, 0 {
//!   %t: ptr<function, f64> = var
//!   store %t, %x
//!   %y: f64 = load %t
//! }
//! ```

use ir_core::{Axes, Changed, Diagnostic, Module, Pass, PassContext, Target};

/// Leaves no temporary that only one stage uses, at zero offset.
pub struct DemoteLocalTemporaries;

impl Pass for DemoteLocalTemporaries {
    fn name(&self) -> &'static str {
        "demote-local-temporaries"
    }

    fn summary(&self) -> &'static str {
        "a temporary field that one stage uses, at zero offset, is a scalar"
    }

    fn check_guarantee(&self, module: &Module, _: Target) -> Result<(), Diagnostic> {
        crate::guarantees::no_local_temporary(module)
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        super::demote_where(module, context, |field, uses| {
            field.ty.axes == Axes::IJK && uses.windows(2).all(|pair| pair[0].0 == pair[1].0)
        })
    }
}
