//! What is plain about an operand, so that a writer can leave out the guard for an edge case.

use ir_core::{ConstData, Function, Inst, Module, Op, Scalar, Space, Value};

use crate::aliasing::space_of;
use crate::uses::Users;

/// The type and the bits of each lane of a constant scalar or vector.
pub fn constant_lanes(
    module: &Module,
    function: &Function,
    value: Value,
) -> Option<(Scalar, impl Iterator<Item = u64> + use<>)> {
    let (constant, (scalar, count)) = (function.as_const(value)?, function.ty(value).shape()?);
    let mut lanes = [0; 4];
    match &module.consts[constant] {
        ConstData::Scalar(bits) => lanes[0] = *bits,
        ConstData::Composite(parts) => {
            for (lane, &part) in lanes.iter_mut().zip(parts) {
                *lane = module.consts.as_scalar(part)?.1;
            }
        }
        ConstData::Zero => {}
        _ => return None,
    }
    Some((scalar, lanes.into_iter().take(count as usize)))
}

/// Whether no lane of an integer divisor can be 0, or -1 if it is signed.
pub fn is_safe_divisor(module: &Module, function: &Function, divisor: Value) -> bool {
    constant_lanes(module, function, divisor).is_some_and(|(scalar, mut lanes)| {
        lanes.all(|bits| !matches!(scalar.int_value(bits), 0 | -1))
    })
}

/// Whether every lane of an integer, read as unsigned, is below `limit`.
pub fn is_below(module: &Module, function: &Function, value: Value, limit: u32) -> bool {
    highest(module, function, value, 4).is_some_and(|highest| highest < u64::from(limit))
}

/// A bound on the lanes of an integer, read as unsigned, from at most `steps` definitions.
fn highest(module: &Module, function: &Function, value: Value, steps: u32) -> Option<u64> {
    if let Some((_, lanes)) = constant_lanes(module, function, value) {
        return lanes.max();
    }
    let (inst, (scalar, _)) = (function.def_inst(value)?, function.ty(value).shape()?);
    let of = |arg| highest(module, function, arg, steps.checked_sub(1)?);
    let lowest = |arg| constant_lanes(module, function, arg).and_then(|(_, lanes)| lanes.min());
    let bound = match (function.op(inst), function.args(inst)) {
        (Op::And, &[a, b]) => of(b).or_else(|| of(a)),
        (Op::Min, &[a, b]) if scalar.is_unsigned() => of(b).or_else(|| of(a)),
        (Op::Rem, &[_, b]) if scalar.is_unsigned() => Some(of(b)?.saturating_sub(1)),
        (Op::Add, &[a, b]) => of(a)?.checked_add(of(b)?),
        (Op::Mul, &[a, b]) => of(a)?.checked_mul(of(b)?),
        (Op::Sub, &[a, b]) if lowest(a)? >= of(b)? => of(a),
        (Op::Shl, &[a, b]) => of(a)?.checked_mul(1u64.checked_shl(of(b)?.try_into().ok()?)?),
        (Op::Select, &[_, a, b]) => Some(of(a)?.max(of(b)?)),
        (Op::Construct, &[lane]) => of(lane),
        _ => None,
    };
    bound.filter(|&bound| bound <= scalar.mask())
}

/// Whether `low <= high` holds in every lane, both being constants.
pub fn are_ordered(module: &Module, function: &Function, low: Value, high: Value) -> bool {
    let lanes = |value| constant_lanes(module, function, value);
    lanes(low).zip(lanes(high)).is_some_and(|((scalar, low), (_, high))| {
        low.zip(high).all(|(low, high)| match scalar.is_float() {
            true => scalar.float_value(low) <= scalar.float_value(high),
            false => scalar.int_value(low) <= scalar.int_value(high),
        })
    })
}

/// The lowest and highest floats that `convert` turns into this integer type without stopping.
pub fn convertible_range(float: Scalar, int: Scalar) -> [f64; 2] {
    let (digits, largest) = match float {
        Scalar::F16 => (11, 65504.0),
        Scalar::F32 => (f32::MANTISSA_DIGITS, f64::MAX),
        _ => (f64::MANTISSA_DIGITS, f64::MAX),
    };
    let width = int.bits() - u32::from(int.is_signed());
    let high = ((1u128 << width) - (1 << width.saturating_sub(digits))) as f64;
    let low = if int.is_signed() { -((1u128 << width) as f64) } else { 0.0 };
    [low.max(-largest), high.min(largest)]
}

/// Whether a store to all of a `var` soon follows it, before any other use.
pub fn is_overwritten_first(function: &Function, var: Inst) -> bool {
    const LOOKAHEAD: usize = 32;
    let later = std::iter::successors(function.next(var), |&inst| function.next(inst));
    let may_use = |&inst: &Inst| {
        function.op(inst).has_regions() || function.args(inst).contains(&function.results(var)[0])
    };
    later.take(LOOKAHEAD).find(may_use).is_some_and(|inst| function.op(inst) == Op::Store)
}

/// Whether all that is done with a value is to store it in storage buffers.
pub fn is_only_stored(module: &Module, function: &Function, users: &Users, value: Value) -> bool {
    users.of_value(value).iter().all(|&user| {
        function.op(user) == Op::Store
            && space_of(module, function, function.args(user)[0]) == Some(Space::Storage)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_stop_at_floats_that_fit() {
        assert_eq!(convertible_range(Scalar::F32, Scalar::I32), [-2147483648.0, 2147483520.0]);
        assert_eq!(convertible_range(Scalar::F32, Scalar::U32), [0.0, 4294967040.0]);
        assert_eq!(convertible_range(Scalar::F16, Scalar::I32), [-65504.0, 65504.0]);
        assert_eq!(convertible_range(Scalar::F16, Scalar::I16), [-32768.0, 32752.0]);
        assert_eq!(convertible_range(Scalar::F64, Scalar::U32), [0.0, 4294967295.0]);
    }
}
