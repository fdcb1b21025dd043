//! The names that WGSL and wgpu declare, and the lookup of any name that is not local.

use ir_core::{Scalar, Span, TextureClass, TextureDim, TextureType, Type};

use super::builtins::{self, Builtin};
use super::{Item, Lowerer};
use crate::fault::{Fault, Result, closest, invalid, unsupported};
use crate::syntax::symbols::Symbol;

#[derive(Clone, Copy)]
pub enum Predeclared {
    Type(TypeName),
    Function(Builtin),
    /// A `u32` of wgpu's ray queries.
    RayConstant(u32),
}

/// A type, or what makes one from a template list.
#[derive(Clone, Copy, PartialEq)]
pub enum TypeName {
    /// A scalar, or a vector or matrix whose name says what it holds.
    Numeric(Type),
    Vector(u32),
    Matrix(u32, u32),
    Array,
    Atomic,
    Buffer,
    Pointer,
    Sampler {
        comparison: bool,
    },
    /// A depth or external texture, or with the class left open, a sampled one.
    Texture(TextureType),
    StorageTexture {
        dim: TextureDim,
        arrayed: bool,
    },
    BindingArray,
    AccelerationStructure,
    RayQuery,
    RayDesc,
    RayIntersection,
}

impl TypeName {
    /// Whether a constructor may leave out the template list.
    pub fn is_inferable(self) -> bool {
        matches!(self, Self::Vector(_) | Self::Matrix(..) | Self::Array)
    }
}

/// What a name that is not local means.
#[derive(Clone, Copy)]
pub enum Meaning {
    Declared(Item),
    Predeclared(Predeclared),
}

impl Meaning {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Declared(Item::Type(_)) | Self::Predeclared(Predeclared::Type(_)) => "a type",
            Self::Declared(Item::Function { .. }) => "a function",
            Self::Predeclared(Predeclared::Function(_)) => "a built-in function",
            Self::Declared(Item::Global(_)) => "a variable",
            _ => "a value",
        }
    }
}

impl Lowerer<'_> {
    #[inline]
    pub fn meaning(&mut self, symbol: Symbol, span: Span) -> Result<Meaning> {
        if let Some(declaration) = self.unit.symbols.declaration(symbol) {
            return match self.items[declaration] {
                Item::Failed => Err(Fault::default()),
                item => Ok(Meaning::Declared(item)),
            };
        }
        if self.predeclared[symbol.index()].is_none() {
            self.predeclared[symbol.index()] = predeclared(self.text(symbol));
        }
        self.predeclared[symbol.index()]
            .map(Meaning::Predeclared)
            .ok_or_else(|| self.undeclared(symbol, span))
    }

    #[cold]
    fn undeclared(&self, symbol: Symbol, span: Span) -> Fault {
        let name = self.text(symbol);
        match name {
            "texel_buffer" | "print" | "input_attachment" => {
                return unsupported(span, format_args!("`{name}`, which is experimental,"));
            }
            "coop_mat8x8" | "coop_mat16x16" => return unsupported(span, "a cooperative matrix"),
            "hit_object" => return unsupported(span, "a hit object"),
            "traceRay" | "reorderThread" => return unsupported(span, "a ray-tracing pipeline"),
            _ => {}
        }
        let fault = invalid(span, format!("`{name}` is not declared"));
        match closest(name, self.unit.symbols.declared().chain(builtins::NAMES.iter().copied())) {
            Some(near) => fault.help(format!("did you mean `{near}`?")),
            None => fault,
        }
    }

    /// The error for a name that means something of the wrong kind.
    #[cold]
    pub fn misused(&self, symbol: Symbol, span: Span, is: &str, wanted: &str) -> Fault {
        let name = self.text(symbol);
        let fault = invalid(span, format!("expected {wanted}, but `{name}` is {is}"));
        match self.unit.symbols.declaration(symbol).and_then(|it| self.unit.declarations[it].name) {
            Some(declared) if is != LOCAL => {
                fault.note(declared.span, format!("`{name}` is declared here"))
            }
            _ => fault,
        }
    }
}

pub const LOCAL: &str = "a local value";

fn predeclared(name: &str) -> Option<Predeclared> {
    (type_name(name).map(Predeclared::Type))
        .or_else(|| builtins::find(name).map(Predeclared::Function))
        .or_else(|| ray_constant(name).map(Predeclared::RayConstant))
}

