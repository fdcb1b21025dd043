//! Making and changing values, instructions and regions. Nothing here checks types.

use cranelift_entity::EntityList;

use super::{
    Case, Function, Inst, InstData, Param, Region, RegionData, Value, ValueData, ValueDef,
};
use crate::{Const, Consts, Hints, Name, Op, Span, Type};

impl Function {
    /// Makes room for this many more instructions.
    pub fn reserve(&mut self, insts: usize) {
        self.insts.reserve(insts);
        self.values.reserve(insts);
    }

    /// Makes an instruction that is in no region yet: see [`Self::insert`].
    pub fn create_inst(&mut self, op: Op, args: &[Value], results: &[Type], span: Span) -> Inst {
        let inst = self.insts.push(InstData {
            op,
            hints: Hints::default(),
            args: EntityList::from_slice(args, &mut self.value_lists),
            results: EntityList::new(),
            regions: EntityList::new(),
            span,
            parent: None.into(),
            prev: None.into(),
            next: None.into(),
        });
        for &ty in results {
            self.add_result(inst, ty);
        }
        inst
    }

    /// Gives an instruction one more result.
    #[inline]
    pub fn add_result(&mut self, inst: Inst, ty: Type) -> Value {
        let value = self.values.push(ValueData { def: ValueDef::Result(inst), ty });
        self.insts[inst].results.push(value, &mut self.value_lists);
        value
    }

    /// Takes away the result at this index. Its uses must be gone or replaced.
    pub fn remove_result(&mut self, inst: Inst, index: usize) {
        self.detach_value(self.results(inst)[index]);
        self.insts[inst].results.remove(index, &mut self.value_lists);
    }

    /// Gives an instruction one more region, empty and without parameters.
    pub fn add_region(&mut self, inst: Inst) -> Region {
        let region = self.regions.push(RegionData::default());
        self.adopt_region(inst, region);
        region
    }

    /// Replaces an instruction's regions: to reorder or drop some, or to take another's.
    pub fn set_regions(&mut self, inst: Inst, regions: &[Region]) {
        self.insts[inst].regions.clear(&mut self.region_lists);
        for &region in regions {
            self.adopt_region(inst, region);
        }
    }

    fn adopt_region(&mut self, inst: Inst, region: Region) {
        let index = self.insts[inst].regions.push(region, &mut self.region_lists);
        self.regions[region].owner = inst.into();
        self.regions[region].index = index as u32;
    }

    /// Gives a region one more parameter. The body's parameters are the function's.
    pub fn add_param(&mut self, region: Region, ty: Type) -> Value {
        let value = self.values.push(ValueData { def: ValueDef::Param(region), ty });
        self.regions[region].params.push(value, &mut self.value_lists);
        value
    }

    /// Takes away the parameter at this index. Its uses must be gone or replaced.
    pub fn remove_param(&mut self, region: Region, index: usize) {
        self.detach_value(self.region_params(region)[index]);
        self.regions[region].params.remove(index, &mut self.value_lists);
    }

    /// Takes away each result that `keep` marks false, in one sweep. Their uses must be gone.
    pub fn retain_results(&mut self, inst: Inst, keep: &[bool]) {
        self.insts[inst].results = self.retain_values(self.insts[inst].results, keep);
    }

    /// Takes away each parameter that `keep` marks false, in one sweep. Their uses must be gone.
    pub fn retain_params(&mut self, region: Region, keep: &[bool]) {
        self.regions[region].params = self.retain_values(self.regions[region].params, keep);
    }

    fn retain_values(&mut self, mut list: EntityList<Value>, keep: &[bool]) -> EntityList<Value> {
        let mut kept = 0;
        for index in 0..list.len(&self.value_lists) {
            let values = list.as_mut_slice(&mut self.value_lists);
            let value = values[index];
            if keep.get(index) == Some(&false) {
                self.detach_value(value);
            } else {
                values[kept] = value;
                kept += 1;
            }
        }
        list.truncate(kept, &mut self.value_lists);
        list
    }

    fn detach_value(&mut self, value: Value) {
        if !matches!(self.def(value), ValueDef::Alias(_)) {
            self.values[value].def = ValueDef::Detached;
        }
    }

    /// What one of the function's parameters promises or means, to change it.
    pub fn param_mut(&mut self, value: Value) -> &mut Param {
        self.params.entry(value).or_default()
    }

    /// Sets the labels of a region of a `switch`.
    pub fn set_cases(&mut self, region: Region, cases: Vec<Case>) {
        self.regions[region].cases = cases;
    }

    /// Changes what an instruction does, keeping its operands and results.
    #[inline]
    pub fn set_op(&mut self, inst: Inst, op: Op) {
        self.insts[inst].op = op;
    }

    /// Changes what a driver is advised about an instruction.
    #[inline]
    pub fn set_hints(&mut self, inst: Inst, hints: Hints) {
        self.insts[inst].hints = hints;
    }

