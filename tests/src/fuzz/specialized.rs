//! Running a module on Vulkan with its overrides set, and with real memory at its device address.

use ir_core::{Binding, Init, Module, Space, Target};
use reglet::run::{Call, Memory, Options, Outcome};

use super::Backend;
use crate::rng::Rng;
use crate::routes::difference;
use crate::shaders::{ADDRESS_BINDING, ADDRESSED_BYTES};
use crate::spirv_tools::{optimize, validate};
use crate::tools::find_tool;
use crate::vulkan::{self, Job};

/// SPIR-V, through `spirv-val`, on the Vulkan device.
pub const VULKAN_IN_FULL: Backend = Backend {
    name: "vulkan",
    target: Target::Spirv,
    percent: 20,
    unavailable: || {
        let lacks_tool = find_tool("spirv-val").is_none();
        lacks_tool.then_some("`spirv-val` is not on PATH").or_else(vulkan::unavailable)
    },
    compare: on_vulkan,
};

/// Where the interpreter has the addressed memory.
const ADDRESS: u64 = 0x1234_5678_9000;
/// The runner binds every buffer, and no module uses this binding.
const SPARE_BINDING: Binding = Binding { group: 3, binding: 9 };

fn on_vulkan(module: &Module, runs: &[(&Call, &Outcome)]) -> Result<usize, String> {
    let is_apart = |call: &Call| call.memories.iter().all(|memory| memory.bindings.len() == 1);
    let Some((call, _)) = runs.iter().find(|(call, _)| is_apart(call)) else { return Ok(0) };
    let call = with_real_memory(call);
    let expected = call.run(module, Options::default()).map_err(|fault| fault.to_string())?;
    // What a host's specialization does, after the passes have run without knowing the values.
    let mut module = module.clone();
    for &(which, bits) in &call.overrides {
        let scalar = module.overrides[which].ty.as_scalar().ok_or("an override is no scalar")?;
        module.overrides[which].init = Some(Init::Const(module.consts.scalar(scalar, bits)));
    }
    let spirv = reglet::write(&module, Target::Spirv, &Default::default());
    let spirv = spirv.map_err(|error| error.to_string())?;
    validate(&spirv)?;
    let agrees = |spirv: &[u8]| {
        let actual = dispatch(spirv, &call)?;
        difference(&module, &call, &expected, actual).map_or(Ok(()), Err)
    };
    match agrees(&spirv) {
        _ if expected.read_nan_bits => Ok(0),
        Ok(()) => Ok(1),
        // Drivers have faults too. If `spirv-opt` reads the code as the interpreter does, this is one.
        Err(difference) => {
            optimize(&spirv).and_then(|it| agrees(&it)).map(|()| 0).or(Err(difference))
        }
    }
}

/// The call on one workgroup. If it has an address, the memory there and then its holder come last.
fn with_real_memory(seeded: &Call) -> Call {
    let mut call = seeded.clone();
    let mut rng = Rng::new(call.device_seed.take().unwrap_or(0));
    call.size = [1; 3];
    call.memories.iter_mut().for_each(|memory| memory.address = None);
    if let Some(index) = call.memories.iter().position(|it| it.bindings == [ADDRESS_BINDING]) {
        let mut holder = call.memories.remove(index);
        holder.bytes = ADDRESS.to_le_bytes().into();
        // No float of any size that these bytes make is tiny, infinite or NaN.
        let bytes =
            (0..ADDRESSED_BYTES).map(|_| 0x30 + rng.below(0x20) as u8 + 0x80 * rng.below(2) as u8);
        call.memories.extend([Memory::at_address(ADDRESS, bytes.collect()), holder]);
    }
    call
}

fn dispatch(spirv: &[u8], call: &Call) -> Result<Vec<Vec<u8>>, String> {
    let mut job = Job::new(spirv);
    for memory in &call.memories {
        let at = *memory.bindings.first().unwrap_or(&SPARE_BINDING);
        job = match memory.space {
            _ if at == ADDRESS_BINDING => job.address(at.group, at.binding),
            Space::Uniform => job.uniform(at.group, at.binding, &memory.bytes[..]),
            _ => job.storage(at.group, at.binding, &memory.bytes[..]),
        };
    }
    let mut buffers = job.dispatch(&call.name, call.size).run()?;
    if call.memories.last().is_some_and(|last| last.bindings == [ADDRESS_BINDING]) {
        buffers.pop();
    }
    Ok(buffers)
}
