//! Hands `flat` and its like from a block of inputs or outputs to its members.
//!
//! Shaders put them on either, and glslang takes them only on members.

use ir_core::Span;

use crate::Preprocessed;

/// A member has at most one of each group, and its own holds against its block's.
const GROUPS: [&[&str]; 2] = [&["flat", "noperspective", "smooth"], &["centroid", "sample"]];

type Token<'a> = (&'a str, Span);

fn group_of(token: &Token<'_>) -> Option<usize> {
    GROUPS.iter().position(|group| group.contains(&token.0))
}

pub(crate) fn move_to_members(shader: &mut Preprocessed) {
    if !GROUPS.concat().iter().any(|word| shader.text.contains(&format!("\n{word}\n"))) {
        return;
    }
    let tokens: Vec<Token<'_>> = shader.text.lines().zip(shader.places.iter().copied()).collect();
    let (mut moved, mut shared) = (Vec::new(), Vec::<Token<'_>>::new());
    for piece in tokens.split_inclusive(|token| matches!(token.0, ";" | "{" | "}")) {
        let has = |word| piece.iter().any(|token| token.0 == word);
        match piece {
            [.., (name, _), ("{", _)]
                if *name != ")" && (has("in") || has("out")) && !has("struct") =>
            {
                let others: Vec<_>;
                (shared, others) = piece.iter().partition(|token| group_of(token).is_some());
                // Two of a group are an error, which glslang reports where they stand.
                if shared.len() < 2
                    || shared.len() == 2 && group_of(&shared[0]) != group_of(&shared[1])
                {
                    moved.extend(others);
                    continue;
                }
                shared.clear();
            }
            [.., (";", _)] => {
                let is_unsaid =
                    |it: &&Token<'_>| piece.iter().all(|own| group_of(own) != group_of(it));
                moved.extend(shared.iter().filter(is_unsaid));
            }
            _ => shared.clear(),
        }
        moved.extend(piece);
    }
    let text = moved.iter().flat_map(|token| [token.0, "\n"]).collect();
    (shader.places, shader.text) = (moved.iter().map(|token| token.1).collect(), text);
}
