//! What naga refuses is told in the shader's own words, with its place.

use reglet::{Diagnostic, Options, Target};

use crate::{refusal, wgsl};

fn shader(declarations: &str, body: &str) -> String {
    format!(
        "{declarations}
        @group(0) @binding(0) var<storage, read_write> n: u32;
        @compute @workgroup_size(1) fn main() {{ {body} }}"
    )
}

#[track_caller]
fn check(target: Target, declarations: &str, body: &str, message: &str, place: &str) {
    let source = shader(declarations, body);
    check_fault(&refusal(&wgsl(&source), target, &Options::default()), &source, message, place);
}

/// Checks the end of the message, and the text that it points at.
#[track_caller]
fn check_fault(fault: &Diagnostic, source: &str, message: &str, place: &str) {
    assert!(fault.message.ends_with(message), "{fault}");
    assert!(source[fault.span.range().unwrap()].contains(place), "{fault}");
}

#[test]
fn a_number_that_the_target_lacks_is_named_where_it_is_used() {
    check(Target::Glsl, "", "n = u32(i64(n) >> 3);", "glsl output has no `i64`", "i64");
    check(Target::Glsl, "enable f16;", "n = u32(f16(n));", "glsl output has no `f16`", "f16");
    let wide = "enable wgpu_f64; @group(0) @binding(1) var<uniform> wide: array<vec2<f64>, 2>;";
    check(Target::Msl, wide, "_ = wide;", "msl output has no `f64`", "wide");
}

#[test]
fn a_feature_that_the_target_lacks_is_named_where_it_is_declared() {
    let image = "@group(0) @binding(1) var image: texture_storage_2d<bgra8unorm, write>;";
    check(Target::Glsl, image, "_ = image;", "cannot have a `bgra8unorm` storage texture", "image");
    let sum = "@group(0) @binding(1) var<storage, read_write> sum: atomic<f32>;";
    check(Target::Hlsl, sum, "atomicAdd(&sum, 1.0);", "cannot have `shader_float32_atomic`", "sum");
}

#[test]
fn an_invalid_naga_module_is_explained_without_nagas_handles() {
    let cases = [
        (
            "",
            "_ = mat2x2f() * vec3f(f32(n));",
            "`multiply` does not take `mat2x2<f32>` and `vec3<f32>`",
            "*",
        ),
        (
            "",
            "var a: array<u32, 2>; n = a[2];",
            "in entry point `main`: index 2 is out of bounds",
            "a[2]",
        ),
        ("", "switch n { case 1 {} case 1 {} default {} }", "has the case 1 twice", "switch"),
        ("", "var s: sampler;", "type `sampler` that can't be stored in a local variable", "var s"),
        ("@group(0) @binding(1) var<uniform> u: u32;", "u = 1;", "this cannot be written to", "u"),
        (
            "@group(0) @binding(1) var<uniform> all: array<u32>;",
            "",
            "only a storage buffer can hold a runtime-sized array",
            "all",
        ),
    ];
    for (declarations, body, message, place) in cases {
        let source = shader(declarations, body);
        let module = reglet::naga::front::wgsl::parse_str(&source).unwrap();
        let fault = reglet::compile_naga(&module, &Options::default()).unwrap_err();
        check_fault(&fault, &source, message, place);
    }
}
