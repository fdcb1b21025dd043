//! Branches and loops, and the ways in which a statement can end.

use ir_core::{Case, Inst, Op, Span, Type, Value};
use rustc_hash::FxHashMap;

use super::Lowerer;
use super::emit::OpenLoop;
use super::operand::Operand;
use crate::analysis::Behaviours;
use crate::fault::{Result, invalid};
use crate::limits::{browser, exceeded};
use crate::syntax::ast::{Expr, If, Label, Loop, Switch};

impl Lowerer<'_> {
    fn condition(&mut self, expr: &Expr<'_>) -> Result<Value> {
        let operand = self.value(expr)?;
        let is_bool = operand.ty.ir == Type::BOOL;
        ensure!(is_bool, expr.span, "a condition is a `bool`, not `{}`", self.show(operand.ty));
        self.force(&operand)
    }

    pub fn if_statement(&mut self, source: &If<'_>) -> Result<Behaviours> {
        self.filtered(source.attributes, |this| {
            let condition = this.condition(&source.condition)?;
            let inst = this.emit(Op::If, &[condition], &[], source.condition.span);
            let accept = this.region(inst, |this| this.block(&source.accept))?;
            Ok(accept | this.region(inst, |this| this.block(&source.reject))?)
        })
    }

    pub fn switch(&mut self, source: &Switch<'_>, span: Span) -> Result<Behaviours> {
        self.filtered(source.attributes, |this| {
            if this.strict && source.clauses.len() > browser::MAX_CASES {
                let message = format!("browsers take no more than {} cases", browser::MAX_CASES);
                return Err(exceeded(span, message));
            }
            let (selector, cases) = this.selector_and_cases(source)?;
            let selector = this.force(&selector)?;
            let inst = this.emit(Op::Switch, &[selector], &[], source.selector.span);
            this.filtered(source.body_attributes, |this| {
                let mut behaviours = Behaviours::NONE;
                for (clause, cases) in source.clauses.iter().zip(cases) {
                    behaviours = behaviours
                        | this.region(inst, |this| {
                            let region = this.cursor.region;
                            this.function().set_cases(region, cases);
                            this.block(&clause.body)
                        })?;
                }
                Ok(behaviours.of_switch())
            })
        })
    }

    /// The selector and each clause's labels, in the type that they all convert to.
    fn selector_and_cases(&mut self, source: &Switch<'_>) -> Result<(Operand, Vec<Vec<Case>>)> {
        let selector = self.value(&source.selector)?;
        let is_word = selector.ty.is_int()
            && (selector.ty.is_abstract || self.module.types.size(selector.ty.ir) <= 4);
        ensure!(
            is_word,
            selector.span,
            "a `switch` takes an `i32` or a `u32`, not `{}`",
            self.show(selector.ty)
        );
        let mut values = Vec::new();
        for label in source.clauses.iter().flat_map(|clause| clause.labels) {
            if let Label::Value(expr) = label {
                values.push(self.const_expression(expr, "a case")?);
            }
        }
        let selector = match values.iter().find(|it| !it.ty.is_abstract && it.ty.is_int()) {
            Some(typed) if selector.ty.is_abstract => self.coerce(selector, typed.ty)?,
            _ => self.concrete(selector)?,
        };
        let (mut values, mut seen, mut cases) =
            (values.into_iter(), FxHashMap::default(), Vec::new());
        for clause in source.clauses {
            let mut own = Vec::with_capacity(clause.labels.len());
            for label in clause.labels {
                let (case, span) = match *label {
                    Label::Default(span) => (Case::Default, span),
                    Label::Value(expr) => {
                        let value =
                            values.next().map(|it| self.coerce(it, selector.ty)).transpose()?;
                        let number = value.and_then(|value| value.as_int()).unwrap_or_default();
                        (Case::Value(number as i64), expr.span)
                    }
                };
                if let Some(first) = seen.insert(case, span) {
                    return Err(invalid(span, "this `switch` has this case twice")
                        .note(first, "the first is here"));
                }
                own.push(case);
            }
            cases.push(own);
        }
        ensure!(seen.contains_key(&Case::Default), selector.span, "a `switch` needs a `default`");
        Ok((selector, cases))
    }

    pub fn loop_statement(&mut self, source: &Loop<'_>, span: Span) -> Result<Behaviours> {
        let (loops, continuings) = (self.body.loops.len(), self.body.open_continuings);
        let behaviours = self.filtered(source.attributes, |this| {
            if let Some(init) = &source.init {
                this.statement(init)?;
            }
            let inst = this.emit(Op::Loop, &[], &[], span);
            let body = this.region(inst, |this| this.loop_body(source, inst, span))?;
            let continuing = this.region(inst, |this| this.continuing(source))?;
            Ok(Behaviours::of_loop(body, continuing))
        });
        self.body.loops.truncate(loops);
        self.body.open_continuings = continuings;
        match behaviours? {
            Behaviours::NONE => {
                Err(invalid(span, "this loop never ends").help("it needs a `break` or a `return`"))
            }
            behaviours => Ok(behaviours),
        }
    }

    fn loop_body(&mut self, source: &Loop<'_>, inst: Inst, span: Span) -> Result<Behaviours> {
        let (continues, params) = Default::default();
        let body = self.cursor.region;
        self.body.loops.push(OpenLoop { inst, body, continues, continuing: None, params });
        let mut behaviours = Behaviours::NONE;
        if let Some(expr) = &source.condition {
            let condition = self.condition(expr)?;
            let test = self.emit(Op::If, &[condition], &[], expr.span);
            self.region(test, |_| Ok(()))?;
            self.region(test, |this| Ok(this.jump(Op::Break, &[], expr.span)))?;
            behaviours = Behaviours::BREAK;
        }
        behaviours = behaviours | self.block(&source.body)?;
        self.continue_loop(span);
        Ok(behaviours)
    }

    fn continuing(&mut self, source: &Loop<'_>) -> Result<Behaviours> {
        if !source.body_encloses_continuing || source.continuing.statements.is_empty() {
            return self.block(&source.continuing);
        }
        if let Some(open) = self.body.loops.last_mut() {
            open.continuing = Some(self.cursor.region);
            self.body.open_continuings += 1;
        }
        self.filtered(source.body.attributes, |this| this.block(&source.continuing))
    }

    pub fn continue_loop(&mut self, span: Span) {
        let jump = self.jump(Op::Continue, &[], span);
        if let Some(open) = self.body.loops.last_mut() {
            open.continues.extend(jump);
        }
    }

    pub fn break_if(&mut self, expr: &Expr<'_>) -> Result<()> {
        let condition = self.condition(expr)?;
        self.jump(Op::BreakIf, &[condition], expr.span);
        Ok(())
    }
}
