//! Corrects how naga binds arrays of blocks, and inputs and outputs that have parts.

use naga::{AddressSpace, Binding, Expression, GlobalVariable, Interpolation, Module};
use naga::{Sampling, Statement, Type, TypeInner};
use rustc_hash::FxHashMap;

use super::aliasing::root;
use super::tokens::Tokens;
use crate::error::{Result, span, unsupported};

/// What a declaration says of how it is interpolated.
#[derive(Clone, Copy, Default)]
struct Qualifiers {
    interpolation: Option<Interpolation>,
    sampling: Option<Sampling>,
}

/// Corrects `module`, which naga has made of `tokens`.
pub(super) fn mend(tokens: &Tokens, module: &mut Module) -> Result<()> {
    bind_blocks_apart(module);
    qualify_parts(tokens, module);
    check_wide_parts(module)
}

/// naga takes an array of blocks for one buffer that holds them all.
fn bind_blocks_apart(module: &mut Module) {
    for (_, global) in module.global_variables.iter_mut() {
        if let AddressSpace::Uniform | AddressSpace::Storage { .. } = global.space
            && let TypeInner::Array { base, size, .. } = module.types[global.ty].inner
        {
            let array = Type { name: None, inner: TypeInner::BindingArray { base, size } };
            global.ty = module.types.insert(array, module.types.get_span(global.ty));
        }
    }
}

/// naga drops `flat` and its like from an array, a struct or a block.
fn qualify_parts(tokens: &Tokens, module: &mut Module) {
    let Module { entry_points, global_variables, types, .. } = module;
    let Some(entry) = entry_points.first_mut().map(|entry| &mut entry.function) else { return };
    let written = qualifiers_by_name(tokens);
    let qualify = |binding: &mut Option<Binding>, pointer| {
        if let &Expression::GlobalVariable(global) = root(&entry.expressions, pointer)
            && let Some(Binding::Location { interpolation, sampling, .. }) = binding
            && let Some(says) =
                name_of(&global_variables[global], types).and_then(|name| written.get(name))
        {
            *interpolation = says.interpolation.or(*interpolation);
            *sampling = says.sampling.or(*sampling);
        }
    };
    let mut outputs = None;
    for statement in entry.body.iter() {
        match *statement {
            Statement::Store { pointer, value } => {
                if let Expression::FunctionArgument(index) = entry.expressions[value] {
                    qualify(&mut entry.arguments[index as usize].binding, pointer);
                }
            }
            Statement::Return { value: Some(value) } => {
                let Expression::Compose { ty, components } = &entry.expressions[value] else {
                    continue;
                };
                let mut qualified = types[*ty].clone();
                let TypeInner::Struct { members, .. } = &mut qualified.inner else { continue };
                for (member, &part) in members.iter_mut().zip(components) {
                    if let Expression::Load { pointer } = entry.expressions[part] {
                        qualify(&mut member.binding, pointer);
                    }
                }
                outputs = Some((*ty, qualified));
            }
            _ => {}
        }
    }
    if let Some((handle, qualified)) = outputs.filter(|(_, ty)| types.get(ty).is_none()) {
        types.replace(handle, qualified);
    }
}

/// A variable's name, or that of its block if it has none.
fn name_of<'m>(global: &'m GlobalVariable, types: &'m naga::UniqueArena<Type>) -> Option<&'m str> {
    global.name.as_deref().or(types[global.ty].name.as_deref())
}

/// The qualifiers of each global declaration, by its last name: that of the variable or the block.
fn qualifiers_by_name<'t>(tokens: &'t Tokens) -> FxHashMap<&'t str, Qualifiers> {
    let (mut by_name, mut says, mut name) = (FxHashMap::default(), Qualifiers::default(), "");
    for at in tokens.onwards(0) {
        match tokens.text(at) {
            "flat" => says.interpolation = Some(Interpolation::Flat),
            "noperspective" => says.interpolation = Some(Interpolation::Linear),
            "centroid" => says.sampling = Some(Sampling::Centroid),
            "sample" => says.sampling = Some(Sampling::Sample),
            ";" => drop(by_name.insert(name, std::mem::take(&mut says))),
            word if tokens.is_word(at) => name = word,
            _ => {}
        }
    }
    by_name
}

/// naga gives each part one location, but a `dvec3` or a `dvec4` takes two.
fn check_wide_parts(module: &Module) -> Result<()> {
    let Some(entry) = module.entry_points.first().map(|entry| &entry.function) else {
        return Ok(());
    };
    let inputs = entry.arguments.iter().map(|input| (input.ty, &input.binding)).collect();
    let outputs = match entry.result.as_ref().map(|result| &module.types[result.ty].inner) {
        Some(TypeInner::Struct { members, .. }) => {
            members.iter().map(|output| (output.ty, &output.binding)).collect()
        }
        _ => Vec::new(),
    };
    for pair in [inputs, outputs].iter().flat_map(|parts| parts.windows(2)) {
        if let [(ty, Some(Binding::Location { location, .. })), (_, Some(next))] = *pair
            && let Binding::Location { location: next, .. } = next
            && let TypeInner::Vector { size, scalar } = module.types[ty].inner
            && size as u8 * scalar.width > 16
            && next.checked_sub(1) == Some(*location)
        {
            let what = "in GLSL, an input or output in the location after a `dvec3` or `dvec4`";
            return Err(unsupported(what).at(span(module.types.get_span(ty))));
        }
    }
    Ok(())
}
