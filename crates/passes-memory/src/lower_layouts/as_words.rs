//! Turns a buffer into plain words, if it holds integers that the target lacks or shares its binding.
//!
//! Every byte stays where it is. A store of less than a word must leave its neighbours to other
//! invocations, so it takes two atomic updates. All views of one binding become one buffer.
//!
//! ```before
//! global @codes: array<u8> storage read binding(0, 0)
//! %at: ptr<storage, u8, read> = access @codes, 5u
//! %code: u8 = load %at
//! ```
//! ```after
//! global @codes: array<u32> storage read binding(0, 0)
//! %0: ptr<storage, u32, read> = access @codes, 1u
//! %1: u32 = load %0
//! %2: u32 = shr %1, 8u
//! %code: u8 = convert %2
//! ```

use std::collections::BTreeMap;

use ir_core::{
    Access, ArrayLen, Changed, Diagnostic, Global, Module, Pass, PassContext, Scalar, SecondaryMap,
    Space, Type, TypeData, ValueDef,
};

use super::carrier::{Carrier, Form};
use super::{rewrite, takes_buffer_pointers};
use crate::widen_small_integers::{holding, is_lacking};
use crate::{ApplyBounds, SpecializePointerParams};

/// Leaves no buffer with small integers that the target lacks, and none that it cannot alias.
pub struct BuffersAsWords;

impl Pass for BuffersAsWords {
    fn name(&self) -> &'static str {
        "buffers-as-words"
    }

    fn summary(&self) -> &'static str {
        "a buffer of small integers that the target lacks, or with several views, is 32-bit words"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let buffers = find_buffers(module, context);
        if buffers.is_empty() {
            return Ok(Changed::No);
        }
        // Indices are about to become byte offsets, which no bounds policy covers.
        ApplyBounds.run(module, context)?;
        if takes_buffer_pointers(module) {
            SpecializePointerParams.run(module, context)?;
        }
        let (mut carriers, mut merged) =
            (Vec::new(), SecondaryMap::<Global, Option<Global>>::new());
        for views in &buffers {
            let carrier = join_views(module, views)?;
            carriers.extend(views.iter().map(|&view| (view, carrier.clone())));
            views[1..].iter().for_each(|&view| merged[view] = Some(views[0]));
        }
        rewrite::use_carriers(module, &carriers)?;
        for function in module.funcs.values_mut() {
            function.rebind_inline_values(|def, ty| match def {
                ValueDef::Global(view) => {
                    Some((ValueDef::Global(merged[view].unwrap_or(view)), ty))
                }
                _ => Some((def, ty)),
            });
            function.resolve_aliases();
        }
        module.retain_globals(|global| merged[global].is_none());
        Ok(Changed::Yes)
    }
}

/// What one binding holds, and how many bindings there are if it is an array of them.
fn descriptor(module: &Module, global: Global) -> (Type, Option<ArrayLen>) {
    let ty = module.globals[global].ty;
    match module.types[ty] {
        TypeData::BindingArray(element, len) => (element, Some(len)),
        _ => (ty, None),
    }
}

/// The views of each buffer that must become words.
fn find_buffers(module: &Module, context: &PassContext) -> Vec<Vec<Global>> {
    let can = context.capabilities();
    let lacking = holding(&module.types, |scalar| is_lacking(module, can, scalar));
    let (mut buffers, mut at_binding) = (Vec::<Vec<Global>>::new(), BTreeMap::new());
    for (global, data) in module.globals.iter().filter(|(_, data)| data.space.is_host_visible()) {
        let mut index = buffers.len();
        if data.aliased && !can.has_aliased_bindings {
            index = *at_binding.entry((data.binding, data.space)).or_insert(index);
        }
        match buffers.get_mut(index) {
            Some(views) if descriptor(module, views[0]).1 == descriptor(module, global).1 => {
                views.push(global)
            }
            _ => buffers.push(vec![global]),
        }
    }
    buffers.retain(|views| views.len() > 1 || lacking.contains(module.globals[views[0]].ty));
    buffers
}

/// Lets each view do what any may, and gives the words that cover them all.
fn join_views(module: &mut Module, views: &[Global]) -> Result<Carrier, Diagnostic> {
    let (types, first) = (&module.types, module.globals[views[0]].clone());
    let small = holding(types, |scalar| scalar.size() < 4);
    let (mut size, mut is_sized, mut is_atomic, mut joined) = (0, true, false, first.clone());
    for &view in views {
        let (data, (ty, _)) = (&module.globals[view], descriptor(module, view));
        if types.trailing_override(ty).is_some() {
            let message = "a buffer cannot become words while an override gives its length";
            return Err(Diagnostic::error("layout", message).at(data.span));
        }
        size = size.max(types.size(ty));
        is_sized &= types.is_sized(ty);
        is_atomic |= types.has_atomic(ty) || data.access.can_write() && small.contains(ty);
        joined.access = if data.access.can_write() { Access::ReadWrite } else { joined.access };
        joined.coherent |= data.coherent;
        joined.volatile |= data.volatile;
    }
    for &view in views {
        let data = &mut module.globals[view];
        (data.access, data.coherent, data.volatile) =
            (joined.access, joined.coherent, joined.volatile);
    }
    let (count, types) = (descriptor(module, views[0]).1, &mut module.types);
    let element = match first.space {
        Space::Uniform => Type::vector(Scalar::U32, 4),
        _ if is_atomic => types.intern(TypeData::Atomic(Scalar::U32))?,
        _ => Type::U32,
    };
    let len = if is_sized {
        ArrayLen::Fixed(size.div_ceil(types.size(element)))
    } else {
        ArrayLen::Runtime
    };
    let words = types.array(element, len)?;
    Ok(match count {
        Some(count) => Carrier {
            ty: types.intern(TypeData::BindingArray(words, count))?,
            form: Form::Elements(Form::Words.into()),
        },
        None => Carrier { ty: words, form: Form::Words },
    })
}
