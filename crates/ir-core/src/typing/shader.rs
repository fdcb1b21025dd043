//! Typing of the shader intrinsics: atomics, subgroups, textures and ray queries.

use super::{
    BITS, FLOAT, INT, NUMBER, SCALAR, Site, Typed, Wanted, has_lanes, none, one, require, shape,
    two,
};
use crate::{
    Access, AtomicOp, Level, Op, Reduction, Sample, Scalar, Space, TexelFormat, TextureClass,
    TextureDim, TextureType, Type, TypeData, ValueDef,
};

const BALLOT: Type = Type::vector(Scalar::U32, 4);

pub fn nothing(site: &Site<'_>) -> Typed {
    site.exactly::<0>().and(none())
}

pub fn debug_printf(site: &Site<'_>) -> Typed {
    let has_format =
        matches!(site.op, Op::DebugPrintf(format) if site.module.formats.is_valid(format));
    let fits = has_format && site.args.iter().all(|ty| ty.shape().is_some());
    require(fits, "a format string, and scalars or vectors").and(none())
}

pub fn uniform_load(site: &Site<'_>) -> Typed {
    let [pointer] = site.exactly()?;
    let pointer = site.pointer(pointer)?;
    let ty = match site.types[pointer.pointee] {
        TypeData::Atomic(scalar) => Type::scalar(scalar),
        _ => pointer.pointee,
    };
    let fits = pointer.space == Space::Workgroup && site.types.is_constructible(ty);
    require(fits, "a workgroup pointer to a constructible type or an atomic").and(one(ty))
}

pub fn atomic(site: &Site<'_>) -> Typed {
    const WANTED: Wanted = "a pointer to an atomic, and values of its scalar";
    let (&pointer, values) = site.args.split_first().ok_or(WANTED)?;
    let pointer = site.pointer(pointer)?;
    let TypeData::Atomic(scalar) = site.types[pointer.pointee] else { return Err(WANTED) };
    let ty = Type::scalar(scalar);
    let (count, results) = match site.op {
        Op::AtomicLoad => (0, one(ty)),
        Op::AtomicStore => (1, none()),
        Op::AtomicCompareExchange => (2, two(ty, Type::BOOL)),
        _ => (1, one(ty)),
    };
    require(count == 0 || pointer.access.can_write(), "a pointer that may be written")?;
    if let Op::Atomic(update) = site.op {
        updates(update, scalar)?;
    }
    require(values == &[ty; 2][..count], WANTED).and(results)
}

fn updates(update: AtomicOp, scalar: Scalar) -> Result<(), Wanted> {
    let is_bitwise = matches!(update, AtomicOp::And | AtomicOp::Or | AtomicOp::Xor);
    require(!is_bitwise || scalar.is_int(), "integers")
}

pub fn derivative(site: &Site<'_>) -> Typed {
    site.same(1, FLOAT).and_then(|_| one(site.args[0]))
}

pub fn subgroup(site: &Site<'_>) -> Typed {
    match (site.op, site.args) {
        (Op::SubgroupBallot, [] | [Type::BOOL]) => one(BALLOT),
        (Op::SubgroupBallot, _) => Err("at most a bool"),
        (Op::Subgroup(_, Reduction::All | Reduction::Any), args) => {
            require(args == [Type::BOOL], "a bool").and(one(Type::BOOL))
        }
        (Op::Subgroup(_, reduction), args) => {
            let bitwise = matches!(reduction, Reduction::And | Reduction::Or | Reduction::Xor);
            site.same(1, if bitwise { BITS } else { NUMBER }).and_then(|_| one(args[0]))
        }
        (Op::SubgroupElect, _) => site.exactly::<0>().and(one(Type::BOOL)),
        (Op::SubgroupAllEqual, _) => site.same(1, SCALAR).and(one(Type::BOOL)),
        (Op::SubgroupClustered(reduction), _) => clustered(site, reduction),
        (Op::SubgroupGather(from), &[value]) if !from.takes_index() => {
            shape(value, SCALAR).and(one(value))
        }
        (Op::SubgroupGather(from), &[value, index])
            if from.takes_index() && has_lanes(index, INT, 1) =>
        {
            shape(value, SCALAR).and(one(value))
        }
        (Op::SubgroupGather(_), _) => Err("a value and, for some kinds, an integer index"),
        (_, args) => require(args == [BALLOT], "a vec4<u32>").and(one(Type::U32)),
    }
}

