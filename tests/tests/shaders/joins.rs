//! Region results and loop carries, as phis and as variables.

use reglet::{OptLevel, Target};

use crate::{ALL_ROUTES, at_level, check_routes, rir, text, wgsl};

/// A shader whose `body` makes `%a` and `%b` from the input `%n`.
fn shader(body: &str) -> reglet::Source {
    rir(&format!(
        "global @in: u32 storage read binding(0, 0)
         global @out: vec2<u32> storage binding(0, 1)
         func @main() compute(1, 1, 1) {{
           %n: u32 = load @in
           {body}
           %both: vec2<u32> = construct %a, %b
           store @out, %both
           return
         }}"
    ))
}

#[track_caller]
fn check(body: &str, n: u32, expected: [u32; 2]) {
    check_routes(&ALL_ROUTES, &shader(body), &[&[n], &[0, 0]], &expected);
}

#[test]
fn carries_swap_at_once() {
    let body = "%a: u32, %b: u32 = for 0u, %n, 1u, 2u (%i: u32, %x: u32, %y: u32) {
                  yield %y, %x
                }";
    check(body, 3, [2, 1]);
}

#[test]
fn a_reverse_for_ends_at_zero_without_wrapping() {
    let body = "%a: u32, %b: u32 = for.reverse 0u, %n, 0u, 9u (%i: u32, %digits: u32, %last: u32) {
                  %up: u32 = mul %digits, 10u
                  %more: u32 = add %up, %i
                  yield %more, %i
                }";
    check(body, 4, [3210, 0]);
}

#[test]
fn break_if_hands_out_the_old_value_beside_the_new() {
    let body = "%a: u32, %b: u32 = loop 1u (%x: u32) {
                  continue %x
                } continuing (%x: u32) {
                  %next: u32 = mul %x, 3u
                  %done: bool = gt %next, %n
                  break_if %done, %next, %x, %next
                }";
    check(body, 30, [27, 81]);
}

#[test]
fn a_value_outlives_the_variable_that_it_shares() {
    let body = "%big: bool = gt %n, 2u
                %a: u32 = if %big {
                  yield %n
                } else {
                  yield 1u
                }
                %b: u32 = loop %a (%x: u32) {
                  %enough: bool = gt %x, 40u
                  if %enough {
                    break %x
                  }
                  %next: u32 = add %x, %a
                  continue %next
                } continuing (%x: u32) {
                  yield %x
                }";
    check(body, 7, [7, 42]);
}

#[test]
fn a_result_in_a_loop_starts_anew_on_each_turn() {
    let body = "%a: u32, %b: u32 = for 0u, %n, 0u, 0u (%i: u32, %sum: u32, %seen: u32) {
                  %term: u32 = switch %i case 1 {
                    %tenfold: u32 = mul %n, 10u
                    yield %tenfold
                  } case 2 {
                    break 500u
                  } case default {
                    yield 1u
                  }
                  %more: u32 = add %sum, %term
                  yield %more, %term
                }";
    check(body, 4, [542, 1]);
}

#[test]
fn the_continuing_block_sees_values_and_pointers_of_the_body() {
    let shader = wgsl(
        "
        @group(0) @binding(0) var<storage, read_write> out: array<u32, 4>;
        @compute @workgroup_size(1) fn main() {
            var i = 0u;
            loop {
                let slot = &out[i];
                let old = *slot;
                i++;
                switch old { case 20u { continue; } default { *slot = 0; } }
                continuing {
                    *slot += old + i;
                    break if i == 3;
                }
            }
        }",
    );
    check_routes(&ALL_ROUTES, &shader, &[&[10, 20, 30, 40]], &[11, 42, 33, 40]);
}

#[test]
fn promoted_variables_come_back_as_they_were_written() {
    let body = "    var total = n * n;
    if total > 99u {
        total /= n;
    }
    for (var i = 0u; i < n; i++) {
        if i > 3u {
            total += i;
        }
    }
    return total;
";
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> out: u32;
         fn sum(n: u32) -> u32 {{ {body} }}
         @compute @workgroup_size(1) fn main() {{ out = sum(out); }}"
    );
    let output = text(&wgsl(&source), Target::Wgsl, &at_level(OptLevel::O2));
    assert!(output.contains(body), "{output}");
}
