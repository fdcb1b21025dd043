//! Calls on values that follow from a seed.

use std::ops::Range;

use ir_analysis::resources::resources_used;
use ir_analysis::stencil::Footprint;
use ir_core::{
    Diagnostic, FieldType, Func, Function, Module, Op, OrInternal, Scalar, Space, Stage, Type,
    TypeData, Types, Value,
};
use ir_interp::{FieldAxis, for_each_leaf};

use super::{Call, Input, Memory, buffer_size, check_size, param_name, put_scalar, runtime_array};
use crate::rng::Rng;

/// The kinds of seeded input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flavour {
    /// Integers that are likely to be good indices, and ordinary floats.
    Small,
    /// Larger integers, other values for overrides, and fields with odd strides.
    Varied,
    /// Extremes, zeros of both signs, infinities and NaN.
    Edges,
    /// As `Small`, and whatever may overlap and has one type is one buffer.
    Aliased,
    /// This number everywhere, for code that accepts little else.
    Constant(u8),
}

struct Seeder<'m> {
    types: &'m Types,
    flavour: Flavour,
    rng: Rng,
}

impl Call {
    pub(crate) fn seeded(
        module: &Module,
        func: Func,
        flavour: Flavour,
        seed: u64,
    ) -> Result<Self, Diagnostic> {
        let mut seeder = Seeder { types: &module.types, flavour, rng: Rng::new(seed) };
        let mut call = Self::empty(module, func, [1; 3]);
        (call.texture_seed, call.device_seed) = (Some(seed), Some(seed));
        match call.stage {
            Some(Stage::Kernel) => call.size = seeder.domain(),
            Some(Stage::Compute) if flavour == Flavour::Varied => call.size[0] = 2,
            _ => {}
        }
        for (which, data) in module.overrides.iter() {
            let is_public = data.name.is_some() || data.id.is_some();
            if data.init.is_none() || is_public && flavour == Flavour::Varied {
                let scalar = data.ty.as_scalar().or_internal("a scalar override")?;
                call.overrides.push((which, number(scalar, 1 + seeder.rng.below(4) as i64)));
            }
        }
        if call.stage != Some(Stage::Compute) {
            call.seed_arguments(module, func, &mut seeder)?;
        }
        call.seed_buffers(module, func, &mut seeder)?;
        if flavour == Flavour::Aliased {
            call.seed_address(module, &mut seeder.rng);
        }
        Ok(call)
    }

    /// Puts one of the buffers that a device address may reach where small addresses lead.
    fn seed_address(&mut self, module: &Module, rng: &mut Rng) {
        let may_be_reached = |memory: &&mut Memory| {
            let mut views = module.globals.values().filter(|&data| memory.serves(data));
            !memory.bindings.is_empty()
                && views.all(|data| data.access.can_write() && !data.restrict)
        };
        let mut reachable: Vec<_> = self.memories.iter_mut().filter(may_be_reached).collect();
        let index = rng.below(reachable.len().max(1));
        reachable.get_mut(index).into_iter().for_each(|memory| memory.address = Some(0));
    }

    fn seed_buffers(
        &mut self,
        module: &Module,
        func: Func,
        seeder: &mut Seeder<'_>,
    ) -> Result<(), Diagnostic> {
        let globals =
            resources_used(module, func).into_iter().map(|global| &module.globals[global]);
        for data in globals.filter(|data| data.space.is_host_visible()) {
            let fresh = Memory::for_global(data, seeder.buffer(data.ty)?);
            let may_share = |memory: &Memory| {
                let both_storage = data.space == Space::Storage && memory.space == Space::Storage;
                let fits = both_storage && memory.ty == data.ty && !memory.bindings.is_empty();
                fits && seeder.flavour == Flavour::Aliased
            };
            match self.memories.iter_mut().find(|memory| memory.serves(data) || may_share(memory)) {
                Some(shared) if !shared.serves(data) => shared.bindings.extend(data.binding),
                Some(shared) if shared.bytes.len() < fresh.bytes.len() => *shared = fresh,
                Some(_) => {}
                None => self.memories.push(fresh),
            }
        }
        Ok(())
    }

