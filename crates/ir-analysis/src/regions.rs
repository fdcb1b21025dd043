//! Where a value is defined, and what a region holds.
//!
//! A value leaves a region only as a result, so these questions stand in for dominance. Each takes
//! time in proportion to the depth of nesting.

use ir_core::{Function, Inst, Op, Region, SecondaryMap, Value, ValueDef};

/// The region in which a value becomes visible. Constants, globals and overrides have none.
pub fn defining_region(function: &Function, value: Value) -> Option<Region> {
    match function.def(function.resolve(value)) {
        ValueDef::Result(inst) => function.parent(inst),
        ValueDef::Param(region) => Some(region),
        _ => None,
    }
}

/// A region and those around it, from the inside out.
fn outwards(function: &Function, first: Option<Region>) -> impl Iterator<Item = Region> + '_ {
    std::iter::successors(first, |&region| function.parent(function.owner(region)?))
}

/// Whether a value is a parameter of a region, or is defined at any depth inside it.
pub fn is_defined_in(function: &Function, value: Value, region: Region) -> bool {
    outwards(function, defining_region(function, value)).any(|around| around == region)
}

/// Whether a value is defined in any region of `owner`. For a loop, every other value that its
/// code uses is the same on each turn.
pub fn is_defined_inside(function: &Function, value: Value, owner: Inst) -> bool {
    outwards(function, defining_region(function, value))
        .any(|around| function.owner(around) == Some(owner))
}

/// Whether an instruction stands at any depth inside a region.
pub fn contains(function: &Function, region: Region, inst: Inst) -> bool {
    outwards(function, function.parent(inst)).any(|around| around == region)
}

/// The first `break`, `continue` or `return` in a region that leaves its owner too, as a `return`
/// in a `for` does. Code with such a jump cannot be treated as one that runs to its end.
pub fn jump_out_of(function: &Function, region: Region) -> Option<Inst> {
    let owner = function.owner(region);
    function.insts_within(region).find(|&inst| match function.op(inst) {
        Op::Return => owner.is_some(),
        Op::Break | Op::Continue => function
            .jump_target(inst)
            .is_some_and(|target| Some(target) != owner && !contains(function, region, target)),
        _ => false,
    })
}

/// The regions that a walk is inside of, which tells in constant time what is visible there.
// Not an `EntitySet`, which searches for its highest member after each removal.
#[derive(Clone, Debug, Default)]
pub struct OpenRegions(SecondaryMap<Region, bool>);

impl OpenRegions {
    /// Notes that the walk enters a region.
    #[inline]
    pub fn enter(&mut self, region: Region) {
        self.0[region] = true;
    }

    /// Notes that the walk leaves a region.
    #[inline]
    pub fn leave(&mut self, region: Region) {
        self.0[region] = false;
    }

    /// Whether the walk is inside a region.
    #[inline]
    pub fn contains(&self, region: Region) -> bool {
        self.0[region]
    }

    /// Whether the results of an instruction that the walk has passed are still visible.
    #[inline]
    pub fn sees(&self, function: &Function, inst: Inst) -> bool {
        function.parent(inst).is_some_and(|region| self.contains(region))
    }

    /// Whether a value whose definition the walk has passed is still visible.
    pub fn sees_value(&self, function: &Function, value: Value) -> bool {
        match function.def(function.resolve(value)) {
            ValueDef::Result(inst) => self.sees(function, inst),
            ValueDef::Param(region) => self.contains(region),
            _ => true,
        }
    }
}
