//! Operations on one lane of integers or truth values.

use ir_core::{Op, Scalar};

use super::Evaluated;
use crate::ty::Element;

/// The operands come as numbers; those that `op` does not have are ignored.
pub fn lane(op: Op, element: Element, [a, b, c, d]: [i128; 4]) -> Evaluated<u64> {
    let scalar = element.scalar;
    let (width, bits) = (scalar.bits(), a as u64 & scalar.mask());
    let leading_zeros = |bits: u64| bits.leading_zeros() - (64 - width);
    let field = |offset: i128, count: i128| ((1i128 << count) - 1) << offset;
    let exact = match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a.wrapping_mul(b),
        Op::Div | Op::Rem if !fits(scalar, a / b) => return Err(overflow(a / b, element)),
        Op::Div => a / b,
        Op::Rem => a % b,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => return Ok(!bits & scalar.mask()),
        // The lowest integer is its own negation.
        Op::Neg => return Ok(-a as u64 & scalar.mask()),
        Op::Abs => return Ok(a.unsigned_abs() as u64),
        Op::Shl if a != 0 && (b >= 64 || !fits(scalar, a << b)) => {
            return Err(format!("{a} << {b} cannot be represented as `{element}`"));
        }
        Op::Shl => a << b.min(64),
        Op::Shr => a >> b.min(64),
        Op::Eq => (a == b).into(),
        Op::Ne => (a != b).into(),
        Op::Lt => (a < b).into(),
        Op::Le => (a <= b).into(),
        Op::Gt => (a > b).into(),
        Op::Ge => (a >= b).into(),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Clamp => a.max(b).min(c),
        Op::Sign => a.signum(),
        Op::CountOnes => bits.count_ones().into(),
        Op::CountLeadingZeros => leading_zeros(bits).into(),
        Op::CountTrailingZeros => bits.trailing_zeros().min(width).into(),
        Op::FirstLeadingBit => {
            let significant = if a < 0 { !a } else { a };
            i128::from(width) - 1 - i128::from(leading_zeros(significant as u64))
        }
        Op::FirstTrailingBit if bits == 0 => -1,
        Op::FirstTrailingBit => bits.trailing_zeros().into(),
        Op::ReverseBits => (bits.reverse_bits() >> (64 - width)).into(),
        Op::ExtractBits => {
            let taken = (a & field(b, c)) >> b;
            let is_negative = scalar.is_signed() && c > 0 && taken >> (c - 1) != 0;
            if is_negative { taken - (1 << c) } else { taken }
        }
        Op::InsertBits => a & !field(c, d) | b.wrapping_shl(c as u32) & field(c, d),
        _ => return Err(format!("`{op}` cannot be evaluated on `{element}`")),
    };
    if element.is_abstract && !fits(scalar, exact) {
        return Err(overflow(exact, element));
    }
    Ok(exact as u64 & scalar.mask())
}

fn fits(scalar: Scalar, value: i128) -> bool {
    scalar.int_value(value as u64 & scalar.mask()) == value
}

fn overflow(value: i128, element: Element) -> String {
    format!("the result, {value}, cannot be represented as `{element}`")
}
