//! `--reflect` and `--bind`. What the reflection says is held against the output itself.

use serde_json::{Value, json};

use crate::Desk;

const LIGHTS: &str = "
struct Light { at: vec3f, power: f32, turn: mat2x2f }
struct Lights { count: u32, all: array<Light> }
override gain: f32 = 2.5;
@id(7) override width: u32 = 8;
@group(0) @binding(0) var<storage, read_write> unused: array<u32>;
@group(0) @binding(2) var<storage> lights: Lights;
@group(1) @binding(0) var<uniform> scale: vec4f;
@group(1) @binding(1) var image: texture_2d<f32>;
@group(1) @binding(2) var smooth_sampler: sampler;
@group(1) @binding(3) var canvas: texture_storage_2d<rgba8unorm, write>;
var<immediate> tint: vec4f;
var<workgroup> tile: array<f32, 5>;
@compute @workgroup_size(width * 2, 2) fn main(@builtin(num_workgroups) n: vec3u) {
    tile[n.y] = lights.all[n.x].power * gain;
    let texel = textureSampleLevel(image, smooth_sampler, vec2f(), 0);
    textureStore(canvas, n.xy, scale * tile[0] + tint + texel);
}
@vertex fn place2(@location(3) at: vec4f, @builtin(instance_index) i: u32) -> @builtin(position) vec4f {
    return at * f32(i);
}";

/// A texture and its sampler at one binding, as Vulkan has them.
const COMBINED: &str = "
global @image: texture<d2, f32> handle binding(0, 1)
global @linear: sampler handle binding(0, 1)
func @main(%at: vec2<f32> location(0)) -> vec4<f32> location(0) fragment {
  %texel: vec4<f32> = texture_sample.auto @image, @linear, %at
  return %texel
}";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("lights.wgsl", LIGHTS);
    desk.write("combined.rir", COMBINED);
    desk
}

/// The reflection, and the output as text.
fn reflect(call: &str) -> (Value, String) {
    let desk = desk();
    let json = desk.run(&format!("compile {call} -o out --reflect -")).bytes();
    (serde_json::from_slice(&json).unwrap(), String::from_utf8_lossy(&desk.read("out")).into())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// The slots of the first entry point's resources, as `table group:index`.
fn slots(reflection: &Value) -> Vec<String> {
    let resources = list(&reflection["entry_points"][0]["resources"]).iter();
    let show = |slot: &Value| {
        let group = slot["group"].as_u64().map_or(String::new(), |group| format!("{group}:"));
        format!("{} {group}{}", slot["table"].as_str().unwrap(), slot["index"])
    };
    resources.flat_map(|resource| list(&resource["slots"])).map(show).collect()
}

#[track_caller]
fn assert_holds(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "`{piece}` is not in:\n{text}");
    }
}

#[test]
fn the_interface_is_the_inputs_on_every_target() {
    let scalar = |name| json!({ "size": 4, "kind": "scalar", "scalar": name });
    let structs = json!([
        { "name": "Light", "members": [
            { "name": "at", "offset": 0, "layout": { "size": 12, "kind": "vector", "scalar": "f32", "lanes": 3 } },
            { "name": "power", "offset": 12, "layout": scalar("f32") },
            { "name": "turn", "offset": 16, "layout": { "size": 16, "kind": "matrix", "scalar": "f32",
                "columns": 2, "rows": 2, "stride": 8, "row_major": false } },
        ] },
        { "name": "Lights", "members": [
            { "name": "count", "offset": 0, "layout": scalar("u32") },
            { "name": "all", "offset": 16, "layout": { "size": 32, "kind": "array", "length": null,
                "stride": 32, "element": { "size": 32, "kind": "struct", "index": 0 } } },
        ] },
    ]);
    for target in ["rir", "spv", "wgsl", "msl", "hlsl", "glsl"] {
        let (found, _) = reflect(&format!("lights.wgsl --entry main --emit {target}"));
        assert_eq!((&found["target"], &found["structs"]), (&json!(target), &structs));
        let main = &found["entry_points"][0];
        let row =
            |it: &Value| json!([it["name"], it["group"], it["binding"], it["kind"], it["access"]]);
        let wanted = json!([
            ["lights", 0, 2, "storage_buffer", "read"],
            ["scale", 1, 0, "uniform_buffer", "read"],
            ["image", 1, 1, "texture", "read"],
            ["smooth_sampler", 1, 2, "sampler", "read"],
            ["canvas", 1, 3, "storage_texture", "write"],
            ["tint", null, null, "immediates", "read"],
        ]);
        assert_eq!(list(&main["resources"]).iter().map(row).collect::<Value>(), wanted);
        assert_eq!(main["resources"][0]["min_size"], 48);
        assert_eq!(main["resources"][4]["format"], "rgba8unorm");
        let sizes: Value =
            list(&main["workgroup_size"]).iter().map(|it| it["value"].clone()).collect();
        assert_eq!(sizes, json!([16, 2, 1]));
    }
    let vertex = &reflect("lights.wgsl --emit spv").0["entry_points"][1];
    let row = |it: &Value| json!([it["type"], it["location"], it["builtin"]]);
    let rows: Value =
        list(&vertex["inputs"]).iter().chain(list(&vertex["outputs"])).map(row).collect();
    let wanted = json!([
        ["vec4<f32>", 3, null],
        ["u32", null, "instance_index"],
        ["vec4<f32>", null, "position"]
    ]);
    assert_eq!(rows, wanted);
}

