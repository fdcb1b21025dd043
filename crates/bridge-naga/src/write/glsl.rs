//! Desktop GLSL 4.50, or 4.60 where that is needed, or GLSL ES, for one entry point.

use ir_core::{Builtin, Diagnostic, EntityRef, Global, Target};
use ir_reflect::{EntryInterface, HostInput, Interface, Requirements, Slot};
use naga::back::glsl::{
    FIRST_INSTANCE_BINDING, Options, PipelineOptions, ReflectionInfo, Version, Writer, WriterFlags,
};
use naga::compact::{KeepUnused, compact};
use naga::valid::{Capabilities, ModuleInfo};
use naga::{AddressSpace, GlobalVariable, Handle, ImageClass, TypeInner};

use super::slots::{Kind, Table, describe};
use super::{Job, analyze, refused};
use crate::error::Result;

pub(super) fn write(
    module: &naga::Module,
    info: &ModuleInfo,
    job: &Job<'_>,
) -> Result<(String, Interface)> {
    let [entry] = &module.entry_points[..] else {
        let names: Vec<&str> =
            module.entry_points.iter().map(|entry| entry.name.as_str()).collect();
        let message = format!("GLSL holds one entry point, and this module has {}", names.len());
        let fault = Diagnostic::error("no-entry-point", message);
        return Err(match names[..] {
            [] => fault,
            _ => fault.with_help(format!("choose one with `--entry`: {}", names.join(", "))),
        });
    };
    // One table for all kinds, so that the stages of a program agree, and Vulkan takes it too.
    let mut table = Table::default();
    for (handle, global) in module.global_variables.iter() {
        let chosen = job.options.slots.get(&Global::new(handle.index())).copied();
        match (global.binding, describe(module, global)) {
            (_, (Kind::Sampler { .. }, _)) | (None, _) => {}
            (Some(at), (_, count)) => table.add(at, count.unwrap_or(1), chosen),
        }
    }
    table.assign("binding", 256, 0)?;
    let bindings = module.global_variables.iter().filter_map(|(_, global)| global.binding);
    let mut writer_flags = WriterFlags::empty();
    // Without this extension, a comparison at level 0 takes zero gradients. naga would give them to
    // a gather too, which has no such form.
    let may_extend = job.options.version.is_none() || gathers_comparisons(module);
    writer_flags.set(WriterFlags::TEXTURE_SHADOW_LOD, may_extend);
    writer_flags.set(WriterFlags::ADJUST_COORDINATE_SPACE, job.options.flip_y);
    let settings = Options {
        version: job.options.version.map_or(Version::Desktop(450), |(major, minor)| {
            let version = 100 * u16::from(major) + 10 * u16::from(minor);
            Version::Embedded { version, is_webgl: version == 300 }
        }),
        writer_flags,
        binding_map: bindings.filter_map(|at| Some((at, table.slot(at)?))).collect(),
        zero_initialize_workgroup_memory: job.zeroes_workgroup_memory,
    };
    let pipeline = PipelineOptions {
        shader_stage: entry.stage,
        entry_point: entry.name.clone(),
        multiview: None,
    };
    // naga asks a version for every type that is declared, and GLSL ES lacks many.
    let (whole, mut compacted) = (module, None);
    if settings.version.is_es() {
        let mut used = whole.clone();
        compact(&mut used, KeepUnused::No);
        compacted = Some((analyze(&used, Target::Glsl, Capabilities::empty())?, used));
    }
    let (info, module) = compacted.as_ref().map_or((info, whole), |(info, used)| (info, used));
    let mut text = String::new();
    let written = Writer::new(&mut text, module, info, &settings, &pipeline, Default::default())
        .and_then(|mut writer| writer.write())
        .map_err(|error| refused(Target::Glsl, &error))?;
    // Only an output can be invariant.
    let text = text.replacen("\ninvariant gl_FragCoord;", "", 1);
    let mut text = with_version_for_draw_parameters(with_sample_masks_as_arrays(text));
    let interface = Interface {
        requirements: requirements(&text),
        entry_points: vec![described(module, &ids(whole, module), &table, written, &text)],
        ..Interface::default()
    };
    table.list("binding", &mut text);
    Ok((text, interface))
}

fn gathers_comparisons(module: &naga::Module) -> bool {
    let entries = module.entry_points.iter().map(|entry| &entry.function);
    let functions = module.functions.iter().map(|(_, function)| function).chain(entries);
    functions.flat_map(|function| function.expressions.iter()).any(|(_, expression)| {
        matches!(
            expression,
            naga::Expression::ImageSample { gather: Some(_), depth_ref: Some(_), .. }
        )
    })
}

