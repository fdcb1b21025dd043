//! Textures.

use ir_core::{
    Guard, Level, Op, Sample, Scalar, Space, TexelFormat, TextureClass, TextureDim, TextureType,
    Type, TypeData, Value,
};
use spirv::{
    Capability, Dim, GlslStd450Op as Ext, ImageFormat, ImageOperands, Op as Spv, StorageClass,
};

use crate::constants::{like, shape};
use crate::function::FunctionWriter;
use crate::writer::{Id, Typed, Words, Writer};

/// The formats that every device has.
fn basic_format(format: TexelFormat) -> Option<ImageFormat> {
    Some(match format {
        TexelFormat::R32Uint => ImageFormat::R32ui,
        TexelFormat::R32Sint => ImageFormat::R32i,
        TexelFormat::R32Float => ImageFormat::R32f,
        TexelFormat::Rgba8Unorm => ImageFormat::Rgba8,
        TexelFormat::Rgba8Snorm => ImageFormat::Rgba8Snorm,
        TexelFormat::Rgba8Uint => ImageFormat::Rgba8ui,
        TexelFormat::Rgba8Sint => ImageFormat::Rgba8i,
        TexelFormat::Rgba16Uint => ImageFormat::Rgba16ui,
        TexelFormat::Rgba16Sint => ImageFormat::Rgba16i,
        TexelFormat::Rgba16Float => ImageFormat::Rgba16f,
        TexelFormat::Rgba32Uint => ImageFormat::Rgba32ui,
        TexelFormat::Rgba32Sint => ImageFormat::Rgba32i,
        TexelFormat::Rgba32Float => ImageFormat::Rgba32f,
        _ => return None,
    })
}

/// The formats of `StorageImageExtendedFormats`.
fn extended_format(format: TexelFormat) -> Option<ImageFormat> {
    Some(match format {
        TexelFormat::R8Unorm => ImageFormat::R8,
        TexelFormat::R8Snorm => ImageFormat::R8Snorm,
        TexelFormat::R8Uint => ImageFormat::R8ui,
        TexelFormat::R8Sint => ImageFormat::R8i,
        TexelFormat::R16Uint => ImageFormat::R16ui,
        TexelFormat::R16Sint => ImageFormat::R16i,
        TexelFormat::R16Float => ImageFormat::R16f,
        TexelFormat::Rg8Unorm => ImageFormat::Rg8,
        TexelFormat::Rg8Snorm => ImageFormat::Rg8Snorm,
        TexelFormat::Rg8Uint => ImageFormat::Rg8ui,
        TexelFormat::Rg8Sint => ImageFormat::Rg8i,
        TexelFormat::Rg16Uint => ImageFormat::Rg16ui,
        TexelFormat::Rg16Sint => ImageFormat::Rg16i,
        TexelFormat::Rg16Float => ImageFormat::Rg16f,
        TexelFormat::Rgb10a2Uint => ImageFormat::Rgb10a2ui,
        TexelFormat::Rgb10a2Unorm => ImageFormat::Rgb10A2,
        TexelFormat::Rg11b10Ufloat => ImageFormat::R11fG11fB10f,
        TexelFormat::Rg32Uint => ImageFormat::Rg32ui,
        TexelFormat::Rg32Sint => ImageFormat::Rg32i,
        TexelFormat::Rg32Float => ImageFormat::Rg32f,
        TexelFormat::R16Unorm => ImageFormat::R16,
        TexelFormat::R16Snorm => ImageFormat::R16Snorm,
        TexelFormat::Rg16Unorm => ImageFormat::Rg16,
        TexelFormat::Rg16Snorm => ImageFormat::Rg16Snorm,
        TexelFormat::Rgba16Unorm => ImageFormat::Rgba16,
        TexelFormat::Rgba16Snorm => ImageFormat::Rgba16Snorm,
        _ => return None,
    })
}

fn storage_format(texture: TextureType) -> Option<TexelFormat> {
    match texture.class {
        TextureClass::Storage(format, _) | TextureClass::Atomic(format) => Some(format),
        _ => None,
    }
}

