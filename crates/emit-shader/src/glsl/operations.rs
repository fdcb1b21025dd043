//! The arithmetic that GLSL spells in its own way.

use ir_core::{Guard, Op, Scalar, Type};
use ir_source::text::Text;
use ir_source::tree::Expr;

use super::GlslWriter;
use super::versions::{ES_3_0, ES_3_1, ES_3_2};
use crate::common::{Operand, call};
use crate::{Result, Version};

/// The built-in function for an operation, and the first version of GLSL ES with it. Before that
/// the common code writes it out.
fn function(op: Op) -> Option<(&'static str, Version)> {
    Some(match op {
        Op::Sign | Op::Fract | Op::Mix | Op::Asinh | Op::Acosh | Op::Atanh | Op::Inverse => {
            (op.name(), ES_3_0)
        }
        Op::Round => ("roundEven", ES_3_0),
        Op::InverseSqrt => ("inversesqrt", ES_3_0),
        Op::Atan2 => ("atan", ES_3_0),
        Op::IsNan => ("isnan", ES_3_0),
        Op::IsInf => ("isinf", ES_3_0),
        Op::Outer => ("outerProduct", ES_3_0),
        Op::Pack2x16Float => ("packHalf2x16", ES_3_0),
        Op::Unpack2x16Float => ("unpackHalf2x16", ES_3_0),
        Op::Pack2x16Snorm => ("packSnorm2x16", ES_3_0),
        Op::Pack2x16Unorm => ("packUnorm2x16", ES_3_0),
        Op::Unpack2x16Snorm => ("unpackSnorm2x16", ES_3_0),
        Op::Unpack2x16Unorm => ("unpackUnorm2x16", ES_3_0),
        Op::Pack4x8Snorm => ("packSnorm4x8", ES_3_1),
        Op::Pack4x8Unorm => ("packUnorm4x8", ES_3_1),
        Op::Unpack4x8Snorm => ("unpackSnorm4x8", ES_3_1),
        Op::Unpack4x8Unorm => ("unpackUnorm4x8", ES_3_1),
        Op::Fma => ("fma", ES_3_2),
        _ => return None,
    })
}

fn is_transcendental(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh
    ) || matches!(op, Exp | Exp2 | Log | Log2 | Pow | Radians | Degrees)
}

impl GlslWriter<'_> {
    pub(super) fn operation(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Option<Text>> {
        let scalar = ty.shape().map(|(scalar, _)| scalar);
        if scalar == Some(Scalar::F64) && is_transcendental(op) {
            return Err(self.unsayable(format_args!("`{op}` of `f64`")));
        }
        Ok(Some(match op {
            _ if let Some((name, _)) = function(op).filter(|&(_, first)| self.has(first)) => {
                call(name, &self.texts(args)?)
            }
            Op::Fma => {
                let texts = self.texts(args)?;
                Text::binary(&Text::binary(&texts[0], "*", &texts[1]), "+", &texts[2])
            }
            Op::Saturate => {
                let lane = Type::scalar(self.shape(ty)?.0);
                call(
                    "clamp",
                    &[self.expression(&args[0])?, self.number(lane, 0)?, self.number(lane, 1)?],
                )
            }
            Op::Select
                if args[0].ty != Type::BOOL
                    && (self.has(ES_3_1) || scalar == Some(Scalar::F32)) =>
            {
                let texts = self.texts(args)?;
                Text::call("mix", texts.iter().rev())
            }
            Op::Ldexp if self.has(ES_3_1) => call(
                "ldexp",
                &[self.expression(&args[0])?, self.converted(&args[1], Scalar::I32)?.text],
            ),
            Op::QuantizeToF16 => {
                let operands = self.operands(args)?;
                self.lanewise(
                    op.name(),
                    ty,
                    &operands,
                    "return $T(unpackHalf2x16(packHalf2x16(vec2(a, 0.0))).x);",
                )?
            }
            Op::ArrayLength => call("uint", &[self.expression(&args[0])?.followed_by(".length()")]),
            Op::CountOnes
            | Op::CountLeadingZeros
            | Op::CountTrailingZeros
            | Op::FirstLeadingBit
            | Op::FirstTrailingBit
            | Op::ReverseBits => {
                self.needs(ES_3_1, format_args!("`{op}`"))?;
                return self.search_bits(op, ty, &args[0]);
            }
            Op::ExtractBits | Op::InsertBits => return self.bit_field(op, ty, args),
            _ => return Ok(None),
        }))
    }

    /// Those that one call does, on 32 bits.
    fn search_bits(&mut self, op: Op, ty: Type, arg: &Expr) -> Result<Option<Text>> {
        let name = match op {
            _ if self.shape(ty)?.0.size() != 4 => return Ok(None),
            Op::CountOnes => "bitCount",
            Op::FirstLeadingBit => "findMSB",
            Op::FirstTrailingBit => "findLSB",
            Op::ReverseBits => return Ok(Some(call("bitfieldReverse", &[self.expression(arg)?]))),
            _ => return Ok(None),
        };
        let signed =
            Operand::new(call(name, &[self.expression(arg)?]), self.lanes_of(Scalar::I32, ty)?);
        self.cast(signed, ty).map(Some)
    }

    /// GLSL's own function is undefined for a field that does not fit.
    fn bit_field(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Option<Text>> {
        let (values, field) = args.split_at(args.len() - 2);
        let fits = match (self.constant_lanes(&field[0]), self.constant_lanes(&field[1])) {
            (Some(offset), Some(count)) => offset[0] + count[0] <= 32,
            _ => !self.module.guards(Guard::Shifts),
        };
        if !fits || !self.has(ES_3_1) || self.shape(ty)?.0.size() != 4 {
            return Ok(None);
        }
        let mut texts = self.texts(values)?;
        for end in field {
            texts.push(self.converted(end, Scalar::I32)?.text);
        }
        Ok(Some(call(
            if op == Op::ExtractBits { "bitfieldExtract" } else { "bitfieldInsert" },
            &texts,
        )))
    }
}