/// naga tells the version and the extensions only in the directives that it writes.
fn requirements(text: &str) -> Requirements {
    let after = |start| text.lines().filter_map(move |line| line.strip_prefix(start));
    // `450 core` is 4.50, and `300 es` is 3.00 es.
    let version = |line: &str| format!("{}.{}", &line[..1], line[1..].trim_end_matches(" core"));
    let extensions = after("#extension ").filter_map(|line| line.split(' ').next());
    Requirements {
        version: after("#version ").next().map(version),
        extensions: extensions.map(String::from).collect(),
        ..Requirements::default()
    }
}

/// The IR's handle of each global of `part`, which has some of those of `whole`, in their order.
fn ids(whole: &naga::Module, part: &naga::Module) -> Vec<Global> {
    let mut rest = whole.global_variables.iter();
    let find = |(_, kept): (_, &GlobalVariable)| {
        let key = (&kept.name, kept.binding, describe(part, kept).0);
        let found = rest.find(|(_, it)| (&it.name, it.binding, describe(whole, it).0) == key);
        found.map(|(handle, _)| Global::new(handle.index()))
    };
    part.global_variables.iter().filter_map(find).collect()
}

fn described(
    module: &naga::Module,
    ids: &[Global],
    table: &Table,
    written: ReflectionInfo,
    text: &str,
) -> EntryInterface {
    use ir_reflect::Table::{Image, Sampler, StorageBuffer, Texture, UniformBuffer};
    let mut described = EntryInterface { name: "main".into(), ..EntryInterface::default() };
    let id = |handle: Handle<GlobalVariable>| ids[handle.index()];
    let buffers = written.uniforms.into_iter().map(|(buffer, name)| (buffer, None, name));
    let textures =
        written.texture_mapping.into_iter().map(|(name, it)| (it.texture, it.sampler, name));
    let mut named: Vec<_> = buffers.chain(textures).collect();
    named.sort_unstable();
    for (handle, sampler, name) in named {
        let global = &module.global_variables[handle];
        let Some(index) = global.binding.and_then(|at| table.slot(at)) else { continue };
        let table = match (global.space, &module.types[global.ty].inner) {
            (AddressSpace::Uniform, _) => UniformBuffer,
            (AddressSpace::Storage { .. }, _) => StorageBuffer,
            (_, TypeInner::Image { class: ImageClass::Storage { .. }, .. }) => Image,
            _ => Texture,
        };
        let slot = Slot { table, group: None, index: index.into() };
        described.slots.insert(id(handle), vec![slot]);
        described.names.insert(id(handle), name);
        if let Some(sampler) = sampler {
            described.slots.entry(id(sampler)).or_default().push(Slot { table: Sampler, ..slot });
        }
    }
    if text.contains(&format!("\nuniform uint {FIRST_INSTANCE_BINDING};")) {
        let (name, builtin) = (FIRST_INSTANCE_BINDING.into(), Builtin::BaseInstance);
        described.host_inputs.push(HostInput::BuiltinUniform { name, builtin });
    }
    described.host_inputs.extend(written.immediates_items.into_iter().map(|item| {
        let (name, offset, size) = (item.access_path, item.offset, item.size_bytes);
        HostInput::ImmediateUniform { name, offset, size }
    }));
    described
}

/// The built-in values that tell of the draw call came with 4.60.
fn with_version_for_draw_parameters(text: String) -> String {
    let is_used =
        ["gl_BaseVertex", "gl_BaseInstance", "gl_DrawID"].iter().any(|n| text.contains(n));
    if is_used { text.replacen("#version 450", "#version 460", 1) } else { text }
}

/// naga takes both sample masks for a `uint`, where GLSL has an array of `int`.
fn with_sample_masks_as_arrays(text: String) -> String {
    if !text.contains("gl_SampleMask") {
        return text;
    }
    let mended = |line: &str| match line.split_once(" gl_SampleMask = ") {
        Some((indent, value)) => {
            format!("{indent} gl_SampleMask[0] = int({});\n", value.trim_end_matches([';', '\n']))
        }
        None => ["(", " "].iter().fold(line.to_owned(), |line, before| {
            let name = format!("{before}gl_SampleMaskIn");
            line.replace(&name, &format!("{before}uint(gl_SampleMaskIn[0])"))
        }),
    };
    text.split_inclusive('\n').map(mended).collect()
}
