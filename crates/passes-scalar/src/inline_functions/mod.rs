//! Replaces calls by the callee's body where the module gets smaller by it.
//!
//! That is so for a function with one call, and for one so short that its copies are no longer
//! than itself and its calls. A function is inlined everywhere or nowhere, and then removed.
//!
//! ```text
//! func @twice(%x: f32) -> f32 {
//!   %0: f32 = add %x, %x               =>    %y: f32 = add %a, %a
//!   return %0
//! }
//! %y: f32 = call @twice(%a)
//! ```

mod choice;
mod copy;
mod single_exit;

use bumpalo::Bump;
use choice::{Choice, choose};
use ir_analysis::calls::call_sites;
use ir_analysis::resources::LostUses;
use ir_core::{Changed, Diagnostic, Event, Func, Function, Module, Op, Pass, PassContext, Walk};

use crate::support::MAX_ROUNDS;

/// Leaves no function whose removal would make the module smaller.
#[derive(Clone, Copy, Debug, Default)]
pub struct InlineFunctions;

impl Pass for InlineFunctions {
    fn name(&self) -> &'static str {
        "inline-functions"
    }

    fn summary(&self) -> &'static str {
        "a function with one call, or shorter than its calls, is inlined"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        let is_call = |op| matches!(op, Op::Call(_));
        let mut has_calls = module.funcs.values().any(|function| function.may_contain(is_call));
        let mut changed = Changed::No;
        for _ in 0..MAX_ROUNDS {
            let choice = has_calls.then(|| choose(module)).transpose()?;
            let Some(choice) = choice.filter(|choice| !choice.inlined.is_empty()) else { break };
            has_calls = choice.leaves_calls;
            inline_all(module, choice)?;
            changed = Changed::Yes;
        }
        Ok(changed)
    }
}

fn inline_all(module: &mut Module, mut choice: Choice) -> Result<(), Diagnostic> {
    let lost = if choice.passes_globals { resources_in_calls(module) } else { LostUses::default() };
    let mut scratch = Bump::new();
    for func in module.funcs.keys() {
        if choice.growth[func] > 0 && !choice.inlined.contains(func) {
            module.funcs[func].reserve(choice.growth[func] as usize);
            expand_calls(module, func, &mut choice, &mut scratch)?;
        }
    }
    lost.restore(module);
    module.retain_funcs(|func| !choice.inlined.contains(func));
    Ok(())
}

/// A resource that is passed to an unused parameter loses its use along with the call.
fn resources_in_calls(module: &Module) -> LostUses {
    let mut lost = LostUses::default();
    for (func, function) in module.funcs.iter() {
        call_sites(function).for_each(|site| lost.note(module, func, site.inst));
    }
    lost
}

/// Copies from the outside in, so that a long chain of calls copies each body once.
fn expand_calls(
    module: &mut Module,
    func: Func,
    choice: &mut Choice,
    scratch: &mut Bump,
) -> Result<(), Diagnostic> {
    let mut walk = Walk::new(module.funcs[func].body());
    while let Some(call) = walk.next_inst(&module.funcs[func]) {
        let function = &module.funcs[func];
        let Op::Call(callee) = function.op(call) else { continue };
        let Some(region) = function.parent(call).filter(|_| choice.inlined.contains(callee)) else {
            continue;
        };
        let before = function.prev(call);
        let mut body = std::mem::replace(&mut module.funcs[callee], Function::new(""));
        single_exit::rewrite(&mut body);
        scratch.reset();
        copy::replace_call(module, func, call, &body, scratch)?;
        // After its last copy a body is freed, while it is still in the cache.
        choice.copies[callee] -= 1;
        if choice.copies[callee] > 0 {
            module.funcs[callee] = body;
        }
        let function = &module.funcs[func];
        let first = before.map_or(function.first(region), |before| function.next(before));
        first.into_iter().for_each(|first| walk.resume_at(Event::Inst(first)));
    }
    module.funcs[func].resolve_aliases();
    Ok(())
}
