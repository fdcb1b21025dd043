//! Flat slot numbers for targets that have no bind groups.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use ir_core::{Binding, Diagnostic};

/// The bindings in one of a target's tables of slots.
#[derive(Clone, Debug, Default)]
pub struct Numbering {
    /// How many slots each binding takes, and the first of them if the caller has chosen it.
    wanted: BTreeMap<Binding, (u32, Option<u32>)>,
    /// The slots that the caller has chosen.
    reserved: BTreeSet<u32>,
    /// After `assign`, each binding's first slot.
    slots: BTreeMap<Binding, u32>,
    /// The first slot above the bindings that were numbered here.
    end: u32,
}

impl Numbering {
    /// Asks for this many slots in a row, from `chosen` on if that is given.
    pub fn add(&mut self, binding: Binding, slots: u32, chosen: Option<u32>) {
        let (taken, first) = self.wanted.entry(binding).or_default();
        (*taken, *first) = (slots.max(*taken), chosen.or(*first));
        if let Some(first) = chosen {
            self.reserved.extend((first..=u32::MAX).take(slots as usize));
        }
    }

    /// Keeps a slot for something that has no binding.
    pub fn reserve(&mut self, chosen: Option<u32>) {
        self.reserved.extend(chosen);
    }

    /// The first of this many free slots in a row, from `start` on.
    fn free_run(&self, mut start: u32, slots: u32) -> u32 {
        while let Some(taken) = self.reserved.range(start..start.saturating_add(slots)).last() {
            start = taken + 1;
        }
        start
    }

    /// Numbers the bindings in order. Each takes its own number if that is free, so group 0 keeps
    /// its numbers; if the last would not be below `limit`, all are packed from zero instead. Chosen
    /// slots may go on to `spare` above the limit.
    pub fn assign(&mut self, what: &str, limit: u32, spare: u32) -> Result<(), Diagnostic> {
        let too_few = |count| {
            Diagnostic::error("unsupported", format!("the target has only {count} {what} slots"))
        };
        if self.reserved.last().is_some_and(|&last| last >= limit + spare) {
            return Err(too_few(limit + spare));
        }
        for keep_numbers in [true, false] {
            let mut end = 0u32;
            let place = |(&at, &(slots, chosen)): (&Binding, &(u32, Option<u32>))| {
                let slot = chosen.unwrap_or_else(|| {
                    let start = if keep_numbers { end.max(at.binding) } else { end };
                    let slot = self.free_run(start, slots);
                    end = slot.saturating_add(slots);
                    slot
                });
                (at, slot)
            };
            let slots = self.wanted.iter().map(place).collect();
            if end <= limit {
                (self.slots, self.end) = (slots, end);
                return Ok(());
            }
        }
        Err(too_few(limit))
    }

    /// After `assign`, takes the next free slot.
    pub fn take_next(&mut self) -> u32 {
        self.end = self.free_run(self.end, 1) + 1;
        self.end - 1
    }

    /// After `assign`, the first slot of a binding.
    pub fn slot(&self, binding: Binding) -> Option<u32> {
        self.slots.get(&binding).copied()
    }

    /// One line of comment per binding.
    pub fn list(&self, what: &str, text: &mut String) {
        for (Binding { group, binding }, slot) in &self.slots {
            _ = writeln!(text, "// @group({group}) @binding({binding}): {what} {slot}");
        }
    }
}
