//! What SPIR-V output is made of: guards where they can matter, and nowhere else.

use reglet::{OptLevel, Options};
use spirv::Op;

use crate::{Route, at_level, check_routes, has_tools, instructions, rir, valid_spirv, wgsl};

/// How often each opcode is in a shader with this body.
fn counts<const N: usize>(body: &str, ops: [Op; N]) -> Option<[usize; N]> {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> a: array<u32>;
         @compute @workgroup_size(1) fn main() {{ {body} }}"
    );
    // The clamps of the indices would be counted too.
    let mut options = Options::default();
    options.bounds = Some(ir_core::Bounds::Unchecked);
    let spirv = has_tools().then(|| valid_spirv(&wgsl(&source), &options))?;
    Some(ops.map(|op| instructions(&spirv, op).len()))
}

#[track_caller]
fn check<const N: usize>(body: &str, ops: [Op; N], expected: [usize; N]) {
    counts(body, ops).into_iter().for_each(|found| assert_eq!(found, expected));
}

#[test]
fn a_counted_loop_has_one_phi_and_no_guard() {
    check("let n = a[0]; for (var i = 0u; i < n; i++) { a[i] = i; }", [Op::Phi, Op::Store], [1, 1]);
}

#[test]
fn a_loop_that_may_not_end_counts_its_turns() {
    check(
        "var i = a[0]; while i != 0 { i = a[i]; } a[1] = i;",
        [Op::Phi, Op::BranchConditional],
        [3, 1],
    );
    check("while true { a[0] ^= 1; }", [Op::Phi, Op::BranchConditional], [2, 1]);
}

#[test]
fn only_a_doubtful_divisor_or_count_is_guarded() {
    check("a[0] = a[1] / 7;", [Op::UDiv, Op::ExtInst], [1, 0]);
    check("a[0] = a[1] / a[2];", [Op::UDiv, Op::ExtInst], [1, 1]);
    check("a[0] = a[1] << (a[2] % 5 + 3);", [Op::BitwiseAnd], [0]);
    check("a[0] = a[1] << (a[2] % 5 + 28);", [Op::BitwiseAnd], [1]);
    check("a[0] = a[1] << (a[2] % 5 - 1);", [Op::BitwiseAnd], [1]);
}

#[test]
fn workgroup_memory_is_zeroed_for_the_entry_points_that_reach_it() {
    let shader = wgsl(
        "
        var<workgroup> tile: array<u32, 4>;
        @group(0) @binding(0) var<storage, read_write> out: u32;
        fn first() -> u32 { return tile[0]; }
        @compute @workgroup_size(4) fn uses() { out = first(); }
        @compute @workgroup_size(4) fn does_not() { out = 1; }",
    );
    if has_tools() {
        let spirv = valid_spirv(&shader, &at_level(OptLevel::O0));
        assert_eq!(
            [Op::Store, Op::ControlBarrier].map(|op| instructions(&spirv, op).len()),
            [3, 1]
        );
    }
}

#[test]
fn regions_that_control_never_reaches_or_leaves_are_valid() {
    let shader = rir("
        global @out: u32 storage binding(0, 0)
        func @main() compute(1, 1, 1) {
          %n: u32 = load @out
          %zero: bool = eq %n, 0u
          %once: u32 = loop %n (%x: u32) {
            break %x
          } continuing {
            yield 0u
          }
          for 0u, %once (%i: u32) {
            loop {
              continue
            } continuing {
              if %zero {
                unreachable
              }
              loop {
                if %zero {
                  break
                } else {
                  break
                }
                continue
              }
              break_if true
            }
            switch %i case 0 {
              store @out, 42u
              return
            } case default {
              return
            }
          }
          unreachable
        }");
    check_routes(&[Route::Direct, Route::Naga, Route::Wgsl], &shader, &[&[5]], &[42]);
}

#[test]
fn a_fragment_is_killed_only_after_its_last_derivative() {
    let shader = wgsl(
        "
        fn cut(x: f32) { if x < 0 { discard; } }
        @fragment fn main(@location(0) x: f32) -> @location(0) f32 { cut(x); return dpdx(x * x); }",
    );
    if has_tools() {
        let words = crate::words(&valid_spirv(&shader, &at_level(OptLevel::O2)));
        // An instruction's first word is its length and its opcode.
        let place = |op: Op, length: u32| words.iter().position(|&w| w == length << 16 | op as u32);
        assert!(place(Op::DPdx, 4).unwrap() < place(Op::Kill, 1).unwrap());
    }
}

#[test]
fn a_discard_in_a_continuing_block_is_valid() {
    let shader = wgsl(
        "
        @fragment fn main(@location(0) x: f32) -> @location(0) f32 {
            var y = x;
            loop { y *= 2; continuing { if y < 0 { discard; } break if y > 9; } }
            return y;
        }",
    );
    if has_tools() {
        assert_eq!(instructions(&valid_spirv(&shader, &at_level(OptLevel::O0)), Op::Kill).len(), 1);
    }
}
