//! Structs and their layout, the predeclared ones among them.

use ir_core::{ArrayLen, LayoutRules, Member, Op, Scalar, Span, StructType, Type, TypeData};
use rustc_hash::FxHashMap;

use super::Lowerer;
use super::directives::{allow_only, find};
use super::emit::placed;
use super::interface::{self, IoAttributes};
use crate::fault::{Result, invalid};
use crate::limits::exceeded;
use crate::syntax::ast::{AttributeKind as A, Field};
use crate::ty::{Element, Ty};

/// What WGSL knows of a struct and the IR does not.
pub struct StructInfo {
    /// It follows `@align`, where the IR's follows only the types of the members.
    align: u32,
    longest_array: u32,
    /// By member; empty if no member has any.
    pub io: Vec<IoAttributes>,
}

impl Lowerer<'_> {
    pub fn structure(&mut self, name: &str, fields: &[Field<'_>], span: Span) -> Result<Type> {
        let mut data = StructType::new(name, Vec::with_capacity(fields.len()));
        let mut info = StructInfo { align: 1, longest_array: 0, io: Vec::new() };
        let mut declared = FxHashMap::with_capacity_and_hasher(fields.len(), Default::default());
        let too_large = || exceeded(span, format!("`{name}` is larger than 4 GiB"));
        let mut end = 0u32;
        for (index, field) in fields.iter().enumerate() {
            let text = self.unit.text(field.name);
            if let Some(first) = declared.insert(field.name.symbol, field.name.span) {
                return Err(invalid(
                    field.name.span,
                    format!("`{name}` has two members named `{text}`"),
                )
                .note(first, "the first is here"));
            }
            let ty = self.member_type(field, index + 1 == fields.len())?;
            let (align, size) = self.member_layout(field, ty)?;
            let offset = end.checked_next_multiple_of(align).ok_or_else(too_large)?;
            end = offset.checked_add(size).ok_or_else(too_large)?;
            let mut member = Member::new("", ty).at(offset);
            member.name = Some(self.name(field.name.symbol));
            if field.attributes.iter().any(|it| !matches!(it.kind, A::Align | A::Size)) {
                info.io.resize(fields.len(), IoAttributes::default());
                info.io[index] = self.io_attributes(field.attributes, ty, field.name.span)?;
                member.io = info.io[index].io();
            }
            data.members.push(member);
            data.align = data.align.max(self.module.types.align(ty));
            info.align = info.align.max(align);
            info.longest_array = info.longest_array.max(self.longest_array(ty));
        }
        data.size = end.checked_next_multiple_of(info.align).ok_or_else(too_large)?;
        interface::check_members(&info.io, &data.members)?;
        let ty = self.intern(TypeData::Struct(data), span)?;
        self.members
            .extend((0..).zip(fields).map(|(index, field)| ((ty, field.name.symbol), index)));
        self.structs.insert(ty, info);
        Ok(ty)
    }

    fn member_type(&mut self, field: &Field<'_>, is_last: bool) -> Result<Type> {
        let allowed = [
            A::Align,
            A::Size,
            A::Builtin,
            A::Location,
            A::Interpolate,
            A::Invariant,
            A::BlendSrc,
            A::PerPrimitive,
        ];
        allow_only(field.attributes, &allowed, "a member")?;
        let (ty, span) = (self.ty(&field.ty)?, field.ty.span);
        let types = &self.module.types;
        if types.as_array(ty).is_some_and(|array| array.len == ArrayLen::Runtime) {
            ensure!(is_last, span, "only the last member can be an array with no length");
        } else {
            ensure!(
                types.is_sized(ty),
                span,
                "a member needs a fixed size, which `{}` lacks",
                self.show(ty)
            );
        }
        Ok(ty)
    }

    /// The alignment and the size of a member.
    fn member_layout(&mut self, field: &Field<'_>, ty: Type) -> Result<(u32, u32)> {
        let (mut align, mut size) = (self.align_of(ty), self.module.types.size(ty));
        // WGSL counts four bytes for a `bool`, which no buffer holds, and the IR one.
        let is_bool = ty.shape().is_some_and(|(scalar, _)| scalar == Scalar::Bool);
        let scale = if is_bool { 4 } else { 1 };
        if let Some(attribute) = find(field.attributes, A::Align) {
            let (least, span) = (align * scale, attribute.span);
            align = self.attribute_number(attribute)?;
            ensure!(
                align.is_power_of_two(),
                span,
                "an alignment is a power of two, and {align} is not"
            );
            ensure!(
                align >= least,
                span,
                "`{}` needs an alignment of at least {least}",
                self.show(ty)
            );
        }
        if let Some(attribute) = find(field.attributes, A::Size) {
            let (least, span) = (size * scale, attribute.span);
            size = self.attribute_number(attribute)?;
            ensure!(
                self.module.types.is_sized(ty),
                span,
                "an array with no length takes no `@size`"
            );
            ensure!(size >= least, span, "`{}` needs a size of at least {least}", self.show(ty));
        }
        Ok((align, size))
    }

    pub fn align_of(&self, mut ty: Type) -> u32 {
        while let Some(array) = self.module.types.as_array(ty) {
            ty = array.element;
        }
        match self.module.types.as_struct(ty).and_then(|_| self.structs.get(&ty)) {
            Some(info) => info.align,
            None => self.module.types.align(ty),
        }
    }

    /// The most elements of any array in the type. One of unknown length counts as 1.
    pub fn longest_array(&self, mut ty: Type) -> u32 {
        let mut longest = 0;
        while let Some(array) = self.module.types.as_array(ty) {
            longest = longest.max(self.module.types.part_count(ty).unwrap_or(1));
            ty = array.element;
        }
        let info = self.module.types.as_struct(ty).and_then(|_| self.structs.get(&ty));
        info.map_or(longest, |info| longest.max(info.longest_array))
    }

    pub fn predeclared_struct(
        &mut self,
        name: &str,
        members: &[(&str, Type)],
        span: Span,
    ) -> Result<Type> {
        let members = members.iter().map(|&(name, ty)| Member::new(name, ty)).collect();
        let data = StructType::new(name, members);
        LayoutRules::Wgsl.structure(&mut self.module.types, data).map_err(placed(span))
    }

    /// What `modf` or `frexp` gives.
    pub fn split_result(&mut self, op: Op, element: Element, lanes: u32, span: Span) -> Result<Ty> {
        let float = element.vector(lanes).ir;
        let exponent = if element.is_abstract { Scalar::I64 } else { Scalar::I32 };
        let second = match op {
            Op::Modf => ("whole", float),
            _ => ("exp", Type::vector(exponent, lanes)),
        };
        let scalar = if element.is_abstract { "abstract" } else { element.scalar.name() };
        let vector = if lanes > 1 { format!("vec{lanes}_") } else { String::new() };
        let name = format!("__{op}_result_{vector}{scalar}");
        let ir = self.predeclared_struct(&name, &[("fract", float), second], span)?;
        Ok(Ty { ir, is_abstract: element.is_abstract })
    }

    /// The same result of `modf` or `frexp`, for another float.
    pub fn split_result_like(&mut self, ty: Type, element: Element, span: Span) -> Result<Ty> {
        match self.module.types.part(ty, 1).and_then(Type::shape) {
            Some((second, lanes)) => {
                let op = if second.is_float() { Op::Modf } else { Op::Frexp };
                self.split_result(op, element, lanes, span)
            }
            None => Ok(ty.into()),
        }
    }

    pub fn exchange_result(&mut self, scalar: Scalar, span: Span) -> Result<Type> {
        let members = [("old_value", Type::scalar(scalar)), ("exchanged", Type::BOOL)];
        self.predeclared_struct(
            &format!("__atomic_compare_exchange_result_{scalar}"),
            &members,
            span,
        )
    }

    pub fn ray_desc(&mut self, span: Span) -> Result<Type> {
        let point = Type::vector(Scalar::F32, 3);
        let members = [
            ("flags", Type::U32),
            ("cull_mask", Type::U32),
            ("tmin", Type::F32),
            ("tmax", Type::F32),
            ("origin", point),
            ("dir", point),
        ];
        self.predeclared_struct("RayDesc", &members, span)
    }

    pub fn ray_intersection(&mut self, span: Span) -> Result<Type> {
        let transform = ir_core::MatrixType::natural(Scalar::F32, 4, 3);
        let transform = self.intern(TypeData::Matrix(transform), span)?;
        let members = [
            ("kind", Type::U32),
            ("t", Type::F32),
            ("instance_custom_data", Type::U32),
            ("instance_index", Type::U32),
            ("sbt_record_offset", Type::U32),
            ("geometry_index", Type::U32),
            ("primitive_index", Type::U32),
            ("barycentrics", Type::vector(Scalar::F32, 2)),
            ("front_face", Type::BOOL),
            ("object_to_world", transform),
            ("world_to_object", transform),
        ];
        self.predeclared_struct("RayIntersection", &members, span)
    }
}
