//! Gives each unrelated use of a temporary a field of its own.
//!
//! Users reuse names such as `tmp`. One use at an offset would keep all the others in memory, and
//! each overwrite would hold stages apart. A load and the stores that it may see stay together;
//! groups that share neither become separate temporaries.
//!
//! ```before
//! stage 0, 1, 0, 0 { field_store %t, 0, 0, 0, %a }
//! stage 0, 0, 0, 0 { %x: f64 = field_load %t, 1, 0, 0 }
//! stage 0, 0, 0, 0 { field_store %t, 0, 0, 0, %b }
//! ```
//! ```after
//! stage 0, 1, 0, 0 { field_store %t, 0, 0, 0, %a }
//! stage 0, 0, 0, 0 { %x: f64 = field_load %t, 1, 0, 0 }
//! stage 0, 0, 0, 0 { field_store %t.1, 0, 0, 0, %b }
//! ```

use std::collections::hash_map::Entry;

use ir_analysis::stencil::{FieldKind, Kernel};
use ir_builder::{Builder, ValueMap};
use ir_core::{Changed, Diagnostic, Func, Inst, Module, OrInternal, Pass, PassContext, Position};
use rustc_hash::FxHashMap;

use crate::edit::each_kernel_to_fixed_point;

/// Leaves no temporary whose accesses fall into groups that share no value.
pub struct SplitTemporaries;

impl Pass for SplitTemporaries {
    fn name(&self) -> &'static str {
        "split-temporaries"
    }

    fn summary(&self) -> &'static str {
        "unrelated uses of one temporary field are separate temporaries"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        each_kernel_to_fixed_point(module, split)
    }
}

fn split(module: &mut Module, func: Func, kernel: &Kernel) -> Result<bool, Diagnostic> {
    let mut groups = UnionFind::default();
    for flow in kernel.flows() {
        for &store in &flow.stores {
            groups.join(kernel.access(flow.load).inst, kernel.access(store).inst);
        }
    }
    let mut changed = false;
    for (field, uses) in kernel.fields.values().zip(kernel.uses().values()) {
        let (FieldKind::Temporary(declaration), true) = (field.kind, field.is_private()) else {
            continue;
        };
        let mut b = Builder::new(module, func, Position::After(declaration));
        let mut fields = FxHashMap::default();
        for (_, access) in uses {
            let is_first = fields.is_empty();
            let value = match fields.entry(groups.leader(access.inst)) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) if is_first => *new.insert(field.value),
                Entry::Vacant(new) => {
                    let copy = b.copy_inst(func, declaration, &mut ValueMap::new());
                    *new.insert(
                        b.function().first_result(copy).or_internal("a temporary has a result")?,
                    )
                }
            };
            b.function_mut().args_mut(access.inst)[0] = value;
        }
        changed |= fields.len() > 1;
    }
    Ok(changed)
}

/// Disjoint sets of accesses.
#[derive(Default)]
struct UnionFind {
    parents: FxHashMap<Inst, Inst>,
}

impl UnionFind {
    fn leader(&mut self, mut inst: Inst) -> Inst {
        while let Some(&parent) = self.parents.get(&inst) {
            if let Some(&grandparent) = self.parents.get(&parent) {
                self.parents.insert(inst, grandparent);
            }
            inst = parent;
        }
        inst
    }

    fn join(&mut self, a: Inst, b: Inst) {
        let (a, b) = (self.leader(a), self.leader(b));
        if a != b {
            self.parents.insert(a, b);
        }
    }
}
