//! What each dialect and version of GLSL has, and the directives that ask for it.

use std::collections::BTreeMap;
use std::fmt::Display;

use ir_core::{Diagnostic, Scalar, Space, Span, Stage, Type};
use ir_reflect::Requirements;

use super::GlslWriter;
use crate::common::{Feature, feature_names};
use crate::{Result, Version};

pub const ES_3_0: Version = (3, 0);
pub const ES_3_1: Version = (3, 1);
pub const ES_3_2: Version = (3, 2);
/// No version of GLSL ES has it.
pub const DESKTOP: Version = (u8::MAX, 0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Desktop,
    Embedded(Version),
    Vulkan,
}

fn name((major, minor): Version) -> String {
    format!("GLSL ES {major}.{minor}0")
}

impl Dialect {
    pub fn known(self) -> Result<Self> {
        match self {
            Self::Embedded(version) if !(ES_3_0..=ES_3_2).contains(&version) => {
                Err(Diagnostic::error(
                    "unsupported",
                    format!("Reglet does not write {}", name(version)),
                ))
            }
            _ => Ok(self),
        }
    }
}

impl GlslWriter<'_> {
    pub(super) fn is_vulkan(&self) -> bool {
        self.language.dialect == Dialect::Vulkan
    }

    /// Whether the dialect has what GLSL ES has from this version on.
    pub(super) fn has(&self, first: Version) -> bool {
        !matches!(self.language.dialect, Dialect::Embedded(version) if version < first)
    }

    pub(super) fn needs(&self, first: Version, what: impl Display) -> Result<()> {
        let (Dialect::Embedded(version), false) = (self.language.dialect, self.has(first)) else {
            return Ok(());
        };
        let help = format!(
            "{} has that",
            if first == DESKTOP { "desktop GLSL".into() } else { name(first) }
        );
        Err(Diagnostic::error("unsupported", format!("{} lacks {what}", name(version)))
            .with_help(help)
            .at(self.span))
    }

    pub(super) fn needs_vulkan(&self, what: impl Display) -> Result<()> {
        if self.is_vulkan() {
            Ok(())
        } else {
            Err(self.unsayable(what).with_help("`--emit vulkan-glsl` has that"))
        }
    }

    pub(super) fn extend(&mut self, extension: &'static str) {
        self.language.extensions.insert(extension);
    }

    /// Asks for an extension unless the dialect has this version of GLSL ES.
    pub(super) fn extend_before(&mut self, first: Version, extension: &'static str) {
        if !self.has(first) {
            self.extend(extension);
        }
    }

    pub(super) fn allow_scalar(&mut self, scalar: Scalar) -> Result<()> {
        let extension = match scalar {
            Scalar::F64 => return self.needs(DESKTOP, "`f64`"),
            Scalar::F16 => "GL_EXT_shader_explicit_arithmetic_types_float16",
            Scalar::I16 | Scalar::U16 => "GL_EXT_shader_explicit_arithmetic_types_int16",
            Scalar::I64 | Scalar::U64 => "GL_EXT_shader_explicit_arithmetic_types_int64",
            _ => return Ok(()),
        };
        if !self.is_vulkan() {
            let fault = Diagnostic::error("unsupported", format!("glsl output has no `{scalar}`"));
            return Err(fault.with_help("`--emit vulkan-glsl` has that").at(self.span));
        }
        self.extend(extension);
        Ok(())
    }

    pub(super) fn allow(&mut self, features: &BTreeMap<Feature, Span>) -> Result<()> {
        use Feature::*;
        for (&feature, &span) in features {
            self.span = span;
            let what = format!("`{}`", feature.name());
            match feature {
                ExternalTextures => return Err(self.unsayable("an external texture")),
                TextureArrays | BufferArrays | StorageTextureArrays | StorageBufferArrays => {
                    self.needs_vulkan("a binding array")?
                }
                RayQuery | Float32Atomics => self.needs_vulkan(what)?,
                ClipDistances | CullDistances | DrawIndex | LinearInterpolation => {
                    self.needs(DESKTOP, what)?
                }
                PrimitiveIndex | Barycentrics | PerVertex => self.needs(ES_3_2, what)?,
                Subgroup | SubgroupBarrier | CubeArrays | EarlyDepthTest => {
                    self.needs(ES_3_1, what)?
                }
                _ => {}
            }
            match feature {
                RayQuery => self.extend("GL_EXT_ray_query"),
                Float32Atomics => self.extend("GL_EXT_shader_atomic_float"),
                Int64AtomicMinMax | Int64Atomics => self.extend("GL_EXT_shader_atomic_int64"),
                Subgroup | SubgroupBarrier => self.extend("GL_KHR_shader_subgroup_basic"),
                Barycentrics | PerVertex => self.extend("GL_EXT_fragment_shader_barycentric"),
                CubeArrays => self.extend_before(ES_3_2, "GL_EXT_texture_cube_map_array"),
                TextureAtomics => self.extend_before(ES_3_2, "GL_OES_shader_image_atomic"),
                DualSourceBlending => self.extend_before(DESKTOP, "GL_EXT_blend_func_extended"),
                _ => {}
            }
            self.language.needs_4_60 |= matches!(feature, RayQuery | DrawIndex);
        }
        self.allow_the_rest()
    }

    /// What the names of the features do not tell.
    fn allow_the_rest(&mut self) -> Result<()> {
        let module = self.module;
        let is_nested = |ty: Type| {
            let is_array = |ty| module.types.as_array(ty).is_some();
            let mut parts = std::iter::successors(Some(module.types.content(ty)), |&it| {
                Some(module.types.as_array(it)?.element)
            });
            parts.nth(1).is_some_and(is_array)
        };
        for data in self.used.clone().iter().map(|global| &module.globals[global]) {
            self.span = data.span;
            if data.space == Space::Storage {
                self.needs(ES_3_1, "storage buffers")?;
            }
        }
        let mut types: Vec<Type> =
            self.used.iter().map(|global| module.globals[global].ty).collect();
        types.extend(self.structs.keys().flat_map(|&ty| module.types.children(ty)));
        for function in
            self.order.iter().map(|&func| &module.funcs[func]).filter(|_| !self.has(ES_3_1))
        {
            let values = function
                .all_insts()
                .flat_map(|it| function.args(it).iter().chain(function.results(it)));
            types.extend(values.chain(function.params()).map(|&value| function.ty(value)));
        }
        self.span = self.order.last().map_or(Span::NONE, |&entry| module.funcs[entry].span);
        if self.language.entry.stage == Stage::Compute {
            self.needs(ES_3_1, "compute shaders")?;
        }
        if types.into_iter().any(is_nested) {
            self.needs(ES_3_1, "arrays of arrays")?;
        }
        let without = "`--allow-imprecise` drops it";
        if module.precise {
            self.needs(ES_3_2, "`precise`").map_err(|it| it.with_help(without))
        } else {
            Ok(())
        }
    }

    pub(super) fn directives(&self, features: &BTreeMap<Feature, Span>) -> (String, Requirements) {
        let (version, line) = match self.language.dialect {
            Dialect::Embedded((major, minor)) => {
                (format!("{major}.{minor}0 es"), format!("{major}{minor}0 es"))
            }
            _ if self.language.needs_4_60 => ("4.60".into(), "460 core".into()),
            _ => ("4.50".into(), "450 core".into()),
        };
        let extensions: Vec<String> =
            self.language.extensions.iter().map(|&it| it.into()).collect();
        let mut text = format!("#version {line}\n");
        text.extend(extensions.iter().map(|name| format!("#extension {name} : require\n")));
        if !self.has(DESKTOP) {
            text += "\nprecision highp float;\nprecision highp int;\n";
        }
        (
            text,
            Requirements {
                version: Some(version),
                features: feature_names(features),
                extensions,
                ..Default::default()
            },
        )
    }
}
