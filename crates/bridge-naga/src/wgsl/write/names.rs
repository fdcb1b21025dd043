//! Turns users' names into distinct WGSL identifiers, changing as few as it can.

use naga::keywords::wgsl::{BUILTIN_IDENTIFIER_SET, RESERVED_SET};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::wgsl::respell::is_ray_constant;

/// Words of naga's WGSL that its own list of predeclared names lacks.
const MORE_PREDECLARED: &[&str] = &[
    "RayDesc",
    "RayIntersection",
    "acceleration_structure",
    "binding_array",
    "i16",
    "immediate",
    "ray_query",
    "subgroupBarrier",
    "u16",
    "vertex_return",
];

/// Prefixes of whole families of such words.
const PREDECLARED_FAMILIES: &[&str] =
    &["rayQuery", "textureAtomic", "getCommittedHit", "getCandidateHit"];

/// Which predeclared names a declaration may hide.
pub(super) enum Shadowing {
    Never,
    /// All but these, which the module needs.
    Except(FxHashSet<String>),
}

impl Shadowing {
    /// The choice that suits `wgsl`, which was written with [`Shadowing::Never`].
    pub fn for_text(wgsl: &str) -> Self {
        let mut needed = FxHashSet::default();
        let mut before = ' ';
        for piece in wgsl.split_inclusive(|c| !unicode_ident::is_xid_continue(c)) {
            let Some((end, after)) = piece.char_indices().next_back() else { continue };
            let is_member = before == '.' || after == ':';
            if !is_member && is_predeclared(&piece[..end]) {
                needed.insert(piece[..end].to_owned());
            }
            before = after;
        }
        Self::Except(needed)
    }
}

/// The names in scope.
pub(super) struct Names<'a> {
    shadowing: &'a Shadowing,
    taken: FxHashSet<String>,
    /// The names that a scope's end releases, in the order of declaration.
    stack: Vec<String>,
    last_suffix: FxHashMap<String, u32>,
    lasting: FxHashMap<String, String>,
    /// A name was changed only because it is predeclared.
    pub avoided_predeclared: bool,
}

impl<'a> Names<'a> {
    pub fn new(shadowing: &'a Shadowing) -> Self {
        Self {
            shadowing,
            taken: FxHashSet::default(),
            stack: Vec::new(),
            last_suffix: FxHashMap::default(),
            lasting: FxHashMap::default(),
            avoided_predeclared: false,
        }
    }

    /// Declares the nearest free identifier to `wanted`, or a numbered `fallback`.
    pub fn declare(&mut self, wanted: Option<&str>, fallback: &str) -> String {
        let name = match wanted.and_then(identifier) {
            Some(mut name) => {
                if is_ray_constant(&name) {
                    // naga reads these as literals even where they are declared.
                    name.insert(0, '_');
                } else if self.would_hide_predeclared(&name) {
                    self.avoided_predeclared = true;
                    name.push('_');
                }
                if self.taken.contains(&name) {
                    self.numbered(name.trim_end_matches('_'))
                } else {
                    name
                }
            }
            None => self.numbered(fallback),
        };
        self.taken.insert(name.clone());
        self.stack.push(name.clone());
        name
    }

    /// The module-scope name for `stem`, the same on each call, from within any scope.
    pub fn declare_for_good(&mut self, stem: &str) -> String {
        if let Some(name) = self.lasting.get(stem) {
            return name.clone();
        }
        let name = if self.taken.contains(stem) { self.numbered(stem) } else { stem.to_owned() };
        self.taken.insert(name.clone());
        self.lasting.insert(stem.to_owned(), name.clone());
        name
    }

    /// Marks the start of a scope, for [`Self::leave`].
    pub fn enter(&self) -> usize {
        self.stack.len()
    }

    pub fn leave(&mut self, scope: usize) {
        for name in self.stack.drain(scope..) {
            self.taken.remove(&name);
        }
    }

    /// Ends one name's life ahead of its scope's.
    pub fn release(&mut self, name: &str) {
        self.taken.remove(name);
        if let Some(index) = self.stack.iter().rposition(|declared| declared == name) {
            self.stack.remove(index);
        }
    }

    /// Lets the next function count from 1 again.
    pub fn restart_numbering(&mut self) {
        self.last_suffix = FxHashMap::default();
    }

    fn would_hide_predeclared(&self, name: &str) -> bool {
        match self.shadowing {
            Shadowing::Never => is_predeclared(name),
            Shadowing::Except(needed) => needed.contains(name),
        }
    }

    fn numbered(&mut self, stem: &str) -> String {
        let suffix = self.last_suffix.entry(stem.to_owned()).or_default();
        loop {
            *suffix += 1;
            let name = format!("{stem}_{suffix}");
            if !self.taken.contains(&name) {
                return name;
            }
        }
    }
}

/// Names for a struct's members, which hide nothing.
pub(super) fn member_names(members: &[naga::StructMember]) -> Vec<String> {
    let anything = Shadowing::Except(FxHashSet::default());
    let mut names = Names::new(&anything);
    members.iter().map(|member| names.declare(member.name.as_deref(), "member")).collect()
}

/// `wanted` as an identifier that is no keyword, unless nothing of it is left.
fn identifier(wanted: &str) -> Option<String> {
    let mut name: String =
        wanted.chars().map(|c| if unicode_ident::is_xid_continue(c) { c } else { '_' }).collect();
    let underscores = name.len() - name.trim_start_matches('_').len();
    if underscores == name.len() {
        return None;
    }
    if underscores > 1 {
        name.drain(..underscores - 1);
    } else if !name.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) {
        name.insert(0, '_');
    }
    if RESERVED_SET.contains(&name) {
        name.push('_');
    }
    Some(name)
}

fn is_predeclared(name: &str) -> bool {
    let is_short_type = name.strip_suffix(['f', 'h', 'i', 'u']).is_some_and(|stem| {
        stem.starts_with(['v', 'm']) && stem.ends_with(['2', '3', '4']) && is_predeclared(stem)
    });
    is_short_type
        || BUILTIN_IDENTIFIER_SET.contains(name)
        || MORE_PREDECLARED.contains(&name)
        || PREDECLARED_FAMILIES.iter().any(|prefix| name.starts_with(prefix))
}
