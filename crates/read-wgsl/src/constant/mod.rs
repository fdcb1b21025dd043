//! The values of const-expressions.
//!
//! They live apart from the module's constants, which get only those that instructions use.

mod float;
mod integer;
mod operations;
mod packing;

use ir_core::{Const, Diagnostic, Module, Name, Scalar, Type, Types};
pub use operations::check_operands;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ty::{Element, Ty};

/// What is wrong with a const-expression.
pub type Evaluated<T> = Result<T, String>;

/// The bits of a scalar. For any other type, 0 if it is zero throughout, and otherwise one more
/// than the place of its parts in the [`Pool`]. Only its type tells which.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant(pub u64);

impl Constant {
    pub const ZERO: Self = Self(0);
}

/// The bits of each scalar in a scalar, vector or matrix, column by column.
pub type Scalars = SmallVec<[u64; 16]>;

#[derive(Default)]
pub struct Pool {
    /// Whether a float just past the largest of a type is an error, and not rounded to it.
    strict: bool,
    parts: Vec<Constant>,
    /// Arrays share their parts and are used many times, so each is gone through only once.
    converted: FxHashMap<(Constant, Type), Constant>,
    interned: FxHashMap<Constant, Const>,
    names: FxHashMap<Constant, Name>,
    /// Of the recursion.
    depth: u32,
}

impl Pool {
    pub fn new(strict: bool) -> Self {
        Self { strict, ..Self::default() }
    }

    fn deeper<T>(&mut self, level: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = crate::limits::descend(self.depth, || level(self));
        self.depth -= 1;
        result
    }

    pub fn composite(&mut self, parts: impl IntoIterator<Item = Constant>) -> Constant {
        let first = self.parts.len();
        self.parts.extend(parts);
        Constant(first as u64 + 1)
    }

    /// A vector of these lanes, or the scalar if there is one.
    pub fn vector(&mut self, lanes: &[u64]) -> Constant {
        match *lanes {
            [scalar] => Constant(scalar),
            _ => self.composite(lanes.iter().copied().map(Constant)),
        }
    }

    pub fn part(&self, whole: Constant, index: u32) -> Constant {
        match whole {
            Constant::ZERO => whole,
            Constant(place) => self.parts[place as usize - 1 + index as usize],
        }
    }

    pub fn scalars(&self, types: &Types, ty: Type, value: Constant) -> Scalars {
        match (ty.shape(), types.as_matrix(ty)) {
            (Some((_, lanes @ 2..)), _) => {
                (0..lanes).map(|lane| self.part(value, lane).0).collect()
            }
            (_, Some(matrix)) => (0..matrix.columns)
                .flat_map(|column| self.scalars(types, matrix.column(), self.part(value, column)))
                .collect(),
            _ => smallvec::smallvec![value.0],
        }
    }

    /// The scalar, vector or matrix that holds these scalars.
    pub fn assemble(&mut self, types: &Types, ty: Type, scalars: &[u64]) -> Constant {
        let Some(matrix) = types.as_matrix(ty) else { return self.vector(scalars) };
        let columns = scalars.chunks(matrix.rows as usize).map(|column| self.vector(column));
        let columns: SmallVec<[Constant; 4]> = columns.collect();
        self.composite(columns)
    }

    /// Gives a composite the name that it will have in the module.
    pub fn name(&mut self, value: Constant, name: Name) {
        self.names.entry(value).or_insert(name);
    }

    /// The value as a type of the same shape.
    pub fn convert(
        &mut self,
        types: &Types,
        value: Constant,
        from: Ty,
        to: Ty,
    ) -> Evaluated<Constant> {
        if value == Constant::ZERO {
            return Ok(value);
        }
        if let Some(((source, lanes), (target, _))) = from.shape().zip(to.shape()) {
            if lanes == 1 {
                return convert_scalar(value.0, source, target, self.strict).map(Constant);
            }
            let mut converted = [0; 4];
            for lane in 0..lanes {
                let bits = self.part(value, lane).0;
                converted[lane as usize] = convert_scalar(bits, source, target, self.strict)?;
            }
            return Ok(self.vector(&converted[..lanes as usize]));
        }
        if let Some(&known) = self.converted.get(&(value, to.ir)) {
            return Ok(known);
        }
        let mut parts = Vec::new();
        for (index, (source, target)) in
            (0..).zip(part_types(types, from.ir).zip(part_types(types, to.ir)))
        {
            let part = self.part(value, index);
            parts.push(
                self.deeper(|this| this.convert(types, part, from.with(source), to.with(target)))?,
            );
        }
        let converted = self.composite(parts);
        self.converted.insert((value, to.ir), converted);
        if let Some(name) = self.names.get(&value).cloned() {
            self.name(converted, name);
        }
        Ok(converted)
    }

