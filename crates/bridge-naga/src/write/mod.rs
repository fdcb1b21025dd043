//! The IR as a shading language, through naga's writers.

mod features;
mod glsl;
mod glsl_es;
mod hlsl;
mod msl;
mod names;
mod slots;
mod versions;

use ir_core::{Diagnostic, EntityRef, Global, GlobalData, Guard, Module, Space, Target};
use ir_reflect::Interface;
use naga::valid::{Capabilities, FunctionInfo, ModuleInfo, ValidationFlags, Validator};

pub use self::features::needed_features;
use self::versions::{Version, Versions};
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
    run(module, target, options, false).map(|(text, _)| text.into_bytes())
}

/// As [`write()`], and tells the names, slots and features that the text has.
pub fn write_described(
    module: &Module,
    target: Target,
    options: &WriteOptions,
) -> std::result::Result<(String, Interface), Diagnostic> {
    run(module, target, options, true)
}

fn run(
    module: &Module,
    target: Target,
    options: &WriteOptions,
    finds_features: bool,
) -> Result<(String, Interface)> {
    with_large_stack(|| {
        if let Some(version) = options.version.filter(|_| target == Target::Glsl) {
            glsl_es::check(module, version)?;
        }
        let mut exported = export(module, target)?;
        let (versions, mut needed) = (Versions::of(target), Capabilities::empty());
        let lacking = versions.as_ref().map(|it| it.lacking(options.version.unwrap_or(it.usual)));
        let mut validate = |exported: &naga::Module| {
            // Most modules fit, and then one validation is enough.
            let fitting = analyze(exported, target, lacking.unwrap_or(Capabilities::empty()));
            let fits = fitting.is_ok();
            let info = fitting.or_else(|_| analyze(exported, target, Capabilities::empty()))?;
            if finds_features || !fits {
                needed = features::needed(exported);
            }
            Ok(info)
        };
        let info = match target {
            Target::Msl => msl::validate_and_state_levels(&mut exported, validate)?,
            _ => validate(&exported)?,
        };
        let version = versions.map(|it| it.choose(options.version, needed)).transpose()?;
        let is_zeroed = |it: &GlobalData| it.space == Space::Workgroup && !it.uninitialized;
        let job = &Job {
            options,
            version: version.unwrap_or_default(),
            guards_loops: module.guards(Guard::Loops),
            guards_division: module.guards(Guard::Division),
            own_globals: module.globals.len(),
            spare_group: export::spare_group(module),
            zeroes_workgroup_memory: module.globals.values().any(is_zeroed),
        };
        let (text, mut interface) = catching_panics("writer", || match target {
            Target::Msl => msl::write(&exported, &info, job),
            Target::Hlsl => hlsl::write(&mut exported, &info, job),
            Target::Glsl => glsl::write(&exported, &info, job),
            _ => Err(Diagnostic::error(
                "unsupported",
                format!("{target} is not a language that naga writes for Reglet"),
            )),
        })?;
        if let Some((major, minor)) = version {
            interface.requirements.version = Some(format!("{major}.{minor}"));
        }
        interface.requirements.features = features::names(needed);
        Ok((text, interface))
    })
}

/// What a writer must know beside naga's module.
struct Job<'a> {
    options: &'a WriteOptions,
    /// Of MSL, or the shader model.
    version: Version,
    guards_loops: bool,
    guards_division: bool,
    /// How many of naga's globals are the shader's own. They come first, in the IR's order.
    own_globals: usize,
    /// Where resources go that are not the shader's own.
    spare_group: u32,
    /// Whether any is left that `zero-workgroup-memory` has not seen to.
    zeroes_workgroup_memory: bool,
}

/// The globals that an entry point uses, each with its handle in the IR.
fn used<'m>(
    module: &'m naga::Module,
    uses: &'m FunctionInfo,
) -> impl Iterator<Item = (Global, &'m naga::GlobalVariable)> {
    let used = module.global_variables.iter().filter(|&(handle, _)| !uses[handle].is_empty());
    used.map(|(handle, global)| (Global::new(handle.index()), global))
}

/// Validates for what the target's writer can take: it may panic on anything else.
fn analyze(module: &naga::Module, target: Target, lacking: Capabilities) -> Result<ModuleInfo> {
    let capabilities = match target {
        Target::Msl => naga::back::msl::supported_capabilities(),
        Target::Hlsl => naga::back::hlsl::supported_capabilities(),
        Target::Glsl => naga::back::glsl::supported_capabilities(),
        _ => Capabilities::all(),
    };
    Validator::new(validation_flags(module), capabilities - lacking).validate(module).map_err(
        |error| {
            let mut fault = invalid("unsupported", &error, module);
            fault.message = format!("{target} output cannot have this: {}", fault.message);
            fault
        },
    )
}

fn validation_flags(module: &naga::Module) -> ValidationFlags {
    let flags = ValidationFlags::all() - ValidationFlags::CONTROL_FLOW_UNIFORMITY;
    if shares_a_binding(module) { flags - ValidationFlags::BINDINGS } else { flags }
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
