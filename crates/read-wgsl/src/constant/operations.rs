//! Applies an operation of the IR to constants whose types have been checked.

use ir_core::{Op, Scalar, Type, Types};
use smallvec::SmallVec;

use super::float::{Arithmetic, Floats};
use super::{Constant, Evaluated, Pool, Scalars, integer, packing, show};
use crate::ty::{Element, Ty};

/// An operand's element type, and its scalars if it is a constant.
pub type Known = (Element, Option<Scalars>);

/// Applies the rules that hold as soon as some of the operands are constants.
pub fn check_operands(op: Op, args: &[Known]) -> Evaluated<()> {
    let first = args[0].0;
    let lanes = |index: usize| args[index].1.as_deref().unwrap_or_default().iter().copied();
    let int = |index: usize, bits| args[index].0.scalar.int_value(bits);
    let width = u64::from(first.scalar.bits());
    let compare = |a, b| match first.scalar.is_float() {
        true => first.scalar.float_value(a).partial_cmp(&first.scalar.float_value(b)),
        false => Some(int(0, a).cmp(&int(0, b))),
    };
    let shown = |bits| show(first.scalar, bits);
    let fault = match op {
        Op::Div | Op::Rem if first.scalar.is_int() => {
            lanes(1).find(|&divisor| divisor == 0).map(|_| "integer division by zero".into())
        }
        Op::Shl | Op::Shr if !first.is_abstract => {
            lanes(1).find(|&count| count >= width).map(|count| {
                format!("a shift by {count} is not less than the {width} bits of `{first}`")
            })
        }
        Op::Clamp => lanes(1)
            .zip(lanes(2))
            .find(|&(low, high)| compare(low, high).is_some_and(|order| order.is_gt()))
            .map(|(low, high)| format!("`low`, {}, is above `high`, {}", shown(low), shown(high))),
        Op::Smoothstep => lanes(0)
            .zip(lanes(1))
            .find(|&(low, high)| compare(low, high).is_some_and(|order| order.is_eq()))
            .map(|(low, _)| format!("both edges are {}", shown(low))),
        Op::ExtractBits | Op::InsertBits => lanes(args.len() - 2)
            .zip(lanes(args.len() - 1))
            .find(|&(offset, count)| offset + count > width)
            .map(|(offset, count)| format!("{count} bits from bit {offset} do not fit in {width}")),
        Op::Ldexp => {
            let most = match first.scalar {
                Scalar::F16 => 16,
                Scalar::F32 => 128,
                _ => 1_024,
            };
            let too_large = lanes(1).map(|bits| int(1, bits)).find(|&exponent| exponent > most);
            too_large.map(|exponent| format!("the exponent {exponent} is above {most}"))
        }
        _ => None,
    };
    fault.map_or(Ok(()), Err)
}

/// A scalar stands for any lane.
fn lane_of(scalars: &[u64], lane: usize) -> u64 {
    scalars[lane % scalars.len()]
}

fn number((element, scalars): &(Element, Scalars), lane: usize) -> f64 {
    let bits = lane_of(scalars, lane);
    match element.scalar {
        scalar if scalar.is_float() => scalar.float_value(bits),
        scalar => scalar.int_value(bits) as f64,
    }
}

impl Pool {
    /// The operands have passed [`check_operands`].
    pub fn evaluate(
        &mut self,
        types: &Types,
        op: Op,
        args: &[(Ty, Constant)],
        result: Ty,
    ) -> Evaluated<Constant> {
        let known = |&(ty, value): &(Ty, Constant)| {
            Some((ty.element(types)?, self.scalars(types, ty.ir, value)))
        };
        let operands: SmallVec<[_; 4]> = args.iter().filter_map(known).collect();
        let (element, a) = (operands[0].0, &operands[0].1);
        let b = operands.get(1).map_or(&[][..], |second| &second.1);
        let lanes = operands.iter().map(|operand| operand.1.len()).max().unwrap_or(1);
        let scalars: Scalars = match op {
            Op::Select => {
                let pick = |lane| &operands[if lane_of(a, lane) != 0 { 1 } else { 2 }].1;
                (0..lanes).map(|lane| pick(lane)[lane]).collect()
            }
            Op::All => smallvec::smallvec![u64::from(!a.contains(&0))],
            Op::Any => smallvec::smallvec![u64::from(a.contains(&1))],
            Op::Bitcast => {
                let target = result.element(types).unwrap_or(element);
                packing::bitcast(a, element.scalar, target.scalar)?
            }
            Op::Transpose => {
                let rows = types.part_count(result.ir).unwrap_or(1) as usize;
                (0..rows).flat_map(|row| a.iter().skip(row).step_by(rows).copied()).collect()
            }
            Op::Modf | Op::Frexp => return Ok(self.split(op, element, a)),
            _ if let Some(packed) = packing::evaluate(op, a, b) => packed?,
            _ if element.scalar.is_float() => floats(types, op, args, &operands, lanes)?,
            _ => integers(op, &operands, lanes)?,
        };
        Ok(self.assemble(types, result.ir, &scalars))
    }

