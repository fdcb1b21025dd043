//! What the levels do to whole shaders. Each pass's own cases are file tests.

use std::collections::BTreeSet;

use reglet::{OptLevel, Options, Target};
use spirv::Op;

use crate::{ALL_ROUTES, at_level, bytes, check_routes, instructions, rir, text, wgsl};

const SUMS: &str = "
    struct Totals { even: u32, odd: u32 }
    @group(0) @binding(0) var<storage, read> input: array<u32>;
    @group(0) @binding(1) var<storage, read_write> output: array<u32>;
    fn never_called() -> u32 { return input[7]; }
    fn weigh(sample: u32) -> u32 {
        if sample > 100 { return 100; }
        return sample * 2 + sample * 2;
    }
    @compute @workgroup_size(1) fn main() {
        var totals: Totals;
        for (var index = 0u; index < 4; index++) {
            let weight = weigh(input[index]);
            if index % 2 == 0 && weight > 4 { totals.even += weight; } else { totals.odd += weight; }
        }
        output[0] = totals.even;
        output[1] = totals.odd;
    }";

#[test]
fn each_level_is_smaller_and_gives_the_same() {
    let levels = [OptLevel::O0, OptLevel::O1, OptLevel::O2];
    let outputs = levels.map(|level| bytes(&wgsl(SUMS), Target::Spirv, &at_level(level)));
    assert!(outputs.is_sorted_by(|larger, smaller| larger.len() > smaller.len()));
    assert_eq!(
        outputs.each_ref().map(|spirv| instructions(spirv, Op::Function).len())[1..],
        [2, 1]
    );
    assert!(instructions(&outputs[2], Op::Store).len() == 2, "a variable was left in memory");
    check_routes(&ALL_ROUTES, &wgsl(SUMS), &[&[1, 2, 300, 4], &[0, 0]], &[100, 28]);
}

#[test]
fn wgsl_keeps_its_functions_variables_and_loops() {
    let output = text(&wgsl(SUMS), Target::Wgsl, &Options::default());
    for kept in ["fn weigh(sample: u32)", "var totals", "for (var index = 0u;", "let weight ="] {
        assert!(output.contains(kept), "no `{kept}` in:\n{output}");
    }
    assert!(!output.contains("never_called"), "{output}");
}

/// For each entry point, what wgpu derives its layout from: the resources that it uses, and the
/// textures that it samples.
fn interfaces(module: &naga::Module) -> Vec<[BTreeSet<String>; 2]> {
    let mut validator = naga::valid::Validator::new(Default::default(), Default::default());
    let info = validator.validate(module).unwrap();
    let name = |global: naga::Handle<_>| module.global_variables[global].name.clone().unwrap();
    let interface = |index| {
        let entry = info.get_entry_point(index);
        let resources = module.global_variables.iter().filter(|(_, data)| data.binding.is_some());
        let used = resources.filter(|&(global, _)| !entry[global].is_empty());
        let sampled = entry.sampling_set.iter().map(|pair| name(pair.image));
        [used.map(|(global, _)| name(global)).collect(), sampled.collect()]
    };
    (0..module.entry_points.len()).map(interface).collect()
}

#[test]
fn dead_code_leaves_each_entry_point_its_layout() {
    let source = "
        @group(0) @binding(0) var<uniform> scale: f32;
        @group(0) @binding(1) var<storage, read_write> trace: array<f32>;
        @group(0) @binding(2) var image: texture_2d<f32>;
        @group(0) @binding(3) var smoothly: sampler;
        const TRACING = false;
        fn record(value: f32) { if TRACING { trace[0] = value * scale; } }
        fn peek() -> f32 { return trace[1]; }
        @compute @workgroup_size(1) fn records() { record(1); }
        @compute @workgroup_size(1) fn peeks() { let unused = peek(); }
        @compute @workgroup_size(1) fn samples() {
            if TRACING { _ = textureSampleLevel(image, smoothly, vec2f(), 0); }
        }";
    let before = naga::front::wgsl::parse_str(source).unwrap();
    let as_module = reglet::compile_naga(&before, &Options::default()).unwrap();
    assert_eq!(interfaces(&as_module), interfaces(&before));
    let as_text = text(&wgsl(source), Target::Wgsl, &Options::default());
    assert_eq!(interfaces(&naga::front::wgsl::parse_str(&as_text).unwrap()), interfaces(&before));
}

#[test]
fn scalar_passes_reach_the_deepest_nesting_on_a_small_stack() {
    const DEPTH: usize = ir_core::MAX_REGION_DEPTH - 2;
    let source = format!(
        "func @deep(%c: bool) -> u32 {{\n%x: ptr<function, u32> = var\n{}store %x, 1u\nreturn 2u\n{}
         %0: u32 = load %x\nreturn %0\n}}
         func @f(%c: bool) -> u32 {{\n%0: u32 = call @deep(%c)\nreturn %0\n}}",
        "if %c {\n".repeat(DEPTH),
        "}\n".repeat(DEPTH)
    );
    let mut module = rir(&source).read().unwrap();
    let optimise = move || {
        for pass in reglet::Pipeline::standard(Target::Rir, OptLevel::O2).passes() {
            pass.run(&mut module, &mut Default::default()).unwrap();
        }
        module
    };
    let module = std::thread::Builder::new().stack_size(256 << 10).spawn(optimise).unwrap();
    let module = module.join().unwrap();
    ir_validate::validate(&module).unwrap();
    assert!(module.inst_count() < 20, "the nested tests were not merged:\n{module}");
}
