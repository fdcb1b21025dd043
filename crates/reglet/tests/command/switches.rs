//! `--guard`, `--no-guard` and the versions of outputs.

use crate::Desk;

const EDGES: &str = "
@group(0) @binding(0) var<storage, read_write> n: array<u32, 8>;
@group(0) @binding(1) var<storage, read_write> x: array<f32, 3>;
@group(0) @binding(2) var image: texture_2d<f32>;
@group(0) @binding(3) var linear: sampler;
var<workgroup> tile: array<u32, 4>;
@compute @workgroup_size(1) fn main() {
    while n[0] != 1 { n[0] = n[n[1]] / n[2] + (n[3] << n[4]) + u32(x[0]) + tile[1]; }
    x[0] = clamp(x[0], x[1], x[2]);
}
@fragment fn deep(@location(0) at: vec3f) -> @builtin(frag_depth) f32 {
    return textureSampleBias(image, linear, at.xy, at.z).x;
}";

const GUARDS: [&str; 9] = [
    "bounds",
    "workgroup-zeroing",
    "depth-clamp",
    "bias-clamp",
    "loops",
    "division",
    "shifts",
    "conversions",
    "builtins",
];

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("edges.wgsl", EDGES);
    desk
}

#[test]
fn each_guard_of_spirv_goes_alone_and_comes_back() {
    let desk = desk();
    let compile = |flags: &str| desk.run(&format!("compile edges.wgsl --emit spv {flags}")).bytes();
    let (guarded, bare) = (compile(""), compile("--no-guard all"));
    assert_eq!(compile("--guard all"), guarded);
    assert_eq!(compile(&format!("--no-guard {}", GUARDS.join(","))), bare);
    for guard in GUARDS {
        assert!(compile(&format!("--no-guard {guard}")).len() < guarded.len(), "{guard}");
        assert!(compile(&format!("--guard {guard} --no-guard all")).len() > bare.len(), "{guard}");
    }
    assert_eq!(compile("--no-guard bounds --bounds restrict"), guarded);

    desk.write("bare.spv", &bare);
    let again = |flags: &str| desk.run(&format!("compile bare.spv --emit spv {flags}")).bytes();
    for guard in GUARDS {
        assert!(again(&format!("--guard {guard}")).len() > again("").len(), "{guard}");
    }
}

#[test]
fn guards_go_from_text_too() {
    let desk = desk();
    for (target, guard, code) in [
        ("msl", "loops", "loop_bound"),
        ("msl", "division", "naga_div"),
        ("msl", "bounds", ", 7u)"),
        ("hlsl", "loops", "loop_bound"),
        ("hlsl", "bounds", ", 7u)"),
        ("glsl", "division", "== 0u"),
        ("glsl", "shifts", "& 31u"),
        ("glsl", "conversions", "uint(clamp("),
        ("glsl", "builtins", "min(max("),
    ] {
        let call = format!("compile edges.wgsl --entry main --emit {target}");
        assert!(desk.run(&call).text().contains(code), "{target}: {guard}");
        let text = desk.run(&format!("{call} --no-guard {guard}")).text();
        assert!(!text.contains(code), "{guard} is in:\n{text}");
    }
}

#[test]
fn a_guard_is_on_or_off() {
    desk().run("compile edges.wgsl --guard loops --no-guard loops").assert_ends(2, &["both"]);
    desk().run("compile edges.wgsl --no-guard loop").assert_ends(2, &["loops"]);
}

#[test]
fn spirv_has_the_version_asked_for() {
    let desk = desk();
    for minor in 0..=6 {
        let spirv = desk.run(&format!("compile edges.wgsl --emit spv --spirv-version 1.{minor}"));
        assert_eq!(spirv.bytes()[4..8], [0, minor, 1, 0]);
    }
    desk.run("compile edges.wgsl --emit spv --spirv-version 1.7").assert_ends(2, &["1.6"]);
}

#[test]
fn an_id_sets_every_override_that_has_it() {
    let desk = Desk::new();
    desk.write("shared.rir", "override @a: u32 id(3) = 1u\noverride @b: u32 id(3) shared = 2u");
    assert_eq!(desk.run("compile shared.rir --override 3=9").text().matches("= 9u").count(), 2);
}

