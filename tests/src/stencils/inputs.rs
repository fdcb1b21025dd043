//! Seeded arguments for any kernel: small domains, tight arrays, and strides of every kind.

use std::ops::Range;

use ir_analysis::stencil::{Footprint, Kernel, LoweredParam};
use ir_core::{Axis, FieldType, Func, Module, Scalar, Type};
use ir_interp::{FieldAxis, for_each_leaf};

use crate::rng::Rng;

/// How many elements a kernel's runtime-sized array gets.
pub const ELEMENTS: u32 = 8;

/// What one parameter is given. Buffers are named by their index.
#[derive(Clone, Debug)]
pub enum Given {
    /// The bits of a scalar.
    Scalar(u64),
    /// A pointer to the start of a buffer.
    Pointer(usize),
    /// A field's buffer, its origin, its type, and its axes and data dimensions.
    Field(usize, i64, FieldType, Vec<FieldAxis>),
}

/// The arguments of one call.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// The number of points along I, J and K.
    pub domain: [u32; 3],
    /// One per parameter of the kernel as it was written.
    pub args: Vec<Given>,
    /// The bytes of each buffer before the call.
    pub buffers: Vec<Vec<u8>>,
    /// For each buffer, the type of its elements if it is a field's.
    pub elements: Vec<Option<Scalar>>,
}

fn draw(rng: &mut Rng, scalar: Scalar) -> u64 {
    match scalar {
        _ if scalar.is_float() && rng.chance(10) => scalar.float_bits(rng.range(-1..=1) as f64),
        _ if scalar.is_float() => scalar.float_bits(rng.unit() * 8.0 - 4.0),
        _ if rng.chance(10) => rng.next_u64() & scalar.mask(),
        _ => rng.range(-9..=9) as u64 & scalar.mask(),
    }
}

/// Whether the points of some stage would depend on each other if its arguments were one array.
fn would_race(module: &Module, func: Func) -> bool {
    Kernel::of(module, func).expect("the kernel is valid").stages.values().any(|stage| {
        let references = || {
            stage
                .accesses
                .iter()
                .map(|access| access.reference)
                .filter(|reference| reference.may_alias)
        };
        let mut stores = references().filter(|reference| reference.is_store);
        stores.any(|store| {
            references().any(|other| other.field != store.field && other.offset != store.offset)
        })
    })
}

impl Inputs {
    /// Draws arguments. Trial 0 has unit strides along I, and a domain that fills a strip;
    /// trial 1 has a single column; trial 2 has unit strides along K, and may fill a vector there.
    pub fn draw(module: &Module, func: Func, rng: &mut Rng, trial: usize) -> Self {
        let ranges = match trial {
            0 => [17..=42, 2..=4, 3..=5],
            1 => [1..=1, 1..=1, 1..=5],
            2 if rng.chance(25) => [1..=2, 8..=10, 8..=10],
            2 if rng.chance(50) => [1..=2, 1..=3, 8..=18],
            2 => [1..=2, 8..=18, 1..=3],
            _ if rng.chance(8) => [0..=2, 0..=2, 0..=2],
            _ if rng.chance(15) => [1..=2, 17..=40, 1..=3],
            _ => [1..=7, 1..=5, 1..=5],
        };
        let domain = ranges.map(|range| rng.range(range) as u32);
        match trial {
            2 => Self::with_layout(module, func, rng, domain, Some(Axis::K)),
            _ => Self::on_domain(module, func, rng, domain, trial == 0),
        }
    }

    /// Draws arguments for a domain, with unit strides along I if asked and else perhaps.
    pub fn on_domain(
        module: &Module,
        func: Func,
        rng: &mut Rng,
        domain: [u32; 3],
        unit: bool,
    ) -> Self {
        let unit = match rng.weighted(&[4, 3, 3]) {
            choice if unit || choice == 0 => Some(Axis::I),
            1 => Some(Axis::K),
            _ => None,
        };
        Self::with_layout(module, func, rng, domain, unit)
    }

    /// Draws arguments for a domain, with unit strides along this axis.
    pub fn with_layout(
        module: &Module,
        func: Func,
        rng: &mut Rng,
        domain: [u32; 3],
        unit: Option<Axis>,
    ) -> Self {
        let (function, footprint) = (&module.funcs[func], Footprint::of(module, func));
        let mut inputs =
            Self { domain, args: Vec::new(), buffers: Vec::new(), elements: Vec::new() };
        let aliases = rng.chance(50) && !would_race(module, func);
        let is_packed = unit == Some(Axis::K) && rng.chance(50);
        let params = function.params();
        for (index, &param) in params.iter().enumerate() {
            let ty = function.ty(param);
            let given = if let Some(field) = module.types.as_field(ty) {
                let shares = |&other: &usize| {
                    let is_alike = |to: &FieldType| {
                        (to.element, to.axes, &to.data) == (field.element, field.axes, &field.data)
                    };
                    let may_alias = aliases
                        && !function.param(param).noalias
                        && !function.param(params[other]).noalias;
                    other == index
                        || may_alias
                            && module
                                .types
                                .as_field(function.ty(params[other]))
                                .is_some_and(is_alike)
                };
                let sharers: Vec<usize> = (0..params.len()).filter(shares).collect();
                let touched = sharers
                    .iter()
                    .filter_map(|&each| footprint.touched(each, domain.map(i64::from)));
                inputs.args.get(sharers[0]).cloned().unwrap_or_else(|| {
                    inputs.field(rng, field, &touched.collect::<Vec<_>>(), unit, is_packed)
                })
            } else if let Some(pointer) = module.types.as_pointer(ty) {
                inputs.buffer(module, rng, pointer.pointee)
            } else {
                // Whole numbers serve as levels and counts.
                let scalar = ty.as_scalar().unwrap_or(Scalar::I64);
                Given::Scalar(if scalar.is_int() {
                    rng.range(-1..=4) as u64 & scalar.mask()
                } else {
                    draw(rng, scalar)
                })
            };
            inputs.args.push(given);
        }
        inputs
    }

