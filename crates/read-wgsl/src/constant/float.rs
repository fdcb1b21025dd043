//! Operations on floats. Each step is done in `f64` and rounded to the type, and must stay finite.

use ir_core::{Op, Scalar};
use smallvec::SmallVec;

use super::Evaluated;
use crate::ty::Element;

pub type Floats = SmallVec<[f64; 16]>;

/// Arithmetic in one float type.
#[derive(Clone, Copy)]
pub struct Arithmetic(pub Element);

impl Arithmetic {
    pub fn round(self, value: f64) -> Evaluated<f64> {
        let rounded = self.0.scalar.float_value(self.0.scalar.float_bits(value));
        if rounded.is_finite() {
            return Ok(rounded);
        }
        let what = if value.is_nan() { "is not a number" } else { "is too large" };
        Err(format!("the result {what}, and cannot be represented as `{}`", self.0))
    }

    /// The operands that `op` does not have are ignored.
    pub fn lane(self, op: Op, [a, b, c]: [f64; 3]) -> Evaluated<f64> {
        let domain = |holds: bool, range: &str| match holds {
            true => Ok(()),
            false => Err(format!("this function takes a value {range}, not {a:?}")),
        };
        match op {
            Op::Div | Op::Rem if b == 0.0 => return Err("division by zero".into()),
            Op::Acos | Op::Asin => domain(a.abs() <= 1.0, "from -1 to 1")?,
            Op::Atanh => domain(a.abs() < 1.0, "between -1 and 1")?,
            Op::Acosh => domain(a >= 1.0, "of at least 1")?,
            Op::Sqrt => domain(a >= 0.0, "of at least 0")?,
            Op::InverseSqrt | Op::Log | Op::Log2 => domain(a > 0.0, "above 0")?,
            Op::Pow if a < 0.0 || a == 0.0 && b <= 0.0 => {
                return Err(format!("{a:?} to the power of {b:?} is not defined in WGSL"));
            }
            _ => {}
        }
        self.round(match op {
            Op::Add => a + b,
            Op::Sub => a - b,
            Op::Mul => a * b,
            Op::Div => a / b,
            // The specification defines it so, and not as the exact `fmod`.
            Op::Rem => a - self.round(b * libm::trunc(self.round(a / b)?))?,
            Op::Neg => -a,
            Op::Abs => a.abs(),
            Op::Min => lesser(a, b),
            Op::Max => greater(a, b),
            Op::Clamp => lesser(greater(a, b), c),
            Op::Saturate => a.clamp(0.0, 1.0),
            Op::Sign => f64::from(i8::from(a > 0.0) - i8::from(a < 0.0)),
            Op::Ceil => libm::ceil(a),
            Op::Floor => libm::floor(a),
            Op::Round => libm::rint(a),
            Op::Trunc => libm::trunc(a),
            Op::Fract => a - libm::floor(a),
            Op::Sqrt => libm::sqrt(a),
            Op::InverseSqrt => 1.0 / libm::sqrt(a),
            Op::Sin => libm::sin(a),
            Op::Cos => libm::cos(a),
            Op::Tan => libm::tan(a),
            Op::Asin => libm::asin(a),
            Op::Acos => libm::acos(a),
            Op::Atan => libm::atan(a),
            Op::Atan2 => libm::atan2(a, b),
            Op::Sinh => libm::sinh(a),
            Op::Cosh => libm::cosh(a),
            Op::Tanh => libm::tanh(a),
            Op::Asinh => libm::asinh(a),
            Op::Acosh => libm::acosh(a),
            Op::Atanh => libm::atanh(a),
            Op::Exp => libm::exp(a),
            Op::Exp2 => libm::exp2(a),
            Op::Log => libm::log(a),
            Op::Log2 => libm::log2(a),
            Op::Pow => libm::pow(a, b),
            Op::Radians => a.to_radians(),
            Op::Degrees => a.to_degrees(),
            Op::Fma => self.round(a * b)? + c,
            Op::Step => f64::from(a <= b),
            Op::Mix => self.round(a * self.round(1.0 - c)?)? + self.round(b * c)?,
            Op::Smoothstep => {
                let t = self.round(self.round(c - a)? / self.round(b - a)?)?.clamp(0.0, 1.0);
                t * t * (3.0 - 2.0 * t)
            }
            Op::Ldexp => libm::ldexp(a, b.max(-4_000.0) as i32),
            Op::QuantizeToF16 => Self(Scalar::F16.into()).round(a)?,
            _ => return Err(format!("`{op}` cannot be evaluated on `{}`", self.0)),
        })
    }

