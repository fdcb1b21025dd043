//! `reglet run` and `--verify`.

use pretty_assertions::assert_eq;

use crate::Desk;

const SCALE: &str = "struct Item { weight: f32, at: vec3i }
override factor = 2.0;
@group(0) @binding(0) var<storage, read_write> items: array<Item>;
@group(0) @binding(1) var<uniform> shift: i32;
@compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {
    items[id.x].weight *= factor;
    items[id.x].at.y += shift;
}";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("scale.wgsl", SCALE);
    desk
}

#[test]
fn results_are_printed_by_member() {
    let line = "run scale.wgsl --workgroups 2 --set items=[[1.5,[1,2,3]],[2,0]] --set 0:1=10 --set factor=3";
    assert_eq!(
        desk().run(line).text(),
        "items[0].weight = 4.5\nitems[0].at = [1, 12, 3]\nitems[1].weight = 6.0\nitems[1].at = [0, 10, 0]\n"
    );
}

#[test]
fn buffers_come_from_files_and_go_to_files() {
    let desk = desk();
    let mut bytes = [0xab; 32];
    bytes[..4].copy_from_slice(&1f32.to_le_bytes());
    desk.write("in.bin", bytes);
    desk.run("run scale.wgsl --load items=in.bin --save items=out.bin").text();
    bytes[..4].copy_from_slice(&2f32.to_le_bytes());
    assert_eq!(desk.read("out.bin"), bytes);
}

#[test]
fn a_file_that_is_too_long_is_refused_and_not_cut() {
    let desk = desk();
    std::fs::File::create(desk.path("long.bin")).unwrap().set_len(65 << 20).unwrap();
    desk.run("run scale.wgsl --load items=long.bin").assert_ends(1, &["`items`", "64 MiB"]);
}

#[test]
fn a_stencil_takes_nested_lists() {
    let desk = desk();
    desk.write(
        "shift.rir",
        "func @shift(%a: field<i32, ij, read>, %b: field<i32, ij>) kernel {
           computation.forward {\n interval.start.end 0, 0 {\n stage 0, 0, 0, 0 {
             %x: i32 = field_load %a, -1, 0\n field_store %b, 0, 0, %x
           }\n}\n}\n return\n}",
    );
    let line = "run shift.rir --domain 1,2 --set a=[[1,2],[3,4]]~origin(1,0) --set b=[[0;2]]";
    assert_eq!(desk.run(line).text(), "b = [[1, 2]]\n");
}

#[test]
fn a_stray_index_is_shown_at_its_line() {
    let ran = desk().run("run scale.wgsl --workgroups 2 --set items=[0]");
    ran.assert_ends(1, &["index 1 is out of bounds: the length is 1"]);
    ran.assert_ends(1, &["scale.wgsl:6:"]);
    desk().run("run scale.wgsl --workgroups 2 --set items=[0] --bounds zero").text();
}

#[test]
fn an_unspecified_result_is_shown_with_where_it_was_read() {
    let desk = desk();
    desk.write(
        "peek.rir",
        "global @a: array<u32, 1, stride 8> storage binding(0, 0)
         global @b: vec2<u32> storage binding(0, 0)
         func @peek() -> vec2<u32> {
           store @a, array<u32, 1, stride 8>(5u)
           %both: vec2<u32> = load @b
           return %both\n}",
    );
    let ran = desk.run("run peek.rir --entry peek");
    assert!(ran.stderr.contains("warning[undefined-read]") && ran.stderr.contains("peek.rir:5:"));
    assert!(ran.text().starts_with("result = [5, ?]\n"));
}

#[test]
fn wrong_values_are_named() {
    for (arguments, status, message) in [
        ("", 1, "for `items`: the length of its array is not known"),
        ("--set items=[[1,2,3]]", 1, "a list of 3 does not fit $Item"),
        ("--set items=[0] --set shift=1.5", 1, "`1.5` is no i32"),
        ("--set items=[0] --set shift=hex\"00\"", 1, "1 bytes are given, and 4 are needed"),
        ("--set items=[0] --set factor=1e39", 1, "`1e39` is no f32"),
        ("--set items=[0] --set shfit=1", 1, "`shfit`"),
        ("--set items=[0;99999999999]", 2, "needs more than 64 MiB"),
        ("--set items=[1", 2, "the value ends where"),
        ("--set items=[0] --save nothing=x", 2, "no buffer `nothing`"),
        ("--set items=[0] --fuel 3", 1, "more than 3 steps"),
        ("--load items=missing.bin", 1, "cannot read missing.bin"),
    ] {
        desk().run(&format!("run scale.wgsl {arguments}")).assert_ends(status, &[message]);
    }
    desk().run("run a.wgsl").assert_ends(2, &["give --entry, one of: main, other"]);
}

#[test]
fn verify_says_what_it_did_and_did_not_check() {
    let ran = desk().run("compile scale.wgsl -o out.spv --verify");
    ran.assert_ends(0, &["`main` is the same after every pass on 4 sets of inputs"]);
    let ran = desk().run("compile scale.wgsl -o out.spv --verify --fuel 3");
    ran.assert_ends(1, &["warning[not-verified]: compute entry point `main` is not checked"]);
}
