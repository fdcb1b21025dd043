//! Running a function in the reference interpreter, on values that are given or seeded.
//!
//! ```
//! use ir_verify::run::{Call, Options};
//!
//! let text = "func @twice(%x: vec2<i32>) -> vec2<i32> {\n %y: vec2<i32> = add %x, %x\n return %y\n}";
//! let module = ir_text::parse(text)?;
//! let call = Call::new(&module, "twice", [1; 3], &[("x", &"[3, -4]".parse()?)])?;
//! let outcome = call.run(&module, Options::default())?;
//! assert_eq!(call.show(&module, &outcome), "result = [6, -8]\n");
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```

mod given;
mod literal;
mod planned;
mod seeded;
mod show;

use ir_analysis::resources::resources_used;
use ir_analysis::stencil::{LoweredParam, lowered_params};
use ir_core::{
    Axis, Binding, Builtin, Diagnostic, Func, Global, GlobalData, Io, Module, Override, Space,
    Stage, Type, TypeData, Types,
};
use ir_interp::{Argument, BufferId, Field, Machine, for_each_leaf};
pub use ir_interp::{
    Buffer, ByteState, DeviceBytes, ExternalCall, ExternalEvent, Externals, Fault, FaultKind,
    FieldAxis, Options, Texel, TexelAddress, Texels,
};
pub use literal::Literal;
pub(crate) use seeded::Flavour;

/// The largest buffer or value that a call takes.
pub const MAX_BUFFER_BYTES: usize = 64 << 20;

/// One call of a function, with all its inputs. It can also run on what passes make of its module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    /// The function's name.
    pub name: String,
    /// Its stage, if it is an entry point.
    pub stage: Option<Stage>,
    /// A compute shader's workgroups, or a kernel's domain.
    pub size: [u32; 3],
    /// The buffers, as they are before the call.
    pub memories: Vec<Memory>,
    /// Overrides that do not take their defaults, with the bits of their values.
    pub overrides: Vec<(Override, u64)>,
    /// The type of the result, in the module that the call was made for.
    pub result: Option<Type>,
    /// What stands for the external functions. At first nothing does.
    pub externals: Externals,
    /// What [made-up textures](Machine::make_up_textures) follow from. At first there are none.
    pub texture_seed: Option<u64>,
    /// What [made-up device memory](Machine::make_up_device_memory) follows from. At first there is none.
    pub device_seed: Option<u64>,
    /// Where the function's samplers were bound, in order. A pass may move them.
    samplers: Vec<Binding>,
    inputs: Vec<Input>,
    /// What each parameter is once a kernel is lowered.
    lowering: Vec<LoweredParam>,
}

/// A buffer of a [`Call`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Memory {
    /// The name of its global or parameter.
    pub name: String,
    /// What it holds, in the module that the call was made for.
    pub ty: Type,
    /// Storage, for a field.
    pub space: Space,
    /// Where it is bound. More than one binding may share it.
    pub bindings: Vec<Binding>,
    /// Its device address, if it has one. With no binding it holds words, whatever [`Self::ty`] says.
    pub address: Option<u64>,
    /// Its contents.
    pub bytes: Vec<u8>,
}

/// What a parameter is given.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Input {
    /// The bits of each scalar, without those of fillers.
    Value(Vec<u64>),
    /// A pointer to the start of one of the call's memories.
    Pointer(usize),
    /// A field that fills one of the call's memories.
    Field {
        /// Which memory.
        memory: usize,
        /// The element whose indices are all zero.
        origin: i64,
        /// Its axes, then its data dimensions.
        axes: Vec<FieldAxis>,
    },
}

/// What a [`Call`] left behind.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// One buffer for each of the call's memories.
    pub buffers: Vec<Buffer>,
    /// The bits of each scalar of the result, without fillers; `None` where one is unspecified.
    pub result: Vec<Option<u64>>,
    /// Which scalar of the result is a point size, if one is.
    pub point_size: Option<usize>,
    /// The calls of external functions that are declared as `writes`, in order.
    pub external_events: Vec<ExternalEvent>,
    /// The texels that it stored or updated.
    pub texels: Texels,
    /// What it stored to made-up device memory.
    pub device_bytes: DeviceBytes,
    /// Whether a fragment was thrown away.
    pub discarded: bool,
    /// Where the first unspecified value that reached a buffer or the result was read.
    pub undefined: Option<Diagnostic>,
    /// Whether the run looked at the bits of a NaN, which may differ between right answers.
    pub read_nan_bits: bool,
    /// How many steps it took.
    pub fuel_used: u64,
}

impl Call {
    fn empty(module: &Module, func: Func, size: [u32; 3]) -> Self {
        let function = &module.funcs[func];
        let stage = function.entry.as_ref().map(|entry| entry.stage);
        let is_kernel = stage == Some(Stage::Kernel);
        Self {
            name: function.label().into(),
            stage,
            size,
            memories: Vec::new(),
            overrides: Vec::new(),
            result: function.result,
            externals: Externals::new(),
            texture_seed: None,
            device_seed: None,
            samplers: samplers(module, func).filter_map(|it| module.globals[it].binding).collect(),
            inputs: Vec::new(),
            lowering: if is_kernel { lowered_params(module, func) } else { Vec::new() },
        }
    }

    /// The function that the call is for.
    pub fn func(&self, module: &Module) -> Option<Func> {
        module.funcs.keys().find(|&func| {
            let function = &module.funcs[func];
            function.label() == self.name && function.entry.as_ref().map(|e| e.stage) == self.stage
        })
    }

    /// The place among [`Self::memories`] of the buffer with this name, or at this `group:binding`
    /// or device address.
    pub fn find_memory(&self, name: &str) -> Option<usize> {
        self.memories.iter().position(|memory| {
            let is_there = memory.address.is_some() && memory.address == address_named(name);
            is_there
                || memory.name == name
                || memory.bindings.iter().any(|&at| binding_name(at) == name)
        })
    }

    /// What each parameter of the function is given, be it as it was or a lowered kernel.
    pub fn inputs(&self, module: &Module) -> Vec<Input> {
        let count = self.func(module).map(|func| module.funcs[func].params().len());
        if self.lowering.is_empty() || count != Some(self.lowering.len()) {
            return self.inputs.clone();
        }
        self.lowering.iter().filter_map(|&param| self.lowered_input(param)).collect()
    }

    fn lowered_input(&self, param: LoweredParam) -> Option<Input> {
        use LoweredParam::*;
        let field = |index: usize| match self.inputs.get(index)? {
            Input::Field { memory, origin, axes } => Some((*memory, *origin, axes)),
            _ => None,
        };
        // The strides of a field are passed in the order of its axes.
        let axis = |index: usize, stride: LoweredParam| {
            let is_stride =
                |p: &&LoweredParam| matches!(**p, Stride(i, _) | DataStride(i, _) if i == index);
            field(index)?.2.get(self.lowering.iter().filter(is_stride).position(|&p| p == stride)?)
        };
        let spatial = |index: usize, along: Axis| axis(index, Stride(index, along));
        let number = match param {
            Same(index) => return self.inputs.get(index).cloned(),
            Base(index) => return Some(Input::Pointer(field(index)?.0)),
            DomainSize(along) => self.size[along as usize].into(),
            Origin(index) => field(index)?.1,
            Stride(index, _) | DataStride(index, _) => axis(index, param)?.stride,
            Low(index, along) => spatial(index, along)?.range.start,
            High(index, along) => spatial(index, along)?.range.end,
            DataSize(index, dimension) => axis(index, DataStride(index, dimension))?.range.end,
        };
        Some(Input::Value(vec![number as u64]))
    }

    /// Runs the call on a valid module: the one it was made for, or what passes have made of that.
    pub fn run(&self, module: &Module, options: Options) -> Result<Outcome, Fault> {
        let func = self.func(module);
        let func = func.ok_or_else(|| Fault::bad_call(format!("`{}` is gone", self.name)))?;
        let mut machine = Machine::new(module, options);
        machine.set_externals(&self.externals);
        if let Some(seed) = self.texture_seed {
            machine.make_up_textures(seed);
            for (&binding, sampler) in self.samplers.iter().zip(samplers(module, func)) {
                machine.bind_sampler_as(sampler, binding);
            }
        }
        let buffers: Vec<BufferId> =
            self.memories.iter().map(|memory| machine.add_buffer(memory.bytes.clone())).collect();
        for (memory, &buffer) in self.memories.iter().zip(&buffers) {
            memory.address.into_iter().for_each(|address| machine.set_address(buffer, address));
        }
        self.device_seed.into_iter().for_each(|seed| machine.make_up_device_memory(seed));
        for (global, data) in module.globals.iter() {
            if let Some(index) = self.memories.iter().position(|memory| memory.serves(data)) {
                machine.bind(global, buffers[index]);
            }
        }
        let overrides =
            self.overrides.iter().filter(|(which, _)| module.overrides.is_valid(*which));
        overrides.for_each(|&(which, bits)| machine.set_override(which, bits));
        let result = match self.stage {
            Some(Stage::Compute) => machine.dispatch(func, self.size).map(|()| Vec::new())?,
            _ => machine.run_kernel(func, self.size, &self.arguments(module, func, &buffers))?,
        };
        let is_data =
            module.funcs[func].result.map_or(Vec::new(), |ty| data_mask(&module.types, ty));
        Ok(Outcome {
            buffers: buffers.iter().map(|&buffer| machine.buffer(buffer).clone()).collect(),
            result: result.into_iter().zip(is_data).filter(|pair| pair.1).map(|p| p.0).collect(),
            point_size: module.funcs[func].result.and_then(|ty| point_size(&module.types, ty)),
            external_events: machine.external_events(),
            texels: machine.texels().clone(),
            device_bytes: machine.device_bytes().clone(),
            discarded: machine.discarded(),
            undefined: machine.first_undefined_output().map(|fault| fault.diagnostic().clone()),
            read_nan_bits: machine.read_nan_bits(),
            fuel_used: machine.fuel_used(),
        })
    }

    fn arguments(&self, module: &Module, func: Func, buffers: &[BufferId]) -> Vec<Argument> {
        let function = &module.funcs[func];
        let argument = |(input, &param)| match input {
            Input::Pointer(memory) => Some(Argument::Pointer(*buffers.get(memory)?, 0)),
            Input::Field { memory, origin, axes } => {
                Some(Argument::Field(Field::new(*buffers.get(memory)?, origin, axes)))
            }
            Input::Value(scalars) => {
                let mut scalars = scalars.into_iter();
                let is_data = data_mask(&module.types, function.ty(param)).into_iter();
                let filled = is_data.map(|is_data| if is_data { scalars.next() } else { Some(0) });
                filled.collect::<Option<_>>().map(Argument::Value)
            }
        };
        self.inputs(module).into_iter().zip(function.params()).filter_map(argument).collect()
    }
}

impl Memory {
    fn new(name: String, ty: Type, space: Space, bytes: Vec<u8>) -> Self {
        Self { name, ty, space, bindings: Vec::new(), address: None, bytes }
    }

    /// Memory that only a device address leads to. Its name is that address, in hexadecimal.
    pub fn at_address(address: u64, bytes: Vec<u8>) -> Self {
        let memory = Self::new(format!("{address:#x}"), Type::U32, Space::Storage, bytes);
        Self { address: Some(address), ..memory }
    }

    fn for_global(data: &GlobalData, bytes: Vec<u8>) -> Self {
        let bindings = Vec::from_iter(data.binding);
        Self { bindings, ..Self::new(global_name(data), data.ty, data.space, bytes) }
    }

    fn is_only_addressed(&self) -> bool {
        self.address.is_some() && self.bindings.is_empty()
    }

    fn serves(&self, global: &GlobalData) -> bool {
        match global.binding {
            Some(binding) => global.space != Space::Handle && self.bindings.contains(&binding),
            None => global.space == Space::Immediate && self.space == Space::Immediate,
        }
    }
}

/// Whether a global is a sampler, or a binding array of them.
pub(crate) fn is_sampler(module: &Module, global: Global) -> bool {
    let ty = module.globals[global].ty;
    matches!(module.types[module.types.part(ty, 0).unwrap_or(ty)], TypeData::Sampler { .. })
}

fn samplers(module: &Module, func: Func) -> impl Iterator<Item = Global> + '_ {
    resources_used(module, func).into_iter().filter(|&global| is_sampler(module, global))
}

/// The device address that a name such as `0x1000` stands for.
fn address_named(name: &str) -> Option<u64> {
    u64::from_str_radix(name.strip_prefix("0x")?, 16).ok()
}

fn binding_name(at: Binding) -> String {
    format!("{}:{}", at.group, at.binding)
}

/// Its name, or `group:binding`.
pub(crate) fn global_name(data: &GlobalData) -> String {
    match (&data.name, data.binding) {
        (Some(name), _) => name.to_string(),
        (None, Some(at)) => binding_name(at),
        (None, None) => data.space.to_string(),
    }
}

/// A parameter's name, or its number.
fn param_name(module: &Module, func: Func, index: usize) -> String {
    let function = &module.funcs[func];
    function.value_name(function.params()[index]).map_or(index.to_string(), |name| name.to_string())
}

/// For each scalar of a type, whether it is data and not filler.
fn data_mask(types: &Types, ty: Type) -> Vec<bool> {
    let mut mask = Vec::new();
    for_each_leaf(types, ty, 0, |leaf| mask.push(!leaf.filler));
    mask
}

fn point_size(types: &Types, outputs: Type) -> Option<usize> {
    let members = &types.as_struct(outputs)?.members;
    let index = members.iter().position(|it| it.io == Some(Io::Builtin(Builtin::PointSize)))?;
    let earlier = members[..index].iter().filter(|member| !member.filler);
    Some(earlier.flat_map(|member| data_mask(types, member.ty)).filter(|&is_data| is_data).count())
}

/// The size of a buffer that holds a type, if its runtime-sized array has this many elements.
fn buffer_size(types: &Types, ty: Type, elements: usize) -> Result<usize, Diagnostic> {
    let size = match runtime_array(types, ty) {
        Some((offset, stride)) => elements.saturating_mul(stride).saturating_add(offset),
        None => types.size(ty) as usize,
    };
    check_size(size)
}

fn check_size(size: usize) -> Result<usize, Diagnostic> {
    let message = || format!("a buffer or value needs more than {} MiB", MAX_BUFFER_BYTES >> 20);
    if size <= MAX_BUFFER_BYTES { Ok(size) } else { Err(Diagnostic::error("too-large", message())) }
}

/// The offset and stride of a type's runtime-sized array.
fn runtime_array(types: &Types, ty: Type) -> Option<(usize, usize)> {
    let last = types.as_struct(ty).and_then(|structure| structure.members.last());
    let (offset, ty) = last.map_or((0, ty), |member| (member.offset, member.ty));
    let array = types.as_array(ty).filter(|_| !types.is_sized(ty))?;
    Some((offset as usize, array.stride as usize))
}

fn put_scalar(bytes: &mut [u8], offset: usize, scalar: ir_core::Scalar, bits: u64) {
    let size = scalar.size() as usize;
    bytes[offset..offset + size].copy_from_slice(&bits.to_le_bytes()[..size]);
}
