//! Spells types.

use ir_core::{
    Access, ArrayLen, Op, OrInternal, Scalar, Space, TexelFormat, TextureClass, TextureDim,
    TextureType, Type, TypeData,
};

use super::identifiers::identifier;
use super::{Result, Writer};
use ir_source::names::Names;

/// The members of wgpu's predeclared structs.
const RAY: &str = "flags cull_mask tmin tmax origin dir";
const HIT: &str = "kind t instance_custom_data instance_index sbt_record_offset geometry_index \
                   primitive_index barycentrics front_face object_to_world world_to_object";

#[derive(Clone)]
pub(super) struct StructNames {
    pub name: String,
    pub members: Vec<String>,
    pub is_predeclared: bool,
}

impl Writer<'_> {
    /// Names the structs within these types, and gives those to declare, parts before wholes.
    pub(super) fn name_structs(&mut self, used: impl Iterator<Item = Type>) -> Result<Vec<Type>> {
        self.name_ray_structs()?;
        let types = &self.module.types;
        let mut declared = Vec::new();
        for ty in super::layout::with_parts(types, used) {
            let Some(data) = types.as_struct(ty).filter(|_| self.structs[ty].is_none()) else {
                continue;
            };
            let mut names = Names::default();
            let wanted = data.members.iter().map(|it| it.name.as_deref().and_then(identifier));
            let members = wanted.map(|name| names.declare(name, "member")).collect();
            let name = self.declare(data.name.as_deref(), "Struct");
            self.structs[ty] = Some(StructNames { name, members, is_predeclared: false });
            declared.push(ty);
        }
        Ok(declared)
    }

    fn name_ray_structs(&mut self) -> Result<()> {
        let has_struct = |op| matches!(op, Op::RayInitialize | Op::RayIntersection(_));
        for function in self.module.funcs.values().filter(|it| it.may_contain(has_struct)) {
            for inst in function.all_insts() {
                let (value, name, members) = match function.op(inst) {
                    Op::RayInitialize => (function.args(inst)[2], "RayDesc", RAY),
                    Op::RayIntersection(_) => (function.results(inst)[0], "RayIntersection", HIT),
                    _ => continue,
                };
                let (ty, members) = (function.ty(value), members.split(' ').map(str::to_owned));
                let members: Vec<_> = members.collect();
                if self
                    .module
                    .types
                    .as_struct(ty)
                    .is_none_or(|it| it.members.len() != members.len())
                {
                    self.span = function.inst_span(inst);
                    return Err(
                        self.unsayable(format_args!("a `{name}` with other members than wgpu's"))
                    );
                }
                let name = self.word(name).to_owned();
                self.structs[ty] = Some(StructNames { name, members, is_predeclared: true });
            }
        }
        Ok(())
    }

    pub(super) fn type_name(&mut self, ty: Type) -> Result<String> {
        Ok(match self.module.types[ty] {
            TypeData::Scalar(scalar) => self.scalar_name(scalar)?.into(),
            TypeData::Vector(scalar, lanes) => self.shaped(format!("vec{lanes}"), scalar)?,
            // The layout of a matrix shows only in buffers, where the passes have made it natural.
            TypeData::Matrix(it) => {
                self.shaped(format!("mat{}x{}", it.columns, it.rows), it.scalar)?
            }
            TypeData::Atomic(scalar) if scalar.size() < 4 || scalar == Scalar::F64 => {
                return Err(self.unsayable(format_args!("`atomic<{scalar}>`")));
            }
            TypeData::Atomic(scalar) => {
                if !matches!(scalar, Scalar::I32 | Scalar::U32) {
                    self.wgpu_only(format_args!("`atomic<{scalar}>`"));
                }
                format!("{}<{}>", self.word("atomic"), self.scalar_name(scalar)?)
            }
            TypeData::Array(array) => self.array("array", array.element, array.len)?,
            TypeData::Struct(_) => {
                self.structs[ty].as_ref().or_internal("a struct has no name")?.name.clone()
            }
            TypeData::Pointer(to) => {
                let (space, access) = self.address_space(to.space, to.access);
                format!("{}<{space}, {}{access}>", self.word("ptr"), self.type_name(to.pointee)?)
            }
            TypeData::Texture(texture) => self.texture_type(texture)?,
            TypeData::Sampler { comparison: false } => self.word("sampler").into(),
            TypeData::Sampler { comparison: true } => self.word("sampler_comparison").into(),
            TypeData::AccelerationStructure { vertex_return } => {
                self.ray_type("acceleration_structure", vertex_return)
            }
            TypeData::RayQuery { vertex_return } => self.ray_type("ray_query", vertex_return),
            TypeData::BindingArray(element, len) => {
                self.enable("wgpu_binding_array");
                self.wgpu_only("a `binding_array`");
                self.array("binding_array", element, len)?
            }
            _ => return Err(self.unsayable(self.module.types.display(ty))),
        })
    }

    /// The name of a scalar, whose extension is enabled from here on.
    pub(super) fn scalar_name(&mut self, scalar: Scalar) -> Result<&'static str> {
        match scalar {
            Scalar::Bool | Scalar::I32 | Scalar::U32 | Scalar::F32 => {}
            Scalar::F16 => self.enable("f16"),
            Scalar::F64 => {
                self.enable("wgpu_f64");
                self.wgpu_only("`f64`");
            }
            Scalar::I16 | Scalar::U16 => {
                self.enable("wgpu_int16");
                self.wgpu_only("16-bit integers");
            }
            Scalar::I64 | Scalar::U64 => self.wgpu_only("64-bit integers"),
            _ => return Err(self.unsayable(format_args!("`{scalar}`"))),
        }
        Ok(self.word(scalar.name()))
    }

    fn shaped(&mut self, shape: String, scalar: Scalar) -> Result<String> {
        let alias = match self.scalar_name(scalar)? {
            "f16" => shape + "h",
            name @ ("f32" | "i32" | "u32") => shape + &name[..1],
            name => return Ok(format!("{}<{name}>", self.word(&shape))),
        };
        self.word(&alias);
        Ok(alias)
    }

    fn array(&mut self, generator: &str, element: Type, len: ArrayLen) -> Result<String> {
        let (generator, element) = (self.word(generator), self.type_name(element)?);
        Ok(match len {
            ArrayLen::Fixed(count) => format!("{generator}<{element}, {count}>"),
            ArrayLen::Runtime => format!("{generator}<{element}>"),
            // Parentheses keep a `>` from ending the template list.
            ArrayLen::Override(which) => {
                let count = self.override_use(which)?.text.followed_by("");
                format!("{generator}<{element}, {}>", count.code)
            }
        })
    }

    fn texture_type(&mut self, texture: TextureType) -> Result<String> {
        let TextureType { dim, arrayed, multisampled, class } = texture;
        let shape = match dim {
            TextureDim::D1 => "1d",
            TextureDim::D2 => "2d",
            TextureDim::D3 => "3d",
            TextureDim::Cube => "cube",
            other => return Err(self.unsayable(format_args!("a {other} texture"))),
        };
        let samples = if multisampled { "multisampled_" } else { "" };
        let shape = format!("{samples}{shape}{}", if arrayed { "_array" } else { "" });
        let (name, arguments) = match class {
            TextureClass::Sampled(scalar) => {
                (format!("texture_{shape}"), format!("<{}>", self.scalar_name(scalar)?))
            }
            TextureClass::Depth => (format!("texture_depth_{shape}"), String::new()),
            TextureClass::External => ("texture_external".into(), String::new()),
            TextureClass::Storage(format, access) => {
                (format!("texture_storage_{shape}"), self.texel_arguments(format, access.name()))
            }
            TextureClass::Atomic(format) => {
                self.wgpu_only("atomic textures");
                (format!("texture_storage_{shape}"), self.texel_arguments(format, "atomic"))
            }
            _ => return Err(self.unsayable("a texture that is both compared and read as colour")),
        };
        // SPIR-V and GLSL combine these freely, and WGSL has a name for only some.
        let is_storage = matches!(class, TextureClass::Storage(..) | TextureClass::Atomic(_));
        let exists = match dim {
            _ if multisampled => !arrayed && !is_storage,
            TextureDim::D1 | TextureDim::D3 => !arrayed && class != TextureClass::Depth,
            TextureDim::D2 => true,
            _ => !is_storage,
        };
        if !exists {
            return Err(self.unsayable(format_args!("a texture of the kind `{name}{arguments}`")));
        }
        Ok(format!("{}{arguments}", self.word(&name)))
    }

    fn texel_arguments(&mut self, format: TexelFormat, access: &str) -> String {
        if format == TexelFormat::R64Uint {
            self.wgpu_only("the texel format `r64uint`");
        }
        format!("<{}, {}>", self.word(format.name()), self.word(access))
    }

    fn ray_type(&mut self, name: &str, vertex_return: bool) -> String {
        self.enable("wgpu_ray_query");
        self.wgpu_only("ray queries");
        if !vertex_return {
            return self.word(name).into();
        }
        self.enable("wgpu_ray_query_vertex_return");
        format!("{}<{}>", self.word(name), self.word("vertex_return"))
    }

    /// The name of a space, and its access mode with a leading comma where that is not the default.
    pub(super) fn address_space(&mut self, space: Space, access: Access) -> (&'static str, String) {
        let is_written = space == Space::Storage && access.can_write();
        let access =
            if is_written { format!(", {}", self.word("read_write")) } else { String::new() };
        (self.word(space.name()), access)
    }
}
