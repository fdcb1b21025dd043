//! `naga::Module` in and out.

use naga::{Block, Expression, Span, Statement};
use reglet::{OptLevel, Options, Target};
use reglet_tests::spirv_tools;

use crate::{at_level, can_run, naga_spirv, refusal, run, wgsl};

#[test]
fn a_module_from_nagas_spirv_reader_keeps_its_meaning() {
    if !can_run() {
        return;
    }
    let glsl = "#version 450
        layout(local_size_x = 3) in;
        layout(std430, binding = 0) buffer Data { uint values[]; };
        struct Local { uint low; uvec2 high; };
        void main() {
            Local sums = Local(0u, uvec2(0u));
            for (uint i = 0u; i <= gl_LocalInvocationID.x; i++) {
                switch (i) { case 0u: sums.low += 1u; case 1u: sums.high.y += 10u; break; default: sums.low += 100u; }
            }
            values[gl_LocalInvocationID.x] = sums.low + sums.high.y;
        }";
    let spirv = spirv_tools::glslang(glsl, "comp", "vulkan1.1").unwrap();
    let module = naga::front::spv::parse_u8_slice(&spirv, &Default::default()).unwrap();
    for level in [OptLevel::O0, OptLevel::O2] {
        let compiled = reglet::compile_naga(&module, &at_level(level)).unwrap();
        assert_eq!(run(&naga_spirv(&compiled), &[&[0; 3]]), [11, 21, 121]);
    }
}

const POINTERS: &str = "
    @group(0) @binding(0) var<storage, read_write> out: array<u32>;
    var<workgroup> shared_value: u32;
    fn copy(to: ptr<storage, array<u32>, read_write>, source: ptr<workgroup, u32>) {
        (*to)[arrayLength(to) - 1] = *source + 5;
    }
    @compute @workgroup_size(1) fn main() { copy(&out, &shared_value); }";

#[test]
fn pointer_parameters_that_naga_refuses_are_removed() {
    let module = naga::front::wgsl::parse_str(POINTERS).unwrap();
    let compiled = naga_spirv(&reglet::compile_naga(&module, &Options::default()).unwrap());
    if can_run() {
        assert_eq!(run(&compiled, &[&[1, 2]]), [1, 5]);
    }
}

#[test]
fn such_parameters_are_still_checked() {
    let read_only = POINTERS.replace("array<u32>, read_write>", "array<u32>, read>");
    let swapped = POINTERS.replace("copy(&out, &shared_value)", "copy(&out, &out[0])");
    for source in [read_only, swapped] {
        let fault = refusal(&wgsl(&source), Target::Spirv, &Options::default());
        assert!(fault.span.range().is_some(), "{fault}");
    }
}

#[test]
fn names_and_spans_come_back() {
    let source = "@group(0) @binding(0) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn main() { let tripled = out * 3; out = tripled; }";
    let module = naga::front::wgsl::parse_str(source).unwrap();
    let compiled = reglet::compile_naga(&module, &Options::default()).unwrap();
    let main = &compiled.entry_points[0].function;
    let (&named, name) = main.named_expressions.first().unwrap();
    assert_eq!((name.as_str(), &source[main.expressions.get_span(named)]), ("tripled", "out * 3"));
}

/// A store under this many `if`s.
fn nested(depth: usize) -> naga::Module {
    let source = "@group(0) @binding(0) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn main() { out = 1; }";
    let mut module = naga::front::wgsl::parse_str(source).unwrap();
    let main = &mut module.entry_points[0].function;
    let condition =
        main.expressions.append(Expression::Literal(naga::Literal::Bool(true)), Span::UNDEFINED);
    for _ in 0..depth {
        let accept = std::mem::take(&mut main.body);
        main.body.push(Statement::If { condition, accept, reject: Block::new() }, Span::UNDEFINED);
    }
    module
}

#[test]
fn deep_nesting_compiles_or_is_refused_on_a_small_stack() {
    let work = || {
        let module = bridge_naga::import(&nested(1000)).unwrap();
        for target in [Target::Spirv, Target::Msl, Target::Hlsl, Target::Glsl] {
            assert!(reglet::write(&module, target, &Options::default()).unwrap().len() > 1000);
        }
        assert_eq!(
            reglet::compile_naga(&nested(1500), &Options::default()).unwrap_err().code,
            "too-deep"
        );
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_long_sum_comes_back_shallow_enough_for_nagas_writers() {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> out: f32;
         @compute @workgroup_size(1) fn main() {{ let x = out; out = x{}; }}",
        " + x".repeat(5000)
    );
    let module = bridge_naga::export(&wgsl(&source).read().unwrap(), Target::Naga).unwrap();
    let work = move || {
        let info = naga::valid::Validator::new(Default::default(), Default::default())
            .validate(&module)
            .unwrap();
        naga::back::wgsl::write_string(&module, &info, naga::back::wgsl::WriterFlags::empty())
            .unwrap()
    };
    let written =
        std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
    assert_eq!(written.matches('+').count(), 5000);
}