fn clustered(site: &Site<'_>, reduction: Reduction) -> Typed {
    let [value, size_type] = site.exactly()?;
    let size = site.function.resolve(site.values[1]);
    let is_size = matches!(site.function.def(size), ValueDef::Override(_))
        || site
            .function
            .as_int(&site.module.consts, size)
            .is_some_and(|size| size.count_ones() == 1);
    require(size_type == Type::U32 && is_size, "a u32 size: an override or a power of two")?;
    match reduction {
        Reduction::All | Reduction::Any => Err("another reduction"),
        Reduction::And | Reduction::Or | Reduction::Xor => shape(value, BITS).and(one(value)),
        _ => shape(value, NUMBER).and(one(value)),
    }
}

/// The operands after the texture, to be taken one by one.
struct Operands<'a>(&'a [Type]);

impl Operands<'_> {
    fn take(&mut self, wanted: Wanted, fits: impl Fn(Type) -> bool) -> Result<(), Wanted> {
        require(self.0.split_off_first().is_some_and(|&ty| fits(ty)), wanted)
    }

    fn take_int(&mut self, present: bool, wanted: Wanted) -> Result<(), Wanted> {
        if present { self.take(wanted, |ty| has_lanes(ty, INT, 1)) } else { Ok(()) }
    }

    fn finish(self, results: Typed) -> Typed {
        require(self.0.is_empty(), "fewer operands").and(results)
    }
}

fn texture<'a>(site: &Site<'a>) -> Result<(TextureType, Operands<'a>), Wanted> {
    match site.args.first().map(|&ty| &site.types[ty]) {
        Some(&TypeData::Texture(texture)) => Ok((texture, Operands(&site.args[1..]))),
        _ => Err("a texture first"),
    }
}

fn texel_type(texture: TextureType) -> Type {
    Type::vector(texture.channel(), if texture.class == TextureClass::Depth { 1 } else { 4 })
}

/// The format of a storage texture, and what may be done to it.
fn storage(texture: TextureType) -> Option<(TexelFormat, Access)> {
    match texture.class {
        TextureClass::Storage(format, access) => Some((format, access)),
        TextureClass::Atomic(format) => Some((format, Access::ReadWrite)),
        _ => None,
    }
}

fn has_levels(texture: TextureType) -> Result<(), Wanted> {
    let fits = storage(texture).is_none() && !texture.multisampled;
    require(texture.dim.has_levels(), "a texture that is no buffer or subpass input")?;
    require(fits, "a texture that is neither for storage nor multisampled")
}

fn can_sample(texture: TextureType, sample: Sample) -> Result<(), Wanted> {
    has_levels(texture)?;
    let has_depths = texture.channel() == Scalar::F32 && texture.dim != TextureDim::D3;
    require(!sample.compare || has_depths, "a texture of depths that is not d3")?;
    let has_quads = matches!(texture.dim, TextureDim::D2 | TextureDim::Cube);
    require(sample.gather.is_none() || has_quads, "a d2 or cube texture")?;
    require(!sample.offset || texture.dim != TextureDim::Cube, "a texture that is no cube")
}

fn can_reach_texel(texture: TextureType, op: Op) -> Result<(), Wanted> {
    use TexelFormat::{R32Float, R32Sint, R32Uint, R64Uint};
    match (op, storage(texture)) {
        (Op::TextureLoad, None) => {
            require(texture.dim != TextureDim::Cube, "a texture that is no cube")
        }
        (Op::TextureLoad, Some((_, access))) => {
            require(access.can_read(), "a texture that may be read")
        }
        (_, None | Some((_, Access::Read))) => Err("a texture that may be written"),
        (Op::TextureAtomic(update) | Op::TextureAtomicFetch(update), Some((format, _))) => {
            let is_word = matches!(format, R32Uint | R32Sint | R32Float | R64Uint);
            require(is_word, "a texture with one channel of 32 or 64 bits")?;
            updates(update, format.channel())
        }
        _ => Ok(()),
    }
}

