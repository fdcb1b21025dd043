//! The IR as MSL, through naga's writer.

mod features;
mod msl;
mod names;
mod slots;
mod versions;

use ir_core::{Diagnostic, EntityRef, Global, GlobalData, Guard, Module, Space, Target};
use ir_reflect::Interface;
use naga::valid::{Capabilities, FunctionInfo, ModuleInfo, ValidationFlags, Validator};

pub use self::features::needed_features;
use self::versions::Version;
use crate::error::{Result, catching_panics, invalid};
use crate::wording::sentence;
use crate::{WriteOptions, export, with_large_stack};

/// Writes MSL, which is the only `target` that it takes.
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
    if target != Target::Msl {
        let message = format!("{target} is not a language that naga writes for Reglet");
        return Err(Diagnostic::error("unsupported", message).with_help("use `reglet::write`"));
    }
    with_large_stack(|| {
        let (mut exported, mut needed) = (export(module, target)?, Capabilities::empty());
        let lacking = versions::lacking(options.version.unwrap_or(versions::USUAL));
        let info = msl::validate_and_state_levels(&mut exported, |exported| {
            // Most modules fit, and then one validation is enough.
            let fitting = analyze(exported, lacking);
            let fits = fitting.is_ok();
            let info = fitting.or_else(|_| analyze(exported, Capabilities::empty()))?;
            if finds_features || !fits {
                needed = features::needed(exported);
            }
            Ok(info)
        })?;
        let is_zeroed = |it: &GlobalData| it.space == Space::Workgroup && !it.uninitialized;
        let job = &Job {
            options,
            version: versions::choose(options.version, needed)?,
            guards_loops: module.guards(Guard::Loops),
            guards_division: module.guards(Guard::Division),
            zeroes_workgroup_memory: module.globals.values().any(is_zeroed),
        };
        let (text, mut interface) =
            catching_panics("writer", || msl::write(&exported, &info, job))?;
        interface.requirements.version = Some(format!("{}.{}", job.version.0, job.version.1));
        interface.requirements.features = features::names(needed);
        Ok((text, interface))
    })
}

/// What a writer must know beside naga's module.
struct Job<'a> {
    options: &'a WriteOptions,
    version: Version,
    guards_loops: bool,
    guards_division: bool,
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

/// Validates for what the writer can take: it may panic on anything else.
fn analyze(module: &naga::Module, lacking: Capabilities) -> Result<ModuleInfo> {
    let capabilities = naga::back::msl::supported_capabilities();
    Validator::new(validation_flags(module), capabilities - lacking).validate(module).map_err(
        |error| {
            let mut fault = invalid("unsupported", &error, module);
            fault.message = format!("msl output cannot have this: {}", fault.message);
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

fn refused(error: &(dyn std::error::Error + 'static)) -> Diagnostic {
    Diagnostic::error(
        "unsupported",
        format!("msl output cannot have this: {}", sentence(error, &naga::Module::default())),
    )
}
