//! Numbers as the shading languages spell them.

use ir_core::Scalar;

/// Whether a literal can say these bits: none says an infinity or a NaN.
pub fn is_finite(scalar: Scalar, bits: u64) -> bool {
    !scalar.is_float() || scalar.float_value(bits).is_finite()
}

/// The shortest digits that give `value`, even to a reader that goes through `f64`.
pub fn f32_digits(value: f32) -> String {
    let short = format!("{value:?}");
    let survives = |wide: f64| wide as f32 == value && wide.abs() <= f64::from(f32::MAX);
    if short.parse().is_ok_and(survives) { short } else { format!("{:?}", f64::from(value)) }
}
