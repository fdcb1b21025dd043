//! Tells the chain from a collective operation to what may differ between invocations.

use ir_core::{Diagnostic, Func, Function, Op, Severity, Span, Value, ValueDef};

use super::graph::{Graph, Node, Origin};
use super::{Demand, Input};
use crate::analysis::{Program, root};
use crate::fault::Fault;

/// A longer chain is shown by its first steps and its source.
const MAX_STEPS: usize = 5;

pub fn violation(
    program: &Program<'_>,
    func: Func,
    graph: &Graph,
    demand: &Demand,
    path: &[Node],
) -> Fault {
    let (function, need) = (&program.module.funcs[func], demand.need);
    let builtin = program.word_at(need.builtin);
    let message = match need.is_of_argument {
        true => format!("`{builtin}` needs an argument that is uniform"),
        false => format!("`{builtin}` must only be called from uniform control flow"),
    };
    let mut head = Diagnostic::error("uniformity", message).at(need.builtin);
    head.severity = need.severity;
    if need.severity == Severity::Warning {
        head = head.with_help("unless all the invocations agree here, the result is undefined");
    }
    let mut fault = Fault::from(head);
    if let Op::Call(callee) = function.op(demand.inst) {
        let name = program.module.funcs[callee].label();
        let what = match demand.input {
            Input::ControlFlow => "the control flow at this call".into(),
            Input::Argument(index) => format!("argument {} of this call", index + 1),
            Input::Contents(index) => format!("what argument {} of this call points to", index + 1),
        };
        fault = fault.note(
            function.inst_span(demand.inst),
            format!("so `{name}` needs {what} to be uniform"),
        );
    }
    let Some((&source, steps)) = path.split_last() else { return fault };
    let steps = steps.iter().filter_map(|&node| match graph.origin(node) {
        Origin::Branch(inst) => {
            Some((function.inst_span(inst), "the control flow depends on this value"))
        }
        Origin::Assignment(inst) => {
            Some((function.inst_span(inst), "that depends on a variable that is set here"))
        }
        Origin::Value(_) | Origin::Join => None,
    });
    let fault = steps.take(MAX_STEPS).fold(fault, |fault, (span, note)| fault.note(span, note));
    match graph.origin(source) {
        Origin::Value(value) => {
            let span = last_place(function, graph, path);
            let what = describe(program, function, value, span);
            fault.note(span, format!("{what} may differ between invocations"))
        }
        Origin::Assignment(call) => fault
            .note(function.inst_span(call), "what this call stores may differ between invocations"),
        Origin::Branch(_) | Origin::Join => fault,
    }
}

/// The last place on the path, which stands in for a parameter's.
fn last_place(function: &Function, graph: &Graph, path: &[Node]) -> Span {
    let inst = path.iter().rev().find_map(|&node| match graph.origin(node) {
        Origin::Value(value) => function.def_inst(value),
        Origin::Branch(inst) | Origin::Assignment(inst) => Some(inst),
        Origin::Join => None,
    });
    inst.map_or(function.span, |inst| function.inst_span(inst))
}

fn describe(program: &Program<'_>, function: &Function, value: Value, span: Span) -> String {
    let name = |value| function.value_name(value).map_or("", |name| &**name);
    match function.def_inst(value) {
        None if name(value).is_empty() => "this input".into(),
        None => format!("the input `{}`", name(value)),
        Some(inst) if function.op(inst) == Op::Load => {
            let variable = root(function, function.args(inst)[0]);
            match function.def(variable) {
                ValueDef::Global(global) => {
                    let space = program.module.globals[global].space;
                    format!("`{}` is writable `{space}` memory, so it", program.global_name(global))
                }
                _ => format!("what `{}` points to", name(variable)),
            }
        }
        Some(_) => format!("the result of `{}`", program.word_at(span)),
    }
}
