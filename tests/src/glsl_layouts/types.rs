//! Random GLSL types, and the paths into them.

use std::fmt;

use crate::rng::Rng;

/// A scalar type's name, and the prefix of its vectors and matrices.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Scalar {
    pub name: &'static str,
    prefix: &'static str,
    bytes: usize,
    is_float: bool,
}

const FLOAT: Scalar = Scalar { name: "float", prefix: "", bytes: 4, is_float: true };
const INT: Scalar = Scalar { name: "int", prefix: "i", bytes: 4, is_float: false };
pub(super) const UINT: Scalar = Scalar { name: "uint", prefix: "u", bytes: 4, is_float: false };
const HALF: Scalar = Scalar { name: "float16_t", prefix: "f16", bytes: 2, is_float: true };
const DOUBLE: Scalar = Scalar { name: "double", prefix: "d", bytes: 8, is_float: true };
const ULONG: Scalar = Scalar { name: "uint64_t", prefix: "u64", bytes: 8, is_float: false };

/// The scalars that one shader draws from.
pub(super) const PALETTES: [&[Scalar]; 4] = [
    &[FLOAT],
    &[FLOAT, FLOAT, INT, UINT],
    &[FLOAT, HALF, HALF, UINT],
    &[FLOAT, DOUBLE, HALF, ULONG, INT],
];

#[derive(Clone, PartialEq)]
pub(super) enum Type {
    Scalar(Scalar),
    Vector(Scalar, usize),
    Matrix {
        scalar: Scalar,
        columns: usize,
        rows: usize,
    },
    Array(Box<Type>, usize),
    /// Its number and its members.
    Struct(usize, Vec<Type>),
}

/// One step of a path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Member(usize),
    /// Any index below this one.
    Index(usize),
}

impl Type {
    /// A type that may hold any of `structs`, and needs at most about `budget` bytes.
    pub fn random(rng: &mut Rng, palette: &[Scalar], structs: &[Type], budget: usize) -> Type {
        loop {
            let scalar = *rng.pick(palette);
            let mut count = || 2 + rng.below(3);
            let (columns, rows) = (count(), count());
            let mut ty = match rng.weighted(&[3, 4, 4, 2 * structs.len()]) {
                0 => Type::Scalar(scalar),
                2 if scalar.is_float => Type::Matrix { scalar, columns, rows },
                1 | 2 => Type::Vector(scalar, rows),
                _ => rng.pick(structs).clone(),
            };
            while rng.chance(30) {
                ty = Type::Array(Box::new(ty), 1 + rng.weighted(&[2, 4, 4, 1, 1, 0, 0, 0, 1]));
            }
            if ty.size_bound() <= budget {
                return ty;
            }
        }
    }

    /// No layout gives this type, with the gap before it, more bytes.
    pub fn size_bound(&self) -> usize {
        match self {
            Type::Scalar(scalar) | Type::Vector(scalar, _) => 4 * scalar.bytes.max(4),
            Type::Matrix { scalar, columns, rows } => 4 * scalar.bytes.max(4) * columns.max(rows),
            Type::Array(element, length) => element.size_bound() * length,
            Type::Struct(_, members) => {
                members.iter().map(|member| member.size_bound().next_multiple_of(32)).sum()
            }
        }
    }

    /// This type and every type inside it, each with the way to it.
    pub fn parts(&self) -> Vec<(Vec<Step>, Type)> {
        let children = match *self {
            Type::Scalar(_) => Vec::new(),
            Type::Vector(scalar, length) => vec![(Step::Index(length), Type::Scalar(scalar))],
            Type::Matrix { scalar, columns, rows } => {
                vec![(Step::Index(columns), Type::Vector(scalar, rows))]
            }
            Type::Array(ref element, length) => vec![(Step::Index(length), (**element).clone())],
            Type::Struct(_, ref members) => {
                (0..).map(Step::Member).zip(members.iter().cloned()).collect()
            }
        };
        let mut parts = vec![(Vec::new(), self.clone())];
        for (step, child) in children {
            let below = child.parts().into_iter();
            parts.extend(below.map(|(path, ty)| ([vec![step], path].concat(), ty)));
        }
        parts
    }

    /// Splits `float[2][3]` into `float` and `[2][3]`.
    pub fn base_and_dimensions(&self) -> (String, String) {
        let base = match self {
            Type::Scalar(scalar) => scalar.name.to_owned(),
            Type::Vector(scalar, length) => format!("{}vec{length}", scalar.prefix),
            Type::Matrix { scalar, columns, rows } => {
                format!("{}mat{columns}x{rows}", scalar.prefix)
            }
            Type::Struct(number, _) => format!("S{number}"),
            Type::Array(element, length) => {
                let (base, dimensions) = element.base_and_dimensions();
                return (base, format!("[{length}]{dimensions}"));
            }
        };
        (base, String::new())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (base, dimensions) = self.base_and_dimensions();
        write!(f, "{base}{dimensions}")
    }
}
