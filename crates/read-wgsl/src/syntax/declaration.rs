//! Directives and declarations.

use smallvec::SmallVec;

use super::ast::{
    Attributes, Block, Declaration, DeclarationKind, Directive, Field, Function, Unit, Variable,
    VariableKind, Word,
};
use super::parser::Parser;
use super::token::Kind;
use crate::fault::Result;
use crate::limits::{MAX_DECLARATIONS, MAX_MEMBERS, MAX_PARAMETERS, exceeded};

impl<'a> Parser<'a> {
    pub fn unit(mut self) -> Result<Unit<'a>> {
        let directives = self.directives()?;
        let mut declarations: Vec<Declaration<'a>> = Vec::new();
        while self.token.kind != Kind::End {
            if self.eat(Kind::Semicolon) {
                continue;
            }
            if declarations.len() == MAX_DECLARATIONS {
                let message = format!("the source has more than {MAX_DECLARATIONS} declarations");
                return Err(exceeded(self.token.span(), message));
            }
            let declaration = self.module_declaration()?;
            if let Some(name) = declaration.name {
                let twin = self.symbols.declaration(name.symbol);
                if let Some(first) = twin.and_then(|twin| declarations[twin].name) {
                    return Err(self.redeclared(name, first.span));
                }
                self.symbols.declare(name.symbol, declarations.len());
            }
            declarations.push(declaration);
        }
        Ok(Unit { symbols: self.symbols, directives, declarations })
    }

    fn directives(&mut self) -> Result<Vec<Directive<'a>>> {
        let mut directives = Vec::new();
        loop {
            if self.eat(Kind::Enable) {
                let words = self.words(Kind::Semicolon, "`;`")?;
                directives.extend(words.iter().copied().map(Directive::Enable));
            } else if self.eat(Kind::Requires) {
                let words = self.words(Kind::Semicolon, "`;`")?;
                directives.extend(words.iter().copied().map(Directive::Requires));
            } else if self.eat(Kind::Diagnostic) {
                directives.push(Directive::Diagnostic(self.diagnostic_control()?));
                self.expect(Kind::Semicolon, "`;`")?;
            } else {
                return Ok(directives);
            }
        }
    }

    fn module_declaration(&mut self) -> Result<Declaration<'a>> {
        self.declaration += 1;
        let attributes = self.attributes()?;
        let start = self.token.start;
        let (name, kind) = match self.token.kind {
            Kind::Var | Kind::Const | Kind::Override => {
                let variable = self.variable(attributes)?;
                (Some(variable.name), DeclarationKind::Variable(variable))
            }
            Kind::Fn => {
                self.advance();
                let name = self.word("the name of the function")?;
                (Some(name), DeclarationKind::Function(self.function(name, attributes)?))
            }
            Kind::Struct => {
                Self::forbid(attributes, "a struct")?;
                self.advance();
                let name = self.word("the name of the struct")?;
                (Some(name), DeclarationKind::Struct(self.members(name)?))
            }
            Kind::Alias => {
                Self::forbid(attributes, "an alias")?;
                self.advance();
                let name = self.word("the name of the alias")?;
                self.expect(Kind::Equal, "`=`")?;
                (Some(name), DeclarationKind::Alias(self.arena.alloc(self.type_specifier()?)))
            }
            Kind::ConstAssert => {
                Self::forbid(attributes, "an assertion")?;
                self.advance();
                (None, DeclarationKind::Assertion(self.boxed_expression()?))
            }
            Kind::Enable | Kind::Requires | Kind::Diagnostic => {
                bail!(self.token.span(), "a directive must come before every declaration")
            }
            Kind::Let => {
                return Err(self.expected("a declaration").help("at module scope, use `const`"));
            }
            _ => return Err(self.expected("a declaration")),
        };
        if !matches!(kind, DeclarationKind::Function(_) | DeclarationKind::Struct(_)) {
            self.expect(Kind::Semicolon, "`;`")?;
        }
        let mentions = self.arena.alloc_slice_copy(&self.mentions);
        self.mentions.clear();
        Ok(Declaration { name, span: self.since(start), kind, mentions })
    }

    /// A `var`, `let`, `const` or `override`, without its `;`.
    pub fn variable(&mut self, attributes: Attributes<'a>) -> Result<&'a Variable<'a>> {
        let kind = match self.advance().kind {
            Kind::Var => VariableKind::Var,
            Kind::Let => VariableKind::Let,
            Kind::Const => VariableKind::Const,
            _ => VariableKind::Override,
        };
        self.operators = 0;
        let template = if kind == VariableKind::Var { self.template_list()? } else { &[] };
        let name = self.word("a name")?;
        let ty = match self.eat(Kind::Colon) {
            true => Some(&*self.arena.alloc(self.type_specifier()?)),
            false => None,
        };
        let init = if self.eat(Kind::Equal) { Some(self.boxed_expression()?) } else { None };
        if init.is_none() && matches!(kind, VariableKind::Let | VariableKind::Const) {
            return Err(self.expected("`=` and a value"));
        }
        let text = self.symbols.text(name.symbol);
        ensure!(ty.is_some() || init.is_some(), name.span, "`{text}` needs a type or a value");
        Ok(self.arena.alloc(Variable { kind, attributes, template, name, ty, init }))
    }

    /// Members or parameters, and the token that closes them.
    fn fields(&mut self, close: Kind, wanted: &str) -> Result<&'a [Field<'a>]> {
        let mut fields = SmallVec::<[Field<'a>; 8]>::new();
        while self.token.kind != close {
            let attributes = self.attributes()?;
            let name = self.word("a name")?;
            self.expect(Kind::Colon, "`:` and a type")?;
            fields.push(Field { attributes, name, ty: self.type_specifier()? });
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(close, wanted)?;
        Ok(self.arena.alloc_slice_copy(&fields))
    }

    fn members(&mut self, name: Word) -> Result<&'a [Field<'a>]> {
        self.expect(Kind::OpenBrace, "`{`")?;
        let members = self.fields(Kind::CloseBrace, "`,` or `}`")?;
        ensure!(!members.is_empty(), name.span, "a struct needs at least one member");
        if members.len() > MAX_MEMBERS {
            return Err(exceeded(
                name.span,
                format!("a struct has more than {MAX_MEMBERS} members"),
            ));
        }
        Ok(members)
    }

    fn function(&mut self, name: Word, attributes: Attributes<'a>) -> Result<&'a Function<'a>> {
        self.expect(Kind::OpenParen, "`(`")?;
        let params = self.fields(Kind::CloseParen, "`,` or `)`")?;
        if params.len() > MAX_PARAMETERS {
            let message = format!("a function has more than {MAX_PARAMETERS} parameters");
            return Err(exceeded(name.span, message));
        }
        let result = match self.eat(Kind::Arrow) {
            true => Some((self.attributes()?, self.type_specifier()?)),
            false => None,
        };
        let first_token = self.at;
        let body_attributes = self.attributes()?;
        let statements = self.scoped(|this| {
            params.iter().try_for_each(|param| this.declare_local(param.name).map(drop))?;
            this.braced(Self::statements)
        })?;
        let local_count = self.next_local();
        self.scopes.locals.clear();
        let body = Block { attributes: body_attributes, statements };
        let token_count = self.at - first_token;
        Ok(self.arena.alloc(Function {
            attributes,
            params,
            result,
            body,
            local_count,
            token_count,
        }))
    }
}
