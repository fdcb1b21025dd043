//! Flat slot numbers for targets that have no bind groups.

use std::collections::BTreeMap;
use std::fmt::Write;

use ir_core::Diagnostic;
use naga::{ArraySize, GlobalVariable, ImageClass, ResourceBinding, TypeInner};

use crate::error::Result;

/// What is bound, with arrays of bindings looked through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Buffer,
    Texture,
    ExternalTexture,
    Sampler { comparison: bool },
}

/// The kind of a resource, and how many there are at its binding, if that is known.
pub(super) fn describe(module: &naga::Module, global: &GlobalVariable) -> (Kind, Option<u32>) {
    let (ty, count) = match module.types[global.ty].inner {
        TypeInner::BindingArray { base, size: ArraySize::Constant(count) } => {
            (base, Some(count.get()))
        }
        TypeInner::BindingArray { base, .. } => (base, None),
        _ => (global.ty, Some(1)),
    };
    let kind = match module.types[ty].inner {
        TypeInner::Image { class: ImageClass::External, .. } => Kind::ExternalTexture,
        TypeInner::Image { .. } => Kind::Texture,
        TypeInner::Sampler { comparison } => Kind::Sampler { comparison },
        _ => Kind::Buffer,
    };
    (kind, count)
}

/// The bindings in one of a target's tables of slots.
#[derive(Default)]
pub(super) struct Table {
    /// How many slots each binding takes, and after `assign` its first slot.
    slots: BTreeMap<ResourceBinding, u32>,
    /// The first slot above all bindings.
    pub end: u32,
}

impl Table {
    pub fn add(&mut self, binding: ResourceBinding, slots: u32) {
        let taken = self.slots.entry(binding).or_default();
        *taken = slots.max(*taken);
    }

    /// Numbers the bindings in order. Each takes its own number if that is free, so group 0 keeps
    /// its numbers; if the last would not be below `limit`, all are packed from zero instead.
    pub fn assign(&mut self, what: &str, limit: u32) -> Result<()> {
        for keep_numbers in [true, false] {
            let mut end = 0u32;
            let place = |(&at, &slots): (&ResourceBinding, &u32)| {
                let slot = if keep_numbers { end.max(at.binding) } else { end };
                end = slot.saturating_add(slots);
                (at, slot)
            };
            let slots = self.slots.iter().map(place).collect();
            if end <= limit {
                (self.slots, self.end) = (slots, end);
                return Ok(());
            }
        }
        Err(Diagnostic::error("unsupported", format!("the target has only {limit} {what} slots")))
    }

    pub fn slot(&self, binding: ResourceBinding) -> Option<u8> {
        self.slots.get(&binding).map(|&slot| slot as u8)
    }

    /// One line of comment per binding.
    pub fn list(&self, what: &str, text: &mut String) {
        for (ResourceBinding { group, binding }, slot) in &self.slots {
            _ = writeln!(text, "// @group({group}) @binding({binding}): {what} {slot}");
        }
    }
}
