//! What each type and constant becomes.

use ir_core::{
    ArrayLen, ArrayType, Bounds, Const, ConstData, Diagnostic, Module, OrInternal, Scalar, Type,
    TypeData, Types,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::place::Step;
use super::refusal;

/// The most bytes that a constant array of records is spelled out to.
const LARGEST_CONSTANT: u32 = 1 << 24;

pub(super) struct Erasure {
    /// What an erased array is made of: `u8` or `u32`.
    pub unit: Scalar,
    /// The arrays of records, and of such arrays.
    arrays: FxHashSet<Type>,
    /// Those, and all that holds or points to one.
    replaced: FxHashMap<Type, Type>,
}

impl Erasure {
    /// The new types, or `None` if the module has no array of records.
    pub fn plan(module: &mut Module, words: bool) -> Result<Option<Self>, Diagnostic> {
        let is_record = |types: &Types, ty| types.as_struct(ty).is_some_and(|data| data.record);
        if !module.types.iter().any(|ty| is_record(&module.types, ty)) {
            return Ok(None);
        }
        let unit = if words { Scalar::U32 } else { Scalar::U8 };
        let mut erasure =
            Self { unit, arrays: FxHashSet::default(), replaced: FxHashMap::default() };
        let mut grown = FxHashSet::default();
        for ty in module.used_types() {
            let types = &mut module.types;
            let data = match types[ty].clone() {
                TypeData::Array(array)
                    if is_record(types, array.element) || erasure.is_erased(array.element) =>
                {
                    erasure.arrays.insert(ty);
                    erasure.flat(types, ty, array)?
                }
                data if types.children(ty).any(|child| erasure.changes(child)) => {
                    erasure.around(types, data)?
                }
                _ => continue,
            };
            let new = types.intern(data)?;
            erasure.replaced.insert(ty, new);
            let has_grown = types.size(new) != types.size(ty)
                || types.children(ty).any(|part| grown.contains(&part));
            grown.extend((has_grown && !erasure.is_erased(ty)).then_some(ty));
        }
        if let Some(ty) = shared_with_host(module).find(|ty| grown.contains(ty)) {
            return Err(refusal(format!(
                "{} holds an array of records that ends within a word",
                module.types.display(ty)
            )));
        }
        if !erasure.arrays.is_empty() && module.bounds != Bounds::Unchecked {
            let message = format!(
                "records cannot be erased under `bounds {}`, as their indices go",
                module.bounds
            );
            return Err(
                refusal(message).with_help("apply the bounds policy first, as the pipelines do")
            );
        }
        Ok((!erasure.arrays.is_empty()).then_some(erasure))
    }

    fn flat(&self, types: &Types, ty: Type, array: ArrayType) -> Result<TypeData, Diagnostic> {
        let stride = self.unit.size();
        let len = match array.len {
            _ if types.has_atomic(ty) => {
                return Err(refusal(format!("{} holds an atomic", types.display(ty))));
            }
            ArrayLen::Fixed(_) => ArrayLen::Fixed(types.size(ty).div_ceil(stride)),
            ArrayLen::Runtime => ArrayLen::Runtime,
            ArrayLen::Override(_) => {
                return Err(refusal(format!("the length of {} is an override", types.display(ty))));
            }
        };
        Ok(TypeData::Array(ArrayType { element: Type::scalar(self.unit), len, stride }))
    }

    /// A type with its parts replaced.
    fn around(&self, types: &Types, mut data: TypeData) -> Result<TypeData, Diagnostic> {
        match &mut data {
            TypeData::Array(ArrayType { element: inner, .. })
            | TypeData::BindingArray(inner, _) => *inner = self.ty(*inner),
            TypeData::Pointer(pointer) => pointer.pointee = self.ty(pointer.pointee),
            TypeData::Struct(structure) => {
                // Whole words may take more room. A record then grows: arrays of it are gone, so
                // that only values have this layout.
                let mut growth = 0;
                for member in &mut structure.members {
                    let (old, new) = (member.ty, self.ty(member.ty));
                    let is_off_word = old != new && !member.offset.is_multiple_of(self.unit.size());
                    if is_off_word && !structure.record {
                        let (shown, offset) = (types.display(old), member.offset);
                        return Err(refusal(format!(
                            "{shown} starts within a word, at byte {offset} of its struct"
                        )));
                    }
                    (member.ty, member.offset) = (new, member.offset.saturating_add(growth));
                    if structure.record && types.is_sized(old) {
                        growth = growth.saturating_add(types.size(new) - types.size(old));
                    }
                }
                structure.size = structure.size.saturating_add(growth);
            }
            _ => {}
        }
        Ok(data)
    }

    pub fn uses_words(&self) -> bool {
        self.unit == Scalar::U32
    }

    pub fn is_erased(&self, ty: Type) -> bool {
        self.arrays.contains(&ty)
    }

    pub fn changes(&self, ty: Type) -> bool {
        self.replaced.contains_key(&ty)
    }

    pub fn ty(&self, ty: Type) -> Type {
        self.replaced.get(&ty).copied().unwrap_or(ty)
    }

    pub fn constant(&self, module: &mut Module, constant: Const) -> Result<Const, Diagnostic> {
        let old = module.consts.ty(constant);
        let new = self.ty(old);
        let parts = match module.consts[constant].clone() {
            _ if old == new => return Ok(constant),
            ConstData::Undef => return Ok(module.consts.undef(new)),
            ConstData::Composite(_) if self.is_erased(old) => self.units(module, constant)?,
            ConstData::Composite(parts) => {
                parts.iter().map(|&part| self.constant(module, part)).collect::<Result<_, _>>()?
            }
            _ => return Ok(module.consts.zero(new)),
        };
        module.consts.composite(&module.types, new, &parts)
    }

    fn units(&self, module: &mut Module, constant: Const) -> Result<Vec<Const>, Diagnostic> {
        let size = module.types.size(self.ty(module.consts.ty(constant)));
        if size > LARGEST_CONSTANT {
            return Err(refusal(format!(
                "a constant array of records takes {size} bytes; the limit is {LARGEST_CONSTANT}"
            )));
        }
        let mut bytes = vec![0; size as usize];
        write_bytes(module, constant, &mut bytes, None)?;
        let bits =
            |unit: &[u8]| unit.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Ok(bytes
            .chunks(self.unit.size() as usize)
            .map(|unit| module.consts.scalar(self.unit, bits(unit)))
            .collect())
    }
}

/// The types of the buffers and pointers that the host gives.
fn shared_with_host(module: &Module) -> impl Iterator<Item = Type> {
    let globals = module.globals.values().filter(|global| global.space.is_host_visible());
    let params = module.entry_points().flat_map(move |func| {
        module.funcs[func].params().iter().map(move |&param| module.funcs[func].ty(param))
    });
    globals.map(|global| global.ty).chain(params)
}

fn write_bytes(
    module: &Module,
    constant: Const,
    bytes: &mut [u8],
    lane_stride: Option<u32>,
) -> Result<(), Diagnostic> {
    let ty = module.consts.ty(constant);
    match &module.consts[constant] {
        ConstData::Scalar(bits) => {
            let size = module.types.size(ty) as usize;
            bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        ConstData::Composite(parts) => {
            for (index, &part) in (0..).zip(parts) {
                let step =
                    Step::into(&module.types, ty, index, lane_stride).or_internal("a part")?;
                write_bytes(
                    module,
                    part,
                    &mut bytes[step.offset(index) as usize..],
                    step.lane_stride,
                )?;
            }
        }
        _ => {}
    }
    Ok(())
}
