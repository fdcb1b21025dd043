//! Refuses the forms of textures that the IR can say, and that no target has.

use ir_core::{
    Diagnostic, Level, Module, Op, Sample, Scalar, Site, TextureClass, TextureDim, TextureType,
    TypeData,
};

use crate::Report;

pub fn check(module: &Module, report: &mut Report) {
    let is_plain = |it: TextureType| it.dim == TextureDim::D2 && !it.arrayed && !it.multisampled;
    let refusal = |message| Err(Diagnostic::error("unsupported", message));
    for (global, data) in module.globals.iter() {
        let held = module.types.part(data.ty, 0).unwrap_or(data.ty);
        if let TypeData::Texture(texture) = module.types[held]
            && texture.class == TextureClass::External
            && !is_plain(texture)
        {
            let message = "an external texture must be d2, with no layers and one sample";
            report.check(Site::Global(global), refusal(message));
        }
    }
    let clamps = |op| matches!(op, Op::TextureSample(sample) if sample.clamp_to_edge);
    let mut usual = Sample::new(Level::Zero);
    usual.clamp_to_edge = true;
    let samples = |op| matches!(op, Op::TextureSample(_));
    for (func, function) in module.funcs.iter().filter(|(_, it)| it.may_contain(samples)) {
        for inst in function.all_insts().filter(|&inst| clamps(function.op(inst))) {
            let sampled = &module.types[function.ty(function.args(inst)[0])];
            let suits = |it: TextureType| is_plain(it) && it.channel() == Scalar::F32;
            if function.op(inst) != Op::TextureSample(usual)
                || !matches!(*sampled, TypeData::Texture(it) if suits(it))
            {
                let message = "`clamp_to_edge` samples only level zero of a d2 texture of floats";
                report.check(Site::Inst(func, inst), refusal(message));
            }
        }
    }
}
