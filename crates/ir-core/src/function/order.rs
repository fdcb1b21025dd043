//! The order of instructions: a linked list per region.

use super::{Function, Inst, Region};
use crate::Op;

/// A place between instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Just before an instruction.
    Before(Inst),
    /// Just after an instruction.
    After(Inst),
    /// Before all of a region's instructions.
    Start(Region),
    /// After all of a region's instructions.
    End(Region),
}

impl Function {
    /// The region that holds an instruction, unless it was removed.
    #[inline]
    pub fn parent(&self, inst: Inst) -> Option<Region> {
        self.insts[inst].parent.expand()
    }

    /// The instructions around this one, from the innermost outwards.
    pub fn ancestors(&self, inst: Inst) -> impl Iterator<Item = Inst> + '_ {
        let around = |&inst: &Inst| self.owner(self.parent(inst)?);
        std::iter::successors(around(&inst), around)
    }

    /// A region's first instruction.
    #[inline]
    pub fn first(&self, region: Region) -> Option<Inst> {
        self.regions[region].first.expand()
    }

    /// A region's last instruction.
    #[inline]
    pub fn last(&self, region: Region) -> Option<Inst> {
        self.regions[region].last.expand()
    }

    /// The instruction that ends a region, once it has one.
    #[inline]
    pub fn terminator(&self, region: Region) -> Option<Inst> {
        self.last(region).filter(|&inst| self.op(inst).is_terminator())
    }

    /// The instruction after this one in its region.
    #[inline]
    pub fn next(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].next.expand()
    }

    /// The instruction before this one in its region.
    #[inline]
    pub fn prev(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].prev.expand()
    }

    /// A region's own instructions, without those nested in them.
    pub fn insts(&self, region: Region) -> impl Iterator<Item = Inst> + '_ {
        std::iter::successors(self.first(region), |&inst| self.next(inst))
    }

    /// The instruction that a `yield`, `break`, `break_if` or `continue` hands its values to.
    pub fn jump_target(&self, jump: Inst) -> Option<Inst> {
        let mut around = self.ancestors(jump);
        match self.op(jump) {
            Op::Yield | Op::BreakIf => around.next(),
            Op::Break => around.find(|&inst| matches!(self.op(inst), Op::Loop | Op::Switch)),
            Op::Continue => around.find(|&inst| self.op(inst) == Op::Loop),
            _ => None,
        }
    }

    /// Puts an instruction, with all that it owns, at a position. One that is placed moves.
    ///
    /// # Panics
    /// If the position is beside a removed instruction, or beside `inst` itself.
    pub fn insert(&mut self, inst: Inst, position: Position) {
        self.remove(inst);
        let (region, prev, next) = match position {
            Position::Before(next) => (self.parent(next), self.prev(next), Some(next)),
            Position::After(prev) => (self.parent(prev), Some(prev), self.next(prev)),
            Position::Start(region) => (Some(region), None, self.first(region)),
            Position::End(region) => (Some(region), self.last(region), None),
        };
        let region = region.expect("the position is beside a removed instruction");
        self.insts[inst].parent = region.into();
        self.link(region, prev, Some(inst));
        self.link(region, Some(inst), next);
    }

    /// Takes an instruction, with all that it owns, out of its region. It may be inserted again.
    #[inline]
    pub fn remove(&mut self, inst: Inst) {
        let data = &mut self.insts[inst];
        if let Some(region) = data.parent.take() {
            let (prev, next) = (data.prev.take(), data.next.take());
            self.link(region, prev, next);
        }
    }

    #[inline]
    fn link(&mut self, region: Region, prev: Option<Inst>, next: Option<Inst>) {
        match prev {
            Some(prev) => self.insts[prev].next = next.into(),
            None => self.regions[region].first = next.into(),
        }
        match next {
            Some(next) => self.insts[next].prev = prev.into(),
            None => self.regions[region].last = prev.into(),
        }
    }
}
