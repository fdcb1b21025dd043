//! Works out the bit cast of a literal, which naga cannot do in a constant.

use super::tokens::Token;

/// If the tokens start with such a cast, how many it takes and a literal of its value.
pub(super) fn of_literal(tokens: &[Token], in_constant: bool) -> Option<(usize, String)> {
    let text = |index: usize| tokens.get(index).map_or("", |token| token.text);
    let is_negative = text(5) == "-";
    let at = 5 + usize::from(is_negative);
    // Elsewhere naga casts at run time, once it has a type for the literal.
    let is_needed = in_constant || is_negative && text(2) == "u32";
    if !is_needed || [text(1), text(3), text(4), text(at + 1)] != ["<", ">", "(", ")"] {
        return None;
    }
    let bits = bits_of(text(at), is_negative, text(2) == "u32")?;
    let value = match text(2) {
        "u32" => format!("{bits}u"),
        "i32" => format!("i32({})", bits.cast_signed()),
        // Every digit of the wider float is written, so nothing is rounded.
        "f32" if f32::from_bits(bits).is_finite() => {
            format!("f32({:?})", f64::from(f32::from_bits(bits)))
        }
        _ => return None,
    };
    Some((at + 2, value))
}

fn bits_of(literal: &str, is_negative: bool, may_be_unsigned: bool) -> Option<u32> {
    let digits = literal.strip_suffix(['i', 'u']).unwrap_or(literal);
    let magnitude = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hexadecimal) => u32::from_str_radix(hexadecimal, 16).ok()?,
        None if digits.contains('.') => {
            let float = literal.strip_suffix('f').unwrap_or(literal).parse::<f32>().ok();
            return Some(
                float.filter(|float| float.is_finite())?.to_bits() | u32::from(is_negative) << 31,
            );
        }
        None => digits.parse().ok().filter(|_| digits == "0" || !digits.starts_with('0'))?,
    };
    let is_unsigned =
        literal.ends_with('u') || may_be_unsigned && digits == literal && !is_negative;
    match (is_unsigned, is_negative) {
        (true, _) => (!is_negative).then_some(magnitude),
        (false, true) => 0_i32.checked_sub_unsigned(magnitude).map(i32::cast_unsigned),
        (false, false) => i32::try_from(magnitude).ok().map(i32::cast_unsigned),
    }
}
