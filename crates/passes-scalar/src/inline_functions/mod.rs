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

mod copy;
mod single_exit;

use bumpalo::Bump;
use ir_core::{
    Changed, Diagnostic, EntitySet, Event, Func, Function, Inst, Module, Op, Pass, PassContext,
    SecondaryMap, ValueDef, Walk,
};
use rustc_hash::FxHashMap;

use crate::support::{LostUses, until_stable};

/// What a function costs in SPIR-V beside its body and parameters: its begin, label and end.
const FUNCTION_OVERHEAD: u64 = 3;

/// What an instruction that owns regions costs beside them, in labels and merge declarations.
const BRANCH_OVERHEAD: u64 = 4;

/// Inlining never nests regions deeper than this, far below what any target allows.
const MAX_DEPTH: usize = 48;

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
        Ok(until_stable(|| inline_all(module)).into())
    }
}

fn inline_all(module: &mut Module) -> bool {
    let is_call = |op| matches!(op, Op::Call(_));
    if !module.funcs.values().any(|function| function.may_contain(is_call)) {
        return false;
    }
    let (inlined, growth) = choose(module);
    if inlined.is_empty() {
        return false;
    }
    let (lost, mut bodies) = (resources_in_calls(module), FxHashMap::default());
    for func in inlined.iter() {
        let mut body = std::mem::replace(&mut module.funcs[func], Function::new(""));
        single_exit::rewrite(&mut body);
        bodies.insert(func, body);
    }
    let mut scratch = Bump::new();
    for (func, &added) in growth.iter().filter(|&(func, &n)| n > 0 && !inlined.contains(func)) {
        module.funcs[func].reserve(added as usize);
        expand_calls(module, func, &bodies, &mut scratch);
    }
    lost.restore(module);
    module.retain_funcs(|func| !inlined.contains(func));
    true
}

/// A resource that is passed to an unused parameter loses its use along with the call.
fn resources_in_calls(module: &Module) -> LostUses {
    let (mut lost, mut passes_global) = (LostUses::default(), false);
    for (func, function) in module.funcs.iter() {
        for call in function.all_insts().filter(|&inst| matches!(function.op(inst), Op::Call(_))) {
            let is_global = |&arg| matches!(function.def(arg), ValueDef::Global(_));
            passes_global |= function.args(call).iter().any(is_global);
            lost.note(module, func, call);
        }
    }
    if passes_global { lost } else { LostUses::default() }
}

#[derive(Clone, Default)]
struct Measure {
    size: u64,
    /// How much of the size only takes parameters apart or puts the result together, and so is
    /// likely to fold away in a caller.
    glue: u64,
    depth: usize,
    returns: usize,
    /// Its calls, with how deep each stands.
    calls: Vec<(Func, usize)>,
}

impl Measure {
    fn of(function: &Function) -> Self {
        let (mut measure, mut depth) = (Self::default(), 0);
        for event in function.walk(function.body()) {
            match event {
                Event::Enter(_) => depth += 1,
                Event::Leave(_) => depth -= 1,
                Event::Done(_) => measure.size += BRANCH_OVERHEAD,
                Event::Inst(inst) => measure.count(function, inst, depth),
            }
        }
        measure
    }

    fn count(&mut self, function: &Function, inst: Inst, depth: usize) {
        self.size += 1;
        self.depth = self.depth.max(depth);
        let first = function.args(inst).first().map(|&arg| function.def(arg));
        match (function.op(inst), first) {
            (Op::Call(callee), _) => self.calls.push((callee, depth)),
            (Op::Access, Some(ValueDef::Param(region))) if region == function.body() => {
                self.glue += 1
            }
            (Op::Return, result) => {
                let is_built = matches!(result, Some(ValueDef::Result(def)) if function.op(def) == Op::Construct);
                self.returns += 1;
                self.glue += u64::from(is_built);
            }
            _ => {}
        }
    }
}

/// Chooses the functions to inline, and says by about how much each caller grows. Callees are
/// decided before their callers, whose sizes then include them.
fn choose(module: &Module) -> (EntitySet<Func>, SecondaryMap<Func, u64>) {
    let mut measures = SecondaryMap::<Func, Measure>::new();
    let mut sites = SecondaryMap::<Func, (u64, usize)>::new();
    for (func, function) in module.funcs.iter() {
        measures[func] = Measure::of(function);
        for &(callee, depth) in &measures[func].calls {
            sites[callee] = (sites[callee].0 + 1, sites[callee].1.max(depth));
        }
    }
    let order = callers_first(module, &measures, sites.clone());
    module.initializers().chain(module.entry_points()).for_each(|func| sites[func].0 = 0);
    let (mut inlined, mut growth) = (EntitySet::new(), SecondaryMap::new());
    for func in order.into_iter().rev() {
        let (function, mut measure) = (&module.funcs[func], std::mem::take(&mut measures[func]));
        for &(callee, depth) in measure.calls.iter().filter(|(callee, _)| inlined.contains(*callee))
        {
            growth[func] += measures[callee].size;
            measure.size = (measure.size + measures[callee].size).saturating_sub(2);
            measure.depth = measure.depth.max(depth + measures[callee].depth - 1);
        }
        // Each early return puts what follows it one level deeper.
        measure.depth += measure.returns.saturating_sub(1);
        let (calls, site_depth) = sites[func];
        let as_function = measure.size + FUNCTION_OVERHEAD + function.params().len() as u64 + calls;
        let as_copies = calls * (measure.size - 1).saturating_sub(measure.glue / 2);
        if calls > 0
            && as_copies <= as_function
            && site_depth + measure.depth <= MAX_DEPTH
            && function.filters.is_empty()
            && single_exit::is_possible(function, measure.returns)
        {
            inlined.insert(func);
        }
        measures[func] = measure;
    }
    (inlined, growth)
}

/// The order of [`Module::call_order`] reversed, from the calls at hand rather than a new walk.
fn callers_first(
    module: &Module,
    measures: &SecondaryMap<Func, Measure>,
    mut sites: SecondaryMap<Func, (u64, usize)>,
) -> Vec<Func> {
    let mut order: Vec<Func> = module.funcs.keys().filter(|&func| sites[func].0 == 0).collect();
    let mut next = 0;
    while let Some(&caller) = order.get(next) {
        for &(callee, _) in &measures[caller].calls {
            sites[callee].0 -= 1;
            order.extend((sites[callee].0 == 0).then_some(callee));
        }
        next += 1;
    }
    order
}

/// Copies from the outside in, so that a long chain of calls copies each body once.
fn expand_calls(
    module: &mut Module,
    func: Func,
    bodies: &FxHashMap<Func, Function>,
    scratch: &mut Bump,
) {
    let mut walk = Walk::new(module.funcs[func].body());
    while let Some(call) = walk.next_inst(&module.funcs[func]) {
        let function = &module.funcs[func];
        let Op::Call(callee) = function.op(call) else { continue };
        let (Some(callee), Some(region)) = (bodies.get(&callee), function.parent(call)) else {
            continue;
        };
        let before = function.prev(call);
        scratch.reset();
        copy::replace_call(module, func, call, callee, scratch);
        let function = &module.funcs[func];
        let first = before.map_or(function.first(region), |before| function.next(before));
        first.into_iter().for_each(|first| walk.resume_at(Event::Inst(first)));
    }
    module.funcs[func].resolve_aliases();
}
