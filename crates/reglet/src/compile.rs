//! The whole way from a source to an output.

use ir_core::{Diagnostic, Module, Target};
use pipeline::{gpu, with_large_stack};

use crate::frozen::Frozen;
use crate::{Observer, Options, Pipeline, Source, Step, entry, write};

/// What a compilation gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The contents of the output file: UTF-8 text, or little-endian SPIR-V.
    pub bytes: Vec<u8>,
    /// Warnings, and notes on what the passes decided.
    pub notes: Vec<Diagnostic>,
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
        let read = || frozen.read(source, &options.overrides);
        let (module, mut notes) = transform(read, pipeline, options, observers)?;
        notes.extend(frozen.warnings(pipeline.target(), &options.overrides));
        let options = &frozen.without_their_values(options);
        if pipeline.target() == Target::Spirv {
            notes.extend(crate::overrides::unspecializable_warnings(&module, &options.overrides));
        }
        notes.extend(crate::formats::lost_guarantees(&module, pipeline.target()));
        Ok(Output { bytes: write(&module, pipeline.target(), options)?, notes })
    })
}

/// Compiles a naga module to one that is right for any of naga's writers, and so for wgpu.
///
/// The input need not have been validated. It may have what naga's own validator refuses and the
/// passes remove, such as storage pointer parameters. Overrides stay overrides.
pub fn compile_naga(source: &naga::Module, options: &Options) -> Result<naga::Module, Diagnostic> {
    compile_naga_with(source, &Pipeline::standard(Target::Naga, options.level), options, &mut [])
}

/// As [`compile_naga`], through a pipeline of the caller's for [`Target::Naga`].
///
/// A module that will not reach a browser gains from `var-for-dynamic-index`: without it, naga's
/// SPIR-V copies a constant table at each lookup.
///
/// ```
/// use reglet::{OptLevel, Options, Pipeline, Target, find_pass, naga};
///
/// let source = naga::front::wgsl::parse_str(
///     "@group(0) @binding(0) var<storage, read_write> n: u32;
///      @compute @workgroup_size(1) fn main() { n = array(2u, 3u, 5u, 7u)[n % 4]; }",
/// )?;
/// let native =
///     Pipeline::standard(Target::Naga, OptLevel::O2).then(find_pass("var-for-dynamic-index")?);
/// let module = reglet::compile_naga_with(&source, &native, &Options::default(), &mut [])?;
/// let mut globals = module.global_variables.iter();
/// assert!(globals.any(|(_, global)| global.space == naga::AddressSpace::Private));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile_naga_with(
    source: &naga::Module,
    pipeline: &Pipeline,
    options: &Options,
    observers: &mut [&mut dyn Observer],
) -> Result<naga::Module, Diagnostic> {
    if pipeline.target() != Target::Naga {
        let message = format!("a pipeline for `{}` cannot give a naga module", pipeline.target());
        return Err(Diagnostic::error("wrong-target", message).with_help("use `Target::Naga`"));
    }
    with_large_stack(|| {
        bridge_naga::validate(source)?;
        let (module, _) = transform(|| bridge_naga::import(source), pipeline, options, observers)?;
        ir_validate::validate_for_target(&module, Target::Naga)?;
        bridge_naga::export(
            &*crate::overrides::with_values(&module, &options.overrides)?,
            Target::Naga,
        )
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

    let mut plans = Plans(Vec::new());
    let read = || Frozen::default().read(source, &options.overrides);
    with_large_stack(|| transform(read, pipeline, options, &mut [&mut plans]))?;
    Ok(plans.0)
}

fn transform(
    read: impl Fn() -> Result<Module, Diagnostic>,
    pipeline: &Pipeline,
    options: &Options,
    observers: &mut [&mut dyn Observer],
) -> Result<(Module, Vec<Diagnostic>), Diagnostic> {
    let prepare = || {
        let mut module = read()?;
        module.bounds = options.bounds.unwrap_or(module.bounds);
        options.entry.as_ref().map_or(Ok(()), |name| entry::keep_only(&mut module, name))?;
        Ok(module)
    };
    pipeline.run_on(prepare, observers)
}
