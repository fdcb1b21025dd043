//! Exact evaluation of scalar and vector operations on constants.

use std::cmp::Ordering;

use ir_core::{Const, ConstData, Consts, Func, Module, Op, Scalar, Type, Value};
use smallvec::SmallVec;

/// The bits of a scalar or vector. A scalar fills all four lanes.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub scalar: Scalar,
    pub count: usize,
    pub bits: [u64; 4],
}

impl Lanes {
    /// The lanes of a constant, if all are defined.
    pub fn of(consts: &Consts, constant: Const) -> Option<Self> {
        let (scalar, count) = consts.ty(constant).shape()?;
        let mut bits = [0; 4];
        match &consts[constant] {
            ConstData::Zero => {}
            ConstData::Scalar(all) => bits = [*all; 4],
            ConstData::Composite(parts) => {
                for (lane, &part) in bits.iter_mut().zip(parts) {
                    *lane = consts.as_scalar(part)?.1;
                }
            }
            _ => return None,
        }
        Some(Self { scalar, count: count as usize, bits })
    }

    pub fn used(&self) -> &[u64] {
        &self.bits[..self.count]
    }
}

/// A scalar or vector constant from the bits of its lanes.
pub(super) fn from_lanes(module: &mut Module, ty: Type, bits: &[u64]) -> Option<Const> {
    let (scalar, _) = ty.shape()?;
    let lanes: SmallVec<[Const; 4]> =
        bits.iter().map(|&bits| module.consts.scalar(scalar, bits)).collect();
    match *lanes {
        [only] => Some(only),
        _ => module.consts.composite(&module.types, ty, &lanes).ok(),
    }
}

/// The result of an operation of this result type, if its operands are constants and it is exact.
pub(super) fn evaluate(
    module: &mut Module,
    func: Func,
    op: Op,
    args: &[Value],
    ty: Type,
) -> Option<Const> {
    let function = &module.funcs[func];
    function.as_const(*args.first()?)?;
    let lanes = |&arg: &Value| Lanes::of(&module.consts, function.as_const(arg)?);
    let operands = args.iter().map(lanes).collect::<Option<SmallVec<[Lanes; 4]>>>()?;
    let (first, (to, count)) = (operands[0], ty.shape()?);
    let lane = |index: usize| {
        let bits: SmallVec<[u64; 4]> = operands.iter().map(|operand| operand.bits[index]).collect();
        match op {
            Op::All => Some(u64::from(!first.used().contains(&0))),
            Op::Any => Some(u64::from(first.used().contains(&1))),
            Op::Select => Some(if bits[0] == 1 { bits[1] } else { bits[2] }),
            Op::Convert => convert(first.scalar, to, bits[0]),
            Op::Bitcast => (first.count == count as usize).then_some(bits[0]),
            _ if first.scalar.is_float() => float(op, first.scalar, &bits),
            _ => integer(op, first.scalar, &bits),
        }
    };
    let is_writable = |&bits: &u64| !to.is_float() || to.float_value(bits).is_finite();
    let bits = (0..count as usize).map(|index| lane(index).filter(is_writable));
    let bits = bits.collect::<Option<SmallVec<[u64; 4]>>>()?;
    from_lanes(module, ty, &bits)
}

fn compare(op: Op, order: Ordering) -> Option<u64> {
    let holds = match op {
        Op::Eq => order.is_eq(),
        Op::Ne => order.is_ne(),
        Op::Lt => order.is_lt(),
        Op::Le => order.is_le(),
        Op::Gt => order.is_gt(),
        Op::Ge => order.is_ge(),
        _ => return None,
    };
    Some(holds.into())
}

/// Integers and truth values, in wider arithmetic whose low bits are the answer.
fn integer(op: Op, scalar: Scalar, bits: &[u64]) -> Option<u64> {
    let operand = |index: usize| bits.get(index).map_or(0, |&bits| scalar.int_value(bits));
    let (a, b, c) = (operand(0), operand(1), operand(2));
    let (raw, width) = (bits[0], scalar.bits());
    let count = || (bits[1] % u64::from(width)) as u32;
    let value = match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a.wrapping_mul(b),
        Op::MulHigh => a.wrapping_mul(b) >> width,
        Op::Div => a.checked_div(b).unwrap_or(a),
        Op::Rem => a.checked_rem(b).unwrap_or(0),
        Op::Neg => -a,
        Op::Not => !a,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count(),
        Op::Shr => a >> count(),
        Op::Abs => a.abs(),
        Op::Sign => a.signum(),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Clamp => a.max(b).min(c),
        Op::CountOnes => raw.count_ones().into(),
        Op::CountLeadingZeros => (raw.leading_zeros() - (64 - width)).into(),
        Op::CountTrailingZeros => raw.trailing_zeros().min(width).into(),
        Op::FirstTrailingBit if raw == 0 => -1,
        Op::FirstTrailingBit => raw.trailing_zeros().into(),
        Op::FirstLeadingBit => a.max(!a).checked_ilog2().map_or(-1, i128::from),
        Op::ReverseBits => (raw.reverse_bits() >> (64 - width)).into(),
        _ => return compare(op, a.cmp(&b)),
    };
    Some(value as u64)
}

/// Narrow floats are computed as `f64` and rounded again, which for these operations is the same
/// as rounding once.
fn float(op: Op, scalar: Scalar, bits: &[u64]) -> Option<u64> {
    let operand = |index: usize| {
        Some(bits.get(index).map_or(0.0, |&bits| scalar.float_value(bits)))
            .filter(|x| x.is_finite())
    };
    let (a, b, c) = (operand(0)?, operand(1)?, operand(2)?);
    let min = |a: f64, b: f64| if b < a { b } else { a };
    let max = |a: f64, b: f64| if a < b { b } else { a };
    let value = match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::Div => a / b,
        Op::Sqrt => a.sqrt(),
        Op::Neg => -a,
        Op::Abs => a.abs(),
        Op::Min => min(a, b),
        Op::Max => max(a, b),
        Op::Clamp => min(max(a, b), c),
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Trunc => a.trunc(),
        Op::Round => a.round_ties_even(),
        Op::RoundAway => a.round(),
        Op::IsNan | Op::IsInf => return Some(0),
        _ => return compare(op, a.partial_cmp(&b)?),
    };
    Some(scalar.float_bits(value))
}

fn convert(from: Scalar, to: Scalar, bits: u64) -> Option<u64> {
    if !from.is_float() {
        let whole = from.int_value(bits);
        return Some(match to {
            Scalar::Bool => u64::from(whole != 0),
            Scalar::F32 => u64::from((whole as f32).to_bits()),
            _ if to.is_float() => to.float_bits(whole as f64),
            _ => whole as u64,
        });
    }
    let value = Some(from.float_value(bits)).filter(|value| value.is_finite())?;
    match to {
        Scalar::Bool => Some(u64::from(value != 0.0)),
        _ if to.is_float() => Some(to.float_bits(value)),
        // One that does not fit is left to the target, which knows where it stops.
        _ => {
            let whole = value as i128;
            (to.int_value(whole as u64 & to.mask()) == whole).then_some(whole as u64)
        }
    }
}
