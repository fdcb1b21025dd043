//! What Vulkan's kernels use beyond WGSL: small integers that are only stored, views of one buffer,
//! overrides as sizes, integer dot products, clusters and device addresses.

use ir_builder::Builder;
use ir_core::{
    Access, Alignment, ArrayLen, Binding, ForMode, Global, GlobalData, Init, LayoutRules, Module,
    Op, Override, OverrideData, Reduction, Scalar, Space, Type, Value,
};

use super::types::{TypeMaker, places_in};
use super::world::{World, constant};
use super::{Built, Generator};
use crate::rng::Rng;

pub const SMALL: [Scalar; 4] = [Scalar::U8, Scalar::I8, Scalar::U16, Scalar::I16];

/// The buffer that holds the device address of a module that uses one.
pub const ADDRESS_BINDING: Binding = Binding { group: 3, binding: 0 };
/// How many bytes from that address on, rounded down to 16, the module may touch.
pub const ADDRESSED_BYTES: u32 = 128;

/// The globals and overrides that these statements need.
#[derive(Default)]
pub struct Extras {
    /// Buffers at one binding, whose small numbers are only loaded, converted and stored.
    views: Vec<Global>,
    address: Option<Global>,
    /// An override from 1 to 4, and the arrays of that length.
    length: Option<Override>,
    tiles: Vec<Global>,
    /// The number of invocations, where that is an override.
    pub width: Option<Override>,
}

impl Extras {
    pub fn new(module: &mut Module, rng: &mut Rng, world: &mut World) -> Built<Self> {
        let mut extras = Self::default();
        if rng.chance(50) {
            extras.add_views(module, rng, world.invocations)?;
        }
        // Several invocations would race where the address leads into another's buffer.
        if world.invocations == 1 && rng.chance(30) {
            let ty = *rng.pick(&[Type::U64, Type::vector(Scalar::U32, 2)]);
            let mut data = GlobalData::new("address", Space::Storage, ty);
            (data.access, data.binding) = (Access::Read, Some(ADDRESS_BINDING));
            extras.address = Some(module.globals.push(data));
        }
        if rng.chance(50) {
            extras.add_overrides(module, rng, world)?;
        }
        Ok(extras)
    }

    fn add_views(&mut self, module: &mut Module, rng: &mut Rng, invocations: u32) -> Built {
        let scalars =
            &[*rng.pick(&SMALL), *rng.pick(&SMALL), *rng.pick(&[Scalar::U8, Scalar::U32])];
        let rules = *rng.pick(&[LayoutRules::Std430, LayoutRules::Scalar]);
        let mut maker = TypeMaker { types: &mut module.types, rng, rules, scalars, structs: 100 };
        let count = if invocations == 1 { 1 + maker.rng.below(2) } else { 1 };
        for number in 0..count {
            let element = match maker.rng.below(3) {
                0 => Type::scalar(*maker.rng.pick(scalars)),
                depth => maker.composite(depth as u32 - 1)?,
            };
            // Four of anything fill whole words, as a binding must.
            let ty = maker.array(element, ArrayLen::Fixed(4))?;
            let mut data =
                GlobalData::new(&format!("view{number}"), Space::Storage, ty).bound(3, 1);
            data.aliased = count > 1;
            self.views.push(module.globals.push(data));
        }
        Ok(())
    }

    fn add_overrides(&mut self, module: &mut Module, rng: &mut Rng, world: &mut World) -> Built {
        let odd = if rng.chance(15) { *rng.pick(&world.scalars) } else { Scalar::U32 };
        let scalars =
            [*rng.pick(&[Scalar::U32, Scalar::I32]), *rng.pick(&[Scalar::Bool, Scalar::U32]), odd];
        let mut given = Vec::new();
        for (id, scalar) in (10..).zip(scalars) {
            let mut data = OverrideData::new(&format!("given{id}"), Type::scalar(scalar));
            data.init = Some(Init::Const(constant(module, rng, data.ty, true)?));
            data.id = Some(id);
            given.push(module.overrides.push(data));
        }
        // SPIR-V can work a size out only from words and truth values.
        let op =
            *rng.pick(&[Op::Add, Op::Sub, Op::Mul, Op::Xor, Op::And, Op::Or, Op::Min, Op::Max]);
        let mixed = derived(module, "mixed", &given[..2], |b, words| b.op(op, words))?;
        world.overrides.extend(given.into_iter().chain([mixed]));
        let mut count = |name, mask| {
            derived(module, name, &[mixed], |b, words| {
                let [mask, one] = [mask, 1].map(|number| b.u32(number));
                let low = b.op(Op::And, &[words[0], mask])?;
                b.op(Op::Add, &[low, one])
            })
        };
        let length = *self.length.insert(count("length", 3)?);
        if world.invocations > 1 {
            self.width = Some(count("width", 2)?);
            return Ok(());
        }
        for space in [Space::Workgroup, Space::Private] {
            if rng.chance(if space == Space::Workgroup { 70 } else { 25 }) {
                let ty = module.types.array(world.any_type(rng), ArrayLen::Override(length))?;
                self.tiles.push(module.globals.push(GlobalData::new("tile", space, ty)));
            }
        }
        Ok(())
    }
}

