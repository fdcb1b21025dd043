//! Scalars at any byte of an array of 32-bit words, as GPU targets need them.

use std::collections::BTreeMap;

use ir_builder::Builder;
use ir_core::{Diagnostic, Op, Scalar, Space, Type, Types, Value};

use super::place::{ByteAddress, Mover, Source, Step, is_filler};
use super::refusal;

/// The most bytes of members that share words which one store puts together without a loop.
const LARGEST_UNROLLED: u32 = 4096;

/// One to four bytes at a place, in the low bits of a `u32`.
struct Piece {
    place: ByteAddress,
    size: u32,
    bits: Value,
}

impl ByteAddress {
    fn plus(self, bytes: u32) -> Self {
        Self { fixed: self.fixed.wrapping_add(bytes.into()), ..self }
    }

    /// Which byte of its word it is, if that is known.
    fn phase(self) -> Option<u32> {
        (self.scale == 4).then_some(self.fixed.rem_euclid(4) as u32)
    }
}

fn with_constant(
    b: &mut Builder<'_>,
    op: Op,
    value: Value,
    constant: u32,
) -> Result<Value, Diagnostic> {
    let operand = b.u32(constant);
    if constant == 0 && op != Op::And { Ok(value) } else { b.op(op, &[value, operand]) }
}

fn low_bytes(count: u32) -> u32 {
    u32::MAX >> (32 - 8 * count)
}

/// Whether no word holds bytes of two of the type's parts.
fn splits_at_words(types: &Types, ty: Type) -> bool {
    let count = if types.as_struct(ty).is_some() {
        types.part_count(ty)
    } else {
        types.part_count(ty).min(Some(2))
    };
    let is_whole = |index| {
        Step::into(types, ty, index, None).is_some_and(|step| {
            (step.offset(index) | types.size(step.ty) | step.lane_stride.unwrap_or(0))
                .is_multiple_of(4)
        })
    };
    count.is_some_and(|count| (0..count).all(is_whole))
}

