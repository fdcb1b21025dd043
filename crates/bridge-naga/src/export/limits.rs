//! What naga's validator takes, and its writers then turn into invalid or wrong code.
//!
//! A `naga::Module` is refused only what is wrong on all of wgpu's back ends, or silently so on one.

use ir_core::{Inst, Op, Scalar, Target, TextureClass, TextureDim, TextureType, TypeData};

use super::function::FunctionExporter;
use crate::error::{Result, unsupported};

impl FunctionExporter<'_, '_> {
    pub fn check_limits(&self, inst: Inst) -> Result<()> {
        use Op::*;
        let (op, types) = (self.source.op(inst), &self.module.types);
        let Some(&first) = self.source.args(inst).first() else { return Ok(()) };
        let (target, ty) = (self.parent.target, types.content(self.source.ty(first)));
        let (for_metal, for_all) = (target == Target::Msl, target == Target::Naga);
        let is_lacking = match types[ty] {
            TypeData::Scalar(scalar) | TypeData::Vector(scalar, _) if scalar.size() != 4 => {
                match op {
                    CountOnes | CountLeadingZeros | CountTrailingZeros | FirstTrailingBit => {
                        for_all
                    }
                    ReverseBits | ExtractBits | InsertBits => for_all,
                    FirstLeadingBit => for_all || for_metal,
                    Frexp => for_all && scalar == Scalar::F64,
                    Subgroup(..) | SubgroupGather(_) => for_metal && scalar.size() == 8,
                    _ => false,
                }
            }
            // Metal has only the minimum and the maximum of a `ulong`.
            TypeData::Atomic(scalar) if scalar.size() == 8 => {
                for_metal && (scalar.is_signed() || matches!(op, AtomicLoad | AtomicStore))
            }
            TypeData::Texture(texture) => match op {
                _ if !is_known_to_wgpu(texture) && for_all => true,
                _ if is_depth_of_other_shape(texture) => for_metal,
                TextureSample(sample) => {
                    for_metal && sample.offset && texture.dim == TextureDim::D1
                }
                // The layer would be left out.
                TextureAtomic(_) => for_metal && texture.arrayed,
                _ => false,
            },
            _ => false,
        };
        if is_lacking {
            return Err(unsupported(format_args!(
                "in {target} output, `{op}` of {}",
                types.display(ty)
            )));
        }
        Ok(())
    }
}

fn is_depth_of_other_shape(texture: TextureType) -> bool {
    texture.class == TextureClass::Depth && matches!(texture.dim, TextureDim::D1 | TextureDim::D3)
}

/// Whether wgpu can bind such a texture.
fn is_known_to_wgpu(texture: TextureType) -> bool {
    let is_storage = matches!(texture.class, TextureClass::Storage(..) | TextureClass::Atomic(_));
    match texture.dim {
        _ if is_depth_of_other_shape(texture) => false,
        TextureDim::D1 => !texture.arrayed,
        TextureDim::Cube => !is_storage,
        _ => !(is_storage && texture.multisampled),
    }
}
