//! `reglet layout`.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::Desk;

#[test]
fn draws_padding_and_suggests_an_order() {
    let drawn = Desk::new().run("layout a.wgsl").text();
    let expected = "\
struct Body: 80 bytes, aligned to 16, 36 between and after its members
    offset     size     member
         0        4  a  mass: f32
         4       12  .  padding
        16       12  b  at: vec3<f32>
        28        4  c  größe: f32
        32        4  d  tag: u32
        36       12  .  padding
        48       16  e  spin: vec4<f32>
        64        4  f  id: u32
        68       12  .  padding

         0 |aaaa|....|....|....|
        16 |bbbb|bbbb|bbbb|cccc|
        32 |dddd|....|....|....|
        48 |eeee|eeee|eeee|eeee|
        64 |ffff|....|....|....|

  in this order it takes 48 bytes: spin, at, mass, größe, tag, id
";
    assert_eq!(&drawn[drawn.find("struct Body").unwrap()..], expected);
}

#[test]
fn a_long_array_is_drawn_short_with_its_own_padding() {
    let text = b"struct Path { points: array<vec3f, 1000> }";
    let drawn = Desk::new().pipe("layout -", text).text();
    assert!(
        drawn.ends_with("48 |aaaa|aaaa|aaaa|....|\n         :\n     15984 |aaaa|aaaa|aaaa|....|\n"),
        "{drawn}"
    );
}

#[test]
fn json_tells_where_two_rule_sets_differ() {
    let text = b"struct Filter { taps: array<f32, 3>, gain: f32 } @group(1) @binding(2) var<storage> f: Filter;";
    let ran = Desk::new().pipe("layout - --rules std140 --compare std430 --json", text);
    let report: Value = serde_json::from_slice(&ran.bytes()).unwrap();
    let buffer = &report["buffers"][0];
    assert_eq!(
        (&buffer["group"], &buffer["binding"], &buffer["type"]["struct"]),
        (&json!(1), &json!(2), &json!(0))
    );
    let differences = json!([
        { "path": "f", "what": "size", "value": 64, "other": 16 },
        { "path": "f.gain", "what": "offset", "value": 48, "other": 12 },
        { "path": "f.taps", "what": "stride", "value": 16, "other": 4 },
    ]);
    assert_eq!(buffer["differences"], differences);
    assert_eq!(report["structs"][0]["padding"], json!([{ "offset": 52, "size": 12 }]));
}
