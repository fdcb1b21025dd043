//! Converts shaders with naga and nothing else: its default options, without the Y flip.

use std::fs;
use std::path::Path;

use naga::back::{pipeline_constants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, front};

use crate::Result;

/// What both sides of a comparison do about an index out of bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Checks {
    /// Nothing, which is naga's default
    Unchecked,
    /// Clamp it, which is Reglet's default for WGSL
    Restrict,
}

impl Checks {
    /// The same policy in Reglet.
    pub fn bounds(self) -> reglet::Bounds {
        match self {
            Self::Unchecked => reglet::Bounds::Unchecked,
            Self::Restrict => reglet::Bounds::Restrict,
        }
    }
}

/// Converts a file. The extensions give the formats: `wgsl`, `spv`, `comp`, `vert` or `frag` in,
/// and `wgsl` or `spv` out.
pub fn convert(input: &Path, output: &Path, checks: Checks) -> Result<()> {
    let module = read(input).map_err(|error| format!("{}: {error}", input.display()))?;
    let info = validate(&module)?;
    let bytes = match extension(output) {
        "spv" => bytes_of(&write_spirv(&module, &info, checks)?),
        "wgsl" => {
            naga::back::wgsl::write_string(&module, &info, naga::back::wgsl::WriterFlags::empty())?
                .into_bytes()
        }
        _ => return Err(format!("{} ends in neither .spv nor .wgsl", output.display()).into()),
    };
    Ok(fs::write(output, bytes)?)
}

/// The whole way from WGSL to SPIR-V.
pub fn compile(wgsl: &str, checks: Checks) -> Result<Vec<u8>> {
    let module = parse(wgsl)?;
    Ok(bytes_of(&write_spirv(&module, &validate(&module)?, checks)?))
}

/// Parses WGSL.
pub fn parse(wgsl: &str) -> Result<Module> {
    Ok(front::wgsl::parse_str(wgsl).map_err(|error| error.emit_to_string(wgsl))?)
}

/// Validates with every capability on.
pub fn validate(module: &Module) -> Result<ModuleInfo> {
    let checked = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module);
    Ok(checked.map_err(|error| format!("{:?}", error.into_inner()))?)
}

/// Writes SPIR-V 1.3 for all entry points, with overrides at their defaults.
pub fn write_spirv(module: &Module, info: &ModuleInfo, checks: Checks) -> Result<Vec<u32>> {
    let mut options = spv::Options { lang_version: (1, 3), ..spv::Options::default() };
    // Debug names are on by default only in debug builds.
    options.flags.remove(spv::WriterFlags::ADJUST_COORDINATE_SPACE | spv::WriterFlags::DEBUG);
    if checks == Checks::Restrict {
        let all = BoundsCheckPolicy::Restrict;
        options.bounds_check_policies =
            BoundsCheckPolicies { index: all, buffer: all, image_load: all, binding_array: all };
    }
    if module.overrides.is_empty() {
        return Ok(spv::write_vec(module, info, &options, None)?);
    }
    let (module, info) =
        pipeline_constants::process_overrides(module, info, None, &Default::default())?;
    Ok(spv::write_vec(&module, &info, &options, None)?)
}

fn read(path: &Path) -> Result<Module> {
    match extension(path) {
        "wgsl" => parse(&fs::read_to_string(path)?),
        "spv" => {
            let options =
                front::spv::Options { adjust_coordinate_space: false, ..Default::default() };
            Ok(front::spv::parse_u8_slice(&fs::read(path)?, &options)?)
        }
        _ => Err("the extension names no format".into()),
    }
}

fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    let bytes: Vec<[u8; 4]> = words.iter().map(|word| word.to_le_bytes()).collect();
    bytes.into_flattened()
}
