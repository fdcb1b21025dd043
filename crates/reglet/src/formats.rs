//! Which crate reads each language, and which writes each target.

use std::borrow::Cow;

use ir_core::{Diagnostic, Module, Target};
use ir_reflect::Interface;

use crate::reflection::{self, Origins};
use crate::{Language, Options, Output, Source, bindings, overrides};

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
            Language::Glsl(stage) => return self.read_glsl(stage, |reader| reader.read()),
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
    write_output(module, module, Vec::new(), target, options).map(|output| output.bytes)
}

/// `declared` has the input's declarations, if [`reflection::is_needed`].
pub(crate) fn write_output(
    module: &Module,
    declared: &Module,
    mut notes: Vec<Diagnostic>,
    target: Target,
    options: &Options,
) -> Result<Output, Diagnostic> {
    let _span = tracing::debug_span!("write").entered();
    let mut module = overrides::with_values(module, &options.overrides)?;
    if options.spirv_version.is_some() {
        module.to_mut().spirv_version = options.spirv_version;
    }
    if options.allow_imprecise {
        drop_precision(&mut module, target, options);
    }
    ir_validate::validate_for_target(&module, target)?;
    if !target.capabilities().has_overrides {
        overrides::compute_defaults(&mut module)?;
    }
    let origins = Origins::new(declared, &module);
    #[cfg_attr(
        not(any(feature = "msl", feature = "hlsl", feature = "glsl")),
        expect(unused_variables)
    )]
    let chosen = bindings::apply(&mut module, &origins, target, &options.bindings, &mut notes)?;
    let (bytes, interface): (Vec<u8>, Interface) = match target {
        Target::Rir => (module.to_string().into_bytes(), reflection::unchanged(&module)),
        Target::C | Target::Cuda | Target::Cuda64 if reflection::is_needed(options) => {
            let message = format!("{target} output has no bindings to map or to reflect");
            return Err(Diagnostic::error("unsupported", message));
        }
        #[cfg(feature = "c")]
        Target::C => (emit_c::emit(&module, &options.c)?.source.into_bytes(), Interface::default()),
        #[cfg(feature = "c")]
        Target::Cuda | Target::Cuda64 => {
            (emit_c::emit_cuda(&module, &options.c)?.into_bytes(), Interface::default())
        }
        #[cfg(feature = "spirv")]
        Target::Spirv => write_spirv(&mut module, options)?,
        #[cfg(feature = "wgsl")]
        Target::Wgsl => {
            let output = emit_wgsl::emit(&module)?;
            notes.extend(output.warnings);
            (output.text.into_bytes(), output.interface)
        }
        #[cfg(feature = "msl")]
        Target::Msl => write_msl(&module, options, chosen)?,
        #[cfg(feature = "hlsl")]
        Target::Hlsl => write_shader(&module, declared, target, options, chosen)?,
        #[cfg(feature = "glsl")]
        Target::Glsl => write_shader(&module, declared, target, options, chosen)?,
        #[cfg(feature = "glsl")]
        Target::VulkanGlsl => {
            overrides::fix_unspecializable_in_glsl(&mut module, &options.overrides)?;
            write_shader(&module, declared, target, options, chosen)?
        }
        _ => return Err(no_writer(target)),
    };
    let reflection = reflection::conclude(&module, &origins, target, interface, options)?;
    Ok(Output { bytes, notes, reflection })
}

fn no_writer(target: Target) -> Diagnostic {
    let help = match target {
        Target::Naga => "`compile_naga` gives a `naga::Module`",
        Target::Custom(_) => "run the pipeline on the module, and hand that to your own back end",
        Target::Spirv => return feature_is_off("spirv"),
        Target::VulkanGlsl => return feature_is_off("glsl"),
        Target::Cuda | Target::Cuda64 => return feature_is_off("c"),
        _ => return feature_is_off(target.name()),
    };
    Diagnostic::error("no-writer", format!("Reglet writes no file for `{target}`")).with_help(help)
}

fn feature_is_off(feature: &str) -> Diagnostic {
    Diagnostic::error("feature-off", format!("this build of Reglet has no support for {feature}"))
        .with_help(format!("turn on the Cargo feature `{feature}` of `reglet`"))
}

/// The module without the demands on precision that the target cannot pass on.
fn drop_precision(module: &mut Cow<'_, Module>, target: Target, options: &Options) {
    let (module, can) = (module.to_mut(), target.capabilities());
    let is_early_es =
        target == Target::Glsl && options.glsl_es_version.is_some_and(|it| it < (3, 2));
    module.precise &= can.has_precise && !is_early_es;
    let entries = module.funcs.values_mut().filter_map(|function| function.entry.as_mut());
    entries.for_each(|entry| entry.invariant &= can.has_invariant_outputs);
}

#[cfg(feature = "spirv")]
fn write_spirv(
    module: &mut Cow<'_, Module>,
    options: &Options,
) -> Result<(Vec<u8>, Interface), Diagnostic> {
    overrides::fix_unspecializable(module, &options.overrides)?;
    let mut chosen = emit_spirv::Options::default();
    (chosen.flip_y, chosen.debug_names) = (options.flip_y, options.debug_names);
    let words = pipeline::with_large_stack(|| emit_spirv::emit(module, &chosen))?;
    let interface = reflection::spirv::interface(module, &words);
    Ok((words.into_iter().flat_map(u32::to_le_bytes).collect(), interface))
}

#[cfg(feature = "msl")]
fn write_msl(
    module: &Module,
    options: &Options,
    places: bindings::Chosen,
) -> Result<(Vec<u8>, Interface), Diagnostic> {
    let mut chosen = bridge_naga::WriteOptions::default();
    (chosen.version, chosen.slots) = (options.msl_version, places.slots);
    (chosen.immediates, chosen.host_buffer) = (places.immediates, places.host_buffer);
    if !reflection::is_needed(options) {
        return Ok((bridge_naga::write(module, Target::Msl, &chosen)?, Interface::default()));
    }
    let (text, interface) = bridge_naga::write_described(module, Target::Msl, &chosen)?;
    Ok((text.into_bytes(), interface))
}

#[cfg(any(feature = "hlsl", feature = "glsl"))]
fn write_shader(
    module: &Module,
    declared: &Module,
    target: Target,
    options: &Options,
    places: bindings::Chosen,
) -> Result<(Vec<u8>, Interface), Diagnostic> {
    let mut chosen = emit_shader::Options::default();
    let asked = options.guards.iter().rfind(|(guard, _)| *guard == crate::Guard::Bounds);
    chosen.trusts_indices =
        declared.bounds != ir_core::Bounds::Unchecked || matches!(asked, Some((_, false)));
    (chosen.flip_y, chosen.slots) = (options.flip_y, places.slots);
    (chosen.immediates, chosen.builtin_values) = (places.immediates, places.host_buffer);
    chosen.version =
        if target == Target::Hlsl { options.shader_model } else { options.glsl_es_version };
    let output = match target {
        Target::Hlsl => emit_shader::hlsl(module, &chosen),
        Target::Glsl => emit_shader::glsl(module, &chosen),
        _ => emit_shader::vulkan_glsl(module, &chosen),
    }?;
    Ok((output.text.into_bytes(), output.interface))
}
