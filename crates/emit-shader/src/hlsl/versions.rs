//! The shader models, by what each adds.

use std::collections::BTreeMap;
use std::fmt::Display;

use ir_core::{Diagnostic, Span};

use super::HlslWriter;
use crate::common::Feature;
use crate::{Result, Version};

pub const FIRST: Version = (5, 1);
/// Few devices have a later one, so that is written only on request.
const LAST_UNASKED: Version = (6, 6);

pub fn known(version: Version) -> Result<Version> {
    if version == FIRST || ((6, 0)..=(6, 8)).contains(&version) {
        return Ok(version);
    }
    let message = format!("Reglet does not write shader model {}.{}", version.0, version.1);
    Err(Diagnostic::error("unsupported", message))
}

fn first_with(feature: Feature) -> Option<Version> {
    use Feature::*;
    Some(match feature {
        Subgroup | SubgroupBarrier | Int64 => (6, 0),
        Multiview | Barycentrics | PerVertex => (6, 1),
        Float16 | Int16 => (6, 2),
        RayQuery => (6, 5),
        Int64AtomicMinMax | Int64Atomics | TextureInt64Atomics => (6, 6),
        Float32Atomics | DrawIndex | Volatile => return None,
        _ => FIRST,
    })
}

impl HlslWriter<'_> {
    pub(super) fn allow(&mut self, features: &BTreeMap<Feature, Span>) -> Result<()> {
        let mut needs: Vec<_> =
            features.iter().map(|(&it, &span)| (first_with(it), it, span)).collect();
        // The version that a message names must be enough for all.
        needs.sort_by_key(|&(first, ..)| std::cmp::Reverse(first.unwrap_or((u8::MAX, 0))));
        for (first, feature, span) in needs {
            self.span = span;
            let what = format!("`{}`", feature.name());
            self.needs(first.ok_or_else(|| self.unsayable(&what))?, what)?;
        }
        Ok(())
    }

    pub(super) fn needs(&mut self, first: Version, what: impl Display) -> Result<()> {
        let ((major, minor), (needed_major, needed_minor)) =
            (self.language.asked.unwrap_or(LAST_UNASKED), first);
        if first > (major, minor) {
            let needed = format!("{needed_major}.{needed_minor}");
            let message =
                format!("shader model {major}.{minor} lacks {what}: the shader needs {needed}");
            let help = format!("ask for it with `--shader-model {needed}`");
            return Err(Diagnostic::error("unsupported", message).with_help(help).at(self.span));
        }
        self.language.lowest = self.language.lowest.max(first);
        Ok(())
    }
}
