//! Operations that only one stage of a GPU can run.

use ir_core::{Diagnostic, EntitySet, Fences, Func, Level, Module, Op, Site, Stage};

use crate::Report;

fn only_stage(op: Op) -> Option<Stage> {
    match op {
        Op::Discard | Op::Dpdx(_) | Op::Dpdy(_) | Op::Fwidth(_) => Some(Stage::Fragment),
        Op::TextureSample(sample) if sample.gather.is_none() => {
            matches!(sample.level, Level::Auto | Level::Bias).then_some(Stage::Fragment)
        }
        Op::Barrier(fences) if fences == Fences::default().subgroup(true) => None,
        Op::Barrier(_) | Op::WorkgroupUniformLoad => Some(Stage::Compute),
        _ => None,
    }
}

pub fn check(module: &Module, report: &mut Report) {
    for stage in [Stage::Compute, Stage::Vertex, Stage::Fragment] {
        let is_of_stage =
            |&func: &Func| module.funcs[func].entry.as_ref().is_some_and(|it| it.stage == stage);
        let is_foreign = |op| only_stage(op).is_some_and(|only| only != stage);
        let mut waiting: Vec<Func> = module.entry_points().filter(is_of_stage).collect();
        if waiting.is_empty() || !module.funcs.values().any(|it| it.may_contain(is_foreign)) {
            continue;
        }
        let mut seen = EntitySet::new();
        while let Some(func) = waiting.pop() {
            let function = &module.funcs[func];
            for inst in function.all_insts().filter(|&inst| is_foreign(function.op(inst))) {
                let message = format!("a {stage} shader cannot run `{}`", function.op(inst));
                report
                    .check(Site::Inst(func, inst), Err(Diagnostic::error("wrong-stage", message)));
            }
            waiting.extend(function.callees().filter(|&callee| seen.insert(callee)));
        }
    }
}
