//! Numeric literals.

use ir_core::{Scalar, Span};

use super::ast::Literal;
use crate::constant::narrow_float;
use crate::fault::{Result, invalid};
use crate::ty::Element;

/// The parts of a literal, as written.
struct Spelling<'a> {
    is_hex: bool,
    whole: &'a str,
    fraction: Option<&'a str>,
    /// With its sign.
    exponent: Option<&'a str>,
}

/// The literal at `start`, and where it ends.
pub fn scan(source: &str, start: usize, strict: bool) -> Result<(Literal, usize)> {
    let bytes = source.as_bytes();
    let is_hex = matches!(bytes[start..], [b'0', b'x' | b'X', ..]);
    let skip = |at: usize, is_hex: bool| {
        let is_digit = |byte: &&u8| byte.is_ascii_digit() || is_hex && byte.is_ascii_hexdigit();
        at + bytes[at..].iter().take_while(is_digit).count()
    };
    let first = start + if is_hex { 2 } else { 0 };
    let mut at = skip(first, is_hex);
    let mut spelling =
        Spelling { is_hex, whole: &source[first..at], fraction: None, exponent: None };
    if bytes.get(at) == Some(&b'.') {
        let end = skip(at + 1, is_hex);
        (spelling.fraction, at) = (Some(&source[at + 1..end]), end);
    }
    let has_digits =
        !spelling.whole.is_empty() || spelling.fraction.is_some_and(|it| !it.is_empty());
    ensure!(has_digits, Span::new(start, at), "this number has no digits");
    if bytes.get(at).map(u8::to_ascii_lowercase) == Some(if is_hex { b'p' } else { b'e' }) {
        let digits = at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-')));
        let end = skip(digits, false);
        ensure!(end > digits, Span::new(start, end), "the exponent of this number has no digits");
        (spelling.exponent, at) = (Some(&source[at + 1..end]), end);
    }

    let looks_whole = spelling.fraction.is_none() && spelling.exponent.is_none();
    let may_be_float = !is_hex || spelling.exponent.is_some();
    let (element, suffix) = match bytes[at..] {
        [b'u', ..] if looks_whole => (Scalar::U32.into(), 1),
        [b'i', ..] if looks_whole => (Scalar::I32.into(), 1),
        [b'l', b'u', ..] if looks_whole => (Scalar::U64.into(), 2),
        [b'l', b'i', ..] if looks_whole => (Scalar::I64.into(), 2),
        [b'f', ..] if may_be_float => (Scalar::F32.into(), 1),
        [b'h', ..] if may_be_float => (Scalar::F16.into(), 1),
        [b'l', b'f', ..] if may_be_float => (Scalar::F64.into(), 2),
        _ if looks_whole => (Element::INT, 0),
        _ => (Element::FLOAT, 0),
    };
    let (span, digits) = (Span::new(start, at + suffix), &source[start..at]);
    let has_leading_zero = looks_whole && !is_hex && digits.len() > 1 && digits.starts_with('0');
    ensure!(!has_leading_zero, span, "a whole number cannot start with 0");
    let bits = if element.scalar.is_int() {
        let largest = element.scalar.mask() >> u32::from(element.scalar.is_signed());
        let value = u64::from_str_radix(spelling.whole, if is_hex { 16 } else { 10 });
        value.ok().filter(|&value| value <= largest)
    } else if spelling.is_hex {
        let (value, is_exact) = hex_float(&spelling);
        let bits = narrow_float(value, element.scalar, true);
        let fits = |bits| is_exact && element.scalar.float_value(bits) == value;
        let is_rounded = !element.is_abstract && bits.is_some_and(|bits| !fits(bits));
        ensure!(!is_rounded, span, "this number cannot be represented exactly as `{element}`");
        bits
    } else {
        decimal_float(digits, element.scalar, strict)
    };
    let bits = bits.ok_or_else(|| {
        invalid(span, format!("this number cannot be represented as `{element}`"))
    })?;
    Ok((Literal { element, bits }, at + suffix))
}

fn decimal_float(digits: &str, scalar: Scalar, strict: bool) -> Option<u64> {
    let bits = narrow_float(digits.parse().ok()?, scalar, strict)?;
    // By way of `f64`, a long number could be rounded twice.
    if scalar == Scalar::F32 && digits.len() > 15 {
        return digits.parse::<f32>().ok().map(|value| value.to_bits().into());
    }
    Some(bits)
}

/// The nearest `f64`, and whether it is exact.
fn hex_float(spelling: &Spelling<'_>) -> (f64, bool) {
    let fraction = spelling.fraction.unwrap_or_default();
    let written = spelling.exponent.map_or(0, |text| {
        let saturated = if text.starts_with('-') { i32::MIN } else { i32::MAX };
        text.parse().unwrap_or(saturated)
    });
    let mut exponent = i64::from(written) - 4 * fraction.len() as i64;
    let mut mantissa = 0u64;
    for digit in spelling.whole.chars().chain(fraction.chars()).filter_map(|it| it.to_digit(16)) {
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | u64::from(digit);
        } else {
            // The lowest bit lies beyond an `f64`, and remembers that something was dropped.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    let exponent = exponent.clamp(-4_000, 4_000) as i32;
    let value = libm::ldexp(mantissa as f64, exponent);
    (value, libm::ldexp(value, -exponent) as u128 == u128::from(mantissa))
}
