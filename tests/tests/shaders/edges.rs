//! The IR's meaning at the edges of each operation, on every target.

use reglet::{OptLevel, Target};

use crate::{ALL_ROUTES, Route, at_level, check_routes, rir, text, wgsl};

const BUFFERS: &str = "
    @group(0) @binding(0) var<storage> a: array<u32>;
    @group(0) @binding(1) var<storage, read_write> out: array<u32>;";

const MIN: u32 = 1 << 31;

fn negative(magnitude: u32) -> u32 {
    magnitude.wrapping_neg()
}

#[track_caller]
fn check(routes: &[Route], inputs: &[u32], cases: &[(&str, u32)]) {
    let stores: String = (0..)
        .zip(cases)
        .map(|(at, (case, _))| format!("out[{at}] = bitcast<u32>({case});"))
        .collect();
    let shader = format!("{BUFFERS} @compute @workgroup_size(1) fn main() {{ {stores} }}");
    let expected: Vec<u32> = cases.iter().map(|case| case.1).collect();
    check_routes(routes, &wgsl(&shader), &[inputs, &vec![0xdead; cases.len()]], &expected);
}

#[test]
fn division_is_defined_for_every_divisor() {
    let cases = [
        ("a[0] / a[1]", 7),
        ("a[0] % a[1]", 0),
        ("i32(a[0]) / i32(a[1])", 7),
        ("i32(a[2]) / i32(a[3])", MIN),
        ("i32(a[2]) % i32(a[3])", 0),
        ("-i32(a[0]) % 4", negative(3)),
        ("i32(a[0]) % -4", 3),
        ("(vec2i(9, i32(a[0])) / vec2i(2, i32(a[1]))).y", 7),
    ];
    check(&ALL_ROUTES, &[7, 0, MIN, u32::MAX], &cases);
}

#[test]
fn conversions_stop_at_the_ends() {
    let inputs = [1e20f32, -1e20, -0.9].map(f32::to_bits);
    let cases = [
        ("i32(bitcast<f32>(a[0]))", 0x7fff_ff80),
        ("u32(bitcast<f32>(a[0]))", 0xffff_ff00),
        ("i32(bitcast<f32>(a[1]))", MIN),
        ("u32(bitcast<f32>(a[1]))", 0),
        ("i32(bitcast<f32>(a[2]))", 0),
    ];
    check(&ALL_ROUTES, &inputs, &cases);
}

#[test]
fn bit_operations_take_any_operand() {
    let cases = [
        ("a[0] << a[1]", 0x0001_fe02),
        ("i32(a[0]) >> a[1]", 0xc000_7f80),
        ("extractBits(a[0], 28, a[1])", 8),
        ("insertBits(0u, a[0], a[1], 4)", 0),
        ("countLeadingZeros(a[2])", 32),
        ("countTrailingZeros(a[2])", 32),
        ("firstLeadingBit(i32(a[0]))", 30),
        ("unpack4xI8(a[0]).y", negative(1)),
        ("unpack4xU8(a[0]).w", 0x80),
        ("pack4xI8(vec4i(-1, 2, i32(a[1]), 300))", 0x2c21_02ff),
        ("pack4xI8Clamp(vec4i(-200, 2, i32(a[1]), 300))", 0x7f21_0280),
        ("dot(vec3(a[1], 2, 3), vec3u(10, 100, 1000))", 3530),
    ];
    check(&[Route::Direct, Route::Glsl], &[0x8000_ff01, 33, 0], &cases);
}

#[test]
fn nan_differs_from_itself_and_clamps_may_be_reversed() {
    let inputs = [f32::NAN, 5.0, 2.0, f32::NAN].map(f32::to_bits);
    let cases = [
        ("u32(bitcast<f32>(a[0]) != bitcast<f32>(a[3]))", 1),
        ("clamp(3.0, bitcast<f32>(a[1]), bitcast<f32>(a[2]))", 2f32.to_bits()),
    ];
    check(&[Route::Direct, Route::Naga, Route::Glsl], &inputs, &cases);
}

#[test]
fn integers_widen_by_their_own_sign() {
    let cases = [("u32(u64(i32(a[0])) >> 32u)", u32::MAX), ("u32(i64(a[0]) >> 32u)", 0)];
    check(&[Route::Direct, Route::Naga], &[negative(2)], &cases);
}

#[test]
fn constants_that_naga_rejects_still_run() {
    let shader = rir("
        global @a: array<u32> storage read binding(0, 0)
        global @out: array<u32, 6> storage binding(0, 1)
        global @limit: f32 private = f32(0x7f800000)
        func @main() compute(1, 1, 1) {
          %at: ptr<storage, u32, read> = access @a, 0u
          %x: u32 = load %at
          %never: bool = eq %x, 0u
          if %never {
            %stray: ptr<storage, u32> = access @out, 7u
            store %stray, 1u
          }
          %lanes: vec2<u32> = construct %x, 0u
          %both: vec2<u32> = div vec2<u32>(14u, 9u), %lanes
          %q: u32 = access %both, 1u
          %shifted: u32 = shl %x, 33u
          %wrapped: u32 = sub 0u, 1u
          %clamped: u32 = clamp %x, 5u, 2u
          %first: f32 = load @limit
          %infinite: u32 = bitcast %first
          %sum: f32 = add %first, f32(0x7f800000)
          %still: u32 = bitcast %sum
          %all: array<u32, 6> = construct %q, %shifted, %wrapped, %clamped, %infinite, %still
          store @out, %all
          return
        }");
    let expected = [9, 14, u32::MAX, 2, 0x7f80_0000, 0x7f80_0000];
    check_routes(&ALL_ROUTES, &shader, &[&[7], &[0; 6]], &expected);
}

/// Most devices wrap the count themselves, so running cannot show this.
#[test]
fn shift_counts_are_masked_where_the_target_does_not() {
    let shader = wgsl(&format!(
        "{BUFFERS} @compute @workgroup_size(1) fn main() {{ out[0] = a[0] << a[1]; }}"
    ));
    for (target, masks) in [(Target::Glsl, true), (Target::Wgsl, false), (Target::Msl, false)] {
        let output = text(&shader, target, &at_level(OptLevel::O0));
        assert_eq!(output.contains("& 31u"), masks, "{output}");
    }
}
