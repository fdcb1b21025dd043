//! Typing of stencil operations.

use super::{Site, Typed, Wanted, none, one, require};
use crate::{Access, Op, Type};

pub fn index(site: &Site<'_>) -> Typed {
    site.exactly::<0>().and(one(Type::I64))
}

pub fn temporary(site: &Site<'_>) -> Typed {
    let ([], ty) = (site.exactly()?, site.declared()?);
    let field = site.types.as_field(ty);
    let fits =
        field.is_some_and(|field| field.access == Access::ReadWrite && !field.data.contains(&0));
    require(fits, "the type of a read-write field with known data dimensions").and(one(ty))
}

pub fn field_access(site: &Site<'_>) -> Typed {
    const INDICES: Wanted = "an i64 index for each axis and data dimension of its field";
    let field = site.args.first().and_then(|&ty| site.types.as_field(ty)).ok_or("a field first")?;
    let element = Type::scalar(field.element);
    let count = field.axes.count() + field.data.len();
    let (indices, rest) = site.args[1..].split_at_checked(count).ok_or(INDICES)?;
    require(indices.iter().all(|&ty| ty == Type::I64), INDICES)?;
    if let Op::FieldLoad(absolute) | Op::FieldStore(absolute) = site.op {
        let known = absolute.iter().all(|axis| field.axes.contains(axis));
        require(known, "a field that has the absolute axes")?;
    }
    if let Op::FieldLoad(_) = site.op {
        require(field.access.can_read(), "a field that may be read")?;
        return require(rest.is_empty(), INDICES).and(one(element));
    }
    require(field.access.can_write(), "a field that may be written")?;
    require(rest == [element], "a value of the field's type after the indices").and(none())
}
