//! Writes out an assignment to a swizzle, which naga refuses, as an assignment to each component.

use rustc_hash::FxHashSet;

use super::edits::Edits;
use super::tokens::{Token, Tokens};

/// `a[i].zx += b;` becomes `{ let p = &a[i]; var t = p.zx; t += b; p.z = t[0]; p.x = t[1]; }`.
pub(super) fn written_out(source: &str) -> Edits {
    let tokens: Vec<_> = Tokens::new(source).collect();
    let (words, members) = (tokens.iter().map(|token| token.text).collect(), members(&tokens));
    let (pointer, lanes) = (unused_name("vector", &words), unused_name("lanes", &words));
    let (mut edits, mut depth) = (Edits::default(), 0);
    for statement in tokens.split_inclusive(|token| matches!(token.text, ";" | "{" | "}")) {
        let is_in_for_header = depth != 0;
        depth += statement.iter().map(nesting).sum::<i32>();
        let Some(at) = swizzle_assigned(statement).filter(|_| !is_in_for_header && depth == 0)
        else {
            continue;
        };
        let (first, swizzle, last) = (statement[0], statement[at], statement[statement.len() - 1]);
        // Without types, a struct's member of this name cannot be told from a swizzle.
        if last.text != ";" || members.contains(swizzle.text) {
            continue;
        }
        // A lone name may be a pointer already, and has no effects to repeat.
        let vector = if at == 2 { first.text } else { &pointer };
        edits.replace(
            first.start..first.start,
            if at == 2 { format!("{{ var {lanes} = ") } else { format!("{{ let {pointer} = &") },
        );
        if at != 2 {
            let dot = statement[at - 1].start;
            edits.replace(dot..dot, format!("; var {lanes} = {pointer}"));
        }
        edits.replace(swizzle.range(), format!("{}; {lanes}", swizzle.text));
        let store = |(index, lane)| format!("{vector}.{lane} = {lanes}[{index}];");
        let stores: String = swizzle.text.chars().enumerate().map(store).collect();
        edits.replace(last.range(), format!("; {stores} }}"));
    }
    edits
}

fn nesting(token: &Token) -> i32 {
    i32::from(matches!(token.text, "(" | "[")) - i32::from(matches!(token.text, ")" | "]"))
}

/// The index of the swizzle that a statement assigns to.
fn swizzle_assigned(statement: &[Token]) -> Option<usize> {
    let mut depth = 0;
    let equals = statement.iter().position(|token| {
        depth += nesting(token);
        depth == 0 && token.text == "="
    })?;
    let at = statement[..equals].iter().rposition(|token| !"+-*/%&|^<>".contains(token.text))?;
    let is_member = at >= 2 && statement[at - 1].text == ".";
    let is_assignment = !matches!(statement[0].text, "return" | "break" | "const_assert");
    (is_member && is_assignment && is_swizzle(statement[at].text)).then_some(at)
}

/// Whether a name picks several components, none of them twice.
fn is_swizzle(name: &str) -> bool {
    let picks = |lanes: &str| lanes.chars().filter(|&lane| name.contains(lane)).count();
    name.len() > 1 && (picks("xyzw") == name.len() || picks("rgba") == name.len())
}

fn members<'s>(tokens: &[Token<'s>]) -> FxHashSet<&'s str> {
    let pieces = tokens.split(|token| token.text == "}");
    let structs = pieces
        .filter_map(|piece| Some(&piece[piece.iter().position(|token| token.text == "struct")?..]));
    let pairs = structs.flat_map(|declaration| declaration.windows(2));
    pairs.filter(|pair| pair[1].text == ":").map(|pair| pair[0].text).collect()
}

fn unused_name(stem: &str, words: &FxHashSet<&str>) -> String {
    let mut names = (0..=words.len()).map(|number| format!("{stem}{number}"));
    names.find(|name| !words.contains(name.as_str())).unwrap_or_default()
}
