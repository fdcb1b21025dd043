//! Regions as blocks, and `if` and `switch`.

use ir_core::{Case, Hint, Hints, Inst, Op, Region, Type, Value};
use spirv::Op as Spv;

use crate::constants::{literal, shape};
use crate::function::FunctionWriter;
use crate::limits::Limit;
use crate::loops::Guard;
use crate::writer::{Id, Section, Words};

/// A block where paths meet, with the block that each comes from and the values that it brings.
pub(crate) struct Join {
    pub label: Id,
    pub edges: Vec<(Id, Words)>,
}

/// A loop or switch that is being written.
pub(crate) struct Construct {
    pub exit: Join,
    /// For a loop, where `continue` goes.
    pub next: Option<Join>,
    /// Where in the code the loop's declaration names that block.
    pub declared_at: usize,
    pub guard: Option<Guard>,
    pub hints: Hints,
}

impl Construct {
    pub fn new(exit: Join, next: Option<Join>) -> Self {
        Self { exit, next, declared_at: 0, guard: None, hints: Hints::default() }
    }
}

/// A loop's or a selection's control mask: a wish in the lowest bit, or its opposite in the next.
fn control_mask(hints: Hints, [wish, opposite]: [Hint; 2]) -> u32 {
    if hints.contains(opposite) { 2 } else { hints.contains(wish).into() }
}

impl FunctionWriter<'_, '_> {
    pub fn new_join(&mut self) -> Join {
        Join { label: self.w.fresh(), edges: Vec::new() }
    }

    pub fn begin_block(&mut self, label: Id) {
        self.w.code(Spv::Label, &[label]);
        (self.block, self.is_merge_block) = (Some(label), false);
    }

    /// Ends the open block with a branch that declares no selection, and gives its label.
    pub fn branch(&mut self, op: Spv, operands: &[u32]) -> Id {
        if std::mem::take(&mut self.in_header)
            && let Some(Construct { exit, next: Some(next), declared_at, hints, .. }) =
                self.constructs.last_mut()
        {
            *declared_at = self.w.section(Section::Code).len() + 2;
            let mask = control_mask(*hints, [Hint::Unroll, Hint::DontUnroll]);
            self.w.code(Spv::LoopMerge, &[exit.label, next.label, mask]);
        }
        self.w.code(op, operands);
        self.block.take().unwrap_or(0)
    }

    /// Ends the open block in a way that a loop's header cannot, and gives its label.
    pub fn end_block(&mut self, merge: Option<Id>, op: Spv, operands: &[u32]) -> Id {
        if self.in_header {
            let body = self.w.fresh();
            self.branch(Spv::Branch, &[body]);
            self.begin_block(body);
        }
        if let Some(merge) = merge {
            let mask =
                control_mask(std::mem::take(&mut self.hints), [Hint::Flatten, Hint::DontFlatten]);
            self.w.code(Spv::SelectionMerge, &[merge, mask]);
        }
        self.branch(op, operands)
    }

    /// Begins the block of a join, and binds `values` to what its edges bring.
    pub fn arrive(&mut self, join: &Join, values: &[Value]) {
        self.begin_block(join.label);
        self.is_merge_block = true;
        let Some((_, first)) = join.edges.first() else {
            // In a continuing region even this block must lead on to the back edge.
            let zeros = self.zeros(values);
            self.bind(values, &zeros);
            if !self.in_continuing {
                self.branch(Spv::Unreachable, &[]);
            }
            return;
        };
        for (index, &value) in values.iter().enumerate() {
            let pairs = join.edges.iter().flat_map(|(from, brought)| [brought[index], *from]);
            self.ids[value] =
                match join.edges.iter().all(|(_, brought)| brought[index] == first[index]) {
                    true => first[index],
                    false => self.w.op(Spv::Phi, self.f.ty(value), &pairs.collect::<Words>()),
                };
        }
    }

    /// Writes code that runs only if the condition holds. Gives its values, or else zeros.
    pub fn values_if(
        &mut self,
        condition: Id,
        types: &[Type],
        write: impl FnOnce(&mut Self) -> Words,
    ) -> Words {
        let [arm, merge] = [self.w.fresh(), self.w.fresh()];
        let header = self.end_block(Some(merge), Spv::BranchConditional, &[condition, arm, merge]);
        self.begin_block(arm);
        let values = write(self);
        let last = self.branch(Spv::Branch, &[merge]);
        self.begin_block(merge);
        self.is_merge_block = true;
        let phi = |(&ty, value)| {
            let zero = self.w.zero(ty);
            self.w.op(Spv::Phi, ty, &[value, last, zero, header])
        };
        types.iter().zip(values).map(phi).collect()
    }

