//! Subgroups, atomics, textures, ray queries and binding arrays.

use reglet::{OptLevel, Options, Target};

use crate::{
    ALL_ROUTES, Route, at_level, check_routes, has_tools, instructions, refusal, text, valid_spirv,
    wgsl,
};

/// Four invocations fit in one subgroup on every device.
#[test]
fn subgroup_operations_combine_the_invocations() {
    let shader = wgsl("
        enable subgroups;
        @group(0) @binding(0) var<storage, read_write> out: array<u32, 14>;
        @compute @workgroup_size(4) fn main(@builtin(subgroup_invocation_id) lane: u32) {
            let mine = out[lane];
            let seen = array(
                subgroupAdd(mine), subgroupExclusiveAdd(mine), subgroupInclusiveMul(mine),
                u32(subgroupMin(-i32(mine)) + 100), u32(subgroupMax(f32(mine))), subgroupXor(mine),
                subgroupBallot(mine > 3).x, u32(subgroupAll(mine > 2)) + 2 * u32(subgroupAny(mine > 5)),
                subgroupBroadcast(mine, 3), subgroupBroadcastFirst(mine), subgroupShuffle(mine, 3 - lane),
                subgroupShuffleXor(mine, 1), subgroupShuffleUp(mine, 2), quadSwapY(mine),
            );
            workgroupBarrier();
            if lane == 2 { out = seen; }
        }");
    let before = [2, 3, 5, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    let expected = [17, 5, 30, 93, 7, 3, 0b1100, 2, 7, 2, 3, 7, 2, 2];
    check_routes(&[Route::Direct, Route::Naga], &shader, &[&before], &expected);
    let again = wgsl(&text(&shader, Target::Wgsl, &Options::default()));
    check_routes(&[Route::Direct], &again, &[&before], &expected);
    for (target, call) in
        [(Target::Msl, "simd_sum"), (Target::Hlsl, "WaveActiveSum"), (Target::Glsl, "subgroupAdd")]
    {
        assert!(text(&shader, target, &Options::default()).contains(call), "{target}");
    }
}

#[test]
fn workgroup_memory_starts_as_zero_and_trades_structs_with_buffers() {
    let shader = wgsl(
        "
        struct Pair { low: u32, high: array<u32, 2> }
        struct Out { pair: Pair, count: atomic<u32>, swapped: u32 }
        @group(0) @binding(0) var<storage, read_write> out: Out;
        var<workgroup> pair: Pair;
        var<workgroup> count: atomic<u32>;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) index: u32) {
            atomicAdd(&count, index);
            if index == 3 { pair = out.pair; pair.high[1] += pair.low; }
            let seen = workgroupUniformLoad(&pair);
            if index == 5 {
                out.pair = seen;
                let swap = atomicCompareExchangeWeak(&out.count, 4, atomicLoad(&count));
                out.swapped = swap.old_value * 10 + u32(swap.exchanged);
            }
        }",
    );
    check_routes(&ALL_ROUTES[..4], &shader, &[&[1, 2, 3, 4, 5]], &[1, 2, 4, 28, 41]);
}

/// Checks that SPIR-V is valid, and that WGSL has `expected` and gives valid SPIR-V in its turn.
#[track_caller]
fn check_round_trip(source: &str, expected: &[&str]) {
    for level in [OptLevel::O0, OptLevel::O2] {
        let written = text(&wgsl(source), Target::Wgsl, &at_level(level));
        expected.iter().for_each(|part| assert!(written.contains(part), "no {part} in {written}"));
        if has_tools() {
            valid_spirv(&wgsl(source), &at_level(level));
            valid_spirv(&wgsl(&written), &at_level(level));
        }
    }
}

#[test]
fn textures_of_every_kind_are_sampled_loaded_and_stored() {
    let source = "
        enable f16;
        diagnostic(off, derivative_uniformity);
        @group(0) @binding(0) var layers: texture_2d_array<f32>;
        @group(0) @binding(1) var shadow: texture_depth_cube;
        @group(0) @binding(2) var samples: texture_multisampled_2d<i32>;
        @group(0) @binding(3) var stored: texture_storage_2d_array<rg32float, write>;
        @group(0) @binding(4) var counts: texture_storage_1d<r32uint, atomic>;
        @group(1) @binding(0) var plain: sampler;
        @group(1) @binding(1) var comparing: sampler_comparison;
        struct Out { @location(0) colour: vec4<f16>, @builtin(frag_depth) depth: f32, @builtin(sample_mask) mask: u32 }
        fn look(t: texture_2d_array<f32>, s: sampler, uv: vec2f) -> vec4f {
            if uv.x > 0 { return textureSampleBias(t, s, uv, 1, 0.5, vec2(1, 1)); }
            return textureSampleGrad(t, s, uv, 2u, dpdxFine(uv), dpdy(uv)) + textureGather(2, t, s, uv, 0);
        }
        @fragment fn main(@location(0) at: vec3f, @builtin(sample_mask) mask: u32) -> Out {
            textureStore(stored, vec2(1u, 2u), textureNumLayers(stored) - 1, vec4f(at, 1));
            textureAtomicMax(counts, 3, textureDimensions(shadow, 1).x);
            let loaded = textureLoad(samples, vec2(0, 0), textureNumSamples(samples) - 1).x;
            return Out(vec4<f16>(look(layers, plain, at.xy)), textureSampleCompare(shadow, comparing, at, 0.5), mask & u32(loaded));
        }";
    check_round_trip(
        source,
        &["textureSampleBias(t, s, uv, 1i, 0.5f,", "textureAtomicMax(counts", "diagnostic(off"],
    );
}

