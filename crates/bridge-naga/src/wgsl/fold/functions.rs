//! The built-in functions that WGSL works out on constants and naga does not, or only in `f32`.

use half::f16;
use naga::{MathFunction, Scalar, ScalarKind};

use super::value::Value;

pub(super) fn is_left_by_naga(name: &str) -> bool {
    let packed = name.strip_prefix("un").unwrap_or(name).strip_prefix("pack");
    packed.is_some_and(|format| format.starts_with(['2', '4']))
        || matches!(
            name,
            "bitcast"
                | "determinant"
                | "distance"
                | "faceForward"
                | "reflect"
                | "refract"
                | "frexp"
                | "ldexp"
                | "mix"
                | "modf"
                | "quantizeToF16"
                | "smoothstep"
                | "transpose"
        )
}

/// The result of a call whose types naga has checked.
pub(super) fn apply(function: MathFunction, arguments: &[Value]) -> Option<Value> {
    use MathFunction as F;
    let first = arguments.first()?;
    let each = |scalar, lane: &dyn Fn(usize) -> f64| {
        Some(Value::new(scalar, (0..first.lanes.len()).map(lane)))
    };
    match (function, arguments) {
        (F::Mix, [x, y, t]) => {
            each(x.scalar, &|i| x.lane(i) * (1.0 - t.lane(i)) + y.lane(i) * t.lane(i))
        }
        (F::SmoothStep, [low, high, x]) => {
            each(x.scalar, &|i| smoothstep(low.lane(i), high.lane(i), x.lane(i)))
        }
        (F::Ldexp, [x, exponent]) if x.columns == 1 && x.lanes.len() == exponent.lanes.len() => {
            each(x.scalar, &|i| scaled(x.lane(i), exponent.lane(i)))
        }
        (F::QuantizeToF16, [x]) => each(x.scalar, &|i| f16::from_f64(x.lane(i)).into()),
        (F::Determinant, [m]) => Some(Value::new(m.scalar, [determinant(&m.lanes, m.columns)])),
        (F::Transpose, [m]) => {
            let turned = each(m.scalar, &|i| m.lane(i % m.columns * m.rows() + i / m.columns))?;
            Some(Value { columns: m.rows(), ..turned })
        }
        _ => pack(function, first).or_else(|| unpack(function, first)),
    }
}

/// None unless every operand is abstract: naga is right on the others.
pub(super) fn geometric(function: &str, operands: &[Value]) -> Option<Value> {
    let [a, b, rest @ ..] = operands else { return None };
    let size = a.lanes.len();
    if b.lanes.len() != size || !operands.iter().all(|x| x.is_abstract() && x.columns == 1) {
        return None;
    }
    let dot = |x: &Value, y: &Value| (0..size).map(|i| x.lane(i) * y.lane(i)).sum::<f64>();
    let sum = |of_a: f64, of_b: f64| {
        Value::new(a.scalar, (0..size).map(|i| of_a * a.lane(i) + of_b * b.lane(i)))
    };
    Some(match (function, rest) {
        ("distance", []) => {
            Value::new(a.scalar, [sum(1.0, -1.0).lanes.into_iter().fold(0.0, f64::hypot)])
        }
        _ if size == 1 => return None,
        ("faceForward", [c]) if c.lanes.len() == size => {
            sum(if dot(b, c) < 0.0 { 1.0 } else { -1.0 }, 0.0)
        }
        ("reflect", []) => sum(1.0, -2.0 * dot(a, b)),
        ("refract", [ratio]) if let [ratio] = ratio.lanes[..] => {
            let k = 1.0 - ratio * ratio * (1.0 - dot(a, b) * dot(a, b));
            if k < 0.0 {
                Value::new(a.scalar, vec![0.0; size])
            } else {
                sum(ratio, -(ratio * dot(a, b) + k.sqrt()))
            }
        }
        _ => return None,
    })
}

/// A member of the result of `frexp` or `modf`.
pub(super) fn split(function: &str, x: &Value, member: &str) -> Option<Value> {
    let (scalar, lane): (_, fn(f64) -> f64) = match (function, member) {
        ("modf", "whole") => (x.scalar, f64::trunc),
        ("modf", "fract") => (x.scalar, f64::fract),
        ("frexp", "fract") => (x.scalar, |x| scaled(x, -exponent(x))),
        ("frexp", "exp") if x.is_abstract() => (Scalar::ABSTRACT_INT, exponent),
        ("frexp", "exp") => (Scalar::I32, exponent),
        _ => return None,
    };
    (x.columns == 1).then(|| Value::new(scalar, x.lanes.iter().copied().map(lane)))
}

/// Whether rounding an abstract operand to `f32` moves the fraction by no more than a few last places of 1.
pub(super) fn splits_alike_in_f32(function: &str, x: &Value) -> bool {
    let rounded = Value::new(Scalar::F32, x.lanes.iter().map(|&lane| (lane as f32).into()));
    let fractions = split(function, x, "fract").zip(split(function, &rounded, "fract"));
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 4.0 * f64::from(f32::EPSILON);
    !x.is_abstract() || fractions.is_none_or(|(a, b)| a.lanes.iter().zip(&b.lanes).all(is_close))
}

