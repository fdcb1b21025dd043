//! WGSL's uniformity analysis.
//!
//! Each function becomes a graph in which an edge says "this is uniform only if that is". A
//! collective operation is at fault if a path leads from it to something that may differ between
//! invocations. A path to the function's start or to a parameter is left for its callers to check.

mod build;
mod explain;
mod graph;
mod variables;

use ir_core::{Func, Inst, Op, SecondaryMap, Severity, Span};

use self::build::Built;
use self::graph::{Node, Search};
use super::Program;
use crate::fault::Report;

/// Among which invocations a value is the same. Each has an analysis of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// A workgroup, or a draw.
    Workgroup,
    Subgroup,
}

impl Scope {
    /// The scope in which an operation needs uniform control flow.
    fn of(op: Op) -> Option<Self> {
        match op {
            Op::Subgroup(..) | Op::SubgroupGather(_) | Op::SubgroupBallot | Op::SubgroupElect => {
                Some(Self::Subgroup)
            }
            Op::Barrier(fences) if fences.subgroup => Some(Self::Subgroup),
            Op::Discard | Op::Call(_) => None,
            _ => super::stages::is_restricted(op).then_some(Self::Workgroup),
        }
    }
}

/// Why something must be uniform.
#[derive(Clone, Copy)]
struct Need {
    severity: Severity,
    /// The call of the built-in function that asks for it.
    builtin: Span,
    /// Whether it asks it of an argument, and not of the control flow.
    is_of_argument: bool,
}

/// What a caller gives to a function.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    ControlFlow,
    Argument(usize),
    /// What this pointer argument points to.
    Contents(usize),
}

/// A node that must be uniform, for the sake of an instruction.
#[derive(Clone, Copy)]
struct Demand {
    node: Node,
    inst: Inst,
    need: Need,
    input: Input,
}

/// What something that a function hands back depends on.
#[derive(Clone, Default)]
struct Dependence {
    may_vary: bool,
    inputs: Vec<Input>,
}

#[derive(Clone, Default)]
struct Summary {
    needs: Vec<(Input, Need)>,
    result: Dependence,
    /// By the index of a parameter that points into function memory.
    contents: Vec<(usize, Dependence)>,
}

type Summaries = SecondaryMap<Func, Summary>;

pub fn check(program: &Program<'_>, report: &mut Report) {
    let funcs = &program.module.funcs;
    for scope in [Scope::Workgroup, Scope::Subgroup] {
        // A function matters if it leads to a collective operation, or is called by one that does.
        let mut matters = SecondaryMap::<Func, bool>::new();
        for (func, function) in funcs.iter() {
            matters[func] = program.landmarks[func].iter().any(|&inst| match function.op(inst) {
                Op::Call(callee) => matters[callee],
                op => Scope::of(op) == Some(scope),
            });
        }
        for func in funcs.keys().rev() {
            if matters[func] {
                program.calls(func).for_each(|(_, callee)| matters[callee] = true);
            }
        }
        let mut summaries = Summaries::new();
        for func in funcs.keys().filter(|&func| matters[func]) {
            let built = build::function(program, func, scope, &summaries);
            summaries[func] = summarize(program, func, built, report);
        }
    }
}

fn summarize(program: &Program<'_>, func: Func, mut built: Built, report: &mut Report) -> Summary {
    let mut summary = Summary::default();
    let mut search = Search::new(&built.graph);
    // What a graver demand has reached needs no second look.
    built.demands.sort_by_key(|demand| std::cmp::Reverse(demand.need.severity));
    let mut is_reported = false;
    for demand in &built.demands {
        let varying = search.run(&built.graph, demand.node, |node| {
            summary.needs.extend(built.inputs.get(&node).map(|&input| (input, demand.need)));
        });
        if let Some(source) = varying.filter(|_| !is_reported) {
            report.add(explain::violation(
                program,
                func,
                &built.graph,
                demand,
                &search.path(source),
            ));
            is_reported = true;
        }
    }
    if program.module.funcs[func].entry.is_some() {
        return summary;
    }
    let mut dependence = |node| {
        let mut inputs = Vec::new();
        search.reset();
        let varying = search.run(&built.graph, node, |node| inputs.extend(built.inputs.get(&node)));
        Dependence { may_vary: varying.is_some(), inputs }
    };
    summary.result = dependence(built.result);
    summary.contents =
        built.contents.iter().map(|&(index, node)| (index, dependence(node))).collect();
    summary
}
