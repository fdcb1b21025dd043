//! Mends what naga leaves with operands of the wrong shape: `mat2(vec4)` and `ivec % int`.

use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{Arena, BinaryOperator, Expression, Handle, Module, Span, TypeInner, VectorSize};
use rustc_hash::FxHashSet;

use super::rewrite::{Rewrite, Rewritten};
use super::tokens::Tokens;
use crate::error::Result;
use crate::validate;
use crate::walk::{all_functions, all_functions_mut};

/// naga makes `v` each column of `mat2(v)`, but deals out the lanes in `mat2(mat3x2(v, 0, 0))`.
/// `module` has its spans in the text of `parsed`.
pub(super) fn respell_matrices(
    tokens: &Tokens,
    parsed: &Rewritten,
    module: &Module,
    rewrite: &mut Rewrite,
) {
    let in_functions = all_functions(module).map(|function| {
        let (locals, params) = (&function.local_variables, &function.arguments);
        (&function.expressions, ResolveContext::with_locals(module, locals, params))
    });
    let no_locals = Arena::new();
    let outside =
        (&module.global_expressions, ResolveContext::with_locals(module, &no_locals, &[]));
    let calls = in_functions.chain([outside]);
    let calls = calls.flat_map(|(arena, context)| matrices_of_one_vector(arena, &context));
    // Every conversion has been doubled, and the inner one starts at the user's bracket.
    let brackets: FxHashSet<usize> =
        calls.filter_map(|call| parsed.token_at(call.to_range()?.start)).collect();
    for open in brackets.into_iter().filter(|&at| tokens.text(at) == "(") {
        let wider = match tokens.before(open) {
            "mat2" | "mat2x2" => "mat3x2(",
            "dmat2" | "dmat2x2" => "dmat3x2(",
            _ => continue,
        };
        rewrite.after.entry(open).or_default().push_str(wider);
        rewrite.before.entry(tokens.partner(open)).or_default().insert_str(0, ", 0, 0)");
    }
}

fn matrices_of_one_vector(arena: &Arena<Expression>, context: &ResolveContext) -> Vec<Span> {
    let (mut types, mut found) = (Typifier::new(), Vec::new());
    for (handle, expression) in arena.iter() {
        if let Expression::Compose { ty, ref components } = *expression
            && let TypeInner::Matrix { rows: VectorSize::Bi, .. } = context.types[ty].inner
            && let [column, _] = components[..]
            && types.grow(column, arena, context).is_ok()
            && let TypeInner::Vector { size: VectorSize::Quad, .. } =
                types.get(column, context.types)
        {
            found.push(arena.get_span(handle));
        }
    }
    found
}

/// Validates `vector % scalar`, which naga refuses and the importer takes, as if it were a product.
pub(super) fn validate_with_remainders(module: &mut Module) -> Result<()> {
    let remainders: Vec<_> = all_functions(module).map(|f| mixed_remainders(module, f)).collect();
    let set_all = |module: &mut Module, operator| {
        for (function, handles) in all_functions_mut(module).zip(&remainders) {
            for &handle in handles {
                if let Expression::Binary { op, .. } = &mut function.expressions[handle] {
                    *op = operator;
                }
            }
        }
    };
    set_all(module, BinaryOperator::Multiply);
    let checked = validate(module);
    set_all(module, BinaryOperator::Modulo);
    checked
}

fn mixed_remainders(module: &Module, function: &naga::Function) -> Vec<Handle<Expression>> {
    let context =
        ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
    let (mut types, mut found) = (Typifier::new(), Vec::new());
    for (handle, expression) in function.expressions.iter() {
        if let Expression::Binary { op: BinaryOperator::Modulo, left, right } = *expression
            && types.grow(handle, &function.expressions, &context).is_ok()
            && let TypeInner::Vector { scalar, .. } = *types.get(left, &module.types)
            && *types.get(right, &module.types) == TypeInner::Scalar(scalar)
        {
            found.push(handle);
        }
    }
    found
}
