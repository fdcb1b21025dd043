//! GLSL as input.

use reglet::ir::Stage;
use reglet::{Language, OptLevel, Options, Source, Target};

use crate::{ALL_ROUTES, Route, at_level, check_routes, has_tools, refusal, text, valid_spirv};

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
fn a_fault_has_its_place() {
    let cases = [
        ("void main() { missing = 1; }", "`missing`: undeclared identifier", "missing"),
        ("#define GET(x) x.y\nvoid main() { GET(n) = 1; }", "cannot apply to an array", "GET"),
        ("void main() { n[0] = 1 }", "expected `,` or `;`, found `}`", "}"),
        ("void main() { n[0] = 1;", "the end of the shader", ";"),
        ("#line 900\nvoid main() { n[6] = 1; }", "index out of range", "["),
        ("#extension GL_none : require", "not supported", "extension GL_none : require"),
        (
            "layout(binding = 1) uniform sampler2DRect r;
          void main() { textureSize(r); }",
            "unsupported in GLSL input",
            "r",
        ),
    ];
    for (main, cause, place) in cases {
        let source = format!("#version 450\n{WORDS}\n{main}");
        let fault = refusal(&glsl(Stage::Compute, &source), Target::Spirv, &Options::default());
        assert!(fault.message.contains(cause) && !fault.message.contains("at byte"), "{fault}");
        assert_eq!(&source[fault.span.range().unwrap()], place, "{fault}");
    }
}

#[test]
fn what_a_target_lacks_is_shown_on_its_line() {
    let source = "#version 450
        layout(binding = 0) buffer Data { uint n; };
        layout(binding = 1) uniform utextureBuffer texels;
        void main() {
            n += 1;
            n = VALUE;
        }";
    for (value, line) in [("uint(double(n) / 3.0lf)", 6), ("texelFetch(texels, 0).x", 3)] {
        let source = source.replace("VALUE", value);
        let place = format!(":{line}:");
        let shader = glsl(Stage::Compute, &source);
        let shown = shader.render(&refusal(&shader, Target::Msl, &Options::default()));
        assert!(shown.contains(&place), "{shown}");
    }
}

#[test]
fn glslang_s_warnings_are_passed_on() {
    let source = "#version 450\n#extension GL_none : enable\nvoid main() {}";
    let output = reglet::compile(&glsl(Stage::Compute, source), Target::Spirv, &Options::default());
    let [warning] = &output.unwrap().notes[..] else { panic!("there is not one note") };
    assert_eq!(warning.severity, reglet::ir::Severity::Warning);
    assert!(source[warning.span.range().unwrap()].contains("GL_none"), "{warning}");
}

/// Checks the words that `main` leaves in the buffer at binding 0, which holds `members`.
#[track_caller]
fn check_words(members: &str, rest: &str, before: &[u32], after: &[u32]) {
    let source = format!("#version 450\nlayout(local_size_x = 1) in;\n{members}\n{rest}");
    check_routes(&[Route::Direct], &glsl(Stage::Compute, &source), &[before], after);
}

const WORDS: &str = "layout(binding = 0) buffer Data { int n[6]; };
    bool count() { n[1]++; return true; }";

#[test]
fn the_right_side_of_a_logical_operator_runs_only_if_it_matters() {
    let main = "#define BOTH(a, b) a && b
        void main() {
            int i = 0;
            if (BOTH(n[0] == 0, count()) || BOTH(n[0] == 1, count()) && !count()) n[2] = 1;
            if (n[0] == 1) n[0] == 1 || ++i > 0; else count();
            bool both = n[0] == 0 && (i = 7) > 0, either = n[0] == 0 || count();
            n[3] = i;
            n[4] = int(both);
            n[5] = int(either);
        }";
    check_words(WORDS, main, &[1, 0, 0, 9, 9, 9], &[1, 3, 0, 0, 0, 1]);
}

#[test]
fn a_vector_is_divided_by_a_scalar_for_its_remainder() {
    let main = "void main() {
            ivec2 pair = ivec2(n[2], n[3]) % n[0] + 10;
            uvec2 other = uvec2(n[4], n[5]);
            other %= 3 + int(count());
            n = int[6](0, n[1], pair.x, pair.y, int(other.x), int(other.y));
        }";
    check_words(WORDS, main, &[5, 0, 7, 14, 9, 11], &[0, 1, 12, 14, 1, 3]);
}

