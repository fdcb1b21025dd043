//! Moves a loop's test from the start of its body to the end of its continuing region.
//!
//! That is right if the test passes on the first turn. At the end, the branch back is the test,
//! so the `if` and its `break` go.
//!
//! ```text
//! loop 0u32 (%i: u32) {                      loop 0u32 (%i: u32) {
//!   %more: bool = lt %i, 4u32                  ...
//!   if %more { } else { break }        =>    } continuing (..) {
//!   ...                                        ...
//! } continuing (..) {                          %done: bool = ge %next, 4u32
//!   ...                                        break_if %done, %next
//!   yield %next                              }
//! }
//! ```

use ir_core::{
    Changed, Diagnostic, Func, Function, Inst, Module, Op, Pass, PassContext, Type, Value, ValueDef,
};

use crate::fold::{evaluate, inverse_test};
use crate::support::{Values, insert_before, rewrite_functions};

/// Leaves no loop that starts with a test which its first turn surely passes.
#[derive(Clone, Copy, Debug, Default)]
pub struct RotateLoops;

impl Pass for RotateLoops {
    fn name(&self) -> &'static str {
        "rotate-loops"
    }

    fn summary(&self) -> &'static str {
        "a loop that surely takes its first turn tests at the end"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        Ok(rewrite_functions(
            module,
            |op| op == Op::Loop,
            |module, func, _| {
                let function = &module.funcs[func];
                let loops = function.all_insts().filter_map(|inst| TopTest::of(function, inst));
                let mut changed = false;
                for test in loops.collect::<Vec<_>>() {
                    if test.passes_at_first(module, func) {
                        test.move_to_end(&mut module.funcs[func]);
                        changed = true;
                    }
                }
                changed
            },
        ))
    }
}

/// A loop whose body begins with a comparison, and an `if` on it that only breaks.
struct TopTest {
    owner: Inst,
    comparison: Inst,
    branch: Inst,
    exit: Inst,
    /// The comparison that holds when the loop is left.
    exit_test: Op,
    /// The `yield` that ends the continuing region.
    back: Inst,
}

impl TopTest {
    fn of(function: &Function, owner: Inst) -> Option<Self> {
        let (Op::Loop, &[body, continuing]) = (function.op(owner), function.regions(owner)) else {
            return None;
        };
        let back = function.last(continuing).filter(|&end| function.op(end) == Op::Yield)?;
        let comparison = function.first(body)?;
        let branch = function.next(comparison).filter(|&inst| function.op(inst) == Op::If)?;
        let test = function.op(comparison);
        let inverse = inverse_test(test, function.ty(*function.args(comparison).first()?))?;
        let (first, second) = (
            function.first(function.regions(branch)[0])?,
            function.first(function.regions(branch)[1])?,
        );
        let (exit, exit_test) = match (function.op(first), function.op(second)) {
            (Op::Break, Op::Yield) => (first, test),
            (Op::Yield, Op::Break) => (second, inverse),
            _ => return None,
        };
        let condition = function.results(comparison);
        let is_plain = function.args(branch) == condition
            && function.results(branch).is_empty()
            && !function.args(exit).contains(&condition[0]);
        is_plain.then_some(Self { owner, comparison, branch, exit, exit_test, back })
    }

    /// An instruction's operands on the turn that begins with the operands of `edge`.
    fn operands_after(&self, function: &Function, edge: Inst, inst: Inst) -> Values {
        let body = function.regions(self.owner)[0];
        let params = function.region_params(body);
        let arriving = |&value: &Value| {
            let index = (function.def(value) == ValueDef::Param(body))
                .then(|| params.iter().position(|&param| param == value));
            index.flatten().map_or(value, |index| function.args(edge)[index])
        };
        function.args(inst).iter().map(arriving).collect()
    }

    fn passes_at_first(&self, module: &mut Module, func: Func) -> bool {
        let operands = self.operands_after(&module.funcs[func], self.owner, self.comparison);
        let leaves = evaluate(module, func, self.exit_test, &operands, Type::BOOL);
        leaves.is_some_and(|leaves| module.consts.is_zero(leaves))
    }

    /// The old comparison stays for any other uses.
    fn move_to_end(&self, function: &mut Function) {
        let operands = self.operands_after(function, self.back, self.comparison);
        let results = self.operands_after(function, self.back, self.exit);
        let is_done = insert_before(function, self.back, self.exit_test, &operands, Type::BOOL);
        let args = [&[is_done], function.args(self.back), &results].concat();
        function.set_op(self.back, Op::BreakIf);
        function.set_args(self.back, &args);
        function.remove(self.branch);
    }
}
