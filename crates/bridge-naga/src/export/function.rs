//! The state of one function's export, its variables, and its operands.

use ir_analysis::operands::is_overwritten_first;
use ir_analysis::variables::Copies;
use ir_core::{
    Const, Func, Function, Init, Inst, Io, Module, Scalar, SecondaryMap, Target, Type, Value,
    ValueDef,
};
use naga::{Block, Expression, Statement};

use super::constants::Known;
use super::{Exporter, Expr, owned, types};
use crate::error::{Result, malformed, naga_span};

/// Text writers recurse over an expression, and their readers too. Deeper ones get names.
const MAX_EXPRESSION_DEPTH: u8 = 48;

/// What is known of a value that has been exported.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    expr: Option<Expr>,
    /// For the leader of a class, the pointer to its variable.
    variable: Option<Expr>,
    depth: u8,
    pub known: Known,
}

pub(super) struct FunctionExporter<'a, 'm> {
    pub parent: &'a mut Exporter<'m>,
    pub module: &'m Module,
    pub source: &'m Function,
    pub copies: Copies,
    pub facts: SecondaryMap<Value, Facts>,
    pub out: naga::Function,
    /// Whether this is an expression of overrides, which has no statements or variables.
    pub at_module_scope: bool,
    pub loop_depth: usize,
    pub in_continuing: bool,
    /// The first expression that no `Emit` covers yet.
    unemitted: usize,
}

impl<'a, 'm> FunctionExporter<'a, 'm> {
    pub fn new(parent: &'a mut Exporter<'m>, func: Func) -> Self {
        let (module, load_once) =
            (parent.module, matches!(parent.target, Target::Spirv | Target::Naga));
        let source = &module.funcs[func];
        parent.place = naga_span(source.span);
        Self {
            parent,
            module,
            source,
            copies: Copies::plan(source, &module.consts, load_once, &|first| {
                super::constants::is_finite(&module.consts, first)
            }),
            facts: SecondaryMap::with_capacity(source.values().len()),
            out: naga::Function::default(),
            at_module_scope: false,
            loop_depth: 0,
            in_continuing: false,
            unemitted: 0,
        }
    }

    pub fn into_function(mut self) -> Result<naga::Function> {
        let source = self.source;
        self.out.name = owned(&source.name);
        for &param in source.params() {
            let (name, io) = (source.value_name(param).map(|name| &**name), source.param(param).io);
            self.facts[param].expr = Some(self.argument(name, source.ty(param), io)?);
        }
        if let Some(ty) = source.result {
            let binding = source.result_io.map(|io| types::binding(io, ty)).transpose()?;
            self.out.result = Some(naga::FunctionResult { ty: self.parent.ty(ty)?, binding });
        }
        if source.entry.is_some() {
            for (global, init) in self.parent.late_inits.clone() {
                let (pointer, value) = (self.global(global), self.first_value(init)?);
                self.statement(Statement::Store { pointer, value });
            }
        }
        self.region(source.body())?;
        self.flush();
        Ok(self.out)
    }

    /// Gives the function one more argument.
    pub fn argument(&mut self, name: Option<&str>, ty: Type, io: Option<Io>) -> Result<Expr> {
        let index = self.out.arguments.len() as u32;
        self.out.arguments.push(naga::FunctionArgument {
            name: name.map(str::to_owned),
            ty: self.parent.ty(ty)?,
            binding: io.map(|io| types::binding(io, ty)).transpose()?,
        });
        Ok(self.add(Expression::FunctionArgument(index)))
    }

    fn first_value(&mut self, init: Init) -> Result<Expr> {
        let function = match init {
            Init::Const(constant) => return self.constant(constant),
            Init::Computed(func) => {
                self.parent.funcs[func].ok_or_else(|| malformed("no initializer"))?
            }
        };
        let result = self.add_unemitted(Expression::CallResult(function));
        self.statement(Statement::Call { function, arguments: Vec::new(), result: Some(result) });
        Ok(result)
    }

