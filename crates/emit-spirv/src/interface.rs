//! The inputs and outputs of entry points.

use ir_core::{Builtin, Interpolation, Io, Location, Op, Sampling, Scalar, Stage, Type, Value};
use spirv::{BuiltIn, Capability, Decoration, GlslStd450Op as Ext, Op as Spv, StorageClass};

use crate::function::FunctionWriter;
use crate::writer::{Id, Section, Typed, Words};

/// One input or output.
#[derive(Clone, Copy)]
struct Varying {
    variable: Id,
    ty: Type,
    io: Io,
}

#[derive(Default)]
pub(crate) struct Interface {
    /// For each parameter, its input, or one per member.
    inputs: Vec<(Value, Vec<Varying>)>,
    outputs: Vec<Varying>,
    pub variables: Vec<Id>,
    /// The one variable for the workgroup's id, which may also stand for the invocation's.
    workgroup_id: Option<Varying>,
    /// The constant for the size of the workgroup, once it is declared.
    pub workgroup_size: Option<Id>,
}

fn builtin(builtin: Builtin, class: StorageClass) -> Option<(BuiltIn, Capability)> {
    let plain = Capability::Shader;
    Some(match builtin {
        Builtin::Position | Builtin::InvariantPosition if class == StorageClass::Input => {
            (BuiltIn::FragCoord, plain)
        }
        Builtin::Position | Builtin::InvariantPosition => (BuiltIn::Position, plain),
        Builtin::ViewIndex => (BuiltIn::ViewIndex, Capability::MultiView),
        Builtin::BaseInstance => (BuiltIn::BaseInstance, Capability::DrawParameters),
        Builtin::BaseVertex => (BuiltIn::BaseVertex, Capability::DrawParameters),
        Builtin::DrawIndex => (BuiltIn::DrawIndex, Capability::DrawParameters),
        Builtin::ClipDistances => (BuiltIn::ClipDistance, Capability::ClipDistance),
        Builtin::CullDistances => (BuiltIn::CullDistance, Capability::CullDistance),
        Builtin::InstanceIndex => (BuiltIn::InstanceIndex, plain),
        Builtin::PointSize => (BuiltIn::PointSize, plain),
        Builtin::VertexIndex => (BuiltIn::VertexIndex, plain),
        Builtin::FragDepth => (BuiltIn::FragDepth, plain),
        Builtin::PointCoord => (BuiltIn::PointCoord, plain),
        Builtin::FrontFacing => (BuiltIn::FrontFacing, plain),
        Builtin::PrimitiveIndex => (BuiltIn::PrimitiveId, Capability::Geometry),
        Builtin::Barycentric => (BuiltIn::BaryCoordKHR, Capability::FragmentBarycentricKHR),
        Builtin::LinearBarycentric => {
            (BuiltIn::BaryCoordNoPerspKHR, Capability::FragmentBarycentricKHR)
        }
        Builtin::SampleIndex => (BuiltIn::SampleId, Capability::SampleRateShading),
        Builtin::SampleMask => (BuiltIn::SampleMask, plain),
        Builtin::ShadingRate => (BuiltIn::ShadingRateKHR, Capability::FragmentShadingRateKHR),
        Builtin::GlobalInvocationId => (BuiltIn::GlobalInvocationId, plain),
        Builtin::LocalInvocationId => (BuiltIn::LocalInvocationId, plain),
        Builtin::LocalInvocationIndex => (BuiltIn::LocalInvocationIndex, plain),
        Builtin::WorkgroupId => (BuiltIn::WorkgroupId, plain),
        Builtin::NumWorkgroups => (BuiltIn::NumWorkgroups, plain),
        Builtin::NumSubgroups => (BuiltIn::NumSubgroups, Capability::GroupNonUniform),
        Builtin::SubgroupId => (BuiltIn::SubgroupId, Capability::GroupNonUniform),
        Builtin::SubgroupSize => (BuiltIn::SubgroupSize, Capability::GroupNonUniform),
        Builtin::SubgroupInvocationId => {
            (BuiltIn::SubgroupLocalInvocationId, Capability::GroupNonUniform)
        }
        _ => return None,
    })
}

fn is_per_sample(io: Io) -> bool {
    match io {
        Io::Builtin(builtin) => builtin == Builtin::SampleIndex,
        Io::Location(location) => location.sampling == Some(Sampling::Sample),
    }
}

impl FunctionWriter<'_, '_> {
    fn stage(&self) -> Option<Stage> {
        self.f.entry.as_ref().map(|entry| entry.stage)
    }

    pub fn declare_outputs(&mut self) {
        let f = self.f;
        if let Some(ty) = f.result {
            self.interface.outputs = self.varyings(ty, f.result_io, None, StorageClass::Output);
        }
    }

    pub fn has_output(&self, builtin: Builtin) -> bool {
        self.interface.outputs.iter().any(|output| output.io == Io::Builtin(builtin))
    }

