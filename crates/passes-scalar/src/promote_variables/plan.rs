//! Decides which variables become values, and which instructions must carry each.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use ir_analysis::joins::Joins;
use ir_core::{Function, Inst, Module, Op, Region, SecondaryMap, Target, Type, Value};
use smallvec::SmallVec;

use crate::support::{Table, part_type};

/// A variable stays if its value would be handed over more often than this, plus
/// [`COPIES_PER_ACCESS`] for each load and store. That also keeps the output linear in the input.
const FREE_COPIES: u32 = 96;
const COPIES_PER_ACCESS: u32 = 16;

/// A `loop` or `switch` with more jumps than this is given few values, as each jump copies them all.
const MANY_JUMPS: u32 = 32;
const MAX_WIDTH_OF_MANY: u32 = 16;

/// A larger variable stays if its value would have to be handed over at all.
const MAX_CARRIED_BYTES: u32 = 256;

pub(super) struct Variable {
    pub pointer: Value,
    pub ty: Type,
    is_promoted: bool,
    /// Whether an array or matrix in it is indexed at run time.
    is_indexed: bool,
    accesses: u32,
    /// The stores that come before every load, up to two.
    first_stores: [Option<Inst>; 2],
    last_access: u32,
    last_load: u32,
    /// The head of a list in [`Plan::stores`].
    last_store: Option<u32>,
}

/// A variable that is stored to inside an instruction's regions.
#[derive(Clone, Copy)]
pub(super) struct Carried {
    owner: usize,
    pub variable: usize,
    /// Whether it may be read afterwards.
    pub is_result: bool,
}

/// An instruction that owns regions.
#[derive(Clone, Copy)]
struct Owner {
    inst: Inst,
    /// How many terminators hand their values to it.
    jumps: u32,
    /// How many values each hands over, with the variables that were routed so far.
    width: u32,
    /// One more than the latest variable that was found to be stored inside it.
    marked_for: u32,
    /// Its stretch of [`Plan::carried`].
    carried: (u32, u32),
}

/// The long lists are on the heap: a list in an arena leaves a copy behind each time that it grows.
pub(super) struct Plan<'a> {
    pub variables: Vec<Variable>,
    /// For each pointer, one more than the variable that it points into.
    variable_of: Table<'a, Value, u32>,
    owners: Vec<Owner>,
    /// One more than the entry in `owners` of an instruction, or of a terminator's target.
    owner_of: Table<'a, Inst, u32>,
    /// The position of each region's terminator.
    ends: SecondaryMap<Region, u32>,
    /// Each store to a whole variable, with the entry of the one before it.
    stores: BumpVec<'a, (Inst, Option<u32>)>,
    carried: Vec<Carried>,
    /// Values that kept a variable in memory by not being constants.
    obstacles: BumpVec<'a, Value>,
    target: Target,
}

impl<'a> Plan<'a> {
    /// The plan for a function, if any variable can go.
    pub fn of(
        module: &Module,
        function: &Function,
        target: Target,
        scratch: &'a Bump,
    ) -> Option<Self> {
        let mut plan = Self {
            variables: Vec::new(),
            variable_of: Table::per_value(scratch, function),
            owners: Vec::new(),
            owner_of: Table::per_inst(scratch, function),
            ends: SecondaryMap::new(),
            stores: BumpVec::new_in(scratch),
            carried: Vec::new(),
            obstacles: BumpVec::new_in(scratch),
            target,
        };
        plan.survey(module, function);
        for index in 0..plan.variables.len() {
            let before = plan.carried.len();
            if plan.variables[index].is_promoted && plan.route(module, function, index).is_none() {
                plan.variables[index].is_promoted = false;
                plan.carried.truncate(before);
            }
        }
        plan.carried.sort_unstable_by_key(|carried| (carried.owner, carried.variable));
        for (at, carried) in (0..).zip(&plan.carried) {
            let (start, len) = &mut plan.owners[carried.owner].carried;
            (*start, *len) = (at - *len, *len + 1);
        }
        plan.variables.iter().any(|variable| variable.is_promoted).then_some(plan)
    }

    /// The promoted variable that a pointer points into.
    pub fn promoted(&self, pointer: Value) -> Option<usize> {
        let index = (self.variable_of.get(pointer) as usize).checked_sub(1)?;
        self.variables[index].is_promoted.then_some(index)
    }

