//! Writes the operations that have no effects, with the IR's meaning at the edges.

use ir_analysis::operands::convertible_range;
use ir_core::{Op, Scalar, Type};

use super::early::{Operand, Phase, surely_both};
use super::expression::LANES;
use super::{Result, Writer};
use ir_source::text::{Form, Operator};

/// The operator that WGSL has for an operation on these scalars.
pub(super) fn operator(op: Op, of_bools: bool) -> Option<Operator> {
    if op == Op::Xor && of_bools { Some("!=") } else { ir_source::text::operator(op) }
}

/// The built-in function that is an operation, with the operands in the same order.
fn function(op: Op) -> Option<&'static str> {
    use Op::*;
    Some(match op {
        All | Any | Abs | Min | Max | Clamp | Sign | Saturate | Ceil | Floor | Round | Trunc
        | Fract | Sqrt | Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh
        | Asinh | Acosh | Atanh | Exp | Exp2 | Log | Log2 | Pow | Radians | Degrees | Fma
        | Step | Smoothstep | Mix | Ldexp | Modf | Frexp | Dot | Cross | Length | Distance
        | Normalize | Reflect | Refract | Transpose | Determinant | Pack4x8Snorm | Pack4x8Unorm
        | Pack2x16Snorm | Pack2x16Unorm | Pack2x16Float | Unpack4x8Snorm | Unpack4x8Unorm
        | Unpack2x16Snorm | Unpack2x16Unorm | Unpack2x16Float => op.name(),
        InverseSqrt => "inverseSqrt",
        QuantizeToF16 => "quantizeToF16",
        CountOnes => "countOneBits",
        CountLeadingZeros => "countLeadingZeros",
        CountTrailingZeros => "countTrailingZeros",
        FirstLeadingBit => "firstLeadingBit",
        FirstTrailingBit => "firstTrailingBit",
        ReverseBits => "reverseBits",
        ExtractBits => "extractBits",
        InsertBits => "insertBits",
        FaceForward => "faceForward",
        Pack4xI8 => "pack4xI8",
        Pack4xU8 => "pack4xU8",
        Pack4xI8Clamp => "pack4xI8Clamp",
        Pack4xU8Clamp => "pack4xU8Clamp",
        Unpack4xI8 => "unpack4xI8",
        Unpack4xU8 => "unpack4xU8",
        Dot4I8Packed => "dot4I8Packed",
        Dot4U8Packed => "dot4U8Packed",
        ArrayLength => "arrayLength",
        _ => return None,
    })
}