#[test]
fn a_matrix_takes_its_columns_from_one_vector() {
    let main = "#define MATRIX(x) mat2(x)
        const mat2 FIXED = mat2(vec4(1, 2, 3, 4));
        void main() {
            mat2 dealt = MATRIX(ivec4(n[0], 6, 7, 8) * int(n[0] > 0 && count()));
            mat2 diagonal = MATRIX(n[0]), copy = MATRIX(dealt);
            vec2 mixed = vec2(1, 10) * mat2x2(vec4(copy[1], FIXED[1]));
            n[0] = int(diagonal[1].y + diagonal[1].x + mat2(vec4(10, 20, 30, 40))[1].x);
            n[2] = int(dealt[0].y);
            n[3] = int(dealt[1].x);
            n[4] = int(mixed.x);
            n[5] = int(mixed.y);
        }";
    check_words(WORDS, main, &[5, 0, 0, 0, 0, 0], &[35, 1, 6, 7, 87, 43]);
}

#[test]
fn a_function_need_not_end_in_a_return() {
    let main = "int root(int x) { for (int i = 0; ; i++) if (i * i >= x) return i; }
        int side(int x) { if (x < 0) return 1; else if (x >= 0) return 2; }
        void main() { n[1] = root(n[0]); n[2] = side(n[0]); }";
    check_words(WORDS, main, &[49, 0, 0, 0, 0, 0], &[49, 7, 2, 0, 0, 0]);
}

#[test]
fn a_matrix_has_an_inverse_in_hlsl_and_msl() {
    let shader = glsl(
        Stage::Compute,
        "#version 450
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Data { int n[9]; };
        void main() {
            mat4 m = mat4(n[0], 2, 0, 1, 3, 5, 1, 0, 0, 1, 4, 2, 1, 0, 3, 7);
            vec4 v = vec4(1, 2, 3, 4), four = round(inverse(m) * (m * v));
            vec3 three = round(inverse(mat3(m)) * (mat3(m) * v.xyz));
            vec2 two = round(inverse(mat2(m)) * (mat2(m) * v.xy));
            for (int i = 0; i < 9; i++) n[i] = int(i < 4 ? four[i] : i < 7 ? three[i - 4] : two[i - 7]);
        }",
    );
    check_routes(&[Route::Hlsl], &shader, &[&[2; 9]], &[1, 2, 3, 4, 1, 2, 3, 1, 2]);
    assert!(text(&shader, Target::Msl, &Options::default()).contains("metal::determinant"));
}

#[test]
fn aggregates_are_compared_and_side_effects_happen_once() {
    let main = "struct Pair { int x, y; };
        void set(out int x) { x = 7; }
        void main() {
            int i = 1;
            n[i++] += 10;
            set(n[i++]);
            n[3] = int(Pair(n[0], 2) == Pair(5, 2)) + 2 * int(int[2](n[0], i) != int[2](5, 3));
            n[4] = (17 % ivec2(n[0], i)).y;
            n[5] = atomicAdd(n[0], i);
        }";
    check_words(WORDS, main, &[5, 1, 0, 0, 0, 0], &[8, 11, 7, 1, 2, 5]);
}

#[test]
fn a_continue_reaches_the_test_of_a_do() {
    let main = "void main() {
            int again = 0;
            do {
                do { again++; continue; } while (again % 4 != 0 && count());
                if (again < 20) continue;
                break;
            } while (again < 7);
            n[2] = again;
        }";
    check_words(WORDS, main, &[0; 6], &[0, 6, 8, 0, 0, 0]);
}

#[test]
fn a_global_may_start_from_a_computed_value() {
    let main = "int twice = n[0] * 2, fixed_ = 7, pair[2] = int[2](twice + 1, int(count()));
        void main() { n[2] = twice; n[3] = fixed_; n[4] = pair[0]; n[5] = pair[1]; }";
    check_words(WORDS, main, &[5, 0, 0, 0, 0, 0], &[5, 1, 10, 7, 11, 1]);
}

#[test]
fn the_first_length_of_an_array_is_the_outermost() {
    let main = "void main() {
            int i = grid[0][0], local[2][3] = int[2][3](int[3](1, 2, 3), int[3](4, 5, 6));
            grid[i][0] = local[i][i + 1];
            grid[0][i + 1] = max(grid.length(), local[0][0]);
        }";
    let block = "layout(binding = 0) buffer Data { int grid[2][3]; };";
    check_words(block, main, &[1, 0, 0, 0, 0, 0], &[1, 0, 2, 6, 0, 0]);
}

