//! Where a GPU may differ from the interpreter, by the IR's own account and WGSL's.
//!
//! The tolerances are wide, as they are to tell a wrong function or operand from the right one, and
//! not to measure a driver.

use ir_core::{Op, Scalar};

use super::cases::{Case, Form};
use super::signatures::shape;

const SUBGROUP_SIZE: usize = 8;
/// No mild operand is larger.
const MILD: f64 = 4.0;

/// The operation gives back or tests what it is given, be it infinite or NaN.
fn keeps_values(op: Op) -> bool {
    use Op::*;
    let tests = matches!(op, Eq | Ne | Lt | Le | Gt | Ge | IsNan | IsInf);
    let moves =
        matches!(op, Select | Construct | Access | Swizzle(_) | Transpose | SubgroupGather(_));
    let stores = matches!(op, Load | Store | AtomicLoad | AtomicStore);
    tests || moves || stores || matches!(op, Neg | Abs | Bitcast | Convert | RoundToF16)
}

/// The operation is more than one rounding away from exact. One that is new to the table is taken
/// to be exact, until its results show that it belongs here.
pub fn is_approximated(op: Op) -> bool {
    use Op::*;
    let circular = matches!(op, Sin | Cos | Tan | Asin | Acos | Atan | Atan2);
    let hyperbolic = matches!(op, Sinh | Cosh | Tanh | Asinh | Acosh | Atanh);
    let powers = matches!(op, Exp | Exp2 | Log | Log2 | Pow | Sqrt | InverseSqrt);
    let of_vectors = matches!(op, Dot | Cross | Length | Distance | Normalize | FaceForward);
    let of_matrices = matches!(op, Reflect | Refract | MatMul | Determinant | Inverse);
    let others = matches!(op, Rem | Fma | Mix | Smoothstep | Subgroup(..) | SubgroupClustered(_));
    circular || hyperbolic || powers || of_vectors || of_matrices || others
}

/// The numbers on which one lane of the result depends, operand by operand.
fn operands(case: &Case, turn: usize, lane: usize) -> Vec<Vec<f64>> {
    let op = case.signature.op;
    let is_shared =
        matches!(op, Op::Subgroup(..) | Op::SubgroupClustered(_) | Op::SubgroupAllEqual);
    let first = turn - turn % SUBGROUP_SIZE;
    let turns = if is_shared { first..first + SUBGROUP_SIZE } else { turn..turn + 1 };
    let keeps_lanes = !matches!(case.form, Form::Left(Op::Access | Op::Swizzle(_)));
    let numbers = |(position, &ty)| {
        let scalar = shape(ty).0;
        let mut bits: Vec<u64> = turns.clone().flat_map(|it| case.operand(position, it)).collect();
        if (op.is_lanewise() || op == Op::Convert) && keeps_lanes && bits.len() > 1 {
            bits = vec![bits[lane]];
        }
        let number = |bits| match scalar.is_float() {
            true => scalar.float_value(bits),
            false => scalar.int_value(bits) as f64,
        };
        bits.into_iter().map(number).collect()
    };
    case.signature.operands.iter().enumerate().map(numbers).collect()
}

/// Whether the result goes on into arithmetic.
fn is_computed_with(case: &Case) -> bool {
    matches!(case.form, Form::Left(outer) | Form::Right(outer) if !keeps_values(outer))
}

fn smallest_normal(scalar: Scalar) -> f64 {
    match scalar {
        Scalar::F16 => 2f64.powi(-14),
        Scalar::F32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    }
}