    /// Adds the function's result to the module's expressions.
    pub fn into_global_expression(mut self) -> Result<Expr> {
        self.at_module_scope = true;
        self.out.expressions = self.parent.out.global_expressions.take();
        self.unemitted = self.out.expressions.len();
        self.region(self.source.body())?;
        self.parent.out.global_expressions = self.out.expressions.take();
        match self.out.body.last() {
            Some(&Statement::Return { value: Some(value) }) => Ok(value),
            _ => Err(malformed("an initializer returns nothing")),
        }
    }

    /// Adds an expression at the cursor.
    pub fn add(&mut self, expression: Expression) -> Expr {
        if expression.needs_pre_emit() {
            self.add_unemitted(expression)
        } else {
            self.out.expressions.append(expression, self.parent.place)
        }
    }

    /// Adds a constant, a variable or the result of a statement.
    pub fn add_unemitted(&mut self, expression: Expression) -> Expr {
        self.flush();
        self.unemitted += 1;
        self.out.expressions.append(expression, self.parent.place)
    }

    fn flush(&mut self) {
        if self.unemitted < self.out.expressions.len() {
            let range = self.out.expressions.range_from(self.unemitted);
            self.out.body.push(Statement::Emit(range), self.parent.place);
            self.unemitted = self.out.expressions.len();
        }
    }

    pub fn statement(&mut self, statement: Statement) {
        self.flush();
        self.out.body.push(statement, self.parent.place);
    }

