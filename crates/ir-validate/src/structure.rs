//! The shape of a function: terminators, nesting, and where each value is visible.

use ir_core::{
    EntityRef, Event, Func, Function, Inst, MAX_REGION_DEPTH, Module, Op, Region, Site, Value,
    ValueDef, Walk,
};

use crate::{Checked, Report, ensure};

pub fn check(module: &Module, func: Func, report: &mut Report) {
    let function = &module.funcs[func];
    let mut scope = Scope {
        module,
        function,
        visible: vec![false; function.values().len()],
        defined: Vec::new(),
        open: Vec::new(),
    };
    let site = |inst: Option<Inst>| inst.map_or(Site::Func(func), |inst| Site::Inst(func, inst));
    let mut walk = Walk::new(function.body());
    while let Some(event) = walk.next(function) {
        match event {
            Event::Enter(region) => {
                _ = report.check(site(function.owner(region)), scope.enter(region))
            }
            // The results count as defined either way, so that one slip gives one error.
            Event::Inst(inst) if function.regions(inst).is_empty() => {
                let checked = scope.instruction(inst).and(scope.define_results(inst));
                report.check(site(Some(inst)), checked);
            }
            Event::Inst(inst) => {
                // From a region that stands in two places, a walk does not find its way back.
                let is_nested_once = scope.own_regions(inst);
                report.is_unprintable |= is_nested_once.is_err();
                let may_enter = is_nested_once.and_then(|()| scope.has_room());
                if may_enter.is_err() {
                    walk.skip_regions(function, inst);
                    _ = scope.define_results(inst);
                }
                report.check(site(Some(inst)), may_enter.and_then(|()| scope.instruction(inst)));
            }
            Event::Done(inst) => _ = report.check(site(Some(inst)), scope.define_results(inst)),
            Event::Leave(_) => scope.leave(),
        }
    }
}

struct Scope<'a> {
    module: &'a Module,
    function: &'a Function,
    /// For each value. An `EntitySet` would search for its highest member after each removal.
    visible: Vec<bool>,
    defined: Vec<Value>,
    /// For each open region, how many values were defined before it.
    open: Vec<usize>,
}

impl Scope<'_> {
    fn enter(&mut self, region: Region) -> Checked {
        self.open.push(self.defined.len());
        self.define(self.function.region_params(region), ValueDef::Param(region))?;
        ensure!(
            self.function.terminator(region).is_some(),
            "missing-terminator",
            "a region of `{}` does not end in a terminator",
            self.function.label()
        );
        Ok(())
    }

    fn leave(&mut self) {
        for value in self.defined.drain(self.open.pop().unwrap_or(0)..) {
            self.visible[value.index()] = false;
        }
    }

    fn define(&mut self, values: &[Value], def: ValueDef) -> Checked {
        let mut is_current = true;
        for &value in values {
            is_current &= self.function.def(value) == def;
            self.visible[value.index()] = true;
            self.defined.push(value);
        }
        ensure!(
            is_current,
            "replaced-value",
            "a value was replaced, but its definition is still there"
        );
        Ok(())
    }

    fn define_results(&mut self, inst: Inst) -> Checked {
        self.define(self.function.results(inst), ValueDef::Result(inst))
    }

    fn instruction(&self, inst: Inst) -> Checked {
        let function = self.function;
        let (op, regions) = (function.op(inst), function.regions(inst));
        for &arg in function.args(inst) {
            if !self.visible[arg.index()] {
                self.inline_operand(op, arg)?;
            }
        }
        ensure!(
            !op.is_terminator() || function.next(inst).is_none(),
            "early-terminator",
            "`{op}` ends its region, but more follows it"
        );
        let count_fits = match op {
            Op::If | Op::Loop => regions.len() == 2,
            Op::Switch => !regions.is_empty(),
            _ => regions.len() == usize::from(op.has_regions()),
        };
        ensure!(count_fits, "region-count", "`{op}` cannot have {} regions", regions.len());
        let callee_exists = match op {
            Op::Call(callee) => self.module.funcs.is_valid(callee),
            Op::CallExternal(callee, _) => self.module.externals.is_valid(callee),
            _ => true,
        };
        ensure!(callee_exists, "dangling", "the callee is not in the module");
        Ok(())
    }

    fn own_regions(&self, inst: Inst) -> Checked {
        let (function, op) = (self.function, self.function.op(inst));
        for (index, &region) in function.regions(inst).iter().enumerate() {
            let is_own = region != function.body()
                && function.owner(region) == Some(inst)
                && function.region_index(region) == index;
            ensure!(is_own, "shared-region", "a region of this `{op}` also stands elsewhere");
        }
        Ok(())
    }

    fn has_room(&self) -> Checked {
        ensure!(
            self.open.len() < MAX_REGION_DEPTH,
            "too-deep",
            "control flow nests more than {MAX_REGION_DEPTH} deep"
        );
        Ok(())
    }

    fn inline_operand(&self, op: Op, value: Value) -> Checked {
        let exists = match self.function.def(value) {
            ValueDef::Const(_) => true,
            ValueDef::Global(global) => self.module.globals.is_valid(global),
            ValueDef::Override(which) => self.module.overrides.is_valid(which),
            def => {
                ensure!(
                    !matches!(def, ValueDef::Alias(_)),
                    "unresolved-alias",
                    "an operand of `{op}` was replaced, but aliases were not resolved"
                );
                let name = self
                    .function
                    .value_name(value)
                    .map_or("a value".into(), |name| format!("`%{name}`"));
                let message = format!("`{op}` uses {name}, which is not visible here");
                return Err(ir_core::Diagnostic::error("not-visible", message).with_help(
                    "a value is visible after its definition, and leaves a region only as a result",
                ));
            }
        };
        ensure!(exists, "dangling", "an operand of `{op}` is not in the module");
        Ok(())
    }
}
