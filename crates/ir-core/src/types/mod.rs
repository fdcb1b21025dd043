//! Interned types. Every byte offset is part of the type.

mod data;
mod facts;
mod rules;
mod scalar;
mod texture;

use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

pub use data::*;
use facts::Facts;
pub use rules::LayoutRules;
pub use scalar::Scalar;
pub use texture::*;

use crate::{Diagnostic, Override};

/// A type. Two handles from one [`Types`] are equal exactly when the types are.
///
/// Scalars, vectors and natural matrices have the same handle in every table.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type(u32);
entity_impl!(Type, "type");

const FIRST_MATRIX: u32 = Scalar::ALL.len() as u32 * 4;
const FLOATS: [Scalar; 3] = [Scalar::F16, Scalar::F32, Scalar::F64];

impl Type {
    /// `bool`
    pub const BOOL: Type = Type::scalar(Scalar::Bool);
    /// `i32`
    pub const I32: Type = Type::scalar(Scalar::I32);
    /// `i64`
    pub const I64: Type = Type::scalar(Scalar::I64);
    /// `u8`
    pub const U8: Type = Type::scalar(Scalar::U8);
    /// `u32`
    pub const U32: Type = Type::scalar(Scalar::U32);
    /// `u64`
    pub const U64: Type = Type::scalar(Scalar::U64);
    /// `f16`
    pub const F16: Type = Type::scalar(Scalar::F16);
    /// `f32`
    pub const F32: Type = Type::scalar(Scalar::F32);
    /// `f64`
    pub const F64: Type = Type::scalar(Scalar::F64);

    /// A scalar type.
    pub const fn scalar(scalar: Scalar) -> Type {
        Type(scalar as u32 * 4)
    }

    /// A vector type, or the scalar itself for one lane.
    ///
    /// # Panics
    /// Unless `lanes` is 1 to 4. [`Types::intern`] gives an error instead.
    pub const fn vector(scalar: Scalar, lanes: u32) -> Type {
        assert!(1 <= lanes && lanes <= 4, "a vector has at most four lanes");
        Type(scalar as u32 * 4 + lanes - 1)
    }

    /// The matrix type in its natural layout, if there is one of this shape.
    pub fn matrix(scalar: Scalar, columns: u32, rows: u32) -> Option<Type> {
        let float = FLOATS.iter().position(|&float| float == scalar)? as u32;
        ((2..=4).contains(&columns) && (2..=4).contains(&rows))
            .then(|| Type(FIRST_MATRIX + float * 9 + (columns - 2) * 3 + rows - 2))
    }

    /// The scalar and the number of lanes, if this is a scalar or a vector.
    #[inline]
    pub fn shape(self) -> Option<(Scalar, u32)> {
        Scalar::ALL.get(self.0 as usize / 4).map(|&scalar| (scalar, self.0 % 4 + 1))
    }

    /// The scalar, if this is one.
    #[inline]
    pub fn as_scalar(self) -> Option<Scalar> {
        self.shape().filter(|&(_, lanes)| lanes == 1).map(|(scalar, _)| scalar)
    }
}

/// The types of a module. A type's parts always have lower handles than it has.
#[derive(Clone, Debug)]
pub struct Types {
    entries: PrimaryMap<Type, (TypeData, Facts)>,
    interned: FxHashMap<TypeData, Type>,
}

impl Default for Types {
    fn default() -> Self {
        Self::new()
    }
}

impl Index<Type> for Types {
    type Output = TypeData;

    #[inline]
    fn index(&self, ty: Type) -> &TypeData {
        &self.entries[ty].0
    }
}

