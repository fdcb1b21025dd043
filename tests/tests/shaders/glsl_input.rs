//! GLSL as input.

use reglet::ir::Stage;
use reglet::{Language, Options, Source, Target};

use crate::{ALL_ROUTES, check_routes, has_tools, refusal, text, valid_spirv};

fn glsl(stage: Stage, text: &str) -> Source {
    Source::new("test", Language::Glsl(stage), text.as_bytes()).unwrap()
}

#[test]
fn cases_fall_through_also_into_and_out_of_the_default() {
    let shader = glsl(
        Stage::Compute,
        "#version 450
        layout(local_size_x = 6) in;
        layout(std430, binding = 0) buffer Data { uint seen[]; };
        void note(inout uint digits, uint digit) { digits = digits * 10u + digit; }
        void main() {
            uint digits = 0u;
            switch (int(gl_LocalInvocationIndex)) {
                case 0: note(digits, 1u);
                case 1: note(digits, 2u); if (digits == 2u) break;
                default: note(digits, 3u);
                case 2:
                case 3: note(digits, 4u); break;
                case 4: note(digits, 5u);
            }
            seen[gl_LocalInvocationIndex] = digits;
        }",
    );
    check_routes(&ALL_ROUTES, &shader, &[&[0; 6]], &[1234, 2, 4, 4, 5, 34]);
}

#[test]
fn std140_strides_are_kept() {
    let shader = glsl(
        Stage::Compute,
        "#version 450
        layout(local_size_x = 1) in;
        layout(std140, binding = 0) buffer Data { uint taps[2]; uint sum; };
        void main() { sum = taps[0] + taps[1]; }",
    );
    let before = [1, 90, 90, 90, 2, 90, 90, 90, 0, 90, 90, 90];
    check_routes(&ALL_ROUTES, &shader, &[&before], &[1, 90, 90, 90, 2, 90, 90, 90, 3, 90, 90, 90]);
}

#[test]
fn vertex_and_fragment_shaders_reach_every_target() {
    let vertex = glsl(
        Stage::Vertex,
        "#version 450
        layout(location = 0) in vec3 at;
        layout(location = 0) out vec2 uv;
        layout(set = 0, binding = 0) uniform Camera { mat4 view; };
        void main() { uv = at.xy; gl_Position = view * vec4(at, 1.0); }",
    );
    let fragment = glsl(
        Stage::Fragment,
        "#version 450
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 colour;
        layout(set = 1, binding = 0) uniform texture2D image;
        layout(set = 1, binding = 1) uniform sampler smoothly;
        void main() {
            colour = texture(sampler2D(image, smoothly), uv);
            if (colour.a < 0.5) discard;
        }",
    );
    for (shader, name) in [(vertex, "view"), (fragment, "smoothly")] {
        for target in [Target::Wgsl, Target::Msl, Target::Hlsl] {
            assert!(text(&shader, target, &Options::default()).contains(name), "{target}");
        }
        if has_tools() {
            valid_spirv(&shader, &Options::default());
        }
    }
}

#[test]
fn a_fault_has_its_place_and_a_way_out() {
    let source = "#version 450\nvoid main() { missing = 1; }";
    let fault = refusal(&glsl(Stage::Compute, source), Target::Spirv, &Options::default());
    assert_eq!(&source[fault.span.range().unwrap()], "missing");
    assert!(fault.help.unwrap().contains("glslangValidator"));
}
