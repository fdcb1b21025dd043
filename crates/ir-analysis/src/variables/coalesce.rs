//! Copy coalescing: which region results and parameters share a variable, as one class.
//!
//! In a language without such values, each lives in a variable that every incoming edge stores to. A value
//! that is only handed on to another can share its variable, and then that store is not needed.
//! Any sharing is correct as long as the values of one join stay apart: [`super::Copies`] sees to the rest.

use std::ops::Range;

use crate::uses::UseCounts;
use ir_core::{EntitySet, Event, Function, Inst, Op, Region, SecondaryMap, Value, ValueDef};
use rustc_hash::FxHashSet;

use crate::joins::{Join, Joins};

#[derive(Default)]
pub(super) struct Classes {
    /// The values that need a variable, in program order.
    pub joined: Vec<Value>,
    /// Those of `joined` that each region defines, at any depth.
    pub within: SecondaryMap<Region, Range<usize>>,
    /// For a value that is the same on every edge, that value.
    pub same_as: SecondaryMap<Value, Option<Value>>,
    /// For each of `joined`, the one that stands for its class.
    pub leader: SecondaryMap<Value, Option<Value>>,
}

impl Classes {
    /// With `as_written`, a value that is handed to a join and used again also lives in the join's
    /// variable, as after the assignment that it came from.
    pub fn of(function: &Function, as_written: bool) -> Self {
        let mut classes = Self::default();
        let hands_on = |inst| match function.op(inst) {
            Op::For(_) => true,
            Op::Loop | Op::Yield | Op::Break | Op::Continue => !function.args(inst).is_empty(),
            Op::BreakIf => function.args(inst).len() > 1,
            op => op.has_regions() && !function.results(inst).is_empty(),
        };
        let has_params =
            |inst| function.regions(inst).iter().any(|&r| !function.region_params(r).is_empty());
        if function.all_insts().any(|inst| hands_on(inst) || has_params(inst)) {
            let joins = Joins::of(function);
            let assigned =
                if as_written { assignments(function, &joins) } else { SecondaryMap::new() };
            classes.collect(function, &joins, &assigned);
            classes.coalesce(function, &joins);
            for (value, &to) in assigned.iter().filter(|(_, to)| to.is_some()) {
                classes.leader[value] = to.and_then(|to| classes.leader[to]);
            }
        }
        classes
    }

    pub fn resolve(&self, value: Value) -> Value {
        self.same_as[value].unwrap_or(value)
    }

    fn collect(
        &mut self,
        function: &Function,
        joins: &Joins,
        assigned: &SecondaryMap<Value, Option<Value>>,
    ) {
        let mut defined = EntitySet::new();
        for event in function.walk(function.body()) {
            let values = match event {
                Event::Inst(inst) => {
                    if function.op(inst).has_regions() {
                        self.find_invariants(function, joins, inst, &defined);
                    }
                    defined.extend(function.results(inst).iter().copied());
                    self.joined.extend(
                        function.first_result(inst).filter(|&value| assigned[value].is_some()),
                    );
                    continue;
                }
                Event::Enter(region) => {
                    self.within[region].start = self.joined.len();
                    defined.extend(function.region_params(region).iter().copied());
                    if region == function.body() { &[] } else { function.region_params(region) }
                }
                Event::Leave(region) => {
                    self.within[region].end = self.joined.len();
                    continue;
                }
                Event::Done(inst) => function.results(inst),
            };
            self.joined.extend(values.iter().filter(|&&value| self.same_as[value].is_none()));
        }
    }

    /// Finds the values of a construct that every edge sets to one value from before it.
    fn find_invariants(
        &mut self,
        function: &Function,
        joins: &Joins,
        inst: Inst,
        defined: &EntitySet<Value>,
    ) {
        // The results of a `for` are read from the variables of its parameters.
        if matches!(function.op(inst), Op::For(_)) {
            return;
        }
        let params = function.regions(inst).iter().map(|&region| Join::Params(region));
        for join in params.chain([Join::Results(inst)]) {
            for (index, &value) in join.values(function).iter().enumerate() {
                let edges = joins.edges(function, join);
                let mut incoming = edges.map(|edge| self.resolve(edge.value(function, index)));
                let is_outer = |&first: &Value| {
                    defined.contains(first)
                        || !matches!(function.def(first), ValueDef::Result(_) | ValueDef::Param(_))
                };
                let first = incoming.next().filter(is_outer);
                self.same_as[value] = first.filter(|&first| incoming.all(|other| other == first));
            }
        }
    }

