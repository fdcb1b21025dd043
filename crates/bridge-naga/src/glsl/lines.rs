//! Splits GLSL as its preprocessor does: enough to follow directives and macro calls.

/// The source with its comments blanked and its continued lines joined. Every line that is left
/// starts at the offset where it did.
pub(super) fn without_comments(source: &str) -> String {
    let mut text = String::with_capacity(source.len());
    let mut rest = source;
    while let Some(at) = rest.find(['/', '\\', '\n', '\r']) {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        if let Some(length) = comment_length(rest) {
            text.extend(std::iter::repeat_n(' ', length));
            rest = &rest[length..];
        } else if let Some(after) = after_continuation(rest) {
            rest = after;
        } else if rest.starts_with(['\n', '\r']) {
            let lost = source.len() - rest.len() - text.len();
            text.extend(std::iter::repeat_n(' ', lost).chain(['\n']));
            rest = &rest[1..];
        } else {
            text.push_str(&rest[..1]);
            rest = &rest[1..];
        }
    }
    text + rest
}

fn after_continuation(text: &str) -> Option<&str> {
    ["\\\r\n", "\\\n", "\\\r"].iter().find_map(|joint| text.strip_prefix(joint))
}

fn comment_length(text: &str) -> Option<usize> {
    if let Some(inside) = text.strip_prefix("/*") {
        return Some(inside.find("*/").map_or(text.len(), |end| end + 4));
    }
    let mut rest = text.strip_prefix("//")?;
    loop {
        rest = &rest[rest.find(['\\', '\n', '\r']).unwrap_or(rest.len())..];
        match after_continuation(rest).or(rest.strip_prefix('\\')) {
            Some(after) => rest = after,
            None => return Some(text.len() - rest.len()),
        }
    }
}

/// Takes a word, an operator of a condition or one other symbol off the front of a line.
pub(super) fn take_token<'s>(line: &mut &'s str) -> Option<&'s str> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let pairs = ["<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];
    let text = line.trim_start();
    let first = text.chars().next()?;
    let after = match first {
        _ if is_word(first) => text.trim_start_matches(is_word),
        _ if pairs.iter().any(|pair| text.starts_with(pair)) => &text[2..],
        _ => &text[first.len_utf8()..],
    };
    *line = after;
    Some(&text[..text.len() - after.len()])
}

pub(super) fn tokens(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || take_token(&mut line))
}
