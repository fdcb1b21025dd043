//! Typing of aggregates, pointers and calls.

use super::{
    INT, Inferred, NUMBER, Results, Site, Typed, Wanted, has_lanes, none, one, require, shape,
};
use crate::{Access, ArrayLen, Major, Op, PointerType, Scalar, Space, Type, TypeData, ValueDef};

impl Site<'_> {
    pub(super) fn pointer(&self, ty: Type) -> Result<PointerType, Wanted> {
        self.types.as_pointer(ty).ok_or("a pointer")
    }

    fn readable(&self, ty: Type) -> Result<Type, Wanted> {
        let pointer = self.pointer(ty)?;
        require(pointer.access.can_read(), "a pointer that may be read").map(|()| pointer.pointee)
    }

    fn writable(&self, ty: Type) -> Result<Type, Wanted> {
        let pointer = self.pointer(ty)?;
        require(pointer.access.can_write(), "a pointer that may be written")
            .map(|()| pointer.pointee)
    }

    fn is_runtime_array(&self, ty: Type) -> bool {
        self.types.as_array(ty).is_some_and(|array| array.len == ArrayLen::Runtime)
    }

    fn byte_access(&self, bytes: Type, offset: Type, value: Type) -> Result<(), Wanted> {
        let is_bytes =
            self.types.as_array(bytes).is_some_and(|a| a.element == Type::U8 && a.stride == 1);
        let fits = is_bytes && offset == Type::I64 && value.shape().is_some();
        require(fits, "a pointer to an array<u8> and an i64 offset, for a scalar or vector")
    }
}

pub fn call(site: &Site<'_>) -> Typed {
    let callee = if let Op::Call(func) = site.op { site.module.funcs.get(func) } else { None };
    let callee = callee.ok_or("a function of this module")?;
    let params = callee.params().iter().map(|&param| callee.ty(param));
    require(params.eq(site.args.iter().copied()), "the types of its callee's parameters")?;
    callee.result.map_or(none(), one)
}

pub fn call_external(site: &Site<'_>) -> Typed {
    const CALLEE: Wanted = "an external function of this module";
    let Op::CallExternal(external, effects) = site.op else { return Err(CALLEE) };
    let callee = site.module.externals.get(external).ok_or(CALLEE)?;
    require(callee.effects == effects, "the effects that its callee declares")?;
    require(callee.params == site.args, "the types of its callee's parameters")?;
    callee.result.map_or(none(), one)
}

pub fn construct(site: &Site<'_>) -> Typed {
    let ty = site.declared()?;
    let fits = match site.types[ty] {
        TypeData::Vector(scalar, lanes) => {
            let lanes_of =
                |arg: &Type| arg.shape().filter(|s| s.0 == scalar).map(|s| u64::from(s.1));
            let total = site.args.iter().map(lanes_of).sum::<Option<u64>>();
            total == Some(lanes.into()) || total == Some(1)
        }
        _ => {
            site.types.is_constructible(ty)
                && site.types.part_count(ty) == u32::try_from(site.args.len()).ok()
                && (0..).zip(site.args).all(|(index, &arg)| site.types.part(ty, index) == Some(arg))
        }
    };
    require(fits, "the parts of its result").and(one(ty))
}

pub fn access(site: &Site<'_>) -> Typed {
    require(site.args.len() >= 2, "a base and at least one index")?;
    let pointer = site.types.as_pointer(site.args[0]);
    let mut ty = pointer.map_or(site.args[0], |pointer| pointer.pointee);
    let mut at_strided_column = false;
    for &index in &site.values[1..] {
        require(has_lanes(site.function.ty(index), INT, 1), "integer indices")?;
        at_strided_column = site.types.as_matrix(ty).is_some_and(|m| m.major == Major::Row);
        ty = if site.types.as_struct(ty).is_some() {
            let member = site.function.as_int(&site.module.consts, index);
            let member = member.and_then(|member| u32::try_from(member).ok());
            member.and_then(|m| site.types.part(ty, m)).ok_or("the constant number of a member")?
        } else {
            site.types.part(ty, 0).ok_or("no more indices than its base has levels")?
        };
    }
    let Some(pointer) = pointer else { return one(ty) };
    require(!at_strided_column, "no pointer to a column of a row-major matrix")?;
    Ok(Results([Some(Inferred::Pointer(PointerType { pointee: ty, ..pointer })), None]))
}

pub fn swizzle(site: &Site<'_>) -> Typed {
    match (site.op, site.exactly()?.map(Type::shape)) {
        (Op::Swizzle(picked), [Some((scalar, lanes @ 2..))])
            if picked.lanes().iter().all(|&lane| u32::from(lane) < lanes) =>
        {
            one(Type::vector(scalar, picked.lanes().len() as u32))
        }
        _ => Err("a vector that has those lanes"),
    }
}

