//! A `discard` that ends its fragment, written in languages whose own lets the fragment run on.

use ir_interp::{Argument, Machine};
use reglet::ir::Stage;
use reglet::{Language, OptLevel, Source, Target};
use reglet_tests::spirv_tools::glslang;

use crate::{at_level, has_tools, text, wgsl};

const START: &str = "#version 450
    layout(location = 0) flat in int n;
    layout(location = 0) out int result;
    void clip(bool hidden) { if (hidden) discard; }
    int halvings(int x) { for (int count = 0; ; count++, x /= 2) if (x == 1) return count; }";

fn directly(rest: &str) -> Vec<Source> {
    let glsl = format!("{START}\n{rest}");
    vec![Source::new("test.frag", Language::Glsl(Stage::Fragment), glsl.as_bytes()).unwrap()]
}

/// The shader as GLSL, and as glslang's SPIR-V.
fn both_ways(rest: &str) -> Vec<Source> {
    let mut sources = directly(rest);
    if has_tools() {
        let binary = glslang(&format!("{START}\n{rest}"), "frag", "vulkan1.1").unwrap();
        sources.push(Source::new("test.spv", Language::Spirv, &binary).unwrap());
    }
    sources
}

/// What a fragment of WGSL gives for `n`, unless it is discarded. It must come to an end.
fn result_of(shader: &str, n: u64) -> Option<u64> {
    let module = wgsl(shader).read().unwrap();
    let mut options = ir_interp::Options::default();
    options.fuel = 10_000;
    let main = module.entry_points().next().unwrap();
    let result = Machine::new(&module, options).call(main, &[Argument::Value(vec![n])]);
    result.unwrap_or_else(|fault| panic!("{}\n{shader}", fault.diagnostic())).pop().flatten()
}

/// Checks statements that discard if `n` is 0, and count to 3 if it is 8.
fn check_count(body: &str, sources: fn(&str) -> Vec<Source>) {
    for source in sources(&format!("void main() {{ int count = 0; {body} result = count; }}")) {
        for options in [OptLevel::O0, OptLevel::O2].map(at_level) {
            let written = text(&source, Target::Wgsl, &options);
            assert_eq!([0, 8].map(|n| result_of(&written, n)), [None, Some(3)], "{written}");
        }
    }
}

#[test]
fn a_discarded_fragment_leaves_the_loops_that_it_would_never_have_run() {
    for body in [
        "for (int x = n; x != 1; x /= 2) { if (x == 0) discard; count++; }",
        "int x = n; do { x /= 2; count++; clip(x == 0); } while (x != 1);",
        "clip(n == 0); count = halvings(n);",
    ] {
        check_count(body, both_ways);
    }
}

#[test]
fn a_loop_that_only_looks_counted_is_left_too() {
    for body in [
        "for (int i = 0; i < 2; i++) { count = halvings(i == 0 ? 1 : n); clip(n == 0); }",
        "for (int i = 0; i < 3; i++) { clip(n == 0); if (n == 0) i--; count++; }",
        "for (int i = 0; i < 3; i += n / 8) { clip(n == 0); count++; }",
        "for (int i = 0; i < 0x7fffffff; i += 2) { clip(n == 0); if (++count * n == 24) break; }",
        "for (int i = 0; i <= 0x7fffffff; i++) { clip(n == 0); if (++count * n == 24) break; }",
    ] {
        check_count(body, directly);
    }
}

#[test]
fn only_a_loop_in_danger_is_guarded_and_only_where_fragments_run_on() {
    let is_guarded = |source: &Source, target| {
        text(source, target, &at_level(OptLevel::O2)).contains("discarded")
    };
    let harmless = "void main() {
        result = halvings(n);
        for (int i = 0; i < n; i++) { clip(i == 9); result += i; }
        for (int i = 2; i >= -2; i--) { if (i == n) continue; result += i; }
    }";
    let endangered = "void main() { clip(n == 0); result = halvings(n); }";
    for (harmless, endangered) in both_ways(harmless).iter().zip(both_ways(endangered)) {
        for target in [Target::Wgsl, Target::Msl, Target::Hlsl] {
            assert!(!is_guarded(harmless, target) && is_guarded(&endangered, target), "{target}");
        }
        assert!(!is_guarded(&endangered, Target::Glsl));
    }
    let helper = wgsl(
        "@fragment fn main(@location(0) x: f32) { discard; for (var y = x; y < 9; y *= 2) {} }",
    );
    assert!(!is_guarded(&helper, Target::Wgsl));
}
