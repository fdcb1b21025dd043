//! Buffers as plain words, for what no typed carrier can say.

use ir_builder::Builder;
use ir_core::{
    ArrayLen, AtomicOp, Diagnostic, EntitySet, Major, Op, OrInternal, Scalar, Space, Type,
    TypeData, Types, Value,
};

/// An array that covers the bytes of `ty`: of vectors for a uniform buffer, which steps in rows.
pub fn carrier(types: &mut Types, ty: Type, space: Space) -> Result<Type, Diagnostic> {
    if !types.is_sized(ty) {
        let message =
            "the layout of this buffer cannot be lowered while an override gives its length";
        return Err(Diagnostic::error("layout", message));
    }
    let lanes = if space == Space::Uniform { 4 } else { 1 };
    let element = Type::vector(word_scalar(types, ty), lanes);
    types.array(element, ArrayLen::Fixed(types.size(ty).div_ceil(4 * lanes)))
}

/// `f32` where that is all the buffer holds, which saves casts; else `u32`.
fn word_scalar(types: &Types, root: Type) -> Scalar {
    let (mut waiting, mut seen, mut word) = (vec![root], EntitySet::new(), Scalar::F32);
    while let Some(ty) = waiting.pop() {
        waiting.extend(types.children(ty).filter(|&child| seen.insert(child)));
        if scalar_of(types, ty).is_some_and(|scalar| scalar != Scalar::F32) {
            word = Scalar::U32;
        }
    }
    word
}

fn scalar_of(types: &Types, ty: Type) -> Option<Scalar> {
    ty.shape().map(|(scalar, _)| scalar).or(types.as_matrix(ty).map(|matrix| matrix.scalar))
}

/// A part of the old type, by its bytes.
#[derive(Clone, Copy)]
struct Bytes {
    ty: Type,
    fixed: u32,
    /// A `u32` that is added to `fixed`.
    moving: Option<Value>,
    /// What `moving` is a multiple of.
    step: u32,
    /// For a column of a row-major matrix, the bytes from lane to lane.
    lane_stride: Option<u32>,
}

/// Loads the part at `indices` of a `ty` whose bytes are behind the pointer `words`.
pub fn load(
    b: &mut Builder<'_>,
    words: Value,
    ty: Type,
    indices: &[Value],
) -> Result<Value, Diagnostic> {
    Bytes::at(b, ty, indices)?.load(b, words)
}

/// As [`load`], for a store. Words that hold smaller scalars are atomics.
pub fn store(
    b: &mut Builder<'_>,
    words: Value,
    ty: Type,
    indices: &[Value],
    value: Value,
) -> Result<(), Diagnostic> {
    Bytes::at(b, ty, indices)?.store(b, words, value)
}

/// As [`load`], for `array_length` or an atomic operation with these further operands.
pub fn apply(
    b: &mut Builder<'_>,
    words: Value,
    ty: Type,
    indices: &[Value],
    op: Op,
    operands: &[Value],
) -> Result<Vec<Value>, Diagnostic> {
    let bytes = Bytes::at(b, ty, indices)?;
    let is_ordering = matches!(op, Op::Atomic(AtomicOp::Min | AtomicOp::Max));
    let scalar = match b.module.types[bytes.ty] {
        TypeData::Array(array) => {
            let mut count = b.op(Op::ArrayLength, &[words])?;
            for (op, number) in [(Op::Mul, 4), (Op::Sub, bytes.fixed), (Op::Div, array.stride)] {
                count = with_number(b, op, count, number)?;
            }
            return Ok(vec![count]);
        }
        TypeData::Atomic(scalar)
            if scalar == Scalar::U32 || scalar == Scalar::I32 && !is_ordering =>
        {
            scalar
        }
        _ => {
            let ty = b.module.types.display(bytes.ty);
            return Err(Diagnostic::error(
                "unsupported",
                format!("a buffer that must become words cannot have `{op}` of an {ty}"),
            ));
        }
    };
    let mut args = vec![bytes.pointer(b, words)?];
    for &operand in operands {
        args.push(b.convert(operand, Type::U32)?);
    }
    let made = b.emit(op, &args)?;
    let mut results = b.function().results(made).to_vec();
    if let Some(old) = results.first_mut() {
        *old = b.convert(*old, Type::scalar(scalar))?;
    }
    Ok(results)
}

