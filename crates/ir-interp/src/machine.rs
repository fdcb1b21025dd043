//! The interpreter as its callers see it.

use ir_core::{
    Binding, Bounds, Func, Global, Module, Override, Scalar, SecondaryMap, Type, TypeData,
};

use crate::execute::{self, Field, FieldData};
use crate::layout::{LaneCounts, for_each_leaf};
use crate::plan::Program;
use crate::state::{Lane, State};
use crate::{Buffer, ByteState, DeviceBytes, ExternalEvent, Externals, Fault, Texels};

/// How a [`Machine`] runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How many steps each run may take. An instruction is one step, or more if it moves much data.
    pub fuel: u64,
    /// Invocations in a subgroup: rounded to a power of two from 4 to 128.
    pub subgroup_size: u32,
    /// What an index out of bounds does, in place of what the module says.
    pub bounds: Option<Bounds>,
    /// Runs `for.parallel` and `for.simd` backwards, which shows turns that depend on each other.
    pub reverse_independent_loops: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { fuel: 100_000_000, subgroup_size: 8, bounds: None, reverse_independent_loops: false }
    }
}

/// A buffer of one [`Machine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferId(pub(crate) u32);

/// What a parameter is given.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Argument {
    /// The bits of each scalar, in the order of [`for_each_leaf`].
    Value(Vec<u64>),
    /// A pointer to this byte of a buffer.
    Pointer(BufferId, usize),
    /// A stencil's field.
    Field(Field),
}

/// Buffers and override values, and the means to run a module's functions on them.
///
/// The module must be valid. Buffers last from run to run; private and workgroup variables do not.
pub struct Machine<'m> {
    program: Program<'m>,
    given_overrides: SecondaryMap<Override, Option<u64>>,
    state: State,
}

impl<'m> Machine<'m> {
    /// A machine with no buffers yet.
    pub fn new(module: &'m Module, options: Options) -> Self {
        let subgroup_size = options.subgroup_size.clamp(4, 128).next_power_of_two();
        let options = Options { subgroup_size, ..options };
        let program = Program {
            module,
            lane_counts: LaneCounts::new(&module.types),
            bindings: SecondaryMap::new(),
            moved_samplers: SecondaryMap::new(),
            overrides: SecondaryMap::new(),
        };
        Self { program, given_overrides: SecondaryMap::new(), state: State::new(options) }
    }

    /// Adds a buffer, for arguments or globals to refer to.
    pub fn add_buffer(&mut self, bytes: Vec<u8>) -> BufferId {
        BufferId(self.state.add_buffer(bytes, ByteState::Untouched))
    }

    /// Makes a buffer the memory of a storage, uniform or immediate global. Several may share one.
    pub fn bind(&mut self, global: Global, buffer: BufferId) {
        self.program.bindings[global] = Some(buffer);
    }

    /// Puts a buffer at a device address, for `device_load` and `device_store`. It may be bound too.
    pub fn set_address(&mut self, buffer: BufferId, address: u64) {
        self.state.device_addresses.push((address, buffer.0));
    }

    /// Puts memory at every device address where there is no buffer. Its contents follow from the
    /// seed, and any alignment will do. Without this, such an access is [`crate::FaultKind::OutOfBounds`].
    pub fn make_up_device_memory(&mut self, seed: u64) {
        self.state.device_seed = Some(seed);
    }

    /// What the runs so far have stored to made-up memory.
    pub fn device_bytes(&self) -> &DeviceBytes {
        &self.state.device_bytes
    }

    /// Gives an override a value, in place of its default.
    pub fn set_override(&mut self, which: Override, bits: u64) {
        let scalar = self.program.module.overrides[which].ty.as_scalar();
        self.given_overrides[which] = Some(bits & scalar.map_or(0, Scalar::mask));
    }

    /// Gives the module's external functions their callbacks, each in its first state.
    pub fn set_externals(&mut self, externals: &Externals) {
        let declared = self.program.module.externals.values();
        self.state.callbacks = declared.map(|data| externals.instantiate(&data.name)).collect();
    }

    /// The calls so far of external functions that are declared as `writes`. Beside buffers and
    /// results, they are what a pass must keep. They are listed invocation by invocation, since
    /// nothing defines how the calls of different invocations interleave.
    pub fn external_events(&self) -> Vec<ExternalEvent> {
        let mut events: Vec<_> = self.state.events.iter().collect();
        events.sort_by_key(|(invocation, _)| invocation);
        events.into_iter().map(|(_, event)| event.clone()).collect()
    }

    /// Binds a made-up texture wherever the module wants one. Its size and contents follow from
    /// the seed and its binding, and a sample from those, the sampler's binding and every operand.
    /// Without this, a texture operation is [`crate::FaultKind::Unsupported`].
    pub fn make_up_textures(&mut self, seed: u64) {
        self.state.texture_seed = Some(seed);
    }

    /// Has a sampler give the samples that one at this binding would, as after a pass has moved it.
    pub fn bind_sampler_as(&mut self, sampler: Global, binding: Binding) {
        self.program.moved_samplers[sampler] = Some(binding);
    }

    /// The texels that the runs so far have stored or updated.
    pub fn texels(&self) -> &Texels {
        &self.state.texels
    }

    /// A buffer as the runs so far have left it.
    pub fn buffer(&self, buffer: BufferId) -> &Buffer {
        &self.state.buffers[buffer.0 as usize]
    }

