//! Small functions that spell an operation for which WGSL has no expression.

use ir_core::{Op, Scalar, Type};

use super::early::{Operand, Phase};
use super::expression::LANES;
use super::{Result, Writer};

impl Writer<'_> {
    /// Calls a helper, whose result `body` makes from its parameters.
    fn helper(
        &mut self,
        stem: &str,
        ty: Type,
        arguments: &[Operand],
        body: impl FnOnce(&mut Self, Vec<Operand>) -> Result<Operand>,
    ) -> Result<Operand> {
        if self.at_module_scope {
            return Err(
                self.unsayable("an initializer that needs a function, a NaN or an infinity")
            );
        }
        let (mut name, mut params, mut declared) = (stem.to_owned(), Vec::new(), Vec::new());
        for (argument, param) in arguments.iter().zip(["a", "b"]) {
            let type_name = self.type_name(argument.ty)?;
            name += &format!("_{}", type_name.replace(['<', '>'], ""));
            declared.push(format!("{param}: {type_name}"));
            params.push(Operand::leaf(param, argument.ty, Phase::Runtime));
        }
        if !self.helpers.contains_key(&name) {
            let (result, value) = (self.type_name(ty)?, body(self, params)?.text.code);
            let declared = declared.join(", ");
            let text = format!("fn {name}({declared}) -> {result} {{\n    return {value};\n}}\n");
            self.helpers.insert(name.clone(), text);
        }
        Ok(self.built_in(&name, ty, arguments).unknown_until(Phase::Runtime))
    }

    pub(super) fn identity(&mut self, operand: Operand) -> Result<Operand> {
        self.helper("runtime", operand.ty, &[operand], |_, mut params| Ok(params.remove(0)))
    }

    /// Tests the bits, as a driver may assume that `x != x` is false.
    pub(super) fn float_class(
        &mut self,
        op: Op,
        ty: Type,
        operands: Vec<Operand>,
    ) -> Result<Operand> {
        let (scalar, lanes) = self.shape(operands[0].ty)?;
        let (float, word, infinity) = match scalar {
            Scalar::F64 => (scalar, Scalar::U64, f64::INFINITY.to_bits()),
            _ => (Scalar::F32, Scalar::U32, f32::INFINITY.to_bits().into()),
        };
        self.helper(op.name(), ty, &operands, |this, mut params| {
            let (words, value) =
                (Type::vector(word, lanes), this.convert_lanes(params.remove(0), float)?);
            let (bits, mask) =
                (this.reinterpret(value, words)?, this.mask(words, word.mask() >> 1)?);
            let magnitude = Operand::binary(bits, "&", mask, words);
            let comparison = if op == Op::IsNan { ">" } else { "==" };
            Ok(Operand::binary(magnitude, comparison, this.mask(words, infinity)?, ty))
        })
    }

    fn mask(&mut self, ty: Type, bits: u64) -> Result<Operand> {
        let (scalar, lanes) = self.shape(ty)?;
        let lane = self.literal(scalar, bits)?.into_mask();
        if lanes == 1 { Ok(lane) } else { self.construct(ty, vec![lane]) }
    }

    pub(super) fn outer_product(&mut self, ty: Type, operands: Vec<Operand>) -> Result<Operand> {
        self.helper("outer", ty, &operands, |this, params| {
            let factors = this.lanes(&params[1])?.into_iter();
            let column = |factor| Operand::binary(params[0].clone(), "*", factor, params[0].ty);
            this.construct(ty, factors.map(column).collect())
        })
    }

    fn lanes(&mut self, operand: &Operand) -> Result<Vec<Operand>> {
        let (scalar, count) = self.shape(operand.ty)?;
        if count == 1 {
            return Ok(vec![operand.clone()]);
        }
        let lane = |name| operand.clone().followed_by(&format!(".{name}"), Type::scalar(scalar));
        Ok(LANES[..count as usize].iter().map(lane).collect())
    }

    /// A bit cast between 64-bit lanes and narrower ones, which not every back end of wgpu has.
    pub(super) fn bitcast_by_words(&mut self, operand: Operand, to: Type) -> Result<Operand> {
        let count = self.module.types.size(to) / 8;
        let (wide, words) =
            (Type::vector(Scalar::U64, count), Type::vector(Scalar::U32, 2 * count));
        let splits = self.shape(operand.ty)?.0.size() == 8;
        let (old, new) = if splits { (wide, words) } else { (words, wide) };
        let bits = self.reinterpret(operand, old)?;
        let stem = if splits { "split" } else { "join" };
        let regrouped = self.helper(stem, new, &[bits], |this, params| {
            let (lanes, half) = (this.lanes(&params[0])?, this.literal(Scalar::U32, 32)?);
            let mut parts = Vec::new();
            for group in lanes.chunks(if splits { 1 } else { 2 }) {
                if let [low, high] = group {
                    let high = this.convert_lanes(high.clone(), Scalar::U64)?;
                    let high = Operand::binary(high, "<<", half.clone(), Type::U64);
                    let low = this.convert_lanes(low.clone(), Scalar::U64)?;
                    parts.push(Operand::binary(low, "|", high, Type::U64));
                } else {
                    let high = Operand::binary(group[0].clone(), ">>", half.clone(), Type::U64);
                    parts.push(this.convert_lanes(group[0].clone(), Scalar::U32)?);
                    parts.push(this.convert_lanes(high, Scalar::U32)?);
                }
            }
            if parts.len() == 1 { Ok(parts.remove(0)) } else { this.construct(new, parts) }
        })?;
        self.reinterpret(regrouped, to)
    }

    /// The lowest or highest invocation of a ballot: each word that has one overrides the rest.
    pub(super) fn ballot_search(&mut self, op: Op, operands: Vec<Operand>) -> Result<Operand> {
        let is_first = op == Op::SubgroupBallotFirst;
        self.helper(op.name(), Type::U32, &operands, |this, params| {
            let mut words: Vec<_> = (0..).step_by(32).zip(this.lanes(&params[0])?).collect();
            if is_first {
                words.reverse();
            }
            let mut found = this.mask(Type::U32, u32::MAX.into())?;
            for (offset, word) in words {
                let search = if is_first { "firstTrailingBit" } else { "firstLeadingBit" };
                let bit = this.built_in(search, Type::U32, std::slice::from_ref(&word));
                let bit = Operand::binary(this.literal(Scalar::U32, offset)?, "+", bit, Type::U32);
                let has_one = Operand::binary(word, "!=", this.zero(Type::U32)?, Type::BOOL);
                found = this.built_in("select", Type::U32, &[found, bit, has_one]);
            }
            Ok(found)
        })
    }
}
