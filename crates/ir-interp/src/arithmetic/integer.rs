//! Integers and truth values, one lane at a time.

use ir_core::{Op, Scalar};

/// The result, which the caller cuts to its width.
#[inline]
pub fn lane(op: Op, scalar: Scalar, bits: [u64; 4]) -> Option<u64> {
    let [a, b, c] = [bits[0], bits[1], bits[2]].map(|bits| scalar.int_value(bits));
    let (width, count) = (scalar.bits(), bits[1] % u64::from(scalar.bits()));
    let value = match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a.wrapping_mul(b),
        Op::MulHigh => a.wrapping_mul(b) >> width,
        // `MIN / -1` fits here, and is `MIN` again once it is cut.
        Op::Div => a.checked_div(b).unwrap_or(a),
        Op::Rem => a.checked_rem(b).unwrap_or(0),
        Op::Neg => -a,
        Op::Not => !a,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::Shr => a >> count,
        Op::Eq => (a == b).into(),
        Op::Ne => (a != b).into(),
        Op::Lt => (a < b).into(),
        Op::Le => (a <= b).into(),
        Op::Gt => (a > b).into(),
        Op::Ge => (a >= b).into(),
        Op::Abs => a.abs(),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Clamp => a.max(b).min(c),
        Op::Sign => a.signum(),
        Op::CountOnes => bits[0].count_ones().into(),
        Op::CountLeadingZeros => (bits[0].leading_zeros() - (64 - width)).into(),
        Op::CountTrailingZeros => bits[0].trailing_zeros().min(width).into(),
        Op::FirstLeadingBit => a.max(!a).checked_ilog2().map_or(-1, i128::from),
        Op::FirstTrailingBit if a == 0 => -1,
        Op::FirstTrailingBit => a.trailing_zeros().into(),
        Op::ReverseBits => (bits[0].reverse_bits() >> (64 - width)).into(),
        Op::ExtractBits => match bit_field(width, bits[1], bits[2]) {
            (_, 0) => 0,
            (offset, count) if scalar.is_signed() => a << (128 - offset - count) >> (128 - count),
            (offset, count) => a >> offset & ((1 << count) - 1),
        },
        Op::InsertBits => {
            let (offset, count) = bit_field(width, bits[2], bits[3]);
            let mask = ((1 << count) - 1) << offset;
            a & !mask | b << offset & mask
        }
        _ => return None,
    };
    Some(value as u64)
}

/// The offset and count, cut down to fit.
fn bit_field(width: u32, offset: u64, count: u64) -> (u64, u64) {
    let offset = offset.min(width.into());
    (offset, count.min(u64::from(width) - offset))
}
