//! Turns the branch and the variable that naga makes of `a && b` or `a || b` back into the operator.

use naga::{BinaryOperator, Expression};

use super::body::Body;
use super::operands::Expr;
use super::outline::{Initial, Node};
use super::text::{Phase, Text};

impl Body<'_, '_> {
    /// Writes an `if` as `x = a && b` or `x = a || b`, if that is all it does.
    pub(super) fn short_circuit(
        &mut self,
        condition: &Text,
        accept: &[Node],
        reject: &[Node],
    ) -> bool {
        let [Node::Assign { target, value, variable: Some(variable) }] = accept else {
            return false;
        };
        // What the statement just before left in the variable, if that statement can go.
        let is_read = condition.code.contains(target) || value.code.contains(target);
        let before =
            self.nodes.last().filter(|_| !is_read).and_then(|node| constant_left_in(node, target));
        let otherwise = match reject {
            [] => before,
            [node] => constant_left_in(node, target),
            _ => None,
        };
        let value = match otherwise {
            Some(false) => {
                Text::binary(BinaryOperator::LogicalAnd, condition.clone(), value.clone())
            }
            Some(true) => {
                Text::binary(BinaryOperator::LogicalOr, condition.clone().negated(), value.clone())
            }
            None => return false,
        };
        let node = match self.nodes.pop_if(|_| before.is_some()) {
            Some(Node::Var { name, variable, .. }) => {
                Node::Var { name, initial: Initial::Value(value), variable }
            }
            _ => Node::Assign { target: target.clone(), value, variable: Some(*variable) },
        };
        self.nodes.push(node);
        true
    }

    /// For the one read of a variable that has just been declared with a value, that value instead.
    pub(super) fn take_condition(&mut self, pointer: Expr) -> Option<Text> {
        let Expression::LocalVariable(read) = self.expressions[pointer] else { return None };
        let is_last_use = self.plan.read_once.contains(&read)
            && self.plan.last_use.get(&read) == Some(&self.position);
        let declaration = self.nodes.pop_if(|node| {
            is_last_use
                && matches!(node, Node::Var { variable, initial: Initial::Value(value), .. } if *variable == read && !value.must_run)
        });
        let Some(Node::Var { name, initial: Initial::Value(value), .. }) = declaration else {
            return None;
        };
        self.writer.names.release(&name);
        // A constant would bring WGSL's early evaluation to whatever uses it.
        Some(if value.phase == Phase::Runtime { value } else { self.bind(None, value) })
    }
}

/// The boolean that a statement puts in the variable `name`, if it does nothing else.
fn constant_left_in(node: &Node, name: &str) -> Option<bool> {
    match node {
        Node::Var { name: declared, initial: Initial::Zero(ty), .. }
            if declared == name && ty == "bool" =>
        {
            Some(false)
        }
        Node::Var { name: target, initial: Initial::Value(value), .. }
        | Node::Assign { target, value, variable: Some(_) }
            if target == name =>
        {
            value.code.parse().ok()
        }
        _ => None,
    }
}
