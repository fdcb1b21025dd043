//! Expressions and type specifiers.

use ir_core::Scalar;
use smallvec::SmallVec;

use super::ast::{BinaryOp, Call, Expr, ExprKind, Literal, Templated, UnaryOp};
use super::parser::Parser;
use super::token::Kind;
use crate::fault::{Result, invalid};
use crate::limits::{MAX_OPERATORS, exceeded};

/// WGSL orders its operators only in part: the rest need parentheses to meet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Bitwise,
    Logical,
    Relational,
    Shift,
    Additive,
    Multiplicative,
}

fn precedence(op: BinaryOp) -> Precedence {
    use BinaryOp as B;
    match op {
        B::And | B::Or | B::Xor => Precedence::Bitwise,
        B::LogicalAnd | B::LogicalOr => Precedence::Logical,
        B::ShiftLeft | B::ShiftRight => Precedence::Shift,
        B::Add | B::Subtract => Precedence::Additive,
        B::Multiply | B::Divide | B::Remainder => Precedence::Multiplicative,
        _ => Precedence::Relational,
    }
}

/// Whether `inner`, without parentheses, can give an operand to `outer`, which binds no tighter.
fn may_nest(outer: BinaryOp, inner: BinaryOp) -> bool {
    match precedence(outer) {
        Precedence::Bitwise => inner == outer,
        Precedence::Logical => inner == outer || precedence(inner) > Precedence::Logical,
        Precedence::Relational => precedence(inner) > Precedence::Relational,
        Precedence::Shift => false,
        Precedence::Additive | Precedence::Multiplicative => true,
    }
}