impl Writer<'_> {
    pub fn image_type(&mut self, texture: TextureType) -> Id {
        if texture.class == TextureClass::External {
            return self.refuse("an external texture");
        }
        let storage = storage_format(texture);
        let needs = |sampled, stored| Some(if storage.is_some() { stored } else { sampled });
        let (dim, capability) = match texture.dim {
            TextureDim::D1 => (Dim::Dim1D, needs(Capability::Sampled1D, Capability::Image1D)),
            TextureDim::D3 => (Dim::Dim3D, None),
            TextureDim::Buffer => {
                (Dim::DimBuffer, needs(Capability::SampledBuffer, Capability::ImageBuffer))
            }
            TextureDim::Subpass => (Dim::DimSubpassData, Some(Capability::InputAttachment)),
            TextureDim::Cube if texture.arrayed => {
                (Dim::DimCube, needs(Capability::SampledCubeArray, Capability::ImageCubeArray))
            }
            TextureDim::Cube => (Dim::DimCube, None),
            _ if texture.multisampled && storage.is_some() => {
                return self.refuse("a multisampled storage texture");
            }
            _ => (Dim::Dim2D, None),
        };
        capability.into_iter().for_each(|capability| self.require(capability));
        let operands = [
            self.ty(Type::scalar(texture.channel())),
            dim as u32,
            matches!(texture.class, TextureClass::Depth | TextureClass::Compared).into(),
            texture.arrayed.into(),
            texture.multisampled.into(),
            if storage.is_some() || texture.dim == TextureDim::Subpass { 2 } else { 1 },
            storage.map_or(ImageFormat::Unknown, |format| self.image_format(format)) as u32,
        ];
        self.declare(Spv::TypeImage, None, &operands)
    }

    fn image_format(&mut self, format: TexelFormat) -> ImageFormat {
        if format == TexelFormat::R64Uint {
            self.require_with(Capability::Int64ImageEXT, "SPV_EXT_shader_image_int64");
            return ImageFormat::R64ui;
        }
        let extended = extended_format(format)
            .inspect(|_| self.require(Capability::StorageImageExtendedFormats));
        extended.or(basic_format(format)).unwrap_or(ImageFormat::Unknown)
    }
}

impl FunctionWriter<'_, '_> {
    fn texture(&self, value: Value) -> TextureType {
        match self.w.module.types[self.f.ty(value)] {
            TypeData::Texture(texture) => texture,
            _ => TextureType {
                dim: TextureDim::D2,
                arrayed: false,
                multisampled: false,
                class: TextureClass::External,
            },
        }
    }

    fn converted(&mut self, value: Value, scalar: Scalar) -> Id {
        let value = self.typed(value);
        self.w.convert(value, like(value.ty, scalar))
    }

    /// Takes the coordinate and the layer from the operands, and makes one vector of them.
    fn coordinate(&mut self, texture: TextureType, rest: &mut &[Value]) -> Typed {
        let (taken, later) = rest.split_at(1 + usize::from(texture.arrayed));
        *rest = later;
        let (given, lanes) = shape(self.f.ty(taken[0]));
        let scalar =
            crate::arithmetic::by_kind(given, [Scalar::F32, Scalar::I32, Scalar::U32, Scalar::U32]);
        let parts: Words = taken.iter().map(|&part| self.converted(part, scalar)).collect();
        let ty = Type::vector(scalar, lanes + u32::from(texture.arrayed));
        Typed {
            id: if let [only] = parts[..] {
                only
            } else {
                self.w.op(Spv::CompositeConstruct, ty, &parts)
            },
            ty,
        }
    }

    /// In an array of cubes, the third lane counts the faces of all the cubes.
    fn texel_coordinate(&mut self, texture: TextureType, rest: &mut &[Value]) -> Id {
        let whole = self.coordinate(texture, rest);
        if !(texture.arrayed && texture.dim == TextureDim::Cube) {
            return whole.id;
        }
        let scalar = shape(whole.ty).0;
        let (one, three) = (Type::scalar(scalar), Type::vector(scalar, 3));
        let [x, y, face, layer] =
            [0, 1, 2, 3].map(|lane| self.w.op(Spv::CompositeExtract, one, &[whole.id, lane]));
        let six = self.w.bits(one, 6);
        let earlier = self.w.op(Spv::IMul, one, &[layer, six]);
        let faces = self.w.op(Spv::IAdd, one, &[earlier, face]);
        self.w.op(Spv::CompositeConstruct, three, &[x, y, faces])
    }

    /// Reads four channels, and keeps the first if only a depth is wanted.
    fn read_texel(&mut self, op: Spv, ty: Type, operands: &[u32]) -> Id {
        let four = Type::vector(shape(ty).0, 4);
        let texel = self.w.op(op, four, operands);
        if ty == four { texel } else { self.w.op(Spv::CompositeExtract, ty, &[texel, 0]) }
    }