pub fn texture_sample(site: &Site<'_>) -> Typed {
    let (texture, mut rest) = texture(site)?;
    let Op::TextureSample(sample) = site.op else { return Err("a kind of sample") };
    can_sample(texture, sample)?;
    let lanes = texture.dim.coordinates();
    let is_coordinate = |ty| has_lanes(ty, FLOAT, lanes);
    rest.take("a sampler second", |ty| matches!(site.types[ty], TypeData::Sampler { .. }))?;
    rest.take("a float coordinate per dimension", is_coordinate)?;
    rest.take_int(texture.arrayed, "an integer layer")?;
    if sample.compare {
        rest.take("an f32 reference depth", |ty| ty == Type::F32)?;
    }
    match sample.level {
        Level::Auto | Level::Zero => {}
        Level::Exact | Level::Bias => {
            rest.take("a level or bias", |ty| has_lanes(ty, NUMBER, 1))?
        }
        Level::Gradient => (0..2).try_for_each(|_| rest.take("two gradients", is_coordinate))?,
    }
    if sample.offset {
        rest.take("an integer offset per dimension", |ty| has_lanes(ty, INT, lanes))?;
    }
    let gathered = sample.gather.map(|_| Type::vector(texture.channel(), 4));
    rest.finish(one(gathered.unwrap_or(texel_type(texture))))
}

pub fn texel(site: &Site<'_>) -> Typed {
    let (texture, mut rest) = texture(site)?;
    can_reach_texel(texture, site.op)?;
    let lanes = texture.dim.coordinates();
    rest.take("an integer coordinate per dimension", |ty| has_lanes(ty, INT, lanes))?;
    rest.take_int(texture.arrayed, "an integer layer")?;
    if site.op == Op::TextureLoad {
        rest.take_int(!rest.0.is_empty(), "an integer level or sample")?;
        return rest.finish(one(texel_type(texture)));
    }
    let lanes = if site.op == Op::TextureStore { 4 } else { 1 };
    rest.take("a value of the texture's channels", |ty| {
        ty == Type::vector(texture.channel(), lanes)
    })?;
    let fetches = matches!(site.op, Op::TextureAtomicFetch(_));
    rest.finish(if fetches { one(Type::scalar(texture.channel())) } else { none() })
}

pub fn texture_query(site: &Site<'_>) -> Typed {
    let (texture, mut rest) = texture(site)?;
    require(texture.dim != TextureDim::Subpass, "a texture that is no subpass input")?;
    match site.op {
        Op::TextureLevels => has_levels(texture)?,
        Op::TextureLayers => require(texture.arrayed, "a texture with layers")?,
        Op::TextureSamples => require(texture.multisampled, "a multisampled texture")?,
        _ => {}
    }
    if site.op != Op::TextureSize {
        return rest.finish(one(Type::U32));
    }
    rest.take_int(!rest.0.is_empty(), "an integer level")?;
    let lanes = if texture.dim == TextureDim::Cube { 2 } else { texture.dim.coordinates() };
    rest.finish(one(Type::vector(Scalar::U32, lanes)))
}

pub fn ray(site: &Site<'_>) -> Typed {
    let types = site.types;
    let mut rest = Operands(site.args);
    rest.take("a pointer to a ray query", |ty| {
        types
            .as_pointer(ty)
            .is_some_and(|to| matches!(types[to.pointee], TypeData::RayQuery { .. }))
    })?;
    let results = match site.op {
        Op::RayInitialize => {
            rest.take("a scene", |ty| matches!(types[ty], TypeData::AccelerationStructure { .. }))?;
            rest.take("a struct for the ray", |ty| types.as_struct(ty).is_some()).and(none())
        }
        Op::RayGenerate => rest.take("an f32 distance", |ty| ty == Type::F32).and(none()),
        Op::RayProceed => one(Type::BOOL),
        Op::RayIntersection(_) | Op::RayVertices(_) => {
            let ty = site.declared()?;
            require(types.is_constructible(ty), "a constructible result").and(one(ty))
        }
        _ => none(),
    };
    rest.finish(results)
}
