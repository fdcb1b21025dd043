//! Entry points, and what their parameters and results mean.

use ir_core::{Dimension, EntryPoint, Function, Io, Module, Site, Space, Stage, Type, TypeData};
use rustc_hash::FxHashSet;

use crate::builtins::{self, Direction};
use crate::{Checked, Report, ensure, globals};

pub fn check(module: &Module, report: &mut Report) {
    let mut names = FxHashSet::default();
    for (func, function) in module.funcs.iter() {
        let checked = match &function.entry {
            Some(entry) => {
                check_entry(module, function, entry, names.insert((&function.name, entry.stage)))
            }
            None => check_no_io(function),
        };
        report.check(Site::Func(func), checked);
    }
}

fn check_no_io(function: &Function) -> Checked {
    let has_io = function.result_io.is_some()
        || function.params().iter().any(|&p| function.param(p).io.is_some());
    ensure!(
        !has_io,
        "entry-io",
        "`{}` is no shader entry point, so it has no builtins or locations",
        function.label()
    );
    Ok(())
}

fn check_entry(
    module: &Module,
    function: &Function,
    entry: &EntryPoint,
    is_unique: bool,
) -> Checked {
    let (name, stage) = (function.label(), entry.stage);
    ensure!(function.name.is_some(), "entry-name", "an entry point needs a name");
    ensure!(is_unique, "entry-name", "two {stage} entry points are named `{name}`");
    for size in entry.workgroup_size {
        ensure!(
            size != Dimension::Fixed(0),
            "workgroup-size",
            "the workgroup of `{name}` is empty"
        );
        ensure!(
            stage == Stage::Compute || size == Dimension::Fixed(1),
            "workgroup-size",
            "only compute shaders have a workgroup size"
        );
        if let Dimension::Override(which) = size {
            globals::check_size_override(module, which)?;
        }
    }
    if let Some(size) = entry.subgroup_size {
        ensure!(
            stage == Stage::Compute,
            "subgroup-size",
            "only compute shaders have a subgroup size"
        );
        match size {
            Dimension::Fixed(size) => {
                ensure!(size.is_power_of_two(), "subgroup-size", "{size} is no power of two");
            }
            Dimension::Override(which) => globals::check_size_override(module, which)?,
        }
    }
    ensure!(
        entry.early_depth_test.is_none() || stage == Stage::Fragment,
        "entry-io",
        "only fragment shaders have a depth test"
    );
    if stage == Stage::Kernel {
        return check_kernel(module, function);
    }
    ensure!(
        stage != Stage::Compute || function.result.is_none(),
        "entry-io",
        "a compute shader returns nothing"
    );
    let inputs =
        function.params().iter().map(|&param| (function.ty(param), function.param(param).io));
    let outputs = function.result.map(|ty| (ty, function.result_io)).into_iter();
    check_io(module, name, (stage, Direction::Input), inputs)?;
    check_io(module, name, (stage, Direction::Output), outputs)
}

fn check_kernel(module: &Module, function: &Function) -> Checked {
    for &param in function.params() {
        let ty = function.ty(param);
        let fits = match module.types[ty] {
            TypeData::Scalar(_) | TypeData::Field(_) => true,
            TypeData::Pointer(pointer) => pointer.space == Space::Storage,
            _ => false,
        };
        ensure!(
            fits,
            "kernel-parameter",
            "a kernel takes scalars, fields and storage pointers, not a {}",
            module.types.display(ty)
        );
    }
    check_no_io(function)
}

/// Checks all the inputs, or all the outputs, of one entry point.
fn check_io(
    module: &Module,
    name: &str,
    place: (Stage, Direction),
    items: impl Iterator<Item = (Type, Option<Io>)>,
) -> Checked {
    let mut taken = FxHashSet::default();
    let mut claim = |ty: Type, io: Option<Io>| {
        let fits = module.types.is_constructible(ty) && module.types.as_struct(ty).is_none();
        let slot = io.filter(|_| fits).map(|io| match io {
            Io::Builtin(builtin) => (Some(builtin), 0, None),
            Io::Location(location) => (None, location.index, location.blend_src),
        });
        ensure!(
            slot.is_some(),
            "entry-io",
            "each input and output of `{name}` needs a builtin or a location, or is a struct of such"
        );
        ensure!(taken.insert(slot), "entry-io", "`{name}` uses a builtin or location twice");
        if let Some(Io::Builtin(builtin)) = io {
            return builtins::check(&module.types, builtin, ty, place);
        }
        ensure!(place.0 != Stage::Compute, "entry-io", "a compute shader takes only builtins");
        Ok(())
    };
    for (ty, io) in items {
        match module.types.as_struct(ty) {
            Some(data) if io.is_none() => {
                data.members.iter().try_for_each(|m| claim(m.ty, m.io))?
            }
            _ => claim(ty, io)?,
        }
    }
    Ok(())
}
