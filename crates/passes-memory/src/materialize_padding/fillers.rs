//! Filler members that every rule set places alike.
//!
//! Vectors would raise the struct's alignment, and arrays have another stride in a uniform buffer.
//! So fillers are scalars, and for a long gap structs of scalars, which keeps them few.

use std::ops::Range;

use ir_core::{Diagnostic, LayoutRules, Member, Scalar, StructType, Type, Types};

/// Gaps shorter than this are filled with plain scalars.
const SMALLEST_BLOCK: u32 = 32;

/// Members that cover a gap exactly, none aligned to more than `align`.
pub fn fill(
    types: &mut Types,
    gap: Range<u32>,
    align: u32,
    two_bytes: Scalar,
) -> Result<Vec<Member>, Diagnostic> {
    let mut members = Vec::new();
    let mut at = gap.start;
    while at < gap.end {
        let left = gap.end - at;
        let fits =
            |scalar: &Scalar| scalar.size() <= align.min(left) && at.is_multiple_of(scalar.size());
        let unit = [Scalar::U32, two_bytes].into_iter().find(fits).unwrap_or(Scalar::U8);
        let ty = match left >= SMALLEST_BLOCK && at.is_multiple_of(16) {
            true => block(types, unit, 1 << left.ilog2())?,
            false => Type::scalar(unit),
        };
        members.push(filler(at, ty));
        at += types.size(ty);
    }
    Ok(members)
}

fn filler(offset: u32, ty: Type) -> Member {
    let mut member = Member::new(&format!("pad_{offset}"), ty).at(offset);
    member.filler = true;
    member
}

/// A struct of `size` bytes, a power of two, that holds nothing but fillers.
fn block(types: &mut Types, unit: Scalar, size: u32) -> Result<Type, Diagnostic> {
    let part =
        if size == SMALLEST_BLOCK { Type::scalar(unit) } else { block(types, unit, size / 2)? };
    let members = (0..size).step_by(types.size(part) as usize).map(|offset| filler(offset, part));
    LayoutRules::Wgsl
        .structure(types, StructType::new(&format!("padding_{size}"), members.collect()))
}
