//! Small numbers into a word, and out of one.

use ir_core::{Op, Type};
use ir_source::text::Text;

use super::{Language, Operand, Writer};
use crate::Result;

const FOUR: &str = " & 255u;\nreturn parts.x | (parts.y << 8) | (parts.z << 16) | (parts.w << 24);";
const TWO: &str = " & 65535u;\nreturn parts.x | (parts.y << 16);";

fn signed_bytes(word: &str) -> String {
    format!("($ivec4($uvec4({word} << 24, {word} << 16, {word} << 8, {word})) >> 24)")
}

fn unsigned_bytes(word: &str) -> String {
    format!("($uvec4({word}, {word} >> 8, {word} >> 16, {word} >> 24) & 255u)")
}

fn dot(kind: &str, bytes: fn(&str) -> String) -> String {
    let (left, right) = (bytes("a"), bytes("b"));
    format!("{kind} terms = {left} * {right};\nreturn terms.x + terms.y + terms.z + terms.w;")
}

impl<L: Language> Writer<'_, L> {
    pub(super) fn packing(
        &mut self,
        op: Op,
        ty: Type,
        operands: &[Operand],
    ) -> Result<Option<Text>> {
        let four = |parts: &str| format!("$uvec4 parts = $uvec4({parts}){FOUR}");
        let two = |parts: &str| format!("$uvec2 parts = $uvec2({parts}){TWO}");
        let template = match op {
            Op::Pack4xI8 | Op::Pack4xU8 => four("a"),
            Op::Pack4xI8Clamp => four("clamp(a, -128, 127)"),
            Op::Pack4xU8Clamp => four("min(a, 255u)"),
            Op::Pack4x8Snorm => four("$ivec4(floor(0.5f + 127.0f * clamp(a, -1.0f, 1.0f)))"),
            Op::Pack4x8Unorm => four("floor(0.5f + 255.0f * clamp(a, 0.0f, 1.0f))"),
            Op::Pack2x16Snorm => two("$ivec2(floor(0.5f + 32767.0f * clamp(a, -1.0f, 1.0f)))"),
            Op::Pack2x16Unorm => two("floor(0.5f + 65535.0f * clamp(a, 0.0f, 1.0f))"),
            Op::Unpack4xI8 => format!("return {};", signed_bytes("a")),
            Op::Unpack4xU8 => format!("return {};", unsigned_bytes("a")),
            Op::Unpack4x8Snorm => {
                format!("return max($vec4{} / 127.0f, -1.0f);", signed_bytes("a"))
            }
            Op::Unpack4x8Unorm => format!("return $vec4{} / 255.0f;", unsigned_bytes("a")),
            Op::Unpack2x16Snorm => {
                "return max($vec2($ivec2($uvec2(a << 16, a)) >> 16) / 32767.0f, -1.0f);".into()
            }
            Op::Unpack2x16Unorm => "return $vec2($uvec2(a & 65535u, a >> 16)) / 65535.0f;".into(),
            Op::Dot4I8Packed => dot("$ivec4", signed_bytes),
            Op::Dot4U8Packed => dot("$uvec4", unsigned_bytes),
            _ => return Ok(None),
        };
        self.helper(op.name(), ty, operands, &template).map(Some)
    }
}