#[test]
fn overrides_are_as_the_output_has_them() {
    for (target, id, settable) in
        [("spv", json!(0), true), ("wgsl", json!(null), true), ("msl", json!(null), false)]
    {
        let (found, _) = reflect(&format!("lights.wgsl --emit {target} --override width=3"));
        let wanted = json!([
            { "name": "gain", "id": id, "type": "f32", "default": 2.5, "settable": settable },
            { "name": "width", "id": 7, "type": "u32", "default": 3, "settable": settable },
        ]);
        assert_eq!(found["overrides"], wanted);
        let follows = if settable { json!([1]) } else { json!([]) };
        assert_eq!(
            found["entry_points"][0]["workgroup_size"][0],
            json!({ "value": 6, "overrides": follows })
        );
    }
}

#[test]
fn msl_tells_its_names_sizes_and_workgroup_memory() {
    let (found, text) = reflect("lights.wgsl --emit msl");
    let [main, vertex] = list(&found["entry_points"]) else { panic!() };
    assert_eq!([&main["name"], &main["source_name"], &vertex["name"]], ["main_", "main", "place2"]);
    assert_eq!(
        slots(&found),
        ["buffer 2", "buffer 3", "texture 1", "sampler 2", "texture 3", "buffer 5"]
    );
    let wanted = json!([
        { "kind": "buffer_sizes", "slot": { "table": "buffer", "group": null, "index": 4 }, "size": 8,
          "buffers": [{ "group": 0, "binding": 2, "offset": 4, "count": 1 }] },
        { "kind": "threadgroup_memory", "index": 0, "size": 32 },
    ]);
    assert_eq!((&main["host_inputs"], &vertex["host_inputs"]), (&wanted, &json!([])));
    assert_holds(
        &text,
        &[" main_(", "#define place2_ place2\n", "lights [[buffer(2)]]", "scale [[buffer(3)]]"],
    );
    assert_holds(&text, &["image [[texture(1)]]", "[[sampler(2)]]", "canvas [[texture(3)]]"]);
    assert_holds(&text, &["tint [[buffer(5)]]", "_buffer_sizes [[buffer(4)]]", ", threadgroup "]);
    assert_holds(&text, &["uint size0;\n    uint size1;\n}", "_buffer_sizes.size1"]);
}

#[test]
fn hlsl_tells_its_registers_and_built_in_values() {
    let (found, text) = reflect("lights.wgsl --emit hlsl");
    assert_eq!(slots(&found), ["t 0:2", "b 1:0", "t 1:1", "s 1:2", "u 1:3", "b 2:0"]);
    assert_holds(&text, &["lights : register(t2)", "scale : register(b0, space1)", "(t1, space1)"]);
    assert_holds(&text, &["(s2, space1)", "canvas : register(u3, space1)", "(b0, space2)"]);
    assert_holds(&text, &["host_values : register(b1, space2)"]);
    let wanted = json!([{ "kind": "builtin_values", "slot": { "table": "b", "group": 2, "index": 1 }, "size": 32,
        "values": [{ "builtin": "num_workgroups", "offset": 0 }, { "builtin": "base_vertex", "offset": 12 },
                   { "builtin": "base_instance", "offset": 16 }] }]);
    list(&found["entry_points"]).iter().for_each(|entry| assert_eq!(entry["host_inputs"], wanted));
    assert_eq!(reflect("a.wgsl --emit hlsl").0["entry_points"][0]["host_inputs"], json!([]));
}

