//! Bounds the sizes of structs and constants, which glslang spells out however often a part repeats.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::limits::{MAX_COPIED_NUMBERS, MAX_STRUCT_DEPTH, MAX_STRUCT_MEMBERS, exceeded};

#[derive(Default)]
pub(crate) struct Aggregates<'a> {
    structs: Structs<'a>,
    /// How many numbers each constant array or struct holds. Of two with one name, the larger counts.
    constants: FxHashMap<&'a str, usize>,
    /// The `const` declaration being read.
    open: Option<Constant<'a>>,
    copied: usize,
}

#[derive(Default)]
struct Constant<'a> {
    is_aggregate: bool,
    name: &'a str,
    /// Of its value so far, once the `=` has come.
    size: Option<usize>,
}

impl<'a> Aggregates<'a> {
    pub fn step(&mut self, previous: &'a str, token: &'a str) -> Result<()> {
        self.structs.step(previous, token)?;
        let ends_part = matches!(token.as_bytes(), b"," | b")" | b"}" | b";");
        let whole = ends_part.then(|| self.constants.get(previous).copied()).flatten();
        self.copied += whole.unwrap_or(0);
        if self.copied > MAX_COPIED_NUMBERS {
            let message =
                format!("copies of constants hold more than {MAX_COPIED_NUMBERS} numbers");
            return Err(exceeded(message));
        }
        match (&mut self.open, token) {
            (_, "const") => self.open = Some(Constant::default()),
            (None, _) => {}
            (Some(Constant { size: Some(size), is_aggregate, name }), _) => {
                *size += whole.unwrap_or(usize::from(ends_part));
                if *is_aggregate && ends_part {
                    let known = self.constants.entry(name).or_default();
                    *known = (*size).max(*known);
                }
                self.open.take_if(|_| token == ";");
            }
            (Some(_), ";" | "{") => self.open = None,
            (Some(open), "=" | "[") => {
                open.is_aggregate |= token == "[";
                open.size = (token == "=").then_some(0);
                if previous != "]" {
                    open.name = previous;
                }
            }
            (Some(open), _) => open.is_aggregate |= self.structs.known.contains_key(token),
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    depth: u32,
    members: u32,
}

/// The sizes of struct types. Of two with one name, the larger counts.
#[derive(Default)]
struct Structs<'a> {
    known: FxHashMap<&'a str, Size>,
    /// The one being declared.
    open: Option<(&'a str, Size)>,
    /// The type of the members being declared.
    member: Size,
}

impl<'a> Structs<'a> {
    fn step(&mut self, previous: &str, token: &'a str) -> Result<()> {
        if previous == "struct" {
            self.open = Some((token, Size::default()));
            return Ok(());
        }
        let Some((name, size)) = &mut self.open else { return Ok(()) };
        match token {
            "," | ";" => {
                size.depth = size.depth.max(self.member.depth + 1);
                size.members += self.member.members + 1;
                if size.depth > MAX_STRUCT_DEPTH {
                    let message = format!("structs are nested more than {MAX_STRUCT_DEPTH} deep");
                    return Err(exceeded(message));
                } else if size.members > MAX_STRUCT_MEMBERS {
                    return Err(exceeded(format!(
                        "a struct and those within it have more than {MAX_STRUCT_MEMBERS} members"
                    )));
                } else if token == ";" {
                    self.member = Size::default();
                }
            }
            "}" => {
                let known = self.known.entry(name).or_default();
                known.depth = known.depth.max(size.depth);
                known.members = known.members.max(size.members);
                self.open = None;
            }
            _ if self.member.depth == 0 => {
                self.member = self.known.get(token).copied().unwrap_or_default();
            }
            _ => {}
        }
        Ok(())
    }
}
