//! What the tokens declare, as far as can be told without parsing them.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::tokens::Tokens;

pub(super) struct Outline<'t> {
    pub tokens: &'t Tokens<'t>,
    structs: FxHashSet<&'t str>,
    /// Where names are declared.
    declared: FxHashSet<usize>,
    /// Every word outside all brackets, and the members of blocks without an instance name.
    pub globals: FxHashSet<&'t str>,
}

/// A `uniform`, `buffer`, `in` or `out` block.
pub(super) struct Block {
    /// Its opening brace.
    pub body: usize,
    pub instance: Option<usize>,
}

/// A function's definition, by its opening brackets.
pub(super) struct Definition {
    pub params: usize,
    pub body: usize,
}

impl<'t> Outline<'t> {
    pub fn of(tokens: &'t Tokens<'t>) -> Self {
        let named = (0..tokens.len()).filter(|&at| tokens.before(at) == "struct");
        let structs = named.map(|at| tokens.text(at)).collect();
        let (declared, globals) = Default::default();
        let mut outline = Self { tokens, structs, declared, globals };
        let firsts = (0..tokens.len()).filter(|&at| outline.follows_type(at));
        let instances = outline.blocks().filter_map(|block| block.instance);
        outline.declared = firsts.flat_map(|at| outline.names_from(at)).chain(instances).collect();
        let open = outline.blocks().filter(|block| block.instance.is_none());
        let words = tokens.onwards(0).chain(open.flat_map(|block| tokens.onwards(block.body + 1)));
        outline.globals = words
            .filter(|&at| tokens.is_word(at) && !is_numeric_type(tokens.text(at)))
            .map(|at| tokens.text(at))
            .collect();
        outline
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        let tokens = self.tokens;
        let is_block = |&at: &usize| {
            tokens.text(at) == "{"
                && at.checked_sub(1).is_some_and(|name| tokens.is_word(name) && !self.is_type(name))
        };
        tokens.onwards(0).filter(is_block).map(|body| {
            let instance = Some(tokens.partner(body) + 1).filter(|&at| tokens.is_word(at));
            Block { body, instance }
        })
    }

    pub fn functions(&self) -> impl Iterator<Item = Definition> {
        let tokens = self.tokens;
        let bodies =
            tokens.onwards(0).filter(|&at| tokens.text(at) == "{" && tokens.before(at) == ")");
        bodies.map(|body| Definition { params: tokens.partner(body - 1), body })
    }

    pub fn is_type(&self, index: usize) -> bool {
        let word = self.tokens.text(index);
        (is_numeric_type(word) || self.structs.contains(word)) && self.tokens.before(index) != "."
    }

    /// Whether a name comes right after its type.
    pub fn follows_type(&self, name: usize) -> bool {
        let tokens = self.tokens;
        let last = tokens.backwards(name).find(|&at| tokens.text(at) != "]");
        tokens.is_word(name)
            && last.is_some_and(|at| match tokens.text(at) {
                "}" => tokens.partner(at).checked_sub(1).is_some_and(|named| self.is_type(named)),
                _ => self.is_type(at),
            })
    }

    /// Whether a name follows its type, perhaps with other names between.
    pub fn is_declared_at(&self, name: usize) -> bool {
        self.declared.contains(&name)
    }

    /// The names of the declaration whose first name this is.
    fn names_from(&self, first: usize) -> impl Iterator<Item = usize> {
        let tokens = self.tokens;
        let rest = tokens.onwards(first + 1);
        let rest = rest.take_while(|&at| tokens.text(at) != ";" && !self.follows_type(at));
        rest.filter(|&at| tokens.before(at) == "," && tokens.is_word(at)).chain([first])
    }

    /// Whether a token opens the length of an array, as against an index.
    pub fn opens_length(&self, bracket: usize) -> bool {
        let tokens = self.tokens;
        tokens.text(bracket) == "["
            && (tokens.backwards(bracket).find(|&at| tokens.text(at) != "]"))
                .is_some_and(|name| self.is_type(name) || self.is_declared_at(name))
    }

    /// The tokens from `start` to the next `;` of its level.
    pub fn until_semicolon(&self, start: usize) -> Range<usize> {
        let end = self.tokens.onwards(start).find(|&at| self.tokens.text(at) == ";");
        start..end.unwrap_or(start)
    }
}

/// Whether a word names a scalar, a vector or a matrix.
pub(super) fn is_numeric_type(word: &str) -> bool {
    let is_shaped =
        ["vec", "mat"].iter().filter_map(|shape| word.split_once(shape)).any(|(scalar, size)| {
            matches!(scalar, "" | "b" | "i" | "u" | "d" | "f16")
                && matches!(size.as_bytes(), [b'2'..=b'4'] | [b'2'..=b'4', b'x', b'2'..=b'4'])
        });
    is_shaped || matches!(word, "bool" | "int" | "uint" | "float" | "double" | "float16_t")
}
