//! The regions that a walk is inside of.

use ir_core::{Function, Inst, Region, SecondaryMap};

/// Not an `EntitySet`, which searches for its highest member after each removal.
#[derive(Default)]
pub(crate) struct OpenRegions(SecondaryMap<Region, bool>);

impl OpenRegions {
    pub fn enter(&mut self, region: Region) {
        self.0[region] = true;
    }

    pub fn leave(&mut self, region: Region) {
        self.0[region] = false;
    }

    pub fn contains(&self, region: Region) -> bool {
        self.0[region]
    }

    /// Whether the results of an instruction that the walk has passed are still visible.
    pub fn sees(&self, function: &Function, inst: Inst) -> bool {
        function.parent(inst).is_some_and(|region| self.contains(region))
    }
}
