//! Short ways to make constants and the commonest instructions.

use ir_core::{Access, Const, Diagnostic, External, Func, Global, Op, Scalar, Space, Type, Value};
use smallvec::SmallVec;

use crate::Builder;

impl Builder<'_> {
    /// A constant as an operand.
    pub fn constant(&mut self, constant: Const) -> Value {
        self.module.const_value(self.func(), constant)
    }

    /// A pointer to a global, or the handle that it is.
    pub fn global(&mut self, global: Global) -> Value {
        self.module.global_value(self.func(), global)
    }

    /// A scalar from its bits.
    pub fn bits(&mut self, scalar: Scalar, bits: u64) -> Value {
        let constant = self.module.consts.scalar(scalar, bits);
        self.constant(constant)
    }

    /// A whole number as any scalar type.
    pub fn number(&mut self, scalar: Scalar, value: i64) -> Value {
        let constant = self.module.consts.number(scalar, value);
        self.constant(constant)
    }

    /// The nearest number of a float type.
    pub fn float(&mut self, scalar: Scalar, value: f64) -> Value {
        self.bits(scalar, scalar.float_bits(value))
    }

    /// A `bool`.
    pub fn bool(&mut self, value: bool) -> Value {
        self.bits(Scalar::Bool, value.into())
    }

    /// A `u32`.
    pub fn u32(&mut self, value: u32) -> Value {
        self.bits(Scalar::U32, value.into())
    }

    /// An `i64`.
    pub fn i64(&mut self, value: i64) -> Value {
        self.number(Scalar::I64, value)
    }

    /// The zero of a type.
    pub fn zero(&mut self, ty: Type) -> Value {
        let constant = self.module.consts.zero(ty);
        self.constant(constant)
    }

    /// An unspecified value of a type.
    pub fn undef(&mut self, ty: Type) -> Value {
        let constant = self.module.consts.undef(ty);
        self.constant(constant)
    }

    /// A function variable that holds a `ty`, starting as `first` or as zero.
    pub fn var(&mut self, ty: Type, first: Option<Value>) -> Result<Value, Diagnostic> {
        let pointer = self.module.types.pointer(ty, Space::Function, Access::ReadWrite);
        self.typed(Op::Var, first.as_slice(), pointer)
    }

    /// The value behind a pointer.
    pub fn load(&mut self, pointer: Value) -> Result<Value, Diagnostic> {
        self.op(Op::Load, &[pointer])
    }

    /// Stores a value through a pointer.
    pub fn store(&mut self, pointer: Value, value: Value) -> Result<(), Diagnostic> {
        self.emit(Op::Store, &[pointer, value]).map(drop)
    }

    /// A part of a value, or a pointer to a part. With no indices it is the base itself.
    pub fn access(&mut self, base: Value, indices: &[Value]) -> Result<Value, Diagnostic> {
        if indices.is_empty() {
            return Ok(base);
        }
        let args: SmallVec<[Value; 8]> =
            std::iter::once(base).chain(indices.iter().copied()).collect();
        self.op(Op::Access, &args)
    }

    /// One lane, column, element or member, of a value or behind a pointer.
    pub fn part(&mut self, base: Value, index: u32) -> Result<Value, Diagnostic> {
        let index = self.u32(index);
        self.op(Op::Access, &[base, index])
    }

    /// Calls a function of the module, and gives its result if it has one.
    pub fn call(&mut self, callee: Func, args: &[Value]) -> Result<Option<Value>, Diagnostic> {
        let call = self.emit(Op::Call(callee), args)?;
        Ok(self.function().first_result(call))
    }

    /// Calls an external function, and gives its result if it has one.
    pub fn call_external(
        &mut self,
        callee: External,
        args: &[Value],
    ) -> Result<Option<Value>, Diagnostic> {
        let effects = self.module.externals[callee].effects;
        let call = self.emit(Op::CallExternal(callee, effects), args)?;
        Ok(self.function().first_result(call))
    }

    /// The value as another type, or itself if it has that type already.
    pub fn convert(&mut self, value: Value, ty: Type) -> Result<Value, Diagnostic> {
        if self.ty(value) == ty { Ok(value) } else { self.typed(Op::Convert, &[value], ty) }
    }
}