/// A desk with a shader that adds one statement, and perhaps declarations, to a plain one.
fn desk_with(declarations: &str, statement: &str) -> Desk {
    let desk = Desk::new();
    desk.write(
        "it.wgsl",
        format!(
            "{declarations}
        @group(0) @binding(0) var image: texture_2d<f32>;
        @group(0) @binding(1) var linear: sampler;
        @fragment fn main(@location(0) at: vec2f) -> @location(0) vec4f {{
            var x = textureSample(image, linear, at);
            {statement}
            return x;
        }}"
        ),
    );
    desk
}

#[test]
fn msl_and_hlsl_have_the_version_asked_for_or_the_lowest_that_will_do() {
    let header = |desk: &Desk, flags: &str| {
        let text = desk.run(&format!("compile it.wgsl --emit msl {flags}")).text();
        text.lines().next().unwrap().to_owned()
    };
    let plain = desk_with("", "");
    assert_eq!(header(&plain, ""), "// language: metal2.4");
    assert_eq!(header(&plain, "--msl-version 2.3"), "// language: metal2.3");
    let coherent =
        desk_with("@group(1) @binding(0) @coherent var<storage, read_write> n: f32;", "n = x.x;");
    assert_eq!(header(&coherent, ""), "// language: metal3.2");
    assert_eq!(header(&coherent, "--msl-version 4.0"), "// language: metal4.0");
    let message = "MSL 3.1 lacks `memory_decoration_coherent`: the shader needs 3.2";
    coherent.run("compile it.wgsl --emit msl --msl-version 3.1").assert_ends(1, &[message]);

    let half = desk_with("enable f16;", "x.x = f32(f16(x.y) * 3);");
    let message = "shader model 6.0 lacks `shader_float16`: the shader needs 6.2";
    half.run("compile it.wgsl --emit hlsl --shader-model 6.0").assert_ends(1, &[message]);
    let json = half.run("compile it.wgsl --emit hlsl --shader-model 6.6 --reflect -").text();
    assert!(json.contains(r#""version": "6.6""#));
}

#[test]
fn what_a_version_of_glsl_es_lacks_is_refused_by_name() {
    let canvas = |access| {
        format!("@group(1) @binding(0) var canvas: texture_storage_2d<rgba8unorm, {access}>;")
    };
    let store = "textureStore(canvas, vec2u(), x);";
    for (declarations, statement, version, lacked) in [
        ("", "x.x = f32(countOneBits(u32(x.y)));", "3.00", "`count_ones`"),
        ("", "x += textureGather(0, image, linear, at);", "3.00", "gather"),
        ("@group(1) @binding(0) var<storage> n: f32;", "x *= n;", "3.00", "storage buffers"),
        (&canvas("write"), store, "3.00", "storage textures"),
        (&canvas("read_write"), store, "3.20", "`rgba8unorm` that are both read and written"),
        ("", "x = dpdxFine(x);", "3.20", "`dpdx.fine`"),
        ("", "x += textureLoad(image, vec2u(at), u32(x.x));", "3.20", "number of levels"),
    ] {
        let desk = desk_with(declarations, statement);
        let call = |flags: &str| desk.run(&format!("compile it.wgsl --emit glsl {flags}"));
        call(&format!("--glsl-es {version}"))
            .assert_ends(1, &[&format!("GLSL ES {version} lacks"), lacked, "it.wgsl:"]);
        call(if version == "3.00" { "--glsl-es 3.10" } else { "" }).bytes();
    }
    let json =
        desk_with("", "").run("compile it.wgsl --emit glsl --glsl-es 3.00 --reflect -").text();
    assert!(json.contains(r#""version": "3.00 es""#));

    // What the entry point does not use asks nothing of the version, and shifts no slot.
    let call = "compile it.wgsl --emit glsl --glsl-es 3.00 --reflect -";
    assert_eq!(desk_with(&canvas("write"), "").run(call).text(), json);
}
