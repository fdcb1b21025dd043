//! The whole way from a source to an output.

use std::cell::Cell;

use ir_core::{Bounds, Diagnostic, Module, Target};
use pipeline::{gpu, with_large_stack};

use crate::frozen::Frozen;
use crate::{Language, Observer, Options, Pipeline, Reflection, Source, Step, entry, reflection};

/// What a compilation gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The contents of the output file: UTF-8 text, or little-endian SPIR-V.
    pub bytes: Vec<u8>,
    /// Warnings, and notes on what the passes decided.
    pub notes: Vec<Diagnostic>,
    /// What a host must know of the output, if [`Options::reflect`] is set.
    pub reflection: Option<Reflection>,
}

/// Compiles a source for a target.
pub fn compile(source: &Source, target: Target, options: &Options) -> Result<Output, Diagnostic> {
    compile_with(source, &Pipeline::standard(target, options.level), options, &mut [])
}

/// Compiles a source through a pipeline of the caller's, showing each step to the observers.
pub fn compile_with(
    source: &Source,
    pipeline: &Pipeline,
    options: &Options,
    observers: &mut [&mut dyn Observer],
) -> Result<Output, Diagnostic> {
    with_large_stack(|| {
        let frozen = Frozen::default();
        let read = || read_for(pipeline.target(), source, options, &frozen);
        let Transformed { module, declared, notes } =
            transform(read, pipeline, options, observers)?;
        let options = &frozen.without_their_values(options);
        crate::formats::write_output(&module, &declared, notes, pipeline.target(), options)
    })
}

/// Tells how to bind and dispatch what [`compile_with`] makes of stencil kernels for a GPU, given
/// the same arguments: one plan per kernel.
pub fn dispatch_plans(
    source: &Source,
    pipeline: &Pipeline,
    options: &Options,
) -> Result<Vec<gpu::Plan>, Diagnostic> {
    struct Plans(Vec<gpu::Plan>);

    impl Observer for Plans {
        fn after_pass(&mut self, step: &Step<'_>) -> Result<(), Diagnostic> {
            self.0.extend(step.context.attached().skip(self.0.len()).cloned());
            Ok(())
        }
    }

    if !options.bindings.is_empty() {
        return Err(Diagnostic::error("unsupported", "a plan does not follow a binding map"));
    }
    let mut plans = Plans(Vec::new());
    let read = || read_for(pipeline.target(), source, options, &Frozen::default());
    with_large_stack(|| transform(read, pipeline, options, &mut [&mut plans]))?;
    Ok(plans.0)
}

fn read_for(
    target: Target,
    source: &Source,
    options: &Options,
    frozen: &Frozen,
) -> Result<(Module, Vec<Diagnostic>), Diagnostic> {
    let (mut module, warnings) = frozen.read(source, target, options)?;
    frozen.require_values(target, &options.overrides)?;
    if source.language() == Language::Wgsl && target.capabilities().checks_bounds {
        module.bounds = Bounds::Unchecked;
    }
    Ok((module, warnings))
}

/// A module that is ready for its writer.
pub(crate) struct Transformed {
    pub module: Module,
    /// The input's bounds policy, and its declarations if the options need them.
    pub declared: Module,
    pub notes: Vec<Diagnostic>,
}

/// Reads a module, applies the options that choose from it, and runs the pipeline. The reader's
/// warnings come before the passes' notes.
pub(crate) fn transform(
    read: impl Fn() -> Result<(Module, Vec<Diagnostic>), Diagnostic>,
    pipeline: &Pipeline,
    options: &Options,
    observers: &mut [&mut dyn Observer],
) -> Result<Transformed, Diagnostic> {
    let (notes, declared) = (Cell::default(), Cell::default());
    let prepare = || {
        let (mut module, warnings) = read()?;
        notes.set(warnings);
        let needed = reflection::is_needed(options).then(|| reflection::declarations(&module));
        let mut before = needed.unwrap_or_default();
        options.guards.iter().for_each(|&(guard, is_on)| guard.set(&mut module, is_on));
        module.bounds = options.bounds.unwrap_or(module.bounds);
        before.bounds = module.bounds;
        declared.set(before);
        options.entry.as_ref().map_or(Ok(()), |name| entry::keep_only(&mut module, name))?;
        Ok(module)
    };
    let (module, of_passes) = pipeline.run_on(prepare, observers)?;
    Ok(Transformed { module, declared: declared.take(), notes: [notes.take(), of_passes].concat() })
}
