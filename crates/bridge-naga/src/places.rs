//! Points the spans of what was parsed from a respelled text into the user's own.

use std::ops::Range;

use naga::{Arena, Block, Module, Span};

use crate::error::Result;
use crate::walk::{all_functions_mut, blocks_of};

/// The user's text for a range of the respelled text.
type Original<'a> = &'a dyn Fn(Range<usize>) -> Range<usize>;

pub(crate) fn restore(parsed: Result<Module>, original: Original) -> Result<Module> {
    let mut module = parsed.map_err(|mut error| {
        let place = error.span.range().map(original);
        error.span = place.map_or(error.span, |place| ir_core::Span::new(place.start, place.end));
        error
    })?;
    let types = module.types.take();
    for (handle, ty) in types.iter() {
        module.types.insert(ty.clone(), restored(types.get_span(handle), original));
    }
    restore_arena(&mut module.constants, original);
    restore_arena(&mut module.overrides, original);
    restore_arena(&mut module.global_variables, original);
    restore_arena(&mut module.global_expressions, original);
    restore_arena(&mut module.functions, original);
    for function in all_functions_mut(&mut module) {
        restore_arena(&mut function.local_variables, original);
        restore_arena(&mut function.expressions, original);
        restore_block(&mut function.body, original);
    }
    Ok(module)
}

fn restore_block(block: &mut Block, original: Original) {
    for (statement, span) in block.span_iter_mut() {
        if let Some(span) = span {
            *span = restored(*span, original);
        }
        blocks_of(statement).for_each(|inner| restore_block(inner, original));
    }
}

/// An arena's spans cannot be set, so it is filled again in the same order.
fn restore_arena<T>(arena: &mut Arena<T>, original: Original) {
    for (_, item, span) in arena.take().drain() {
        arena.append(item, restored(span, original));
    }
}

fn restored(span: Span, original: Original) -> Span {
    span.to_range().map_or(span, |range| original(range).into())
}
