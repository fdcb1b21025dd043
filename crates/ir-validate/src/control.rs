//! What regions take and hand out, and where jumps may go.

use ir_core::{Case, Diagnostic, Function, Inst, Module, Op, Region, Type, Types, Value};
use rustc_hash::FxHashSet;

use crate::{Checked, ensure};

pub fn list(types: &Types, items: impl Iterator<Item = Type>) -> String {
    format!("({})", items.map(|ty| types.display(ty).to_string()).collect::<Vec<_>>().join(", "))
}

fn types_of<'a>(
    function: &'a Function,
    values: &'a [Value],
) -> impl Iterator<Item = Type> + Clone + 'a {
    values.iter().map(|&value| function.ty(value))
}

struct Site<'a> {
    types: &'a Types,
    function: &'a Function,
    op: Op,
}

impl Site<'_> {
    /// Requires that `values` have exactly the types `needed`.
    fn agree(
        &self,
        verb: &str,
        values: &[Value],
        needed: impl Iterator<Item = Type> + Clone,
    ) -> Checked {
        let given = types_of(self.function, values);
        ensure!(
            given.clone().eq(needed.clone()),
            "control-types",
            "`{}` {verb} {}, but {} is needed",
            self.op,
            list(self.types, given),
            list(self.types, needed)
        );
        Ok(())
    }

    fn like(&self, verb: &str, values: &[Value], models: &[Value]) -> Checked {
        self.agree(verb, values, types_of(self.function, models))
    }

    fn can_be_carried(&self, values: &[Value]) -> Checked {
        for ty in types_of(self.function, values) {
            ensure!(
                self.types.is_constructible(ty),
                "carried-type",
                "`{}` cannot carry a {}",
                self.op,
                self.types.display(ty)
            );
        }
        Ok(())
    }

    fn integer(&self, value: Option<&Value>) -> Result<ir_core::Scalar, Diagnostic> {
        let scalar = value.and_then(|&value| self.function.ty(value).as_scalar());
        scalar.filter(|scalar| scalar.is_int()).ok_or_else(|| {
            Diagnostic::error("control-types", format!("`{}` takes an integer first", self.op))
        })
    }

    fn switch(&self, args: &[Value], regions: &[Region]) -> Checked {
        let scalar = self.integer(args.first())?;
        self.like("takes", args, &args[..1])?;
        let mut seen = FxHashSet::default();
        for &region in regions {
            ensure!(
                !self.function.cases(region).is_empty(),
                "switch-labels",
                "a region of a `switch` has no label"
            );
            for &case in self.function.cases(region) {
                ensure!(
                    seen.insert(case),
                    "switch-labels",
                    "a label of this `switch` appears twice"
                );
                if let Case::Value(value) = case {
                    let fits = scalar.int_value(value as u64 & scalar.mask()) == value.into();
                    ensure!(fits, "switch-labels", "label {value} is no {scalar}");
                }
            }
        }
        ensure!(seen.contains(&Case::Default), "switch-labels", "a `switch` needs a default");
        Ok(())
    }
}

pub fn check_owner(module: &Module, function: &Function, inst: Inst) -> Checked {
    let site = Site { types: &module.types, function, op: function.op(inst) };
    let (args, results, regions) =
        (function.args(inst), function.results(inst), function.regions(inst));
    site.can_be_carried(results)?;
    for &region in regions {
        let params = function.region_params(region);
        site.can_be_carried(params)?;
        if !matches!(site.op, Op::Loop | Op::For(_)) {
            site.like("has a region that takes", params, &[])?;
        }
        ensure!(
            site.op == Op::Switch || function.cases(region).is_empty(),
            "switch-labels",
            "only the regions of a `switch` have labels"
        );
    }
    let params = function.region_params(regions[0]);
    let indices = |count| {
        site.like("gives", results, &[]).and(site.agree(
            "takes",
            args,
            (0..count).map(|_| Type::I64),
        ))
    };
    match site.op {
        Op::If => site.agree("takes", args, [Type::BOOL].into_iter()),
        Op::Switch => site.switch(args, regions),
        Op::Loop => site.like("starts with", args, params),
        Op::For(_) => {
            let index = Type::scalar(site.integer(args.first())?);
            let carried = types_of(function, results);
            site.agree("takes", args, [index; 2].into_iter().chain(carried))?;
            site.like("has a region that takes", params, &args[1..])
        }
        Op::Interval(..) => indices(2),
        Op::Stage => indices(4),
        _ => indices(0),
    }
}

/// The `loop` or `switch` that a jump reaches, if nothing that may not be left lies between.
fn reachable_target(function: &Function, jump: Inst) -> Option<Inst> {
    let op = function.op(jump);
    let mut region = function.parent(jump)?;
    loop {
        let owner = function.owner(region)?;
        match function.op(owner) {
            Op::Loop if function.region_index(region) == 0 => return Some(owner),
            Op::Switch if op == Op::Break => return Some(owner),
            Op::If | Op::Switch => region = function.parent(owner)?,
            _ => return None,
        }
    }
}

fn may_return(function: &Function, inst: Inst) -> bool {
    let mut regions = std::iter::successors(function.parent(inst), |&region| {
        function.parent(function.owner(region)?)
    });
    regions.all(|region| match function.owner(region).map(|owner| function.op(owner)) {
        None | Some(Op::If | Op::Switch) => true,
        Some(Op::Loop) => function.region_index(region) == 0,
        Some(Op::For(mode)) => !mode.parallel && !mode.simd,
        Some(_) => false,
    })
}

pub fn check_terminator(module: &Module, function: &Function, inst: Inst) -> Checked {
    const VERB: &str = "hands over";
    let site = Site { types: &module.types, function, op: function.op(inst) };
    let args = function.args(inst);
    let misplaced =
        |rule: &str| Diagnostic::error("misplaced-jump", format!("`{}` {rule}", site.op));
    let params = |owner: Inst, index: usize| function.region_params(function.regions(owner)[index]);
    let home = function.parent(inst).and_then(|region| {
        let owner = function.owner(region)?;
        Some((owner, function.op(owner), function.region_index(region)))
    });
    match (site.op, home) {
        (Op::Yield, Some((owner, Op::Loop, 1))) => site.like(VERB, args, params(owner, 0)),
        (Op::Yield, None | Some((_, Op::Loop, _))) => Err(misplaced(
            "cannot end the body of a function or loop: use `return`, `continue` or `break`",
        )),
        (Op::Yield, Some((owner, ..))) => site.like(VERB, args, function.results(owner)),
        (Op::BreakIf, Some((owner, Op::Loop, 1))) => {
            let values = types_of(function, params(owner, 0))
                .chain(types_of(function, function.results(owner)));
            site.agree(VERB, args, [Type::BOOL].into_iter().chain(values))
        }
        (Op::BreakIf, _) => Err(misplaced("may only end a continuing region")),
        (Op::Break | Op::Continue, _) => {
            let target = reachable_target(function, inst).ok_or_else(|| {
                misplaced("has nowhere to go: it leaves no `for`, stage or continuing region")
            })?;
            site.like(
                VERB,
                args,
                if site.op == Op::Break { function.results(target) } else { params(target, 1) },
            )
        }
        (Op::Return, _) if !may_return(function, inst) => Err(misplaced(
            "cannot leave a continuing region, a computation or a `for` of independent turns",
        )),
        (Op::Return, _) => site.agree(VERB, args, function.result.into_iter()),
        _ => site.like(VERB, args, &[]),
    }
}
