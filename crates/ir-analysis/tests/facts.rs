//! The call graph, uses, regions, speculation, resources and writes, each with its near misses.

use ir_analysis::calls::{CallGraph, reachable};
use ir_analysis::effects::CallSummaries;
use ir_analysis::regions::{is_defined_in, is_defined_inside, jump_out_of};
use ir_analysis::resources::{LostUses, resources_used};
use ir_analysis::speculation::may_speculate;
use ir_analysis::uses::{UseCounts, Users, remove_unused};
use ir_analysis::writes::Writes;
use ir_core::{Func, Function, Inst, Module, Op, Value};

fn parse(text: &str) -> Module {
    ir_text::parse(&text.replace(';', "\n")).unwrap()
}

fn f(module: &Module) -> (Func, &Function) {
    let func = module.find_func("f").unwrap();
    (func, &module.funcs[func])
}

fn value(function: &Function, name: &str) -> Value {
    function
        .values()
        .find(|&value| function.value_name(value).is_some_and(|own| &**own == name))
        .unwrap()
}

fn inst(function: &Function, name: &str) -> Inst {
    function.def_inst(value(function, name)).unwrap()
}

fn first(function: &Function, name: &str) -> Inst {
    function.all_insts().find(|&inst| function.op(inst).name() == name).unwrap()
}

#[test]
fn the_call_graph_follows_calls_and_nothing_else() {
    let module = parse(
        "extern @outside() writes
         func @leaf() {; call @outside(); return; }
         func @middle() {; call @leaf(); call @leaf(); return; }
         func @apart() {; call @leaf(); return; }
         func @f() {; call @middle(); return; }",
    );
    let [leaf, middle, _, root] = module.funcs.keys().collect::<Vec<_>>()[..] else { panic!() };
    let graph = CallGraph::of(&module);
    assert_eq!(reachable(&module, [root]).iter().collect::<Vec<_>>(), [leaf, middle, root]);
    assert_eq!(graph.reachable([middle]).iter().collect::<Vec<_>>(), [leaf, middle]);
    assert_eq!(graph.callees(middle).collect::<Vec<_>>(), [leaf, leaf]);
    assert_eq!([leaf, middle, root].map(|func| graph.call_count(func)), [3, 1, 0]);
}

const CHAIN: &str = "func @f(%x: u32) -> u32 {; %a: u32 = add %x, %x; %b: u32 = not %a; %c: u32 = not %x; return %c; }";

#[test]
fn each_operand_is_a_use() {
    let module = parse(CHAIN);
    let function = f(&module).1;
    let [x, a, b] = ["x", "a", "b"].map(|name| value(function, name));
    let (counts, users) = (UseCounts::of(function), Users::of(function));
    assert_eq!([x, a, b].map(|value| counts.count(value)), [3, 1, 0]);
    assert_eq!(users.of_value(x), ["a", "a", "c"].map(|name| inst(function, name)));
    assert_eq!(users.of_value(b), []);
    assert_eq!(users.of_value(value(function, "c")), [first(function, "return")]);
}

#[test]
fn an_unused_chain_goes_whole() {
    let mut module = parse(CHAIN);
    let func = f(&module).0;
    assert!(remove_unused(&mut module.funcs[func], |_, _| true));
    assert!(module.to_string().ends_with("{\n  %c: u32 = not %x\n  return %c\n}\n"));
}

#[test]
fn a_loop_defines_its_parameters_and_not_its_results() {
    let module = parse(
        "func @f(%c: bool) {
           %before: u32 = not 1u
           %sum: u32 = for 0u, 4u, 0u (%i: u32, %so_far: u32) {
             if %c {; %deep: u32 = not %i; }
             yield %i
           }
           return
         }",
    );
    let function = f(&module).1;
    let owner = first(function, "for");
    let values = ["c", "before", "sum", "i", "deep"].map(|name| value(function, name));
    let inside = [false, false, false, true, true];
    assert_eq!(values.map(|value| is_defined_inside(function, value, owner)), inside);
    assert_eq!(
        values.map(|value| is_defined_in(function, value, function.regions(owner)[0])),
        inside
    );
}

