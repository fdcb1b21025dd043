//! The footprint that callers check their arrays against, and the warnings for unset temporaries.

use std::ops::Range;

use ir_analysis::stencil::{Footprint, unset_reads};
use ir_core::Module;

fn kernel(body: &str) -> (String, Module) {
    let text = format!(
        "func @f(%a: field<f64, ijk> noalias, %n: i64, %flag: bool) kernel {{
           %t: field<f64, ijk> = temporary
           %flat: field<f64, ij> = temporary
           {body}
           return
         }}"
    );
    let module = crate::module(&text);
    (text, module)
}

fn stage(order: &str, levels: &str, extent: &str, body: &str) -> String {
    format!("computation.{order} {{ interval.{levels} {{ stage {extent} {{\n{body}\n}} }} }}\n")
}

fn everywhere(order: &str, body: &str) -> String {
    stage(order, "start.end 0, 0", "0, 0, 0, 0", body)
}

fn touched(body: &str, domain: [i64; 3]) -> Option<[Range<i64>; 3]> {
    let (_, module) = kernel(body);
    Footprint::of(&module, module.find_func("f").unwrap()).touched(0, domain)
}

/// Each warning, with the source that it points at.
fn warnings(body: &str) -> Vec<String> {
    let (text, module) = kernel(body);
    let found = unset_reads(&module, module.find_func("f").unwrap());
    let place =
        |span: ir_core::Span| text[span.range().unwrap()].split(':').next().unwrap().to_owned();
    found.iter().map(|warning| format!("{}: {}", place(warning.span), warning.message)).collect()
}

#[test]
fn a_footprint_adds_extents_offsets_and_intervals() {
    let body =
        stage("parallel", "start.end 1, -2", "-1, 0, 0, 2", "%x: f64 = field_load %a, -1, 1, 1");
    assert_eq!(touched(&body, [4, 5, 6]), Some([-2..3, 1..8, 2..5]));
    assert_eq!(touched(&body, [4, 5, 3]), None, "the interval is empty");
}

#[test]
fn a_region_needs_no_halo_on_the_far_side() {
    let under = |condition: &str| {
        let body = format!(
            "%i: i64 = position.i\n%ni: i64 = domain_size.i\n%last: i64 = sub %ni, 1
             %west: bool = lt %i, 1\n%east: bool = ge %i, %last\n%c: bool = {condition}
             if %c {{ %x: f64 = field_load %a, 1, 0, 0 }}"
        );
        touched(&everywhere("parallel", &body), [8, 1, 1]).map(|[along_i, ..]| along_i)
    };
    assert_eq!(under("and %west, %flag"), Some(1..2));
    assert_eq!(under("not %east"), Some(1..8));
    assert_eq!(under("eq %i, %last"), Some(8..9));
    assert_eq!(under("and %west, %east"), None);
    assert_eq!(under("or %west, %flag"), Some(1..9), "the flag may hold anywhere");
    assert_eq!(under("lt %i, %n"), Some(1..9));
}

#[test]
fn checked_levels_and_run_time_intervals() {
    let absolute = everywhere("parallel", "%x: f64 = field_load.at_k %a, 0, 0, 99");
    assert_eq!(touched(&absolute, [2, 3, 4]), Some([0..2, 0..3, 0..0]));
    let open =
        stage("forward", "start.start 1, %n", "0, 0, 0, 0", "%x: f64 = field_load %a, 0, 0, 1");
    assert_eq!(touched(&open, [2, 3, 4]), Some([0..2, 0..3, 2..5]));
}

#[test]
fn a_masked_write_leaves_a_temporary_unset_unless_both_arms_write() {
    let (set, read) = ("field_store %t, 0, 0, 0, 1.0", "%x: f64 = field_load %t, 0, 0, 0");
    let after =
        |first: &str| warnings(&(everywhere("parallel", first) + &everywhere("parallel", read)));
    assert_eq!(
        after(&format!("if %flag {{ {set} }}")),
        ["%x: temporary `t` may be unset at some points"]
    );
    assert_eq!(after(""), ["%x: temporary `t` is read before it is set"]);
    assert!(after(&format!("if %flag {{ {set} }} else {{ {set} }}")).is_empty());
}

