//! Refuses the constant expressions that naga works out from the wrong operands.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::outline::Outline;
use crate::error::Result;

pub(super) fn check(outline: &Outline) -> Result<()> {
    let tokens = outline.tokens;
    let mut constants = FxHashSet::default();
    for start in tokens.onwards(0).filter(|&at| tokens.text(at) == "const") {
        let declaration = outline.until_semicolon(start);
        let words = tokens.onwards(start).take_while(|at| declaration.contains(at));
        let names = words.filter(|&at| matches!(tokens.text(at + 1), "=" | "["));
        constants.extend(names.filter(|&at| !outline.is_type(at)).map(|at| tokens.text(at)));
        check_indices(outline, declaration)?;
    }
    for at in 0..tokens.len() {
        check_indices(outline, constant_after(outline, at))?;
    }
    for function in outline.functions() {
        check_names(outline, &constants, function.params..tokens.partner(function.body))?;
    }
    Ok(())
}

/// The array length, case label or layout that a token begins. Empty for any other.
fn constant_after(outline: &Outline, start: usize) -> Range<usize> {
    let tokens = outline.tokens;
    let end = match tokens.text(start) {
        "[" if outline.opens_length(start) => Some(tokens.partner(start)),
        "case" => tokens.onwards(start + 1).find(|&at| matches!(tokens.text(at), ":" | "case")),
        "layout" => Some(tokens.partner(start + 1)),
        _ => None,
    };
    start + 1..end.unwrap_or(start)
}

/// naga looks for the array and the index among the expressions of a function.
fn check_indices(outline: &Outline, mut constant: Range<usize>) -> Result<()> {
    let tokens = outline.tokens;
    constant.find(|&at| tokens.text(at) == "[" && !outline.opens_length(at)).map_or(Ok(()), |at| {
        Err(tokens
            .refuse(at, "an index in a constant expression")
            .with_help("name the element in a constant of its own, or leave out `const`"))
    })
}

/// naga sees only global names in a constant expression, even where a local one hides them.
fn check_names(
    outline: &Outline,
    constants: &FxHashSet<&str>,
    function: Range<usize>,
) -> Result<()> {
    let tokens = outline.tokens;
    let mut hidden = FxHashSet::default();
    for at in function {
        if constants.contains(tokens.text(at)) && outline.is_declared_at(at) {
            hidden.insert(tokens.text(at));
        }
        let is_hidden = |&at: &usize| hidden.contains(tokens.text(at)) && tokens.before(at) != ".";
        if let Some(name) = constant_after(outline, at).find(is_hidden) {
            return Err(tokens
                .refuse(name, "a length or case label whose name is both local and global")
                .with_help("rename the local one"));
        }
    }
    Ok(())
}
