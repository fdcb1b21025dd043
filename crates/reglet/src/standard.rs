//! The order of passes for each target and level.

use ir_core::{Pass, Target};
use passes_stencil::Strides;

use crate::{OptLevel, standard_stencils};

pub type Passes = Vec<&'static dyn Pass>;

pub fn passes(target: Target, level: OptLevel) -> Passes {
    match target {
        Target::Rir => clean_up(target, level),
        Target::C => for_c(level, Strides::Both),
        _ => for_gpu(target, level),
    }
}

/// One round is enough: each pass reaches its own fixed point, and feeds those after it.
fn clean_up(target: Target, level: OptLevel) -> Passes {
    use passes_scalar::*;
    let (o1, o2) = (level != OptLevel::O0, level == OptLevel::O2);
    // Source text keeps its author's functions and variables.
    let is_text = target.is_shader_text();
    let restructures = o2 && !is_text && target != Target::C;
    let order: [(bool, &dyn Pass); 11] = [
        (o1, &RemoveDeadFunctions),
        (restructures, &InlineFunctions),
        (restructures, &LocalizePrivates),
        (o1 && !is_text, &SplitAggregates),
        (o1, &PromoteVariables),
        (o1, &Fold),
        (o2, &SimplifyControlFlow),
        (o1, &ShareSubexpressions),
        (o2 && !is_text, &ForwardLoads),
        (o2, &RemoveDeadStores),
        (o1, &RemoveDeadCode),
    ];
    order.into_iter().filter_map(|(runs, pass)| runs.then_some(pass)).collect()
}

fn for_gpu(target: Target, level: OptLevel) -> Passes {
    let mut passes: Passes = vec![&passes_memory::ApplyBounds];
    passes.push(&passes_memory::EraseStructs);
    passes.extend(standard_stencils::before_gpu(level));
    passes.push(&passes_stencil::gpu::LowerStencilsGpu);
    passes.push(&passes_memory::LowerLayouts);
    // naga's MSL writer would put a sampler into the slot of the texture at its binding.
    if matches!(target, Target::Wgsl | Target::Msl | Target::Naga) {
        passes.push(&passes_memory::SeparateSamplerBindings);
    }
    passes.push(&passes_memory::PreservePadding);
    passes.push(&passes_memory::SpecializePointerParams);
    // The other languages' own `discard` leaves a helper running.
    if matches!(target, Target::Spirv | Target::Glsl | Target::Naga) {
        passes.push(&passes_memory::DeferDiscards);
    }
    // SPIR-V says every stride and offset itself.
    if target != Target::Spirv {
        passes.push(&passes_memory::PadArrayElements);
        passes.push(&passes_memory::MaterializePadding);
    }
    passes.extend(clean_up(target, level));
    // Other targets index values themselves, and a private table is not uniform in WGSL.
    if target == Target::Spirv {
        passes.push(&passes_scalar::VarForDynamicIndex);
    }
    passes
}

pub fn for_c(level: OptLevel, strides: Strides) -> Passes {
    let mut passes: Passes = vec![&passes_memory::ApplyBounds, &passes_memory::EraseStructs];
    passes.extend(standard_stencils::for_cpu(level, strides));
    passes.extend(clean_up(Target::C, level));
    passes
}
