//! What each pure operation computes, on the bits of scalars. `None` means no such operation.

mod float;
mod geometry;
mod integer;
mod packing;

use ir_core::{Op, Scalar};
use smallvec::{SmallVec, smallvec};

use crate::buffer::join_bytes;
use crate::state::Lane;

type Bits = SmallVec<[u64; 4]>;

/// A whole scalar, vector or matrix.
pub(crate) struct Operand {
    pub scalar: Scalar,
    /// Set for a matrix, whose columns follow one another in `bits`.
    pub rows: Option<usize>,
    pub bits: Bits,
}

/// One lane of result number `which`, whose scalar type is `to`.
#[inline]
pub(crate) fn lane(op: Op, operands: &[(Scalar, Lane)], to: Scalar, which: usize) -> Option<Lane> {
    let (scalar, first) = operands[0];
    if op == Op::Select && first.defined {
        return Some(operands[if first.bits != 0 { 1 } else { 2 }].1);
    }
    if let Some(&(_, undefined)) = operands.iter().find(|operand| !operand.1.defined) {
        let decides = |bits| operands.iter().any(|operand| operand.1.known() == Some(bits));
        return Some(match op {
            Op::And if decides(0) => Lane::ZERO,
            Op::Or if decides(scalar.mask()) => Lane::of(scalar.mask()),
            _ => undefined,
        });
    }
    let bits = [0, 1, 2, 3].map(|index| operands.get(index).map_or(0, |operand| operand.1.bits));
    let result = match op {
        Op::Convert | Op::RoundToF16 => convert(scalar, first.bits, to),
        Op::Ldexp => float::ldexp(scalar, first.bits, operands[1].0.int_value(bits[1])),
        Op::Modf | Op::Frexp => float::split(op, scalar, first.bits)[which],
        _ if scalar.is_float() => float::lane(op, scalar, bits)?,
        _ => integer::lane(op, scalar, bits)?,
    };
    Some(Lane::of(result & to.mask()))
}

/// An operation on two scalars of one type.
pub(crate) fn combine(op: Op, scalar: Scalar, a: Lane, b: Lane) -> Option<Lane> {
    lane(op, &[(scalar, a), (scalar, b)], scalar, 0)
}

/// An operation in which lanes meet.
pub(crate) fn whole(op: Op, operands: &[Operand], to: Scalar) -> Option<Bits> {
    let first = operands.first()?;
    let ballot = || first.bits.iter().rfold(0u128, |all, &word| all << 32 | u128::from(word));
    let single = match op {
        Op::All => first.bits.iter().all(|&bits| bits != 0).into(),
        Op::Any => first.bits.iter().any(|&bits| bits != 0).into(),
        Op::SubgroupBallotFirst if ballot() != 0 => ballot().trailing_zeros().into(),
        Op::SubgroupBallotLast if ballot() != 0 => ballot().ilog2().into(),
        Op::SubgroupBallotFirst | Op::SubgroupBallotLast => u64::MAX,
        Op::Dot if to.is_int() => {
            let products =
                first.bits.iter().zip(&operands[1].bits).map(|(a, &b)| a.wrapping_mul(b));
            products.fold(0, u64::wrapping_add)
        }
        Op::Bitcast => return Some(bitcast(first, to)),
        _ => return packing::apply(op, operands).or_else(|| geometry::apply(op, operands)),
    };
    Some(smallvec![single & to.mask()])
}

/// Whether the result tells one NaN from another.
pub(crate) fn exposes_nan(op: Op, operands: &[Operand]) -> bool {
    let has_nan = |Operand { scalar, bits, .. }: &Operand| {
        scalar.is_float() && bits.iter().any(|&bits| scalar.float_value(bits).is_nan())
    };
    matches!(op, Op::Bitcast | Op::Pack2x16Float) && operands.iter().any(has_nan)
}

fn bitcast(from: &Operand, to: Scalar) -> Bits {
    let size = from.scalar.size() as usize;
    let bytes = from.bits.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size));
    let bytes: SmallVec<[u8; 32]> = bytes.collect();
    bytes.chunks(to.size() as usize).map(join_bytes).collect()
}

fn convert(from: Scalar, bits: u64, to: Scalar) -> u64 {
    if from == to {
        return bits;
    }
    if from.is_float() {
        let value = from.float_value(bits);
        return match to {
            Scalar::Bool => (value != 0.0).into(),
            _ if to.is_float() => to.float_bits(value),
            _ => float_to_int(from, value, to) as u64,
        };
    }
    let value = from.int_value(bits);
    match to {
        Scalar::Bool => (value != 0).into(),
        // Going through f64 would round twice.
        Scalar::F32 => (value as f32).to_bits().into(),
        _ if to.is_float() => to.float_bits(value as f64),
        _ => value as u64,
    }
}

fn float_to_int(from: Scalar, value: f64, to: Scalar) -> i128 {
    let (digits, largest_float) = match from {
        Scalar::F16 => (11, 65504),
        Scalar::F32 => (f32::MANTISSA_DIGITS, i128::MAX),
        _ => (f64::MANTISSA_DIGITS, i128::MAX),
    };
    let magnitude = to.bits() - u32::from(to.is_signed());
    let highest = (1 << magnitude) - (1 << magnitude.saturating_sub(digits));
    let lowest = if to.is_signed() { -(1 << magnitude) } else { 0 };
    (value as i128).clamp(i128::max(lowest, -largest_float), i128::min(highest, largest_float))
}
