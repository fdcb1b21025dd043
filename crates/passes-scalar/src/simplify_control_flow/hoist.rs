//! Moving a region's code out to where its owner stands.

use ir_core::{Case, Effects, Function, Inst, Op, Position, Region, Walk};

use super::Sweep;
use crate::support::Values;

impl Sweep<'_> {
    /// Simplifies an `if` or `switch` before its arms are visited. If anything changed, it gives
    /// the instruction to go on from.
    pub(super) fn hoist_arm(&mut self, inst: Inst) -> Option<Inst> {
        self.function_mut().resolve_args(inst);
        match self.taken_arm(inst) {
            Some(arm) => self.keep_only(inst, arm),
            None if self.function().op(inst) == Op::If => {
                (self.flatten(inst) || self.drop_negation(inst)).then_some(inst)
            }
            None => None,
        }
    }

    fn taken_arm(&self, inst: Inst) -> Option<Region> {
        let (function, arms) = (self.function(), self.function().regions(inst));
        if let [only] = *arms {
            return Some(only);
        }
        let (scalar, bits) =
            self.module.consts.as_scalar(function.as_const(function.args(inst)[0])?)?;
        if function.op(inst) == Op::If {
            return Some(arms[usize::from(bits == 0)]);
        }
        let labelled = |case| arms.iter().copied().find(|&arm| function.cases(arm).contains(&case));
        let exact =
            i64::try_from(scalar.int_value(bits)).ok().and_then(|n| labelled(Case::Value(n)));
        exact.or_else(|| labelled(Case::Default))
    }

    fn keep_only(&mut self, inst: Inst, arm: Region) -> Option<Inst> {
        let function = self.function();
        let others = function.regions(inst).iter().filter(|&&other| other != arm);
        let mut dropped: Vec<Inst> = others.flat_map(|&other| function.insts(other)).collect();
        if function.op(inst) == Op::Switch && is_left_early(function, arm) {
            if dropped.is_empty() || !self.try_to_drop(&dropped) {
                return None;
            }
            self.function_mut().set_regions(inst, &[arm]);
            self.function_mut().set_cases(arm, vec![Case::Default]);
            return Some(inst);
        }
        dropped.extend(cut_off_by(function, inst, arm));
        self.try_to_drop(&dropped).then(|| {
            let function = self.function_mut();
            move_out(function, inst, arm);
            let next = function.next(inst);
            function.remove(inst);
            next
        })?
    }

    /// Where one arm jumps away, the other needs no `if` around it.
    fn flatten(&mut self, inst: Inst) -> bool {
        let function = self.function();
        let &[first, second] = function.regions(inst) else { return false };
        let end = |arm| function.last(arm).map(|end| function.op(end));
        let arm = match (end(first), end(second)) {
            (Some(Op::Yield), Some(Op::Yield)) => return false,
            (Some(Op::Yield), _) => first,
            (Some(Op::Continue), Some(Op::Break | Op::Return)) => first,
            _ => second,
        };
        let is_bare = function.first(arm) == function.last(arm) && end(arm) == Some(Op::Yield);
        if is_bare && function.results(inst).is_empty() {
            return false;
        }
        // To WGSL, a jump that only some take makes all that follows the `if` non-uniform.
        let other = if arm == first { second } else { first };
        if holds_nested_jump(function, other) && may_need_uniformity(function, arm) {
            return false;
        }
        let dropped: Vec<Inst> = cut_off_by(function, inst, arm).collect();
        if !self.try_to_drop(&dropped) {
            return false;
        }
        let function = self.function_mut();
        move_out(function, inst, arm);
        (0..function.results(inst).len())
            .rev()
            .for_each(|index| function.remove_result(inst, index));
        let end = function.create_inst(Op::Yield, &[], &[], function.inst_span(inst));
        function.insert(end, Position::End(arm));
        true
    }

    /// Swaps the arms of `if not c`, unless the author's wording is worth more.
    fn drop_negation(&mut self, inst: Inst) -> bool {
        let function = &mut self.module.funcs[self.func];
        let negation =
            function.def_inst(function.args(inst)[0]).filter(|&def| function.op(def) == Op::Not);
        let (Some(negation), &[first, second], false) =
            (negation, function.regions(inst), self.is_source_text)
        else {
            return false;
        };
        function.args_mut(inst)[0] = function.args(negation)[0];
        function.set_regions(inst, &[second, first]);
        true
    }

    /// A loop whose only jump is the `break` at the end of its body is that body.
    pub(super) fn unwrap_single_turn(&mut self, inst: Inst) -> bool {
        let function = self.function();
        let &[body, continuing] = function.regions(inst) else { return false };
        let Some(end) = function.last(body).filter(|&end| function.op(end) == Op::Break) else {
            return false;
        };
        if self
            .joins
            .jumps_to(inst)
            .any(|jump| jump != end && Some(jump) != function.last(continuing))
        {
            return false;
        }
        let dropped: Vec<Inst> = function.insts(continuing).collect();
        if !self.try_to_drop(&dropped) {
            return false;
        }
        let function = self.function_mut();
        for index in 0..function.args(inst).len() {
            function.replace_value(function.region_params(body)[index], function.args(inst)[index]);
        }
        let results: Values = function.args(end).into();
        move_before(function, inst, body);
        function.replace_inst(inst, &results);
        true
    }

    /// Removes instructions that never run, unless one samples a texture: that decides the type
    /// which wgpu derives for its binding.
    fn try_to_drop(&mut self, insts: &[Inst]) -> bool {
        let (module, function) = (&*self.module, &self.module.funcs[self.func]);
        let within =
            |&inst: &Inst| function.regions(inst).iter().flat_map(|&r| function.insts_within(r));
        let all = || insts.iter().copied().chain(insts.iter().flat_map(within));
        let samples = |inst| match function.op(inst) {
            Op::Call(callee) => self.calls.of(module, callee).samples(),
            op => matches!(op, Op::TextureSample(_)),
        };
        if all().any(samples) {
            return false;
        }
        all().for_each(|inst| self.lost.note(module, self.func, inst));
        insts.iter().for_each(|&inst| self.module.funcs[self.func].remove(inst));
        true
    }
}

