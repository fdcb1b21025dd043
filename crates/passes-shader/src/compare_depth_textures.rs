//! Makes a depth texture of each colour texture that is also compared.
//!
//! Outside SPIR-V only a depth texture can be compared, and it gives one channel. Vulkan compares
//! only a texture of a depth format, whose other channels read as 0, 0 and 1, so those are filled in.
//!
//! ```before
//! global @map: texture<d2, compared> handle binding(0, 0)
//! %texel: vec4<f32> = texture_sample.auto @map, @sampler, %at
//! ```
//! ```after
//! global @map: texture<d2, depth> handle binding(0, 0)
//! %0: f32 = texture_sample.auto @map, @sampler, %at
//! %texel: vec4<f32> = construct %0, 0.0f, 0.0f, 1.0f
//! ```

use ir_builder::Builder;
use ir_core::{
    Changed, Component, Diagnostic, Inst, Level, Module, Op, Pass, PassContext, Scalar, Target,
    TextureClass, TextureType, Type, TypeData, Types,
};
use rustc_hash::FxHashMap;

use crate::support::find;

/// Leaves no texture of the class `compared`.
#[derive(Clone, Copy, Debug, Default)]
pub struct CompareDepthTextures;

impl Pass for CompareDepthTextures {
    fn name(&self) -> &'static str {
        "compare-depth-textures"
    }

    fn summary(&self) -> &'static str {
        "a texture that is both sampled and compared is a depth texture"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let as_depth = depth_types(&mut module.types)?;
        let changes = |ty: &Type| as_depth.contains_key(ty);
        if as_depth.is_empty() || !module.used_types().iter().any(changes) {
            return Ok(Changed::No);
        }
        let mut reads = find(module, |op| matches!(op, Op::TextureSample(_) | Op::TextureLoad));
        reads.retain(|&(func, inst)| {
            let function = &module.funcs[func];
            changes(&function.ty(function.args(inst)[0]))
        });

        let retyped = |ty| as_depth.get(&ty).copied().unwrap_or(ty);
        module.globals.values_mut().for_each(|global| global.ty = retyped(global.ty));
        for function in module.funcs.values_mut() {
            function
                .values()
                .for_each(|value| function.set_type(value, retyped(function.ty(value))));
        }
        for (func, inst) in reads {
            read_depth(&mut Builder::before(module, func, inst), inst, context.target)?;
        }
        module.funcs.values_mut().for_each(|function| function.resolve_aliases());
        Ok(Changed::Yes)
    }
}

/// What each type of compared textures, and of arrays of them, becomes.
fn depth_types(types: &mut Types) -> Result<FxHashMap<Type, Type>, Diagnostic> {
    let mut as_depth = FxHashMap::default();
    for ty in types.iter() {
        let new = match types[ty] {
            TypeData::Texture(texture) if texture.class == TextureClass::Compared => {
                TypeData::Texture(TextureType { class: TextureClass::Depth, ..texture })
            }
            TypeData::BindingArray(element, len) if as_depth.contains_key(&element) => {
                TypeData::BindingArray(as_depth[&element], len)
            }
            _ => continue,
        };
        as_depth.insert(ty, types.intern(new)?);
    }
    Ok(as_depth)
}

fn read_depth(b: &mut Builder<'_>, inst: Inst, target: Target) -> Result<(), Diagnostic> {
    let (op, args) = (b.function().op(inst), b.function().args(inst).to_vec());
    let mut compares = false;
    if let Op::TextureSample(kind) = op {
        let is_first_channel = kind.gather.is_none_or(|channel| channel == Component::X);
        if !is_first_channel || !matches!(kind.level, Level::Auto | Level::Zero) {
            let message =
                format!("{target} output cannot run `{op}` on a texture that is compared");
            return Err(Diagnostic::error("unsupported", message)
                .at(b.span)
                .with_help("bind the texture a second time, and compare only that one"));
        }
        if kind.gather.is_some() {
            return Ok(());
        }
        compares = kind.compare;
    }
    let mut channels = vec![b.op(op, &args)?];
    if !compares {
        channels.extend([0.0, 0.0, 1.0].map(|channel| b.float(Scalar::F32, channel)));
    }
    let texel = b.typed(Op::Construct, &channels, Type::vector(Scalar::F32, 4))?;
    b.function_mut().replace_inst(inst, &[texel]);
    Ok(())
}
