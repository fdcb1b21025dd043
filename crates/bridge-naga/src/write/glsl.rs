//! Desktop GLSL 4.50, or 4.60 where that is needed, for one entry point.

use ir_core::{Diagnostic, Target};
use naga::back::glsl::{Options, PipelineOptions, Version, Writer, WriterFlags};
use naga::valid::ModuleInfo;

use super::slots::{Kind, Table, describe};
use super::{Job, refused};
use crate::error::Result;

pub(super) fn write(module: &naga::Module, info: &ModuleInfo, job: &Job) -> Result<String> {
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
    for (_, global) in module.global_variables.iter() {
        match (global.binding, describe(module, global)) {
            (_, (Kind::Sampler { .. }, _)) | (None, _) => {}
            (Some(at), (_, count)) => table.add(at, count.unwrap_or(1)),
        }
    }
    table.assign("binding", 256)?;
    let bindings = module.global_variables.iter().filter_map(|(_, global)| global.binding);
    let mut writer_flags = WriterFlags::TEXTURE_SHADOW_LOD;
    writer_flags.set(WriterFlags::ADJUST_COORDINATE_SPACE, job.flip_y);
    let settings = Options {
        version: Version::Desktop(450),
        writer_flags,
        binding_map: bindings.filter_map(|at| Some((at, table.slot(at)?))).collect(),
        zero_initialize_workgroup_memory: job.zeroes_workgroup_memory,
    };
    let pipeline = PipelineOptions {
        shader_stage: entry.stage,
        entry_point: entry.name.clone(),
        multiview: None,
    };
    let mut text = String::new();
    Writer::new(&mut text, module, info, &settings, &pipeline, Default::default())
        .and_then(|mut writer| writer.write())
        .map_err(|error| refused(Target::Glsl, &error))?;
    // Only an output can be invariant.
    let text = text.replacen("\ninvariant gl_FragCoord;", "", 1);
    let mut text = with_version_for_draw_parameters(with_sample_masks_as_arrays(text));
    table.list("binding", &mut text);
    Ok(text)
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
