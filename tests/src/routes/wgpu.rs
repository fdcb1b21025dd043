//! A `naga::Module` through naga's writers, with the options that `wgpu-hal` gives them.

use std::error::Error;

use ir_core::{Binding, Diagnostic, Module, OrInternal, Stage, Target};
use naga::back::pipeline_constants::process_overrides;
use naga::back::{glsl, hlsl, msl, spv};
use naga::proc::BoundsCheckPolicies;
use naga::proc::BoundsCheckPolicy::{ReadZeroSkipWrite, Restrict, Unchecked};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, ResourceBinding, StorageAccess, TypeInner};
use reglet::OptLevel;

use super::{Fault, Language, Route, Shader};
use crate::fuzz::guarded;

const CHECKED: BoundsCheckPolicies = BoundsCheckPolicies {
    index: Restrict,
    buffer: Restrict,
    image_load: Restrict,
    binding_array: Unchecked,
};

/// After the shader's own buffers.
const SIZES_SLOT: u8 = 30;
/// After the shader's own registers, which are all in space 0.
const SPARE_SPACE: u8 = 1;

type Written = Result<(), Box<dyn Error>>;

pub fn write(
    route: &'static Route,
    module: &Module,
    level: OptLevel,
) -> Result<Shader, Diagnostic> {
    let mut module = module.clone();
    route.pipeline(level).run(&mut module)?;
    ir_validate::validate_for_target(&module, Target::Naga)?;
    let entry = module.funcs.values().find_map(|function| function.entry.as_ref());
    let stage: Stage = entry.or_internal("an entry point")?.stage;
    let exported = bridge_naga::export(&module, Target::Naga)?;
    // wgpu validates the module, and names what a device lacks or what naga cannot say.
    let refused = |error: &dyn Error| Diagnostic::error("unsupported", with_causes(error));
    let info = validate(&exported, capabilities(route.language)).map_err(|e| refused(&*e))?;
    let chosen = exported.entry_points.first().map(|entry| (entry.stage, &*entry.name));
    let (module, info) = process_overrides(&exported, &info, chosen, &Default::default())
        .map_err(|error| Diagnostic::error("internal", with_causes(&error)))?;
    let bindings =
        resources(&module).map(|(at, _)| Binding { group: at.group, binding: at.binding });
    let mut shader = Shader {
        route,
        code: Vec::new(),
        entry: module.entry_points[0].name.clone(),
        stage,
        workgroup_size: module.entry_points[0].workgroup_size,
        version: (0, 0),
        slots: bindings.zip(0..).map(|(binding, slot)| (binding, [0, slot])).collect(),
        is_wgpu_only: false,
        metal: Default::default(),
    };
    let writer = match route.language {
        Language::Glsl => write_glsl,
        Language::Hlsl => write_hlsl,
        Language::Msl => write_msl,
        _ => write_spirv,
    };
    writer(&module, &info, &mut shader).map_err(|error| refused(&*error))?;
    Ok(shader)
}

/// Runs a step of naga's, which may panic.
fn in_naga<T>(step: impl FnOnce() -> Result<T, Box<dyn Error>>) -> Result<T, String> {
    let done = guarded("naga", step).map_err(|panic| format!("naga panics: {}", panic.message))?;
    done.map_err(|error| format!("naga: {}", with_causes(&*error)))
}

pub fn read_wgsl(text: &str) -> Result<(naga::Module, ModuleInfo), String> {
    in_naga(|| {
        let module = naga::front::wgsl::parse_str(text)?;
        validate(&module, Capabilities::all()).map(|info| (module, info))
    })
}

/// What wgpu makes of WGSL for Vulkan.
pub fn spirv_of_wgsl(text: &str) -> Result<Vec<u8>, Fault> {
    // naga has subgroups, and refuses the directive that browsers need for them.
    let (module, info) =
        read_wgsl(&text.replace("enable subgroups;", "")).map_err(Fault::Stopped)?;
    let (module, info) = match process_overrides(&module, &info, None, &Default::default()) {
        Err(error) if with_causes(&error).contains("before it was introduced into the scope") => {
            return Err(Fault::OfRunner("naga breaks a part of a constant as it sets overrides"));
        }
        set => set.map_err(|error| Fault::Stopped(with_causes(&error)))?,
    };
    let options = spv::Options { fake_missing_bindings: true, ..spirv_options() };
    in_naga(|| spirv(&module, &info, &options)).map_err(Fault::Stopped)
}

fn with_causes(error: &dyn Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.fold(error.to_string(), |said, cause| format!("{said}: {cause}"))
}

fn validate(module: &naga::Module, has: Capabilities) -> Result<ModuleInfo, Box<dyn Error>> {
    Ok(Validator::new(ValidationFlags::all(), has).validate(module)?)
}

/// What the writer takes, less what wgpu offers on no device of that back end.
fn capabilities(language: Language) -> Capabilities {
    use Capabilities as Can;
    let numbers = Can::SHADER_FLOAT16 | Can::SHADER_INT16 | Can::SHADER_INT64 | Can::FLOAT64;
    match language {
        Language::Glsl => glsl::supported_capabilities() - numbers - Can::SUBGROUP,
        Language::Hlsl => hlsl::supported_capabilities() - Can::FLOAT64,
        Language::Msl => msl::supported_capabilities() - Can::SHADER_INT64_ATOMIC_ALL_OPS,
        _ => spv::supported_capabilities(),
    }
}

