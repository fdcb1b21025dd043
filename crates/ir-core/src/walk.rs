//! The one walker. It follows parent links, so it needs no stack however deep regions nest.

use crate::{Function, Inst, Region};

/// One step of a walk in program order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A region begins.
    Enter(Region),
    /// An instruction is reached. Its regions, if any, come next.
    Inst(Inst),
    /// A region ends.
    Leave(Region),
    /// The last region of this instruction has ended. Others get no such event.
    Done(Inst),
}

/// A walk that does not borrow the function, so that the function may change between steps.
///
/// The next step is worked out when an event is given. So the instruction of the latest event may
/// be removed, moved or have others put around it, which are not visited; if it owns regions that
/// should then be left out, call [`Walk::skip_regions`] first.
#[derive(Clone, Copy, Debug)]
pub struct Walk {
    root: Region,
    upcoming: Option<Event>,
}

impl Walk {
    /// A walk over a region and all that is nested in it.
    #[inline]
    pub fn new(root: Region) -> Self {
        Self { root, upcoming: Some(Event::Enter(root)) }
    }

    /// The next event.
    // Inlined, this merges with the caller's own `match` on the event.
    #[inline(always)]
    pub fn next(&mut self, function: &Function) -> Option<Event> {
        let event = self.upcoming?;
        self.upcoming = match event {
            Event::Enter(region) => {
                Some(function.first(region).map_or(Event::Leave(region), Event::Inst))
            }
            Event::Inst(inst) => match function.regions(inst).first() {
                Some(&region) => Some(Event::Enter(region)),
                None => after(function, inst),
            },
            Event::Leave(region) if region == self.root => None,
            Event::Leave(region) => function.owner(region).map(|owner| {
                let sibling = function.regions(owner).get(function.region_index(region) + 1);
                sibling.map_or(Event::Done(owner), |&sibling| Event::Enter(sibling))
            }),
            Event::Done(inst) => after(function, inst),
        };
        Some(event)
    }

    /// The next instruction, passing over other events.
    #[inline]
    pub fn next_inst(&mut self, function: &Function) -> Option<Inst> {
        loop {
            if let Event::Inst(inst) = self.next(function)? {
                return Some(inst);
            }
        }
    }

    /// Goes on after `inst`, without entering its regions.
    pub fn skip_regions(&mut self, function: &Function, inst: Inst) {
        self.upcoming = after(function, inst);
    }

    /// Makes this the next event, as to visit instructions that were just put in. It must be an
    /// event within the region that the walk began at.
    pub fn resume_at(&mut self, event: Event) {
        self.upcoming = Some(event);
    }
}

#[inline]
fn after(function: &Function, inst: Inst) -> Option<Event> {
    function.next(inst).map(Event::Inst).or_else(|| function.parent(inst).map(Event::Leave))
}

impl Function {
    /// The events of a walk over a region and all that is nested in it.
    #[inline]
    pub fn walk(&self, region: Region) -> impl Iterator<Item = Event> + '_ {
        let mut walk = Walk::new(region);
        std::iter::from_fn(move || walk.next(self))
    }

    /// The instructions in a region at any depth, each before those that it owns.
    #[inline]
    pub fn insts_within(&self, region: Region) -> impl Iterator<Item = Inst> + '_ {
        let mut walk = Walk::new(region);
        std::iter::from_fn(move || walk.next_inst(self))
    }

    /// Every live instruction, each before those that it owns.
    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + '_ {
        self.insts_within(self.body())
    }
}
