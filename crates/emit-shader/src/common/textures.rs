//! The operands of texture operations, by their roles.

use ir_core::{Level, OrInternal, Sample, Scalar, TextureType, Type, TypeData};
use ir_source::text::Text;
use ir_source::tree::Expr;

use super::{Language, Operand, Writer, call, is_early};
use crate::Result;

/// The operands of a sample after its texture and its sampler, as `float` or `int`.
pub struct SampleOperands {
    pub coordinate: Operand,
    pub layer: Option<Operand>,
    pub reference: Option<Operand>,
    /// A level, a bias or two gradients.
    pub level: Vec<Operand>,
    pub offset: Option<Operand>,
}

impl<L: Language> Writer<'_, L> {
    pub fn as_texture(&self, ty: Type) -> Result<TextureType> {
        let found = if let TypeData::Texture(texture) = self.module.types[ty] {
            Some(texture)
        } else {
            None
        };
        found.or_internal("a texture is none")
    }

    pub fn sample_operands(&mut self, kind: Sample, args: &[Expr]) -> Result<SampleOperands> {
        let (texture, mut rest) = (self.as_texture(args[0].ty)?, args[2..].iter());
        let levels = match kind.level {
            Level::Auto | Level::Zero => 0,
            Level::Exact | Level::Bias => 1,
            Level::Gradient => 2,
        };
        if kind.offset && kind.gather.is_none() && !args.last().is_some_and(is_early) {
            return Err(self.unsayable("a sample at an offset that is no constant"));
        }
        let mut take = |count: usize, scalar| {
            rest.by_ref()
                .take(count)
                .map(|it| self.converted(it, scalar))
                .collect::<Result<Vec<_>>>()
        };
        Ok(SampleOperands {
            coordinate: take(1, Scalar::F32)?.remove(0),
            layer: take(texture.arrayed.into(), Scalar::F32)?.pop(),
            reference: take(kind.compare.into(), Scalar::F32)?.pop(),
            level: take(levels, Scalar::F32)?,
            offset: take(kind.offset.into(), Scalar::I32)?.pop(),
        })
    }

    /// One vector of all their lanes, which have one scalar.
    pub fn joined(&mut self, mut parts: Vec<Operand>) -> Result<Operand> {
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let lanes = parts.iter().filter_map(|it| it.ty.shape()).map(|it| it.1).sum();
        let ty = Type::vector(self.shape(parts[0].ty)?.0, lanes);
        let texts: Vec<Text> = parts.into_iter().map(|it| it.text).collect();
        Ok(Operand::new(call(&self.type_name(ty)?, &texts), ty))
    }

    /// The coordinate and any layer of a texel, as `int`, and the operands after them.
    pub fn texel_operands<'e>(&mut self, args: &'e [Expr]) -> Result<(Vec<Operand>, &'e [Expr])> {
        let (place, rest) =
            args[1..].split_at(1 + usize::from(self.as_texture(args[0].ty)?.arrayed));
        Ok((place.iter().map(|it| self.converted(it, Scalar::I32)).collect::<Result<_>>()?, rest))
    }

    /// A level or a sample as `int`, which is the first if none is given.
    pub fn level_or_first(&mut self, given: Option<&Expr>) -> Result<Operand> {
        given.map_or(Ok(Operand::new(Text::leaf("0"), Type::I32)), |it| {
            self.converted(it, Scalar::I32)
        })
    }

    /// Keeps a coordinate half a texel away from the edges of a texture of this size.
    pub fn clamped_to_edge(&mut self, coordinate: Operand, size: Operand) -> Result<Operand> {
        let (ty, template) =
            (coordinate.ty, "$T margin = 0.5f / $T(b);\nreturn clamp(a, margin, 1.0f - margin);");
        Ok(Operand::new(self.helper("off_the_edge", ty, &[coordinate, size], template)?, ty))
    }
}