#[test]
fn only_a_jump_past_the_owner_leaves() {
    let leaves = |body: &str, owner: &str| {
        let module = parse(&format!("func @f(%c: bool) {{; {body}; return; }}"));
        let function = f(&module).1;
        jump_out_of(function, function.regions(first(function, owner))[0])
            .map(|jump| function.op(jump))
    };
    assert_eq!(leaves("for 0u, 2u (%i: u32) {; if %c {; return; }; }", "for"), Some(Op::Return));
    assert_eq!(leaves("for 0u, 2u (%i: u32) {; loop {; break; }; }", "for"), None);
    assert_eq!(leaves("loop {; if %c {; break; }; continue; }", "loop"), None);
    assert_eq!(leaves("loop {; if %c {; break; }; continue; }", "if"), Some(Op::Break));
}

#[test]
fn what_may_fail_is_not_speculated() {
    let may = |code: &str| {
        let module = parse(&format!(
            "extern @sine(f32) -> f32 pure
             global @own: u32 private
             global @shared: u32 storage binding(0, 0)
             func @f(%a: array<u32, 4>, %i: u32, %x: f32, %p: ptr<function, u32>) {{; %it: {code}; return; }}"
        ));
        let function = f(&module).1;
        may_speculate(&module, function, inst(function, "it"))
    };
    for safe in [
        "u32 = add %i, %i",
        "u32 = access %a, 3u",
        "u32 = div %i, 3u",
        "f32 = div %x, %x",
        "u32 = load @own",
    ] {
        assert!(may(safe), "{safe}");
    }
    for risky in [
        "u32 = access %a, %i",
        "u32 = access %a, 4u",
        "u32 = div 3u, %i",
        "u32 = load @shared",
        "u32 = load %p",
        "f32 = dpdx.fine %x",
        "f32 = call @sine(%x)",
    ] {
        assert!(!may(risky), "{risky}");
    }
}

#[test]
fn a_removed_loop_leaves_its_resources_used() {
    let mut module = parse(
        "global @lost: u32 storage binding(0, 0)
         global @still: u32 storage binding(0, 1)
         func @read() {; %x: u32 = load @lost; return; }
         func @f() compute(1, 1, 1) {
           for 0u, 0u (%i: u32) {; call @read(); %y: u32 = load @still; }
           store @still, 1u
           return
         }",
    );
    let (func, function) = f(&module);
    let (before, owner, mut lost) =
        (resources_used(&module, func), first(function, "for"), LostUses::new());
    lost.remove(&mut module, func, owner);
    assert_eq!((before.len(), resources_used(&module, func).len()), (2, 1));
    lost.restore(&mut module);
    assert!(module.to_string().ends_with("{\n  keep @lost\n  store @still, 1u\n  return\n}\n"));
}

#[test]
fn a_load_is_invariant_unless_its_loop_may_write_there() {
    let may_change = |inside: &str| {
        let module = parse(&format!(
            "extern @fill(u32, ptr<function, u32>) writes
             extern @peek(ptr<function, u32>) reads
             func @f() {{
               %v: ptr<function, u32> = var; %w: ptr<function, u32> = var
               store %v, 1u
               for 0u, 2u (%i: u32) {{; %it: u32 = load %v; {inside}; }}
               store %v, 2u
               return
             }}"
        ));
        let function = f(&module).1;
        let writes = Writes::of(&module, function, &mut CallSummaries::new());
        writes.may_change_during(&module, function, inst(function, "it"), first(function, "for"))
    };
    assert_eq!(
        ["store %w, %i", "call @peek(%v)", "call @fill(%i, %w)"].map(may_change),
        [false; 3]
    );
    assert_eq!(["store %v, %i", "call @fill(%i, %v)"].map(may_change), [true; 2]);
}