    /// Runs a function as a single invocation, and gives the scalars of its result, `None` where
    /// one is unspecified. A fragment stands for a quad of equal ones, and gives nothing if discarded.
    pub fn call(&mut self, func: Func, arguments: &[Argument]) -> Result<Vec<Option<u64>>, Fault> {
        self.run_kernel(func, [0; 3], arguments)
    }

    /// As [`Self::call`], for a kernel over a domain of this many points along I, J and K.
    pub fn run_kernel(
        &mut self,
        func: Func,
        domain: [u32; 3],
        arguments: &[Argument],
    ) -> Result<Vec<Option<u64>>, Fault> {
        self.run(func, |program, state| {
            state.domain = domain.map(i64::from);
            let lanes = argument_lanes(program, state, func, arguments)?;
            let result = execute::call(program, state, func, &lanes)?;
            let result = if state.discarded { Vec::new() } else { result };
            result.iter().for_each(|&lane| state.publish(lane));
            Ok(result.into_iter().map(Lane::known).collect())
        })
    }

    /// Runs a compute entry point on this many workgroups. Workgroups run one after another, X
    /// fastest; in each, invocations take turns in order, and each runs on until it must wait.
    pub fn dispatch(&mut self, entry: Func, workgroups: [u32; 3]) -> Result<(), Fault> {
        self.run(entry, |program, state| execute::dispatch(program, state, entry, workgroups))
    }

    /// Where the first unspecified value that reached a buffer or a result was read.
    pub fn first_undefined_output(&self) -> Option<&Fault> {
        self.state.first_undefined_output.as_ref()
    }

    /// Whether a run looked at the bits of a NaN, which may differ between right answers.
    pub fn read_nan_bits(&self) -> bool {
        self.state.read_nan_bits
    }

    /// Whether the last run met a `discard`.
    pub fn discarded(&self) -> bool {
        self.state.discarded
    }

    /// How much fuel the last run took.
    pub fn fuel_used(&self) -> u64 {
        self.state.options.fuel - self.state.fuel
    }

    fn run<T>(
        &mut self,
        func: Func,
        body: impl FnOnce(&Program<'m>, &mut State) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.state.lasting_buffers = self.state.buffers.len();
        (self.state.fuel, self.state.allocated) = (self.state.options.fuel, 0);
        self.state.discarded = false;
        let outcome = self.settle_overrides().and_then(|()| body(&self.program, &mut self.state));
        self.state.end_helping();
        self.state.buffers.truncate(self.state.lasting_buffers);
        self.state.fields.clear();
        self.state.scratch.clear();
        outcome.map_err(|fault| fault.at(self.program.module.funcs[func].span))
    }

    /// The bits of each override that has a value, given or by default.
    pub fn override_values(&mut self) -> Result<SecondaryMap<Override, Option<u64>>, Fault> {
        self.state.fuel = self.state.options.fuel;
        self.settle_overrides().map(|()| self.program.overrides.clone())
    }

    fn settle_overrides(&mut self) -> Result<(), Fault> {
        for (which, data) in self.program.module.overrides.iter() {
            self.program.overrides[which] = match (self.given_overrides[which], data.init) {
                (None, Some(init)) => {
                    let lanes = self.program.initial_value(init, &mut self.state)?;
                    lanes.first().and_then(|lane| lane.known())
                }
                (given, _) => given,
            };
        }
        Ok(())
    }
}

fn argument_lanes(
    program: &Program<'_>,
    state: &mut State,
    func: Func,
    arguments: &[Argument],
) -> Result<Vec<Lane>, Fault> {
    let (function, types) = (&program.module.funcs[func], &program.module.types);
    let (name, wanted, given) = (function.label(), function.params().len(), arguments.len());
    if wanted != given {
        return Err(Fault::bad_call(format!("`{name}` takes {wanted} arguments, not {given}")));
    }
    let mut lanes = Vec::new();
    for (index, (&param, argument)) in function.params().iter().zip(arguments).enumerate() {
        let ty = function.ty(param);
        if push_argument(program, state, ty, argument, &mut lanes).is_none() {
            let ty = types.display(ty);
            return Err(Fault::bad_call(format!("argument {index} of `{name}` is no {ty}")));
        }
    }
    Ok(lanes)
}

fn push_argument(
    program: &Program<'_>,
    state: &mut State,
    ty: Type,
    argument: &Argument,
    lanes: &mut Vec<Lane>,
) -> Option<()> {
    let types = &program.module.types;
    let size_of = |buffer: BufferId| Some(state.buffers.get(buffer.0 as usize)?.bytes().len());
    match (&types[ty], argument) {
        (TypeData::Pointer(_), &Argument::Pointer(buffer, offset)) => {
            size_of(buffer).filter(|&size| offset <= size)?;
            lanes.push(Lane::pointer(buffer.0, offset as u64));
        }
        (TypeData::Field(field_type), Argument::Field(field)) => {
            size_of(field.buffer).filter(|_| field.fits(field_type))?;
            lanes.push(Lane::pointer(state.fields.len() as u32, 0));
            state.fields.push(FieldData::Argument(field.clone()));
        }
        (_, Argument::Value(scalars))
            if types.is_constructible(ty) && scalars.len() == program.lane_counts.of(ty) =>
        {
            let mut scalars = scalars.iter();
            for_each_leaf(types, ty, 0, |leaf| {
                lanes.extend(scalars.next().map(|bits| Lane::of(bits & leaf.scalar.mask())));
            });
        }
        _ => return None,
    }
    Some(())
}
