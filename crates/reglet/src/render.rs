//! Showing a diagnostic with the source that it points at.

use std::ops::Range;

use codespan_reporting::diagnostic::{self as report, Label};
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term::{self, Chars, Config, termcolor};
use ir_core::{Diagnostic, Severity};

use crate::Source;
use crate::preprocessor::TextFile;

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

    /// The files that spans point into, in the order of their offsets.
    fn files(&self) -> Vec<TextFile> {
        let own =
            TextFile { name: self.name().into(), path: None, text: self.text().into(), start: 0 };
        let files = [own].into_iter().chain(self.other_files.iter().cloned());
        #[cfg(feature = "spirv")]
        let files = files.chain(read_spirv::source_files(self.binary()).into_iter().map(|file| {
            TextFile { name: file.name, path: None, text: file.text.into(), start: file.start }
        }));
        files.collect()
    }

    fn render_all(&self, diagnostic: &Diagnostic, buffer: fn() -> termcolor::Buffer) -> String {
        let has_place = diagnostic.all().any(|each| each.span.range().is_some());
        let (files, mut all) =
            (if has_place { self.files() } else { Vec::new() }, diagnostic.all());
        let first = all.by_ref().take(MOST_SHOWN);
        let mut shown: Vec<String> =
            first.map(|each| self.render_one(each, &files, buffer())).collect();
        if let more @ 1.. = all.count() {
            shown.push(format!("... and {more} more"));
        }
        shown.join("\n\n")
    }

    fn render_one(
        &self,
        diagnostic: &Diagnostic,
        files: &[TextFile],
        mut buffer: termcolor::Buffer,
    ) -> String {
        let severity = match diagnostic.severity {
            Severity::Note => report::Severity::Note,
            Severity::Warning => report::Severity::Warning,
            _ => report::Severity::Error,
        };
        let mut shown = report::Diagnostic::new(severity).with_code(diagnostic.code);
        let place = place(diagnostic, files);
        let (name, text) = place.as_ref().map_or(("", ""), |(file, _)| (&file.name, &file.text));
        // The user's source cannot show what a pass has done to it.
        let needs_ir = place.is_none() || diagnostic.code == pipeline::PASS_BROKE_IR;
        let excerpt = diagnostic.excerpt().filter(|_| needs_ir);
        shown.notes.extend(excerpt.map(|excerpt| format!("in the IR:\n{excerpt}")));
        shown.notes.extend(diagnostic.help.iter().map(|help| format!("help: {help}")));
        shown.message = diagnostic.message.clone();
        match place {
            None => shown.message += &format!("\n --> {}", self.name()),
            Some((_, place)) => {
                let before = &text[..place.start];
                let line_start = before.rfind('\n').map_or(0, |at| at + 1);
                let line = text[line_start..].lines().next().unwrap_or_default();
                if line.len() <= LONGEST_SHOWN_LINE {
                    shown.labels.push(Label::primary((), place));
                } else {
                    let (row, column) =
                        (before.matches('\n').count(), before[line_start..].chars().count());
                    shown.message += &format!("\n --> {}:{}:{}", name, row + 1, column + 1);
                }
            }
        }
        let config = Config { chars: Chars::ascii(), ..Config::default() };
        match term::emit_to_write_style(&mut buffer, &config, &SimpleFile::new(name, text), &shown)
        {
            Ok(()) => String::from_utf8_lossy(buffer.as_slice()).trim_end().into(),
            Err(_) => format!("{}: {diagnostic}", self.name()),
        }
    }
}

/// The span's file, and the part of the span's first line or of the file's last that can be underlined.
fn place<'a>(
    diagnostic: &Diagnostic,
    files: &'a [TextFile],
) -> Option<(&'a TextFile, Range<usize>)> {
    let span = diagnostic.span.range()?;
    let file = files.iter().rfind(|file| file.start <= span.start && !file.text.is_empty())?;
    let [start, end] =
        [span.start, span.end].map(|at| file.text.floor_char_boundary(at - file.start));
    let line_end = file.text[start..].find('\n').map_or(file.text.len(), |at| start + at);
    Some((file, start..end.min(line_end)))
}
