//! Runs a kernel's GPU form as its plan says, on Vulkan or in the interpreter.

use ir_core::{Module, Scalar};
use ir_interp::Machine;
use reglet::gpu::{Plan, Role};

use super::{Given, Inputs};
use crate::vulkan::Job;

/// What a workspace holds at first, so that a read of an unset element shows.
pub(super) const GARBAGE: u8 = 0xa5;

/// Where a plan's dispatches run.
#[derive(Clone, Copy)]
pub enum Device<'a> {
    /// In the interpreter, from this module.
    Interpreter(&'a Module),
    /// On the Vulkan device, from this SPIR-V.
    Vulkan(&'a [u8]),
}

pub(super) fn buffer_of(inputs: &Inputs, role: Role) -> Option<usize> {
    let Role::Argument(index) = role else { return None };
    let (Given::Pointer(buffer) | Given::Field(buffer, ..)) = inputs.args[index] else {
        return None;
    };
    Some(buffer)
}

fn contents(plan: &Plan, inputs: &Inputs) -> Vec<Vec<u8>> {
    let fill = |each: &reglet::gpu::Buffer| match buffer_of(inputs, each.role) {
        Some(buffer) if inputs.elements[buffer] == Some(Scalar::Bool) => {
            inputs.buffers[buffer].iter().flat_map(|&byte| [byte, 0, 0, 0]).collect()
        }
        Some(buffer) => inputs.buffers[buffer].clone(),
        None => vec![GARBAGE; each.size.map_or(0, |size| size.on(inputs.domain)) as usize],
    };
    let mut buffers: Vec<Vec<u8>> = plan.buffers.iter().map(fill).collect();
    buffers[0] = parameter_bytes(plan, inputs);
    buffers
}

pub(super) fn parameter_bytes(plan: &Plan, inputs: &Inputs) -> Vec<u8> {
    let mut bytes = vec![0; plan.buffers[0].size.map_or(0, |size| size.bytes as usize)];
    for parameter in &plan.parameters {
        if let Given::Scalar(bits) = inputs.lowered(parameter.value) {
            let size = parameter.ty.size() as usize;
            bytes[parameter.offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    }
    bytes
}

impl Device<'_> {
    /// Makes one call, and gives the buffers of `inputs` afterwards.
    pub fn run(self, plan: &Plan, inputs: &Inputs) -> Result<Vec<Vec<u8>>, String> {
        let before = contents(plan, inputs);
        let after = match self {
            Self::Interpreter(module) => interpret(module, plan, inputs.domain, before)?,
            Self::Vulkan(spirv) => {
                let bind = |job: Job, (buffer, bytes): (&reglet::gpu::Buffer, Vec<u8>)| match buffer
                    .role
                {
                    Role::Parameters => job.uniform(plan.group, buffer.binding, bytes),
                    _ => job.storage(plan.group, buffer.binding, bytes),
                };
                let job = plan.buffers.iter().zip(before).fold(Job::new(spirv), bind);
                let dispatches = plan.dispatches(inputs.domain).into_iter();
                dispatches
                    .fold(job, |job, (dispatch, groups)| job.dispatch(&dispatch.entry, groups))
                    .run()?
            }
        };
        let mut buffers = inputs.buffers.clone();
        for (each, bytes) in plan.buffers.iter().zip(after) {
            if let Some(buffer) = buffer_of(inputs, each.role) {
                let step = if inputs.elements[buffer] == Some(Scalar::Bool) { 4 } else { 1 };
                buffers[buffer] = bytes.into_iter().step_by(step).collect();
            }
        }
        Ok(buffers)
    }
}

fn interpret(
    module: &Module,
    plan: &Plan,
    domain: [u32; 3],
    buffers: Vec<Vec<u8>>,
) -> Result<Vec<Vec<u8>>, String> {
    let mut machine = Machine::new(module, ir_interp::Options::default());
    let ids: Vec<_> = buffers.into_iter().map(|bytes| machine.add_buffer(bytes)).collect();
    for (global, data) in module.globals.iter() {
        if let Some(at) = data.binding.filter(|at| at.group == plan.group) {
            machine.bind(global, ids[at.binding as usize]);
        }
    }
    for (dispatch, groups) in plan.dispatches(domain) {
        let entry =
            module.find_func(&dispatch.entry).ok_or("the plan names a missing entry point")?;
        machine
            .dispatch(entry, groups)
            .map_err(|fault| format!("`{}`: {fault}", dispatch.entry))?;
    }
    Ok(ids.into_iter().map(|id| machine.buffer(id).bytes().to_vec()).collect())
}
