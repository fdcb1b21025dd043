//! Workgroup sizes that the host can specialize.
//!
//! Before version 1.6 that takes a built-in constant, which sizes every entry point of the module.

use ir_analysis::calls::reachable;
use ir_core::{Builtin, Dimension, Effects, Func, Io, Module, Stage};

use crate::writer::minor_version;

pub(crate) const SINGLE: [Dimension; 3] = [Dimension::Fixed(1); 3];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sizing {
    /// Each entry point states its own size.
    Own,
    /// All run at this size. Those that want one invocation send the others away at once.
    Shared([Dimension; 3]),
    /// The overrides in the sizes must be made constants.
    Impossible,
}

impl Sizing {
    pub fn of(module: &Module) -> Self {
        let sizes = || {
            let entries =
                module.funcs.iter().filter_map(|(func, it)| Some((func, it.entry.as_ref()?)));
            entries
                .filter(|(_, it)| it.stage == Stage::Compute)
                .map(|(func, it)| (func, it.workgroup_size))
        };
        let is_settable =
            |size: &[Dimension; 3]| size.iter().any(|&axis| is_settable(module, axis));
        let Some(shared) = sizes().map(|(_, size)| size).find(is_settable) else {
            return Self::Own;
        };
        let others: Vec<_> = sizes().filter(|&(_, size)| size != shared).collect();
        if others.is_empty() {
            Self::Shared(shared)
        } else if minor_version(module) >= 6 {
            Self::Own
        } else if others.iter().all(|&(_, size)| size == SINGLE)
            && work_alone(module, others.iter().map(|it| it.0).collect())
        {
            Self::Shared(shared)
        } else {
            Self::Impossible
        }
    }
}

pub(crate) fn is_settable(module: &Module, axis: Dimension) -> bool {
    matches!(axis, Dimension::Override(which) if !crate::overrides::is_plain(&module.overrides[which]))
}

/// Whether these entry points cannot tell how many invocations were started with them.
fn work_alone(module: &Module, entries: Vec<Func>) -> bool {
    let is_alone = |func: Func| {
        let function = &module.funcs[func];
        let counts = |io| io == Some(Io::Builtin(Builtin::NumSubgroups));
        let takes_count = function.params().iter().any(|&param| {
            let members = module.types.as_struct(function.ty(param)).map(|data| &data.members);
            counts(function.param(param).io)
                || members.into_iter().flatten().any(|it| counts(it.io))
        });
        !takes_count && !function.may_contain(|op| op.effects().intersects(Effects::CONVERGENT))
    };
    reachable(module, entries).iter().all(is_alone)
}
