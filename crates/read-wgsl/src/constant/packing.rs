//! Operations that pack lanes into a word, unpack them, or read bits as another type.

use ir_core::{Op, Scalar};

use super::{Evaluated, Scalars, narrow_float};

/// The result, or `None` if `op` is not one of these.
pub fn evaluate(op: Op, a: &[u64], b: &[u64]) -> Option<Evaluated<Scalars>> {
    let float = |bits: u64| Scalar::F32.float_value(bits);
    let normalized = |low: f64, scale: f64| {
        pack(a, |lane| Ok(libm::floor(0.5 + scale * float(lane).clamp(low, 1.0)) as i64 as u64))
    };
    let fraction = |scalar: Scalar, scale: f64| {
        unpack(a[0], scalar, |lane| {
            Ok(Scalar::F32.float_bits((scalar.int_value(lane) as f64 / scale).max(-1.0)))
        })
    };
    let dot = |scalar: Scalar| {
        let byte = |word: u64, index: u32| scalar.int_value(word >> (8 * index) & 0xff);
        let sum: i128 = (0..4).map(|index| byte(a[0], index) * byte(b[0], index)).sum();
        Ok(smallvec::smallvec![u64::from(sum as u32)])
    };
    Some(match op {
        Op::Pack4x8Snorm => normalized(-1.0, 127.0),
        Op::Pack4x8Unorm => normalized(0.0, 255.0),
        Op::Pack2x16Snorm => normalized(-1.0, 32_767.0),
        Op::Pack2x16Unorm => normalized(0.0, 65_535.0),
        Op::Pack2x16Float => pack(a, |lane| {
            narrow_float(float(lane), Scalar::F16, true)
                .ok_or_else(|| format!("{:?} cannot be represented as `f16`", float(lane)))
        }),
        Op::Pack4xI8 | Op::Pack4xU8 => pack(a, Ok),
        Op::Pack4xI8Clamp => pack(a, |lane| Ok((lane as i32).clamp(-128, 127) as u64)),
        Op::Pack4xU8Clamp => pack(a, |lane| Ok(lane.min(255))),
        Op::Unpack4x8Snorm => fraction(Scalar::I8, 127.0),
        Op::Unpack4x8Unorm => fraction(Scalar::U8, 255.0),
        Op::Unpack2x16Snorm => fraction(Scalar::I16, 32_767.0),
        Op::Unpack2x16Unorm => fraction(Scalar::U16, 65_535.0),
        Op::Unpack2x16Float => unpack(a[0], Scalar::F16, |lane| {
            finite(Scalar::F16, lane)
                .map(|lane| Scalar::F32.float_bits(Scalar::F16.float_value(lane)))
        }),
        Op::Unpack4xI8 => unpack(a[0], Scalar::I8, |lane| Ok(u64::from(lane as i8 as u32))),
        Op::Unpack4xU8 => unpack(a[0], Scalar::U8, Ok),
        Op::Dot4I8Packed => dot(Scalar::I8),
        Op::Dot4U8Packed => dot(Scalar::U8),
        _ => return None,
    })
}

fn pack(lanes: &[u64], narrow: impl Fn(u64) -> Evaluated<u64>) -> Evaluated<Scalars> {
    let width = 32 / lanes.len();
    let shift_in = |word: u64, &lane: &u64| Ok(word << width | narrow(lane)? & ((1 << width) - 1));
    lanes.iter().try_rfold(0, shift_in).map(|word| smallvec::smallvec![word])
}

fn unpack(word: u64, lane: Scalar, widen: impl Fn(u64) -> Evaluated<u64>) -> Evaluated<Scalars> {
    (0..32).step_by(lane.bits() as usize).map(|shift| widen(word >> shift & lane.mask())).collect()
}

pub fn bitcast(lanes: &[u64], from: Scalar, to: Scalar) -> Evaluated<Scalars> {
    let bytes_of = |lane: &u64| lane.to_le_bytes().into_iter().take(from.size() as usize);
    let bytes: Vec<u8> = lanes.iter().flat_map(bytes_of).collect();
    let join = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    bytes.chunks(to.size() as usize).map(|lane| finite(to, join(lane))).collect()
}

fn finite(scalar: Scalar, bits: u64) -> Evaluated<u64> {
    if scalar.is_float() && !scalar.float_value(bits).is_finite() {
        return Err(format!("the bits {bits:#x} are no finite `{scalar}`, as a constant must be"));
    }
    Ok(bits)
}