#[test]
fn glsl_tells_its_units_and_uniforms() {
    let (found, text) = reflect("lights.wgsl --emit glsl --entry main");
    let wanted = ["storage_buffer 2", "uniform_buffer 3", "texture 4", "sampler 4", "image 5"];
    assert_eq!(slots(&found), wanted);
    let main = &found["entry_points"][0];
    for resource in list(&main["resources"]).iter().filter(|it| it["output_name"].is_string()) {
        let line =
            text.lines().find(|line| line.contains(resource["output_name"].as_str().unwrap()));
        assert_holds(line.unwrap(), &[&format!("binding = {}", resource["slots"][0]["index"])]);
    }
    let uniform = &main["host_inputs"][0];
    assert_eq!((&uniform["kind"], &uniform["size"]), (&json!("immediate_uniform"), &json!(16)));
    assert_holds(&text, &[&format!("uniform vec4 {};", uniform["name"].as_str().unwrap())]);

    let (found, text) = reflect("lights.wgsl --emit glsl --entry place2");
    let (vertex, uniform) =
        (&found["entry_points"][0], &found["entry_points"][0]["host_inputs"][0]);
    assert_eq!([&vertex["name"], &uniform["builtin"]], ["main", "base_instance"]);
    assert_holds(&text, &[&format!("uniform uint {};", uniform["name"].as_str().unwrap())]);
}

#[test]
fn a_moved_sampler_keeps_the_binding_that_the_host_knows() {
    for (call, wanted, warns) in [
        ("spv", ["binding 0:1", "binding 0:1"], false),
        ("wgsl", ["binding 0:1", "binding 0:2"], true),
        ("wgsl --bind 0:1=3:0", ["binding 3:0", "binding 0:2"], true),
        ("wgsl --bind 0:1=3:0,sampler:0:1=3:1", ["binding 3:0", "binding 3:1"], false),
        ("spv --bind 0:1=3:0", ["binding 3:0", "binding 3:0"], false),
        ("msl --bind 0:1=9", ["texture 9", "sampler 9"], false),
        ("hlsl --bind 0:1=0:5,sampler:0:1=0:0", ["t 0:5", "s 0:0"], false),
    ] {
        let ran = desk().run(&format!("compile combined.rir --reflect - --emit {call}"));
        assert_eq!(ran.stderr.contains("sampler-moved"), warns, "{call}");
        let found: Value = serde_json::from_slice(&ran.bytes()).unwrap();
        assert_eq!(slots(&found), wanted, "{call}");
        assert_eq!(found["entry_points"][0]["resources"][1]["binding"], 1);
    }
}

#[test]
fn requirements_follow_what_the_shader_uses() {
    let desk = desk();
    desk.write(
        "half.wgsl",
        "enable f16; enable subgroups;
        @group(0) @binding(0) var<storage, read_write> x: f32;
        @compute @workgroup_size(1) fn main() { x = f32(subgroupAdd(f16(x))); }",
    );
    let needs = |input: &str, target: &str| {
        let json =
            desk.run(&format!("compile {input} --emit {target} --entry main --reflect -")).bytes();
        serde_json::from_slice::<Value>(&json).unwrap()["requirements"].take()
    };
    assert_eq!(needs("a.wgsl", "spv")["features"], json!(["Shader"]));
    assert_holds(
        &needs("half.wgsl", "spv").to_string(),
        &["1.3", "Float16", "GroupNonUniformArithmetic"],
    );
    assert_eq!(needs("half.wgsl", "wgsl")["features"], json!(["f16", "subgroups"]));
    assert_eq!(needs("half.wgsl", "msl")["features"], json!(["subgroup", "shader_float16"]));
    let versions =
        [("a.wgsl", "hlsl"), ("half.wgsl", "hlsl"), ("a.wgsl", "msl"), ("a.wgsl", "glsl")];
    assert_eq!(
        versions.map(|(it, target)| needs(it, target)["version"].take()),
        ["5.1", "6.2", "2.4", "4.50"]
    );
}