    pub fn value_if(&mut self, condition: Id, ty: Type, write: impl FnOnce(&mut Self) -> Id) -> Id {
        self.values_if(condition, &[ty], |this| Words::from_slice(&[write(this)]))[0]
    }

    pub fn only_if(&mut self, condition: Id, write: impl FnOnce(&mut Self)) {
        self.values_if(condition, &[], |this| {
            write(this);
            Words::new()
        });
    }

    /// Writes a region up to the terminator that control comes to, if it comes to one. That is the
    /// region's own, or a jump in the arm of an `if` whose other arm has left already.
    pub fn region(&mut self, region: Region) -> Option<Inst> {
        let f = self.f;
        for inst in f.insts(region) {
            self.block?;
            self.w.span = f.inst_span(inst).or(f.span);
            self.hints = f.hints(inst);
            match f.op(inst) {
                Op::If => {
                    if let Some(jump) = self.if_else(inst) {
                        return Some(jump);
                    }
                }
                Op::Switch => self.switch(inst),
                Op::Loop => self.repeat(inst),
                Op::For(mode) => self.count(inst, mode),
                op if op.is_terminator() => return Some(inst),
                _ => self.plain_inst(inst),
            }
        }
        None
    }

    /// The join that a `break` or `continue` goes to.
    fn target(&mut self, jump: Op) -> Option<&mut Join> {
        match jump {
            Op::Break => self.constructs.last_mut().map(|construct| &mut construct.exit),
            _ => self.constructs.iter_mut().rev().find_map(|construct| construct.next.as_mut()),
        }
    }

    /// Ends the open block with a `break` or `continue`, or with a choice between that and going on.
    pub fn leave(&mut self, jump: Op, values: Words, only_if: Option<(Id, bool)>) {
        let Some(label) = self.target(jump).map(|join| join.label) else { return };
        let stay = only_if.map(|_| self.w.fresh());
        let from = match only_if.zip(stay) {
            Some(((condition, true), stay)) => {
                self.branch(Spv::BranchConditional, &[condition, label, stay])
            }
            Some(((condition, false), stay)) => {
                self.branch(Spv::BranchConditional, &[condition, stay, label])
            }
            None => self.branch(Spv::Branch, &[label]),
        };
        if let Some(join) = self.target(jump) {
            join.edges.push((from, values));
        }
        stay.into_iter().for_each(|stay| self.begin_block(stay));
    }

    /// Writes a terminator other than `yield`.
    pub fn jump(&mut self, jump: Inst) {
        match (self.f.op(jump), self.f.args(jump)) {
            (op @ (Op::Break | Op::Continue), args) => {
                let values = self.ids_of(args);
                self.leave(op, values, None);
            }
            (Op::Return, &[value]) if self.f.entry.is_none() => {
                let value = self.id(value);
                self.end_block(None, Spv::ReturnValue, &[value]);
            }
            (Op::Return, args) => {
                args.iter().for_each(|&value| self.store_outputs(value));
                self.end_block(None, Spv::Return, &[]);
            }
            _ => _ = self.end_block(None, Spv::Unreachable, &[]),
        }
    }

    /// Writes an arm, and gives what it yields if it comes to its end.
    fn arm(&mut self, label: Id, region: Region, results: &[Value]) -> Option<Words> {
        self.begin_block(label);
        let end = self.region(region)?;
        match self.f.op(end) {
            Op::Yield => Some(self.ids_of(self.f.args(end))),
            // Every path through a continuing region must come to the back edge.
            Op::Unreachable if self.in_continuing => Some(self.zeros(results)),
            _ => {
                self.jump(end);
                None
            }
        }
    }

    pub fn zeros(&mut self, values: &[Value]) -> Words {
        values.iter().map(|&value| self.w.zero(self.f.ty(value))).collect()
    }

    /// The terminator of a region that holds nothing else.
    fn only_inst(&self, region: Region, ops: &[Op]) -> Option<Inst> {
        self.f.first(region).filter(|&first| ops.contains(&self.f.op(first)))
    }

