//! Which values are named, where variables are declared, and the shapes of loops.

use pretty_assertions::assert_eq;

use crate::{refusal, rewritten, survives, written};

#[test]
fn control_flow_keeps_its_shape() {
    survives(
        "\
fn f(n: u32, p: ptr<function, u32>) -> u32 {
    var sum = 0u;
    for (var i = 0u; i < n; i++) {
        sum += i * (n - 1u);
    }
    for (var i = n; i != 0u; i /= 2u) {
        if i == 1u {
            continue;
        } else if i == 2u && sum > 9u {
            break;
        } else {
            *p += 1u;
        }
    }
    while sum > 100u {
        sum >>= 1u;
    }
    loop {
        continuing {
            let twice = sum * 2u;
            sum = twice;
            break if twice > n;
        }
    }
    switch n {
        case 1u, 2u {
            return 1u;
        }
        case 3u, default {}
    }
    return sum;
}
",
    );
}

#[test]
fn only_the_needed_parentheses_are_written() {
    survives(
        "\
fn f(a: i32, b: i32, c: u32, v: vec2i, p: ptr<function, vec2i>) {
    let sums = a - b * a - (a - b) + a % (b * a);
    let signs = -(-a) - -b * ~(a + b);
    let bits = (a & b & a) | (a << (c + 1u)) | (b + a);
    let shifted = a < (b >> c);
    let template_like = select((a < b), a > b, a <= b);
    let parts = (v + v).x + (*p)[a] * (-v).y;
    let scaled = 2i - v / 3i;
}
",
    );
}

#[test]
fn a_read_does_not_move_past_a_write() {
    let text = rewritten(
        "var<private> x: i32;
         fn bump() -> i32 { x++; return x; }
         fn f() -> i32 { x += bump(); return bump() - x + 2 * bump(); }
         fn g() -> i32 { return 1 + bump(); }",
    );
    let expected = "\
fn f() -> i32 {
    let t_1 = x;
    x = t_1 + bump();
    let t_2 = bump();
    let t_3 = t_2 - x;
    return t_3 + 2i * bump();
}

fn g() -> i32 {
    return 1i + bump();
}
";
    assert!(text.ends_with(expected), "{text}");
}

#[test]
fn short_circuits_come_back_as_operators() {
    survives(
        "\
fn f(a: i32, b: i32, c: bool) -> bool {
    while a < b || (c && b > 0i && !c) {
        let both = a > 0i && b > 0i;
    }
    return c && (c || a == b);
}
",
    );
}

#[test]
fn a_variable_that_outlives_a_turn_is_declared_outside_the_loop() {
    survives(
        "\
fn f(n: i32) {
    if n > 0i {
        var kept = 1i;
        loop {
            var fresh = n;
            kept += fresh;
            if kept > 9i {
                break;
            }
        }
    }
}
",
    );
}

#[test]
fn a_loop_that_ends_by_discarding_gets_a_way_out() {
    let text = written("func @f() -> i32 {\n loop {\n discard\n continue\n }\n unreachable\n}");
    assert!(text.contains("break if false;\n        }\n    }\n    return 0i;"), "{text}");
}

#[test]
fn long_expressions_are_split() {
    let text =
        rewritten(&format!("fn f(x: f32) -> f32 {{ return x{}; }}", " * x + x".repeat(2_000)));
    assert!(text.lines().all(|line| line.len() < 200));
}

#[test]
fn only_scalars_are_incremented() {
    let text = rewritten("fn f() { var v: vec2i; var n: i32; v += vec2(1); n += 1; }");
    assert!(text.contains("v += ") && text.contains("n++;"), "{text}");
}

#[test]
fn carried_values_that_change_places_go_through_a_copy() {
    let text = written(
        "func @f(%n: u32) -> u32 {
           %a: u32, %b: u32 = for 0u, %n, 1u, 2u (%i: u32, %a.1: u32, %b.1: u32) {
             yield %b.1, %a.1
           }
           return %a
         }",
    );
    let expected = "\
fn f(n: u32) -> u32 {
    var a = 1u;
    var b = 2u;
    for (var i = 0u; i < n; i++) {
        let t_1 = a;
        a = b;
        b = t_1;
    }
    return a;
}
";
    assert_eq!(text, expected);
}

#[test]
fn a_pointer_keeps_the_index_that_it_was_made_with() {
    let text = written(
        "global @cells: array<vec2<u32>, 4> private
         func @f(%first: u32) {
           %i: ptr<function, u32> = var %first
           %0: u32 = load %i
           %lane: ptr<private, u32> = access @cells, %0, 1u
           store %i, 3u
           store %lane, 7u
           return
         }",
    );
    assert!(text.contains("let t_1 = i;\n    i = 3u;\n    cells[t_1].y = 7u;"), "{text}");
}

#[test]
fn a_read_does_not_move_past_a_write_through_another_name() {
    let text = rewritten(
        "fn poke(p: ptr<function, array<u32, 2>>) -> u32 { (*p)[0] = 9; return 1; }
         fn f() -> u32 { var a = array(1u, 2u); let p = &a[0]; return *p + poke(&a); }",
    );
    assert!(text.contains("let t_1 = *p;\n    return t_1 + poke(&a);"), "{text}");
}

#[test]
fn a_derivative_does_not_move_past_a_return() {
    let text = written(
        "func @f(%x: f32, %early: bool) -> f32 {
           %0: f32 = dpdx.any %x
           if %early {
             return %x
           }
           return %0
         }",
    );
    assert!(text.contains("let t_1 = dpdx(x);\n    if early {"), "{text}");
}

#[test]
fn a_variable_that_both_arms_assign_is_declared_in_its_loop() {
    let text = rewritten(
        "fn f(n: u32) -> u32 {
             var step: u32; var stale: u32; var sum = 0u;
             while sum < n {
                 if sum > 3 { step = 2; stale = 1; } else { step = 1; }
                 sum += step + stale;
             }
             return sum;
         }",
    );
    assert!(
        text.contains("var stale: u32;\n    while sum < n {\n        var step: u32;\n"),
        "{text}"
    );
}

#[test]
fn a_long_signature_gets_a_line_for_each_parameter() {
    let params: String = (0..9).map(|index| format!("    parameter{index}: u32,\n")).collect();
    survives(&format!("fn f(\n{params}) {{\n}}\n"));
}

#[test]
fn nesting_past_the_limit_is_refused_even_on_a_small_stack() {
    let nested = format!(
        "func @f(%c: bool) {{\n{}{}return\n}}",
        "if %c {\n".repeat(1000),
        "}\n".repeat(1000)
    );
    let thread = std::thread::Builder::new().stack_size(1 << 20).spawn(move || refusal(&nested));
    assert_eq!(thread.unwrap().join().unwrap(), "more than 127 nested blocks");
}

#[test]
fn a_chain_that_would_nest_too_deep_is_laid_flat() {
    let chain = |links| {
        let link = |n| format!("if x == {n} {{ y = {n}; }} else ");
        let links: String = (0..links).map(link).collect();
        rewritten(&format!("fn f(x: u32) -> u32 {{ var y: u32; {links} {{ y = 7; }} return y; }}"))
    };
    assert!(chain(100).contains("} else if x == 99u {"));
    let flat = chain(500);
    let start = "switch 1u {\n        default {\n            if x == 0u {\n                y = 0u;\n                break;";
    assert!(flat.contains(start) && !flat.contains("else"), "{flat}");
    assert!(
        flat.ends_with("}\n            y = 7u;\n        }\n    }\n    return y;\n}\n"),
        "{flat}"
    );
}
