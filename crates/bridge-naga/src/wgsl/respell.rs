//! Respells valid WGSL that naga's front end refuses or misreads.

use ir_core::{Diagnostic, Span};
use rustc_hash::FxHashSet;

use super::edits::Edits;
use super::flatten::Flattener;
use super::tokens::{Token, closing_parenthesis};

/// Extensions that naga and Reglet implement between them, but whose names naga refuses.
const ENABLED: &[&str] = &["subgroups"];
const REQUIRED: &[&str] = &[
    "subgroup_id",
    "subgroup_uniformity",
    "swizzle_assignment",
    "texture_formats_tier1",
    "uniform_buffer_standard_layout",
    "unrestricted_pointer_parameters",
];

/// Only the first active invocation has no active one before it.
const SUBGROUP_ELECT: &str = "(subgroupExclusiveAdd(1u) == 0u)";

/// What to change in `source`, whose tokens are given. Text of an unexpected shape is left for naga to report.
pub(super) fn for_naga(
    source: &str,
    tokens: &[Token],
    lets_as_vars: &FxHashSet<&str>,
) -> Result<Edits, Diagnostic> {
    let mut edits = Edits::default();
    let flattener = Flattener::if_needed(source, tokens);
    let hidden = redeclared_ray_constants(tokens)?;
    let (mut index, mut assertion_end, mut has_own_elect) = (0, None, None);
    while let Some(token) = tokens.get(index) {
        let rest = &tokens[index..];
        match token.text {
            "let" if rest.get(1).is_some_and(|name| lets_as_vars.contains(name.text)) => {
                edits.replace(token.range(), "var")
            }
            name if !hidden.is_empty() && hidden.contains(name) => {
                edits.replace(token.range(), format!("_{name}"))
            }
            "enable" => drop_extensions(&mut edits, rest, ENABLED),
            "requires" => drop_extensions(&mut edits, rest, REQUIRED),
            "@" if let Some(end) = diagnostic_attribute_end(rest) => {
                edits.replace(token.start..end, " ")
            }
            // naga takes the `(` of `const_assert (a) == b;` to enclose the whole condition.
            "const_assert" if let Some(end) = end_of_parenthesised_start(rest) => {
                edits.replace(token.range(), "const_assert(");
                assertion_end = Some(index + end);
            }
            ";" if assertion_end == Some(index) => edits.replace(token.range(), ");"),
            "subgroupElect"
                if let [_, Token { text: "(", .. }, close @ Token { text: ")", .. }, ..] = rest
                    && !*has_own_elect.get_or_insert_with(|| declares(tokens, token.text)) =>
            {
                edits.replace(token.start..close.range().end, SUBGROUP_ELECT);
            }
            _ => {
                if let Some(flattener) = &flattener
                    && let Some((last, text)) = flattener.flattened(index)?
                {
                    edits.replace(token.start..tokens[last].range().end, text);
                    index = last;
                }
            }
        }
        index += 1;
    }
    Ok(edits)
}

/// The index of the semicolon that ends a directive or an assertion.
fn statement_end(tokens: &[Token]) -> Option<usize> {
    let is_boundary = |token: &Token| {
        matches!(token.text, ";" | "{" | "}" | "enable" | "requires" | "const_assert")
    };
    let end = 1 + tokens[1..].iter().position(is_boundary)?;
    (tokens[end].text == ";").then_some(end)
}

fn drop_extensions(edits: &mut Edits, tokens: &[Token], names: &[&str]) {
    let Some(end) = statement_end(tokens).filter(|&end| end > 1) else { return };
    let is_dropped = |entry: &&[Token]| match entry {
        [name] | [name, Token { text: ",", .. }] => names.contains(&name.text),
        _ => false,
    };
    let entries = tokens[1..end].chunks(2);
    if entries.clone().all(|entry| is_dropped(&entry)) {
        edits.replace(tokens[0].start..tokens[end].range().end, " ");
    } else {
        entries.filter(is_dropped).flatten().for_each(|token| edits.replace(token.range(), " "));
    }
}

/// naga takes `@diagnostic` on functions only. It tunes a browser's analysis, which Reglet does not run.
fn diagnostic_attribute_end(tokens: &[Token]) -> Option<usize> {
    const MOST_TOKENS: usize = 10;
    let tokens = &tokens[..tokens.len().min(MOST_TOKENS)];
    tokens.get(1).filter(|name| name.text == "diagnostic")?;
    let close = closing_parenthesis(tokens, 2)?;
    let is_well_formed =
        close > 5 && matches!(tokens[3].text, "off" | "info" | "warning" | "error");
    is_well_formed.then(|| tokens[close].range().end)
}

/// The end of an assertion whose condition starts with parentheses and goes on after them.
fn end_of_parenthesised_start(tokens: &[Token]) -> Option<usize> {
    let end = statement_end(tokens)?;
    closing_parenthesis(&tokens[..end], 1).is_some_and(|close| close + 1 < end).then_some(end)
}

fn declares(tokens: &[Token], name: &str) -> bool {
    tokens
        .windows(2)
        .any(|pair| pair[1].text == name && matches!(pair[0].text, "fn" | "struct" | "alias"))
}

/// naga reads the names of its ray constants as literals, even where the user has declared them.
fn redeclared_ray_constants<'s>(tokens: &[Token<'s>]) -> Result<FxHashSet<&'s str>, Diagnostic> {
    let mut names = FxHashSet::default();
    for window in tokens.windows(3).filter(|window| is_ray_constant(window[1].text)) {
        let [before, name, after] = [window[0].text, window[1].text, window[2].text];
        if before == "override" {
            let place = Span::new(window[1].start, window[1].range().end);
            return Err(crate::error::unsupported(format!("an override named `{name}`")).at(place));
        }
        let is_declared = matches!(before, "const" | "let" | "var" | "fn" | "struct" | "alias")
            || (after == "=" && before == ">")
            || (after == ":" && matches!(before, "(" | ")" | "," | ">"));
        if is_declared {
            names.insert(name);
        }
    }
    Ok(names)
}

pub(super) fn is_ray_constant(name: &str) -> bool {
    name.starts_with("RAY_FLAG_") || name.starts_with("RAY_QUERY_INTERSECTION_")
}