    fn coalesce(&mut self, function: &Function, joins: &Joins) {
        let mut union = Union::default();
        for &value in &self.joined {
            self.leader[value] = Some(value);
            union.members[value] = vec![value];
            union.occupied.insert((value, function.def(value)));
        }
        let loops = function.all_insts().filter(|&inst| matches!(function.op(inst), Op::For(_)));
        for inst in loops {
            let carried = Join::Params(function.regions(inst)[0]).values(function);
            for (&param, &result) in carried.iter().zip(function.results(inst)) {
                union.merge(function, &mut self.leader, param, result);
            }
        }
        for &value in &self.joined {
            let Some(join) = Join::of(function, value) else { continue };
            let Some(index) = index_in(join.values(function), value) else { continue };
            for edge in joins.edges(function, join) {
                let source = self.resolve(edge.value(function, index));
                // Different names mean different variables in the source, which tend to be live
                // together. The index of a `for` is needed again at the end of its body.
                let names = function.value_name(value).zip(function.value_name(source));
                let is_carried = Join::of(function, source)
                    .is_some_and(|join| index_in(join.values(function), source).is_some());
                if is_carried && names.is_none_or(|(a, b)| a == b) {
                    union.merge(function, &mut self.leader, value, source);
                }
            }
        }
    }
}

/// For each plain value with several uses, a join's value of its name that it is handed to.
fn assignments(function: &Function, joins: &Joins) -> SecondaryMap<Value, Option<Value>> {
    let uses = UseCounts::of(function);
    let mut assigned = SecondaryMap::<Value, Option<Value>>::new();
    for owner in function.all_insts().filter(|&inst| function.op(inst).has_regions()) {
        let params = function.regions(owner).iter().map(|&region| Join::Params(region));
        for join in params.chain([Join::Results(owner)]) {
            for (edge, (index, &to)) in joins.edges(function, join).flat_map(|edge| {
                std::iter::repeat(edge).zip(join.values(function).iter().enumerate())
            }) {
                let value = edge.value(function, index);
                let is_plain = function.def_inst(value).is_some_and(|made| {
                    function.results(made).len() == 1 && !function.op(made).has_regions()
                });
                let name = function.value_name(to);
                let fits = name.is_some()
                    && function.value_name(value).is_none_or(|own| Some(own) == name);
                if is_plain && fits && uses.count(value) > 1 {
                    assigned[value] = assigned[value].or(Some(to));
                }
            }
        }
    }
    assigned
}

/// The values of a join are made in order, unless a pass has reordered them.
fn index_in(values: &[Value], value: Value) -> Option<usize> {
    values.binary_search(&value).ok().or_else(|| values.iter().position(|&other| other == value))
}

#[derive(Default)]
struct Union {
    members: SecondaryMap<Value, Vec<Value>>,
    /// The joins in which each class has a value.
    occupied: FxHashSet<(Value, ValueDef)>,
}

impl Union {
    /// Makes one class of two, unless that would put two values of one join together.
    fn merge(
        &mut self,
        function: &Function,
        leader: &mut SecondaryMap<Value, Option<Value>>,
        a: Value,
        b: Value,
    ) {
        let (Some(a), Some(b)) = (leader[a], leader[b]) else { return };
        let (small, large) =
            if self.members[a].len() < self.members[b].len() { (a, b) } else { (b, a) };
        let clashes = |&member: &Value| self.occupied.contains(&(large, function.def(member)));
        if a == b || self.members[small].iter().any(clashes) {
            return;
        }
        for member in std::mem::take(&mut self.members[small]) {
            leader[member] = Some(large);
            self.occupied.insert((large, function.def(member)));
            self.members[large].push(member);
        }
    }
}
