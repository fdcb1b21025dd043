//! Whether one outcome refines another: every defined byte stays, and the rest may be anything.

use ir_core::{Scalar, Stage, Types};
use ir_interp::for_each_leaf;

use crate::run::{
    Buffer, ByteState, Call, DeviceBytes, ExternalEvent, Outcome, TexelAddress, Texels,
};

/// The first way in which `after` is not allowed where `before` was right, naming the buffer, the
/// byte and the member. `types` are those of the module that the call was made for.
pub fn difference(call: &Call, types: &Types, before: &Outcome, after: &Outcome) -> Option<String> {
    if before.discarded != after.discarded {
        return Some(format!(
            "the fragment is {} discarded",
            if after.discarded { "now" } else { "no longer" }
        ));
    }
    if let Some(how) = event_difference(&before.external_events, &after.external_events) {
        return Some(how);
    }
    // Threads of a shader share buffers, so even writing a byte's own value back is a race.
    let may_write_back = call.stage == Some(Stage::Kernel);
    for (index, (old, new)) in before.buffers.iter().zip(&after.buffers).enumerate() {
        let differs = |byte| Some((byte, byte_difference(old, new, byte, may_write_back)?));
        if old != new
            && let Some((byte, how)) = (0..old.bytes().len()).find_map(differs)
        {
            let (name, place) = (&call.memories[index].name, call.name_byte(types, index, byte));
            return Some(format!("byte {byte} of buffer `{name}` ({place}) {how}"));
        }
    }
    texel_difference(&before.texels, &after.texels)
        .or_else(|| device_difference(&before.device_bytes, &after.device_bytes))
        .or_else(|| result_difference(call, types, before, after))
}

fn device_difference(before: &DeviceBytes, after: &DeviceBytes) -> Option<String> {
    before.keys().chain(after.keys()).find_map(|address| {
        let how = match (before.get(address), after.get(address)) {
            (Some(old), Some(new)) => {
                scalar_difference(Scalar::U8, old.map(u64::from), new.map(u64::from))?
            }
            (Some(old), None) => old.map(|_| "is no longer written".into())?,
            (None, _) => "was left alone and is now written".into(),
        };
        Some(format!("the byte at device address {address:#x} {how}"))
    })
}

fn texel_difference(before: &Texels, after: &Texels) -> Option<String> {
    before.keys().chain(after.keys()).find_map(|address| {
        let how = match (before.get(address), after.get(address)) {
            (Some(old), Some(new)) => (0..4).find_map(|index| {
                let how = scalar_difference(old.scalar, old.channels[index], new.channels[index])?;
                Some(format!("has a channel {index} that {how}"))
            })?,
            (Some(_), None) => "is no longer written".into(),
            (None, _) => "was left alone and is now written".into(),
        };
        let TexelAddress { binding: at, element, coordinates, layer, .. } = address;
        let element = if *element == 0 { String::new() } else { format!("[{element}]") };
        let texture = format!("{}:{}{element}", at.group, at.binding);
        Some(format!("texel {coordinates:?} in layer {layer} of texture `{texture}` {how}"))
    })
}

fn scalar_difference(scalar: Scalar, old: Option<u64>, new: Option<u64>) -> Option<String> {
    let is_nan = |bits| scalar.is_float() && scalar.float_value(bits).is_nan();
    let old = old.filter(|&old| new != Some(old) && !(is_nan(old) && new.is_some_and(is_nan)))?;
    let new = new.map_or("unspecified".into(), |bits| format!("{bits:#x}"));
    Some(format!("was {old:#x} and is now {new}"))
}

fn event_difference(before: &[ExternalEvent], after: &[ExternalEvent]) -> Option<String> {
    let index = (0..before.len().max(after.len())).find(|&at| before.get(at) != after.get(at))?;
    let show = |event: Option<&ExternalEvent>| match event {
        Some(event) => {
            let inputs: Vec<_> =
                event.inputs.iter().take(8).map(|bits| format!("{bits:#x}")).collect();
            format!("`{}({})`", event.name, inputs.join(", "))
        }
        None => "not made".into(),
    };
    let (was, is) = (show(before.get(index)), show(after.get(index)));
    Some(format!("external call {index} was {was} and is now {is}"))
}

fn byte_difference(old: &Buffer, new: &Buffer, at: usize, may_write_back: bool) -> Option<String> {
    let (was, is) = (old.bytes()[at], *new.bytes().get(at)?);
    match (old.states()[at], new.states()[at]) {
        (state, _) if state.is_unspecified() => None,
        (_, state) if state.is_unspecified() => {
            Some(format!("was {was:#04x} and is now unspecified"))
        }
        _ if !old.allows(at, new.bytes()) => Some(format!("was {was:#04x} and is now {is:#04x}")),
        (ByteState::Untouched, state) if state != ByteState::Untouched && !may_write_back => {
            Some("was left alone and is now written".into())
        }
        _ => None,
    }
}

fn result_difference(
    call: &Call,
    types: &Types,
    before: &Outcome,
    after: &Outcome,
) -> Option<String> {
    let mut result = after.result.clone();
    // Without a size, a point has size 1. A size of 0 is undefined, and may become that too.
    if let (Some(index), None) = (before.point_size, after.point_size) {
        let size = before.result[index].filter(|&size| size == 0).unwrap_or(1f32.to_bits().into());
        result.insert(index.min(result.len()), Some(size));
    }
    if before.result.len() != result.len() {
        return Some("its result has another shape".into());
    }
    let mut scalars = Vec::new();
    for_each_leaf(types, call.result?, 0, |leaf| {
        scalars.extend((!leaf.filler).then_some(leaf.scalar))
    });
    let pairs = before.result.iter().zip(&result).zip(scalars);
    pairs.enumerate().find_map(|(index, ((&old, &new), scalar))| {
        Some(format!("scalar {index} of its result {}", scalar_difference(scalar, old, new)?))
    })
}
