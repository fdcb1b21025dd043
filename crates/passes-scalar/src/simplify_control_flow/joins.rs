//! Results and carried values that are the same on every path.

use ir_analysis::joins::Join;
use ir_core::{Inst, Op, Value};
use smallvec::SmallVec;

use super::Sweep;

impl Sweep<'_> {
    /// Replaces each value of an instruction's joins that only ever is one value from outside.
    pub(super) fn trim_joins(&mut self, inst: Inst) -> bool {
        let mut changed = false;
        if let (Op::Loop, &[body, continuing]) =
            (self.function().op(inst), self.function().regions(inst))
        {
            changed |= self.trim(Join::Params(body));
            changed |= self.trim(Join::Params(continuing));
        }
        changed | self.trim(Join::Results(inst))
    }

    fn trim(&mut self, join: Join) -> bool {
        let mut keep = SmallVec::<[bool; 16]>::new();
        for index in 0..join.values(self.function()).len() {
            let value = join.values(self.function())[index];
            let same = self
                .only_source(join, index)
                .filter(|&source| self.open.sees_value(self.function(), source));
            same.into_iter().for_each(|source| self.function_mut().replace_value(value, source));
            keep.push(same.is_none());
        }
        let changed = keep.contains(&false);
        if changed {
            self.joins.retain(&mut self.module.funcs[self.func], join, &keep);
        }
        changed
    }

    /// The one value that arrives, not counting the join's own coming round again.
    fn only_source(&self, join: Join, index: usize) -> Option<Value> {
        let function = self.function();
        let own = join.values(function)[index];
        let arriving = self.joins.edges(function, join).map(|edge| edge.value(function, index));
        let mut sources = arriving.filter(|&value| !self.comes_round(value, own, join, index));
        let first = sources.next()?;
        sources.all(|source| source == first).then_some(first)
    }

    /// Whether `value` is `own`, a parameter of a loop's body, directly or through the parameter
    /// at the same index of the continuing region.
    fn comes_round(&self, value: Value, own: Value, join: Join, index: usize) -> bool {
        let function = self.function();
        let is_passed_on = |later: Join| {
            later != join
                && later.owner(function) == join.owner(function)
                && later.values(function).get(index) == Some(&value)
                && self.joins.edges(function, later).all(|edge| edge.value(function, index) == own)
        };
        value == own
            || matches!(join, Join::Params(region) if function.region_index(region) == 0)
                && Join::of(function, value).is_some_and(is_passed_on)
    }
}