    pub fn dot(self, pairs: impl Iterator<Item = (f64, f64)>) -> Evaluated<f64> {
        // Adding to -0 changes nothing, not even a sign.
        pairs.into_iter().try_fold(-0.0, |sum, (a, b)| self.round(sum + self.round(a * b)?))
    }

    fn dot_of(self, a: &[f64], b: &[f64]) -> Evaluated<f64> {
        self.dot(a.iter().copied().zip(b.iter().copied()))
    }

    fn length(self, a: &[f64]) -> Evaluated<f64> {
        match a {
            [scalar] => Ok(scalar.abs()),
            _ => self.round(libm::sqrt(self.dot_of(a, a)?)),
        }
    }

    /// `a * s + b * t`, lane by lane.
    fn combine(self, a: &[f64], s: f64, b: &[f64], t: f64) -> Evaluated<Floats> {
        a.iter().zip(b).map(|(&a, &b)| self.dot_of(&[a, b], &[s, t])).collect()
    }

    pub fn geometry(self, op: Op, [a, b, c]: [&[f64]; 3]) -> Evaluated<Floats> {
        let one = |value: f64| Ok(smallvec::smallvec![value]);
        match op {
            Op::Dot => one(self.dot_of(a, b)?),
            Op::Length => one(self.length(a)?),
            Op::Distance => one(self.length(&self.combine(a, 1.0, b, -1.0)?)?),
            Op::Normalize => match self.length(a)? {
                0.0 => Err("a vector of length zero cannot be normalized".into()),
                length => a.iter().map(|lane| self.round(lane / length)).collect(),
            },
            Op::Cross => [(1, 2), (2, 0), (0, 1)]
                .iter()
                .map(|&(i, j)| self.dot_of(&[a[i], -a[j]], &[b[j], b[i]]))
                .collect(),
            Op::FaceForward => {
                let sign = if self.dot_of(b, c)? < 0.0 { 1.0 } else { -1.0 };
                Ok(a.iter().map(|lane| lane * sign).collect())
            }
            Op::Reflect => self.combine(a, 1.0, b, self.round(-2.0 * self.dot_of(a, b)?)?),
            Op::Refract => {
                let (cosine, ratio) = (self.dot_of(a, b)?, c[0]);
                let sine_squared = self.round(1.0 - self.round(cosine * cosine)?)?;
                let k = self.round(1.0 - self.round(self.round(ratio * ratio)? * sine_squared)?)?;
                if k < 0.0 {
                    return Ok(smallvec::smallvec![0.0; a.len()]);
                }
                let along = self.round(self.round(ratio * cosine)? + self.round(libm::sqrt(k))?)?;
                self.combine(a, ratio, b, -along)
            }
            _ => one(self.determinant(a)?),
        }
    }

    /// Expands along the first row.
    fn determinant(self, matrix: &[f64]) -> Evaluated<f64> {
        let size = matrix.len().isqrt();
        if size == 1 {
            return Ok(matrix[0]);
        }
        (0..size).try_fold(-0.0, |sum, column| {
            let others = matrix.chunks(size).enumerate().filter(|&(other, _)| other != column);
            let minor: Floats = others.flat_map(|(_, cells)| cells[1..].iter().copied()).collect();
            let term = self.round(matrix[column * size] * self.determinant(&minor)?)?;
            self.round(if column % 2 == 0 { sum + term } else { sum - term })
        })
    }
}

// Unlike `f64::min` and `f64::max`, these say which of two zeros they give.
fn lesser(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

fn greater(a: f64, b: f64) -> f64 {
    if a < b { b } else { a }
}
