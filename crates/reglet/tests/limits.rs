//! Shaders far larger than real ones compile or are clearly refused, on a thread of 2 MiB.

use reglet::{Diagnostic, Language, OptLevel, Options, Source, Target};

const BUFFER: &str = "@group(0) @binding(0) var<storage, read_write> x: u32;";

fn main_with(body: &str) -> String {
    format!("{BUFFER}\n@compute @workgroup_size(1) fn main() {{\n{body}\n}}")
}

/// The output's size for each target and level.
fn compile(text: String, targets: &'static [Target]) -> Result<Vec<usize>, Diagnostic> {
    let work = move || {
        let source = Source::new("large.wgsl", Language::Wgsl, text.as_bytes())?;
        let choices = targets
            .iter()
            .flat_map(|&target| [OptLevel::O0, OptLevel::O2].map(|level| (target, level)));
        let size = |(target, level)| {
            let mut options = Options::default();
            options.level = level;
            Ok(reglet::compile(&source, target, &options)?.bytes.len())
        };
        choices.map(size).collect()
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap()
}

const ALL: &[Target] =
    &[Target::Spirv, Target::Wgsl, Target::Msl, Target::Hlsl, Target::Glsl, Target::Rir];
const MAIN: &[Target] = &[Target::Spirv, Target::Wgsl];

fn sum(terms: usize) -> String {
    main_with(&format!("x = x{};", " + x".repeat(terms - 1)))
}

fn else_ifs(count: usize) -> String {
    main_with(
        &((0..count)
            .map(|n| format!("if x == {n} {{ x = {}; }} else ", n + 7))
            .collect::<String>()
            + "{}"),
    )
}

#[test]
fn what_overflows_naga_alone_compiles() {
    compile(sum(5000), MAIN).unwrap();
    compile(else_ifs(900), &[Target::Spirv]).unwrap();
}

#[test]
fn beyond_the_limits_is_refused_with_a_place() {
    let blocks = main_with(&format!("{}{}", "{".repeat(100_000), "}".repeat(100_000)));
    for text in [sum(50_000), else_ifs(20_000), blocks] {
        let error = compile(text, MAIN).unwrap_err();
        assert!(error.message.contains("more than") && error.span.range().is_some(), "{error}");
    }
}

#[test]
fn calls_that_double_at_each_level_do_not_double_the_code() {
    let level = |n: usize| {
        format!("fn f{n}(p: ptr<storage, u32, read_write>) {{ f{0}(p); f{0}(p); }}\n", n + 1)
    };
    let last = "fn f60(p: ptr<storage, u32, read_write>) { *p += 1; }\n";
    let text = (0..60).map(level).collect::<String>() + last + &main_with("f0(&x);");
    assert!(compile(text, ALL).unwrap().iter().all(|&size| size < 50_000));
}

#[test]
fn a_copy_of_a_long_padded_array_stays_small() {
    let text = "@group(0) @binding(0) var<storage, read> a: array<vec3f, 4000>;
        @group(0) @binding(1) var<storage, read_write> b: array<vec3f, 4000>;
        @compute @workgroup_size(1) fn main() { b = a; }";
    assert!(compile(text.into(), MAIN).unwrap().iter().all(|&size| size < 4000));
}
