//! Spells constants.

use ir_core::{Const, ConstData, Scalar, Type};
use ir_source::literals::{f32_digits, is_finite};

use super::early::{Operand, Phase};
use super::{Result, Writer};

/// A constant is spelled in full, however often its parts repeat.
const MAX_SPELLED_SIZE: u32 = 1 << 24;
/// The most operands that browsers take in an array's constructor.
const MAX_CONSTRUCTED_ELEMENTS: usize = 32_767;
/// The room on a line of a table.
const LINE: usize = 80;

impl Writer<'_> {
    /// Names the constants to declare: those that have a name, and arrays and structs.
    pub(super) fn name_tables(&mut self, used: Vec<Const>) -> Vec<(Const, String)> {
        let (consts, types) = (&self.module.consts, &self.module.types);
        let mut tables = Vec::new();
        for constant in used.into_iter().filter(|&it| matches!(consts[it], ConstData::Composite(_)))
        {
            let (ty, name) = (consts.ty(constant), consts.name(constant).map(|name| &**name));
            let is_small = ty.shape().is_some() || types.as_matrix(ty).is_some();
            if (name.is_some() || !is_small) && self.is_finite(constant) {
                let kind = if types.as_array(ty).is_some() { "table" } else { "constant" };
                let name = self.declare(name.or(Some(kind)), kind);
                self.tables[constant] = Some(name.clone());
                tables.push((constant, name));
            }
        }
        tables
    }

    /// Whether a constant holds no NaN and no infinity. One that is too large to spell passes.
    pub(super) fn is_finite(&self, constant: Const) -> bool {
        let consts = &self.module.consts;
        match &consts[constant] {
            ConstData::Composite(parts) => {
                self.module.types.size(consts.ty(constant)) > MAX_SPELLED_SIZE
                    || parts.iter().all(|&part| self.is_finite(part))
            }
            _ => consts.as_scalar(constant).is_none_or(|(scalar, bits)| is_finite(scalar, bits)),
        }
    }

    pub(super) fn constant(&mut self, constant: Const) -> Result<Operand> {
        let ty = self.module.consts.ty(constant);
        match self.tables[constant].clone() {
            Some(name) if ty.shape().is_none() => Ok(Operand::leaf(name, ty, Phase::Constant)),
            Some(name) => Ok(self.spelled(constant)?.named(name)),
            None => self.spelled(constant),
        }
    }

    fn spelled(&mut self, constant: Const) -> Result<Operand> {
        let ty = self.module.consts.ty(constant);
        match self.module.consts[constant] {
            ConstData::Scalar(bits) => self.splat_of_bits(ty, bits),
            ConstData::Composite(ref parts)
                if ty.shape().is_some() && parts.iter().all(|&it| it == parts[0]) =>
            {
                let lane = self.constant(parts[0])?;
                self.construct(ty, vec![lane])
            }
            ConstData::Composite(ref parts) => {
                let parts = self.parts(ty, parts)?;
                self.construct(ty, parts)
            }
            _ => self.zero(ty),
        }
    }

    fn parts(&mut self, ty: Type, parts: &[Const]) -> Result<Vec<Operand>> {
        if self.module.types.size(ty) > MAX_SPELLED_SIZE {
            return Err(
                self.unsayable(format_args!("a constant of more than {MAX_SPELLED_SIZE} bytes"))
            );
        }
        parts.iter().map(|&part| self.constant(part)).collect()
    }

    /// A constant in full, on several lines if it is long.
    pub(super) fn table(&mut self, constant: Const) -> Result<String> {
        let (whole, ty) = (self.spelled(constant)?.text.code, self.module.consts.ty(constant));
        let parts = match &self.module.consts[constant] {
            ConstData::Composite(parts) if whole.len() > LINE => self.parts(ty, parts)?,
            _ => return Ok(whole),
        };
        let (mut text, mut room) = (format!("{}(", self.type_name(ty)?), 0);
        for part in parts.iter().map(|part| &part.text.code) {
            if part.len() >= room {
                text += "\n   ";
                room = LINE;
            }
            text.extend([" ", part, ","]);
            room = room.saturating_sub(part.len() + 2);
        }
        Ok(text + "\n)")
    }

    pub(super) fn zero(&mut self, ty: Type) -> Result<Operand> {
        match ty.shape() {
            // naga miscounts the components of `vec2f()` inside a larger constant vector.
            Some(_) => self.splat_of_bits(ty, 0),
            None => self.construct(ty, Vec::new()),
        }
    }

    pub(super) fn construct(&mut self, ty: Type, parts: Vec<Operand>) -> Result<Operand> {
        if parts.len() > MAX_CONSTRUCTED_ELEMENTS {
            self.wgpu_only(format_args!(
                "an array value of more than {MAX_CONSTRUCTED_ELEMENTS} elements"
            ));
        }
        let name = self.type_name(ty)?;
        let mut whole = Operand::call(&name, ty, &parts);
        if let Some((_, lanes)) = ty.shape() {
            let is_splat = matches!(&parts[..], [only] if only.ty.as_scalar().is_some());
            let early = parts.iter().flat_map(|part| part.early_lanes.iter().copied());
            whole.early_lanes = early
                .flat_map(|it| std::iter::repeat_n(it, if is_splat { lanes as usize } else { 1 }))
                .collect();
        }
        Ok(whole)
    }

    /// A scalar from its bits, in each lane of `ty`.
    pub(super) fn splat_of_bits(&mut self, ty: Type, bits: u64) -> Result<Operand> {
        let (scalar, lanes) = self.shape(ty)?;
        let lane = self.literal(scalar, bits)?;
        if lanes == 1 { Ok(lane) } else { self.construct(ty, vec![lane]) }
    }

    /// A literal with its type spelled out, so that no use can give it another.
    pub(super) fn literal(&mut self, scalar: Scalar, bits: u64) -> Result<Operand> {
        if !is_finite(scalar, bits) {
            return self.non_finite(scalar, bits);
        }
        let (name, int, float) =
            (self.scalar_name(scalar)?, scalar.int_value(bits), scalar.float_value(bits));
        let code = match scalar {
            Scalar::Bool => (bits != 0).to_string(),
            // The digits of a minimum do not fit the type before they are negated.
            Scalar::I32 if int == i32::MIN.into() => format!("i32({int})"),
            Scalar::I64 if int == i64::MIN.into() => format!("i64({} - 1)", int + 1),
            Scalar::I32 => format!("{int}i"),
            Scalar::U32 => format!("{int}u"),
            Scalar::I64 => format!("{int}li"),
            Scalar::U64 => format!("{int}lu"),
            // Readers may round an inexact f16 either way, so every digit is written.
            Scalar::F16 => format!("{float:?}h"),
            Scalar::F32 => format!("{}f", f32_digits(float as f32)),
            Scalar::F64 => format!("{float:?}lf"),
            _ => format!("{name}({int})"),
        };
        let is_exact = int.unsigned_abs() < 1 << f64::MANTISSA_DIGITS;
        let number = if scalar.is_float() { Some(float) } else { is_exact.then_some(int as f64) };
        let literal = Operand::leaf(code, Type::scalar(scalar), Phase::Constant);
        Ok(Operand { early_lanes: [number].into_iter().collect(), ..literal })
    }

    /// A NaN or an infinity, which no constant expression may be.
    fn non_finite(&mut self, scalar: Scalar, bits: u64) -> Result<Operand> {
        let (word, cast) = match scalar {
            Scalar::F16 => (Scalar::U32, Type::vector(Scalar::F16, 2)),
            Scalar::F32 => (Scalar::U32, Type::F32),
            _ => (Scalar::U64, Type::F64),
        };
        let pattern = self.literal(word, bits)?.into_mask();
        let pattern = self.identity(pattern)?;
        let value = self.reinterpret(pattern, cast)?;
        Ok(if scalar == Scalar::F16 { value.followed_by(".x", Type::F16) } else { value })
    }
}

/// A number in an attribute. With no suffix it would have to fit an `i32`.
pub(super) fn attribute_number(number: u32) -> String {
    if i32::try_from(number).is_ok() { number.to_string() } else { format!("{number}u") }
}
