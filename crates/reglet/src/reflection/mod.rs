//! Joins what the input declares with what a writer has decided.

mod origins;
mod overrides;
mod resources;
#[cfg(feature = "spirv")]
pub mod spirv;

use ir_analysis::resources::resources_used;
use ir_core::{Diagnostic, Func, Io, Module, OrInternal, Stage, Target, Type};
use ir_reflect::{EntryInterface, EntryPoint, Interface, Reflection, Slot, Table, Varying};

pub use self::origins::{Origins, declarations, is_sampler};
use self::overrides::Overrides;
use self::resources::Resources;
use crate::{Options, bindings};

/// Whether a compilation must keep the input's [`declarations`] and describe its output.
pub fn is_needed(options: &Options) -> bool {
    options.reflect || !options.bindings.is_empty()
}

/// The interface of an output that keeps every name and id.
pub fn unchanged(module: &Module) -> Interface {
    let entry =
        |func| EntryInterface { name: module.funcs[func].label().into(), ..Default::default() };
    let settable = module.overrides.iter().filter(|(_, it)| it.name.is_some() || it.id.is_some());
    Interface {
        entry_points: module.entry_points().map(entry).collect(),
        overrides: settable.map(|(which, data)| (which, (None, data.id))).collect(),
        ..Interface::default()
    }
}

/// Checks what a binding map has made of the output, and gives the reflection if it was asked for.
pub fn conclude(
    module: &Module,
    origins: &Origins<'_>,
    target: Target,
    interface: Interface,
    options: &Options,
) -> Result<Option<Reflection>, Diagnostic> {
    if !is_needed(options) {
        return Ok(None);
    }
    let overrides = Overrides::new(module, &interface);
    let mut resources = Resources {
        module,
        origins,
        overrides: &overrides,
        structs: Vec::new(),
        places: Default::default(),
    };
    let entries = module.entry_points().zip(interface.entry_points);
    let entries = entries.map(|(func, written)| entry_point(&mut resources, func, written, target));
    let reflection = Reflection {
        target,
        requirements: interface.requirements,
        entry_points: entries.collect::<Result<_, _>>()?,
        structs: resources.structs,
        overrides: overrides.listed,
    };
    if !options.bindings.is_empty() {
        bindings::check_apart(&reflection)?;
    }
    Ok(options.reflect.then_some(reflection))
}

fn entry_point(
    resources: &mut Resources<'_>,
    func: Func,
    mut written: EntryInterface,
    target: Target,
) -> Result<EntryPoint, Diagnostic> {
    let (module, overrides) = (resources.module, resources.overrides);
    let function = &module.funcs[func];
    let entry = function.entry.as_ref().or_internal("an entry point")?;
    let keeps_bindings = !matches!(target, Target::Msl | Target::Hlsl | Target::Glsl);
    let describe = |global| {
        let mut resource = resources.describe(global)?;
        let kept = module.globals[global].binding.filter(|_| keeps_bindings);
        let kept =
            kept.map(|at| Slot { table: Table::Binding, group: Some(at.group), index: at.binding });
        resource.slots = written.slots.remove(&global).unwrap_or_else(|| Vec::from_iter(kept));
        resource.output_name = written.names.remove(&global);
        Ok(resource)
    };
    let used = resources_used(module, func).into_iter().map(describe);
    let used = used.collect::<Result<_, Diagnostic>>()?;
    let inputs = function.params().iter().flat_map(|&param| {
        let name = function.value_name(param).map(ToString::to_string);
        varyings(module, name, function.ty(param), function.param(param).io)
    });
    let outputs = function.result.map(|ty| varyings(module, None, ty, function.result_io));
    let workgroup_size = || entry.workgroup_size.map(|size| overrides.dimension(size));
    Ok(EntryPoint {
        name: written.name,
        source_name: function.label().into(),
        stage: entry.stage,
        workgroup_size: (entry.stage == Stage::Compute).then(workgroup_size),
        subgroup_size: entry.subgroup_size.map(|size| overrides.dimension(size)),
        inputs: inputs.collect(),
        outputs: outputs.unwrap_or_default(),
        resources: used,
        host_inputs: written.host_inputs,
    })
}

/// A parameter or result, or the members that stand for it.
fn varyings(module: &Module, name: Option<String>, ty: Type, io: Option<Io>) -> Vec<Varying> {
    let plain = || Varying { name, ty: module.types.display(ty).to_string(), ..Varying::default() };
    match io {
        Some(Io::Builtin(builtin)) => vec![Varying { builtin: Some(builtin), ..plain() }],
        Some(Io::Location(at)) => vec![Varying {
            location: Some(at.index),
            blend_src: at.blend_src,
            interpolation: at.interpolation,
            sampling: at.sampling,
            ..plain()
        }],
        None => {
            let members = module.types.as_struct(ty).into_iter().flat_map(|data| &data.members);
            let of_member = |member: &ir_core::Member| {
                varyings(module, member.name.as_deref().map(String::from), member.ty, member.io)
            };
            members.filter(|member| member.io.is_some()).flat_map(of_member).collect()
        }
    }
}
