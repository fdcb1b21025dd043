//! What is worked out once about each type, and the checks that keep impossible types out.

use super::{
    ArrayLen, ArrayType, MatrixType, Scalar, StructType, TextureClass, TextureDim, TextureType,
    Type, TypeData, Types,
};
use crate::{Diagnostic, MAX_TYPE_DEPTH};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Facts {
    pub size: u32,
    pub align: u32,
    pub depth: u32,
    pub padding: bool,
    pub atomic: bool,
    pub boolean: bool,
    pub sized: bool,
}

pub(super) fn overflow() -> Diagnostic {
    Diagnostic::error("size-overflow", "the size of this type overflows: the limit is 4 GiB")
}

fn bad_type(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("bad-type", message)
}

impl Facts {
    pub fn opaque(depth: u32) -> Self {
        Self { align: 1, depth, ..Self::default() }
    }

    pub fn of_vector(scalar: Scalar, lanes: u32) -> Self {
        Self {
            size: scalar.size() * lanes,
            align: scalar.size() * lanes.next_power_of_two(),
            boolean: scalar == Scalar::Bool,
            sized: true,
            ..Self::default()
        }
    }

    pub fn of_matrix(matrix: MatrixType) -> Self {
        let (count, lanes) = matrix.stored_vectors();
        let vector = Self::of_vector(matrix.scalar, lanes);
        Self { size: matrix.stride * count, padding: matrix.stride > vector.size, ..vector }
    }

    pub fn of(types: &Types, data: &TypeData) -> Result<Self, Diagnostic> {
        let facts = match *data {
            TypeData::Vector(_, lanes) => {
                return Err(bad_type(format!("a vector has 2 to 4 lanes, not {lanes}")));
            }
            TypeData::Matrix(matrix) => Self::of_strided_matrix(matrix)?,
            TypeData::Atomic(scalar) if scalar.size() < 4 => {
                return Err(bad_type(format!("there is no atomic {scalar}")));
            }
            TypeData::Atomic(scalar) => Self { atomic: true, ..Self::of_vector(scalar, 1) },
            TypeData::Array(array) => Self::of_array(types, array)?,
            TypeData::Struct(ref structure) => Self::of_struct(types, structure)?,
            TypeData::BindingArray(_, ArrayLen::Fixed(0)) => {
                return Err(bad_type("a binding array needs at least one element"));
            }
            TypeData::BindingArray(inner, _) => Self::opaque(types.facts(inner).depth + 1),
            TypeData::Pointer(pointer) if types.as_pointer(pointer.pointee).is_some() => {
                return Err(bad_type("a pointer cannot point to a pointer"));
            }
            TypeData::Pointer(pointer) => Self::opaque(types.facts(pointer.pointee).depth),
            TypeData::Texture(texture) => check_texture(texture).map(|()| Self::opaque(0))?,
            _ => Self::opaque(0),
        };
        if facts.depth > MAX_TYPE_DEPTH {
            let message = format!("types nest more than {MAX_TYPE_DEPTH} deep");
            return Err(Diagnostic::error("too-deep", message));
        }
        Ok(facts)
    }

    fn of_strided_matrix(matrix: MatrixType) -> Result<Self, Diagnostic> {
        if Type::matrix(matrix.scalar, matrix.columns, matrix.rows).is_none() {
            return Err(bad_type("a matrix has 2 to 4 columns and rows of floats"));
        }
        let (count, lanes) = matrix.stored_vectors();
        check_stride("matrix vectors", matrix.stride, matrix.scalar.size() * lanes)?;
        matrix.stride.checked_mul(count).ok_or_else(overflow)?;
        Ok(Self::of_matrix(matrix))
    }

    fn of_array(types: &Types, array: ArrayType) -> Result<Self, Diagnostic> {
        let element = *types.facts(array.element);
        if !element.sized {
            return Err(bad_type("an array's elements need a size that is known"));
        }
        check_stride("array elements", array.stride, element.size)?;
        let (count, sized) = match array.len {
            ArrayLen::Fixed(0) => return Err(bad_type("an array needs at least one element")),
            ArrayLen::Fixed(count) => (count, true),
            ArrayLen::Runtime | ArrayLen::Override(_) => (1, false),
        };
        Ok(Self {
            size: array.stride.checked_mul(count).ok_or_else(overflow)?,
            depth: element.depth + 1,
            padding: element.padding || array.stride > element.size,
            sized,
            ..element
        })
    }

    fn of_struct(types: &Types, structure: &StructType) -> Result<Self, Diagnostic> {
        let StructType { size, align, .. } = *structure;
        if structure.members.is_empty() {
            return Err(bad_type("a struct needs at least one member"));
        }
        if !align.is_power_of_two() {
            return Err(bad_type(format!("alignment {align} is not a power of two")));
        }
        let mut facts = Self { size, align, sized: true, ..Self::default() };
        let mut end = 0;
        for (index, member) in structure.members.iter().enumerate() {
            let inner = types.facts(member.ty);
            let is_array = types.as_array(member.ty).is_some();
            if !(inner.sized || is_array && index + 1 == structure.members.len()) {
                return Err(bad_type(format!(
                    "member {index} needs a known size; only the last may be a runtime-sized array"
                )));
            }
            if member.offset < end {
                let at = member.offset;
                let message = format!(
                    "member {index} starts at byte {at}, before byte {end}, where the previous one ends"
                );
                return Err(Diagnostic::error("members-overlap", message));
            }
            facts.padding |= inner.padding || member.filler || member.offset > end;
            facts.atomic |= inner.atomic;
            facts.boolean |= inner.boolean;
            facts.sized &= inner.sized;
            facts.depth = facts.depth.max(inner.depth + 1);
            end = member.offset.checked_add(inner.size).ok_or_else(overflow)?;
        }
        if size < end {
            let message = format!("the struct's size is {size}, but its members end at byte {end}");
            return Err(Diagnostic::error("size-too-small", message));
        }
        size.checked_next_multiple_of(align).ok_or_else(overflow)?;
        facts.padding |= size > end;
        Ok(facts)
    }
}

fn check_texture(texture: TextureType) -> Result<(), Diagnostic> {
    let (dim, channel) = (texture.dim, texture.channel());
    if channel.size() < 4 || channel == Scalar::F64 {
        Err(bad_type(format!("there is no texture of {channel}")))
    } else if texture.multisampled && !matches!(dim, TextureDim::D2 | TextureDim::Subpass) {
        Err(bad_type(format!("a {dim} texture cannot be multisampled")))
    } else if dim == TextureDim::Subpass && !matches!(texture.class, TextureClass::Sampled(_)) {
        Err(bad_type("a subpass texture holds colour that is only read"))
    } else if texture.arrayed && (dim == TextureDim::D3 || !dim.has_levels()) {
        Err(bad_type(format!("a {dim} texture cannot have layers")))
    } else {
        Ok(())
    }
}

fn check_stride(what: &str, stride: u32, size: u32) -> Result<(), Diagnostic> {
    if stride >= size {
        return Ok(());
    }
    let message =
        format!("{what} would overlap: each takes {size} bytes, and the stride is {stride}");
    Err(Diagnostic::error("stride-too-small", message)
        .with_help(format!("use a stride of at least {size}, or drop it to get the layout's own")))
}