/// In the order of their slots, which are numbered from zero.
fn resources(
    module: &naga::Module,
) -> impl Iterator<Item = (ResourceBinding, &naga::GlobalVariable)> {
    module.global_variables.iter().filter_map(|(_, global)| Some((global.binding?, global)))
}

fn spirv_options() -> spv::Options<'static> {
    spv::Options {
        lang_version: (1, 6),
        flags: spv::WriterFlags::LABEL_VARYINGS | spv::WriterFlags::FORCE_POINT_SIZE,
        fake_missing_bindings: false,
        bounds_check_policies: CHECKED,
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
        ..Default::default()
    }
}

fn spirv(
    module: &naga::Module,
    info: &ModuleInfo,
    options: &spv::Options<'_>,
) -> Result<Vec<u8>, Box<dyn Error>> {
    let words = spv::write_vec(module, info, options, None)?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn write_spirv(module: &naga::Module, info: &ModuleInfo, shader: &mut Shader) -> Written {
    let mut options = spirv_options();
    for ((at, _), binding) in resources(module).zip(0..) {
        let slot = spv::BindingInfo { binding, ..Default::default() };
        options.binding_map.insert(at, slot);
    }
    shader.code = spirv(module, info, &options)?;
    Ok(())
}

fn write_glsl(module: &naga::Module, info: &ModuleInfo, shader: &mut Shader) -> Written {
    let options = glsl::Options {
        version: glsl::Version::Desktop(450),
        writer_flags: glsl::WriterFlags::ADJUST_COORDINATE_SPACE
            | glsl::WriterFlags::TEXTURE_SHADOW_LOD
            | glsl::WriterFlags::FORCE_POINT_SIZE,
        binding_map: resources(module).map(|(at, _)| at).zip(0..).collect(),
        zero_initialize_workgroup_memory: true,
    };
    let pipeline = glsl::PipelineOptions {
        shader_stage: module.entry_points[0].stage,
        entry_point: std::mem::replace(&mut shader.entry, "main".into()),
        multiview: None,
    };
    let policies = BoundsCheckPolicies { image_load: ReadZeroSkipWrite, ..Default::default() };
    let mut text = String::new();
    glsl::Writer::new(&mut text, module, info, &options, &pipeline, policies)?.write()?;
    shader.code = text.into_bytes();
    Ok(())
}

fn write_hlsl(module: &naga::Module, info: &ModuleInfo, shader: &mut Shader) -> Written {
    let at = |space, register| hlsl::BindTarget { space, register, ..Default::default() };
    let mut options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_7,
        fake_missing_bindings: false,
        ..Default::default()
    };
    options.sampler_heap_target.standard_samplers = at(SPARE_SPACE, 0);
    options.sampler_heap_target.comparison_samplers = at(SPARE_SPACE + 1, 0);
    for ((binding, _), register) in resources(module).zip(0..) {
        options.binding_map.insert(binding, at(0, register));
        let (group, first) = (binding.group, 16 + 4 * register);
        let indices = hlsl::SamplerIndexBufferKey { group };
        options.sampler_buffer_binding_map.insert(indices, at(SPARE_SPACE, group));
        let planes = [0, 1, 2].map(|plane| at(SPARE_SPACE, first + plane));
        let frame = hlsl::ExternalTextureBindTarget { planes, params: at(SPARE_SPACE, first) };
        options.external_texture_binding_map.insert(binding, frame);
    }
    let (mut text, pipeline) = (String::new(), hlsl::PipelineOptions::default());
    let written = hlsl::Writer::new(&mut text, &options, &pipeline).write(module, info, None)?;
    shader.entry = written.entry_point_names[0].clone()?;
    (shader.code, shader.version) = (text.into_bytes(), (6, 7));
    Ok(())
}

fn write_msl(module: &naga::Module, info: &ModuleInfo, shader: &mut Shader) -> Written {
    let mut slots =
        msl::EntryPointResources { sizes_buffer: Some(SIZES_SLOT), ..Default::default() };
    for ((at, global), slot) in resources(module).zip(0..) {
        let (ty, planes) = (&module.types[global.ty].inner, [0, 1, 2].map(|it| 64 + 3 * slot + it));
        let target = msl::BindTarget {
            buffer: Some(slot),
            texture: Some(slot),
            sampler: Some(msl::BindSamplerTarget::Resource(slot)),
            external_texture: matches!(
                ty,
                TypeInner::Image { class: naga::ImageClass::External, .. }
            )
            .then_some(msl::BindExternalTextureTarget { planes, params: slot }),
            mutable: global.space.access().contains(StorageAccess::STORE),
        };
        slots.resources.insert(at, target);
        if ty.needs_host_buffer_byte_size(&module.types) {
            shader.metal.sizes.push(Some(Binding { group: at.group, binding: at.binding }));
        }
    }
    shader.metal.sizes_slot = SIZES_SLOT.into();
    for (handle, global) in module.global_variables.iter() {
        if global.space == AddressSpace::WorkGroup && !info.get_entry_point(0)[handle].is_empty() {
            let size = module.types[global.ty].inner.size(module.to_ctx());
            shader.metal.threadgroup_memory.push(size.next_multiple_of(16));
        }
    }
    let options = msl::Options {
        lang_version: (3, 2),
        per_entry_point_map: [(shader.entry.clone(), slots)].into(),
        fake_missing_bindings: false,
        bounds_check_policies: CHECKED,
        ..Default::default()
    };
    let (text, written) = msl::write_string(module, info, &options, &Default::default())?;
    shader.entry = written.entry_point_names[0].clone()?;
    (shader.code, shader.version) = (text.into_bytes(), options.lang_version);
    Ok(())
}
