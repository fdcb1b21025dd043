//! Packing small numbers into a word, and unpacking them, by WGSL's formulas.

use ir_core::Op;
use ir_core::Scalar::{self, F16, F32, I8, I16, I32, U8, U16};
use smallvec::smallvec;

use super::{Bits, Operand, float};

pub fn apply(op: Op, operands: &[Operand]) -> Option<Bits> {
    let lanes = &operands.first()?.bits;
    Some(match op {
        Op::Pack4x8Snorm => pack(lanes, I8, normalize),
        Op::Pack4x8Unorm => pack(lanes, U8, normalize),
        Op::Pack2x16Snorm => pack(lanes, I16, normalize),
        Op::Pack2x16Unorm => pack(lanes, U16, normalize),
        Op::Pack2x16Float => pack(lanes, F16, |_, bits| F16.float_bits(F32.float_value(bits))),
        Op::Pack4xI8 | Op::Pack4xU8 => pack(lanes, U8, |_, bits| bits),
        Op::Pack4xI8Clamp => pack(lanes, I8, |_, bits| I32.int_value(bits).clamp(-128, 127) as u64),
        Op::Pack4xU8Clamp => pack(lanes, U8, |_, bits| bits.min(255)),
        Op::Unpack4x8Snorm => unpack(lanes[0], I8, denormalize),
        Op::Unpack4x8Unorm => unpack(lanes[0], U8, denormalize),
        Op::Unpack2x16Snorm => unpack(lanes[0], I16, denormalize),
        Op::Unpack2x16Unorm => unpack(lanes[0], U16, denormalize),
        Op::Unpack2x16Float => {
            unpack(lanes[0], F16, |_, bits| F32.float_bits(F16.float_value(bits)))
        }
        Op::Unpack4xI8 => unpack(lanes[0], I8, widen),
        Op::Unpack4xU8 => unpack(lanes[0], U8, widen),
        Op::Dot4I8Packed | Op::Dot4U8Packed => {
            let part = if op == Op::Dot4I8Packed { I8 } else { U8 };
            let [a, b] = [lanes[0], operands[1].bits[0]].map(|word| unpack(word, part, widen));
            let sum = a.iter().zip(b).fold(0u64, |sum, (a, b)| sum.wrapping_add(a * b));
            smallvec![sum & I32.mask()]
        }
        _ => return None,
    })
}

fn pack(lanes: &[u64], part: Scalar, narrow: fn(Scalar, u64) -> u64) -> Bits {
    smallvec![
        lanes.iter().rfold(0, |word, &bits| word << part.bits() | narrow(part, bits) & part.mask())
    ]
}

fn unpack(word: u64, part: Scalar, widen: fn(Scalar, u64) -> u64) -> Bits {
    (0..32).step_by(part.bits() as usize).map(|at| widen(part, word >> at & part.mask())).collect()
}

fn widen(part: Scalar, bits: u64) -> u64 {
    part.int_value(bits) as u64 & I32.mask()
}

/// The integer that stands for 1.0.
fn scale(part: Scalar) -> f64 {
    (part.mask() >> u32::from(part.is_signed())) as f64
}

fn normalize(part: Scalar, bits: u64) -> u64 {
    let value = float::clamp(F32.float_value(bits), if part.is_signed() { -1.0 } else { 0.0 }, 1.0);
    (0.5 + float::round(F32, scale(part) * value)).floor() as i64 as u64
}

fn denormalize(part: Scalar, bits: u64) -> u64 {
    F32.float_bits((part.int_value(bits) as f64 / scale(part)).max(-1.0))
}
