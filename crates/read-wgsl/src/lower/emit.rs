//! Adding instructions at the cursor. The types have been checked by then.

use ir_core::{
    Access, Diagnostic, Func, Function, Inst, MAX_REGION_DEPTH, Op, Position, Region, Scalar,
    Space, Span, Type, TypeData, Value, ValueDef,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Lowerer;
use super::operand::{Operand, Operands};
use crate::constant::{Constant, check_operands};
use crate::fault::{Fault, Result};
use crate::syntax::symbols::Symbol;
use crate::ty::Ty;

pub type Values = SmallVec<[Value; 8]>;

#[derive(Clone, Copy)]
pub struct Cursor {
    pub func: Func,
    pub region: Region,
    /// The jump that ends the region, if it has one yet.
    pub end: Option<Inst>,
    depth: usize,
}

impl Cursor {
    /// In the empty body of a function.
    pub fn new(func: Func) -> Self {
        Self { func, region: Region::from_u32(0), end: None, depth: 0 }
    }
}

/// A loop being built. WGSL's continuing block sees the values of the body; the IR's is handed
/// them by each `continue`.
pub struct OpenLoop {
    pub inst: Inst,
    pub body: Region,
    pub continues: Vec<Inst>,
    /// Set once the body is complete, if the continuing block is in its scope.
    pub continuing: Option<Region>,
    pub params: FxHashMap<Value, Value>,
}

impl Lowerer<'_> {
    #[inline]
    pub fn function(&mut self) -> &mut Function {
        &mut self.module.funcs[self.cursor.func]
    }

    pub fn emit(&mut self, op: Op, args: &[Value], results: &[Type], span: Span) -> Inst {
        let inst = self.function().create_inst(op, args, results, span);
        self.place(inst);
        inst
    }

    #[inline]
    pub fn place(&mut self, inst: Inst) {
        if let Some(jump) = self.cursor.end {
            self.reopen(jump);
        }
        let end = Position::End(self.cursor.region);
        self.function().insert(inst, end);
    }

    /// Dead code stays, since the resources that it names count as used: the jump before it moves
    /// into an `if true`.
    #[cold]
    fn reopen(&mut self, jump: Inst) {
        self.cursor.end = None;
        let (always, span) = (self.scalar(Scalar::Bool, 1), self.function().inst_span(jump));
        let guard = self.emit(Op::If, &[always], &[], span);
        let function = self.function();
        let otherwise = function.create_inst(Op::Yield, &[], &[], span);
        for inst in [jump, otherwise] {
            let region = function.add_region(guard);
            function.insert(inst, Position::End(region));
        }
        self.body.facts.jump_guards.insert(guard);
    }

    /// Adds an instruction with one result.
    pub fn op(&mut self, op: Op, args: &[Value], ty: Type, span: Span) -> Value {
        let inst = self.emit(op, args, &[], span);
        self.function().add_result(inst, ty)
    }

    /// Ends the region, unless it has ended.
    pub fn jump(&mut self, op: Op, args: &[Value], span: Span) -> Option<Inst> {
        if self.cursor.end.is_some() {
            return None;
        }
        self.cursor.end = Some(self.emit(op, args, &[], span));
        self.cursor.end
    }

    /// Gives `owner` one more region and fills it. It yields nothing unless `fill` ends it.
    pub fn region<T>(
        &mut self,
        owner: Inst,
        fill: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (outer, span) = (self.cursor, self.function().inst_span(owner));
        // One level is left for a jump that dead code follows, and one for the passes.
        if outer.depth + 2 >= MAX_REGION_DEPTH {
            let message = format!("control flow nests more than {} deep", outer.depth);
            return Err(crate::limits::exceeded(span, message));
        }
        let region = self.function().add_region(owner);
        self.cursor = Cursor { region, end: None, depth: outer.depth + 1, ..outer };
        let filled = fill(self);
        self.jump(Op::Yield, &[], span);
        self.cursor = outer;
        filled
    }

    pub fn scalar(&mut self, scalar: Scalar, bits: u64) -> Value {
        let constant = self.module.consts.scalar(scalar, bits);
        self.module.const_value(self.cursor.func, constant)
    }

    pub fn u32(&mut self, number: u32) -> Value {
        self.scalar(Scalar::U32, number.into())
    }

    pub fn constant(&mut self, ty: Type, value: Constant, span: Span) -> Result<Value> {
        let constant = self.pool.intern(&mut self.module, ty, value).map_err(placed(span))?;
        Ok(self.module.const_value(self.cursor.func, constant))
    }

    pub fn pointer_type(&mut self, pointee: Type, space: Space, access: Access) -> Type {
        self.module.types.pointer(pointee, space, access)
    }

    pub fn name_value(&mut self, value: Value, symbol: Symbol) {
        if self.function().value_name(value).is_none() {
            let name = self.name(symbol);
            self.function().set_value_name(value, Some(name));
        }
    }

    /// A pure operation: evaluated now if all its operands are constants, and otherwise built.
    pub fn apply(
        &mut self,
        op: Op,
        operands: &[Operand],
        result: Ty,
        span: Span,
    ) -> Result<Operand> {
        use Op::{Clamp, Div, ExtractBits, InsertBits, Ldexp, Rem, Shl, Shr, Smoothstep};
        let has_rules = matches!(
            op,
            Div | Rem | Shl | Shr | Clamp | Smoothstep | ExtractBits | InsertBits | Ldexp
        );
        let mut checked = Ok(());
        if has_rules && operands.iter().any(Operand::is_const) {
            let types = &self.module.types;
            let known = |it: &Operand| {
                let scalars = it.as_const().map(|value| self.pool.scalars(types, it.ty.ir, value));
                Some((it.ty.element(types)?, scalars))
            };
            checked = check_operands(
                op,
                &operands.iter().filter_map(known).collect::<SmallVec<[_; 4]>>(),
            );
        }
        if operands.iter().all(Operand::is_const) {
            let args: SmallVec<[_; 4]> =
                operands.iter().filter_map(|it| Some((it.ty, it.as_const()?))).collect();
            let value =
                checked.and_then(|()| self.pool.evaluate(&self.module.types, op, &args, result));
            return Ok(Operand::constant(result, self.evaluated(value, span)?, span));
        }
        if checked.is_err() {
            self.evaluated(checked.map(|()| Constant::ZERO), span)?;
        }
        let args = self.force_all(operands)?;
        Ok(Operand::value(result.ir, self.op(op, &args, result.ir, span), span))
    }

    /// An operation that only happens at run time.
    pub fn perform(
        &mut self,
        op: Op,
        operands: &Operands,
        result: Option<Type>,
        span: Span,
    ) -> Result<Option<Operand>> {
        let args = self.force_all(operands)?;
        let inst = self.emit(op, &args, &[], span);
        if self.filters != Default::default() {
            self.body.facts.filters.insert(inst, self.filters);
        }
        Ok(result.map(|ty| Operand::value(ty, self.function().add_result(inst, ty), span)))
    }

    /// The value as the cursor sees it.
    #[inline]
    pub fn visible(&mut self, value: Value) -> Value {
        if self.body.open_continuings == 0 { value } else { self.carry(value) }
    }

    /// In a continuing region, a value of the loop's body is a parameter.
    fn carry(&mut self, value: Value) -> Value {
        let function = &mut self.module.funcs[self.cursor.func];
        let ValueDef::Result(inst) = function.def(value) else { return value };
        let home = function.parent(inst);
        let open = self.body.loops.iter_mut().find(|open| Some(open.body) == home);
        let Some((continuing, open)) = open.and_then(|open| Some((open.continuing?, open))) else {
            return value;
        };
        if function.op(inst) == Op::Var {
            let before = Position::Before(open.inst);
            self.hoist(inst, value, before);
            return value;
        }
        *open.params.entry(value).or_insert_with(|| {
            open.continues.iter().for_each(|&jump| function.push_arg(jump, value));
            let param = function.add_param(continuing, function.ty(value));
            function.set_value_name(param, function.value_name(value).cloned());
            param
        })
    }

    /// No pointer leaves a region, so the variable moves out, and a store takes its place.
    fn hoist(&mut self, var: Inst, pointer: Value, to: Position) {
        let ty = self.function().ty(pointer);
        let pointee = self.module.types.as_pointer(ty).map(|pointer| pointer.pointee);
        if let Some(ty) =
            pointee.filter(|&ty| !matches!(self.module.types[ty], TypeData::RayQuery { .. }))
        {
            let zero = self.module.consts.zero(ty);
            let zero = self.module.const_value(self.cursor.func, zero);
            let function = self.function();
            let first = function.args(var).first().copied().unwrap_or(zero);
            let store =
                function.create_inst(Op::Store, &[pointer, first], &[], function.inst_span(var));
            function.insert(store, Position::Before(var));
            function.set_args(var, &[]);
        }
        self.function().insert(var, to);
    }
}

/// Gives a place to an error of the IR's own.
pub fn placed(span: Span) -> impl Fn(Diagnostic) -> Fault {
    move |error| error.at(span).into()
}