#[test]
fn a_struct_in_a_std140_block_takes_whole_rows() {
    let block = "struct Leaf { uint x; }; struct Twig { Leaf leaf; uint after; };
        layout(std140, binding = 0) buffer Data { uint first; Twig twig; uint last; };";
    let main = "void main() { Twig copy = Twig(Leaf(1u), 2u); twig = copy; last = 3u; }";
    let after = [0, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0];
    check_words(block, main, &[0; 16], &after);
}

#[test]
fn push_constants_are_std430_unless_they_say_otherwise() {
    for (layout, offset) in [("", 4), (", std140", 16)] {
        let source = format!(
            "#version 450
            struct Leaf {{ uint x; }};
            layout(push_constant{layout}) uniform Push {{ uint first; Leaf leaf; }};
            void main() {{}}"
        );
        let printed = glsl(Stage::Compute, &source).read().unwrap().to_string();
        assert!(printed.contains(&format!("leaf: $Leaf offset({offset})")), "{printed}");
    }
}

#[test]
fn out_arguments_are_copied_in_and_out() {
    let main = "int global = 1;
        void add(inout int x, inout int y) { x += 1; y += 10; n[5] += global; }
        void both(inout ivec2 v, inout int lane) { v += 1; lane += 10; }
        void pass_on(inout int x) { add(x, x); }
        void main() {
            int a = 1, b[2] = int[2](2, 0);
            ivec2 v = ivec2(3);
            pass_on(a);
            add(b[n[0]], b[0]);
            both(v, v.x);
            add(global, global);
            n[0] = a; n[1] = b[0]; n[2] = v.x; n[3] = v.y; n[4] = global;
        }";
    check_words(WORDS, main, &[0; 6], &[11, 12, 13, 4, 11, 3]);
}

#[test]
fn a_name_ends_with_its_switch_or_branch() {
    let main = "void main() {
            int x = 1;
            { switch (n[0]) { case 0: int x = 2; n[1] = x; } n[2] = x; }
            { if (n[0] == 0) int x = 3; else const int x = 4; n[3] = x; }
            { while (n[0] == 1) int x = 5; n[4] = x; }
            int pair[2], single = 6, triple[3];
            n[5] = single + triple.length() * pair.length();
        }";
    check_words(WORDS, main, &[0; 6], &[0, 2, 1, 1, 1, 12]);
}

#[test]
fn the_members_of_a_named_block_are_not_global() {
    let block = "const int size = 4; struct Box { int size; };
        layout(binding = 0) buffer Data { int size, data[2]; } data;";
    let main = "void main() { data.data[0] = size; data.data[1] = data.size + Box(2).size; }";
    check_words(block, main, &[7, 0, 0], &[7, 4, 9]);
    let module = glsl(Stage::Compute, &format!("#version 450\n{block}{main}")).read().unwrap();
    assert!(!module.to_string().contains("_member"), "{module}");
}

#[test]
fn a_conversion_of_booleans_has_the_shape_that_it_names() {
    let main = "void main() {
            bool yes = n[0] == 0;
            n[1] = int(dot(vec3(yes), vec3(yes)));
            n[2] = int(dot(vec2(bvec4(yes)), vec2(bvec4(yes))));
            n[3] = int(length(float(bvec4(yes))));
            n[4] = int(length(vec4(true)));
            n[5] = int((mat2(yes) * vec2(3, 4)).y);
        }";
    check_words(WORDS, main, &[0; 6], &[0, 3, 2, 1, 2, 4]);
}

#[test]
fn a_count_of_bits_is_signed() {
    let main = "void main() {
            n[1] = int(bitCount(uint(n[0])) - 3 < 0);
            n[2] = (bitCount(uvec2(n[0])) - 4).y / -2;
            n[3] = bitCount(-n[0]);
        }";
    check_words(WORDS, main, &[3, 0, 0, 0, 0, 0], &[3, 1, 1, 31, 0, 0]);
}

#[test]
fn the_macros_of_vulkan_are_defined() {
    let main = "void main() {
        #if defined(GL_core_profile) && __VERSION__ >= 450
            n[0] = VULKAN; n[1] = __VERSION__;
        #endif
        }";
    check_words(WORDS, main, &[0; 6], &[100, 450, 0, 0, 0, 0]);
}

/// Checks that the optimised WGSL for a shader holds each of `parts`.
#[track_caller]
fn check_wgsl(stage: Stage, source: &str, parts: &[&str]) {
    let shader = glsl(stage, &format!("#version 450\n{source}"));
    let wgsl = text(&shader, Target::Wgsl, &at_level(OptLevel::O2));
    let wgsl = wgsl.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in parts {
        assert!(wgsl.contains(part), "no `{part}` in {wgsl}");
    }
}

