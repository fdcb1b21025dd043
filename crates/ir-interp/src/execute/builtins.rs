//! The built-in inputs of a compute shader.

use ir_core::{Builtin, Io, Type};

use super::invalid_module;
use crate::Fault;
use crate::plan::Program;
use crate::state::Lane;

/// Where an invocation is in its dispatch.
pub(super) struct Ids {
    pub counts: [u32; 3],
    pub workgroup: [u32; 3],
    pub size: [u32; 3],
    pub local: [u32; 3],
    pub index: u32,
    pub subgroup_size: u32,
}

impl Ids {
    /// Adds the value of a built-in input, or of a struct of them.
    pub fn push(
        &self,
        program: &Program<'_>,
        ty: Type,
        io: Option<Io>,
        lanes: &mut Vec<Lane>,
    ) -> Result<(), Fault> {
        if let Some(structure) = program.module.types.as_struct(ty) {
            return structure
                .members
                .iter()
                .try_for_each(|m| self.push(program, m.ty, m.io, lanes));
        }
        let Some(Io::Builtin(builtin)) = io else { return Err(invalid_module()) };
        let value = self.builtin(builtin).ok_or_else(invalid_module)?;
        lanes.extend(value.iter().take(program.lane_counts.of(ty)).map(|&id| Lane::of(id.into())));
        Ok(())
    }

    fn builtin(&self, builtin: Builtin) -> Option<[u32; 3]> {
        let (total, width) = (self.size.into_iter().fold(1, u32::wrapping_mul), self.subgroup_size);
        Some(match builtin {
            Builtin::GlobalInvocationId => [0, 1, 2].map(|axis| {
                self.workgroup[axis].wrapping_mul(self.size[axis]).wrapping_add(self.local[axis])
            }),
            Builtin::LocalInvocationId => self.local,
            Builtin::LocalInvocationIndex => [self.index; 3],
            Builtin::WorkgroupId => self.workgroup,
            Builtin::WorkgroupSize => self.size,
            Builtin::NumWorkgroups => self.counts,
            Builtin::NumSubgroups => [total.div_ceil(width); 3],
            Builtin::SubgroupId => [self.index / width; 3],
            Builtin::SubgroupSize => [width; 3],
            Builtin::SubgroupInvocationId => [self.index % width; 3],
            _ => return None,
        })
    }
}
