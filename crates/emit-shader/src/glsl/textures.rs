//! Texture types and operations.

use ir_core::{
    Access, Global, Level, Op, Sample, Scalar, TexelFormat, TextureClass, TextureDim, TextureType,
    Type,
};
use ir_source::text::Text;
use ir_source::tree::Expr;

use super::GlslWriter;
use super::versions::{DESKTOP, ES_3_1, ES_3_2};
use crate::Result;
use crate::common::{LANES, Operand, SampleOperands, call};

/// For OpenGL a texture and its sampler are one thing, which either compares or does not.
#[derive(Clone, Copy, Default)]
pub struct TextureUse {
    pub compares: bool,
    pub sampler: Option<Global>,
}

fn storage(texture: TextureType) -> Option<(TexelFormat, Access)> {
    match texture.class {
        TextureClass::Storage(format, access) => Some((format, access)),
        TextureClass::Atomic(format) => Some((format, Access::ReadWrite)),
        _ => None,
    }
}

fn format_name(format: TexelFormat) -> String {
    let suffixes =
        [("unorm", ""), ("snorm", "_snorm"), ("uint", "ui"), ("sint", "i"), ("float", "f")];
    let name = match format.name() {
        "rg11b10ufloat" => return "r11f_g11f_b10f".into(),
        name => name.replace("rgb10a2", "rgb10_a2"),
    };
    suffixes
        .iter()
        .find_map(|(old, new)| Some(name.strip_suffix(old)?.to_owned() + new))
        .unwrap_or(name)
}

fn float(digits: &str) -> Operand {
    Operand::new(Text::leaf(digits), Type::F32)
}

