//! The high half of a product, from the products of half words: a wider type may not exist.

use ir_builder::Builder;
use ir_core::{Diagnostic, Op, OrInternal, Scalar, Type, Value};

use crate::support::with_number;

pub(super) fn mul_high(b: &mut Builder<'_>, factors: [Value; 2]) -> Result<Value, Diagnostic> {
    let ty = b.ty(factors[0]);
    let (scalar, lanes) = ty.shape().or_internal("integers")?;
    if scalar.is_unsigned() {
        return of_unsigned(b, factors, scalar.bits());
    }
    let unsigned = Type::vector(Scalar::int(scalar.size(), false).or_internal("integers")?, lanes);
    let bits = [b.convert(factors[0], unsigned)?, b.convert(factors[1], unsigned)?];
    let high = of_unsigned(b, bits, scalar.bits())?;
    let mut high = b.convert(high, ty)?;
    // Read as unsigned, a negative factor is too large by one unit of the high half.
    for [factor, other] in [factors, [factors[1], factors[0]]] {
        let all_if_negative = with_number(b, Op::Shr, factor, (scalar.bits() - 1).into())?;
        let excess = b.op(Op::And, &[all_if_negative, other])?;
        high = b.op(Op::Sub, &[high, excess])?;
    }
    Ok(high)
}

fn of_unsigned(b: &mut Builder<'_>, [x, y]: [Value; 2], bits: u32) -> Result<Value, Diagnostic> {
    let (half, mask) = (f64::from(bits / 2), f64::from(u32::MAX >> (32 - bits / 2)));
    let [x_low, y_low] = [with_number(b, Op::And, x, mask)?, with_number(b, Op::And, y, mask)?];
    let [x_high, y_high] = [with_number(b, Op::Shr, x, half)?, with_number(b, Op::Shr, y, half)?];
    let lowest = b.op(Op::Mul, &[x_low, y_low])?;
    let mut carried = with_number(b, Op::Shr, lowest, half)?;
    let mut high = b.op(Op::Mul, &[x_high, y_high])?;
    for pair in [[x_high, y_low], [x_low, y_high]] {
        let product = b.op(Op::Mul, &pair)?;
        let sum = b.op(Op::Add, &[product, carried])?;
        let overflow = with_number(b, Op::Shr, sum, half)?;
        (high, carried) = (b.op(Op::Add, &[high, overflow])?, with_number(b, Op::And, sum, mask)?);
    }
    Ok(high)
}
