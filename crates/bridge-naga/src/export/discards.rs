//! Gets a discarded fragment out of the loops that only its end would stop.
//!
//! The `discard` of GLSL and SPIR-V ends a fragment. That of WGSL, MSL and HLSL lets it run on with
//! its writes dropped, which is as good if it comes to an end. So `discard` also sets a flag, and
//! each loop that may run afterwards tests it, unless the loop is proved finite.

use ir_analysis::termination::finite_loops;
use ir_core::{EntitySet, Func, Function, Inst, Module, Op, SecondaryMap, Target, Type};
use naga::{Block, Expression, GlobalVariable, Handle, Span, Statement};

use super::Exporter;
use super::counters::counts_to_an_end;
use super::function::FunctionExporter;
use crate::error::Result;

/// The flag, and the loops of each function that test it.
pub(super) struct Guards {
    flag: Handle<GlobalVariable>,
    loops: SecondaryMap<Func, EntitySet<Inst>>,
}

impl Exporter<'_> {
    /// Declares the flag, if a loop needs it. In `order`, callees come first.
    pub(super) fn plan_discard_guards(&mut self, order: &[Func]) -> Result<()> {
        if self.module.demotes || !matches!(self.target, Target::Wgsl | Target::Msl | Target::Hlsl)
        {
            return Ok(());
        }
        let Some(loops) = endangered_loops(self.module, order) else { return Ok(()) };
        let flag = GlobalVariable {
            name: Some("discarded".into()),
            space: naga::AddressSpace::Private,
            binding: None,
            ty: self.ty(Type::BOOL)?,
            init: None,
            memory_decorations: naga::MemoryDecorations::empty(),
        };
        let flag = self.out.global_variables.append(flag, Span::UNDEFINED);
        self.discard_guards = Some(Guards { flag, loops });
        Ok(())
    }
}

impl FunctionExporter<'_, '_> {
    pub(super) fn discard(&mut self) -> Statement {
        if let Some(Guards { flag, .. }) = self.parent.discard_guards {
            let pointer = self.add(Expression::GlobalVariable(flag));
            let value = self.add(Expression::Literal(naga::Literal::Bool(true)));
            self.statement(Statement::Store { pointer, value });
        }
        Statement::Kill
    }

    /// Starts the body of the loop `inst` with a test of the flag, if it needs one.
    pub(super) fn leave_if_discarded(&mut self, inst: Inst) {
        if let Some(Guards { flag, ref loops }) = self.parent.discard_guards
            && loops[self.func].contains(inst)
        {
            let pointer = self.add(Expression::GlobalVariable(flag));
            let condition = self.add(Expression::Load { pointer });
            let accept = Block::from_vec(vec![Statement::Break]);
            self.statement(Statement::If { condition, accept, reject: Block::new() });
        }
    }
}

/// The loops that a discarded fragment may never leave, if there are any.
fn endangered_loops(
    module: &Module,
    order: &[Func],
) -> Option<SecondaryMap<Func, EntitySet<Inst>>> {
    let mut first_discards = SecondaryMap::<Func, Option<Inst>>::new();
    for &func in order {
        first_discards[func] = first_discard(&module.funcs[func], &first_discards);
    }
    let mut endangered: Option<SecondaryMap<Func, EntitySet<Inst>>> = None;
    let mut called_after_discard = EntitySet::new();
    for &func in order.iter().rev() {
        let function = &module.funcs[func];
        let start = match called_after_discard.contains(func) {
            true => function.all_insts().next(),
            false => first_discards[func].map(|inst| outermost_loop(function, inst)),
        };
        let Some(start) = start else { continue };
        let finite = finite_loops(module, function);
        for inst in function.all_insts().skip_while(|&inst| inst != start) {
            match function.op(inst) {
                Op::Call(callee) if inst != start || called_after_discard.contains(func) => {
                    called_after_discard.insert(callee);
                }
                Op::Loop if !finite.contains(inst) && !counts_to_an_end(module, function, inst) => {
                    endangered.get_or_insert_default()[func].insert(inst);
                }
                _ => {}
            }
        }
    }
    endangered
}

/// The first `discard`, or call that leads to one, after which the fragment has more to run.
fn first_discard(function: &Function, callees: &SecondaryMap<Func, Option<Inst>>) -> Option<Inst> {
    let ends_shader = |inst| function.entry.is_some() && function.op(inst) == Op::Return;
    if !function.may_contain(|op| matches!(op, Op::Discard | Op::Call(_))) {
        return None;
    }
    function.all_insts().find(|&inst| match function.op(inst) {
        Op::Discard => !function.next(inst).is_some_and(ends_shader),
        Op::Call(callee) => callees[callee].is_some(),
        _ => false,
    })
}

/// The outermost loop around `inst`, all of which may run after it; or else `inst` itself.
fn outermost_loop(function: &Function, inst: Inst) -> Inst {
    let repeats = |&outer: &Inst| matches!(function.op(outer), Op::Loop | Op::For(_));
    function.ancestors(inst).filter(repeats).last().unwrap_or(inst)
}
