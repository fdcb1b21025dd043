//! Storage buffers, which are reached by byte offsets.

use ir_core::{Global, OrInternal, Scalar, Space, Type, TypeData};
use ir_source::text::Text;
use ir_source::tree::{Expr, Kind};

use super::HlslWriter;
use crate::Result;
use crate::common::{Operand, call};

/// A place in a storage buffer.
#[derive(Clone)]
pub struct Address {
    global: Global,
    /// Which buffer of a binding array it is.
    element: Option<Text>,
    /// The offset is the sum of these two.
    varying: Option<Text>,
    fixed: u32,
}

impl Address {
    pub fn offset(&self) -> Text {
        let fixed = Text::leaf(format!("{}u", self.fixed));
        match &self.varying {
            Some(varying) if self.fixed == 0 => varying.clone(),
            Some(varying) => Text::binary(varying, "+", &fixed),
            None => fixed,
        }
    }

    fn plus(mut self, bytes: u32) -> Self {
        self.fixed = self.fixed.wrapping_add(bytes);
        self
    }

    fn plus_times(mut self, index: &Text, stride: u32) -> Self {
        let step = Text::binary(index, "*", &Text::leaf(format!("{stride}u")));
        self.varying =
            Some(self.varying.map_or(step.clone(), |before| Text::binary(&before, "+", &step)));
        self
    }

    /// The arguments that stand for it in a call of a helper.
    fn arguments(&self) -> Vec<Text> {
        self.element.iter().cloned().chain([self.offset()]).collect()
    }

    /// The same within that helper, and the parameters.
    fn as_parameters(&self) -> (Self, &'static str) {
        let element = self.element.as_ref().map(|_| Text::leaf("rg_buffer"));
        let params = if element.is_some() { "uint rg_buffer, uint rg_at" } else { "uint rg_at" };
        (
            Self { global: self.global, element, varying: Some(Text::leaf("rg_at")), fixed: 0 },
            params,
        )
    }
}

