//! Gives entry points their names back.

/// Names that end in a number and mean something in MSL, without that number.
const TAKEN_STEMS: &[&str] = &[
    "atan", "bfloat", "bool", "char", "double", "exp", "float", "half", "int", "log", "long",
    "short", "uchar", "uint", "ulong", "ushort",
];

/// naga adds `_` to every name that ends in a digit, and the host looks an entry point up by name.
/// This is the macro that takes it off again, unless the language or the text has that name.
pub(super) fn restoring_macro(text: &str, name: &str, written: &str) -> Option<String> {
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == 'x');
    let only_suffixed =
        written.strip_suffix('_') == Some(name) && name.ends_with(|l: char| l.is_ascii_digit());
    let is_taken = || {
        TAKEN_STEMS.contains(&stem)
            || ["packed_", "M_"].iter().any(|prefix| name.starts_with(prefix))
            || stem.ends_with("_t")
            || text.split(|letter| !is_word(letter)).any(|word| word == name)
    };
    (only_suffixed && !is_taken()).then(|| format!("#define {written} {name}\n"))
}