pub fn var(site: &Site<'_>) -> Typed {
    const WANTED: Wanted = "at most a first value, for a function pointer to a constructible type";
    let ty = site.declared()?;
    let PointerType { pointee, space, access } = site.types.as_pointer(ty).ok_or(WANTED)?;
    let is_opaque = matches!(site.types[pointee], TypeData::RayQuery { .. })
        || site.types.override_length(pointee).is_some() && !site.types.has_atomic(pointee);
    let holds = site.types.is_constructible(pointee)
        && (site.args.is_empty() || site.args == [pointee])
        || is_opaque && site.args.is_empty();
    require(holds && space == Space::Function && access == Access::ReadWrite, WANTED).and(one(ty))
}

pub fn load(site: &Site<'_>) -> Typed {
    let [pointer] = site.exactly()?;
    let ty = site.readable(pointer)?;
    require(site.types.is_constructible(ty), "a pointer to a constructible type").and(one(ty))
}

pub fn store(site: &Site<'_>) -> Typed {
    let [pointer, value] = site.exactly()?;
    let fits = site.writable(pointer)? == value && site.types.is_constructible(value);
    require(fits, "a pointer and a value of the type that it points to").and(none())
}

pub fn array_length(site: &Site<'_>) -> Typed {
    let [pointer] = site.exactly()?;
    let fits = site.is_runtime_array(site.pointer(pointer)?.pointee);
    require(fits, "a pointer to a runtime-sized array").and(one(Type::U32))
}

pub fn load_at(site: &Site<'_>) -> Typed {
    let ([pointer, offset], ty) = (site.exactly()?, site.declared()?);
    site.byte_access(site.readable(pointer)?, offset, ty).and(one(ty))
}

pub fn store_at(site: &Site<'_>) -> Typed {
    let [pointer, offset, value] = site.exactly()?;
    site.byte_access(site.writable(pointer)?, offset, value).and(none())
}

fn device_access(address: Type, value: Type) -> Result<(), Wanted> {
    let is_address = address == Type::U64 || address == Type::vector(Scalar::U32, 2);
    require(is_address && shape(value, NUMBER).is_ok(), "a u64 or vec2<u32> address, for numbers")
}

pub fn device_load(site: &Site<'_>) -> Typed {
    let ([address], ty) = (site.exactly()?, site.declared()?);
    device_access(address, ty).and(one(ty))
}

pub fn device_store(site: &Site<'_>) -> Typed {
    let [address, value] = site.exactly()?;
    device_access(address, value).and(none())
}

pub fn scratch(site: &Site<'_>) -> Typed {
    let ty = site.declared()?;
    let fits = site.types.as_pointer(ty).is_some_and(|pointer| {
        (pointer.space, pointer.access) == (Space::Storage, Access::ReadWrite)
            && site.is_runtime_array(pointer.pointee)
    });
    let wanted = "an i64 count, for a storage pointer to a runtime-sized array";
    require(fits && site.args == [Type::I64], wanted).and(one(ty))
}

pub fn prefetch(site: &Site<'_>) -> Typed {
    let [array, index, count] = site.exactly()?;
    let fits =
        site.is_runtime_array(site.pointer(array)?.pointee) && [index, count] == [Type::I64; 2];
    require(fits, "a pointer to a runtime-sized array, an i64 index and an i64 count").and(none())
}

pub fn to_cache_line(site: &Site<'_>) -> Typed {
    let [array, index] = site.exactly()?;
    let fits = site.is_runtime_array(site.pointer(array)?.pointee) && index == Type::I64;
    require(fits, "a pointer to a runtime-sized array and an i64 index").and(one(Type::I64))
}

pub fn stream(site: &Site<'_>) -> Typed {
    let [array, index, source, count, is_cold] = site.exactly()?;
    let ty = site.writable(array)?;
    let holds_scalars = site.types.as_array(ty).is_some_and(|a| a.element.as_scalar().is_some());
    let fits = holds_scalars
        && site.is_runtime_array(ty)
        && !site.types.has_padding(ty)
        && site.readable(source)? == ty
        && [index, count, is_cold] == [Type::I64, Type::I64, Type::BOOL];
    let wanted =
        "a runtime-sized array of scalars, an i64 index, a like array, an i64 count and a bool";
    require(fits, wanted).and(none())
}

pub fn copy_transposed(site: &Site<'_>) -> Typed {
    let [array, index, pitch, source, numbers @ ..] = site.exactly::<8>()?;
    let ty = site.writable(array)?;
    let element = site.types.as_array(ty).and_then(|it| it.element.as_scalar());
    let fits = element.is_some_and(|it| it.size() >= 4)
        && site.is_runtime_array(ty)
        && !site.types.has_padding(ty)
        && site.readable(source)? == ty
        && [index, pitch].iter().chain(&numbers).all(|&it| it == Type::I64);
    let wanted = "two like runtime-sized arrays of 32- or 64-bit numbers, each with an i64 index \
        and pitch, and two i64 counts";
    require(fits, wanted).and(none())
}

pub fn keep(site: &Site<'_>) -> Typed {
    site.exactly::<1>()?;
    let def = site.function.def(site.function.resolve(site.values[0]));
    require(matches!(def, ValueDef::Global(_) | ValueDef::Override(_)), "a global or an override")?;
    none()
}