impl Mover<'_> {
    /// A pointer to the word that holds a place, and how many bits lie below the place in it.
    fn locate(
        &self,
        b: &mut Builder<'_>,
        place: ByteAddress,
    ) -> Result<(Value, Value), Diagnostic> {
        let (index, shift) = if let Some(phase) = place.phase() {
            (self.offset(b, place, 4)?, b.u32(8 * phase))
        } else {
            let byte = self.offset(b, place, 1)?;
            let phase = with_constant(b, Op::And, byte, 3)?;
            (with_constant(b, Op::Shr, byte, 2)?, with_constant(b, Op::Shl, phase, 3)?)
        };
        Ok((b.access(place.base, &[index])?, shift))
    }

    /// Up to four bytes in the low bits of a `u32`, with anything above them.
    fn load_bits(
        &self,
        b: &mut Builder<'_>,
        place: ByteAddress,
        size: u32,
    ) -> Result<Value, Diagnostic> {
        let (word, shift) = self.locate(b, place)?;
        let word = b.load(word)?;
        let low = if place.phase() == Some(0) { word } else { b.op(Op::Shr, &[word, shift])? };
        if size == 1 || place.phase().is_some_and(|phase| phase + size <= 4) {
            return Ok(low);
        }
        // The word of the last byte exists even where the next word does not.
        let (last, _) = self.locate(b, place.plus(size - 1))?;
        let last = b.load(last)?;
        let high = if let Some(phase) = place.phase() {
            with_constant(b, Op::Shl, last, 32 - 8 * phase)?
        } else {
            // In two steps, as a shift by 32 would shift by nothing.
            let rest = with_constant(b, Op::Xor, shift, 31)?;
            let doubled = with_constant(b, Op::Shl, last, 1)?;
            b.op(Op::Shl, &[doubled, rest])?
        };
        b.op(Op::Or, &[low, high])
    }

    pub fn load_from_words(
        &mut self,
        b: &mut Builder<'_>,
        place: ByteAddress,
        scalar: Scalar,
    ) -> Result<Value, Diagnostic> {
        let (ty, bits) = (Type::scalar(scalar), self.load_bits(b, place, scalar.size().min(4))?);
        let retype = |b: &mut Builder<'_>, value, ty| {
            if b.ty(value) == ty { Ok(value) } else { b.typed(Op::Bitcast, &[value], ty) }
        };
        match scalar.size() {
            8 => {
                let high = self.load_bits(b, place.plus(4), 4)?;
                let (low, high) = (b.convert(bits, Type::U64)?, b.convert(high, Type::U64)?);
                let high = with_constant(b, Op::Shl, high, 32)?;
                let both = b.op(Op::Or, &[low, high])?;
                retype(b, both, ty)
            }
            4 => retype(b, bits, ty),
            _ if scalar == Scalar::F16 => {
                let pair = b.op(Op::Unpack2x16Float, &[bits])?;
                let first = b.part(pair, 0)?;
                b.convert(first, ty)
            }
            _ => {
                let bits = retype(b, bits, if scalar.is_signed() { Type::I32 } else { Type::U32 })?;
                let args = [bits, b.u32(0), b.u32(scalar.bits())];
                let wide = b.op(Op::ExtractBits, &args)?;
                let narrow = b.convert(wide, ty)?;
                self.widened.extend(scalar.is_int().then_some((narrow, wide)));
                Ok(narrow)
            }
        }
    }

    /// Stores what shares words, or a scalar. Gives `false` for what should go part by part.
    pub fn store_to_words(
        &mut self,
        b: &mut Builder<'_>,
        place: ByteAddress,
        ty: Type,
        source: Source,
    ) -> Result<bool, Diagnostic> {
        let types = &b.module.types;
        let space = types.as_pointer(b.ty(place.base)).map(|pointer| pointer.space);
        let is_shared = !matches!(space, Some(Space::Function | Space::Private));
        let size = types.size(ty);
        if splits_at_words(types, ty) || !is_shared && ty.as_scalar().is_none() {
            return Ok(false);
        }
        let is_whole =
            place.phase() == Some(0) && size.is_multiple_of(4) && place.lane_stride.is_none();
        if is_shared && !is_whole {
            let message = format!(
                "this store of {} changes part of a 32-bit word, which would race",
                types.display(ty)
            );
            return Err(Diagnostic::error("partial-word-store", message)
                .with_help("put the member and the record's size at multiples of 4 bytes, or store the whole record"));
        }
        if size > LARGEST_UNROLLED {
            return Err(refusal(format!(
                "{} has over {LARGEST_UNROLLED} bytes of parts that share words",
                types.display(ty)
            )));
        }
        let mut pieces = Vec::new();
        self.cut(b, place, ty, source, &mut pieces)?;
        if is_whole {
            self.store_whole_words(b, &pieces)?;
        } else {
            pieces.iter().try_for_each(|piece| self.store_bytewise(b, piece))?;
        }
        Ok(true)
    }

    fn cut(
        &mut self,
        b: &mut Builder<'_>,
        place: ByteAddress,
        ty: Type,
        source: Source,
        pieces: &mut Vec<Piece>,
    ) -> Result<(), Diagnostic> {
        if let Some(scalar) = ty.as_scalar() {
            let value = self.value(b, source, ty)?;
            for (start, bits) in [0, 4].into_iter().zip(self.bits_of(b, value, scalar)?) {
                pieces.push(Piece { place: place.plus(start), size: scalar.size().min(4), bits });
            }
            return Ok(());
        }
        let source = self.open(b, source, ty)?;
        for index in 0..b.module.types.part_count(ty).unwrap_or(0) {
            let index = b.u32(index);
            if !is_filler(b, ty, index) {
                let ((place, part), source) =
                    (self.part(b, place, ty, index)?, self.take(b, source, ty, index)?);
                self.cut(b, place, part, source, pieces)?;
            }
        }
        Ok(())
    }

    /// A scalar as one or two words, with zeros above it.
    fn bits_of(
        &self,
        b: &mut Builder<'_>,
        value: Value,
        scalar: Scalar,
    ) -> Result<Vec<Value>, Diagnostic> {
        let value = b.function().resolve(value);
        Ok(match scalar {
            Scalar::F32 => vec![b.typed(Op::Bitcast, &[value], Type::U32)?],
            Scalar::F16 => {
                let lanes = [b.convert(value, Type::F32)?, b.zero(Type::F32)];
                let pair = b.typed(Op::Construct, &lanes, Type::vector(Scalar::F32, 2))?;
                vec![b.op(Op::Pack2x16Float, &[pair])?]
            }
            _ if scalar.size() == 8 => {
                let low = if scalar == Scalar::U64 {
                    value
                } else {
                    b.typed(Op::Bitcast, &[value], Type::U64)?
                };
                let high = with_constant(b, Op::Shr, low, 32)?;
                vec![b.convert(low, Type::U32)?, b.convert(high, Type::U32)?]
            }
            _ => {
                let bits =
                    b.convert(self.widened.get(&value).copied().unwrap_or(value), Type::U32)?;
                let is_extended = scalar.is_signed() && scalar.size() < 4;
                vec![if is_extended {
                    with_constant(b, Op::And, bits, low_bytes(scalar.size()))?
                } else {
                    bits
                }]
            }
        })
    }

    /// No other invocation has a claim to these words, so their gaps can be read and put back.
    fn store_whole_words(&self, b: &mut Builder<'_>, pieces: &[Piece]) -> Result<(), Diagnostic> {
        let mut words = BTreeMap::<i64, (ByteAddress, u32, Vec<Value>)>::new();
        for &Piece { place, size, bits } in pieces {
            let phase = place.phase().unwrap_or(0);
            let mask = u64::from(low_bytes(size)) << (8 * phase);
            let halves = [
                (place, mask as u32, Op::Shl, 8 * phase),
                (place.plus(4), (mask >> 32) as u32, Op::Shr, 32 - 8 * phase),
            ];
            for (place, mask, shift, count) in halves.into_iter().filter(|half| half.1 != 0) {
                let word = words.entry(place.fixed.div_euclid(4)).or_insert((place, 0, Vec::new()));
                word.1 |= mask;
                word.2.push(with_constant(b, shift, bits, count)?);
            }
        }
        for (place, mask, mut parts) in words.into_values() {
            let (word, _) = self.locate(b, place)?;
            if mask != u32::MAX {
                let old = b.load(word)?;
                parts.push(with_constant(b, Op::And, old, !mask)?);
            }
            let bits =
                parts[1..].iter().try_fold(parts[0], |all, &part| b.op(Op::Or, &[all, part]))?;
            b.store(word, bits)?;
        }
        Ok(())
    }

    /// For memory that is one invocation's own.
    fn store_bytewise(&self, b: &mut Builder<'_>, piece: &Piece) -> Result<(), Diagnostic> {
        for byte in 0..piece.size {
            let (word, shift) = self.locate(b, piece.place.plus(byte))?;
            let args =
                [b.load(word)?, with_constant(b, Op::Shr, piece.bits, 8 * byte)?, shift, b.u32(8)];
            let changed = b.op(Op::InsertBits, &args)?;
            b.store(word, changed)?;
        }
        Ok(())
    }
}