    fn seed_arguments(
        &mut self,
        module: &Module,
        func: Func,
        seeder: &mut Seeder<'_>,
    ) -> Result<(), Diagnostic> {
        let (function, types) = (&module.funcs[func], &module.types);
        let footprint = (self.stage == Some(Stage::Kernel)).then(|| Footprint::of(module, func));
        for (index, &param) in function.params().iter().enumerate() {
            let aliases = aliases(module, func, index, seeder.flavour);
            if aliases[0] < index {
                self.inputs.push(self.inputs[aliases[0]].clone());
                continue;
            }
            let (memory, ty) = (self.memories.len(), function.ty(param));
            let (input, ty, space, bytes) = match (&types[ty], &footprint) {
                (TypeData::Pointer(to), _) => {
                    (Input::Pointer(memory), to.pointee, to.space, seeder.buffer(to.pointee)?)
                }
                (TypeData::Field(field), Some(footprint)) => {
                    let ranges = touched(footprint, &aliases, self.size.map(i64::from));
                    let (origin, axes, bytes) = seeder.field(field, ranges)?;
                    (Input::Field { memory, origin, axes }, ty, Space::Storage, bytes)
                }
                _ => {
                    self.inputs.push(Input::Value(seeder.value(ty)?));
                    continue;
                }
            };
            let name = param_name(module, func, index);
            self.memories.push(Memory::new(name, ty, space, bytes));
            self.inputs.push(input);
        }
        Ok(())
    }
}

/// The parameters that are given the same memory as this one, itself among them.
fn aliases(module: &Module, func: Func, index: usize, flavour: Flavour) -> Vec<usize> {
    let function = &module.funcs[func];
    let contents = |index: usize| {
        let param = function.params()[index];
        match &module.types[function.ty(param)] {
            _ if flavour != Flavour::Aliased || function.param(param).noalias => None,
            TypeData::Pointer(to) if to.space == Space::Storage => Some((to.pointee, None)),
            TypeData::Field(field) => {
                Some((Type::scalar(field.element), Some((field.axes, &field.data))))
            }
            _ => None,
        }
    };
    let own = contents(index);
    let is_alias = |&other: &usize| other == index || own.is_some() && contents(other) == own;
    let aliases: Vec<usize> = (0..function.params().len()).filter(is_alias).collect();
    let fields: Vec<Value> = aliases.iter().map(|&alias| function.params()[alias]).collect();
    if aliases.len() > 1 && would_race(function, &fields) { vec![index] } else { aliases }
}

/// Whether some stage would depend on the order of its points, were these fields one.
fn would_race(function: &Function, fields: &[Value]) -> bool {
    let access = |inst| {
        let (args, is_store) =
            (function.args(inst), matches!(function.op(inst), Op::FieldStore(_)));
        let (Op::FieldLoad(absolute) | Op::FieldStore(absolute)) = function.op(inst) else {
            return None;
        };
        let point = (absolute, &args[1..args.len() - usize::from(is_store)]);
        fields.contains(&args[0]).then_some((args[0], point, is_store))
    };
    function.all_insts().filter(|&inst| function.op(inst) == Op::Stage).any(|stage| {
        let accesses: Vec<_> =
            function.insts_within(function.regions(stage)[0]).filter_map(access).collect();
        let mut stores = accesses.iter().filter(|access| access.2);
        stores.any(|store| accesses.iter().any(|other| other.0 != store.0 && other.1 != store.1))
    })
}

/// No more of each axis than the kernel may touch, so that a pass that reads further is caught.
fn touched(footprint: &Footprint, params: &[usize], domain: [i64; 3]) -> [Range<i64>; 3] {
    [0, 1, 2].map(|axis| {
        let boxes = params.iter().filter_map(|&param| footprint.touched(param, domain));
        let ranges = boxes.map(|ranges| ranges[axis].clone()).filter(|range| !range.is_empty());
        ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..domain[axis])
    })
}

fn number(scalar: Scalar, value: i64) -> u64 {
    if scalar.is_float() { scalar.float_bits(value as f64) } else { value as u64 & scalar.mask() }
}

