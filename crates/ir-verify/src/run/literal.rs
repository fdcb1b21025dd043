//! Values as people type them: `[1.5, [2, 3]]`.

use std::str::FromStr;

use ir_core::{Diagnostic, MAX_TYPE_DEPTH, Scalar, Type, TypeData, Types};
use ir_interp::for_each_leaf;

use super::check_size;

/// A value with no type yet. It takes the type of whatever it is given to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Literal {
    /// `3`, `0xff`, `-2.5e3`, `inf`, `nan` or `true`. For a composite it fills every scalar.
    Scalar(String),
    /// `[a, b]` or `[a; count]`: lanes, columns, elements or members.
    List(Vec<Literal>),
    /// `hex"0100 ff"`: the bytes of a buffer, in memory order.
    Bytes(Vec<u8>),
    /// `[...] origin(1, 1, 0)`: a field whose point (0, 0, 0) is at these indices.
    WithOrigin(Box<Literal>, Vec<i64>),
    /// `_`: zero as an input, and anything as an expected value.
    Any,
}

pub(super) fn bad_value(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("bad-value", message)
}

impl FromStr for Literal {
    type Err = Diagnostic;

    fn from_str(mut text: &str) -> Result<Self, Diagnostic> {
        let literal = Self::take(&mut text)?;
        if text.is_empty() { Ok(literal) } else { Err(expected("the end", text)) }
    }
}

fn expected(what: &str, rest: &str) -> Diagnostic {
    match &rest[..rest.floor_char_boundary(20)] {
        "" => bad_value(format!("the value ends where {what} should be")),
        shown => bad_value(format!("expected {what} at `{shown}`")),
    }
}

fn eat(text: &mut &str, token: &str) -> bool {
    text.trim_start().strip_prefix(token).map(|rest| *text = rest.trim_start()).is_some()
}

fn word<'a>(text: &mut &'a str) -> &'a str {
    let trimmed = text.trim_start();
    let end = trimmed.find(|c: char| !c.is_ascii_alphanumeric() && !"+-._".contains(c));
    let (word, rest) = trimmed.split_at(end.unwrap_or(trimmed.len()));
    *text = rest.trim_start();
    word
}

fn number<T: FromStr>(text: &mut &str) -> Result<T, Diagnostic> {
    let before = *text;
    word(text).parse().map_err(|_| expected("a whole number", before))
}

impl Literal {
    /// Reads one literal from the start of the text, and leaves the rest there.
    pub fn take(text: &mut &str) -> Result<Self, Diagnostic> {
        let literal = Self::take_nested(text, 0)?;
        if !eat(text, "origin(") {
            return Ok(literal);
        }
        let mut origin = vec![number(text)?];
        while eat(text, ",") {
            origin.push(number(text)?);
        }
        let closed = eat(text, ")").then(|| Self::WithOrigin(Box::new(literal), origin));
        closed.ok_or_else(|| expected("`)`", text))
    }

    fn take_nested(text: &mut &str, depth: u32) -> Result<Self, Diagnostic> {
        if eat(text, "hex\"") {
            return Self::take_bytes(text);
        }
        if !eat(text, "[") {
            return match word(text) {
                "" => Err(expected("a number or a list", text)),
                "_" => Ok(Self::Any),
                word => Ok(Self::Scalar(word.into())),
            };
        }
        if depth > MAX_TYPE_DEPTH {
            return Err(bad_value("lists nest too deep"));
        }
        let (mut items, mut weight) = (Vec::new(), 0);
        while !eat(text, "]") {
            let item = Self::take_nested(text, depth + 1)?;
            let count: usize = if eat(text, ";") { number(text)? } else { 1 };
            weight = count.saturating_mul(item.weight()).saturating_add(weight);
            check_size(weight.saturating_mul(16))?;
            items.extend(std::iter::repeat_n(item, count));
            if !eat(text, ",") && !text.starts_with(']') {
                return Err(expected("`,` or `]`", text));
            }
        }
        Ok(Self::List(items))
    }

    fn weight(&self) -> usize {
        match self {
            Self::List(items) => 1 + items.iter().map(Self::weight).sum::<usize>(),
            Self::Bytes(bytes) => 1 + bytes.len(),
            _ => 1,
        }
    }

