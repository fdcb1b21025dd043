//! Serializes `ir-core`'s types, which know nothing of serde. A keyword has its `.rir` spelling.

use std::fmt::Display;

use ir_core::Binding;
use serde::Serializer;
use serde::ser::SerializeMap;

pub fn word<S: Serializer>(word: &impl Display, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(word)
}

pub fn optional<S: Serializer>(word: &Option<impl Display>, to: S) -> Result<S::Ok, S::Error> {
    match word {
        Some(word) => to.collect_str(word),
        None => to.serialize_none(),
    }
}

pub fn binding<S: Serializer>(at: &Option<Binding>, to: S) -> Result<S::Ok, S::Error> {
    let mut map = to.serialize_map(Some(2))?;
    map.serialize_entry("group", &at.map(|at| at.group))?;
    map.serialize_entry("binding", &at.map(|at| at.binding))?;
    map.end()
}
