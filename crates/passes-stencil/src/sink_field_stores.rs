//! Makes a stage store each place once, at its end, with no condition.
//!
//! In between, the value is a variable. A masked store becomes a store of the new or the old value,
//! which leaves the `if` around it free to become a `select`.
//!
//! ```before
//! if %wet { field_store %out, 0, 0, 0, %x }
//! ```
//! ```after
//! %old: f64 = field_load %out, 0, 0, 0
//! %out.1: ptr<function, f64> = var %old
//! if %wet { store %out.1, %x }
//! %new: f64 = load %out.1
//! field_store %out, 0, 0, 0, %new
//! ```

use std::collections::{BTreeMap, BTreeSet};

use ir_analysis::stencil::{Access, FieldKind, K, Kernel, PositionDependent, Stage};
use ir_builder::Builder;
use ir_core::{
    Axes, Changed, Diagnostic, Function, Module, Op, OrInternal, Pass, PassContext, Position,
};

use crate::edit::{each_kernel, place_of, redirect, variable_for};

/// Leaves one unconditional store for each place that a stage writes, wherever that is in bounds.
pub struct SinkFieldStores;

impl Pass for SinkFieldStores {
    fn name(&self) -> &'static str {
        "sink-field-stores"
    }

    fn summary(&self) -> &'static str {
        "a stage stores each place once, at its end, and not under a mask"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        each_kernel(module, |module, func, kernel| {
            let dependent = PositionDependent::of(&module.funcs[func]);
            let mut changed = false;
            for stage in kernel.stages.values() {
                for accesses in separate_places(kernel, stage) {
                    if should_sink(&module.funcs[func], kernel, stage, &dependent, &accesses) {
                        sink(
                            &mut Builder::before(module, func, accesses[0].inst),
                            kernel,
                            stage,
                            &accesses,
                        )?;
                        changed = true;
                    }
                }
            }
            Ok(changed)
        })
    }
}

/// The accesses to each place that no other access of the stage can reach from the same point.
fn separate_places<'a>(kernel: &Kernel, stage: &'a Stage) -> Vec<Vec<&'a Access>> {
    let mut places = BTreeMap::<_, Vec<&Access>>::new();
    let mut vague = BTreeSet::new();
    for access in &stage.accesses {
        let (reference, field) = (access.reference, &kernel.fields[access.reference.field]);
        places
            .entry((reference.field, reference.offset, reference.element))
            .or_default()
            .push(access);
        if field.may_alias
            || reference.element.is_none()
            || (field.has_levels() && reference.offset[K].is_none())
        {
            vague.insert(reference.field);
        }
    }
    places
        .into_iter()
        .filter(|((field, ..), _)| !vague.contains(field))
        .map(|(_, all)| all)
        .collect()
}

fn needs_old_value(stage: &Stage, accesses: &[&Access]) -> bool {
    !stage.always_stores(&accesses[0].reference) || accesses.iter().any(|a| !a.exposed.is_empty())
}

fn should_sink(
    function: &Function,
    kernel: &Kernel,
    stage: &Stage,
    dependent: &PositionDependent,
    accesses: &[&Access],
) -> bool {
    let Some(first_store) = accesses.iter().position(|access| access.reference.is_store) else {
        return false;
    };
    let Access { inst, reference, .. } = accesses[first_store];
    let field = &kernel.fields[reference.field];
    let is_done = first_store + 1 == accesses.len() && function.parent(*inst) == Some(stage.body);
    // A temporary loses stores beyond its levels, which a variable would keep.
    let may_be_lost = reference.shift()[K] != 0 && matches!(field.kind, FieldKind::Temporary(_));
    let mut stores = accesses.iter().filter(|access| access.reference.is_store);
    !is_done
        && !may_be_lost
        && (field.ty.access.can_read() || !needs_old_value(stage, accesses))
        && stores.any(|store| dependent.is_safe_throughout(function, store.inst, stage.body))
}

fn sink(
    b: &mut Builder<'_>,
    kernel: &Kernel,
    stage: &Stage,
    accesses: &[&Access],
) -> Result<(), Diagnostic> {
    let (span, mut place) = (b.span, place_of(b.function(), accesses[0].inst));
    let end = b.function().last(stage.body).or_internal("a stage ends in a yield")?;
    b.go_to(Position::Start(stage.body));
    let old = needs_old_value(stage, accesses).then(|| b.op(Op::FieldLoad(Axes::NONE), &place));
    let variable = variable_for(b, &kernel.fields[accesses[0].reference.field], old.transpose()?)?;
    accesses.iter().for_each(|access| redirect(b.function_mut(), access.inst, variable));

    b.go_to(Position::Before(end));
    b.span = span;
    place.push(b.load(variable)?);
    b.emit(Op::FieldStore(Axes::NONE), &place).map(drop)
}