impl GlslWriter<'_> {
    /// GLSL ES has no textures of one dimension, so those have a second one of one texel.
    fn is_widened(&self, texture: TextureType) -> bool {
        texture.dim == TextureDim::D1 && !self.has(DESKTOP)
    }

    /// The type of a texture: alone, or with a sampler that compares or does not.
    pub(super) fn texture_type(
        &mut self,
        texture: TextureType,
        compares: Option<bool>,
    ) -> Result<String> {
        let prefix = match texture.channel() {
            Scalar::I32 => "i",
            Scalar::U32 => "u",
            Scalar::F32 => "",
            Scalar::U64 if storage(texture).is_some() => {
                self.allow_scalar(Scalar::U64)?;
                self.extend("GL_EXT_shader_image_int64");
                "u64"
            }
            other => return Err(self.unsayable(format_args!("a texture of `{other}`"))),
        };
        if texture.multisampled {
            self.needs(
                if texture.arrayed { ES_3_2 } else { ES_3_1 },
                "such multisampled textures",
            )?;
        }
        let samples = if texture.multisampled { "MS" } else { "" };
        let shape = match texture.dim {
            TextureDim::Subpass => return Ok(format!("{prefix}subpassInput{samples}")),
            TextureDim::D1 if !self.is_widened(texture) => "1D",
            TextureDim::D3 => "3D",
            TextureDim::Cube => "Cube",
            TextureDim::Buffer => "Buffer",
            _ => "2D",
        };
        let (kind, shadow) = match compares {
            _ if storage(texture).is_some() => ("image", ""),
            None => ("texture", ""),
            Some(compares) => ("sampler", if compares { "Shadow" } else { "" }),
        };
        Ok(format!(
            "{prefix}{kind}{shape}{samples}{}{shadow}",
            if texture.arrayed { "Array" } else { "" }
        ))
    }

    /// The format of a storage texture, and the word for what may be done to it.
    pub(super) fn image_qualifiers(
        &mut self,
        texture: TextureType,
    ) -> Result<Option<(Option<String>, &'static str)>> {
        let Some((format, access)) = storage(texture) else { return Ok(None) };
        let name = format.name();
        self.needs(ES_3_1, "storage textures")?;
        if texture.multisampled || texture.arrayed && texture.dim == TextureDim::Cube {
            return Err(
                self.unsayable("a storage texture that is multisampled or an array of cubes")
            );
        }
        if access == Access::ReadWrite && !name.starts_with("r32") {
            self.needs(
                DESKTOP,
                format_args!("textures of `{format}` that are both read and written"),
            )?;
        }
        if !["r32", "rgba32", "rgba8", "rgba16f", "rgba16si", "rgba16ui"]
            .iter()
            .any(|it| name.starts_with(it))
        {
            self.needs(DESKTOP, format_args!("storage textures of `{format}`"))?;
        }
        if format == TexelFormat::Bgra8Unorm {
            self.needs_vulkan("a `bgra8unorm` storage texture")?;
        }
        let is_named = !format.is_open() && format != TexelFormat::Bgra8Unorm;
        if !is_named && access.can_read() {
            self.extend("GL_EXT_shader_image_load_formatted");
        }
        let word = match access {
            Access::Read => "readonly ",
            Access::Write => "writeonly ",
            Access::ReadWrite => "",
        };
        Ok(Some((is_named.then(|| format_name(format)), word)))
    }

    fn note_use(&mut self, texture: &Expr, compares: bool, sampler: Option<Global>) -> Result<()> {
        let Some(global) = self.root(texture).filter(|_| !self.is_vulkan()) else { return Ok(()) };
        let known =
            self.language.texture_uses.entry(global).or_insert(TextureUse { compares, sampler });
        known.sampler = known.sampler.or(sampler);
        match *known {
            known if known.compares != compares => {
                self.needs_vulkan("a depth texture that is both compared and read")
            }
            known if sampler.is_some() && known.sampler != sampler => {
                self.needs_vulkan("a texture with two samplers")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn texture(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Text> {
        let (texture, handle) = (self.as_texture(args[0].ty)?, self.expression(&args[0])?);
        let is_without_sampler = !matches!(op, Op::TextureSample(kind) if !kind.clamp_to_edge);
        if self.is_vulkan() && is_without_sampler && storage(texture).is_none() {
            self.extend("GL_EXT_samplerless_texture_functions");
        }
        let texel = match op {
            Op::TextureSample(kind) => self.sample(kind, handle, args)?,
            Op::TextureSize | Op::TextureLevels | Op::TextureLayers | Op::TextureSamples => {
                return self.query(op, ty, texture, handle, args.get(1));
            }
            _ => self.texel(op, handle, args)?,
        };
        let gives_one =
            matches!(op, Op::TextureSample(kind) if kind.compare && kind.gather.is_none());
        let reads = matches!(op, Op::TextureSample(_) | Op::TextureLoad);
        Ok(match (reads, gives_one, ty == Type::F32) {
            (true, false, true) => texel.followed_by(".x"),
            (true, true, false) => self.construct(ty, vec![texel])?,
            _ => texel,
        })
    }

    fn query(
        &mut self,
        op: Op,
        ty: Type,
        texture: TextureType,
        handle: Text,
        level: Option<&Expr>,
    ) -> Result<Text> {
        let guard = "which the guard `bounds` asks for at each load";
        let asked = match op {
            Op::TextureLevels => {
                self.needs(DESKTOP, format_args!("a texture's number of levels, {guard}"))?;
                call("textureQueryLevels", &[handle])
            }
            Op::TextureSamples => {
                self.needs(DESKTOP, format_args!("a texture's number of samples, {guard}"))?;
                call("textureSamples", &[handle])
            }
            _ => {
                let size = match storage(texture) {
                    Some(_) => call("imageSize", &[handle]),
                    None if texture.multisampled || !texture.dim.has_levels() => {
                        call("textureSize", &[handle])
                    }
                    None => call("textureSize", &[handle, self.level_or_first(level)?.text]),
                };
                let axes = if texture.dim == TextureDim::Cube {
                    2
                } else {
                    texture.dim.coordinates() as usize
                };
                let added = usize::from(self.is_widened(texture));
                match op {
                    Op::TextureLayers => size.followed_by(&format!(".{}", LANES[axes + added])),
                    _ if texture.arrayed || added > 0 => {
                        size.followed_by(&format!(".{}", LANES[..axes].concat()))
                    }
                    _ => size,
                }
            }
        };
        Ok(call(&self.type_name(ty)?, &[asked]))
    }

    fn texel(&mut self, op: Op, handle: Text, args: &[Expr]) -> Result<Text> {
        let (texture, (mut place, rest)) =
            (self.as_texture(args[0].ty)?, self.texel_operands(args)?);
        if self.is_widened(texture) {
            place.insert(1, self.level_or_first(None)?);
        }
        let mut texts = vec![handle, self.joined(place)?.text];
        let name = match op {
            Op::TextureLoad if storage(texture).is_some() => "imageLoad".into(),
            Op::TextureLoad => {
                self.note_use(&args[0], false, None)?;
                if texture.multisampled || texture.dim.has_levels() {
                    texts.push(self.level_or_first(rest.first())?.text);
                }
                if texture.dim == TextureDim::Subpass {
                    texts.remove(1);
                }
                if texture.dim == TextureDim::Subpass { "subpassLoad" } else { "texelFetch" }.into()
            }
            Op::TextureAtomic(update) | Op::TextureAtomicFetch(update) => {
                let value = self.operand(&rest[0])?;
                let (name, value) = self.update(update, value)?;
                texts.push(value);
                format!("imageAtomic{name}")
            }
            _ => {
                texts.push(self.expression(&rest[0])?);
                "imageStore".into()
            }
        };
        Ok(call(&name, &texts))
    }

    /// The texture together with its sampler.
    fn combined(&mut self, kind: Sample, handle: Text, args: &[Expr]) -> Result<Text> {
        if !self.is_vulkan() {
            self.note_use(&args[0], kind.compare, self.root(&args[1]))?;
            return Ok(handle);
        }
        let name = self.texture_type(self.as_texture(args[0].ty)?, Some(kind.compare))?;
        let both = call(&name, &[handle, self.expression(&args[1])?]);
        Ok(if both.code.contains("[nonuniformEXT(") {
            call("nonuniformEXT", &[both])
        } else {
            both
        })
    }

    fn sample(&mut self, mut kind: Sample, handle: Text, args: &[Expr]) -> Result<Text> {
        let (texture, what) =
            (self.as_texture(args[0].ty)?, format!("`{}`", Op::TextureSample(kind)));
        let mut operands = self.sample_operands(kind, args)?;
        if kind.clamp_to_edge {
            let ty = self.lanes_of(Scalar::U32, operands.coordinate.ty)?;
            let size =
                Operand::new(self.query(Op::TextureSize, ty, texture, handle.clone(), None)?, ty);
            operands.coordinate = self.clamped_to_edge(operands.coordinate, size)?;
        }
        if self.is_widened(texture) {
            self.widen(kind, &mut operands)?;
        }
        let SampleOperands { coordinate, layer, mut reference, mut level, offset } = operands;
        let (axes, last) = (coordinate.ty, &args[args.len() - 1 - usize::from(kind.offset)]);
        if kind.level == Level::Exact && self.constant_lanes(last) == Some(vec![0]) {
            (kind.level, level) = (Level::Zero, Vec::new());
        }
        let mut place: Vec<Operand> = [coordinate].into_iter().chain(layer).collect();
        let (mut after_offset, mut name) = (Vec::new(), String::from("texture"));
        if let Some(channel) = kind.gather {
            self.needs(ES_3_1, &what)?;
            if !level.is_empty() {
                return Err(self.unsayable("a gather at a level"));
            }
            if kind.offset && !args.last().is_some_and(crate::common::is_early) {
                self.needs(ES_3_2, "a gather at an offset that is no constant")?;
            }
            name += "Gather";
            after_offset
                .extend((!kind.compare).then(|| Text::leaf((channel as usize).to_string())));
        } else {
            if kind.compare {
                self.allow_comparison(texture, &mut kind, &what)?;
                let lanes = self.shape(axes)?.1 + u32::from(texture.arrayed);
                place.extend((lanes == 1).then(|| float("0.0")));
                place.extend(reference.take_if(|_| lanes < 4));
            }
            match kind.level {
                Level::Auto => {}
                Level::Bias => after_offset.extend(level.drain(..).map(|it| it.text)),
                Level::Zero | Level::Exact => {
                    level.resize(1, float("0.0"));
                    name += "Lod";
                }
                Level::Gradient => {
                    level.resize(2, Operand::new(self.zero(axes)?, axes));
                    name += "Grad";
                }
            }
        }
        name += if kind.offset { "Offset" } else { "" };
        let start = [self.combined(kind, handle, args)?, self.joined(place)?.text];
        let middle = reference.into_iter().chain(level).chain(offset).map(|it| it.text);
        Ok(call(&name, &start.into_iter().chain(middle).chain(after_offset).collect::<Vec<_>>()))
    }

    fn widen(&mut self, kind: Sample, operands: &mut SampleOperands) -> Result<()> {
        operands.coordinate = self.joined(vec![operands.coordinate.clone(), float("0.5")])?;
        let gradients = operands.level.iter_mut().filter(|_| kind.level == Level::Gradient);
        for operand in gradients.chain(&mut operands.offset) {
            let zero = Operand::new(self.zero(operand.ty)?, operand.ty);
            *operand = self.joined(vec![operand.clone(), zero])?;
        }
        Ok(())
    }

    /// Cubes and arrays of planes take no level without an extension. Gradients of zero give the first.
    fn allow_comparison(
        &mut self,
        texture: TextureType,
        kind: &mut Sample,
        what: &str,
    ) -> Result<()> {
        let is_cube = texture.dim == TextureDim::Cube;
        if !(is_cube
            || texture.arrayed && (texture.dim == TextureDim::D2 || self.is_widened(texture)))
        {
            return Ok(());
        }
        let (is_cube_array, what) =
            (is_cube && texture.arrayed, format!("{what} on a texture of this shape"));
        match kind.level {
            Level::Auto if kind.offset => self.needs(DESKTOP, what)?,
            Level::Auto => {}
            Level::Bias if !texture.arrayed => {}
            Level::Gradient if is_cube_array => return Err(self.unsayable(what)),
            Level::Zero | Level::Gradient if !is_cube_array => kind.level = Level::Gradient,
            _ => {
                self.needs(DESKTOP, what)?;
                self.extend("GL_EXT_texture_shadow_lod");
            }
        }
        Ok(())
    }
}
