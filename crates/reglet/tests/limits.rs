//! Shaders far larger than real ones compile or are clearly refused, on a thread of 2 MiB.

use reglet::{Diagnostic, Language, OptLevel, Options, Source, Target};

const GLSL: Language = Language::Glsl(reglet::ir::Stage::Compute);

/// A shader with this body, and a buffer that holds the integer `x`.
fn main_with(language: Language, body: &str) -> String {
    let head = match language {
        Language::Wgsl => {
            "@group(0) @binding(0) var<storage, read_write> x: i32;
             @compute @workgroup_size(1) fn main()"
        }
        _ => "#version 450\n#define OPEN {\nlayout(binding = 0) buffer B { int x; };\nvoid main()",
    };
    format!("{head} {{ {body} }}")
}

/// The size of the output.
fn compile(
    language: Language,
    text: String,
    target: Target,
    level: OptLevel,
) -> Result<usize, Diagnostic> {
    let work = move || {
        let mut options = Options::default();
        options.level = level;
        let source = Source::new("large", language, text.as_bytes())?;
        Ok(reglet::compile(&source, target, &options)?.bytes.len())
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap()
}

/// The size of the largest output for some WGSL, unoptimised or optimised.
fn largest_output(text: &str, targets: &[Target]) -> usize {
    let sizes = |&target: &Target| {
        [OptLevel::O0, OptLevel::O2]
            .map(|level| compile(Language::Wgsl, text.into(), target, level).unwrap())
    };
    targets.iter().flat_map(sizes).max().unwrap()
}

fn sum(terms: usize) -> String {
    format!("x = x{};", " + x".repeat(terms - 1))
}

fn else_ifs(count: usize) -> String {
    (0..count).map(|n| format!("if (x == {n}) {{ x = x * {n}; }} else ")).collect::<String>()
        + "{ x = 1; }"
}

fn nested(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn input_at_the_limits_compiles_on_a_small_stack() {
    // A run of prefixes nests as deep as a sum does, for much less work.
    let prefixes = |count| format!("x = {}x;", "~".repeat(count));
    let parentheses = format!("x = {};", nested("(x + ", "x", ")", 180));
    let blocks = nested("if (x > 0) { x -= 1; ", "", "}", 120);
    let languages = [(Language::Wgsl, Target::Wgsl, 16_000), (GLSL, Target::Spirv, 9_900)];
    for (language, target, run) in languages {
        for body in [&prefixes(run), &sum(4_000), &else_ifs(990), &blocks, &parentheses] {
            if let Err(error) = compile(language, main_with(language, body), target, OptLevel::O2) {
                panic!("{language:?} to {target}: {error}\n{}", &body[..60]);
            }
        }
    }
}

#[test]
fn input_past_the_limits_is_refused_with_its_place() {
    let both = [
        (sum(50_000), "more than 16384 operators"),
        (format!("x = {}x;", "~".repeat(50_000)), "more than 16384 operators"),
        (format!("x = x{};", "[0]".repeat(50_000)), "more than 16384 operators"),
        (else_ifs(20_000), "nested more than 1000 deep"),
        (nested("{", "", "}", 100_000), "braces are nested more than"),
        (format!("x = {};", nested("(", "x", ")", 100_000)), "nested more than 190 deep"),
    ];
    let glsl_only = [
        (format!("x = {}x;", "~".repeat(16_000)), "than glslang's parser can follow"),
        (format!("\n#if {}1\n#endif\n", "!".repeat(50_000)), "more than 16384 tokens"),
        (nested("OPEN ", "", "}", 100_000), "nested more than 190 deep"),
        ("if (x > 0) ".repeat(20_000) + ";", "nested more than 1000 deep"),
        ("if (x > 0) do ; while (x > 0); else ".repeat(20_000) + ";", "nested more than 1000 deep"),
    ];
    let cases = both
        .iter()
        .map(|case| (Language::Wgsl, case))
        .chain(both.iter().chain(&glsl_only).map(|case| (GLSL, case)));
    for (language, (body, cause)) in cases {
        let error =
            compile(language, main_with(language, body), Target::Spirv, OptLevel::O2).unwrap_err();
        assert!(
            error.message.contains(cause) && error.span.range().is_some(),
            "{language:?}: {error}"
        );
    }
}

#[test]
fn a_sum_that_overflows_naga_alone_keeps_every_term() {
    let text = main_with(Language::Wgsl, &sum(5000));
    for target in [Target::Spirv, Target::Wgsl] {
        assert!(largest_output(&text, &[target]) > 5000 * " + x".len(), "{target}");
    }
}

#[test]
fn calls_that_double_at_each_level_do_not_double_the_code() {
    use Target::{Glsl, Hlsl, Msl, Rir, Spirv, Wgsl};
    let level = |n: usize| {
        format!("fn f{n}(p: ptr<storage, i32, read_write>) {{ f{0}(p); f{0}(p); }}\n", n + 1)
    };
    let last = "fn f60(p: ptr<storage, i32, read_write>) { *p += 1; }\n";
    let text =
        (0..60).map(level).collect::<String>() + last + &main_with(Language::Wgsl, "f0(&x);");
    assert!(largest_output(&text, &[Spirv, Wgsl, Msl, Hlsl, Glsl, Rir]) < 50_000);
}

#[test]
fn a_copy_of_a_long_padded_array_stays_small() {
    let text = "@group(0) @binding(0) var<storage, read> a: array<vec3f, 4000>;
        @group(0) @binding(1) var<storage, read_write> b: array<vec3f, 4000>;
        @compute @workgroup_size(1) fn main() { b = a; }";
    assert!(largest_output(text, &[Target::Spirv, Target::Wgsl]) < 4000);
}
