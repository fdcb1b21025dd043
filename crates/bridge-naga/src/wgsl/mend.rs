//! Mends functions that naga's front end builds in a form that its own validator refuses.

use ir_core::Diagnostic;
use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{
    Arena, Block, Expression, Function, GatherMode, Handle, Literal, Module, Range, Scalar, Span,
    Statement, TypeInner,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::diagnostic;
use crate::returns::give_added_returns_a_value;
use crate::walk::{all_functions, all_functions_mut, blocks_of};

pub(super) fn functions(module: &mut Module, source: &str) -> Result<(), Diagnostic> {
    let picks_lanes = source.contains("subgroup") || source.contains("quadBroadcast");
    let signed: Vec<_> = match picks_lanes {
        true => all_functions(module).map(|function| signed_values(module, function)).collect(),
        false => Vec::new(),
    };
    for (index, function) in all_functions_mut(module).enumerate() {
        close_dead_ends(function)?;
        if let Some(signed) = signed.get(index) {
            make_lanes_unsigned(&mut function.body, &mut function.expressions, signed);
        }
    }
    Ok(())
}

/// The names of the `let`s that may hold a constant.
pub(super) fn constant_lets(module: &Module) -> FxHashSet<&str> {
    use Expression as E;
    let mut names = FxHashSet::default();
    for function in all_functions(module) {
        for (&value, name) in &function.named_expressions {
            if let E::Literal(_)
            | E::Constant(_)
            | E::ZeroValue(_)
            | E::Splat { .. }
            | E::Compose { .. } = function.expressions[value]
            {
                names.insert(name.as_str());
            }
        }
    }
    names
}

/// naga adds a bare `return` wherever it cannot see that a function has ended, as after a `loop`
/// that returns from within. By WGSL's rules that place is never reached, so any value will do.
fn close_dead_ends(function: &mut Function) -> Result<(), Diagnostic> {
    if function.result.is_none()
        || matches!(function.body.last(), Some(Statement::Return { value: Some(_) }))
    {
        return Ok(());
    }
    if ways_out(&function.body) & NEXT != 0 {
        let name = function.name.as_deref().unwrap_or_default();
        let last = function.body.span_iter().map(|(_, &span)| span).filter(Span::is_defined).last();
        let message = format!("function `{name}` can reach its end without returning a value");
        return Err(diagnostic("invalid-wgsl", message, last.unwrap_or_default()));
    }
    give_added_returns_a_value(function);
    Ok(())
}

/// The ways in which a statement can end other than by returning.
type Ways = u8;
const NEXT: Ways = 1;
const BREAK: Ways = 2;
const CONTINUE: Ways = 4;

fn ways_out(block: &Block) -> Ways {
    let mut ways = NEXT;
    for (statement, span) in block.span_iter() {
        if ways & NEXT == 0 {
            break;
        }
        ways = (ways & !NEXT)
            | match statement {
                Statement::Return { value: None } if !span.is_defined() => NEXT,
                Statement::Return { .. } | Statement::Kill => 0,
                Statement::Break => BREAK,
                Statement::Continue => CONTINUE,
                Statement::Block(inner) => ways_out(inner),
                Statement::If { accept, reject, .. } => ways_out(accept) | ways_out(reject),
                Statement::Switch { cases, .. } => {
                    let cases = cases.iter().filter(|case| !case.fall_through);
                    let inner = cases.fold(0, |ways, case| ways | ways_out(&case.body));
                    if inner & BREAK == 0 { inner } else { (inner & !BREAK) | NEXT }
                }
                Statement::Loop { body, break_if, .. } => {
                    let inner = ways_out(body);
                    let is_tested = break_if.is_some() && inner & (NEXT | CONTINUE) != 0;
                    if inner & BREAK != 0 || is_tested { NEXT } else { 0 }
                }
                _ => NEXT,
            };
    }
    ways
}

/// The `i32` values of a function, each with its number if that is a constant.
type Signed = FxHashMap<Handle<Expression>, Option<i32>>;

fn signed_values(module: &Module, function: &Function) -> Signed {
    let context =
        ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
    let mut types = Typifier::new();
    let mut signed = Signed::default();
    for (value, mut expression) in function.expressions.iter() {
        // The validator reports what has no type.
        if types.grow(value, &function.expressions, &context).is_err() {
            break;
        }
        if *types.get(value, &module.types) == TypeInner::Scalar(Scalar::I32) {
            while let Expression::Constant(constant) = *expression {
                expression = &module.global_expressions[module.constants[constant].init];
            }
            signed.insert(
                value,
                if let Expression::Literal(Literal::I32(number)) = *expression {
                    Some(number)
                } else {
                    None
                },
            );
        }
    }
    signed
}

/// WGSL takes a lane's number as `i32` or `u32`; naga takes `u32` only, even for a bare literal.
fn make_lanes_unsigned(block: &mut Block, expressions: &mut Arena<Expression>, signed: &Signed) {
    use GatherMode as M;
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        blocks_of(&mut statement).for_each(|inner| make_lanes_unsigned(inner, expressions, signed));
        if let Statement::SubgroupGather { mode, .. } = &mut statement
            && let M::Broadcast(lane)
            | M::QuadBroadcast(lane)
            | M::Shuffle(lane)
            | M::ShuffleDown(lane)
            | M::ShuffleUp(lane)
            | M::ShuffleXor(lane) = mode
            && let Some(&number) = signed.get(lane)
        {
            if let Some(number) = number {
                *lane = expressions
                    .append(Expression::Literal(Literal::U32(number.cast_unsigned())), span);
            } else {
                *lane =
                    expressions.append(Expression::As { expr: *lane, target: Scalar::U32 }, span);
                block.push(Statement::Emit(Range::new_from_bounds(*lane, *lane)), span);
            }
        }
        block.push(statement, span);
    }
}
