//! What Reglet's own writers of HLSL and GLSL must get right beyond single operations.

use reglet::{Language, OptLevel, Options, Source, Target};
use reglet_tests::routes;
use reglet_tests::vulkan::Job;

use crate::{Route, at_level, can_run, check_routes, refusal, rir, spirv_by, text, wgsl, words};

const TEXT_ROUTES: [Route; 2] = [Route::Glsl, Route::Hlsl];
const ALL: &[&str] = &["hlsl", "glsl", "vulkan-glsl"];
const OUTPUT: &str = "@group(0) @binding(0) var<storage, read_write> o: array<u32, 4>;";

/// Has the compiler of each route check the output, unoptimised and optimised.
#[track_caller]
fn assert_valid(names: &[&str], source: &Source) {
    let module = source.read().unwrap();
    for route in
        names.iter().map(|name| routes::Route::named(name).unwrap()).filter(|it| it.require())
    {
        for level in [OptLevel::O0, OptLevel::O2] {
            let shader =
                route.write(&module, level).unwrap_or_else(|it| panic!("{}: {it}", route.name));
            shader.check().unwrap_or_else(|it| panic!("{} {it}\n{}", route.name, shader.text()));
        }
    }
}

/// Runs by both text routes, with the output at binding 0 and a uniform buffer at 1.
#[track_caller]
fn check_with_uniform(source: &Source, [output, uniform]: [&[u32]; 2], expected: &[u32]) {
    let bytes = |words: &[u32]| words.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
    for route in TEXT_ROUTES.into_iter().filter(|_| can_run()) {
        for level in [OptLevel::O0, OptLevel::O2] {
            let spirv = spirv_by(route, source, &at_level(level));
            let job = Job::new(&spirv).storage(0, 0, bytes(output)).uniform(0, 1, bytes(uniform));
            let results = job.dispatch("main", [1; 3]).run().unwrap();
            assert_eq!(words(&results[0]), expected, "{route:?} at {level:?}");
        }
    }
    assert_valid(&["hlsl"], source);
}

fn written(source: &Source, target: Target) -> String {
    text(source, target, &Options::default())
}

#[test]
fn a_continue_reaches_its_loop_from_any_switch() {
    let source = wgsl(&format!(
        "{OUTPUT} @compute @workgroup_size(1) fn main() {{
            var i = 0u;
            loop {{
                switch i % 3 {{
                    case 0 {{ switch i {{ default {{ if i > 0 {{ continue; }} }} }} o[0] += 1; }}
                    case 1 {{ continue; }}
                    default {{ o[1] += i; }}
                }}
                o[2] += 1;
                continuing {{ let next = i + 1; o[3] += next; i = next; break if i == 7; }}
            }}
        }}"
    ));
    check_routes(&TEXT_ROUTES, &source, &[&[0; 4]], &[1, 7, 3, 28]);
    assert_valid(ALL, &source);
}

#[test]
fn an_effect_runs_exactly_where_the_source_runs_it() {
    let source = wgsl(&format!(
        "{OUTPUT} var<workgroup> turns: atomic<u32>;
        fn counted() -> bool {{ o[0] += 1; return true; }}
        @compute @workgroup_size(1) fn main() {{
            let is_set = o[3] != 0;
            if is_set && counted() {{ o[1] = 100; }} else if atomicAdd(&turns, 1) == 0 || counted() {{ o[1] = 1; }}
            o[2] = select(5u, u32(counted()), is_set) + u32(is_set & counted());
            for (; atomicLoad(&turns) < 4; atomicAdd(&turns, 1)) {{ if is_set {{ continue; }} o[1] += 10; }}
            let swap = atomicCompareExchangeWeak(&turns, 4, 9);
            o[3] = swap.old_value * 10 + u32(swap.exchanged);
        }}"
    ));
    check_routes(&TEXT_ROUTES, &source, &[&[0; 4]], &[2, 31, 5, 41]);
    assert_valid(ALL, &source);
}

