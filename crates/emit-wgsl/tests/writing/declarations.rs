//! Layouts, names, the interface, and what only wgpu takes.

use pretty_assertions::assert_eq;

use crate::{output, parse, read, refusal, rewritten, survives, written};

#[test]
fn the_interface_is_kept() {
    survives(
        "\
struct Varyings {
    @builtin(position) @invariant at: vec4f,
    @location(0) @interpolate(flat) id: u32,
    @location(1) @interpolate(linear, centroid) uv: vec2f,
}

@id(7) override width: u32 = 8u;
override scale: f32;

@group(0) @binding(0) var<uniform> unread: f32;
@group(0) @binding(1) var image: texture_depth_2d_array;
@group(1) @binding(0) var shadow: sampler_comparison;
var<workgroup> tile: array<atomic<u32>, (width * 2u)>;

@fragment
fn shade(v: Varyings) -> @location(0) f32 {
    return textureSampleCompare(image, shadow, v.uv, v.id, scale, vec2i(1i, -1i));
}

@compute @workgroup_size(width, 2)
fn count() {
    _ = image;
    _ = &unread;
    atomicAdd(&tile[0], 1u);
}
",
    );
}

#[test]
fn gaps_become_sizes() {
    let text = rewritten(
        "struct Inner { a: u32, @align(32) b: vec2f }
         struct Outer { a: u32, inner: array<Inner, 2>, b: vec3f, c: f32 }
         @group(0) @binding(0) var<storage> data: Outer;",
    );
    let expected = "\
struct Inner {
    @size(32) a: u32,
    @size(32) b: vec2f,
}

struct Outer {
    @size(32) a: u32,
    inner: array<Inner, 2>,
    b: vec3f,
    @size(20) c: f32,
}
";
    assert!(text.starts_with(expected), "{text}");
}

#[test]
fn what_wgsl_cannot_declare_is_refused_by_name() {
    let with_members = |members| {
        format!(
            "struct $S size(32) align(4) {{\n{members}\n}}\nglobal @g: $S storage binding(0, 0)"
        )
    };
    let global = |rest| format!("global @g: {rest} binding(0, 0)");
    let vertex = |io| {
        format!(
            "func @main(%0: {io}) -> vec4<f32> builtin(position) vertex {{\nreturn vec4<f32>()\n}}"
        )
    };
    let twins = "global @a: u32 storage binding(0, 1)\nglobal @b: f32 storage binding(0, 1)
                 func @main() compute(1, 1, 1) {\nkeep @a\nkeep @b\nreturn\n}";
    for (rir, expected) in [
        (
            global("array<f32, 4, stride 16> storage"),
            "an array stride of 16 for elements that take 4 bytes",
        ),
        (with_members("a: u32 offset(4)"), "a first member (`a`) at offset 4"),
        (
            with_members("a: u32 offset(0)\nb: vec2<u32> offset(4)"),
            "offset 4 after member `a`, where it needs a multiple of 8",
        ),
        (global("atomic<u32> storage read"), "an atomic in a buffer that is only read"),
        (
            global("texture<d1, f32, arrayed> handle"),
            "a texture of the kind `texture_1d_array<f32>`",
        ),
        (
            global("texture<cube, r32float, write> handle"),
            "a texture of the kind `texture_storage_cube<r32float, write>`",
        ),
        (vertex("u32 builtin(base_vertex)"), "the built-in value BaseVertex"),
        (vertex("mat2x2<f32> location(3)"), "a mat2x2<f32> at location 3"),
        ("func @main() vertex {\nreturn\n}".into(), "a vertex shader that gives no position"),
        (twins.into(), "an entry point with two resources at group 0, binding 1"),
    ] {
        assert_eq!(refusal(&rir), expected);
    }
}

#[test]
fn names_change_only_where_they_must() {
    let text = written(
        r#"override @step: f32
           func @loop(%distance: f32, %min: f32, %"a\"*/": f32, %"__2": f32, %distance.1: f32, %"größe": f32) -> f32 {
             %0: f32 = min %distance, @step
             return %0
           }"#,
    );
    let expected = "\
fn loop_(distance: f32, min_: f32, a___: f32, _2: f32, distance_1: f32, größe: f32) -> f32 {
    return min(distance, step);
}
";
    assert!(text.ends_with(expected), "{text}");
}

#[test]
fn a_name_that_the_host_must_spell_differently_is_warned_of() {
    let output = output(&parse("func @filter() compute(1, 1, 1) {\nreturn\n}"));
    assert_eq!(output.warnings[0].message, "the entry point `filter` is named `filter_` in WGSL");
}

#[test]
fn each_construct_that_only_wgpu_takes_is_named_once() {
    let buffer = "@group(0) @binding(0) var<storage, read_write> b";
    let nest = format!("fn f(x: bool) {{ {} discard; {} }}", "if x {".repeat(63), "}".repeat(63));
    for (source, construct) in [
        ("fn f(a: u64, b: i64) {}".into(), "64-bit integers"),
        ("enable wgpu_f64; fn f(a: f64) {}".into(), "`f64`"),
        ("enable wgpu_int16; fn f(a: i16) {}".into(), "16-bit integers"),
        (format!("@coherent {buffer}: u32;"), "`@coherent`"),
        (format!("{buffer}: atomic<f32>;"), "`atomic<f32>`"),
        (
            "enable wgpu_binding_array; @group(0) @binding(0) var s: binding_array<sampler, 2>;"
                .into(),
            "a `binding_array`",
        ),
        ("enable wgpu_ray_query; fn f() { var query: ray_query; }".into(), "ray queries"),
        (
            "@fragment fn f(@builtin(view_index) view: u32) {}".into(),
            "the built-in value `view_index`",
        ),
        ("@fragment @early_depth_test(force) fn f() {}".into(), "`@early_depth_test`"),
        (
            "@group(0) @binding(0) var t: texture_storage_2d<r32uint, atomic>;".into(),
            "atomic textures",
        ),
        (
            format!("{buffer}: vec4f; @vertex fn f() -> @builtin(position) vec4f {{ return b; }}"),
            "a writable buffer or texture in a vertex shader",
        ),
        (nest, "statements that nest or chain more than 127 deep"),
    ] {
        let warnings = emit_wgsl::emit(&read(&source)).unwrap().warnings;
        let messages: Vec<_> = warnings.iter().map(|warning| &warning.message).collect();
        assert_eq!(messages, [&format!("only wgpu takes {construct}: browsers refuse this WGSL")]);
    }
}

#[test]
fn each_entry_point_keeps_its_depth_mode() {
    let entry = |mode| {
        format!(
            "\n@fragment\nfn {mode}() -> @builtin(frag_depth, {mode}) f32 {{\n    return 1.0f;\n}}\n"
        )
    };
    survives(&format!("requires fragment_depth;\n{}{}", entry("less"), entry("greater")));
}

#[test]
fn a_number_beyond_i32_in_an_attribute_is_unsigned() {
    survives("@group(0) @binding(4294967295u) var<uniform> last: u32;\n");
}
