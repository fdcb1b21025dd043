//! The declarations of external functions.

use ir_core::{ArrayLen, ExternalData, ExternalEffects, Module, Site, Space, Type, Types};
use rustc_hash::FxHashSet;

use crate::{Checked, Report, ensure};

pub fn check(module: &Module, report: &mut Report) {
    let mut names = FxHashSet::default();
    for (external, data) in module.externals.iter() {
        let checked = check_declaration(&module.types, data, names.insert(&data.name));
        report.check(Site::External(external), checked);
    }
}

fn check_declaration(types: &Types, data: &ExternalData, is_unique: bool) -> Checked {
    let name = &data.name;
    ensure!(!name.is_empty(), "external-name", "an external function needs a name");
    ensure!(is_unique, "external-name", "two external functions are named `{name}`");
    for &ty in data.params.iter().filter(|ty| ty.as_scalar().is_none()) {
        ensure!(
            is_plain_pointer(types, ty),
            "external-type",
            "an external function takes scalars, and function or storage pointers to a scalar or an array of them without gaps, not a {}",
            types.display(ty)
        );
        ensure!(
            data.effects != ExternalEffects::Pure,
            "external-effects",
            "`{name}` takes a pointer, so it is not `pure`: declare it as `reads` or `writes`"
        );
    }
    if let Some(ty) = data.result {
        ensure!(
            ty.as_scalar().is_some(),
            "external-type",
            "an external function returns a scalar, not a {}",
            types.display(ty)
        );
    }
    Ok(())
}

/// No pass changes the layout of these types, so the embedder's side of a call stays right.
fn is_plain_pointer(types: &Types, ty: Type) -> bool {
    let Some(pointer) = types.as_pointer(ty) else { return false };
    let holds_scalars = match types.as_array(pointer.pointee) {
        Some(array) => {
            array.element.as_scalar().is_some_and(|scalar| scalar.size() == array.stride)
                && !matches!(array.len, ArrayLen::Override(_))
        }
        None => pointer.pointee.as_scalar().is_some(),
    };
    holds_scalars && matches!(pointer.space, Space::Function | Space::Storage)
}
