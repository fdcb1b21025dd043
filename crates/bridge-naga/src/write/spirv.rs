//! SPIR-V 1.3 from naga's writer, with its guards on wherever they can matter.

use ir_analysis::operands::is_safe_divisor;
use ir_analysis::termination::finite_loops;
use ir_core::{Function, Module, Op, Target};
use naga::back::spv::{Options, WriterFlags, write_vec};
use naga::valid::ModuleInfo;

use crate::WriteOptions;
use crate::error::Result;
use crate::strip_layout::strip_forbidden_layouts;

pub(super) fn write(
    source: &Module,
    module: &naga::Module,
    info: &ModuleInfo,
    options: &WriteOptions,
) -> Result<Vec<u8>> {
    let mut flags = WriterFlags::LABEL_VARYINGS | WriterFlags::CLAMP_FRAG_DEPTH;
    flags.set(WriterFlags::ADJUST_COORDINATE_SPACE, options.flip_y);
    flags.set(WriterFlags::DEBUG, options.debug_names);
    let settings = Options {
        lang_version: (1, 3),
        flags,
        force_loop_bounding: source
            .funcs
            .values()
            .any(|function| may_loop_forever(source, function)),
        emit_int_div_checks: source
            .funcs
            .values()
            .any(|function| may_divide_badly(source, function)),
        ..Options::default()
    };
    let words =
        write_vec(module, info, &settings, None).map_err(|e| super::refused(Target::Spirv, &e))?;
    Ok(strip_forbidden_layouts(words).into_iter().flat_map(u32::to_le_bytes).collect())
}

fn may_loop_forever(module: &Module, function: &Function) -> bool {
    let finite = finite_loops(module, function);
    function.all_insts().any(|inst| function.op(inst) == Op::Loop && !finite.contains(inst))
}

fn may_divide_badly(module: &Module, function: &Function) -> bool {
    let divisions =
        function.all_insts().filter(|&inst| matches!(function.op(inst), Op::Div | Op::Rem));
    divisions.map(|inst| function.args(inst)[1]).any(|divisor| {
        function.ty(divisor).shape().is_some_and(|(scalar, _)| scalar.is_int())
            && !is_safe_divisor(module, function, divisor)
    })
}