impl HlslWriter<'_> {
    /// Where a place lies, if that is in a storage buffer.
    pub(super) fn address(&mut self, place: &Expr) -> Result<Option<Address>> {
        let Some(global) =
            self.root(place).filter(|&it| self.module.globals[it].space == Space::Storage)
        else {
            return Ok(None);
        };
        let Some(whole) = place.operands.first() else {
            return Ok(Some(Address { global, element: None, varying: None, fixed: 0 }));
        };
        let mut address = self.address(whole)?.or_internal("a part lies outside its whole")?;
        Ok(Some(match place.kind {
            Kind::AddressOf => address,
            _ if let TypeData::BindingArray(..) = self.module.types[whole.ty] => {
                address.element = Some(self.binding_index(place, global)?.0);
                address
            }
            Kind::Part(index) => address.plus(self.offset_of(whole.ty, index)?),
            _ => {
                let index = self.converted(&place.operands[1], Scalar::U32)?;
                address.plus_times(&index.text, self.offset_of(whole.ty, 1)?)
            }
        }))
    }

    fn offset_of(&self, whole: Type, index: u32) -> Result<u32> {
        Ok(match &self.module.types[whole] {
            TypeData::Struct(data) => data.members[index as usize].offset,
            TypeData::Array(array) => array.stride.wrapping_mul(index),
            TypeData::Matrix(matrix) => matrix.stride * index,
            _ => self.shape(whole)?.0.size() * index,
        })
    }

    pub(super) fn buffer(&self, address: &Address) -> String {
        let name = &self.globals[address.global];
        match &address.element {
            None => name.clone(),
            Some(index) if self.module.globals[address.global].uniformly_indexed => {
                format!("{name}[{}]", index.code)
            }
            Some(index) => format!("{name}[NonUniformResourceIndex({})]", index.code),
        }
    }

    /// The type that one call moves in place of this one, and what follows the call's name.
    fn moved_as(&mut self, ty: Type) -> Result<Option<(Type, String)>> {
        let (scalar, lanes) = match self.module.types[ty] {
            TypeData::Atomic(scalar) | TypeData::Scalar(scalar) => (scalar, 1),
            TypeData::Vector(scalar, lanes) => (scalar, lanes),
            _ => return Ok(None),
        };
        Ok(match scalar.size() * lanes / 4 {
            _ if scalar.size() == 2 => Some((ty, format!("<{}>", self.type_name(ty)?))),
            1 => Some((Type::U32, String::new())),
            words @ 2..=4 => Some((Type::vector(Scalar::U32, words), words.to_string())),
            _ => None,
        })
    }

    fn without_atomic(&self, ty: Type) -> Type {
        if let TypeData::Atomic(scalar) = self.module.types[ty] { Type::scalar(scalar) } else { ty }
    }

    fn helper_name(&mut self, verb: &str, address: &Address, ty: Type) -> Result<String> {
        Ok(format!("rg_{verb}{}_{}", address.global.as_u32(), self.label(ty)?))
    }

    /// One statement for each part of `rg_whole`, or a loop over them.
    fn for_each_part(
        &mut self,
        start: &Address,
        ty: Type,
        mut statement: impl FnMut(&mut Self, &Address, Operand, bool) -> Result<Option<String>>,
    ) -> Result<String> {
        let types = &self.module.types;
        if let Some(array) = types.as_array(ty) {
            let address = start.clone().plus_times(&Text::leaf("rg_i"), array.stride);
            let part = Operand::new(
                Text::leaf(format!("rg_whole{}", self.subscript(ty, "rg_i"))),
                array.element,
            );
            let (count, each) = (
                self.length(array.len)?,
                statement(self, &address, part, false)?.unwrap_or_default(),
            );
            return Ok(format!(
                "    for (uint rg_i = 0u; rg_i < {count}u; rg_i++) {{ {each}; }}\n"
            ));
        }
        let mut lines = String::new();
        for index in 0..types.part_count(ty).unwrap_or(0) {
            let part = self.part(Operand::new(Text::leaf("rg_whole"), ty), index as usize)?;
            let part = Operand::new(part, types.part(ty, index).or_internal("a part is missing")?);
            let is_filler = types.as_struct(ty).is_some_and(|it| it.members[index as usize].filler);
            let address = start.clone().plus(self.offset_of(ty, index)?);
            lines.extend(
                statement(self, &address, part, is_filler)?.map(|it| format!("    {it};\n")),
            );
        }
        Ok(lines)
    }

    pub(super) fn load_at(&mut self, address: &Address, ty: Type) -> Result<Text> {
        if let Some((moved, suffix)) = self.moved_as(ty)? {
            let loaded =
                call(&format!("{}.Load{suffix}", self.buffer(address)), &[address.offset()]);
            return self.bitcast(Operand::new(loaded, moved), self.without_atomic(ty));
        }
        let name = self.helper_name("load", address, ty)?;
        let name = self.late_helper(name, |w, name| {
            let (start, params) = address.as_parameters();
            let lines = w.for_each_part(&start, ty, |w, address, part, _| {
                Ok(Some(format!("{} = {}", part.text.code, w.load_at(address, part.ty)?.code)))
            })?;
            let (result, whole) = (w.type_name(ty)?, w.declarator(ty, "rg_whole")?);
            Ok(format!(
                "{result} {name}({params}) {{\n    {whole};\n{lines}    return rg_whole;\n}}\n"
            ))
        })?;
        Ok(call(&name, &address.arguments()))
    }

    pub(super) fn store_at(&mut self, address: &Address, mut value: Operand) -> Result<String> {
        let ty = value.ty;
        if let Some((moved, suffix)) = self.moved_as(ty)? {
            value.ty = self.without_atomic(ty);
            let mut bits = Operand::new(self.bitcast(value, moved)?, moved);
            // glslang evaluates the value anew for each word, and so after storing the one before.
            if moved.as_scalar().is_none()
                && bits.text.code.contains("Load") | bits.text.code.contains("rg_load")
            {
                bits = self.temporary(bits)?;
            }
            return Ok(call(
                &format!("{}.Store{suffix}", self.buffer(address)),
                &[address.offset(), bits.text],
            )
            .code);
        }
        let name = self.helper_name("store", address, ty)?;
        let name = self.late_helper(name, |w, name| {
            let (start, params) = address.as_parameters();
            let lines = w.for_each_part(&start, ty, |w, address, part, is_filler| {
                (!is_filler).then(|| w.store_at(address, part)).transpose()
            })?;
            Ok(format!("void {name}({params}, {}) {{\n{lines}}}\n", w.declarator(ty, "rg_whole")?))
        })?;
        Ok(call(&name, &[address.arguments(), vec![value.text]].concat()).code)
    }

    pub(super) fn array_length(&mut self, pointer: &Expr) -> Result<Text> {
        let address =
            self.address(pointer)?.or_internal("an array of no fixed length is in no buffer")?;
        let stride = Text::leaf(format!("{}u", self.offset_of(self.pointee(pointer)?.ty, 1)?));
        let name = self.late_helper(format!("rg_bytes_from{}", address.global.as_u32()), |w, name| {
            let (start, params) = address.as_parameters();
            let ask = format!("{}.GetDimensions(rg_size);", w.buffer(&start));
            Ok(format!("uint {name}({params}) {{\n    uint rg_size;\n    {ask}\n    return rg_size - rg_at;\n}}\n"))
        })?;
        Ok(Text::binary(&call(&name, &address.arguments()), "/", &stride))
    }
}
