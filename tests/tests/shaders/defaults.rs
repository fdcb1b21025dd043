//! Under default settings, what a shader's language promises survives, or the shader is refused.

use reglet::{Language, Options, Pipeline, Source, Target, naga};
use reglet_tests::spirv_tools;

use crate::{
    ALL_ROUTES, Route, can_run, check_routes, has_tools, refusal, text, valid_spirv, wgsl,
};

const BUFFERS: &str = "@group(0) @binding(0) var<storage> input: array<u32, 4>;
    @group(0) @binding(1) var<storage, read_write> output: array<u32, 4>;";

fn compute(declarations: &str, body: &str) -> Source {
    wgsl(&format!("{BUFFERS} {declarations} @compute @workgroup_size(1) fn main() {{ {body} }}"))
}

fn by_glslang(stage: &str, text: &str) -> Source {
    let spirv = spirv_tools::glslang(&format!("#version 460\n{text}"), stage, "vulkan1.1");
    Source::new("test.spv", Language::Spirv, &spirv.unwrap()).unwrap()
}

fn assembly(source: &Source) -> String {
    spirv_tools::disassemble(&valid_spirv(source, &Options::default())).unwrap()
}

fn written(source: &Source, target: Target) -> String {
    text(source, target, &Options::default())
}

#[test]
fn a_stray_index_in_wgsl_stays_in_its_variable() {
    let source = compute("", "var a = array(1u, 2u); a[input[0]] = 9u; output[input[0]] = a[1];");
    let routes = [Route::Direct, Route::Glsl, Route::Hlsl];
    check_routes(&routes, &source, &[&[1 << 30, 0, 0, 0], &[0; 4]], &[0, 0, 0, 9]);
    assert!(written(&source, Target::Msl).contains("min("));
    assert!(!written(&source, Target::Wgsl).contains("min("), "a browser checks by itself");
}

#[test]
fn built_in_functions_are_whole_as_operands() {
    let source = compute(
        "",
        "output[0] = pack4xU8(vec4(input[0], 2, 3, 4)) * 2u;
         output[1] = u32(100.0 / atanh(f32(input[0]) / 2.0));
         output[2] = u32(unpack2x16snorm(input[1]).x == -1.0 && unpack4x8snorm(input[1]).y == -1.0);
         output[3] = abs(input[2]) + u32(32.0 * smoothstep(f32(input[3]), 0.0, f32(input[0])));",
    );
    let buffers: [&[u32]; 2] = [&[1, 0x8000, 0xf000_0000, 4], &[0; 4]];
    check_routes(&ALL_ROUTES, &source, &buffers, &[0x0806_0402, 182, 1, 0xf000_0000 + 27]);
}

#[test]
fn all_invocations_zero_workgroup_memory_and_only_for_wgsl() {
    if !can_run() {
        return;
    }
    let source = wgsl(&format!(
        "{BUFFERS} var<workgroup> tile: array<array<u32, 33>, 3>;
         @compute @workgroup_size(2, 2) fn main(@builtin(local_invocation_id) id: vec3u) {{
             tile[id.y][32] += id.x * 5u;
             workgroupBarrier();
             output[id.y * 2 + id.x] = tile[2][input[0]] + 1;
         }}"
    ));
    check_routes(&ALL_ROUTES, &source, &[&[32; 4], &[7; 4]], &[1; 4]);
    assert!(!assembly(&source).contains("OpConstantNull"));
    let glsl = "shared uint tile[64]; layout(binding = 0) buffer B { uint n; };
        void main() { tile[n] = 1u; n = tile[3]; }";
    assert!(!assembly(&by_glslang("comp", glsl)).contains("Barrier"));
    assert!(!written(&by_glslang("comp", glsl), Target::Msl).contains("barrier"));
}