#[test]
fn a_sweep_is_warned_of_the_levels_that_it_has_not_set() {
    let step =
        |offset| format!("%x: f64 = field_load %t, 0, 0, {offset}\nfield_store %t, 0, 0, 0, %x");
    let from_level =
        |first| stage("forward", &format!("start.end {first}, 0"), "0, 0, 0, 0", &step(-1));
    let ground = stage("forward", "start.start 0, 1", "0, 0, 0, 0", "field_store %t, 0, 0, 0, 1.0");
    assert_eq!(warnings(&from_level(1)), ["%x: temporary `t` may be unset at level 0"]);
    assert_eq!(
        warnings(&everywhere("backward", &step(2))),
        ["%x: temporary `t` may be unset at levels nk to nk+1"]
    );
    assert_eq!(
        warnings(&everywhere("forward", &step(1))),
        ["%x: temporary `t` is read before it is set"]
    );
    assert!(warnings(&(ground + &from_level(1))).is_empty());
}

#[test]
fn a_surface_that_one_level_sets_is_set_for_all() {
    let set = stage("forward", "start.start 2, 3", "0, 0, 0, 0", "field_store %flat, 0, 0, 1.0");
    let read = |offset| everywhere("parallel", &format!("%x: f64 = field_load %flat, {offset}, 0"));
    assert!(warnings(&(set.clone() + &read(0))).is_empty());
    assert_eq!(warnings(&(set + &read(1))), ["%x: temporary `flat` may be unset at some points"]);
}

#[test]
fn a_temporary_that_is_set_and_read_under_one_scalar_condition_is_not_warned_of() {
    let under = |condition: &str, body: &str| {
        let tests = "%i: i64 = position.i\n%west: bool = lt %i, %n\n%many: bool = gt %n, 3";
        everywhere("parallel", &format!("{tests}\n%c: bool = {condition}\nif %c {{ {body} }}"))
    };
    let count = |set_if: &str, read_if: &str| {
        // Each stage works its condition out anew.
        let read = under(read_if, "%x: f64 = field_load %t, 0, 0, 0");
        let read = ["i", "west", "many", "c"]
            .iter()
            .fold(read, |text, name| text.replace(&format!("%{name}"), &format!("%{name}_again")));
        warnings(&(under(set_if, "field_store %t, 0, 0, 0, 1.0") + &read)).len()
    };
    assert_eq!(count("gt %n, 3", "gt %n, 3"), 0);
    assert_eq!(count("not %flag", "not %flag"), 0);
    assert_eq!(count("gt %n, 3", "and %many, %west"), 0);
    assert_eq!(count("or %many, %flag", "gt %n, 3"), 0);
    assert_eq!(count("gt %n, 3", "not %many"), 1);
    assert_eq!(count("gt %n, 3", "or %many, %flag"), 1);
    assert_eq!(count("and %many, %flag", "gt %n, 3"), 1);
    assert_eq!(count("gt %n, 3", "gt %n, 2"), 1);
}

#[test]
fn the_boxes_of_a_footprint_keep_regions_apart() {
    let body = "%i: i64 = position.i\n%west: bool = lt %i, 1
                if %west { field_store %a, 0, 0, 0, 1.0 }";
    let read = "%x: f64 = field_load.at_k %a, 2, 0, %n";
    let (_, module) = kernel(&(everywhere("parallel", body) + &everywhere("parallel", read)));
    let footprint = Footprint::of(&module, module.find_func("f").unwrap());
    let boxes = footprint.boxes(0, [4, 5, 6]);
    assert_eq!(
        boxes.map(|each| (each.ranges, each.is_store, each.is_pointwise)).collect::<Vec<_>>(),
        [
            ([Some(0..1), Some(0..5), Some(0..6)], true, true),
            ([Some(2..6), Some(0..5), None], false, false)
        ]
    );
}
