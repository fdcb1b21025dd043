//! Finds the branch that `a && b` or `a || b` has become.

use ir_core::{Consts, Op, Type};

use super::tree::{Block, Expr, Kind, Stmt};

/// Longer chains stay branches, which bounds the cost of looking at one.
const MAX_WEIGHT: usize = 64;

pub struct Merged {
    pub assignment: Stmt,
    pub absorbs_statement_before: bool,
}

/// The assignment that does what an `if` does, perhaps together with the statement before it.
pub fn recognize(
    consts: &Consts,
    before: Option<&Stmt>,
    condition: &Expr,
    [accept, reject]: &[Block; 2],
) -> Option<Merged> {
    let [only] = &accept[..] else { return None };
    let (variable, value) = only.as_assignment().filter(|(_, value)| value.ty == Type::BOOL)?;
    let otherwise = match &reject[..] {
        [] => before?,
        [only] => only,
        _ => return None,
    };
    let (_, other) = otherwise.as_assignment().filter(|&(other, _)| other == variable)?;
    let absorbs = reject.is_empty();
    if absorbs && value.mentions(variable) || condition.weight() + other.weight() > MAX_WEIGHT {
        return None;
    }
    let truth = |it: &Expr| match it.kind {
        Kind::Const(constant) => Some(!consts.is_zero(constant)),
        _ => None,
    };
    let (tested, is_negated) = match condition.kind {
        Kind::Apply(Op::Not) => (&condition.operands[0], true),
        _ => (condition, false),
    };
    let operator = |is_or| if is_or { Op::Or } else { Op::And };
    let tests_variable = absorbs && condition.mentions(variable);
    let (op, left, right) = match (truth(other), truth(value)) {
        _ if tests_variable && tested.as_local().is_some() => {
            (operator(is_negated), other.clone(), value)
        }
        _ if tests_variable => return None,
        (Some(false), _) => (Op::And, condition.clone(), value),
        (Some(true), _) => (Op::Or, condition.clone().negated(), value),
        _ if tested.as_local().is_some() && tested.is_spelled_as(other) => {
            (operator(is_negated), tested.clone(), value)
        }
        (_, Some(true)) if !absorbs => (Op::Or, condition.clone(), other),
        (_, Some(false)) if !absorbs => (Op::And, condition.clone().negated(), other),
        _ => return None,
    };
    if right.weight() > MAX_WEIGHT {
        return None;
    }
    let both = vec![left, right.clone()];
    let value = Expr::new(Kind::ShortCircuit(op), Type::BOOL, both, condition.span);
    let assignment = Stmt::Assign(Expr::leaf(Kind::Local(variable), Type::BOOL), None, value);
    Some(Merged { assignment, absorbs_statement_before: absorbs })
}