impl Seeder<'_> {
    fn scalar(&mut self, scalar: Scalar) -> u64 {
        const FLOATS: [f64; 8] = [0.0, -0.0, 1.0, -1.0, 1e30, 1e-40, f64::INFINITY, f64::NAN];
        let top = scalar.mask() / 2 + 1;
        let flavour = self.flavour;
        match flavour {
            Flavour::Constant(value) => number(scalar, value.into()),
            Flavour::Edges if self.rng.below(3) == 0 => match scalar.is_float() {
                true => scalar.float_bits(FLOATS[self.rng.below(FLOATS.len())]),
                false => {
                    [0, top, top - 1, u64::MAX, 32, self.rng.next_u64()][self.rng.below(6)]
                        & scalar.mask()
                }
            },
            _ if scalar.is_float() => scalar.float_bits(self.rng.below(1 << 20) as f64 / 1e5 - 3.0),
            Flavour::Varied if scalar.is_signed() => number(scalar, self.rng.below(20) as i64 - 3),
            Flavour::Varied => number(scalar, self.rng.below(17) as i64),
            _ => number(scalar, self.rng.below(4) as i64),
        }
    }

    fn value(&mut self, ty: Type) -> Result<Vec<u64>, Diagnostic> {
        check_size(self.types.size(ty) as usize)?;
        let mut scalars = Vec::new();
        for_each_leaf(self.types, ty, 0, |leaf| {
            scalars.extend((!leaf.filler).then(|| self.scalar(leaf.scalar)));
        });
        Ok(scalars)
    }

    /// Padding is random, so that a read of it shows.
    fn buffer(&mut self, ty: Type) -> Result<Vec<u8>, Diagnostic> {
        // Long arrays suit shaders that index by invocation; a multiple of four fills whole words.
        let wanted = if matches!(self.flavour, Flavour::Constant(_)) { 4096 } else { 20 };
        let stride = runtime_array(self.types, ty).map_or(1, |(_, stride)| stride);
        let elements = wanted.min((1 << 20) / stride / 4 * 4).max(4);
        let mut bytes = vec![0; buffer_size(self.types, ty, elements)?];
        // Scalar block layout leaves out a struct's last padding, which lowering has to add.
        if self.types.is_sized(ty) {
            bytes.resize(self.types.natural_stride(ty) as usize, 0);
        }
        // A target without small integers reads them from whole words.
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        for chunk in bytes.chunks_mut(8) {
            chunk.copy_from_slice(&self.rng.next_u64().to_le_bytes()[..chunk.len()]);
        }
        for_each_leaf(self.types, ty, bytes.len(), |leaf| {
            put_scalar(&mut bytes, leaf.offset, leaf.scalar, self.scalar(leaf.scalar));
        });
        Ok(bytes)
    }

    /// Mostly small; at times one axis is long enough to cross the edge of a tile.
    fn domain(&mut self) -> [u32; 3] {
        let mut domain = [5, 4, 6].map(|most| 1 + self.rng.below(most) as u32);
        let flavour = self.flavour;
        match flavour {
            Flavour::Small => domain = domain.map(|size| size.max(3)),
            Flavour::Edges if self.rng.below(2) == 0 => {
                domain = domain.map(|size| size.min(2));
                domain[self.rng.below(3)] = 10 + self.rng.below(70) as u32;
            }
            _ => {}
        }
        domain
    }

    /// The origin, axes and bytes of a field that covers these indices along I, J and K.
    fn field(
        &mut self,
        field: &FieldType,
        ranges: [Range<i64>; 3],
    ) -> Result<(i64, Vec<FieldAxis>, Vec<u8>), Diagnostic> {
        let spatial = field.axes.iter().map(|axis| ranges[axis as usize].clone());
        let data = field.data.iter().map(|&size| 0..if size == 0 { 3 } else { size.into() });
        let mut axes: Vec<_> =
            spatial.chain(data).map(|range| FieldAxis { range, stride: 0 }).collect();
        let is_odd = self.flavour == Flavour::Varied;
        let mut order: Vec<usize> = (0..axes.len()).collect();
        if is_odd {
            order.rotate_left(self.rng.below(axes.len().max(1)));
        }
        let (mut count, mut origin) = (1 + usize::from(is_odd) * self.rng.below(2), 0i64);
        for axis in order.into_iter() {
            let FieldAxis { range, stride } = &mut axes[axis];
            let backwards = is_odd && self.rng.below(4) == 0;
            *stride = if backwards { -(count as i64) } else { count as i64 };
            let lowest = if backwards { range.end - 1 } else { range.start };
            origin = origin.saturating_sub(lowest.saturating_mul(*stride));
            count = check_size(count.saturating_mul(range.end.abs_diff(range.start) as usize))?;
        }
        let size = field.element.size() as usize;
        let mut bytes = vec![0; check_size(count * size)?];
        for offset in (0..bytes.len()).step_by(size) {
            put_scalar(&mut bytes, offset, field.element, self.scalar(field.element));
        }
        Ok((origin, axes, bytes))
    }
}
