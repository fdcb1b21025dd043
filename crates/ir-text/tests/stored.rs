//! What users stored with a release must open, whole, in every later one.
//!
//! A file under `stored/` is never edited once its version is released. When the format gets a
//! new version, add a file, and compare each older one with what it migrates to.

use ir_core::{FORMAT_VERSION, Op};
use pretty_assertions::assert_eq;

/// One file for each version, with every construct that the version added.
const STORED: [&str; FORMAT_VERSION as usize] =
    [include_str!("stored/version-1.rir"), include_str!("stored/version-2.rir")];

#[test]
fn each_version_opens_whole() {
    for stored in STORED {
        let module = ir_text::parse(stored).unwrap();
        ir_validate::validate(&module).unwrap();
        let (_, contents) = stored.split_once('\n').unwrap();
        assert_eq!(module.to_string(), format!("rir {FORMAT_VERSION}\n{contents}"));
    }
}

#[test]
fn textures_that_no_target_has_still_open() {
    let module = ir_text::parse(
        "rir 1
        global @video: texture<d3, external> handle binding(0, 0)
        global @colour: texture<d2, f32> handle binding(0, 1)
        global @nearest: sampler handle binding(0, 2)
        func @main() compute(1, 1, 1) {
          %0: vec4<f32> = texture_sample.level.clamp_to_edge @colour, @nearest, vec2<f32>(), 1.0f
          return
        }",
    )
    .unwrap();
    ir_validate::validate(&module).unwrap();
    let refusal = ir_validate::validate_for_target(&module, ir_core::Target::Spirv).unwrap_err();
    assert_eq!(refusal.all().filter(|it| it.code == "unsupported").count(), 2, "{refusal}");
}

#[test]
fn the_stored_files_use_every_operation() {
    let modules = STORED.map(|stored| ir_text::parse(stored).unwrap());
    let functions = modules.iter().flat_map(|module| module.funcs.values());
    let ops = functions.flat_map(|function| function.all_insts().map(|inst| function.op(inst)));
    let used: Vec<&str> = ops.map(Op::name).collect();
    let missing: Vec<&str> =
        Op::NAMES.iter().copied().filter(|name| !used.contains(name)).collect();
    assert_eq!(missing, [""; 0], "a new operation needs a new format version");
}
