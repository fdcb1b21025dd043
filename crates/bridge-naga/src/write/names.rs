//! Gives entry points their names back.

/// Names that end in a number and mean something in MSL or HLSL, without that number.
const TAKEN_STEMS: &[&str] = &[
    "atan", "bfloat", "bool", "char", "double", "dword", "exp", "f16tof", "f32tof", "float",
    "half", "int", "log", "long", "msad", "short", "uchar", "uint", "ulong", "ushort",
];

/// naga adds `_` to every name that ends in a digit, and the host looks an entry point up by name.
/// A name that the language reserves stays as naga changed it. Gives the name that the text has.
pub(super) fn restore(text: &mut String, name: &str, written: &str) -> String {
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == 'x');
    let is_taken = TAKEN_STEMS.contains(&stem)
        || ["packed_", "min1", "M_", "D3D"].iter().any(|prefix| name.starts_with(prefix))
        || stem.ends_with("_t");
    let only_suffixed =
        written.strip_suffix('_') == Some(name) && name.ends_with(|l: char| l.is_ascii_digit());
    if !only_suffixed || is_taken || text.split(|letter| !is_word(letter)).any(|word| word == name)
    {
        return written.into();
    }
    let mut restored = String::with_capacity(text.len());
    for piece in text.split_inclusive(|letter| !is_word(letter)) {
        match piece.strip_prefix(written).filter(|rest| !rest.starts_with(is_word)) {
            Some(rest) => restored.extend([name, rest]),
            None => restored.push_str(piece),
        }
    }
    *text = restored;
    name.into()
}
