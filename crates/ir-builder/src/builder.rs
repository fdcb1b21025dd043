//! The cursor, and the general ways to add an instruction at it.

use ir_core::{Diagnostic, Func, Function, Inst, Module, Op, Position, Span, Type, Value, typing};
use smallvec::SmallVec;

/// Adds instructions to one function at a cursor, each after the one before.
pub struct Builder<'m> {
    /// The module, for its types, constants and other functions.
    pub module: &'m mut Module,
    /// The place in the source that new instructions get.
    pub span: Span,
    func: Func,
    position: Position,
}

impl<'m> Builder<'m> {
    /// A builder at a position in an existing function.
    pub fn new(module: &'m mut Module, func: Func, position: Position) -> Self {
        let mut builder = Self { module, span: Span::NONE, func, position };
        builder.go_to(position);
        builder
    }

    /// A builder just before an instruction, which lends its span.
    pub fn before(module: &'m mut Module, func: Func, inst: Inst) -> Self {
        Self::new(module, func, Position::Before(inst))
    }

    /// Adds an empty function, and gives a builder in its body.
    pub fn new_function(module: &'m mut Module, name: &str, result: Option<Type>) -> Self {
        let mut function = Function::new(name);
        function.result = result;
        let position = Position::End(function.body());
        let func = module.funcs.push(function);
        Self::new(module, func, position)
    }

    /// The handle of the function being built.
    pub fn func(&self) -> Func {
        self.func
    }

    /// The function being built.
    #[inline]
    pub fn function(&self) -> &Function {
        &self.module.funcs[self.func]
    }

    /// The function being built, for edits that the builder has no word for.
    #[inline]
    pub fn function_mut(&mut self) -> &mut Function {
        &mut self.module.funcs[self.func]
    }

    /// Where the next instruction goes.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Moves the cursor. Beside an instruction, it takes that instruction's span.
    pub fn go_to(&mut self, position: Position) {
        if let Position::Before(inst) | Position::After(inst) = position {
            self.span = self.function().inst_span(inst);
        }
        self.position = position;
    }

    /// Builds somewhere else, then comes back.
    pub fn at<T>(&mut self, position: Position, build: impl FnOnce(&mut Self) -> T) -> T {
        let saved = (self.position, self.span);
        self.go_to(position);
        let built = build(self);
        (self.position, self.span) = saved;
        built
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.function().ty(value)
    }

    /// Gives the function one more parameter. An empty name is no name.
    pub fn param(&mut self, name: &str, ty: Type) -> Value {
        let body = self.function().body();
        let value = self.function_mut().add_param(body, ty);
        self.named(value, name)
    }

    /// Names a value, and gives it back.
    pub fn named(&mut self, value: Value, name: &str) -> Value {
        self.function_mut().set_value_name(value, Some(name.into()));
        value
    }

    /// Puts an instruction that is new or placed elsewhere at the cursor.
    pub fn place(&mut self, inst: Inst) {
        let position = self.position;
        self.function_mut().insert(inst, position);
        if let Position::After(_) | Position::Start(_) = position {
            self.position = Position::After(inst);
        }
    }

    /// Adds an instruction with these result types, checking nothing.
    pub fn raw(&mut self, op: Op, args: &[Value], results: &[Type]) -> Inst {
        let span = self.span;
        let inst = self.function_mut().create_inst(op, args, results, span);
        self.place(inst);
        inst
    }

    fn checked(
        &mut self,
        op: Op,
        args: &[Value],
        declared: Option<Type>,
    ) -> Result<Inst, Diagnostic> {
        let inferred = typing::infer(self.module, self.function(), op, args, declared)
            .map_err(|error| error.at(self.span))?;
        let results: SmallVec<[Type; 2]> =
            inferred.iter().map(|ty| ty.intern(&mut self.module.types)).collect();
        Ok(self.raw(op, args, &results))
    }

    #[inline]
    fn result_of(&self, inst: Inst) -> Result<Value, Diagnostic> {
        self.function().first_result(inst).ok_or_else(|| {
            let message = format!("`{}` gives no result", self.function().op(inst));
            Diagnostic::error("result-types", message).at(self.span)
        })
    }

    /// Adds an instruction with any number of results: a store, a call, a terminator.
    pub fn emit(&mut self, op: Op, args: &[Value]) -> Result<Inst, Diagnostic> {
        self.checked(op, args, None)
    }

    /// Adds an instruction whose result type follows from its operands, and gives the result.
    pub fn op(&mut self, op: Op, args: &[Value]) -> Result<Value, Diagnostic> {
        let inst = self.checked(op, args, None)?;
        self.result_of(inst)
    }

    /// Adds an instruction that must be told its result type, such as `construct` or `convert`.
    pub fn typed(&mut self, op: Op, args: &[Value], ty: Type) -> Result<Value, Diagnostic> {
        let inst = self.checked(op, args, Some(ty))?;
        self.result_of(inst)
    }
}