impl Writer<'_> {
    pub(super) fn pure_operation(
        &mut self,
        op: Op,
        ty: Type,
        mut operands: Vec<Operand>,
    ) -> Result<Operand> {
        let from = operands.first().map_or(ty, |first| first.ty);
        if matches!(op, Op::Convert | Op::Bitcast | Op::All | Op::Any) && from == ty {
            return Ok(operands.swap_remove(0));
        }
        if operator(op, false).is_some() {
            let (left, right) = self.sides(op, ty, operands)?;
            return Ok(self.binary(op, ty, left, right));
        }
        self.check_overload(op, ty, &operands)?;
        match op {
            Op::Refract if ty.as_scalar().is_some() => return self.refract_scalars(ty, operands),
            Op::Convert if self.stops_too_late(from, ty) => {
                let [_, high] = convertible_range(Scalar::F16, Scalar::I16);
                operands.push(self.splat_of_bits(from, Scalar::F16.float_bits(high))?);
                operands = vec![self.pure_operation(Op::Min, from, operands)?];
            }
            Op::IsNan | Op::IsInf => return self.float_class(op, ty, operands),
            Op::Outer => return self.outer_product(ty, operands),
            Op::Ldexp => operands[1] = self.convert_lanes(operands[1].clone(), Scalar::I32)?,
            _ => {}
        }
        self.defer_what_could_fail(op, ty, &mut operands)?;
        let scalar = from.shape().map(|(scalar, _)| scalar);
        Ok(match op {
            Op::Construct => self.construct(ty, operands)?,
            Op::Swizzle(picked) => {
                let letters = picked.lanes().iter().map(|&lane| LANES[usize::from(lane)]);
                operands
                    .swap_remove(0)
                    .followed_by(&format!(".{}", letters.collect::<String>()), ty)
            }
            Op::Neg => operands.swap_remove(0).unary('-', ty),
            Op::Not if scalar == Some(Scalar::Bool) => operands.swap_remove(0).unary('!', ty),
            Op::Not => operands.swap_remove(0).unary('~', ty),
            Op::Select => self.select(ty, operands),
            Op::Convert => self.convert(operands.swap_remove(0), ty)?,
            Op::Bitcast => self.bitcast(operands.swap_remove(0), ty)?,
            // Bounds that are seen to be the wrong way round are an error.
            Op::Clamp if !surely_both(&operands[1..], |low, high| low <= high) => {
                let high = operands.swap_remove(2);
                let raised = self.built_in("max", ty, &operands);
                self.built_in("min", ty, &[raised, high])
            }
            Op::QuantizeToF16 if scalar != Some(Scalar::F32) => {
                return Err(self.unsayable("`quantize_to_f16` of anything but `f32`"));
            }
            _ if let Some(name) = function(op) => self.built_in(name, ty, &operands),
            _ => self.intrinsic(op, ty, operands)?,
        })
    }

    /// WGSL has it only for vectors.
    fn refract_scalars(&mut self, ty: Type, mut operands: Vec<Operand>) -> Result<Operand> {
        let scalar = self.shape(ty)?.0;
        let (pair, zero) = (Type::vector(scalar, 2), self.literal(scalar, 0)?);
        for operand in &mut operands[..2] {
            *operand = self.construct(pair, vec![operand.clone(), zero.clone()])?;
        }
        Ok(self.pure_operation(Op::Refract, pair, operands)?.followed_by(".x", ty))
    }

    /// naga stops an `f16` at the largest `i16`, which no `f16` holds.
    fn stops_too_late(&self, from: Type, to: Type) -> bool {
        matches!(from.shape().zip(to.shape()), Some(((Scalar::F16, _), (Scalar::I16, _))))
    }

    /// The two sides of an operator, as they must be written.
    pub(super) fn sides(
        &mut self,
        op: Op,
        ty: Type,
        mut sides: Vec<Operand>,
    ) -> Result<(Operand, Operand)> {
        if matches!(op, Op::Shl | Op::Shr) {
            sides[1] = self.shift_count(sides[1].clone(), self.shape(ty)?.0)?;
        }
        self.defer_what_could_fail(op, ty, &mut sides)?;
        let (mut right, mut left) = (sides.swap_remove(1), sides.swap_remove(0));
        match op {
            Op::And | Op::Or | Op::Xor => (left, right) = (left.into_mask(), right.into_mask()),
            // Arithmetic with a vector repeats a scalar anyway.
            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem if left.ty == right.ty => {
                if left.is_early() {
                    left = if right.is_early() { left } else { without_splat(left) };
                } else {
                    right = without_splat(right);
                }
            }
            _ => {}
        }
        Ok((left, right))
    }

    /// On booleans `&&` reads better than `&`, but it takes no vectors and may skip its right side.
    fn binary(&self, op: Op, ty: Type, left: Operand, right: Operand) -> Operand {
        // naga reads `&&` as a branch, which is not worth it where `&` needs no parentheses.
        let is_plain =
            [&left, &right].iter().all(|side| !matches!(side.text.form, Form::Binary(_)));
        let may_skip = ty == Type::BOOL && !right.must_run && !self.at_module_scope && !is_plain;
        let of_bools = left.ty.shape().is_some_and(|(scalar, _)| scalar == Scalar::Bool);
        let symbol = match op {
            Op::And if may_skip => "&&",
            Op::Or if may_skip => "||",
            _ => operator(op, of_bools).unwrap_or_default(),
        };
        Operand::binary(left, symbol, right, ty)
    }

    /// A choice between a boolean and `true` or `false` is a logical operator.
    fn select(&mut self, ty: Type, mut operands: Vec<Operand>) -> Operand {
        operands.reverse();
        let (op, is_negated, other) = match [0, 1].map(|index| operands[index].text.code.as_str()) {
            ["false", _] => (Op::And, false, 1),
            ["true", _] => (Op::Or, true, 1),
            [_, "true"] => (Op::Or, false, 0),
            [_, "false"] => (Op::And, true, 0),
            _ => return self.built_in("select", ty, &operands),
        };
        let condition = operands.swap_remove(2);
        let condition = if is_negated { condition.unary('!', ty) } else { condition };
        self.binary(op, ty, condition, operands.swap_remove(other))
    }

    /// A count as WGSL wants it: unsigned, and below the width if it is found early.
    fn shift_count(&mut self, count: Operand, shifted: Scalar) -> Result<Operand> {
        let (width, lanes) = (shifted.bits(), self.shape(count.ty)?.1);
        let ty = Type::vector(Scalar::U32, lanes);
        let is_fit = |count: &Operand| count.surely(|bits| (0.0..width.into()).contains(&bits));
        if let Some(numbers) = count.numbers().filter(|_| count.ty != ty || !is_fit(&count)) {
            let wrapped = numbers.iter().map(|bits| bits.rem_euclid(width.into()) as u64);
            let mut lanes =
                wrapped.map(|bits| self.literal(Scalar::U32, bits)).collect::<Result<Vec<_>>>()?;
            return if lanes.len() == 1 { Ok(lanes.remove(0)) } else { self.construct(ty, lanes) };
        }
        let count = self.convert_lanes(count, Scalar::U32)?;
        if is_fit(&count) || self.at_module_scope {
            return Ok(count);
        }
        Ok(Operand::binary(count, "&", self.splat_of_bits(ty, (width - 1).into())?, ty))
    }

    fn convert(&mut self, mut operand: Operand, to: Type) -> Result<Operand> {
        let name = self.type_name(to)?;
        if let Some(((old, lanes), (new, _))) = operand.ty.shape().zip(to.shape())
            && old.is_int()
            && new.is_int()
            && old.size() < new.size()
            && old.is_signed() != new.is_signed()
            && let Some(wide) = Scalar::int(new.size(), old.is_signed())
        {
            // naga's SPIR-V widens by the sign of the new type.
            let wide = Type::vector(wide, lanes);
            operand = Operand::call(&self.type_name(wide)?, wide, &[operand]);
        }
        if self.type_name(operand.ty)? == name {
            return Ok(Operand { ty: to, ..operand });
        }
        Ok(Operand::call(&name, to, &[operand]))
    }

    fn bitcast(&mut self, operand: Operand, to: Type) -> Result<Operand> {
        let sizes = [self.shape(operand.ty)?.0.size(), self.shape(to)?.0.size()];
        if sizes[0] != sizes[1] && sizes.contains(&8) {
            return self.bitcast_by_words(operand, to);
        }
        self.reinterpret(operand, to)
    }

    pub(super) fn reinterpret(&mut self, operand: Operand, to: Type) -> Result<Operand> {
        if operand.ty == to {
            return Ok(operand);
        }
        let name = format!("{}<{}>", self.word("bitcast"), self.type_name(to)?);
        Ok(Operand::call(&name, to, &[operand]))
    }
}

/// The literal that a constant vector repeats, or the operand as it is.
fn without_splat(operand: Operand) -> Operand {
    let arguments = operand.text.code.strip_prefix("vec").and_then(|rest| rest.split_once('('));
    let only = arguments
        .and_then(|(_, rest)| rest.strip_suffix(')'))
        .filter(|it| !it.contains([',', '(']));
    match (only, operand.ty.shape()) {
        (Some(literal), Some((scalar, _)))
            if operand.numbers().is_some()
                && literal.starts_with(|c: char| c == '-' || c.is_ascii_digit()) =>
        {
            Operand::leaf(literal, Type::scalar(scalar), Phase::Constant)
        }
        _ => operand,
    }
}
