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
            let bytes = [unpack(b, args[0], scalar, 4)?, unpack(b, args[1], scalar, 4)?];
            b.op(Op::Dot, &bytes)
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

fn unpack(
    b: &mut Builder<'_>,
    word: Value,
    scalar: Scalar,
    lanes: u32,
) -> Result<Value, Diagnostic> {
    let width = 32 / lanes;
    let word = if scalar.is_signed() { b.typed(Op::Bitcast, &[word], Type::I32)? } else { word };
    let mut parts = Vec::new();
    for lane in 0..lanes {
        let field = [word, b.u32(lane * width), b.u32(width)];
        parts.push(b.op(Op::ExtractBits, &field)?);
    }
    b.typed(Op::Construct, &parts, Type::vector(scalar, lanes))
}

fn unpack_snorm(b: &mut Builder<'_>, word: Value, lanes: u32) -> Result<Value, Diagnostic> {
    let parts = unpack(b, word, Scalar::I32, lanes)?;
    let parts = b.convert(parts, Type::vector(Scalar::F32, lanes))?;
    let scaled = with_number(b, Op::Div, parts, ((1 << (32 / lanes - 1)) - 1).into())?;
    // The lowest integer lies below the one that stands for -1.
    with_number(b, Op::Max, scaled, -1.0)
}
