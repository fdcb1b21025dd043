//! The order of passes for each target and level.

use ir_core::{Device, Feature, Gaps, Pass, Target};
use lower_stencils::Strides;

use crate::standard_stencils;

/// How much to optimise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum OptLevel {
    /// Only what the target needs for correctness.
    O0,
    /// Also the cheapest clean-up.
    O1,
    /// Everything.
    #[default]
    O2,
}

pub type Passes = Vec<&'static dyn Pass>;

pub fn passes(target: Target, level: OptLevel) -> Passes {
    match target.capabilities().device {
        Device::Cpu => for_cpu(target, level, Strides::Both),
        Device::Gpu => for_gpu(target, level),
        _ => clean_up(target, level),
    }
}

/// One round is enough: each pass reaches its own fixed point, and feeds those after it.
fn clean_up(target: Target, level: OptLevel) -> Passes {
    use passes_scalar::*;
    let (o1, o2) = (level != OptLevel::O0, level == OptLevel::O2);
    // Source text keeps its author's functions and variables.
    let is_text = target.is_shader_text();
    // A CPU's compiler inlines for itself.
    let restructures = o2 && !is_text && target.capabilities().device != Device::Cpu;
    chosen([
        (o1, &RemoveDeadFunctions),
        (restructures, &InlineFunctions),
        (restructures, &PromoteArguments),
        (restructures, &LocalizePrivates),
        (o1 && !is_text, &SplitAggregates),
        (o1, &PromoteVariables),
        (o1, &Fold),
        (o2, &SimplifyControlFlow),
        (o1, &ShareSubexpressions),
        (o2 && !is_text, &ForwardLoads),
        (o1 && target.is_gpu(), &RemoveNeedlessClamps),
        (o2, &RemoveDeadStores),
        (o1, &RemoveDeadCode),
    ])
}

fn for_gpu(target: Target, level: OptLevel) -> Passes {
    use passes_memory::*;
    use passes_shader::*;
    let can = target.capabilities();
    let mut passes: Passes = vec![&ApplyBounds, &EraseStructs];
    passes.extend(standard_stencils::before_gpu(level));
    passes.push(&lower_stencils::gpu::LowerStencilsGpu);
    if can.has_plain_pointers {
        // As in C, any layout can be said, and nothing stands between the code and its memory.
        return [passes, clean_up(target, level)].concat();
    }
    passes.extend(chosen([
        (!can.missing_scalars.is_empty(), &BuffersAsWords),
        (!can.missing_scalars.is_empty(), &WidenSmallIntegers),
        (true, &LowerLayouts),
        (!can.has_combined_samplers, &SeparateSamplerBindings),
        (!can.compares_color_textures, &CompareDepthTextures),
        (!can.clamps_bias, &ClampBias),
        (true, &PolyfillBuiltins),
        (!can.has_point_size, &DropUnitPointSize),
        (can.features != Feature::ALL, &DropUnheard),
        (!can.copies_long_arrays, &CopyArraysInLoops),
        (true, &PreservePadding),
        (!can.has_buffer_pointer_params, &SpecializePointerParams),
        (can.checks_uniformity, &LocalizeUniformPrivates),
        (!can.discard_demotes, &DeferDiscards),
        (can.gaps != Gaps::Offsets || !can.has_array_strides, &PadArrayElements),
        (can.gaps != Gaps::Offsets, &MaterializePadding),
        (!can.has_two_row_members, &SplitMatrixMembers),
    ]));
    passes.extend(clean_up(target, level));
    // These depend on what the clean-up leaves.
    passes.extend(chosen([
        (!can.has_memory_barriers, &MergeFences),
        (can.discard_demotes, &ExitDiscardedLoops),
        (!can.zeroes_workgroup_memory, &ZeroWorkgroupMemory),
        (can.barriers_need_coherent, &MarkCoherent),
        (true, &RoundHalves),
        (!can.keeps_operands_whole, &IsolateOperands),
        // It is not run where it is not needed: a private table is not uniform in WGSL.
        (!can.indexes_values, &passes_scalar::VarForDynamicIndex),
    ]));
    passes
}

fn chosen<const N: usize>(order: [(bool, &'static dyn Pass); N]) -> Passes {
    order.into_iter().filter_map(|(runs, pass)| runs.then_some(pass)).collect()
}

pub fn for_cpu(target: Target, level: OptLevel, strides: Strides) -> Passes {
    let mut passes: Passes = vec![&passes_memory::ApplyBounds, &passes_memory::EraseStructs];
    passes.extend(standard_stencils::for_cpu(level, strides));
    passes.extend(clean_up(target, level));
    if !target.capabilities().indexes_values {
        passes.push(&passes_scalar::VarForDynamicIndex);
    }
    passes
}
