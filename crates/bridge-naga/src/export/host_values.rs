//! The built-in values that HLSL lacks, which the host puts in a constant buffer.
//!
//! Direct3D tells a shader neither the number of workgroups nor where a draw starts, and counts
//! `SV_VertexID` and `SV_InstanceID` without that start.

use ir_core::{Builtin, Io, Module, Scalar, Target, Type};
use ir_reflect::{BuiltinValue, HostInput, Slot};
use naga::{BinaryOperator, Expression, GlobalVariable, Handle, StructMember, TypeInner};

use super::function::FunctionExporter;
use super::{Exporter, Expr};
use crate::error::Result;

/// Immediate data has register 0 of the same space.
const REGISTER: u32 = 1;

/// The buffer's members, with their offsets.
const MEMBERS: [(Builtin, Type, u32); 3] = [
    (Builtin::NumWorkgroups, Type::vector(Scalar::U32, 3), 0),
    (Builtin::BaseVertex, Type::U32, 12),
    (Builtin::BaseInstance, Type::U32, 16),
];
const SIZE: u32 = 32;

/// The group after the shader's last, for what is added to its own resources.
pub(crate) fn spare_group(module: &Module) -> u32 {
    let groups = module.globals.values().filter_map(|global| Some(global.binding?.group));
    groups.max().map_or(0, |last| last.saturating_add(1))
}

/// The buffer, as a host is told of it.
pub(crate) fn described_host_values(slot: Slot) -> HostInput {
    let values = MEMBERS.map(|(builtin, _, offset)| BuiltinValue { builtin, offset });
    HostInput::BuiltinValues { slot, size: SIZE, values: values.into() }
}

/// The member that an input needs, and whether that is added to an index that HLSL has.
fn needed_member(io: Option<Io>) -> Option<(usize, bool)> {
    let (wanted, is_added) = match io? {
        Io::Builtin(Builtin::VertexIndex) => (Builtin::BaseVertex, true),
        Io::Builtin(Builtin::InstanceIndex) => (Builtin::BaseInstance, true),
        Io::Builtin(builtin) => (builtin, false),
        Io::Location(_) => return None,
    };
    Some((MEMBERS.iter().position(|&(builtin, ..)| builtin == wanted)?, is_added))
}

impl Exporter<'_> {
    fn host_values(&mut self) -> Result<Handle<GlobalVariable>> {
        if let Some(declared) = self.host_values {
            return Ok(declared);
        }
        let mut members = Vec::new();
        for (builtin, ty, offset) in MEMBERS {
            let name = Some(builtin.name().into());
            members.push(StructMember { name, ty: self.ty(ty)?, binding: None, offset });
        }
        let inner = TypeInner::Struct { members, span: SIZE };
        let ty = naga::Type { name: Some("HostValues".into()), inner };
        let group = spare_group(self.module);
        let buffer = GlobalVariable {
            name: Some("host_values".into()),
            space: naga::AddressSpace::Uniform,
            binding: Some(naga::ResourceBinding { group, binding: REGISTER }),
            ty: self.out.types.insert(ty, self.place),
            init: None,
            memory_decorations: naga::MemoryDecorations::empty(),
        };
        Ok(*self.host_values.insert(self.out.global_variables.append(buffer, self.place)))
    }
}

impl FunctionExporter<'_, '_> {
    /// The value of a parameter, or of a member of one, with the arguments that it takes.
    pub fn input(&mut self, name: Option<&str>, ty: Type, io: Option<Io>) -> Result<Expr> {
        if self.parent.target != Target::Hlsl || self.source.entry.is_none() {
            return self.argument(name, ty, io);
        }
        let members = self.module.types.as_struct(ty).map_or(&[][..], |inputs| &inputs.members);
        if members.iter().any(|member| needed_member(member.io).is_some()) {
            let parts = members.iter().map(|it| self.input(it.name.as_deref(), it.ty, it.io));
            let components = parts.collect::<Result<_>>()?;
            let ty = self.parent.ty(ty)?;
            return Ok(self.add(Expression::Compose { ty, components }));
        }
        let Some((index, is_added)) = needed_member(io) else { return self.argument(name, ty, io) };
        let (buffer, own_type) = (self.parent.host_values()?, MEMBERS[index].1);
        let base = self.add(Expression::GlobalVariable(buffer));
        let pointer = self.add(Expression::AccessIndex { base, index: index as u32 });
        let mut value = self.add(Expression::Load { pointer });
        if is_added {
            let from_start = self.argument(name, own_type, io)?;
            value = self.binary(BinaryOperator::Add, from_start, value);
        }
        self.convert_lanes(value, own_type, self.shape(ty)?.0)
    }
}
