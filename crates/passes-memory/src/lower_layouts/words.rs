//! Read-only buffers as plain words, for layouts that no typed carrier can say.

use ir_builder::Builder;
use ir_core::{
    ArrayLen, Diagnostic, EntitySet, Major, Op, OrInternal, Scalar, Space, Type, TypeData, Types,
    Value,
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
    let whole = Bytes { ty, fixed: 0, moving: None, step: 1 << 31, lane_stride: None };
    indices.iter().try_fold(whole, |bytes, &index| bytes.part(b, index))?.load(b, words)
}

impl Bytes {
    fn part(mut self, b: &mut Builder<'_>, index: Value) -> Result<Self, Diagnostic> {
        let known = super::rewrite::known_index(b, self.ty, index);
        let types = &b.module.types;
        let (lane_stride, whole) = (self.lane_stride.take(), self.ty);
        self.ty = types.part(whole, known.unwrap_or(0)).or_internal("a part")?;
        let stride = match &types[whole] {
            TypeData::Struct(data) => {
                self.fixed += data.members[known.or_internal("a constant index")? as usize].offset;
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
            self.fixed += known * stride;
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
        let size = scalar.size();
        if !(self.fixed | self.step).is_multiple_of(size.min(4)) {
            let message = format!("a buffer holds a {scalar} that is not aligned to {size} bytes");
            return Err(Diagnostic::error("layout", message));
        }
        let word = self.word(b, words)?;
        match size {
            4 if b.ty(word) == self.ty => Ok(word),
            4 => b.typed(Op::Bitcast, &[word], self.ty),
            8 => {
                let high = Self { fixed: self.fixed + 4, ..self }.word(b, words)?;
                let both = b.typed(Op::Construct, &[word, high], Type::vector(Scalar::U32, 2))?;
                b.typed(Op::Bitcast, &[both], self.ty)
            }
            _ => {
                let lanes = b.typed(Op::Bitcast, &[word], Type::vector(scalar, 4 / size))?;
                let lane = self.index(b, size, 4)?;
                b.access(lanes, &[lane])
            }
        }
    }

    /// The word that holds the first byte.
    fn word(self, b: &mut Builder<'_>, words: Value) -> Result<Value, Diagnostic> {
        let types = &b.module.types;
        let array = types.as_pointer(b.ty(words)).and_then(|to| types.as_array(to.pointee));
        let row = array.map_or(4, |array| array.stride);
        let mut indices = vec![self.index(b, row, 0)?];
        if row > 4 {
            indices.push(self.index(b, 4, row)?);
        }
        let pointer = b.access(words, &indices)?;
        b.load(pointer)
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
