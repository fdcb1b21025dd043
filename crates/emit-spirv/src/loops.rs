//! Loops, and the guard that makes each of them end.
//!
//! A driver may assume that a loop ends, and from one that does not, conclude anything: that a
//! bounds check is needless, say. So a loop that is not proved finite counts its turns in 64 bits,
//! and leaves when they run out.

use ir_core::{ForMode, Inst, Op, Region, Type, Value};
use spirv::Op as Spv;

use crate::constants::shape;
use crate::control::Construct;
use crate::function::FunctionWriter;
use crate::ray::is_ray_op;
use crate::writer::{Id, Section, Words};

/// The count of a loop's turns.
#[derive(Clone, Copy)]
pub(crate) struct Guard {
    high: Id,
    /// The `if` or `break_if` that every turn comes to, and the condition on which it leaves.
    exit: (Inst, bool),
}

/// A loop's header, whose phis wait for the back edge.
struct Header {
    label: Id,
    phis: Words,
    /// Where in the code the first phi starts.
    at: usize,
}

const PHI_WORDS: usize = 7;

impl FunctionWriter<'_, '_> {
    fn begin_loop(&mut self, first_values: impl IntoIterator<Item = (Type, Id)>) -> Header {
        let label = self.w.fresh();
        let from = self.branch(Spv::Branch, &[label]);
        self.begin_block(label);
        let at = self.w.section(Section::Code).len();
        let phis = first_values
            .into_iter()
            .map(|(ty, id)| self.w.op(Spv::Phi, ty, &[id, from, 0, 0]))
            .collect();
        let mut construct = Construct::new(self.new_join(), Some(self.new_join()));
        construct.hints = self.hints;
        self.constructs.push(construct);
        self.in_header = true;
        Header { label, phis, at }
    }

    /// Ends the open block with the back edge, or a choice between it and leaving with `results`.
    fn end_loop(&mut self, header: &Header, next: &[Id], exit: Option<(Id, Words)>) {
        let merge = self.constructs.last().map_or(0, |construct| construct.exit.label);
        let from = match &exit {
            Some((condition, _)) => {
                self.branch(Spv::BranchConditional, &[*condition, merge, header.label])
            }
            None => self.branch(Spv::Branch, &[header.label]),
        };
        if let Some((construct, (_, results))) = self.constructs.last_mut().zip(exit) {
            construct.exit.edges.push((from, results));
        }
        let phis = self.w.section(Section::Code)[header.at..].chunks_mut(PHI_WORDS);
        for (phi, &value) in phis.zip(next) {
            phi[PHI_WORDS - 2..].copy_from_slice(&[value, from]);
        }
    }

    /// Moves from the body, which brings `last` if it comes to its end, to the continuing block.
    /// Gives whether control can come there. The block is open either way.
    fn begin_continuing(
        &mut self,
        last: Option<Words>,
        params: &[Value],
        is_straight: bool,
    ) -> bool {
        // The body's last block can be the continuing block, if nothing else goes there.
        let can_share = !self.is_merge_block && (is_straight || !self.in_header);
        if let Some(Construct { next: Some(next), declared_at, .. }) = self.constructs.last_mut()
            && let Some((block, values)) = self.block.zip(last.as_ref())
            && can_share
            && next.edges.is_empty()
        {
            next.label = block;
            if !self.in_header {
                self.w.section(Section::Code)[*declared_at] = block;
            }
            self.bind(params, values);
            return true;
        }
        last.into_iter().for_each(|values| self.leave(Op::Continue, values, None));
        let Some(next) = self.constructs.last_mut().and_then(|construct| construct.next.as_mut())
        else {
            return false;
        };
        let next =
            crate::control::Join { label: next.label, edges: std::mem::take(&mut next.edges) };
        match next.edges.is_empty() {
            true => self.begin_block(next.label),
            false => self.arrive(&next, params),
        }
        !next.edges.is_empty()
    }

    /// Writes a loop's body. Gives the values that its end hands on, without writing that branch.
    fn body(&mut self, region: Region) -> Option<Words> {
        let end = self.region(region)?;
        let goes_on = match self.f.op(end) {
            Op::Continue | Op::Yield => true,
            Op::Unreachable => self.in_continuing,
            _ => false,
        };
        if !goes_on {
            self.jump(end);
        }
        goes_on.then(|| self.ids_of(self.f.args(end)))
    }

    pub fn repeat(&mut self, inst: Inst) {
        let f = self.f;
        let is_guarded =
            self.w.module.guards(ir_core::Guard::Loops) && !self.finite_loops.contains(inst);
        let (body, continuing) = (f.regions(inst)[0], f.regions(inst)[1]);
        let mut first: Vec<_> = f.args(inst).iter().map(|&arg| (f.ty(arg), self.id(arg))).collect();
        if is_guarded {
            first.extend([(Type::U32, self.w.u32(0)); 2]);
        }
        let (header, params) = (self.begin_loop(first), f.region_params(body));
        self.bind(params, &header.phis);
        let count = match header.phis[params.len()..] {
            [low, high] => self.count_turn(inst, low, high),
            _ => Words::new(),
        };
        let last = self.body(body).map(|values| self.padded(values, f.region_params(continuing)));
        let branches = |op: Op| op.has_regions() || is_ray_op(op);
        let is_straight = !f.insts(continuing).any(|inst| branches(f.op(inst)));
        let is_reached = self.begin_continuing(last, f.region_params(continuing), is_straight);
        let was_in_continuing = std::mem::replace(&mut self.in_continuing, true);
        let end = is_reached.then(|| self.region(continuing)).flatten();
        self.in_continuing = was_in_continuing;
        let (mut next, exit) = self.back_edge(end, params);
        next.extend(count);
        self.end_loop(&header, &next, exit);
        self.end_construct(inst);
    }

