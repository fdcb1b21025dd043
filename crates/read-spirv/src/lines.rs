//! The source lines that `OpLine` names, and the texts that `OpSource` carries.

use ir_core::Span;
use rustc_hash::FxHashMap;
use spirv::Op;

use crate::binary::{self, Id, Instruction};

/// A source file that a module carries, as `glslangValidator -g` writes it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceFile {
    /// Its name when it was compiled.
    pub name: String,
    /// Its contents.
    pub text: String,
    /// The offset that spans give to its first byte.
    pub start: usize,
    id: Id,
}

/// The files that the spans of a module point into. A malformed module has none.
pub fn source_files(bytes: &[u8]) -> Vec<SourceFile> {
    let words = binary::words(bytes).unwrap_or_default();
    files_of(&binary::instructions(&words).unwrap_or_default())
}

fn files_of(instructions: &[Instruction<'_>]) -> Vec<SourceFile> {
    let (mut names, mut files) = (FxHashMap::default(), Vec::<SourceFile>::new());
    for inst in instructions.iter().take_while(|inst| !inst.op.is_type()) {
        let string = |at| inst.string(at).map(|(text, _)| text).unwrap_or_default();
        match (inst.op, inst.operands, files.last_mut()) {
            (Op::String, &[id, ..], _) => _ = names.insert(id, string(1)),
            (Op::Source, &[_, _, id, _, ..], _) if let Some(name) = names.remove(&id) => {
                files.push(SourceFile { name, text: string(3), start: 0, id });
            }
            (Op::SourceContinued, _, Some(file)) => file.text += &string(0),
            _ => {}
        }
    }
    let mut start = 0;
    files.retain_mut(|file| {
        // For SPIR-V 1.0, glslang puts its options before the text.
        if file.text.starts_with("// OpModuleProcessed")
            && let Some((_, text)) = file.text.split_once("#line 1\n")
        {
            file.text = text.into();
        }
        file.start = start;
        start += file.text.len() + 1;
        // After a `#line`, a number no longer says which line is meant.
        !file.text.contains("#line")
    });
    files
}

/// The place of each line of each file that the module carries.
pub(crate) fn carried(instructions: &[Instruction<'_>]) -> impl Fn(Id, u32) -> Span + use<> {
    let lines = |file: SourceFile| {
        let mut end = file.start;
        let spans = file.text.split_inclusive('\n').map(|line| {
            end += line.len();
            let start = end - line.trim_start().len();
            Span::new(start, start + line.trim().len())
        });
        (file.id, spans.collect())
    };
    let files: FxHashMap<Id, Vec<Span>> = files_of(instructions).into_iter().map(lines).collect();
    move |file, line| {
        let span = files.get(&file).and_then(|lines| lines.get((line as usize).checked_sub(1)?));
        span.copied().unwrap_or_default()
    }
}

/// Takes each `OpLine` out, and gives its place to the instructions that it covers.
pub(crate) fn apply(instructions: &mut Vec<Instruction<'_>>, place: impl Fn(Id, u32) -> Span) {
    let (mut span, mut kept) = (Span::NONE, 0);
    instructions.retain_mut(|inst| {
        match (inst.op, inst.operands) {
            (Op::Line, &[file, line, ..]) => span = place(file, line),
            (Op::Line | Op::NoLine, _) => span = Span::NONE,
            _ => {
                (inst.span, inst.number) = (span, kept);
                kept += 1;
                // A line ends with its block, but a block with none is best shown by the last.
                if inst.op == Op::FunctionEnd {
                    span = Span::NONE;
                }
                return true;
            }
        }
        false
    });
}
