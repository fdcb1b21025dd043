//! Expressions, and the names in them.

use ir_core::{Global, Space, Span, Type};

use super::operand::{Kind, Operand, Path, Reference, View};
use super::predeclared::{Meaning, Predeclared};
use super::{Item, Lowerer, Phase};
use crate::constant::Constant;
use crate::fault::{Fault, Result, invalid};
use crate::syntax::ast::{BinaryOp, Expr, ExprKind};
use crate::syntax::symbols::Symbol;

impl Lowerer<'_> {
    /// An expression whose value is wanted, so that a reference is loaded.
    #[inline]
    pub fn value(&mut self, expr: &Expr<'_>) -> Result<Operand> {
        let operand = self.expression(expr)?;
        self.load(operand)
    }

    pub fn expression(&mut self, expr: &Expr<'_>) -> Result<Operand> {
        let span = expr.span;
        match expr.kind {
            ExprKind::Literal(literal) => {
                if !literal.element.is_abstract {
                    self.require_scalar(literal.element.scalar, span)?;
                }
                Ok(Operand::constant(literal.element.vector(1), Constant(literal.bits), span))
            }
            ExprKind::Local(local, symbol) => {
                let operand = self.body.locals[local as usize].ok_or_else(Fault::default)?;
                if !operand.is_const() {
                    self.at_run_time(symbol, span)?;
                }
                Ok(Operand { span, ..operand })
            }
            ExprKind::Name(symbol) => self.named_value(symbol, span),
            _ => self.deeper(|this| this.compound_expression(expr)),
        }
    }

    fn compound_expression(&mut self, expr: &Expr<'_>) -> Result<Operand> {
        let span = expr.span;
        match expr.kind {
            ExprKind::Binary(op @ (BinaryOp::LogicalAnd | BinaryOp::LogicalOr), operands) => {
                self.short_circuit(op, operands, span)
            }
            ExprKind::Binary(op, [left, right]) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.binary(op, left, right, span)
            }
            ExprKind::Unary(op, operand) => self.unary(op, operand, span),
            ExprKind::Index([base, index]) => self.index(base, index, span),
            ExprKind::Member(name, base) => self.member(base, name, span),
            ExprKind::Call(call) => self
                .call(call, span, true)?
                .ok_or_else(|| invalid(span, "this function returns no value")),
            ExprKind::Template(templated) => {
                let symbol = templated.name.symbol;
                self.named_value(symbol, templated.name.span)?;
                Err(invalid(span, format!("`{}` takes no template list", self.text(symbol)))
                    .help("`a < b > c` is a template list; put a comparison in parentheses"))
            }
            ExprKind::Literal(_) | ExprKind::Local(..) | ExprKind::Name(_) => self.expression(expr),
        }
    }

    /// Refuses a name that has no value before the shader runs, where one is needed.
    #[inline]
    pub fn at_run_time(&self, symbol: Symbol, span: Span) -> Result<()> {
        match self.phase {
            Phase::Runtime => Ok(()),
            _ => Err(self.too_late(symbol, span, "the shader runs")),
        }
    }

    #[cold]
    fn too_late(&self, symbol: Symbol, span: Span, time: &str) -> Fault {
        let (what, kind) = match self.phase {
            Phase::Const(what) => (what, "a const-expression"),
            Phase::Override(what) => (what, "a const- or override-expression"),
            Phase::Runtime => ("this", "an expression"),
        };
        let name = self.text(symbol);
        invalid(span, format!("{what} must be {kind}, but `{name}` has no value until {time}"))
    }

    fn named_value(&mut self, symbol: Symbol, span: Span) -> Result<Operand> {
        match self.meaning(symbol, span)? {
            Meaning::Declared(Item::Const(operand)) => Ok(Operand { span, ..operand }),
            Meaning::Declared(Item::Override(which)) => {
                if let Phase::Const(_) = self.phase {
                    return Err(self.too_late(symbol, span, "a pipeline is made"));
                }
                let value = self.module.override_value(self.cursor.func, which);
                Ok(Operand::value(self.module.overrides[which].ty, value, span))
            }
            Meaning::Declared(Item::Global(global)) => {
                self.at_run_time(symbol, span)?;
                Ok(self.global_operand(global, span))
            }
            Meaning::Predeclared(Predeclared::RayConstant(number)) => {
                self.wgpu_only(span, format_args!("`{}`", self.text(symbol)))?;
                Ok(Operand::constant(Type::U32, Constant(number.into()), span))
            }
            other => Err(self.misused(symbol, span, other.describe(), "a value")),
        }
    }

    fn global_operand(&mut self, global: Global, span: Span) -> Operand {
        let func = self.cursor.func;
        let value = match self.global_values[global] {
            Some((user, value)) if user == func => value,
            _ => {
                let value = self.module.global_value(func, global);
                self.global_values[global] = Some((func, value));
                self.body.facts.globals.push((global, span));
                value
            }
        };
        let data = &self.module.globals[global];
        if data.space == Space::Handle {
            return Operand::value(data.ty, value, span);
        }
        let (space, access) = (data.space, data.access);
        let reference = Reference { pointer: Path::Root(value), space, access, view: View::Whole };
        Operand { ty: data.ty.into(), kind: Kind::Reference(reference), span }
    }
}
