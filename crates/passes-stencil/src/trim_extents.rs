//! Shrinks a stage that writes only temporaries to the points whose values are read.
//!
//! Front ends size a stage by every later use of a name, even those that see another value.
//! Besides the wasted work, such a stage cannot merge with its readers.
//!
//! ```before
//! stage -2, 2, 0, 0 { field_store %t, 0, 0, 0, %a }
//! stage 0, 0, 0, 0 { %x: f64 = field_load %t, 1, 0, 0 }
//! ```
//! ```after
//! stage 0, 1, 0, 0 { field_store %t, 0, 0, 0, %a }
//! stage 0, 0, 0, 0 { %x: f64 = field_load %t, 1, 0, 0 }
//! ```

use ir_analysis::stencil::{Kernel, StageId};
use ir_builder::Builder;
use ir_core::{Changed, Diagnostic, Module, Pass, PassContext, PrimaryMap};

use crate::edit::each_kernel_to_fixed_point;

/// Leaves no stage that computes temporaries further into the halo than they are read.
pub struct TrimExtents;

impl Pass for TrimExtents {
    fn name(&self) -> &'static str {
        "trim-extents"
    }

    fn summary(&self) -> &'static str {
        "no stage computes temporaries further into the halo than they are read"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        // A trimmed stage may no longer reach a region that it read in, which frees others.
        each_kernel_to_fixed_point(module, |module, func, kernel| {
            let mut changed = false;
            for (stage, &extent) in kernel.stages.values().zip(needed_extents(kernel).values()) {
                if extent != stage.extent {
                    let mut b = Builder::before(module, func, stage.inst);
                    let bounds: Vec<_> = extent.as_flattened().iter().map(|&x| b.i64(x)).collect();
                    b.function_mut().set_args(stage.inst, &bounds);
                    changed = true;
                }
            }
            Ok(changed)
        })
    }
}

/// Starts each stage at the domain, and widens it as its readers demand, up to the extent it has.
fn needed_extents(kernel: &Kernel) -> PrimaryMap<StageId, [[i64; 2]; 2]> {
    let starting = kernel.stages.values().map(|stage| {
        let is_seen =
            stage.stores().any(|store| !kernel.fields[store.reference.field].is_private());
        stage
            .extent
            .map(|[low, high]| if is_seen { [low, high] } else { [low.max(0), high.min(0)] })
    });
    let mut extents: PrimaryMap<_, _> = starting.collect();
    let flows = kernel.flows();
    loop {
        let before = extents.clone();
        for flow in flows.iter().rev() {
            let read_at = kernel.access(flow.load).reference.shift();
            for &store in &flow.stores {
                let stored_at = kernel.access(store).reference.shift();
                for axis in 0..2 {
                    let step = read_at[axis] - stored_at[axis];
                    let ([from, to], [least, most]) =
                        (extents[flow.load.0][axis], kernel.stages[store.0].extent[axis]);
                    let [low, high] = &mut extents[store.0][axis];
                    (*low, *high) =
                        ((*low).min(from + step).max(least), (*high).max(to + step).min(most));
                }
            }
        }
        if extents == before {
            return extents;
        }
    }
}
