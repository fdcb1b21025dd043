//! HLSL. A group is a register space, and a binding a register.

use ir_core::Target;
use naga::back::hlsl::{
    BindTarget, Error, ExternalTextureBindTarget, Options, PipelineOptions, SamplerIndexBufferKey,
    Writer,
};
use naga::valid::ModuleInfo;

use super::slots::{Kind, describe};
use super::{Job, names, refused};
use crate::error::{Result, unsupported};

const MAX_LISTED_ZEROS: usize = 256;

pub(super) fn write(module: &naga::Module, info: &ModuleInfo, job: &Job) -> Result<String> {
    let mut options = bindings(module, job.spare_group)?;
    options.zero_initialize_workgroup_memory = job.zeroes_workgroup_memory;
    let (mut text, written) = loop {
        let mut text = String::new();
        match Writer::new(&mut text, &options, &PipelineOptions::default())
            .write(module, info, None)
        {
            Ok(written) => break (text, written),
            Err(Error::ShaderModelTooLow(_, needed)) if needed > options.shader_model => {
                options.shader_model = needed;
            }
            Err(error) => return Err(refused(Target::Hlsl, &error)),
        }
    };
    for (entry, name) in module.entry_points.iter().zip(written.entry_point_names) {
        text = names::restore(text, &entry.name, &name.map_err(|e| refused(Target::Hlsl, &e))?);
    }
    let mut resources =
        module.global_variables.iter().map(|(_, global)| (global, describe(module, global).0));
    let has_sampler_array = resources.any(|(global, kind)| {
        matches!(
            (kind, &module.types[global.ty].inner),
            (Kind::Sampler { .. }, naga::TypeInner::BindingArray { .. })
        )
    });
    let text = with_braced_zeros(&with_braced_tables(&text));
    Ok(if has_sampler_array { text } else { without_sampler_heaps(&text) })
}

/// What naga adds to the shader's own resources goes into the spaces after the last group.
fn bindings(module: &naga::Module, spare: u32) -> Result<Options> {
    let bound =
        || module.global_variables.iter().filter_map(|(_, global)| Some((global, global.binding?)));
    if spare > u32::from(u8::MAX) - 3 {
        return Err(unsupported("in HLSL, a group above 251"));
    }
    let at =
        |space: u32, register| BindTarget { space: space as u8, register, ..BindTarget::default() };
    let mut options = Options { fake_missing_bindings: false, ..Options::default() };
    options.immediates_target = Some(at(spare, 0));
    options.sampler_heap_target.standard_samplers = at(spare, 0);
    options.sampler_heap_target.comparison_samplers = at(spare + 1, 0);
    for (global, binding) in bound() {
        let naga::ResourceBinding { group, binding: register } = binding;
        options.binding_map.insert(binding, at(group, register));
        options
            .sampler_buffer_binding_map
            .insert(SamplerIndexBufferKey { group }, at(spare, group));
        if describe(module, global).0 == Kind::ExternalTexture {
            let first = 2 * options.external_texture_binding_map.len() as u32;
            let planes = [at(group, register), at(spare + 2, first), at(spare + 2, first + 1)];
            let target = ExternalTextureBindTarget { planes, params: at(group, register) };
            options.external_texture_binding_map.insert(binding, target);
        }
    }
    Ok(options)
}

/// naga fills a module-level array by calling a function, which glslang takes for recursion.
fn with_braced_tables(text: &str) -> String {
    let mut braced = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        if !line.starts_with("static ") {
            braced.push_str(line);
            continue;
        }
        let mut closers = Vec::new();
        for piece in line.split_inclusive(['(', ')']) {
            let callee = piece.rfind(' ').map_or(0, |space| space + 1);
            if piece.ends_with('(') && piece[callee..].starts_with("Constructarray") {
                closers.push("}");
                braced.extend([&piece[..callee], "{"]);
            } else if let Some(inside) = piece.strip_suffix(')') {
                braced.extend([inside, closers.pop().unwrap_or(")")]);
            } else {
                closers.push(")");
                braced.push_str(piece);
            }
        }
    }
    braced
}

/// naga zeroes an array with a cast, which glslang does not take. Small ones get a list instead.
fn with_braced_zeros(text: &str) -> String {
    let braced = |line: &str| {
        let (start, cast) = line.strip_suffix("])0;\n")?.rsplit_once('(')?;
        let (element, lengths) = cast.split_once('[')?;
        let counts =
            lengths.split("][").map(|count| count.parse().ok()).collect::<Option<Vec<usize>>>()?;
        counts
            .iter()
            .try_fold(1usize, |total, &count| total.checked_mul(count))
            .filter(|&total| total <= MAX_LISTED_ZEROS)?;
        let list = counts.iter().rfold(format!("({element})0"), |part, &count| {
            format!("{{{}}}", vec![part; count].join(", "))
        });
        match start.strip_suffix("return ") {
            Some(indent) => {
                Some(format!("{indent}{element} ret[{lengths}] = {list};\n{indent}return ret;\n"))
            }
            // A list can only be the first value of a declaration, not assigned.
            None => (start
                .trim_start()
                .trim_start_matches("static ")
                .strip_prefix(element)?
                .starts_with(' ')
                && start.ends_with("] = "))
            .then(|| format!("{start}{list};\n")),
        }
    };
    text.split_inclusive('\n').map(|line| braced(line).unwrap_or_else(|| line.to_owned())).collect()
}

/// naga reaches samplers through heaps that only wgpu sets up. Each gets a register instead.
fn without_sampler_heaps(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let is_heap =
            ["SamplerState nagaSamplerHeap[", "SamplerComparisonState nagaComparisonSamplerHeap["]
                .iter()
                .any(|start| line.starts_with(start));
        let is_index_buffer = line.starts_with("StructuredBuffer<uint> nagaGroup");
        match sampler_at_register(line) {
            Some(declaration) => plain.push_str(&declaration),
            None if is_heap || is_index_buffer => {}
            None => plain.push_str(line),
        }
    }
    plain
}

/// From `static const SamplerState s = nagaSamplerHeap[nagaGroup0SamplerIndexArray[1]];`.
fn sampler_at_register(line: &str) -> Option<String> {
    let (declared, lookup) = line.strip_prefix("static const Sampler")?.split_once(" = ")?;
    let (group, rest) = lookup.split_once("Heap[nagaGroup")?.1.split_once("SamplerIndexArray")?;
    let register = rest.split(['[', ']']).nth(1)?;
    Some(format!("Sampler{declared} : register(s{register}, space{group});\n"))
}
