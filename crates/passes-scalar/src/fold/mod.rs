//! Evaluates operations on constants, and simplifies those whose operands make them trivial.
//!
//! Every rule gives the same bits as the operation that it replaces. So floats have no algebra
//! here (`x + 0.0` changes a negative zero, `x * 1.0` a signalling NaN), and what is only right to
//! some ULPs, or gives a NaN or an infinity, is left to run time.
//!
//! ```text
//! %v: vec2<u32> = construct %a, 8u32
//! %n: u32 = access %v, 1u32            =>    %q: u32 = shr %a, 3u32
//! %q: u32 = div %a, %n
//! ```

mod aggregates;
mod algebra;
mod constants;

use ir_core::{
    Changed, Const, Diagnostic, Func, Function, Inst, Module, Op, Pass, PassContext, Type, Value,
    ValueDef, Walk,
};

use crate::support::{Values, rewrite_functions};

/// Leaves no operation whose result is a constant, or a value at hand. What it makes unused is
/// left for [`RemoveDeadCode`](crate::RemoveDeadCode).
#[derive(Clone, Copy, Debug, Default)]
pub struct Fold;

impl Pass for Fold {
    fn name(&self) -> &'static str {
        "fold"
    }

    fn summary(&self) -> &'static str {
        "operations on constants are evaluated, and trivial ones simplified, bit for bit"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        Ok(rewrite_functions(
            module,
            |op| op.effects().is_pure(),
            |module, func, _| {
                let (mut walk, mut changed) = (Walk::new(module.funcs[func].body()), false);
                while let Some(inst) = walk.next_inst(&module.funcs[func]) {
                    changed |= fold_inst(module, func, inst);
                }
                changed
            },
        ))
    }
}

/// Simplifies one instruction as far as it goes, which may remove it.
pub(crate) fn fold_inst(module: &mut Module, func: Func, inst: Inst) -> bool {
    let function = &mut module.funcs[func];
    let (true, &[result]) = (function.op(inst).effects().is_pure(), function.results(inst)) else {
        return false;
    };
    function.resolve_args(inst);
    if !is_promising(function, inst) {
        return false;
    }
    let mut site = Site { ty: function.ty(result), module, func };
    let mut changed = false;
    loop {
        let function = site.function();
        let (op, args) = (function.op(inst), Values::from_slice(function.args(inst)));
        match site.simplify(op, &args) {
            None => return changed,
            Some(Simpler::Value(value)) => {
                site.module.funcs[func].replace_inst(inst, &[value]);
                return true;
            }
            Some(Simpler::Inst(op, args)) => {
                let function = &mut site.module.funcs[func];
                function.set_op(inst, op);
                function.set_args(inst, &args);
                function.resolve_args(inst);
                changed = true;
            }
        }
    }
}

/// A quick look that rules out the commonest instructions to which no rule applies.
fn is_promising(function: &Function, inst: Inst) -> bool {
    let args = function.args(inst);
    let is_constant = |value| matches!(function.def(value), ValueDef::Const(_));
    let is_built = |value| match function.def(value) {
        ValueDef::Result(def) => matches!(function.op(def), Op::Construct | Op::Swizzle(_)),
        _ => false,
    };
    match (function.op(inst), args) {
        (Op::Access, &[whole, ..]) => is_constant(whole) || is_built(whole),
        (Op::Construct, _) => true,
        (_, &[a, b]) if function.ty(a).shape().is_some_and(|(scalar, _)| scalar.is_float()) => {
            is_constant(a) && is_constant(b) || is_built(a) || is_built(b)
        }
        _ => true,
    }
}

/// What can stand for an instruction.
enum Simpler {
    Value(Value),
    Inst(Op, Values),
}

impl Simpler {
    fn inst(op: Op, args: &[Value]) -> Option<Self> {
        Some(Self::Inst(op, Values::from_slice(args)))
    }
}

/// The place of the instruction being simplified.
struct Site<'m> {
    module: &'m mut Module,
    func: Func,
    /// The type of its result.
    ty: Type,
}

impl Site<'_> {
    fn function(&self) -> &Function {
        &self.module.funcs[self.func]
    }

    /// The operation and operands that give a value.
    fn definition(&self, value: Value) -> Option<(Op, &[Value])> {
        let function = self.function();
        function.def_inst(value).map(|inst| (function.op(inst), function.args(inst)))
    }

    fn constant(&mut self, constant: Const) -> Value {
        self.module.const_value(self.func, constant)
    }

    fn simplify(&mut self, op: Op, args: &[Value]) -> Option<Simpler> {
        match op {
            Op::Access => self.access(args),
            Op::Construct => self.construct(args),
            Op::Swizzle(picked) => self.swizzle(args[0], picked.lanes()),
            _ => match self.evaluate(op, args) {
                Some(value) => Some(Simpler::Value(value)),
                None => self.algebra(op, args),
            },
        }
    }

    fn evaluate(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        let constant = constants::evaluate(self.module, self.func, op, args, self.ty)?;
        Some(self.constant(constant))
    }
}
