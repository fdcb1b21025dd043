//! Removes stores whose value nothing can read.
//!
//! A store is dead if its variable or temporary field is never read, or if the same place is
//! stored again before any load, call, barrier or branch that could see it.
//!
//! ```text
//! store %p, %a                         =>    store %p, %b
//! store %p, %b
//! ```

use bumpalo::Bump;
use ir_analysis::aliasing::{Place, is_volatile, root_of};
use ir_analysis::resources::is_resource;
use ir_core::{
    Changed, Diagnostic, EntitySet, Func, Function, Global, Inst, Module, Op, Pass, PassContext,
    Value, ValueDef,
};

use crate::support::{Table, rewrite_functions, until_stable};

/// How many stores wait to be overwritten at a time. This keeps the pass linear.
const MAX_PENDING: usize = 16;

/// Leaves no store that is overwritten at once, or that goes to memory which is never read.
#[derive(Clone, Copy, Debug, Default)]
pub struct RemoveDeadStores;

impl Pass for RemoveDeadStores {
    fn name(&self) -> &'static str {
        "remove-dead-stores"
    }

    fn summary(&self) -> &'static str {
        "no store is overwritten unseen, or goes to a variable that is never read"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        // Each store that goes makes room for another to wait.
        Ok(until_stable(|| remove_stores(module)).into())
    }
}

fn remove_stores(module: &mut Module) -> bool {
    let (mut read_globals, mut to_globals) = (EntitySet::new(), Vec::new());
    let touches_memory = |op: Op| !op.effects().is_pure() && !op.is_terminator();
    let changed = rewrite_functions(module, touches_memory, |module, func, scratch| {
        let stores = survey(module, func, &mut read_globals, scratch);
        to_globals.extend(stores.to_globals.iter().map(|&(global, store)| (global, func, store)));
        stores.dead.iter().for_each(|&store| module.funcs[func].remove(store));
        !stores.dead.is_empty()
    });
    // Without entry points, the functions that read a global may be yet to come.
    let is_complete = module.entry_points().next().is_some();
    to_globals.retain(|&(global, ..)| is_complete && !read_globals.contains(global));
    to_globals.iter().for_each(|&(_, func, store)| module.funcs[func].remove(store));
    changed.is_yes() || !to_globals.is_empty()
}

#[derive(Default)]
struct Stores {
    dead: Vec<Inst>,
    /// Those to private and workgroup variables, which any function may read.
    to_globals: Vec<(Global, Inst)>,
}

fn survey(
    module: &Module,
    func: Func,
    read_globals: &mut EntitySet<Global>,
    scratch: &Bump,
) -> Stores {
    let function = &module.funcs[func];
    let mut is_read: Table<Value, bool> = Table::per_value(scratch, function);
    let (mut stores, mut to_locals, mut pending) =
        (Stores::default(), Vec::new(), Pending::default());
    for inst in function.all_insts() {
        let (op, args) = (function.op(inst), function.args(inst));
        if matches!(op, Op::Store | Op::FieldStore(_)) {
            let root = root_of(function, args[0]);
            match function.def(root) {
                ValueDef::Result(_) => to_locals.push((root, inst)),
                ValueDef::Global(global) if !is_resource(module, global) => {
                    stores.to_globals.push((global, inst))
                }
                _ => {}
            }
            stores.dead.extend(pending.store(module, function, inst));
        } else if !op.effects().is_pure() {
            for &arg in args.iter().filter(|&&arg| function.ty(arg).shape().is_none()) {
                let root = root_of(function, arg);
                is_read[root] = true;
                if let ValueDef::Global(global) = function.def(root) {
                    read_globals.insert(global);
                }
            }
            pending.pass(module, function, inst);
        }
    }
    stores
        .dead
        .extend(to_locals.iter().filter(|(root, _)| !is_read[*root]).map(|&(_, store)| store));
    stores
}

/// The latest stores of a straight run of code that nothing has read yet.
#[derive(Default)]
struct Pending(Vec<(Place, Inst)>);

impl Pending {
    /// Adds a store, and gives the one that it overwrites.
    fn store(&mut self, module: &Module, function: &Function, store: Inst) -> Option<Inst> {
        let place = Place::touched_by(function, store);
        if is_volatile(module, function, place.root()) {
            return None;
        }
        if let Some((_, earlier)) = self.0.iter_mut().find(|(other, _)| *other == place) {
            return Some(std::mem::replace(earlier, store));
        }
        if self.0.len() == MAX_PENDING {
            self.0.remove(0);
        }
        self.0.push((place, store));
        None
    }

    /// Forgets the stores that an instruction may see.
    fn pass(&mut self, module: &Module, function: &Function, inst: Inst) {
        match function.op(inst) {
            _ if self.0.is_empty() => {}
            Op::Load | Op::LoadAt | Op::FieldLoad(_) => {
                let read = Place::touched_by(function, inst);
                self.0.retain(|(place, _)| !place.may_overlap(&read, module, function));
            }
            Op::Var | Op::Position(_) => {}
            _ => self.0.clear(),
        }
    }
}
