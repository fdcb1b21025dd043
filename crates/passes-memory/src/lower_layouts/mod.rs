//! Lowers the layouts that shading languages cannot say.
//!
//! These are matrices that are row-major or have another stride, parts at offsets or strides
//! narrower than their alignment, uniform buffers that break the 16-byte rules, and arrays among
//! push constants. A buffer with any of them gets a *carrier*: a type that every target can say, with
//! each scalar at the same byte. Loads and stores then take values apart and put them together.
//! Outside buffers no layout can be seen, so types there just take their natural one.
//!
//! ```text
//! struct $Mesh { lift: f32 offset(0), at: vec3<f32> offset(4) }
//! %at: ptr<storage, vec3<f32>> = access @mesh, 1u
//! store %at, %value
//! ```
//! becomes
//! ```text
//! struct $Mesh { lift: f32 offset(0), at_x: f32 offset(4), at_y: f32 offset(8), ... }
//! %x: f32 = access %value, 0u
//! %at_x: ptr<storage, f32> = access @mesh, 1u
//! store %at_x, %x
//! ...
//! ```

mod as_words;
mod carrier;
mod natural;
mod rewrite;
mod words;

pub use as_words::BuffersAsWords;
use carrier::{Carrier, Planner};
use ir_core::{Changed, Diagnostic, Global, Module, Pass, PassContext, Target, Type};

use crate::{ApplyBounds, SpecializePointerParams};

/// Leaves only natural matrices, aligned offsets and strides, and uniform buffers and push
/// constants that keep the target's rules.
pub struct LowerLayouts;

impl Pass for LowerLayouts {
    fn name(&self) -> &'static str {
        "lower-layouts"
    }

    fn summary(&self) -> &'static str {
        "no matrix is row-major or oddly strided, and every offset and stride is one a target allows"
    }

    fn check_guarantee(&self, module: &Module, target: Target) -> Result<(), Diagnostic> {
        if target.is_gpu() { crate::guarantees::no_strided_matrix(module) } else { Ok(()) }
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let mut changed = carry_buffers(module, context, &[])?;
        changed |= natural::lay_out_values(module)?;
        Ok(changed)
    }
}

/// Gives each buffer that needs one its carrier. Uniform buffers also get their own copies of the
/// structs in `copied`.
pub(crate) fn carry_buffers(
    module: &mut Module,
    context: &mut PassContext,
    copied: &[Type],
) -> Result<Changed, Diagnostic> {
    let mut carriers = find_carriers(module, context.target, copied)?;
    let changed = Changed::from(!carriers.is_empty());
    if changed.is_yes() {
        // Indices are about to become cases and byte offsets, which no bounds policy covers.
        ApplyBounds.run(module, context)?;
        if takes_buffer_pointers(module) {
            SpecializePointerParams.run(module, context)?;
        }
    }
    // Push constants that become an array of words need a second round, to lose that array.
    while !carriers.is_empty() {
        rewrite::use_carriers(module, &carriers)?;
        carriers = find_carriers(module, context.target, &[])?;
    }
    Ok(changed)
}

fn find_carriers(
    module: &mut Module,
    target: Target,
    copied: &[Type],
) -> Result<Vec<(Global, Carrier)>, Diagnostic> {
    let mut planner = Planner::new(&mut module.types, target, copied);
    let mut carriers = Vec::new();
    for (global, data) in module.globals.iter().filter(|(_, data)| data.space.is_host_visible()) {
        let carrier = planner.global(data).map_err(|error| error.at(data.span))?;
        carriers.extend(carrier.map(|carrier| (global, carrier)));
    }
    Ok(carriers)
}

fn takes_buffer_pointers(module: &Module) -> bool {
    module.funcs.values().filter(|function| function.entry.is_none()).any(|function| {
        let pointers = function.params().iter().map(|&p| module.types.as_pointer(function.ty(p)));
        pointers.flatten().any(|pointer| pointer.space.is_host_visible())
    })
}
