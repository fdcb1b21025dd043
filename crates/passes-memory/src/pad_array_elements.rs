//! Gives every array its natural stride.
//!
//! WGSL, MSL and GLSL cannot say a stride. But they can say a struct that ends in padding, and an
//! array of those has the same bytes.
//!
//! ```text
//! global @weights: array<f32, 4, stride 16> uniform binding(0, 0)
//! %at: ptr<uniform, f32> = access @weights, %i
//! ```
//! becomes
//! ```text
//! struct $padded_f32 size(16) align(4) { value: f32 offset(0) }
//! global @weights: array<$padded_f32, 4> uniform binding(0, 0)
//! %at: ptr<uniform, f32> = access @weights, %i, 0u
//! ```

use ir_core::{
    ArrayType, Changed, Diagnostic, EntitySet, Member, Module, Pass, PassContext, Span, StructType,
    Target, Type, TypeData, Types,
};

use crate::preserve_padding::short_name;
use crate::reshape::{Parts, Reshape};

/// Leaves every array with its natural stride.
pub struct PadArrayElements;

impl Pass for PadArrayElements {
    fn name(&self) -> &'static str {
        "pad-array-elements"
    }

    fn summary(&self) -> &'static str {
        "every array has its natural stride; a wider one becomes a padded struct"
    }

    fn check_guarantee(&self, module: &Module, _: Target) -> Result<(), Diagnostic> {
        crate::guarantees::no_wide_stride(module)
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        let strided = find_strided_arrays(module)?;
        if strided.is_empty() {
            return Ok(Changed::No);
        }
        let plan = Reshape::plan(&mut module.types, |types, old, data| match *data {
            TypeData::Array(array) if strided.contains(old) => {
                wrap_elements(types, array).map(Some)
            }
            _ => Ok(None),
        })?;
        plan.apply(module).map(|()| Changed::Yes)
    }
}

fn find_strided_arrays(module: &Module) -> Result<EntitySet<Type>, Diagnostic> {
    let types = &module.types;
    let as_strided =
        |ty| types.as_array(ty).filter(|a| a.stride != types.natural_stride(a.element));
    let mut strided = EntitySet::new();
    if types.iter().all(|ty| as_strided(ty).is_none()) {
        return Ok(strided);
    }
    for ty in module.used_types() {
        let Some(array) = as_strided(ty) else { continue };
        let align = types.align(array.element);
        if !array.stride.is_multiple_of(align) {
            let message = format!(
                "no padding gives the stride of {}: its elements are aligned to {align} bytes",
                types.display(ty)
            );
            return Err(Diagnostic::error("stride-too-small", message)
                .at(place_of(module, ty))
                .with_help("run `lower-layouts` first"));
        }
        strided.insert(ty);
    }
    Ok(strided)
}

/// The declaration of a global that holds a type, if one does.
pub(crate) fn place_of(module: &Module, ty: Type) -> Span {
    let mut holders = EntitySet::new();
    for outer in module.types.iter() {
        if outer == ty || module.types.children(outer).any(|child| holders.contains(child)) {
            holders.insert(outer);
        }
    }
    module
        .globals
        .values()
        .find(|global| holders.contains(global.ty))
        .map_or(Span::NONE, |global| global.span)
}

fn wrap_elements(types: &mut Types, array: ArrayType) -> Result<(Type, Parts), Diagnostic> {
    let name = format!("padded_{}", short_name(types, array.element));
    let mut wrapper = StructType::new(&name, vec![Member::new("value", array.element)]);
    (wrapper.size, wrapper.align) = (array.stride, types.align(array.element));
    let wrapper = types.intern(TypeData::Struct(wrapper))?;
    Ok((types.array(wrapper, array.len)?, Parts::Wrapped(wrapper)))
}
