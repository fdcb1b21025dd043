//! Parsing constants.

use ir_core::{Const, Scalar, Type};

use crate::lexer::{Kind, syntax};
use crate::parser::{Parsed, Parser};

const SHORT_SUFFIXES: [(&str, Scalar); 4] =
    [("i", Scalar::I32), ("u", Scalar::U32), ("f", Scalar::F32), ("h", Scalar::F16)];

/// The type and bits of a number with its suffix.
fn literal(text: &str) -> Option<(Scalar, u64)> {
    let long_suffixes = Scalar::ALL.iter().map(|&scalar| (scalar.name(), scalar));
    let mut suffixes = long_suffixes.chain(SHORT_SUFFIXES);
    let plain = if text.contains(['.', 'e']) { Scalar::F64 } else { Scalar::I64 };
    let (digits, scalar) = suffixes
        .find_map(|(suffix, scalar)| Some((text.strip_suffix(suffix)?, scalar)))
        .unwrap_or((text, plain));
    if scalar.is_int() {
        let value: i128 = digits.parse().ok()?;
        let bits = value as u64 & scalar.mask();
        return (scalar.int_value(bits) == value).then_some((scalar, bits));
    }
    let bits = match scalar {
        Scalar::F32 => digits.parse::<f32>().ok()?.to_bits().into(),
        _ => scalar.float_bits(digits.parse().ok()?),
    };
    (scalar.is_float() && scalar.float_value(bits).is_finite()).then_some((scalar, bits))
}

impl Parser<'_> {
    pub fn constant(&mut self) -> Parsed<Const> {
        let token = self.peek();
        if let Some(truth) = self.eat_keyword(|word| word.parse::<bool>().ok()) {
            return Ok(self.module.consts.scalar(Scalar::Bool, truth.into()));
        }
        match token.kind {
            Kind::Number => {
                let (scalar, bits) = self.keyword("a number that fits its type", literal)?;
                Ok(self.module.consts.scalar(scalar, bits))
            }
            Kind::Word | Kind::Symbol('$') => {
                let ty = self.ty()?;
                self.constant_of(ty)
            }
            _ => Err(self.expected("a value")),
        }
    }

    /// What follows a constant's type: its parts, its bits, `?` or nothing, in parentheses.
    fn constant_of(&mut self, ty: Type) -> Parsed<Const> {
        let open = self.peek();
        self.expect("(")?;
        let constant = if self.eat("?") {
            self.module.consts.undef(ty)
        } else if self.peek().text == ")" {
            self.module.consts.zero(ty)
        } else if let Some(scalar) = ty.as_scalar() {
            let hex = |text: &str| u64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
            let fitting = |text: &str| hex(text).filter(|&bits| bits <= scalar.mask());
            let bits = self.keyword("hexadecimal bits that fit the type", fitting)?;
            self.module.consts.scalar(scalar, bits)
        } else {
            let mut indices = 0..;
            let parts = self.list(|p| p.part_of(ty, indices.next().unwrap_or(u32::MAX)))?;
            let whole = self.module.consts.composite(&self.module.types, ty, &parts);
            whole.map_err(|error| error.at(self.span_from(open)))?
        };
        self.expect(")").map(|()| constant)
    }

    /// A part leaves its type unsaid unless it is a scalar, so nesting is bounded by the type's.
    fn part_of(&mut self, whole: Type, index: u32) -> Parsed<Const> {
        let token = self.peek();
        let is_scalar = token.kind == Kind::Number
            || token.text.parse::<bool>().is_ok()
            || Scalar::from_name(token.text).is_some();
        match self.module.types.part(whole, index) {
            Some(part) if token.text == "(" => self.constant_of(part),
            Some(_) if is_scalar => self.constant(),
            Some(_) => Err(self.expected("a scalar, or parts in parentheses")),
            None => Err(syntax("the constant's type has no such part", token.span())),
        }
    }
}
