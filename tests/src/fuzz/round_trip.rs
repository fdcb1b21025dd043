//! Out of the IR and back.

use ir_core::{Diagnostic, Dimension, Module, Target};
use reglet::run::{Call, Options, Outcome};
use reglet::verify::difference;
use reglet::{Language, Source};

type Reader<'a> = Box<dyn FnOnce() -> Result<Module, Diagnostic> + 'a>;

/// Each way back from a module that is ready for a target, with its name.
pub fn ways_back<'a>(
    module: &'a Module,
    target: Target,
    written: &'a [u8],
) -> Vec<(&'static str, Reader<'a>)> {
    let through_naga: Reader<'a> = Box::new(move || {
        // naga's validator wants a sampler and its texture at different bindings.
        let mut module = module.clone();
        reglet::Pipeline::new(target)
            .then(passes_shader::SeparateSamplerBindings)
            .run(&mut module)?;
        let exported = bridge_naga::export(&module, target)?;
        bridge_naga::validate(&exported)?;
        bridge_naga::import(&exported)
    });
    let reread = |language| -> Reader<'a> {
        Box::new(move || {
            let mut back = Source::new("", language, written)?.read()?;
            // WGSL is read with a policy of its own, which would move a stray texel.
            back.bounds = module.bounds;
            Ok(back)
        })
    };
    // naga has no views of one binding, and sizes must have their values before it gets them.
    let is_sized_late = |it: &_| matches!(it, Dimension::Override(_));
    let mut entries = module.funcs.values().filter_map(|function| function.entry.as_ref());
    let is_beyond_naga = module.globals.values().any(|global| global.aliased)
        || module.types.iter().any(|ty| module.types.override_length(ty).is_some())
        || entries.any(|entry| entry.workgroup_size.iter().any(is_sized_late));
    match target {
        Target::Spirv if is_beyond_naga => vec![("spv-reread", reread(Language::Spirv))],
        Target::Msl if is_beyond_naga => Vec::new(),
        // A kernel that does nothing needs no entry point, and SPIR-V without one is no shader.
        _ if module.entry_points().next().is_none() => Vec::new(),
        Target::Spirv => vec![("naga", through_naga), ("spv-reread", reread(Language::Spirv))],
        Target::Wgsl => vec![("wgsl-reread", reread(Language::Wgsl))],
        Target::Hlsl | Target::Glsl | Target::VulkanGlsl => Vec::new(),
        _ if target.is_gpu() => vec![("naga", through_naga)],
        _ => Vec::new(),
    }
}

/// Checks that the module that came back does what the one that went out did.
pub fn compare(original: &Module, back: &Module, runs: &[(&Call, &Outcome)]) -> Result<(), String> {
    ir_validate::validate(back).map_err(|error| format!("it comes back invalid: {error}"))?;
    // Overrides may come back in another order, or as their defaults.
    for (call, before) in runs.iter().filter(|(call, _)| call.overrides.is_empty()) {
        let mut options = Options::default();
        options.fuel = before.fuel_used * 64 + 100_000;
        let after = call.run(back, options).map_err(|fault| fault.to_string())?;
        let found = difference(call, &original.types, before, &after);
        found.filter(|_| !before.read_nan_bits).map_or(Ok(()), Err)?;
    }
    Ok(())
}
