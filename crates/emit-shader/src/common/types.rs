//! Spells types, and declares structs.

use std::fmt::Display;

use ir_core::{ArrayLen, EntitySet, Init, Module, OrInternal, Override, Scalar, Type, TypeData};
use ir_source::names::Names;
use rustc_hash::FxHashSet;

use super::identifiers::identifier;
use super::{Language, Writer};
use crate::Result;

pub struct StructNames {
    pub name: String,
    pub members: Vec<String>,
}

/// What is bound, with a binding array looked through.
pub fn held(module: &Module, ty: Type) -> Type {
    if let TypeData::BindingArray(element, _) = module.types[ty] { element } else { ty }
}

impl<L: Language> Writer<'_, L> {
    pub fn shape(&self, ty: Type) -> Result<(Scalar, u32)> {
        ty.shape().or_internal("an operand is no scalar or vector")
    }

    /// The type with as many lanes as `like`, of another scalar.
    pub fn lanes_of(&self, scalar: Scalar, like: Type) -> Result<Type> {
        Ok(Type::vector(scalar, self.shape(like)?.1))
    }

    pub(super) fn name_structs(&mut self, mut all: EntitySet<Type>) {
        let types = &self.module.types;
        let mut waiting: Vec<Type> = all.iter().collect();
        while let Some(ty) = waiting.pop() {
            let parts = types.children(ty).chain([types.content(ty), held(self.module, ty)]);
            waiting.extend(parts.filter(|&part| all.insert(part)));
        }
        let structs = all.iter().filter_map(|ty| Some((ty, types.as_struct(ty)?)));
        let named: Vec<_> = structs
            .map(|(ty, data)| (ty, data, self.declare(data.name.as_deref(), "Struct")))
            .collect();
        // A member must not hide a type from the members after it.
        let taken: FxHashSet<String> = named.iter().map(|(.., name)| name.clone()).collect();
        let mut names = Names::avoiding(taken);
        for (ty, data, name) in named {
            let scope = names.enter();
            names.restart_numbering();
            let wanted = data.members.iter().map(|it| it.name.as_deref().and_then(identifier::<L>));
            let members = wanted.map(|wanted| names.declare(wanted, "member")).collect();
            names.leave(scope);
            self.structs.insert(ty, StructNames { name, members });
        }
    }

    pub fn member_name(&self, ty: Type, index: usize) -> Result<&str> {
        let names = self.structs.get(&ty).or_internal("a struct has no name")?;
        Ok(&names.members[index])
    }

    /// The value of an override that gives a size, where the host cannot set it.
    pub fn size_from(&self, which: Override) -> Result<u32> {
        let data = &self.module.overrides[which];
        let Init::Const(size) = data.init.ok_or_else(|| data.missing_value())? else {
            return Err(self.unsayable("a size that is computed from overrides").at(data.span));
        };
        let size = self.module.consts.as_int(size).and_then(|size| u32::try_from(size).ok());
        size.filter(|&size| size > 0).ok_or_else(|| {
            ir_core::Diagnostic::error("bad-override", "an override makes a size less than 1")
                .at(data.span)
        })
    }

    /// The length of an array, as between brackets.
    pub fn length(&self, len: ArrayLen) -> Result<String> {
        let count = match len {
            ArrayLen::Fixed(count) => count,
            ArrayLen::Runtime => return Ok(String::new()),
            ArrayLen::Override(which) => match &self.overrides[which] {
                Some(name) if name.ends_with(')') => {
                    return Err(self.unsayable("a length that is no constant expression"));
                }
                Some(name) => return Ok(name.clone()),
                None => self.size_from(which)?,
            },
        };
        match i32::try_from(count) {
            Ok(count) => Ok(count.to_string()),
            Err(_) => Err(self.unsayable(format_args!("an array of {count} elements"))),
        }
    }

    /// DXC crashes on arrays of structs that have one element, so in HLSL that element stands alone.
    pub fn as_declared(&self, ty: Type) -> Type {
        let types = &self.module.types;
        let levels = std::iter::successors(Some(ty), |&it| Some(types.as_array(it)?.element));
        if !L::IS_HLSL || levels.clone().all(|it| types.as_struct(it).is_none()) {
            return ty;
        }
        let is_single =
            |&it: &Type| types.as_array(it).is_some_and(|it| it.len == ArrayLen::Fixed(1));
        levels.into_iter().find(|it| !is_single(it)).unwrap_or(ty)
    }

    /// What follows an array's text to give one of its elements.
    pub fn subscript(&self, array: Type, index: impl Display) -> String {
        if self.as_declared(array) == array { format!("[{index}]") } else { String::new() }
    }

    /// The name of what an array is made of, and its brackets.
    pub fn type_parts(&mut self, mut ty: Type) -> Result<(String, String)> {
        let mut brackets = String::new();
        loop {
            ty = self.as_declared(ty);
            let name = match self.module.types[ty] {
                TypeData::Scalar(scalar) | TypeData::Atomic(scalar) => {
                    L::number_type(self, scalar, 1)
                }
                TypeData::Vector(scalar, lanes) => L::number_type(self, scalar, lanes),
                TypeData::Matrix(matrix) => L::matrix_type(self, matrix),
                TypeData::Struct(_) => self
                    .structs
                    .get(&ty)
                    .map(|it| it.name.clone())
                    .or_internal("a struct has no name"),
                TypeData::Array(ir_core::ArrayType { element, len, .. })
                | TypeData::BindingArray(element, len) => {
                    brackets += &format!("[{}]", self.length(len)?);
                    ty = element;
                    continue;
                }
                _ => L::handle_type(self, ty),
            };
            return Ok((name?, brackets));
        }
    }

    /// A type where it stands alone, as the result of a function.
    pub fn type_name(&mut self, ty: Type) -> Result<String> {
        let (name, brackets) = self.type_parts(ty)?;
        if brackets.is_empty() || !L::IS_HLSL {
            return Ok(name + &brackets);
        }
        let alias = format!("rg_{}", self.label(ty)?);
        self.late_helper(alias, |_, alias| Ok(format!("typedef {name} {alias}{brackets};\n")))
    }

    /// `type name`, with any brackets after it.
    pub fn declarator(&mut self, ty: Type, name: &str) -> Result<String> {
        let (element, brackets) = self.type_parts(ty)?;
        Ok(format!("{element} {name}{brackets}"))
    }

    /// A type as part of a helper's name. No two types have the same.
    pub fn label(&mut self, ty: Type) -> Result<String> {
        let (name, brackets) = self.type_parts(ty)?;
        let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let name = words.collect::<Vec<_>>().join("_");
        let is_unique = brackets.is_empty()
            && !self.is_aggregate(ty)
            && self.module.types.as_matrix(ty).is_none_or(|it| it.is_natural());
        let kind = if brackets.is_empty() { "" } else { "array" };
        Ok(if is_unique { name } else { format!("{name}_{kind}{}", ty.as_u32()) })
    }

    /// One line for each member.
    pub fn members(&mut self, ty: Type) -> Result<String> {
        let data = self.module.types.as_struct(ty).or_internal("a struct is none")?;
        let (mut text, mut padding) =
            (String::new(), L::padding(self, ty).into_iter().enumerate().peekable());
        for index in 0..=data.members.len() {
            while let Some((number, (_, scalar))) = padding.next_if(|(_, pad)| pad.0 == index) {
                text += &format!("    {} rg_pad{number};\n", L::number_type(self, scalar, 1)?);
            }
            let Some(member) = data.members.get(index) else { break };
            let name = self.member_name(ty, index)?.to_owned();
            text += &format!(
                "    {}{};\n",
                self.matrix_order(member.ty),
                self.declarator(member.ty, &name)?
            );
        }
        Ok(text)
    }

    /// HLSL's rows are the IR's columns, so that an index means the same in both.
    pub fn matrix_order(&self, mut ty: Type) -> &'static str {
        while let Some(array) = self.module.types.as_array(ty) {
            ty = array.element;
        }
        if L::IS_HLSL && self.module.types.as_matrix(ty).is_some() { "row_major " } else { "" }
    }

    /// The declarations of the structs that are wanted, each after those that it holds.
    pub fn struct_declarations(&mut self, is_wanted: impl Fn(Type) -> bool) -> Result<Vec<String>> {
        let wanted: Vec<Type> = self.structs.keys().copied().filter(|&ty| is_wanted(ty)).collect();
        let declare =
            |ty| Ok(format!("struct {} {{\n{}}};\n", self.type_name(ty)?, self.members(ty)?));
        wanted.into_iter().map(declare).collect()
    }
}
