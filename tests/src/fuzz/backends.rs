//! Running a compiled module for real, and comparing it with the interpreter.

use ir_core::{Binding, Module, Space, Target};
use reglet::run::{Call, Input, Outcome};

use super::Backend;
use crate::routes::{difference, first_difference};
use crate::spirv_tools::optimize;
use crate::stencils::{Given, NativeCall, Program};
use crate::tools::find_tool;
use crate::vulkan::{self, Job};

/// SPIR-V on the Vulkan device.
pub const VULKAN: Backend = Backend {
    name: "vulkan",
    target: Target::Spirv,
    percent: 5,
    unavailable: vulkan::unavailable,
    compare: on_vulkan,
};

/// C, compiled. One run of the compiler costs as much as a hundred modules' other checks.
pub const GCC: Backend = Backend {
    name: "gcc",
    target: Target::C,
    percent: 1,
    unavailable: || find_tool("gcc").is_none().then_some("`gcc` is not on PATH"),
    compare: as_c,
};

/// Runs a call that Vulkan can repeat exactly: one workgroup, and a buffer for each binding.
fn on_vulkan(module: &Module, runs: &[(&Call, &Outcome)]) -> Result<usize, String> {
    let is_plain = |call: &Call| {
        let apart = call.memories.iter().all(|memory| memory.bindings.len() == 1);
        apart && call.size == [1; 3] && call.overrides.is_empty()
    };
    let Some((call, expected)) = runs.iter().find(|(call, _)| is_plain(call)) else { return Ok(0) };
    let spirv = reglet::write(module, Target::Spirv, &Default::default());
    let spirv = spirv.map_err(|error| error.to_string())?;
    let agrees = |spirv: &[u8]| {
        difference(module, call, expected, dispatch(spirv, call)?).map_or(Ok(()), Err)
    };
    let Err(difference) = agrees(&spirv) else { return Ok(1) };
    // Drivers have faults too. If `spirv-opt` reads the code as the interpreter does, this is one.
    optimize(&spirv).and_then(|rewritten| agrees(&rewritten)).map(|()| 0).or(Err(difference))
}

fn dispatch(spirv: &[u8], call: &Call) -> Result<Vec<Vec<u8>>, String> {
    let mut job = Job::new(spirv);
    for memory in &call.memories {
        let bind = if memory.space == Space::Uniform { Job::uniform } else { Job::storage };
        let Binding { group, binding } = memory.bindings[0];
        job = bind(job, group, binding, &memory.bytes[..]);
    }
    job.dispatch(&call.name, call.size).run()
}

fn as_c(module: &Module, runs: &[(&Call, &Outcome)]) -> Result<usize, String> {
    let program = Program::build(module, &Default::default(), &[])?;
    let given = |input| match input {
        Input::Pointer(memory) => Ok(Given::Pointer(memory)),
        Input::Value(bits) if bits.len() == 1 => Ok(Given::Scalar(bits[0])),
        other => Err(format!("C cannot take {other:?}")),
    };
    let comparable = runs.iter().filter(|(_, expected)| !expected.read_nan_bits);
    for (call, expected) in comparable.clone() {
        let args = call.inputs(module).into_iter().map(given).collect::<Result<_, _>>()?;
        let buffers: Vec<_> = call.memories.iter().map(|memory| memory.bytes.clone()).collect();
        for actual in program.run(&[NativeCall { kernel: 0, threads: 2, args, buffers: &buffers }])
        {
            first_difference(call, expected, &actual?).map_or(Ok(()), Err)?;
        }
    }
    Ok(comparable.count())
}
