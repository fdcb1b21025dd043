//! Indices out of bounds, on a device whose own robustness is off.

use reglet::{Bounds, OptLevel};

use crate::{Route, at_level, can_run, run, spirv_by, wgsl};

/// Every stray index lands on another member, so a missing check shows.
const SHADER: &str = "
    struct Data { fixed: array<u32, 2>, neighbour: array<u32, 2>, seen: array<u32, 4>, tail: array<u32> }
    @group(0) @binding(0) var<storage> at: array<i32>;
    @group(0) @binding(1) var<storage, read_write> data: Data;
    @compute @workgroup_size(1) fn main() {
        var local = array(70u, 80u);
        data.seen[0] = data.fixed[at[0]];
        data.seen[1] = data.tail[at[1]];
        data.seen[2] = local[at[0]];
        data.seen[3] = vec2(50u, 60u)[at[0]];
        data.fixed[at[0]] = 100;
        data.tail[at[1]] = 200;
    }";

fn check(bounds: Bounds, expected: [u32; 10]) {
    if !can_run() {
        return;
    }
    // Not HLSL: glslang gives the length of a byte buffer in words.
    let routes = [Route::Direct, Route::Direct, Route::Naga, Route::Wgsl, Route::Glsl];
    for (route, level) in routes.into_iter().zip([OptLevel::O2, OptLevel::O0].repeat(3)) {
        let mut options = at_level(level);
        options.bounds = Some(bounds);
        let buffers: [&[u32]; 2] = [&[2, -5i32 as u32], &[1, 2, 3, 4, 9, 9, 9, 9, 5, 6]];
        assert_eq!(run(&spirv_by(route, &wgsl(SHADER), &options), &buffers), expected, "{route:?}");
    }
}

#[test]
fn restrict_takes_the_last_element() {
    check(Bounds::Restrict, [1, 100, 3, 4, 2, 6, 80, 60, 5, 200]);
}

#[test]
fn zero_reads_zero_and_drops_stores() {
    check(Bounds::Zero, [1, 2, 3, 4, 0, 0, 0, 0, 5, 6]);
}
