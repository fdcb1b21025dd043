//! Spells types.

use ir_core::Diagnostic;
use naga::common::wgsl::{ToWgsl, TryToWgsl};
use naga::{
    AddressSpace, ArraySize, Handle, ImageClass, ImageDimension, Scalar, Span, StorageAccess, Type,
    TypeInner,
};

use super::{Writer, unsayable};

impl Writer<'_> {
    pub(super) fn type_name(&mut self, ty: Handle<Type>) -> Result<String, Diagnostic> {
        let special = &self.module.special_types;
        if special.ray_desc == Some(ty) || special.ray_intersection == Some(ty) {
            self.enables.insert("wgpu_ray_query");
            return Ok(
                if special.ray_desc == Some(ty) { "RayDesc" } else { "RayIntersection" }.into()
            );
        }
        match self.structs.get(&ty) {
            Some(name) => Ok(name.clone()),
            None => self.spell_type(&self.module.types[ty].inner, self.module.types.get_span(ty)),
        }
    }

    /// Spells any type but a declared struct.
    pub(super) fn spell_type(&mut self, ty: &TypeInner, span: Span) -> Result<String, Diagnostic> {
        Ok(match *ty {
            TypeInner::Scalar(scalar) => self.scalar_name(scalar).into(),
            TypeInner::Vector { size, scalar } => self.shaped(format!("vec{}", size as u8), scalar),
            TypeInner::Matrix { columns, rows, scalar } => {
                self.shaped(format!("mat{}x{}", columns as u8, rows as u8), scalar)
            }
            TypeInner::Atomic(scalar) => format!("atomic<{}>", self.scalar_name(scalar)),
            TypeInner::Pointer { base, space } => pointer(&self.type_name(base)?, space, span)?,
            TypeInner::ValuePointer { size, scalar, space } => {
                let base = size
                    .map_or(TypeInner::Scalar(scalar), |size| TypeInner::Vector { size, scalar });
                pointer(&self.spell_type(&base, span)?, space, span)?
            }
            TypeInner::Array { base, size, .. } => self.array("array", base, size)?,
            TypeInner::BindingArray { base, size } => {
                self.enables.insert("wgpu_binding_array");
                self.array("binding_array", base, size)?
            }
            TypeInner::Image { dim, arrayed, class } => {
                let name = self.texture(dim, arrayed, class);
                if !is_texture_type(dim, arrayed, class) {
                    return Err(unsayable(format!("a texture of the kind `{name}`"), span));
                }
                name
            }
            TypeInner::Sampler { comparison: false } => "sampler".into(),
            TypeInner::Sampler { comparison: true } => "sampler_comparison".into(),
            TypeInner::AccelerationStructure { vertex_return } => {
                self.ray_type("acceleration_structure", vertex_return)
            }
            TypeInner::RayQuery { vertex_return } => self.ray_type("ray_query", vertex_return),
            TypeInner::Struct { .. } => {
                return Err(unsayable("the name of a built-in function's result type", span));
            }
            TypeInner::CooperativeMatrix { .. } => {
                return Err(unsayable("a cooperative matrix", span));
            }
            TypeInner::HitObject => return Err(unsayable("a hit object", span)),
        })
    }

    /// The name of `scalar`, whose extension is enabled from here on.
    pub(super) fn scalar_name(&mut self, scalar: Scalar) -> &'static str {
        self.enables.extend(match scalar {
            Scalar::F16 => Some("f16"),
            Scalar::F64 => Some("wgpu_f64"),
            Scalar::I16 | Scalar::U16 => Some("wgpu_int16"),
            _ => None,
        });
        // Only abstract scalars have no name, and a valid module holds none.
        scalar.try_to_wgsl().unwrap_or("abstract")
    }

    fn shaped(&mut self, shape: String, scalar: Scalar) -> String {
        match self.scalar_name(scalar) {
            "f16" => shape + "h",
            name @ ("f32" | "i32" | "u32") => shape + &name[..1],
            name => format!("{shape}<{name}>"),
        }
    }

    fn array(
        &mut self,
        generator: &str,
        base: Handle<Type>,
        size: ArraySize,
    ) -> Result<String, Diagnostic> {
        let base = self.type_name(base)?;
        Ok(match size {
            ArraySize::Constant(count) => format!("{generator}<{base}, {count}>"),
            ArraySize::Dynamic => format!("{generator}<{base}>"),
            // `select` adds the parentheses that keep a `>` from ending the template list.
            ArraySize::Pending(count) => {
                format!("{generator}<{base}, {}>", self.override_use(count)?.select("").code)
            }
        })
    }

    fn texture(&mut self, dim: ImageDimension, arrayed: bool, class: ImageClass) -> String {
        let shape = format!("{}{}", dim.to_wgsl(), if arrayed { "_array" } else { "" });
        let samples = if class.is_multisampled() { "multisampled_" } else { "" };
        match class {
            ImageClass::Sampled { kind, .. } => {
                format!("texture_{samples}{shape}<{}>", self.scalar_name(Scalar { kind, width: 4 }))
            }
            ImageClass::Depth { .. } => format!("texture_depth_{samples}{shape}"),
            ImageClass::External => "texture_external".into(),
            ImageClass::Storage { format, access } => {
                let access = match access {
                    _ if access.contains(StorageAccess::ATOMIC) => "atomic",
                    StorageAccess::LOAD => "read",
                    _ if access.contains(StorageAccess::LOAD) => "read_write",
                    _ => "write",
                };
                format!("texture_storage_{shape}<{}, {access}>", format.to_wgsl())
            }
        }
    }

    fn ray_type(&mut self, name: &str, vertex_return: bool) -> String {
        self.enables.insert("wgpu_ray_query");
        if !vertex_return {
            return name.into();
        }
        self.enables.insert("wgpu_ray_query_vertex_return");
        format!("{name}<vertex_return>")
    }
}

/// SPIR-V and GLSL combine these freely, and WGSL has a name for only some.
fn is_texture_type(dim: ImageDimension, arrayed: bool, class: ImageClass) -> bool {
    match dim {
        _ if class.is_multisampled() => dim == ImageDimension::D2 && !arrayed,
        ImageDimension::D1 | ImageDimension::D3 => !arrayed && !class.is_depth(),
        ImageDimension::D2 => true,
        ImageDimension::Cube => !matches!(class, ImageClass::Storage { .. }),
    }
}

fn pointer(base: &str, space: AddressSpace, span: Span) -> Result<String, Diagnostic> {
    let (space, access) = address_space(space, span)?;
    Ok(format!("ptr<{space}, {base}{access}>"))
}

/// The name of a space, and its access mode with a leading comma where that is not the default.
pub(super) fn address_space(
    space: AddressSpace,
    span: Span,
) -> Result<(&'static str, &'static str), Diagnostic> {
    Ok(match space {
        AddressSpace::Function => ("function", ""),
        AddressSpace::Private => ("private", ""),
        AddressSpace::WorkGroup => ("workgroup", ""),
        AddressSpace::Uniform => ("uniform", ""),
        AddressSpace::Immediate => ("immediate", ""),
        AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => {
            ("storage", ", read_write")
        }
        AddressSpace::Storage { .. } => ("storage", ""),
        other => return Err(unsayable(format!("the {other:?} address space"), span)),
    })
}
