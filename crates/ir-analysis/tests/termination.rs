//! A loop that is wrongly proved finite loses its guard, so each proof has a near miss here.

use ir_analysis::termination::finite_loops;
use ir_core::Op;

/// Whether a loop is proved finite. Its body sees the counter `%i`, its continuing region sees
/// `%j`, and `%n` comes from outside.
fn is_finite(ty: &str, body: &str, continuing: &str) -> bool {
    let text = format!(
        "func @f(%first: {ty}, %n: {ty}, %c: bool) {{
           loop %first (%i: {ty}) {{\n{body}\n}} continuing (%j: {ty}) {{\n{continuing}\n}}
           return
         }}"
    );
    let module = ir_text::parse(&text.replace(';', "\n")).unwrap();
    let function = module.funcs.values().next().unwrap();
    let outer = function.all_insts().find(|&inst| function.op(inst) == Op::Loop).unwrap();
    finite_loops(&module, function).contains(outer)
}

/// As for `while test { next }`.
fn counts(ty: &str, test: &str, next: &str) -> bool {
    let body = format!("%more: bool = {test}; if %more {{; }} else {{; break; }}; continue %i");
    is_finite(ty, &body, &format!("%next: {ty} = {next}; yield %next"))
}

#[test]
fn an_odd_step_reaches_any_strict_bound() {
    assert!(counts("u32", "lt %i, %n", "add %j, 1u"));
    assert!(counts("i32", "gt %i, %n", "sub %j, 3i"));
    assert!(counts("u32", "gt %n, %i", "add 1u, %j"));
    assert!(counts("u32", "ne %i, %n", "add %j, 1u"));
}

#[test]
fn an_inclusive_bound_may_be_the_last_value() {
    assert!(counts("u32", "le %i, 4294967294u", "add %j, 1u"));
    assert!(!counts("u32", "le %i, 4294967295u", "add %j, 1u"));
    assert!(!counts("u32", "le %i, %n", "add %j, 1u"));
    assert!(counts("i32", "ge %i, 0i", "sub %j, 1i"));
    assert!(!counts("u32", "ge %i, 0u", "sub %j, 1u"));
}

#[test]
fn an_even_step_may_jump_the_bound() {
    assert!(counts("u32", "lt %i, 4294967040u", "add %j, 256u"));
    assert!(!counts("u32", "lt %i, 4294967041u", "add %j, 256u"));
    assert!(!counts("u32", "lt %i, %n", "add %j, 2u"));
    assert!(!counts("u32", "ne %i, 8u", "add %j, 2u"));
}

#[test]
fn a_bound_with_room_above_it_takes_an_even_step() {
    let with_bound = |bound: &str| {
        let body = format!(
            "%end: u32 = {bound}; %done: bool = ge %i, %end; if %done {{; break; }}; continue %i"
        );
        is_finite("u32", &body, "%next: u32 = add %j, 4u; yield %next")
    };
    assert!(with_bound("min %n, 100u"));
    assert!(with_bound("shr %n, 1u"));
    assert!(!with_bound("shr %n, 32u"));
    assert!(!with_bound("max %n, 100u"));
}

#[test]
fn the_counter_must_gain_a_constant() {
    assert!(!counts("u32", "lt %i, %n", "add %j, 0u"));
    assert!(!counts("u32", "lt %i, 8u", "add %j, %n"));
    assert!(!counts("u32", "lt %i, 8u", "mul %j, 2u"));
    assert!(!counts("u32", "lt %i, 8u", "sub 1u, %j"));
    assert!(!counts("f32", "lt %i, %n", "add %j, 1.0f"));
}

const STEP: &str = "%next: u32 = add %j, 1u; yield %next";
const TEST: &str = "%done: bool = ge %i, %n; if %done {; break; }";

#[test]
fn every_path_must_gain_the_same() {
    let undo = "%back: u32 = sub %i, 1u; if %c {; continue %back; }";
    assert!(is_finite("u32", &format!("{TEST}; if %c {{; continue %i; }}; continue %i"), STEP));
    assert!(!is_finite("u32", &format!("{TEST}; {undo}; continue %i"), STEP));
}

