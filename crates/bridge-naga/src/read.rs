//! Source text to the IR.

use ir_core::{Diagnostic, Module, Stage};

use crate::{glsl, import, wgsl, with_large_stack};

/// Parses, validates and imports WGSL. Spans are byte offsets into `source`.
pub fn read_wgsl(source: &str) -> Result<Module, Diagnostic> {
    with_large_stack(|| import(&wgsl::read(source)?))
}

/// Parses, validates and imports the Vulkan GLSL that naga reads. The entry point is `main`.
pub fn read_glsl(source: &str, stage: Stage) -> Result<Module, Diagnostic> {
    with_large_stack(|| import(&glsl::read(source, stage)?))
}
