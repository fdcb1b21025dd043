//! WGSL's types, as the IR's types with a mark for the abstract ones.
//!
//! An abstract integer is held as an `i64` and an abstract float as an `f64`, so that an abstract
//! vector, matrix or array is a type of the IR too.

use std::fmt;

use ir_core::{
    Access, ArrayLen, Module, Scalar, Space, TextureClass, TextureDim, TextureType, Type, TypeData,
    Types,
};

/// The name of the struct that stands for a `buffer`.
pub const BUFFER: &str = "__buffer";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub ir: Type,
    pub is_abstract: bool,
}

/// A scalar type, on its own or as the innermost part of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub scalar: Scalar,
    pub is_abstract: bool,
}

impl From<Type> for Ty {
    fn from(ir: Type) -> Self {
        Self { ir, is_abstract: false }
    }
}

impl From<Scalar> for Element {
    fn from(scalar: Scalar) -> Self {
        Self { scalar, is_abstract: false }
    }
}

impl Element {
    pub const INT: Self = Self { scalar: Scalar::I64, is_abstract: true };
    pub const FLOAT: Self = Self { scalar: Scalar::F64, is_abstract: true };

    /// A vector of this, or the scalar for one lane.
    pub fn vector(self, lanes: u32) -> Ty {
        Ty { ir: Type::vector(self.scalar, lanes), is_abstract: self.is_abstract }
    }

    pub fn matrix(self, columns: u32, rows: u32) -> Option<Ty> {
        Some(Ty { ir: Type::matrix(self.scalar, columns, rows)?, is_abstract: self.is_abstract })
    }

    /// What it becomes where nothing asks for a type.
    pub fn concrete(self) -> Self {
        match self {
            Self::INT => Scalar::I32.into(),
            Self::FLOAT => Scalar::F32.into(),
            _ => self,
        }
    }

    /// Whether it converts without being asked to.
    pub fn converts_to(self, other: Self) -> bool {
        self == other
            || self == Self::INT && other.scalar != Scalar::Bool
            || self == Self::FLOAT && other.scalar.is_float()
    }

    /// The one of the two that the other converts to.
    pub fn common(self, other: Self) -> Option<Self> {
        if other.converts_to(self) { Some(self) } else { self.converts_to(other).then_some(other) }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::INT => "abstract-int",
            Self::FLOAT => "abstract-float",
            _ => self.scalar.name(),
        })
    }
}

impl Ty {
    /// The element and the number of lanes, if this is a scalar or a vector.
    #[inline]
    pub fn shape(self) -> Option<(Element, u32)> {
        let (scalar, lanes) = self.ir.shape()?;
        Some((Element { scalar, is_abstract: self.is_abstract }, lanes))
    }

    /// Whether this is one integer.
    pub fn is_int(self) -> bool {
        self.ir.as_scalar().is_some_and(Scalar::is_int)
    }

    /// A part of this type, which is abstract if the whole is.
    pub fn with(self, ir: Type) -> Self {
        Self { ir, ..self }
    }

    /// The innermost scalar, following first members.
    pub fn element(self, types: &Types) -> Option<Element> {
        let mut ty = self;
        loop {
            match ty.shape() {
                Some((element, _)) => return Some(element),
                None => ty.ir = types.part(ty.ir, 0)?,
            }
        }
    }

    /// Whether a value of this type converts to the other without being asked to.
    pub fn converts_to(self, other: Self, types: &Types) -> bool {
        if self == other || !self.is_abstract {
            return self == other;
        }
        let is_alike = match (&types[self.ir], &types[other.ir]) {
            (&TypeData::Scalar(scalar), TypeData::Scalar(_)) => {
                let from = Element { scalar, is_abstract: true };
                return other.shape().is_some_and(|(to, _)| from.converts_to(to));
            }
            (TypeData::Vector(..), TypeData::Vector(..))
            | (TypeData::Matrix(_), TypeData::Matrix(_))
            | (TypeData::Array(_), TypeData::Array(_)) => {
                types.part_count(self.ir) == types.part_count(other.ir)
            }
            // Only the results of `modf` and `frexp` are abstract structs.
            (TypeData::Struct(from), TypeData::Struct(to)) => {
                to.name.as_deref().is_some_and(|name| name.starts_with("__"))
                    && from.members.last().map(|it| &it.name)
                        == to.members.last().map(|it| &it.name)
            }
            _ => false,
        };
        let parts = types.part(self.ir, 0).zip(types.part(other.ir, 0));
        is_alike && parts.is_some_and(|(a, b)| self.with(a).converts_to(other.with(b), types))
    }

    /// The type as WGSL spells it.
    pub fn show(self, module: &Module) -> String {
        let element = |scalar| Element { scalar, is_abstract: self.is_abstract };
        let list = |name: &str, inner: Type, len: ArrayLen| {
            let inner = self.with(inner).show(module);
            match len {
                ArrayLen::Runtime => format!("{name}<{inner}>"),
                ArrayLen::Fixed(count) => format!("{name}<{inner}, {count}>"),
                ArrayLen::Override(which) => {
                    let count = module.overrides[which].name.as_deref();
                    format!("{name}<{inner}, {}>", count.unwrap_or("an override-expression"))
                }
            }
        };
        match module.types[self.ir] {
            TypeData::Scalar(scalar) => element(scalar).to_string(),
            TypeData::Vector(scalar, lanes) => format!("vec{lanes}<{}>", element(scalar)),
            TypeData::Matrix(it) => {
                format!("mat{}x{}<{}>", it.columns, it.rows, element(it.scalar))
            }
            TypeData::Atomic(scalar) => format!("atomic<{scalar}>"),
            TypeData::Array(array) => list("array", array.element, array.len),
            TypeData::BindingArray(inner, len) => list("binding_array", inner, len),
            TypeData::Struct(ref data) if data.name.as_deref() == Some(BUFFER) => {
                match module.types.is_sized(self.ir) {
                    true => format!("buffer<{}>", data.size),
                    false => "buffer".into(),
                }
            }
            TypeData::Struct(ref data) => data.name.as_deref().unwrap_or_default().to_owned(),
            TypeData::Pointer(to) => {
                let pointee = self.with(to.pointee).show(module);
                match to.space {
                    Space::Storage => format!("ptr<storage, {pointee}, {}>", to.access),
                    space => format!("ptr<{space}, {pointee}>"),
                }
            }
            TypeData::Texture(texture) => show_texture(texture),
            TypeData::Sampler { comparison: true } => "sampler_comparison".into(),
            _ => module.types.display(self.ir).to_string(),
        }
    }
}

fn show_texture(texture: TextureType) -> String {
    let dim = match texture.dim {
        TextureDim::D1 => "1d",
        TextureDim::D2 => "2d",
        TextureDim::D3 => "3d",
        _ => "cube",
    };
    let multisampled = if texture.multisampled { "multisampled_" } else { "" };
    let shape = format!("{multisampled}{dim}{}", if texture.arrayed { "_array" } else { "" });
    let storage = |format, access: &str| format!("texture_storage_{shape}<{format}, {access}>");
    match texture.class {
        TextureClass::Depth => format!("texture_depth_{shape}"),
        TextureClass::External => "texture_external".into(),
        TextureClass::Storage(format, access) => storage(format, Access::name(access)),
        TextureClass::Atomic(format) => storage(format, "atomic"),
        _ => format!("texture_{shape}<{}>", texture.channel()),
    }
}
