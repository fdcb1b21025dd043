//! Statements, and where each jump may stand.

use ir_core::Span;
use smallvec::SmallVec;

use super::ast::{
    Attributes, BinaryOp, Block, Clause, ExprKind, If, Label, Local, Loop, Statement,
    StatementKind, Switch,
};
use super::parser::Parser;
use super::token::Kind;
use crate::fault::{Result, invalid};
use crate::limits::{MAX_BRACES, exceeded};

/// Which jumps are allowed where the parser is.
#[derive(Clone, Copy, Default)]
pub struct Jumps {
    may_break: bool,
    may_continue: bool,
    /// At any depth.
    in_continuing: bool,
    /// The innermost loop's first `continue`, and the first local after it.
    first_continue: Option<(Span, Local)>,
}

impl<'a> Parser<'a> {
    pub fn braced<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.braces += 1;
        if self.braces > MAX_BRACES {
            let message = format!("braces are nested more than {MAX_BRACES} deep");
            return Err(exceeded(self.token.span(), message));
        }
        self.expect(Kind::OpenBrace, "`{`")?;
        let read = self.bracketed(inside)?;
        self.expect(Kind::CloseBrace, "`}`")?;
        self.braces -= 1;
        Ok(read)
    }

    fn block(&mut self) -> Result<Block<'a>> {
        let attributes = self.attributes()?;
        self.block_with(attributes)
    }

    fn block_with(&mut self, attributes: Attributes<'a>) -> Result<Block<'a>> {
        let statements = self.scoped(|this| this.braced(Self::statements))?;
        Ok(Block { attributes, statements })
    }

    pub fn statements(&mut self) -> Result<&'a [Statement<'a>]> {
        self.statements_until(|_| false)
    }

    /// Those up to `}`, `continuing` or where `is_end` says.
    fn statements_until(&mut self, is_end: fn(&Self) -> bool) -> Result<&'a [Statement<'a>]> {
        let first = self.open_statements.len();
        while !matches!(self.token.kind, Kind::CloseBrace | Kind::Continuing | Kind::End)
            && !is_end(self)
        {
            if !self.eat(Kind::Semicolon) {
                let statement = self.statement()?;
                self.open_statements.push(statement);
            }
        }
        let statements = self.arena.alloc_slice_copy(&self.open_statements[first..]);
        self.open_statements.truncate(first);
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement<'a>> {
        let attributes = self.attributes()?;
        let start = self.token.start;
        let kind = match self.token.kind {
            Kind::OpenBrace => StatementKind::Block(self.arena.alloc(self.block_with(attributes)?)),
            Kind::If => self.if_statement(attributes)?,
            Kind::Switch => self.switch(attributes)?,
            Kind::Loop | Kind::For | Kind::While => self.any_loop(attributes)?,
            _ => {
                Self::forbid(attributes, "this statement")?;
                let kind = self.simple_statement()?;
                self.expect(Kind::Semicolon, "`;`")?;
                kind
            }
        };
        Ok(Statement { kind, span: self.since(start) })
    }

    fn simple_statement(&mut self) -> Result<StatementKind<'a>> {
        let (span, jumps) = (self.token.span(), self.jumps);
        Ok(match self.token.kind {
            Kind::Return => {
                ensure!(!jumps.in_continuing, span, "a continuing block cannot `return`");
                self.advance();
                let has_value = self.token.kind != Kind::Semicolon;
                StatementKind::Return(has_value.then(|| self.boxed_expression()).transpose()?)
            }
            Kind::Break if self.peek() == Kind::If => {
                bail!(span, "`break if` must be the last statement of a continuing block")
            }
            Kind::Break if !jumps.may_break && jumps.in_continuing => {
                return Err(invalid(span, "`break` cannot leave a continuing block")
                    .help("end the block with `break if`"));
            }
            Kind::Break => {
                ensure!(jumps.may_break, span, "`break` must be in a loop or a `switch`");
                self.advance();
                StatementKind::Break
            }
            Kind::Continue => {
                ensure!(jumps.may_continue, span, "`continue` must be in the body of a loop");
                self.jumps.first_continue =
                    jumps.first_continue.or(Some((span, self.next_local())));
                self.advance();
                StatementKind::Continue
            }
            Kind::Discard => {
                self.advance();
                StatementKind::Discard
            }
            Kind::ConstAssert => {
                self.advance();
                StatementKind::Assertion(self.boxed_expression()?)
            }
            _ => return self.declaration_or_update(),
        })
    }

    fn declaration_or_update(&mut self) -> Result<StatementKind<'a>> {
        if !matches!(self.token.kind, Kind::Var | Kind::Let | Kind::Const) {
            return self.update();
        }
        let variable = self.variable(&[])?;
        Ok(StatementKind::Declare(variable, self.declare_local(variable.name)?))
    }

    /// An assignment, `++`, `--` or a call.
    fn update(&mut self) -> Result<StatementKind<'a>> {
        self.operators = 0;
        match self.token.kind {
            Kind::Underscore => {
                self.advance();
                self.expect(Kind::Equal, "`=`")?;
                return Ok(StatementKind::Phony(self.boxed_expression()?));
            }
            Kind::Identifier | Kind::OpenParen => {}
            Kind::Operator(BinaryOp::Multiply | BinaryOp::And) => {}
            _ => return Err(self.expected("a statement")),
        }
        let starts_with_name = self.token.kind == Kind::Identifier;
        let target = &*self.arena.alloc(self.unary()?);
        let op = match self.token.kind {
            _ if starts_with_name && matches!(target.kind, ExprKind::Call(_)) => {
                return Ok(StatementKind::Call(target));
            }
            Kind::PlusPlus | Kind::MinusMinus => {
                let is_up = self.advance().kind == Kind::PlusPlus;
                let op = if is_up { BinaryOp::Add } else { BinaryOp::Subtract };
                return Ok(StatementKind::Step(target, op));
            }
            Kind::Equal => None,
            Kind::Compound(op) => Some(op),
            _ => return Err(self.expected("an assignment or a call")),
        };
        self.advance();
        Ok(StatementKind::Assign(target, op, self.boxed_expression()?))
    }

    /// A list of the one statement that `read` gives.
    fn single(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<StatementKind<'a>>,
    ) -> Result<&'a [Statement<'a>; 1]> {
        let start = self.token.start;
        let kind = read(self)?;
        Ok(self.arena.alloc([Statement { kind, span: self.since(start) }]))
    }

    fn if_statement(&mut self, attributes: Attributes<'a>) -> Result<StatementKind<'a>> {
        self.advance();
        let condition = self.whole_expression()?;
        let accept = self.block()?;
        let mut reject = Block::default();
        if self.eat(Kind::Else) {
            if self.token.kind == Kind::If {
                reject.statements = self.nested(|this| this.single(|it| it.if_statement(&[])))?;
            } else {
                reject = self.block()?;
            }
        }
        Ok(StatementKind::If(self.arena.alloc(If { attributes, condition, accept, reject })))
    }

    fn switch(&mut self, attributes: Attributes<'a>) -> Result<StatementKind<'a>> {
        self.advance();
        let selector = self.whole_expression()?;
        let body_attributes = self.attributes()?;
        let may_break = std::mem::replace(&mut self.jumps.may_break, true);
        let mut clauses = Vec::new();
        self.braced(|this| {
            while this.token.kind != Kind::CloseBrace {
                let labels = this.labels()?;
                this.eat(Kind::Colon);
                clauses.push(Clause { labels, body: this.block()? });
            }
            Ok(())
        })?;
        self.jumps.may_break = may_break;
        let clauses = self.arena.alloc_slice_copy(&clauses);
        let switch = Switch { attributes, selector, body_attributes, clauses };
        Ok(StatementKind::Switch(self.arena.alloc(switch)))
    }

    fn labels(&mut self) -> Result<&'a [Label<'a>]> {
        let is_lone_default = self.token.kind == Kind::Default;
        if !is_lone_default {
            self.expect(Kind::Case, "`case` or `default`")?;
        }
        let mut labels = SmallVec::<[Label<'a>; 2]>::new();
        loop {
            labels.push(match self.token.kind {
                Kind::Default => Label::Default(self.advance().span()),
                _ => Label::Value(self.whole_expression()?),
            });
            if is_lone_default
                || !self.eat(Kind::Comma)
                || matches!(self.token.kind, Kind::Colon | Kind::OpenBrace | Kind::At)
            {
                return Ok(self.arena.alloc_slice_copy(&labels));
            }
        }
    }

    fn any_loop(&mut self, attributes: Attributes<'a>) -> Result<StatementKind<'a>> {
        let outer = self.jumps;
        self.jumps = Jumps { may_break: true, may_continue: true, first_continue: None, ..outer };
        let mut read = Loop { attributes, ..Loop::default() };
        match self.advance().kind {
            Kind::While => {
                read.condition = Some(self.whole_expression()?);
                read.body = self.block()?;
            }
            Kind::For => self.scoped(|this| this.for_loop(&mut read))?,
            _ => {
                read.body_encloses_continuing = true;
                read.body.attributes = self.attributes()?;
                self.scoped(|this| this.braced(|this| this.loop_body(&mut read)))?;
            }
        }
        self.jumps = outer;
        Ok(StatementKind::Loop(self.arena.alloc(read)))
    }

    fn for_loop(&mut self, read: &mut Loop<'a>) -> Result<()> {
        self.expect(Kind::OpenParen, "`(`")?;
        if self.token.kind != Kind::Semicolon {
            read.init = Some(self.single(Self::declaration_or_update)?[0]);
        }
        self.expect(Kind::Semicolon, "`;`")?;
        if self.token.kind != Kind::Semicolon {
            read.condition = Some(self.whole_expression()?);
        }
        self.expect(Kind::Semicolon, "`;`")?;
        if self.token.kind != Kind::CloseParen {
            read.continuing.statements = self.single(Self::update)?;
        }
        self.expect(Kind::CloseParen, "`)`")?;
        read.body = self.block()?;
        Ok(())
    }

    fn loop_body(&mut self, read: &mut Loop<'a>) -> Result<()> {
        read.body.statements = self.statements()?;
        if !self.eat(Kind::Continuing) {
            return Ok(());
        }
        let outer = self.scopes.bypassed.len();
        if let Some((jump, first)) = self.jumps.first_continue {
            self.scopes.bypassed.push((first..self.next_local(), jump));
        }
        self.jumps = Jumps { in_continuing: true, ..Jumps::default() };
        read.continuing.attributes = self.attributes()?;
        read.continuing.statements = self.scoped(|this| this.braced(Self::continuing))?;
        self.scopes.bypassed.truncate(outer);
        Ok(())
    }

    fn continuing(&mut self) -> Result<&'a [Statement<'a>]> {
        let is_break_if = |this: &Self| this.token.kind == Kind::Break && this.peek() == Kind::If;
        let statements = self.statements_until(is_break_if)?;
        if !is_break_if(self) {
            return Ok(statements);
        }
        let last = self.single(|this| {
            this.advance();
            this.advance();
            Ok(StatementKind::BreakIf(this.boxed_expression()?))
        })?;
        self.expect(Kind::Semicolon, "`;`")?;
        Ok(self.arena.alloc_slice_copy(&[statements, last].concat()))
    }
}
