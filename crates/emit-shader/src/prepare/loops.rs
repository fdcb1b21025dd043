//! Counts the turns of each loop that may not end, since a driver may assume that it does.

use std::borrow::Cow;

use ir_analysis::termination::finite_loops;
use ir_builder::Builder;
use ir_core::{Guard, Inst, Module, Op, Position, Scalar, Type};

use crate::Result;

pub fn bound_loops(module: &mut Cow<'_, Module>) -> Result<()> {
    for func in module.funcs.keys().filter(|_| module.guards(Guard::Loops)).collect::<Vec<_>>() {
        let function = &module.funcs[func];
        if !function.may_contain(|op| op == Op::Loop) {
            continue;
        }
        let finite = finite_loops(module, function);
        let may_not_end = |&inst: &Inst| function.op(inst) == Op::Loop && !finite.contains(inst);
        for inst in function.all_insts().filter(may_not_end).collect::<Vec<_>>() {
            bound(&mut Builder::before(module.to_mut(), func, inst), inst)?;
        }
    }
    Ok(())
}

/// The count has 64 bits, in two words.
fn bound(b: &mut Builder<'_>, repeat: Inst) -> Result<()> {
    let pair = Type::vector(Scalar::U32, 2);
    let turns = b.var(pair, None)?;
    b.named(turns, "loop_bound");
    b.go_to(Position::Start(b.function().regions(repeat)[0]));
    let (low, high, one, last) = (b.part(turns, 0)?, b.part(turns, 1)?, b.u32(1), b.u32(u32::MAX));
    let (old_low, old_high) = (b.load(low)?, b.load(high)?);
    let is_spent = b.op(Op::Eq, &[old_high, last])?;
    let results = b.function().results(repeat).to_vec();
    let results: Vec<_> = results.into_iter().map(|result| b.zero(b.ty(result))).collect();
    b.break_when(is_spent, &results)?;
    let wraps = b.op(Op::Eq, &[old_low, last])?;
    let carry = b.convert(wraps, Type::U32)?;
    let new_high = b.op(Op::Add, &[old_high, carry])?;
    b.store(high, new_high)?;
    let new_low = b.op(Op::Add, &[old_low, one])?;
    b.store(low, new_low)
}