#[test]
fn level_zero_is_stated() {
    if !has_tools() {
        return;
    }
    let source = by_glslang(
        "frag",
        "layout(binding = 0) uniform sampler2D picture; layout(binding = 1) uniform sampler2DShadow map;
         layout(location = 0) in vec3 at; layout(location = 0) out vec4 colour;
         void main() { colour = textureLod(picture, at.xy, 0.0) * textureLod(map, at, 0.0); }",
    );
    assert_eq!(written(&source, Target::Msl).matches("level(0.0)").count(), 2);
    let hlsl = written(&source, Target::Hlsl);
    assert!(hlsl.contains(".SampleLevel(") && hlsl.contains(".SampleCmpLevelZero("), "{hlsl}");
}

#[test]
fn hlsl_takes_what_direct3d_lacks_from_the_host() {
    let source = wgsl(&format!(
        "{BUFFERS} struct Ids {{ @builtin(num_workgroups) all: vec3u, @builtin(workgroup_id) own: vec3u }}
         @compute @workgroup_size(1) fn main(ids: Ids) {{ output[0] = ids.all.y - ids.own.y; }}
         @vertex fn place(@builtin(vertex_index) v: u32, @builtin(instance_index) i: u32)
             -> @builtin(position) vec4f {{ return vec4f(f32(v), f32(i), 0, 1); }}"
    ));
    let hlsl = written(&source, Target::Hlsl);
    for wanted in ["register(b1, space1)", ".num_workgroups", ".base_vertex", ".base_instance"] {
        assert!(hlsl.contains(wanted), "no {wanted} in\n{hlsl}");
    }
}

#[test]
fn precision_is_kept_refused_or_dropped_on_request() {
    if !has_tools() {
        return;
    }
    let mut imprecise = Options::default();
    imprecise.allow_imprecise = true;
    for (qualifier, decoration) in [("precise", "NoContraction"), ("invariant", "Invariant")] {
        let source = by_glslang(
            "vert",
            &format!(
                "layout(location = 0) in vec4 p; layout(location = 0) {qualifier} out vec4 o;
                 void main() {{ o = p * p + p; gl_Position = p; }}"
            ),
        );
        assert!(assembly(&source).contains(decoration));
        for target in [Target::Hlsl, Target::Glsl] {
            let output = written(&source, target);
            assert!(output.contains("precise ") || output.contains("invariant "), "{output}");
        }
        for target in [Target::Wgsl, Target::Msl] {
            let help = refusal(&source, target, &Options::default()).help.unwrap();
            assert!(help.contains("--allow-imprecise"), "{help}");
            assert!(reglet::compile(&source, target, &imprecise).is_ok());
        }
    }
}

#[test]
fn a_fence_keeps_its_scope() {
    if !has_tools() {
        return;
    }
    let with = |fence: &str| {
        let start = "layout(binding = 0) coherent buffer B { uint data; uint flag; };";
        by_glslang("comp", &format!("{start} void main() {{ data = 1u; {fence} flag = 1u; }}"))
    };
    let (wide, narrow) =
        (with("memoryBarrierBuffer(); barrier();"), with("groupMemoryBarrier(); barrier();"));
    assert!(assembly(&wide).contains("OpMemoryBarrier %uint_1 "));
    assert!(assembly(&narrow).contains("OpMemoryBarrier %uint_2 "));
    assert!(written(&wide, Target::Hlsl).contains("DeviceMemoryBarrier()"));
    for target in [Target::Wgsl, Target::Msl] {
        assert!(refusal(&wide, target, &Options::default()).message.contains("between workgroups"));
    }
    assert!(written(&narrow, Target::Wgsl).contains("storageBarrier()"));
}

#[test]
fn spirv_input_keeps_its_sample_rate_and_depth() {
    if !has_tools() {
        return;
    }
    let flat = "layout(location = 0) flat sample in float c; void main() { gl_FragDepth = c; }";
    for glsl in [flat, "void main() { gl_SampleID; gl_FragDepth = gl_FragCoord.x; }"] {
        let spirv = assembly(&by_glslang("frag", glsl));
        assert!(spirv.contains("BuiltIn SampleId") && !spirv.contains("Clamp"), "{spirv}");
    }
}

