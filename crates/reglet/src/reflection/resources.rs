//! What each resource is, and where the bytes of a buffer lie.

use ir_core::{
    Access, Diagnostic, Global, Major, Module, Space, TextureClass, TextureType, Type, TypeData,
    Types,
};
use ir_reflect::{Layout, Member, Resource, ResourceKind, Shape, Struct};
use rustc_hash::FxHashMap;

use super::Origins;
use super::overrides::Overrides;

pub struct Resources<'a> {
    pub module: &'a Module,
    pub origins: &'a Origins<'a>,
    pub overrides: &'a Overrides<'a>,
    pub structs: Vec<Struct>,
    /// The place in `structs` of each type, and whether it is one of the input's.
    pub places: FxHashMap<(bool, Type), usize>,
}

/// What is bound, with a binding array looked through.
fn held(types: &Types, ty: Type) -> Type {
    if let TypeData::BindingArray(element, _) = types[ty] { element } else { ty }
}

impl Resources<'_> {
    /// All but what a writer decides.
    pub fn describe(&mut self, global: Global) -> Result<Resource, Diagnostic> {
        let (types, data) = (&self.module.types, &self.module.globals[global]);
        let (ty, mut access) = (held(types, data.ty), data.access);
        let kind = match (data.space, &types[ty]) {
            (Space::Handle, &TypeData::Texture(texture)) => {
                access = match texture.class {
                    TextureClass::Storage(_, access) => access,
                    TextureClass::Atomic(_) => Access::ReadWrite,
                    _ => Access::Read,
                };
                texture_kind(texture, data.attachment)
            }
            (Space::Handle, &TypeData::Sampler { comparison }) => {
                ResourceKind::Sampler { comparison }
            }
            (Space::Handle, _) => ResourceKind::AccelerationStructure,
            (space, _) => {
                let declared = self.origins.declaration(global);
                let (first, first_data) = declared.unwrap_or((self.module, data));
                let first_type = held(&first.types, first_data.ty);
                let layout = self.layout(&first.types, declared.is_some(), first_type)?;
                let min_size = types.size(ty).max(layout.size);
                match space {
                    Space::Uniform => ResourceKind::UniformBuffer { min_size, layout },
                    Space::Immediate => ResourceKind::Immediates { min_size, layout },
                    _ => ResourceKind::StorageBuffer { min_size, layout },
                }
            }
        };
        let count = match types[data.ty] {
            TypeData::BindingArray(_, len) => Some(self.overrides.length(len).unwrap_or_default()),
            _ => None,
        };
        Ok(Resource {
            name: data.name.as_deref().map(String::from),
            output_name: None,
            binding: self.origins.binding(self.module, global),
            slots: Vec::new(),
            count,
            access,
            kind,
        })
    }

    fn layout(&mut self, types: &Types, is_input: bool, ty: Type) -> Result<Layout, Diagnostic> {
        let shape = match &types[ty] {
            &TypeData::Scalar(scalar) | &TypeData::Atomic(scalar) => Shape::Scalar { scalar },
            &TypeData::Vector(scalar, lanes) => Shape::Vector { scalar, lanes },
            TypeData::Matrix(matrix) => Shape::Matrix {
                scalar: matrix.scalar,
                columns: matrix.columns,
                rows: matrix.rows,
                stride: matrix.stride,
                row_major: matrix.major == Major::Row,
            },
            TypeData::Array(array) => Shape::Array {
                length: self.overrides.length(array.len),
                stride: array.stride,
                element: Box::new(self.layout(types, is_input, array.element)?),
            },
            TypeData::Struct(_) if self.places.contains_key(&(is_input, ty)) => {
                Shape::Struct { index: self.places[&(is_input, ty)] }
            }
            TypeData::Struct(data) => {
                let mut members = Vec::new();
                for member in data.members.iter().filter(|member| !member.filler) {
                    let layout = self.layout(types, is_input, member.ty)?;
                    let name = member.name.as_deref().map(String::from);
                    members.push(Member { name, offset: member.offset, layout });
                }
                let index = self.structs.len();
                self.places.insert((is_input, ty), index);
                self.structs.push(Struct { name: data.name.as_deref().map(String::from), members });
                Shape::Struct { index }
            }
            _ => {
                let message =
                    format!("reflection cannot describe {} in a buffer", types.display(ty));
                return Err(Diagnostic::error("unsupported", message));
            }
        };
        Ok(Layout { size: types.size(ty), shape })
    }
}

fn texture_kind(texture: TextureType, attachment: Option<u32>) -> ResourceKind {
    let TextureType { dim: dimension, arrayed, multisampled, class } = texture;
    match class {
        TextureClass::Storage(format, _) | TextureClass::Atomic(format) => {
            let atomic = matches!(class, TextureClass::Atomic(_));
            ResourceKind::StorageTexture { dimension, arrayed, format, atomic }
        }
        TextureClass::External => ResourceKind::ExternalTexture,
        _ => {
            let depth = matches!(class, TextureClass::Depth | TextureClass::Compared);
            let channel = texture.channel();
            ResourceKind::Texture { dimension, arrayed, multisampled, channel, depth, attachment }
        }
    }
}
