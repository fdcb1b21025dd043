//! Giving overrides the caller's values, and working out those that a target cannot keep.

use std::borrow::Cow;

use ir_core::{Diagnostic, EntitySet, Init, Module, Override, OverrideData, Scalar};
use ir_interp::Machine;

/// The module with these values, each under a name or an id, as the defaults of its overrides.
pub fn with_values<'m>(
    module: &'m Module,
    values: &[(String, f64)],
) -> Result<Cow<'m, Module>, Diagnostic> {
    let fault = |message| Diagnostic::error("bad-override", message);
    let mut defaults = Vec::new();
    for (key, value) in values {
        // Several may share an id.
        let found = module.overrides.values().find(|data| is_named(data, key));
        let first = found.ok_or_else(|| fault(format!("there is no override `{key}`")))?;
        let is_meant =
            |data: &OverrideData| is_named(data, key) || data.id.is_some() && data.id == first.id;
        for (which, data) in module.overrides.iter().filter(|(_, data)| is_meant(data)) {
            let bits = data.ty.as_scalar().and_then(|scalar| exact_bits(scalar, *value));
            let ty = module.types.display(data.ty);
            let unfit = || fault(format!("override `{key}` has type {ty}, and cannot be {value}"));
            defaults.push((which, bits.ok_or_else(|| unfit().at(data.span))?));
        }
    }
    let mut module = Cow::Borrowed(module);
    set_defaults(&mut module, &defaults);
    Ok(module)
}

pub fn exact_bits(scalar: Scalar, value: f64) -> Option<u64> {
    if scalar.is_float() {
        let bits = scalar.float_bits(value);
        return scalar.float_value(bits).is_finite().then_some(bits);
    }
    // From here on, the number may be a rounded neighbour of the one that was meant.
    let is_exact = value.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64;
    let bits = value as i128 as u64 & scalar.mask();
    (is_exact && scalar.int_value(bits) as f64 == value).then_some(bits)
}

fn set_defaults(module: &mut Cow<'_, Module>, defaults: &[(Override, u64)]) {
    if defaults.is_empty() {
        return;
    }
    let (module, mut replaced) = (module.to_mut(), EntitySet::new());
    for &(which, bits) in defaults {
        let data = &mut module.overrides[which];
        let value =
            data.ty.as_scalar().map(|scalar| Init::Const(module.consts.scalar(scalar, bits)));
        if let Some(Init::Computed(func)) = std::mem::replace(&mut data.init, value) {
            replaced.insert(func);
        }
    }
    module.initializers().for_each(|func| _ = replaced.remove(func));
    module.retain_funcs(|func| !replaced.contains(func));
}

fn evaluate(module: &mut Cow<'_, Module>, wanted: &[Override]) -> Result<(), Diagnostic> {
    if wanted.is_empty() {
        return Ok(());
    }
    let values = Machine::new(module, ir_interp::Options::default()).override_values();
    let lacks_default = || module.overrides.values().find(|data| data.init.is_none());
    let values = values.map_err(|fault| {
        lacks_default().map_or_else(|| fault.diagnostic().clone(), |data| data.missing_value())
    })?;
    let default = |&which: &Override| {
        values[which]
            .map(|bits| (which, bits))
            .ok_or_else(|| module.overrides[which].missing_value())
    };
    let defaults = wanted.iter().map(default).collect::<Result<Vec<_>, _>>()?;
    set_defaults(module, &defaults);
    Ok(())
}

/// Makes every default a constant, as the IR works it out. naga's evaluator refuses some.
pub fn compute_defaults(module: &mut Cow<'_, Module>) -> Result<(), Diagnostic> {
    let is_computed =
        |&which: &Override| matches!(module.overrides[which].init, Some(Init::Computed(_)));
    let computed: Vec<Override> = module.overrides.keys().filter(is_computed).collect();
    evaluate(module, &computed)
}

/// Turns the overrides that SPIR-V cannot specialize into constants. One that a host would expect
/// to set must be among the `values`.
#[cfg(feature = "spirv")]
pub fn fix_unspecializable(
    module: &mut Cow<'_, Module>,
    values: &[(String, f64)],
) -> Result<(), Diagnostic> {
    let fixed = emit_spirv::unspecializable(module);
    // A value for a later one can spare those that it is computed from.
    for data in fixed.iter().rev().map(|&which| &module.overrides[which]) {
        let cause = match (data.init, data.id) {
            (Some(Init::Computed(_)), None) => continue,
            (Some(Init::Computed(_)), _) => {
                "has an id and a computed default, which SPIR-V cannot say"
            }
            _ => {
                "decides a size that SPIR-V cannot specialize: one computed with other than 32-bit integers, or, before version 1.6, that of one workgroup among several entry points"
            }
        };
        require_value(data, values, cause)?;
    }
    make_plain(module, fixed)
}

/// Turns the overrides that Vulkan's GLSL cannot specialize into constants, on the same terms.
#[cfg(feature = "glsl")]
pub fn fix_unspecializable_in_glsl(
    module: &mut Cow<'_, Module>,
    values: &[(String, f64)],
) -> Result<(), Diagnostic> {
    let fixed = emit_shader::unspecializable(module);
    for data in fixed.iter().rev().map(|&which| &module.overrides[which]) {
        if data.id.is_some() || !matches!(data.init, Some(Init::Computed(_))) {
            let cause = "is part of a default or a size that GLSL cannot compute";
            require_value(data, values, cause)?;
        }
    }
    make_plain(module, fixed)
}

#[cfg(any(feature = "spirv", feature = "glsl"))]
fn make_plain(module: &mut Cow<'_, Module>, fixed: Vec<Override>) -> Result<(), Diagnostic> {
    evaluate(module, &fixed)?;
    for which in fixed {
        let data = &mut module.to_mut().overrides[which];
        (data.name, data.id) = (None, None);
    }
    Ok(())
}

/// Refuses an override that the host could no longer set, unless it was given a value.
pub fn require_value(
    data: &OverrideData,
    values: &[(String, f64)],
    cause: &str,
) -> Result<(), Diagnostic> {
    let key = data.name.as_deref().map(String::from).or(data.id.map(|id| id.to_string()));
    let is_given = values.iter().any(|(key, _)| is_named(data, key));
    let Some(key) = key.filter(|_| !is_given) else { return Ok(()) };
    Err(Diagnostic::error("fixed-override", format!("override `{key}` {cause}"))
        .at(data.span)
        .with_help(format!("choose its value now, with `--override {key}=VALUE`")))
}

pub fn is_named(data: &OverrideData, key: &str) -> bool {
    data.name.as_deref() == Some(key) || data.id.is_some_and(|id| key.parse() == Ok(id))
}