impl Types {
    /// A table of the scalars, vectors and natural matrices.
    pub fn new() -> Self {
        let mut entries = PrimaryMap::with_capacity(128);
        for &scalar in Scalar::ALL {
            entries.push((TypeData::Scalar(scalar), Facts::of_vector(scalar, 1)));
            for lanes in 2..=4 {
                entries.push((TypeData::Vector(scalar, lanes), Facts::of_vector(scalar, lanes)));
            }
        }
        for scalar in FLOATS {
            for shape in 0..9 {
                let matrix = MatrixType::natural(scalar, shape / 3 + 2, shape % 3 + 2);
                entries.push((TypeData::Matrix(matrix), Facts::of_matrix(matrix)));
            }
        }
        Self { entries, interned: FxHashMap::default() }
    }

    /// The handle of a type, or why there is no such type: overlapping parts, a size that
    /// overflows, too deep a nesting.
    pub fn intern(&mut self, data: TypeData) -> Result<Type, Diagnostic> {
        if let Some(ty) = self.find(&data) {
            return Ok(ty);
        }
        let facts = Facts::of(self, &data)?;
        Ok(self.push(data, facts))
    }

    fn push(&mut self, data: TypeData, facts: Facts) -> Type {
        let ty = self.entries.push((data.clone(), facts));
        self.interned.insert(data, ty);
        ty
    }

    /// The handle of a type that is already in the table.
    pub fn find(&self, data: &TypeData) -> Option<Type> {
        match *data {
            TypeData::Scalar(scalar) => Some(Type::scalar(scalar)),
            TypeData::Vector(scalar, lanes @ 2..=4) => Some(Type::vector(scalar, lanes)),
            TypeData::Matrix(m) if m.is_natural() => Type::matrix(m.scalar, m.columns, m.rows),
            _ => self.interned.get(data).copied(),
        }
    }

    /// An array with its natural stride.
    pub fn array(&mut self, element: Type, len: ArrayLen) -> Result<Type, Diagnostic> {
        let stride = self.natural_stride(element);
        self.intern(TypeData::Array(ArrayType { element, len, stride }))
    }

    /// A pointer type.
    pub fn pointer(&mut self, pointee: Type, space: Space, access: Access) -> Type {
        let data = TypeData::Pointer(PointerType { pointee, space, access });
        self.find(&data)
            .unwrap_or_else(|| self.push(data, Facts::opaque(self.facts(pointee).depth)))
    }

    /// Every type, parts before wholes. Some may be unused.
    pub fn iter(&self) -> impl Iterator<Item = Type> + use<> {
        self.entries.keys()
    }

    /// The pointer, if this is one.
    #[inline]
    pub fn as_pointer(&self, ty: Type) -> Option<PointerType> {
        if let TypeData::Pointer(pointer) = self[ty] { Some(pointer) } else { None }
    }

    /// What an `access` of this type looks into: the pointee of a pointer, else the type itself.
    #[inline]
    pub fn content(&self, ty: Type) -> Type {
        self.as_pointer(ty).map_or(ty, |pointer| pointer.pointee)
    }

    /// The array, if this is one.
    #[inline]
    pub fn as_array(&self, ty: Type) -> Option<ArrayType> {
        if let TypeData::Array(array) = self[ty] { Some(array) } else { None }
    }

    /// The override that gives its length, if this is such an array.
    pub fn override_length(&self, ty: Type) -> Option<Override> {
        if let ArrayLen::Override(which) = self.as_array(ty)?.len { Some(which) } else { None }
    }

    /// The override that gives the length of this array, or of the one that this struct ends in.
    pub fn trailing_override(&self, ty: Type) -> Option<Override> {
        let last = self.as_struct(ty).and_then(|structure| structure.members.last());
        self.override_length(last.map_or(ty, |member| member.ty))
    }

    /// The matrix, if this is one.
    #[inline]
    pub fn as_matrix(&self, ty: Type) -> Option<MatrixType> {
        if let TypeData::Matrix(matrix) = self[ty] { Some(matrix) } else { None }
    }

    /// The struct, if this is one.
    #[inline]
    pub fn as_struct(&self, ty: Type) -> Option<&StructType> {
        if let TypeData::Struct(structure) = &self[ty] { Some(structure) } else { None }
    }