/// Whether an arm ends by handing results to its owner.
fn falls_through(function: &Function, owner: Inst, arm: Region) -> bool {
    function.last(arm).is_some_and(|end| match function.op(end) {
        Op::Break => function.op(owner) == Op::Switch,
        op => op == Op::Yield,
    })
}

/// The instructions after `owner` that no longer run once `arm` is its only way on.
fn cut_off_by(function: &Function, owner: Inst, arm: Region) -> impl Iterator<Item = Inst> {
    let first = function.next(owner).filter(|_| !falls_through(function, owner, arm));
    std::iter::successors(first, |&inst| function.next(inst))
}

fn holds_nested_jump(function: &Function, arm: Region) -> bool {
    function.insts_within(arm).any(|inst| {
        matches!(function.op(inst), Op::Break | Op::Continue | Op::Return)
            && function.parent(inst) != Some(arm)
    })
}

fn may_need_uniformity(function: &Function, arm: Region) -> bool {
    let mut ops = function.insts_within(arm).map(|inst| function.op(inst));
    ops.any(|op| matches!(op, Op::Call(_)) || op.effects().intersects(Effects::CONVERGENT))
}

/// Whether a `break` from a nested `if` leaves this arm of a `switch`.
fn is_left_early(function: &Function, arm: Region) -> bool {
    let mut walk = Walk::new(arm);
    while let Some(inst) = walk.next_inst(function) {
        match function.op(inst) {
            Op::Break if function.parent(inst) != Some(arm) => return true,
            Op::Loop | Op::Switch => walk.skip_regions(function, inst),
            _ => {}
        }
    }
    false
}

/// Empties an arm to just after its owner. What it yielded replaces the owner's results.
fn move_out(function: &mut Function, owner: Inst, arm: Region) {
    if let Some(end) = function.last(arm).filter(|_| falls_through(function, owner, arm)) {
        for index in 0..function.results(owner).len() {
            function.replace_value(function.results(owner)[index], function.args(end)[index]);
        }
        function.remove(end);
    }
    while let Some(last) = function.last(arm) {
        function.insert(last, Position::After(owner));
    }
}

/// Moves all but a region's terminator to just before an instruction.
pub(super) fn move_before(function: &mut Function, anchor: Inst, region: Region) {
    while let Some(first) =
        function.first(region).filter(|&first| !function.op(first).is_terminator())
    {
        function.insert(first, Position::Before(anchor));
    }
}
