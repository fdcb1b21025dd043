//! Out of the IR and back, and out to Vulkan.

use ir_core::{Diagnostic, Module, Space, Target};
use reglet::run::{Call, Options, Outcome};
use reglet::verify::difference;
use reglet::{Language, Source};

use crate::vulkan::Job;

type Reader<'a> = Box<dyn FnOnce() -> Result<Module, Diagnostic> + 'a>;

/// Each way back from a module that is ready for a target, with its name.
pub fn ways_back<'a>(
    module: &'a Module,
    target: Target,
    written: &'a [u8],
) -> Vec<(&'static str, Reader<'a>)> {
    let through_naga: Reader<'a> = Box::new(move || {
        let exported = bridge_naga::export(module, target)?;
        bridge_naga::validate(&exported)?;
        bridge_naga::import(&exported)
    });
    let reread =
        |language| -> Reader<'a> { Box::new(move || Source::new("", language, written)?.read()) };
    match target {
        Target::Spirv => vec![("naga", through_naga), ("spv-reread", reread(Language::Spirv))],
        Target::Wgsl => vec![("wgsl-reread", reread(Language::Wgsl))],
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

/// Runs the calls that Vulkan can repeat exactly: one workgroup, and a buffer for each binding.
pub fn compare_on_vulkan(module: &Module, runs: &[(&Call, &Outcome)]) -> Result<usize, String> {
    let spirv =
        reglet::write(module, Target::Spirv, &Default::default()).map_err(|e| e.to_string())?;
    let is_plain = |call: &Call| {
        let apart = call.memories.iter().all(|memory| memory.bindings.len() == 1);
        apart && call.size == [1; 3] && call.overrides.is_empty()
    };
    let Some((call, expected)) = runs.iter().find(|(call, _)| is_plain(call)) else { return Ok(0) };
    let mut job = Job::new(&spirv).dispatch(&call.name, call.size);
    for memory in &call.memories {
        let bind = if memory.space == Space::Uniform { Job::uniform } else { Job::storage };
        job = bind(job, memory.bindings[0].group, memory.bindings[0].binding, &memory.bytes[..]);
    }
    for ((memory, wanted), got) in call.memories.iter().zip(&expected.buffers).zip(job.run()?) {
        if let Some(byte) = wanted.first_difference(&got) {
            let (name, wanted, got) = (&memory.name, wanted.bytes()[byte], got[byte]);
            return Err(format!(
                "byte {byte} of `{name}` is {got:#04x}, and the interpreter gives {wanted:#04x}"
            ));
        }
    }
    Ok(1)
}
