//! Keeps each name to its own scope and type, where naga lets it leak.

use naga::{Module, TypeInner};
use rustc_hash::FxHashSet;

use super::outline::Outline;
use super::rewrite::{Piece, Rewrite};
use crate::error::Result;

/// The suffix of the members that go by another name while naga reads them.
pub(super) struct HiddenMembers(String);

pub(super) fn respell(outline: &Outline, rewrite: &mut Rewrite) -> Result<HiddenMembers> {
    let tokens = outline.tokens;
    check_structs(outline)?;
    for at in 0..tokens.len() {
        enclose_declarations(outline, at, rewrite);
        if outline.follows_type(at) {
            split_after_arrays(outline, at, rewrite)?;
        }
    }
    Ok(hide_members(outline, rewrite))
}

/// naga has one scope for all structs.
fn check_structs(outline: &Outline) -> Result<()> {
    let tokens = outline.tokens;
    for function in outline.functions() {
        let mut seen = FxHashSet::default();
        let body = function.body..tokens.partner(function.body);
        for name in body.filter(|&at| tokens.before(at) == "struct") {
            if outline.globals.contains(tokens.text(name)) || !seen.insert(tokens.text(name)) {
                return Err(tokens
                    .refuse(name, "a local struct whose name is in use")
                    .with_help("rename it"));
            }
        }
    }
    Ok(())
}

/// naga opens no scope for a `switch`, nor for a branch or a loop without braces.
fn enclose_declarations(outline: &Outline, start: usize, rewrite: &mut Rewrite) {
    let tokens = outline.tokens;
    let is_whole_body = match tokens.before(start) {
        "else" | "do" => true,
        ")" => matches!(tokens.before(tokens.partner(start - 1)), "if" | "while"),
        _ => false,
    };
    let last = match tokens.text(start) {
        "switch" => {
            let body = tokens.partner(start + 1) + 1;
            tokens
                .onwards(body + 1)
                .any(|at| outline.follows_type(at))
                .then(|| tokens.partner(body))
        }
        word if is_whole_body && (is_local_qualifier(word) || outline.is_type(start)) => {
            Some(outline.until_semicolon(start).end)
        }
        _ => None,
    };
    if let Some(last) = last {
        rewrite.before.entry(start).or_default().push('{');
        rewrite.after.entry(last).or_default().push('}');
    }
}

fn is_local_qualifier(word: &str) -> bool {
    matches!(word, "const" | "highp" | "mediump" | "lowp")
}

/// In `float a[2], b` naga makes `b` an array too. It does not in `float a[2]; float b`.
fn split_after_arrays(outline: &Outline, first_name: usize, rewrite: &mut Rewrite) -> Result<()> {
    let tokens = outline.tokens;
    let is_type_part = |&at: &usize| tokens.text(at) == "]" || tokens.is_word(at);
    let parts = tokens.backwards(first_name).take_while(is_type_part);
    let start = parts.filter(|&at| !matches!(tokens.text(at), "else" | "do")).last();
    if tokens.text(first_name + 1) == "(" {
        return Ok(());
    }
    // A list of parameters has no `;`, and each has its own type.
    let names = outline.until_semicolon(first_name);
    let mut after_array = false;
    for at in tokens.onwards(first_name).take_while(|at| names.contains(at)) {
        after_array |=
            tokens.text(at) == "[" && (at - 1 == first_name || tokens.before(at - 1) == ",");
        if after_array && tokens.text(at) == "," {
            let Some(start) = start.filter(|&start| tokens.before(start) != "(") else {
                return Err(tokens
                    .refuse(at + 1, "a name after an array in this kind of declaration")
                    .with_help("declare it apart"));
            };
            rewrite.replace(at..at + 1, ["; ".into(), Piece::Tokens(start..first_name)]);
        }
    }
    Ok(())
}

/// naga makes a block's members global names even if it has an instance name.
fn hide_members(outline: &Outline, rewrite: &mut Rewrite) -> HiddenMembers {
    let tokens = outline.tokens;
    let suffix = tokens.unused_name("_member");
    let (mut hidden, mut places) = (FxHashSet::default(), Vec::new());
    for block in outline.blocks() {
        let Some(instance) = block.instance else { continue };
        for member in tokens.onwards(block.body + 1) {
            if outline.globals.contains(tokens.text(member)) && outline.is_declared_at(member) {
                hidden.insert((tokens.text(instance), tokens.text(member)));
                places.push(member);
            }
        }
    }
    let is_selected = |&member: &usize| {
        let owner = tokens.backwards(member - 1).find(|&at| tokens.text(at) != "]");
        owner.is_some_and(|owner| {
            tokens.before(owner) != "."
                && hidden.contains(&(tokens.text(owner), tokens.text(member)))
        })
    };
    places.extend((0..tokens.len()).filter(|&at| tokens.before(at) == ".").filter(is_selected));
    for at in places {
        rewrite.replace(at..at + 1, [Piece::Text(format!("{}{suffix}", tokens.text(at)))]);
    }
    HiddenMembers(suffix)
}

impl HiddenMembers {
    /// Gives them their own names again.
    pub fn restore(&self, module: &mut Module) {
        for handle in module.types.iter().map(|(handle, _)| handle).collect::<Vec<_>>() {
            let mut ty = module.types[handle].clone();
            let TypeInner::Struct { members, .. } = &mut ty.inner else { continue };
            for name in members.iter_mut().filter_map(|member| member.name.as_mut()) {
                name.truncate(name.strip_suffix(&self.0).unwrap_or(name).len());
            }
            if module.types.get(&ty).is_none() {
                module.types.replace(handle, ty);
            }
        }
    }
}
