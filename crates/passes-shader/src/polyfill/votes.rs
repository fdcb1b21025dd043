//! The votes of a subgroup, from its scans and broadcasts.

use ir_builder::Builder;
use ir_core::{Diagnostic, Gather, Op, OrInternal, Reduction, Scalar, Scan, Type, Value};

/// No active invocation comes before the elected one.
pub fn elect(b: &mut Builder<'_>) -> Result<Value, Diagnostic> {
    let [zero, one] = [0, 1].map(|number| b.u32(number));
    let before = b.op(Op::Subgroup(Scan::Exclusive, Reduction::Add), &[one])?;
    b.op(Op::Eq, &[before, zero])
}

pub fn all_equal(b: &mut Builder<'_>, value: Value) -> Result<Value, Diagnostic> {
    let (scalar, lanes) = b.ty(value).shape().or_internal("a scalar or vector")?;
    // Targets broadcast only numbers.
    let value = if scalar == Scalar::Bool {
        b.convert(value, Type::vector(Scalar::U32, lanes))?
    } else {
        value
    };
    let first = b.op(Op::SubgroupGather(Gather::First), &[value])?;
    let is_equal = b.op(Op::Eq, &[value, first])?;
    let is_equal = if lanes > 1 { b.op(Op::All, &[is_equal])? } else { is_equal };
    b.op(Op::Subgroup(Scan::Reduce, Reduction::All), &[is_equal])
}
