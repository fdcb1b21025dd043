//! What a generated module has outside its functions.

use ir_builder::Builder;
use ir_core::{
    Access, ArrayLen, Bounds, Const, Func, Global, GlobalData, Init, LayoutRules, Member, Module,
    Op, Override, OverrideData, Scalar, Space, StructType, TextureClass, TextureDim, TextureType,
    Type, TypeData,
};

use super::Built;
use super::types::{TypeMaker, parts_of};
use super::vulkan::{Extras, SMALL};
use crate::rng::Rng;

/// How many integers, and how many floats, the `out` buffer has.
pub const OUTPUTS: u32 = 12;

pub struct World {
    pub exact: bool,
    /// With more than one, each shared variable is an array with an element for each.
    pub invocations: u32,
    pub own_id: Option<Global>,
    /// A private variable that only the entry point uses, with constant indices.
    pub state: Global,
    pub out: Global,
    pub counters: Global,
    /// The variables that are loaded and stored at random.
    pub roots: Vec<Global>,
    /// Resources that are only mentioned.
    pub kept: Vec<Global>,
    pub overrides: Vec<Override>,
    pub helpers: Vec<Func>,
    pub scalars: Vec<Scalar>,
    /// Arrays, structs and matrices.
    pub composites: Vec<Type>,
    pub extras: Option<Extras>,
}

impl World {
    pub fn new(module: &mut Module, rng: &mut Rng, exact: bool, for_vulkan: bool) -> Built<Self> {
        module.bounds =
            [Bounds::Unchecked, Bounds::Restrict, Bounds::Zero][rng.weighted(&[4, 1, 1])];
        let mut scalars = vec![Scalar::U32, Scalar::I32, Scalar::F32, Scalar::F32];
        if rng.chance(25) {
            scalars.push(*rng.pick(&[
                Scalar::F16,
                Scalar::F16,
                Scalar::I64,
                Scalar::U64,
                Scalar::F64,
            ]));
        }
        if for_vulkan && rng.chance(60) {
            scalars.extend([*rng.pick(&SMALL), *rng.pick(&SMALL)]);
        }
        let invocations = if rng.chance(20) { 3 } else { 1 };
        let own_id = GlobalData::new("own_id", Space::Private, Type::U32);
        let own_id = (invocations > 1).then(|| module.globals.push(own_id));
        let state = Type::vector(*rng.pick(&scalars), 1 + rng.below(3) as u32);
        let state = module.globals.push(GlobalData::new("state", Space::Private, state));
        let (out, counters) = outputs(module, rng, invocations)?;
        let mut world = Self {
            exact,
            invocations,
            own_id,
            state,
            out,
            counters,
            roots: Vec::new(),
            kept: Vec::new(),
            overrides: Vec::new(),
            helpers: Vec::new(),
            scalars,
            composites: Vec::new(),
            extras: None,
        };
        world.add_roots(module, rng)?;
        if rng.chance(20) {
            world.add_overrides(module, rng)?;
        }
        if !exact && rng.chance(45) {
            world.add_combined_sampler(module)?;
        }
        if for_vulkan {
            world.extras = Some(Extras::new(module, rng, &mut world)?);
        }
        Ok(world)
    }

    fn add_roots(&mut self, module: &mut Module, rng: &mut Rng) -> Built {
        use LayoutRules::{Scalar, Std140, Std430, Wgsl};
        let rules = *rng.pick(&[Wgsl, Wgsl, Std430, Std140, Scalar]);
        let scalars = &self.scalars.clone();
        let mut maker = TypeMaker { types: &mut module.types, rng, rules, scalars, structs: 0 };
        let (first, second) = (maker.composite(2)?, maker.composite(1)?);
        let mut wanted =
            vec![(Space::Storage, Access::ReadWrite, self.buffer_type(&mut maker, first)?)];
        if maker.rng.chance(50) {
            // A second buffer of the same type may turn out to be the first.
            wanted.push(wanted[0]);
        }
        for (space, access, percent) in [
            (Space::Storage, Access::Read, 35),
            (Space::Uniform, Access::Read, 35),
            (Space::Private, Access::ReadWrite, 45),
            (Space::Workgroup, Access::ReadWrite, 35),
        ] {
            let ty = *maker.rng.pick(&[first, second, second]);
            let ty = match space {
                Space::Workgroup => per_invocation(maker.types, ty, self.invocations)?,
                _ => ty,
            };
            wanted.extend(maker.rng.chance(percent).then_some((space, access, ty)));
        }
        if maker.rng.chance(30) {
            // A GPU cannot store to a part of a word, but it can read one.
            let (grain, access) = *maker.rng.pick(&[(4, Access::ReadWrite), (1, Access::Read)]);
            let record = maker.record(grain, true)?;
            wanted.push((Space::Storage, access, maker.types.array(record, ArrayLen::Runtime)?));
        }
        for (number, (space, access, ty)) in (0..).zip(wanted) {
            let mut data = GlobalData::new(&format!("{space}{number}"), space, ty);
            data.access = access;
            if space == Space::Private && rng.chance(50) {
                data.init = Some(Init::Const(constant(module, rng, ty, self.exact)?));
            }
            self.roots.push(module.globals.push(if space.is_host_visible() {
                data.bound(1, number)
            } else {
                data
            }));
        }
        let parts = [first, second].into_iter().flat_map(|ty| parts_of(&module.types, ty));
        self.composites = parts.map(|(_, ty)| ty).filter(|ty| ty.shape().is_none()).collect();
        Ok(())
    }

