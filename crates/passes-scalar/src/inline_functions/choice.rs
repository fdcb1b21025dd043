//! Deciding which functions to inline, by their sizes and depths.

use ir_core::{
    Diagnostic, EntitySet, Event, Func, Function, Inst, Module, Op, SecondaryMap, ValueDef,
};
use smallvec::SmallVec;

use super::single_exit;

/// What a function costs in SPIR-V beside its body and parameters: its begin, label and end.
const FUNCTION_OVERHEAD: u64 = 3;

/// What an instruction that owns regions costs beside them, in labels and merge declarations.
const BRANCH_OVERHEAD: u64 = 4;

/// Inlining never nests regions deeper than this, far below what any target allows.
const MAX_DEPTH: usize = 48;

#[derive(Clone, Default)]
struct Measure {
    size: u64,
    /// How much of the size only takes parameters apart or puts the result together, and so is
    /// likely to fold away in a caller.
    glue: u64,
    depth: usize,
    returns: usize,
    ends_in_return: bool,
    params: u64,
    /// Its calls, with how deep each stands.
    calls: SmallVec<[(Func, usize); 2]>,
    passes_globals: bool,
}

impl Measure {
    fn of(function: &Function) -> Self {
        let mut measure = Self { params: function.params().len() as u64, ..Self::default() };
        let mut depth = 0;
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
            (Op::Call(callee), _) => {
                let is_global = |&arg| matches!(function.def(arg), ValueDef::Global(_));
                self.passes_globals |= function.args(inst).iter().any(is_global);
                self.calls.push((callee, depth));
            }
            (Op::Access, Some(ValueDef::Param(region))) if region == function.body() => {
                self.glue += 1
            }
            (Op::Return, result) => {
                let is_built = matches!(result, Some(ValueDef::Result(def)) if function.op(def) == Op::Construct);
                self.returns += 1;
                self.ends_in_return |= depth == 1;
                self.glue += u64::from(is_built);
            }
            _ => {}
        }
    }
}

pub(super) struct Choice {
    pub inlined: EntitySet<Func>,
    /// How often each inlined function is copied in all.
    pub copies: SecondaryMap<Func, u64>,
    /// By about how many instructions each caller grows.
    pub growth: SecondaryMap<Func, u64>,
    /// Whether some call has a global as an argument.
    pub passes_globals: bool,
    /// Whether some call stays a call.
    pub leaves_calls: bool,
}

/// Callees are decided before their callers, whose sizes then include them.
pub(super) fn choose(module: &Module) -> Result<Choice, Diagnostic> {
    let mut measures = SecondaryMap::<Func, Measure>::with_capacity(module.funcs.len());
    let mut sites = SecondaryMap::<Func, (u64, usize)>::new();
    for (func, function) in module.funcs.iter() {
        measures[func] = Measure::of(function);
        for &(callee, depth) in &measures[func].calls {
            sites[callee] = (sites[callee].0 + 1, sites[callee].1.max(depth));
        }
    }
    let order =
        module.call_order_by(|func| measures[func].calls.iter().map(|&(callee, _)| callee))?;
    module.initializers().chain(module.entry_points()).for_each(|func| sites[func].0 = 0);
    let (mut inlined, mut growth) = (EntitySet::new(), SecondaryMap::new());
    for &func in &order {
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
        let as_function = measure.size + FUNCTION_OVERHEAD + measure.params + calls;
        let as_copies = calls * (measure.size - 1).saturating_sub(measure.glue / 2);
        if calls > 0
            && as_copies <= as_function
            && site_depth + measure.depth <= MAX_DEPTH
            && function.filters.is_empty()
            && (measure.returns == 1 && measure.ends_in_return
                || single_exit::is_possible(function))
        {
            inlined.insert(func);
        }
        measures[func] = measure;
    }
    let passes_globals = measures.values().any(|measure| measure.passes_globals);
    let (mut copies, mut leaves_calls) = (SecondaryMap::<Func, u64>::new(), false);
    for caller in order.into_iter().rev() {
        let times = if inlined.contains(caller) { copies[caller] } else { 1 };
        for &(callee, _) in &measures[caller].calls {
            copies[callee] = copies[callee].saturating_add(times);
            leaves_calls |= !inlined.contains(callee);
        }
    }
    Ok(Choice { inlined, copies, growth, passes_globals, leaves_calls })
}
