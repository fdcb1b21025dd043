//! The versions of MSL and the shader models of HLSL, by what each adds.

use ir_core::{Diagnostic, Target};
use naga::back::hlsl::ShaderModel;
use naga::valid::Capabilities as Has;

use super::features;
use crate::error::Result;

pub(super) type Version = (u8, u8);

/// The versions of one language that can be asked for.
pub(super) struct Versions {
    name: &'static str,
    /// What is written unless more is needed or another is asked for.
    pub usual: Version,
    /// Oldest first, each with what it adds.
    each: &'static [(Version, &'static [Has])],
}

/// As wgpu's Metal back end has them.
const MSL: Versions = Versions {
    name: "MSL",
    usual: (2, 4),
    each: &[
        ((2, 3), &[]),
        ((2, 4), &[Has::RAY_QUERY, Has::SHADER_INT64_ATOMIC_MIN_MAX]),
        (
            (3, 0),
            &[
                Has::SHADER_FLOAT32_ATOMIC,
                Has::TEXTURE_AND_SAMPLER_BINDING_ARRAY,
                Has::STORAGE_TEXTURE_BINDING_ARRAY,
                Has::STORAGE_BUFFER_BINDING_ARRAY,
            ],
        ),
        ((3, 1), &[Has::TEXTURE_ATOMIC, Has::TEXTURE_INT64_ATOMIC]),
        ((3, 2), &[Has::MEMORY_DECORATION_COHERENT]),
        ((4, 0), &[Has::PER_VERTEX]),
    ],
};

const HLSL: Versions = Versions {
    name: "shader model",
    usual: (5, 1),
    each: &[
        ((5, 1), &[]),
        ((6, 0), &[Has::SUBGROUP, Has::SHADER_INT64]),
        ((6, 1), &[Has::MULTIVIEW, Has::SHADER_BARYCENTRICS, Has::PER_VERTEX]),
        ((6, 2), &[Has::SHADER_FLOAT16, Has::SHADER_INT16]),
        ((6, 3), &[]),
        ((6, 4), &[]),
        ((6, 5), &[Has::RAY_QUERY]),
        (
            (6, 6),
            &[
                Has::SHADER_INT64_ATOMIC_MIN_MAX,
                Has::SHADER_INT64_ATOMIC_ALL_OPS,
                Has::TEXTURE_INT64_ATOMIC,
            ],
        ),
        ((6, 7), &[]),
        ((6, 8), &[]),
    ],
};

impl Versions {
    pub fn of(target: Target) -> Option<Self> {
        match target {
            Target::Msl => Some(MSL),
            Target::Hlsl => Some(HLSL),
            _ => None,
        }
    }

    /// What only later versions have.
    pub fn lacking(&self, version: Version) -> Has {
        let later = self.each.iter().filter(|(each, _)| *each > version);
        later.flat_map(|(_, added)| added.iter().copied()).collect()
    }

    /// The version to write for a module that needs these.
    pub fn choose(&self, asked: Option<Version>, needed: Has) -> Result<Version> {
        let mut known = self.each.iter().map(|&(version, _)| version);
        let enough = known.clone().find(|&it| !self.lacking(it).intersects(needed));
        let lowest = enough.unwrap_or(self.usual);
        let Some(asked) = asked else { return Ok(lowest.max(self.usual)) };
        let version = format!("{} {}.{}", self.name, asked.0, asked.1);
        let message = if !known.any(|it| it == asked) {
            format!("Reglet does not write {version}")
        } else if asked < lowest {
            let lacked = features::names(needed & self.lacking(asked)).join("`, `");
            format!("{version} lacks `{lacked}`: the shader needs {}.{}", lowest.0, lowest.1)
        } else {
            return Ok(asked);
        };
        Err(Diagnostic::error("unsupported", message))
    }
}

pub(super) fn shader_model(version: Version) -> ShaderModel {
    use ShaderModel::*;
    match version {
        (6, minor) => [V6_0, V6_1, V6_2, V6_3, V6_4, V6_5, V6_6, V6_7, V6_8][usize::from(minor)],
        _ => V5_1,
    }
}