    fn take_bytes(text: &mut &str) -> Result<Self, Diagnostic> {
        let (inside, rest) = text.split_once('"').ok_or_else(|| expected("`\"`", ""))?;
        let digits = inside.chars().filter(|c| !c.is_whitespace()).map(|c| c.to_digit(16));
        let digits = digits.collect::<Option<Vec<u32>>>().filter(|all| all.len() % 2 == 0);
        let digits = digits.ok_or_else(|| expected("pairs of hex digits", inside))?;
        *text = rest.trim_start();
        Ok(Self::Bytes(digits.chunks(2).map(|pair| (pair[0] * 16 + pair[1]) as u8).collect()))
    }

    /// The bits of each scalar as a value of this type, without fillers, and `None` for `_`.
    /// A field's are listed with the last index fastest.
    pub fn scalars(&self, types: &Types, ty: Type) -> Result<Vec<Option<u64>>, Diagnostic> {
        check_size(types.size(ty) as usize)?;
        let mut scalars = Vec::new();
        self.push_scalars(types, ty, &mut scalars).map(|()| scalars)
    }

    fn push_scalars(
        &self,
        types: &Types,
        ty: Type,
        out: &mut Vec<Option<u64>>,
    ) -> Result<(), Diagnostic> {
        let misfit = |what: &str| bad_value(format!("{what} does not fit {}", types.display(ty)));
        match (self, &types[ty]) {
            (Self::List(items), TypeData::Field(_)) => {
                items.iter().try_for_each(|item| item.push_scalars(types, ty, out))
            }
            (_, TypeData::Field(field)) => {
                self.push_scalars(types, Type::scalar(field.element), out)
            }
            (Self::List(items), data) => {
                let parts: Vec<Type> = match data {
                    TypeData::Struct(data) => {
                        data.members.iter().filter(|m| !m.filler).map(|m| m.ty).collect()
                    }
                    _ => {
                        let count =
                            types.part_count(ty).map_or(items.len(), |count| count as usize);
                        types.part(ty, 0).map_or(Vec::new(), |part| vec![part; count])
                    }
                };
                if parts.len() != items.len() || types.part(ty, 0).is_none() {
                    return Err(misfit(&format!("a list of {}", items.len())));
                }
                items.iter().zip(parts).try_for_each(|(item, ty)| item.push_scalars(types, ty, out))
            }
            (Self::Scalar(_) | Self::Any, _) if types.is_sized(ty) => self.fill(types, ty, out),
            (Self::Scalar(_) | Self::Any, _) => {
                Err(misfit("a single number").with_help("give its length too, as in `[0; 64]`"))
            }
            (Self::Bytes(_), _) => Err(misfit("a string of bytes")),
            (Self::WithOrigin(..), _) => Err(misfit("an origin")),
        }
    }

    fn fill(&self, types: &Types, ty: Type, out: &mut Vec<Option<u64>>) -> Result<(), Diagnostic> {
        let mut outcome = check_size(out.len() + types.size(ty) as usize).map(drop);
        for_each_leaf(types, ty, 0, |leaf| match self {
            _ if leaf.filler || outcome.is_err() => {}
            Self::Scalar(word) => match scalar_bits(word, leaf.scalar) {
                Some(bits) => out.push(Some(bits)),
                None => outcome = Err(bad_value(format!("`{word}` is no {}", leaf.scalar))),
            },
            _ => out.push(None),
        });
        outcome
    }
}

/// The suffixes of `.rir` constants are allowed, so that a value can be copied from there.
fn scalar_bits(word: &str, scalar: Scalar) -> Option<u64> {
    if let Some(digits) = word.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok().filter(|&bits| bits <= scalar.mask());
    }
    let letter = match scalar {
        Scalar::I32 => "i",
        Scalar::U32 => "u",
        Scalar::F16 => "h",
        Scalar::F32 if !word.ends_with("inf") => "f",
        _ => scalar.name(),
    };
    let word = word.strip_suffix(scalar.name()).or(word.strip_suffix(letter)).unwrap_or(word);
    let is_number = word.contains(|c: char| c.is_ascii_digit());
    let fits = |&bits: &u64| !is_number || scalar.float_value(bits).is_finite();
    match scalar {
        Scalar::Bool if word == "true" || word == "false" => Some((word == "true").into()),
        Scalar::F32 => Some(word.parse::<f32>().ok()?.to_bits().into()).filter(fits),
        _ if scalar.is_float() => Some(scalar.float_bits(word.parse().ok()?)).filter(fits),
        _ => {
            let value: i128 = word.parse().ok()?;
            Some(value as u64 & scalar.mask()).filter(|&bits| scalar.int_value(bits) == value)
        }
    }
}
