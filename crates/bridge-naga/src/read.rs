//! Source text to the IR.

use ir_core::{Diagnostic, Module, Op, Stage};

use crate::{glsl, import, wgsl, with_large_stack};

/// Parses, validates and imports WGSL. Spans are byte offsets into `source`.
pub fn read_wgsl(source: &str) -> Result<Module, Diagnostic> {
    let mut module = with_large_stack(|| import(&wgsl::read(source)?))?;
    // naga's own statement may end the invocation, as GLSL's does. WGSL's must not.
    module.demotes = module.funcs.values().any(|each| each.may_contain(|op| op == Op::Discard));
    Ok(module)
}

/// Parses, validates and imports the Vulkan GLSL that naga reads. The entry point is `main`.
pub fn read_glsl(source: &str, stage: Stage) -> Result<Module, Diagnostic> {
    with_large_stack(|| import(&glsl::read(source, stage)?))
}
