//! Typing of operations on scalars, vectors and matrices.

use super::{FLOAT, INT, NUMBER, SCALAR, Site, Typed, Wanted, has_lanes, one, require, shape, two};
use crate::{MatrixType, Op, Scalar, Type};

fn natural_matrix(site: &Site<'_>, ty: Type) -> Option<MatrixType> {
    site.types.as_matrix(ty).filter(|matrix| matrix.is_natural())
}

fn matrix(scalar: Scalar, columns: u32, rows: u32, wanted: Wanted) -> Typed {
    one(Type::matrix(scalar, columns, rows).ok_or(wanted)?)
}

pub fn add(site: &Site<'_>) -> Typed {
    let [a, b] = site.exactly()?;
    if a != b || natural_matrix(site, a).is_none() {
        site.same(2, NUMBER)?;
    }
    one(a)
}

pub fn mul(site: &Site<'_>) -> Typed {
    let [a, b] = site.exactly()?;
    let ((left, m), (right, n)) = (shape(a, NUMBER)?, shape(b, NUMBER)?);
    let fits = left == right && (m == n || m == 1 || n == 1);
    require(fits, "numbers of one type, or a vector and its scalar")?;
    one(Type::vector(left, m.max(n)))
}

pub fn shift(site: &Site<'_>) -> Typed {
    let [a, count] = site.exactly()?;
    require(has_lanes(count, INT, shape(a, INT)?.1), "an integer count per lane")?;
    one(a)
}

pub fn select(site: &Site<'_>) -> Typed {
    let [condition, a, b] = site.exactly()?;
    let per_lane = Type::vector(Scalar::Bool, shape(a, SCALAR)?.1);
    let fits = a == b && (condition == Type::BOOL || condition == per_lane);
    require(fits, "a bool, or one per lane, and two values of one type")?;
    one(a)
}

pub fn all_or_any(site: &Site<'_>) -> Typed {
    require(site.same(1, SCALAR)?.0 == Scalar::Bool, "a bool or a vector of them")?;
    one(Type::BOOL)
}

pub fn convert(site: &Site<'_>) -> Typed {
    let ([from], to) = (site.exactly()?, site.declared()?);
    let fits = match (site.types.as_matrix(from), site.types.as_matrix(to)) {
        (Some(from), Some(to)) => (from.columns, from.rows) == (to.columns, to.rows),
        _ => from.shape().is_some_and(|(_, lanes)| has_lanes(to, SCALAR, lanes)),
    };
    require(fits, "a scalar, vector or matrix of the result's shape")?;
    one(to)
}

pub fn bitcast(site: &Site<'_>) -> Typed {
    let ([from], to) = (site.exactly()?, site.declared()?);
    let numbers = shape(from, NUMBER).is_ok() && shape(to, NUMBER).is_ok();
    require(
        numbers && site.types.size(from) == site.types.size(to),
        "numbers of the result's size",
    )?;
    one(to)
}

pub fn mix(site: &Site<'_>) -> Typed {
    let [a, b, t] = site.exactly()?;
    let scalar = Type::scalar(shape(a, FLOAT)?.0);
    require(a == b && (t == a || t == scalar), "floats of one type, the last perhaps a scalar")?;
    one(a)
}

pub fn ldexp(site: &Site<'_>) -> Typed {
    let [a, exponent] = site.exactly()?;
    require(has_lanes(exponent, INT, shape(a, FLOAT)?.1), "an integer exponent per lane")?;
    one(a)
}

pub fn split_float(site: &Site<'_>) -> Typed {
    let (_, lanes) = site.same(1, FLOAT)?;
    let a = site.args[0];
    two(a, if site.op == Op::Modf { a } else { Type::vector(Scalar::I32, lanes) })
}

pub fn round_to_f16(site: &Site<'_>) -> Typed {
    let (scalar, lanes) = site.same(1, FLOAT)?;
    require(scalar != Scalar::F16, "a wider float").and(one(Type::vector(Scalar::F16, lanes)))
}

pub fn bit_field(site: &Site<'_>) -> Typed {
    match (site.op, site.args) {
        (Op::ExtractBits, &[a, Type::U32, Type::U32]) => shape(a, INT).and(one(a)),
        (Op::InsertBits, &[a, b, Type::U32, Type::U32]) if a == b => shape(a, INT).and(one(a)),
        _ => Err("integers of one type, then a u32 offset and count"),
    }
}

