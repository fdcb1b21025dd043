//! Operations on the bits of a number.

use ir_core::{Op, Scalar, Type};
use ir_source::text::Text;

use super::{Language, Operand, Writer};
use crate::Result;

/// The offset and the count of a bit field, cut down to fit.
const FIELD: &str = "uint offset = min(OFFSET, $W);\nuint count = min(COUNT, $W - offset);\n";

impl<L: Language> Writer<'_, L> {
    pub(super) fn bit_operation(
        &mut self,
        op: Op,
        ty: Type,
        operands: &[Operand],
    ) -> Result<Option<Text>> {
        let Some((scalar, _)) = ty.shape() else { return Ok(None) };
        let field = |offset, count| FIELD.replace("OFFSET", offset).replace("COUNT", count);
        let template = match op {
            Op::ExtractBits => {
                field("b", "c")
                    + "if (count == 0u) return $T(0);
                    return $T($U(a) << $U($W - offset - count)) >> $T($W - count);"
            }
            Op::InsertBits => {
                field("c", "d")
                    + "if (count == 0u) return a;
                    $U mask = $U(~$U(0)) >> $U($W - count) << $U(offset);
                    return $T(($U(a) & ~mask) | (($U(b) << $U(offset)) & mask));"
            }
            _ => {
                let Some(template) = search(op, scalar) else { return Ok(None) };
                template
            }
        };
        self.lanewise(op.name(), ty, operands, &template).map(Some)
    }

    pub fn bitcast(&mut self, value: Operand, to: Type) -> Result<Text> {
        let ((old, old_lanes), (new, new_lanes)) = (self.shape(value.ty)?, self.shape(to)?);
        if value.ty == to || old.size() == new.size() && old.is_int() && new.is_int() {
            return self.cast(value, to);
        }
        if old.size() == new.size() && old.size() < 8 {
            let bits = self.unsigned(to)?;
            let text = if old.is_float() {
                L::reinterpret(self, value, bits)?
            } else {
                self.cast(value, bits)?
            };
            let value = Operand::new(text, bits);
            return if new.is_float() {
                L::reinterpret(self, value, to)
            } else {
                self.cast(value, to)
            };
        }
        self.helper_with("bitcast", to, &[value], |w, params| {
            let lanes: Vec<Operand> =
                (0..old_lanes as usize).map(|lane| params[0].lane(lane)).collect();
            let words = w.words_of(lanes)?;
            let parts = (0..new_lanes as usize).map(|lane| w.lane_from(&words, lane, new));
            let mut parts = parts.collect::<Result<Vec<_>>>()?;
            let whole = if new_lanes == 1 { parts.remove(0) } else { w.construct(to, parts)? };
            Ok(format!("return {};", whole.code))
        })
    }

    /// The 32-bit words of these scalars, lowest first.
    fn words_of(&mut self, lanes: Vec<Operand>) -> Result<Vec<String>> {
        let (mut words, mut low_half) = (Vec::new(), None);
        for lane in lanes {
            let (scalar, bits) = (self.shape(lane.ty)?.0, self.unsigned(lane.ty)?);
            if scalar == Scalar::F64 {
                let pair = L::reinterpret(self, lane, Type::vector(Scalar::U32, 2))?.code;
                words.extend([format!("{pair}.x"), format!("{pair}.y")]);
                continue;
            }
            let bits = self.bitcast(lane, bits)?.code;
            match (scalar.size(), low_half.take()) {
                (8, _) => words.extend([format!("uint({bits})"), format!("uint({bits} >> 32)")]),
                (4, _) => words.push(bits),
                (_, None) => low_half = Some(bits),
                (_, Some(low)) => words.push(format!("(uint({low}) | (uint({bits}) << 16))")),
            }
        }
        Ok(words)
    }

    fn lane_from(&mut self, words: &[String], lane: usize, scalar: Scalar) -> Result<Text> {
        let (to, pair) = (Type::scalar(scalar), Type::vector(Scalar::U32, 2));
        if scalar == Scalar::F64 {
            let both =
                self.construct(pair, words[2 * lane..][..2].iter().map(Text::leaf).collect())?;
            return L::reinterpret(self, Operand::new(both, pair), to);
        }
        let bits = self.unsigned(to)?;
        let name = self.type_name(bits)?;
        let code = match scalar.size() {
            8 => format!("({name}({}) | ({name}({}) << 32))", words[2 * lane], words[2 * lane + 1]),
            4 => words[lane].clone(),
            _ => format!("{name}({} >> {})", words[lane / 2], 16 * (lane % 2)),
        };
        self.bitcast(Operand::new(Text::leaf(code), bits), to)
    }

    /// A result of `modf` or of `frexp`.
    pub(super) fn split_float(
        &mut self,
        op: Op,
        index: usize,
        ty: Type,
        value: Operand,
    ) -> Result<Text> {
        match (op, index) {
            (Op::Modf, 1) => self.truncated(value),
            (Op::Modf, _) => self.helper_with("modf", ty, &[value], |w, mut params| {
                Ok(format!("return a - {};", w.truncated(params.remove(0))?.code))
            }),
            _ => {
                let purpose = ["frexp_fraction", "frexp_exponent"][index];
                self.by_lanes(purpose, ty, &[value], &|w, lane, result| {
                    w.helper_with(purpose, result, lane, |w, mut params| {
                        w.frexp(index, params.remove(0))
                    })
                })
            }
        }
    }

    /// By the bits of the word with the exponent. An `f16` is a normal `f32`, and a GPU may take
    /// any other subnormal number for zero.
    fn frexp(&mut self, index: usize, mut value: Operand) -> Result<String> {
        let result = value.ty;
        if self.shape(result)?.0 == Scalar::F16 {
            value = self.as_scalars(value, Scalar::F32)?;
        }
        let (float, (bits, top, shift, ones)) = match value.ty {
            Type::F64 => (Type::F64, (Type::vector(Scalar::U32, 2), "bits.y", 20, 0x7ff)),
            _ => (Type::F32, (Type::U32, "bits", 23, 0xff)),
        };
        let (declared, first) =
            (self.declarator(bits, "bits")?, L::reinterpret(self, value, bits)?.code);
        let start =
            format!("{declared} = {first};\nuint exponent = ({top} >> {shift}) & {ones:#x}u;\n");
        let (is_special, half) =
            (format!("exponent == 0u || exponent == {ones:#x}u"), ones / 2 - 1);
        if index == 1 {
            return Ok(format!("{start}return {is_special} ? 0 : int(exponent) - {half};"));
        }
        let fraction = L::reinterpret(self, Operand::new(Text::leaf("bits"), bits), float)?;
        let fraction = self.cast(Operand::new(fraction, float), result)?.code;
        Ok(format!(
            "{start}if ({is_special}) return a;\n{top} ^= (exponent ^ {half}u) << {shift};\nreturn {fraction};"
        ))
    }
}

