//! Respells valid WGSL that naga's parser refuses. Every byte keeps its offset, so spans stay true.

use std::ops::Range;

use super::tokens::{Token, Tokens, closing_parenthesis};

/// Extensions that naga and Reglet implement between them, but whose names naga refuses.
const ENABLED: &[&str] = &["subgroups"];
const REQUIRED: &[&str] = &[
    "subgroup_id",
    "subgroup_uniformity",
    "texture_and_sampler_let",
    "texture_formats_tier1",
    "uniform_buffer_standard_layout",
    "unrestricted_pointer_parameters",
];

/// Only the first active invocation has no active one before it.
const SUBGROUP_ELECT: &str =
    "\nfn subgroupElect() -> bool { return subgroupExclusiveAdd(1u) == 0u; }\n";

/// `source` as naga accepts it, unless there is nothing to change.
pub(super) fn for_naga(source: &str) -> Option<String> {
    let tokens: Vec<_> = Tokens::new(source).collect();
    let mut text = source.to_owned();
    for (index, token) in tokens.iter().enumerate() {
        let rest = &tokens[index..];
        // Text that does not have the expected shape is left for naga to report.
        let _ = match token.text {
            "enable" => drop_extensions(&mut text, rest, ENABLED),
            "requires" => drop_extensions(&mut text, rest, REQUIRED),
            "@" => drop_diagnostic_attribute(&mut text, rest),
            "const_assert" => parenthesise_assertion(&mut text, rest),
            _ => None,
        };
    }
    if lacks_subgroup_elect(&tokens) {
        text.push_str(SUBGROUP_ELECT);
    }
    (text != source).then_some(text)
}

fn blank(text: &mut String, range: Range<usize>) {
    text.replace_range(range.clone(), &" ".repeat(range.len()));
}

/// The tokens up to and including the next semicolon, or a brace, which no directive or assertion holds.
fn statement<'t, 's>(tokens: &'t [Token<'s>]) -> Option<&'t [Token<'s>]> {
    let is_boundary = |token: &Token| {
        matches!(token.text, ";" | "{" | "}" | "enable" | "requires" | "const_assert")
    };
    let end = 1 + tokens[1..].iter().position(is_boundary)?;
    (tokens[end].text == ";").then(|| &tokens[..=end])
}

fn drop_extensions(text: &mut String, tokens: &[Token], names: &[&str]) -> Option<()> {
    let directive = statement(tokens)?;
    let (semicolon, list) = directive[1..].split_last()?;
    let mut kept = 0;
    for entry in list.chunks(2) {
        match entry {
            [name] | [name, Token { text: ",", .. }] if names.contains(&name.text) => {
                entry.iter().for_each(|token| blank(text, token.range()));
            }
            _ => kept += 1,
        }
    }
    if kept == 0 && !list.is_empty() {
        blank(text, directive[0].start..semicolon.range().end);
    }
    Some(())
}

/// naga takes these on functions only. They tune a browser's analysis, which Reglet does not run.
fn drop_diagnostic_attribute(text: &mut String, tokens: &[Token]) -> Option<()> {
    const LONGEST: usize = "@diagnostic(a,b.c,)".len();
    let tokens = &tokens[..tokens.len().min(LONGEST)];
    tokens.get(1).filter(|name| name.text == "diagnostic")?;
    let close = closing_parenthesis(tokens, 2)?;
    let is_well_formed =
        matches!(tokens[3].text, "off" | "info" | "warning" | "error") && close > 5;
    is_well_formed.then(|| blank(text, tokens[0].start..tokens[close].range().end))
}

/// naga takes the `(` of `const_assert (a) == b;` to enclose the whole condition.
fn parenthesise_assertion(text: &mut String, tokens: &[Token]) -> Option<()> {
    let assertion = statement(tokens)?;
    let last = assertion.len() - 1;
    closing_parenthesis(assertion, 1).filter(|&close| close + 1 < last)?;
    let condition = &text[assertion[1].start..assertion[last - 1].range().end];
    let respelled = format!("const_assert({condition});");
    // The new parentheses take the place of blanks.
    let (start, end) = (assertion[0].start, assertion[last].range().end);
    let room = end.max(start + respelled.len());
    text.get(end..room)?.bytes().all(|byte| byte.is_ascii_whitespace()).then(|| {
        blank(text, start..room);
        text.replace_range(start..start + respelled.len(), &respelled);
    })
}

fn lacks_subgroup_elect(tokens: &[Token]) -> bool {
    let before_each = || {
        tokens.windows(2).filter(|pair| pair[1].text == "subgroupElect").map(|pair| pair[0].text)
    };
    before_each().next().is_some()
        && !before_each()
            .any(|word| matches!(word, "fn" | "struct" | "alias" | "const" | "override" | "var"))
}
