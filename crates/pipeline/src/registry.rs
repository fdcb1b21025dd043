//! Every pass that has a name. One line here makes a pass listed, runnable, fuzzed and benchmarked.

use ir_core::{Diagnostic, Pass};

#[rustfmt::skip]
static PASSES: &[&dyn Pass] = &[
    &passes_memory::ApplyBounds,
    &passes_memory::EraseStructs,
    &passes_memory::BuffersAsWords,
    &passes_memory::WidenSmallIntegers,
    &passes_memory::LowerLayouts,
    &passes_memory::PreservePadding,
    &passes_memory::SpecializePointerParams,
    &passes_memory::PadArrayElements,
    &passes_memory::MaterializePadding,
    &passes_memory::SplitMatrixMembers,
    &passes_shader::SeparateSamplerBindings,
    &passes_shader::CompareDepthTextures,
    &passes_shader::ClampBias,
    &passes_shader::PolyfillBuiltins,
    &passes_shader::DropUnitPointSize,
    &passes_shader::DropUnheard,
    &passes_shader::LocalizeUniformPrivates,
    &passes_shader::MergeFences,
    &passes_shader::DeferDiscards,
    &passes_shader::ExitDiscardedLoops,
    &passes_shader::ZeroWorkgroupMemory,
    &passes_shader::MarkCoherent,
    &passes_shader::RoundHalves,
    &passes_shader::CopyArraysInLoops,
    &passes_shader::IsolateOperands,
    &passes_scalar::VarForDynamicIndex,
    &passes_scalar::SplitAggregates,
    &passes_scalar::PromoteVariables,
    &passes_scalar::Fold,
    &passes_scalar::ShareSubexpressions,
    &passes_scalar::RemoveNeedlessClamps,
    &passes_scalar::ForwardLoads,
    &passes_scalar::RemoveDeadStores,
    &passes_scalar::RemoveDeadCode,
    &passes_scalar::RemoveDeadFunctions,
    &passes_scalar::SimplifyControlFlow,
    &passes_scalar::InlineFunctions,
    &passes_scalar::PromoteArguments,
    &passes_scalar::LocalizePrivates,
    &passes_scalar::DemoteLocalTemporaries,
    &passes_scalar::DemoteWriteBeforeRead,
    &crate::standard_stencils::TidyStages,
    &passes_stencil::SplitRegions,
    &passes_stencil::SplitTemporaries,
    &passes_stencil::TrimExtents,
    &passes_stencil::MergeStages,
    &passes_stencil::MergeOnTheFly,
    &passes_stencil::CacheLevels,
    &passes_stencil::SinkFieldStores,
    &passes_stencil::IfToSelect,
    &passes_stencil::BufferOutputs,
    &lower_stencils::LowerStencils(lower_stencils::Strides::Both),
    &lower_stencils::gpu::LowerStencilsGpu,
];

/// Every registered pass.
pub fn passes() -> &'static [&'static dyn Pass] {
    PASSES
}

/// The registered pass of this name.
pub fn find_pass(name: &str) -> Result<&'static dyn Pass, Diagnostic> {
    PASSES.iter().copied().find(|pass| pass.name() == name).ok_or_else(|| {
        Diagnostic::error("unknown-pass", format!("there is no pass named `{name}`"))
            .with_help("`reglet passes` lists them")
    })
}
