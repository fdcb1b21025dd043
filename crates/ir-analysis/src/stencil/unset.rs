//! Warnings of temporaries that are read before they are set.

use std::collections::BTreeSet;

use ir_core::{Diagnostic, Func, Module, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::Domains;
use super::uniform::{Assumed, Uniforms};
use super::{Access, AxisRange, Bound, FieldId, FieldKind, Flow, K, Kernel, Zone};

/// Each set of conditions costs a summary of the kernel. Reads under further ones are warned of.
const MOST_CASES: usize = 32;

/// Says that no load which counts finds a temporary unset, so that it need not be zeroed. A pass
/// attaches this to its context where its rewrite hides that from [`Kernel::unset_temporaries`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AlwaysSet {
    /// The kernel's name.
    pub kernel: String,
    /// The result of the `temporary`.
    pub temporary: Value,
}

impl Kernel {
    /// The temporaries that may be read where nothing was stored, on a level that they have.
    pub fn unset_temporaries(&self) -> BTreeSet<FieldId> {
        let has_level = |zone: &Zone| !zone.0[K].intersect(AxisRange::DOMAIN).is_empty();
        let flows = self.flows().into_iter().filter(|it| it.unset.zones().iter().any(has_level));
        let read_outside = self.fields.iter().filter(|(_, field)| {
            field.read_outside && matches!(field.kind, FieldKind::Temporary(_))
        });
        let loaded = flows.map(|flow| self.access(flow.load).reference.field);
        loaded.chain(read_outside.map(|(id, _)| id)).collect()
    }
}

/// A warning for each place in the source where a temporary may be read before it is set.
///
/// Reads that are unset only on domains too small for the kernel's intervals are not reported, nor
/// are those that a condition on the kernel's scalars keeps from running where they are unset.
pub fn unset_reads(module: &Module, func: Func) -> Vec<Diagnostic> {
    let (function, kernel) = (&module.funcs[func], Kernel::scan(module, func, None));
    let (uniforms, stores) = (Uniforms::of(function), kernel.stores());
    let (mut cases, mut reported) = (FxHashMap::default(), FxHashSet::default());
    let mut warnings = Vec::new();
    for mut flow in kernel.flows_on(Domains::Large) {
        if lasting(&flow).is_none() {
            continue;
        }
        let Access { inst, reference, .. } = kernel.access(flow.load);
        let facts = uniforms.facts_at(function, *inst);
        if !facts.is_empty() && (cases.len() < MOST_CASES || cases.contains_key(&facts)) {
            let case = cases.entry(facts).or_insert_with_key(|facts| {
                Kernel::scan(module, func, Some(Assumed { uniforms: &uniforms, facts }))
            });
            flow = case.flow(flow.load, &stores[reference.field], Domains::Large);
        }
        let span = function.inst_span(*inst);
        let Some(unset) = lasting(&flow) else { continue };
        if !reported.insert((reference.field, span)) {
            continue;
        }
        let name = &kernel.fields[reference.field].name;
        let message = match describe_levels(unset.0[K]) {
            _ if flow.stores.is_empty() => format!("temporary `{name}` is read before it is set"),
            Some(levels) => format!("temporary `{name}` may be unset at {levels}"),
            None => format!("temporary `{name}` may be unset at some points"),
        };
        let help = "it reads as zero there; set it first, outside any condition";
        warnings.push(Diagnostic::warning("unset-temporary", message).at(span).with_help(help));
    }
    warnings
}

/// A zone around the unset places that a large domain has.
fn lasting(flow: &Flow) -> Option<Zone> {
    flow.unset.zones().iter().copied().filter(|zone| zone.lasts()).reduce(Zone::hull)
}

/// Names the levels, if there is a fixed number of them.
fn describe_levels(levels: AxisRange) -> Option<String> {
    let mut pairs =
        levels.low_bounds().flat_map(|low| levels.high_bounds().map(move |high| (low, high)));
    let [first, last] = pairs.find_map(|pair| match pair {
        (Bound::Start(low), Bound::Start(high)) => Some([low, high - 1].map(|at| at.to_string())),
        (Bound::End(low), Bound::End(high)) => {
            Some([low, high - 1].map(|at| if at == 0 { "nk".into() } else { format!("nk{at:+}") }))
        }
        _ => None,
    })?;
    Some(if first == last { format!("level {first}") } else { format!("levels {first} to {last}") })
}
