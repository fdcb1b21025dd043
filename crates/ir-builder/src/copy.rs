//! Copying instructions, within a function or from another.

use ir_core::{
    Diagnostic, Event, Func, Function, Inst, Op, Position, Region, Type, Value, ValueDef, Walk,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Builder;

/// What stands in a copy for each value of the original.
#[derive(Clone, Debug, Default)]
pub struct ValueMap(FxHashMap<Value, Value>);

impl ValueMap {
    /// A map in which nothing is replaced yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets `copy` stand for `original`.
    pub fn insert(&mut self, original: Value, copy: Value) {
        self.0.insert(original, copy);
    }

    /// What stands for `original`, if anything does.
    pub fn get(&self, original: Value) -> Option<Value> {
        self.0.get(&original).copied()
    }
}

/// How a copied region ended. The terminator itself is not copied, and its operands are given as
/// they stand in the copy.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "a jump is lost unless it is emitted"]
pub enum RegionEnd {
    /// It ran to its end, and handed these values to its owner.
    Yield(Vec<Value>),
    /// It ended in this other terminator, so nothing may run after the copy.
    Jump(Op, Vec<Value>),
}

fn jump_in_copy(source: &Function, jump: Inst, fate: &str) -> Diagnostic {
    let message = format!("in a copy of its region, this `{}` {fate}", source.op(jump));
    Diagnostic::error("jump-in-copy", message).at(source.inst_span(jump))
}

impl Builder<'_> {
    /// What stands here for a value of the function `from`. Constants, globals and overrides need
    /// no entry in the map; within one function, neither does any value that stays itself.
    pub fn mapped(&mut self, from: Func, value: Value, map: &ValueMap) -> Value {
        let value = self.module.funcs[from].resolve(value);
        map.get(value).unwrap_or_else(|| match self.module.funcs[from].def(value) {
            ValueDef::Const(constant) => self.constant(constant),
            ValueDef::Global(global) => self.global(global),
            ValueDef::Override(which) => self.module.override_value(self.func(), which),
            _ => value,
        })
    }

    /// Copies an instruction of the function `from`, with all that it owns, to the cursor.
    /// Spans and names are kept, and every value that it defines is added to the map.
    pub fn copy_inst(&mut self, from: Func, inst: Inst, map: &mut ValueMap) -> Inst {
        let root = self.copy_alone(from, inst, map);
        let mut owners = vec![root];
        let mut regions = Vec::new();
        for index in 0..self.module.funcs[from].regions(inst).len() {
            let mut walk = Walk::new(self.module.funcs[from].regions(inst)[index]);
            while let Some(event) = walk.next(&self.module.funcs[from]) {
                match (event, owners.last(), regions.last()) {
                    (Event::Enter(region), Some(&owner), _) => {
                        regions.push(self.copy_region_header(from, region, owner, map));
                    }
                    (Event::Inst(inner), _, Some(&region)) => {
                        let copy = self.copy_alone(from, inner, map);
                        self.function_mut().insert(copy, Position::End(region));
                        if !self.module.funcs[from].regions(inner).is_empty() {
                            owners.push(copy);
                        }
                    }
                    (Event::Leave(_), ..) => _ = regions.pop(),
                    _ => _ = owners.pop(),
                }
            }
        }
        self.place(root);
        root
    }

    /// Copies a region that runs to its end, and gives what stands for the values that it yields,
    /// or that a function's body returns. The region's parameters must be in the map.
    ///
    /// # Errors
    /// `jump-in-copy`, with nothing copied, if the region ends in a jump, which would be lost; or
    /// as for [`Self::copy_region`], which hands such a jump over.
    pub fn copy_body(
        &mut self,
        from: Func,
        region: Region,
        map: &mut ValueMap,
    ) -> Result<Vec<Value>, Diagnostic> {
        let source = &self.module.funcs[from];
        let plain_end = if region == source.body() { Op::Return } else { Op::Yield };
        if let Some(end) = source.terminator(region).filter(|&end| source.op(end) != plain_end) {
            return Err(jump_in_copy(source, end, "would be lost")
                .with_help("use `copy_region`, and emit the jump that it gives"));
        }
        let (RegionEnd::Yield(values) | RegionEnd::Jump(_, values)) =
            self.copy_region(from, region, map)?;
        Ok(values)
    }

    /// Copies a region's instructions to the cursor, all but its terminator, and says how it ended.
    /// The region's parameters must be in the map.
    ///
    /// # Errors
    /// `jump-in-copy`, with nothing copied, if a nested jump would mean something else in the copy:
    /// a `break` or `continue` that leaves the region, or a `return` from another function or from
    /// a copy of a whole body. `missing-terminator` if the region is not finished.
    pub fn copy_region(
        &mut self,
        from: Func,
        region: Region,
        map: &mut ValueMap,
    ) -> Result<RegionEnd, Diagnostic> {
        let source = &self.module.funcs[from];
        let end = source.terminator(region).ok_or_else(|| {
            let message = format!("a region of `{}` does not end in a terminator", source.label());
            Diagnostic::error("missing-terminator", message).at(self.span)
        })?;
        let may_return = from == self.func() && region != source.body();
        let is_inside = |inst: Inst| {
            std::iter::once(inst)
                .chain(source.ancestors(inst))
                .any(|at| source.parent(at) == Some(region))
        };
        let strays = |&jump: &Inst| match source.op(jump) {
            _ if jump == end => false,
            Op::Return => !may_return,
            Op::Break | Op::Continue => !source.jump_target(jump).is_some_and(is_inside),
            _ => false,
        };
        if let Some(jump) = source.insts_within(region).find(strays) {
            return Err(jump_in_copy(source, jump, "would go somewhere else"));
        }
        let (op, handed_out) = (source.op(end), source.args(end).to_vec());
        let insts: Vec<Inst> = source.insts(region).filter(|&inst| inst != end).collect();
        for inst in insts {
            self.copy_inst(from, inst, map);
        }
        let values = handed_out.into_iter().map(|value| self.mapped(from, value, map)).collect();
        Ok(if op == Op::Yield { RegionEnd::Yield(values) } else { RegionEnd::Jump(op, values) })
    }

    fn copy_alone(&mut self, from: Func, inst: Inst, map: &mut ValueMap) -> Inst {
        let source = &self.module.funcs[from];
        let (op, span) = (source.op(inst), source.inst_span(inst));
        let mut args: SmallVec<[Value; 8]> = source.args(inst).into();
        let results: SmallVec<[Value; 2]> = source.results(inst).into();
        for arg in &mut args {
            *arg = self.mapped(from, *arg, map);
        }
        let copy = self.function_mut().create_inst(op, &args, &[], span);
        let hints = self.module.funcs[from].hints(inst);
        self.function_mut().set_hints(copy, hints);
        for original in results {
            self.copy_value(from, original, map, |b, ty| b.function_mut().add_result(copy, ty));
        }
        copy
    }

    fn copy_region_header(
        &mut self,
        from: Func,
        region: Region,
        owner: Inst,
        map: &mut ValueMap,
    ) -> Region {
        let source = &self.module.funcs[from];
        let (cases, params) =
            (source.cases(region).to_vec(), source.region_params(region).to_vec());
        let copy = self.function_mut().add_region(owner);
        self.function_mut().set_cases(copy, cases);
        for original in params {
            self.copy_value(from, original, map, |b, ty| b.function_mut().add_param(copy, ty));
        }
        copy
    }

    fn copy_value(
        &mut self,
        from: Func,
        original: Value,
        map: &mut ValueMap,
        define: impl FnOnce(&mut Self, Type) -> Value,
    ) {
        let source = &self.module.funcs[from];
        let (ty, name) = (source.ty(original), source.value_name(original).cloned());
        let copy = define(self, ty);
        self.function_mut().set_value_name(copy, name);
        map.insert(original, copy);
    }
}