pub fn geometry(site: &Site<'_>) -> Typed {
    if site.op == Op::Refract {
        let [a, b, ratio] = site.exactly()?;
        let fits = a == b && ratio == Type::scalar(shape(a, FLOAT)?.0);
        return require(fits, "two float vectors and their scalar").and(one(a));
    }
    let (scalar, lanes) = match site.op {
        Op::Dot => site.same(2, NUMBER)?,
        Op::Length | Op::Normalize => site.same(1, FLOAT)?,
        Op::FaceForward => site.same(3, FLOAT)?,
        _ => site.same(2, FLOAT)?,
    };
    require(site.op != Op::Cross || lanes == 3, "vectors of three lanes")?;
    require(lanes > 1 || matches!(site.op, Op::Length | Op::Distance), "vectors")?;
    let gives_scalar = matches!(site.op, Op::Dot | Op::Length | Op::Distance);
    one(Type::vector(scalar, if gives_scalar { 1 } else { lanes }))
}

pub fn mat_mul(site: &Site<'_>) -> Typed {
    const WANTED: Wanted = "a matrix in its natural layout and a factor that fits it";
    let [a, b] = site.exactly()?;
    match (natural_matrix(site, a), natural_matrix(site, b)) {
        (Some(m), Some(n)) if m.scalar == n.scalar && m.columns == n.rows => {
            matrix(m.scalar, n.columns, m.rows, WANTED)
        }
        (Some(m), None) if b == Type::scalar(m.scalar) => one(a),
        (None, Some(m)) if a == Type::scalar(m.scalar) => one(b),
        (Some(m), None) if b == Type::vector(m.scalar, m.columns) => one(m.column()),
        (None, Some(m)) if a == m.column() => one(Type::vector(m.scalar, m.columns)),
        _ => Err(WANTED),
    }
}

pub fn outer(site: &Site<'_>) -> Typed {
    const WANTED: Wanted = "two vectors of one float type";
    let [a, b] = site.exactly()?;
    let ((scalar, rows), (other, columns)) = (shape(a, FLOAT)?, shape(b, FLOAT)?);
    require(scalar == other, WANTED).and(matrix(scalar, columns, rows, WANTED))
}

pub fn of_matrix(site: &Site<'_>) -> Typed {
    const WANTED: Wanted = "a matrix in its natural layout";
    let [a] = site.exactly()?;
    let m = natural_matrix(site, a).ok_or(WANTED)?;
    if site.op == Op::Transpose {
        return matrix(m.scalar, m.rows, m.columns, WANTED);
    }
    require(m.columns == m.rows, "a square matrix")?;
    one(if site.op == Op::Determinant { Type::scalar(m.scalar) } else { a })
}

pub fn packing(site: &Site<'_>) -> Typed {
    const WORD: Type = Type::U32;
    const F2: Type = Type::vector(Scalar::F32, 2);
    const F4: Type = Type::vector(Scalar::F32, 4);
    const I4: Type = Type::vector(Scalar::I32, 4);
    const U4: Type = Type::vector(Scalar::U32, 4);
    let (args, wanted, result): (&[Type], _, _) = match site.op {
        Op::Pack4x8Snorm | Op::Pack4x8Unorm => (&[F4], "a vec4<f32>", WORD),
        Op::Pack2x16Snorm | Op::Pack2x16Unorm | Op::Pack2x16Float => (&[F2], "a vec2<f32>", WORD),
        Op::Pack4xI8 | Op::Pack4xI8Clamp => (&[I4], "a vec4<i32>", WORD),
        Op::Pack4xU8 | Op::Pack4xU8Clamp => (&[U4], "a vec4<u32>", WORD),
        Op::Unpack4x8Snorm | Op::Unpack4x8Unorm => (&[WORD], "a u32", F4),
        Op::Unpack2x16Snorm | Op::Unpack2x16Unorm | Op::Unpack2x16Float => (&[WORD], "a u32", F2),
        Op::Unpack4xI8 => (&[WORD], "a u32", I4),
        Op::Unpack4xU8 => (&[WORD], "a u32", U4),
        Op::Dot4I8Packed => (&[WORD, WORD], "two u32", Type::I32),
        _ => (&[WORD, WORD], "two u32", WORD),
    };
    require(site.args == args, wanted).and(one(result))
}
