//! GLSL as input.

use reglet::ir::Stage;
use reglet::{Language, Options, Source, Target};

use crate::{ALL_ROUTES, Route, check_routes, has_tools, refusal, text, valid_spirv};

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
fn what_would_be_misread_is_refused_at_its_place() {
    let cases = [
        ("void main() { int i = 0; n[i++] += 1; }", "a side effect in the target of `+=`", "++"),
        ("void main() { n[int(count())] *= 2; }", "a side effect in the target of `*=`", "count"),
        ("void main() { n[0] > 0 && count(); n[6] = 1; }", "index 6 is out of bounds", "[6]"),
        ("void main() { n[0] = 1 }", "expected `;`, found `}`", "}"),
    ];
    for (main, cause, place) in cases {
        let source = format!("#version 450\n{WORDS}\n{main}");
        let fault = refusal(&glsl(Stage::Compute, &source), Target::Spirv, &Options::default());
        assert!(fault.message.contains(cause), "{fault}");
        assert!(source[fault.span.range().unwrap()].contains(place), "{main}");
    }
}

#[test]
fn macros_that_multiply_their_text_are_refused_unless_they_are_skipped() {
    let many = format!("#define MANY(x) {}\n", "x ".repeat(300));
    let nested = format!("{}1{}", "MANY(".repeat(40), ")".repeat(40));
    let chain: String = (0..40).map(|n| format!("#define M{} MANY(M{n})\n", n + 1)).collect();
    let compile = |text: String| {
        let source = format!("#version 450\n{many}{chain}{text}\nvoid main() {{}}");
        glsl(Stage::Compute, &source).read().map(drop)
    };
    for text in [nested.clone(), format!("#if {nested}\n#endif"), "M40".into()] {
        let fault =
            compile(format!("#if defined(MANY) && !defined M41\n{text}\n#endif")).unwrap_err();
        assert_eq!(fault.message, "macros expand to more than 8388608 tokens");
        assert!(fault.span.range().is_some());
        compile(format!("#if 2 <= 1\n{text}\n#elif 1\n#else\n{text}\n#endif /* {text} */"))
            .unwrap();
    }
}
