//! Running a compiled module for real, and comparing it with the interpreter.

use ir_core::{Binding, Module, Space, Target};
use ir_interp::{Leaf, for_each_leaf};
use reglet::run::{Call, Input, Outcome};

use super::Backend;
use crate::spirv_tools::{glslang, optimize};
use crate::stencils::{Given, NativeCall, Program};
use crate::tools::find_tool;
use crate::vulkan::{self, Job};

/// SPIR-V on the Vulkan device.
pub const VULKAN: Backend = Backend {
    name: "vulkan",
    target: Target::Spirv,
    percent: 5,
    unavailable: vulkan::unavailable,
    compare: |module, runs| on_vulkan(module, Target::Spirv, runs),
};

/// GLSL, through glslang, on the Vulkan device.
pub const GLSLANG: Backend = Backend {
    name: "glslang",
    target: Target::Glsl,
    percent: 2,
    unavailable: || {
        let lacks_tool = find_tool("glslangValidator").is_none();
        lacks_tool.then_some("`glslangValidator` is not on PATH").or_else(vulkan::unavailable)
    },
    compare: |module, runs| on_vulkan(module, Target::Glsl, runs),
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
fn on_vulkan(module: &Module, target: Target, runs: &[(&Call, &Outcome)]) -> Result<usize, String> {
    let is_plain = |call: &Call| {
        let apart = call.memories.iter().all(|memory| memory.bindings.len() == 1);
        apart && call.size == [1; 3] && call.overrides.is_empty()
    };
    let Some((call, expected)) = runs.iter().find(|(call, _)| is_plain(call)) else { return Ok(0) };
    let written = match reglet::write(module, target, &Default::default()) {
        Err(error) if target == Target::Glsl && error.code == "unsupported" => return Ok(0),
        written => written.map_err(|error| error.to_string())?,
    };
    let glsl = (target == Target::Glsl).then(|| String::from_utf8_lossy(&written));
    let glsl = glsl.as_deref();
    let spirv = glsl.map_or(Ok(written.clone()), |glsl| glslang(glsl, "comp", "vulkan1.1"))?;
    let agrees = |spirv: &[u8]| {
        let mut actual = dispatch(spirv, glsl, call)?;
        forgive_signs_of_zero(module, call, expected, &mut actual);
        compare(call, expected, &actual)
    };
    let Err(difference) = agrees(&spirv) else { return Ok(1) };
    // Drivers have faults too. If `spirv-opt` reads the code as the interpreter does, this is one.
    optimize(&spirv).and_then(|rewritten| agrees(&rewritten)).map(|()| 0).or(Err(difference))
}

/// Vulkan need not keep the sign of a zero.
fn forgive_signs_of_zero(module: &Module, call: &Call, expected: &Outcome, actual: &mut [Vec<u8>]) {
    for ((memory, wanted), got) in call.memories.iter().zip(&expected.buffers).zip(actual) {
        for_each_leaf(&module.types, memory.ty, got.len(), |Leaf { scalar, offset, .. }| {
            let is_zero = |bits| scalar.is_float() && scalar.float_value(bits) == 0.0;
            if wanted.read(offset, scalar).is_some_and(is_zero) {
                let top = offset + scalar.size() as usize - 1;
                got[top] = got[top] & 0x7f | wanted.bytes()[top];
            }
        });
    }
}

fn dispatch(spirv: &[u8], glsl: Option<&str>, call: &Call) -> Result<Vec<Vec<u8>>, String> {
    let mut job = Job::new(spirv);
    for memory in &call.memories {
        let bind = if memory.space == Space::Uniform { Job::uniform } else { Job::storage };
        let Binding { group, binding } = memory.bindings[0];
        // GLSL has no groups, and lists the slot of each binding.
        let listed = format!("// @group({group}) @binding({binding}): binding ");
        let slot = glsl
            .iter()
            .flat_map(|glsl| glsl.lines())
            .find_map(|line| line.strip_prefix(&listed)?.parse().ok());
        let (group, binding) = slot.map_or((group, binding), |slot| (0, slot));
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
            compare(call, expected, &actual?)?;
        }
    }
    Ok(comparable.count())
}

fn compare(call: &Call, expected: &Outcome, actual: &[Vec<u8>]) -> Result<(), String> {
    for ((memory, wanted), got) in call.memories.iter().zip(&expected.buffers).zip(actual) {
        if let Some(byte) = wanted.first_difference(got) {
            let (name, wanted, got) = (&memory.name, wanted.bytes()[byte], got[byte]);
            return Err(format!(
                "byte {byte} of `{name}` is {got:#04x}, and the interpreter gives {wanted:#04x}"
            ));
        }
    }
    Ok(())
}
