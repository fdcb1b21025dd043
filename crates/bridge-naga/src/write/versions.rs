//! The versions of MSL, by what each adds.

use ir_core::Diagnostic;
use naga::valid::Capabilities as Has;

use super::features;
use crate::error::Result;

pub(super) type Version = (u8, u8);

/// What is written unless more is needed or another is asked for.
pub(super) const USUAL: Version = (2, 4);

/// Oldest first, as wgpu's Metal back end has them.
const VERSIONS: &[(Version, &[Has])] = &[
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
];

/// What only later versions have.
pub(super) fn lacking(version: Version) -> Has {
    let later = VERSIONS.iter().filter(|(each, _)| *each > version);
    later.flat_map(|(_, added)| added.iter().copied()).collect()
}

/// The version to write for a module that needs these.
pub(super) fn choose(asked: Option<Version>, needed: Has) -> Result<Version> {
    let mut known = VERSIONS.iter().map(|&(version, _)| version);
    let lowest = known.clone().find(|&it| !lacking(it).intersects(needed)).unwrap_or(USUAL);
    let Some(asked) = asked else { return Ok(lowest.max(USUAL)) };
    let version = format!("MSL {}.{}", asked.0, asked.1);
    let message = if !known.any(|it| it == asked) {
        format!("Reglet does not write {version}")
    } else if asked < lowest {
        let lacked = features::names(needed & lacking(asked)).join("`, `");
        format!("{version} lacks `{lacked}`: the shader needs {}.{}", lowest.0, lowest.1)
    } else {
        return Ok(asked);
    };
    Err(Diagnostic::error("unsupported", message))
}
