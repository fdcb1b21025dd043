//! Turns users' names into WGSL identifiers.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;
use unicode_ident::{is_xid_continue, is_xid_start};

use super::Writer;

/// The keywords and reserved words of the specification.
static KEYWORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    "alias break case const const_assert continue continuing default diagnostic discard else enable
     false fn for if let loop override requires return struct switch true var while
     NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become
     cast catch class co_await co_return co_yield coherent column_major common compile
     compile_fragment concept const_cast consteval constexpr constinit crate debugger decltype
     delete demote demote_to_helper do dynamic_cast enum explicit export extends extern external
     fallthrough filter final finally friend from fxgroup get goto groupshared highp impl implements
     import inline instanceof interface layout lowp macro macro_rules match mediump meta mod module
     move mut mutable namespace new nil noexcept noinline nointerpolation non_coherent noncoherent
     noperspective null nullptr of operator package packoffset partition pass patch pixelfragment
     precise precision premerge priv protected pub public readonly ref regardless register
     reinterpret_cast require resource restrict self set shared sizeof smooth snorm static
     static_assert static_cast std subroutine super target template this thread_local throw trait
     try type typedef typeid typename typeof union unless unorm unsafe unsized use using varying
     virtual volatile wgsl where with writeonly yield"
        .split_whitespace()
        .collect()
});

/// `wanted` as an identifier that is no keyword, unless nothing of it is left.
pub(super) fn identifier(wanted: &str) -> Option<String> {
    let mut name: String =
        wanted.chars().map(|c| if is_xid_continue(c) { c } else { '_' }).collect();
    let underscores = name.len() - name.trim_start_matches('_').len();
    if underscores == name.len() {
        return None;
    }
    // naga reads these as its own constants even where they are declared.
    let is_ray_constant =
        ["RAY_FLAG_", "RAY_QUERY_INTERSECTION_"].iter().any(|it| name.starts_with(it));
    if underscores > 1 {
        name.drain(..underscores - 1);
    } else if is_ray_constant || !name.starts_with(|c| c == '_' || is_xid_start(c)) {
        name.insert(0, '_');
    }
    if KEYWORDS.contains(name.as_str()) {
        name.push('_');
    }
    Some(name)
}

impl Writer<'_> {
    pub(super) fn declare(&mut self, name: Option<&str>, fallback: &str) -> String {
        self.names.declare(name.and_then(identifier), fallback)
    }

    /// Declares what the host refers to by name, and warns if that name cannot stay.
    pub(super) fn declare_for_host(&mut self, name: Option<&str>, kind: &str) -> String {
        let declared = self.declare(name, &kind.replace(' ', "_"));
        if let Some(name) = name.filter(|&name| name != declared) {
            let message =
                format!("the {kind} `{}` is named `{declared}` in WGSL", name.escape_debug());
            self.warnings.push(ir_core::Diagnostic::warning("renamed", message).at(self.span));
        }
        declared
    }
}
