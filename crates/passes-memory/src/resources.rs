//! Keeps a buffer in its entry point's interface when a rewrite takes its last use away.

use ir_core::{EntitySet, Function, Op, Position, Value};

/// A pointer that was never followed may have been a buffer's only use.
pub fn keep_unused(function: &mut Function, buffers: Vec<Value>) {
    let mut used = EntitySet::new();
    used.extend(function.all_insts().flat_map(|inst| function.args(inst)).copied());
    for buffer in buffers.into_iter().filter(|&buffer| used.insert(buffer)) {
        let keep = function.create_inst(Op::Keep, &[buffer], &[], function.span);
        function.insert(keep, Position::Start(function.body()));
    }
}
