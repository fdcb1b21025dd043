//! Leaving SSA: the variables of region results and parameters, and the stores and loads they need.
//!
//! One walk tracks the value that each variable holds. An edge stores only what its variable does
//! not hold yet. A use reads the variable if that still holds the value; if some use comes after
//! it was overwritten, the value is loaded once, where it is defined.

mod coalesce;

use std::ops::Range;

use ir_core::{
    Const, ConstData, Consts, EntitySet, Function, Inst, Name, Op, Region, SecondaryMap, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::coalesce::Classes;
use crate::joins::Join;

/// Stores that act at once: the variable, by the leader of its class, and the value.
pub type Stores = SmallVec<[(Value, Value); 2]>;

/// When an instruction's stores happen.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Moment {
    /// Before it.
    Before,
    /// Only if a `break_if` leaves its loop.
    Leaving,
}

/// The variables of one function, for a writer of a language that has no region results.
#[derive(Default)]
pub struct Copies {
    classes: Classes,
    stores: FxHashMap<(Inst, Moment), Stores>,
    saved: EntitySet<Value>,
    first_values: SecondaryMap<Value, Option<Const>>,
    names: SecondaryMap<Value, Option<Name>>,
}

impl Copies {
    /// With `load_once`, every value that is used is loaded where it is defined: fewer
    /// instructions, but less like what a person would write. `can_start_as` tells the constants
    /// that the writer can give a variable once per call, with no store.
    pub fn plan(
        function: &Function,
        consts: &Consts,
        load_once: bool,
        can_start_as: &dyn Fn(Const) -> bool,
    ) -> Self {
        let mut copies = Self { classes: Classes::of(function, !load_once), ..Self::default() };
        for &value in copies.classes.joined.iter().rev() {
            if let Some((variable, name)) =
                copies.classes.leader[value].zip(function.value_name(value))
            {
                copies.names[variable] = Some(name.clone());
            }
        }
        if !copies.classes.joined.is_empty() {
            let (holds, undo, stored, targets) = Default::default();
            Planner {
                function,
                consts,
                load_once,
                can_start_as,
                copies: &mut copies,
                holds,
                undo,
                stored,
                targets,
            }
            .region(function.body());
        }
        copies
    }

    /// The value itself, or the one that it always equals.
    pub fn resolve(&self, value: Value) -> Value {
        self.classes.resolve(value)
    }

    /// The variable that a value lives in, by the leader of its class.
    pub fn variable(&self, value: Value) -> Option<Value> {
        self.classes.leader[value]
    }

    /// The name of a variable in the source.
    pub fn name(&self, variable: Value) -> Option<&str> {
        self.names[variable].as_deref()
    }

    /// The constant that a variable must start as.
    pub fn first_value(&self, variable: Value) -> Option<Const> {
        self.first_values[variable]
    }

    /// Whether a value must be loaded where it is defined.
    pub fn is_saved(&self, value: Value) -> bool {
        self.saved.contains(value)
    }

    /// The stores that go with an instruction. Each is given once.
    pub fn take_stores(&mut self, inst: Inst, moment: Moment) -> Stores {
        self.stores.remove(&(inst, moment)).unwrap_or_default()
    }
}

struct Planner<'a> {
    function: &'a Function,
    consts: &'a Consts,
    load_once: bool,
    can_start_as: &'a dyn Fn(Const) -> bool,
    copies: &'a mut Copies,
    /// The value that each variable is known to hold at the cursor.
    holds: SecondaryMap<Value, Option<Value>>,
    undo: Vec<(Value, Option<Value>)>,
    /// The variables that have been stored to earlier in the function.
    stored: EntitySet<Value>,
    /// The loops and switches around the cursor.
    targets: Vec<Inst>,
}

