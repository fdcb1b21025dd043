//! Replaces a load by the value that its memory is known to hold.
//!
//! The value comes from an earlier store to the same place, or is a part of a larger one that was
//! stored or loaded, if nothing in between may write there.
//!
//! ```text
//! store %p, %a                               store %p, %a
//! %b: f32 = load %p                    =>    return %a
//! return %b
//! ```

use ir_analysis::aliasing::{Place, is_volatile};
use ir_analysis::effects::CallSummaries;
use ir_analysis::regions::OpenRegions;
use ir_analysis::writes::Writes;
use ir_core::{
    Bounds, Changed, Diagnostic, Event, Func, Function, Inst, Module, Op, Pass, PassContext, Value,
    ValueDef, Walk,
};
use rustc_hash::FxHashMap;

use crate::support::{MAX_ROUNDS, Values, extract_before, try_rewrite_functions};

/// Leaves no load of a value that was just stored.
#[derive(Clone, Copy, Debug, Default)]
pub struct ForwardLoads;

impl Pass for ForwardLoads {
    fn name(&self) -> &'static str {
        "forward-loads"
    }

    fn summary(&self) -> &'static str {
        "no load reads a value that is at hand from a store, or from a larger load"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        let mut calls = CallSummaries::new();
        let is_load = |op| matches!(op, Op::Load | Op::FieldLoad(_));
        try_rewrite_functions(module, is_load, |module, func, _| {
            let mut changed = false;
            for _ in 0..MAX_ROUNDS {
                let forwarded = Sweep::new(&mut calls).run(module, func)?;
                changed |= !forwarded.is_empty();
                // A constant may be an index that tells apart places which seemed to overlap.
                if forwarded.iter().all(|&value| module.funcs[func].as_const(value).is_none()) {
                    break;
                }
            }
            Ok(changed)
        })
    }
}

struct Sweep<'a> {
    /// The latest store to each place, a `var` with a value counting as one, or load of an aggregate from it.
    known: FxHashMap<Place, Inst>,
    open: OpenRegions,
    writes: Option<Writes>,
    calls: &'a mut CallSummaries,
}

impl<'a> Sweep<'a> {
    fn new(calls: &'a mut CallSummaries) -> Self {
        Self { known: FxHashMap::default(), open: OpenRegions::default(), writes: None, calls }
    }

    /// Gives the values that replaced loads.
    fn run(&mut self, module: &mut Module, func: Func) -> Result<Vec<Value>, Diagnostic> {
        let (mut walk, mut forwarded) = (Walk::new(module.funcs[func].body()), Vec::new());
        while let Some(event) = walk.next(&module.funcs[func]) {
            let function = &module.funcs[func];
            match event {
                Event::Enter(region) => self.open.enter(region),
                Event::Leave(region) => self.open.leave(region),
                Event::Inst(inst) => match function.op(inst) {
                    Op::Store | Op::FieldStore(_) => self.remember(module, function, inst),
                    Op::Var if !function.args(inst).is_empty() => {
                        self.remember(module, function, inst)
                    }
                    Op::Load | Op::FieldLoad(_) => {
                        forwarded.extend(self.forward(module, func, inst)?)
                    }
                    _ => {}
                },
                Event::Done(_) => {}
            }
        }
        Ok(forwarded)
    }

    fn remember(&mut self, module: &Module, function: &Function, inst: Inst) {
        let place = Place::touched_by(function, inst);
        // Out of bounds, a checked store does nothing and the load after it gives zero.
        let is_checked =
            module.bounds == Bounds::Zero || matches!(function.op(inst), Op::FieldStore(_));
        // The caller's own index may have been out of bounds.
        let may_be_stray = module.bounds == Bounds::Zero
            && function.entry.is_none()
            && matches!(function.def(place.root()), ValueDef::Param(_));
        if (!is_checked || !may_be_stray && place.is_surely_in_bounds(module, function))
            && !is_volatile(module, function, place.root())
        {
            self.known.insert(place, inst);
        }
    }

    fn forward(
        &mut self,
        module: &mut Module,
        func: Func,
        load: Inst,
    ) -> Result<Option<Value>, Diagnostic> {
        let function = &module.funcs[func];
        let Some((whole, path)) = self.find(module, function, load) else {
            if function.ty(function.results(load)[0]).as_scalar().is_none() {
                self.remember(module, function, load);
            }
            return Ok(None);
        };
        let value = extract_before(module, func, load, whole, &path)?;
        module.funcs[func].replace_inst(load, &[value]);
        Ok(Some(value))
    }

    /// A value that holds what the load would read, and the path to that part of it.
    fn find(
        &mut self,
        module: &Module,
        function: &Function,
        load: Inst,
    ) -> Option<(Value, Values)> {
        if self.known.is_empty() {
            return None;
        }
        let (mut place, mut path) = (Place::touched_by(function, load), Values::new());
        loop {
            if let Some(&earlier) = self.known.get(&place)
                && self.open.sees(function, earlier)
                && !(self.writes.get_or_insert_with(|| Writes::of(module, function, self.calls)))
                    .may_change(module, function, earlier, load)
            {
                let loaded =
                    function.first_result(earlier).filter(|_| function.op(earlier) != Op::Var);
                let value = loaded.or(function.args(earlier).last().copied());
                return Some((function.resolve(value?), path));
            }
            path.insert(0, place.pop().filter(|&index| function.as_const(index).is_some())?);
        }
    }
}
