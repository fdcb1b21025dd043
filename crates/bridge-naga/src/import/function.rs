//! The state of one function's import, and how an expression's value is found.

use ir_builder::Builder;
use ir_core::{Inst, Op, Position, Region, Space, Type, Value, ValueDef};
use naga::{Arena, Expression, Handle};
use smallvec::SmallVec;

use super::control::OpenLoop;
use super::{Items, global_of, name_or_empty, types};
use crate::error::{Result, malformed, span};

pub(super) type Expr = Handle<Expression>;
pub(super) type Values = SmallVec<[Value; 8]>;

/// What an expression became.
#[derive(Clone, Copy, Default)]
pub(super) enum Slot {
    #[default]
    Empty,
    Value(Value),
    /// One step of an access. The chain becomes one instruction in each region that uses it, so
    /// that no pointer or handle has to travel between regions.
    Step {
        base: Expr,
        index: Value,
        part: Type,
        made: Option<(Value, Region)>,
    },
    /// The two results of an instruction, which naga sees as a struct.
    Pair {
        inst: Inst,
        ty: Handle<naga::Type>,
    },
}

/// A slot per expression, reused from function to function.
#[derive(Default)]
pub(super) struct Slots {
    slots: Vec<Slot>,
    filled: Vec<Expr>,
}

impl Slots {
    fn reset(&mut self, count: usize) {
        for expr in self.filled.drain(..) {
            self.slots[expr.index()] = Slot::Empty;
        }
        self.slots.resize(count.max(self.slots.len()), Slot::Empty);
    }

    pub fn get(&self, expr: Expr) -> Slot {
        self.slots.get(expr.index()).copied().unwrap_or_default()
    }

    pub fn set(&mut self, expr: Expr, slot: Slot) {
        if let Some(place) = self.slots.get_mut(expr.index()) {
            *place = slot;
            self.filled.push(expr);
        }
    }
}

pub(super) struct FunctionImporter<'a> {
    pub b: Builder<'a>,
    pub items: &'a Items<'a>,
    pub expressions: &'a Arena<Expression>,
    pub slots: &'a mut Slots,
    pub locals: Vec<Value>,
    pub region: Region,
    pub depth: usize,
    pub loops: Vec<OpenLoop>,
    pub discards: bool,
    /// The user's name for each expression.
    names: Vec<Option<&'a str>>,
}

impl<'a> FunctionImporter<'a> {
    pub fn new(
        b: Builder<'a>,
        items: &'a Items<'a>,
        expressions: &'a Arena<Expression>,
        slots: &'a mut Slots,
    ) -> Self {
        slots.reset(expressions.len());
        let region = b.function().body();
        let (locals, loops, names) = Default::default();
        Self {
            b,
            items,
            expressions,
            slots,
            locals,
            region,
            depth: 0,
            loops,
            discards: false,
            names,
        }
    }

    /// Makes the function return one expression of overrides.
    pub fn compute(mut self, expr: Expr) -> Result<()> {
        let value = self.value(expr)?;
        self.b.function_mut().result = Some(self.b.ty(value));
        self.b.raw(Op::Return, &[value], &[]);
        Ok(())
    }

    pub fn translate(mut self, source: &'a naga::Function) -> Result<()> {
        self.b.function_mut().reserve(source.expressions.len());
        self.names = vec![None; source.expressions.len()];
        for (expr, name) in source.named_expressions.iter().filter(|(_, name)| *name != "phony") {
            *self.names.get_mut(expr.index()).ok_or_else(missing_expression)? = Some(name);
        }
        self.signature(source)?;
        for (handle, local) in source.local_variables.iter() {
            let first = local.init.map(|init| self.value(init)).transpose()?;
            self.b.span = span(source.local_variables.get_span(handle));
            let var = self.b.var(self.items.ty(local.ty)?, first)?;
            self.name(var, local.name.as_deref());
            self.locals.push(var);
        }
        self.block(&source.body)?;
        self.end_body();
        source.named_expressions.keys().for_each(|&expr| self.keep_if_unused(expr));
        Ok(())
    }

    fn signature(&mut self, source: &naga::Function) -> Result<()> {
        for argument in &source.arguments {
            let param = self.b.param(name_or_empty(&argument.name), self.items.ty(argument.ty)?);
            if let Some(binding) = &argument.binding {
                self.b.function_mut().param_mut(param).io = Some(types::io(binding)?);
            }
        }
        if let Some(result) = &source.result {
            let function = self.b.function_mut();
            function.result = Some(self.items.ty(result.ty)?);
            function.result_io = result.binding.as_ref().map(types::io).transpose()?;
        }
        Ok(())
    }

