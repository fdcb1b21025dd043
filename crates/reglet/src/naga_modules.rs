//! The whole way from a `naga::Module`, or from WGSL, to a `naga::Module`.

use ir_core::{Diagnostic, Module, Target};
use pipeline::with_large_stack;

use crate::compile::{Transformed, transform};
use crate::reflection::{self, Origins};
use crate::{Observer, Options, Pipeline, Reflection, bindings};

/// Compiles a naga module to one that is right for any of naga's writers, and so for wgpu.
///
/// The input need not have been validated. It may have what naga's own validator refuses and the
/// passes remove, such as storage pointer parameters. Overrides stay overrides. `discard` and the
/// bias of a sample mean what they do in WGSL. [`compile_naga_reporting`] also gives the warnings.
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
    compile_naga_reporting(source, pipeline, options, observers).map(|output| output.module)
}

/// What a compilation to a naga module gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NagaOutput {
    /// The module.
    pub module: naga::Module,
    /// Warnings, such as of a sampler that has moved, and notes on what the passes decided.
    pub notes: Vec<Diagnostic>,
    /// What a host must know of the module, if [`Options::reflect`] is set.
    pub reflection: Option<Reflection>,
}

/// As [`compile_naga_with`], with the warnings and notes.
pub fn compile_naga_reporting(
    source: &naga::Module,
    pipeline: &Pipeline,
    options: &Options,
    observers: &mut [&mut dyn Observer],
) -> Result<NagaOutput, Diagnostic> {
    if pipeline.target() != Target::Naga {
        let message = format!("a pipeline for `{}` cannot give a naga module", pipeline.target());
        return Err(Diagnostic::error("wrong-target", message).with_help("use `Target::Naga`"));
    }
    with_large_stack(|| {
        bridge_naga::validate(source)?;
        to_naga(|| Ok((bridge_naga::import(source)?, Vec::new())), pipeline, options, observers)
    })
}

/// Compiles WGSL text to a module for wgpu, with Reglet's reader in place of naga's.
///
/// Spans are byte offsets into `wgsl`.
///
/// ```
/// let wgsl = "@group(0) @binding(0) var<storage, read_write> n: u32;
///             @compute @workgroup_size(1) fn main() { n += 1; }";
/// let output = reglet::compile_wgsl_to_naga(wgsl, &reglet::Options::default())?;
/// assert_eq!(output.module.entry_points[0].name, "main");
/// # Ok::<(), reglet::Diagnostic>(())
/// ```
#[cfg(feature = "wgsl")]
pub fn compile_wgsl_to_naga(wgsl: &str, options: &Options) -> Result<NagaOutput, Diagnostic> {
    let read = || {
        let (mut module, warnings) = crate::formats::read_wgsl(wgsl, options)?;
        // wgpu checks them.
        module.bounds = ir_core::Bounds::Unchecked;
        Ok((module, warnings))
    };
    let pipeline = Pipeline::standard(Target::Naga, options.level);
    with_large_stack(|| to_naga(read, &pipeline, options, &mut []))
}

fn to_naga(
    read: impl Fn() -> Result<(Module, Vec<Diagnostic>), Diagnostic>,
    pipeline: &Pipeline,
    options: &Options,
    observers: &mut [&mut dyn Observer],
) -> Result<NagaOutput, Diagnostic> {
    let Transformed { module, declared, mut notes } =
        transform(read, pipeline, options, observers)?;
    ir_validate::validate_for_target(&module, Target::Naga)?;
    let mut module = crate::overrides::with_values(&module, &options.overrides)?;
    let origins = Origins::new(&declared, &module);
    bindings::apply(&mut module, &origins, Target::Naga, &options.bindings, &mut notes)?;
    let exported = bridge_naga::export(&module, Target::Naga)?;
    let mut interface = reflection::unchanged(&module);
    if options.reflect {
        interface.requirements.features = bridge_naga::needed_features(&exported);
    }
    let reflection = reflection::conclude(&module, &origins, Target::Naga, interface, options)?;
    Ok(NagaOutput { module: exported, notes, reflection })
}
