//! What a caller can choose about the output.

use ir_core::{Diagnostic, Module, Override, Scalar, SecondaryMap};

use crate::error::Result;

/// Choices for [`export`](crate::export) and [`write`](crate::write).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct WriteOptions {
    /// Values for overrides, each under its name or its id.
    pub overrides: Vec<(String, f64)>,
    /// Negates the Y of a vertex's position, in SPIR-V and GLSL. In GLSL it also maps depth from
    /// 0..1 to -1..1.
    pub flip_y: bool,
    /// Puts the names of types, variables and functions into SPIR-V.
    pub debug_names: bool,
}

impl WriteOptions {
    /// The bits of each override that is given a value.
    pub(crate) fn override_values(
        &self,
        module: &Module,
    ) -> Result<SecondaryMap<Override, Option<u64>>> {
        let mut values = SecondaryMap::new();
        for (key, value) in &self.overrides {
            let found = module.overrides.iter().find(|(_, data)| {
                data.name.as_deref() == Some(key) || data.id.is_some_and(|id| key.parse() == Ok(id))
            });
            let fault = |message| Diagnostic::error("bad-override", message);
            let (which, data) =
                found.ok_or_else(|| fault(format!("there is no override `{key}`")))?;
            let bits = data.ty.as_scalar().and_then(|scalar| exact_bits(scalar, *value));
            let ty = module.types.display(data.ty);
            let unfit = || {
                fault(format!("override `{key}` is a {ty}, which cannot be {value}")).at(data.span)
            };
            values[which] = Some(bits.ok_or_else(unfit)?);
        }
        Ok(values)
    }
}

fn exact_bits(scalar: Scalar, value: f64) -> Option<u64> {
    if scalar.is_float() {
        let bits = scalar.float_bits(value);
        return scalar.float_value(bits).is_finite().then_some(bits);
    }
    let bits = value as i128 as u64 & scalar.mask();
    (scalar.int_value(bits) as f64 == value).then_some(bits)
}