    fn owner(&self, inst: Inst) -> Option<usize> {
        (self.owner_of[inst] as usize).checked_sub(1)
    }

    /// The variables that an instruction, or a terminator's target, carries.
    pub fn carried_by(&self, inst: Inst) -> &[Carried] {
        let (start, len) = self.owner(inst).map_or((0, 0), |owner| self.owners[owner].carried);
        &self.carried[start as usize..][..len as usize]
    }

    /// A terminator's target and the variables that it carries, if there are any.
    pub fn carried_through(&self, jump: Inst) -> Option<(Inst, &[Carried])> {
        let target = self.owners[self.owner(jump)?].inst;
        Some((target, self.carried_by(jump))).filter(|(_, carried)| !carried.is_empty())
    }

    /// After the rewrite, whether a value that kept a variable in memory is now a constant.
    pub fn has_freed_others(&self, function: &Function) -> bool {
        self.obstacles.iter().any(|&value| function.as_const(value).is_some())
    }

    fn survey(&mut self, module: &Module, function: &Function) {
        let mut joins = Joins::new();
        for (position, inst) in (1..).zip(function.all_insts()) {
            let op = function.op(inst);
            if op == Op::Var {
                self.declare(module, function, function.results(inst)[0]);
            } else if op.is_terminator() {
                function.parent(inst).into_iter().for_each(|region| self.ends[region] = position);
                let target = joins.record(function, inst);
                self.owner_of[inst] = target.map_or(0, |target| self.owner_of[target]);
                self.owner(inst).into_iter().for_each(|owner| self.owners[owner].jumps += 1);
            } else if let Some(&first) = function.regions(inst).first() {
                let joined = if op == Op::Loop {
                    function.region_params(first)
                } else {
                    function.results(inst)
                };
                let width = joined.len() as u32;
                self.owners.push(Owner { inst, jumps: 0, width, marked_for: 0, carried: (0, 0) });
                self.owner_of[inst] = self.owners.len() as u32;
            } else {
                for &arg in function.args(inst) {
                    self.note_use(module, function, (inst, position), arg);
                }
            }
        }
    }

    fn declare(&mut self, module: &Module, function: &Function, pointer: Value) {
        let Some(to) = module.types.as_pointer(function.ty(pointer)) else { return };
        self.variables.push(Variable {
            pointer,
            ty: to.pointee,
            is_promoted: module.types.is_constructible(to.pointee),
            is_indexed: false,
            accesses: 0,
            first_stores: [None; 2],
            last_access: 0,
            last_load: 0,
            last_store: None,
        });
        self.variable_of[pointer] = self.variables.len() as u32;
    }

    fn note_use(
        &mut self,
        module: &Module,
        function: &Function,
        (inst, position): (Inst, u32),
        pointer: Value,
    ) {
        let Some(index) = self.promoted(pointer) else { return };
        let variable = &mut self.variables[index];
        match function.op(inst) {
            Op::Access => {
                let before = self.obstacles.len();
                self.obstacles.extend(run_time_indices(module, function, inst));
                variable.is_indexed |= self.obstacles.len() > before;
                self.variable_of[function.results(inst)[0]] = self.variable_of[pointer];
                return;
            }
            Op::Load => variable.last_load = position,
            Op::Store if pointer == variable.pointer => {
                let earlier = variable.last_store.replace(self.stores.len() as u32);
                self.stores.push((inst, earlier));
                if variable.last_load == 0 && variable.accesses < 2 {
                    variable.first_stores[variable.accesses as usize] = Some(inst);
                }
            }
            _ => variable.is_promoted = false,
        }
        variable.accesses += 1;
        variable.last_access = position;
    }

    /// The innermost region in which the variable could have been declared. Front ends declare
    /// all at the top, which would have every loop carry its own temporaries.
    fn home(&self, function: &Function, variable: &Variable) -> Option<Region> {
        let [first, second] = variable.first_stores.map(|store| function.parent(store?));
        let around_both_arms = || {
            let owner = function.owner(first?).filter(|&owner| function.op(owner) == Op::If)?;
            (function.regions(owner) == [first?, second?]).then(|| function.parent(owner))?
        };
        let holds_all = |&region: &Region| variable.last_access <= self.ends[region];
        (first.filter(holds_all))
            .or_else(|| around_both_arms().filter(holds_all))
            .or_else(|| function.parent(function.def_inst(variable.pointer)?))
    }