fn with_number(
    b: &mut Builder<'_>,
    op: Op,
    value: Value,
    number: u32,
) -> Result<Value, Diagnostic> {
    let number = b.u32(number);
    b.op(op, &[value, number])
}

fn is_atomic(b: &Builder<'_>, pointer: Value) -> bool {
    b.module.types.has_atomic(b.module.types.content(b.ty(pointer)))
}

impl Bytes {
    fn at(b: &mut Builder<'_>, ty: Type, indices: &[Value]) -> Result<Self, Diagnostic> {
        let whole = Self { ty, fixed: 0, moving: None, step: 1 << 31, lane_stride: None };
        indices.iter().try_fold(whole, |bytes, &index| bytes.part(b, index))
    }

    fn part(mut self, b: &mut Builder<'_>, index: Value) -> Result<Self, Diagnostic> {
        let known = super::rewrite::known_index(b, self.ty, index);
        let types = &b.module.types;
        let (lane_stride, whole) = (self.lane_stride.take(), self.ty);
        self.ty = types.part(whole, known.unwrap_or(0)).or_internal("a part")?;
        let stride = match &types[whole] {
            TypeData::Struct(data) => {
                let member = &data.members[known.or_internal("a constant index")? as usize];
                self.fixed = self.fixed.wrapping_add(member.offset);
                return Ok(self);
            }
            TypeData::Matrix(matrix) if matrix.major == Major::Row => {
                self.lane_stride = Some(matrix.stride);
                matrix.scalar.size()
            }
            TypeData::Matrix(matrix) => matrix.stride,
            TypeData::Array(array) => array.stride,
            _ => lane_stride.unwrap_or(types.size(self.ty)),
        };
        if let Some(known) = known {
            self.fixed = self.fixed.wrapping_add(known.wrapping_mul(stride));
            return Ok(self);
        }
        let factors = [b.convert(index, Type::U32)?, b.u32(stride)];
        let bytes = b.op(Op::Mul, &factors)?;
        self.moving = Some(self.moving.map_or(Ok(bytes), |sum| b.op(Op::Add, &[sum, bytes]))?);
        self.step = self.step.min(1 << stride.trailing_zeros());
        Ok(self)
    }

    fn load(self, b: &mut Builder<'_>, words: Value) -> Result<Value, Diagnostic> {
        super::rewrite::check_size(b)?;
        let Some(scalar) = self.ty.as_scalar() else {
            return b.construct_with(self.ty, |b, index| self.part(b, index)?.load(b, words));
        };
        let size = self.aligned_size(scalar)?;
        let word = self.word(b, words)?;
        match size {
            4 if b.ty(word) == self.ty => Ok(word),
            4 => b.typed(Op::Bitcast, &[word], self.ty),
            8 => {
                let high = self.next_word().word(b, words)?;
                let both = b.typed(Op::Construct, &[word, high], Type::vector(Scalar::U32, 2))?;
                b.typed(Op::Bitcast, &[both], self.ty)
            }
            _ if scalar.is_int() => {
                let shift = self.shift(b)?;
                let lowest = b.op(Op::Shr, &[word, shift])?;
                b.convert(lowest, self.ty)
            }
            _ => {
                let lanes = b.typed(Op::Bitcast, &[word], Type::vector(scalar, 4 / size))?;
                let lane = self.index(b, size, 4)?;
                b.access(lanes, &[lane])
            }
        }
    }

