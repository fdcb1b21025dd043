//! Sampling, reading, writing and querying images.

use ir_core::{
    Component, Level, Op, Sample, Scalar, TextureClass, TextureType, Type, TypeData, Value,
};
use spirv::{ImageOperands as Flags, Op as Sp};

use super::Translator;
use super::values::{AccessChain, Item, Values, shape_of};
use crate::binary::{Id, Instruction};
use crate::declarations::is_no;
use crate::error::{Result, invalid, unsupported};

/// The optional operands of an image instruction.
#[derive(Default)]
struct Options {
    bias: Option<Value>,
    level: Option<Value>,
    gradients: Option<[Value; 2]>,
    offset: Option<Value>,
    sample: Option<Value>,
}

impl Translator<'_, '_> {
    pub(super) fn image(&mut self, inst: Instruction<'_>) -> Result<bool> {
        let value = match inst.op {
            Sp::SampledImage | Sp::Image | Sp::ImageTexelPointer => {
                let item = self.handle(inst)?;
                return self.define(inst.word(1)?, item);
            }
            Sp::ImageSampleImplicitLod | Sp::ImageSampleExplicitLod => {
                self.sample(inst, false, false)
            }
            Sp::ImageSampleDrefImplicitLod
            | Sp::ImageSampleDrefExplicitLod
            | Sp::ImageDrefGather => self.sample(inst, true, false),
            Sp::ImageSampleProjImplicitLod | Sp::ImageSampleProjExplicitLod => {
                self.sample(inst, false, true)
            }
            Sp::ImageSampleProjDrefImplicitLod | Sp::ImageSampleProjDrefExplicitLod => {
                self.sample(inst, true, true)
            }
            Sp::ImageGather => self.sample(inst, false, false),
            Sp::ImageFetch | Sp::ImageRead => self.read_texel(inst),
            Sp::ImageWrite => return self.write_texel(inst).map(|()| true),
            Sp::ImageQuerySize | Sp::ImageQuerySizeLod => self.image_size(inst),
            Sp::ImageQueryLevels => self.query(inst, Op::TextureLevels),
            Sp::ImageQuerySamples => self.query(inst, Op::TextureSamples),
            _ => return Ok(false),
        }?;
        self.set_result(inst, value)
    }

    fn handle(&mut self, inst: Instruction<'_>) -> Result<Item> {
        let image = self.image_place(inst.word(2)?)?;
        Ok(match inst.op {
            Sp::SampledImage => Item::Combined(Box::new([image, self.place(inst.word(3)?)?])),
            Sp::ImageTexelPointer => Item::Texel(image, self.value(inst.word(3)?)?),
            _ => Item::Pointer(image),
        })
    }

    fn image_place(&mut self, id: Id) -> Result<AccessChain> {
        match self.item(id)? {
            Item::Pointer(image) => Ok(image),
            Item::Combined(both) => Ok(both[0].clone()),
            _ => Err(is_no(id, "image")),
        }
    }

    pub(super) fn texture(&mut self, place: AccessChain) -> Result<(Value, TextureType)> {
        let place = self.place_in_sight(place)?;
        let handle = self.pointer(&place)?;
        match self.b.module.types[self.b.ty(handle)] {
            TypeData::Texture(texture) => Ok((handle, texture)),
            _ => Err(invalid("an image is needed")),
        }
    }

    fn texture_operand(&mut self, id: Id) -> Result<(Value, TextureType)> {
        self.image_place(id).and_then(|place| self.texture(place))
    }

    fn options(&mut self, inst: Instruction<'_>, mut at: usize) -> Result<Options> {
        let flags = Flags::from_bits_retain(inst.word(at).unwrap_or(0));
        let mut options = Options::default();
        // The operands follow in the order of the bits.
        for flag in
            (0..32).map(|bit| Flags::from_bits_retain(1 << bit)).filter(|&f| flags.contains(f))
        {
            let slot = match flag {
                Flags::BIAS => &mut options.bias,
                Flags::LOD => &mut options.level,
                Flags::CONST_OFFSET | Flags::OFFSET => &mut options.offset,
                Flags::SAMPLE => &mut options.sample,
                Flags::GRAD => {
                    options.gradients = Some(self.operands(inst, at + 1)?);
                    at += 2;
                    continue;
                }
                Flags::SIGN_EXTEND | Flags::ZERO_EXTEND | Flags::NONTEMPORAL => continue,
                other => return Err(unsupported(format_args!("the image operand {other:?}"))),
            };
            at += 1;
            *slot = Some(self.value(inst.word(at)?)?);
        }
        Ok(options)
    }

