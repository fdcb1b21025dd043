//! Interned words, and the module-scope declaration of each.

use rustc_hash::FxHashMap;

use super::token::{Kind, kind_of_word};

/// A word of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(pub(super) u32);

impl Symbol {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

struct Entry<'a> {
    text: &'a str,
    declaration: Option<u32>,
    is_local_somewhere: bool,
}

pub struct Symbols<'a> {
    interned: FxHashMap<&'a str, (Symbol, Kind)>,
    entries: Vec<Entry<'a>>,
}

impl<'a> Symbols<'a> {
    pub(super) fn with_capacity(words: usize) -> Self {
        Self {
            interned: FxHashMap::with_capacity_and_hasher(words, Default::default()),
            entries: Vec::with_capacity(words),
        }
    }

    #[inline]
    pub(super) fn intern(&mut self, text: &'a str) -> (Symbol, Kind) {
        *self.interned.entry(text).or_insert_with(|| {
            self.entries.push(Entry { text, declaration: None, is_local_somewhere: false });
            (Symbol(self.entries.len() as u32 - 1), kind_of_word(text))
        })
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn text(&self, symbol: Symbol) -> &'a str {
        self.entries[symbol.index()].text
    }

    /// The index of the module-scope declaration of this name.
    pub fn declaration(&self, symbol: Symbol) -> Option<usize> {
        self.entries[symbol.index()].declaration.map(|index| index as usize)
    }

    pub(super) fn declare(&mut self, symbol: Symbol, declaration: usize) {
        self.entries[symbol.index()].declaration = Some(declaration as u32);
    }

    pub(super) fn declare_local(&mut self, symbol: Symbol) {
        self.entries[symbol.index()].is_local_somewhere = true;
    }

    /// The names that are declared, in any scope.
    pub fn declared(&self) -> impl Iterator<Item = &'a str> + '_ {
        let is_declared = |it: &&Entry<'_>| it.declaration.is_some() || it.is_local_somewhere;
        self.entries.iter().filter(is_declared).map(|entry| entry.text)
    }
}
