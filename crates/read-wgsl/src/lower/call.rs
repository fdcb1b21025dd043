//! Calls of every kind, and those of the shader's own functions.

use ir_core::{Func, Op, Span};

use super::builtins::Builtin;
use super::operand::{Operand, Operands};
use super::predeclared::{LOCAL, Meaning, Predeclared};
use super::{Item, Lowerer};
use crate::fault::{Fault, Result, invalid, unsupported};
use crate::syntax::ast::{Call, Expr, ExprKind};
use crate::syntax::symbols::Symbol;

/// A call whose arguments have been lowered.
pub struct Site {
    pub name: Symbol,
    pub args: Operands,
    pub span: Span,
}

impl Lowerer<'_> {
    /// The result, if there is one.
    pub fn call(&mut self, call: &Call<'_>, span: Span, is_used: bool) -> Result<Option<Operand>> {
        const WANTED: &str = "a function or a type";
        let at = call.callee.span;
        let (name, template) = match call.callee.kind {
            ExprKind::Name(symbol) => (symbol, &[][..]),
            ExprKind::Template(it) => (it.name.symbol, it.args),
            ExprKind::Local(_, symbol) => return Err(self.misused(symbol, at, LOCAL, WANTED)),
            _ => bail!(at, "expected {WANTED}"),
        };
        let meaning = self.meaning(name, at)?;
        let must_use = match meaning {
            Meaning::Declared(Item::Function { must_use, .. }) => {
                self.at_run_time(name, at).map(|()| must_use)?
            }
            Meaning::Predeclared(Predeclared::Function(builtin)) => {
                if !builtin.is_const() {
                    self.at_run_time(name, at)?;
                }
                builtin.must_use()
            }
            Meaning::Declared(Item::Type(_)) | Meaning::Predeclared(Predeclared::Type(_)) => true,
            other => return Err(self.misused(name, at, other.describe(), WANTED)),
        };
        if must_use && !is_used {
            return Err(invalid(span, format!("the result of `{}` must be used", self.text(name)))
                .help("write `_ =` before the call to drop it"));
        }
        let mut site = Site { name, args: Operands::with_capacity(call.args.len()), span };
        for arg in call.args {
            site.args.push(self.value(arg)?);
        }
        match meaning {
            Meaning::Declared(Item::Function { func, .. }) => {
                self.no_template(name, template, at)?;
                self.call_function(func, &mut site)
            }
            Meaning::Predeclared(Predeclared::Function(builtin)) => {
                self.call_builtin(builtin, template, &mut site)
            }
            Meaning::Predeclared(Predeclared::Type(name))
                if template.is_empty() && name.is_inferable() =>
            {
                self.construct_inferred(name, &mut site).map(Some)
            }
            _ => {
                let ty = self.ty(&call.callee)?;
                self.construct(ty.into(), &mut site).map(Some)
            }
        }
    }

    fn call_builtin(
        &mut self,
        builtin: Builtin,
        template: &[Expr<'_>],
        site: &mut Site,
    ) -> Result<Option<Operand>> {
        if !matches!(builtin, Builtin::Bitcast | Builtin::Buffer(_)) {
            self.no_template(site.name, template, site.span)?;
        }
        match builtin {
            Builtin::Bitcast => self.bitcast(template, site).map(Some),
            Builtin::Numeric(op, signature) => self.numeric(op, signature, site),
            Builtin::Texture(function) => self.texture_function(function, site),
            Builtin::Intrinsic(op) => self.intrinsic(op, site),
            Builtin::Buffer(function) => self.buffer_function(function, template, site).map(Some),
        }
    }

    fn call_function(&mut self, func: Func, site: &mut Site) -> Result<Option<Operand>> {
        let (name, callee) = (self.text(site.name), &self.module.funcs[func]);
        ensure!(
            callee.entry.is_none(),
            site.span,
            "`{name}` is an entry point, which cannot be called"
        );
        let (wanted, given, result) = (callee.params().len(), site.args.len(), callee.result);
        let plural = if wanted == 1 { "" } else { "s" };
        ensure!(
            wanted == given,
            site.span,
            "`{name}` takes {wanted} argument{plural}, not {given}"
        );
        for (index, arg) in site.args.iter_mut().enumerate() {
            let callee = &self.module.funcs[func];
            let ty = callee.ty(callee.params()[index]);
            let is_buffer =
                |ty| self.module.types.as_pointer(ty).is_some_and(|it| self.is_buffer(it.pointee));
            if ty != arg.ty.ir && is_buffer(ty) && is_buffer(arg.ty.ir) {
                let (from, to) = (self.show(arg.ty), self.show(ty));
                return Err(unsupported(arg.span, format_args!("passing a `{from}` as a `{to}`")));
            }
            *arg = self.coerce(*arg, ty)?;
        }
        self.perform(Op::Call(func), &site.args, result, site.span)
    }

    /// The error for arguments that none of the candidates takes.
    #[cold]
    pub fn no_overload(&self, site: &Site, candidates: &str) -> Fault {
        let (name, args) = (self.text(site.name), self.show_all(&site.args));
        invalid(site.span, format!("there is no `{name}({args})`")).help(candidates)
    }
}