#[test]
fn arrays_and_structs_are_values_everywhere() {
    let source = wgsl(&format!(
        "{OUTPUT} struct Kernel {{ radius: u32, taps: array<array<u32, 2>, 3> }}
        const blurs = array(Kernel(1, array(array(1, 2), array(3, 4), array(5, 6))), Kernel());
        var<private> current = blurs[0];
        var<private> long: array<Kernel, 100>;
        fn taps(k: Kernel) -> array<array<u32, 2>, 3> {{ return k.taps; }}
        @compute @workgroup_size(1) fn main() {{
            let one = o[0];
            long[one] = Kernel(one, array(array(one, 7), array<u32, 2>(), current.taps[2]));
            o = array(taps(long[1])[2][one], long[99 * one].radius, blurs[one - 1].taps[one][0], taps(blurs[one])[0][0]);
        }}"
    ));
    check_routes(&TEXT_ROUTES, &source, &[&[1, 9, 9, 9]], &[6, 0, 3, 0]);
    assert_valid(&["hlsl", "glsl", "glsl-es", "vulkan-glsl"], &source);
}

#[test]
fn a_carried_array_starts_as_zero() {
    let source = wgsl(&format!(
        "{OUTPUT} @compute @workgroup_size(1) fn main() {{
            var pair = array<u32, 2>();
            for (var i = 0u; i < o[0]; i++) {{ pair = array(pair[1] + 1, pair[0]); }}
            o[1] = pair[0] + pair[1];
        }}"
    ));
    assert!(written(&source, Target::Hlsl).contains("uint pair[2] = {0u, 0u};"));
    assert!(written(&source, Target::Glsl).contains("uint pair[2] = uint[2](0u, 0u);"));
}

#[test]
fn an_array_of_one_array_of_matrices_keeps_its_numbers() {
    let source = wgsl(
        "alias Nest = array<array<mat2x2f, 2>, 1>;
        const nest = Nest(array(mat2x2f(1, 2, 3, 4), mat2x2f(5, 6, 7, 8)));
        var<private> own = nest;
        var<private> zero: Nest;
        @group(0) @binding(0) var<storage, read_write> o: array<u32, 3>;
        @compute @workgroup_size(1) fn main() {
            let i = o[0];
            o = array(u32(nest[0][i][1].x), u32(own[0][i][0].y), u32(zero[0][i][1].y));
        }",
    );
    check_routes(&TEXT_ROUTES, &source, &[&[1, 9, 9]], &[7, 6, 0]);
}

#[test]
fn hlsl_assigns_no_struct_to_itself() {
    let source = wgsl(
        "struct Tally { count: u32 }
        var<private> tally: Tally;
        @group(0) @binding(0) var<storage, read_write> o: u32;
        @compute @workgroup_size(1) fn main() { tally.count = o; tally = tally; o = tally.count + 1; }",
    );
    let mut options = reglet::Options::default();
    options.level = reglet::OptLevel::O0;
    let output = reglet::compile(&source, reglet::Target::Hlsl, &options).unwrap();
    let text = String::from_utf8(output.bytes).unwrap();
    assert!(text.contains("tally.count =") && !text.contains("tally = tally"), "{text}");
}

#[test]
fn an_array_of_one_struct_with_a_matrix_does_not_crash_dxc() {
    let source = wgsl(
        "struct Body { turn: mat2x2f, mass: u32 }
        struct Both { bodies: array<Body, 1>, after: u32 }
        @group(0) @binding(0) var<storage, read_write> o: Both;
        fn heavier(all: array<Body, 1>) -> array<Body, 1> { return array(Body(all[0].turn, all[0].mass + 1)); }
        @compute @workgroup_size(1) fn main() {
            let old = o.bodies;
            storageBarrier();
            o.bodies = heavier(array(Body(mat2x2f(), 4)));
            o.after += old[0].mass + u32(old[0].turn[1].x);
        }",
    );
    check_routes(&TEXT_ROUTES, &source, &[&[0, 0, 0, 0, 2, 7, 10, 7]], &[0, 0, 0, 0, 5, 7, 12, 7]);
    assert_valid(&["hlsl"], &source);
}

