//! Writes the operations on textures.

use ir_core::{
    Level, Op, OrInternal, Sample, Scalar, TextureClass, TextureDim, TextureType, Type, TypeData,
};

use super::early::{Operand, Phase};
use super::{Result, Writer};

/// A number whose type the function that takes it decides.
fn number(value: u8) -> Operand {
    Operand::leaf(value.to_string(), Type::I32, Phase::Constant)
}

impl Writer<'_> {
    fn texture(&self, operand: &Operand) -> Result<TextureType> {
        let found = match self.module.types[operand.ty] {
            TypeData::Texture(texture) => Some(texture),
            _ => None,
        };
        found.or_internal("an operand is no texture")
    }

    pub(super) fn sample(
        &mut self,
        mut sample: Sample,
        ty: Type,
        mut operands: Vec<Operand>,
    ) -> Result<Operand> {
        let texture = self.texture(&operands[0])?;
        let offset =
            operands.pop_if(|_| sample.offset).map(|it| self.offset(texture, it)).transpose()?;
        let is_zero = |level: &mut Operand| level.numbers().is_some_and(|it| it[0] == 0.0);
        if sample.compare && sample.level == Level::Exact && operands.pop_if(is_zero).is_some() {
            sample.level = Level::Zero;
        }
        let name = self.sample_name(sample, texture, operands[1].ty)?;
        let is_depth = texture.class == TextureClass::Depth;
        let level = operands.len() - 1;
        for (index, operand) in operands.iter_mut().enumerate().skip(2) {
            let is_layer = texture.arrayed && index == 3;
            let is_depth_level = is_depth && sample.level == Level::Exact && index == level;
            *operand = match self.shape(operand.ty)?.0 {
                scalar if (is_layer || is_depth_level) && scalar.is_int() => {
                    self.word_sized(operand.clone())?
                }
                _ if is_depth_level => self.convert_lanes(operand.clone(), Scalar::I32)?,
                _ => self.convert_lanes(operand.clone(), Scalar::F32)?,
            };
        }
        match sample.gather {
            Some(channel) if !is_depth => operands.insert(0, number(channel as u8)),
            None if name == "textureSampleLevel" && sample.level == Level::Zero => {
                operands.push(number(0))
            }
            _ => {}
        }
        operands.extend(offset);
        Ok(self.built_in(name, ty, &operands))
    }

    fn sample_name(
        &self,
        sample: Sample,
        texture: TextureType,
        sampler: Type,
    ) -> Result<&'static str> {
        let (is_depth, level) = (texture.class == TextureClass::Depth, sample.level);
        let compares = self.module.types[sampler] == TypeData::Sampler { comparison: true };
        let is_plain_2d = texture.dim == TextureDim::D2 && !texture.arrayed && !is_depth;
        let is_sloped = matches!(level, Level::Bias | Level::Gradient);
        let lacking = match sample.gather {
            _ if sample.compare && !is_depth => "a depth comparison with a texture of colours",
            _ if sample.compare != compares => {
                "a sampler that is used both with and without a comparison"
            }
            _ if sample.clamp_to_edge && is_plain_2d && !sample.offset => {
                return Ok("textureSampleBaseClampToEdge");
            }
            _ if sample.clamp_to_edge || texture.class == TextureClass::External => {
                "this kind of sample"
            }
            Some(_) if !matches!(level, Level::Auto | Level::Zero) => {
                "a gather with a level, a bias or gradients"
            }
            Some(_) if sample.compare => return Ok("textureGatherCompare"),
            Some(_) => return Ok("textureGather"),
            None if texture.channel() != Scalar::F32 => "a sample of an integer texture",
            None if sample.compare => match level {
                Level::Auto => return Ok("textureSampleCompare"),
                Level::Zero => return Ok("textureSampleCompareLevel"),
                _ => "a depth comparison with a level, a bias or gradients",
            },
            None if is_sloped && is_depth => "a sample of a depth texture with a bias or gradients",
            None if is_sloped && texture.dim == TextureDim::D1 => {
                "a sample of a 1D texture with a bias or gradients"
            }
            None => {
                return Ok(match level {
                    Level::Auto => "textureSample",
                    Level::Zero | Level::Exact => "textureSampleLevel",
                    Level::Bias => "textureSampleBias",
                    Level::Gradient => "textureSampleGrad",
                });
            }
        };
        Err(self.unsayable(lacking))
    }

    /// An offset in literals, since WGSL takes nothing else there.
    fn offset(&mut self, texture: TextureType, offset: Operand) -> Result<Operand> {
        let numbers =
            offset.numbers().filter(|lanes| lanes.iter().all(|it| (-8.0..8.0).contains(it)));
        let numbers = numbers
            .ok_or_else(|| self.unsayable("a texture offset that is no constant from -8 to 7"))?;
        let lanes =
            numbers.iter().map(|&lane| self.literal(Scalar::I32, u64::from(lane as i32 as u32)));
        let mut lanes = lanes.collect::<Result<Vec<_>>>()?;
        if texture.dim == TextureDim::D1 {
            self.wgpu_only("an offset into a 1D texture");
            return Ok(lanes.remove(0));
        }
        self.construct(Type::vector(Scalar::I32, texture.dim.coordinates()), lanes)
    }

    pub(super) fn texel(
        &mut self,
        op: Op,
        ty: Type,
        mut operands: Vec<Operand>,
    ) -> Result<Operand> {
        let texture = self.texture(&operands[0])?;
        let value = operands.pop_if(|_| op != Op::TextureLoad);
        for operand in &mut operands[1..] {
            *operand = self.word_sized(operand.clone())?;
        }
        let without_level = 2 + usize::from(texture.arrayed);
        if !matches!(texture.class, TextureClass::Sampled(_) | TextureClass::Depth) {
            self.drop_level(&mut operands, without_level)?;
        } else if operands.len() == without_level {
            operands.push(number(0));
        }
        operands.extend(value);
        let name = match op {
            Op::TextureLoad => "textureLoad".into(),
            Op::TextureAtomic(update) => self.atomic_name("textureAtomic", update),
            _ => "textureStore".into(),
        };
        Ok(self.built_in(&name, ty, &operands))
    }

    /// Takes away the level of a texture that has only one.
    fn drop_level(&self, operands: &mut Vec<Operand>, without_level: usize) -> Result<()> {
        match operands.drain(without_level..).next() {
            Some(level) if level.must_run => {
                Err(self.unsayable("a level of a texture that has none"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn texture_query(
        &mut self,
        op: Op,
        ty: Type,
        mut operands: Vec<Operand>,
    ) -> Result<Operand> {
        let texture = self.texture(&operands[0])?;
        if texture.multisampled
            || !matches!(texture.class, TextureClass::Sampled(_) | TextureClass::Depth)
        {
            self.drop_level(&mut operands, 1)?;
        }
        if let Some(level) = operands.get_mut(1) {
            *level = self.word_sized(level.clone())?;
        }
        let name = match op {
            Op::TextureSize => "textureDimensions",
            Op::TextureLevels if texture.class == TextureClass::External => {
                return Err(self.unsayable("the levels of an external texture"));
            }
            Op::TextureLevels => "textureNumLevels",
            Op::TextureLayers => "textureNumLayers",
            _ => "textureNumSamples",
        };
        Ok(self.built_in(name, ty, &operands))
    }
}