    fn sample(&mut self, inst: Instruction<'_>, compares: bool, projects: bool) -> Result<Value> {
        let Item::Combined(both) = self.item(inst.word(2)?)? else {
            return Err(is_no(inst.word(2)?, "sampled image"));
        };
        let [image, sampler] = *both;
        let ((image, texture), sampler) = (self.texture(image)?, self.place_in_sight(sampler)?);
        let mut args = Values::from_slice(&[image, self.pointer(&sampler)?]);
        let reference = compares.then(|| self.value(inst.word(4)?)).transpose()?;
        let [coordinate] = self.operands(inst, 3)?;
        args.extend(self.sample_position(texture, coordinate, reference, projects)?);

        let options =
            self.options(inst, 4 + usize::from(compares || inst.op == Sp::ImageGather))?;
        let gather = match inst.op {
            Sp::ImageDrefGather => Some(Component::X),
            Sp::ImageGather => {
                let channel = Component::ALL.get(self.literal(inst.word(4)?)? as usize);
                Some(*channel.ok_or_else(|| invalid("a gather's component is above 3"))?)
            }
            _ => None,
        };
        let is_depth = compares || texture.class == TextureClass::Depth;
        let (level, operands) = self.sample_level(&options, gather.is_some(), is_depth)?;
        args.extend(operands);
        if let Some(offset) = options.offset {
            self.b
                .function()
                .as_const(offset)
                .ok_or_else(|| unsupported("a run-time texel offset"))?;
            args.push(self.signed(offset, true)?);
        }
        let mut kind = Sample::new(level);
        (kind.gather, kind.compare, kind.offset) = (gather, compares, options.offset.is_some());
        let texel = self.b.op(Op::TextureSample(kind), &args)?;
        self.as_result(inst, texel)
    }

    /// The coordinate, and the layer and the reference depth where there are any.
    fn sample_position(
        &mut self,
        texture: TextureType,
        given: Value,
        mut reference: Option<Value>,
        projects: bool,
    ) -> Result<Values> {
        let lanes = texture.dim.coordinates();
        let mut position = Values::from_slice(&[self.leading_lanes(given, lanes)?]);
        if projects {
            let divisor = self.lane(given, lanes)?;
            reference = reference.map(|depth| self.b.op(Op::Div, &[depth, divisor])).transpose()?;
            let ty = self.b.ty(position[0]);
            let divisors =
                if lanes == 1 { divisor } else { self.b.typed(Op::Construct, &[divisor], ty)? };
            position[0] = self.b.op(Op::Div, &[position[0], divisors])?;
        } else if texture.arrayed {
            let layer = self.lane(given, lanes)?;
            let layer = self.b.op(Op::Round, &[layer])?;
            position.push(self.b.convert(layer, Type::I32)?);
        }
        position.extend(reference);
        Ok(position)
    }

    fn sample_level(
        &self,
        options: &Options,
        gathers: bool,
        is_depth: bool,
    ) -> Result<(Level, Vec<Value>)> {
        let is_zero = |value| {
            self.b
                .function()
                .as_const(value)
                .is_some_and(|known| self.b.module.consts.is_zero(known))
        };
        let (level, operands) = match (options.level, options.bias, options.gradients) {
            (Some(level), ..) if is_zero(level) => return Ok((Level::Zero, Vec::new())),
            (Some(level), ..) => (Level::Exact, vec![level]),
            (_, Some(bias), _) if !is_zero(bias) => (Level::Bias, vec![bias]),
            (.., Some(gradients)) => (Level::Gradient, gradients.to_vec()),
            _ => return Ok((if gathers { Level::Zero } else { Level::Auto }, Vec::new())),
        };
        if is_depth || gathers {
            return Err(unsupported(
                "a depth sample or gather with a bias, gradients or a level other than 0",
            ));
        }
        Ok((level, operands))
    }