#[test]
fn the_index_of_a_vertex_is_signed() {
    let source = "out gl_PerVertex { vec4 gl_Position; float gl_PointSize; };
        void main() { gl_Position = vec4(gl_VertexIndex - 1); }";
    check_wgsl(Stage::Vertex, source, &["@builtin(position)", ") - 1i)"]);
}

#[test]
fn the_parts_of_an_input_or_output_keep_its_interpolation() {
    let source = "layout(location = 0) flat in float pair[2];
        layout(location = 2) noperspective centroid in Block { float inner; flat float own; };
        layout(location = 0) out float sum;
        void main() { sum = pair[1] + inner + own; }";
    let parts =
        ["(1) @interpolate(flat)", "(2) @interpolate(linear, centroid)", "(3) @interpolate(flat"];
    check_wgsl(Stage::Fragment, source, &parts);
    let source = "layout(location = 3) flat out Block { float inner; } block;
        void main() { block.inner = 1.0; gl_Position = vec4(0); }";
    check_wgsl(Stage::Vertex, source, &["@location(3) @interpolate(flat)"]);
}

#[test]
fn an_array_of_blocks_is_an_array_of_bindings() {
    let source = "layout(binding = 0) buffer Data { int x; } all[2]; void main() { all[1].x = 1; }";
    check_wgsl(Stage::Compute, source, &["binding_array<Data, 2>"]);
}

const TEXTURES: &str = "layout(binding = 1) uniform texture2D plain;
    layout(binding = 2) uniform texture2DArray layers;
    layout(binding = 3) uniform sampler near;
    layout(binding = 4) uniform sampler far;
    layout(binding = 5) uniform samplerShadow less;";

#[test]
fn a_texture_function_keeps_its_offset_and_takes_the_nearest_layer() {
    let cases = [
        ("texelFetchOffset(sampler2D(plain, near), ivec2(1, 2), 0, ivec2(3, 5))", "(4i, 7i)"),
        ("texelFetchOffset(sampler2DArray(layers, near), ivec3(1), 0, ivec2(3, 5))", "6i), 1i"),
        ("texture(sampler2DArray(layers, near), vec3(0, 0, 1.75))", ", 2i)"),
        ("vec4(texture(sampler2DArrayShadow(layers, less), vec4(0, 0, 1.75, 1)))", ", 2i,"),
        ("vec4(textureLod(sampler2DShadow(plain, less), vec3(1), 0.0))", "CompareLevel"),
    ];
    for (value, part) in cases {
        let main = format!("layout(location = 0) out vec4 o; void main() {{ o = {value}; }}");
        check_wgsl(Stage::Fragment, &format!("{TEXTURES}{main}"), &[part]);
    }
}

#[test]
fn a_stage_without_derivatives_samples_level_zero() {
    let source = "layout(binding = 0) uniform sampler2D image;
        layout(binding = 1) buffer Data { vec4 texel; };
        void main() { texel = texture(image, texel.xy); }";
    for stage in [Stage::Compute, Stage::Vertex] {
        check_wgsl(stage, source, &["textureSampleLevel("]);
    }
}

#[test]
fn a_copy_of_an_array_to_another_layout_is_a_loop() {
    let source = "layout(binding = 0) buffer Tight { int a[100000]; };
        layout(binding = 1, std140) buffer Wide { int b[100000]; };
        void main() { a = b; }";
    let spirv = crate::bytes(&glsl(Stage::Compute, source), Target::Spirv, &Options::default());
    assert!(spirv.len() < 2000 && spirv[4..8] == 0x0001_0300_u32.to_le_bytes());
}

#[test]
fn a_pragma_makes_every_output_invariant() {
    let source = "#version 450\n#pragma STDGL invariant(all)
        layout(location = 0) out float shade;
        void main() { shade = 1.0; gl_Position = vec4(0); }";
    let module = glsl(Stage::Vertex, source).read().unwrap();
    assert!(module.funcs.values().any(|it| it.entry.as_ref().is_some_and(|it| it.invariant)));
}

#[test]
fn a_workgroup_may_be_larger_than_glslang_s_own_limit() {
    let module = glsl(Stage::Compute, "layout(local_size_z = 128) in; void main() {}").read();
    assert!(module.unwrap().to_string().contains("compute(1, 1, 128)"));
}
