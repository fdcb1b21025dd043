//! Finds the `@size` attributes that make WGSL's layout rules give a module's offsets.
//!
//! `@align` is never written. It would raise the alignment of the whole struct, which naga
//! overlooks and browsers do not, so the same text would mean two layouts.

use ir_core::Diagnostic;
use naga::proc::Layouter;
use naga::{AddressSpace, Handle, Module, StructMember, Type, TypeInner};
use rustc_hash::FxHashMap;

use super::unsayable;

/// The size to state for a member of a struct.
pub(super) type MemberSizes = FxHashMap<(Handle<Type>, usize), u32>;

/// The sizes for every struct that lies in a buffer. Elsewhere a layout cannot be observed.
pub(super) fn member_sizes(module: &Module) -> Result<MemberSizes, Diagnostic> {
    let mut layouter = Layouter::default();
    layouter.update(module.to_ctx()).map_err(|error| {
        unsayable(format!("this type: {}", error.inner), module.types.get_span(error.ty))
    })?;

    let mut in_buffer = vec![false; module.types.len()];
    for (_, global) in module.global_variables.iter() {
        use AddressSpace::{Immediate, Storage, Uniform};
        in_buffer[global.ty.index()] |=
            matches!(global.space, Uniform | Storage { .. } | Immediate);
    }

    let mut sizes = MemberSizes::default();
    // A type follows its parts in the arena.
    for (handle, ty) in module.types.iter().rev() {
        if !in_buffer[handle.index()] {
            continue;
        }
        let refuse = |what| unsayable(what, module.types.get_span(handle));
        match ty.inner {
            TypeInner::BindingArray { base, .. } => in_buffer[base.index()] = true,
            TypeInner::Array { base, stride, .. } => {
                in_buffer[base.index()] = true;
                let natural = layouter[base].to_stride();
                if stride != natural {
                    return Err(refuse(format!(
                        "an array stride of {stride} for elements that take {natural} bytes"
                    )));
                }
            }
            TypeInner::Struct { ref members, span } => {
                for (index, member) in members.iter().enumerate() {
                    in_buffer[member.ty.index()] = true;
                    if let Some(size) = stated_size(module, &layouter, handle, members, index, span)
                        .map_err(refuse)?
                    {
                        sizes.insert((handle, index), size);
                    }
                }
            }
            _ => {}
        }
    }
    Ok(sizes)
}

/// The `@size` that puts whatever follows member `index` in its place, if one is needed.
fn stated_size(
    module: &Module,
    layouter: &Layouter,
    owner: Handle<Type>,
    members: &[StructMember],
    index: usize,
    span: u32,
) -> Result<Option<u32>, String> {
    let member = &members[index];
    let name = member.name.as_deref().unwrap_or("unnamed");
    if index == 0 && member.offset != 0 {
        return Err(format!("a first member (`{name}`) at offset {}", member.offset));
    }
    if module.types[member.ty].inner.is_dynamically_sized(&module.types) {
        return Ok(None);
    }
    let (next, alignment) = match members.get(index + 1) {
        Some(next) => (next.offset, layouter[next.ty].alignment),
        None => (span, layouter[owner].alignment),
    };
    let end = member.offset.saturating_add(layouter[member.ty].size);
    if next < end {
        return Err(format!(
            "a member (`{name}`) that ends at byte {end}, past what follows at {next}"
        ));
    }
    if !alignment.is_aligned(next) {
        return Err(format!(
            "offset {next} after member `{name}`, where it needs a multiple of {alignment}"
        ));
    }
    Ok((alignment.round_up(end) != next).then(|| next - member.offset))
}
