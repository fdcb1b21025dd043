//! Writes type aliases out where they are used.
//!
//! naga takes an alias for a type of its own inside a pointer or an array, and so refuses to pass
//! `&matrix` as a `ptr<function, Alias>`. Without the aliases it takes the same shader.

use rustc_hash::{FxHashMap, FxHashSet};

use super::edits::Edits;
use super::tokens::{Token, Tokens};

/// Aliases may form cycles, or double in length at each step.
const MAX_DEPTH: u32 = 16;
const MAX_TYPE_BYTES: usize = 512;
const MAX_USES: usize = 1 << 15;

struct Aliases<'a> {
    definitions: FxHashMap<&'a str, &'a [Token<'a>]>,
    /// The names of parameters and local values, which may mean something else where they stand.
    locals: FxHashSet<&'a str>,
}

pub(super) fn written_out(source: &str) -> Edits {
    let tokens: Vec<Token> = Tokens::new(source).collect();
    let mut definitions = FxHashMap::default();
    for statement in tokens.split(|token| matches!(token.text, ";" | "}")) {
        if let [Token { text: "alias", .. }, name, Token { text: "=", .. }, ty @ ..] = statement {
            definitions.insert(name.text, ty);
        }
    }
    let aliases = Aliases { definitions, locals: locals(&tokens) };
    let is_use = |three: &&[Token]| {
        aliases.definitions.contains_key(three[1].text)
            && !matches!(three[0].text, "alias" | "." | "@")
            && three[2].text != ":"
    };
    let mut edits = Edits::default();
    for name in tokens.windows(3).filter(is_use).take(MAX_USES).map(|three| three[1]) {
        let mut text = String::new();
        if aliases.spell(name.text, 0, &mut text).is_some() {
            edits.replace(name.range(), text);
        }
    }
    edits
}

impl Aliases<'_> {
    /// Adds a token, or all that it stands for. Gives `None` if the alias must stay.
    fn spell(&self, word: &str, depth: u32, text: &mut String) -> Option<()> {
        if self.locals.contains(word) || depth > MAX_DEPTH || text.len() > MAX_TYPE_BYTES {
            return None;
        }
        let Some(&tokens) = self.definitions.get(word) else {
            text.push_str(word);
            return Some(());
        };
        let mut end = tokens.first()?.start;
        for token in tokens {
            if end < token.start {
                text.push(' ');
            }
            self.spell(token.text, depth + 1, text)?;
            end = token.range().end;
        }
        // A `>` must not run into a `=` after it.
        text.push(' ');
        Some(())
    }
}

fn locals<'s>(tokens: &[Token<'s>]) -> FxHashSet<&'s str> {
    let (mut names, mut braces, mut parentheses) = (FxHashSet::default(), 0, 0);
    for (index, token) in tokens.iter().enumerate() {
        let mut rest = tokens[index + 1..].iter().map(|token| token.text).take(6);
        match token.text {
            "{" => braces += 1,
            "}" => braces -= 1,
            "(" => parentheses += 1,
            ")" => parentheses -= 1,
            "let" | "const" | "var" if braces > 0 => match rest.next() {
                Some("<") => names.extend(rest.skip_while(|&text| text != ">").nth(1)),
                name => names.extend(name),
            },
            name if parentheses > 0 && rest.next() == Some(":") => _ = names.insert(name),
            _ => {}
        }
    }
    names
}