#[test]
fn a_subgroup_size_is_told_or_refused() {
    let desk = desk();
    desk.write(
        "wide.wgsl",
        "enable subgroups, subgroup_size_control;
        @compute @workgroup_size(64) @subgroup_size(32) fn main() {}",
    );
    for target in ["spv", "wgsl"] {
        let json = desk.run(&format!("compile wide.wgsl --emit {target} --reflect -")).bytes();
        let found: Value = serde_json::from_slice(&json).unwrap();
        assert_eq!(found["entry_points"][0]["subgroup_size"]["value"], 32);
    }
    for target in ["msl", "hlsl", "glsl"] {
        desk.run(&format!("compile wide.wgsl --emit {target}")).assert_ends(1, &["subgroup size"]);
    }
}

#[test]
fn reflecting_changes_no_output() {
    let desk = desk();
    for target in ["spv", "wgsl", "msl", "hlsl", "glsl"] {
        let call = format!("compile lights.wgsl --entry main --emit {target}");
        assert_eq!(desk.run(&format!("{call} --reflect r.json")).bytes(), desk.run(&call).bytes());
    }
    desk.run("compile a.wgsl --reflect - -o -").assert_ends(2, &["standard output"]);
    desk.run("compile a.wgsl --reflect a.wgsl").assert_ends(1, &["would overwrite the input"]);
}

#[test]
fn a_map_moves_resources_and_the_rest_make_room() {
    let (found, text) = reflect(
        "lights.wgsl --emit msl --bind 0:2=30,1:3=1,immediates=0,9:9=4 --bind buffer-sizes=1",
    );
    assert_eq!(
        slots(&found),
        ["buffer 30", "buffer 2", "texture 2", "sampler 2", "texture 1", "buffer 0"]
    );
    assert_holds(&text, &["lights [[buffer(30)]]", "scale [[buffer(2)]]", "image [[texture(2)]]"]);
    assert_holds(&text, &["canvas [[texture(1)]]", "tint [[buffer(0)]]", "_sizes [[buffer(1)]]"]);

    let map = "0:2=0:1,1:0=0:0,1:1=0:0,1:2=0:0,1:3=0:1,immediates=0:1,builtin-values=0:2";
    let (found, text) = reflect(&format!("lights.wgsl --emit hlsl --bind {map}"));
    assert_eq!(slots(&found), ["t 0:1", "b 0:0", "t 0:0", "s 0:0", "u 0:1", "b 0:1"]);
    assert_holds(&text, &["lights : register(t1)", "scale : register(b0)", "image : register(t0)"]);
    assert_holds(
        &text,
        &["(s0, space0)", "canvas : register(u1)", "(b1)", "host_values : register(b2)"],
    );

    let (found, text) =
        reflect("lights.wgsl --emit glsl --entry main --bind 0:2=0,1:0=0,1:1=0,1:3=0");
    assert_eq!(
        slots(&found),
        ["storage_buffer 0", "uniform_buffer 0", "texture 0", "sampler 0", "image 0"]
    );
    assert_eq!(text.matches("binding = 0").count(), 4);

    let desk = desk();
    desk.run("compile lights.wgsl --bind 0:2=1:0,1:0=0:2 -g -o swapped.spv").bytes();
    let text = desk.run("compile swapped.spv --emit wgsl").text();
    assert_holds(
        &text,
        &["@group(1) @binding(0) var<storage", "@group(0) @binding(2) var<uniform"],
    );
}

#[test]
fn a_map_that_cannot_be_followed_is_refused() {
    for (call, status, message) in [
        ("spv --bind 0:2=1:0", 1, "`lights` (0:2) and `scale` (1:0) would both be at binding 1:0"),
        ("spv --bind 1:2=1:1", 1, "would both be at binding 1:1"),
        ("msl --bind 0:2=3,1:0=3", 1, "would both be at buffer 3"),
        ("msl --bind 0:2=3,buffer-sizes=3", 1, "would both be at buffer 3"),
        ("hlsl --bind 0:2=1:1", 1, "would both be at t 1:1"),
        ("msl --bind 0:2=31", 1, "only 31 buffer slots"),
        ("msl --bind 1:1=4294967295", 1, "only 128 texture slots"),
        ("hlsl --bind immediates=256:0", 1, "a group above 251"),
        ("msl --bind 0:2=1:1", 1, "a single number"),
        ("spv --bind 0:2=1", 1, "GROUP:INDEX"),
        ("spv --bind lights=0:1", 2, "GROUP:BINDING"),
        ("spv --bind 0:2=0:1 --plan p.json", 2, "--plan"),
    ] {
        desk().run(&format!("compile lights.wgsl --emit {call}")).assert_ends(status, &[message]);
    }
}
