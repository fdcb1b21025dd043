//! Scalars of 8 and 16 bits. A device may be able to load, store and convert them, and no more.
//!
//! So the capability for arithmetic is asked for only if the module does more. Until then a
//! constant, or a change of sign, goes through 32 bits.

use ir_analysis::operands::constant_lanes;
use ir_core::{Function, Inst, Module, Op, Scalar, SecondaryMap, Type, TypeData, Value};
use spirv::{Capability, Op as Spv};

use crate::constants::{like, shape};
use crate::function::FunctionWriter;
use crate::writer::{Id, Typed, Words, Writer};

/// A set of the three kinds: 8-bit integers, 16-bit integers and `f16`.
type Kinds = u8;

fn kind(scalar: Scalar) -> Kinds {
    match scalar {
        Scalar::I8 | Scalar::U8 => 1,
        Scalar::I16 | Scalar::U16 => 2,
        Scalar::F16 => 4,
        _ => 0,
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Narrow {
    only_stored: Kinds,
}

impl Narrow {
    pub fn of(module: &Module) -> Self {
        let types = &module.types;
        let mut held = SecondaryMap::<Type, Kinds>::new();
        for ty in types.iter() {
            held[ty] = match types[ty] {
                TypeData::Scalar(scalar) | TypeData::Vector(scalar, _) => kind(scalar),
                TypeData::Matrix(matrix) => kind(matrix.scalar),
                TypeData::Pointer(to) if to.space.is_host_visible() => 0,
                _ => types.children(ty).fold(0, |kinds, child| kinds | held[child]),
            };
        }
        let (mut stored, mut computed) = (0, 0);
        for global in module.globals.values() {
            *if global.space.is_host_visible() { &mut stored } else { &mut computed } |=
                held[global.ty];
        }
        let is_device_access = |op| matches!(op, Op::DeviceLoad(_) | Op::DeviceStore(_));
        for function in module.funcs.values().filter(|it| it.may_contain(is_device_access)) {
            for inst in function.all_insts().filter(|&inst| is_device_access(function.op(inst))) {
                let values = function.args(inst).iter().chain(function.results(inst));
                values.for_each(|&value| stored |= held[function.ty(value)]);
            }
        }
        module.overrides.values().for_each(|data| computed |= held[data.ty]);
        for function in module.funcs.values().filter(|_| stored != 0) {
            let kinds = |values: &[Value]| {
                values.iter().fold(0, |kinds, &it| kinds | held[function.ty(it)])
            };
            computed |= kinds(function.params()) | function.result.map_or(0, |ty| held[ty]);
            for inst in function.all_insts() {
                let used = kinds(function.args(inst)) | kinds(function.results(inst));
                if used & !computed != 0 && !only_moves(module, function, inst) {
                    computed |= used;
                }
            }
        }
        Self { only_stored: stored & !computed }
    }

    pub fn is_only_stored(self, scalar: Scalar) -> bool {
        self.only_stored & kind(scalar) != 0
    }
}

/// Whether an instruction does no more than the capabilities for storage allow.
fn only_moves(module: &Module, function: &Function, inst: Inst) -> bool {
    let (args, result) = (function.args(inst), function.first_result(inst));
    let shape = |value| function.ty(value).shape();
    // A conversion at run time may flush a subnormal number, or change a NaN.
    let is_exact = |value| match constant_lanes(module, function, value) {
        Some((Scalar::F16, mut lanes)) => {
            lanes.all(|bits| bits & 0x3ff == 0 || !matches!(bits >> 10 & 0x1f, 0 | 0x1f))
        }
        Some(_) => true,
        None => function.as_const(value).is_none(),
    };
    match (function.op(inst), args.last().and_then(|&last| shape(last)), result.and_then(shape)) {
        // Some validators take the cast of two words to such a pointer for arithmetic.
        (Op::DeviceLoad(_) | Op::DeviceStore(_), ..) if function.ty(args[0]) != Type::U64 => false,
        (Op::Load | Op::DeviceLoad(_) | Op::RoundToF16, _, Some(_)) => true,
        (Op::Store | Op::DeviceStore(_), Some(_), _) => is_exact(args[1]),
        (Op::Convert, Some((from, _)), Some((to, _))) => {
            (from.is_int() && to.is_int() || from.is_float() && to.is_float()) && is_exact(args[0])
        }
        (Op::Bitcast, Some((from, _)), Some((to, _))) => {
            from.is_int() && to.is_int() && from.size() == to.size()
        }
        _ => false,
    }
}

impl Writer<'_> {
    /// Asks for the capability that lets a space hold a scalar: the first for 8 bits, or the second.
    pub fn require_storage(&mut self, scalar: Scalar, [bytes, halves]: [Capability; 2]) {
        if kind(scalar) != 0 {
            self.require(if scalar.size() == 1 { bytes } else { halves });
        }
    }

    /// Integers that are only stored, as those of the other sign.
    pub fn change_sign(&mut self, value: Typed, to: Type) -> Id {
        let ty = like(to, Scalar::U32);
        let id = self.op(Spv::UConvert, ty, &[value.id]);
        self.convert(Typed { id, ty }, to)
    }
}

impl FunctionWriter<'_, '_> {
    /// A constant of a type that is only stored, made anew for each use.
    pub fn stored_constant(&mut self, value: Value) -> Option<Id> {
        let (narrow, ty) = (self.w.narrow, self.f.ty(value));
        if !narrow.is_only_stored(shape(ty).0) {
            return None;
        }
        let (scalar, lanes) = constant_lanes(self.w.module, self.f, value)?;
        let wide = if scalar.is_float() { Scalar::F32 } else { Scalar::U32 };
        let widened =
            |bits| if scalar.is_float() { wide.float_bits(scalar.float_value(bits)) } else { bits };
        let lanes: Words =
            lanes.map(|bits| self.w.bits(Type::scalar(wide), widened(bits))).collect();
        let id =
            if let [only] = lanes[..] { only } else { self.w.composite(like(ty, wide), &lanes) };
        Some(self.w.convert(Typed { id, ty: like(ty, wide) }, ty))
    }
}
