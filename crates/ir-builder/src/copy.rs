//! Copying instructions, within a function or from another.

use ir_core::{Event, Func, Inst, Position, Region, Type, Value, ValueDef, Walk};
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

    /// Copies a region's instructions to the cursor, all but its terminator, and gives what stands
    /// for that terminator's operands. The region's parameters must be in the map.
    pub fn copy_body(&mut self, from: Func, region: Region, map: &mut ValueMap) -> Vec<Value> {
        let source = &self.module.funcs[from];
        let end = source.terminator(region);
        let handed_out = end.map_or(Vec::new(), |end| source.args(end).to_vec());
        let insts: Vec<Inst> = source.insts(region).filter(|&inst| Some(inst) != end).collect();
        for inst in insts {
            self.copy_inst(from, inst, map);
        }
        handed_out.into_iter().map(|value| self.mapped(from, value, map)).collect()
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