#[test]
fn ray_queries_survive() {
    let source = "
        enable wgpu_ray_query;
        @group(0) @binding(0) var scene: acceleration_structure;
        @group(0) @binding(1) var<storage, read_write> distance: f32;
        @compute @workgroup_size(1) fn main() {
            for (var i = 0; i < 2; i++) {
                var query: ray_query;
                rayQueryInitialize(&query, scene, RayDesc(0, 255, 0.1, distance, vec3f(0), vec3f(0, 1, 0)));
                while rayQueryProceed(&query) { rayQueryConfirmIntersection(&query); }
                distance = rayQueryGetCommittedIntersection(&query).t;
            }
        }";
    check_round_trip(
        source,
        &["rayQueryInitialize(&query, scene, RayDesc(", "rayQueryGetCommittedIntersection"],
    );
}

/// Each call is under a test of its own, which a loop's header and continuing block must allow.
#[test]
fn every_ray_operation_is_guarded_in_spirv() {
    let source = "
        enable wgpu_ray_query;
        enable wgpu_ray_query_vertex_return;
        @group(0) @binding(0) var scene: acceleration_structure<vertex_return>;
        @group(0) @binding(1) var<storage, read_write> out: array<f32, 2>;
        var<workgroup> tile: array<f32, 2>;
        override reach = 9.0;
        @compute @workgroup_size(1) fn main() {
            var query: ray_query<vertex_return>;
            rayQueryInitialize(&query, scene, RayDesc(0, 255, 0.1, reach, vec3f(0), vec3f(out[0])));
            loop { continuing { break if !rayQueryProceed(&query); } }
            rayQueryGenerateIntersection(&query, out[1]);
            rayQueryConfirmIntersection(&query);
            rayQueryTerminate(&query);
            tile[0] = rayQueryGetCandidateIntersection(&query).t;
            tile[1] = getCommittedHitVertexPositions(&query)[2].x;
            out = tile;
        }";
    for level in [OptLevel::O0, OptLevel::O2] {
        // Older validators do not know of vertices.
        if has_tools() {
            let older = source.replace("getCommittedHitVertexPositions(&query)[2].x", "0");
            valid_spirv(&wgsl(&older), &at_level(level));
        }
        let spirv = crate::bytes(&wgsl(source), Target::Spirv, &at_level(level));
        let count = |op| instructions(&spirv, op).len();
        // 1 each to start, proceed and end, 3 to generate, 2 to confirm, 3 for
        // the intersection and 2 for the vertices.
        assert_eq!((count(spirv::Op::SelectionMerge), count(spirv::Op::SpecConstant)), (13, 1));
    }
}

#[test]
fn binding_arrays_survive() {
    let source = "
        enable wgpu_binding_array;
        struct Tint { colour: vec4f }
        struct Weights { first: f32, rest: array<f32> }
        @group(0) @binding(0) var images: binding_array<texture_2d<f32>>;
        @group(0) @binding(1) var samplers: binding_array<sampler, 2>;
        @group(0) @binding(2) var<storage> tints: binding_array<Tint, 4>;
        @group(0) @binding(3) var<storage> weights: binding_array<Weights, 4>;
        fn look(image: texture_2d<f32>, uv: vec2f) -> vec4f { return textureSample(image, samplers[1], uv); }
        @fragment fn main(@location(0) uv: vec2f, @location(1) @interpolate(flat) which: u32) -> @location(0) vec4f {
            let last = arrayLength(&weights[which].rest) - 1;
            return look(images[which], uv) * tints[which].colour * weights[which].rest[last];
        }";
    check_round_trip(source, &["look(images[which], uv)", "tints[which].colour"]);
    if has_tools() {
        let marked = |source: &str| {
            let mut options = at_level(OptLevel::O0);
            options.bounds = Some(ir_core::Bounds::Unchecked);
            let decorated =
                instructions(&valid_spirv(&wgsl(source), &options), spirv::Op::Decorate);
            decorated
                .iter()
                .filter(|operands| operands[1] == spirv::Decoration::NonUniform as u32)
                .count()
        };
        // Three pointers into buffers; the image's pointer and load; the parameter and its use.
        assert_eq!((marked(source), marked(&source.replace("[which]", "[1]"))), (7, 0));
    }
}

#[test]
fn what_is_left_out_is_refused_by_name() {
    let cases = [
        (
            "enable wgpu_cooperative_matrix; fn f() { var m: coop_mat8x8<f32, A>; }",
            "cooperative matrix",
        ),
        ("enable wgpu_ray_tracing_pipeline; @ray_generation fn main() {}", "ray-tracing pipeline"),
    ];
    for (source, name) in cases {
        let fault = refusal(&wgsl(source), Target::Wgsl, &Options::default());
        assert!(fault.code == "unsupported" && fault.message.contains(name), "{fault}");
    }
}