#[test]
fn an_array_of_one_struct_keeps_its_place_in_a_uniform_buffer() {
    let source = wgsl(&format!(
        "struct Body {{ turn: mat2x4f, mass: u32 }}
        struct All {{ bodies: array<array<Body, 1>, 1>, after: u32 }}
        @group(0) @binding(1) var<uniform> all: All;
        {OUTPUT} fn counted() -> u32 {{ o[2] += 1; return 0; }}
        @compute @workgroup_size(1) fn main() {{
            var own = array(all, all);
            o[0] = own[o[3]].bodies[0][counted()].mass;
            o[1] = all.after;
        }}"
    ));
    let all: Vec<u32> = (100..116).collect();
    check_with_uniform(&source, [&[0, 0, 0, 1], &all], &[108, 112, 1, 1]);
}

#[test]
fn dxc_keeps_the_first_value_of_a_variable_that_is_put_back() {
    let source = wgsl(&format!(
        "struct Tally {{ counts: array<u32, 3>, total: u32 }}
        var<private> tally = Tally(array(1, 2, 3), 6);
        var<private> zeros: array<u32, 3>;
        {OUTPUT} @compute @workgroup_size(1) fn main() {{
            let saved = tally;
            let none = zeros;
            o[0] = saved.counts[1] + none[1];
            tally = saved;
            zeros = none;
            o[1] = saved.total + none[0];
        }}"
    ));
    check_routes(&TEXT_ROUTES, &source, &[&[9; 4]], &[2, 6, 9, 9]);
    assert_valid(&["hlsl"], &source);
}

#[test]
fn dxc_does_not_transpose_a_copy_of_uniform_matrices() {
    let source = wgsl(&format!(
        "@group(0) @binding(1) var<uniform> bones: array<mat4x3f, 2>;
        {OUTPUT} @compute @workgroup_size(1) fn main() {{
            var own = bones;
            let column = o[0];
            if column < 4 {{ o[1] = u32(own[1][column].x); }}
        }}"
    ));
    let bones: Vec<u32> = (0..32).map(|it| (it as f32).to_bits()).collect();
    check_with_uniform(&source, [&[3, 0, 0, 0], &bones], &[3, 28, 0, 0]);
}

#[test]
fn dxc_takes_a_short_loop_that_stores_as_it_leaves() {
    let source = wgsl(&format!(
        "{OUTPUT} @compute @workgroup_size(1) fn main() {{
            for (var left = 2; left > 0; left--) {{
                if o[0] == 0 {{ o[1] = 7; return; }}
                o[2] = o[3];
                o[3] = o[0];
            }}
        }}"
    ));
    assert_valid(&["hlsl"], &source);
}

#[test]
fn dxc_is_not_handed_an_infinite_constant() {
    let source = rir("func @main(%x: f32 location(0)) -> f32 location(0) fragment {
          %0: f32 = log f32(0x7f800000)
          %1: f32 = atanh 1.0f
          %2: f32 = dpdx.any f32(0x7f800000)
          %3: f32 = fma %0, %1, %2
          %4: f32 = min %3, %x
          return %4
        }");
    assert_valid(&["hlsl"], &source);
}

