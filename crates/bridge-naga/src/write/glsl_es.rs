//! Refuses what a version of GLSL ES lacks, where naga's writer would spell it all the same.

use ir_core::{
    Access, Builtin, Control, Diagnostic, Function, GlobalData, Inst, Io, Level, Module, Op, Space,
    Stage, TexelFormat, TextureClass, TextureDim, Type, TypeData,
};

use super::versions::Version;
use crate::error::Result;

const ES_3_0: Version = (3, 0);
const ES_3_1: Version = (3, 1);
const ES_3_2: Version = (3, 2);
/// Only desktop GLSL has it.
const NEVER: Version = (u8::MAX, 0);

/// Something that a module has, and the first version with it.
type Need = (String, Version);

pub(super) fn check(module: &Module, version: Version) -> Result<()> {
    let name = |(major, minor): Version| format!("GLSL ES {major}.{minor}0");
    if !(ES_3_0..=ES_3_2).contains(&version) {
        let message = format!("Reglet does not write {}", name(version));
        return Err(Diagnostic::error("unsupported", message));
    }
    let allow = |need: Option<Need>, span| match need {
        Some((what, first)) if first > version => {
            let help = match first {
                NEVER => "desktop GLSL has that".into(),
                _ => format!("{} has that", name(first)),
            };
            let message = format!("{} lacks {what}", name(version));
            Err(Diagnostic::error("unsupported", message).with_help(help).at(span))
        }
        _ => Ok(()),
    };
    for function in module.entry_points().map(|func| &module.funcs[func]) {
        of_interface(module, function).try_for_each(|need| allow(Some(need), function.span))?;
    }
    for function in module.funcs.values() {
        for inst in function.all_insts() {
            allow(of_operation(module, function, inst), function.inst_span(inst))?;
        }
    }
    for func in module.entry_points() {
        for global in ir_analysis::resources::resources_used(module, func) {
            allow(of_resource(module, &module.globals[global]), module.globals[global].span)?;
        }
    }
    Ok(())
}

fn of_interface<'m>(module: &'m Module, function: &'m Function) -> impl Iterator<Item = Need> + 'm {
    let params = function.params().iter().map(|&it| (function.ty(it), function.param(it).io));
    let ends = params.chain(function.result.map(|ty| (ty, function.result_io)));
    let members = |ty: Type| module.types.as_struct(ty).into_iter().flat_map(|it| &it.members);
    let each = ends.flat_map(move |(ty, io)| members(ty).map(|member| member.io).chain([io]));
    let builtins = each.filter_map(|io| {
        let Some(Io::Builtin(builtin)) = io else { return None };
        let first = match builtin {
            Builtin::BaseVertex
            | Builtin::BaseInstance
            | Builtin::DrawIndex
            | Builtin::ClipDistances => NEVER,
            Builtin::Barycentric | Builtin::LinearBarycentric | Builtin::PrimitiveIndex => ES_3_2,
            _ => return None,
        };
        Some((format!("the built-in value `{builtin}`"), first))
    });
    let stage = function.entry.as_ref().and_then(|entry| match entry.stage {
        Stage::Compute => Some(("compute shaders".into(), ES_3_1)),
        _ => entry.early_depth_test.map(|_| ("early depth tests".into(), ES_3_1)),
    });
    stage.into_iter().chain(builtins)
}

fn of_operation(module: &Module, function: &Function, inst: Inst) -> Option<Need> {
    let op = function.op(inst);
    let first = match op {
        Op::TextureLevels => {
            let what =
                "a texture's number of levels, which the guard `bounds` asks for at each load";
            return Some((what.into(), NEVER));
        }
        Op::TextureSamples => {
            let what =
                "a texture's number of samples, which the guard `bounds` asks for at each load";
            return Some((what.into(), NEVER));
        }
        Op::Dpdx(Control::Fine) | Op::Dpdy(Control::Fine) | Op::Fwidth(Control::Fine) => NEVER,
        Op::TextureSample(kind) if kind.gather.is_some() => ES_3_1,
        Op::TextureSample(kind) if kind.compare => {
            let TypeData::Texture(texture) = module.types[function.ty(function.args(inst)[0])]
            else {
                return None;
            };
            let is_lacking = match (texture.arrayed, texture.dim, kind.level) {
                (true, TextureDim::Cube, level) => level != Level::Auto,
                (true, _, Level::Auto) => kind.offset,
                _ => false,
            };
            return is_lacking.then(|| (format!("`{op}` on a texture with layers"), NEVER));
        }
        Op::Ldexp
        | Op::CountOnes
        | Op::CountLeadingZeros
        | Op::CountTrailingZeros
        | Op::FirstLeadingBit
        | Op::FirstTrailingBit
        | Op::ReverseBits
        | Op::ExtractBits
        | Op::InsertBits
        | Op::Pack4x8Snorm
        | Op::Pack4x8Unorm
        | Op::Unpack4xI8
        | Op::Unpack4xU8
        | Op::Dot4I8Packed
        | Op::Dot4U8Packed
        | Op::Frexp => ES_3_1,
        _ => return None,
    };
    Some((format!("`{op}`"), first))
}

fn has_format(format: TexelFormat) -> bool {
    use TexelFormat::*;
    let is_wide =
        matches!(format, Rgba32Float | Rgba32Sint | Rgba32Uint | R32Float | R32Sint | R32Uint);
    let is_half = matches!(format, Rgba16Float | Rgba16Sint | Rgba16Uint);
    is_wide || is_half || matches!(format, Rgba8Unorm | Rgba8Snorm | Rgba8Sint | Rgba8Uint)
}

fn of_resource(module: &Module, data: &GlobalData) -> Option<Need> {
    use TexelFormat::{R32Float, R32Sint, R32Uint};
    let (what, first) = match module.types[data.ty] {
        _ if data.space == Space::Storage => ("storage buffers", ES_3_1),
        TypeData::Texture(texture) => match texture.class {
            TextureClass::Storage(format, Access::ReadWrite)
                if !matches!(format, R32Float | R32Sint | R32Uint) =>
            {
                return Some((
                    format!("textures of `{format}` that are both read and written"),
                    NEVER,
                ));
            }
            TextureClass::Storage(format, _) if !has_format(format) => {
                return Some((format!("storage textures of `{format}`"), NEVER));
            }
            TextureClass::Storage(..) | TextureClass::Atomic(_) => ("storage textures", ES_3_1),
            _ if texture.multisampled => ("multisampled textures", ES_3_1),
            _ if texture.arrayed && texture.dim == TextureDim::Cube => ("arrays of cubes", ES_3_1),
            _ => return None,
        },
        _ => return None,
    };
    Some((what.into(), first))
}
