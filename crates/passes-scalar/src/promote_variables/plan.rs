//! Decides which variables become values, and which instructions must carry each.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use ir_analysis::joins::Joins;
use ir_core::{Function, Inst, Module, Op, Region, Target, Type, Value};

use crate::support::{Table, part_type};

/// A variable stays if its value would be handed over more often than this, plus
/// [`COPIES_PER_ACCESS`] for each load and store. That also keeps the output linear in the input.
const FREE_COPIES: u32 = 96;
const COPIES_PER_ACCESS: u32 = 16;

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
    /// The head of a list through [`Site::earlier_store`].
    last_store: Option<Inst>,
}

/// A variable that is stored to inside an instruction's regions.
#[derive(Clone, Copy)]
pub(super) struct Carried {
    owner: Inst,
    pub variable: usize,
    /// Whether it may be read afterwards.
    pub is_result: bool,
}

#[derive(Clone, Copy, Default)]
struct Site {
    position: u32,
    earlier_store: Option<Inst>,
    /// For a terminator, the instruction that it hands its values to.
    target: Option<Inst>,
    /// How many terminators hand their values to this instruction.
    jumps: u32,
    /// One more than the latest variable that was found to be stored inside it.
    marked_for: u32,
    /// Its stretch of [`Plan::carried`].
    carried: (u32, u32),
}

