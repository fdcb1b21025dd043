//! Integer dot products.

use ir_core::{Op, Scalar, Type, Value};
use spirv::Op as Sp;

use super::Translator;
use super::values::{shape_of, with_sign};
use crate::binary::Instruction;
use crate::error::Result;

impl Translator<'_, '_> {
    /// `signs` says of each factor whether it is read as signed.
    pub(super) fn integer_dot(&mut self, inst: Instruction<'_>, signs: [bool; 2]) -> Result<Value> {
        let mut factors: [Value; 2] = self.operands(inst, 2)?;
        let (result, _) = shape_of(with_sign(self.result_type(inst)?, signs[0]))?;
        let product = if self.shape(factors[0])?.1 == 1 && signs[0] == signs[1] {
            let words = [self.fit(factors[0], Type::U32)?, self.fit(factors[1], Type::U32)?];
            self.b.op(if signs[0] { Op::Dot4I8Packed } else { Op::Dot4U8Packed }, &words)?
        } else {
            for (factor, is_signed) in factors.iter_mut().zip(signs) {
                *factor = self.extended_lanes(*factor, is_signed, result)?;
            }
            self.b.op(Op::Dot, &factors)?
        };
        let product = self.b.convert(product, Type::scalar(result))?;
        if !matches!(inst.op, Sp::UDotAccSat | Sp::SDotAccSat | Sp::SUDotAccSat) {
            return Ok(product);
        }
        let [sum] = self.operands(inst, 4)?;
        let sum = self.fit(sum, Type::scalar(result))?;
        self.saturating_add(sum, product, result)
    }

    /// The lanes of a vector, or the bytes of a word, as another scalar.
    fn extended_lanes(&mut self, factor: Value, is_signed: bool, to: Scalar) -> Result<Value> {
        let lanes = if self.shape(factor)?.1 == 1 {
            let word = self.fit(factor, Type::U32)?;
            self.b.op(if is_signed { Op::Unpack4xI8 } else { Op::Unpack4xU8 }, &[word])?
        } else {
            self.signed(factor, is_signed)?
        };
        self.b.convert(lanes, Type::vector(to, self.shape(lanes)?.1))
    }

    /// `a + b`, with `a` first held to where the sum cannot wrap.
    fn saturating_add(&mut self, a: Value, b: Value, scalar: Scalar) -> Result<Value> {
        let highest = scalar.mask() >> u32::from(scalar.is_signed());
        let [zero, lowest, highest] = [0, !highest, highest].map(|bits| self.b.bits(scalar, bits));
        let mut op = |op, x, y| self.b.op(op, &[x, y]);
        let (rise, fall) = (op(Op::Max, b, zero)?, op(Op::Min, b, zero)?);
        let (top, bottom) = (op(Op::Sub, highest, rise)?, op(Op::Sub, lowest, fall)?);
        let lowered = op(Op::Min, a, top)?;
        let held = op(Op::Max, lowered, bottom)?;
        op(Op::Add, held, b)
    }
}
