//! Vertex and fragment shaders: their inputs, outputs and images.
//!
//! A shader's `// ir:` comments are text that its IR must hold, and its `// not:` comments text
//! that it must not.

use reglet::{Language, Target};
use reglet_tests::spirv_tools;

use crate::{binary, compile, has_tools, shaders};

#[test]
fn interfaces_and_images_are_read_as_stated() {
    if !has_tools() {
        return;
    }
    for path in shaders(&["vert", "frag"]) {
        let ir = read_spirv::read(&binary(&path, "vulkan1.0")).unwrap().to_string();
        for line in std::fs::read_to_string(&path).unwrap().lines() {
            for (mark, wanted) in [("// ir: ", true), ("// not: ", false)] {
                let holds = line.strip_prefix(mark).is_none_or(|text| ir.contains(text) == wanted);
                assert!(holds, "{}: {line}\n{ir}", path.display());
            }
        }
    }
}

#[test]
fn outputs_are_valid_and_can_be_read_again() {
    if !has_tools() {
        return;
    }
    for path in shaders(&["vert", "frag"]) {
        let original = binary(&path, "vulkan1.3");
        let wgsl = compile(Language::Spirv, &original, Target::Wgsl).bytes;
        for (language, input) in [(Language::Spirv, original), (Language::Wgsl, wgsl)] {
            let once = compile(language, &input, Target::Spirv).bytes;
            let twice = compile(Language::Spirv, &once, Target::Spirv).bytes;
            for module in [once, twice] {
                spirv_tools::validate(&module)
                    .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            }
        }
    }
}

#[test]
fn a_combined_sampler_moves_only_where_it_must() {
    if !has_tools() {
        return;
    }
    let source = "#version 450
        layout(set = 1, binding = 2) uniform sampler2D albedo;
        layout(set = 1, binding = 5) uniform Tint { vec4 tint; };
        layout(location = 0) out vec4 colour;
        void main() { colour = tint * texture(albedo, gl_FragCoord.xy); }";
    let original = spirv_tools::glslang(source, "frag", "vulkan1.1").unwrap();

    let spirv = compile(Language::Spirv, &original, Target::Spirv);
    let again = read_spirv::read(&spirv.bytes).unwrap().to_string();
    assert!(again.contains("sampler handle binding(1, 2)"), "{again}");
    assert!(again.contains("texture<d2, f32> handle binding(1, 2)"), "{again}");

    let wgsl = compile(Language::Spirv, &original, Target::Wgsl);
    let text = String::from_utf8(wgsl.bytes).unwrap();
    assert!(text.contains("@group(1) @binding(6) var albedo_sampler: sampler"), "{text}");
    assert!(wgsl.notes.iter().any(|note| note.code == "sampler-moved"));

    let msl = String::from_utf8(compile(Language::Spirv, &original, Target::Msl).bytes).unwrap();
    assert!(msl.contains("albedo_sampler [[sampler(6)]]"), "{msl}");
}

#[test]
fn a_kill_that_may_have_to_end_a_callers_loop_is_refused_beside_demotion() {
    if !has_tools() {
        return;
    }
    let read = |in_callee: &str, in_main: &str| {
        let glsl = format!(
            "#version 450
            #extension GL_EXT_demote_to_helper_invocation : require
            layout(location = 0) in float depth;
            void clip(float x) {{ if (x > depth) {{ {in_callee}; }} }}
            void main() {{ if (depth < 0) {{ {in_main}; }} for (float x = 0; x < 9; x++) clip(x); }}"
        );
        read_spirv::read(&spirv_tools::glslang(&glsl, "frag", "vulkan1.1").unwrap())
    };
    let fault = read("discard", "demote").unwrap_err();
    assert!(fault.message.contains("OpKill in a called function"), "{}", fault.message);
    assert!(read("demote", "discard").unwrap().demotes);
    assert!(!read("discard", "discard").unwrap().demotes);
}

/// The last lane of a texel's place counts the faces of all the cubes: 15 is face 3 of cube 2.
#[test]
fn an_array_of_storage_cubes_keeps_its_layer() {
    if !has_tools() {
        return;
    }
    let source = "#version 450
        layout(binding = 0, rgba8) uniform imageCubeArray cubes;
        void main() { imageStore(cubes, ivec3(4, 5, 15), vec4(1)); }";
    let original = spirv_tools::glslang(source, "frag", "vulkan1.1").unwrap();
    let rewritten = compile(Language::Spirv, &original, Target::Spirv).bytes;
    spirv_tools::validate(&rewritten).unwrap();
    for module in [original, rewritten] {
        let ir = String::from_utf8(compile(Language::Spirv, &module, Target::Rir).bytes).unwrap();
        assert!(ir.contains("(4i, 5i, 3i), 2i,"), "{ir}");
    }
}
