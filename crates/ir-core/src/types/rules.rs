//! The rule sets that compute layouts. They only make types; no type remembers its rules.

use rustc_hash::FxHashMap;

use super::facts::overflow;
use super::{ArrayLen, ArrayType, MatrixType, Scalar, StructType, Type, TypeData, Types};
use crate::Diagnostic;

keywords! {
    /// A way of placing members and elements.
    #[non_exhaustive]
    LayoutRules {
        Wgsl "wgsl",
        Std140 "std140",
        Std430 "std430",
        /// Vulkan's scalar block layout: everything is aligned to its scalars.
        Scalar "scalar",
        /// C, with vectors and matrices as arrays.
        C "c",
        /// No padding at all.
        Packed "packed",
    }
}

fn round_up(value: u32, multiple: u32) -> Result<u32, Diagnostic> {
    value.checked_next_multiple_of(multiple).ok_or_else(overflow)
}

impl LayoutRules {
    fn vector_align(self, scalar: Scalar, lanes: u32) -> u32 {
        match self {
            Self::Packed => 1,
            Self::Scalar | Self::C => scalar.size(),
            _ => scalar.size() * lanes.next_power_of_two(),
        }
    }

    fn aggregate_align(self, align: u32) -> u32 {
        if self == Self::Std140 { align.max(16) } else { align }
    }

    /// The alignment that these rules ask of a type. A struct keeps its own.
    pub fn align(self, types: &Types, ty: Type) -> u32 {
        match &types[ty] {
            _ if self == Self::Packed => 1,
            TypeData::Scalar(scalar) | TypeData::Atomic(scalar) => scalar.size(),
            TypeData::Vector(scalar, lanes) => self.vector_align(*scalar, *lanes),
            TypeData::Matrix(matrix) => {
                self.aggregate_align(self.vector_align(matrix.scalar, matrix.stored_vectors().1))
            }
            TypeData::Array(array) => self.aggregate_align(self.align(types, array.element)),
            _ => self.aggregate_align(types.align(ty)),
        }
    }

    /// The matrix of this shape and order, with the stride that these rules give it.
    pub fn matrix(self, types: &mut Types, matrix: MatrixType) -> Result<Type, Diagnostic> {
        let lanes = matrix.stored_vectors().1.min(4);
        let align = self.aggregate_align(self.vector_align(matrix.scalar, lanes));
        let stride = round_up(matrix.scalar.size() * lanes, align)?;
        types.intern(TypeData::Matrix(MatrixType { stride, ..matrix }))
    }

    /// The array with the stride that these rules give it.
    pub fn array(
        self,
        types: &mut Types,
        element: Type,
        len: ArrayLen,
    ) -> Result<Type, Diagnostic> {
        let align = self.aggregate_align(self.align(types, element));
        let stride = round_up(types.size(element), align)?;
        types.intern(TypeData::Array(ArrayType { element, len, stride }))
    }

    /// The struct with the offsets, size and alignment that these rules give it.
    /// The members' types are taken as they are.
    pub fn structure(self, types: &mut Types, mut data: StructType) -> Result<Type, Diagnostic> {
        let (mut end, mut largest) = (0, self.aggregate_align(1));
        for member in &mut data.members {
            let align = self.align(types, member.ty);
            member.offset = round_up(end, align)?;
            end = member.offset.checked_add(types.size(member.ty)).ok_or_else(overflow)?;
            largest = largest.max(align);
        }
        // Scalar block layout lets the next member start inside what would be trailing padding.
        data.size = if self == Self::Scalar { end } else { round_up(end, largest)? };
        data.align = largest;
        types.intern(TypeData::Struct(data))
    }

    /// The same shape of type, laid out by these rules all the way down, without fillers.
    pub fn apply(self, types: &mut Types, ty: Type) -> Result<Type, Diagnostic> {
        self.apply_once(types, ty, &mut FxHashMap::default())
    }

    fn apply_once(
        self,
        types: &mut Types,
        ty: Type,
        done: &mut FxHashMap<Type, Type>,
    ) -> Result<Type, Diagnostic> {
        if let Some(&known) = done.get(&ty) {
            return Ok(known);
        }
        let laid_out = match types[ty].clone() {
            TypeData::Matrix(matrix) => self.matrix(types, matrix)?,
            TypeData::Array(array) => {
                let element = self.apply_once(types, array.element, done)?;
                self.array(types, element, array.len)?
            }
            TypeData::Struct(mut data) => {
                data.members.retain(|member| !member.filler);
                for member in &mut data.members {
                    member.ty = self.apply_once(types, member.ty, done)?;
                }
                self.structure(types, data)?
            }
            _ => ty,
        };
        done.insert(ty, laid_out);
        Ok(laid_out)
    }
}
