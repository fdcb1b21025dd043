//! Floats, one lane at a time.
//!
//! Narrow floats are computed as `f64` and then rounded. For `+ - * /` and `sqrt` that is the
//! same as rounding once, since `f64` has more than twice their digits.

use std::f64::consts::PI;

use ir_core::{Op, Scalar};

/// The nearest number of a float type.
pub fn round(scalar: Scalar, value: f64) -> f64 {
    scalar.float_value(scalar.float_bits(value))
}

#[inline]
pub fn lane(op: Op, scalar: Scalar, bits: [u64; 4]) -> Option<u64> {
    let [a, b, c] = [bits[0], bits[1], bits[2]].map(|bits| scalar.float_value(bits));
    let sign = 1 << (scalar.bits() - 1);
    Some(match op {
        Op::Neg => bits[0] ^ sign,
        Op::Abs => bits[0] & !sign,
        Op::Min => bits[usize::from(b < a)],
        Op::Max => bits[usize::from(a < b)],
        Op::Eq => (a == b).into(),
        Op::Ne => (a != b).into(),
        Op::Lt => (a < b).into(),
        Op::Le => (a <= b).into(),
        Op::Gt => (a > b).into(),
        Op::Ge => (a >= b).into(),
        Op::IsNan => a.is_nan().into(),
        Op::IsInf => a.is_infinite().into(),
        _ => scalar.float_bits(exact(op, scalar, [a, b, c]).or_else(|| transcendental(op, a, b))?),
    })
}

pub fn clamp(value: f64, low: f64, high: f64) -> f64 {
    let raised = if value < low { low } else { value };
    if high < raised { high } else { raised }
}

#[inline]
fn exact(op: Op, scalar: Scalar, [a, b, c]: [f64; 3]) -> Option<f64> {
    let r = |value| round(scalar, value);
    Some(match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::Div => a / b,
        Op::Rem => a % b,
        Op::Sqrt => a.sqrt(),
        Op::InverseSqrt => 1.0 / r(a.sqrt()),
        Op::Clamp => clamp(a, b, c),
        Op::Saturate => clamp(a, 0.0, 1.0),
        Op::Sign => f64::from(i8::from(a > 0.0) - i8::from(a < 0.0)),
        Op::Ceil => a.ceil(),
        Op::Floor => a.floor(),
        Op::Round => a.round_ties_even(),
        Op::RoundAway => a.round(),
        Op::Trunc => a.trunc(),
        Op::Fract => a - a.floor(),
        Op::Radians => a * r(PI / 180.0),
        Op::Degrees => a * r(180.0 / PI),
        Op::Fma if scalar == Scalar::F32 => (a as f32).mul_add(b as f32, c as f32).into(),
        Op::Fma => a.mul_add(b, c),
        Op::Step => f64::from(a <= b),
        Op::Smoothstep => {
            let t = clamp(r(r(c - a) / r(b - a)), 0.0, 1.0);
            r(t * t) * r(3.0 - r(2.0 * t))
        }
        Op::Mix => r(a * r(1.0 - c)) + r(b * c),
        Op::QuantizeToF16 => round(Scalar::F16, a),
        _ => return None,
    })
}

/// `libm` gives the same bits on every machine.
fn transcendental(op: Op, a: f64, b: f64) -> Option<f64> {
    let function = match op {
        Op::Atan2 => return Some(libm::atan2(a, b)),
        Op::Pow => return Some(libm::pow(a, b)),
        Op::Cbrt => libm::cbrt,
        Op::Sin => libm::sin,
        Op::Cos => libm::cos,
        Op::Tan => libm::tan,
        Op::Asin => libm::asin,
        Op::Acos => libm::acos,
        Op::Atan => libm::atan,
        Op::Sinh => libm::sinh,
        Op::Cosh => libm::cosh,
        Op::Tanh => libm::tanh,
        Op::Asinh => libm::asinh,
        Op::Acosh => libm::acosh,
        Op::Atanh => libm::atanh,
        Op::Exp => libm::exp,
        Op::Exp2 => libm::exp2,
        Op::Log => libm::log,
        Op::Log2 => libm::log2,
        Op::Log10 => libm::log10,
        Op::Erf => libm::erf,
        Op::Erfc => libm::erfc,
        Op::Gamma => libm::tgamma,
        _ => return None,
    };
    Some(function(a))
}

pub fn ldexp(scalar: Scalar, bits: u64, exponent: i128) -> u64 {
    scalar.float_bits(libm::ldexp(scalar.float_value(bits), exponent.clamp(-9999, 9999) as i32))
}

/// Both results of `modf` or `frexp`.
pub fn split(op: Op, scalar: Scalar, bits: u64) -> [u64; 2] {
    let value = scalar.float_value(bits);
    if op == Op::Modf {
        return <[f64; 2]>::from(libm::modf(value)).map(|part| scalar.float_bits(part));
    }
    let (fraction, exponent) = libm::frexp(value);
    [scalar.float_bits(fraction), exponent as u64]
}