    /// Declares the inputs, and loads those that are needed whole.
    pub fn declare_inputs(&mut self) {
        let f = self.f;
        for &param in f.params() {
            let inputs = self.varyings(
                f.ty(param),
                f.param(param).io,
                f.value_name(param),
                StorageClass::Input,
            );
            for input in inputs.iter().filter(|_| f.param(param).relaxed) {
                self.w.decorate(input.variable, Decoration::RelaxedPrecision, &[]);
            }
            if self.whole.contains(param) {
                let parts: Words = inputs.iter().map(|&input| self.load_input(input)).collect();
                let is_struct = f.param(param).io.is_none();
                self.ids[param] =
                    if is_struct { self.w.composite(f.ty(param), &parts) } else { parts[0] };
            } else {
                // Vulkan shades each sample only if such an input is used, not merely declared.
                let per_sample = inputs.iter().filter(|input| is_per_sample(input.io));
                per_sample.for_each(|&input| _ = self.load_input(input));
            }
            self.interface.inputs.push((param, inputs));
        }
    }

    /// The variable for a parameter or result, or one for each of its members.
    fn varyings(
        &mut self,
        ty: Type,
        io: Option<Io>,
        name: Option<&ir_core::Name>,
        class: StorageClass,
    ) -> Vec<Varying> {
        let members = self
            .w
            .module
            .types
            .as_struct(ty)
            .filter(|_| io.is_none())
            .map(|structure| &structure.members);
        let members =
            members.into_iter().flatten().filter_map(|m| Some((m.ty, m.io?, m.name.as_ref())));
        let each = io.map(|io| (ty, io, name)).into_iter().chain(members);
        each.map(|(ty, io, name)| self.varying(ty, io, name, class)).collect()
    }

    fn varying(
        &mut self,
        ty: Type,
        io: Io,
        name: Option<&ir_core::Name>,
        class: StorageClass,
    ) -> Varying {
        if io == Io::Builtin(Builtin::WorkgroupSize) {
            return Varying { variable: 0, ty, io };
        }
        let is_alone =
            io == Io::Builtin(Builtin::GlobalInvocationId) && self.has_spare_invocations();
        let io = if is_alone { Io::Builtin(Builtin::WorkgroupId) } else { io };
        if let Some(known) =
            self.interface.workgroup_id.filter(|known| (known.io, known.ty) == (io, ty))
        {
            return known;
        }
        let pointee = if io == Io::Builtin(Builtin::SampleMask) {
            self.mask_array(ty)
        } else {
            self.w.ty(ty)
        };
        let (pointer, variable) = (self.w.pointer(class, pointee), self.w.fresh());
        self.w.put(Section::Declarations, Spv::Variable, &[&[pointer, variable, class as u32]]);
        self.w.name(&[variable], name);
        self.interface.variables.push(variable);
        if ty.shape().is_some_and(|(scalar, _)| scalar.is_int() && scalar.bits() == 8) {
            self.w.refuse("an input or output of 8 bits");
        } else if ty.shape().is_some_and(|(scalar, _)| scalar.bits() == 16) {
            self.w.require(Capability::StorageInputOutput16);
        }
        let is_fragment_input =
            (self.stage(), class) == (Some(Stage::Fragment), StorageClass::Input);
        let is_exact =
            ty.shape().is_some_and(|(scalar, _)| scalar.is_int() || scalar == Scalar::F64);
        let mut is_flat = is_fragment_input && is_exact && io != Io::Builtin(Builtin::SampleMask);
        match io {
            Io::Builtin(which) => self.decorate_builtin(variable, which, class),
            Io::Location(location) => {
                let is_interpolated = is_fragment_input
                    || (self.stage(), class) == (Some(Stage::Vertex), StorageClass::Output);
                is_flat |= is_interpolated && location.interpolation == Some(Interpolation::Flat);
                self.decorate_location(variable, location, is_interpolated);
            }
        }
        if is_flat {
            self.w.decorate(variable, Decoration::Flat, &[]);
        }
        let is_invariant = io == Io::Builtin(Builtin::InvariantPosition)
            || self.f.entry.as_ref().is_some_and(|entry| entry.invariant);
        if is_invariant && class == StorageClass::Output {
            self.w.decorate(variable, Decoration::Invariant, &[]);
        }
        let varying = Varying { variable, ty, io };
        if io == Io::Builtin(Builtin::WorkgroupId) {
            self.interface.workgroup_id = Some(varying);
        }
        varying
    }

    /// Vulkan's sample mask is an array of words.
    fn mask_array(&mut self, word: Type) -> Id {
        let operands = [self.w.ty(word), self.w.u32(1)];
        self.w.declare(Spv::TypeArray, None, &operands)
    }

