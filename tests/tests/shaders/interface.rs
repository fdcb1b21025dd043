//! What the host sees: entry points, bindings and coordinates.

use reglet::{OptLevel, Options, Target};
use reglet_tests::spirv_tools;

use crate::{at_level, bytes, has_tools, instructions, refusal, text, wgsl};

const SHADER: &str = "
    @group(0) @binding(2) var<uniform> scale: vec4f;
    @group(1) @binding(0) var<storage> unread: array<f32>;
    @group(1) @binding(1) var image: texture_2d<f32>;
    @group(1) @binding(4) var smoothly: sampler;
    @vertex fn place2(@location(0) at: vec4f) -> @builtin(position) vec4f { return at * scale; }
    @fragment fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f {
        _ = &unread;
        return textureSample(image, smoothly, at.xy) * scale;
    }";

fn only(entry: &str) -> Options {
    let mut options = Options::default();
    options.entry = Some(entry.into());
    options
}

#[test]
fn entry_points_keep_their_names() {
    let spirv = bytes(&wgsl(SHADER), Target::Spirv, &Options::default());
    let name = |operands: &Vec<u32>| {
        let letters = operands[2..].iter().flat_map(|word| word.to_le_bytes());
        letters.take_while(|&letter| letter != 0).map(char::from).collect::<String>()
    };
    assert_eq!(
        instructions(&spirv, spirv::Op::EntryPoint).iter().map(name).collect::<Vec<_>>(),
        ["place2", "shade"]
    );
    for target in [Target::Wgsl, Target::Hlsl] {
        let output = text(&wgsl(SHADER), target, &Options::default());
        assert!(output.contains(" place2(") && output.contains(" shade("), "{output}");
    }
    let msl = text(&wgsl(SHADER), Target::Msl, &Options::default());
    assert!(msl.starts_with("#define place2_ place2\n") && msl.contains(" place2_("), "{msl}");
    assert!(msl.contains(" shade("), "{msl}");
}

#[test]
fn a_reserved_name_is_not_restored() {
    let output = text(
        &wgsl("@compute @workgroup_size(1) fn float3() {}"),
        Target::Hlsl,
        &Options::default(),
    );
    assert!(output.contains("void float3_("), "{output}");
}

#[test]
fn msl_numbers_the_slots_and_lists_them() {
    let msl = text(&wgsl(SHADER), Target::Msl, &only("shade"));
    for part in [
        "scale [[buffer(2)]]",
        "unread [[buffer(3)]]",
        "image [[texture(1)]]",
        "smoothly [[sampler(4)]]",
        "// @group(1) @binding(0): buffer 3",
    ] {
        assert!(msl.contains(part), "no {part} in {msl}");
    }
}

#[test]
fn hlsl_has_a_register_for_each_binding() {
    let hlsl = text(&wgsl(SHADER), Target::Hlsl, &Options::default());
    for part in [
        "scale : register(b2)",
        "image : register(t1, space1)",
        "SamplerState smoothly : register(s4, space1);",
    ] {
        assert!(hlsl.contains(part), "no {part} in {hlsl}");
    }
    assert!(!hlsl.contains("Heap") && !hlsl.contains("IndexArray"), "{hlsl}");
    if has_tools() {
        spirv_tools::glslang_hlsl(&hlsl, "frag", "shade").unwrap();
    }
}

#[test]
fn glsl_stages_agree_on_bindings() {
    let fault = refusal(&wgsl(SHADER), Target::Glsl, &Options::default());
    assert!(fault.help.unwrap().contains("place2, shade"));
    for (entry, stage) in [("place2", "vert"), ("shade", "frag")] {
        let glsl = text(&wgsl(SHADER), Target::Glsl, &only(entry));
        assert!(glsl.contains("layout(std140, binding = 2)"), "{glsl}");
        assert!(glsl.contains("// @group(1) @binding(1): binding 4"), "{glsl}");
        if has_tools() {
            spirv_tools::glslang(&glsl, stage, "vulkan1.1").unwrap();
        }
    }
}

#[test]
fn y_is_flipped_only_when_asked() {
    for flip_y in [false, true] {
        let mut options = only("place2");
        options.flip_y = flip_y;
        let spirv = bytes(&wgsl(SHADER), Target::Spirv, &options);
        assert_eq!(instructions(&spirv, spirv::Op::FNegate).len(), usize::from(flip_y));
        assert_eq!(text(&wgsl(SHADER), Target::Glsl, &options).contains("-gl_Position.y"), flip_y);
    }
}

/// wgpu derives a pipeline's layout from these.
#[test]
fn resources_that_are_only_named_stay_used() {
    let source = naga::front::wgsl::parse_str(
        "
        @group(0) @binding(0) var<storage> pointed_at: array<u32>;
        @group(0) @binding(1) var named: texture_2d<f32>;
        @group(0) @binding(2) var<uniform> in_dead_code: u32;
        @group(0) @binding(3) var<uniform> unused: u32;
        var<immediate> pushed: u32;
        @compute @workgroup_size(1) fn main() {
            _ = &pointed_at; _ = named; _ = pushed;
            return;
            _ = in_dead_code;
        }",
    )
    .unwrap();
    for level in [OptLevel::O0, OptLevel::O2] {
        let module = reglet::compile_naga(&source, &at_level(level)).unwrap();
        let mut validator =
            naga::valid::Validator::new(Default::default(), naga::valid::Capabilities::all());
        let info = validator.validate(&module).unwrap();
        let used = module
            .global_variables
            .iter()
            .filter(|&(handle, _)| !info.get_entry_point(0)[handle].is_empty());
        let names: Vec<_> = used.filter_map(|(_, global)| global.name.as_deref()).collect();
        assert_eq!(names, ["pointed_at", "named", "in_dead_code", "pushed"], "{level:?}");
    }
}
