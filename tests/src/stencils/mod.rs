//! Generated stencil and record kernels, and ways to check any kernel against the interpreter:
//! after each pass, as compiled C, as CUDA, and as compute shaders.

mod body;
mod campaign;
mod case;
mod cuda;
mod device;
mod generate;
mod inputs;
mod native;
mod records;

pub use campaign::{Campaign, Failure, Kind};
pub use case::Case;
pub use cuda::{Cuda, add_call_across_tiles, check_cuda};
pub use device::Device;
pub use generate::{Profile, stencil};
pub use inputs::{Given, Inputs};
use ir_core::{Diagnostic, Target};
pub use native::{CLANG, NativeCall, Program, SANITIZE};
pub use records::record_kernel;
use reglet::{Language, OptLevel, Options, Pipeline, Source};

/// Builds the kernels of all cases in one run of GCC, and makes their calls on one to three
/// threads. Gives each case that fails, by its index, with the cause.
pub fn check_c(cases: &[&Case], pipeline: &Pipeline, flags: &[&str]) -> Vec<(usize, String)> {
    let text: String = cases.iter().map(|case| case.text.trim_start_matches("rir 2")).collect();
    let lowered =
        ir_text::parse(&text).and_then(|mut module| pipeline.run(&mut module).map(|_| module));
    let build = |module| Ok((Program::build(&module, &emit_c::Options::default(), flags)?, module));
    let (program, module) = match lowered.map_err(|error| error.to_string()).and_then(build) {
        Ok(built) => built,
        Err(error) if cases.len() == 1 => return vec![(0, error)],
        Err(error) => {
            let alone = |(index, case)| Some((index, check_c(&[case], pipeline, flags).pop()?.1));
            let failures: Vec<_> = cases.iter().copied().enumerate().filter_map(alone).collect();
            return if failures.is_empty() {
                vec![(0, format!("with the others: {error}"))]
            } else {
                failures
            };
        }
    };
    let (mut calls, mut numbers) = (Vec::new(), Vec::new());
    for (kernel, (case, func)) in cases.iter().zip(module.entry_points()).enumerate() {
        for (number, (inputs, _)) in case.calls.iter().enumerate() {
            for threads in [1, 2 + number % 2] {
                let args = case.arguments(&module.funcs[func], inputs);
                calls.push(NativeCall { kernel, threads, args, buffers: &inputs.buffers });
                numbers.push(number);
            }
        }
    }
    let mut failures = Vec::new();
    for ((call, number), outcome) in calls.iter().zip(numbers).zip(program.run(&calls)) {
        if let Err(error) = outcome.and_then(|buffers| cases[call.kernel].compare(number, &buffers))
        {
            failures.push((call.kernel, format!("as C on {} threads: {error}", call.threads)));
        }
    }
    failures.dedup_by_key(|failure| failure.0);
    failures
}

/// Checks a kernel's GPU form: in the interpreter, or else on the Vulkan device. WGSL gets there by
/// being read back and written as SPIR-V. Calls whose arguments overlap are left out.
pub fn check_gpu(
    case: &Case,
    target: Target,
    level: OptLevel,
    on_device: bool,
) -> Result<(), Diagnostic> {
    let (pipeline, options) = (Pipeline::standard(target, level), Options::default());
    let module = case.check_passes(&pipeline)?;
    let source = Source::new("kernel.rir", Language::Rir, case.text.as_bytes())?;
    let plans = reglet::dispatch_plans(&source, &pipeline, &options)?;
    let mut code = if on_device { reglet::write(&module, target, &options)? } else { Vec::new() };
    if on_device && target == Target::Wgsl {
        code = reglet::compile(
            &Source::new("kernel.wgsl", Language::Wgsl, &code[..])?,
            Target::Spirv,
            &options,
        )?
        .bytes;
    }
    let device = if on_device { Device::Vulkan(&code) } else { Device::Interpreter(&module) };
    for (number, (inputs, _)) in case.calls.iter().enumerate() {
        let memories = inputs.args.iter().filter(|arg| !matches!(arg, Given::Scalar(_))).count();
        if memories == inputs.buffers.len() {
            let checked =
                device.run(&plans[0], inputs).and_then(|buffers| case.compare(number, &buffers));
            checked.map_err(|error| {
                Diagnostic::error("miscompile", format!("as {target}: {error}"))
            })?;
        }
    }
    Ok(())
}
