//! Gives a function one `return`, at its end.
//!
//! What follows an `if` with an arm that returns moves into the other arm. That needs no flag and
//! copies nothing, but serves no `return` in a loop or `switch`.

use ir_core::{Function, Inst, Op, Position, Region};

/// How the paths through a region end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Returns {
    Never,
    Sometimes,
    Always,
}

/// Whether [`rewrite`] can do it. The caller has limited the depth, so recursion is safe.
pub(super) fn is_possible(function: &Function) -> bool {
    classify(function, function.body()) == Some(Returns::Always)
}

fn classify(function: &Function, region: Region) -> Option<Returns> {
    let mut so_far = Returns::Never;
    for inst in function.insts(region) {
        let arms = function.regions(inst);
        match function.op(inst) {
            Op::Return => return Some(Returns::Always),
            Op::If => match (classify(function, arms[0])?, classify(function, arms[1])?) {
                (Returns::Never, Returns::Never) => {}
                (Returns::Always, Returns::Always) => {
                    // Code after it never runs, but may be all that uses some resource.
                    return (function.next(inst) == function.last(region))
                        .then_some(Returns::Always);
                }
                (Returns::Always, _) | (_, Returns::Always) => so_far = Returns::Sometimes,
                _ => return None,
            },
            Op::Unreachable => return None,
            _ if holds_return(function, inst) => return None,
            _ => {}
        }
    }
    Some(so_far)
}

fn holds_return(function: &Function, inst: Inst) -> bool {
    let mut within =
        function.regions(inst).iter().flat_map(|&region| function.insts_within(region));
    within.any(|inner| function.op(inner) == Op::Return)
}

pub(super) fn rewrite(function: &mut Function) {
    let body = function.body();
    if !function.insts(body).any(|inst| holds_return(function, inst)) {
        return;
    }
    yield_instead(function, body);
    if let Some(end) = function.last(body) {
        function.set_op(end, Op::Return);
    }
    function.resolve_aliases();
}

/// Makes a region that always returns yield the result instead.
fn yield_instead(function: &mut Function, region: Region) {
    let Some(branch) = function.insts(region).find(|&inst| holds_return(function, inst)) else {
        if let Some(end) = function.last(region).filter(|&end| function.op(end) == Op::Return) {
            function.set_op(end, Op::Yield);
        }
        return;
    };
    let arms = [0, 1].map(|index| function.regions(branch)[index]);
    let open_arm = arms.into_iter().find(|&arm| classify(function, arm) != Some(Returns::Always));
    let way_on =
        open_arm.and_then(|arm| function.last(arm)).filter(|&end| function.op(end) == Op::Yield);
    if let Some(end) = way_on {
        for index in 0..function.results(branch).len() {
            function.replace_value(function.results(branch)[index], function.args(end)[index]);
        }
    }
    while let Some(next) = function.next(branch) {
        match way_on {
            Some(end) => function.insert(next, Position::Before(end)),
            None => function.remove(next),
        }
    }
    way_on.into_iter().for_each(|end| function.remove(end));
    (0..function.results(branch).len())
        .rev()
        .for_each(|index| function.remove_result(branch, index));
    let result = function.result.map(|ty| function.add_result(branch, ty));
    let end = function.create_inst(Op::Yield, result.as_slice(), &[], function.inst_span(branch));
    function.insert(end, Position::End(region));
    arms.into_iter().for_each(|arm| yield_instead(function, arm));
}