    pub fn sample(&mut self, sample: Sample, args: &[Value], ty: Type) -> Id {
        let (texture, mut rest) = (self.texture(args[0]), &args[2..]);
        let coordinate = self.coordinate(texture, &mut rest);
        let (image, sampler) = (self.typed(args[0]), self.id(args[1]));
        let coordinate = match texture.dim {
            TextureDim::Cube if self.w.module.guards(Guard::Builtins) => {
                self.without_nan(coordinate)
            }
            _ if sample.clamp_to_edge => self.away_from_edges(image.id, coordinate),
            _ => coordinate.id,
        };
        let mut operands = Words::from_slice(&[0, coordinate]);
        match (sample.compare.then(|| rest.split_off_first()).flatten(), sample.gather) {
            (Some(&reference), _) => operands.push(self.id(reference)),
            (None, Some(channel)) => operands.push(self.w.u32(channel as u32)),
            (None, None) => {}
        }
        self.push_sample_operands(sample, rest, &mut operands);
        let image_type = self.w.ty(image.ty);
        let combined = self.w.declare(Spv::TypeSampledImage, None, &[image_type]);
        operands[0] = self.w.op_of(Spv::SampledImage, combined, &[image.id, sampler]);
        self.mark_if_divergent(operands[0], &args[..2]);
        let is_implicit = matches!(sample.level, Level::Auto | Level::Bias);
        match (sample.gather.is_some(), sample.compare, is_implicit) {
            (true, true, _) => self.w.op(Spv::ImageDrefGather, ty, &operands),
            (true, false, _) => self.w.op(Spv::ImageGather, ty, &operands),
            (false, true, true) => self.compare(Spv::ImageSampleDrefImplicitLod, ty, &operands),
            (false, true, false) => self.compare(Spv::ImageSampleDrefExplicitLod, ty, &operands),
            (false, false, true) => self.read_texel(Spv::ImageSampleImplicitLod, ty, &operands),
            (false, false, false) => self.read_texel(Spv::ImageSampleExplicitLod, ty, &operands),
        }
    }

    fn compare(&mut self, op: Spv, ty: Type, operands: &[u32]) -> Id {
        let id = self.w.op(op, Type::F32, operands);
        self.w.widen(Typed { id, ty: Type::F32 }, shape(ty).1)
    }

    fn push_sample_operands(&mut self, sample: Sample, rest: &[Value], operands: &mut Words) {
        let (mut mask, mut given) = match sample.level {
            _ if sample.gather.is_some() => (ImageOperands::NONE, vec![]),
            Level::Zero => (ImageOperands::LOD, vec![self.w.zero(Type::F32)]),
            Level::Exact => (ImageOperands::LOD, vec![self.converted(rest[0], Scalar::F32)]),
            Level::Bias => (ImageOperands::BIAS, vec![self.converted(rest[0], Scalar::F32)]),
            Level::Gradient => (
                ImageOperands::GRAD,
                rest[..2].iter().map(|&g| self.converted(g, Scalar::F32)).collect(),
            ),
            _ => (ImageOperands::NONE, vec![]),
        };
        if let Some(&offset) = rest.last().filter(|_| sample.offset) {
            let offset = self.id(offset);
            given.push(offset);
            if self.w.is_constant(offset) {
                mask |= ImageOperands::CONST_OFFSET;
            } else if sample.gather.is_some() {
                self.w.require(Capability::ImageGatherExtended);
                mask |= ImageOperands::OFFSET;
            } else {
                self.w.refuse("a texture offset that is not a constant");
            }
        }
        if !mask.is_empty() {
            operands.extend([mask.bits()].into_iter().chain(given));
        }
    }

    /// With a direction that is NaN, some devices read outside a cube.
    fn without_nan(&mut self, direction: Typed) -> Id {
        let is_nan = self.w.op(Spv::IsNan, like(direction.ty, Scalar::Bool), &[direction.id]);
        let zero = self.w.zero(direction.ty);
        self.w.op(Spv::Select, direction.ty, &[is_nan, zero, direction.id])
    }

    fn away_from_edges(&mut self, image: Id, Typed { id, ty }: Typed) -> Id {
        self.w.require(Capability::ImageQuery);
        let (base, [half, one]) =
            (self.w.u32(0), [0.5, 1.0].map(|number| self.w.number(ty, number)));
        let size = self.w.op(Spv::ImageQuerySizeLod, like(ty, Scalar::U32), &[image, base]);
        let size = self.w.op(Spv::ConvertUToF, ty, &[size]);
        let low = self.w.op(Spv::FDiv, ty, &[half, size]);
        let high = self.w.op(Spv::FSub, ty, &[one, low]);
        self.w.extended(Ext::NClamp, ty, &[id, low, high])
    }

