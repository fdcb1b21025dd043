//! HLSL. A group is a register space, and a binding a register.

use ir_core::{EntityRef, Target};
use ir_reflect::{EntryInterface, HostInput, Interface, Place, Slot, Table};
use naga::back::hlsl::{
    BindTarget, ExternalTextureBindTarget, Options, PipelineOptions, SamplerIndexBufferKey, Writer,
};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{AddressSpace, ImageClass, StorageAccess, TypeInner};

use super::slots::{Kind, describe};
use super::{Job, names, refused, used, versions};
use crate::error::{Result, unsupported};
use crate::export::described_host_values;

const MAX_LISTED_ZEROS: usize = 256;

pub(super) fn write(
    module: &mut naga::Module,
    info: &ModuleInfo,
    job: &Job<'_>,
) -> Result<(String, Interface)> {
    let host_values = module.global_variables.iter_mut().nth(job.own_globals);
    if let Some(((_, buffer), Place { group, index })) = host_values.zip(job.options.host_buffer) {
        let group = group.unwrap_or(job.spare_group);
        buffer.binding = Some(naga::ResourceBinding { group, binding: index });
    }
    let module = &*module;
    let mut options = bindings(module, job)?;
    options.shader_model = versions::shader_model(job.version);
    options.force_loop_bounding = job.guards_loops;
    options.restrict_indexing = !job.options.trusts_indices;
    options.zero_initialize_workgroup_memory = job.zeroes_workgroup_memory;
    let mut text = String::new();
    let written = Writer::new(&mut text, &options, &PipelineOptions::default())
        .write(module, info, None)
        .map_err(|error| refused(Target::Hlsl, &error))?;
    let mut resources =
        module.global_variables.iter().map(|(_, global)| (global, describe(module, global).0));
    let has_sampler_array = resources.any(|(global, kind)| {
        matches!(
            (kind, &module.types[global.ty].inner),
            (Kind::Sampler { .. }, naga::TypeInner::BindingArray { .. })
        )
    });
    let mut interface = Interface::default();
    for (index, name) in written.entry_point_names.into_iter().enumerate() {
        let uses = info.get_entry_point(index);
        let mut described = registers(module, uses, job, &options, has_sampler_array);
        let name = name.map_err(|e| refused(Target::Hlsl, &e))?;
        described.name = names::restore(&mut text, &module.entry_points[index].name, &name);
        interface.entry_points.push(described);
    }
    let text = with_braced_zeros(&with_braced_tables(&text));
    Ok((if has_sampler_array { text } else { without_sampler_heaps(&text) }, interface))
}

/// The registers that naga's writer gives an entry point's resources under these options.
fn registers(
    module: &naga::Module,
    uses: &FunctionInfo,
    job: &Job<'_>,
    options: &Options,
    has_heaps: bool,
) -> EntryInterface {
    let slot =
        |table, at: BindTarget| Slot { table, group: Some(at.space.into()), index: at.register };
    let mut described = EntryInterface::default();
    for (id, global) in used(module, uses) {
        let target = match global.space {
            AddressSpace::Immediate => options.immediates_target,
            _ => global.binding.and_then(|at| options.binding_map.get(&at).copied()),
        };
        let Some(target) = target else { continue };
        let frame = global.binding.and_then(|at| options.external_texture_binding_map.get(&at));
        let slots = match (describe(module, global).0, frame) {
            _ if id.index() >= job.own_globals => {
                described.host_inputs.push(described_host_values(slot(Table::B, target)));
                continue;
            }
            (Kind::ExternalTexture, Some(frame)) => {
                let planes = frame.planes.iter().map(|&plane| slot(Table::T, plane));
                planes.chain([slot(Table::B, frame.params)]).collect()
            }
            (Kind::Sampler { comparison }, _) if has_heaps => {
                let (heaps, group) = (&options.sampler_heap_target, target.space.into());
                let heap =
                    if comparison { heaps.comparison_samplers } else { heaps.standard_samplers };
                let indices = options.sampler_buffer_binding_map[&SamplerIndexBufferKey { group }];
                for needed in [
                    HostInput::SamplerHeap { slot: slot(Table::S, heap), comparison },
                    HostInput::SamplerIndices { slot: slot(Table::T, indices), group },
                ] {
                    if !described.host_inputs.contains(&needed) {
                        described.host_inputs.push(needed);
                    }
                }
                vec![slot(Table::SamplerIndex, target)]
            }
            _ => vec![slot(register_class(module, global), target)],
        };
        described.slots.insert(id, slots);
    }
    described
}

fn register_class(module: &naga::Module, global: &naga::GlobalVariable) -> Table {
    let held = match module.types[global.ty].inner {
        TypeInner::BindingArray { base, .. } => base,
        _ => global.ty,
    };
    match (global.space, &module.types[held].inner) {
        (AddressSpace::Uniform | AddressSpace::Immediate, _) => Table::B,
        (AddressSpace::Storage { access }, _) if access.contains(StorageAccess::STORE) => Table::U,
        (_, TypeInner::Image { class: ImageClass::Storage { .. }, .. }) => Table::U,
        (_, TypeInner::Sampler { .. }) => Table::S,
        _ => Table::T,
    }
}

/// What naga adds to the shader's own resources goes into the spaces after the last group.
fn bindings(module: &naga::Module, job: &Job<'_>) -> Result<Options> {
    let spare = job.spare_group;
    let bound =
        || module.global_variables.iter().filter_map(|(_, global)| Some((global, global.binding?)));
    let immediates = job.options.immediates.unwrap_or(Place { group: None, index: 0 });
    let chosen = [immediates.group, job.options.host_buffer.and_then(|place| place.group)];
    if spare > u32::from(u8::MAX) - 3 || chosen.into_iter().flatten().any(|group| group > 251) {
        return Err(unsupported("in HLSL, a group above 251"));
    }
    let at =
        |space: u32, register| BindTarget { space: space as u8, register, ..BindTarget::default() };
    let mut options = Options { fake_missing_bindings: false, ..Options::default() };
    options.immediates_target = Some(at(immediates.group.unwrap_or(spare), immediates.index));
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
