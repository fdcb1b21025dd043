//! Finds the `@size` attributes that make WGSL's layout rules give a module's offsets.
//!
//! `@align` is never written. It would raise the alignment of the whole struct, which naga
//! overlooks and browsers do not, so the same text would mean two layouts.

use ir_core::{EntitySet, SecondaryMap, StructType, Type, TypeData, Types};
use rustc_hash::FxHashMap;

use super::{Result, Writer};

/// The size to state for a member of a struct.
pub(super) type MemberSizes = FxHashMap<(Type, usize), u32>;

/// These types and all within them, parts before wholes.
pub(super) fn with_parts(types: &Types, roots: impl Iterator<Item = Type>) -> Vec<Type> {
    let mut seen = EntitySet::new();
    let mut found: Vec<Type> = roots.filter(|&ty| seen.insert(ty)).collect();
    let mut next = 0;
    while let Some(&ty) = found.get(next) {
        found.extend(types.children(ty).filter(|&part| seen.insert(part)));
        next += 1;
    }
    found.sort_unstable();
    found
}

impl Writer<'_> {
    /// The sizes for every struct that lies in a buffer. Elsewhere a layout cannot be observed.
    pub(super) fn member_sizes(&mut self) -> Result<MemberSizes> {
        let types = &self.module.types;
        let (mut sizes, mut aligns) = (MemberSizes::default(), SecondaryMap::<Type, u32>::new());
        let buffers = || self.module.globals.values().filter(|it| it.space.is_host_visible());
        for ty in with_parts(types, buffers().map(|buffer| buffer.ty)) {
            let of_parts = types.children(ty).map(|part| aligns[part]).max();
            aligns[ty] = of_parts.unwrap_or(types.align(ty));
            let is_predeclared = self.structs[ty].as_ref().is_some_and(|it| it.is_predeclared);
            let fault =
                match &types[ty] {
                    TypeData::Scalar(_) | TypeData::Vector(..) if types.has_bool(ty) => {
                        Some("a `bool` in a buffer".to_owned())
                    }
                    TypeData::Matrix(matrix) if !matrix.is_natural() => {
                        Some(format!("the layout of {}", types.display(ty)))
                    }
                    TypeData::Array(array) => {
                        let natural = types.size(array.element).next_multiple_of(aligns[ty]);
                        let stride = array.stride;
                        (stride != natural).then(|| {
                            format!(
                                "an array stride of {stride} for elements that take {natural} bytes"
                            )
                        })
                    }
                    TypeData::Struct(data) => (0..data.members.len()).find_map(|index| {
                        match stated_size(types, &aligns, (ty, data), index) {
                            Ok(Some(_)) if is_predeclared => {
                                Some("a ray in another layout".to_owned())
                            }
                            Ok(size) => {
                                size.and_then(|size| sizes.insert((ty, index), size)).and(None)
                            }
                            Err(fault) => Some(fault),
                        }
                    }),
                    _ => None,
                };
            if let Some(fault) = fault {
                let holds = |it: &&ir_core::GlobalData| {
                    with_parts(types, [it.ty].into_iter()).contains(&ty)
                };
                self.span = buffers().find(holds).map_or(self.span, |buffer| buffer.span);
                return Err(self.unsayable(fault));
            }
        }
        Ok(sizes)
    }
}

/// The `@size` that puts whatever follows member `index` in its place, if one is needed.
fn stated_size(
    types: &Types,
    aligns: &SecondaryMap<Type, u32>,
    (ty, data): (Type, &StructType),
    index: usize,
) -> std::result::Result<Option<u32>, String> {
    let member = &data.members[index];
    let name = member.name.as_deref().unwrap_or("unnamed");
    if index == 0 && member.offset != 0 {
        return Err(format!("a first member (`{name}`) at offset {}", member.offset));
    }
    if !types.is_sized(member.ty) {
        return Ok(None);
    }
    let (next, alignment) = match data.members.get(index + 1) {
        Some(next) => (next.offset, aligns[next.ty]),
        None => (data.size, aligns[ty]),
    };
    if !next.is_multiple_of(alignment) {
        return Err(format!(
            "offset {next} after member `{name}`, where it needs a multiple of {alignment}"
        ));
    }
    let end = member.offset + types.size(member.ty);
    Ok((end.next_multiple_of(alignment) != next).then(|| next - member.offset))
}