fn smoothstep(low: f64, high: f64, x: f64) -> f64 {
    let t = if low == high { f64::NAN } else { ((x - low) / (high - low)).clamp(0.0, 1.0) };
    t * t * (3.0 - 2.0 * t)
}

/// In two steps, as the whole power of two may be out of range where the product is not.
fn scaled(x: f64, exponent: f64) -> f64 {
    let power =
        |exponent: f64| f64::from_bits(((exponent.clamp(-1023.0, 1024.0) + 1023.0) as u64) << 52);
    let half = (exponent / 2.0).trunc();
    x * power(half) * power(exponent - half)
}

/// The power of two that leaves a magnitude of at least 0.5 and less than 1.
fn exponent(x: f64) -> f64 {
    if x.is_subnormal() {
        return exponent(scaled(x, 64.0)) - 64.0;
    }
    if x == 0.0 { 0.0 } else { (x.abs().to_bits() >> 52) as f64 - 1022.0 }
}

fn determinant(lanes: &[f64], size: usize) -> f64 {
    let term = |row: usize| {
        let minor = (size..lanes.len()).filter(|i| i % size != row).map(|i| lanes[i]);
        let sign = if row.is_multiple_of(2) { 1.0 } else { -1.0 };
        sign * lanes[row] * determinant(&minor.collect::<Vec<_>>(), size - 1)
    };
    if size == 0 { 1.0 } else { (0..size).map(term).sum() }
}

fn pack(function: MathFunction, vector: &Value) -> Option<Value> {
    use MathFunction as F;
    let field = |x: f64| {
        let normalized = |low: f64, scale: f64| (0.5 + scale * x.clamp(low, 1.0)).floor();
        Some(match function {
            F::Pack4x8snorm => normalized(-1.0, 127.0),
            F::Pack4x8unorm => normalized(0.0, 255.0),
            F::Pack2x16snorm => normalized(-1.0, 32767.0),
            F::Pack2x16unorm => normalized(0.0, 65535.0),
            F::Pack2x16float => Some(f16::from_f64(x)).filter(|x| x.is_finite())?.to_bits().into(),
            F::Pack4xI8 | F::Pack4xU8 => x,
            F::Pack4xI8Clamp => x.clamp(-128.0, 127.0),
            F::Pack4xU8Clamp => x.min(255.0),
            _ => return None,
        } as i64 as u32)
    };
    let (width, mut word) = (32 / vector.lanes.len(), 0);
    for (index, &lane) in vector.lanes.iter().enumerate() {
        word |= (field(lane)? & (u32::MAX >> (32 - width))) << (index * width);
    }
    Some(Value::new(Scalar::U32, [word.into()]))
}

fn unpack(function: MathFunction, word: &Value) -> Option<Value> {
    use MathFunction as F;
    let word = word.lane(0) as u32;
    let (bytes, halves) = (word.to_le_bytes(), [word as u16, (word >> 16) as u16]);
    let of_bytes = |scalar, lane: fn(u8) -> f64| Value::new(scalar, bytes.map(lane));
    let of_halves = |lane: fn(u16) -> f64| Value::new(Scalar::F32, halves.map(lane));
    Some(match function {
        F::Unpack4x8snorm => of_bytes(Scalar::F32, |x| (f64::from(x as i8) / 127.0).max(-1.0)),
        F::Unpack4x8unorm => of_bytes(Scalar::F32, |x| f64::from(x) / 255.0),
        F::Unpack2x16snorm => of_halves(|x| (f64::from(x as i16) / 32767.0).max(-1.0)),
        F::Unpack2x16unorm => of_halves(|x| f64::from(x) / 65535.0),
        F::Unpack2x16float => of_halves(|x| f16::from_bits(x).into()),
        F::Unpack4xI8 => of_bytes(Scalar::I32, |x| (x as i8).into()),
        F::Unpack4xU8 => of_bytes(Scalar::U32, f64::from),
        _ => return None,
    })
}

/// The same bits as `count` lanes of `scalar`.
pub(super) fn bitcast(value: &Value, scalar: Scalar, count: usize) -> Option<Value> {
    let mut bytes = Vec::new();
    for &lane in &value.lanes {
        match value.scalar {
            Scalar::F16 => bytes.extend(f16::from_f64(lane).to_le_bytes()),
            Scalar::F32 => bytes.extend((lane as f32).to_le_bytes()),
            Scalar::I32 | Scalar::U32 => bytes.extend((lane as i64 as u32).to_le_bytes()),
            _ => return None,
        }
    }
    let lane = |bytes: &[u8]| match (scalar.kind, bytes) {
        (ScalarKind::Float, &[a, b]) => Some(f16::from_le_bytes([a, b]).into()),
        (ScalarKind::Float, &[a, b, c, d]) => Some(f32::from_le_bytes([a, b, c, d]).into()),
        (ScalarKind::Sint, &[a, b, c, d]) => Some(i32::from_le_bytes([a, b, c, d]).into()),
        (ScalarKind::Uint, &[a, b, c, d]) => Some(u32::from_le_bytes([a, b, c, d]).into()),
        _ => None,
    };
    let lanes = bytes.chunks(scalar.width.into()).map(lane).collect::<Option<Vec<f64>>>()?;
    (bytes.len() == count * usize::from(scalar.width)).then(|| Value::new(scalar, lanes))
}