    fn store(self, b: &mut Builder<'_>, words: Value, value: Value) -> Result<(), Diagnostic> {
        super::rewrite::check_size(b)?;
        let Some(scalar) = self.ty.as_scalar() else {
            return b.for_each_part(self.ty, |b, index| {
                let member = super::rewrite::known_index(b, self.ty, index)
                    .zip(b.module.types.as_struct(self.ty));
                if member.is_some_and(|(index, data)| data.members[index as usize].filler) {
                    return Ok(());
                }
                let piece = b.access(value, &[index])?;
                self.part(b, index)?.store(b, words, piece)
            });
        };
        let size = self.aligned_size(scalar)?;
        if size == 8 {
            let both = b.typed(Op::Bitcast, &[value], Type::vector(Scalar::U32, 2))?;
            return (0..).zip([self, self.next_word()]).try_for_each(|(lane, bytes)| {
                let word = b.part(both, lane)?;
                Self { ty: Type::U32, ..bytes }.store(b, words, word)
            });
        }
        let (pointer, mask) = (self.pointer(b, words)?, scalar.mask() as u32);
        let bits = match scalar {
            Scalar::F32 => b.typed(Op::Bitcast, &[value], Type::U32)?,
            Scalar::F16 => {
                let twice = b.typed(Op::Construct, &[value], Type::vector(scalar, 2))?;
                b.typed(Op::Bitcast, &[twice], Type::U32)?
            }
            _ => b.convert(value, Type::U32)?,
        };
        if size == 4 {
            let op = if is_atomic(b, pointer) { Op::AtomicStore } else { Op::Store };
            return b.emit(op, &[pointer, bits]).map(drop);
        }
        let (bits, shift, mask) =
            (with_number(b, Op::And, bits, mask)?, self.shift(b)?, b.u32(mask));
        let (bits, mask) = (b.op(Op::Shl, &[bits, shift])?, b.op(Op::Shl, &[mask, shift])?);
        let others = b.op(Op::Not, &[mask])?;
        b.emit(Op::Atomic(AtomicOp::And), &[pointer, others])?;
        b.emit(Op::Atomic(AtomicOp::Or), &[pointer, bits]).map(drop)
    }

    fn aligned_size(self, scalar: Scalar) -> Result<u32, Diagnostic> {
        let size = scalar.size();
        if !(self.fixed | self.step).is_multiple_of(size.min(4)) {
            let message = format!("a buffer holds a {scalar} that is not aligned to {size} bytes");
            return Err(Diagnostic::error("layout", message));
        }
        Ok(size)
    }

    fn next_word(self) -> Self {
        Self { fixed: self.fixed.wrapping_add(4), ..self }
    }

    /// How many bits of its word come before the first byte.
    fn shift(self, b: &mut Builder<'_>) -> Result<Value, Diagnostic> {
        let byte = self.index(b, 1, 4)?;
        with_number(b, Op::Mul, byte, 8)
    }

    /// The word that holds the first byte.
    fn word(self, b: &mut Builder<'_>, words: Value) -> Result<Value, Diagnostic> {
        let pointer = self.pointer(b, words)?;
        b.op(if is_atomic(b, pointer) { Op::AtomicLoad } else { Op::Load }, &[pointer])
    }

    fn pointer(self, b: &mut Builder<'_>, words: Value) -> Result<Value, Diagnostic> {
        let types = &b.module.types;
        let array = types.as_pointer(b.ty(words)).and_then(|to| types.as_array(to.pointee));
        let row = array.map_or(4, |array| array.stride);
        let mut indices = vec![self.index(b, row, 0)?];
        if row > 4 {
            indices.push(self.index(b, 4, row)?);
        }
        b.access(words, &indices)
    }

    /// The offset in units of `unit` bytes, within its group of `group` bytes unless that is 0.
    fn index(self, b: &mut Builder<'_>, unit: u32, group: u32) -> Result<Value, Diagnostic> {
        let within = group.wrapping_sub(1);
        let Some(moving) = self.moving.filter(|_| group == 0 || self.step < group) else {
            return Ok(b.u32((self.fixed & within) / unit));
        };
        let mut offset = moving;
        let steps =
            [(Op::Add, self.fixed, 0), (Op::And, within, u32::MAX), (Op::Shr, unit.ilog2(), 0)];
        for (op, operand, _) in
            steps.into_iter().filter(|&(_, operand, neutral)| operand != neutral)
        {
            let operand = b.u32(operand);
            offset = b.op(op, &[offset, operand])?;
        }
        Ok(offset)
    }
}