    pub(crate) fn for_each_op(&mut self, mut change: impl FnMut(&mut Op)) {
        self.insts.values_mut().for_each(|data| change(&mut data.op));
    }

    /// An instruction's operands, to change them in place.
    #[inline]
    pub fn args_mut(&mut self, inst: Inst) -> &mut [Value] {
        self.insts[inst].args.as_mut_slice(&mut self.value_lists)
    }

    /// Replaces all of an instruction's operands.
    pub fn set_args(&mut self, inst: Inst, args: &[Value]) {
        self.insts[inst].args.clear(&mut self.value_lists);
        self.insts[inst].args = EntityList::from_slice(args, &mut self.value_lists);
    }

    /// Gives an instruction one more operand.
    pub fn push_arg(&mut self, inst: Inst, arg: Value) {
        self.insts[inst].args.push(arg, &mut self.value_lists);
    }

    /// Takes away the operand at this index.
    pub fn remove_arg(&mut self, inst: Inst, index: usize) {
        self.insts[inst].args.remove(index, &mut self.value_lists);
    }

    /// Changes the type of a value.
    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value].ty = ty;
    }

    /// Names a result or parameter. Constants, globals and overrides take no name here.
    pub fn set_value_name(&mut self, value: Value, name: Option<Name>) {
        let can_be_named = matches!(self.def(value), ValueDef::Result(_) | ValueDef::Param(_));
        if can_be_named && (name.is_some() || self.names[value].is_some()) {
            self.names[value] = name.filter(|name| !name.is_empty());
        }
    }

    /// A constant as an operand.
    pub fn constant(&mut self, consts: &Consts, constant: Const) -> Value {
        self.inline_value(ValueDef::Const(constant), consts.ty(constant))
    }

    pub(crate) fn inline_value(&mut self, def: ValueDef, ty: Type) -> Value {
        let fresh = || self.values.push(ValueData { def, ty });
        let value = *self.inline_values.entry(def).or_insert_with(fresh);
        self.values[value].ty = ty;
        value
    }

    /// Changes what each constant, global and override operand stands for, and its type.
    /// `None` detaches one that is unused. Call [`Self::resolve_aliases`] afterwards.
    pub fn rebind_inline_values(
        &mut self,
        mut rebind: impl FnMut(ValueDef, Type) -> Option<(ValueDef, Type)>,
    ) {
        let mut values: Vec<Value> = self.inline_values.drain().map(|(_, value)| value).collect();
        values.sort_unstable();
        for value in values {
            let Some((def, ty)) = rebind(self.def(value), self.ty(value)) else {
                self.values[value].def = ValueDef::Detached;
                continue;
            };
            self.values[value] = ValueData { def, ty };
            let first = *self.inline_values.entry(def).or_insert(value);
            self.replace_value(value, first);
        }
    }

    /// Makes every use of `old` a use of `new`, in constant time, by making `old` an alias.
    /// `new` takes the name if it has none. The instruction or parameter that defined `old` must
    /// be removed, and [`Self::resolve_aliases`] called, before the pass ends.
    pub fn replace_value(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old == new {
            return;
        }
        if self.names[new].is_none() {
            self.set_value_name(new, self.names[old].clone());
        }
        let def = std::mem::replace(&mut self.values[old].def, ValueDef::Alias(new));
        if !matches!(def, ValueDef::Result(_) | ValueDef::Param(_))
            && self.inline_values.get(&def) == Some(&old)
        {
            self.inline_values.remove(&def);
        }
        self.has_aliases = true;
    }

    /// Replaces an instruction's results by these values, and removes it.
    pub fn replace_inst(&mut self, inst: Inst, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            self.replace_value(self.results(inst)[index], value);
        }
        self.remove(inst);
    }

    /// Makes one instruction's operands free of aliases.
    #[inline]
    pub fn resolve_args(&mut self, inst: Inst) {
        if !self.has_aliases {
            return;
        }
        for arg in self.insts[inst].args.as_mut_slice(&mut self.value_lists) {
            let ValueDef::Alias(mut last) = self.values[*arg].def else { continue };
            while let ValueDef::Alias(next) = self.values[last].def {
                last = next;
            }
            // Shortening the chain keeps a long run of replacements linear.
            while let ValueDef::Alias(next) = &mut self.values[*arg].def {
                *arg = std::mem::replace(next, last);
            }
        }
    }

    /// Whether a value has been replaced since [`Self::resolve_aliases`] last ran.
    pub fn has_aliases(&self) -> bool {
        self.has_aliases
    }

    /// Makes all operands free of aliases, in one sweep. It costs nothing if there are none.
    pub fn resolve_aliases(&mut self) {
        if self.has_aliases {
            self.insts.keys().for_each(|inst| self.resolve_args(inst));
            self.has_aliases = false;
        }
    }
}
