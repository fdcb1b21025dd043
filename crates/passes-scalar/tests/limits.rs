//! Inputs that are too long for file tests, at the limits which keep the passes linear.

use ir_core::{Changed, Module, Op, Pass, PassContext};
use passes_scalar::{PromoteVariables, RemoveDeadCode};

fn repeat(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

fn run_twice(pass: &dyn Pass, text: &str) -> Module {
    let mut module = ir_text::parse(text).unwrap();
    for expected in [Changed::Yes, Changed::No] {
        assert_eq!(pass.run(&mut module, &mut PassContext::default()), Ok(expected));
    }
    module
}

/// How many variables stay, of so many that are set in a loop with as many `break`s.
fn variables_left_among_breaks(count: usize) -> usize {
    let module = run_twice(
        &PromoteVariables,
        &format!(
            "func @f(%c: bool) {{\n{} loop {{\n{} continue\n}}\n{} return\n}}",
            repeat(count, |n| format!("%v{n}: ptr<function, u32> = var")),
            repeat(count, |n| format!("store %v{n}, 1u\nif %c {{ break }}")),
            repeat(count, |n| format!("%last{n}: u32 = load %v{n}")),
        ),
    );
    let function = module.funcs.values().next().unwrap();
    function.all_insts().filter(|&inst| function.op(inst) == Op::Var).count()
}

#[test]
fn a_loop_with_many_breaks_carries_sixteen_variables() {
    assert_eq!(variables_left_among_breaks(30), 0);
    assert_eq!(variables_left_among_breaks(60), 44);
}

#[test]
fn each_entry_point_keeps_its_own_of_many_resources() {
    const COUNT: usize = 300;
    let text = repeat(COUNT, |n| {
        format!(
            "global @g{n}: u32 uniform binding(0, {n})
             func @read{n}() {{\n%0: u32 = load @g{n}\nreturn\n}}
             func @main{n}() compute(1, 1, 1) {{\ncall @read{n}()\ncall @read{}()\nreturn\n}}",
            COUNT - 1 - n
        )
    });
    let printed = run_twice(&RemoveDeadCode, &text).to_string();
    for n in 0..COUNT {
        let (low, high) = (n.min(COUNT - 1 - n), n.max(COUNT - 1 - n));
        let body =
            format!("@main{n}() compute(1, 1, 1) {{\n  keep @g{low}\n  keep @g{high}\n  return");
        assert!(printed.contains(&body), "{body}");
    }
}
