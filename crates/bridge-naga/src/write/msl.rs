//! MSL. Each entry point numbers the buffers, textures and samplers that it uses.

use std::fmt::Write;

use ir_core::Diagnostic;
use ir_reflect::{BufferSize, EntryInterface, HostInput, Interface, Numbering, Slot};
use naga::back::msl::{
    BindExternalTextureTarget, BindSamplerTarget, BindTarget, EntryPointResources, Options,
    PipelineOptions, write_string,
};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{AddressSpace, Expression, Literal, SampleLevel};

use super::slots::{Kind, binding, describe};
use super::{Job, names, refused, used};
use crate::error::Result;
use crate::walk::all_functions_mut;

/// Metal has 31, and two are kept for immediate data and the lengths of arrays.
const BUFFER_SLOTS: u32 = 29;
const KEPT_SLOTS: u32 = 2;
const TEXTURE_SLOTS: u32 = 128;
const SAMPLER_SLOTS: u32 = 16;

pub(super) fn write(
    module: &naga::Module,
    info: &ModuleInfo,
    job: &Job<'_>,
) -> Result<(String, Interface)> {
    let mut options =
        Options { lang_version: job.version, fake_missing_bindings: false, ..Options::default() };
    options.zero_initialize_workgroup_memory = job.zeroes_workgroup_memory;
    options.force_loop_bounding = job.guards_loops;
    options.emit_int_div_checks = job.guards_division;
    let mut pipeline =
        PipelineOptions { allow_and_force_point_size: false, ..PipelineOptions::default() };
    let (mut listing, mut interface) = (String::new(), Interface::default());
    for (index, entry) in module.entry_points.iter().enumerate() {
        _ = writeln!(listing, "\n// Slots of {}", entry.name.escape_debug());
        let (resources, described) =
            resources(module, info.get_entry_point(index), job, &mut listing)?;
        interface.entry_points.push(described);
        options.per_entry_point_map.insert(entry.name.clone(), resources);
    }
    for (_, global) in module.global_variables.iter() {
        pipeline.binding_array_length_map.extend(global.binding.zip(describe(module, global).1));
    }
    let (text, written) =
        write_string(module, info, &options, &pipeline).map_err(|e| refused(&e))?;
    let mut macros = String::new();
    let entries = module.entry_points.iter().zip(&mut interface.entry_points);
    for ((entry, described), name) in entries.zip(written.entry_point_names) {
        let name = name.map_err(|e| refused(&e))?;
        let restoring = names::restoring_macro(&text, &entry.name, &name);
        described.name = if restoring.is_some() { entry.name.clone() } else { name };
        macros.extend(restoring);
    }
    Ok((macros + &text + &listing, interface))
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
    job: &Job<'_>,
    listing: &mut String,
) -> Result<(EntryPointResources, EntryInterface)> {
    let bound =
        || used(module, uses).filter_map(|(id, global)| Some((id, global, global.binding?)));
    let [mut buffers, mut textures, mut samplers] = <[Numbering; 3]>::default();
    for (id, global, at) in bound() {
        let chosen = job.options.slots.get(&id).copied();
        match held_as(module, global) {
            Kind::Texture => textures.add(binding(at), 1, chosen),
            Kind::Sampler => samplers.add(binding(at), 1, chosen),
            Kind::ExternalTexture => {
                textures.add(binding(at), 3, chosen);
                buffers.add(binding(at), 1, None);
            }
            Kind::Buffer => buffers.add(binding(at), 1, chosen),
        }
    }
    let added = [job.options.host_buffer, job.options.immediates].map(|it| Some(it?.index));
    added.into_iter().for_each(|chosen| buffers.reserve(chosen));
    let tables = [
        (&mut buffers, "buffer", BUFFER_SLOTS, KEPT_SLOTS),
        (&mut textures, "texture", TEXTURE_SLOTS, 0),
        (&mut samplers, "sampler", SAMPLER_SLOTS, 0),
    ];
    for (table, what, limit, kept) in tables {
        table.assign(what, limit, kept)?;
        table.list(what, listing);
    }
    let [sizes, immediates] = added.map(|chosen| chosen.unwrap_or_else(|| buffers.take_next()));
    let mut resources = EntryPointResources {
        sizes_buffer: Some(sizes as u8),
        immediates_buffer: Some(immediates as u8),
        ..EntryPointResources::default()
    };
    let mut described = EntryInterface::default();
    if let Some((size, buffers)) = buffer_sizes(module, uses) {
        _ = writeln!(listing, "// byte sizes of the runtime-sized buffers: buffer {sizes}");
        let slot = added_buffer(sizes)?;
        described.host_inputs.push(HostInput::BufferSizes { slot, size, buffers });
    }
    for (id, _) in used(module, uses).filter(|(_, it)| it.space == AddressSpace::Immediate) {
        _ = writeln!(listing, "// immediate data: buffer {immediates}");
        described.slots.insert(id, vec![added_buffer(immediates)?]);
    }
    // naga passes each workgroup variable as a parameter, and Metal numbers those in order.
    let shared = used(module, uses).filter(|(_, global)| global.space == AddressSpace::WorkGroup);
    for ((_, global), index) in shared.zip(0..) {
        let size = module.types[global.ty].inner.size(module.to_ctx());
        let size = size.checked_next_multiple_of(16).unwrap_or(size);
        described.host_inputs.push(HostInput::ThreadgroupMemory { index, size });
    }
    for (id, global, at) in bound() {
        use ir_reflect::Table::{Buffer, Sampler, Texture};
        let target: &mut BindTarget = resources.resources.entry(at).or_default();
        target.mutable |= global.space.access().contains(naga::StorageAccess::STORE);
        let [buffer, texture, sampler] =
            [&buffers, &textures, &samplers].map(|table| Some(table.slot(binding(at))? as u8));
        let slots = match (held_as(module, global), texture.zip(buffer)) {
            (Kind::ExternalTexture, Some((plane, params))) => {
                let planes = [plane, plane + 1, plane + 2];
                target.external_texture = Some(BindExternalTextureTarget { planes, params });
                planes
                    .map(|plane| (Texture, Some(plane)))
                    .into_iter()
                    .chain([(Buffer, buffer)])
                    .collect()
            }
            (kind, _) => {
                (target.buffer, target.texture) = (buffer, texture);
                target.sampler = sampler.map(BindSamplerTarget::Resource);
                vec![match kind {
                    Kind::Texture => (Texture, texture),
                    Kind::Sampler => (Sampler, sampler),
                    _ => (Buffer, buffer),
                }]
            }
        };
        let slot = |(table, index): (_, Option<u8>)| {
            Some(Slot { table, group: None, index: index?.into() })
        };
        described.slots.insert(id, slots.into_iter().filter_map(slot).collect());
    }
    Ok((resources, described))
}