    /// A texel with as many lanes as the instruction's result.
    fn as_result(&mut self, inst: Instruction<'_>, texel: Value) -> Result<Value> {
        let (_, lanes) = shape_of(self.result_type(inst)?)?;
        let texel = if self.shape(texel)?.1 < lanes { self.four_channels(texel)? } else { texel };
        self.leading_lanes(texel, lanes)
    }

    /// Fills the missing channels as Vulkan does: with zero, and alpha with one.
    fn four_channels(&mut self, texel: Value) -> Result<Value> {
        let (scalar, lanes) = self.shape(texel)?;
        if lanes == 4 {
            return Ok(texel);
        }
        let mut parts = Values::from_slice(&[texel]);
        parts.extend((lanes..4).map(|lane| self.b.number(scalar, i64::from(lane == 3))));
        self.b.typed(Op::Construct, &parts, Type::vector(scalar, 4))
    }

    /// The texture, the coordinate and the layer of one texel.
    pub(super) fn texel_position(
        &mut self,
        (image, texture): (Value, TextureType),
        given: Value,
        offset: Option<Value>,
    ) -> Result<Values> {
        let lanes = texture.dim.coordinates();
        let mut position = Values::from_slice(&[image, self.leading_lanes(given, lanes)?]);
        if let Some(offset) = offset {
            let offset = self.fit(offset, self.b.ty(position[1]))?;
            position[1] = self.b.op(Op::Add, &[position[1], offset])?;
        }
        if texture.arrayed && texture.dim == ir_core::TextureDim::Cube {
            // The last lane counts the faces of all the cubes.
            let (at, ty) = (position[1], self.b.ty(position[1]));
            let [x, y, faces] = [self.lane(at, 0)?, self.lane(at, 1)?, self.lane(at, 2)?];
            let six = self.b.number(self.shape(at)?.0, 6);
            let face = self.b.op(Op::Rem, &[faces, six])?;
            position[1] = self.b.typed(Op::Construct, &[x, y, face], ty)?;
            position.push(self.b.op(Op::Div, &[faces, six])?);
        } else if texture.arrayed {
            position.push(self.lane(given, lanes)?);
        }
        Ok(position)
    }

    fn read_texel(&mut self, inst: Instruction<'_>) -> Result<Value> {
        let (image, [coordinate]) = (self.texture_operand(inst.word(2)?)?, self.operands(inst, 3)?);
        let options = self.options(inst, 4)?;
        let mut args = self.texel_position(image, coordinate, options.offset)?;
        if image.1.dim.has_levels()
            && !matches!(image.1.class, TextureClass::Storage(..) | TextureClass::Atomic(_))
        {
            args.push(
                options.sample.or(options.level).unwrap_or_else(|| self.b.number(Scalar::I32, 0)),
            );
        } else {
            args.extend(options.sample);
        }
        let texel = self.b.op(Op::TextureLoad, &args)?;
        self.as_result(inst, texel)
    }

    fn write_texel(&mut self, inst: Instruction<'_>) -> Result<()> {
        let image = self.texture_operand(inst.word(0)?)?;
        let ([coordinate, texel], options) = (self.operands(inst, 1)?, self.options(inst, 3)?);
        if options.sample.or(options.level).is_some() {
            return Err(unsupported("writing one sample or level of an image"));
        }
        let mut args = self.texel_position(image, coordinate, options.offset)?;
        let texel = self.four_channels(texel)?;
        args.push(self.signed(texel, image.1.channel().is_signed())?);
        self.b.emit(Op::TextureStore, &args).map(drop)
    }

    fn image_size(&mut self, inst: Instruction<'_>) -> Result<Value> {
        let (image, texture) = self.texture_operand(inst.word(2)?)?;
        let args = [&[image], &self.values(inst.tail(3))?[..]].concat();
        let size = self.b.op(Op::TextureSize, &args)?;
        if !texture.arrayed {
            return Ok(size);
        }
        let layers = self.b.op(Op::TextureLayers, &[image])?;
        let ty = Type::vector(Scalar::U32, self.shape(size)?.1 + 1);
        self.b.typed(Op::Construct, &[size, layers], ty)
    }

    fn query(&mut self, inst: Instruction<'_>, op: Op) -> Result<Value> {
        let (image, _) = self.texture_operand(inst.word(2)?)?;
        self.b.op(op, &[image])
    }
}
