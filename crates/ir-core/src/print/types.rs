//! Printing types and constants.

use std::fmt::{self, Display, from_fn};

use super::names::quote_name;
use super::{Symbols, separated};
use crate::{
    ArrayLen, Const, ConstData, Consts, Major, MatrixType, Scalar, TextureClass, TextureType, Type,
    TypeData, Types,
};

impl Types {
    /// A type as `.rir` spells it, for messages. Structs go by their names.
    pub fn display(&self, ty: Type) -> impl Display + '_ {
        from_fn(move |f| Speller { types: self, symbols: &Symbols::default() }.write_type(f, ty))
    }
}

impl Consts {
    /// A constant as `.rir` spells it, for messages.
    pub fn display<'a>(&'a self, types: &'a Types, constant: Const) -> impl Display + 'a {
        from_fn(move |f| {
            Speller { types, symbols: &Symbols::default() }.constant(self, constant).fmt(f)
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Speller<'a> {
    pub types: &'a Types,
    pub symbols: &'a Symbols,
}

impl<'a> Speller<'a> {
    pub fn ty(self, ty: Type) -> impl Display + 'a {
        from_fn(move |f| self.write_type(f, ty))
    }

    fn write_type(self, f: &mut fmt::Formatter<'_>, ty: Type) -> fmt::Result {
        let returning = |vertex_return| if vertex_return { "<vertex_return>" } else { "" };
        match self.types[ty] {
            TypeData::Scalar(scalar) => scalar.fmt(f),
            TypeData::Vector(scalar, lanes) => write!(f, "vec{lanes}<{scalar}>"),
            TypeData::Matrix(matrix) => write_matrix(f, matrix),
            TypeData::Atomic(scalar) => write!(f, "atomic<{scalar}>"),
            TypeData::Array(array) => {
                write!(f, "array<{}{}", self.ty(array.element), self.length(array.len))?;
                if array.stride != self.types.natural_stride(array.element) {
                    write!(f, ", stride {}", array.stride)?;
                }
                f.write_str(">")
            }
            TypeData::Struct(ref data) => match (self.symbols.structs.get(&ty), &data.name) {
                (Some(symbol), _) => write!(f, "${symbol}"),
                (None, Some(name)) => write!(f, "${}", quote_name(name)),
                (None, None) => f.write_str("an unnamed struct"),
            },
            TypeData::Pointer(pointer) => {
                write!(f, "ptr<{}, {}", pointer.space, self.ty(pointer.pointee))?;
                if pointer.access != pointer.space.default_access() {
                    write!(f, ", {}", pointer.access)?;
                }
                f.write_str(">")
            }
            TypeData::Field(ref field) => {
                write!(f, "field<{}, {}", field.element, field.axes.name())?;
                field.data.iter().try_for_each(|size| write!(f, ", {size}"))?;
                if field.access != crate::Access::ReadWrite {
                    write!(f, ", {}", field.access)?;
                }
                f.write_str(">")
            }
            TypeData::Texture(texture) => write_texture(f, texture),
            TypeData::Sampler { comparison: false } => f.write_str("sampler"),
            TypeData::Sampler { comparison: true } => f.write_str("sampler<comparison>"),
            TypeData::AccelerationStructure { vertex_return } => {
                write!(f, "acceleration_structure{}", returning(vertex_return))
            }
            TypeData::RayQuery { vertex_return } => {
                write!(f, "ray_query{}", returning(vertex_return))
            }
            TypeData::BindingArray(element, len) => {
                write!(f, "binding_array<{}{}>", self.ty(element), self.length(len))
            }
        }
    }

    fn length(self, len: ArrayLen) -> impl Display + 'a {
        from_fn(move |f| match len {
            ArrayLen::Fixed(count) => write!(f, ", {count}"),
            ArrayLen::Runtime => Ok(()),
            ArrayLen::Override(which) => match self.symbols.overrides.get(which) {
                Some(symbol) => write!(f, ", @{symbol}"),
                None => f.write_str(", an override"),
            },
        })
    }

    pub fn constant(self, consts: &'a Consts, constant: Const) -> impl Display + 'a {
        from_fn(move |f| self.write_constant(f, consts, constant, true))
    }

    /// The parts of a composite leave their type unsaid, as it follows from the whole.
    fn write_constant(
        self,
        f: &mut fmt::Formatter<'_>,
        consts: &Consts,
        constant: Const,
        typed: bool,
    ) -> fmt::Result {
        if let Some((scalar, bits)) = consts.as_scalar(constant) {
            return write_scalar(f, scalar, bits);
        }
        if typed {
            self.write_type(f, consts.ty(constant))?;
        }
        match &consts[constant] {
            ConstData::Composite(parts) => {
                let part = |&part| from_fn(move |f| self.write_constant(f, consts, part, false));
                write!(f, "({})", separated(parts.iter().map(part)))
            }
            ConstData::Undef => f.write_str("(?)"),
            _ => f.write_str("()"),
        }
    }
}

fn write_matrix(f: &mut fmt::Formatter<'_>, matrix: MatrixType) -> fmt::Result {
    write!(f, "mat{}x{}<{}", matrix.columns, matrix.rows, matrix.scalar)?;
    if !matrix.is_natural() {
        write!(f, ", stride {}", matrix.stride)?;
    }
    f.write_str(if matrix.major == Major::Row { ", row_major>" } else { ">" })
}

fn write_texture(f: &mut fmt::Formatter<'_>, texture: TextureType) -> fmt::Result {
    write!(f, "texture<{}, ", texture.dim)?;
    match texture.class {
        TextureClass::Sampled(scalar) => scalar.fmt(f),
        TextureClass::Depth => f.write_str("depth"),
        TextureClass::Compared => f.write_str("compared"),
        TextureClass::External => f.write_str("external"),
        TextureClass::Storage(format, access) => write!(f, "{format}, {access}"),
        TextureClass::Atomic(format) => write!(f, "{format}, atomic"),
    }?;
    let arrayed = if texture.arrayed { ", arrayed" } else { "" };
    write!(f, "{arrayed}{}>", if texture.multisampled { ", multisampled" } else { "" })
}

fn write_scalar(f: &mut fmt::Formatter<'_>, scalar: Scalar, bits: u64) -> fmt::Result {
    let suffix = match scalar {
        Scalar::Bool => return (bits != 0).fmt(f),
        Scalar::I64 | Scalar::F64 => "",
        Scalar::I32 => "i",
        Scalar::U32 => "u",
        Scalar::F32 => "f",
        Scalar::F16 => "h",
        _ => scalar.name(),
    };
    if scalar.is_int() {
        return write!(f, "{}{suffix}", scalar.int_value(bits));
    }
    match scalar.float_value(bits) {
        value if !value.is_finite() => write!(f, "{scalar}({bits:#x})"),
        value if scalar == Scalar::F64 => write!(f, "{value:?}"),
        value => write!(f, "{:?}{suffix}", value as f32),
    }
}
