//! Each texture operation on each kind of texture. These shaders are checked, and not run.

use std::fmt;

use ir_builder::Builder;
use ir_core::{
    Access, ArrayLen, Component, Diagnostic, EntryPoint, GlobalData, Level, Module, Op, Sample,
    Scalar, Space, Stage, TexelFormat, TextureClass, TextureDim, TextureType, Type, TypeData,
    Types, Value,
};
use reglet::OptLevel;

use super::Subject;
use crate::rng::Rng;

/// One operation on one kind of texture.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    pub op: Op,
    pub texture: TextureType,
    /// The types of the operands after the texture and the sampler.
    pub operands: Vec<Type>,
}

fn kinds() -> Vec<TextureType> {
    use TexelFormat::{R32Float, R32Sint, R32Uint, R64Uint, Rgba8Unorm, Rgba32Sint};
    use TextureClass::{Atomic, Compared, Depth, External, Sampled, Storage};
    let mut classes = vec![Sampled(Scalar::F32), Sampled(Scalar::I32), Sampled(Scalar::U32)];
    classes.extend([Depth, Compared, External, Storage(Rgba8Unorm, Access::Write)]);
    classes.extend([Storage(Rgba32Sint, Access::Read), Storage(R32Float, Access::ReadWrite)]);
    classes.extend([R32Uint, R32Sint, R64Uint].map(Atomic));
    let mut kinds = Vec::new();
    for class in classes {
        for &dim in TextureDim::ALL {
            let of_dim =
                |it| TextureType { dim, arrayed: it & 1 != 0, multisampled: it & 2 != 0, class };
            kinds.extend((0..4).map(of_dim));
        }
    }
    let mut types = Types::new();
    kinds.retain(|&kind| types.intern(TypeData::Texture(kind)).is_ok());
    kinds.retain(|&kind| kind.class != External || is_plain(kind));
    kinds
}

/// No target has an external texture, or clamps a sample to the edge of one, that is not.
fn is_plain(texture: TextureType) -> bool {
    texture.dim == TextureDim::D2 && !texture.arrayed && !texture.multisampled
}

/// A plain texture of each format that [`kinds`] lacks.
fn formats() -> impl Iterator<Item = TextureType> {
    let others = TexelFormat::ALL.iter().filter(|&&format| format != TexelFormat::Rgba8Unorm);
    others.map(|&format| {
        let class = TextureClass::Storage(format, Access::Write);
        TextureType { dim: TextureDim::D2, arrayed: false, multisampled: false, class }
    })
}

/// The operands that an operation may take. Its typing rule picks among them.
fn operand_lists(op: Op, texture: TextureType, int: Scalar) -> Vec<Vec<Type>> {
    let (lanes, one) = (texture.dim.coordinates(), Type::scalar(int));
    let layer = if texture.arrayed { vec![one] } else { vec![] };
    let Op::TextureSample(sample) = op else {
        let texel = [vec![Type::vector(int, lanes)], layer].concat();
        let values = [1, 4].map(|lanes| Type::vector(texture.channel(), lanes));
        let mut lists = vec![vec![], vec![one], texel.clone()];
        lists.extend([one, values[0], values[1]].map(|last| [&texel[..], &[last]].concat()));
        lists.sort();
        lists.dedup();
        return lists;
    };
    let can_clamp = is_plain(texture) && texture.channel() == Scalar::F32;
    let mut clamped = Sample::new(Level::Zero);
    clamped.clamp_to_edge = true;
    if sample.clamp_to_edge && !(can_clamp && sample == clamped) {
        return Vec::new();
    }
    let coordinate = Type::vector(Scalar::F32, lanes);
    let mut list = [vec![coordinate], layer].concat();
    list.extend(sample.compare.then_some(Type::F32));
    list.extend(match sample.level {
        Level::Auto | Level::Zero => vec![],
        Level::Exact if texture.class == TextureClass::Depth => vec![one],
        Level::Exact | Level::Bias => vec![Type::F32],
        Level::Gradient => vec![coordinate; 2],
    });
    list.extend(sample.offset.then_some(Type::vector(Scalar::I32, lanes)));
    vec![list]
}

/// Whether some input language can ask for this kind of sample.
fn is_usual(sample: Sample) -> bool {
    sample.gather.is_none_or(|channel| {
        sample.level == Level::Zero && (channel == Component::X || !sample.compare)
    })
}

/// Every case. With `rng`, each has signed or unsigned integers and not both, and samples that no
/// input language can ask for are left out.
pub fn cases(ops: &[Op], mut rng: Option<&mut Rng>) -> Vec<Case> {
    let mut cases = Vec::new();
    let (shapes, formats) = (kinds(), formats());
    let first_of_formats = shapes.len();
    for (index, texture) in shapes.into_iter().chain(formats).enumerate() {
        for &op in ops.iter().filter(|op| op.name().starts_with("texture")) {
            let ints = match &mut rng {
                Some(_) if matches!(op, Op::TextureSample(sample) if !is_usual(sample)) => vec![],
                Some(rng) => vec![*rng.pick(&[Scalar::I32, Scalar::U32])],
                None => vec![Scalar::I32, Scalar::U32],
            };
            if index >= first_of_formats && op != Op::TextureStore {
                continue;
            }
            let mut lists: Vec<_> =
                ints.into_iter().flat_map(|it| operand_lists(op, texture, it)).collect();
            lists.sort();
            lists.dedup();
            let tried = lists.into_iter().map(|operands| Case { op, texture, operands });
            cases.extend(tried.filter(|case| pack(std::slice::from_ref(case)).is_ok()));
        }
    }
    cases
}

