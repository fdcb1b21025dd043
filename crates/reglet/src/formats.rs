//! Which crate reads each language, and which writes each target.

use std::borrow::Cow;

use ir_core::{Diagnostic, Module, Space, Target};

use crate::{Language, Options, Source, overrides};

impl Source {
    /// The source as IR. A [`crate::Pipeline`] validates it.
    pub fn read(&self) -> Result<Module, Diagnostic> {
        let _span = tracing::debug_span!("read").entered();
        match self.language() {
            Language::Rir => ir_text::parse(self.text()),
            Language::Spirv => read_spirv::read(self.binary()),
            Language::Wgsl => bridge_naga::read_wgsl(self.text()),
            Language::Glsl(stage) => bridge_naga::read_glsl(self.text(), stage),
        }
    }
}

/// Writes a module that a pipeline has prepared for the target.
pub fn write(module: &Module, target: Target, options: &Options) -> Result<Vec<u8>, Diagnostic> {
    let _span = tracing::debug_span!("write").entered();
    ir_validate::validate_for_target(module, target)?;
    let mut module = overrides::with_values(module, &options.overrides)?;
    match target {
        Target::Rir => Ok(module.to_string().into_bytes()),
        Target::C => {
            overrides::compute_defaults(&mut module)?;
            Ok(emit_c::emit(&module, &options.c)?.source.into_bytes())
        }
        Target::Custom(_) => {
            let message = format!("Reglet has no writer for `{target}`");
            Err(Diagnostic::error("no-writer", message)
                .with_help("run the pipeline on the module, and hand that to your own back end"))
        }
        _ => write_shader(module, target, options),
    }
}

/// Warns of what the input asks of a driver, and the target cannot pass on.
pub(crate) fn lost_guarantees(module: &Module, target: Target) -> Vec<Diagnostic> {
    let has_shared_texture = (module.globals.values())
        .any(|data| data.space == Space::Handle && (data.coherent || data.volatile));
    let can = target.capabilities();
    let guarantees = [
        (
            module.precise && !can.has_precise,
            "that floating point is `precise`: a driver may fuse or reorder it",
        ),
        (
            has_shared_texture && !can.has_coherent_textures,
            "that a texture is coherent or volatile between workgroups",
        ),
    ];
    let warning = |(_, what)| {
        Diagnostic::warning("lost-guarantee", format!("{target} output cannot say {what}"))
    };
    guarantees.into_iter().filter(|&(is_lost, _)| is_lost).map(warning).collect()
}

fn write_shader(
    mut module: Cow<'_, Module>,
    target: Target,
    options: &Options,
) -> Result<Vec<u8>, Diagnostic> {
    if target == Target::Spirv {
        overrides::make_constants(&mut module, emit_spirv::unspecializable)?;
        let mut chosen = emit_spirv::Options::default();
        (chosen.flip_y, chosen.debug_names) = (options.flip_y, options.debug_names);
        let words = pipeline::with_large_stack(|| emit_spirv::emit(&module, &chosen))?;
        return Ok(words.into_iter().flat_map(u32::to_le_bytes).collect());
    }
    if target != Target::Wgsl {
        overrides::compute_defaults(&mut module)?;
    }
    let mut chosen = bridge_naga::WriteOptions::default();
    chosen.flip_y = options.flip_y;
    bridge_naga::write(&module, target, &chosen)
}