#[test]
fn every_turn_must_make_the_test() {
    assert!(!is_finite("u32", &format!("if %c {{; continue %i; }}; {TEST}; continue %i"), STEP));
    assert!(!is_finite("u32", &format!("if %c {{; {TEST}; }}; continue %i"), STEP));
    let relents = "%done: bool = ge %i, %n; if %done {; if %c {; continue %i; }; break; }";
    assert!(!is_finite("u32", &format!("{relents}; continue %i"), STEP));
}

#[test]
fn a_bound_that_moves_may_never_be_met() {
    let body = "%end: u32 = add %i, 1u; %done: bool = eq %i, %end; if %done {; break; }";
    assert!(!is_finite("u32", &format!("{body}; continue %i"), STEP));
}

#[test]
fn one_reason_to_leave_is_enough() {
    let leaves_if = |combine: &str| {
        let end = format!(
            "%next: u32 = add %j, 1u; %done: bool = ge %next, %n
             %leave: bool = {combine} %c, %done; break_if %leave, %next"
        );
        is_finite("u32", "continue %i", &end)
    };
    assert!(leaves_if("or"));
    assert!(!leaves_if("and"));
}

/// Whether a loop over the variable `%i` is proved finite. In both regions, `TEST` leaves once it
/// has reached `%n`, and `STEP` adds one to it.
fn counts_in_variable(body: &str, continuing: &str) -> bool {
    let text = format!(
        "func @change(%p: ptr<function, u32>) {{; store %p, 0u; return; }}
         func @f(%n: u32, %c: bool) {{
           %i: ptr<function, u32> = var; %other: ptr<function, u32> = var
           %early: u32 = load %i
           loop {{; {body}; continue; }} continuing {{; {continuing}; }}
           store %i, 0u
           return
         }}"
    )
    .replace("TEST", "%now: u32 = load %i; %done: bool = ge %now, %n; if %done {; break; }")
    .replace("STEP", "%old: u32 = load %i; %new: u32 = add %old, 1u; store %i, %new");
    let module = ir_text::parse(&text.replace(';', "\n")).unwrap();
    let function = &module.funcs[module.find_func("f").unwrap()];
    let outer = function.all_insts().find(|&inst| function.op(inst) == Op::Loop).unwrap();
    finite_loops(&module, function).contains(outer)
}

#[test]
fn a_variable_counts_if_every_turn_steps_it_once() {
    assert!(counts_in_variable("TEST", "STEP"));
    assert!(counts_in_variable("TEST; if %c {; continue; }", "STEP"));
    assert!(counts_in_variable("TEST; STEP; if %c {; continue; }", ""));
    assert!(counts_in_variable("", "STEP; %done: bool = ge %new, %n; break_if %done"));
    assert!(!counts_in_variable("TEST; if %c {; continue; }; STEP", ""));
    assert!(!counts_in_variable("TEST", "if %c {; STEP; }"));
    assert!(!counts_in_variable("TEST", "for 0u, 2u (%k: u32) {; STEP; }"));
    assert!(!counts_in_variable("TEST; STEP", "STEP"));
}

#[test]
fn nothing_else_may_set_the_variable() {
    assert!(counts_in_variable("TEST; call @change(%other)", "STEP"));
    assert!(!counts_in_variable("TEST; call @change(%i)", "STEP"));
    assert!(!counts_in_variable("TEST; if %c {; store %i, 0u; }", "STEP"));
    assert!(!counts_in_variable("%i: ptr<function, u32> = var; TEST; STEP", ""));
}

#[test]
fn the_step_and_the_test_must_load_the_variable_anew() {
    assert!(!counts_in_variable("TEST", "%new: u32 = add %early, 1u; store %i, %new"));
    assert!(!counts_in_variable(
        "TEST",
        "%o: u32 = load %other; %new: u32 = add %o, 1u; store %i, %new"
    ));
    assert!(!counts_in_variable("%done: bool = ge %early, %n; if %done {; break; }", "STEP"));
}
