//! Keeps an operation whole where a writer spells it as a formula without brackets.
//!
//! naga's HLSL for `atanh(x)` is a product, so `y / atanh(x)` divides by only its first factor.
//! Two negations keep every bit, and each has brackets. This runs after the clean-up, which would
//! take them away again.
//!
//! ```before
//! %area: f32 = atanh %x
//! ```
//! ```after
//! %0: f32 = atanh %x
//! %1: f32 = neg %0
//! %area: f32 = neg %1
//! ```

use ir_analysis::uses::Users;
use ir_builder::Builder;
use ir_core::{Changed, Diagnostic, EntitySet, Function, Inst, Module, Op, Pass, PassContext};

/// Leaves no `atanh` as an operand of a product or a quotient.
#[derive(Clone, Copy, Debug, Default)]
pub struct IsolateOperands;

impl Pass for IsolateOperands {
    fn name(&self) -> &'static str {
        "isolate-operands"
    }

    fn summary(&self) -> &'static str {
        "an operation that a writer spells without brackets is no operand of a product or a quotient"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        // An initializer is worked out before any text is written.
        let (mut initializers, mut changed) = (EntitySet::new(), Changed::No);
        initializers.extend(module.initializers());
        for func in module.funcs.keys().filter(|&func| !initializers.contains(func)) {
            for inst in exposed(&module.funcs[func]) {
                let b = &mut Builder::before(module, func, inst);
                let area = b.op(Op::Atanh, &[b.function().args(inst)[0]])?;
                b.function_mut().args_mut(inst)[0] = b.op(Op::Neg, &[area])?;
                b.function_mut().set_op(inst, Op::Neg);
                changed = Changed::Yes;
            }
        }
        Ok(changed)
    }
}

/// Those with a user that may take only a part of the formula. A lane binds tighter than all.
fn exposed(function: &Function) -> Vec<Inst> {
    if !function.may_contain(|op| op == Op::Atanh) {
        return Vec::new();
    }
    let users = Users::of(function);
    let is_safe = |&user: &Inst| {
        matches!(function.op(user), Op::Neg | Op::Add | Op::Sub | Op::Store | Op::Return)
    };
    let is_exposed = |&inst: &Inst| {
        function.op(inst) == Op::Atanh
            && !users.of_value(function.results(inst)[0]).iter().all(is_safe)
    };
    function.all_insts().filter(is_exposed).collect()
}