    fn add(&mut self, bytes: Vec<u8>, element: Option<Scalar>) -> usize {
        self.buffers.push(bytes);
        self.elements.push(element);
        self.buffers.len() - 1
    }

    fn buffer(&mut self, module: &Module, rng: &mut Rng, ty: Type) -> Given {
        let size =
            (module.types.size(ty) * if module.types.is_sized(ty) { 1 } else { ELEMENTS }) as usize;
        let mut bytes = rng.bytes(size.next_multiple_of(4));
        for_each_leaf(&module.types, ty, size, |leaf| {
            let size = leaf.scalar.size() as usize;
            bytes[leaf.offset..][..size]
                .copy_from_slice(&draw(rng, leaf.scalar).to_le_bytes()[..size]);
        });
        Given::Pointer(self.add(bytes, None))
    }

    /// If it `is_packed`, it is in C's order with no spare level and no gap.
    fn field(
        &mut self,
        rng: &mut Rng,
        ty: &FieldType,
        touched: &[[Range<i64>; 3]],
        unit: Option<Axis>,
        is_packed: bool,
    ) -> Given {
        let mut axes = Vec::new();
        for axis in ty.axes.iter() {
            let needed = touched
                .iter()
                .map(|ranges| ranges[axis as usize].clone())
                .filter(|range| !range.is_empty());
            let hull = needed.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
            let range = hull.unwrap_or(0..i64::from(self.domain[axis as usize].max(1)));
            let is_tight = is_packed && axis == Axis::K;
            let [below, above] =
                [(); 2].map(|()| if is_tight { 0 } else { rng.weighted(&[4, 1, 1]) as i64 });
            axes.push(FieldAxis { range: range.start - below..range.end + above, stride: 0 });
        }
        let sizes =
            ty.data.iter().map(|&size| if size == 0 { rng.range(1..=3) } else { size.into() });
        axes.extend(sizes.map(|size| FieldAxis { range: 0..size, stride: 0 }));
        let fastest = ty.axes.iter().position(|axis| Some(axis) == unit);
        let fixed = usize::from(fastest.is_some());
        let mut order: Vec<usize> = (0..axes.len()).collect();
        fastest.inspect(|&fastest| order.swap(0, fastest));
        if !is_packed {
            rng.shuffle(&mut order[fixed..]);
        }
        let (mut length, mut origin) = (1, 0);
        for (place, index) in order.into_iter().enumerate() {
            let (axis, is_free) = (&mut axes[index], place >= fixed && !is_packed);
            let step = length + i64::from(is_free && rng.chance(20));
            axis.stride = if is_free && rng.chance(15) { -step } else { step };
            origin -=
                axis.stride * if axis.stride < 0 { axis.range.end - 1 } else { axis.range.start };
            length += step * (axis.range.end - axis.range.start - 1);
        }
        let size = ty.element.size() as usize;
        let bytes = (0..length)
            .flat_map(|_| draw(rng, ty.element).to_le_bytes().into_iter().take(size))
            .collect();
        Given::Field(self.add(bytes, Some(ty.element)), origin, ty.clone(), axes)
    }

    /// What a parameter of a lowered kernel is given: a scalar or a pointer.
    pub fn lowered(&self, param: LoweredParam) -> Given {
        use LoweredParam::*;
        let index = match param {
            DomainSize(axis) => return Given::Scalar(self.domain[axis as usize].into()),
            Same(index)
            | Base(index)
            | Origin(index)
            | DataStride(index, _)
            | DataSize(index, _) => index,
            Stride(index, _) | Low(index, _) | High(index, _) => index,
        };
        let Given::Field(buffer, origin, ty, axes) = &self.args[index] else {
            return self.args[index].clone();
        };
        let along = |axis| &axes[ty.axes.iter().take_while(|&other| other != axis).count()];
        let number = match param {
            Origin(_) => *origin,
            Stride(_, axis) => along(axis).stride,
            Low(_, axis) => along(axis).range.start,
            High(_, axis) => along(axis).range.end,
            DataStride(_, dimension) => axes[ty.axes.count() + dimension].stride,
            DataSize(_, dimension) => axes[ty.axes.count() + dimension].range.end,
            _ => return Given::Pointer(*buffer),
        };
        Given::Scalar(number as u64)
    }
}
