//! The IR as a shading language, through naga's writers .

mod glsl;
mod hlsl;
mod msl;
mod names;
mod slots;

use ir_core::{Diagnostic, GlobalData, Module, Space, Target};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use crate::error::{Result, catching_panics, invalid};
use crate::wording::sentence;
use crate::{WriteOptions, export, with_large_stack};

/// Writes MSL, HLSL or GLSL.
///
/// The module must be valid for the target, which the memory passes see to. Overrides
/// take their defaults, as in [`export`].
pub fn write(
    module: &Module,
    target: Target,
    options: &WriteOptions,
) -> std::result::Result<Vec<u8>, Diagnostic> {
    with_large_stack(|| {
        let mut exported = export(module, target)?;
        let info = match target {
            Target::Msl => msl::validate_and_state_levels(&mut exported, |it| analyze(it, target))?,
            _ => analyze(&exported, target)?,
        };
        let is_zeroed = |it: &GlobalData| it.space == Space::Workgroup && !it.uninitialized;
        let job = &Job {
            flip_y: options.flip_y,
            spare_group: export::spare_group(module),
            zeroes_workgroup_memory: module.globals.values().any(is_zeroed),
        };
        catching_panics("writer", || match target {
            Target::Msl => msl::write(&exported, &info, job).map(String::into_bytes),
            Target::Hlsl => hlsl::write(&exported, &info, job).map(String::into_bytes),
            Target::Glsl => glsl::write(&exported, &info, job).map(String::into_bytes),
            _ => Err(Diagnostic::error(
                "unsupported",
                format!("{target} is not a language that naga writes for Reglet"),
            )),
        })
    })
}

/// What a writer must know beside naga's module.
struct Job {
    flip_y: bool,
    /// Where resources go that are not the shader's own.
    spare_group: u32,
    /// Whether any is left that `zero-workgroup-memory` has not seen to.
    zeroes_workgroup_memory: bool,
}

/// Validates for what the target's writer can take: it may panic on anything else.
fn analyze(module: &naga::Module, target: Target) -> Result<ModuleInfo> {
    let capabilities = match target {
        Target::Msl => naga::back::msl::supported_capabilities(),
        Target::Hlsl => naga::back::hlsl::supported_capabilities(),
        Target::Glsl => naga::back::glsl::supported_capabilities(),
        _ => Capabilities::all(),
    };
    let mut flags = ValidationFlags::all() - ValidationFlags::CONTROL_FLOW_UNIFORMITY;
    if shares_a_binding(module) {
        flags -= ValidationFlags::BINDINGS;
    }
    Validator::new(flags, capabilities).validate(module).map_err(|error| {
        let mut fault = invalid("unsupported", &error, module);
        fault.message = format!("{target} output cannot have this: {}", fault.message);
        fault
    })
}

/// A combined image and sampler is two globals at one binding.
fn shares_a_binding(module: &naga::Module) -> bool {
    let mut seen = rustc_hash::FxHashSet::default();
    let mut bindings = module.global_variables.iter().filter_map(|(_, global)| global.binding);
    bindings.any(|at| !seen.insert(at))
}

fn refused(target: Target, error: &(dyn std::error::Error + 'static)) -> Diagnostic {
    Diagnostic::error(
        "unsupported",
        format!("{target} output cannot have this: {}", sentence(error, &naga::Module::default())),
    )
}
