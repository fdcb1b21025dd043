//! naga's types, address spaces and bindings in the IR.

use ir_core::{
    Access, ArrayLen, ArrayType, Io, LayoutRules, Location, Member, Scalar, Space, StructType,
    TextureClass, TextureType, Type, TypeData,
};
use naga::{AddressSpace, ArraySize, Handle, ImageClass, StorageAccess, TypeInner};

use super::{Importer, name_or_empty, override_of};
use crate::enums;
use crate::error::{Result, malformed, unsupported};

impl Importer<'_> {
    pub(super) fn import_type(
        &mut self,
        handle: Handle<naga::Type>,
        ty: &naga::Type,
    ) -> Result<Type> {
        let types = &mut self.module.types;
        let data = match ty.inner {
            TypeInner::Scalar(scalar) => TypeData::Scalar(enums::import_scalar(scalar)?),
            TypeInner::Vector { size, scalar } => {
                TypeData::Vector(enums::import_scalar(scalar)?, size.into())
            }
            TypeInner::Matrix { columns, rows, scalar } => {
                return Type::matrix(enums::import_scalar(scalar)?, columns.into(), rows.into())
                    .ok_or_else(|| malformed("a matrix does not hold floats"));
            }
            TypeInner::Atomic(scalar) => TypeData::Atomic(enums::import_scalar(scalar)?),
            TypeInner::Pointer { base, space } => {
                let (space, access) = address_space(space)?;
                return Ok(types.pointer(self.items.ty(base)?, space, access));
            }
            TypeInner::ValuePointer { size, scalar, space } => {
                let pointee =
                    Type::vector(enums::import_scalar(scalar)?, size.map_or(1, u32::from));
                let (space, access) = address_space(space)?;
                return Ok(types.pointer(pointee, space, access));
            }
            TypeInner::Array { base, size, stride } => {
                let element = self.items.ty(base)?;
                // Too small only where the elements had no layout, and got one below.
                let fits = stride >= types.size(element);
                let stride = if fits { stride } else { types.natural_stride(element) };
                TypeData::Array(ArrayType { element, len: array_len(size), stride })
            }
            TypeInner::Struct { ref members, span } => {
                return self.import_struct(handle, name_or_empty(&ty.name), members, span);
            }
            TypeInner::Image { dim, arrayed, class } => TypeData::Texture(TextureType {
                dim: enums::import_dim(dim)?,
                arrayed,
                multisampled: class.is_multisampled(),
                class: texture_class(class)?,
            }),
            TypeInner::Sampler { comparison } => TypeData::Sampler { comparison },
            TypeInner::AccelerationStructure { vertex_return } => {
                TypeData::AccelerationStructure { vertex_return }
            }
            TypeInner::RayQuery { vertex_return } => TypeData::RayQuery { vertex_return },
            TypeInner::BindingArray { base, size } => {
                TypeData::BindingArray(self.items.ty(base)?, array_len(size))
            }
            TypeInner::CooperativeMatrix { .. } => return Err(unsupported("a cooperative matrix")),
            TypeInner::HitObject => return Err(unsupported("a hit object")),
        };
        types.intern(data)
    }

    fn import_struct(
        &mut self,
        handle: Handle<naga::Type>,
        name: &str,
        members: &[naga::StructMember],
        size: u32,
    ) -> Result<Type> {
        let types = &mut self.module.types;
        let mut structure = StructType::new(name, Vec::with_capacity(members.len()));
        let (mut end, mut overlaps, mut misaligned) = (0, false, false);
        for member in members {
            let ty = self.items.ty(member.ty)?;
            let mut ours = Member::new(name_or_empty(&member.name), ty).at(member.offset);
            ours.io = member.binding.as_ref().map(io).transpose()?;
            structure.members.push(ours);
            structure.align = structure.align.max(types.align(ty));
            overlaps |= member.offset < end;
            misaligned |= !member.offset.is_multiple_of(types.align(ty));
            end = member.offset.saturating_add(types.size(ty));
        }
        // naga's readers make up the offsets of structs that no buffer can hold.
        let mut predeclared = self.items.source.special_types.predeclared_types.values();
        let is_made_up = structure.members.iter().any(|member| member.io.is_some())
            || predeclared.any(|&ty| ty == handle);
        let is_odd = misaligned || !size.is_multiple_of(structure.align);
        if overlaps || size < end || is_made_up && is_odd {
            if self.is_in_buffer(handle) {
                return Err(malformed("the members of a struct in a buffer overlap"));
            }
            structure.align = 1;
            return LayoutRules::Wgsl.structure(&mut self.module.types, structure);
        }
        structure.size = size;
        types.intern(TypeData::Struct(structure))
    }

    fn is_in_buffer(&self, wanted: Handle<naga::Type>) -> bool {
        let source = self.items.source;
        let is_buffer = |space| address_space(space).is_ok_and(|(s, _)| s.is_host_visible());
        let buffers = source.global_variables.iter().filter(|(_, global)| is_buffer(global.space));
        let mut waiting: Vec<_> = buffers.map(|(_, global)| global.ty).collect();
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(ty) = waiting.pop() {
            match source.types[ty].inner {
                _ if !seen.insert(ty) => {}
                TypeInner::Array { base, .. } | TypeInner::BindingArray { base, .. } => {
                    waiting.push(base);
                }
                TypeInner::Struct { ref members, .. } => {
                    waiting.extend(members.iter().map(|m| m.ty))
                }
                _ => {}
            }
        }
        seen.contains(&wanted)
    }
}