fn type_name(name: &str) -> Option<TypeName> {
    let count = |digit: u8| u32::from(digit - b'0');
    let scalar = |letter| match letter {
        b'f' => Some(Scalar::F32),
        b'h' => Some(Scalar::F16),
        b'i' => Some(Scalar::I32),
        b'u' => Some(Scalar::U32),
        _ => None,
    };
    Some(match *name.as_bytes() {
        [b'v', b'e', b'c', lanes @ b'2'..=b'4'] => TypeName::Vector(count(lanes)),
        [b'v', b'e', b'c', lanes @ b'2'..=b'4', letter] => {
            TypeName::Numeric(Type::vector(scalar(letter)?, count(lanes)))
        }
        [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4'] => {
            TypeName::Matrix(count(columns), count(rows))
        }
        [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4', letter] => {
            TypeName::Numeric(Type::matrix(scalar(letter)?, count(columns), count(rows))?)
        }
        _ => match name {
            "array" => TypeName::Array,
            "atomic" => TypeName::Atomic,
            "buffer" => TypeName::Buffer,
            "ptr" => TypeName::Pointer,
            "sampler" => TypeName::Sampler { comparison: false },
            "sampler_comparison" => TypeName::Sampler { comparison: true },
            "binding_array" => TypeName::BindingArray,
            "acceleration_structure" => TypeName::AccelerationStructure,
            "ray_query" => TypeName::RayQuery,
            "RayDesc" => TypeName::RayDesc,
            "RayIntersection" => TypeName::RayIntersection,
            "i8" | "u8" => return None,
            _ if let Some(rest) = name.strip_prefix("texture_") => texture_name(rest)?,
            _ => TypeName::Numeric(Type::scalar(Scalar::from_name(name)?)),
        },
    })
}

fn texture_name(name: &str) -> Option<TypeName> {
    use TextureDim::{Cube, D1, D2, D3};
    let (kind, shape) =
        name.split_once('_').filter(|it| matches!(it.0, "depth" | "storage")).unwrap_or(("", name));
    let (dim, arrayed, multisampled) = match (kind, shape) {
        ("" | "storage", "1d") => (D1, false, false),
        ("", "external") | (_, "2d") => (D2, false, false),
        (_, "2d_array") => (D2, true, false),
        ("" | "storage", "3d") => (D3, false, false),
        ("" | "depth", "cube") => (Cube, false, false),
        ("" | "depth", "cube_array") => (Cube, true, false),
        ("" | "depth", "multisampled_2d") => (D2, false, true),
        _ => return None,
    };
    let class = match (kind, shape) {
        ("storage", _) => return Some(TypeName::StorageTexture { dim, arrayed }),
        ("depth", _) => TextureClass::Depth,
        (_, "external") => TextureClass::External,
        _ => TextureClass::Sampled(Scalar::F32),
    };
    Some(TypeName::Texture(TextureType { dim, arrayed, multisampled, class }))
}

fn ray_constant(name: &str) -> Option<u32> {
    Some(match name {
        "RAY_FLAG_NONE" | "RAY_QUERY_INTERSECTION_NONE" => 0,
        "RAY_FLAG_FORCE_OPAQUE" | "RAY_QUERY_INTERSECTION_TRIANGLE" => 1,
        "RAY_FLAG_FORCE_NO_OPAQUE" | "RAY_QUERY_INTERSECTION_GENERATED" => 2,
        "RAY_QUERY_INTERSECTION_AABB" => 3,
        "RAY_FLAG_TERMINATE_ON_FIRST_HIT" => 0x4,
        "RAY_FLAG_SKIP_CLOSEST_HIT_SHADER" => 0x8,
        "RAY_FLAG_CULL_BACK_FACING" => 0x10,
        "RAY_FLAG_CULL_FRONT_FACING" => 0x20,
        "RAY_FLAG_CULL_OPAQUE" => 0x40,
        "RAY_FLAG_CULL_NO_OPAQUE" => 0x80,
        "RAY_FLAG_SKIP_TRIANGLES" => 0x100,
        "RAY_FLAG_SKIP_AABBS" => 0x200,
        _ => return None,
    })
}
