//! The types that an operation takes in the IR, and not in WGSL or wgpu's dialect of it.

use ir_core::{AtomicOp, Op, Reduction, Scalar, Space, TextureClass, Type, TypeData};

use super::early::Operand;
use super::{Result, Writer};

impl Writer<'_> {
    /// Refuses an operation with a result of type `ty` that no overload takes.
    pub(super) fn check_overload(&self, op: Op, ty: Type, operands: &[Operand]) -> Result<()> {
        let (types, Some(first)) = (&self.module.types, operands.first()) else { return Ok(()) };
        let held = types.content(first.ty);
        let is_lacking = match types[held] {
            TypeData::Scalar(scalar) | TypeData::Vector(scalar, _) => {
                lacks_for_numbers(op, scalar, ty)
            }
            TypeData::Atomic(scalar) if scalar.is_float() => {
                let is_in_buffer =
                    types.as_pointer(first.ty).is_some_and(|to| to.space == Space::Storage);
                let updates = matches!(op, Op::Atomic(_) | Op::AtomicCompareExchange);
                let has_update =
                    matches!(op, Op::Atomic(AtomicOp::Add | AtomicOp::Sub | AtomicOp::Exchange));
                updates && !(has_update && is_in_buffer)
            }
            TypeData::Texture(texture) if let Op::TextureAtomic(update) = op => {
                let is_extreme = matches!(update, AtomicOp::Min | AtomicOp::Max);
                !matches!(texture.class, TextureClass::Atomic(_))
                    || matches!(update, AtomicOp::Sub | AtomicOp::Exchange)
                    || texture.channel().is_float()
                    || texture.channel() == Scalar::U64 && !is_extreme
            }
            _ => false,
        };
        match op {
            _ if !is_lacking => Ok(()),
            Op::Bitcast => Err(self.unsayable(format_args!(
                "a bit cast of {} to {}",
                types.display(held),
                types.display(ty)
            ))),
            _ => Err(self.unsayable(format_args!("`{op}` of {}", types.display(held)))),
        }
    }
}

fn lacks_for_numbers(op: Op, scalar: Scalar, result: Type) -> bool {
    use Op::*;
    match op {
        Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh
        | Atanh | Exp | Exp2 | Log | Log2 | Pow | Radians | Degrees => scalar == Scalar::F64,
        CountOnes | CountLeadingZeros | CountTrailingZeros | FirstLeadingBit | FirstTrailingBit
        | ReverseBits | ExtractBits | InsertBits => scalar.size() != 4,
        Subgroup(_, Reduction::And | Reduction::Or | Reduction::Xor) => scalar.size() == 2,
        // Only `f16` lanes can be regrouped.
        Bitcast => result.shape().is_some_and(|(to, _)| {
            let is_short = |it: Scalar| it.is_int() && it.size() == 2;
            scalar.size() != to.size() && (is_short(scalar) || is_short(to))
        }),
        _ => false,
    }
}