/// Whether a GPU must give about the interpreter's result for one lane in one turn.
pub fn is_defined(case: &Case, turn: usize, lane: usize) -> bool {
    let signature = &case.signature;
    let (op, operands) = (signature.op, operands(case, turn, lane));
    let Some(first) = operands.first() else { return true };
    let (from, to) = (shape(signature.operands[0]).0, shape(signature.results[0]).0);
    let all = || operands.iter().flatten();
    let fits = |narrow: Scalar, x: &f64| narrow.float_value(narrow.float_bits(*x)).is_finite();
    let is_half = |x: &f64| Scalar::F16.float_value(Scalar::F16.float_bits(*x)) == *x;
    let has_no_tie = || all().all(|x| x.abs() != 0.5 && x.abs() != f64::from(0.3f32));
    let is_in_domain = match op {
        // Only the bits of the subgroup's own invocations count.
        Op::SubgroupBallotFirst | Op::SubgroupBallotLast => {
            first[0] > 0.0 && first[0] < 256.0 && first[1..] == [0.0; 3]
        }
        Op::Convert if to.is_float() => all().all(|x| !x.is_finite() || fits(to, x)),
        Op::Bitcast if to.is_float() && is_computed_with(case) => {
            let bytes = |bits: u64| bits.to_le_bytes().into_iter().take(from.size() as usize);
            let bytes: Vec<u8> = case.operand(0, turn).into_iter().flat_map(bytes).collect();
            let is_normal = |bytes: &[u8]| {
                let x =
                    to.float_value(bytes.iter().rfold(0, |bits, &it| bits << 8 | u64::from(it)));
                x.is_finite() && x.abs() >= smallest_normal(to)
            };
            bytes.chunks(to.size() as usize).all(is_normal) && !all().any(|x| x.is_nan())
        }
        Op::Convert | Op::Bitcast => to == Scalar::Bool || !all().any(|x| x.is_nan()),
        // Either neighbour may be taken.
        Op::QuantizeToF16 | Op::Pack2x16Float => all().all(is_half),
        Op::Pack4x8Snorm | Op::Pack4x8Unorm | Op::Pack2x16Snorm | Op::Pack2x16Unorm => has_no_tie(),
        Op::Ldexp => operands[1].iter().all(|exponent| exponent.abs() <= 8.0),
        Op::Pow => first.iter().all(|&base| base > 0.0),
        Op::Atan2 => all().all(|&x| x != 0.0),
        Op::Smoothstep => first.iter().zip(&operands[1]).all(|(low, high)| low != high),
        _ => true,
    };
    let is_mild = |x: &f64| x.abs() <= MILD && (x * 4.0).fract() == 0.0;
    let has_wide_domain = matches!(op, Op::Sqrt | Op::InverseSqrt | Op::Log | Op::Log2);
    is_in_domain
        && match from.is_float() {
            true if is_approximated(op) && !has_wide_domain => all().all(is_mild),
            true if !keeps_values(op) => all().all(|x| x.is_finite()),
            _ => true,
        }
}

/// Whether a result is as near to the interpreter's as a GPU's must be.
pub fn is_near(case: &Case, scalar: Scalar, want: u64, have: u64) -> bool {
    if !scalar.is_float() {
        return want == have;
    }
    let (op, [want, have]) = (case.signature.op, [want, have].map(|bits| scalar.float_value(bits)));
    let is_computed = is_computed_with(case) || !keeps_values(op);
    if !want.is_finite() {
        // Arithmetic may assume that there are no such values.
        return is_computed || want == have || want.is_nan() && have.is_nan();
    }
    let (last_place, approximately) = match scalar {
        Scalar::F16 => (2f64.powi(-10), 0.04),
        Scalar::F32 => (f32::EPSILON.into(), 1e-3),
        _ => (f64::EPSILON, 1e-9),
    };
    let is_rounded = is_computed || op == Op::Convert || case.form == Form::Left(Op::Convert);
    let tolerance = match op {
        _ if is_approximated(op) => approximately * want.abs().max(1.0),
        _ if is_rounded => 3.0 * last_place * want.abs(),
        _ => 0.0,
    };
    // Zeros have either sign, and a smaller number than the smallest normal one may be zero.
    let is_flushed = have == 0.0 && want.abs() < smallest_normal(scalar);
    (want - have).abs() <= tolerance || is_flushed
}
