//! Removes instructions, results and carried values that nothing observable depends on.
//!
//! Everything is dead until a store, a return or another effect is found to need it, so values
//! that only feed themselves around a loop go too. A `loop` stays, since it may never end.
//!
//! ```text
//! %a: f32 = load @weights                    keep @weights
//! %b: f32 = mul %a, %a                 =>    return
//! return
//! ```

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use ir_analysis::effects::CallSummaries;
use ir_analysis::joins::{Join, Joins};
use ir_analysis::resources::LostUses;
use ir_core::{
    Changed, Diagnostic, Func, Function, Inst, Module, Op, Pass, PassContext, Target, Value,
    ValueDef,
};
use smallvec::SmallVec;

use crate::support::{Table, rewrite_functions};

/// Leaves no instruction that could go unnoticed. Entry points keep their resources.
#[derive(Clone, Copy, Debug, Default)]
pub struct RemoveDeadCode;

impl Pass for RemoveDeadCode {
    fn name(&self) -> &'static str {
        "remove-dead-code"
    }

    fn summary(&self) -> &'static str {
        "every instruction, result and carried value is needed by some effect"
    }

    fn check_guarantee(&self, module: &Module, _: Target) -> Result<(), Diagnostic> {
        crate::guarantees::no_unused_computation(module)
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        let (mut calls, mut lost) = (CallSummaries::new(), LostUses::default());
        let changed = rewrite_functions(
            module,
            |op| !op.is_terminator(),
            |module, func, scratch| {
                Liveness::of(module, &module.funcs[func], &mut calls, scratch)
                    .sweep(module, func, &mut lost)
            },
        );
        lost.restore(module);
        Ok(changed)
    }
}

/// The operands that an instruction uses itself, rather than hands to a join.
fn own_operands(function: &Function, inst: Inst) -> &[Value] {
    let args = function.args(inst);
    match function.op(inst) {
        Op::Loop | Op::Yield | Op::Break | Op::Continue => &[],
        Op::BreakIf => &args[..1],
        Op::For(_) => &args[..2],
        _ => args,
    }
}

struct Liveness<'a> {
    /// Every instruction but the terminators, which stay with their regions.
    insts: BumpVec<'a, Inst>,
    /// Those that own regions.
    owners: BumpVec<'a, Inst>,
    joins: Joins,
    is_live: Table<'a, Inst, bool>,
    is_needed: Table<'a, Value, bool>,
    /// One more than each value's index in its join.
    slot: Table<'a, Value, u32>,
    pending: BumpVec<'a, Value>,
}

impl<'a> Liveness<'a> {
    fn of(
        module: &Module,
        function: &Function,
        calls: &mut CallSummaries,
        scratch: &'a Bump,
    ) -> Self {
        let mut this = Self {
            insts: BumpVec::with_capacity_in(function.inst_capacity(), scratch),
            owners: BumpVec::new_in(scratch),
            joins: Joins::new(),
            is_live: Table::per_inst(scratch, function),
            is_needed: Table::per_value(scratch, function),
            slot: Table::per_value(scratch, function),
            pending: BumpVec::new_in(scratch),
        };
        // Each need is traced at once, while the code is in the cache. Those of carried values
        // wait, since the jumps that set them are yet to come.
        let mut carried = BumpVec::new_in(scratch);
        for inst in function.all_insts() {
            this.record(function, inst);
            if calls.must_run(module, function, inst) {
                this.keep(function, inst);
            }
            while let Some(value) = this.pending.pop() {
                match function.def(value) {
                    ValueDef::Param(_) => carried.push(value),
                    _ => this.keep_definition(function, value),
                }
            }
        }
        while let Some(value) = this.pending.pop().or_else(|| carried.pop()) {
            this.keep_definition(function, value);
        }
        this
    }

    fn record(&mut self, function: &Function, inst: Inst) {
        if function.op(inst).is_terminator() {
            self.joins.record(function, inst);
            return;
        }
        self.insts.push(inst);
        if !function.regions(inst).is_empty() {
            self.owners.push(inst);
            for join in joins_of(function, inst) {
                (1..).zip(join.values(function)).for_each(|(slot, &v)| self.slot[v] = slot);
            }
        }
    }

    fn need(&mut self, value: Value) {
        if !std::mem::replace(&mut self.is_needed[value], true) {
            self.pending.push(value);
        }
    }

    /// Keeps an instruction, and those around it.
    fn keep(&mut self, function: &Function, inst: Inst) {
        let mut next = Some(inst);
        while let Some(inst) = next.filter(|&inst| !self.is_live[inst]) {
            self.is_live[inst] = true;
            own_operands(function, inst).iter().for_each(|&arg| self.need(arg));
            next = function.parent(inst).and_then(|region| function.owner(region));
        }
    }

    fn keep_definition(&mut self, function: &Function, value: Value) {
        if let ValueDef::Result(inst) = function.def(value) {
            self.keep(function, inst);
        }
        let Some(index) = (self.slot[value] as usize).checked_sub(1) else { return };
        let Some(join) = Join::of(function, value) else { return };
        let edges: SmallVec<[_; 4]> = self.joins.edges(function, join).collect();
        edges.into_iter().for_each(|edge| self.need(edge.value(function, index)));
        // A `for` has a result for each value that it carries.
        if let Some(owner) = join.owner(function).filter(|&o| matches!(function.op(o), Op::For(_)))
        {
            self.need(function.results(owner)[index]);
        }
    }

    fn sweep(&self, module: &mut Module, func: Func, lost: &mut LostUses) -> bool {
        let mut changed = false;
        for &inst in self.insts.iter().filter(|&&inst| !self.is_live[inst]) {
            module.funcs[func].remove(inst);
            lost.note(module, func, inst);
            changed = true;
        }
        for &owner in self.owners.iter().filter(|&&owner| self.is_live[owner]) {
            changed |= self.trim_joins(&mut module.funcs[func], owner);
        }
        changed
    }

    fn trim_joins(&self, function: &mut Function, inst: Inst) -> bool {
        let is_for = matches!(function.op(inst), Op::For(_));
        let mut changed = false;
        for join in joins_of(function, inst).into_iter().take(if is_for { 1 } else { 3 }) {
            let keep: SmallVec<[bool; 16]> =
                join.values(function).iter().map(|&v| self.is_needed[v]).collect();
            if keep.contains(&false) {
                self.joins.retain(function, join, &keep);
                changed = true;
            }
        }
        changed
    }
}

/// An instruction's joins, its results first.
fn joins_of(function: &Function, inst: Inst) -> SmallVec<[Join; 3]> {
    let mut joins = SmallVec::from_elem(Join::Results(inst), 1);
    if matches!(function.op(inst), Op::Loop | Op::For(_)) {
        joins.extend(function.regions(inst).iter().map(|&region| Join::Params(region)));
    }
    joins
}