    /// Writes an `if`. Gives the jump that it ends in, if one arm has left and the other jumps too.
    fn if_else(&mut self, inst: Inst) -> Option<Inst> {
        let (f, condition) = (self.f, self.id(self.f.args(inst)[0]));
        let (arms, condition) = (f.regions(inst), self.guarded(inst, condition));
        let bare = |op| (0..2).find(|&side| self.only_inst(arms[side], &[op]).is_some());
        let leaves = |&side: &usize| f.last(arms[side]).is_some_and(|end| f.op(end) != Op::Yield);
        let side = if let Some(side) = bare(Op::Break)
            .or_else(|| bare(Op::Continue))
            .filter(|_| self.hints.is_empty() || self.in_continuing)
        {
            let jump = f.first(arms[side])?;
            let values = self.ids_of(f.args(jump));
            self.leave(f.op(jump), values, Some((condition, side == 0)));
            side
        } else if let Some(side) = (0..2).find(leaves).filter(|_| !self.in_continuing) {
            let [arm, merge] = [self.w.fresh(), self.w.fresh()];
            let [accept, reject] = if side == 0 { [arm, merge] } else { [merge, arm] };
            self.end_block(Some(merge), Spv::BranchConditional, &[condition, accept, reject]);
            self.arm(arm, arms[side], &[]);
            self.begin_block(merge);
            self.is_merge_block = true;
            side
        } else {
            self.diamond(inst, condition);
            return None;
        };
        let end = self.region(arms[1 - side])?;
        let values = match f.op(end) {
            Op::Yield => self.ids_of(f.args(end)),
            _ => return Some(end),
        };
        self.bind(f.results(inst), &values);
        None
    }

    /// An `if` whose arms meet again. One that only yields needs no block.
    fn diamond(&mut self, inst: Inst, condition: Id) {
        let (arms, results) = (self.f.regions(inst), self.f.results(inst));
        let mut merge = self.new_join();
        let skipped =
            (0..2).rev().find_map(|side| Some((side, self.only_inst(arms[side], &[Op::Yield])?)));
        let labels = [0, 1].map(|side| {
            if skipped.is_some_and(|s| s.0 == side) { merge.label } else { self.w.fresh() }
        });
        let header = self.end_block(
            Some(merge.label),
            Spv::BranchConditional,
            &[condition, labels[0], labels[1]],
        );
        if let Some((_, only_yield)) = skipped {
            merge.edges.push((header, self.ids_of(self.f.args(only_yield))));
        }
        for (&arm, label) in arms.iter().zip(labels) {
            if label != merge.label
                && let Some(values) = self.arm(label, arm, results)
            {
                merge.edges.push((self.branch(Spv::Branch, &[merge.label]), values));
            }
        }
        self.arrive(&merge, results);
    }

    fn switch(&mut self, inst: Inst) {
        let (f, mut exit) = (self.f, self.new_join());
        let (selector, regions) = (self.typed(f.args(inst)[0]), f.regions(inst));
        // The header has one edge to the exit, for the empty cases that bring the same values.
        let empty = |region| self.only_inst(region, &[Op::Yield, Op::Break]).map(|end| f.args(end));
        let direct = regions.iter().rev().find_map(|&region| empty(region));
        let is_direct: Vec<bool> =
            regions.iter().map(|&region| direct.is_some() && empty(region) == direct).collect();
        let labels: Vec<Id> = is_direct
            .into_iter()
            .map(|direct| if direct { exit.label } else { self.w.fresh() })
            .collect();
        let mut operands = vec![selector.id, exit.label];
        for (&region, &label) in regions.iter().zip(&labels) {
            for &case in f.cases(region) {
                match case {
                    Case::Default => operands[1] = label,
                    Case::Value(number) => operands.extend(
                        literal(shape(selector.ty).0, number as u64).into_iter().chain([label]),
                    ),
                }
            }
        }
        let is_label = |case: &&Case| **case != Case::Default;
        let cases = regions.iter().flat_map(|&region| f.cases(region)).filter(is_label);
        self.w.check_limit(Limit::CASES, cases.count());
        let (merge, header) =
            (exit.label, self.end_block(Some(exit.label), Spv::Switch, &operands));
        exit.edges.extend(direct.map(|values| (header, self.ids_of(values))));
        self.constructs.push(Construct::new(exit, None));
        for (&region, label) in regions.iter().zip(labels).filter(|&(_, label)| label != merge) {
            if let Some(values) = self.arm(label, region, f.results(inst)) {
                self.leave(Op::Break, values, None);
            }
        }
        self.end_construct(inst);
    }

    pub fn end_construct(&mut self, inst: Inst) {
        if let Some(construct) = self.constructs.pop() {
            self.arrive(&construct.exit, self.f.results(inst));
        }
    }
}
