//! Source text to the IR.

use ir_core::{Diagnostic, Module, Space, Stage};

use crate::{glsl, import, with_large_stack};

/// Parses, validates and imports the Vulkan GLSL that naga reads. The entry point is `main`.
pub fn read_glsl(source: &str, stage: Stage) -> Result<Module, Diagnostic> {
    with_large_stack(|| {
        let (read, is_invariant) = glsl::read(source, stage)?;
        let mut module = import(&read)?;
        // GLSL promises less than WGSL.
        (module.demotes, module.clamps_bias) = (false, false);
        module.unclamped_depth = stage == Stage::Fragment;
        for global in module.globals.values_mut() {
            global.uninitialized = global.space == Space::Workgroup;
        }
        let entries = module.funcs.values_mut().filter_map(|function| function.entry.as_mut());
        entries.for_each(|entry| entry.invariant = is_invariant);
        Ok(module)
    })
}