    /// The value of a concrete type as a constant of the module.
    pub fn intern(
        &mut self,
        module: &mut Module,
        ty: Type,
        value: Constant,
    ) -> Result<Const, Diagnostic> {
        if let Some(scalar) = ty.as_scalar() {
            return Ok(module.consts.scalar(scalar, value.0));
        }
        if value == Constant::ZERO {
            return Ok(module.consts.zero(ty));
        }
        if let Some(&known) = self.interned.get(&value) {
            return Ok(known);
        }
        let mut parts = SmallVec::<[Const; 4]>::new();
        let part_types: SmallVec<[Type; 4]> = part_types(&module.types, ty).collect();
        for (index, part_type) in (0..).zip(part_types) {
            let part = self.part(value, index);
            parts.push(self.deeper(|this| this.intern(module, part_type, part))?);
        }
        let interned = module.consts.composite(&module.types, ty, &parts)?;
        if let Some(name) = self.names.get(&value) {
            module.consts.set_name(interned, name.clone());
        }
        self.interned.insert(value, interned);
        Ok(interned)
    }
}

fn part_types(types: &Types, ty: Type) -> impl Iterator<Item = Type> {
    (0..types.part_count(ty).unwrap_or(0)).filter_map(move |index| types.part(ty, index))
}

/// The bits of the nearest float, if the value is in range.
pub fn narrow_float(value: f64, scalar: Scalar, strict: bool) -> Option<u64> {
    let bits = scalar.float_bits(value);
    let largest = || scalar.float_value(scalar.float_bits(f64::INFINITY) - 1);
    (scalar.float_value(bits).is_finite() && (!strict || value.abs() <= largest())).then_some(bits)
}

fn convert_scalar(bits: u64, from: Element, to: Element, strict: bool) -> Evaluated<u64> {
    let (source, target) = (from.scalar, to.scalar);
    let converted = match (source.is_float(), target.is_float()) {
        (true, true) => narrow_float(source.float_value(bits), target, strict),
        (true, _) if target == Scalar::Bool => Some(u64::from(source.float_value(bits) != 0.0)),
        (true, false) => Some(truncate(source.float_value(bits), source, target)),
        (false, _) if target == Scalar::Bool => Some(u64::from(bits != 0)),
        (false, _) if target == Scalar::F32 => Some(f32_of_int(source.int_value(bits))),
        (false, true) => narrow_float(source.int_value(bits) as f64, target, strict),
        (false, false) => {
            let value = source.int_value(bits);
            let wrapped = value as u64 & target.mask();
            (!from.is_abstract || target.int_value(wrapped) == value).then_some(wrapped)
        }
    };
    converted.ok_or_else(|| format!("{} cannot be represented as `{to}`", show(source, bits)))
}

fn f32_of_int(value: i128) -> u64 {
    i64::try_from(value).map_or_else(|_| value as u64 as f32, |value| value as f32).to_bits().into()
}

/// Rounds toward zero, stopping at the outermost integers that both types hold exactly.
fn truncate(value: f64, float: Scalar, int: Scalar) -> u64 {
    let past = 1i128 << (int.bits() - u32::from(int.is_signed()));
    let highest = float.float_value(float.float_bits(past as f64) - 1);
    let lowest = if int.is_signed() { -past as f64 } else { 0.0 };
    value.clamp(lowest, highest) as i128 as u64 & int.mask()
}

fn show(scalar: Scalar, bits: u64) -> String {
    match scalar {
        Scalar::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        _ if scalar.is_float() => format!("{:?}", scalar.float_value(bits)),
        _ => scalar.int_value(bits).to_string(),
    }
}
