//! Refuses the one mix of discards that the IR cannot say.
//!
//! In a module that demotes, every `discard` runs on. An `OpKill` then leaves only its own function,
//! and a caller's loop that it was to end might never do so.

use rustc_hash::FxHashSet;
use spirv::Op;

use crate::binary::Instruction;
use crate::error::{Result, unsupported};

pub(crate) fn check(instructions: &[Instruction<'_>]) -> Result<()> {
    let all = |op| instructions.iter().filter(move |inst| inst.op == op);
    if all(Op::DemoteToHelperInvocation).next().is_none() || all(Op::LoopMerge).next().is_none() {
        return Ok(());
    }
    let entries: FxHashSet<_> = all(Op::EntryPoint).map(|inst| inst.operands.get(1)).collect();
    let mut is_in_entry = false;
    for inst in instructions {
        match inst.op {
            Op::Function => is_in_entry = entries.contains(&inst.operands.get(1)),
            Op::Kill | Op::TerminateInvocation if !is_in_entry => {
                let feature = format_args!(
                    "Op{:?} in a called function, in a module with loops and \
                     OpDemoteToHelperInvocation",
                    inst.op
                );
                let help = "use `demote` or `discard`, not both";
                return Err(inst.blame(unsupported(feature).with_help(help)));
            }
            _ => {}
        }
    }
    Ok(())
}