fn array_len(size: ArraySize) -> ArrayLen {
    match size {
        ArraySize::Constant(count) => ArrayLen::Fixed(count.get()),
        ArraySize::Pending(which) => ArrayLen::Override(override_of(which)),
        ArraySize::Dynamic => ArrayLen::Runtime,
    }
}

fn texture_class(class: ImageClass) -> Result<TextureClass> {
    Ok(match class {
        ImageClass::Sampled { kind, .. } => TextureClass::Sampled(match kind {
            naga::ScalarKind::Sint => Scalar::I32,
            naga::ScalarKind::Uint => Scalar::U32,
            _ => Scalar::F32,
        }),
        ImageClass::Depth { .. } => TextureClass::Depth,
        ImageClass::External => TextureClass::External,
        ImageClass::Storage { format, access } if access.contains(StorageAccess::ATOMIC) => {
            TextureClass::Atomic(enums::import_format(format)?)
        }
        ImageClass::Storage { format, access } => {
            TextureClass::Storage(enums::import_format(format)?, access_mode(access))
        }
    })
}

fn access_mode(access: StorageAccess) -> Access {
    match (access.contains(StorageAccess::LOAD), access.contains(StorageAccess::STORE)) {
        (_, false) => Access::Read,
        (false, true) => Access::Write,
        (true, true) => Access::ReadWrite,
    }
}

pub(super) fn address_space(space: AddressSpace) -> Result<(Space, Access)> {
    let space = match space {
        AddressSpace::Storage { access } => return Ok((Space::Storage, access_mode(access))),
        AddressSpace::Function => Space::Function,
        AddressSpace::Private => Space::Private,
        AddressSpace::WorkGroup => Space::Workgroup,
        AddressSpace::Uniform => Space::Uniform,
        AddressSpace::Handle => Space::Handle,
        AddressSpace::Immediate => Space::Immediate,
        other => return Err(unsupported(format_args!("the address space `{other:?}`"))),
    };
    Ok((space, space.default_access()))
}

pub(super) fn io(binding: &naga::Binding) -> Result<Io> {
    Ok(match *binding {
        naga::Binding::BuiltIn(builtin) => Io::Builtin(enums::import_builtin(builtin)?),
        naga::Binding::Location { location, interpolation, sampling, blend_src, per_primitive } => {
            let mut ours = Location::new(location);
            ours.interpolation = interpolation.map(enums::import_interpolation).transpose()?;
            ours.sampling = sampling.map(enums::import_sampling).transpose()?;
            ours.blend_src = blend_src;
            ours.per_primitive = per_primitive;
            Io::Location(ours)
        }
    })
}
