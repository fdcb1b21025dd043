//! What an expression gives, and how that becomes another type or a value of the IR.

use ir_core::{Access, Op, Region, Space, Span, Swizzle, Type, TypeData, Value};
use smallvec::SmallVec;

use super::Lowerer;
use super::emit::Values;
use crate::constant::{Constant, Evaluated};
use crate::fault::{Result, invalid, unsupported};
use crate::syntax::symbols::Symbol;
use crate::ty::{Element, Ty};

#[derive(Clone, Copy)]
pub struct Operand {
    /// For a reference, the type of what it refers to.
    pub ty: Ty,
    pub kind: Kind,
    pub span: Span,
}

pub type Operands = SmallVec<[Operand; 4]>;

#[derive(Clone, Copy)]
pub enum Kind {
    /// The value of a const-expression. Only this kind can be abstract.
    Const(Constant),
    Value(Path),
    /// The two results of an instruction, which WGSL sees as a struct.
    Pair(Value, Value),
    Reference(Reference),
}

#[derive(Clone, Copy)]
pub struct Reference {
    pub pointer: Path,
    pub space: Space,
    pub access: Access,
    pub view: View,
}

/// What a reference takes of the memory behind its pointer.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Whole,
    /// The pointer leads to a lane of a vector, whose address WGSL does not give out.
    Component,
    /// Some of the lanes of a vector that has this many.
    Swizzle(Swizzle, u8),
}

/// A value, or a part of one that no instruction has picked yet.
///
/// A chain of steps becomes one `access` in each region that uses it, so that no pointer or handle
/// has to travel between regions.
#[derive(Clone, Copy, PartialEq)]
pub enum Path {
    Root(Value),
    Step(u32),
    /// A pointer into a buffer view, which the IR has no value for.
    Window(u32),
}

#[derive(Clone, Copy)]
pub struct Step {
    pub base: Path,
    pub index: Value,
    /// The type of the part, and where it lies if the path is a pointer.
    pub part: Type,
    pub memory: Option<(Space, Access)>,
    /// The `let` that names it. Longer paths then start from its instruction.
    pub name: Option<Symbol>,
    pub made: Option<(Value, Region)>,
    pub span: Span,
}

impl Operand {
    pub fn constant(ty: impl Into<Ty>, value: Constant, span: Span) -> Self {
        Self { ty: ty.into(), kind: Kind::Const(value), span }
    }

    pub fn value(ty: Type, value: Value, span: Span) -> Self {
        Self { ty: ty.into(), kind: Kind::Value(Path::Root(value)), span }
    }

    pub fn as_const(&self) -> Option<Constant> {
        if let Kind::Const(value) = self.kind { Some(value) } else { None }
    }

    pub fn is_const(&self) -> bool {
        matches!(self.kind, Kind::Const(_))
    }

    /// The number, if this is a constant integer.
    pub fn as_int(&self) -> Option<i128> {
        let scalar = self.ty.ir.as_scalar().filter(|scalar| scalar.is_int())?;
        Some(scalar.int_value(self.as_const()?.0))
    }
}

