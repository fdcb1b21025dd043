//! Conditions as a bit for each lane. A search waits for these on every turn, and a compiler would
//! take each through a vector of truth values and back.

use ir_core::{Diagnostic, Op, OrInternal, Scalar, Value};

use super::Lanes;
use super::shapes::Shape;
use crate::scalar::bare;

impl Lanes<'_, '_, '_> {
    /// The lanes in which a condition holds. The bits of other lanes may be set too.
    pub(super) fn bits_where(&mut self, condition: Value) -> Result<String, Diagnostic> {
        if self.shapes.get(condition) == Shape::Uniform {
            return Ok(format!("-(unsigned)({} != 0)", self.writer.operand(condition)?));
        }
        match self.masks.get(&condition) {
            Some(bits) => Ok(bits.clone()),
            None => Ok(self.joined(self.vectors[&condition].iter().map(|part| self.bits_in(part)))),
        }
    }

    /// The expression for [`Self::bits_where`] of an operation's result, if it has one of its own.
    pub(super) fn direct_bits(
        &mut self,
        op: Op,
        args: &[Value],
    ) -> Result<Option<String>, Diagnostic> {
        let scalar = self.scalar(args[0])?;
        Ok(Some(match (op, args) {
            (Op::Not, &[a]) => format!("~({})", self.bits_where(a)?),
            (Op::And | Op::Or, &[a, b]) => {
                let operator = if op == Op::And { '&' } else { '|' };
                format!("({}) {operator} ({})", self.bits_where(a)?, self.bits_where(b)?)
            }
            (Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge, &[a, b]) => {
                let sides = [self.vector(a)?, self.vector(b)?];
                self.compare(op, scalar, [&sides[0], &sides[1]])?
            }
            _ => return Ok(None),
        }))
    }

    /// The bits of a comparison of all parts.
    pub(super) fn compare(
        &mut self,
        op: Op,
        scalar: Scalar,
        [left, right]: [&[String]; 2],
    ) -> Result<String, Diagnostic> {
        let fills_vector = matches!(
            (scalar, self.width),
            (Scalar::F64 | Scalar::I64, 'w') | (Scalar::F32 | Scalar::I32, 'n')
        );
        let mut parts = Vec::new();
        for (a, b) in left.iter().zip(right) {
            parts.push(if fills_vector {
                format!("rg_compare({scalar}, {}, {op}, {}, {})", self.width, bare(a), bare(b))
            } else {
                let truth = self.operations().apply(op, &[scalar; 2], Scalar::Bool, &[a, b]);
                self.bits_in(&truth.or_internal("a comparison")?)
            });
        }
        Ok(self.joined(parts.into_iter()))
    }

    fn bits_in(&self, truth: &str) -> String {
        format!("rg_bits_{}({})", self.width, bare(truth))
    }

    fn joined(&self, parts: impl Iterator<Item = String>) -> String {
        let placed = |(part, bits)| match part {
            0 => bits,
            _ => format!("{bits} << {}", self.lanes_before(part)),
        };
        parts.enumerate().map(placed).collect::<Vec<_>>().join(" | ")
    }
}
