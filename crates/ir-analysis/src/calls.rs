//! The call graph: who calls whom, and what a function reaches.
//!
//! [`Module::call_order`] sorts the functions, callees first. Calls of external functions are no
//! edges, since those call nothing of the module.

use std::ops::Range;

use ir_core::{EntitySet, Func, Function, Inst, Module, Op, SecondaryMap};

/// One `call` instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    /// The instruction, in the caller.
    pub inst: Inst,
    /// The function that it calls.
    pub callee: Func,
}

/// The calls in a function, in program order.
pub fn call_sites(function: &Function) -> impl Iterator<Item = CallSite> + '_ {
    let has_calls = function.may_contain(|op| matches!(op, Op::Call(_)));
    function.all_insts().take_while(move |_| has_calls).filter_map(|inst| match function.op(inst) {
        Op::Call(callee) => Some(CallSite { inst, callee }),
        _ => None,
    })
}

/// The roots, and the functions that they call at any depth. It reads no other function.
pub fn reachable(module: &Module, roots: impl IntoIterator<Item = Func>) -> EntitySet<Func> {
    reachable_by(roots, |func| call_sites(&module.funcs[func]).map(|site| site.callee))
}

/// As [`reachable`], for a pass that keeps its own record of each function's `callees`.
pub fn reachable_by<I: IntoIterator<Item = Func>>(
    roots: impl IntoIterator<Item = Func>,
    mut callees: impl FnMut(Func) -> I,
) -> EntitySet<Func> {
    let (mut reached, mut waiting) = (EntitySet::new(), Vec::from_iter(roots));
    while let Some(func) = waiting.pop() {
        if reached.insert(func) {
            waiting.extend(callees(func));
        }
    }
    reached
}

/// Every call of a module, for a pass that asks many questions. It does not follow later edits.
#[derive(Clone, Debug, Default)]
pub struct CallGraph {
    sites: Vec<CallSite>,
    /// Each caller's stretch of `sites`.
    sites_of: SecondaryMap<Func, Range<usize>>,
    call_counts: SecondaryMap<Func, usize>,
}

impl CallGraph {
    /// Indexes a module, in one walk.
    pub fn of(module: &Module) -> Self {
        let mut graph = Self::default();
        for (func, function) in module.funcs.iter() {
            let first = graph.sites.len();
            graph.sites.extend(call_sites(function));
            graph.sites_of[func] = first..graph.sites.len();
        }
        for site in &graph.sites {
            graph.call_counts[site.callee] += 1;
        }
        graph
    }

    /// The calls in a function, in program order.
    pub fn calls_in(&self, caller: Func) -> &[CallSite] {
        &self.sites[self.sites_of[caller].clone()]
    }

    /// The functions that one calls, once for each call.
    pub fn callees(&self, caller: Func) -> impl Iterator<Item = Func> + '_ {
        self.calls_in(caller).iter().map(|site| site.callee)
    }

    /// How many instructions call a function.
    pub fn call_count(&self, callee: Func) -> usize {
        self.call_counts[callee]
    }

    /// The roots, and the functions that they call at any depth.
    pub fn reachable(&self, roots: impl IntoIterator<Item = Func>) -> EntitySet<Func> {
        reachable_by(roots, |func| self.callees(func))
    }
}
