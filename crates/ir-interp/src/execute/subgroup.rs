//! Subgroup operations.
//!
//! Invocations wait at each one, and at the end of each turn of a loop. Those that are furthest
//! behind in program order go on first, so all that will reach an operation together do.

use ir_core::{Gather, Inst, Op, Reduction, Scalar, Scan, Value};

use super::dispatch::Workgroup;
use super::{Thread, Wait, invalid_module};
use crate::state::Lane;
use crate::{Fault, arithmetic};

/// Whether the invocations of a subgroup run an operation together.
pub(crate) fn involves_subgroup(op: Op) -> bool {
    match op {
        Op::Barrier(fences) => fences == ir_core::Fences::default().subgroup(true),
        Op::SubgroupClustered(_) | Op::SubgroupElect | Op::SubgroupAllEqual => true,
        _ => matches!(op, Op::SubgroupBallot | Op::Subgroup(..) | Op::SubgroupGather(_)),
    }
}

/// An active invocation's number in its subgroup, and the lanes of its first operand.
type Offer = (usize, Vec<Lane>);

impl Workgroup<'_> {
    /// Runs each subgroup until none of its invocations waits for it.
    pub(super) fn run_subgroups(&mut self, size: u32) -> Result<(), Fault> {
        let (size, total) = (size as usize, self.invocations.len());
        for first in (0..total).step_by(size) {
            while let active @ [_, ..] = &self.furthest_behind(first..total.min(first + size))[..] {
                let offers: Vec<Offer> =
                    active.iter().map(|&at| (at - first, self.thread(at).offer())).collect();
                for &index in active {
                    self.thread(index).meet(index - first, &offers)?;
                }
                active.iter().try_for_each(|&index| self.thread(index).run())?;
            }
        }
        Ok(())
    }

    fn furthest_behind(&self, members: std::ops::Range<usize>) -> Vec<usize> {
        let progress = |index: usize| {
            let invocation = &self.invocations[index];
            let calls = invocation.callers.iter().chain([&invocation.at]);
            calls.map(|(func, inst)| self.plan.functions[func].order[*inst])
        };
        let waiting = members.filter(|&index| self.invocations[index].wait == Wait::Subgroup);
        let last = waiting.clone().min_by(|&a, &b| progress(a).cmp(progress(b)));
        waiting
            .filter(|&index| last.is_some_and(|last| progress(index).eq(progress(last))))
            .collect()
    }
}

