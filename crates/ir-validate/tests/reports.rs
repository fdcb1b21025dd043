//! All the errors of a stage are reported, each with its line of IR.

use ir_core::{Diagnostic, Module, Op, Position, Span, Target, Type};
use ir_validate::{validate, validate_for_target};

fn parse(text: &str) -> Module {
    ir_text::parse(&text.replace(';', "\n")).unwrap()
}

fn codes(error: &Diagnostic) -> Vec<&'static str> {
    error.all().map(|each| each.code).collect()
}

fn errors(text: &str) -> Vec<&'static str> {
    validate(&parse(text)).err().as_ref().map_or(Vec::new(), codes)
}

#[test]
fn every_declaration_and_instruction_is_checked() {
    let text = "global @a: u32 storage
                func @f(%x: f32) -> u32 {; %y: f32 = add %x, 1u; %z: f32 = neg %y; return %z; }
                func @g() {; %w: u32 = neg 1.0f; return; }";
    assert_eq!(errors(text), ["global-binding", "operand-types", "control-types", "result-types"]);
}

#[test]
fn types_wait_until_the_structure_holds() {
    let text = "func @f(%c: bool) {
                  if %c {; %x: u32 = not 1u; }
                  %y: u32 = not %x; %z: f32 = not %y; %w: u32 = not %x
                  return
                }
                func @g() {; }";
    assert_eq!(errors(text), ["not-visible", "not-visible", "missing-terminator"]);
}

#[test]
fn recursion_hides_no_other_error() {
    assert_eq!(errors("func @f() {; call @f(); return 1u; }"), ["recursion", "control-types"]);
}

#[test]
fn an_error_without_a_source_stands_under_its_line() {
    let mut module = Module::new();
    let func = module.funcs.push(ir_core::Function::new("f"));
    let function = &mut module.funcs[func];
    let (x, end) = (function.add_param(function.body(), Type::F32), Position::End(function.body()));
    for (op, results) in [(Op::Neg, &[Type::U32][..]), (Op::Abs, &[Type::F32]), (Op::Return, &[])] {
        let inst = function.create_inst(op, &[x], results, Span::NONE);
        function.insert(inst, end);
    }
    let wanted = "error[result-types]: `neg` gives (f32) here, not (u32)
3 | func @f(%0: f32) {
4 |   %1: u32 = neg %0
  |   ^^^^^^^^^^^^^^^^

error[control-types]: `return` hands over (f32), but () is needed
3 | func @f(%0: f32) {
  | ...
6 |   return %0
  |   ^^^^^^^^^";
    assert_eq!(validate(&module).unwrap_err().to_string(), wanted);
}

#[test]
fn a_yield_that_the_text_leaves_out_shows_its_owner() {
    let module = parse("func @f(%c: bool) {; %x: u32 = if %c {; yield 1u; }; return; }");
    let error = validate(&module).unwrap_err();
    assert!(error.excerpt().unwrap().contains("4 |   %x: u32 = if %c {\n  |   ^^^"), "{error}");
}

#[test]
fn a_region_that_holds_itself_is_reported_and_not_printed() {
    let mut module = parse("func @f(%c: bool) {; if %c {; if %c {; }; }; return; }");
    let function = module.funcs.values_mut().next().unwrap();
    let [outer, inner] = [0, 1].map(|index| function.all_insts().nth(index).unwrap());
    let regions = function.regions(outer).to_vec();
    function.set_regions(inner, &regions);
    let error = validate(&module).unwrap_err();
    assert_eq!((codes(&error), error.excerpt()), (vec!["shared-region"], None));
}

#[test]
fn an_external_function_takes_only_what_no_pass_lays_out_anew() {
    let fine =
        "extern @f(u8, ptr<storage, array<f64>, read>, ptr<function, array<u32, 4>>) -> bool reads";
    assert_eq!(errors(fine), [""; 0]);
    let text = "extern @a(vec2<f32>) writes
                extern @b(ptr<function, array<u32, 4, stride 8>>) writes
                extern @c(ptr<private, u32>) writes
                extern @d() -> vec2<f32> pure
                extern @e(ptr<function, u32>) -> u32 pure
                extern @a.1() writes
                func @f() {; call @a.1(1u); return; }";
    let wanted =
        [&["external-type"; 4][..], &["external-effects", "external-name", "operand-types"]];
    assert_eq!(errors(text), wanted.concat());
}

#[test]
fn a_stage_calls_only_pure_external_functions() {
    let in_stage = |effects: &str, call: &str| {
        errors(&format!(
            "extern @g() {effects}
             func @through() {{; call @g(); return; }}
             func @f() kernel {{
               computation.parallel {{; interval.start.end 0, 0 {{; stage 0, 0, 0, 0 {{; {call}; }}; }}; }}
               return
             }}"
        ))
    };
    assert_eq!(in_stage("pure", "call @g(); call @through()"), [""; 0]);
    assert_eq!(in_stage("reads", "call @g(); call @through()"), ["stage-effect"; 2]);
    assert_eq!(in_stage("writes", "call @g()"), ["stage-effect"]);
}

#[test]
fn a_shader_target_refuses_an_external_function_until_it_has_a_body() {
    let mut module = parse(
        "extern @noise(f32) -> f32 pure
         func @own(%x: f32) -> f32 {; return %x; }
         func @main() compute(1, 1, 1) {; %y: f32 = call @noise(1.0f); return; }",
    );
    let shader_targets = || Target::ALL.iter().copied().filter(|target| target.is_gpu());
    for target in shader_targets() {
        let wanted = format!("{target} output cannot call the external function `noise`");
        assert_eq!(validate_for_target(&module, target).unwrap_err().message, wanted);
    }
    let noise = module.find_external("noise").unwrap();
    let [own, main] = ["own", "main"].map(|name| module.find_func(name).unwrap());
    assert_eq!(module.define_external(noise, main).unwrap_err().code, "external-type");
    module.define_external(noise, own).unwrap();
    assert!(module.to_string().contains("%y: f32 = call @own(1.0f)"));
    shader_targets().for_each(|target| validate_for_target(&module, target).unwrap());
}