    fn require(&mut self, capability: Capability) {
        match capability {
            Capability::FragmentBarycentricKHR => {
                self.w.require_with(capability, "SPV_KHR_fragment_shader_barycentric")
            }
            _ => self.w.require(capability),
        }
    }

    fn decorate_builtin(&mut self, variable: Id, which: Builtin, class: StorageClass) {
        let Some((name, capability)) = builtin(which, class) else {
            self.w.refuse(format_args!("the built-in value `{which}`"));
            return;
        };
        self.require(capability);
        self.w.decorate(variable, Decoration::BuiltIn, &[name as u32]);
    }

    fn decorate_location(&mut self, variable: Id, location: Location, is_interpolated: bool) {
        self.w.decorate(variable, Decoration::Location, &[location.index]);
        if let Some(source) = location.blend_src {
            self.w.decorate(variable, Decoration::Index, &[source]);
        }
        if location.relaxed {
            self.w.decorate(variable, Decoration::RelaxedPrecision, &[]);
        }
        if location.per_primitive {
            self.w.refuse("a value per primitive without a mesh shader");
        }
        let (interpolation, sampling) = (location.interpolation, location.sampling);
        for (applies, decoration, capability) in [
            (
                interpolation == Some(Interpolation::Linear),
                Decoration::NoPerspective,
                Capability::Shader,
            ),
            (
                interpolation == Some(Interpolation::PerVertex),
                Decoration::PerVertexKHR,
                Capability::FragmentBarycentricKHR,
            ),
            (sampling == Some(Sampling::Centroid), Decoration::Centroid, Capability::Shader),
            (sampling == Some(Sampling::Sample), Decoration::Sample, Capability::SampleRateShading),
        ] {
            if applies && is_interpolated {
                self.require(capability);
                self.w.decorate(variable, decoration, &[]);
            }
        }
    }

    fn load_input(&mut self, input: Varying) -> Id {
        match input.io {
            Io::Builtin(Builtin::WorkgroupSize) => self.workgroup_size(),
            Io::Builtin(Builtin::SampleMask) => {
                let array = self.mask_array(input.ty);
                let words = self.w.op_of(Spv::Load, array, &[input.variable]);
                self.w.op(Spv::CompositeExtract, input.ty, &[words, 0])
            }
            _ => self.w.op(Spv::Load, input.ty, &[input.variable]),
        }
    }

    /// One member of a value, if that is a struct of inputs.
    pub fn load_input_member(&mut self, param: Value, member: u32) -> Option<Typed> {
        let (_, inputs) = self.interface.inputs.iter().find(|(known, _)| *known == param)?;
        let input = *inputs.get(member as usize)?;
        Some(Typed { id: self.load_input(input), ty: input.ty })
    }

    pub fn store_outputs(&mut self, result: Value) {
        let f = self.f;
        let parts =
            f.def_inst(result).filter(|&made| f.op(made) == Op::Construct).map(|made| f.args(made));
        for (index, output) in self.interface.outputs.clone().into_iter().enumerate() {
            let value = match parts {
                _ if f.result_io.is_some() => self.id(result),
                Some(parts) => self.id(parts[index]),
                None => {
                    let whole = self.id(result);
                    self.w.op(Spv::CompositeExtract, output.ty, &[whole, index as u32])
                }
            };
            let value = self.adjust_output(output, value);
            self.w.code(Spv::Store, &[output.variable, value]);
        }
    }

    fn adjust_output(&mut self, Varying { ty, io, .. }: Varying, value: Id) -> Id {
        match io {
            Io::Builtin(Builtin::Position | Builtin::InvariantPosition)
                if self.w.options.flip_y =>
            {
                let y = self.w.op(Spv::CompositeExtract, Type::F32, &[value, 1]);
                let flipped = self.w.op(Spv::FNegate, Type::F32, &[y]);
                self.w.op(Spv::CompositeInsert, ty, &[flipped, value, 1])
            }
            // Vulkan leaves a depth outside the range undefined.
            Io::Builtin(Builtin::FragDepth) if !self.w.module.unclamped_depth => {
                let [near, far] = [0.0, 1.0].map(|end| self.w.number(ty, end));
                self.w.extended(Ext::FClamp, ty, &[value, near, far])
            }
            Io::Builtin(Builtin::SampleMask) => {
                let array = self.mask_array(ty);
                self.w.op_of(Spv::CompositeConstruct, array, &[value])
            }
            _ => value,
        }
    }

    pub fn local_index(&mut self) -> Id {
        let io = Io::Builtin(Builtin::LocalInvocationIndex);
        let declared = self
            .interface
            .inputs
            .iter()
            .flat_map(|(_, inputs)| inputs)
            .find(|input| input.io == io);
        let input = declared
            .copied()
            .unwrap_or_else(|| self.varying(Type::U32, io, None, StorageClass::Input));
        self.load_input(input)
    }
}