    fn end_body(&mut self) {
        if self.is_ended() {
            return;
        }
        match self.b.function().result {
            None => self.b.raw(Op::Return, &[], &[]),
            // In naga a discard may end a function; here the invocation runs on.
            Some(ty) if self.discards => {
                let zero = self.b.zero(ty);
                self.b.raw(Op::Return, &[zero], &[])
            }
            Some(_) => self.b.raw(Op::Unreachable, &[], &[]),
        };
    }

    /// `_ = resource;` makes no instruction, and still puts the resource in the interface.
    fn keep_if_unused(&mut self, mut expr: Expr) {
        while let Slot::Step { base, made: None, .. } = self.slots.get(expr) {
            expr = base;
        }
        let kept = match self.expressions[expr] {
            Expression::GlobalVariable(global) => {
                let global = global_of(global);
                let space = self.b.module.globals[global].space;
                (space.is_host_visible() || space == Space::Handle).then(|| self.b.global(global))
            }
            _ => None,
        };
        if let Some(resource) = kept {
            let start = Position::Start(self.b.function().body());
            self.b.at(start, |b| b.raw(Op::Keep, &[resource], &[]));
        }
    }

    pub fn is_ended(&self) -> bool {
        self.b.function().terminator(self.region).is_some()
    }

    fn name(&mut self, value: Value, name: Option<&str>) {
        if let Some(name) = name
            && self.b.function().value_name(value).is_none()
        {
            self.b.named(value, name);
        }
    }

    pub fn name_of(&self, expr: Expr) -> Option<&'a str> {
        self.names.get(expr.index()).copied().flatten()
    }

    pub fn define(&mut self, expr: Expr, value: Value) {
        self.name(value, self.name_of(expr));
        self.slots.set(expr, Slot::Value(value));
    }

    /// An expression's slot. Constants and variables are never emitted, and are made on demand.
    pub fn slot(&mut self, expr: Expr) -> Result<Slot> {
        if let Slot::Empty = self.slots.get(expr) {
            let place = self.b.span;
            self.evaluate(expr)?;
            self.b.span = place;
        }
        Ok(self.slots.get(expr))
    }

    /// An expression as an operand at the cursor.
    pub fn value(&mut self, expr: Expr) -> Result<Value> {
        let made = match self.slot(expr)? {
            Slot::Value(value) => return Ok(self.visible(value)),
            Slot::Step { made: Some((value, region)), .. } if region == self.region => value,
            Slot::Step { base, index, part, .. } => {
                let value = self.access(base, index)?;
                let made = Some((value, self.region));
                self.slots.set(expr, Slot::Step { base, index, part, made });
                value
            }
            Slot::Pair { inst, ty } => {
                let parts = [self.half_of_pair(inst, ty, 0)?, self.half_of_pair(inst, ty, 1)?];
                self.b.typed(Op::Construct, &parts, self.items.ty(ty)?)?
            }
            Slot::Empty => return Err(missing_expression()),
        };
        self.name(made, self.name_of(expr));
        Ok(made)
    }

    pub fn values(&mut self, exprs: impl IntoIterator<Item = Expr>) -> Result<Values> {
        let mut values = Values::new();
        for expr in exprs {
            values.push(self.value(expr)?);
        }
        Ok(values)
    }

    /// One instruction for all the steps from the chain's root to `index`.
    pub fn access(&mut self, mut base: Expr, index: Value) -> Result<Value> {
        let mut args = Values::new();
        args.push(self.visible(index));
        while let Slot::Step { base: outer, index, .. } = self.slots.get(base)
            && self.name_of(base).is_none()
        {
            args.push(self.visible(index));
            base = outer;
        }
        args.push(self.value(base)?);
        args.reverse();
        self.b.op(Op::Access, &args)
    }

    pub fn half_of_pair(
        &mut self,
        inst: Inst,
        ty: Handle<naga::Type>,
        index: u32,
    ) -> Result<Value> {
        let result = self.b.function().results(inst).get(index as usize).copied();
        let member = self.b.module.types.part(self.items.ty(ty)?, index);
        let (result, member) = result.zip(member).ok_or_else(|| malformed("no such member"))?;
        let result = self.visible(result);
        // naga gives the exponent of `frexp` the width of the float.
        self.b.convert(result, member)
    }

    /// The region in which a value is made, unless it is visible everywhere.
    pub fn home(&self, value: Value) -> Option<Region> {
        match self.b.function().def(value) {
            ValueDef::Result(inst) => self.b.function().parent(inst),
            ValueDef::Param(region) => Some(region),
            _ => None,
        }
    }
}

pub(super) fn missing_expression() -> ir_core::Diagnostic {
    malformed("an expression is used before it has a value")
}
