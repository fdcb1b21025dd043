//! GLSL's preprocessor, with `#include`, within the limits.

mod condition;
mod directives;
mod lexer;
mod macros;
mod output;

use std::rc::Rc;

use bumpalo::Bump;
use ir_core::Stage;
use rustc_hash::{FxHashMap, FxHashSet};

use self::directives::Conditional;
use self::lexer::{Lexer, Token};
use self::macros::{Input, Macro};
use self::output::Output;
use crate::limits::{MAX_SOURCE_BYTES, exceeded};
use crate::messages::invalid;
use crate::{File, Include, Preprocessed, Result};

/// Holds the deepest condition and the deepest macro call.
const STACK_BYTES: usize = 32 << 20;

/// Preprocesses `files` as one text, which may so have definitions before its `#version`.
/// `find` gives the file that an `#include` asks for.
///
/// # Errors
/// Those of `find`, a fault in a directive or a macro call, or input past a limit.
pub fn preprocess(
    files: &[File],
    stage: Stage,
    find: &mut dyn FnMut(Include<'_>) -> Result<File>,
) -> Result<Preprocessed> {
    let arena = &Bump::new();
    let mut preprocessor = Preprocessor {
        arena,
        find,
        file: OpenFile::new(&File::new("", 0), arena),
        includers: Vec::new(),
        read_once: FxHashSet::default(),
        conditionals: Vec::new(),
        macros: FxHashMap::default(),
        predefined: FxHashMap::default(),
        expanding: FxHashSet::default(),
        output: Output::new(stage),
        bytes_read: 0,
        includes: 0,
        spent: 0,
    };
    stacker::maybe_grow(STACK_BYTES, STACK_BYTES, || {
        files.iter().try_for_each(|file| preprocessor.run(file))
    })?;
    Ok(preprocessor.output.finish())
}

struct OpenFile<'a> {
    lexer: Lexer<'a>,
    is_at_line_start: bool,
    /// What `#line` has added to `__LINE__`, and what it has made `__FILE__`.
    line_shift: i64,
    number: i32,
}

impl<'a> OpenFile<'a> {
    fn new(file: &File, arena: &'a Bump) -> Self {
        Self { lexer: Lexer::new(file, arena), is_at_line_start: true, line_shift: 0, number: 0 }
    }
}

struct Preprocessor<'a, 'f> {
    /// Holds the text of every token.
    arena: &'a Bump,
    find: &'f mut dyn FnMut(Include<'_>) -> Result<File>,
    file: OpenFile<'a>,
    includers: Vec<OpenFile<'a>>,
    /// The files with `#pragma once`.
    read_once: FxHashSet<usize>,
    conditionals: Vec<Conditional>,
    macros: FxHashMap<&'a str, Rc<Macro<'a>>>,
    /// What glslang has answered about its own macros.
    predefined: FxHashMap<&'a str, bool>,
    /// A macro is not expanded within itself.
    expanding: FxHashSet<&'a str>,
    output: Output<'a>,
    bytes_read: usize,
    includes: usize,
    /// The tokens that macros have taken or given.
    spent: usize,
}

impl<'a> Preprocessor<'a, '_> {
    fn run(&mut self, file: &File) -> Result<()> {
        self.open(file)?;
        let mut input = Input::default();
        while let Some(token) = self.next_expanded(&mut input)? {
            self.output.add_token(token)?;
        }
        let unclosed = self.conditionals.last();
        unclosed.map_or(Ok(()), |open| Err(invalid("this `#if` has no `#endif`").at(open.span)))
    }

    /// Goes on in another file, and gives the one that was being read.
    fn open(&mut self, file: &File) -> Result<OpenFile<'a>> {
        self.bytes_read += file.text.len();
        if self.bytes_read > MAX_SOURCE_BYTES {
            let limit = MAX_SOURCE_BYTES >> 20;
            return Err(exceeded(format!("the source is larger than {limit} MiB")));
        }
        Ok(std::mem::replace(&mut self.file, OpenFile::new(file, self.arena)))
    }

    /// The next token of the files, after following any directives before it.
    fn next_in_source(&mut self) -> Result<Option<Token<'a>>> {
        loop {
            let starts_line = std::mem::take(&mut self.file.is_at_line_start);
            match self.file.lexer.token()? {
                Some(hash) if starts_line && hash.text == "#" => {
                    if let Some(keyword) = self.file.lexer.token()? {
                        self.directive(keyword).map_err(|error| error.at(keyword.span))?;
                    }
                }
                Some(token) if self.is_active() => return Ok(Some(token)),
                Some(_) => {}
                None if self.file.lexer.next_line() => self.file.is_at_line_start = true,
                None => match self.includers.pop() {
                    Some(includer) => self.file = includer,
                    None => return Ok(None),
                },
            }
        }
    }
}
