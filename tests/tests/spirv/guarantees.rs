//! What a shader asks of the driver reaches it, or the shader is refused.

use reglet::{Language, Options, Source, Target};
use reglet_tests::spirv_tools;
use reglet_tests::vulkan::{Job, require_vulkan};

use crate::{compile, has_tools};

fn shader(text: &str) -> Vec<u8> {
    spirv_tools::glslang(&format!("#version 450\n{text}"), "comp", "vulkan1.1").unwrap()
}

/// Reglet's SPIR-V for a module, and that as IR again.
fn through_reglet(module: &[u8]) -> (Vec<u8>, reglet::Module) {
    let output = compile(Language::Spirv, module, Target::Spirv);
    assert!(output.notes.is_empty());
    spirv_tools::validate(&output.bytes).unwrap();
    let again = read_spirv::read(&output.bytes).unwrap();
    (output.bytes, again)
}

fn assert_runs(module: &[u8], before: [f32; 4], after: [f32; 4]) {
    let bytes = |numbers: [f32; 4]| numbers.map(f32::to_le_bytes).concat();
    if require_vulkan() {
        let job = Job::new(module).storage(0, 0, bytes(before));
        assert_eq!(job.dispatch("main", [1, 1, 1]).run().unwrap()[0], bytes(after));
    }
}

fn assert_wgsl_is_refused(module: &[u8], word: &str) {
    let source = Source::new("input", Language::Spirv, module).unwrap();
    let error = reglet::compile(&source, Target::Wgsl, &Options::default()).unwrap_err();
    assert!(error.message.contains(word), "{error}");
}

/// A driver that may reassociate finds that the rounding error of a sum is zero.
#[test]
fn precise_arithmetic_stays_precise() {
    if !has_tools() {
        return;
    }
    let original = shader(
        "layout(binding = 0) buffer B { float large, small, sum, error; };
         void main() {
             float a = large, b = small;
             precise float s = a + b, e = b - (s - a);
             sum = s;
             error = e;
         }",
    );
    let (ours, again) = through_reglet(&original);
    assert!(again.precise);
    assert_runs(&ours, [1e8, 1.0, 0.0, 0.0], [1e8, 1.0, 1e8, 1.0]);
    assert_wgsl_is_refused(&original, "`precise`");
}

#[test]
fn a_coherent_image_stays_coherent() {
    if !has_tools() {
        return;
    }
    let original = shader(
        "layout(binding = 0, r32f) coherent uniform image2D t;
         void main() { imageStore(t, ivec2(0), imageLoad(t, ivec2(1))); }",
    );
    let (_, again) = through_reglet(&original);
    assert!(again.globals.values().any(|image| image.coherent) && !again.precise);
    assert_wgsl_is_refused(&original, "coherent");
}

#[test]
fn two_buffers_at_one_binding_are_the_same_bytes() {
    if !has_tools() {
        return;
    }
    let original = shader(
        "layout(binding = 0) readonly buffer One { float ones[]; };
         layout(binding = 0) buffer Two { vec2 twos[]; };
         void main() {
             twos[0] = vec2(ones[3], ones[1] + 5.0);
             twos[1].x = ones[1];
         }",
    );
    let (ours, again) = through_reglet(&original);
    assert!(again.globals.values().all(|view| view.aliased));
    assert_runs(&ours, [1.0, 2.0, 3.0, 4.0], [4.0, 7.0, 7.0, 4.0]);
    // WGSL has one buffer of words for both.
    let wgsl = crate::compile(Language::Spirv, &original, Target::Wgsl).bytes;
    let back = crate::compile(Language::Wgsl, &wgsl, Target::Spirv).bytes;
    assert_runs(&back, [1.0, 2.0, 3.0, 4.0], [4.0, 7.0, 7.0, 4.0]);
}
