//! Turns naga's statements into an outline, choosing the most readable form of each.

use ir_core::Diagnostic;
use naga::{
    Block, Expression, Handle, LocalVariable, RayQueryFunction, Span, Statement, SwitchCase,
    SwitchValue, TypeInner,
};

use super::body::Body;
use super::builtins::barrier_calls;
use super::operands::{self, Expr, flattened};
use super::outline::{Exits, Initial, Node, may_leave};
use super::plan::{Placement, Position};
use super::text::{Phase, Text, without_parentheses};
use super::unsayable;

impl Body<'_, '_> {
    /// Appends the statements of `block` to the open block.
    pub(super) fn statements(&mut self, block: &Block) -> Result<(), Diagnostic> {
        let statements = flattened(block);
        let waits = statements
            .iter()
            .any(|(statement, _)| matches!(statement, Statement::ControlBarrier(_)));
        for (statement, span) in statements {
            self.position += 1;
            let mut declared_by_store = None;
            for declaration in self.plan.declarations.remove(&self.position).unwrap_or_default() {
                if declaration.is_assignment {
                    declared_by_store = Some(declaration.variable);
                } else {
                    self.declare(declaration.variable, None)?;
                }
            }
            match (statement, declared_by_store) {
                (&Statement::Store { value, .. }, Some(variable)) => {
                    let value = self.operand(value)?;
                    self.declare(variable, Some(value))?;
                }
                // WGSL's barriers all wait, which is harmless only where every invocation arrives.
                (Statement::MemoryBarrier(_), _)
                    if !waits && (self.nesting > 0 || self.has_returned) =>
                {
                    return Err(unsayable(
                        "a memory barrier that only some invocations may reach",
                        span,
                    ));
                }
                _ => self.statement(statement, span)?,
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, span: Span) -> Result<(), Diagnostic> {
        use Statement as S;
        match *statement {
            S::Emit(ref range) => {
                for value in range.clone() {
                    let text = self.expression(value)?;
                    self.define(value, text);
                }
            }
            S::Store { pointer, value } => self.store(pointer, value)?,
            S::If { condition, ref accept, ref reject } => {
                self.branch(condition, accept, reject)?
            }
            S::Switch { selector, ref cases } => self.switch(selector, cases, span)?,
            S::Loop { ref body, ref continuing, break_if } => {
                self.repeat(body, continuing, break_if)?
            }
            S::Break => self.nodes.push(Node::Break),
            S::Continue => self.nodes.push(Node::Continue),
            S::Kill => self.nodes.push(Node::Simple("discard".into())),
            S::Return { value } => {
                let value = value.map(|value| self.operand(value)).transpose()?;
                self.nodes.push(Node::Return(value.map(|value| value.code)));
                self.has_returned = true;
            }
            S::ControlBarrier(barrier) | S::MemoryBarrier(barrier) => {
                for call in barrier_calls(barrier) {
                    if !matches!(self.nodes.last(), Some(Node::Simple(line)) if line == call) {
                        self.nodes.push(Node::Simple(call.into()));
                    }
                }
            }
            // Initialising a query starts it afresh anyway.
            S::RayQuery { fun: RayQueryFunction::Begin, .. } => {}
            S::Call { function, ref arguments, result } => {
                for check in self.writer.function_checks[function.index()].clone() {
                    self.subject_to(check);
                }
                let arguments = self.arguments_of(arguments)?;
                let call =
                    Text::call(&self.writer.functions[function.index()], &arguments).at_runtime();
                self.perform(call, result, true);
            }
            _ => {
                let call = self.builtin_call(statement, span)?;
                self.perform(
                    call,
                    operands::result_of(statement),
                    matches!(statement, S::Atomic { .. }),
                );
            }
        }
        Ok(())
    }

    /// Writes a call. Most built-in functions need their result taken, if only by `_ =`.
    fn perform(&mut self, call: Text, result: Option<Expr>, may_ignore_result: bool) {
        match result {
            Some(result)
                if !may_ignore_result
                    || self.plan.placements[result.index()] != Placement::Unused =>
            {
                self.define(result, Text { must_run: true, ..call });
            }
            _ => self.nodes.push(Node::Simple(call.code)),
        }
    }

    fn store(&mut self, pointer: Expr, value: Expr) -> Result<(), Diagnostic> {
        let node = if self.is_atomic(pointer) {
            Node::Simple(Text::call("atomicStore", &self.arguments_of(&[pointer, value])?).code)
        } else {
            let variable = match self.expressions[pointer] {
                Expression::LocalVariable(variable) => Some(variable),
                _ => None,
            };
            Node::Assign {
                target: self.operand(pointer)?.code,
                value: self.operand(value)?,
                variable,
            }
        };
        self.nodes.push(node);
        Ok(())
    }

    /// The outline of what `fill` writes, as a block of its own whose names stay in scope.
    fn nested<T>(
        &mut self,
        fill: impl FnOnce(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<(Vec<Node>, T), Diagnostic> {
        let outer = std::mem::take(&mut self.nodes);
        self.nesting += 1;
        let result = fill(self)?;
        self.nesting -= 1;
        Ok((std::mem::replace(&mut self.nodes, outer), result))
    }

    fn scoped(&mut self, block: &Block) -> Result<Vec<Node>, Diagnostic> {
        let scope = self.writer.names.enter();
        let (nodes, ()) = self.nested(|body| body.statements(block))?;
        self.writer.names.leave(scope);
        Ok(nodes)
    }

    fn branch(
        &mut self,
        condition: Expr,
        accept: &Block,
        reject: &Block,
    ) -> Result<(), Diagnostic> {
        let mut condition = self.operand(condition)?;
        // The IR's form of dead code. WGSL's uniformity rules skip it only after a bare jump.
        if condition.code == "true" && reject.is_empty() && ends_in_jump(accept) {
            return self.statements(accept);
        }
        let (mut accept, mut reject) = (self.scoped(accept)?, self.scoped(reject)?);
        if accept.is_empty() && !reject.is_empty() {
            condition = condition.negated();
            std::mem::swap(&mut accept, &mut reject);
        }
        if !self.short_circuit(&condition, &accept, &reject) {
            self.nodes.push(Node::If { condition, accept, reject });
        }
        Ok(())
    }

    fn switch(
        &mut self,
        selector: Expr,
        cases: &[SwitchCase],
        span: Span,
    ) -> Result<(), Diagnostic> {
        let selector = self.operand(selector)?;
        let (mut clauses, mut labels) = (Vec::new(), Vec::new());
        for case in cases {
            labels.push(match case.value {
                SwitchValue::I32(value) => value.to_string(),
                SwitchValue::U32(value) => format!("{value}u"),
                SwitchValue::Default => "default".into(),
            });
            let mut body = self.scoped(&case.body)?;
            if case.fall_through && body.is_empty() {
                continue;
            }
            if case.fall_through {
                return Err(unsayable("a switch case that falls through", span));
            }
            body.pop_if(|last| matches!(last, Node::Break));
            let labels = std::mem::take(&mut labels).join(", ");
            clauses
                .push((if labels == "default" { labels } else { format!("case {labels}") }, body));
        }
        self.nodes.push(Node::Switch(selector, clauses));
        Ok(())
    }

    fn repeat(
        &mut self,
        body: &Block,
        continuing: &Block,
        break_if: Option<Expr>,
    ) -> Result<(), Diagnostic> {
        let (position, scope) = (self.position, self.writer.names.enter());
        let (mut body, ()) = self.nested(|this| this.statements(body))?;
        let (continuing, mut break_if) = self.nested(|this| {
            this.statements(continuing)?;
            break_if.map(|condition| this.operand(condition)).transpose()
        })?;
        self.writer.names.leave(scope);
        body.pop_if(|last| matches!(last, Node::Continue));

        // Browsers refuse a loop that has no way out, as one that ends by `discard` has.
        if break_if.is_none()
            && !may_leave(&body, Exits::Breaks)
            && !may_leave(&body, Exits::Returns)
        {
            break_if = Some(Text::leaf("false", Phase::Constant));
        }
        let fits_a_heading = break_if.is_none()
            && matches!(continuing[..], [] | [Node::Assign { .. }])
            && !self.plan.entangled_loops.contains(&position);
        let node = match if fits_a_heading { take_leading_test(&mut body) } else { None } {
            Some(test) => Node::Headed(self.heading(&test, continuing.first(), position), body),
            None => Node::Loop { body, continuing, break_if },
        };
        self.nodes.push(node);
        Ok(())
    }

    fn heading(&mut self, test: &Text, step: Option<&Node>, position: Position) -> String {
        let test = without_parentheses(&test.code);
        let Some(step @ Node::Assign { variable, .. }) = step else {
            return format!("while {test}");
        };
        let start = variable.and_then(|counter| self.take_counter(counter, position));
        format!(
            "for ({}; {test}; {})",
            start.unwrap_or_default(),
            step.one_line().unwrap_or_default()
        )
    }

    /// Removes the declaration of `counter` from the open block, if the loop at `position` can own it.
    fn take_counter(
        &mut self,
        counter: Handle<LocalVariable>,
        position: Position,
    ) -> Option<String> {
        let ty = self.function?.0.local_variables[counter].ty;
        // A pointer to part of a larger variable could outlive the loop.
        let is_scalar = matches!(self.writer.module.types[ty].inner, TypeInner::Scalar(_));
        if !is_scalar || self.plan.last_use.get(&counter) != Some(&position) {
            return None;
        }
        let is_inert = |node: &Node| match node {
            Node::Var { variable, .. } if *variable == counter => false,
            Node::Var { initial: Initial::Value(value), .. } => value.phase == Phase::Constant,
            other => matches!(other, Node::Var { .. }),
        };
        let index = self.nodes.iter().rposition(|node| !is_inert(node))?;
        if !matches!(self.nodes[index], Node::Var { variable, .. } if variable == counter) {
            return None;
        }
        self.writer.names.release(&self.variables[counter.index()]);
        self.nodes.remove(index).one_line()
    }
}

fn ends_in_jump(block: &Block) -> bool {
    matches!(block.last(), Some(Statement::Break | Statement::Continue | Statement::Return { .. }))
}

/// Removes `if c { break; }` from the start of a loop, giving the condition for going on.
fn take_leading_test(body: &mut Vec<Node>) -> Option<Text> {
    let Some(Node::If { condition, accept, reject }) = body.first() else { return None };
    let test = match (&accept[..], &reject[..]) {
        ([Node::Break], []) => condition.clone().negated(),
        _ => return None,
    };
    body.remove(0);
    Some(test)
}