#[test]
fn wgsl_input_gets_its_clamps_and_coherence() {
    if !has_tools() {
        return;
    }
    let fragment = wgsl(
        "@group(0) @binding(0) var t: texture_2d<f32>; @group(0) @binding(1) var s: sampler;
         @fragment fn main(@location(0) v: vec3f) -> @builtin(frag_depth) f32 {
             return textureSampleBias(t, s, v.xy, v.z).x;
         }",
    );
    assert_eq!(assembly(&fragment).matches("FClamp").count(), 2);
    assert!(written(&fragment, Target::Hlsl).contains("15.99"));
    assert!(!written(&fragment, Target::Wgsl).contains("clamp"));
    let ordered = compute("", "output[0] = input[0]; storageBarrier(); output[1] = output[2];");
    assert_eq!(assembly(&ordered).matches("Coherent").count(), 1);
    assert!(written(&ordered, Target::Glsl).contains("coherent"));
}

#[test]
fn spirv_past_a_limit_of_the_format_is_refused() {
    let list =
        |count, item: fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(",");
    let members = list(16_384, |n| format!("m{n}: u32"));
    let labels = list(16_384, |n| format!("{n}u"));
    let params = list(256, |n| format!("%p{n}: u32"));
    let main = "func @main() compute(1, 1, 1) {\n return\n}";
    let rir = |text: &str| crate::rir(&format!("{text}\n{main}"));
    let switch = format!("switch %n case {} {{}} case default {{}}", labels.replace('u', ""));
    for (source, cause) in [
        (
            rir(&format!("struct $S {{ {members}\n}}\nglobal @s: $S storage binding(0, 0)")),
            "16384 members",
        ),
        (rir(&format!("func @f(%n: u32) {{\n {switch}\n return\n}}")), "16384 labels"),
        (rir(&format!("func @f({params}) {{\n return\n}}")), "256 parameters"),
        (wgsl("fn twice(x: f32) -> f32 { return x + x; }"), "needs an entry point"),
    ] {
        let message =
            refusal(&source, Target::Spirv, &crate::at_level(reglet::OptLevel::O0)).message;
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_naga_module_defers_discards() {
    let source = naga::front::wgsl::parse_str(
        "@fragment fn main(@location(0) x: f32) -> @location(0) f32 {
             if x < 0.0 { discard; }
             return dpdx(x);
         }",
    );
    let module = reglet::compile_naga(&source.unwrap(), &Options::default()).unwrap();
    let function = &module.entry_points[0].function;
    let is_slope = |it: &naga::Expression| matches!(it, naga::Expression::Derivative { .. });
    let first =
        |is_wanted: &dyn Fn(&naga::Statement) -> bool| function.body.iter().position(is_wanted);
    let slope = first(
        &|it| matches!(it, naga::Statement::Emit(range) if range.clone().any(|e| is_slope(&function.expressions[e]))),
    );
    let kill = first(
        &|it| matches!(it, naga::Statement::If { accept, .. } if matches!(accept[..], [naga::Statement::Kill])),
    );
    assert!(slope.unwrap() < kill.unwrap());
}

#[test]
fn a_naga_module_comes_with_its_warnings() {
    struct Warns;
    impl reglet::Pass for Warns {
        fn name(&self) -> &'static str {
            "warns"
        }
        fn summary(&self) -> &'static str {
            "has warned"
        }
        fn run(
            &self,
            _: &mut reglet::Module,
            context: &mut reglet::ir::PassContext,
        ) -> Result<reglet::ir::Changed, reglet::Diagnostic> {
            context.notes.push(reglet::Diagnostic::warning("mine", "take care"));
            Ok(reglet::ir::Changed::No)
        }
    }
    let source = naga::front::wgsl::parse_str("@compute @workgroup_size(1) fn main() {}").unwrap();
    let pipeline = Pipeline::standard(Target::Naga, reglet::OptLevel::O2).then(&Warns);
    let output = reglet::compile_naga_reporting(&source, &pipeline, &Options::default(), &mut []);
    assert!(output.unwrap().notes.iter().any(|note| note.code == "mine"));
}
