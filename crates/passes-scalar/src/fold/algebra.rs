//! Identities of integers and truth values.

use ir_core::{Op, Scalar, Type, Value};

use super::constants::{Lanes, from_lanes};
use super::{Simpler, Site};

/// The comparison that holds exactly when this one, on operands of this type, does not.
fn inverse_test(op: Op, operands: Type) -> Option<Op> {
    match op {
        Op::Eq => Some(Op::Ne),
        Op::Ne => Some(Op::Eq),
        // A NaN fails an ordering both ways.
        _ if operands.shape()?.0.is_float() => None,
        Op::Lt => Some(Op::Ge),
        Op::Le => Some(Op::Gt),
        Op::Gt => Some(Op::Le),
        Op::Ge => Some(Op::Lt),
        _ => None,
    }
}

fn commutes(op: Op) -> bool {
    matches!(
        op,
        Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Min | Op::Max | Op::Eq | Op::Ne
    )
}

impl Site<'_> {
    pub(super) fn algebra(&mut self, op: Op, args: &[Value]) -> Option<Simpler> {
        match (op, args) {
            (Op::Select, &[condition, a, b]) => self.select(condition, a, b),
            (_, &[a]) => self.unary(op, a),
            (_, &[a, b]) => match self.function().ty(a).shape()? {
                (scalar, _) if scalar.is_float() => self.scale(op, a, b),
                _ if a == b => self.with_itself(op, a),
                (scalar, _) => match (self.uniform_bits(a), self.uniform_bits(b)) {
                    (_, Some(bits)) => self.with_constant(op, a, bits, scalar),
                    (Some(bits), _) if commutes(op) => self.with_constant(op, b, bits, scalar),
                    _ => self.cancel(op, a, b),
                },
            },
            _ => None,
        }
    }

    /// The bits that every lane of a constant has.
    fn uniform_bits(&self, value: Value) -> Option<u64> {
        let lanes = Lanes::of(&self.module.consts, self.function().as_const(value)?)?;
        lanes.used().iter().all(|&bits| bits == lanes.bits[0]).then_some(lanes.bits[0])
    }

    fn filled(&mut self, ty: Type, bits: u64) -> Option<Value> {
        let constant = from_lanes(self.module, ty, &[bits; 4][..ty.shape()?.1 as usize])?;
        Some(self.constant(constant))
    }

    fn number(&mut self, bits: u64) -> Option<Simpler> {
        self.filled(self.ty, bits).map(Simpler::Value)
    }

    /// An operand as the result, unless it is the scalar factor of a vector.
    fn operand(&self, value: Value) -> Option<Simpler> {
        (self.function().ty(value) == self.ty).then_some(Simpler::Value(value))
    }

    fn unary(&mut self, op: Op, a: Value) -> Option<Simpler> {
        let function = self.function();
        if matches!(op, Op::Convert | Op::Bitcast | Op::All | Op::Any) && function.ty(a) == self.ty
        {
            return self.operand(a);
        }
        let int_size = |ty: Type| ty.shape().filter(|s| s.0.is_int()).map(|s| s.0.size());
        match (op, self.definition(a)?) {
            (Op::Not, (Op::Not, &[x])) | (Op::Neg, (Op::Neg, &[x])) => self.operand(x),
            (Op::Not, (test, &[x, y])) => {
                Simpler::inst(inverse_test(test, function.ty(x))?, &[x, y])
            }
            (Op::Bitcast, (Op::Bitcast, &[x])) => Simpler::inst(Op::Bitcast, &[x]),
            // Through an integer at least as wide and back, no bit is lost.
            (Op::Convert, (Op::Convert, &[x]))
                if int_size(function.ty(a))? >= int_size(self.ty)? =>
            {
                self.operand(x)
            }
            _ => None,
        }
    }

    /// A float vector times a vector of one scalar needs no such vector.
    fn scale(&self, op: Op, a: Value, b: Value) -> Option<Simpler> {
        let repeated = |value| match self.definition(value)? {
            (Op::Construct, &[scalar]) => Some(scalar),
            _ => None,
        };
        if op != Op::Mul || self.function().ty(a) != self.function().ty(b) {
            return None;
        }
        let args = repeated(b).map(|b| [a, b]).or_else(|| repeated(a).map(|a| [a, b]))?;
        Simpler::inst(Op::Mul, &args)
    }

    fn with_itself(&mut self, op: Op, x: Value) -> Option<Simpler> {
        match op {
            Op::And | Op::Or | Op::Min | Op::Max => self.operand(x),
            Op::Sub | Op::Xor | Op::Ne | Op::Lt | Op::Gt => self.number(0),
            Op::Eq | Op::Le | Op::Ge => self.number(1),
            _ => None,
        }
    }

    /// `(x + y) - y` and its like.
    fn cancel(&self, op: Op, a: Value, b: Value) -> Option<Simpler> {
        match (op, self.definition(a)?) {
            (Op::Sub, (Op::Add, &[x, y] | &[y, x])) | (Op::Add, (Op::Sub, &[x, y])) if y == b => {
                self.operand(x)
            }
            _ => None,
        }
    }

    /// `x op constant`, where every lane of the constant has these bits.
    fn with_constant(&mut self, op: Op, x: Value, bits: u64, scalar: Scalar) -> Option<Simpler> {
        let (ones, is_unsigned) = (scalar.mask(), scalar.is_unsigned());
        match (op, bits) {
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::Shr, 0)
            | (Op::Mul | Op::Div, 1) => self.operand(x),
            (Op::Mul | Op::And, 0) | (Op::Rem, 1) => self.number(0),
            (Op::Min | Op::Lt, 0) if is_unsigned => self.number(0),
            (Op::Ge, 0) if is_unsigned => self.number(1),
            (Op::Max, 0) if is_unsigned => self.operand(x),
            (Op::Or, _) if bits == ones => self.number(ones),
            (Op::And, _) if self.possible_bits(x, scalar) & !bits == 0 => self.operand(x),
            (Op::Div, _) if is_unsigned && bits.is_power_of_two() => {
                let counts = Type::vector(Scalar::U32, self.ty.shape()?.1);
                Simpler::inst(Op::Shr, &[x, self.filled(counts, bits.trailing_zeros().into())?])
            }
            (Op::Rem, _) if is_unsigned && bits.is_power_of_two() => {
                Simpler::inst(Op::And, &[x, self.filled(self.ty, bits - 1)?])
            }
            (Op::Eq | Op::Ne, 0 | 1) => {
                let truth = match self.definition(x) {
                    Some((Op::Convert, &[truth])) if scalar != Scalar::Bool => truth,
                    _ => x,
                };
                self.operand(truth).and_then(|same| match (op == Op::Eq) == (bits == 1) {
                    true => Some(same),
                    false => Simpler::inst(Op::Not, &[truth]),
                })
            }
            _ => self.gather_constants(op, x, bits, scalar),
        }
    }

    /// The bits that a value may have set, judging by its own definition.
    fn possible_bits(&self, value: Value, scalar: Scalar) -> u64 {
        let count = match self.definition(value) {
            Some((Op::Shr, &[_, count])) if scalar.is_unsigned() => self.uniform_bits(count),
            _ => None,
        };
        scalar.mask() >> (count.unwrap_or(0) % u64::from(scalar.bits()))
    }

    /// `(x op c) op d` as `x op (c op d)`.
    fn gather_constants(
        &mut self,
        op: Op,
        inner: Value,
        d: u64,
        scalar: Scalar,
    ) -> Option<Simpler> {
        let (inner_op, &[a, b]) = self.definition(inner)? else { return None };
        let (x, c) = match self.uniform_bits(b) {
            Some(c) => (a, c),
            None if commutes(inner_op) => (b, self.uniform_bits(a)?),
            None => return None,
        };
        let signed = |op, bits: u64| if op == Op::Sub { bits.wrapping_neg() } else { bits };
        let (op, bits) = match (inner_op, op) {
            (Op::Add | Op::Sub, Op::Add | Op::Sub) => {
                let sum = signed(inner_op, c).wrapping_add(signed(op, d)) & scalar.mask();
                let op = if sum > scalar.mask() / 2 { Op::Sub } else { Op::Add };
                (op, signed(op, sum))
            }
            (Op::Mul, Op::Mul) => (op, c.wrapping_mul(d)),
            (Op::And, Op::And) => (op, c & d),
            (Op::Or, Op::Or) => (op, c | d),
            (Op::Xor, Op::Xor) => (op, c ^ d),
            _ => return None,
        };
        Simpler::inst(op, &[x, self.filled(self.ty, bits)?])
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Option<Simpler> {
        match (self.uniform_bits(condition), self.definition(condition)) {
            (Some(bits), _) => return self.operand(if bits == 1 { a } else { b }),
            _ if a == b => return self.operand(a),
            (_, Some((Op::Not, &[inner]))) => return Simpler::inst(Op::Select, &[inner, b, a]),
            _ if self.function().ty(condition) != self.ty => return None,
            _ => {}
        }
        let known =
            |arm: Value, bits| if arm == condition { Some(bits) } else { self.uniform_bits(arm) };
        match (known(a, 1), known(b, 0)) {
            (Some(0), Some(1)) => Simpler::inst(Op::Not, &[condition]),
            (_, Some(0)) => Simpler::inst(Op::And, &[condition, a]),
            (Some(1), _) => Simpler::inst(Op::Or, &[condition, b]),
            _ => None,
        }
    }
}
