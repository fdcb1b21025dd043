//! Keeps identifiers distinct, changing as few as it can. No name hides another.

use rustc_hash::{FxHashMap, FxHashSet};

/// The names in scope.
#[derive(Default)]
pub struct Names {
    /// Words of the language that the text needs, and that a declaration would hide.
    reserved: FxHashSet<String>,
    taken: FxHashSet<String>,
    /// The names in scope, in the order of declaration.
    stack: Vec<String>,
    ever_declared: FxHashSet<String>,
    last_suffix: FxHashMap<String, u32>,
}

impl Names {
    /// No names yet, and none of these ever.
    pub fn avoiding(reserved: FxHashSet<String>) -> Self {
        Self { reserved, ..Self::default() }
    }

    /// Declares the nearest free name to the identifier `wanted`, or a numbered `fallback`.
    pub fn declare(&mut self, wanted: Option<String>, fallback: &str) -> String {
        let name = match wanted {
            Some(name) if self.reserved.contains(&name) => {
                return self.declare(Some(name + "_"), "");
            }
            Some(name) if self.taken.contains(&name) => self.numbered(name.trim_end_matches('_')),
            Some(name) => name,
            None => self.numbered(fallback),
        };
        self.taken.insert(name.clone());
        self.stack.push(name.clone());
        name
    }

    /// Marks the start of a scope, for [`Self::leave`].
    pub fn enter(&self) -> usize {
        self.stack.len()
    }

    /// Frees the names that were declared since [`Self::enter`].
    pub fn leave(&mut self, scope: usize) {
        for name in self.stack.drain(scope..) {
            self.taken.remove(&name);
            self.ever_declared.insert(name);
        }
    }

    /// Lets the next function count from 1 again.
    pub fn restart_numbering(&mut self) {
        self.last_suffix = FxHashMap::default();
    }

    /// Whether this name was declared in any scope.
    pub fn has_declared(&self, name: &str) -> bool {
        self.taken.contains(name) || self.ever_declared.contains(name)
    }

    fn numbered(&mut self, stem: &str) -> String {
        let suffix = self.last_suffix.entry(stem.to_owned()).or_default();
        loop {
            *suffix += 1;
            let name = format!("{stem}_{suffix}");
            if !self.taken.contains(&name) && !self.reserved.contains(&name) {
                return name;
            }
        }
    }
}
