//! The inputs and outputs of entry points, and the built-in values that the host supplies.
//!
//! Direct3D tells a shader neither the number of workgroups nor where a draw starts, and counts
//! `SV_VertexID` and `SV_InstanceID` from that start.

use ir_core::{
    Builtin, DepthTest, Dimension, EntryPoint, Func, Interpolation, Io, Location, OrInternal,
    Sampling, Scalar, Stage, Type,
};
use ir_reflect::{BuiltinValue, HostInput};
use ir_source::text::Text;

use super::HlslWriter;
use super::resources::register;
use crate::Result;
use crate::common::{LANES, Operand, Port, call, outputs, parameter_list};

pub const HOST_VALUES: &str = "host_values";
/// Each index with its base.
pub const INDICES: [[Builtin; 2]; 2] =
    [[Builtin::VertexIndex, Builtin::BaseVertex], [Builtin::InstanceIndex, Builtin::BaseInstance]];
/// The members of the host's buffer, with their offsets.
const MEMBERS: [(Builtin, &str, u32); 3] = [
    (Builtin::NumWorkgroups, "uint3", 0),
    (Builtin::BaseVertex, "uint", 12),
    (Builtin::BaseInstance, "uint", 16),
];
const HOST_VALUES_SIZE: u32 = 32;
const POINT: Type = Type::vector(Scalar::U32, 3);
/// Clip and cull distances share two registers.
const MAX_DISTANCES: u32 = 8;

/// The semantic of a built-in value, and its type there. The order is that in a signature.
const SEMANTICS: &[(Builtin, &str, Type)] = &[
    (Builtin::Position, "SV_Position", Type::vector(Scalar::F32, 4)),
    (Builtin::InvariantPosition, "SV_Position", Type::vector(Scalar::F32, 4)),
    (Builtin::ClipDistances, "SV_ClipDistance", Type::F32),
    (Builtin::CullDistances, "SV_CullDistance", Type::F32),
    (Builtin::PointSize, "PSIZE", Type::F32),
    (Builtin::VertexIndex, "SV_VertexID", Type::U32),
    (Builtin::InstanceIndex, "SV_InstanceID", Type::U32),
    (Builtin::ViewIndex, "SV_ViewID", Type::U32),
    (Builtin::FragDepth, "SV_Depth", Type::F32),
    (Builtin::PrimitiveIndex, "SV_PrimitiveID", Type::U32),
    (Builtin::FrontFacing, "SV_IsFrontFace", Type::BOOL),
    (Builtin::SampleIndex, "SV_SampleIndex", Type::U32),
    (Builtin::SampleMask, "SV_Coverage", Type::U32),
    (Builtin::Barycentric, "SV_Barycentrics", Type::vector(Scalar::F32, 3)),
    (Builtin::LinearBarycentric, "SV_Barycentrics1", Type::vector(Scalar::F32, 3)),
    (Builtin::GlobalInvocationId, "SV_DispatchThreadID", POINT),
    (Builtin::LocalInvocationId, "SV_GroupThreadID", POINT),
    (Builtin::LocalInvocationIndex, "SV_GroupIndex", Type::U32),
    (Builtin::WorkgroupId, "SV_GroupID", POINT),
];

/// Declarations, each with its place in the order: stages are matched by that too.
#[derive(Default)]
struct Signature {
    fields: Vec<((usize, u32), String)>,
    /// The name of the input that has the local invocation index.
    local_index: Option<String>,
}

impl Signature {
    fn in_order(mut self) -> Vec<String> {
        self.fields.sort_by_key(|(place, _)| *place);
        self.fields.into_iter().map(|(_, field)| field).collect()
    }
}

fn output_name(port: &Port) -> String {
    match port.io {
        Io::Location(at) => format!("location{}", at.index + at.blend_src.unwrap_or(0)),
        Io::Builtin(builtin) => builtin.name().into(),
    }
}