    fn buffer_type(&self, maker: &mut TypeMaker<'_>, ty: Type) -> Built<Type> {
        match (self.invocations, maker.rng.below(6)) {
            (_, 0) => maker.array(ty, ArrayLen::Runtime),
            (1, 1) => {
                let tail = maker.array(ty, ArrayLen::Runtime)?;
                maker.structure(&[Type::U32, tail])
            }
            (1, _) => Ok(ty),
            (count, _) => maker.array(ty, ArrayLen::Fixed(count)),
        }
    }

    fn add_overrides(&mut self, module: &mut Module, rng: &mut Rng) -> Built {
        let mut given = OverrideData::new("level", Type::U32);
        given.init = Some(Init::Const(module.consts.number(Scalar::U32, rng.range(0..=3))));
        let given = module.overrides.push(given);
        let mut b = Builder::new_function(module, "twice_level", Some(Type::U32));
        let level = b.module.override_value(b.func(), given);
        let sum = b.op(Op::Add, &[level, level])?;
        b.emit(Op::Return, &[sum])?;
        let mut derived = OverrideData::new("twice", Type::U32);
        derived.init = Some(Init::Computed(b.func()));
        self.overrides = vec![given, module.overrides.push(derived)];
        Ok(())
    }

    /// A texture and a sampler at one binding, as GLSL's `sampler2D` gives.
    fn add_combined_sampler(&mut self, module: &mut Module) -> Built {
        let (dim, class) = (TextureDim::D2, TextureClass::Sampled(Scalar::F32));
        let texture = TextureType { dim, class, arrayed: false, multisampled: false };
        let handles = [
            ("image", TypeData::Texture(texture)),
            ("filter", TypeData::Sampler { comparison: false }),
        ];
        for (name, data) in handles {
            let data = GlobalData::new(name, Space::Handle, module.types.intern(data)?);
            self.kept.push(module.globals.push(data.bound(2, 0)));
        }
        Ok(())
    }

    pub fn any_type(&self, rng: &mut Rng) -> Type {
        let scalar = *rng.pick(&self.scalars);
        match rng.weighted(&[8, 1, 3, 7]) {
            0 => Type::scalar(scalar),
            1 => Type::BOOL,
            2 => Type::vector(scalar, 2 + rng.below(3) as u32),
            _ => *rng.pick(&self.composites),
        }
    }
}

fn per_invocation(types: &mut ir_core::Types, ty: Type, invocations: u32) -> Built<Type> {
    if invocations == 1 { Ok(ty) } else { types.array(ty, ArrayLen::Fixed(invocations)) }
}

/// The `out` buffer, and an array of atomics.
fn outputs(module: &mut Module, rng: &mut Rng, invocations: u32) -> Built<(Global, Global)> {
    let types = &mut module.types;
    let members = vec![
        Member::new("ints", types.array(Type::U32, ArrayLen::Fixed(OUTPUTS))?),
        Member::new("floats", types.array(Type::F32, ArrayLen::Fixed(OUTPUTS))?),
    ];
    let out = LayoutRules::Wgsl.structure(types, StructType::new("Out", members))?;
    let out = GlobalData::new("out", Space::Storage, per_invocation(types, out, invocations)?);
    let atomic = types.intern(TypeData::Atomic(*rng.pick(&[Scalar::U32, Scalar::I32])))?;
    let counters = types.array(atomic, ArrayLen::Fixed(2))?;
    let counters = match rng.chance(70) {
        true => GlobalData::new("counters", Space::Storage, counters).bound(0, 1),
        false => GlobalData::new("counters", Space::Workgroup, counters),
    };
    Ok((module.globals.push(out.bound(0, 0)), module.globals.push(counters)))
}

/// A constant whose scalars lean to those that folding has rules for.
pub fn constant(module: &mut Module, rng: &mut Rng, ty: Type, exact: bool) -> Built<Const> {
    let Some(scalar) = ty.as_scalar() else {
        if rng.chance(12) {
            return Ok(module.consts.zero(ty));
        }
        let types: Vec<Type> = (0..module.types.part_count(ty).unwrap_or(0))
            .filter_map(|index| module.types.part(ty, index))
            .collect();
        if let (Some((_, lanes)), true) = (ty.shape(), rng.chance(40)) {
            let lane = constant(module, rng, types[0], exact)?;
            return Ok(module.consts.splat(lane, lanes));
        }
        let parts = types.into_iter().map(|part| constant(module, rng, part, exact));
        let parts = parts.collect::<Built<Vec<Const>>>()?;
        return module.consts.composite(&module.types, ty, &parts);
    };
    let top = scalar.mask() / 2 + 1;
    let bits = match (scalar.is_float(), rng.weighted(&[4, 2, 4])) {
        (true, 0) => scalar.float_bits(*rng.pick(&[0.0, 1.0, -1.0, 2.0, 0.5])),
        (true, 1) if !exact => {
            scalar.float_bits(*rng.pick(&[-0.0, -0.0, 0.1, f64::INFINITY, f64::NAN]))
        }
        (true, _) => scalar.float_bits(rng.range(-40..=40) as f64 / 4.0),
        (false, 0) => rng.below(3) as u64,
        (false, 1) => *rng.pick(&[u64::MAX, u64::MAX, top, top - 1, 31, 32, 33]),
        (false, _) => rng.below(40) as u64,
    };
    Ok(module.consts.scalar(scalar, bits))
}