impl Thread<'_> {
    pub(super) fn gathers_subgroup(&self, inst: Inst, op: Op) -> bool {
        let ends_turn = || {
            let owner = self.function.jump_target(inst).map(|owner| self.function.op(owner));
            matches!(owner, Some(Op::Loop | Op::For(_)))
        };
        involves_subgroup(op) || matches!(op, Op::Yield | Op::BreakIf) && ends_turn()
    }

    fn offer(&self) -> Vec<Lane> {
        let first = self.function.args(self.own.at.1).first();
        first.map_or(vec![Lane::of(1)], |&value| self.lanes(value).to_vec())
    }

    fn meet(&mut self, me: usize, offers: &[Offer]) -> Result<(), Fault> {
        let inst = self.own.at.1;
        match self.function.op(inst) {
            Op::SubgroupBallot => self.ballot(inst, offers),
            Op::Subgroup(scan, reduction) => {
                let counts = |&&(number, _): &&Offer| match scan {
                    Scan::Inclusive => number <= me,
                    Scan::Exclusive => number < me,
                    _ => true,
                };
                self.reduce(inst, reduction, offers.iter().filter(counts))?;
            }
            Op::SubgroupClustered(reduction) => {
                let size = self.int(self.function.args(inst)[1])? as usize;
                if !size.is_power_of_two() || size > self.state.options.subgroup_size as usize {
                    return Err(Fault::bad_call(format!("a subgroup has no clusters of {size}")));
                }
                self.reduce(
                    inst,
                    reduction,
                    offers.iter().filter(|offer| offer.0 / size == me / size),
                )?;
            }
            Op::SubgroupElect => self.give(inst, Lane::of((offers[0].0 == me).into())),
            Op::SubgroupAllEqual => self.all_equal(inst, offers)?,
            Op::SubgroupGather(from) => {
                let source = self.source(from, self.function.args(inst).get(1), me, offers)?;
                match offers.iter().find(|offer| offer.0 as i128 == source) {
                    Some((_, lanes)) => self.lanes_mut(self.result(inst)).copy_from_slice(lanes),
                    None => {
                        let lane = self.undefined("this reads from an invocation that is inactive");
                        self.give(inst, lane);
                    }
                }
            }
            _ => return self.pass_meeting_point(),
        }
        self.own.wait = Wait::Nothing;
        self.state.burn(offers.len())?;
        self.go_past(inst)
    }

    fn ballot(&mut self, inst: Inst, offers: &[Offer]) {
        let words = self.lanes_mut(self.result(inst));
        words.fill(Lane::ZERO);
        for (number, vote) in offers {
            let word = &mut words[number / 32];
            match (word.defined, vote[0].defined) {
                (true, true) => word.bits |= vote[0].bits << (number % 32),
                (true, false) => *word = vote[0],
                _ => {}
            }
        }
    }

    fn all_equal(&mut self, inst: Inst, offers: &[Offer]) -> Result<(), Fault> {
        let (scalar, _) =
            self.function.ty(self.function.args(inst)[0]).shape().ok_or_else(invalid_module)?;
        let mut all = Lane::of(1);
        for (&a, &b) in offers.iter().flat_map(|(_, lanes)| lanes.iter().zip(&offers[0].1)) {
            let equal = arithmetic::lane(Op::Eq, &[(scalar, a), (scalar, b)], Scalar::Bool, 0);
            all = equal
                .and_then(|equal| arithmetic::combine(Op::And, Scalar::Bool, all, equal))
                .ok_or_else(invalid_module)?;
        }
        self.give(inst, all);
        Ok(())
    }

    fn reduce<'o>(
        &mut self,
        inst: Inst,
        reduction: Reduction,
        offers: impl Iterator<Item = &'o Offer> + Clone,
    ) -> Result<(), Fault> {
        let result = self.result(inst);
        let (scalar, _) = self.function.ty(result).shape().ok_or_else(invalid_module)?;
        let (op, identity) = operation(reduction, scalar);
        for (index, lane) in self.lanes_mut(result).iter_mut().enumerate() {
            let values = offers.clone().map(|(_, lanes)| lanes[index]);
            let folded = values.reduce(|a, b| arithmetic::combine(op, scalar, a, b).unwrap_or(a));
            *lane = folded.unwrap_or(Lane::of(identity));
        }
        Ok(())
    }

    /// The invocation that a gather reads from.
    fn source(
        &self,
        from: Gather,
        index: Option<&Value>,
        me: usize,
        offers: &[Offer],
    ) -> Result<i128, Fault> {
        let (me, index) = (me as i128, index.map_or(Ok(0), |&index| self.int(index))?);
        Ok(match from {
            Gather::First => offers[0].0 as i128,
            Gather::Down => me + index,
            Gather::Up => me - index,
            Gather::Xor => me ^ index,
            Gather::QuadBroadcast if (0..4).contains(&index) => me & !3 | index,
            Gather::QuadBroadcast => -1,
            Gather::QuadSwapX => me ^ 1,
            Gather::QuadSwapY => me ^ 2,
            Gather::QuadSwapDiagonal => me ^ 3,
            _ => index,
        })
    }
}

/// The operation that a reduction repeats, and its result on no values.
fn operation(reduction: Reduction, scalar: Scalar) -> (Op, u64) {
    let pick =
        |float: f64, int: u64| if scalar.is_float() { scalar.float_bits(float) } else { int };
    let highest = scalar.mask() >> u32::from(scalar.is_signed());
    match reduction {
        Reduction::All | Reduction::And => (Op::And, scalar.mask()),
        Reduction::Any | Reduction::Or => (Op::Or, 0),
        Reduction::Xor => (Op::Xor, 0),
        Reduction::Mul => (Op::Mul, pick(1.0, 1)),
        Reduction::Min => (Op::Min, pick(f64::INFINITY, highest)),
        Reduction::Max => (Op::Max, pick(f64::NEG_INFINITY, !highest & scalar.mask())),
        _ => (Op::Add, 0),
    }
}
