//! Spelling users' names so that they read back the same, and so that each is unique.

use std::borrow::Cow;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::Name;

/// A name as `.rir` spells it after a sigil: bare if it is a word, else quoted.
pub(super) fn quote_name(name: &str) -> Cow<'_, str> {
    let is_word = name.chars().all(|c| c == '_' || c.is_alphanumeric());
    if is_word && name.starts_with(|c: char| !c.is_ascii_digit()) {
        return name.into();
    }
    quote(name).into()
}

/// Any text, between quotes.
pub(super) fn quote(name: &str) -> String {
    let mut quoted = String::from('"');
    for c in name.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            c if c.is_control() => _ = write!(quoted, "\\u{{{:x}}}", u32::from(c)),
            c => quoted.push(c),
        }
    }
    quoted + "\""
}

/// Hands out `name`, `name.1`, `name.2` for equal names, and `0`, `1`, `2` for none.
#[derive(Default)]
pub(super) struct Namer {
    uses: FxHashMap<Option<Name>, u32>,
}

impl Namer {
    pub fn fresh(&mut self, name: Option<&Name>) -> String {
        let uses = self.uses.entry(name.cloned()).or_default();
        *uses += 1;
        match (name, *uses - 1) {
            (None, number) => number.to_string(),
            (Some(name), 0) => quote_name(name).into_owned(),
            (Some(name), number) => format!("{}.{number}", quote_name(name)),
        }
    }
}
