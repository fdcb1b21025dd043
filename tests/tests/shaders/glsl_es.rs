//! GLSL ES output is valid for its version, or refused by name.

use reglet::{Options, Target};
use reglet_tests::spirv_tools;
use reglet_tests::tools::require_tool;

use crate::wgsl;

/// Each sets `x`, and may use `n` and the resources. The number is the first minor version with it,
/// or 3 for none.
const STATEMENTS: &[(u8, &str)] = &[
    (0, "x = lens.turn * x + textureSample(image, linear, x.xy) + dpdx(x) + fwidthCoarse(x);"),
    (0, "x.x = textureSampleCompare(depths, less, x.xy, x.z) + f32(textureDimensions(image).x);"),
    (0, "x = fma(x, x, modf(x).fract) + vec4f(select(vec4u(n), vec4u(x) / n, x > x.yzwx));"),
    (0, "x = vec4f(unpack2x16float(pack2x16unorm(x.xy)), unpack2x16unorm(n << n));"),
    (0, "x = unpack4x8unorm(pack4xU8(vec4u(x))) + f32(pack4xI8Clamp(vec4i(x)));"),
    (0, "var all = array(x, x.wzyx); for (var i = 0u; i < n; i++) { x += all[i]; }"),
    (0, "if n > 2 { discard; } x = quantizeToF16(smoothstep(x, x.yzwx, x.zwxy));"),
    (0, "x.x = textureSampleCompareLevel(cascades, less, x.xy, n, x.z);"),
    (3, "x.x = textureSampleCompare(cascades, less, x.xy, n, x.z, vec2(1, 2));"),
    (3, "textureStore(pairs, vec2u(n), x);"),
    (1, "var grid: array<array<f32, 2>, 2>; grid[n][1] = x.x; x.y = grid[1][n];"),
    (1, "x.x = ldexp(x.x, i32(n));"),
    (1, "x = unpack4x8snorm(n) + unpack2x16snorm(n).xyxy;"),
    (1, "x = frexp(x).fract;"),
    (1, "x.x = f32(extractBits(n, n, 2) + insertBits(n, 1, n, 2));"),
    (1, "x.x = f32(firstLeadingBit(n) + countTrailingZeros(n) + reverseBits(n));"),
    (1, "x.x = f32(pack4x8unorm(x));"),
    (1, "x = vec4f(unpack4xU8(n));"),
    (1, "x.x = f32(dot4I8Packed(n, n));"),
    (1, "x = textureGather(1, image, linear, x.xy);"),
    (1, "x.x = f32(atomicAdd(&count, n));"),
    (1, "textureStore(canvas, vec2u(n), x);"),
];

#[test]
fn each_version_is_valid_or_refused() {
    if !require_tool("glslangValidator") {
        return;
    }
    for &(first, statement) in STATEMENTS {
        let source = wgsl(&format!(
            "struct Lens {{ turn: mat4x4f }}
             @group(0) @binding(0) var<uniform> lens: Lens;
             @group(0) @binding(1) var image: texture_2d<f32>;
             @group(0) @binding(2) var linear: sampler;
             @group(0) @binding(3) var depths: texture_depth_2d;
             @group(0) @binding(4) var less: sampler_comparison;
             @group(0) @binding(5) var<storage, read_write> count: atomic<u32>;
             @group(0) @binding(6) var canvas: texture_storage_2d<rgba8unorm, write>;
             @group(0) @binding(7) var cascades: texture_depth_2d_array;
             @group(0) @binding(8) var pairs: texture_storage_2d<rg32float, write>;
             @fragment fn main(@location(0) at: vec4f, @location(1) @interpolate(flat, either) n: u32) -> @location(0) vec4f {{
                 var x = at;
                 {statement}
                 return x;
             }}"
        ));
        for minor in 0..=2 {
            let mut options = Options::default();
            options.glsl_es_version = Some((3, minor));
            match reglet::compile(&source, Target::Glsl, &options) {
                Ok(output) => {
                    let text = String::from_utf8(output.bytes).unwrap();
                    assert!(text.starts_with(&format!("#version 3{minor}0 es")));
                    let checked = spirv_tools::glslang_check(&text, "frag");
                    checked.unwrap_or_else(|error| panic!("{error}\n{text}"));
                }
                Err(error) => {
                    assert!(minor < first && error.code == "unsupported", "{statement}: {error}");
                }
            }
        }
    }
}
