//! Showing a diagnostic with the source that it points at.

use std::ops::Range;

use codespan_reporting::diagnostic::{self as report, Label};
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term::{self, Chars, Config, termcolor};
use ir_core::{Diagnostic, Severity};

use crate::Source;

/// Longer lines are named but not shown.
const LONGEST_SHOWN_LINE: usize = 500;

/// After so many errors at once, the rest are only counted.
const MOST_SHOWN: usize = 100;

impl Source {
    /// A diagnostic as the command shows it: the file, the line, the cause and a way out. Errors
    /// that were found together with it follow. One with no place here shows its line of IR.
    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        self.render_all(diagnostic, termcolor::Buffer::no_color)
    }

    /// As [`Self::render`], with the colours of a terminal.
    pub fn render_colored(&self, diagnostic: &Diagnostic) -> String {
        self.render_all(diagnostic, termcolor::Buffer::ansi)
    }

    /// The span's first line, or the part of the text's last line, that can be underlined.
    fn place(&self, diagnostic: &Diagnostic) -> Option<Range<usize>> {
        let (text, span) = (self.text(), diagnostic.span.range()?);
        let start = text.floor_char_boundary(span.start);
        let line_end = text[start..].find('\n').map_or(text.len(), |at| start + at);
        (!text.is_empty()).then(|| start..text.floor_char_boundary(span.end).min(line_end))
    }

    fn render_all(&self, diagnostic: &Diagnostic, buffer: fn() -> termcolor::Buffer) -> String {
        let (file, mut all) = (SimpleFile::new(self.name(), self.text()), diagnostic.all());
        let first = all.by_ref().take(MOST_SHOWN);
        let mut shown: Vec<String> =
            first.map(|each| self.render_one(each, &file, buffer())).collect();
        if let more @ 1.. = all.count() {
            shown.push(format!("... and {more} more"));
        }
        shown.join("\n\n")
    }

    fn render_one(
        &self,
        diagnostic: &Diagnostic,
        file: &SimpleFile<&str, &str>,
        mut buffer: termcolor::Buffer,
    ) -> String {
        let severity = match diagnostic.severity {
            Severity::Note => report::Severity::Note,
            Severity::Warning => report::Severity::Warning,
            _ => report::Severity::Error,
        };
        let mut shown = report::Diagnostic::new(severity).with_code(diagnostic.code);
        let place = self.place(diagnostic);
        // The user's source cannot show what a pass has done to it.
        let needs_ir = place.is_none() || diagnostic.code == pipeline::PASS_BROKE_IR;
        let excerpt = diagnostic.excerpt().filter(|_| needs_ir);
        shown.notes.extend(excerpt.map(|excerpt| format!("in the IR:\n{excerpt}")));
        shown.notes.extend(diagnostic.help.iter().map(|help| format!("help: {help}")));
        shown.message = diagnostic.message.clone();
        match place {
            None => shown.message += &format!("\n --> {}", self.name()),
            Some(place) => {
                let before = &self.text()[..place.start];
                let line_start = before.rfind('\n').map_or(0, |at| at + 1);
                let line = self.text()[line_start..].lines().next().unwrap_or_default();
                if line.len() <= LONGEST_SHOWN_LINE {
                    shown.labels.push(Label::primary((), place));
                } else {
                    let (row, column) =
                        (before.matches('\n').count(), before[line_start..].chars().count());
                    shown.message += &format!("\n --> {}:{}:{}", self.name(), row + 1, column + 1);
                }
            }
        }
        let config = Config { chars: Chars::ascii(), ..Config::default() };
        match term::emit_to_write_style(&mut buffer, &config, file, &shown) {
            Ok(()) => String::from_utf8_lossy(buffer.as_slice()).trim_end().into(),
            Err(_) => format!("{}: {diagnostic}", self.name()),
        }
    }
}