    /// The statements that `fill` adds, as a block of their own.
    pub fn block(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<Block> {
        self.flush();
        let (outer, span) = (std::mem::take(&mut self.out.body), self.parent.place);
        fill(self)?;
        self.flush();
        self.parent.place = span;
        Ok(std::mem::replace(&mut self.out.body, outer))
    }

    /// A pointer to a new variable. Without a first value it starts as zero.
    pub fn local(&mut self, name: Option<&str>, ty: Type, first: Option<Const>) -> Result<Expr> {
        let init = first.map(|constant| self.constant(constant)).transpose()?;
        let local =
            naga::LocalVariable { name: name.map(str::to_owned), ty: self.parent.ty(ty)?, init };
        let local = self.out.local_variables.append(local, self.parent.place);
        Ok(self.add(Expression::LocalVariable(local)))
    }

    /// The pointer to the variable that a region's result or parameter lives in.
    pub fn variable_of(&mut self, value: Value) -> Result<Expr> {
        let leader =
            self.copies.variable(value).ok_or_else(|| malformed("a value is not defined"))?;
        if let Some(pointer) = self.facts[leader].variable {
            return Ok(pointer);
        }
        let name = self.copies.name(leader).map(str::to_owned);
        let pointer =
            self.local(name.as_deref(), self.source.ty(leader), self.copies.first_value(leader))?;
        self.facts[leader].variable = Some(pointer);
        Ok(pointer)
    }

    /// Stores a plain result that lives in a variable. Unless it is saved, its uses read that.
    pub fn assign(&mut self, inst: Inst) -> Result<()> {
        let result = self.source.first_result(inst);
        let Some(result) = result.filter(|&result| self.copies.variable(result).is_some()) else {
            return Ok(());
        };
        let (value, pointer) = (self.value(result)?, self.variable_of(result)?);
        self.statement(Statement::Store { pointer, value });
        if !self.copies.is_saved(result) {
            self.facts[result] =
                Facts { variable: self.facts[result].variable, ..Facts::default() };
        }
        Ok(())
    }

    /// Loads those of a join's values that are needed after their variables change.
    pub fn save(&mut self, values: &[Value]) -> Result<()> {
        for &value in values {
            if self.copies.is_saved(value) {
                self.facts[value].expr = Some(self.value(value)?);
            }
        }
        Ok(())
    }

    fn global(&mut self, global: ir_core::Global) -> Expr {
        self.add(Expression::GlobalVariable(self.parent.globals[global.as_u32() as usize]))
    }

    /// A value as an operand at the cursor.
    pub fn value(&mut self, value: Value) -> Result<Expr> {
        let value = self.copies.resolve(value);
        if let Some(expr) = self.facts[value].expr {
            return Ok(expr);
        }
        let expr = match self.source.def(value) {
            ValueDef::Const(constant) => self.constant(constant)?,
            ValueDef::Global(global) => self.global(global),
            ValueDef::Override(which) if !self.parent.keeps_overrides() => {
                self.first_value(self.parent.default_of(which)?)?
            }
            ValueDef::Override(which) => {
                let which = self.parent.override_handle(which)?;
                self.add(Expression::Override(which))
            }
            _ => {
                let pointer = self.variable_of(value)?;
                self.add(Expression::Load { pointer })
            }
        };
        if self.out.expressions[expr].needs_pre_emit() {
            self.facts[value].expr = Some(expr);
        }
        Ok(expr)
    }

    pub fn values(&mut self, values: &[Value]) -> Result<Vec<Expr>> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    pub fn shape(&self, ty: Type) -> Result<(Scalar, u32)> {
        ty.shape().ok_or_else(|| malformed("an operand is no scalar or vector"))
    }

    /// Records the expression of an instruction's result, under the user's name for it.
    pub fn define(&mut self, inst: Inst, index: usize, expr: Expr) {
        let Some(&value) = self.source.results(inst).get(index) else { return };
        self.facts[value].expr = Some(expr);
        let is_assigned = self.copies.variable(value).is_some() && !self.copies.is_saved(value);
        if is_assigned
            || self.parent.target == Target::Spirv
            || self.out.expressions[expr].needs_pre_emit()
        {
            return;
        }
        let deepest = self.source.args(inst).iter().map(|&arg| self.facts[arg].depth).max();
        let depth = deepest.unwrap_or(0).saturating_add(1);
        let is_too_deep =
            depth > MAX_EXPRESSION_DEPTH && self.module.types.has_layout(self.source.ty(value));
        match self.source.value_name(value).map(|name| &**name).or(is_too_deep.then_some("part")) {
            Some(name) => {
                _ = self.out.named_expressions.entry(expr).or_insert_with(|| name.to_owned())
            }
            None => self.facts[value].depth = depth,
        }
    }

    /// naga sets a variable once per call, so one that is declared in a loop needs a store.
    pub fn var(&mut self, inst: Inst) -> Result<Expr> {
        let source = self.source;
        let (var, first) = (source.results(inst)[0], source.args(inst).first().copied());
        let ty = self
            .module
            .types
            .as_pointer(source.ty(var))
            .ok_or_else(|| malformed("a bad `var`"))?
            .pointee;
        let name = source.value_name(var).map(|name| &**name);
        let constant =
            first.and_then(|first| source.as_const(first)).filter(|&c| self.parent.is_finite(c));
        if self.loop_depth == 0 && constant.is_some() == first.is_some() {
            return self.local(name, ty, constant);
        }
        let pointer = self.local(name, ty, None)?;
        if !self.module.types.is_constructible(ty) {
            self.statement(Statement::RayQuery {
                query: pointer,
                fun: naga::RayQueryFunction::Begin,
            });
        } else if !is_overwritten_first(source, inst) {
            let value = match first {
                Some(first) => self.value(first)?,
                None => self.zero(ty)?,
            };
            self.statement(Statement::Store { pointer, value });
        }
        Ok(pointer)
    }

    pub fn zero(&mut self, ty: Type) -> Result<Expr> {
        let ty = self.parent.ty(ty)?;
        Ok(self.add(Expression::ZeroValue(ty)))
    }

    /// naga counts a named expression as a use, as it does for WGSL's `_ = resource;`.
    pub fn keep(&mut self, resource: Value) -> Result<()> {
        if matches!(self.source.def(resource), ValueDef::Override(_))
            && !self.parent.keeps_overrides()
        {
            return Ok(());
        }
        let shared = self.value(resource)?;
        let space = self.module.types.as_pointer(self.source.ty(resource)).map(|to| to.space);
        let own = self.add(match space {
            // naga allows nothing but reading these.
            Some(ir_core::Space::Immediate) => Expression::Load { pointer: shared },
            _ => self.out.expressions[shared].clone(),
        });
        self.out.named_expressions.insert(own, "phony".to_owned());
        Ok(())
    }
}
