//! A module's text with the line of everything in it, to show an error where there is no source.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Write, from_fn};

use rustc_hash::FxHashMap;

use crate::{External, Func, Global, Inst, Module, Override};

/// How many characters of a line are shown. A constant table can make one as long as it likes.
const LONGEST_LINE: usize = 200;

/// Something that has a line in a module's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Site {
    /// The declaration of an override.
    Override(Override),
    /// The declaration of a global.
    Global(Global),
    /// The declaration of an external function.
    External(External),
    /// The header of a function.
    Func(Func),
    /// An instruction.
    Inst(Func, Inst),
}

/// Where the printer tells what it is about to write.
pub(super) type Mark<'a> = &'a dyn Fn(Site);

/// A module as it prints, line by line.
#[derive(Clone, Debug)]
pub struct Listing {
    lines: Vec<String>,
    line_of: FxHashMap<Site, usize>,
}

/// Collects text, and counts its lines as they come.
struct LineCounter<'a> {
    text: String,
    line: &'a Cell<usize>,
}

impl Write for LineCounter<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.line.set(self.line.get() + text.matches('\n').count());
        self.text.write_str(text)
    }
}

impl Listing {
    /// Prints a module, which need not be valid, so long as no region stands in two places.
    pub fn of(module: &Module) -> Self {
        let (line, line_of) = (Cell::new(0), RefCell::new(FxHashMap::default()));
        let mark = |site| _ = line_of.borrow_mut().insert(site, line.get());
        let mut counter = LineCounter { text: String::new(), line: &line };
        // Writing to a string cannot fail.
        _ = write!(counter, "{}", from_fn(|f| super::write_module(f, module, &mark)));
        let shorten = |line: &str| match line.char_indices().nth(LONGEST_LINE) {
            Some((end, _)) => format!("{}...", &line[..end]),
            None => line.into(),
        };
        Self { lines: counter.text.split('\n').map(shorten).collect(), line_of: line_of.take() }
    }

    /// The numbered line of a site, underlined, after the header of its function. A `yield` that
    /// the text leaves out has none.
    pub fn excerpt(&self, site: Site) -> Option<String> {
        let line = *self.line_of.get(&site)?;
        let width = (line + 1).to_string().len();
        let numbered = |line: usize| format!("{:width$} | {}\n", line + 1, self.lines[line]);
        let mut excerpt = String::new();
        if let Site::Inst(func, _) = site {
            let header = *self.line_of.get(&Site::Func(func))?;
            excerpt += &numbered(header);
            if line > header + 1 {
                excerpt += &format!("{:width$} | ...\n", "");
            }
        }
        let code = self.lines[line].trim_start();
        let (indent, length) = (self.lines[line].len() - code.len(), code.chars().count());
        Some(format!(
            "{excerpt}{}{:width$} | {:indent$}{}",
            numbered(line),
            "",
            "",
            "^".repeat(length)
        ))
    }
}