    /// Zeros stand in for the values of an end that is never reached.
    fn padded(&mut self, values: Words, wanted: &[Value]) -> Words {
        if values.len() == wanted.len() { values } else { self.zeros(wanted) }
    }

    /// What the end of a continuing region hands to the next turn, and when it leaves with what.
    fn back_edge(&mut self, end: Option<Inst>, params: &[Value]) -> (Words, Option<(Id, Words)>) {
        if self.block.is_none() {
            let orphan = self.w.fresh();
            self.begin_block(orphan);
        }
        let values = end.map(|end| self.ids_of(self.f.args(end))).unwrap_or_default();
        match end.filter(|&end| self.f.op(end) == Op::BreakIf) {
            Some(end) => {
                let (next, results) = values[1..].split_at(params.len());
                (next.into(), Some((self.guarded(end, values[0]), results.into())))
            }
            None => (self.padded(values, params), None),
        }
    }

    /// Counts one turn, and gives the new count. The test joins one that the loop has, if it can.
    fn count_turn(&mut self, inst: Inst, low: Id, high: Id) -> Words {
        let (zero, one) = (self.w.u32(0), self.w.u32(1));
        let low = self.w.op(Spv::IAdd, Type::U32, &[low, one]);
        let wrapped = self.w.op(Spv::IEqual, Type::BOOL, &[low, zero]);
        let carry = self.w.op(Spv::Select, Type::U32, &[wrapped, one, zero]);
        let high = self.w.op(Spv::IAdd, Type::U32, &[high, carry]);
        match self.exit_on_every_turn(inst) {
            Some(exit) => self
                .constructs
                .last_mut()
                .into_iter()
                .for_each(|open| open.guard = Some(Guard { high, exit })),
            None => {
                let (spent, results) =
                    (self.test_count(Spv::IEqual, high), self.zeros(self.f.results(inst)));
                self.leave(Op::Break, results, Some((spent, true)));
            }
        }
        Words::from_slice(&[low, high])
    }

    fn test_count(&mut self, test: Spv, high: Id) -> Id {
        let limit = self.w.u32(u32::MAX);
        self.w.op(test, Type::BOOL, &[high, limit])
    }

    fn exit_on_every_turn(&self, repeated: Inst) -> Option<(Inst, bool)> {
        let f = self.f;
        let (body, continuing) = (f.regions(repeated)[0], f.regions(repeated)[1]);
        if let Some(end) = f.last(continuing).filter(|&end| f.op(end) == Op::BreakIf) {
            return Some((end, true));
        }
        let continues = |&region: &Region| {
            f.insts_within(region)
                .any(|inst| f.op(inst) == Op::Continue && f.jump_target(inst) == Some(repeated))
        };
        let leaves = |arm: &Region| {
            f.last(*arm).is_some_and(|end| matches!(f.op(end), Op::Break | Op::Return))
                && !continues(arm)
        };
        for inst in f.insts(body).filter(|&inst| matches!(f.op(inst), Op::If | Op::Switch)) {
            if let Some(side) =
                f.regions(inst).iter().position(leaves).filter(|_| f.op(inst) == Op::If)
            {
                return Some((inst, side == 0));
            }
            if f.regions(inst).iter().any(continues) {
                break;
            }
        }
        None
    }

    /// The condition of an `if` or `break_if`, with its loop's guard if it carries that.
    pub fn guarded(&mut self, inst: Inst, condition: Id) -> Id {
        let guard = self.constructs.last().and_then(|construct| construct.guard);
        let (test, combine, high) = match guard {
            Some(Guard { high, exit }) if exit == (inst, true) => {
                (Spv::IEqual, Spv::LogicalOr, high)
            }
            Some(Guard { high, exit }) if exit == (inst, false) => {
                (Spv::INotEqual, Spv::LogicalAnd, high)
            }
            _ => return condition,
        };
        let counted = self.test_count(test, high);
        self.w.op(combine, Type::BOOL, &[condition, counted])
    }

    /// A `for`. Going down, the index is lowered after the test, so that it never wraps.
    pub fn count(&mut self, inst: Inst, mode: ForMode) {
        let (f, mut args) = (self.f, self.ids_of(self.f.args(inst)));
        let (region, limit) = (f.regions(inst)[0], args.remove(usize::from(!mode.reverse)));
        let (params, ty) = (f.region_params(region), f.ty(f.args(inst)[0]));
        let header = self.begin_loop(params.iter().map(|&param| f.ty(param)).zip(args));
        self.bind(params, &header.phis);
        let (mut index, one) = (header.phis[0], self.w.bits(ty, 1));
        let less = if shape(ty).0.is_signed() { Spv::SLessThan } else { Spv::ULessThan };
        let goes_on = self.w.op(
            less,
            Type::BOOL,
            &if mode.reverse { [limit, index] } else { [index, limit] },
        );
        self.leave(Op::Break, header.phis[1..].into(), Some((goes_on, false)));
        if mode.reverse {
            index = self.w.op(Spv::ISub, ty, &[index, one]);
            self.ids[params[0]] = index;
        }
        let last = self.body(region);
        let mut next = self.padded(last.clone().unwrap_or_default(), &params[1..]);
        if !self.begin_continuing(last, &[], true) {
            index = header.phis[0];
        } else if !mode.reverse {
            index = self.w.op(Spv::IAdd, ty, &[index, one]);
        }
        next.insert(0, index);
        self.end_loop(&header, &next, None);
        self.end_construct(inst);
    }
}
