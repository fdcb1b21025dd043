//! The texture functions. The type of the texture says which other arguments there are.

use ir_core::{
    Access, AtomicOp, Component, Level, Op, Sample, Scalar, TexelFormat, TextureClass, TextureDim,
    TextureType, Type, TypeData,
};
use smallvec::SmallVec;

use super::Lowerer;
use super::call::Site;
use super::operand::Operand;
use crate::fault::{Result, invalid};

#[derive(Clone, Copy, PartialEq)]
pub enum TextureFunction {
    Dimensions,
    Layers,
    Levels,
    Samples,
    Load,
    Store,
    Atomic(AtomicOp),
    Sample(Level),
    Compare(Level),
    ClampToEdge,
    Gather,
    GatherCompare,
}

#[derive(Clone, Copy)]
enum Param {
    Texture,
    Sampler {
        comparison: bool,
    },
    /// This many `i32` or `u32`.
    Ints(&'static str, u32),
    Exactly(&'static str, Type),
}

/// A function, for one type of texture.
struct Overload {
    op: Op,
    params: SmallVec<[Param; 8]>,
    /// Whether the last parameter may be left out.
    ends_optional: bool,
    result: Option<Type>,
}

impl TextureFunction {
    fn takes(self, texture: TextureType) -> bool {
        use TextureClass::{Atomic, Depth, External, Sampled, Storage};
        let has_levels = matches!(texture.class, Sampled(_) | Depth) && !texture.multisampled;
        let has_quads = has_levels && matches!(texture.dim, TextureDim::D2 | TextureDim::Cube);
        match (self, texture.class) {
            (Self::Dimensions, _) | (Self::ClampToEdge, External) | (Self::Store, Atomic(_)) => {
                true
            }
            (Self::Layers, _) => texture.arrayed,
            (Self::Samples, _) => texture.multisampled,
            (Self::Load, Storage(_, access)) => access.can_read(),
            (Self::Load, _) => texture.dim != TextureDim::Cube,
            (Self::Store, Storage(_, access)) => access != Access::Read,
            (Self::Atomic(_), Atomic(TexelFormat::R32Uint | TexelFormat::R32Sint)) => true,
            (Self::Atomic(op), Atomic(TexelFormat::R64Uint)) => {
                matches!(op, AtomicOp::Min | AtomicOp::Max)
            }
            (Self::Levels, _)
            | (Self::Sample(_), Sampled(Scalar::F32))
            | (Self::Sample(Level::Auto | Level::Exact) | Self::Compare(_), Depth) => has_levels,
            (Self::ClampToEdge, Sampled(Scalar::F32)) => {
                has_levels && texture.dim == TextureDim::D2 && !texture.arrayed
            }
            (Self::Gather, _) | (Self::GatherCompare, Depth) => has_quads,
            _ => false,
        }
    }

    fn overload(self, texture: TextureType) -> Overload {
        let lanes = texture.dim.coordinates();
        let texel = Type::vector(
            texture.channel(),
            if texture.class == TextureClass::Depth { 1 } else { 4 },
        );
        let has_levels = Self::Levels.takes(texture);
        let level = has_levels.then_some(Param::Ints("level", 1));
        let place = [
            Some(Param::Ints("coords", lanes)),
            texture.arrayed.then_some(Param::Ints("array_index", 1)),
        ];
        let value = |ty| [place[0], place[1], Some(Param::Exactly("value", ty))];
        let (op, params, result) = match self {
            Self::Dimensions => {
                let lanes = if texture.dim == TextureDim::Cube { 2 } else { lanes };
                (Op::TextureSize, [level, None, None], Some(Type::vector(Scalar::U32, lanes)))
            }
            Self::Layers => (Op::TextureLayers, [None; 3], Some(Type::U32)),
            Self::Levels => (Op::TextureLevels, [None; 3], Some(Type::U32)),
            Self::Samples => (Op::TextureSamples, [None; 3], Some(Type::U32)),
            Self::Load => {
                let sample = texture.multisampled.then_some(Param::Ints("sample_index", 1));
                (Op::TextureLoad, [place[0], place[1], level.or(sample)], Some(texel))
            }
            Self::Store => (Op::TextureStore, value(texel), None),
            Self::Atomic(op) => {
                (Op::TextureAtomic(op), value(Type::scalar(texture.channel())), None)
            }
            _ => return self.sampling(texture, texel),
        };
        let params = [Param::Texture].into_iter().chain(params.into_iter().flatten()).collect();
        Overload { op, params, ends_optional: self == Self::Dimensions && has_levels, result }
    }

    fn sampling(self, texture: TextureType, texel: Type) -> Overload {
        let (lanes, is_depth) = (texture.dim.coordinates(), texture.class == TextureClass::Depth);
        let mut sample = Sample::new(match self {
            Self::Sample(level) | Self::Compare(level) => level,
            _ => Level::Zero,
        });
        sample.gather = matches!(self, Self::Gather | Self::GatherCompare).then_some(Component::X);
        sample.compare = matches!(self, Self::Compare(_) | Self::GatherCompare);
        sample.clamp_to_edge = self == Self::ClampToEdge;
        let point = Type::vector(Scalar::F32, lanes);
        let mut params = SmallVec::new();
        params.extend((self == Self::Gather && !is_depth).then_some(Param::Ints("component", 1)));
        params.extend([
            Param::Texture,
            Param::Sampler { comparison: sample.compare },
            Param::Exactly("coords", point),
        ]);
        params.extend(texture.arrayed.then_some(Param::Ints("array_index", 1)));
        params.extend(sample.compare.then_some(Param::Exactly("depth_ref", Type::F32)));
        match sample.level {
            Level::Exact if is_depth => params.push(Param::Ints("level", 1)),
            Level::Exact => params.push(Param::Exactly("level", Type::F32)),
            Level::Bias => params.push(Param::Exactly("bias", Type::F32)),
            Level::Gradient => {
                params.extend([Param::Exactly("ddx", point), Param::Exactly("ddy", point)])
            }
            Level::Auto | Level::Zero => {}
        }
        let ends_optional = texture.dim != TextureDim::Cube && !sample.clamp_to_edge;
        params.extend(
            ends_optional.then_some(Param::Exactly("offset", Type::vector(Scalar::I32, lanes))),
        );
        let result =
            if sample.gather.is_some() { Type::vector(texture.channel(), 4) } else { texel };
        Overload { op: Op::TextureSample(sample), params, ends_optional, result: Some(result) }
    }
}

impl Lowerer<'_> {
    pub fn texture_function(
        &mut self,
        function: TextureFunction,
        site: &mut Site,
    ) -> Result<Option<Operand>> {
        let as_texture = |arg: &Operand| match self.module.types[arg.ty.ir] {
            TypeData::Texture(texture) => Some((texture, *arg)),
            _ => None,
        };
        let Some((texture, image)) = site.args.iter().find_map(as_texture) else {
            return Err(self.no_overload(site, "it takes a texture"));
        };
        let name = self.text(site.name);
        ensure!(
            function.takes(texture),
            image.span,
            "`{name}` does not take a `{}`",
            self.show(image.ty)
        );
        let mut overload = function.overload(texture);
        let is_whole = site.args.len() == overload.params.len();
        let fits = (is_whole
            || overload.ends_optional && site.args.len() + 1 == overload.params.len())
            && site.args.iter().zip(&overload.params).all(|(arg, &param)| self.fits(arg, param));
        if !fits {
            return Err(self.no_overload(site, &self.describe(name, &overload)));
        }
        for (arg, &param) in site.args.iter_mut().zip(&overload.params) {
            *arg = match param {
                Param::Exactly(_, ty) => self.coerce(*arg, ty)?,
                _ => self.concrete(*arg)?,
            };
        }
        if let Op::TextureSample(sample) = &mut overload.op {
            sample.offset = is_whole && overload.ends_optional;
            self.finish_sample(sample, texture, site)?;
        }
        self.perform(overload.op, &site.args, overload.result, site.span)
    }

    fn fits(&self, arg: &Operand, param: Param) -> bool {
        let data = &self.module.types[arg.ty.ir];
        match param {
            Param::Texture => matches!(data, TypeData::Texture(_)),
            Param::Sampler { comparison } => *data == TypeData::Sampler { comparison },
            Param::Exactly(_, ty) => arg.ty.converts_to(ty.into(), &self.module.types),
            Param::Ints(_, lanes) => arg.ty.shape().is_some_and(|(element, count)| {
                count == lanes && matches!(element.concrete().scalar, Scalar::I32 | Scalar::U32)
            }),
        }
    }

    /// Checks the arguments that must be constants. The component becomes part of the operation.
    fn finish_sample(
        &mut self,
        sample: &mut Sample,
        texture: TextureType,
        site: &mut Site,
    ) -> Result<()> {
        if texture.dim == TextureDim::D1
            && (sample.offset || matches!(sample.level, Level::Bias | Level::Gradient))
        {
            self.wgpu_only(site.span, "sampling a 1D texture with an offset, a bias or gradients")?;
        }
        self.module.clamps_bias |= sample.level == Level::Bias;
        if let Some(offset) = site.args.last().filter(|_| sample.offset) {
            let value = offset
                .as_const()
                .ok_or_else(|| invalid(offset.span, "the offset must be a const-expression"))?;
            let lanes = self.pool.scalars(&self.module.types, offset.ty.ir, value);
            let fits = lanes.iter().all(|&bits| (-8..=7).contains(&(bits as i32)));
            ensure!(fits, offset.span, "each component of the offset must be from -8 to 7");
        }
        if site.args[0].ty.is_int() {
            let component = site.args.remove(0);
            let index = component.as_int().and_then(|number| usize::try_from(number).ok());
            sample.gather = index.and_then(|index| Component::ALL.get(index).copied());
            ensure!(
                sample.gather.is_some(),
                component.span,
                "the component must be a const-expression from 0 to 3"
            );
        }
        Ok(())
    }

    #[cold]
    fn describe(&self, name: &str, overload: &Overload) -> String {
        let params = overload.params.iter().map(|&param| match param {
            Param::Texture => "texture".into(),
            Param::Sampler { comparison: false } => "sampler".into(),
            Param::Sampler { comparison: true } => "sampler_comparison".into(),
            Param::Ints(name, 1) => format!("{name}: i32 or u32"),
            Param::Ints(name, lanes) => format!("{name}: vec{lanes}<i32 or u32>"),
            Param::Exactly(name, ty) => format!("{name}: {}", self.show(ty)),
        });
        let params = params.collect::<Vec<String>>().join(", ");
        let last = if overload.ends_optional { ", where the last may be left out" } else { "" };
        format!("for this texture it is `{name}({params})`{last}")
    }
}