impl HlslWriter<'_> {
    pub(super) fn host_values(&self) -> String {
        if self.language.with_host_values.is_empty() {
            return String::new();
        }
        let members: String =
            MEMBERS.iter().map(|(builtin, ty, _)| format!("    {ty} {builtin};\n")).collect();
        let at = register(self.language.registers.host_values);
        format!(
            "struct HostValues {{\n{members}}};\n\ncbuffer {HOST_VALUES} : {at} {{ HostValues {HOST_VALUES}; }}\n"
        )
    }

    pub(super) fn described_host_values(&self, entry: Func) -> Option<HostInput> {
        let values = MEMBERS.map(|(builtin, _, offset)| BuiltinValue { builtin, offset }).into();
        let slot = self.language.registers.host_values;
        let described = HostInput::BuiltinValues { slot, size: HOST_VALUES_SIZE, values };
        self.language.with_host_values.contains(entry).then_some(described)
    }

    fn host_value(&mut self, func: Func, builtin: Builtin) -> Text {
        self.language.with_host_values.insert(func);
        Text::leaf(format!("{HOST_VALUES}.{builtin}"))
    }

    fn entry_of(&self, func: Func) -> Result<EntryPoint> {
        self.module.funcs[func].entry.clone().or_internal("an entry point is none")
    }

    fn workgroup_size(&self, func: Func) -> Result<Vec<u32>> {
        let size = |axis| match axis {
            Dimension::Fixed(size) => Ok(size),
            Dimension::Override(which) => self.size_from(which),
        };
        self.entry_of(func)?.workgroup_size.into_iter().map(size).collect()
    }

    pub(super) fn entry_heading(
        &mut self,
        func: Func,
        inputs: &[Port],
    ) -> Result<(String, Vec<Text>)> {
        let (entry, mut signature) = (self.entry_of(func)?, Signature::default());
        let values = inputs
            .iter()
            .map(|port| self.input(func, port, &mut signature))
            .collect::<Result<_>>()?;
        let attribute = match entry.stage {
            Stage::Compute => {
                let sizes: Vec<String> =
                    self.workgroup_size(func)?.iter().map(u32::to_string).collect();
                format!("[numthreads({})]\n", sizes.join(", "))
            }
            _ if entry.early_depth_test == Some(DepthTest::Force) => "[earlydepthstencil]\n".into(),
            _ => String::new(),
        };
        let (result, params) = (self.output_struct(func)?, parameter_list(&signature.in_order()));
        Ok((format!("{attribute}{result} {}({params})", self.funcs[func]), values))
    }

    fn interpolation(&self, at: Location, ty: Type) -> Result<&'static str> {
        let scalar = std::iter::successors(Some(ty), |&it| self.module.types.part(it, 0))
            .find_map(Type::as_scalar);
        let is_linear = at.interpolation == Some(Interpolation::Linear);
        Ok(match at.sampling {
            _ if at.per_primitive => return Err(self.unsayable("an input for each primitive")),
            _ if matches!(
                at.interpolation,
                Some(Interpolation::Flat | Interpolation::PerVertex)
            ) =>
            {
                "nointerpolation "
            }
            _ if !scalar.is_some_and(Scalar::is_float) => "nointerpolation ",
            Some(Sampling::Centroid) if is_linear => "noperspective centroid ",
            Some(Sampling::Sample) if is_linear => "noperspective sample ",
            Some(Sampling::Centroid) => "centroid ",
            Some(Sampling::Sample) => "sample ",
            _ if is_linear => "noperspective ",
            _ => "",
        })
    }

    /// Adds an input or an output to a signature, and gives the type that it has there. Distances
    /// become a vector for each four, named with a number after `name`.
    fn add_field(
        &mut self,
        signature: &mut Signature,
        port: &Port,
        name: &str,
        at: (Stage, bool),
    ) -> Result<Type> {
        let (stage, is_input) = at;
        let is_invariant = !is_input
            && self
                .current
                .and_then(|it| self.module.funcs[it].entry.as_ref())
                .is_some_and(|it| it.invariant);
        let precise =
            if is_invariant || !is_input && port.builtin() == Some(Builtin::InvariantPosition) {
                "precise "
            } else {
                ""
            };
        let builtin = match port.io {
            Io::Builtin(builtin) => builtin,
            Io::Location(at) => {
                let is_per_vertex = at.interpolation == Some(Interpolation::PerVertex) && is_input;
                let ty =
                    self.module.types.part(port.ty, 0).filter(|_| is_per_vertex).unwrap_or(port.ty);
                if std::iter::successors(Some(ty), |&it| self.module.types.part(it, 0))
                    .any(|it| it == Type::F64)
                {
                    return Err(self.unsayable("an input or output of `f64`"));
                }
                let qualifier = if is_input == (stage == Stage::Fragment) {
                    self.interpolation(at, ty)?
                } else {
                    ""
                };
                let index = at.index + at.blend_src.unwrap_or(0);
                let semantic =
                    if stage == Stage::Fragment && !is_input { "SV_Target" } else { "LOC" };
                let (order, declarator) = (self.matrix_order(ty), self.declarator(ty, name)?);
                signature.fields.push((
                    (0, index),
                    format!("{precise}{qualifier}{order}{declarator} : {semantic}{index}"),
                ));
                return Ok(ty);
            }
        };
        let found = SEMANTICS.iter().enumerate().find(|(_, it)| it.0 == builtin);
        let (place, &(_, semantic, ty)) =
            found.ok_or_else(|| self.unsayable(format_args!("the built-in value `{builtin}`")))?;
        let Some(count) = self.distances(port)? else {
            let qualifier =
                if builtin == Builtin::LinearBarycentric { "noperspective " } else { precise };
            signature.fields.push((
                (place + 1, 0),
                format!("{qualifier}{} : {semantic}", self.declarator(ty, name)?),
            ));
            return Ok(ty);
        };
        for index in 0..count.div_ceil(4) {
            let lanes = (count - 4 * index).min(4);
            signature.fields.push((
                (place + 1, index),
                format!("{precise}float{lanes} {name}{index} : {semantic}{index}"),
            ));
        }
        Ok(port.ty)
    }

    /// How many clip or cull distances a port has.
    fn distances(&self, port: &Port) -> Result<Option<u32>> {
        if !matches!(port.builtin(), Some(Builtin::ClipDistances | Builtin::CullDistances)) {
            return Ok(None);
        }
        let count = self.module.types.part_count(port.ty).filter(|&count| count <= MAX_DISTANCES);
        count.map(Some).ok_or_else(|| {
            self.unsayable(format_args!("more than {MAX_DISTANCES} clip or cull distances"))
        })
    }

    fn input(&mut self, func: Func, port: &Port, signature: &mut Signature) -> Result<Text> {
        let (stage, lanes) = (self.entry_of(func)?.stage, Text::leaf("WaveGetLaneCount()"));
        let unsigned = match port.builtin() {
            Some(Builtin::BaseVertex | Builtin::BaseInstance) if !port.is_used => Text::leaf("0u"),
            Some(it @ (Builtin::NumWorkgroups | Builtin::BaseVertex | Builtin::BaseInstance)) => {
                self.host_value(func, it)
            }
            Some(Builtin::WorkgroupSize) => {
                let sizes = self.workgroup_size(func)?.into_iter().map(u64::from).collect();
                self.of_lanes(POINT, sizes)?
            }
            Some(Builtin::SubgroupSize) => lanes,
            Some(Builtin::SubgroupInvocationId) => Text::leaf("WaveGetLaneIndex()"),
            Some(Builtin::NumSubgroups) => {
                let all_but_one = self
                    .workgroup_size(func)?
                    .into_iter()
                    .fold(1, u32::wrapping_mul)
                    .wrapping_sub(1);
                Text::binary(&Text::leaf(format!("({all_but_one}u + {})", lanes.code)), "/", &lanes)
            }
            Some(Builtin::SubgroupId) => {
                Text::binary(&self.local_index(None, signature)?, "/", &lanes)
            }
            Some(Builtin::LocalInvocationIndex) => {
                self.local_index(port.name.as_deref(), signature)?
            }
            _ => return self.declared_input(func, port, signature, stage),
        };
        self.cast(Operand::new(unsigned, self.unsigned(port.ty)?), port.ty)
    }

    fn local_index(&mut self, wanted: Option<&str>, signature: &mut Signature) -> Result<Text> {
        let name =
            signature.local_index.clone().unwrap_or_else(|| self.declare(wanted, "local_index"));
        if signature.local_index.replace(name.clone()).is_none() {
            let io = Io::Builtin(Builtin::LocalInvocationIndex);
            let port = Port { name: None, ty: Type::U32, io, member: None, is_used: true };
            self.add_field(signature, &port, &name, (Stage::Compute, true))?;
        }
        Ok(Text::leaf(name))
    }

    fn declared_input(
        &mut self,
        func: Func,
        port: &Port,
        signature: &mut Signature,
        stage: Stage,
    ) -> Result<Text> {
        let distances = self.distances(port)?;
        let name = match distances {
            Some(_) => format!("rg_{}", output_name(port)),
            None => self.declare(port.name.as_deref(), "input"),
        };
        let (ty, own) = (self.add_field(signature, port, &name, (stage, true))?, Text::leaf(&name));
        if let Some(count) = distances {
            let parts = (0..count as usize)
                .map(|it| Text::leaf(format!("{name}{}.{}", it / 4, LANES[it % 4])));
            return self.construct(port.ty, parts.collect());
        }
        let value = match port.io {
            // Direct3D gives w itself, where the others give its reciprocal.
            Io::Builtin(Builtin::Position | Builtin::InvariantPosition) => {
                Text::leaf(format!("float4({name}.xyz, 1.0f / {name}.w)"))
            }
            Io::Builtin(index)
                if let Some(&[_, base]) = INDICES.iter().find(|it| it[0] == index) =>
            {
                match self.language.own_indices.contains(&(func, index)) {
                    true => own,
                    false => Text::binary(&own, "+", &self.host_value(func, base)),
                }
            }
            Io::Location(_) if ty != port.ty => {
                let vertices = 0..self.module.types.part_count(port.ty).unwrap_or(0);
                let at = |vertex: u32| {
                    call("GetAttributeAtVertex", &[own.clone(), Text::leaf(vertex.to_string())])
                };
                return self.construct(port.ty, vertices.map(at).collect());
            }
            _ => own,
        };
        self.cast(Operand::new(value, ty), port.ty)
    }

    fn output_struct(&mut self, func: Func) -> Result<String> {
        let (ports, stage) =
            (outputs(self.module, &self.module.funcs[func]), self.entry_of(func)?.stage);
        if ports.is_empty() {
            return Ok("void".into());
        }
        self.late_helper(format!("rg_Output{}", func.as_u32()), |w, name| {
            let mut signature = Signature::default();
            for port in &ports {
                w.add_field(
                    &mut signature,
                    port,
                    &format!("rg_{}", output_name(port)),
                    (stage, false),
                )?;
            }
            let fields: String =
                signature.in_order().iter().map(|it| format!("    {it};\n")).collect();
            Ok(format!("struct {name} {{\n{fields}}};\n"))
        })
    }

    pub(super) fn give_outputs(&mut self, outputs: Vec<(Port, Text)>) -> Result<Vec<String>> {
        let (ty, name) = (
            self.output_struct(self.current.or_internal("no function is open")?)?,
            self.declare(None, "output"),
        );
        let mut lines = vec![format!("{ty} {name};")];
        for (port, value) in outputs {
            let (field, value) = (format!("{name}.rg_{}", output_name(&port)), value.code);
            match self.distances(&port)? {
                Some(count) => lines.extend(
                    (0..count as usize)
                        .map(|it| format!("{field}{}.{} = {value}[{it}];", it / 4, LANES[it % 4])),
                ),
                None => lines.push(format!("{field} = {value};")),
            }
        }
        lines.push(format!("return {name};"));
        Ok(lines)
    }
}
