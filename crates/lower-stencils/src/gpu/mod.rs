//! Turns stencil kernels into compute entry points, and tells a host how to run them.
//!
//! Invocations of one dispatch cannot wait for each other, so a kernel is cut wherever one point
//! needs what another wrote. A parallel stage is one dispatch. A sweep whose columns are independent
//! is one too, with a loop over the levels; any other sweep is dispatched level by level. Where
//! a dispatch may take any number of buffers, as in CUDA, neighbours share one if they can.
//!
//! ```
//! use lower_stencils::gpu;
//!
//! let mut module = ir_text::parse(
//!     "func @fill(%out: field<f32, ijk> noalias) kernel {
//!        computation.parallel {
//!          interval.start.end 0, 0 {
//!            stage 0, 0, 0, 0 {
//!              field_store %out, 0, 0, 0, 1.0f
//!            }
//!          }
//!        }
//!        return
//!      }",
//! )?;
//! let plans = gpu::lower(&mut module, ir_core::Target::Wgsl)?;
//! let runs = plans[0].dispatches([100, 8, 5]);
//! assert_eq!((runs[0].0.entry.as_str(), runs[0].1), ("fill_0_stage", [4, 2, 5]));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```

mod entry;
mod fields;
mod functions;
mod fusion;
mod grid;
mod json;
mod launch;
mod narrow;
mod plan;
mod resources;
mod strides;
mod support;
mod tiles;
mod tiling;

use ir_analysis::stencil::{AlwaysSet, Kernel};
use ir_core::{Changed, Diagnostic, Func, Module, Pass, PassContext, Stage, Target};
pub use plan::{Buffer, Count, Dispatch, Launch, Parameter, Plan, Role, Size, Step};
use resources::Resources;
use rustc_hash::FxHashSet;
pub use strides::assume_unit_strides;

/// Leaves compute entry points in place of each kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct LowerStencilsGpu;

impl Pass for LowerStencilsGpu {
    fn name(&self) -> &'static str {
        "lower-stencils-gpu"
    }

    fn summary(&self) -> &'static str {
        "kernels become compute entry points, which a host dispatches by a plan"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let plans = lower_knowing(module, context.target, &context.attached().cloned().collect())?;
        let changed = Changed::from(!plans.is_empty());
        plans.into_iter().for_each(|plan| context.attach(plan));
        Ok(changed)
    }
}

/// Replaces each kernel of a valid module by compute entry points, and gives one plan per kernel.
///
/// # Errors
/// `unsupported-on-gpu` names a type or operation that the target lacks.
pub fn lower(module: &mut Module, target: Target) -> Result<Vec<Plan>, Diagnostic> {
    lower_knowing(module, target, &FxHashSet::default())
}

fn lower_knowing(
    module: &mut Module,
    target: Target,
    always_set: &FxHashSet<AlwaysSet>,
) -> Result<Vec<Plan>, Diagnostic> {
    let is_kernel = |&func: &Func| {
        module.funcs[func].entry.as_ref().is_some_and(|entry| entry.stage == Stage::Kernel)
    };
    let kernels: Vec<Func> = module.entry_points().filter(is_kernel).collect();
    if kernels.is_empty() {
        return Ok(Vec::new());
    }
    let groups: FxHashSet<u32> =
        module.globals.values().filter_map(|global| Some(global.binding?.group)).collect();
    let group = (0..).find(|group| !groups.contains(group)).unwrap_or(0);
    let mut names = module.funcs.values().map(|function| function.label().to_owned()).collect();
    let mut plans = Vec::new();
    for &func in &kernels {
        let span = module.funcs[func].span;
        plans.push(
            lower_kernel(module, func, (target, group), always_set, &mut names)
                .map_err(|error| error.at(span))?,
        );
    }
    module.retain_funcs(|func| kernels.binary_search(&func).is_err());
    if !target.capabilities().has_c_math {
        module.funcs.keys().try_for_each(|func| functions::expand(module, func))?;
    }
    Ok(plans)
}

fn lower_kernel(
    module: &mut Module,
    func: Func,
    (target, group): (Target, u32),
    always_set: &FxHashSet<AlwaysSet>,
    names: &mut FxHashSet<String>,
) -> Result<Plan, Diagnostic> {
    let kernel = Kernel::of(module, func)?;
    let schedule = launch::schedule(module, func, &kernel, target.capabilities(), always_set)?;
    let resources = Resources::declare(module, func, &kernel, &schedule, (target, group))?;
    let name = module.funcs[func].label().to_owned();
    let (mut steps, mut number) = (Vec::new(), 0);
    for (repeat, launches) in &schedule.steps {
        let mut dispatches = Vec::new();
        for launch in launches {
            let entry = loop {
                let entry = format!("{}_{number}_{}", identifier(&name), launch.work.name());
                number += 1;
                if names.insert(entry.clone()) {
                    break entry;
                }
            };
            let (made, dispatch) = entry::build(module, func, &kernel, &resources, launch, entry)?;
            support::check(module, made, target)?;
            dispatches.push(dispatch);
        }
        steps.push(Step { repeat: *repeat, dispatches });
    }
    Ok(Plan {
        kernel: name,
        group,
        buffers: resources.buffers,
        parameters: resources.parameters,
        turn: resources.turn_offset,
        steps,
    })
}

/// A name that every shading language keeps as it is, once a number and a word follow it.
fn identifier(name: &str) -> String {
    let words: Vec<&str> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_plain = words
        .first()
        .is_some_and(|&word| word != "gl" && !word.starts_with(|c: char| c.is_ascii_digit()));
    (!is_plain).then_some("kernel").into_iter().chain(words).collect::<Vec<_>>().join("_")
}

fn unsupported(message: String) -> Diagnostic {
    Diagnostic::error("unsupported-on-gpu", message)
}
