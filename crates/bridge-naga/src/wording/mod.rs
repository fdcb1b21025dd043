//! naga's errors as sentences, without its handle numbers and its `Debug` text.

mod phrases;

use std::error::Error;

use naga::common::wgsl::{TryToWgsl, TypeContext};
use naga::{AddressSpace, Module, Scalar, StorageAccess, TypeInner, VectorSize};

/// An error about `module` and its causes, outermost first.
pub(crate) fn sentence(error: &(dyn Error + 'static), module: &Module) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    let clauses = causes.map(|cause| {
        reworded(&phrases::instead_of(cause).unwrap_or_else(|| cause.to_string()), module)
    });
    clauses.filter(|clause| !clause.is_empty()).collect::<Vec<_>>().join(": ")
}

fn reworded(text: &str, module: &Module) -> String {
    let text = [", see http", ". See http"]
        .iter()
        .fold(text, |text, link| text.split(link).next().unwrap_or(text));
    let mut text = with_plain_flags(&with_plain_handles(&with_plain_types(text, module), module));
    if text.chars().nth(1).is_some_and(char::is_lowercase)
        && let Some(initial) = text.get_mut(..1)
    {
        initial.make_ascii_lowercase();
    }
    text.trim_end_matches('.').to_owned()
}

/// Spells types and address spaces as WGSL does.
fn with_plain_types(text: &str, module: &Module) -> String {
    use Scalar as S;
    use VectorSize::{Bi, Quad, Tri};
    let scalars = [S::BOOL, S::F16, S::F32, S::F64, S::I16, S::I32, S::I64, S::U16, S::U32, S::U64];
    let shapes_of = |scalar| {
        let shapes = [Bi, Tri, Quad].into_iter().flat_map(move |rows| {
            let matrices =
                [Bi, Tri, Quad].map(|columns| TypeInner::Matrix { columns, rows, scalar });
            matrices.into_iter().chain([TypeInner::Vector { size: rows, scalar }])
        });
        shapes.chain([TypeInner::Scalar(scalar)])
    };
    let mut text = text.to_owned();
    let mut spell = |debug: String, plain: &dyn Fn() -> String| {
        if text.contains(&debug) {
            text = text.replace(&debug, &format!("`{}`", plain()));
        }
    };
    for (handle, ty) in
        module.types.iter().filter(|(_, ty)| !matches!(ty.inner, TypeInner::HitObject))
    {
        spell(format!("{:?}", ty.inner), &|| module.to_ctx().type_to_string(handle));
    }
    for inner in scalars.into_iter().flat_map(shapes_of) {
        spell(format!("{inner:?}"), &|| {
            module
                .to_ctx()
                .type_resolution_to_string(&naga::proc::TypeResolution::Value(inner.clone()))
        });
    }
    for scalar in scalars {
        spell(format!("{scalar:?}"), &|| scalar.try_to_wgsl().unwrap_or_default().into());
    }
    for (access, mode) in
        [(StorageAccess::LOAD, "read"), (StorageAccess::LOAD | StorageAccess::STORE, "read_write")]
    {
        spell(format!("{:?}", AddressSpace::Storage { access }), &|| format!("storage, {mode}"));
    }
    text
}

/// A handle such as `[12]` becomes the name of its type, or "this value", or nothing.
fn with_plain_handles(text: &str, module: &Module) -> String {
    let mut words = Vec::<String>::new();
    for word in text.split_whitespace() {
        let bare = word.trim_end_matches(['.', ',', ')']).trim_start_matches("Some(");
        let number = bare.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')?.parse().ok());
        let Some(index) = number else {
            words.push(word.into());
            continue;
        };
        match words.last().map(|before| before.to_lowercase()).as_deref() {
            Some("type" | "target" | "by" | "to")
                if !text.starts_with("Sample level") && !text.starts_with("Call to") =>
            {
                let ty = module.types.iter().nth(index).map(|(handle, _)| handle);
                words.extend(ty.map(|ty| format!("`{}`", module.to_ctx().type_to_string(ty))));
            }
            Some("of" | "with" | "and" | "for" | "in") => words.push("this value".into()),
            Some("argument") if text.starts_with("Argument [") => words.push(index.to_string()),
            _ => {}
        }
    }
    words.join(" ")
}

/// `Capabilities(CLIP_DISTANCES)` becomes `clip distances`.
fn with_plain_flags(text: &str) -> String {
    let sets =
        ["Capabilities(", "Features(", "GlobalUse(", "StorageAccess(", "SubgroupOperationSet("];
    let mut text = text.to_owned();
    for set in sets {
        while let Some((before, rest)) = text.split_once(set)
            && let Some((flags, after)) = rest.split_once(')')
        {
            let flags = flags.to_lowercase().replace('_', " ").replace(" | ", "`, `");
            text = format!("{before}`{flags}`{after}");
        }
    }
    text
}

/// `TooFewArguments` as `too few arguments`.
pub(crate) fn spaced(name: &str) -> String {
    let mut words = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && !words.is_empty() {
            words.push(' ');
        }
        words.extend(letter.to_lowercase());
    }
    words
}
