//! The bare `return` that naga's readers add wherever they cannot see that a function has ended.

use naga::{Block, Expression, Function, Handle, Span, Statement};

use crate::walk::blocks_of;

/// Makes each return zero, if the function has a result.
pub(crate) fn give_added_returns_a_value(function: &mut Function) {
    let Some(result) = &function.result else { return };
    let zero = Expression::ZeroValue(result.ty);
    fill(&mut function.body, &mut || function.expressions.append(zero.clone(), Span::UNDEFINED));
}

fn fill(block: &mut Block, zero: &mut impl FnMut() -> Handle<Expression>) {
    match block.span_iter_mut().last() {
        Some((Statement::Return { value: value @ None }, Some(span))) if !span.is_defined() => {
            *value = Some(zero());
        }
        Some((last, _)) => blocks_of(last).for_each(|inner| fill(inner, zero)),
        None => {}
    }
}
