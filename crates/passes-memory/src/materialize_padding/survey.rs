//! Which buffers hold each type, and which structs had better grow.

use ir_core::{EntitySet, Gaps, Module, Scalar, Space, Target, Type, TypeData, Types};

pub struct Survey {
    uniform: EntitySet<Type>,
    storage: EntitySet<Type>,
    /// Structs that take the padding after them, up to a multiple of 16 bytes, for their own.
    grown: EntitySet<Type>,
    has_f16: bool,
}

impl Survey {
    pub fn of(module: &Module, target: Target) -> Self {
        let [uniform, storage, grown] = std::array::from_fn(|_| EntitySet::new());
        let mut survey = Self { uniform, storage, grown, has_f16: false };
        let (types, mut cramped, mut before_gap) =
            (&module.types, EntitySet::new(), EntitySet::new());
        for global in module.globals.values().filter(|global| global.space.is_host_visible()) {
            let holders = if global.space == Space::Uniform {
                &mut survey.uniform
            } else {
                &mut survey.storage
            };
            holders.insert(global.ty);
            cramped.insert(global.ty);
        }
        let may_grow = target.capabilities().gaps == Gaps::Fillers;
        // Wholes come before their parts, so all is known of a type when it is reached.
        for ty in types.iter().collect::<Vec<_>>().into_iter().rev() {
            if !survey.is_host_visible(ty) {
                continue;
            }
            for holders in [&mut survey.uniform, &mut survey.storage] {
                if holders.contains(ty) {
                    holders.extend(types.children(ty));
                }
            }
            survey.has_f16 |= scalar_of(&types[ty]) == Some(Scalar::F16);
            let Some(data) = types.as_struct(ty) else {
                cramped.extend(types.children(ty));
                continue;
            };
            if may_grow && survey.is_uniform(ty) && before_gap.contains(ty) && !cramped.contains(ty)
            {
                survey.grown.insert(ty);
            }
            let limits =
                data.members.iter().skip(1).map(|next| next.offset).chain([survey.size(types, ty)]);
            let align = types.children(ty).map(|member| types.align(member)).max().unwrap_or(1);
            for (member, limit) in data.members.iter().zip(limits) {
                // Padding that only rounds the size up takes no filler, and may lie past the buffer.
                let rounding = if limit == data.size { align } else { 1 };
                if limit - member.offset - types.size(member.ty) >= rounding {
                    before_gap.insert(member.ty);
                }
                if types
                    .size(member.ty)
                    .checked_next_multiple_of(16)
                    .is_none_or(|size| limit - member.offset < size)
                {
                    cramped.insert(member.ty);
                }
            }
        }
        survey
    }

    pub fn is_uniform(&self, ty: Type) -> bool {
        self.uniform.contains(ty)
    }

    pub fn is_storage(&self, ty: Type) -> bool {
        self.storage.contains(ty)
    }

    pub fn is_host_visible(&self, ty: Type) -> bool {
        self.is_uniform(ty) || self.is_storage(ty)
    }

    /// The size that a struct is to have. Uniform buffers round a struct up to 16 bytes and storage
    /// buffers do not, so a filler after one would land differently; a filler inside it does not.
    pub fn size(&self, types: &Types, ty: Type) -> u32 {
        types.size(ty).next_multiple_of(if self.grown.contains(ty) { 16 } else { 1 })
    }

    /// A type for two-byte gaps that needs no feature which the buffers do not need already.
    pub fn two_byte_scalar(&self) -> Scalar {
        if self.has_f16 { Scalar::F16 } else { Scalar::U16 }
    }
}

fn scalar_of(data: &TypeData) -> Option<Scalar> {
    match *data {
        TypeData::Scalar(scalar) | TypeData::Vector(scalar, _) => Some(scalar),
        TypeData::Matrix(matrix) => Some(matrix.scalar),
        _ => None,
    }
}
