//! The IR's types, address spaces and bindings in naga.

use std::num::NonZeroU32;

use ir_core::{
    Access, ArrayLen, Diagnostic, Interpolation, Io, MatrixType, Scalar, Space, StructType, Target,
    TextureClass, TextureType, Type, TypeData,
};
use naga::{AddressSpace, ArraySize, Handle, ImageClass, StorageAccess, TypeInner};

use super::{Exporter, owned};
use crate::enums::{self, export_scalar};
use crate::error::{Result, malformed, unsupported};

impl Exporter<'_> {
    /// naga's handle for a type. Only the types that are asked for are exported.
    pub(super) fn ty(&mut self, ty: Type) -> Result<Handle<naga::Type>> {
        if let Some(handle) = self.types[ty] {
            return Ok(handle);
        }
        let name = self.module.types.as_struct(ty).and_then(|structure| owned(&structure.name));
        // Under its old name, a copy of a built-in function's result type would be taken for that type.
        let name = name.map(|name| name.strip_prefix("__").map_or(name.clone(), str::to_owned));
        self.check_number(ty)?;
        let inner = self.type_inner(ty)?;
        let handle = self.out.types.insert(naga::Type { name, inner }, self.place);
        self.types[ty] = Some(handle);
        Ok(handle)
    }

    /// Refuses the numbers that the target lacks, here where their place is known.
    pub(super) fn check_number(&self, ty: Type) -> Result<()> {
        let lacking: &[Scalar] = match self.target {
            Target::Msl => &[Scalar::F64],
            _ => return Ok(()),
        };
        match self.module.types[ty] {
            TypeData::Scalar(scalar)
            | TypeData::Vector(scalar, _)
            | TypeData::Atomic(scalar)
            | TypeData::Matrix(MatrixType { scalar, .. })
                if lacking.contains(&scalar) =>
            {
                let message = format!("{} output has no `{scalar}`", self.target);
                Err(Diagnostic::error("unsupported", message))
            }
            _ => Ok(()),
        }
    }

    fn type_inner(&mut self, ty: Type) -> Result<TypeInner> {
        let types = &self.module.types;
        let size = |lanes| enums::vector_size(lanes).ok_or_else(|| malformed("a bad vector size"));
        Ok(match types[ty] {
            TypeData::Scalar(scalar) => TypeInner::Scalar(export_scalar(scalar)?),
            TypeData::Vector(scalar, lanes) => {
                TypeInner::Vector { size: size(lanes)?, scalar: export_scalar(scalar)? }
            }
            // The layout of a matrix shows only in buffers, where the passes have made it natural.
            TypeData::Matrix(matrix) => TypeInner::Matrix {
                columns: size(matrix.columns)?,
                rows: size(matrix.rows)?,
                scalar: export_scalar(matrix.scalar)?,
            },
            TypeData::Atomic(scalar) => TypeInner::Atomic(export_scalar(scalar)?),
            TypeData::Array(array) => TypeInner::Array {
                base: self.ty(array.element)?,
                size: self.array_size(array.len)?,
                stride: array.stride,
            },
            TypeData::Struct(ref structure) => self.structure(structure)?,
            TypeData::Pointer(pointer) => TypeInner::Pointer {
                base: self.ty(pointer.pointee)?,
                space: address_space(pointer.space, pointer.access),
            },
            TypeData::Texture(texture) => TypeInner::Image {
                dim: enums::export_dim(texture.dim)?,
                arrayed: texture.arrayed,
                class: self.image_class(texture)?,
            },
            TypeData::Sampler { comparison } => TypeInner::Sampler { comparison },
            TypeData::AccelerationStructure { vertex_return } => {
                TypeInner::AccelerationStructure { vertex_return }
            }
            TypeData::RayQuery { vertex_return } => TypeInner::RayQuery { vertex_return },
            TypeData::BindingArray(element, len) => {
                TypeInner::BindingArray { base: self.ty(element)?, size: self.array_size(len)? }
            }
            _ => return Err(unsupported(format_args!("in a shader, {}", types.display(ty)))),
        })
    }

    fn array_size(&self, len: ArrayLen) -> Result<ArraySize> {
        Ok(match len {
            ArrayLen::Fixed(count) => ArraySize::Constant(
                NonZeroU32::new(count).ok_or_else(|| malformed("an empty array"))?,
            ),
            ArrayLen::Runtime => ArraySize::Dynamic,
            ArrayLen::Override(which) if !self.keeps_overrides() => {
                return self.array_size(ArrayLen::Fixed(self.size_from(which)?));
            }
            ArrayLen::Override(which) => ArraySize::Pending(self.override_handle(which)?),
        })
    }

    fn structure(&mut self, structure: &StructType) -> Result<TypeInner> {
        let mut members = Vec::with_capacity(structure.members.len());
        for member in &structure.members {
            members.push(naga::StructMember {
                name: owned(&member.name),
                ty: self.ty(member.ty)?,
                binding: member.io.map(|io| binding(io, member.ty)).transpose()?,
                offset: member.offset,
            });
        }
        Ok(TypeInner::Struct { members, span: structure.size })
    }

    fn image_class(&mut self, texture: TextureType) -> Result<ImageClass> {
        let multi = texture.multisampled;
        Ok(match texture.class {
            TextureClass::Sampled(scalar) => {
                ImageClass::Sampled { kind: export_scalar(scalar)?.kind, multi }
            }
            TextureClass::Depth => ImageClass::Depth { multi },
            TextureClass::External => {
                self.out.generate_external_texture_types();
                ImageClass::External
            }
            TextureClass::Storage(format, access) if !multi => ImageClass::Storage {
                format: enums::export_format(format)?,
                access: storage_access(access),
            },
            TextureClass::Atomic(format) if !multi => ImageClass::Storage {
                format: enums::export_format(format)?,
                access: StorageAccess::all(),
            },
            _ => return Err(unsupported("a multisampled storage texture")),
        })
    }
}

fn storage_access(access: Access) -> StorageAccess {
    match access {
        Access::Read => StorageAccess::LOAD,
        Access::Write => StorageAccess::STORE,
        Access::ReadWrite => StorageAccess::LOAD | StorageAccess::STORE,
    }
}

pub(super) fn address_space(space: Space, access: Access) -> AddressSpace {
    match space {
        Space::Function => AddressSpace::Function,
        Space::Private => AddressSpace::Private,
        Space::Workgroup => AddressSpace::WorkGroup,
        Space::Uniform => AddressSpace::Uniform,
        // naga has no write-only buffers.
        Space::Storage => {
            AddressSpace::Storage { access: storage_access(access) | StorageAccess::LOAD }
        }
        Space::Immediate => AddressSpace::Immediate,
        _ => AddressSpace::Handle,
    }
}

/// An input or output of this type. naga wants the default interpolation spelled out.
pub(super) fn binding(io: Io, ty: Type) -> Result<naga::Binding> {
    let location = match io {
        Io::Builtin(builtin) => return enums::export_builtin(builtin).map(naga::Binding::BuiltIn),
        Io::Location(location) => location,
    };
    let is_int = ty.shape().is_some_and(|(scalar, _)| scalar.is_int());
    let usual = if is_int { Interpolation::Flat } else { Interpolation::Perspective };
    Ok(naga::Binding::Location {
        location: location.index,
        interpolation: Some(enums::export_interpolation(location.interpolation.unwrap_or(usual))?),
        sampling: location.sampling.map(enums::export_sampling).transpose()?,
        blend_src: location.blend_src,
        per_primitive: location.per_primitive,
    })
}
