//! Conditions that have one value throughout a call, and what is known of them.

use std::collections::BTreeMap;

use ir_core::{Function, Inst, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Value numbering for what is computed from constants and parameters alone.
#[derive(Default)]
pub(super) struct Uniforms {
    /// For each such result, the first one that is computed in the same way.
    leaders: FxHashMap<Value, Value>,
}

/// Conditions, each as its leader, and their values. Sorted.
pub(super) type Facts = Vec<(Value, bool)>;

/// What an analysis takes for granted.
#[derive(Clone, Copy)]
pub(super) struct Assumed<'a> {
    pub uniforms: &'a Uniforms,
    pub facts: &'a Facts,
}

impl Assumed<'_> {
    pub fn value_of(self, function: &Function, condition: Value) -> Option<bool> {
        let leader = self.uniforms.leader(function, condition)?;
        let index = self.facts.binary_search_by_key(&leader, |fact| fact.0).ok()?;
        Some(self.facts[index].1)
    }
}

impl Uniforms {
    pub fn of(function: &Function) -> Self {
        let mut uniforms = Self::default();
        uniforms.leaders.extend(function.params().iter().map(|&param| (param, param)));
        let mut seen = FxHashMap::<(Op, Type, Vec<Value>), Value>::default();
        for inst in function.all_insts() {
            let (op, &[result]) = (function.op(inst), function.results(inst)) else { continue };
            if !op.effects().is_pure() || op.has_regions() {
                continue;
            }
            let args = function.args(inst).iter().map(|&arg| uniforms.leader(function, arg));
            if let Some(args) = args.collect() {
                let leader = *seen.entry((op, function.ty(result), args)).or_insert(result);
                uniforms.leaders.insert(result, leader);
            }
        }
        uniforms
    }

    /// What the branches around an instruction say of such conditions.
    pub fn facts_at(&self, function: &Function, inst: Inst) -> Facts {
        let mut waiting = Vec::new();
        for (inner, outer) in
            std::iter::once(inst).chain(function.ancestors(inst)).zip(function.ancestors(inst))
        {
            if let (Op::If, Some(arm)) = (function.op(outer), function.parent(inner)) {
                waiting.push((function.args(outer)[0], function.region_index(arm) == 0));
            }
        }
        let mut facts = BTreeMap::new();
        let mut seen = FxHashSet::default();
        while let Some((condition, holds)) = waiting.pop() {
            if !seen.insert(condition) {
                continue;
            }
            facts.extend(self.leader(function, condition).map(|leader| (leader, holds)));
            let Some(definition) = function.def_inst(condition) else { continue };
            let args = function.args(definition).iter();
            match (function.op(definition), holds) {
                (Op::Not, _) => waiting.extend(args.map(|&arg| (arg, !holds))),
                (Op::And, true) | (Op::Or, false) => waiting.extend(args.map(|&arg| (arg, holds))),
                _ => {}
            }
        }
        facts.into_iter().collect()
    }

    fn leader(&self, function: &Function, value: Value) -> Option<Value> {
        let value = function.resolve(value);
        function.as_const(value).map(|_| value).or_else(|| self.leaders.get(&value).copied())
    }
}
