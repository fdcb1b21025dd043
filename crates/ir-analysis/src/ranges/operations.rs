//! The range of each operation's result, as if it did not wrap.

use ir_core::{Bounds, Builtin, Dimension, Inst, Io, Op, Scalar, Type, Value};

use super::{Known, Range};

impl Known<'_> {
    pub(super) fn of_result(&self, inst: Inst) -> Option<Range> {
        let function = self.function;
        let (op, args) = (function.op(inst), function.args(inst));
        let (scalar, lanes) = function.ty(function.results(inst)[0]).shape()?;
        let width = i128::from(scalar.bits());
        let hull = |values: &[Value]| {
            let ranges = values.iter().map(|&value| self.range(value));
            ranges.reduce(|a, b| Some(a?.hull(b?)))?
        };
        match op {
            Op::Access => {
                let part = self.of_input(args[0], &args[1..]).or_else(|| self.range(args[0]))?;
                let may_read_zero = self.module.bounds == Bounds::Zero;
                Some(if may_read_zero { part.hull(Range::exactly(0)) } else { part })
            }
            Op::Construct | Op::Swizzle(_) => hull(args),
            Op::Select => hull(&args[1..]),
            Op::Convert if function.ty(args[0]).shape()?.0 == Scalar::Bool => Some(Range::up_to(1)),
            Op::Convert => self.range(args[0]),
            Op::Bitcast if function.ty(args[0]).shape()?.1 == lanes => self.range(args[0]),
            Op::CountOnes | Op::CountLeadingZeros | Op::CountTrailingZeros => {
                Some(Range::up_to(width))
            }
            Op::Unpack4xU8 => Some(Range::up_to(255)),
            Op::ExtractBits if scalar.is_unsigned() => {
                Some(Range::up_to((1 << self.range(args[2])?.high.min(width)) - 1))
            }
            Op::Clamp => {
                let raised = binary(Op::Max, self.range(args[0])?, self.range(args[1])?, width)?;
                binary(Op::Min, raised, self.range(args[2])?, width)
            }
            _ if args.len() == 2 => binary(op, self.range(args[0])?, self.range(args[1])?, width),
            _ => None,
        }
    }

    /// The range of an entry point's parameter, or of a part of it, that counts invocations.
    pub(super) fn of_input(&self, param: Value, path: &[Value]) -> Option<Range> {
        let function = self.function;
        let size = self.workgroup_size?;
        let mut path = path.iter().map(|&index| function.as_int(&self.module.consts, index));
        let io = match self.module.types.as_struct(function.ty(param)) {
            Some(inputs) if function.params().contains(&param) => {
                inputs.members.get(usize::try_from(path.next()??).ok()?)?.io
            }
            _ => function.param(param).io,
        };
        let Io::Builtin(builtin) = io? else { return None };
        let count = |axis| if let Dimension::Fixed(n) = axis { Some(i128::from(n)) } else { None };
        let [x, y, z] = size.map(count);
        let count = match (builtin, path.next().flatten()) {
            (Builtin::LocalInvocationIndex, _) => x? * y? * z?,
            (Builtin::LocalInvocationId, Some(axis)) => {
                (*[x, y, z].get(usize::try_from(axis).ok()?)?)?
            }
            (Builtin::LocalInvocationId, None) => x?.max(y?).max(z?),
            _ => return None,
        };
        Range::of_type(Type::I32).filter(|fits| count <= fits.high)?;
        Some(Range::up_to(count - 1))
    }
}

fn binary(op: Op, a: Range, b: Range, width: i128) -> Option<Range> {
    let are_natural = a.low >= 0 && b.low >= 0;
    let is_count = Range::up_to(width - 1).contains(b);
    Some(match op {
        Op::Add => Range { low: a.low + b.low, high: a.high + b.high },
        Op::Sub => Range { low: a.low - b.high, high: a.high - b.low },
        Op::Mul => product(a, b)?,
        Op::Min => Range { low: a.low.min(b.low), high: a.high.min(b.high) },
        Op::Max => Range { low: a.low.max(b.low), high: a.high.max(b.high) },
        // A division by zero gives the dividend, and its remainder is zero.
        Op::Div if are_natural => Range { low: a.low / b.high.max(1), high: a.high / b.low.max(1) },
        Op::Rem if are_natural => Range::up_to(a.high.min((b.high - 1).max(0))),
        Op::And => Range::up_to([a, b].iter().filter(|it| it.low >= 0).map(|it| it.high).min()?),
        Op::Or | Op::Xor if are_natural => {
            Range::up_to((1 << (i128::BITS - a.high.max(b.high).leading_zeros())) - 1)
        }
        Op::Shl if is_count => product(a, Range { low: 1 << b.low, high: 1 << b.high })?,
        Op::Shr if a.low >= 0 && is_count => Range { low: a.low >> b.high, high: a.high >> b.low },
        Op::Shr if a.low >= 0 => Range::up_to(a.high),
        _ => return None,
    })
}

fn product(a: Range, b: Range) -> Option<Range> {
    let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
    let products = corners.into_iter().map(|(a, b)| a.checked_mul(b).map(Range::exactly));
    products.reduce(|a, b| Some(a?.hull(b?)))?
}