/// The template of an operation that counts, finds or reverses bits, for one lane.
fn search(op: Op, scalar: Scalar) -> Option<String> {
    let flips = op == Op::FirstLeadingBit && scalar.is_signed();
    let bits = if flips { "$U(a < $T(0) ? ~a : a)" } else { "$U(a)" };
    let (start, [count, highest, lowest, reverse]) = match scalar.size() {
        8 => (
            format!("$U bits = {bits};\nuint low = uint(bits), high = uint(bits >> 32);\n"),
            [
                "($count(low) + $count(high))",
                "(high != 0u ? 32u + uint($highest(high)) : uint($highest(low)))",
                "(low != 0u || high == 0u ? uint($lowest(low)) : 32u + uint($lowest(high)))",
                "($U($reverse(low)) << 32) | $U($reverse(high))",
            ],
        ),
        _ => (
            format!("uint bits = uint({bits});\n"),
            [
                "$count(bits)",
                "uint($highest(bits))",
                "uint($lowest(bits))",
                "$reverse(bits) >> (32u - $W)",
            ],
        ),
    };
    let value = match op {
        Op::CountOnes => count.into(),
        Op::CountLeadingZeros => format!("$W - 1u - {highest}"),
        Op::CountTrailingZeros => format!("min({lowest}, $W)"),
        Op::FirstLeadingBit => format!("int({highest})"),
        Op::FirstTrailingBit => format!("int({lowest})"),
        Op::ReverseBits => reverse.into(),
        _ => return None,
    };
    Some(format!("{start}return $T({value});"))
}