impl Planner<'_> {
    /// Plans a region, and leaves `holds` as it was before it.
    fn region(&mut self, region: Region) {
        let mark = self.undo.len();
        self.define(self.function.region_params(region));
        for inst in self.function.insts(region) {
            self.inst(inst);
        }
        for (variable, value) in self.undo.drain(mark..).rev() {
            self.holds[variable] = value;
        }
    }

    fn inst(&mut self, inst: Inst) {
        let function = self.function;
        let args = function.args(inst);
        match function.op(inst) {
            Op::If | Op::Switch => self.branch(inst),
            Op::Loop => self.repeat(inst, args),
            Op::For(_) => self.repeat(inst, &args[2..]),
            Op::Yield | Op::BreakIf => self.end_region(inst),
            Op::Break => {
                let results =
                    self.targets.last().map_or(&[][..], |&target| function.results(target));
                self.hand_over(inst, Moment::Before, results, args);
            }
            Op::Continue => {
                let target = self.targets.iter().rfind(|&&target| function.op(target) == Op::Loop);
                let params =
                    target.map_or(&[][..], |&t| function.region_params(function.regions(t)[1]));
                self.hand_over(inst, Moment::Before, params, args);
            }
            _ => {
                args.iter().for_each(|&arg| self.read(arg));
                self.stored.extend(
                    function.first_result(inst).and_then(|value| self.copies.variable(value)),
                );
                self.define(function.results(inst));
            }
        }
    }

    fn end_region(&mut self, inst: Inst) {
        let function = self.function;
        let (Some(owner), mut args) = (function.jump_target(inst), function.args(inst)) else {
            return;
        };
        if matches!(function.op(owner), Op::If | Op::Switch) {
            return self.hand_over(inst, Moment::Before, function.results(owner), args);
        }
        let may_leave = function.op(inst) == Op::BreakIf;
        if let Some(&condition) = may_leave.then(|| args.split_off_first()).flatten() {
            self.read(condition);
        }
        let params = Join::Params(function.regions(owner)[0]).values(function);
        let (next, results) = args.split_at(params.len());
        self.hand_over(inst, Moment::Before, params, next);
        self.hand_over(inst, Moment::Leaving, function.results(owner), results);
    }

    fn branch(&mut self, inst: Inst) {
        let function = self.function;
        let (regions, is_switch) = (function.regions(inst), function.op(inst) == Op::Switch);
        self.read(function.args(inst)[0]);
        if is_switch {
            self.targets.push(inst);
        }
        self.store_ahead(inst);
        regions.iter().for_each(|&region| self.region(region));
        if is_switch {
            self.targets.pop();
        }
        for &region in regions {
            if is_switch || function.last(region).is_some_and(|end| function.op(end) == Op::Yield) {
                self.forget(self.copies.classes.within[region].clone());
            }
        }
        self.define(function.results(inst));
    }

    /// An arm that only yields becomes empty if its values go into free variables beforehand.
    fn store_ahead(&mut self, inst: Inst) {
        let function = self.function;
        let mut firsts =
            function.regions(inst).iter().rev().filter_map(|&region| function.first(region));
        let Some(only_yield) = firsts.find(|&first| function.op(first) == Op::Yield) else {
            return;
        };
        let is_free =
            |result| self.copies.variable(result).is_some_and(|v| self.holds[v].is_none());
        let pairs = function.results(inst).iter().zip(function.args(only_yield));
        let (results, values): (Vec<_>, Vec<_>) =
            pairs.filter(|&(&result, _)| is_free(result)).unzip();
        self.hand_over(inst, Moment::Before, &results, &values);
    }

    fn repeat(&mut self, inst: Inst, first_values: &[Value]) {
        let function = self.function;
        let (regions, args) = (function.regions(inst), function.args(inst));
        let bounds = &args[..args.len() - first_values.len()];
        bounds.iter().for_each(|&bound| self.read(bound));
        self.hand_over(
            inst,
            Moment::Before,
            Join::Params(regions[0]).values(function),
            first_values,
        );
        for &region in regions {
            self.forget(self.copies.classes.within[region].clone());
        }
        // They are read again on every turn.
        bounds.iter().for_each(|&bound| self.read(bound));
        self.targets.push(inst);
        regions.iter().for_each(|&region| self.region(region));
        self.targets.pop();
        self.define(function.results(inst));
    }

    fn read(&mut self, value: Value) {
        let value = self.copies.resolve(value);
        if let Some(variable) = self.copies.variable(value)
            && (self.load_once || self.holds[variable] != Some(value))
        {
            self.copies.saved.insert(value);
        }
    }

    /// Plans the stores of one edge. All their values are read before any is stored.
    fn hand_over(&mut self, inst: Inst, moment: Moment, to: &[Value], values: &[Value]) {
        let (mut stores, mut settled) = (Stores::new(), Stores::new());
        for (&to, &value) in to.iter().zip(values) {
            let (Some(variable), value) = (self.copies.variable(to), self.copies.resolve(value))
            else {
                continue;
            };
            let constant = self.function.as_const(value);
            let is_unspecified = constant.is_some_and(|c| self.consts[c] == ConstData::Undef);
            if is_unspecified || self.holds[variable] == Some(value) {
                continue;
            }
            settled.push((variable, value));
            if self.stored.insert(variable) && constant.is_some_and(|c| self.can_start_as(c)) {
                self.copies.first_values[variable] = constant;
            } else {
                self.read(value);
                stores.push((variable, value));
            }
        }
        settled.into_iter().for_each(|(variable, value)| self.set(variable, Some(value)));
        if !stores.is_empty() {
            self.copies.stores.insert((inst, moment), stores);
        }
    }

    fn can_start_as(&self, constant: Const) -> bool {
        let runs_once = self.targets.iter().all(|&target| self.function.op(target) == Op::Switch);
        runs_once && (self.can_start_as)(constant)
    }

    fn define(&mut self, values: &[Value]) {
        for &value in values {
            if let Some(variable) = self.copies.variable(value) {
                self.set(variable, Some(value));
            }
        }
    }

    fn forget(&mut self, joined: Range<usize>) {
        for index in joined {
            if let Some(variable) = self.copies.variable(self.copies.classes.joined[index]) {
                self.set(variable, None);
            }
        }
    }

    fn set(&mut self, variable: Value, value: Option<Value>) {
        if self.holds[variable] != value {
            self.undo.push((variable, std::mem::replace(&mut self.holds[variable], value)));
        }
    }
}
