//! Shifts, bit counts, bit fields and packed bytes.

use ir_analysis::operands::{constant_lanes, is_below};
use ir_core::{Guard, Op, Scalar, Type, Value};
use spirv::{Capability, GlslStd450Op as Ext, Op as Spv, PackedVectorFormat};

use crate::constants::shape;
use crate::function::FunctionWriter;
use crate::writer::{Id, Typed, Words};

const FOUR_WORDS: Type = Type::vector(Scalar::U32, 4);

impl FunctionWriter<'_, '_> {
    /// The result, if this is such an operation and SPIR-V has it at this width.
    pub fn bit_operation(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Id> {
        let a = self.typed(args[0]);
        let (scalar, _) = shape(a.ty);
        let is_signed = scalar.is_signed();
        Some(match op {
            Op::Shl | Op::Shr => {
                let count = self.shift_count(args[1], scalar.bits());
                let right =
                    if is_signed { Spv::ShiftRightArithmetic } else { Spv::ShiftRightLogical };
                self.w.op(
                    if op == Op::Shl { Spv::ShiftLeftLogical } else { right },
                    ty,
                    &[a.id, count],
                )
            }
            Op::MulHigh => {
                let (half, b) = (self.w.ty(ty), self.id(args[1]));
                let halves = self.w.declare(Spv::TypeStruct, None, &[half; 2]);
                let op = if is_signed { Spv::SMulExtended } else { Spv::UMulExtended };
                let product = self.w.op_of(op, halves, &[a.id, b]);
                self.w.op(Spv::CompositeExtract, ty, &[product, 1])
            }
            _ if scalar.bits() != 32 => return None,
            Op::CountOnes => self.w.op(Spv::BitCount, ty, &[a.id]),
            Op::ReverseBits => self.w.op(Spv::BitReverse, ty, &[a.id]),
            Op::FirstTrailingBit => self.w.extended(Ext::FindILsb, ty, &[a.id]),
            Op::FirstLeadingBit => {
                self.w.extended(if is_signed { Ext::FindSMsb } else { Ext::FindUMsb }, ty, &[a.id])
            }
            // Where no bit is set, the searches give -1.
            Op::CountTrailingZeros => {
                let operands = [self.w.extended(Ext::FindILsb, ty, &[a.id]), self.w.bits(ty, 32)];
                self.w.extended(Ext::UMin, ty, &operands)
            }
            Op::CountLeadingZeros => {
                let operands = [self.w.bits(ty, 31), self.w.extended(Ext::FindUMsb, ty, &[a.id])];
                self.w.op(Spv::ISub, ty, &operands)
            }
            Op::ExtractBits => {
                let [offset, count] = self.bit_field(args[1], args[2]);
                let op = if is_signed { Spv::BitFieldSExtract } else { Spv::BitFieldUExtract };
                self.w.op(op, ty, &[a.id, offset, count])
            }
            Op::InsertBits => {
                let (bits, [offset, count]) = (self.id(args[1]), self.bit_field(args[2], args[3]));
                self.w.op(Spv::BitFieldInsert, ty, &[a.id, bits, offset, count])
            }
            Op::Pack4xI8 | Op::Pack4xU8 => self.pack_bytes(a.id),
            Op::Pack4xI8Clamp | Op::Pack4xU8Clamp => {
                let (clamp, ends) = if is_signed {
                    (Ext::SClamp, [-128.0, 127.0])
                } else {
                    (Ext::UClamp, [0.0, 255.0])
                };
                let [low, high] = ends.map(|end| self.w.number(a.ty, end));
                let clamped = self.w.extended(clamp, a.ty, &[a.id, low, high]);
                self.pack_bytes(clamped)
            }
            Op::Unpack4xI8 | Op::Unpack4xU8 => self.unpack_bytes(a, ty),
            Op::Dot4I8Packed | Op::Dot4U8Packed => {
                self.w.require_with(Capability::DotProduct, "SPV_KHR_integer_dot_product");
                self.w.require(Capability::DotProductInput4x8BitPacked);
                let operands =
                    [a.id, self.id(args[1]), PackedVectorFormat::PackedVectorFormat4x8Bit as u32];
                self.w.op(if op == Op::Dot4I8Packed { Spv::SDot } else { Spv::UDot }, ty, &operands)
            }
            _ => return None,
        })
    }

    /// SPIR-V leaves a shift by the width or more undefined.
    fn shift_count(&mut self, count: Value, width: u32) -> Id {
        let (module, typed) = (self.w.module, self.typed(count));
        let is_free = !module.guards(Guard::Shifts) && self.f.as_const(count).is_none();
        if is_free || is_below(module, self.f, count, width) {
            return typed.id;
        }
        let mask = u64::from(width - 1);
        if let Some((scalar, lanes)) = constant_lanes(module, self.f, count) {
            let lanes: Words =
                lanes.map(|bits| self.w.bits(Type::scalar(scalar), bits & mask)).collect();
            return if let [only] = lanes[..] { only } else { self.w.composite(typed.ty, &lanes) };
        }
        let mask = self.w.bits(typed.ty, mask);
        self.w.op(Spv::BitwiseAnd, typed.ty, &[typed.id, mask])
    }

    /// An offset and a count, cut down to fit in 32 bits.
    fn bit_field(&mut self, offset: Value, count: Value) -> [Id; 2] {
        if !self.w.module.guards(Guard::Shifts) {
            return [self.id(offset), self.id(count)];
        }
        let known =
            |value| self.f.as_int(&self.w.module.consts, value).map(|number| number.min(32) as u32);
        let (known_offset, known_count) = (known(offset), known(count));
        let (offset, room) = match known_offset {
            Some(offset) => match known_count {
                Some(count) => {
                    return [offset, count.min(32 - offset)].map(|number| self.w.u32(number));
                }
                None => (self.w.u32(offset), self.w.u32(32 - offset)),
            },
            None => {
                let (offset, width) = (self.id(offset), self.w.u32(32));
                let offset = self.w.extended(Ext::UMin, Type::U32, &[offset, width]);
                (offset, self.w.op(Spv::ISub, Type::U32, &[width, offset]))
            }
        };
        let count = self.id(count);
        [offset, self.w.extended(Ext::UMin, Type::U32, &[count, room])]
    }

    fn four_words(&mut self, words: [u32; 4]) -> Id {
        let words = words.map(|word| self.w.u32(word));
        self.w.composite(FOUR_WORDS, &words)
    }

    fn pack_bytes(&mut self, lanes: Id) -> Id {
        let (mask, places) = (self.four_words([0xff; 4]), self.four_words([0, 8, 16, 24]));
        let bytes = self.w.op(Spv::BitwiseAnd, FOUR_WORDS, &[lanes, mask]);
        let id = self.w.op(Spv::ShiftLeftLogical, FOUR_WORDS, &[bytes, places]);
        self.w.reduce(Spv::BitwiseOr, Typed { id, ty: FOUR_WORDS })
    }

    fn unpack_bytes(&mut self, word: Typed, ty: Type) -> Id {
        let (up, down) = (self.four_words([24, 16, 8, 0]), self.four_words([24; 4]));
        let copies = self.w.widen(word, 4);
        let at_top = self.w.op(Spv::ShiftLeftLogical, ty, &[copies, up]);
        let op = if shape(ty).0.is_signed() {
            Spv::ShiftRightArithmetic
        } else {
            Spv::ShiftRightLogical
        };
        self.w.op(op, ty, &[at_top, down])
    }
}
