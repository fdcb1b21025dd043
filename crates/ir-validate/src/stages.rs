//! Operations and memory that only one stage of a GPU has.

use ir_core::{
    Diagnostic, EntitySet, Fences, Func, Function, Inst, Level, Module, Op, Site, Space, Stage,
    Value, ValueDef,
};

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

/// What an instruction does that a shader of this stage cannot.
fn foreign_act(module: &Module, function: &Function, inst: Inst, stage: Stage) -> Option<String> {
    let op = function.op(inst);
    let is_shared = |&arg: &Value| matches!(function.def(arg), ValueDef::Global(it) if module.globals[it].space == Space::Workgroup);
    if only_stage(op).is_some_and(|only| only != stage) {
        return Some(format!("run `{op}`"));
    }
    let uses_shared = stage != Stage::Compute && function.args(inst).iter().any(is_shared);
    uses_shared.then(|| "use workgroup memory".into())
}

pub fn check(module: &Module, report: &mut Report) {
    let has_shared = module.globals.values().any(|global| global.space == Space::Workgroup);
    for stage in [Stage::Compute, Stage::Vertex, Stage::Fragment] {
        let is_of_stage =
            |&func: &Func| module.funcs[func].entry.as_ref().is_some_and(|it| it.stage == stage);
        let is_foreign = |op| only_stage(op).is_some_and(|only| only != stage);
        let mut waiting: Vec<Func> = module.entry_points().filter(is_of_stage).collect();
        let is_suspect = has_shared && stage != Stage::Compute
            || !waiting.is_empty() && module.funcs.values().any(|it| it.may_contain(is_foreign));
        let mut seen = EntitySet::new();
        while let Some(func) = waiting.pop().filter(|_| is_suspect) {
            let function = &module.funcs[func];
            for inst in function.all_insts() {
                let Some(act) = foreign_act(module, function, inst, stage) else { continue };
                let error =
                    Diagnostic::error("wrong-stage", format!("a {stage} shader cannot {act}"));
                report.check(Site::Inst(func, inst), Err(error));
            }
            waiting.extend(function.callees().filter(|&callee| seen.insert(callee)));
        }
    }
}
