//! Where the scalars of a type lie.

use ir_core::{ArrayLen, Major, Scalar, Type, TypeData, Types};

/// One scalar within a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leaf {
    /// Its type.
    pub scalar: Scalar,
    /// Bytes from the start of the whole.
    pub offset: usize,
    /// Whether it is part of a member that only stands for padding.
    pub filler: bool,
}

/// Visits the scalars of a type in the order that values list them: member by member, element by
/// element, column by column. A runtime-sized array has as many elements as fit in `size` bytes.
pub fn for_each_leaf(types: &Types, ty: Type, size: usize, mut visit: impl FnMut(Leaf)) {
    Walker { types, size, visit: &mut visit }.walk(ty, 0, false);
}

struct Walker<'a, F> {
    types: &'a Types,
    size: usize,
    visit: &'a mut F,
}

impl<F: FnMut(Leaf)> Walker<'_, F> {
    fn walk(&mut self, ty: Type, start: usize, filler: bool) {
        let mut leaf = |scalar, offset: u32| {
            (self.visit)(Leaf { scalar, offset: start + offset as usize, filler });
        };
        match &self.types[ty] {
            &TypeData::Scalar(scalar) | &TypeData::Atomic(scalar) => leaf(scalar, 0),
            &TypeData::Vector(scalar, lanes) => {
                (0..lanes).for_each(|lane| leaf(scalar, lane * scalar.size()));
            }
            TypeData::Matrix(matrix) => {
                let (across, down) = matrix_steps(matrix);
                for column in 0..matrix.columns {
                    for row in 0..matrix.rows {
                        leaf(matrix.scalar, column * across + row * down);
                    }
                }
            }
            TypeData::Array(array) => {
                let stride = array.stride as usize;
                let count = match array.len {
                    ArrayLen::Fixed(count) => count as usize,
                    _ => self.size.saturating_sub(start) / stride,
                };
                (0..count).for_each(|at| self.walk(array.element, start + at * stride, filler));
            }
            TypeData::Struct(structure) => {
                for member in &structure.members {
                    self.walk(member.ty, start + member.offset as usize, filler || member.filler);
                }
            }
            _ => {}
        }
    }
}

/// Bytes from one column to the next, and from one row to the next.
pub(crate) fn matrix_steps(matrix: &ir_core::MatrixType) -> (u32, u32) {
    match matrix.major {
        Major::Column => (matrix.stride, matrix.scalar.size()),
        Major::Row => (matrix.scalar.size(), matrix.stride),
    }
}

/// How many registers a value of each type takes: one per scalar, and one for a pointer or handle.
pub(crate) struct LaneCounts(ir_core::SecondaryMap<Type, u32>);

impl LaneCounts {
    pub fn new(types: &Types) -> Self {
        let mut counts = ir_core::SecondaryMap::<Type, u32>::new();
        for ty in types.iter() {
            // No scalars overlap, so a count is at most the type's size, which fits.
            counts[ty] = match &types[ty] {
                TypeData::Vector(_, lanes) => *lanes,
                TypeData::Matrix(matrix) => matrix.columns * matrix.rows,
                TypeData::Array(array) => counts[array.element] * types.part_count(ty).unwrap_or(1),
                TypeData::Struct(data) => data.members.iter().map(|m| counts[m.ty]).sum(),
                _ => 1,
            };
        }
        Self(counts)
    }

    pub fn of(&self, ty: Type) -> usize {
        self.0[ty] as usize
    }
}
