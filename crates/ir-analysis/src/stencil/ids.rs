//! Handles for the parts of a [`Kernel`](super::Kernel).

use std::iter::Map;
use std::ops::Range;

use cranelift_entity::{EntityRef, entity_impl};

/// A field of a kernel.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldId(u32);
entity_impl!(FieldId, "field");

/// An interval of a kernel. They are ordered as in the program.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct IntervalId(u32);
entity_impl!(IntervalId, "interval");

/// A stage of a kernel. They are ordered as in the program.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StageId(u32);
entity_impl!(StageId, "stage");

/// Consecutive stages.
pub type Stages = IdRange<StageId>;

/// Consecutive intervals.
pub type Intervals = IdRange<IntervalId>;

/// Consecutive handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdRange<Id> {
    /// The first.
    pub start: Id,
    /// The one after the last.
    pub end: Id,
}

impl<Id: EntityRef> IdRange<Id> {
    /// One handle.
    pub fn single(id: Id) -> Self {
        Self::inclusive(id, id)
    }

    /// Both handles, and all between them.
    pub fn inclusive(first: Id, last: Id) -> Self {
        Self { start: first, end: Id::new(last.index() + 1) }
    }

    /// The same range, going on to the end of a later one.
    pub fn through(self, later: Self) -> Self {
        Self { end: later.end, ..self }
    }

    /// How many there are.
    pub fn len(self) -> usize {
        self.indices().len()
    }

    /// Whether there is none.
    pub fn is_empty(self) -> bool {
        self.indices().is_empty()
    }

    /// Whether it holds a handle.
    pub fn contains(self, id: Id) -> bool {
        self.indices().contains(&id.index())
    }

    /// The last handle of a range that is not empty.
    pub fn last(self) -> Id {
        Id::new(self.end.index() - 1)
    }

    /// How many come before one of its handles.
    pub fn position(self, id: Id) -> usize {
        id.index() - self.start.index()
    }

    /// Each handle in order.
    pub fn iter(self) -> <Self as IntoIterator>::IntoIter {
        self.into_iter()
    }

    pub(super) fn indices(self) -> Range<usize> {
        self.start.index()..self.end.index()
    }
}

impl<Id: EntityRef> IntoIterator for IdRange<Id> {
    type Item = Id;
    type IntoIter = Map<Range<usize>, fn(usize) -> Id>;

    fn into_iter(self) -> Self::IntoIter {
        self.indices().map(Id::new)
    }
}
