//! Following the caller's map from bindings to slots.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ir_core::{Binding, Diagnostic, Global, Module, Target};
use ir_reflect::{Bindable, HostInput, Place, Reflection, Resource, Slot, Table};
use rustc_hash::FxHashMap;

use crate::reflection::{Origins, is_sampler};

/// What the map leaves for a writer to do.
#[derive(Default)]
#[cfg_attr(not(any(feature = "msl", feature = "hlsl", feature = "glsl")), expect(dead_code))]
pub struct Chosen {
    pub slots: BTreeMap<Global, u32>,
    pub immediates: Option<Place>,
    pub host_buffer: Option<Place>,
}

/// Moves the module's bindings where the target has groups, and otherwise gives the chosen slots.
/// A warning of where a sampler has moved goes if the map moves it on.
pub fn apply(
    module: &mut Cow<'_, Module>,
    origins: &Origins<'_>,
    target: Target,
    map: &[(Bindable, Place)],
    notes: &mut Vec<Diagnostic>,
) -> Result<Chosen, Diagnostic> {
    let has_groups = !matches!(target, Target::Msl | Target::Glsl);
    if let Some((what, place)) = map.iter().find(|(_, place)| place.group.is_some() != has_groups) {
        let form = if has_groups { "GROUP:INDEX" } else { "a single number" };
        let message =
            format!("`{what}={place}` does not fit {target} output, where a slot is {form}");
        return Err(Diagnostic::error("bad-binding", message));
    }
    let map: FxHashMap<Bindable, Place> = map.iter().copied().collect();
    let find = |what| map.get(&what).copied();
    let host_buffer = if has_groups { Bindable::BuiltinValues } else { Bindable::BufferSizes };
    let (immediates, host_buffer) = (find(Bindable::Immediates), find(host_buffer));
    let (mut slots, mut moved_again) = (BTreeMap::new(), Vec::new());
    for global in module.globals.keys().filter(|_| !map.is_empty()) {
        let Some(at) = origins.binding(module, global) else { continue };
        // A sampler that had to leave its texture's binding must not follow the texture now.
        let has_moved = module.globals[global].binding != Some(at);
        let stays_apart = has_groups && has_moved;
        let as_sampler = find(Bindable::Sampler(at)).filter(|_| is_sampler(module, global));
        let place = as_sampler.or(find(Bindable::Resource(at)).filter(|_| !stays_apart));
        moved_again.extend(has_moved.then_some(place.is_some()));
        match place {
            Some(Place { group: Some(group), index }) => {
                module.to_mut().globals[global].binding = Some(Binding { group, binding: index });
            }
            Some(Place { index, .. }) => _ = slots.insert(global, index),
            None => {}
        }
    }
    // The pass warns in the order of the globals.
    let mut moved_again = moved_again.into_iter();
    notes.retain(|note| note.code != "sampler-moved" || moved_again.next() != Some(true));
    Ok(Chosen { slots, immediates, host_buffer })
}

/// Refuses an entry point with two things in one slot, unless the input had them at one binding.
pub fn check_apart(reflection: &Reflection) -> Result<(), Diagnostic> {
    for entry in &reflection.entry_points {
        let own = entry.resources.iter().flat_map(|resource| {
            resource.slots.iter().map(move |&slot| (slot, span(resource, slot), Some(resource)))
        });
        let added =
            entry.host_inputs.iter().filter_map(HostInput::slot).map(|slot| (slot, 1, None));
        let mut taken: Vec<_> = own.chain(added).collect();
        taken.sort_by_key(|&(slot, count, _)| (slot, count));
        for pair in taken.windows(2) {
            let [(first, count, owner), (second, _, other)] = [pair[0], pair[1]];
            let overlaps = (first.table, first.group) == (second.table, second.group)
                && second.index - first.index < count;
            let may_share = reflection.target.capabilities().has_aliased_bindings
                && owner.zip(other).is_some_and(|(a, b)| a.binding == b.binding);
            if overlaps && !may_share {
                let (name, owner, other) = (&entry.source_name, label(owner), label(other));
                let message = format!("in `{name}`, {owner} and {other} would both be at {second}");
                return Err(Diagnostic::error("bad-binding", message)
                    .with_help("give one of them another slot with `--bind`"));
            }
        }
    }
    Ok(())
}

/// How many slots a resource takes from this one on. Only in HLSL has an array one for each element.
fn span(resource: &Resource, slot: Slot) -> u32 {
    match (slot.table, &resource.count) {
        (Table::B | Table::T | Table::U | Table::SamplerIndex, Some(count)) => {
            count.value.unwrap_or(u32::MAX)
        }
        _ => 1,
    }
}

fn label(resource: Option<&Resource>) -> String {
    let Some(resource) = resource else { return "what the host supplies".into() };
    let Some(at) = resource.binding else { return "the immediate data".into() };
    let bound = match resource.kind {
        ir_reflect::ResourceKind::Sampler { .. } => Bindable::Sampler(at),
        _ => Bindable::Resource(at),
    };
    resource.name.as_ref().map_or(bound.to_string(), |name| format!("`{name}` ({bound})"))
}
