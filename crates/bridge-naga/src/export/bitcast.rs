//! Bit casts. Only SPIR-V and Metal have them between 64-bit lanes and pairs of words.

use ir_core::{Scalar, Target, Type};
use naga::{BinaryOperator, Expression};

use super::Expr;
use super::function::FunctionExporter;
use crate::enums;
use crate::error::Result;

impl FunctionExporter<'_, '_> {
    pub fn bitcast(&mut self, expr: Expr, from: Type, to: Type) -> Result<Expr> {
        let ((old, old_lanes), (new, new_lanes)) = (self.shape(from)?, self.shape(to)?);
        let is_native = matches!(self.parent.target, Target::Spirv | Target::Msl);
        if is_native || old.size() == new.size() || old.size().max(new.size()) < 8 {
            return self.reinterpret(expr, from, to);
        }
        let word_count = old_lanes * old.size() / 4;
        let words = Type::vector(Scalar::U32, word_count);
        let wide = Type::vector(Scalar::U64, if old.size() == 8 { old_lanes } else { new_lanes });
        let half = self.lanes_of(Type::U32, 32)?;
        let mut parts = Vec::new();
        if old.size() == 8 {
            let bits = self.reinterpret(expr, from, wide)?;
            for lane in 0..old_lanes {
                let low = self.lane_of(bits, old_lanes, lane);
                let high = self.binary(BinaryOperator::ShiftRight, low, half);
                parts.extend([self.resize(low, Scalar::U32)?, self.resize(high, Scalar::U32)?]);
            }
            return self.join(parts, words, to);
        }
        let bits = self.reinterpret(expr, from, words)?;
        for lane in 0..new_lanes {
            let [low, high] = [0, 1].map(|word| self.lane_of(bits, word_count, 2 * lane + word));
            let (low, high) = (self.resize(low, Scalar::U64)?, self.resize(high, Scalar::U64)?);
            let high = self.binary(BinaryOperator::ShiftLeft, high, half);
            parts.push(self.binary(BinaryOperator::InclusiveOr, low, high));
        }
        self.join(parts, wide, to)
    }

    fn reinterpret(&mut self, expr: Expr, from: Type, to: Type) -> Result<Expr> {
        if from == to {
            return Ok(expr);
        }
        let ty = self.parent.ty(to)?;
        Ok(self.add(Expression::Bitcast { expr, ty }))
    }

    fn lane_of(&mut self, base: Expr, lanes: u32, index: u32) -> Expr {
        if lanes == 1 { base } else { self.add(Expression::AccessIndex { base, index }) }
    }

    fn resize(&mut self, expr: Expr, to: Scalar) -> Result<Expr> {
        Ok(self.add(Expression::As { expr, target: enums::export_scalar(to)? }))
    }

    /// The bits of these lanes of a `joined`, as a `to`.
    fn join(&mut self, components: Vec<Expr>, joined: Type, to: Type) -> Result<Expr> {
        let whole = match components[..] {
            [only] => only,
            _ => {
                let ty = self.parent.ty(joined)?;
                self.add(Expression::Compose { ty, components })
            }
        };
        self.reinterpret(whole, joined, to)
    }
}
