//! Blocks, declarations and the simple statements.

use ir_core::{Access, Op, Space, Span, TypeData, ValueDef};

use super::Lowerer;
use super::operand::{Kind, Operand, Path, Reference, View};
use crate::analysis::Behaviours;
use crate::fault::{Fault, Result, invalid};
use crate::syntax::ast::{
    Block, Expr, ExprKind, Statement, StatementKind as S, Variable, VariableKind,
};

impl Lowerer<'_> {
    pub fn block(&mut self, block: &Block<'_>) -> Result<Behaviours> {
        self.filtered(block.attributes, |this| this.statements(block.statements))
    }

    pub fn statements(&mut self, statements: &[Statement<'_>]) -> Result<Behaviours> {
        let mut behaviours = Behaviours::NEXT;
        for statement in statements {
            behaviours = behaviours.then(self.statement(statement)?);
        }
        Ok(behaviours)
    }

    /// A simple statement reports its own error, so that those after it are checked too.
    pub fn statement(&mut self, statement: &Statement<'_>) -> Result<Behaviours> {
        let span = statement.span;
        let next = |lowered| (lowered, Behaviours::NEXT);
        let (lowered, behaviours) = match statement.kind {
            S::Block(block) => return self.deeper(|this| this.block(block)),
            S::If(source) => return self.deeper(|this| this.if_statement(source)),
            S::Switch(source) => return self.deeper(|this| this.switch(source, span)),
            S::Loop(source) => return self.deeper(|this| this.loop_statement(source, span)),
            S::Declare(variable, local) => next(
                self.local(variable, span).map(|it| self.body.locals[local as usize] = Some(it)),
            ),
            S::Assign(target, op, value) => next(self.assign(target, op, value, span)),
            S::Step(target, op) => next(self.increment(target, op, span)),
            S::Phony(value) => next(self.phony(value)),
            S::Call(call) => next(self.call_statement(call)),
            S::Assertion(condition) => next(self.assertion(condition)),
            S::Discard => {
                self.module.demotes = true;
                self.emit(Op::Discard, &[], &[], span);
                next(Ok(()))
            }
            S::Return(value) => (self.return_statement(value, span), Behaviours::RETURN),
            S::Break => {
                self.jump(Op::Break, &[], span);
                (Ok(()), Behaviours::BREAK)
            }
            S::Continue => {
                self.continue_loop(span);
                (Ok(()), Behaviours::CONTINUE)
            }
            S::BreakIf(condition) => {
                (self.break_if(condition), Behaviours::BREAK | Behaviours::NEXT)
            }
        };
        if let Err(fault) = lowered {
            self.report.add(fault);
            if self.report.is_full() {
                return Err(Fault::default());
            }
        }
        Ok(behaviours)
    }

    fn local(&mut self, variable: &Variable<'_>, span: Span) -> Result<Operand> {
        if variable.kind == VariableKind::Const {
            return self.const_declaration(variable);
        }
        let declared = variable.ty.map(|ty| self.ty(ty)).transpose()?;
        let init = variable.init.map(|init| self.initial_value(init, declared)).transpose()?;
        match (variable.kind, init, declared) {
            (VariableKind::Let, Some(init), _) => self.let_declaration(variable, init),
            (_, Some(Operand { ty, .. }), _) => self.var_declaration(variable, ty.ir, init, span),
            (_, None, Some(ty)) => self.var_declaration(variable, ty, None, span),
            (_, None, None) => bail!(variable.name.span, "this needs a type or a value"),
        }
    }

    fn let_declaration(&mut self, variable: &Variable<'_>, mut init: Operand) -> Result<Operand> {
        let name = variable.name.symbol;
        self.check_length(init.ty.ir, variable.name.span)?;
        match init.kind {
            Kind::Pair(..) => {}
            Kind::Value(path) if !self.module.types.has_layout(init.ty.ir) => {
                self.note_named(path);
                if let Path::Step(step) = path {
                    self.body.steps[step as usize].name.get_or_insert(name);
                }
            }
            // Even of a constant, a `let` is a run-time value.
            _ => {
                let value = match init.kind {
                    Kind::Value(Path::Root(value)) => value,
                    _ => self.force(&init)?,
                };
                self.name_value(value, name);
                init.kind = Kind::Value(Path::Root(value));
            }
        }
        Ok(init)
    }

    fn var_declaration(
        &mut self,
        variable: &Variable<'_>,
        ty: ir_core::Type,
        init: Option<Operand>,
        span: Span,
    ) -> Result<Operand> {
        let at = variable.name.span;
        let (space, access) = (Space::Function, Access::ReadWrite);
        if let [written, rest @ ..] = variable.template {
            let is_function = self.space_and_access(written, rest.first())?.0 == space;
            ensure!(is_function, written.span, "a variable in a function must be in `function`");
        }
        if !self.module.types.is_constructible(ty)
            && !matches!(self.module.types[ty], TypeData::RayQuery { .. })
        {
            let fault =
                invalid(at, format!("a variable in a function cannot hold a `{}`", self.show(ty)));
            return Err(if self.module.types.has_layout(ty) {
                fault
            } else {
                fault.help("use `let`")
            });
        }
        self.check_length(ty, at)?;
        let first = init.map(|init| self.force(&init)).transpose()?;
        let pointer_type = self.pointer_type(ty, space, access);
        let pointer = self.op(Op::Var, first.as_slice(), pointer_type, span);
        self.name_value(pointer, variable.name.symbol);
        let reference =
            Reference { pointer: Path::Root(pointer), space, access, view: View::Whole };
        Ok(Operand { ty: ty.into(), kind: Kind::Reference(reference), span: at })
    }

    fn phony(&mut self, value: &Expr<'_>) -> Result<()> {
        if let Kind::Value(path) = self.value(value)?.kind {
            self.note_named(path);
        }
        Ok(())
    }

    /// Notes the resource, if any, of a path that may never become an instruction.
    pub fn note_named(&mut self, path: Path) {
        let root = self.root(path);
        if let ValueDef::Global(global) = self.function().def(root) {
            let space = self.module.globals[global].space;
            if space.is_host_visible() || space == Space::Handle {
                self.body.merely_named.push(root);
            }
        }
    }

    fn call_statement(&mut self, expr: &Expr<'_>) -> Result<()> {
        let ExprKind::Call(call) = expr.kind else { bail!(expr.span, "expected a call") };
        self.call(call, expr.span, false).map(drop)
    }

    fn return_statement(&mut self, value: Option<&Expr<'_>>, span: Span) -> Result<()> {
        let result = match (value, self.function().result) {
            (None, None) => None,
            (Some(value), Some(ty)) => {
                let operand = self.initial_value(value, Some(ty))?;
                Some(self.force(&operand)?)
            }
            (None, Some(ty)) => bail!(span, "this function must return a `{}`", self.show(ty)),
            (Some(value), None) => {
                bail!(value.span, "this function has no result type, so it returns no value")
            }
        };
        self.jump(Op::Return, result.as_slice(), span);
        Ok(())
    }
}
