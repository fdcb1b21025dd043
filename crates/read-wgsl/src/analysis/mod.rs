//! The rules that span functions. They are checked on the IR, which still has the shape of the
//! source. Each function comes after those that it calls.

mod aliasing;
mod behaviours;
mod stages;
mod uniformity;

pub use behaviours::Behaviours;
use ir_core::{FilterLevel, Func, Function, Global, Inst, Module, Op, SecondaryMap, Span, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::fault::Report;

/// What the diagnostic filters say, where they say anything.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Filters {
    pub derivative: Option<FilterLevel>,
    pub subgroup: Option<FilterLevel>,
}

/// What the source says of a function and its IR does not.
#[derive(Clone, Default)]
pub struct FunctionFacts {
    /// The variables that it names, each with the first place.
    pub globals: Vec<(Global, Span)>,
    /// The filters in force at each call that has some.
    pub filters: FxHashMap<Inst, Filters>,
    /// Each `if true` that holds a jump, so that dead code can follow it.
    pub jump_guards: FxHashSet<Inst>,
    /// Inputs that are worked out from others, and count as non-uniform whatever those are.
    pub linear_indices: Vec<Value>,
}

struct Program<'a> {
    module: &'a Module,
    facts: &'a SecondaryMap<Func, FunctionFacts>,
    source: &'a str,
    strict: bool,
    /// Each function's calls, and its instructions that only some stages have.
    landmarks: SecondaryMap<Func, Vec<Inst>>,
}

pub fn check(
    module: &Module,
    facts: &SecondaryMap<Func, FunctionFacts>,
    source: &str,
    strict: bool,
    report: &mut Report,
) {
    let mut landmarks = SecondaryMap::<Func, Vec<Inst>>::new();
    for (func, function) in module.funcs.iter() {
        let is_landmark = |op| matches!(op, Op::Call(_)) || stages::is_restricted(op);
        if function.may_contain(is_landmark) {
            landmarks[func] =
                function.all_insts().filter(|&it| is_landmark(function.op(it))).collect();
        }
    }
    let program = Program { module, facts, source, strict, landmarks };
    stages::check(&program, report);
    aliasing::check(&program, report);
    uniformity::check(&program, report);
}

impl Program<'_> {
    fn calls(&self, func: Func) -> impl Iterator<Item = (Inst, Func)> {
        let function = &self.module.funcs[func];
        self.landmarks[func].iter().filter_map(|&inst| match function.op(inst) {
            Op::Call(callee) => Some((inst, callee)),
            _ => None,
        })
    }

    /// The word at the start of a span, such as the name in a call.
    fn word_at(&self, span: Span) -> &str {
        let text = span.range().and_then(|range| self.source.get(range)).unwrap_or_default();
        text.split(|it| !unicode_ident::is_xid_continue(it)).next().unwrap_or_default()
    }

    fn global_name(&self, global: Global) -> &str {
        self.module.globals[global].name.as_deref().unwrap_or_default()
    }
}

/// The variable or parameter that a pointer leads into.
fn root(function: &Function, mut pointer: Value) -> Value {
    while let Some(inst) = function.def_inst(pointer).filter(|&it| function.op(it) == Op::Access) {
        pointer = function.args(inst)[0];
    }
    pointer
}
