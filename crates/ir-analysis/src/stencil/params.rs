//! The parameters that a kernel has once it is lowered for the CPU.

use ir_core::{Axis, Func, Module};

/// What a caller passes for one parameter of a lowered kernel. Each `usize` that comes first is
/// the index of a parameter of the original kernel. All but `Same` and `Base` are `i64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LoweredParam {
    /// The number of points along an axis.
    DomainSize(Axis),
    /// A parameter that is no field, as it was.
    Same(usize),
    /// A pointer to the element of a field's array that has the lowest address.
    Base(usize),
    /// How many elements lie between that one and the origin.
    Origin(usize),
    /// How many elements one step along an axis moves, with any sign.
    Stride(usize, Axis),
    /// The array's first index along an axis, counted from the origin.
    Low(usize, Axis),
    /// One past its last.
    High(usize, Axis),
    /// The stride of a data dimension.
    DataStride(usize, usize),
    /// The size of a data dimension that the field's type leaves open.
    DataSize(usize, usize),
}

/// The parameters, in order, that lowering gives to this kernel.
pub fn lowered_params(module: &Module, func: Func) -> Vec<LoweredParam> {
    use LoweredParam::*;
    let function = &module.funcs[func];
    let mut params: Vec<_> = Axis::ALL.iter().map(|&axis| DomainSize(axis)).collect();
    for (index, &param) in function.params().iter().enumerate() {
        let Some(field) = module.types.as_field(function.ty(param)) else {
            params.push(Same(index));
            continue;
        };
        params.extend([Base(index), Origin(index)]);
        for axis in field.axes.iter() {
            params.extend([Stride(index, axis), Low(index, axis), High(index, axis)]);
        }
        for (dimension, &size) in field.data.iter().enumerate() {
            params.push(DataStride(index, dimension));
            params.extend((size == 0).then_some(DataSize(index, dimension)));
        }
    }
    params
}
