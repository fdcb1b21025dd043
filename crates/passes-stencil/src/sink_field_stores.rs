//! Makes a stage store each place once, at its end, with no condition.
//!
//! In between, the value is a variable. A masked store becomes a store of the new or the old value,
//! which leaves the `if` around it free to become a `select`. A place that is used only in a
//! horizontal region, or under a condition that holds for whole rows, is stored at the end of that.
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

use ir_analysis::stencil::{Access, FieldKind, K, Kernel, PositionDependent, RowUniform, Stage};
use ir_builder::Builder;
use ir_core::{
    Axes, Changed, Diagnostic, Function, Module, Op, OrInternal, Pass, PassContext, Position,
    Region,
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
                let function = &module.funcs[func];
                let uniform = RowUniform::of(function, kernel, stage, 0);
                let with_scope = |accesses: Vec<_>| {
                    (scope(function, stage, &dependent, &uniform, &accesses), accesses)
                };
                let places: Vec<_> =
                    separate_places(kernel, stage).into_iter().map(with_scope).collect();
                for (scope, accesses) in places {
                    if should_sink(
                        &module.funcs[func],
                        kernel,
                        (stage, scope),
                        &dependent,
                        &accesses,
                    ) {
                        sink(
                            &mut Builder::before(module, func, accesses[0].inst),
                            kernel,
                            (stage, scope),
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

/// The region at whose end a place is to be stored.
fn scope(
    function: &Function,
    stage: &Stage,
    dependent: &PositionDependent,
    uniform: &RowUniform,
    accesses: &[&Access],
) -> Region {
    let stays_a_branch = |&arm: &Region| {
        let branch = function.owner(arm).filter(|&owner| function.op(owner) == Op::If);
        branch.map(|branch| function.args(branch)[0]).is_some_and(|condition| {
            uniform.holds(function, condition) || !dependent.guards_no_bounds(function, condition)
        })
    };
    // A jump out of the region would pass the store by.
    let is_branch =
        |&region: &Region| function.owner(region).is_some_and(|it| function.op(it) == Op::If);
    let around =
        stage.regions_around(function, accesses[0].inst, accesses.iter().map(|at| at.inst));
    around.into_iter().take_while(is_branch).filter(stays_a_branch).last().unwrap_or(stage.body)
}

fn needs_old_value(stage: &Stage, accesses: &[&Access]) -> bool {
    !stage.always_stores(&accesses[0].reference) || accesses.iter().any(|a| !a.exposed.is_empty())
}

fn should_sink(
    function: &Function,
    kernel: &Kernel,
    (stage, scope): (&Stage, Region),
    dependent: &PositionDependent,
    accesses: &[&Access],
) -> bool {
    let Some(first_store) = accesses.iter().position(|access| access.reference.is_store) else {
        return false;
    };
    let Access { inst, reference, .. } = accesses[first_store];
    let field = &kernel.fields[reference.field];
    let is_done = first_store + 1 == accesses.len() && function.parent(*inst) == Some(scope);
    // A temporary loses stores beyond its levels, which a variable would keep.
    let may_be_lost = reference.shift()[K] != 0 && matches!(field.kind, FieldKind::Temporary(_));
    let mut stores = accesses.iter().filter(|access| access.reference.is_store);
    !is_done
        && !may_be_lost
        && (field.ty.access.can_read() || !needs_old_value(stage, accesses))
        && stores.any(|store| dependent.is_safe_throughout(function, store.inst, scope))
}

fn sink(
    b: &mut Builder<'_>,
    kernel: &Kernel,
    (stage, scope): (&Stage, Region),
    accesses: &[&Access],
) -> Result<(), Diagnostic> {
    let (span, mut place) = (b.span, place_of(b.function(), accesses[0].inst));
    let end = b.function().last(scope).or_internal("a region ends in a jump")?;
    b.go_to(Position::Start(scope));
    let old = needs_old_value(stage, accesses).then(|| b.op(Op::FieldLoad(Axes::NONE), &place));
    let variable = variable_for(b, &kernel.fields[accesses[0].reference.field], old.transpose()?)?;
    accesses.iter().for_each(|access| redirect(b.function_mut(), access.inst, variable));

    b.go_to(Position::Before(end));
    b.span = span;
    place.push(b.load(variable)?);
    b.emit(Op::FieldStore(Axes::NONE), &place).map(drop)
}
