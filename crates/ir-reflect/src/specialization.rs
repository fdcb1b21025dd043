//! The ids by which a host sets specialization constants.

use std::collections::BTreeSet;

use ir_core::{Init, Module, Override, SecondaryMap};

/// The id of each override that the host can set: its own, or else the lowest free one.
///
/// One that is computed from others has none, and neither has a constant with no name and no id.
pub fn specialization_ids(module: &Module) -> SecondaryMap<Override, Option<u32>> {
    let taken: BTreeSet<u32> = module.overrides.values().filter_map(|data| data.id).collect();
    let (mut free, mut ids) = ((0..).filter(|id| !taken.contains(id)), SecondaryMap::new());
    // Those with a default are numbered first.
    for has_default in [true, false] {
        for (which, data) in module.overrides.iter() {
            let is_settable = match data.init {
                Some(Init::Const(_)) => data.name.is_some() || data.id.is_some(),
                init => init.is_none(),
            };
            if is_settable && data.init.is_some() == has_default {
                ids[which] = data.id.or_else(|| free.next());
            }
        }
    }
    ids
}
