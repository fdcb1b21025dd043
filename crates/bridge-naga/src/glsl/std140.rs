//! Aligns the structs in a std140 block to 16 bytes, which naga does only for arrays.

use naga::{AddressSpace, ArraySize, Handle, Module, Type, TypeInner};
use rustc_hash::FxHashSet;

use super::tokens::Tokens;
use crate::error::{Result, span, unsupported};

const ROW: u64 = 16;

#[derive(Clone, Copy, Default)]
struct Layout {
    size: u64,
    align: u64,
}

/// Corrects the layouts of `module`, which naga has made of `tokens`.
pub(super) fn mend(tokens: &Tokens, module: &mut Module) -> Result<()> {
    let (in_std140, in_std430) = types_in_blocks(tokens, module);
    let mut layouts = vec![Layout::default(); module.types.len()];
    let handles = module.types.iter().map(|(handle, _)| handle);
    for handle in handles.filter(|handle| in_std140.contains(handle)).collect::<Vec<_>>() {
        let mut ty = module.types[handle].clone();
        let layout = lay_out(&mut ty.inner, &layouts);
        let fault = if layout.size > naga::valid::MAX_TYPE_SIZE.into() {
            Some("a block of 2 GiB or more")
        } else if ty == module.types[handle] {
            None
        } else if in_std430.contains(&handle) || module.types.get(&ty).is_some() {
            Some("a struct of structs in both a std140 and a std430 block")
        } else {
            module.types.replace(handle, ty);
            None
        };
        if let Some(what) = fault {
            return Err(unsupported(format_args!("in GLSL, {what}"))
                .at(span(module.types.get_span(handle))));
        }
        layouts[handle.index()] = layout;
    }
    Ok(())
}

/// Places the parts of a type. A struct whose members stay keeps its size, as std430 may share it.
fn lay_out(ty: &mut TypeInner, layouts: &[Layout]) -> Layout {
    let vector = |lanes: u8, width: u8| Layout {
        size: (lanes * width).into(),
        align: (lanes.next_power_of_two() * width).into(),
    };
    let repeated = |each: Layout, count: u32| {
        let align = each.align.max(ROW);
        Layout { size: each.size.next_multiple_of(align) * u64::from(count), align }
    };
    match ty {
        TypeInner::Vector { size, scalar } => vector(*size as u8, scalar.width),
        TypeInner::Matrix { columns, rows, scalar } => {
            repeated(vector(*rows as u8, scalar.width), *columns as u32)
        }
        TypeInner::Array { base, size, stride } => {
            *stride = repeated(layouts[base.index()], 1).size as u32;
            repeated(
                layouts[base.index()],
                if let ArraySize::Constant(count) = size { count.get() } else { 1 },
            )
        }
        TypeInner::Struct { members, span } => {
            let (mut whole, mut has_moved) = (Layout { size: 0, align: ROW }, false);
            for member in members {
                let part = layouts[member.ty.index()];
                let offset = whole.size.next_multiple_of(part.align);
                has_moved |= offset != u64::from(member.offset);
                member.offset = offset as u32;
                whole = Layout { size: offset + part.size, align: whole.align.max(part.align) };
            }
            whole = repeated(whole, 1);
            if has_moved || whole.size > u64::from(*span).next_multiple_of(whole.align) {
                *span = whole.size as u32;
            }
            whole
        }
        other => vector(1, other.scalar_width().unwrap_or(4)),
    }
}

/// The types within std140 blocks, and those within the other blocks.
fn types_in_blocks(
    tokens: &Tokens,
    module: &Module,
) -> (FxHashSet<Handle<Type>>, FxHashSet<Handle<Type>>) {
    let mut std140_blocks = FxHashSet::default();
    for body in tokens.onwards(0).filter(|&at| tokens.text(at) == "{") {
        let says = |word| tokens.declaration_around(body).any(|at| tokens.text(at) == word);
        if says("std140") || says("uniform") && !says("std430") && !says("push_constant") {
            std140_blocks.insert(tokens.before(body));
        }
    }
    let mut found = [FxHashSet::default(), FxHashSet::default()];
    for (_, global) in module.global_variables.iter() {
        use AddressSpace::{Immediate, Storage, Uniform};
        let mut block = global.ty;
        while let TypeInner::Array { base, .. } | TypeInner::BindingArray { base, .. } =
            module.types[block].inner
        {
            block = base;
        }
        let is_std140 =
            module.types[block].name.as_deref().is_some_and(|name| std140_blocks.contains(name));
        let mut waiting = Vec::from_iter(
            matches!(global.space, Uniform | Storage { .. } | Immediate).then_some(block),
        );
        while let Some(ty) = waiting.pop() {
            match &module.types[ty].inner {
                _ if !found[usize::from(!is_std140)].insert(ty) => {}
                TypeInner::Array { base, .. } => waiting.push(*base),
                TypeInner::Struct { members, .. } => {
                    waiting.extend(members.iter().map(|member| member.ty))
                }
                _ => {}
            }
        }
    }
    found.into()
}
