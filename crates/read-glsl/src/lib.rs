//! Reads Vulkan GLSL into Reglet's IR: glslang compiles it to SPIR-V, and `read-spirv` reads that.
//!
//! ```
//! use ir_core::{Diagnostic, Stage};
//! use read_glsl::{File, preprocess};
//!
//! let main = File::new("#version 450\n#include \"size.h\"\nvoid main() {}", 0);
//! let header = File::new("layout(local_size_x = 8 * 8) in;", 1000);
//! let shader = preprocess(&[main], Stage::Compute, &mut |_| Ok(header.clone()))?;
//! let (module, _warnings) = shader.read()?;
//! assert!(module.to_string().contains("func @main() compute(64, 1, 1)"));
//! # Ok::<(), Diagnostic>(())
//! ```
//!
//! The preprocessor is ours. glslang's cannot be stopped once a macro starts to multiply, and
//! through its C interface it garbles `#pragma STDGL invariant(all)`. Ours hands glslang one token
//! to a line, so that every line number that comes back, in an error or an `OpLine`, names a token.

mod aggregates;
mod block_qualifiers;
mod glslang;
mod limits;
mod messages;
mod nesting;
mod preprocess;

use std::sync::Arc;

use ir_core::{Diagnostic, Module, Span, Stage};
pub use limits::MAX_SOURCE_BYTES;
pub use preprocess::preprocess;
use read_spirv::Reader;
use rustc_hash::FxHashMap;

type Result<T> = std::result::Result<T, Diagnostic>;

/// A text, and where it lies among the offsets that spans hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct File {
    /// The contents.
    pub text: Arc<str>,
    /// The offset of its first byte. Two files with one offset are the same file.
    pub start: usize,
}

impl File {
    /// A file whose spans begin at `start`.
    pub fn new(text: impl Into<Arc<str>>, start: usize) -> Self {
        Self { text: text.into(), start }
    }
}

/// What an `#include` asks for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Include<'a> {
    /// What stands between the quotes or the angle brackets.
    pub name: &'a str,
    /// Whether they are quotes.
    pub is_quoted: bool,
    /// The [`File::start`] of each file that is being read, the one with the directive last.
    pub includers: &'a [usize],
}

/// A shader with its files included and its macros expanded, which is within the limits.
#[derive(Clone, Debug)]
pub struct Preprocessed {
    stage: Stage,
    /// One token or directive to a line.
    text: String,
    /// Where each line is from.
    places: Vec<Span>,
}

impl Preprocessed {
    /// What glslang gets: each token, and each `#version`, `#extension` and `#pragma` whole.
    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter(|line| !line.is_empty())
    }

    /// The shader as a valid module whose entry point is `main`, and glslang's warnings.
    ///
    /// # Errors
    /// The first that glslang finds, or what the IR cannot say.
    pub fn read(&self) -> Result<(Module, Vec<Diagnostic>)> {
        self.read_with(|reader| reader.read())
    }

    /// As [`Self::read`], where the caller chooses how glslang's SPIR-V is read.
    pub fn read_with(
        &self,
        read: impl FnOnce(Reader<'_>) -> Result<Module>,
    ) -> Result<(Module, Vec<Diagnostic>)> {
        let compiled = glslang::compile(&self.text, self.stage, self.places.len())?;
        let (spirv, warnings) = messages::explain(compiled, self)?;
        let declarations = self.declarations();
        let place =
            |name: Option<&str>| *declarations.get(name.unwrap_or("")).unwrap_or(&Span::NONE);
        let mut module = read(Reader::new(&spirv).with_lines(&self.places)).map_err(|error| {
            let span = place(error.message.rsplit('`').nth(1));
            messages::without_spirv(error).at(span)
        })?;
        // Only glslang needed a later one.
        module.spirv_version = Some((1, 3));
        // SPIR-V has no lines for declarations.
        for global in module.globals.values_mut() {
            let block = module.types.as_struct(global.ty).and_then(|block| block.name.as_deref());
            global.span = place(global.name.as_deref()).or(place(block));
        }
        module.overrides.values_mut().for_each(|it| it.span = place(it.name.as_deref()));
        Ok((module, warnings))
    }

    /// Where each word first stands outside all brackets.
    fn declarations(&self) -> FxHashMap<&str, Span> {
        let (mut found, mut depth) = (FxHashMap::default(), 0);
        for (token, &place) in self.tokens().zip(&self.places) {
            match token.as_bytes() {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" => depth -= 1,
                _ if depth == 0 => _ = found.entry(token).or_insert(place),
                _ => {}
            }
        }
        found
    }
}
