//! The shape of a function: terminators, nesting, and where each value is visible.

use ir_core::{
    EntityRef, Event, Function, Inst, MAX_REGION_DEPTH, Module, Op, Region, Value, ValueDef,
};

use crate::{Checked, ensure};

pub fn check(module: &Module, function: &Function) -> Checked {
    let mut scope = Scope {
        module,
        function,
        visible: vec![false; function.values().len()],
        defined: Vec::new(),
        open: Vec::new(),
    };
    for event in function.walk(function.body()) {
        let (checked, place) = match event {
            Event::Enter(region) => (scope.enter(region), function.owner(region)),
            Event::Inst(inst) => (scope.instruction(inst), Some(inst)),
            Event::Done(inst) => (scope.define_results(inst), Some(inst)),
            Event::Leave(_) => {
                scope.leave();
                continue;
            }
        };
        checked.map_err(|error| {
            error.at(place.map_or(function.span, |inst| function.inst_span(inst)))
        })?;
    }
    Ok(())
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
        ensure!(
            self.open.len() <= MAX_REGION_DEPTH,
            "too-deep",
            "control flow nests more than {MAX_REGION_DEPTH} deep"
        );
        ensure!(
            self.function.terminator(region).is_some(),
            "missing-terminator",
            "a region of `{}` does not end in a terminator",
            self.function.label()
        );
        self.define(self.function.region_params(region), ValueDef::Param(region))
    }

    fn leave(&mut self) {
        for value in self.defined.drain(self.open.pop().unwrap_or(0)..) {
            self.visible[value.index()] = false;
        }
    }

    fn define(&mut self, values: &[Value], def: ValueDef) -> Checked {
        for &value in values {
            ensure!(
                self.function.def(value) == def,
                "replaced-value",
                "a value was replaced, but its definition is still there"
            );
            self.visible[value.index()] = true;
            self.defined.push(value);
        }
        Ok(())
    }

    fn define_results(&mut self, inst: Inst) -> Checked {
        self.define(self.function.results(inst), ValueDef::Result(inst))
    }

    fn instruction(&mut self, inst: Inst) -> Checked {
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
        for (index, &region) in regions.iter().enumerate() {
            let is_own =
                function.owner(region) == Some(inst) && function.region_index(region) == index;
            ensure!(is_own, "shared-region", "a region of this `{op}` also stands elsewhere");
        }
        if let Op::Call(callee) = op {
            ensure!(
                self.module.funcs.is_valid(callee),
                "dangling",
                "the callee is not in the module"
            );
        }
        if regions.is_empty() { self.define_results(inst) } else { Ok(()) }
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
