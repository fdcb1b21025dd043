//! Whether memory may change between two instructions.

use std::ops::Range;

use ir_core::{Effects, EntityRef, Event, Function, Inst, Module, Op, SecondaryMap, Space, Value};

use crate::aliasing::{Place, is_exclusive, is_volatile, root_of, space_of};
use crate::effects::CallSummaries;

/// How many writes a question looks at before it assumes the worst. This keeps passes linear.
const MAX_WRITES_COMPARED: usize = 32;

/// Memory that can only overlap memory of the same class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Class(u32);

impl Class {
    fn shared(space: Space) -> Self {
        Self(u32::MAX - space as u32)
    }

    fn of(module: &Module, function: &Function, root: Value) -> Option<Self> {
        let space = space_of(module, function, root)?;
        Some(if is_exclusive(function, root) {
            Self(root.index() as u32)
        } else {
            Self::shared(space)
        })
    }
}

#[derive(Clone, Copy, Debug)]
struct Write {
    class: Class,
    position: u32,
    /// The store that names the place. Without one, the whole class may change.
    store: Option<Inst>,
}

/// An instruction whose regions run repeatedly, by the positions that it spans.
#[derive(Clone, Copy, Debug)]
struct Cycle {
    start: u32,
    end: u32,
    outer: usize,
}

/// The writes of one function in program order. It stays right while instructions are only
/// removed, or replaced by equal values.
#[derive(Clone, Debug)]
pub struct Writes {
    /// Each instruction's position and innermost cycle. Cycle 0 is the function.
    sites: SecondaryMap<Inst, (u32, u32)>,
    cycles: Vec<Cycle>,
    /// By class, then by position.
    writes: Vec<Write>,
}

impl Writes {
    /// Indexes a function.
    pub fn of(module: &Module, function: &Function, calls: &mut CallSummaries) -> Self {
        let mut index = Self {
            sites: SecondaryMap::with_capacity(function.inst_capacity()),
            cycles: vec![Cycle { start: 0, end: u32::MAX, outer: 0 }],
            writes: Vec::new(),
        };
        index.sites.resize(function.inst_capacity());
        let repeats = |op: Op| op.has_regions() && !matches!(op, Op::If | Op::Switch);
        let (mut position, mut cycle) = (0, 0);
        for event in function.walk(function.body()) {
            match event {
                Event::Inst(inst) => {
                    position += 1;
                    index.sites[inst] = (position, cycle as u32);
                    let op = function.op(inst);
                    if repeats(op) {
                        index.cycles.push(Cycle { start: position, end: position, outer: cycle });
                        cycle = index.cycles.len() - 1;
                    } else if matches!(op, Op::Call(_))
                        || op.effects().intersects(Effects::WRITES | Effects::SYNCHRONIZES)
                    {
                        index.record(module, function, inst, calls);
                    }
                }
                Event::Done(inst) if repeats(function.op(inst)) => {
                    index.cycles[cycle].end = position + 1;
                    cycle = index.cycles[cycle].outer;
                }
                _ => {}
            }
        }
        index.writes.sort_by_key(|write| write.class);
        index
    }

    fn record(
        &mut self,
        module: &Module,
        function: &Function,
        inst: Inst,
        calls: &mut CallSummaries,
    ) {
        let (op, args, position) = (function.op(inst), function.args(inst), self.sites[inst].0);
        let mut add = |class, store| self.writes.push(Write { class, position, store });
        let class_of = |pointer| Class::of(module, function, root_of(function, pointer));
        let mut synchronizes = op.effects().intersects(Effects::SYNCHRONIZES);
        if let Op::Call(callee) = op {
            let effects = calls.of(module, callee);
            synchronizes = effects.synchronizes();
            for space in [Space::Private, Space::Workgroup, Space::Storage] {
                if effects.writes(space) {
                    add(Class::shared(space), None);
                }
            }
            for &arg in args {
                if space_of(module, function, arg).is_some_and(|space| effects.writes(space)) {
                    class_of(arg).into_iter().for_each(|class| add(class, None));
                }
            }
        } else if let Op::CallExternal(..) = op {
            args.iter().filter_map(|&arg| class_of(arg)).for_each(|class| add(class, None));
        } else if op != Op::Keep
            && let Some(class) = args.first().and_then(|&pointer| class_of(pointer))
        {
            add(class, Some(inst));
        }
        if synchronizes {
            add(Class::shared(Space::Workgroup), None);
            add(Class::shared(Space::Storage), None);
        }
    }

    /// Whether what the load, store or `var` `earlier` touched may have changed by the time that
    /// `later` runs. `earlier` must stand before `later`, in its region or one around it.
    pub fn may_change(
        &self,
        module: &Module,
        function: &Function,
        earlier: Inst,
        later: Inst,
    ) -> bool {
        let (from, (mut until, cycle)) = (self.sites[earlier].0, self.sites[later]);
        // In a cycle that `earlier` is outside of, all of the turn before comes between.
        let mut cycle = &self.cycles[cycle as usize];
        while cycle.start > from {
            (until, cycle) = (cycle.end, &self.cycles[cycle.outer]);
        }
        self.may_change_between(module, function, earlier, from..until)
    }

    /// Whether what a load touches may change while `owner`, such as a loop around it, runs.
    pub fn may_change_during(
        &self,
        module: &Module,
        function: &Function,
        load: Inst,
        owner: Inst,
    ) -> bool {
        let start = self.sites[owner].0;
        let regions = function.regions(owner).iter();
        let last = regions.filter_map(|&region| function.last(region));
        // An instruction that is newer than the index has no position, and may stand anywhere.
        let position = |inst: Inst| Some(self.sites[inst].0).filter(|&position| position > 0);
        let end = last.map(|inst| position(inst).unwrap_or(u32::MAX)).max().unwrap_or(start);
        is_volatile(module, function, function.args(load)[0])
            || self.may_change_between(module, function, load, start..end)
    }

    /// Whether a write strictly between two positions may overlap what `access` touches.
    fn may_change_between(
        &self,
        module: &Module,
        function: &Function,
        access: Inst,
        Range { start: from, end: until }: Range<u32>,
    ) -> bool {
        let root = match function.op(access) {
            Op::Var => function.results(access)[0],
            _ => root_of(function, function.args(access)[0]),
        };
        let Some(class) = Class::of(module, function, root) else { return true };
        let first = self.writes.partition_point(|w| (w.class, w.position) <= (class, from));
        let between =
            self.writes[first..].iter().take_while(|w| w.class == class && w.position < until);
        let mut place = None;
        between.enumerate().any(|(count, write)| {
            let Some(store) = write.store.filter(|_| count < MAX_WRITES_COMPARED) else {
                return true;
            };
            let place = place.get_or_insert_with(|| Place::touched_by(function, access));
            place.may_overlap(&Place::touched_by(function, store), module, function)
        })
    }
}
