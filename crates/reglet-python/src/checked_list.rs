//! Remembers an index list that has passed a kernel's dry run.
//!
//! A time loop passes the same list again and again, and comparing it with a copy is several times
//! quicker than following each entry. A plan fixes all else that the dry run depends on.

use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
struct Memory {
    passed: Option<Vec<u8>>,
    /// Where the list of the last dry run lay.
    latest: usize,
}

#[derive(Default)]
pub(crate) struct CheckedList(Mutex<Memory>);

impl CheckedList {
    pub fn holds(&self, entries: &[u8]) -> bool {
        self.memory().passed.as_deref() == Some(entries)
    }

    /// Only a list that comes twice in a row is likely to repay its copy.
    pub fn note(&self, entries: &[u8]) {
        let (mut memory, address) = (self.memory(), entries.as_ptr().addr());
        if std::mem::replace(&mut memory.latest, address) == address {
            memory.passed = Some(entries.to_vec());
        }
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