/// A nameless `u32` override, which `build` works out from others as words.
fn derived(
    module: &mut Module,
    name: &str,
    from: &[Override],
    build: impl FnOnce(&mut Builder<'_>, &[Value]) -> Built<Value>,
) -> Built<Override> {
    let mut b = Builder::new_function(module, name, Some(Type::U32));
    let mut words = Vec::new();
    for &which in from {
        let value = b.module.override_value(b.func(), which);
        words.push(b.convert(value, Type::U32)?);
    }
    let value = build(&mut b, &words)?;
    b.emit(Op::Return, &[value])?;
    let mut data = OverrideData::new("", Type::U32);
    data.init = Some(Init::Computed(b.func()));
    Ok(module.overrides.push(data))
}

impl Generator<'_> {
    pub(super) fn vulkan_statement(&mut self) -> Built {
        let Some(extras) = &self.world.extras else { return Ok(()) };
        let has_clusters = self.world.invocations > 1 && !self.world.exact;
        let weights = [
            (2, true),
            (6, !extras.views.is_empty()),
            (9, extras.address.is_some()),
            (3, extras.length.is_some()),
            (3, has_clusters),
        ];
        match self.rng.weighted(&weights.map(|(weight, can)| weight * usize::from(can))) {
            0 => self.integer_dot(),
            1 => self.access_view(extras),
            2 => self.around_device_access(extras),
            3 => self.use_tile(extras),
            _ => self.cluster(),
        }
    }

    /// Each form that `OpSDot`, `OpUDot` and `OpSUDot` are read as.
    fn integer_dot(&mut self) -> Built {
        let words = [self.value(Type::U32)?, self.run_time_value(Type::U32)?];
        let product = if self.rng.chance(40) {
            self.b.op(*self.rng.pick(&[Op::Dot4I8Packed, Op::Dot4U8Packed]), &words)?
        } else {
            let mut integers = self.world.scalars.clone();
            integers.retain(|scalar| scalar.is_int());
            let (wide, mut factors) = (Type::vector(*self.rng.pick(&integers), 4), Vec::new());
            for word in words {
                let lanes = match self.rng.below(3) {
                    0 => self.b.op(Op::Unpack4xI8, &[word])?,
                    1 => self.b.op(Op::Unpack4xU8, &[word])?,
                    _ => {
                        let scalar = *self.rng.pick(&integers);
                        self.value(Type::vector(scalar, 4))?
                    }
                };
                factors.push(self.b.convert(lanes, wide)?);
            }
            self.b.op(Op::Dot, &factors)?
        };
        self.values.push(product);
        self.observe(product)
    }

    /// Stores to a view and loads from one, which may be of the same bytes.
    fn access_view(&mut self, extras: &Extras) -> Built {
        for _ in 0..1 + self.rng.below(3) {
            let view = *self.rng.pick(&extras.views);
            let root = self.root(view)?;
            let mut ways =
                places_in(&self.b.module.types, self.b.module.types.content(self.b.ty(root)));
            ways.retain(|(_, ty)| ty.shape().is_some_and(|(scalar, _)| scalar.is_int()));
            if ways.is_empty() {
                continue;
            }
            let (path, ty) = self.rng.pick(&ways).clone();
            let place = self.follow(root, &path)?;
            if self.rng.chance(50) {
                let value = self.narrowed(ty)?;
                self.b.store(place, value)?;
            } else {
                let value = self.b.load(place)?;
                self.keep_widened(value)?;
            }
        }
        Ok(())
    }

    fn words_like(&mut self, ty: Type) -> Type {
        let lanes = ty.shape().map_or(1, |(_, lanes)| lanes);
        Type::vector(*self.rng.pick(&[Scalar::U32, Scalar::I32]), lanes)
    }

    /// A value that no arithmetic on its own type has made.
    fn narrowed(&mut self, ty: Type) -> Built<Value> {
        let words = self.words_like(ty);
        let value = self.value(words)?;
        self.b.convert(value, ty)
    }

    fn keep_widened(&mut self, value: Value) -> Built {
        let words = self.words_like(self.b.ty(value));
        let value = self.b.convert(value, words)?;
        self.values.push(value);
        self.observe(value)
    }

    /// An access through an address, often between two that it may or may not touch.
    fn around_device_access(&mut self, extras: &Extras) -> Built {
        let Some(global) = extras.address else { return Ok(()) };
        let scalar = match self.rng.below(4) {
            0 => *self.rng.pick(&SMALL),
            _ => *self.rng.pick(&self.world.scalars),
        };
        let ty = Type::vector(scalar, *self.rng.pick(&[1, 1, 2, 3, 4]));
        let address = self.device_address(global, scalar.size())?;
        self.access_device(address, ty)?;
        if self.rng.chance(60) {
            if self.rng.chance(50) { self.store() } else { self.statements(1) }?;
            self.access_device(address, ty)?;
        }
        Ok(())
    }

    /// The address never joins the values, as no two machines agree on it.
    fn device_address(&mut self, global: Global, alignment: u32) -> Built<Value> {
        let word = match self.rng.chance(50) {
            true => self.b.u32(self.rng.below(16) as u32),
            false => self.run_time_value(Type::U32)?,
        };
        let mask = self.b.u32(ADDRESSED_BYTES / 2 - alignment);
        let (offset, holder) = (self.b.op(Op::And, &[word, mask])?, self.b.global(global));
        let base = self.b.load(holder)?;
        let ty = self.b.ty(base);
        let (offset, mask) = if ty == Type::U64 {
            (self.b.convert(offset, ty)?, self.b.bits(Scalar::U64, !15))
        } else {
            let [zero, low, high] = [0, !15, !0].map(|word| self.b.u32(word));
            let offset = self.b.typed(Op::Construct, &[offset, zero], ty)?;
            (offset, self.b.typed(Op::Construct, &[low, high], ty)?)
        };
        let base = self.b.op(Op::And, &[base, mask])?;
        self.b.op(Op::Add, &[base, offset])
    }

    fn access_device(&mut self, address: Value, ty: Type) -> Built {
        let (scalar, _) = ty.shape().expect("it is a number or a vector");
        let alignment = Alignment::new(scalar.size()).expect("sizes are powers of two");
        let is_computed_with = self.world.scalars.contains(&scalar);
        if self.rng.chance(50) {
            let value = if is_computed_with { self.value(ty) } else { self.narrowed(ty) }?;
            return self.b.emit(Op::DeviceStore(alignment), &[address, value]).map(drop);
        }
        let value = self.b.typed(Op::DeviceLoad(alignment), &[address], ty)?;
        if !is_computed_with {
            return self.keep_widened(value);
        }
        self.values.push(value);
        self.observe(value)
    }

    /// Fills an array whose length is an override, changes one element, and reads one.
    fn use_tile(&mut self, extras: &Extras) -> Built {
        let Some(length) = extras.length else { return Ok(()) };
        let tile = match extras.tiles.get(self.rng.below(extras.tiles.len() + 1)) {
            Some(&global) => self.b.global(global),
            None if self.rng.chance(50) => return self.compute(),
            None => {
                let element = self.world.any_type(self.rng);
                let ty = self.b.module.types.array(element, ArrayLen::Override(length))?;
                self.b.var(ty, None)?
            }
        };
        let types = &self.b.module.types;
        let element = types.part(types.content(self.b.ty(tile)), 0).expect("it is an array");
        let (first, other) = (self.value(element)?, self.value(element)?);
        let bounds = [self.b.u32(0), self.b.module.override_value(self.b.func(), length)];
        self.b.for_range(ForMode::default(), bounds, &[], |b, index, _| {
            let place = b.access(tile, &[index])?;
            b.store(place, first).map(|()| Vec::new())
        })?;
        let indices = [self.run_time_index(bounds[1])?, self.run_time_index(bounds[1])?];
        let [written, read] = indices.map(|index| self.b.access(tile, &[index]));
        self.b.store(written?, other)?;
        let value = self.b.load(read?)?;
        self.values.push(value);
        self.observe(value)
    }

    fn cluster(&mut self) -> Built {
        use Reduction::{Add, And, Max, Min, Mul, Or, Xor};
        let reduction = *self.rng.pick(&[Add, Mul, Min, Max, And, Or, Xor]);
        let ty =
            Type::vector(*self.rng.pick(&[Scalar::U32, Scalar::I32]), 1 + self.rng.below(2) as u32);
        let args = [self.value(ty)?, self.b.u32(1 << self.rng.below(3))];
        let result = self.b.op(Op::SubgroupClustered(reduction), &args)?;
        self.values.push(result);
        self.observe(result)
    }
}
