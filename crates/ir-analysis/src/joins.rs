//! Where the results and region parameters of `if`, `switch`, `loop` and `for` come from.

use cranelift_entity::packed_option::PackedOption;
use ir_core::{Function, Inst, Op, Region, SecondaryMap, Value, ValueDef};
use smallvec::SmallVec;

/// Values that are set together where paths meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    /// The results of an instruction that owns regions.
    Results(Inst),
    /// The carried parameters of a region of a `loop` or `for`.
    Params(Region),
}

impl Join {
    /// The join that a value may belong to. Function parameters and plain results have none.
    pub fn of(function: &Function, value: Value) -> Option<Self> {
        match function.def(value) {
            ValueDef::Result(inst) if !function.regions(inst).is_empty() => {
                Some(Self::Results(inst))
            }
            ValueDef::Param(region) if region != function.body() => Some(Self::Params(region)),
            _ => None,
        }
    }

    /// The instruction that it belongs to.
    pub fn owner(self, function: &Function) -> Option<Inst> {
        match self {
            Self::Results(inst) => Some(inst),
            Self::Params(region) => function.owner(region),
        }
    }

    /// Its values. The index of a `for` is not among them.
    pub fn values(self, function: &Function) -> &[Value] {
        match self {
            Self::Results(inst) => function.results(inst),
            Self::Params(region) => {
                let is_for =
                    self.owner(function).is_some_and(|o| matches!(function.op(o), Op::For(_)));
                &function.region_params(region)[usize::from(is_for)..]
            }
        }
    }
}

/// One way into a [`Join`]: an instruction whose operands hold a value for each of the join's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// A terminator, or the owner itself for first values.
    pub inst: Inst,
    /// The operand that goes to the join's first value.
    pub offset: usize,
}

impl Edge {
    /// What arrives this way for the join's value at this index.
    pub fn value(self, function: &Function, index: usize) -> Value {
        function.resolve(function.args(self.inst)[self.offset + index])
    }
}

/// The jumps of one function, by the instruction that they hand their values to.
#[derive(Clone, Debug, Default)]
pub struct Joins {
    /// From a target to its latest jump, and from each jump to the one before it.
    links: SecondaryMap<Inst, PackedOption<Inst>>,
    /// For an `if`, the `loop` or `switch` around it. Long `else if` chains are climbed once.
    enclosing: SecondaryMap<Inst, PackedOption<Inst>>,
}

impl Joins {
    /// No jumps yet: for a walk that calls [`Self::record`] itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Indexes a function.
    pub fn of(function: &Function) -> Self {
        let mut joins = Self::new();
        for inst in function.all_insts().filter(|&inst| function.op(inst).is_terminator()) {
            joins.record(function, inst);
        }
        joins
    }

    /// Adds a terminator, at most once, and gives its target.
    pub fn record(&mut self, function: &Function, jump: Inst) -> Option<Inst> {
        let target = match function.op(jump) {
            Op::Break => self.past_ifs(function, jump)?,
            Op::Continue => {
                let mut outer = self.past_ifs(function, jump)?;
                while function.op(outer) != Op::Loop {
                    outer = self.past_ifs(function, outer)?;
                }
                outer
            }
            _ => function.jump_target(jump)?,
        };
        self.links[jump] = std::mem::replace(&mut self.links[target], jump.into());
        Some(target)
    }

    /// The innermost instruction around this one that is no `if`.
    fn past_ifs(&mut self, function: &Function, inst: Inst) -> Option<Inst> {
        let known = |outer| {
            if function.op(outer) == Op::If { self.enclosing[outer].expand() } else { Some(outer) }
        };
        let (steps, found) =
            function.ancestors(inst).enumerate().find_map(|(n, outer)| Some((n, known(outer)?)))?;
        function.ancestors(inst).take(steps).for_each(|outer| self.enclosing[outer] = found.into());
        Some(found)
    }

    /// The terminators that hand values to an instruction, last first.
    pub fn jumps_to(&self, target: Inst) -> impl Iterator<Item = Inst> + '_ {
        std::iter::successors(self.links[target].expand(), |&jump| self.links[jump].expand())
    }

    /// Every way into a join.
    pub fn edges<'a>(
        &'a self,
        function: &'a Function,
        join: Join,
    ) -> impl Iterator<Item = Edge> + 'a {
        join.owner(function).into_iter().flat_map(move |owner| {
            std::iter::once(owner).chain(self.jumps_to(owner)).filter_map(move |inst| {
                operand_offset(function, owner, join, inst).map(|offset| Edge { inst, offset })
            })
        })
    }

    /// Takes the values of a join that `keep` marks false out of it, and out of its edges. Their
    /// uses must be gone. The parameters and results of a `for` go together.
    pub fn retain(&self, function: &mut Function, join: Join, keep: &[bool]) {
        let edges: SmallVec<[Edge; 4]> = self.edges(function, join).collect();
        for Edge { inst, offset } in edges {
            let stays =
                |at: usize| at.checked_sub(offset).and_then(|at| keep.get(at)) != Some(&false);
            let args = function.args(inst).iter().enumerate();
            let args: SmallVec<[Value; 8]> =
                args.filter(|&(at, _)| stays(at)).map(|(_, &arg)| arg).collect();
            function.set_args(inst, &args);
        }
        let Some(owner) = join.owner(function) else { return };
        match (function.op(owner), join) {
            (Op::For(_), _) => {
                function.retain_results(owner, keep);
                function.retain_params(function.regions(owner)[0], &[&[true], keep].concat());
            }
            (_, Join::Results(_)) => function.retain_results(owner, keep),
            (_, Join::Params(region)) => function.retain_params(region, keep),
        }
    }
}

fn operand_offset(function: &Function, owner: Inst, join: Join, inst: Inst) -> Option<usize> {
    let op = function.op(inst);
    if function.op(owner) != Op::Loop {
        return match op {
            Op::For(_) => Some(2),
            _ => (inst != owner).then_some(0),
        };
    }
    let body = function.regions(owner)[0];
    match (join, op) {
        (Join::Results(_), Op::Break) => Some(0),
        (Join::Results(_), Op::BreakIf) => Some(1 + function.region_params(body).len()),
        (Join::Params(region), Op::Loop | Op::Yield) if region == body => Some(0),
        (Join::Params(region), Op::BreakIf) if region == body => Some(1),
        (Join::Params(region), Op::Continue) if region != body => Some(0),
        _ => None,
    }
}
