//! Refuses the features of Vulkan that a target lacks.

use ir_core::{
    Builtin, Diagnostic, Feature, Function, GlobalData, Inst, Io, Module, Op, Site, Space, Target,
    TextureClass, TextureDim, TypeData,
};

use crate::Report;

pub fn check(module: &Module, target: Target, report: &mut Report) {
    let can = target.capabilities();
    if can.features == Feature::ALL {
        return;
    }
    let mut refused = Vec::new();
    let mut need = |site, feature: Option<Feature>| {
        if let Some(feature) = feature.filter(|it| !can.has(*it) && !refused.contains(it)) {
            refused.push(feature);
            let message = format!("{target} output cannot have {feature}");
            report.check(site, Err(Diagnostic::error("unsupported", message)));
        }
    };
    for (which, data) in module.overrides.iter() {
        need(Site::Override(which), data.shares_id.then_some(Feature::SharedOverrideIds));
    }
    for (global, data) in module.globals.iter() {
        need(Site::Global(global), of_global(module, data));
    }
    for (func, function) in module.funcs.iter() {
        need(
            Site::Func(func),
            takes_shading_rate(module, function).then_some(Feature::ShadingRate),
        );
        let may_need = |op| of_op(op).is_some() || op == Op::Var && !module.overrides.is_empty();
        if function.may_contain(may_need) {
            for inst in function.all_insts() {
                need(Site::Inst(func, inst), of_inst(module, function, inst));
            }
        }
    }
}

fn of_global(module: &Module, data: &GlobalData) -> Option<Feature> {
    let types = &module.types;
    let ty =
        if let TypeData::BindingArray(element, _) = types[data.ty] { element } else { data.ty };
    let TypeData::Texture(texture) = types[ty] else {
        let is_sized_late = data.space != Space::Workgroup && types.trailing_override(ty).is_some();
        return is_sized_late.then_some(Feature::OverrideSizedArrays);
    };
    match (texture.dim, texture.class) {
        (TextureDim::Buffer, _) => Some(Feature::TexelBuffers),
        (TextureDim::Subpass, _) => Some(Feature::SubpassInputs),
        (_, TextureClass::Storage(format, _)) if format.is_open() => {
            Some(Feature::OpenTexelFormats)
        }
        _ => None,
    }
}

fn takes_shading_rate(module: &Module, function: &Function) -> bool {
    let wanted = Some(Io::Builtin(Builtin::ShadingRate));
    function.entry.is_some()
        && function.params().iter().any(|&param| {
            let members = module.types.as_struct(function.ty(param)).map(|data| &data.members);
            function.param(param).io == wanted
                || members.into_iter().flatten().any(|member| member.io == wanted)
        })
}

fn of_inst(module: &Module, function: &Function, inst: Inst) -> Option<Feature> {
    if function.op(inst) != Op::Var {
        return of_op(function.op(inst));
    }
    let held = module.types.content(function.ty(function.first_result(inst)?));
    module.types.override_length(held).map(|_| Feature::OverrideSizedArrays)
}

fn of_op(op: Op) -> Option<Feature> {
    match op {
        Op::DeviceLoad(_) | Op::DeviceStore(_) => Some(Feature::DeviceAddresses),
        Op::TextureAtomicFetch(_) => Some(Feature::TextureAtomicResults),
        Op::SubgroupClustered(_) => Some(Feature::ClusteredSubgroups),
        Op::SubgroupElect | Op::SubgroupAllEqual => Some(Feature::SubgroupVotes),
        Op::DebugPrintf(_) => Some(Feature::DebugPrintf),
        _ => None,
    }
}
