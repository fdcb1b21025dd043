//! Rough prices of instructions, in units of one addition.

use ir_core::{Function, Op, Region};

/// A load from a field that is in cache.
pub const LOAD: u64 = 1;
/// A store to one.
pub const STORE: u64 = 2;

/// What one run of a region costs, with both arms of each `if` counted.
pub fn of_region(function: &Function, region: Region) -> u64 {
    function.insts_within(region).map(|inst| of_op(function.op(inst))).sum()
}

/// The part of that which goes to divisions, library functions and loops.
pub fn of_slow_operations(function: &Function, region: Region) -> u64 {
    let costs = function.insts_within(region).map(|inst| of_op(function.op(inst)));
    costs.filter(|&cost| cost > STORE).sum()
}

/// The part of that in turn which goes to arithmetic.
pub fn of_slow_arithmetic(function: &Function, region: Region) -> u64 {
    let ops = function.insts_within(region).map(|inst| function.op(inst));
    ops.filter(|op| op.is_lanewise()).map(of_op).filter(|&cost| cost > STORE).sum()
}

fn of_op(op: Op) -> u64 {
    match op {
        Op::Yield | Op::Var | Op::Load | Op::Store | Op::FieldStore(_) => 0,
        Op::Position(_) | Op::DomainSize(_) => 0,
        Op::FieldLoad(absolute) if absolute.count() == 0 => LOAD,
        Op::FieldLoad(_) | Op::Div | Op::Sqrt | Op::InverseSqrt => 10,
        Op::Rem | Op::Cbrt | Op::Pow | Op::Erf | Op::Erfc | Op::Gamma => 80,
        Op::Exp | Op::Exp2 | Op::Log | Op::Log2 | Op::Log10 => 40,
        Op::Sin | Op::Cos | Op::Tan | Op::Asin | Op::Acos | Op::Atan | Op::Atan2 => 40,
        Op::Sinh | Op::Cosh | Op::Tanh | Op::Asinh | Op::Acosh | Op::Atanh => 40,
        Op::Loop | Op::For(_) | Op::Call(_) | Op::CallExternal(..) => 200,
        _ => 1,
    }
}
