//! Turns users' names into identifiers, and names what lies at module scope.

use ir_analysis::calls::reachable;
use ir_analysis::resources::globals_named;
use ir_core::{EntitySet, Func, Init};

use super::{Language, Writer};
use crate::Result;

/// The limit of GLSL ES, less room for suffixes.
const MAX_LENGTH: usize = 960;

/// `wanted` as an identifier that means nothing in the language, unless nothing of it is left.
/// All names that a writer makes up for itself start with `rg_`.
pub(super) fn identifier<L: Language>(wanted: &str) -> Option<String> {
    let mut name = String::new();
    for letter in wanted.strip_prefix("gl_").unwrap_or(wanted).chars().take(MAX_LENGTH) {
        if letter.is_ascii_alphanumeric() {
            name.push(letter);
        } else if !name.ends_with('_') {
            name.push('_');
        }
    }
    if name.len() <= usize::from(name.starts_with('_')) {
        return None;
    }
    let prefixes =
        ["rg_", "gl_", "GL_", "webgl_", "_webgl_", "RAY_FLAG_", "COMMITTED_", "CANDIDATE_"];
    // A suffix would turn `gl` into a name with such a prefix.
    let is_prefixed =
        |prefix: &&str| name.starts_with(prefix) || name == prefix[..prefix.len() - 1];
    if name.starts_with(|it: char| it.is_ascii_digit()) || prefixes.iter().any(is_prefixed) {
        name.insert(0, 'v');
    }
    if L::is_reserved(&name) {
        name.push('_');
    }
    Some(name)
}

impl<L: Language> Writer<'_, L> {
    pub fn declare(&mut self, name: Option<&str>, fallback: &str) -> String {
        self.names.declare(name.and_then(identifier::<L>), fallback)
    }

    pub(super) fn name_module_scope(&mut self, mut roots: Vec<Func>) -> Result<()> {
        let module = self.module;
        for func in reachable(module, roots.iter().copied()).iter() {
            self.used.extend(globals_named(&module.funcs[func]));
        }
        roots.extend(self.used.iter().filter_map(|global| match module.globals[global].init {
            Some(Init::Computed(func)) => Some(func),
            _ => None,
        }));
        let reached = reachable(module, roots);
        self.order = module.call_order()?;
        self.order.retain(|&func| reached.contains(func));
        // The host looks an entry point up by name, so it has the first claim.
        self.order.sort_by_key(|&func| module.funcs[func].entry.as_ref().map(|_| func));
        for func in module.entry_points() {
            self.funcs[func] = self.declare(module.funcs[func].name.as_deref(), "entry");
        }
        for global in self.used.iter().collect::<Vec<_>>() {
            self.globals[global] = self.declare(module.globals[global].name.as_deref(), "global");
        }
        let (mut types, mut constants) = (EntitySet::new(), EntitySet::new());
        types.extend(self.used.iter().map(|global| module.globals[global].ty));
        for func in self.order.clone() {
            let function = &module.funcs[func];
            if function.entry.is_none() {
                self.funcs[func] = self.declare(function.name.as_deref(), "function");
            }
            ir_source::survey(function, &mut types, &mut constants);
        }
        self.name_structs(types);
        self.name_tables(&constants);
        Ok(())
    }
}