#[test]
fn names_stay_names() {
    let source = wgsl(
        "struct float4 { cbuffer: u32, float4: u32, gl_Position: u32 }
        @group(0) @binding(0) var<storage, read_write> buffer: float4;
        fn rg_div_uint(a: u32, asuint: u32) -> u32 { let gl = a / asuint; return gl; }
        fn texelFetch(a__b: u32, größe: u32) -> u32 { let gl = a__b; let uvec2 = größe; return gl + uvec2; }
        @compute @workgroup_size(1) fn main() {
            buffer = float4(rg_div_uint(buffer.cbuffer, buffer.float4), texelFetch(1, 2), buffer.gl_Position);
        }",
    );
    check_routes(&TEXT_ROUTES, &source, &[&[12, 4, 5]], &[3, 3, 5]);
    assert_valid(ALL, &source);
}

#[test]
fn a_long_copy_is_short_code() {
    let source = wgsl(
        "struct Cell { at: vec3f }
        @group(0) @binding(0) var<storage> a: array<array<Cell, 10000>, 10000>;
        @group(0) @binding(1) var<storage, read_write> b: array<array<Cell, 10000>, 10000>;
        @compute @workgroup_size(1) fn main() { b = a; }",
    );
    for target in [Target::Hlsl, Target::Glsl, Target::VulkanGlsl] {
        assert!(written(&source, target).len() < 2000, "{target}");
    }
    assert_valid(&["hlsl", "glsl", "naga-hlsl", "naga-glsl"], &source);
}

#[test]
fn functions_take_textures_and_samplers() {
    let source = wgsl(
        "@group(0) @binding(0) var near: texture_2d<f32>;
        @group(0) @binding(1) var far: texture_2d<f32>;
        @group(0) @binding(2) var sharp: sampler;
        @group(0) @binding(3) var soft: sampler;
        @group(0) @binding(4) var depths: texture_depth_2d;
        @group(0) @binding(5) var marks: texture_storage_2d<r32float, read_write>;
        fn look(t: texture_2d<f32>, s: sampler, at: vec2f) -> vec4f { return textureSample(t, s, at); }
        fn mark(t: texture_storage_2d<r32float, read_write>, at: vec2u) { textureStore(t, at, textureLoad(t, at) + 1); }
        @fragment fn main(@location(0) at: vec2f) -> @location(0) vec4f {
            mark(marks, vec2u(at));
            return look(near, sharp, at) + look(far, soft, at) * textureLoad(depths, vec2u(at), 0);
        }",
    );
    assert_valid(ALL, &source);
    let mut options = Options::default();
    options.reflect = true;
    let reflection = reglet::compile(&source, Target::Glsl, &options).unwrap().reflection.unwrap();
    let units =
        reflection.entry_points[0].resources.iter().map(|it| (it.slots.len(), it.slots[0].index));
    assert_eq!(units.collect::<Vec<_>>(), [0, 1, 0, 1, 4, 5].map(|unit| (1, unit)));
}

#[test]
fn every_input_and_output_has_its_form() {
    let vertex = wgsl(
        "enable clip_distances;
        struct Out {
            @builtin(clip_distances) clip: array<f32, 5>,
            @location(2) @interpolate(linear, centroid) shade: vec2f,
            @invariant @builtin(position) at: vec4f,
            @location(0) @interpolate(flat, either) layer: i32,
        }
        @vertex fn main(@location(3) at: vec4f, @builtin(vertex_index) v: u32, @builtin(instance_index) i: u32) -> Out {
            if v == i { return Out(); }
            return Out(array(at.x, at.y, at.z, at.w, 1), at.xy, at, i32(v));
        }",
    );
    let fragment = wgsl(
        "enable dual_source_blending;
        struct In { @builtin(front_facing) front: bool, @location(1) @interpolate(perspective, sample) shade: vec4f }
        struct Out {
            @builtin(sample_mask) mask: u32, @builtin(frag_depth) depth: f32,
            @location(0) @blend_src(1) second: vec4f, @location(0) @blend_src(0) first: vec4f,
        }
        @fragment fn main(
            own: In, @invariant @builtin(position) at: vec4f, @builtin(sample_mask) mask: u32, @builtin(sample_index) n: u32,
        ) -> Out { return Out(mask << n, at.z, select(at, own.shade, own.front), at); }",
    );
    assert_valid(ALL, &vertex);
    assert_valid(ALL, &fragment);
    let hlsl = written(&vertex, Target::Hlsl);
    let places =
        ["LOC0", "LOC2", "SV_Position", "SV_ClipDistance1"].map(|it| hlsl.find(it).unwrap());
    assert!(places.is_sorted(), "stages are matched by order:\n{hlsl}");
    assert!(written(&vertex, Target::Glsl).contains("uniform uint naga_vs_first_instance;"));
}

