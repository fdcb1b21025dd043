//! Reglet's own outputs, bound as their reflection says.

use ir_core::{Binding, Diagnostic, Module, OrInternal};
use reglet::reflect::HostInput;
use reglet::{Language, OptLevel, Options, Source};

use super::{Route, Shader, metal};

pub fn write(
    route: &'static Route,
    module: &Module,
    level: OptLevel,
) -> Result<Shader, Diagnostic> {
    let source = Source::new("", Language::Rir, module.to_string().as_bytes())?;
    let mut options = Options::default();
    (options.level, options.reflect) = (level, true);
    options.glsl_es_version = route.glsl_es_version;
    let output = reglet::compile_with(&source, &route.pipeline(level), &options, &mut [])?;
    let reflection = output.reflection.or_internal("a reflection")?;
    let entry = reflection.entry_points.first().or_internal("an entry point")?;
    let slots = entry.resources.iter().filter_map(|resource| {
        let slot = resource.slots.first()?;
        Some((resource.binding?, [slot.group.unwrap_or(0), slot.index]))
    });
    let version = reflection.requirements.version.as_deref().and_then(|version| {
        let (major, minor) = version.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    });
    let sizes = entry.workgroup_size.clone().unwrap_or_default();
    Ok(Shader {
        route,
        code: output.bytes,
        entry: entry.name.clone(),
        stage: entry.stage,
        workgroup_size: sizes.map(|size| size.value.unwrap_or(1)),
        version: version.unwrap_or_default(),
        slots: slots.collect(),
        is_wgpu_only: reflection.requirements.wgpu_only,
        metal: metal_inputs(&entry.host_inputs),
    })
}

fn metal_inputs(inputs: &[HostInput]) -> metal::HostInputs {
    let mut found = metal::HostInputs::default();
    for input in inputs {
        match input {
            HostInput::BufferSizes { slot, size, buffers } => {
                found.sizes_slot = slot.index;
                found.sizes = vec![None; *size as usize / 4];
                for buffer in buffers {
                    let binding = Binding { group: buffer.group, binding: buffer.binding };
                    found.sizes[buffer.offset as usize / 4] = Some(binding);
                }
            }
            HostInput::ThreadgroupMemory { size, .. } => found.threadgroup_memory.push(*size),
            _ => {}
        }
    }
    found
}