impl Lowerer<'_> {
    /// WGSL's load rule: a reference becomes the value that it refers to.
    #[inline]
    pub fn load(&mut self, operand: Operand) -> Result<Operand> {
        match operand.kind {
            Kind::Reference(reference) => self.load_through(reference, operand.ty.ir, operand.span),
            _ => Ok(operand),
        }
    }

    fn load_through(&mut self, reference: Reference, ty: Type, span: Span) -> Result<Operand> {
        if !self.module.types.is_constructible(ty) || self.is_buffer(ty) {
            let fault = invalid(span, format!("`{}` cannot be used as a value", self.show(ty)));
            return Err(match self.module.types[ty] {
                TypeData::Atomic(_) => fault.help("read it with `atomicLoad`"),
                _ => fault,
            });
        }
        if let Path::Window(index) = reference.pointer {
            let whole = self.window_load(self.body.windows[index as usize], span)?;
            let View::Swizzle(picked, _) = reference.view else { return Ok(whole) };
            return self.swizzle_value(whole, picked, span);
        }
        let pointer = self.follow(reference.pointer);
        let value = match (reference.view, ty.shape()) {
            (View::Swizzle(picked, lanes), Some((scalar, _))) => {
                let whole = self.op(Op::Load, &[pointer], Type::vector(scalar, lanes.into()), span);
                self.op(Op::Swizzle(picked), &[whole], ty, span)
            }
            _ => self.op(Op::Load, &[pointer], ty, span),
        };
        Ok(Operand::value(ty, value, span))
    }

    /// A loaded, concrete operand as a value at the cursor.
    #[inline]
    pub fn force(&mut self, operand: &Operand) -> Result<Value> {
        match operand.kind {
            Kind::Value(Path::Window(_)) => {
                Err(unsupported(operand.span, "passing on a pointer into a buffer view"))
            }
            Kind::Value(path) | Kind::Reference(Reference { pointer: path, .. }) => {
                Ok(self.follow(path))
            }
            Kind::Const(value) => self.constant(operand.ty.ir, value, operand.span),
            Kind::Pair(first, second) => {
                let members = [self.visible(first), self.visible(second)];
                Ok(self.op(Op::Construct, &members, operand.ty.ir, operand.span))
            }
        }
    }

    #[inline]
    pub fn force_all(&mut self, operands: &[Operand]) -> Result<Values> {
        let mut values = Values::new();
        for operand in operands {
            values.push(self.force(operand)?);
        }
        Ok(values)
    }

    #[inline]
    pub fn follow(&mut self, path: Path) -> Value {
        match path {
            Path::Root(value) => self.visible(value),
            Path::Step(last) => self.take_steps(last as usize),
            Path::Window(_) => self.root(path),
        }
    }

    fn take_steps(&mut self, last: usize) -> Value {
        let step = self.body.steps[last];
        if let Some((value, _)) = step.made.filter(|made| made.1 == self.cursor.region) {
            return value;
        }
        let mut args = Values::new();
        args.push(self.visible(step.index));
        let mut base = step.base;
        while let Path::Step(outer) = base
            && self.body.steps[outer as usize].name.is_none()
        {
            let outer = self.body.steps[outer as usize];
            args.push(self.visible(outer.index));
            base = outer.base;
        }
        args.push(self.deeper(|this| this.follow(base)));
        args.reverse();
        let ty = match step.memory {
            Some((space, access)) => self.pointer_type(step.part, space, access),
            None => step.part,
        };
        let value = self.op(Op::Access, &args, ty, step.span);
        if let Some(name) = step.name {
            self.name_value(value, name);
        }
        self.body.steps[last].made = Some((value, self.cursor.region));
        value
    }

    /// The value that a path starts from.
    pub fn root(&self, mut path: Path) -> Value {
        loop {
            match path {
                Path::Root(value) => return value,
                Path::Step(step) => path = self.body.steps[step as usize].base,
                Path::Window(index) => path = self.body.windows[index as usize].words.pointer,
            }
        }
    }

    /// The operand as a type that it has, or converts to without being asked.
    #[inline]
    pub fn coerce(&mut self, operand: Operand, to: impl Into<Ty>) -> Result<Operand> {
        let to = to.into();
        if operand.ty == to { Ok(operand) } else { self.coerce_abstract(operand, to) }
    }

    fn coerce_abstract(&mut self, operand: Operand, to: Ty) -> Result<Operand> {
        let (from, span) = (operand.ty, operand.span);
        if let Some(value) = operand.as_const().filter(|_| from.converts_to(to, &self.module.types))
        {
            let converted = self.pool.convert(&self.module.types, value, from, to);
            return Ok(Operand::constant(to, self.evaluated(converted, span)?, span));
        }
        let (wanted, found) = (self.show(to), self.show(from));
        let fault = invalid(span, format!("expected `{wanted}`, found `{found}`"));
        let is_like = from.shape().zip(to.shape()).is_some_and(|(from, to)| from.1 == to.1);
        Err(if is_like { fault.help(format!("convert it with `{wanted}(...)`")) } else { fault })
    }

    /// The operand with another innermost scalar, which its own converts to.
    #[inline]
    pub fn coerce_element(&mut self, operand: Operand, element: Element) -> Result<Operand> {
        if !operand.ty.is_abstract {
            return Ok(operand);
        }
        let ty = self.with_element(operand.ty, element, operand.span)?;
        self.coerce(operand, ty)
    }

    /// The operand with the type that it gets where nothing asks for one.
    #[inline]
    pub fn concrete(&mut self, operand: Operand) -> Result<Operand> {
        match operand.ty.is_abstract.then(|| operand.ty.element(&self.module.types)).flatten() {
            Some(element) => self.coerce_element(operand, element.concrete()),
            None => Ok(operand),
        }
    }

    /// Places the fault of a const-expression, unless that is never evaluated.
    pub fn evaluated(&self, outcome: Evaluated<Constant>, span: Span) -> Result<Constant> {
        match outcome {
            Err(_) if self.is_skipped => Ok(Constant::ZERO),
            _ => outcome.map_err(|message| invalid(span, message)),
        }
    }
}
