//! What a type is made of.

use super::{Scalar, TextureType, Type};
use crate::{Axes, Io, Name, Override};

keywords! {
    /// Where memory lives.
    #[non_exhaustive]
    Space {
        Function "function",
        Private "private",
        Workgroup "workgroup",
        Uniform "uniform",
        /// A storage buffer on a GPU, or the caller's memory in C.
        Storage "storage",
        /// Push constants.
        Immediate "immediate",
        /// Textures and samplers. A global in this space is a value, not a pointer.
        Handle "handle",
    }
}

impl Space {
    /// Whether the host sees these bytes, so that their layout is observable.
    pub fn is_host_visible(self) -> bool {
        matches!(self, Self::Uniform | Self::Storage | Self::Immediate)
    }

    /// The access mode that `.rir` text leaves unsaid.
    pub fn default_access(self) -> Access {
        match self {
            Self::Uniform | Self::Immediate | Self::Handle => Access::Read,
            _ => Access::ReadWrite,
        }
    }
}

keywords! {
    /// What may be done through a pointer, or to a field or texture.
    Access {
        Read "read",
        Write "write",
        ReadWrite "read_write",
    }
}

impl Access {
    /// Whether loads are allowed.
    pub fn can_read(self) -> bool {
        self != Self::Write
    }

    /// Whether stores are allowed.
    pub fn can_write(self) -> bool {
        self != Self::Read
    }
}

keywords! {
    /// Which of a matrix's vectors are contiguous in memory.
    Major {
        Column "column_major",
        Row "row_major",
    }
}

/// A matrix. Indexing always gives a column, whatever the order in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixType {
    /// The type of each element: a float.
    pub scalar: Scalar,
    /// 2 to 4.
    pub columns: u32,
    /// 2 to 4.
    pub rows: u32,
    /// Bytes from one column to the next, or from one row to the next if row-major.
    pub stride: u32,
    /// The order in memory.
    pub major: Major,
}

impl MatrixType {
    /// The layout that arithmetic works on: column-major, with aligned columns.
    pub const fn natural(scalar: Scalar, columns: u32, rows: u32) -> Self {
        let stride = scalar.size() * if rows == 2 { 2 } else { 4 };
        Self { scalar, columns, rows, stride, major: Major::Column }
    }

    /// Whether this is the layout that arithmetic works on.
    pub fn is_natural(self) -> bool {
        self == Self::natural(self.scalar, self.columns, self.rows)
    }

    /// The type of a column.
    pub fn column(self) -> Type {
        Type::vector(self.scalar, self.rows)
    }

    /// How many contiguous vectors there are in memory, and how many elements each has.
    pub fn stored_vectors(self) -> (u32, u32) {
        match self.major {
            Major::Column => (self.columns, self.rows),
            Major::Row => (self.rows, self.columns),
        }
    }
}

/// How many elements an array has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArrayLen {
    /// This many, at least one.
    Fixed(u32),
    /// As many as fit in the buffer.
    Runtime,
    /// As many as an override says.
    Override(Override),
}

/// An array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayType {
    /// The type of each element.
    pub element: Type,
    /// How many there are.
    pub len: ArrayLen,
    /// Bytes from one element to the next.
    pub stride: u32,
}

/// One member of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Member {
    /// Its name in the source.
    pub name: Option<Name>,
    /// Its type.
    pub ty: Type,
    /// Bytes from the start of the struct. It need not be aligned.
    pub offset: u32,
    /// Its meaning when the struct is an entry point's parameter or result.
    pub io: Option<Io>,
    /// Whether it only stands for padding, and so is never stored to a buffer.
    pub filler: bool,
}

impl Member {
    /// A member at offset 0. An empty name is no name.
    pub fn new(name: &str, ty: Type) -> Self {
        Self { name: crate::module::name(name), ty, offset: 0, io: None, filler: false }
    }

    /// The same member at another offset.
    #[must_use]
    pub fn at(self, offset: u32) -> Self {
        Self { offset, ..self }
    }
}

/// A struct. Members are in order of offset and do not overlap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct StructType {
    /// Its name in the source. Having none changes no code.
    pub name: Option<Name>,
    /// Whether it is an anonymous record, as in a NumPy array, which `erase-structs` removes.
    pub record: bool,
    /// At least one member.
    pub members: Vec<Member>,
    /// Bytes, with trailing padding. A runtime-sized last member counts as one element.
    pub size: u32,
    /// A power of two.
    pub align: u32,
}

impl StructType {
    /// A struct with no layout yet: set its numbers, or give it to [`super::LayoutRules`].
    /// An empty name is no name.
    pub fn new(name: &str, members: Vec<Member>) -> Self {
        Self { name: crate::module::name(name), record: false, members, size: 0, align: 1 }
    }
}

/// A pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PointerType {
    /// What it points to.
    pub pointee: Type,
    /// Where that lives.
    pub space: Space,
    /// What may be done through it.
    pub access: Access,
}

/// A grid of values that a stencil reads and writes by position. Its strides are the caller's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldType {
    /// The type of each value.
    pub element: Scalar,
    /// The axes along which it varies; none for a table.
    pub axes: Axes,
    /// The size of each further dimension, or 0 where only the caller knows it.
    pub data: Vec<u32>,
    /// What may be done to it.
    pub access: Access,
}

/// What a [`Type`] stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeData {
    /// A number or truth value.
    Scalar(Scalar),
    /// Two to four contiguous scalars.
    Vector(Scalar, u32),
    /// A matrix.
    Matrix(MatrixType),
    /// A scalar in memory that only atomic operations touch.
    Atomic(Scalar),
    /// An array.
    Array(ArrayType),
    /// A struct or record.
    Struct(StructType),
    /// A pointer.
    Pointer(PointerType),
    /// A stencil's field.
    Field(FieldType),
    /// A texture.
    Texture(TextureType),
    /// A sampler.
    Sampler {
        /// Whether it compares depths.
        comparison: bool,
    },
    /// A scene that rays are traced through.
    AccelerationStructure {
        /// Whether a hit tells its triangle's vertices.
        vertex_return: bool,
    },
    /// The state of one traced ray.
    RayQuery {
        /// Whether a hit tells its triangle's vertices.
        vertex_return: bool,
    },
    /// Several textures, samplers or buffers at one binding.
    BindingArray(Type, ArrayLen),
}
