//! Changes to a source, and the way back from places in the changed text to the user's.

use std::ops::Range;

use naga::{Arena, Block, Function, Module, Span};

use super::mend::blocks_of;

/// Replacements of ranges that do not overlap, in the order of the source.
#[derive(Default)]
pub(super) struct Edits {
    edits: Vec<Edit>,
}

struct Edit {
    old: Range<usize>,
    new: Range<usize>,
    text: String,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// Replaces `old`, unless it starts before the end of the last replacement.
    pub fn replace(&mut self, old: Range<usize>, text: impl Into<String>) {
        let (old_end, new_end) =
            self.edits.last().map_or((0, 0), |last| (last.old.end, last.new.end));
        if let Some(gap) = old.start.checked_sub(old_end) {
            let (text, start) = (text.into(), new_end + gap);
            self.edits.push(Edit { old, new: start..start + text.len(), text });
        }
    }

    pub fn apply(&self, source: &str) -> String {
        let (mut text, mut copied) = (String::with_capacity(source.len()), 0);
        for edit in &self.edits {
            text.extend([&source[copied..edit.old.start], &edit.text]);
            copied = edit.old.end;
        }
        text + &source[copied..]
    }

    /// The user's text for a range of the changed text. Part of a replacement stands for all that it replaced.
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        let locate = |at: usize, is_end: bool| {
            let begun =
                self.edits.partition_point(|edit| edit.new.start + usize::from(is_end) <= at);
            match self.edits[..begun].last() {
                None => at,
                Some(edit) if at >= edit.new.end => edit.old.end + (at - edit.new.end),
                Some(edit) if is_end => edit.old.end,
                Some(edit) => edit.old.start,
            }
        };
        let start = locate(range.start, false);
        start..locate(range.end, true).max(start)
    }

    /// Points every span of a module that was parsed from the changed text into the user's.
    pub fn restore_spans(&self, module: &mut Module) {
        let types = module.types.take();
        for (handle, ty) in types.iter() {
            module.types.insert(ty.clone(), self.span(types.get_span(handle)));
        }
        self.restore_arena(&mut module.constants);
        self.restore_arena(&mut module.overrides);
        self.restore_arena(&mut module.global_variables);
        self.restore_arena(&mut module.global_expressions);
        self.restore_arena(&mut module.functions);
        module.functions.iter_mut().for_each(|(_, function)| self.restore_function(function));
        module.entry_points.iter_mut().for_each(|entry| self.restore_function(&mut entry.function));
    }

    fn restore_function(&self, function: &mut Function) {
        self.restore_arena(&mut function.local_variables);
        self.restore_arena(&mut function.expressions);
        self.restore_block(&mut function.body);
    }

    fn restore_block(&self, block: &mut Block) {
        for (statement, span) in block.span_iter_mut() {
            if let Some(span) = span {
                *span = self.span(*span);
            }
            blocks_of(statement).for_each(|inner| self.restore_block(inner));
        }
    }

    /// An arena's spans cannot be set, so it is filled again in the same order.
    fn restore_arena<T>(&self, arena: &mut Arena<T>) {
        for (_, item, span) in arena.take().drain() {
            arena.append(item, self.span(span));
        }
    }

    fn span(&self, span: Span) -> Span {
        span.to_range().map_or(span, |range| self.original(range).into())
    }
}