/// An array of bindings is an argument buffer.
fn held_as(module: &naga::Module, global: &naga::GlobalVariable) -> Kind {
    match (describe(module, global).0, &module.types[global.ty].inner) {
        (Kind::ExternalTexture, _) => Kind::ExternalTexture,
        (_, naga::TypeInner::BindingArray { .. }) => Kind::Buffer,
        (kind, _) => kind,
    }
}

fn added_buffer(index: u32) -> Result<Slot> {
    if index >= BUFFER_SLOTS + KEPT_SLOTS {
        let message = "no buffer slot is left for immediate data or the sizes of buffers";
        return Err(Diagnostic::error("unsupported", message)
            .with_help("choose one with `--bind immediates=N` or `--bind buffer-sizes=N`"));
    }
    Ok(Slot { table: ir_reflect::Table::Buffer, group: None, index })
}

/// The size of naga's struct of sizes and the members that an entry point reads, if it reads any.
/// The struct has a member for each runtime-sized buffer of the whole module.
fn buffer_sizes(module: &naga::Module, uses: &FunctionInfo) -> Option<(u32, Vec<BufferSize>)> {
    let (mut offset, mut read) = (0u32, Vec::new());
    for (handle, global) in module.global_variables.iter() {
        if module.types[global.ty].inner.needs_host_buffer_byte_size(&module.types) {
            let naga::ResourceBinding { group, binding } = global.binding?;
            let count = describe(module, global).1.unwrap_or(1);
            if !uses[handle].is_empty() {
                read.push(BufferSize { group, binding, offset, count });
            }
            offset = offset.saturating_add(count.saturating_mul(4));
        }
    }
    (!read.is_empty()).then_some((offset, read))
}
