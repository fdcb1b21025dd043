//! From a module to CUDA, and to what Python needs to launch it.

use ir_analysis::stencil::{LoweredParam, lowered_params};
use reglet::gpu::{self, Plan, Role};
use reglet::ir::OrInternal;
use reglet::{COptions, Diagnostic, Module, Observer, OptLevel, Pipeline, Step, Target};

use crate::module::Lowered;

/// Keeps the plan that the lowering attaches.
struct PlanTaker(Option<Plan>);

impl Observer for PlanTaker {
    fn after_pass(&mut self, step: &Step<'_>) -> Result<(), Diagnostic> {
        self.0 = self.0.take().or_else(|| step.context.attached().next().cloned());
        Ok(())
    }
}

/// Runs the passes on a module with one kernel. Gives their notes too.
pub(crate) fn lower(
    module: &mut Module,
    (target, level): (Target, OptLevel),
    unit_strides: bool,
    options: &COptions,
) -> Result<(Lowered, Vec<Diagnostic>), Diagnostic> {
    let kernel = module.entry_points().next().or_internal("the module has a kernel")?;
    let (words, mut taker) = (lowered_params(module, kernel), PlanTaker(None));
    let notes = Pipeline::standard(target, level).run_observed(module, &mut [&mut taker])?;
    let plan = taker.0.or_internal("the lowering gives a plan")?;
    if unit_strides {
        gpu::assume_unit_strides(module, &plan);
    }
    ir_validate::validate_for_target(module, target)?;
    let word_of = |param| words.iter().position(|&word| word == param);
    let pointer_word = |role| match role {
        Role::Argument(at) => word_of(LoweredParam::Base(at)).or(word_of(LoweredParam::Same(at))),
        _ => None,
    };
    let entries = plan.steps.iter().flat_map(|step| &step.dispatches).map(|it| &it.entry);
    let lowered = Lowered {
        c_source: emit_c::emit_cuda(module, options)?,
        flags: options.nvrtc_flags(),
        symbols: entries.map(|entry| (entry.clone(), emit_c::cuda_symbol(entry))).collect(),
        parameter_words: plan.parameters.iter().filter_map(|each| word_of(each.value)).collect(),
        buffer_words: plan.buffers.iter().map(|buffer| pointer_word(buffer.role)).collect(),
        plan: plan.to_string(),
        ..Lowered::default()
    };
    Ok((lowered, notes))
}
