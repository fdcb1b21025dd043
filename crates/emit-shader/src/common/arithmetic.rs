//! Writes the operations that have no effects, with the IR's meaning at the edges.

use ir_analysis::operands::convertible_range;
use ir_core::{Guard, Op, Scalar, Type};
use ir_source::text::{Text, operator};
use ir_source::tree::{Expr, Kind};

use super::constants::{bare, cast};
use super::expression::may_be_skipped;
use super::{LANES, Language, Operand, Writer, call};
use crate::Result;

/// Whether a compiler may work it out before the shader runs.
pub fn is_early(expr: &Expr) -> bool {
    match expr.kind {
        Kind::Const(_) | Kind::One | Kind::Override(_) => true,
        Kind::Global(_) | Kind::Local(_) | Kind::Deref(_) => false,
        Kind::Apply(op) if op.is_call() || !op.effects().is_pure() => false,
        _ => expr.operands.iter().all(is_early),
    }
}

impl<L: Language> Writer<'_, L> {
    pub(super) fn arithmetic(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Text> {
        use Op::*;
        let from = args.first().map_or(ty, |first| first.ty);
        let (scalar, lanes) = from.shape().unwrap_or((Scalar::F32, 1));
        Ok(match op {
            Construct if args.len() == 1 && from == ty => self.expression(&args[0])?,
            Construct => {
                let parts = self.texts(args)?;
                self.construct(ty, parts)?
            }
            Swizzle(picked) => {
                let letters: String =
                    picked.lanes().iter().map(|&it| LANES[usize::from(it)]).collect();
                self.expression(&args[0])?.followed_by(&format!(".{letters}"))
            }
            Add | Sub | Mul | Neg if scalar.is_signed() && L::IS_HLSL => {
                let wrapped = self.wrapping(op, ty, args)?;
                self.cast(wrapped, ty)?
            }
            Neg => Text::unary('-', &self.expression(&args[0])?),
            Not if scalar != Scalar::Bool => Text::unary('~', &self.expression(&args[0])?),
            Not if lanes == 1 || L::IS_HLSL => Text::unary('!', &self.expression(&args[0])?),
            Not => call("not", &self.texts(args)?),
            And | Or | Xor if scalar == Scalar::Bool => self.logic(op, ty, args)?,
            Div | Rem if scalar.is_int() => self.divide(op, ty, args)?,
            Rem => {
                let operands = self.operands(args)?;
                self.helper_with("rem", ty, &operands, |w, params| {
                    let quotient = Text::binary(&params[0].text, "/", &params[1].text);
                    Ok(format!("return a - b * {};", w.truncated(Operand::new(quotient, ty))?.code))
                })?
            }
            Shl | Shr => self.shift(op, ty, args)?,
            Eq | Ne | Lt | Le | Gt | Ge if lanes > 1 => {
                let sides = self.texts(args)?;
                L::compare_lanes(&sides[0], operator(op).unwrap_or_default(), &sides[1])
            }
            _ if let Some(symbol) = operator(op) => {
                let [left, right] = self.sides(args)?;
                Text::binary(&left, symbol, &right)
            }
            Select => self.select(ty, args)?,
            All | Any | Convert | Bitcast if from == ty => self.expression(&args[0])?,
            Convert => self.convert(&args[0], ty)?,
            Bitcast => {
                let operand = self.operand(&args[0])?;
                self.bitcast(operand, ty)?
            }
            // Each result is worked out from the operand.
            Modf | Frexp => self.expression(&args[0])?,
            Abs if scalar.is_unsigned() => self.expression(&args[0])?,
            Clamp if !self.can_clamp(&args[1], &args[2]) => {
                let mut texts = self.texts(args)?;
                let high = texts.remove(2);
                call("min", &[call("max", &texts), high])
            }
            Dot if scalar.is_int() => {
                let operands = self.operands(args)?;
                self.dot_by_lanes(ty, &operands)?
            }
            All | Any | Abs | Min | Max | Clamp | Ceil | Floor | Trunc | Sqrt | Sin | Cos | Tan
            | Asin | Acos | Atan | Sinh | Cosh | Tanh | Exp | Exp2 | Log | Log2 | Pow | Radians
            | Degrees | Step | Smoothstep | Dot | Cross | Length | Distance | Normalize
            | Reflect | Refract | Transpose | Determinant => call(op.name(), &self.texts(args)?),
            FaceForward => call("faceforward", &self.texts(args)?),
            Ldexp => {
                // Either half of the exponent fits the type, where the whole may not.
                let template = "int low = b / 2;\nreturn $T(float(a) * exp2(float(low)) * exp2(float(b - low)));";
                let operands = [self.operand(&args[0])?, self.converted(&args[1], Scalar::I32)?];
                self.lanewise("ldexp", ty, &operands, template)?
            }
            _ => {
                let operands = self.operands(args)?;
                let written = match self.bit_operation(op, ty, &operands)? {
                    None => self.packing(op, ty, &operands)?,
                    written => written,
                };
                written.ok_or_else(|| self.unsayable(format_args!("`{op}`")))?
            }
        })
    }

    /// Two operands of one operator. A literal takes its type from the other.
    fn sides(&mut self, args: &[Expr]) -> Result<[Text; 2]> {
        let sides = [self.expression(&args[0])?, self.expression(&args[1])?];
        Ok(if args.iter().all(is_early) { sides } else { sides.map(bare) })
    }

    /// Signed arithmetic as unsigned, which is sure to wrap.
    fn wrapping(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Operand> {
        let (unsigned, mut sides) = (self.unsigned(ty)?, Vec::new());
        if op == Op::Neg {
            sides.push(self.number(unsigned, 0)?);
        }
        for arg in args {
            sides.push(match arg.kind {
                Kind::Apply(inner @ (Op::Add | Op::Sub | Op::Mul | Op::Neg)) => {
                    self.wrapping(inner, arg.ty, &arg.operands)?.text
                }
                _ => self.converted(arg, self.shape(unsigned)?.0)?.text,
            });
        }
        Ok(Operand::new(Text::binary(&sides[0], operator(op).unwrap_or("-"), &sides[1]), unsigned))
    }

    pub fn dot_by_lanes(&mut self, ty: Type, operands: &[Operand]) -> Result<Text> {
        let (scalar, lanes) = self.shape(operands[0].ty)?;
        self.helper_with("dot", ty, operands, |w, _| {
            let term = |lane: &&str| match scalar.is_signed() {
                true => format!("$U(a.{lane}) * $U(b.{lane})"),
                false => format!("a.{lane} * b.{lane}"),
            };
            let terms: Vec<String> = LANES[..lanes as usize].iter().map(term).collect();
            w.fill(&format!("return $T({});", terms.join(" + ")), ty)
        })
    }

    /// An operand of an operator that may skip it.
    fn evaluated(&mut self, expr: &Expr) -> Result<Operand> {
        let operand = self.operand(expr)?;
        if may_be_skipped(expr) { Ok(operand) } else { self.temporary(operand) }
    }

    fn logic(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Text> {
        let symbol = if op == Op::And {
            "&&"
        } else if op == Op::Or {
            "||"
        } else {
            "!="
        };
        let operands = [self.operand(&args[0])?, self.evaluated(&args[1])?];
        self.by_lanes(op.name(), ty, &operands, &|_, it, _| {
            Ok(Text::binary(&it[0].text, symbol, &it[1].text))
        })
    }

    fn select(&mut self, ty: Type, args: &[Expr]) -> Result<Text> {
        let choose = |it: &[Operand]| {
            let [condition, accept, reject] = [0, 1, 2].map(|index| &it[index].text.code);
            Text::leaf(format!("({condition} ? {accept} : {reject})"))
        };
        if args[0].ty == Type::BOOL {
            let operands =
                [self.operand(&args[0])?, self.evaluated(&args[1])?, self.evaluated(&args[2])?];
            return Ok(choose(&operands));
        }
        let operands = self.operands(args)?;
        self.by_lanes("select", ty, &operands, &|_, lanes, _| Ok(choose(lanes)))
    }

    /// `%` is undefined for a negative operand in both languages.
    fn divide(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Text> {
        let (scalar, divisor) = (self.shape(ty)?.0, self.constant_lanes(&args[1]));
        let is_safe =
            |lanes: Vec<u64>| lanes.iter().all(|&it| !matches!(scalar.int_value(it), 0 | -1));
        // A compiler refuses a zero that it can see.
        let is_guarded =
            divisor.map_or(self.module.guards(Guard::Division), |lanes| !is_safe(lanes));
        if !is_guarded && (op == Op::Div || scalar.is_unsigned()) {
            let [left, right] = self.sides(args)?;
            return Ok(Text::binary(&left, operator(op).unwrap_or_default(), &right));
        }
        let guard = match (is_guarded, scalar.is_signed()) {
            (false, _) => String::new(),
            (true, false) => format!("if (b == {}) b = $T(1);\n", self.literal(scalar, 0)?.code),
            (true, true) => {
                let lowest = self.literal(scalar, 1 << (scalar.bits() - 1))?.code;
                format!("if (b == $T(0) || (a == {lowest} && b == $T(-1))) b = $T(1);\n")
            }
        };
        let value = match op {
            Op::Div => "a / b",
            _ if scalar.is_signed() => "a - a / b * b",
            _ => "a % b",
        };
        let (purpose, operands) =
            (if is_guarded { op.name() } else { "modulo" }, self.operands(args)?);
        self.lanewise(purpose, ty, &operands, &format!("{guard}return {value};"))
    }

    /// Whether every lane of an integer is plainly below `limit`.
    pub fn is_below(&self, value: &Expr, limit: u64) -> bool {
        let is_unsigned = value.ty.shape().is_some_and(|(scalar, _)| scalar.is_unsigned());
        match (value.kind, &value.operands[..]) {
            (Kind::Apply(Op::And), sides) => sides.iter().any(|it| self.is_below(it, limit)),
            (Kind::Apply(Op::Min), sides) if is_unsigned => {
                sides.iter().any(|it| self.is_below(it, limit))
            }
            (Kind::Apply(Op::Construct), parts) => parts.iter().all(|it| self.is_below(it, limit)),
            (Kind::Apply(Op::Rem), [_, divisor]) if is_unsigned => {
                self.is_below(divisor, limit + 1)
            }
            _ => self.constant_lanes(value).is_some_and(|lanes| lanes.iter().all(|&it| it < limit)),
        }
    }

    /// In HLSL the count has the type of what is shifted, since compilers differ on mixed ones.
    fn shift(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Text> {
        let (value, width) = (self.expression(&args[0])?, u64::from(self.shape(ty)?.0.bits()));
        let count_type = if L::IS_HLSL { ty } else { args[1].ty };
        let count = match self.constant_lanes(&args[1]) {
            Some(lanes) => {
                bare(self.of_lanes(count_type, lanes.iter().map(|it| it % width).collect())?)
            }
            None => {
                let mut count = self.operand(&args[1])?;
                if self.module.guards(Guard::Shifts) && !self.is_below(&args[1], width) {
                    let mask = bare(self.splat_of_bits(count.ty, width - 1)?);
                    count.text = Text::binary(&count.text, "&", &mask);
                }
                self.cast(count, count_type)?
            }
        };
        Ok(Text::binary(&value, operator(op).unwrap_or_default(), &count))
    }

    fn can_clamp(&self, low: &Expr, high: &Expr) -> bool {
        let Some((scalar, _)) = low.ty.shape() else { return false };
        match self.constant_lanes(low).zip(self.constant_lanes(high)) {
            Some((low, high)) => {
                low.into_iter().zip(high).all(|(low, high)| match scalar.is_float() {
                    true => scalar.float_value(low) <= scalar.float_value(high),
                    false => scalar.int_value(low) <= scalar.int_value(high),
                })
            }
            None => !self.module.guards(Guard::Builtins),
        }
    }

    fn convert(&mut self, value: &Expr, to: Type) -> Result<Text> {
        let Some(((old, _), (new, _))) = value.ty.shape().zip(to.shape()) else {
            let (matrix, name) = (self.expression(value)?, self.type_name(to)?);
            return Ok(if L::IS_HLSL { cast(&name, matrix) } else { call(&name, &[matrix]) });
        };
        if old.is_int() && new != Scalar::Bool {
            return Ok(self.converted(value, new)?.text);
        }
        let mut operand = self.operand(value)?;
        if new == Scalar::Bool {
            let zero = self.number(value.ty, 0)?;
            return Ok(match to == Type::BOOL {
                true => Text::binary(&operand.text, "!=", &zero),
                false => L::compare_lanes(&operand.text, "!=", &zero),
            });
        }
        if old.is_float() && new.is_int() && self.module.guards(Guard::Conversions) {
            let [low, high] = convertible_range(old, new).map(|end| old.float_bits(end));
            let ends = [self.splat_of_bits(value.ty, low)?, self.splat_of_bits(value.ty, high)?];
            operand.text = Text::call("clamp", [&operand.text].into_iter().chain(&ends));
        }
        self.cast(operand, to)
    }

    /// A float without its fraction. HLSL's `trunc` would narrow a `double` first.
    pub fn truncated(&mut self, value: Operand) -> Result<Text> {
        if !L::IS_HLSL || self.shape(value.ty)?.0 != Scalar::F64 {
            return Ok(call("trunc", &[value.text]));
        }
        let template = "uint low, high;
            asuint(a, low, high);
            int kept = int((high >> 20) & 0x7ffu) - 1023;
            if (kept < 0) return asdouble(0u, high & 0x80000000u);
            if (kept <= 20) return asdouble(0u, high & ~(0xfffffu >> kept));
            return kept < 52 ? asdouble(low & ~(0xffffffffu >> (kept - 20)), high) : a;";
        self.lanewise("trunc", value.ty, &[value], template)
    }
}