pub(super) struct Plan<'a> {
    pub variables: BumpVec<'a, Variable>,
    /// For each pointer, one more than the variable that it points into.
    variable_of: Table<'a, Value, u32>,
    sites: Table<'a, Inst, Site>,
    carried: BumpVec<'a, Carried>,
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
            variables: BumpVec::new_in(scratch),
            variable_of: Table::per_value(scratch, function),
            sites: Table::per_inst(scratch, function),
            carried: BumpVec::new_in(scratch),
            obstacles: BumpVec::new_in(scratch),
            target,
        };
        let mut joins = Joins::new();
        for (position, inst) in (1..).zip(function.all_insts()) {
            plan.sites[inst].position = position;
            plan.survey(module, function, inst, &mut joins);
        }
        for index in 0..plan.variables.len() {
            let before = plan.carried.len();
            if plan.variables[index].is_promoted && plan.route(module, function, index).is_none() {
                plan.variables[index].is_promoted = false;
                plan.carried.truncate(before);
            }
        }
        plan.carried.sort_unstable_by_key(|carried| (carried.owner, carried.variable));
        for (at, carried) in (0..).zip(&plan.carried) {
            let (start, len) = &mut plan.sites[carried.owner].carried;
            (*start, *len) = (at - *len, *len + 1);
        }
        plan.variables.iter().any(|variable| variable.is_promoted).then_some(plan)
    }

    /// The promoted variable that a pointer points into.
    pub fn promoted(&self, pointer: Value) -> Option<usize> {
        let index = (self.variable_of.get(pointer) as usize).checked_sub(1)?;
        self.variables[index].is_promoted.then_some(index)
    }

    pub fn carried_by(&self, inst: Inst) -> &[Carried] {
        let (start, len) = self.sites[inst].carried;
        &self.carried[start as usize..][..len as usize]
    }

    /// The variables that a terminator's target carries.
    pub fn carried_through(&self, jump: Inst) -> Option<(Inst, &[Carried])> {
        let target = self.sites[jump].target?;
        Some((target, self.carried_by(target))).filter(|(_, carried)| !carried.is_empty())
    }

    /// After the rewrite, whether a value that kept a variable in memory is now a constant.
    pub fn has_freed_others(&self, function: &Function) -> bool {
        self.obstacles.iter().any(|&value| function.as_const(value).is_some())
    }

    fn survey(&mut self, module: &Module, function: &Function, inst: Inst, joins: &mut Joins) {
        let op = function.op(inst);
        if op == Op::Var {
            self.declare(module, function, function.results(inst)[0]);
        } else if !op.is_terminator() {
            function.args(inst).iter().for_each(|&arg| self.note_use(module, function, inst, arg));
        } else if let Some(target) = joins.record(function, inst) {
            self.sites[inst].target = Some(target);
            self.sites[target].jumps += 1;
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

    fn note_use(&mut self, module: &Module, function: &Function, inst: Inst, pointer: Value) {
        let Some(index) = self.promoted(pointer) else { return };
        let (variable, site) = (&mut self.variables[index], &mut self.sites[inst]);
        match function.op(inst) {
            Op::Access => {
                let before = self.obstacles.len();
                self.obstacles.extend(run_time_indices(module, function, inst));
                variable.is_indexed |= self.obstacles.len() > before;
                self.variable_of[function.results(inst)[0]] = self.variable_of[pointer];
                return;
            }
            Op::Load => variable.last_load = site.position,
            Op::Store if pointer == variable.pointer => {
                site.earlier_store = variable.last_store.replace(inst);
                if variable.last_load == 0 && variable.accesses < 2 {
                    variable.first_stores[variable.accesses as usize] = Some(inst);
                }
            }
            _ => variable.is_promoted = false,
        }
        variable.accesses += 1;
        variable.last_access = site.position;
    }

    fn end_of(&self, function: &Function, region: Region) -> u32 {
        function.last(region).map_or(0, |end| self.sites[end].position)
    }

    /// The innermost region in which the variable could have been declared. Front ends declare
    /// all at the top, which would have every loop carry its own temporaries.
    fn home(&self, function: &Function, variable: &Variable) -> Option<Region> {
        let [first, second] = variable.first_stores.map(|store| function.parent(store?));
        let around_both_arms = || {
            let owner = function.owner(first?).filter(|&owner| function.op(owner) == Op::If)?;
            (function.regions(owner) == [first?, second?]).then(|| function.parent(owner))?
        };
        let holds_all = |&region: &Region| variable.last_access <= self.end_of(function, region);
        (first.filter(holds_all))
            .or_else(|| around_both_arms().filter(holds_all))
            .or_else(|| function.parent(function.def_inst(variable.pointer)?))
    }

    /// The one value that every load of a variable sees, if it is only set once.
    fn only_value(&self, function: &Function, variable: &Variable, home: Region) -> Option<Value> {
        let setter = match (variable.first_stores[0], variable.last_store) {
            (_, None) => function.def_inst(variable.pointer)?,
            (Some(first), Some(last)) if first == last => first,
            _ => return None,
        };
        function.args(setter).last().copied().filter(|_| function.parent(setter) == Some(home))
    }

    /// Adds the instructions that must carry a variable, or gives `None` if it should stay.
    fn route(&mut self, module: &Module, function: &Function, index: usize) -> Option<()> {
        let variable = &self.variables[index];
        let (home, start) = (self.home(function, variable)?, self.carried.len());
        if variable.is_indexed {
            // A constant becomes one table for SPIR-V, where the variable is a copy for each run.
            let table = self
                .only_value(function, variable, home)
                .filter(|_| self.target == Target::Spirv)?;
            let is_constant = function.as_const(table).is_some();
            self.obstacles.extend((!is_constant).then_some(table));
            return is_constant.then_some(());
        }
        let is_small = module.types.size(variable.ty) <= MAX_CARRIED_BYTES;
        let allowed =
            COPIES_PER_ACCESS.saturating_mul(variable.accesses).saturating_add(FREE_COPIES);
        let mut budget = if is_small && !self.target.is_shader_text() { allowed } else { 0 };
        let (mut live_until, mut next_store) = (variable.last_load, variable.last_store);
        while let Some(store) = next_store {
            next_store = self.sites[store].earlier_store;
            let mut region = function.parent(store)?;
            while region != home {
                let owner = function.owner(region)?;
                let site = &mut self.sites[owner];
                if std::mem::replace(&mut site.marked_for, index as u32 + 1) == index as u32 + 1 {
                    break;
                }
                budget = budget.checked_sub(site.jumps.max(1))?;
                match function.op(owner) {
                    Op::If | Op::Switch => {}
                    // Turns and points that run in any order hand nothing on.
                    Op::For(mode) if mode.parallel || mode.simd => return None,
                    Op::Loop | Op::For(_) => {
                        live_until = live_until.max(self.last_within(function, owner))
                    }
                    _ => return None,
                }
                self.carried.push(Carried { owner, variable: index, is_result: true });
                region = function.parent(owner)?;
            }
        }
        for at in start..self.carried.len() {
            let owner = self.carried[at].owner;
            self.carried[at].is_result = matches!(function.op(owner), Op::For(_))
                || self.last_within(function, owner) < live_until;
        }
        Some(())
    }

    /// The position of the last instruction within this one.
    fn last_within(&self, function: &Function, owner: Inst) -> u32 {
        function.regions(owner).last().map_or(0, |&region| self.end_of(function, region))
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
    let mut ty = module.types.as_pointer(function.ty(args[0])).map_or(Type::BOOL, |to| to.pointee);
    args[1..].iter().copied().filter(move |&index| {
        let whole = ty;
        ty = part_type(module, function, whole, index);
        whole.shape().is_none() && function.as_const(index).is_none()
    })
}
