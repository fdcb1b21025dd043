//! Unsigned bytes into a word, and signed norms out of one.

use ir_builder::Builder;
use ir_core::{Diagnostic, Op, Scalar, Type, Value};

use crate::support::with_number;

pub fn write_out(b: &mut Builder<'_>, op: Op, arg: Value) -> Result<Value, Diagnostic> {
    match op {
        Op::Unpack4x8Snorm => unpack_snorm(b, arg, 4),
        Op::Unpack2x16Snorm => unpack_snorm(b, arg, 2),
        Op::Pack4xU8Clamp => with_number(b, Op::Min, arg, 255.0).and_then(|bytes| pack(b, bytes)),
        _ => with_number(b, Op::And, arg, 255.0).and_then(|bytes| pack(b, bytes)),
    }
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

fn unpack_snorm(b: &mut Builder<'_>, word: Value, lanes: u32) -> Result<Value, Diagnostic> {
    let width = 32 / lanes;
    let signed = b.typed(Op::Bitcast, &[word], Type::I32)?;
    let mut parts = Vec::new();
    for lane in 0..lanes {
        let field = [signed, b.u32(lane * width), b.u32(width)];
        parts.push(b.op(Op::ExtractBits, &field)?);
    }
    let parts = b.typed(Op::Construct, &parts, Type::vector(Scalar::I32, lanes))?;
    let parts = b.convert(parts, Type::vector(Scalar::F32, lanes))?;
    let scaled = with_number(b, Op::Div, parts, ((1 << (width - 1)) - 1).into())?;
    // The lowest integer lies below the one that stands for -1.
    with_number(b, Op::Max, scaled, -1.0)
}
