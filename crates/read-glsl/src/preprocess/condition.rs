//! The integer expressions of `#if` and `#line`, in 32 bits as glslang has them.

use super::lexer::{Kind, Token};
use crate::Result;
use crate::messages::invalid;

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Takes one expression off the front of tokens whose macros are expanded. A name counts as zero.
pub(super) fn evaluate(tokens: &mut &[Token<'_>]) -> Result<i32> {
    binary(tokens, 0, true)
}

/// `matters` is false on the right of a `&&` or `||` whose left decides.
fn binary(tokens: &mut &[Token<'_>], loosest: usize, matters: bool) -> Result<i32> {
    let mut left = unary(tokens, matters)?;
    while let Some((operator, rest)) = tokens.split_first()
        && let Some(level) = OPERATORS.iter().position(|level| level.contains(&operator.text))
        && level >= loosest
    {
        *tokens = rest;
        let is_decided = operator.text == if left == 0 { "&&" } else { "||" };
        let right = binary(tokens, level + 1, matters && !is_decided)?;
        left = match apply(operator.text, left, right) {
            Some(value) => value,
            None if matters => return Err(invalid("this divides by zero").at(operator.span)),
            None => 0,
        };
    }
    Ok(left)
}

fn apply(operator: &str, left: i32, right: i32) -> Option<i32> {
    Some(match operator {
        "||" => (left != 0 || right != 0).into(),
        "&&" => (left != 0 && right != 0).into(),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        "<=" => (left <= right).into(),
        ">" => (left > right).into(),
        ">=" => (left >= right).into(),
        "<<" => left.unbounded_shl(right as u32),
        ">>" => left.unbounded_shr(right as u32),
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "*" => left.wrapping_mul(right),
        _ if right == 0 => return None,
        "/" => left.checked_div(right).unwrap_or(0),
        _ => left.wrapping_rem(right),
    })
}

fn unary(tokens: &mut &[Token<'_>], matters: bool) -> Result<i32> {
    let first = tokens.split_off_first().ok_or_else(|| invalid("a value is missing"))?;
    Ok(match (first.text, first.kind) {
        ("+", _) => unary(tokens, matters)?,
        ("-", _) => unary(tokens, matters)?.wrapping_neg(),
        ("~", _) => !unary(tokens, matters)?,
        ("!", _) => (unary(tokens, matters)? == 0).into(),
        ("(", _) => {
            let value = binary(tokens, 0, matters)?;
            let closed = tokens.split_off_first().filter(|token| token.text == ")");
            closed.map(|_| value).ok_or_else(|| invalid("this `(` is not closed").at(first.span))?
        }
        ("defined", _) => return Err(invalid("`defined` cannot come from a macro").at(first.span)),
        (_, Kind::Word | Kind::Painted) => 0,
        (text, _) => integer(text)
            .ok_or_else(|| invalid(format!("`{text}` is no 32-bit integer")).at(first.span))?,
    })
}

fn integer(text: &str) -> Option<i32> {
    let text = text.strip_suffix(['u', 'U']).unwrap_or(text);
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    u32::from_str_radix(digits, radix).ok().map(u32::cast_signed)
}
