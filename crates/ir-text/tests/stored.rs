//! What users stored with a release must open, whole, in every later one.
//!
//! A file under `stored/` is never edited once its version is released. When the format gets a
//! new version, add a file, and compare each older one with what it migrates to.

use ir_core::{FORMAT_VERSION, Op};
use pretty_assertions::assert_eq;

const VERSION_1: &str = include_str!("stored/version-1.rir");

#[test]
fn version_1_opens_whole() {
    let module = ir_text::parse(VERSION_1).unwrap();
    ir_validate::validate(&module).unwrap();
    assert_eq!(module.to_string(), VERSION_1);
}

#[test]
fn the_newest_stored_file_uses_every_operation() {
    assert_eq!(FORMAT_VERSION, 1, "a new version needs a stored file of its own");
    let module = ir_text::parse(VERSION_1).unwrap();
    let ops = module
        .funcs
        .values()
        .flat_map(|function| function.all_insts().map(|inst| function.op(inst)));
    let used: Vec<&str> = ops.map(Op::name).collect();
    let missing: Vec<&str> =
        Op::NAMES.iter().copied().filter(|name| !used.contains(name)).collect();
    assert_eq!(missing, [""; 0], "a new operation needs a new format version");
}
