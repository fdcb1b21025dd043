//! Changes to a source, and the way back from places in the changed text to the user's.

use std::ops::Range;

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
}
