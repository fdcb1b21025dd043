//! Texture types and operations.

use ir_core::{
    Component, Level, Op, Sample, Scalar, TexelFormat, TextureClass, TextureDim, TextureType, Type,
    TypeData,
};
use ir_source::text::Text;
use ir_source::tree::Expr;

use super::HlslWriter;
use crate::Result;
use crate::common::{LANES, Operand, SampleOperands, call};

fn format_of(texture: TextureType) -> Option<TexelFormat> {
    match texture.class {
        TextureClass::Storage(format, _) | TextureClass::Atomic(format) => Some(format),
        _ => None,
    }
}

/// Only a texture of scalars takes atomics, or can be read on every device.
fn has_scalar_texels(texture: TextureType) -> bool {
    use TexelFormat::{R32Float, R32Sint, R32Uint, R64Uint};
    matches!(format_of(texture), Some(R32Float | R32Sint | R32Uint | R64Uint))
}

fn method(texture: &Text, name: &str, arguments: Vec<Text>) -> Text {
    call(&texture.clone().followed_by(&format!(".{name}")).code, &arguments)
}

impl HlslWriter<'_> {
    pub(super) fn texture_type(&mut self, texture: TextureType) -> Result<String> {
        let format = format_of(texture);
        let shape = match texture.dim {
            _ if format.is_some() && texture.multisampled => {
                return Err(self.unsayable("a multisampled storage texture"));
            }
            TextureDim::D1 => "1D",
            TextureDim::D2 if texture.multisampled => "2DMS",
            TextureDim::D2 => "2D",
            TextureDim::D3 => "3D",
            TextureDim::Cube if format.is_none() => "Cube",
            dim => {
                return Err(self.unsayable(format_args!("a storage texture of the shape `{dim}`")));
            }
        };
        let lanes =
            if texture.class == TextureClass::Depth || has_scalar_texels(texture) { 1 } else { 4 };
        let texel = self.type_name(Type::vector(texture.channel(), lanes))?;
        let norm = ["unorm ", "snorm "]
            .into_iter()
            .find(|it| format.is_some_and(|format| format.name().ends_with(it.trim())));
        let (access, layers) =
            (if format.is_some() { "RW" } else { "" }, if texture.arrayed { "Array" } else { "" });
        Ok(format!("{access}Texture{shape}{layers}<{}{texel}>", norm.unwrap_or("")))
    }

    pub(super) fn texture(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Text> {
        let (texture, handle) = (self.as_texture(args[0].ty)?, self.operand(&args[0])?);
        if texture.class == TextureClass::External {
            return self.external(op, handle.text, args);
        }
        match op {
            Op::TextureSample(kind) => self.sample(kind, handle, args),
            Op::TextureSize | Op::TextureLevels | Op::TextureLayers | Op::TextureSamples => {
                let level = self.level_or_first(args.get(1))?;
                self.query(op, ty, handle, level)
            }
            _ => self.texel(op, ty, handle.text, args),
        }
    }

    fn texel(&mut self, op: Op, ty: Type, handle: Text, args: &[Expr]) -> Result<Text> {
        let (texture, (mut place, rest)) =
            (self.as_texture(args[0].ty)?, self.texel_operands(args)?);
        if format_of(texture).is_none() {
            let mut last = Some(self.level_or_first(rest.first())?);
            place.extend(last.take_if(|_| !texture.multisampled));
            let arguments = [self.joined(place)?].into_iter().chain(last).map(|it| it.text);
            return Ok(method(&handle, "Load", arguments.collect()));
        }
        let place = self.joined(place)?;
        let texel =
            handle.followed_by(&format!("[{}]", self.as_scalars(place, Scalar::U32)?.text.code));
        match op {
            Op::TextureLoad if has_scalar_texels(texture) => {
                let [zero, one] = [0, 1].map(|number| Text::leaf(number.to_string()));
                self.construct(ty, vec![texel, zero.clone(), zero, one])
            }
            Op::TextureLoad => Ok(texel),
            Op::TextureAtomic(update) | Op::TextureAtomicFetch(update) => {
                let value = self.operand(&rest[0])?;
                if texture.channel().is_float() {
                    return Err(self.unsayable("an atomic on a texture of floats"));
                }
                let (old, (name, value)) =
                    (Text::leaf(self.variable(value.ty)?), self.interlocked(update, value)?);
                self.run_first(call(name, &[texel, value, old.clone()]).code + ";");
                Ok(old)
            }
            _ => {
                let value = self.operand(&rest[0])?;
                let value = if has_scalar_texels(texture) { value.lane(0) } else { value };
                self.run_first(format!("{} = {};", texel.code, value.text.code));
                Ok(Text::leaf(""))
            }
        }
    }

    /// `GetDimensions` gives the size, then any layers, then any levels or samples.
    fn query(&mut self, op: Op, ty: Type, handle: Operand, level: Operand) -> Result<Text> {
        let texture = self.as_texture(handle.ty)?;
        let axes =
            if texture.dim == TextureDim::Cube { 2 } else { texture.dim.coordinates() as usize };
        let is_stored = format_of(texture).is_some();
        let count = axes + usize::from(texture.arrayed) + usize::from(!is_stored);
        let wanted = match op {
            Op::TextureSize => LANES[..axes].concat(),
            Op::TextureLayers => LANES[axes].into(),
            _ => LANES[count - 1].into(),
        };
        let has_levels = !is_stored && !texture.multisampled;
        let outputs: Vec<String> =
            LANES[..count].iter().map(|lane| format!("facts.{lane}")).collect();
        let arguments =
            format!("{}{}", if has_levels { "uint(b), " } else { "" }, outputs.join(", "));
        let template =
            format!("uint4 facts;\na.GetDimensions({arguments});\nreturn facts.{wanted};");
        self.helper(op.name(), ty, &[handle, level][..1 + usize::from(has_levels)], &template)
    }

    fn sample(&mut self, kind: Sample, handle: Operand, args: &[Expr]) -> Result<Text> {
        let (texture, sampler) = (self.as_texture(handle.ty)?, self.expression(&args[1])?);
        if self.module.types[args[1].ty] != (TypeData::Sampler { comparison: kind.compare }) {
            return Err(self.unsayable("a sampler that both compares and does not"));
        }
        let SampleOperands { mut coordinate, layer, reference, mut level, offset } =
            self.sample_operands(kind, args)?;
        if kind.clamp_to_edge {
            let (ty, first) =
                (self.lanes_of(Scalar::U32, coordinate.ty)?, self.level_or_first(None)?);
            let size = Operand::new(self.query(Op::TextureSize, ty, handle.clone(), first)?, ty);
            coordinate = self.clamped_to_edge(coordinate, size)?;
        }
        let is_level_zero = kind.level == Level::Zero
            || kind.level == Level::Exact
                && self.constant_lanes(&args[args.len() - 1 - usize::from(kind.offset)])
                    == Some(vec![0]);
        let (name, first_model) = match (kind.gather, kind.compare, kind.level) {
            (Some(_), ..) if !is_level_zero && !level.is_empty() => {
                return Err(self.unsayable("a gather at a level"));
            }
            (Some(channel), compares, _) => {
                level.clear();
                let names = ["GatherRed", "GatherGreen", "GatherBlue", "GatherAlpha"];
                (
                    if compares {
                        "GatherCmp"
                    } else if channel == Component::X {
                        "Gather"
                    } else {
                        names[channel as usize]
                    },
                    (5, 1),
                )
            }
            (_, true, _) if is_level_zero => {
                level.clear();
                ("SampleCmpLevelZero", (5, 1))
            }
            (_, true, Level::Auto) => ("SampleCmp", (5, 1)),
            (_, true, Level::Exact) => ("SampleCmpLevel", (6, 7)),
            (_, true, Level::Bias) => ("SampleCmpBias", (6, 8)),
            (_, true, _) => ("SampleCmpGrad", (6, 8)),
            (_, false, Level::Auto) => ("Sample", (5, 1)),
            (_, false, Level::Bias) => ("SampleBias", (5, 1)),
            (_, false, Level::Gradient) => ("SampleGrad", (5, 1)),
            (_, false, _) => {
                level.resize(1, Operand::new(Text::leaf("0.0f"), Type::F32));
                ("SampleLevel", (5, 1))
            }
        };
        self.needs(first_model, format_args!("`{}`", Op::TextureSample(kind)))?;
        if texture.channel().is_int() && kind.gather.is_none() {
            self.needs((6, 7), "a sample of a texture of integers")?;
        }
        let place = self.joined([coordinate].into_iter().chain(layer).collect())?;
        let rest =
            [place].into_iter().chain(reference).chain(level).chain(offset).map(|it| it.text);
        Ok(method(&handle.text, name, [sampler].into_iter().chain(rest).collect()))
    }
}
