//! Replaces arrays of anonymous records by arrays of bytes, or of 32-bit words in a shader.
//!
//! A record's layout is the host's, and often one that the target cannot declare. Each pointer into
//! such an array becomes the array's base and an offset, and only scalars and vectors are moved.
//! Gaps are never written, as they may hold members that the kernel was not told of.
//!
//! ```before
//! %at: ptr<storage, f64> = access %links, %i, 1u
//! %value: f64 = load %at
//! ```
//! ```after
//! %0: i64 = mul %i, 9
//! %1: i64 = add %0, 1
//! %value: f64 = load_at %links, %1
//! ```

mod place;
mod rewrite;
mod types;
mod words;

use ir_analysis::calls::reachable;
use ir_analysis::resources::LostUses;
use ir_core::{Changed, Diagnostic, EntitySet, Init, Module, Pass, PassContext, Target};
use rewrite::{Clones, Job, rewrite};
use types::Erasure;

/// Leaves no array of an anonymous record.
#[derive(Clone, Copy, Debug, Default)]
pub struct EraseStructs;

impl Pass for EraseStructs {
    fn name(&self) -> &'static str {
        "erase-structs"
    }

    fn summary(&self) -> &'static str {
        "arrays of anonymous records become bytes or words, accessed at explicit offsets"
    }

    fn check_guarantee(&self, module: &Module, _: Target) -> Result<(), Diagnostic> {
        crate::guarantees::no_record_array(module)
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let in_words = context.target.is_gpu() && !context.capabilities().has_plain_pointers;
        let Some(erasure) = Erasure::plan(module, in_words)? else {
            return Ok(Changed::No);
        };
        for global in module.globals.keys() {
            let data = &module.globals[global];
            let (ty, init, span) = (data.ty, data.init, data.span);
            module.globals[global].ty = erasure.ty(ty);
            if let Some(Init::Const(constant)) = init {
                let erased = erasure.constant(module, constant).map_err(|error| error.at(span))?;
                module.globals[global].init = Some(Init::Const(erased));
            }
        }
        // Callers go first, so that a callee is still as it was when it is cloned for them.
        let (mut clones, mut lost) = (Clones::default(), LostUses::new());
        for func in module.call_order()?.into_iter().rev() {
            clones.waiting.push(Job { func, inner_params: Vec::new() });
            while let Some(job) = clones.waiting.pop() {
                rewrite(module, &erasure, &mut clones, &mut lost, job)?;
            }
        }
        lost.restore(module);
        remove_replaced(module, &clones);
        Ok(Changed::Yes)
    }
}

/// Removes the functions whose every call has gone to a clone.
fn remove_replaced(module: &mut Module, clones: &Clones) {
    let mut replaced = EntitySet::new();
    replaced.extend(clones.originals());
    let stays = reachable(module, module.funcs.keys().filter(|&func| !replaced.contains(func)));
    module.retain_funcs(|func| stays.contains(func));
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::error("cannot-erase", message)
}
