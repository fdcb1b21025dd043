//! Constants as C literals.

use ir_core::{Const, ConstData, Diagnostic, Scalar};

use crate::Dialect;
use crate::types::scalar_name;
use crate::unit::Unit;

/// A literal that converts to the scalar exactly, in parentheses unless it is one token.
pub(crate) fn literal(scalar: Scalar, bits: u64) -> String {
    let text = match scalar {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::F16 => {
            return format!("((_Float16){})", float(Scalar::F32, scalar.float_value(bits)));
        }
        Scalar::F32 | Scalar::F64 if scalar.float_value(bits).is_nan() => nan(scalar, bits),
        Scalar::F32 | Scalar::F64 => return float(scalar, scalar.float_value(bits)),
        Scalar::I64 if bits == 1 << 63 => "INT64_MIN".into(),
        Scalar::I32 if bits == 1 << 31 => "INT32_MIN".into(),
        Scalar::U32 => format!("{bits}u"),
        Scalar::U64 => format!("{bits}ull"),
        _ => scalar.int_value(bits).to_string(),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

/// The literal for the float that is nearest to `value`.
pub(crate) fn float(scalar: Scalar, value: f64) -> String {
    let text = match scalar {
        Scalar::F16 => return literal(scalar, scalar.float_bits(value)),
        _ if value.is_nan() => return literal(scalar, scalar.float_bits(value)),
        Scalar::F32 if value.is_infinite() => "__builtin_inff()".into(),
        Scalar::F32 => format!("{:?}f", value.abs() as f32),
        _ if value.is_infinite() => "__builtin_inf()".into(),
        _ => format!("{:?}", value.abs()),
    };
    if value.is_sign_negative() { format!("(-{text})") } else { text }
}

fn nan(scalar: Scalar, bits: u64) -> String {
    let (quiet, suffix) = if scalar == Scalar::F32 { (1 << 22, "f") } else { (1 << 51, "") };
    let sign = if bits >> (scalar.bits() - 1) == 1 { "-" } else { "" };
    let kind = if bits & quiet == 0 { "nans" } else { "nan" };
    format!("{sign}__builtin_{kind}{suffix}(\"{:#x}\")", bits & (quiet - 1))
}

/// CUDA has no literal for a NaN or a half, so those are given by their bits.
fn cuda_literal(scalar: Scalar, bits: u64) -> String {
    if scalar != Scalar::F16 && !(scalar.is_float() && scalar.float_value(bits).is_nan()) {
        return literal(scalar, bits);
    }
    format!("__builtin_bit_cast({}, (uint{}_t){bits:#x})", scalar_name(scalar), scalar.bits())
}

impl Unit<'_> {
    /// A scalar's literal, or the name of an aggregate's one copy at file level.
    pub fn constant(&mut self, constant: Const) -> Result<String, Diagnostic> {
        let ty = self.module.consts.ty(constant);
        if ty.as_scalar().is_some() {
            return self.constant_initializer(constant);
        }
        if self.module.types.as_pointer(ty).is_some() {
            return Ok(format!("(({})0)", self.types.value(ty)?));
        }
        if let Some(name) = self.constants.get(&constant) {
            return Ok(name.clone());
        }
        let name = format!("rg_constant_{}", self.constants.len());
        let (ty, braces) = (self.types.stored(ty)?, self.constant_initializer(constant)?);
        let linkage = self.dialect.local_linkage();
        self.data += &format!("{linkage} const {ty} {name} = {braces};\n");
        self.constants.insert(constant, name.clone());
        Ok(name)
    }

    pub fn constant_initializer(&mut self, constant: Const) -> Result<String, Diagnostic> {
        let consts = &self.module.consts;
        let ty = consts.ty(constant);
        let dialect = self.dialect;
        let literal = |scalar, bits| match dialect {
            Dialect::Cuda => cuda_literal(scalar, bits),
            Dialect::C => literal(scalar, bits),
        };
        let scalar_of = |constant| consts.as_scalar(constant).map_or(0, |(_, bits)| bits);
        if let Some(scalar) = ty.as_scalar() {
            return Ok(literal(scalar, scalar_of(constant)));
        }
        let ConstData::Composite(parts) = &consts[constant] else {
            return Ok(dialect.zeros().into());
        };
        if let Some(matrix) = self.module.types.as_matrix(ty) {
            return self.types.matrix_initializer(ty, matrix, |column, row| {
                match &consts[parts[column]] {
                    ConstData::Composite(lanes) => literal(matrix.scalar, scalar_of(lanes[row])),
                    _ => literal(matrix.scalar, 0),
                }
            });
        }
        let parts = parts.iter().map(|&part| self.constant_initializer(part));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        self.types.initializer(ty, &parts)
    }
}