impl<'a> Parser<'a> {
    /// An expression that is no part of another.
    pub fn whole_expression(&mut self) -> Result<Expr<'a>> {
        self.operators = 0;
        self.expression()
    }

    pub fn boxed_expression(&mut self) -> Result<&'a Expr<'a>> {
        let expression = self.whole_expression()?;
        Ok(self.arena.alloc(expression))
    }

    pub fn type_specifier(&mut self) -> Result<Expr<'a>> {
        self.operators = 0;
        self.name("a type")
    }

    #[inline]
    fn expression(&mut self) -> Result<Expr<'a>> {
        let start = self.token.start;
        let first = self.unary()?;
        match self.next_operator() {
            None => Ok(first),
            Some(_) => self.binary(start, first, None),
        }
    }

    #[inline]
    fn next_operator(&self) -> Option<BinaryOp> {
        match self.token.kind {
            Kind::Operator(op) => Some(op),
            Kind::MinusMinus => Some(BinaryOp::Subtract),
            _ => None,
        }
    }

    #[inline]
    fn take_operator(&mut self) -> Result<()> {
        self.operators += 1;
        if self.operators > MAX_OPERATORS {
            let message = format!("an expression has more than {MAX_OPERATORS} operators");
            return Err(
                exceeded(self.token.span(), message).help("split it into several statements")
            );
        }
        // Within an expression, `--` is two signs.
        if self.token.kind == Kind::MinusMinus {
            self.token.kind = Kind::Operator(BinaryOp::Subtract);
            self.token.start += 1;
        } else {
            self.advance();
        }
        Ok(())
    }

    /// Extends `left` by the operators that bind tighter than `outer`.
    fn binary(
        &mut self,
        start: u32,
        mut left: Expr<'a>,
        outer: Option<BinaryOp>,
    ) -> Result<Expr<'a>> {
        let mut inner = None;
        while let Some(op) = self.next_operator()
            && outer.is_none_or(|outer| precedence(op) > precedence(outer))
        {
            let clash = (outer.filter(|&outer| !may_nest(outer, op)))
                .or(inner.filter(|&inner| !may_nest(op, inner)));
            if let Some(other) = clash {
                let (first, second) = (other.symbol(), op.symbol());
                bail!(self.token.span(), "mixing `{first}` and `{second}` needs parentheses");
            }
            self.take_operator()?;
            let right_start = self.token.start;
            let mut right = self.unary()?;
            if self.next_operator().is_some_and(|next| precedence(next) > precedence(op)) {
                right = self.binary(right_start, right, Some(op))?;
            }
            let kind = ExprKind::Binary(op, self.arena.alloc([left, right]));
            (left, inner) = (Expr { kind, span: self.since(start) }, Some(op));
        }
        Ok(left)
    }

    #[inline]
    fn next_prefix(&self) -> Option<UnaryOp> {
        match self.token.kind {
            Kind::Operator(BinaryOp::Subtract) | Kind::MinusMinus => Some(UnaryOp::Negate),
            Kind::Operator(BinaryOp::Multiply) => Some(UnaryOp::Dereference),
            Kind::Operator(BinaryOp::And) => Some(UnaryOp::AddressOf),
            Kind::Bang => Some(UnaryOp::Not),
            Kind::Tilde => Some(UnaryOp::Complement),
            _ => None,
        }
    }

    #[inline]
    pub fn unary(&mut self) -> Result<Expr<'a>> {
        if self.next_prefix().is_some() { self.prefixed() } else { self.postfixed() }
    }

    fn prefixed(&mut self) -> Result<Expr<'a>> {
        let mut prefixes = SmallVec::<[(UnaryOp, u32); 4]>::new();
        while let Some(op) = self.next_prefix() {
            prefixes.push((op, self.token.start));
            self.take_operator()?;
        }
        let operand = self.postfixed()?;
        Ok(prefixes.iter().rfold(operand, |operand, &(op, start)| Expr {
            kind: ExprKind::Unary(op, self.arena.alloc(operand)),
            span: self.since(start),
        }))
    }

    fn postfixed(&mut self) -> Result<Expr<'a>> {
        let start = self.token.start;
        let mut base = self.primary()?;
        loop {
            let kind = match self.token.kind {
                Kind::Period => {
                    self.take_operator()?;
                    ExprKind::Member(self.word("a member")?.symbol, self.arena.alloc(base))
                }
                Kind::OpenBracket => {
                    self.take_operator()?;
                    let index = self.bracketed(Self::expression)?;
                    self.expect(Kind::CloseBracket, "`]`")?;
                    ExprKind::Index(self.arena.alloc([base, index]))
                }
                _ => return Ok(base),
            };
            base = Expr { kind, span: self.since(start) };
        }
    }

    #[inline]
    fn primary(&mut self) -> Result<Expr<'a>> {
        let literal = match self.token.kind {
            Kind::Number => self.numbers[self.token.index as usize],
            Kind::True => Literal { element: Scalar::Bool.into(), bits: 1 },
            Kind::False => Literal { element: Scalar::Bool.into(), bits: 0 },
            Kind::OpenParen => {
                self.advance();
                let inner = self.bracketed(Self::expression)?;
                self.expect(Kind::CloseParen, "`)`")?;
                return Ok(inner);
            }
            _ => return self.name_or_call(),
        };
        Ok(Expr { kind: ExprKind::Literal(literal), span: self.advance().span() })
    }

    #[inline]
    pub fn name_or_call(&mut self) -> Result<Expr<'a>> {
        let start = self.token.start;
        let callee = self.name("an expression")?;
        if !self.eat(Kind::OpenParen) {
            return Ok(callee);
        }
        let args = self.arguments(Kind::CloseParen, "`,` or `)`")?;
        let kind = ExprKind::Call(self.arena.alloc(Call { callee, args }));
        Ok(Expr { kind, span: self.since(start) })
    }

    #[inline]
    fn name(&mut self, wanted: &str) -> Result<Expr<'a>> {
        let start = self.token.start;
        let name = self.word(wanted)?;
        let kind = match (self.resolve(name)?, self.token.kind == Kind::OpenTemplate) {
            (Some(local), false) => ExprKind::Local(local, name.symbol),
            (None, false) => ExprKind::Name(name.symbol),
            (None, true) => {
                let args = self.template_list()?;
                ExprKind::Template(self.arena.alloc(Templated { name, args }))
            }
            (Some(_), true) => {
                let text = self.symbols.text(name.symbol);
                return Err(invalid(name.span, format!("`{text}` takes no template list"))
                    .help("`a < b > c` is a template list; put a comparison in parentheses"));
            }
        };
        Ok(Expr { kind, span: self.since(start) })
    }

    /// It is empty if there is none.
    pub fn template_list(&mut self) -> Result<&'a [Expr<'a>]> {
        if !self.eat(Kind::OpenTemplate) {
            return Ok(&[]);
        }
        ensure!(
            self.token.kind != Kind::CloseTemplate,
            self.token.span(),
            "this template list is empty"
        );
        self.arguments(Kind::CloseTemplate, "`,` or `>`")
    }

    /// Expressions between commas, and the token that closes them.
    pub fn arguments(&mut self, close: Kind, wanted: &str) -> Result<&'a [Expr<'a>]> {
        let (first, before) = (self.open_exprs.len(), self.operators);
        let mut most = before;
        self.bracketed(|this| {
            while this.token.kind != close {
                this.operators = before;
                let argument = this.expression()?;
                this.open_exprs.push(argument);
                most = most.max(this.operators);
                if !this.eat(Kind::Comma) {
                    break;
                }
            }
            this.expect(close, wanted)
        })?;
        self.operators = most;
        let arguments = self.arena.alloc_slice_copy(&self.open_exprs[first..]);
        self.open_exprs.truncate(first);
        Ok(arguments)
    }
}
