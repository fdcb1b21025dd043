//! What each entry point may reach: operations and variables of its stage, and no binding twice.

use ir_core::{
    Access, Diagnostic, Effects, Func, Global, Op, SecondaryMap, Space, Span, Stage, TextureClass,
    TypeData,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Program;
use crate::fault::{Fault, Report, invalid};

/// A chain of calls longer than this is shown by its first steps.
const MAX_SHOWN: usize = 8;

pub fn is_restricted(op: Op) -> bool {
    op == Op::Discard || !op.has_regions() && op.effects().intersects(Effects::CONVERGENT)
}

/// The first thing in a function that a stage may not reach.
#[derive(Clone, Copy)]
enum Offence {
    Operation(Span),
    Variable(Global, Span),
    Call(Func, Span),
}

pub fn check(program: &Program<'_>, report: &mut Report) {
    let funcs = &program.module.funcs;
    for stage in [Stage::Compute, Stage::Vertex, Stage::Fragment] {
        let is_of_stage =
            |&func: &Func| funcs[func].entry.as_ref().is_some_and(|it| it.stage == stage);
        let mut entries = funcs.keys().filter(is_of_stage).peekable();
        if entries.peek().is_none() {
            continue;
        }
        let mut offences = SecondaryMap::<Func, Option<Offence>>::new();
        for func in funcs.keys() {
            offences[func] = offence(program, func, stage, &offences);
        }
        for entry in entries {
            report.add(explain(program, entry, stage, &offences));
            if report.is_full() {
                return;
            }
        }
    }
    check_bindings(program, report);
}

fn offence(
    program: &Program<'_>,
    func: Func,
    stage: Stage,
    known: &SecondaryMap<Func, Option<Offence>>,
) -> Option<Offence> {
    let function = &program.module.funcs[func];
    let by_instruction = program.landmarks[func].iter().find_map(|&inst| {
        let span = function.inst_span(inst);
        let is_allowed = match function.op(inst) {
            Op::Call(callee) => return known[callee].map(|_| Offence::Call(callee, span)),
            Op::Discard | Op::Dpdx(_) | Op::Dpdy(_) | Op::Fwidth(_) | Op::TextureSample(_) => {
                stage == Stage::Fragment
            }
            Op::Barrier(fences) => fences.subgroup || stage == Stage::Compute,
            Op::WorkgroupUniformLoad => stage == Stage::Compute,
            // wgpu has subgroups in vertex shaders.
            _ => stage != Stage::Vertex || !program.strict,
        };
        (!is_allowed).then_some(Offence::Operation(span))
    });
    by_instruction.or_else(|| {
        let mut globals = program.facts[func].globals.iter();
        let &(global, span) = globals.find(|&&(global, _)| !may_use(program, global, stage))?;
        Some(Offence::Variable(global, span))
    })
}

fn may_use(program: &Program<'_>, global: Global, stage: Stage) -> bool {
    let data = &program.module.globals[global];
    let is_written = match program.module.types[data.ty] {
        TypeData::Texture(it) => {
            matches!(it.class, TextureClass::Storage(_, access) if access != Access::Read)
        }
        _ => data.space == Space::Storage && data.access != Access::Read,
    };
    // wgpu lets a vertex shader write.
    match data.space {
        Space::Workgroup => stage == Stage::Compute,
        _ => !is_written || stage != Stage::Vertex || !program.strict,
    }
}

fn explain(
    program: &Program<'_>,
    entry: Func,
    stage: Stage,
    offences: &SecondaryMap<Func, Option<Offence>>,
) -> Fault {
    let (mut func, mut calls) = (entry, Vec::new());
    let (span, what) = loop {
        match offences[func] {
            None => return Fault::default(),
            Some(Offence::Call(callee, span)) => {
                calls.push((func, callee, span));
                func = callee;
            }
            Some(Offence::Operation(span)) => break (span, format!("`{}`", program.word_at(span))),
            Some(Offence::Variable(global, span)) => {
                let is_shared = program.module.globals[global].space == Space::Workgroup;
                let kind = if is_shared { "is in `workgroup`" } else { "can be written" };
                break (span, format!("`{}`, which {kind}", program.global_name(global)));
            }
        }
    };
    let label = |func: Func| program.module.funcs[func].label();
    let error =
        Diagnostic::error("wrong-stage", format!("a {stage} shader cannot use {what}")).at(span);
    calls.iter().take(MAX_SHOWN).rfold(error.into(), |fault: Fault, &(caller, callee, span)| {
        fault.note(span, format!("`{}` calls `{}` here", label(caller), label(callee)))
    })
}

/// What no two variables of one entry point may share: a binding, or being immediate data.
fn slot(program: &Program<'_>, global: Global) -> Option<Option<ir_core::Binding>> {
    let data = &program.module.globals[global];
    (data.binding.is_some() || data.space == Space::Immediate).then_some(data.binding)
}

fn check_bindings(program: &Program<'_>, report: &mut Report) {
    let module = program.module;
    let mut slots = FxHashSet::default();
    if module.globals.keys().filter_map(|global| slot(program, global)).all(|it| slots.insert(it)) {
        return;
    }
    for entry in module.entry_points() {
        if let Some((global, other)) = clash(program, entry) {
            let (name, first, second) = (
                module.funcs[entry].label(),
                program.global_name(other),
                program.global_name(global),
            );
            let what = match module.globals[global].binding {
                Some(at) => format!("at `@group({}) @binding({})`", at.group, at.binding),
                None => "in `immediate`".into(),
            };
            let message = format!("`{name}` uses `{first}` and `{second}`, which are both {what}");
            report.add(
                invalid(module.globals[global].span, message)
                    .note(module.globals[other].span, format!("`{first}` is declared here")),
            );
        }
    }
}

fn clash(program: &Program<'_>, entry: Func) -> Option<(Global, Global)> {
    let (mut waiting, mut seen, mut taken) =
        (vec![entry], FxHashSet::default(), FxHashMap::default());
    while let Some(func) = waiting.pop() {
        for &(global, _) in &program.facts[func].globals {
            let holder = slot(program, global).map(|slot| *taken.entry(slot).or_insert(global));
            if let Some(other) = holder.filter(|&other| other != global) {
                return Some((global.max(other), global.min(other)));
            }
        }
        waiting.extend(program.calls(func).map(|(_, callee)| callee).filter(|&it| seen.insert(it)));
    }
    None
}
