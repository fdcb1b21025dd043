//! A small compiler on Reglet's middle-end. It builds a kernel that calls an external function,
//! runs two passes of its own before Reglet's, has all of them checked, and writes C and SPIR-V.

pub mod hoist;
pub mod kernel;
pub mod unroll;

use ir_core::{Diagnostic, Module, Target};
use ir_verify::{Externals, Verifier};
use pipeline::{OptLevel, Pipeline};

/// The kernel as C, which links against libm for its external function.
pub fn to_c() -> Result<String, Diagnostic> {
    let module = prepare(kernel::for_cpu()?, Target::C)?;
    Ok(emit_c::emit(&module, &emit_c::Options::default())?.source)
}

/// The kernel as a compute shader.
pub fn to_spirv() -> Result<Vec<u32>, Diagnostic> {
    let module = prepare(kernel::for_gpu()?, Target::Spirv)?;
    emit_spirv::emit(&module, &emit_spirv::Options::default())
}

fn prepare(mut module: Module, target: Target) -> Result<Module, Diagnostic> {
    let pipeline = Pipeline::standard(target, OptLevel::O2)
        .starting_with(unroll::UnrollLoops)
        .starting_with(hoist::HoistInvariants);
    run_verified(&pipeline, &mut module)?;
    ir_validate::validate_for_target(&module, target)?;
    Ok(module)
}

/// Runs a pipeline, and fails unless each entry point does the same after every pass.
pub fn run_verified(pipeline: &Pipeline, module: &mut Module) -> Result<(), Diagnostic> {
    let mut options = ir_verify::Options::default();
    options.externals = Externals::new().with(kernel::TANH, |call| {
        let x: f32 = call.arg(0)?;
        call.set_result(x.tanh())
    });
    let mut verifier = Verifier::new(options);
    pipeline.run_observed(module, &mut [&mut verifier])?;
    // The verifier only reports an entry point that it could not run. Here that is an error.
    let unchecked = verifier.report().find(|entry| !entry.is_checked());
    unchecked.map_or(Ok(()), |entry| Err(entry.diagnostic()))
}