    /// The field, if this is one.
    #[inline]
    pub fn as_field(&self, ty: Type) -> Option<&FieldType> {
        if let TypeData::Field(field) = &self[ty] { Some(field) } else { None }
    }

    /// How many lanes, columns, elements or members a type has, if that is a known number.
    #[inline]
    pub fn part_count(&self, ty: Type) -> Option<u32> {
        match &self[ty] {
            TypeData::Vector(_, count)
            | TypeData::Matrix(MatrixType { columns: count, .. })
            | TypeData::Array(ArrayType { len: ArrayLen::Fixed(count), .. })
            | TypeData::BindingArray(_, ArrayLen::Fixed(count)) => Some(*count),
            TypeData::Struct(structure) => Some(structure.members.len() as u32),
            _ => None,
        }
    }

    /// The type of a lane, column, element or member. Only structs look at the index.
    #[inline]
    pub fn part(&self, ty: Type, index: u32) -> Option<Type> {
        match &self[ty] {
            TypeData::Vector(scalar, _) => Some(Type::scalar(*scalar)),
            TypeData::Matrix(matrix) => Some(matrix.column()),
            TypeData::Array(ArrayType { element, .. }) | TypeData::BindingArray(element, _) => {
                Some(*element)
            }
            TypeData::Struct(structure) => structure.members.get(index as usize).map(|m| m.ty),
            _ => None,
        }
    }

    /// The types that this one names directly: its element, pointee or members.
    pub fn children(&self, ty: Type) -> impl DoubleEndedIterator<Item = Type> + '_ {
        let (one, members): (_, &[Member]) = match &self[ty] {
            TypeData::Array(ArrayType { element: one, .. })
            | TypeData::BindingArray(one, _)
            | TypeData::Pointer(PointerType { pointee: one, .. }) => (Some(*one), &[]),
            TypeData::Struct(structure) => (None, &structure.members),
            _ => (None, &[]),
        };
        one.into_iter().chain(members.iter().map(|member| member.ty))
    }

    #[inline]
    fn facts(&self, ty: Type) -> &Facts {
        &self.entries[ty].1
    }

    /// Bytes in memory. An array of unknown length counts as one element; an opaque type is 0.
    #[inline]
    pub fn size(&self, ty: Type) -> u32 {
        self.facts(ty).size
    }

    /// The alignment: a struct's own, and WGSL's for everything else.
    pub fn align(&self, ty: Type) -> u32 {
        self.facts(ty).align
    }

    /// The stride that an array of this type has when nothing says otherwise.
    pub fn natural_stride(&self, element: Type) -> u32 {
        let facts = self.facts(element);
        facts.size.checked_next_multiple_of(facts.align).unwrap_or(facts.size)
    }

    /// Whether some byte within the type's size belongs to no scalar, or to a filler.
    pub fn has_padding(&self, ty: Type) -> bool {
        self.facts(ty).padding
    }

    /// Whether the type is or holds an atomic.
    #[inline]
    pub fn has_atomic(&self, ty: Type) -> bool {
        self.facts(ty).atomic
    }

    /// Whether the type is or holds a `bool`.
    pub fn has_bool(&self, ty: Type) -> bool {
        self.facts(ty).boolean
    }

    /// Whether the type is made of bytes, unlike a pointer, field or texture.
    #[inline]
    pub fn has_layout(&self, ty: Type) -> bool {
        self.size(ty) > 0
    }

    /// Whether the type is made of a number of bytes that is known now.
    #[inline]
    pub fn is_sized(&self, ty: Type) -> bool {
        self.facts(ty).sized
    }

    /// Whether values of the type can be constructed, loaded, stored and returned.
    #[inline]
    pub fn is_constructible(&self, ty: Type) -> bool {
        self.is_sized(ty) && !self.has_atomic(ty)
    }
}
