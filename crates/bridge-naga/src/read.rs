//! Source text to the IR.

use ir_core::{Diagnostic, Module, Stage};

use crate::error::{malformed, sentence, span};
use crate::{import, limits, twins, validate, wgsl, with_large_stack};

/// Parses, validates and imports WGSL. Spans are byte offsets into `source`.
pub fn read_wgsl(source: &str) -> Result<Module, Diagnostic> {
    with_large_stack(|| import(&wgsl::read(source)?))
}

/// Parses, validates and imports the Vulkan GLSL that naga reads. The entry point is `main`.
pub fn read_glsl(source: &str, stage: Stage) -> Result<Module, Diagnostic> {
    with_large_stack(|| limits::check_glsl(source))?;
    let options = naga::front::glsl::Options::from(twins::export_stage(stage)?);
    with_large_stack(|| match naga::front::glsl::Frontend::default().parse(&options, source) {
        Ok(module) => validate(&module).and_then(|()| import(&module)),
        Err(faults) => {
            Err(faults.errors.first().map_or_else(|| malformed("it does not parse"), glsl_fault))
        }
    })
}

fn glsl_fault(fault: &naga::front::glsl::Error) -> Diagnostic {
    Diagnostic::error("glsl", sentence(&fault.kind)).at(span(fault.meta)).with_help(
        "if this is valid GLSL, compile it with `glslangValidator -V` and give Reglet the SPIR-V",
    )
}
