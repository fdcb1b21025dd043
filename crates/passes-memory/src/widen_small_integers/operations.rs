//! The operations whose results depend on the width of their integers.

use ir_analysis::operands::convertible_range;
use ir_builder::Builder;
use ir_core::{Diagnostic, Inst, Op, OrInternal, Reduction, Scalar, Scan, Type, Value};

type Made = Result<Value, Diagnostic>;

/// What must stand for an instruction whose types are wide already, if anything. `from` and `to` are
/// what its first operand and its result were, if they were small.
pub fn widen(
    b: &mut Builder<'_>,
    inst: Inst,
    from: Option<Scalar>,
    to: Option<Scalar>,
) -> Result<Option<Value>, Diagnostic> {
    use Reduction::{And, Max, Min};
    let (op, mut args) = (b.function().op(inst), b.function().args(inst).to_vec());
    let Some(ty) = b.function().first_result(inst).map(|result| b.ty(result)) else {
        return Ok(None);
    };
    if op == Op::Bitcast {
        let words = pack(b, args[0], from)?;
        return unpack(b, &words, ty, to).map(Some);
    }
    let Some(scalar) = to else { return Ok(None) };
    match op {
        Op::Shl | Op::Shr => {
            args[1] = with_number(b, Op::And, args[1], f64::from(scalar.bits() - 1))?
        }
        Op::MulHigh => {
            let product = b.op(Op::Mul, &args)?;
            return with_number(b, Op::Shr, product, scalar.bits().into()).map(Some);
        }
        Op::Convert => {
            let (source, _) = shape(b, args[0])?;
            if source.is_float() {
                let [low, high] = convertible_range(source, scalar);
                args[0] = with_number(b, Op::Max, args[0], low)?;
                args[0] = with_number(b, Op::Min, args[0], high)?;
            }
        }
        Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Neg | Op::Not | Op::Abs | Op::Dot => {}
        Op::Subgroup(scan, reduction)
            if scan != Scan::Exclusive || !matches!(reduction, And | Min | Max) => {}
        Op::SubgroupClustered(_) | Op::FirstLeadingBit | Op::FirstTrailingBit => {}
        Op::Subgroup(..)
        | Op::DeviceLoad(_)
        | Op::LoadAt
        | Op::FieldLoad(_)
        | Op::CountOnes
        | Op::CountLeadingZeros
        | Op::CountTrailingZeros
        | Op::ReverseBits
        | Op::ExtractBits
        | Op::InsertBits => return Err(too_wide(op, scalar).at(b.span)),
        _ => return Ok(None),
    }
    let exact = b.typed(op, &args, ty)?;
    wrap(b, exact, scalar).map(Some)
}

pub fn too_wide(op: Op, scalar: Scalar) -> Diagnostic {
    let message =
        format!("the target has no `{scalar}`, and `{op}` of one cannot be done in 32 bits");
    Diagnostic::error("unsupported", message)
}

fn shape(b: &Builder<'_>, value: Value) -> Result<(Scalar, u32), Diagnostic> {
    b.ty(value).shape().or_internal("a scalar or vector")
}

fn with_number(b: &mut Builder<'_>, op: Op, value: Value, number: f64) -> Made {
    let (scalar, lanes) = shape(b, value)?;
    let bits = if scalar.is_float() { scalar.float_bits(number) } else { number as u64 };
    let lane = b.module.consts.scalar(scalar, bits);
    let constant = b.module.consts.splat(lane, lanes);
    let constant = b.constant(constant);
    b.op(op, &[value, constant])
}

/// The low bits of words, extended as this scalar is.
fn wrap(b: &mut Builder<'_>, words: Value, scalar: Scalar) -> Made {
    if scalar.is_unsigned() {
        return with_number(b, Op::And, words, scalar.mask() as f64);
    }
    let spare = f64::from(32 - scalar.bits());
    let raised = with_number(b, Op::Shl, words, spare)?;
    with_number(b, Op::Shr, raised, spare)
}

/// The bytes of a scalar or vector as `u32` words, the first byte lowest.
fn pack(
    b: &mut Builder<'_>,
    value: Value,
    small: Option<Scalar>,
) -> Result<Vec<Value>, Diagnostic> {
    let (held, lanes) = shape(b, value)?;
    let (scalar, mut words) = (small.unwrap_or(held), Vec::<Value>::new());
    for index in 0..lanes {
        let lane = if lanes == 1 { value } else { b.part(value, index)? };
        if scalar.size() == 8 {
            let both = b.typed(Op::Bitcast, &[lane], Type::vector(Scalar::U32, 2))?;
            words.extend([b.part(both, 0)?, b.part(both, 1)?]);
            continue;
        }
        let lane = if scalar == Scalar::F16 {
            b.typed(Op::Construct, &[lane], Type::vector(scalar, 2))?
        } else {
            lane
        };
        let is_short = held.is_int() && held.size() == 2;
        let bits = b.typed(if is_short { Op::Convert } else { Op::Bitcast }, &[lane], Type::U32)?;
        let bits = with_number(b, Op::And, bits, scalar.mask() as f64)?;
        match (index * scalar.bits() % 32, words.last_mut()) {
            (shift @ 1.., Some(word)) => {
                let raised = with_number(b, Op::Shl, bits, shift.into())?;
                *word = b.op(Op::Or, &[*word, raised])?;
            }
            _ => words.push(bits),
        }
    }
    Ok(words)
}

fn unpack(b: &mut Builder<'_>, words: &[Value], ty: Type, small: Option<Scalar>) -> Made {
    let (held, count) = ty.shape().or_internal("a scalar or vector")?;
    let (scalar, mut lanes) = (small.unwrap_or(held), Vec::new());
    for bit in (0..count).map(|index| index * scalar.bits()) {
        let (words, shift) = (&words[bit as usize / 32..], bit % 32);
        lanes.push(match scalar {
            Scalar::F16 => {
                let halves = b.typed(Op::Bitcast, &words[..1], Type::vector(scalar, 2))?;
                b.part(halves, shift / 16)?
            }
            _ => {
                let bits = match scalar.size() {
                    8 => b.typed(Op::Construct, &words[..2], Type::vector(Scalar::U32, 2))?,
                    _ => with_number(b, Op::Shr, words[0], shift.into())?,
                };
                let op = if held.size() == 2 { Op::Convert } else { Op::Bitcast };
                b.typed(op, &[bits], Type::scalar(held))?
            }
        });
    }
    let value = if let [only] = lanes[..] { only } else { b.typed(Op::Construct, &lanes, ty)? };
    small.map_or(Ok(value), |scalar| wrap(b, value, scalar))
}
