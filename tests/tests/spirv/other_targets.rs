//! Lowered layouts as GLSL and HLSL, which glslang compiles so that a Vulkan driver can run them.

use reglet::{Language, Target};
use reglet_tests::spirv_tools;
use reglet_tests::vulkan::{Job, require_vulkan};

use crate::{compile, has_tools};

const SHADER: &str = "#version 450
    #extension GL_EXT_scalar_block_layout : require
    layout(local_size_x = 1) in;
    struct Frame { mat2 turn; float last; };
    layout(std430, binding = 0) uniform In { mat2 plain; uint one; float narrow[20]; };
    layout(scalar, row_major, binding = 1) buffer Out { float first; mat2x3 wide; Frame frame; };
    Frame kept;

    void main() {
        kept.turn = plain;
        kept.turn[one] = vec2(narrow[one], narrow[19]);
        kept.last = first;
        frame = kept;
        wide[one] = vec3(plain[one], 9.0);
    }";

#[test]
fn glsl_and_hlsl_keep_every_byte() {
    if !has_tools() || !require_vulkan() {
        return;
    }
    let original = spirv_tools::glslang(SHADER, "comp", "vulkan1.1").unwrap();
    let text =
        |target| String::from_utf8(compile(Language::Spirv, &original, target).bytes).unwrap();
    let glsl = spirv_tools::glslang(&text(Target::Glsl), "comp", "vulkan1.1").unwrap();
    let hlsl = spirv_tools::glslang_hlsl(&text(Target::Hlsl), "comp", "main").unwrap();

    let mut input: Vec<u8> = (1..=28u8).flat_map(|n| f32::from(n).to_le_bytes()).collect();
    input[16..20].copy_from_slice(&1u32.to_le_bytes());
    let bytes = |numbers: [f32; 12]| numbers.map(f32::to_le_bytes).concat();
    let expected = bytes([-1., -1., 3., -1., 4., -1., 9., 1., 7., 2., 25., -1.]);
    for (name, module) in [("the original", &original), ("GLSL", &glsl), ("HLSL", &hlsl)] {
        let job = Job::new(module).uniform(0, 0, input.clone()).storage(0, 1, bytes([-1.; 12]));
        assert_eq!(job.dispatch("main", [1, 1, 1]).run().unwrap()[1], expected, "{name}");
    }
}

#[test]
fn a_refusal_shows_the_line_of_the_source_that_the_module_carries() {
    if !has_tools() {
        return;
    }
    let glsl = "#version 450\nlayout(binding = 0) buffer B { uint n; };
        void main() {
            n = uint(double(n) / 3.0lf);
        }";
    for environment in ["vulkan1.0", "vulkan1.2"] {
        let spirv = spirv_tools::glslang_with_lines(glsl, "comp", environment).unwrap();
        let source = reglet::Source::new("a.spv", Language::Spirv, &spirv).unwrap();
        let refusal = reglet::compile(&source, Target::Msl, &Default::default()).unwrap_err();
        let shown = source.render(&refusal);
        assert!(shown.contains("in.comp:4:13") && shown.contains("/ 3.0lf"), "{shown}");
    }
}
