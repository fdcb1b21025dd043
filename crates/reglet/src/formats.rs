//! Which crate reads each language, and which writes each target.

use std::borrow::Cow;

use ir_core::{Diagnostic, Module, Target};

use crate::{Language, Options, Source, overrides};

impl Source {
    /// The source as IR. A [`crate::Pipeline`] validates it.
    pub fn read(&self) -> Result<Module, Diagnostic> {
        self.read_with(&Options::default()).map(|(module, _)| module)
    }

    /// As [`Self::read`], following [`Options::strict`], and with the reader's warnings.
    #[cfg_attr(not(feature = "wgsl"), expect(unused_variables))]
    pub fn read_with(&self, options: &Options) -> Result<(Module, Vec<Diagnostic>), Diagnostic> {
        let _span = tracing::debug_span!("read").entered();
        self.check_stray_bytes()?;
        let module = match self.language() {
            Language::Rir => ir_text::parse(self.text()),
            #[cfg(feature = "spirv")]
            Language::Spirv => read_spirv::read(self.binary()),
            #[cfg(feature = "wgsl")]
            Language::Wgsl => return read_wgsl(self.text(), options),
            #[cfg(feature = "glsl")]
            Language::Glsl(stage) => bridge_naga::read_glsl(self.text(), stage),
            #[cfg(not(feature = "spirv"))]
            Language::Spirv => Err(feature_is_off("spirv")),
            #[cfg(not(feature = "wgsl"))]
            Language::Wgsl => Err(feature_is_off("wgsl")),
            #[cfg(not(feature = "glsl"))]
            Language::Glsl(_) => Err(feature_is_off("glsl")),
        };
        Ok((module?, Vec::new()))
    }
}

#[cfg(feature = "wgsl")]
pub(crate) fn read_wgsl(
    text: &str,
    options: &Options,
) -> Result<(Module, Vec<Diagnostic>), Diagnostic> {
    let mut shader = read_wgsl::read(text, &read_wgsl::Options::default().strict(options.strict))?;
    // In WGSL no index reaches outside its variable.
    shader.module.bounds = ir_core::Bounds::Restrict;
    Ok((shader.module, shader.warnings))
}

/// Writes a module that a pipeline has prepared for the target. [`crate::compile`] also gives the
/// writer's warnings.
pub fn write(module: &Module, target: Target, options: &Options) -> Result<Vec<u8>, Diagnostic> {
    write_and_warn(module, target, options).map(|(bytes, _)| bytes)
}

pub(crate) fn write_and_warn(
    module: &Module,
    target: Target,
    options: &Options,
) -> Result<(Vec<u8>, Vec<Diagnostic>), Diagnostic> {
    let _span = tracing::debug_span!("write").entered();
    let mut module = overrides::with_values(module, &options.overrides)?;
    if options.allow_imprecise {
        drop_precision(&mut module, target);
    }
    ir_validate::validate_for_target(&module, target)?;
    if !target.capabilities().has_overrides {
        overrides::compute_defaults(&mut module)?;
    }
    let bytes = match target {
        Target::Rir => Ok(module.to_string().into_bytes()),
        #[cfg(feature = "c")]
        Target::C => Ok(emit_c::emit(&module, &options.c)?.source.into_bytes()),
        #[cfg(feature = "spirv")]
        Target::Spirv => write_spirv(module, options),
        #[cfg(feature = "wgsl")]
        Target::Wgsl => {
            let output = emit_wgsl::emit(&module)?;
            return Ok((output.text.into_bytes(), output.warnings));
        }
        #[cfg(feature = "msl")]
        Target::Msl => write_through_naga(&module, target, options),
        #[cfg(feature = "hlsl")]
        Target::Hlsl => write_through_naga(&module, target, options),
        #[cfg(feature = "glsl")]
        Target::Glsl => write_through_naga(&module, target, options),
        _ => Err(no_writer(target)),
    };
    Ok((bytes?, Vec::new()))
}

fn no_writer(target: Target) -> Diagnostic {
    let help = match target {
        Target::Naga => "`compile_naga` gives a `naga::Module`",
        Target::Custom(_) => "run the pipeline on the module, and hand that to your own back end",
        Target::Spirv => return feature_is_off("spirv"),
        _ => return feature_is_off(target.name()),
    };
    Diagnostic::error("no-writer", format!("Reglet writes no file for `{target}`")).with_help(help)
}

fn feature_is_off(feature: &str) -> Diagnostic {
    Diagnostic::error("feature-off", format!("this build of Reglet has no support for {feature}"))
        .with_help(format!("turn on the Cargo feature `{feature}` of `reglet`"))
}

/// The module without the demands on precision that the target cannot pass on.
fn drop_precision(module: &mut Cow<'_, Module>, target: Target) {
    let (module, can) = (module.to_mut(), target.capabilities());
    module.precise &= can.has_precise;
    let entries = module.funcs.values_mut().filter_map(|function| function.entry.as_mut());
    entries.for_each(|entry| entry.invariant &= can.has_invariant_outputs);
}

#[cfg(feature = "spirv")]
fn write_spirv(mut module: Cow<'_, Module>, options: &Options) -> Result<Vec<u8>, Diagnostic> {
    overrides::fix_unspecializable(&mut module, &options.overrides)?;
    let mut chosen = emit_spirv::Options::default();
    (chosen.flip_y, chosen.debug_names) = (options.flip_y, options.debug_names);
    let words = pipeline::with_large_stack(|| emit_spirv::emit(&module, &chosen))?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

#[cfg(any(feature = "msl", feature = "hlsl", feature = "glsl"))]
fn write_through_naga(
    module: &Module,
    target: Target,
    options: &Options,
) -> Result<Vec<u8>, Diagnostic> {
    let mut chosen = bridge_naga::WriteOptions::default();
    chosen.flip_y = options.flip_y;
    bridge_naga::write(module, target, &chosen)
}
