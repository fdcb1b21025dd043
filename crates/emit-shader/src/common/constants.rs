//! Spells constants, and makes arrays and structs of their parts.

use ir_core::{ArrayLen, Const, ConstData, EntitySet, OrInternal, Scalar, Type, TypeData};
use ir_source::literals::{f32_digits, is_finite};
use ir_source::text::{Form, Text};

use super::{Language, Operand, Writer, call};
use crate::Result;

/// A constant is spelled in full, however often its parts repeat.
const MAX_SPELLED_SIZE: u32 = 1 << 24;
/// A larger zero is made in a loop.
const MAX_SPELLED_ZERO_SIZE: u32 = 256;

impl<L: Language> Writer<'_, L> {
    /// Names the constants to declare: those that have a name, and arrays and structs.
    pub(super) fn name_tables(&mut self, used: &EntitySet<Const>) {
        let consts = &self.module.consts;
        for constant in used.iter().filter(|&it| matches!(consts[it], ConstData::Composite(_))) {
            let (ty, name) = (consts.ty(constant), consts.name(constant).map(|name| &**name));
            if (name.is_some() || self.is_aggregate(ty)) && self.is_spellable(constant) {
                let name = self.declare(name.or(Some("table")), "table");
                self.tables.insert(constant, name);
            }
        }
    }

    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.module.types[ty], TypeData::Array(_) | TypeData::Struct(_))
    }

    /// Whether compilers take it as a constant expression, which no NaN and no infinity is.
    pub fn is_spellable(&self, constant: Const) -> bool {
        let consts = &self.module.consts;
        let size = self.module.types.size(consts.ty(constant));
        match &consts[constant] {
            ConstData::Composite(parts) => {
                size <= MAX_SPELLED_SIZE
                    && self.has_constructor(consts.ty(constant))
                    && parts.iter().all(|&part| self.is_spellable(part))
            }
            ConstData::Scalar(_) => {
                consts.as_scalar(constant).is_some_and(|(it, bits)| is_finite(it, bits))
            }
            _ => self.has_short_zero(consts.ty(constant)),
        }
    }

    pub fn has_short_zero(&self, ty: Type) -> bool {
        let types = &self.module.types;
        types.size(ty) <= MAX_SPELLED_ZERO_SIZE
            && types.trailing_override(ty).is_none()
            && self.has_constructor(ty)
            && types.children(ty).all(|part| self.has_short_zero(part))
    }

    /// glslang folds an array whose only element is an array of matrices as if it were one matrix.
    fn has_constructor(&self, ty: Type) -> bool {
        let types = &self.module.types;
        let levels = std::iter::successors(Some(ty), |&it| Some(types.as_array(it)?.element));
        let holds_matrices = levels.skip(2).any(|it| types.as_matrix(it).is_some());
        !holds_matrices || types.part_count(ty) != Some(1)
    }

    pub fn constant(&mut self, constant: Const) -> Result<Text> {
        let ty = self.module.consts.ty(constant);
        let Some(name) = self.tables.get(&constant).cloned() else { return self.spelled(constant) };
        if self.helper_names.insert(name.clone()) {
            let (start, value) = (self.declarator(ty, &name)?, self.initializer(constant)?);
            let storage = if L::IS_HLSL { "static " } else { "" };
            self.table_declarations += &format!("{storage}const {start} = {value};\n");
        }
        Ok(Text::leaf(name))
    }

    fn spelled(&mut self, constant: Const) -> Result<Text> {
        let ty = self.module.consts.ty(constant);
        match &self.module.consts[constant] {
            &ConstData::Scalar(bits) => self.splat_of_bits(ty, bits),
            ConstData::Composite(_) if self.module.types.size(ty) > MAX_SPELLED_SIZE => {
                Err(self
                    .unsayable(format_args!("a constant of more than {MAX_SPELLED_SIZE} bytes")))
            }
            ConstData::Composite(parts) => {
                let is_splat = ty.shape().is_some() && parts.iter().all(|&it| it == parts[0]);
                let parts = parts[..if is_splat { 1 } else { parts.len() }].iter();
                let parts = parts.map(|&part| self.spelled(part)).collect::<Result<Vec<_>>>()?;
                self.construct(ty, parts)
            }
            _ => self.zero(ty),
        }
    }

    /// A constant that [`Self::is_spellable`], as the first value in a declaration.
    pub fn initializer(&mut self, constant: Const) -> Result<String> {
        let ty = self.module.consts.ty(constant);
        match &self.module.consts[constant] {
            ConstData::Composite(parts) if self.is_aggregate(ty) => {
                let parts = parts.iter().map(|&it| self.initializer(it)).collect::<Result<_>>()?;
                self.list(ty, parts)
            }
            ConstData::Composite(_) | ConstData::Scalar(_) => {
                Ok(bare(self.spelled(constant)?).code)
            }
            _ => self.zero_initializer(ty),
        }
    }

    /// A zero, as the first value in a declaration.
    pub fn zero_initializer(&mut self, ty: Type) -> Result<String> {
        if !self.is_aggregate(ty) || !self.has_short_zero(ty) {
            return Ok(bare(self.zero(ty)?).code);
        }
        let types = &self.module.types;
        let parts =
            (0..types.part_count(ty).unwrap_or(0)).filter_map(|index| types.part(ty, index));
        let parts = parts.map(|part| self.zero_initializer(part)).collect::<Result<_>>()?;
        self.list(ty, parts)
    }

    /// An array or a struct, as the first value in a declaration.
    pub fn list(&mut self, ty: Type, mut parts: Vec<String>) -> Result<String> {
        if !self.has_constructor(ty) {
            let (place, whole) = (self.variable(ty)?, parts.concat());
            self.run_first(format!("{place}[0] = {whole};"));
            return Ok(place);
        }
        if !L::IS_HLSL {
            return Ok(format!("{}({})", self.type_name(ty)?, parts.join(", ")));
        }
        if self.as_declared(ty) != ty {
            return Ok(parts.concat());
        }
        L::padding(self, ty).into_iter().rev().for_each(|(at, _)| parts.insert(at, "0".into()));
        Ok(format!("{{{}}}", parts.join(", ")))
    }

    pub fn zero(&mut self, ty: Type) -> Result<Text> {
        match self.module.types[ty] {
            TypeData::Atomic(scalar) => self.literal(scalar, 0),
            TypeData::Matrix(matrix) => {
                let zero = self.literal(matrix.scalar, 0)?;
                self.splat(ty, zero)
            }
            TypeData::Array(_) | TypeData::Struct(_) => self.zero_helper(ty),
            _ => self.splat_of_bits(ty, 0),
        }
    }

    fn zero_helper(&mut self, ty: Type) -> Result<Text> {
        let name = format!("rg_zero_{}", self.label(ty)?);
        let name = self.late_helper(name, |w, name| {
            let (result, whole) = (w.type_name(ty)?, w.declarator(ty, "rg_whole")?);
            let body = match w.has_short_zero(ty) {
                true => format!("    {whole} = {};\n", w.zero_initializer(ty)?),
                false => {
                    let lines = w.zeroing("rg_whole", ty)?;
                    format!("    {whole};\n    {}\n", lines.join("\n    "))
                }
            };
            Ok(format!("{result} {name}() {{\n{body}    return rg_whole;\n}}\n"))
        })?;
        Ok(call(&name, &[]))
    }

    /// Statements that set a variable to zero, with a loop for each long array.
    pub fn zeroing(&mut self, place: &str, ty: Type) -> Result<Vec<String>> {
        let ty = self.as_declared(ty);
        match &self.module.types[ty] {
            TypeData::Array(array) if array.len != ArrayLen::Runtime => {
                let (index, count) =
                    (format!("rg_i{}", place.matches('[').count()), self.length(array.len)?);
                let inner = self.zeroing(&format!("{place}[{index}]"), array.element)?.join(" ");
                Ok(vec![format!(
                    "for (int {index} = 0; {index} < int({count}); {index}++) {{ {inner} }}"
                )])
            }
            TypeData::Struct(data) if !self.has_short_zero(ty) => {
                let mut lines = Vec::new();
                for (index, member) in data.members.iter().enumerate() {
                    let place = format!("{place}.{}", self.member_name(ty, index)?);
                    lines.push(match self.module.types.as_struct(member.ty) {
                        Some(_) => format!("{place} = {};", self.zero(member.ty)?.code),
                        None => self.zeroing(&place, member.ty)?.join(" "),
                    });
                }
                Ok(lines)
            }
            _ => Ok(vec![format!("{place} = {};", self.zero(ty)?.code)]),
        }
    }

    /// A value of its parts. A vector of one part has it in each lane.
    pub fn construct(&mut self, ty: Type, parts: Vec<Text>) -> Result<Text> {
        let mut parts: Vec<Text> = parts.into_iter().map(bare).collect();
        if parts.len() == 1 && ty.shape().is_some() {
            return self.splat(ty, parts.remove(0));
        }
        if self.as_declared(ty) != ty {
            return parts.pop().or_internal("an array has its element");
        }
        if !self.is_aggregate(ty) {
            return Ok(call(&self.type_name(ty)?, &parts));
        }
        if !L::IS_HLSL || !self.has_constructor(ty) {
            return self.list(ty, parts.into_iter().map(|it| it.code).collect()).map(Text::leaf);
        }
        let name = format!("rg_make_{}", self.label(ty)?);
        let name = self.late_helper(name, |w, name| {
            let names: Vec<String> = (0..parts.len()).map(|index| format!("rg_{index}")).collect();
            let mut params = Vec::new();
            for (index, name) in (0..).zip(&names) {
                let part = w.module.types.part(ty, index).or_internal("a part too many")?;
                params.push(w.declarator(part, name)?);
            }
            let (result, whole) = (w.type_name(ty)?, w.declarator(ty, "rg_whole")?);
            let (params, list) = (params.join(", "), w.list(ty, names)?);
            Ok(format!(
                "{result} {name}({params}) {{\n    {whole} = {list};\n    return rg_whole;\n}}\n"
            ))
        })?;
        Ok(call(&name, &parts))
    }

    /// A vector with this in each lane, or a zero matrix.
    pub fn splat(&mut self, ty: Type, lane: Text) -> Result<Text> {
        let name = self.type_name(ty)?;
        if ty.as_scalar().is_some() {
            return Ok(lane);
        }
        Ok(if L::IS_HLSL { cast(&name, bare(lane)) } else { call(&name, &[lane]) })
    }

    pub fn splat_of_bits(&mut self, ty: Type, bits: u64) -> Result<Text> {
        let lane = self.literal(self.shape(ty)?.0, bits)?;
        self.splat(ty, lane)
    }

    /// A whole number in each lane of any type.
    pub fn number(&mut self, ty: Type, number: i32) -> Result<Text> {
        let scalar = self.shape(ty)?.0;
        let bits = if scalar.is_float() { scalar.float_bits(number.into()) } else { number as u64 };
        self.splat_of_bits(ty, bits & scalar.mask())
    }

    /// A literal that has its type whatever stands around it.
    pub fn literal(&mut self, scalar: Scalar, bits: u64) -> Result<Text> {
        let name = L::number_type(self, scalar, 1)?;
        if !is_finite(scalar, bits) {
            return self.non_finite(scalar, bits);
        }
        let (int, float) = (scalar.int_value(bits), scalar.float_value(bits));
        let suffix = L::suffix(scalar);
        let digits = match scalar {
            Scalar::Bool => return Ok(Text::leaf((bits != 0).to_string())),
            Scalar::F32 => f32_digits(float as f32),
            _ if scalar.is_float() => format!("{float:?}"),
            // The digits of a minimum do not fit the type before they are negated.
            _ if scalar.is_signed() && scalar.size() >= 4 && bits == 1 << (scalar.bits() - 1) => {
                return Ok(Text::leaf(format!("{name}({}{} - 1)", int + 1, suffix.unwrap_or(""))));
            }
            _ => int.to_string(),
        };
        Ok(Text::leaf(match suffix {
            Some(suffix) => digits + suffix,
            None => format!("{name}({digits})"),
        }))
    }

    fn non_finite(&mut self, scalar: Scalar, bits: u64) -> Result<Text> {
        let word = |bits: u32| Text::leaf(format!("{bits:#x}u"));
        let pattern = match scalar {
            Scalar::F64 => {
                let ty = Type::vector(Scalar::U32, 2);
                Operand::new(
                    self.construct(ty, vec![word(bits as u32), word((bits >> 32) as u32)])?,
                    ty,
                )
            }
            Scalar::F32 => Operand::new(word(bits as u32), Type::U32),
            _ => {
                let wide =
                    self.non_finite(Scalar::F32, Scalar::F32.float_bits(scalar.float_value(bits)))?;
                return self.cast(Operand::new(wide, Type::F32), Type::scalar(scalar));
            }
        };
        L::reinterpret(self, pattern, Type::scalar(scalar))
    }
}

/// `(type)value`
pub fn cast(name: &str, value: Text) -> Text {
    let code = match value.form {
        Form::Primary => format!("({name}){}", value.code),
        _ => format!("({name})({})", value.code),
    };
    Text { code, form: Form::Unary }
}

/// HLSL's `int(1)` as `1`, for where something else gives it its type.
pub fn bare(text: Text) -> Text {
    let inner = text.code.strip_prefix("int(").and_then(|rest| rest.strip_suffix(')'));
    match inner.filter(|digits| digits.parse::<i32>().is_ok()) {
        Some(digits) => Text::leaf(digits),
        None => text,
    }
}