/// The resources of a shader, each declared when it is first used.
struct Resources(Vec<((TypeData, bool), Value)>);

impl Resources {
    fn get(
        &mut self,
        b: &mut Builder<'_>,
        data: TypeData,
        is_buffer: bool,
    ) -> Result<Value, Diagnostic> {
        let key = (data, is_buffer);
        if let Some((_, value)) = self.0.iter().find(|(known, _)| *known == key) {
            return Ok(*value);
        }
        let ty = b.module.types.intern(key.0.clone())?;
        let mut global = match is_buffer {
            true => GlobalData::new(
                "numbers",
                Space::Storage,
                b.module.types.array(ty, ArrayLen::Fixed(4))?,
            ),
            false => GlobalData::new("handle", Space::Handle, ty),
        };
        let is_subpass = matches!(key.0, TypeData::Texture(it) if it.dim == TextureDim::Subpass);
        global.attachment = is_subpass.then_some(0);
        let global = b.module.globals.push(global.bound(0, self.0.len() as u32));
        self.0.push((key, b.global(global)));
        Ok(b.global(global))
    }

    /// A pointer to a number in a buffer.
    fn number(&mut self, b: &mut Builder<'_>, ty: Type, index: usize) -> Result<Value, Diagnostic> {
        let buffer = self.get(b, b.module.types[ty].clone(), true)?;
        b.part(buffer, index as u32 % 4)
    }
}

fn pack(cases: &[Case]) -> Result<Module, Diagnostic> {
    let (mut module, mut resources) = (Module::new(), Resources(Vec::new()));
    let mut b = Builder::new_function(&mut module, "main", None);
    b.function_mut().entry = Some(EntryPoint::new(Stage::Fragment));
    for (index, case) in cases.iter().enumerate() {
        let mut args = vec![resources.get(&mut b, TypeData::Texture(case.texture), false)?];
        let sample = if let Op::TextureSample(sample) = case.op { Some(sample) } else { None };
        if let Some(sample) = sample {
            args.push(resources.get(
                &mut b,
                TypeData::Sampler { comparison: sample.compare },
                false,
            )?);
        }
        for (position, &ty) in case.operands.iter().enumerate() {
            let is_offset =
                sample.is_some_and(|it| it.offset) && position + 1 == case.operands.len();
            args.push(match ty.shape() {
                Some((scalar, lanes)) if is_offset => {
                    let lane = b.module.consts.number(scalar, -2);
                    let offset = b.module.consts.splat(lane, lanes);
                    b.constant(offset)
                }
                _ if case.texture.dim == TextureDim::Subpass && position == 0 => b.zero(ty),
                _ => resources.number(&mut b, ty, position).and_then(|pointer| b.load(pointer))?,
            });
        }
        let inst = b.emit(case.op, &args)?;
        if let Some(result) = b.function().first_result(inst) {
            let ty = b.ty(result);
            let pointer = resources.number(&mut b, ty, index)?;
            // Added up, so that no compiler drops it before it has been checked.
            let earlier = b.load(pointer)?;
            let sum = b.op(Op::Add, &[earlier, result])?;
            b.store(pointer, sum)?;
        }
    }
    b.emit(Op::Return, &[])?;
    Ok(module)
}

impl Subject for Case {
    fn name(&self) -> &'static str {
        self.op.name()
    }

    fn level(&self) -> OptLevel {
        OptLevel::O0
    }

    fn batch_key(&self) -> String {
        // In GLSL a texture has one sampler.
        let compares = matches!(self.op, Op::TextureSample(sample) if sample.compare);
        let TextureType { dim, class, .. } = self.texture;
        // naga's HLSL names a helper twice if it needs the sizes of two storage formats.
        let stores = self.op == Op::TextureStore;
        format!("{dim} {compares} {:?}", (!stores).then_some(class))
    }

    fn prerequisites(&self) -> Vec<Self> {
        let size = Self { op: Op::TextureSize, texture: self.texture, operands: vec![] };
        let has_size = self.texture.dim != TextureDim::Subpass;
        Vec::from_iter(has_size.then_some(size))
    }

    fn is_common(&self) -> bool {
        let TextureType { dim, multisampled, class, .. } = self.texture;
        let is_plain = match self.op {
            Op::TextureSample(sample) => {
                let gathers_well =
                    sample.level == Level::Zero && sample.gather == Some(Component::X);
                !sample.compare
                    && !sample.clamp_to_edge
                    && (sample.gather.is_none() || gathers_well)
            }
            _ => true,
        };
        dim == TextureDim::D2
            && !multisampled
            && class == TextureClass::Sampled(Scalar::F32)
            && is_plain
    }

    fn pack(cases: &[Self]) -> Module {
        pack(cases).unwrap_or_else(|error| panic!("{}: {error}", cases[0]))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut types = Types::new();
        let texture = types.intern(TypeData::Texture(self.texture)).map_err(|_| fmt::Error)?;
        write!(f, "{}({}", self.op, types.display(texture))?;
        if let Op::TextureSample(sample) = self.op {
            f.write_str(if sample.compare { ", sampler<comparison>" } else { ", sampler" })?;
        }
        self.operands.iter().try_for_each(|&ty| write!(f, ", {}", types.display(ty)))?;
        write!(f, ")")
    }
}