#[test]
fn an_index_less_its_base_is_the_targets_own() {
    let shader = |more: &str| {
        rir(&format!(
            "func @main(%index: i32 builtin(instance_index), %base: i32 builtin(base_instance)) -> vec4<f32> builtin(position) vertex {{
               %own: i32 = sub %index, %base
               %sum: i32 = add %own, {more}
               %x: f32 = convert %sum
               %at: vec4<f32> = construct %x
               return %at
             }}"
        ))
    };
    for (target, from_host) in [(Target::Hlsl, "host_values"), (Target::Glsl, "first_instance")] {
        assert!(!written(&shader("1i"), target).contains(from_host), "{target}");
        assert!(written(&shader("%index"), target).contains(from_host), "{target}");
    }
    assert_valid(&["hlsl", "glsl", "glsl-es", "vulkan-glsl"], &shader("1i"));
}

#[test]
fn precise_reaches_every_operation() {
    let source = rir("precise
        global @m: mat2x2<f32> storage binding(0, 0)
        global @x: f32 storage binding(0, 1)
        func @main() compute(1, 1, 1) {
          %a: f32 = load @x
          %square: f32 = mul %a, %a
          %sum: f32 = add %square, %a
          %old: mat2x2<f32> = load @m
          %new: mat2x2<f32> = mat_mul %old, %sum
          store @m, %new
          return
        }");
    assert_valid(ALL, &source);
    for target in [Target::Hlsl, Target::Glsl, Target::VulkanGlsl] {
        let output = written(&source, target);
        assert!(
            output.contains("precise float square = a * a;")
                && output.contains("precise float sum ="),
            "{output}"
        );
    }
    let mut options = Options::default();
    options.glsl_es_version = Some((3, 1));
    assert!(
        refusal(&source, Target::Glsl, &options).message.contains("GLSL ES 3.10 lacks `precise`")
    );
    options.allow_imprecise = true;
    assert!(!text(&source, Target::Glsl, &options).contains("precise "));
}

#[test]
fn ray_queries_and_binding_arrays_are_valid() {
    let rays = wgsl(&format!(
        "enable wgpu_ray_query; {OUTPUT} @group(0) @binding(1) var scene: acceleration_structure;
        @compute @workgroup_size(1) fn main() {{
            var query: ray_query;
            rayQueryInitialize(&query, scene, RayDesc(o[0], 255, 0.1, 100, vec3f(0), vec3f(0, 1, 0)));
            while rayQueryProceed(&query) {{
                let hit = rayQueryGetCandidateIntersection(&query);
                if hit.front_face {{ rayQueryConfirmIntersection(&query); }}
                else if hit.kind == 3 {{ rayQueryGenerateIntersection(&query, hit.object_to_world[3].x); }}
                else {{ rayQueryTerminate(&query); }}
            }}
            o[1] = rayQueryGetCommittedIntersection(&query).primitive_index;
        }}"
    ));
    let arrays = wgsl(
        "enable wgpu_binding_array;
        struct Tint { color: vec4f }
        struct List { count: atomic<u32>, items: array<Tint> }
        @group(0) @binding(0) var images: binding_array<texture_2d<f32>, 4>;
        @group(1) @binding(0) var filters: binding_array<sampler, 2>;
        @group(1) @binding(2) var plain: sampler;
        @group(2) @binding(0) var<storage, read_write> lists: binding_array<List, 3>;
        @group(3) @binding(0) var<uniform> tints: binding_array<Tint, 3>;
        @fragment fn main(@location(0) at: vec2f, @location(1) @interpolate(flat) n: u32) -> @location(0) vec4f {
            let item = lists[n].items[atomicAdd(&lists[n].count, 1) % arrayLength(&lists[1].items)];
            return textureSample(images[n], filters[n], at) + textureSample(images[1], plain, at) * item.color * tints[n].color;
        }",
    );
    for source in [&rays, &arrays] {
        assert_valid(&["hlsl", "vulkan-glsl"], source);
        assert!(
            refusal(source, Target::Glsl, &Options::default())
                .help
                .unwrap()
                .contains("vulkan-glsl")
        );
    }
    assert!(written(&arrays, Target::Hlsl).contains("[2048] : register(s0, space4)"));
}

#[test]
fn an_external_texture_is_three_planes_in_hlsl() {
    let source = wgsl(
        "@group(0) @binding(0) var video: texture_external;
        @group(0) @binding(1) var soft: sampler;
        fn corner(t: texture_external) -> vec4f { return textureLoad(t, textureDimensions(t) - 1); }
        @fragment fn main(@location(0) at: vec2f) -> @location(0) vec4f {
            return textureSampleBaseClampToEdge(video, soft, at) + corner(video);
        }",
    );
    assert_valid(&["hlsl"], &source);
    let hlsl = written(&source, Target::Hlsl);
    for wanted in ["register(t0)", "register(t0, space3)", "register(t1, space3)", "register(b0)"] {
        assert!(hlsl.contains(wanted), "no {wanted} in\n{hlsl}");
    }
}

#[test]
fn vulkan_glsl_keeps_sets_push_constants_and_overrides() {
    let shader = |size: &str| {
        wgsl(&format!(
            "enable f16;
            @id(5) override width: u32 = 8;
            override gain: f32 = 2;
            override step: i32 = 2;
            override area = max(i32(width * width) / step, 3);
            override square = gain * gain;
            var<workgroup> tile: array<f32, area>;
            var<immediate> tint: vec4f;
            @group(2) @binding(7) var<storage, read_write> o: array<f16>;
            @compute @workgroup_size({size}) fn main(@builtin(local_invocation_index) i: u32) {{
                tile[i] = square;
                workgroupBarrier();
                o[i] = f16(tile[width - i] * tint.x);
            }}"
        ))
    };
    assert_valid(&["vulkan-glsl"], &shader("width"));
    let glsl = written(&shader("width"), Target::VulkanGlsl);
    for wanted in [
        "set = 2, binding = 7",
        "push_constant",
        "local_size_x_id = 5",
        "constant_id = 0) const float gain = 2.0;",
        "tile[area]",
    ] {
        assert!(glsl.contains(wanted), "no {wanted} in\n{glsl}");
    }
    let mut options = Options::default();
    assert_eq!(refusal(&shader("width * 2"), Target::VulkanGlsl, &options).code, "fixed-override");
    options.overrides = vec![("width".into(), 4.0)];
    assert!(text(&shader("width * 2"), Target::VulkanGlsl, &options).contains("local_size_x = 8"));
}

#[test]
fn a_shader_model_beyond_the_usual_is_written_on_request() {
    let glsl = "#version 450
        layout(binding = 0) uniform usampler2D ids;
        layout(location = 0) in vec2 at;
        layout(location = 0) out uvec4 id;
        void main() { id = texture(ids, at); }";
    let source =
        Source::new("ids.frag", Language::Glsl(ir_core::Stage::Fragment), glsl.as_bytes()).unwrap();
    let mut options = Options::default();
    assert!(refusal(&source, Target::Hlsl, &options).message.contains("the shader needs 6.7"));
    options.shader_model = Some((6, 7));
    assert!(text(&source, Target::Hlsl, &options).contains("ids.Sample("));
}