    /// The one value that every load of a variable sees, if it is only set once.
    fn only_value(&self, function: &Function, variable: &Variable, home: Region) -> Option<Value> {
        let setter = match (variable.first_stores[0], variable.last_store) {
            (_, None) => function.def_inst(variable.pointer)?,
            (Some(first), Some(last)) if first == self.stores[last as usize].0 => first,
            _ => return None,
        };
        function.args(setter).last().copied().filter(|_| function.parent(setter) == Some(home))
    }

    /// Adds the instructions that must carry a variable, or gives `None` if it should stay.
    fn route(&mut self, module: &Module, function: &Function, index: usize) -> Option<()> {
        let variable = &self.variables[index];
        let (home, start) = (self.home(function, variable)?, self.carried.len());
        if variable.is_indexed {
            // `var-for-dynamic-index` makes one table of a constant; the variable is copied each run.
            let table = self
                .only_value(function, variable, home)
                .filter(|_| !self.target.capabilities().indexes_values)?;
            let is_constant = function.as_const(table).is_some();
            self.obstacles.extend((!is_constant).then_some(table));
            return is_constant.then_some(());
        }
        let is_small = module.types.size(variable.ty) <= MAX_CARRIED_BYTES;
        let allowed =
            COPIES_PER_ACCESS.saturating_mul(variable.accesses).saturating_add(FREE_COPIES);
        let mut budget = if is_small && !self.target.is_shader_text() { allowed } else { 0 };
        let (mut live_until, mut next_store) = (variable.last_load, variable.last_store);
        while let Some(at) = next_store {
            let store;
            (store, next_store) = self.stores[at as usize];
            let mut region = function.parent(store)?;
            while region != home {
                let inst = function.owner(region)?;
                let (owner, mark) = (self.owner(inst)?, index as u32 + 1);
                if std::mem::replace(&mut self.owners[owner].marked_for, mark) == mark {
                    break;
                }
                budget = budget.checked_sub(self.owners[owner].jumps.max(1))?;
                match function.op(inst) {
                    Op::If | Op::Switch => {}
                    // Turns and points that run in any order hand nothing on.
                    Op::For(mode) if mode.parallel || mode.simd => return None,
                    Op::Loop | Op::For(_) => {
                        live_until = live_until.max(self.last_within(function, inst))
                    }
                    _ => return None,
                }
                self.carried.push(Carried { owner, variable: index, is_result: true });
                region = function.parent(inst)?;
            }
        }
        for at in start..self.carried.len() {
            let inst = self.owners[self.carried[at].owner].inst;
            self.carried[at].is_result = matches!(function.op(inst), Op::For(_))
                || self.last_within(function, inst) < live_until;
        }
        self.widen_owners(function, start)
    }

    /// Makes room for the entries of `carried` from `start` on, if all their owners have it.
    fn widen_owners(&mut self, function: &Function, start: usize) -> Option<()> {
        let widens = |carried: &&Carried| {
            carried.is_result || function.op(self.owners[carried.owner].inst) == Op::Loop
        };
        let owners: SmallVec<[usize; 8]> =
            self.carried[start..].iter().filter(widens).map(|carried| carried.owner).collect();
        let is_full = |owner: Owner| owner.jumps > MANY_JUMPS && owner.width >= MAX_WIDTH_OF_MANY;
        if owners.iter().any(|&owner| is_full(self.owners[owner])) {
            return None;
        }
        owners.into_iter().for_each(|owner| self.owners[owner].width += 1);
        Some(())
    }

    /// The position of the last instruction within this one.
    fn last_within(&self, function: &Function, owner: Inst) -> u32 {
        function.regions(owner).last().map_or(0, |&region| self.ends[region])
    }
}

/// The indices of an access that pick from an array or matrix at run time. A vector needs no
/// memory for that.
fn run_time_indices(
    module: &Module,
    function: &Function,
    access: Inst,
) -> impl Iterator<Item = Value> {
    let args = function.args(access);
    let mut ty = Some(module.types.content(function.ty(args[0])));
    args[1..].iter().copied().filter(move |&index| {
        let whole = ty;
        ty = whole.and_then(|whole| part_type(module, function, whole, index));
        whole.and_then(Type::shape).is_none() && function.as_const(index).is_none()
    })
}
