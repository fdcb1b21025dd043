//! What an input asks of a driver. A target that cannot pass it on refuses it.

use ir_core::{
    Diagnostic, Function, Inst, Module, Op, Site, Space, Target, TextureClass, TypeData, ValueDef,
};

use crate::Report;

const WITHOUT_PRECISION: &str =
    "write SPIR-V, or give `--allow-imprecise` if the shader is right without it";

pub fn check(module: &Module, target: Target, report: &mut Report) {
    let can = target.capabilities();
    let cannot_say = |what: &str, help: &str| {
        let message = format!("{target} output cannot say that {what}");
        Err(Diagnostic::error("unsupported", message).with_help(help))
    };
    let needs = |what: &str, pass: &str| {
        let message = format!("{target} output cannot have {what}: run `{pass}`");
        Err(Diagnostic::error("needs-pass", message))
    };
    if let Some(func) = module.funcs.keys().next().filter(|_| module.precise && !can.has_precise) {
        let site = Site::Func(module.entry_points().next().unwrap_or(func));
        report.check(site, cannot_say("floating point is `precise`", WITHOUT_PRECISION));
    }
    for (global, data) in module.globals.iter().filter(|(_, data)| data.space == Space::Handle) {
        let held = module.types.part(data.ty, 0).unwrap_or(data.ty);
        let TypeData::Texture(texture) = module.types[held] else { continue };
        if (data.coherent || data.volatile) && !can.has_coherent_textures {
            let what = "a texture is coherent or volatile";
            let help = "write SPIR-V, or share the data through a buffer";
            report.check(Site::Global(global), cannot_say(what, help));
        } else if texture.class == TextureClass::Compared && !can.compares_color_textures {
            let what = "a colour texture that is compared";
            report.check(Site::Global(global), needs(what, "compare-depth-textures"));
        }
    }
    let is_lacking = |op| matches!(op, Op::RoundToF16 | Op::MemoryBarrier(_));
    for (func, function) in module.funcs.iter() {
        if function.entry.as_ref().is_some_and(|it| it.invariant && !can.has_invariant_outputs) {
            let what = "an output other than the position is invariant";
            report.check(Site::Func(func), cannot_say(what, WITHOUT_PRECISION));
        }
        let asks_for_subgroups =
            function.entry.as_ref().is_some_and(|it| it.subgroup_size.is_some());
        if asks_for_subgroups && !can.has_subgroup_size {
            let what = "an entry point needs one subgroup size";
            let help = "write SPIR-V or WGSL, or remove `@subgroup_size`";
            report.check(Site::Func(func), cannot_say(what, help));
        }
        if !function.may_contain(is_lacking) {
            continue;
        }
        for inst in function.all_insts() {
            let is_rounded = |&arg: &_| matches!(function.def(arg), ValueDef::Result(it) if function.op(it) == Op::RoundToF16);
            let can_round =
                can.has_c_math || can.has_rounding_mode && is_buffer_store(module, function, inst);
            if matches!(function.op(inst), Op::MemoryBarrier(_)) && !can.has_memory_barriers {
                report.check(Site::Inst(func, inst), needs("a fence", "merge-fences"));
            } else if !can_round && function.args(inst).iter().any(is_rounded) {
                let what = "this use of `round_to_f16`";
                report.check(Site::Inst(func, inst), needs(what, "round-halves"));
            }
        }
    }
}

fn is_buffer_store(module: &Module, function: &Function, inst: Inst) -> bool {
    let to = || module.types.as_pointer(function.ty(function.args(inst)[0]));
    function.op(inst) == Op::Store && to().is_some_and(|to| to.space == Space::Storage)
}
