//! Our own words for the errors of naga that people meet most.

use std::error::Error;

use naga::back::glsl;
use naga::common::wgsl::TryToWgsl;
use naga::valid::{
    EntryPointError, ExpressionError, FunctionError, GlobalVariableError, TypeError, TypeFlags,
    ValidationError, VaryingError,
};
use naga::{BuiltIn, SwitchValue};

use super::spaced;

/// A clause in place of naga's. It is empty where the place of the fault says as much.
pub(super) fn instead_of(cause: &(dyn Error + 'static)) -> Option<String> {
    None.or_else(|| of_module(cause.downcast_ref()?))
        .or_else(|| of_type(cause.downcast_ref()?))
        .or_else(|| of_global(cause.downcast_ref()?).map(Into::into))
        .or_else(|| of_entry_point(cause.downcast_ref()?))
        .or_else(|| of_input_or_output(cause.downcast_ref()?))
        .or_else(|| of_function(cause.downcast_ref()?))
        .or_else(|| of_expression(cause.downcast_ref()?))
        .or_else(|| of_glsl_writer(cause.downcast_ref()?).map(Into::into))
}

fn within(what: &str, name: &str) -> String {
    if name.is_empty() { String::new() } else { format!("in {what} `{name}`") }
}

fn of_module(error: &ValidationError) -> Option<String> {
    Some(match error {
        ValidationError::Type { name, .. } => within("type", name),
        ValidationError::Constant { name, .. } => within("constant", name),
        ValidationError::Override { name, .. } => within("override", name),
        ValidationError::GlobalVariable { name, .. } => within("variable", name),
        ValidationError::Function { name, .. } => within("function", name),
        ValidationError::EntryPoint { name, .. } => within("entry point", name),
        ValidationError::ConstExpression { .. } => String::new(),
        _ => return None,
    })
}

fn of_type(error: &TypeError) -> Option<String> {
    matches!(error, TypeError::InvalidData(_))
        .then(|| "a struct cannot hold a texture, a sampler or a pointer".into())
}

fn of_global(error: &GlobalVariableError) -> Option<&'static str> {
    let missing = match *error {
        GlobalVariableError::MissingTypeFlags { required, seen } => required - seen,
        GlobalVariableError::InvalidBinding => {
            return Some("a resource needs a group and a binding, and no other variable has them");
        }
        _ => return None,
    };
    Some(if missing.contains(TypeFlags::SIZED) {
        "only a storage buffer can hold a runtime-sized array"
    } else if missing.contains(TypeFlags::HOST_SHAREABLE) {
        "its type has no layout in a buffer, as with `bool`"
    } else {
        "its address space cannot hold its type"
    })
}

fn of_entry_point(error: &EntryPointError) -> Option<String> {
    Some(match error {
        EntryPointError::Function(error) => return of_function(error),
        EntryPointError::Result(error) => return of_input_or_output(error),
        EntryPointError::Argument(index, _) => format!("in parameter {}", index + 1),
        EntryPointError::BindingCollision(_) => "two resources have one group and binding".into(),
        EntryPointError::ForbiddenStageOperations => {
            "it uses an operation of another stage, such as `discard`, a derivative or a barrier"
                .into()
        }
        _ => return None,
    })
}

fn of_input_or_output(error: &VaryingError) -> Option<String> {
    let (builtin, fault) = match *error {
        VaryingError::InvalidBuiltInType(builtin, _) => (builtin, "has another type"),
        VaryingError::InvalidBuiltInStage(builtin) => (builtin, "is not available at this stage"),
        VaryingError::DuplicateBuiltIn(builtin) => (builtin, "is there twice"),
        _ => return None,
    };
    Some(format!("the built-in value `{}` {fault}", builtin_name(builtin)))
}

fn builtin_name(builtin: BuiltIn) -> String {
    builtin.try_to_wgsl().map_or_else(|| spaced(&format!("{builtin:?}")), Into::into)
}

fn of_function(error: &FunctionError) -> Option<String> {
    Some(match error {
        FunctionError::Expression { .. } => String::new(),
        FunctionError::LocalVariable { name, .. } => within("variable", name),
        FunctionError::InvalidCall { .. } => "in a call".into(),
        FunctionError::InvalidReturnType { .. } => {
            "a `return` does not match the function's result type".into()
        }
        FunctionError::InvalidStorePointer(_) => "this cannot be written to".into(),
        FunctionError::InvalidStoreTypes { .. } => {
            "a value is assigned to something of another type".into()
        }
        FunctionError::ConflictingSwitchCase(SwitchValue::I32(number)) => twice(number),
        FunctionError::ConflictingSwitchCase(SwitchValue::U32(number)) => twice(number),
        _ => return None,
    })
}

fn twice(case: &dyn std::fmt::Display) -> String {
    format!("a `switch` has the case {case} twice")
}

fn of_expression(error: &ExpressionError) -> Option<String> {
    Some(match error {
        ExpressionError::IndexOutOfBounds(_, index) => format!("index {index} is out of bounds"),
        ExpressionError::NegativeIndex(_) => "an index is negative".into(),
        ExpressionError::InvalidIndexType(_) => "an index is not an integer".into(),
        ExpressionError::InvalidArrayType(_) => {
            "only a runtime-sized array has a length to ask for".into()
        }
        ExpressionError::InvalidBinaryOperandTypes { op, lhs_type, rhs_type, .. } => {
            let op = spaced(&format!("{op:?}"));
            format!("`{op}` does not take {lhs_type:?} and {rhs_type:?}")
        }
        ExpressionError::InvalidImageCoordinateType(..) => {
            "the coordinates do not fit the texture".into()
        }
        ExpressionError::ComparisonSamplingMismatch { .. } => {
            "a comparison takes a depth texture, a comparison sampler and a reference together"
                .into()
        }
        _ => return None,
    })
}

fn of_glsl_writer(error: &glsl::Error) -> Option<&'static str> {
    match error {
        glsl::Error::ImageMultipleSamplers => Some("a texture that is used with two samplers"),
        glsl::Error::FirstSamplingNotSupported => {
            Some("`@interpolate(flat, first)`; it has `@interpolate(flat, either)`")
        }
        _ => None,
    }
}
