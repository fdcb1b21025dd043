//! Bytes into a word and out of one, their products, and signed norms out of a word.

use ir_builder::Builder;
use ir_core::{Diagnostic, Op, Scalar, Type, Value};

use crate::support::with_number;

pub fn is_packing(op: Op) -> bool {
    use Op::*;
    matches!(op, Pack4xU8 | Pack4xU8Clamp | Pack4xI8 | Pack4xI8Clamp | Unpack4xU8 | Unpack4xI8)
        || matches!(op, Dot4I8Packed | Dot4U8Packed | Unpack4x8Snorm | Unpack2x16Snorm)
}

pub fn write_out(b: &mut Builder<'_>, op: Op, args: &[Value]) -> Result<Value, Diagnostic> {
    let is_signed = matches!(op, Op::Unpack4xI8 | Op::Dot4I8Packed);
    let scalar = if is_signed { Scalar::I32 } else { Scalar::U32 };
    match op {
        Op::Unpack4x8Snorm => unpack_snorm(b, args[0], 4),
        Op::Unpack2x16Snorm => unpack_snorm(b, args[0], 2),
        Op::Unpack4xU8 | Op::Unpack4xI8 => unpack(b, args[0], scalar, 4),
        Op::Dot4I8Packed | Op::Dot4U8Packed => {
            let mut sum = b.zero(Type::scalar(scalar));
            for lane in 0..4 {
                let bytes =
                    [field(b, args[0], scalar, lane, 4)?, field(b, args[1], scalar, lane, 4)?];
                let product = b.op(Op::Mul, &bytes)?;
                sum = if lane == 0 { product } else { b.op(Op::Add, &[sum, product])? };
            }
            Ok(sum)
        }
        Op::Pack4xU8Clamp => with_number(b, Op::Min, args[0], 255.0).and_then(|it| pack(b, it)),
        Op::Pack4xI8Clamp => {
            let raised = with_number(b, Op::Max, args[0], -128.0)?;
            with_number(b, Op::Min, raised, 127.0).and_then(|bytes| pack_low_bytes(b, bytes))
        }
        _ => pack_low_bytes(b, args[0]),
    }
}

fn pack_low_bytes(b: &mut Builder<'_>, lanes: Value) -> Result<Value, Diagnostic> {
    let lanes = b.convert(lanes, Type::vector(Scalar::U32, 4))?;
    with_number(b, Op::And, lanes, 255.0).and_then(|bytes| pack(b, bytes))
}

fn pack(b: &mut Builder<'_>, bytes: Value) -> Result<Value, Diagnostic> {
    let mut word = b.part(bytes, 0)?;
    for lane in 1..4 {
        let byte = b.part(bytes, lane)?;
        let placed = with_number(b, Op::Shl, byte, (8 * lane).into())?;
        word = b.op(Op::Or, &[word, placed])?;
    }
    Ok(word)
}

/// One of so many equal parts of a word, extended by the sign of `scalar`.
fn field(
    b: &mut Builder<'_>,
    word: Value,
    scalar: Scalar,
    lane: u32,
    lanes: u32,
) -> Result<Value, Diagnostic> {
    let width = 32 / lanes;
    let at_top = match 32 - width * (lane + 1) {
        0 => word,
        above => with_number(b, Op::Shl, word, above.into())?,
    };
    let at_top = b.convert(at_top, Type::scalar(scalar))?;
    with_number(b, Op::Shr, at_top, (32 - width).into())
}

fn unpack(
    b: &mut Builder<'_>,
    word: Value,
    scalar: Scalar,
    lanes: u32,
) -> Result<Value, Diagnostic> {
    let parts = (0..lanes).map(|lane| field(b, word, scalar, lane, lanes));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    b.typed(Op::Construct, &parts, Type::vector(scalar, lanes))
}

fn unpack_snorm(b: &mut Builder<'_>, word: Value, lanes: u32) -> Result<Value, Diagnostic> {
    let parts = unpack(b, word, Scalar::I32, lanes)?;
    let parts = b.convert(parts, Type::vector(Scalar::F32, lanes))?;
    let scaled = with_number(b, Op::Div, parts, ((1 << (32 / lanes - 1)) - 1).into())?;
    // The lowest integer lies below the one that stands for -1.
    with_number(b, Op::Max, scaled, -1.0)
}
