//! MSL. Each entry point numbers the buffers, textures and samplers that it uses.

use std::fmt::Write;

use ir_core::Target;
use naga::back::msl::{
    BindExternalTextureTarget, BindSamplerTarget, BindTarget, EntryPointResources, Options,
    PipelineOptions, write_string,
};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{AddressSpace, Expression, Literal, SampleLevel};

use super::slots::{Kind, Table, describe};
use super::{Job, names, refused};
use crate::error::Result;
use crate::walk::all_functions_mut;

/// Metal has 31, and two are kept for immediate data and the lengths of arrays.
const BUFFER_SLOTS: u32 = 29;
const TEXTURE_SLOTS: u32 = 128;
const SAMPLER_SLOTS: u32 = 16;

pub(super) fn write(module: &naga::Module, info: &ModuleInfo, job: &Job) -> Result<String> {
    let mut options =
        Options { lang_version: (2, 4), fake_missing_bindings: false, ..Options::default() };
    options.zero_initialize_workgroup_memory = job.zeroes_workgroup_memory;
    let mut pipeline =
        PipelineOptions { allow_and_force_point_size: false, ..PipelineOptions::default() };
    let mut listing = String::new();
    for (index, entry) in module.entry_points.iter().enumerate() {
        _ = writeln!(listing, "\n// Slots of {}", entry.name.escape_debug());
        let resources = resources(module, info.get_entry_point(index), &mut listing)?;
        options.per_entry_point_map.insert(entry.name.clone(), resources);
    }
    for (_, global) in module.global_variables.iter() {
        pipeline.binding_array_length_map.extend(global.binding.zip(describe(module, global).1));
    }
    let (mut text, written) =
        write_string(module, info, &options, &pipeline).map_err(|e| refused(Target::Msl, &e))?;
    for (entry, name) in module.entry_points.iter().zip(written.entry_point_names) {
        text = names::restore(text, &entry.name, &name.map_err(|e| refused(Target::Msl, &e))?);
    }
    Ok(text + &listing)
}

/// Validates a module, and has each comparison at level 0 state its level.
///
/// naga's writer leaves out the only level that its validator lets a comparison have. Metal would
/// then choose one by derivatives. So the level is stated after validation.
pub(super) fn validate_and_state_levels(
    module: &mut naga::Module,
    validate: impl FnOnce(&naga::Module) -> Result<ModuleInfo>,
) -> Result<ModuleInfo> {
    let add_zero = |function: &mut naga::Function| {
        function.expressions.append(Expression::Literal(Literal::F32(0.0)), naga::Span::UNDEFINED)
    };
    let zeros: Vec<_> = all_functions_mut(module).map(add_zero).collect();
    let info = validate(module)?;
    for (function, zero) in all_functions_mut(module).zip(zeros) {
        for (_, expression) in function.expressions.iter_mut() {
            if let Expression::ImageSample { level, depth_ref: Some(_), gather: None, .. } =
                expression
                && *level == SampleLevel::Zero
            {
                *level = SampleLevel::Exact(zero);
            }
        }
    }
    Ok(info)
}

fn resources(
    module: &naga::Module,
    uses: &FunctionInfo,
    listing: &mut String,
) -> Result<EntryPointResources> {
    let used = || {
        module
            .global_variables
            .iter()
            .filter(|&(handle, _)| !uses[handle].is_empty())
            .map(|(_, g)| g)
    };
    let [mut buffers, mut textures, mut samplers] = <[Table; 3]>::default();
    for (global, at) in used().filter_map(|global| Some((global, global.binding?))) {
        let is_array =
            matches!(module.types[global.ty].inner, naga::TypeInner::BindingArray { .. });
        match describe(module, global).0 {
            Kind::Texture if !is_array => textures.add(at, 1),
            Kind::Sampler { .. } if !is_array => samplers.add(at, 1),
            Kind::ExternalTexture => {
                textures.add(at, 3);
                buffers.add(at, 1);
            }
            // An array of bindings is an argument buffer.
            _ => buffers.add(at, 1),
        }
    }
    let tables = [
        (&mut buffers, "buffer", BUFFER_SLOTS),
        (&mut textures, "texture", TEXTURE_SLOTS),
        (&mut samplers, "sampler", SAMPLER_SLOTS),
    ];
    for (table, what, limit) in tables {
        table.assign(what, limit)?;
        table.list(what, listing);
    }
    let mut resources = EntryPointResources {
        sizes_buffer: Some(buffers.end as u8),
        immediates_buffer: Some(buffers.end as u8 + 1),
        ..EntryPointResources::default()
    };
    if used().any(|global| module.types[global.ty].inner.is_dynamically_sized(&module.types)) {
        _ = writeln!(listing, "// byte sizes of the runtime-sized buffers: buffer {}", buffers.end);
    }
    if used().any(|global| global.space == AddressSpace::Immediate) {
        _ = writeln!(listing, "// immediate data: buffer {}", buffers.end + 1);
    }
    for (global, at) in used().filter_map(|global| Some((global, global.binding?))) {
        let target: &mut BindTarget = resources.resources.entry(at).or_default();
        target.mutable |= global.space.access().contains(naga::StorageAccess::STORE);
        match (describe(module, global).0, textures.slot(at).zip(buffers.slot(at))) {
            (Kind::ExternalTexture, Some((plane, params))) => {
                let planes = [plane, plane + 1, plane + 2];
                target.external_texture = Some(BindExternalTextureTarget { planes, params });
            }
            _ => {
                (target.buffer, target.texture) = (buffers.slot(at), textures.slot(at));
                target.sampler = samplers.slot(at).map(BindSamplerTarget::Resource);
            }
        }
    }
    Ok(resources)
}