    fn split(&mut self, op: Op, element: Element, lanes: &[u64]) -> Constant {
        let scalar = element.scalar;
        let exponent_mask = if element.is_abstract { u64::MAX } else { Scalar::I32.mask() };
        let halves = lanes.iter().map(|&bits| scalar.float_value(bits)).map(|value| {
            if op == Op::Modf {
                let whole = libm::trunc(value);
                return (scalar.float_bits(value - whole), scalar.float_bits(whole));
            }
            let (fraction, exponent) = libm::frexp(value);
            (scalar.float_bits(fraction), exponent as u64 & exponent_mask)
        });
        let (first, second): (Scalars, Scalars) = halves.unzip();
        let members = [self.vector(&first), self.vector(&second)];
        self.composite(members)
    }
}

fn integers(op: Op, operands: &[(Element, Scalars)], lanes: usize) -> Evaluated<Scalars> {
    let element = operands[0].0;
    let at = |lane| {
        let value = |(element, scalars): &(Element, Scalars)| {
            element.scalar.int_value(lane_of(scalars, lane))
        };
        std::array::from_fn(|index| operands.get(index).map_or(0, value))
    };
    if op != Op::Dot {
        return (0..lanes).map(|lane| integer::lane(op, element, at(lane))).collect();
    }
    let sum = (0..lanes).try_fold(0, |sum, lane| {
        let terms = [sum, integer::lane(Op::Mul, element, at(lane))?, 0, 0];
        integer::lane(Op::Add, element, terms.map(|bits| element.scalar.int_value(bits)))
    });
    Ok(smallvec::smallvec![sum?])
}

fn floats(
    types: &Types,
    op: Op,
    args: &[(Ty, Constant)],
    operands: &[(Element, Scalars)],
    lanes: usize,
) -> Evaluated<Scalars> {
    let element = operands[0].0;
    let arithmetic = Arithmetic(element);
    let at =
        |lane| std::array::from_fn(|index| operands.get(index).map_or(0.0, |it| number(it, lane)));
    let whole = |index: usize| -> Floats {
        let all = |it: &(Element, Scalars)| (0..it.1.len()).map(|lane| number(it, lane)).collect();
        operands.get(index).map(all).unwrap_or_default()
    };
    let test = |holds: fn(&f64, &f64) -> bool| {
        Ok((0..lanes).map(at).map(|[a, b, _]| u64::from(holds(&a, &b))).collect())
    };
    let is_scaling = || operands.iter().any(|operand| operand.1.len() == 1);
    let results: Evaluated<Floats> = match op {
        Op::Eq => return test(f64::eq),
        Op::Ne => return test(f64::ne),
        Op::Lt => return test(f64::lt),
        Op::Le => return test(f64::le),
        Op::Gt => return test(f64::gt),
        Op::Ge => return test(f64::ge),
        Op::MatMul if is_scaling() => {
            (0..lanes).map(|it| arithmetic.lane(Op::Mul, at(it))).collect()
        }
        Op::MatMul => product(arithmetic, types, args[0].0.ir, &whole(0), &whole(1)),
        Op::Dot
        | Op::Length
        | Op::Distance
        | Op::Normalize
        | Op::Cross
        | Op::FaceForward
        | Op::Reflect
        | Op::Refract
        | Op::Determinant => arithmetic.geometry(op, [&whole(0), &whole(1), &whole(2)]),
        _ => (0..lanes).map(|lane| arithmetic.lane(op, at(lane))).collect(),
    };
    Ok(results?.iter().map(|&value| element.scalar.float_bits(value)).collect())
}

/// A vector is a row on the left, and a column on the right.
fn product(
    arithmetic: Arithmetic,
    types: &Types,
    left: Type,
    a: &[f64],
    b: &[f64],
) -> Evaluated<Floats> {
    let rows = types.as_matrix(left).map_or(1, |matrix| matrix.rows as usize);
    let cell = |row: usize, column: &[f64]| {
        arithmetic.dot(a.iter().skip(row).step_by(rows).copied().zip(column.iter().copied()))
    };
    b.chunks(a.len() / rows)
        .flat_map(|column| (0..rows).map(move |row| cell(row, column)))
        .collect()
}
