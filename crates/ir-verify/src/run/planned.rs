//! Making a kernel's call on the entry points that it has become for a GPU.

use ir_core::{Binding, Module, Scalar};
use ir_interp::Machine;
use lower_stencils::gpu::{self, Plan, Role};

use super::{Buffer, Call, Fault, Input, MAX_BUFFER_BYTES, Options, put_scalar};

/// What a workspace holds at first, so that a read of an unset element shows.
const GARBAGE: u8 = 0xa5;

impl Call {
    /// The memory of the argument that a buffer of a plan stands for.
    pub(crate) fn memory_for(&self, buffer: &gpu::Buffer) -> Option<usize> {
        let Role::Argument(index) = buffer.role else { return None };
        match self.inputs.get(index)? {
            Input::Pointer(memory) | Input::Field { memory, .. } => Some(*memory),
            Input::Value(_) => None,
        }
    }

    /// Dispatches as the plan says, and gives each of [`Self::memories`] afterwards.
    /// `holds_words` tells of a memory whether it has bools that the device keeps as `u32`.
    pub(crate) fn run_plan(
        &self,
        module: &Module,
        plan: &Plan,
        options: Options,
        holds_words: impl Fn(usize) -> bool,
    ) -> Result<Vec<Buffer>, Fault> {
        let mut machine = Machine::new(module, options);
        machine.set_externals(&self.externals);
        self.overrides.iter().for_each(|&(which, bits)| machine.set_override(which, bits));
        let mut memories = Vec::new();
        for (index, memory) in self.memories.iter().enumerate() {
            let widened = || memory.bytes.iter().flat_map(|&byte| [byte, 0, 0, 0]).collect();
            let bytes = if holds_words(index) { widened() } else { memory.bytes.clone() };
            memories.push(machine.add_buffer(bytes));
        }
        for (global, data) in module.globals.iter() {
            let own = data.binding.filter(|at| at.group == plan.group);
            let memory = match own.and_then(|at| plan.buffers.get(at.binding as usize)) {
                Some(&gpu::Buffer { role: Role::Parameters, .. }) => None,
                Some(&gpu::Buffer { size: Some(size), .. }) => {
                    let bytes = size.on(self.size).min(MAX_BUFFER_BYTES as u64) as usize;
                    Some(machine.add_buffer(vec![GARBAGE; bytes]))
                }
                Some(argument) => self.memory_for(argument).map(|index| memories[index]),
                None => self.memories.iter().position(|it| it.serves(data)).map(|at| memories[at]),
            };
            memory.into_iter().for_each(|memory| machine.bind(global, memory));
        }
        // Each kernel of the module has its own global at that binding.
        let is_first = |at: Binding| at.group == plan.group && at.binding == 0;
        let uniforms = || module.globals.iter().filter(|it| it.1.binding.is_some_and(is_first));
        for launch in plan.launches(self.size) {
            let name = &launch.dispatch.entry;
            let entry = module.find_func(name);
            let entry = entry.ok_or_else(|| Fault::bad_call(format!("`{name}` is gone")))?;
            let parameters = machine.add_buffer(self.parameters(plan, launch.turn));
            uniforms().for_each(|(global, _)| machine.bind(global, parameters));
            machine.dispatch(entry, launch.workgroups)?;
        }
        let after = |(index, &memory)| {
            machine.buffer(memory).every_nth_byte(if holds_words(index) { 4 } else { 1 })
        };
        Ok(memories.iter().enumerate().map(after).collect())
    }

    /// The contents of the plan's uniform buffer.
    fn parameters(&self, plan: &Plan, turn: u32) -> Vec<u8> {
        let size = plan.buffers.first().and_then(|buffer| buffer.size);
        let mut bytes = vec![0; size.map_or(0, |size| size.bytes as usize)];
        for parameter in &plan.parameters {
            if let Some(Input::Value(bits)) = self.lowered_input(parameter.value) {
                let bits = bits.first().copied().unwrap_or(0);
                put_scalar(&mut bytes, parameter.offset as usize, parameter.ty, bits);
            }
        }
        if let Some(offset) = plan.turn {
            put_scalar(&mut bytes, offset as usize, Scalar::U32, turn.into());
        }
        bytes
    }
}