    /// A load, store or atomic update of one texel.
    pub fn texel(&mut self, op: Op, args: &[Value], ty: Option<Type>) -> Id {
        let (texture, mut rest) = (self.texture(args[0]), &args[1..]);
        let (image, format) = (self.id(args[0]), storage_format(texture));
        let at = self.texel_coordinate(texture, &mut rest);
        if format.is_some_and(|format| format == TexelFormat::Bgra8Unorm || format.is_open()) {
            let writes = op == Op::TextureStore;
            self.w.require(if writes {
                Capability::StorageImageWriteWithoutFormat
            } else {
                Capability::StorageImageReadWithoutFormat
            });
        }
        match op {
            Op::TextureLoad if let Some(ty) = ty.filter(|_| texture.dim == TextureDim::Subpass) => {
                // Vulkan takes no other offset.
                let mut operands = vec![image, self.w.bits(Type::vector(Scalar::I32, 2), 0)];
                if texture.multisampled {
                    let sample = match rest.first() {
                        Some(&sample) => self.word(sample),
                        None => self.w.u32(0),
                    };
                    operands.extend([ImageOperands::SAMPLE.bits(), sample]);
                }
                self.read_texel(Spv::ImageRead, ty, &operands)
            }
            Op::TextureLoad
                if let Some(ty) =
                    ty.filter(|_| format.is_none() && texture.dim == TextureDim::Buffer) =>
            {
                self.read_texel(Spv::ImageFetch, ty, &[image, at])
            }
            Op::TextureLoad if let Some(ty) = ty.filter(|_| format.is_some()) => {
                self.read_texel(Spv::ImageRead, ty, &[image, at])
            }
            Op::TextureLoad => {
                let Some(ty) = ty else { return self.w.internal_error("a result") };
                let which = match rest.first() {
                    Some(&which) => self.word(which),
                    None => self.w.u32(0),
                };
                let mask =
                    if texture.multisampled { ImageOperands::SAMPLE } else { ImageOperands::LOD };
                self.read_texel(Spv::ImageFetch, ty, &[image, at, mask.bits(), which])
            }
            Op::TextureAtomic(update) | Op::TextureAtomicFetch(update) => {
                let (value, sample) = (self.typed(rest[0]), self.w.u32(0));
                let channel = self.w.ty(value.ty);
                let pointer = self.w.pointer(StorageClass::Image, channel);
                let pointer = self.w.op_of(
                    Spv::ImageTexelPointer,
                    pointer,
                    &[self.handle_pointers[args[0]], at, sample],
                );
                self.mark_if_divergent(pointer, &args[..1]);
                self.w.atomic_update(update, pointer, Space::Handle, value)
            }
            _ => {
                let texel = self.id(rest[0]);
                self.w.code(Spv::ImageWrite, &[image, at, texel]);
                0
            }
        }
    }

    pub fn texture_query(&mut self, op: Op, args: &[Value], ty: Type) -> Id {
        self.w.require(Capability::ImageQuery);
        let (texture, image) = (self.texture(args[0]), self.id(args[0]));
        match op {
            Op::TextureLevels => return self.w.op(Spv::ImageQueryLevels, ty, &[image]),
            Op::TextureSamples => return self.w.op(Spv::ImageQuerySamples, ty, &[image]),
            Op::TextureLayers if !texture.arrayed => return self.w.u32(1),
            _ => {}
        }
        let axes = if texture.dim == TextureDim::Cube { 2 } else { texture.dim.coordinates() };
        let with_layers = Type::vector(Scalar::U32, axes + u32::from(texture.arrayed));
        let size = if texture.multisampled
            || !texture.dim.has_levels()
            || storage_format(texture).is_some()
        {
            self.w.op(Spv::ImageQuerySize, with_layers, &[image])
        } else {
            let level = match args.get(1) {
                Some(&level) => self.word(level),
                None => self.w.u32(0),
            };
            self.w.op(Spv::ImageQuerySizeLod, with_layers, &[image, level])
        };
        match (op, texture.arrayed, axes) {
            (Op::TextureLayers, ..) => self.w.op(Spv::CompositeExtract, ty, &[size, axes]),
            (_, true, 1) => self.w.op(Spv::CompositeExtract, ty, &[size, 0]),
            (_, true, _) => self.w.op(Spv::VectorShuffle, ty, &[size, size, 0, 1]),
            _ => size,
        }
    }
}
