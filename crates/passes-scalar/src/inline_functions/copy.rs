//! Copying a whole body into a caller.
//!
//! Most of a shader's code passes through here, so values are mapped by a table, not by the
//! builder's hash map, which suits small pieces of a large function.

use bumpalo::Bump;
use ir_core::{
    Diagnostic, Event, Func, Function, Inst, Module, OrInternal, Position, Region, Value, ValueDef,
};

use crate::support::{Table, Values};

/// Puts the body of `callee`, which returns only at its end, in the place of a call.
pub(super) fn replace_call(
    module: &mut Module,
    func: Func,
    call: Inst,
    callee: &Function,
    scratch: &Bump,
) -> Result<(), Diagnostic> {
    let mut copier = Copier { module, func, callee, copies: Table::per_value(scratch, callee) };
    let caller = &copier.module.funcs[func];
    for (&param, &arg) in callee.params().iter().zip(caller.args(call)) {
        copier.copies[param] = Some(caller.resolve(arg));
    }
    let (mut position, mut owner) = (Position::Before(call), call);
    let (mut args, mut outer) = (Values::new(), Vec::new());
    for event in callee.walk(callee.body()).skip(1) {
        match event {
            Event::Inst(inst) => {
                args.clear();
                callee.args(inst).iter().for_each(|&arg| args.push(copier.operand(arg)));
                if Some(inst) == callee.last(callee.body()) {
                    break;
                }
                let copy = copier.inst(inst, &args, position);
                if !callee.regions(inst).is_empty() {
                    outer.push((position, std::mem::replace(&mut owner, copy)));
                }
            }
            Event::Enter(region) => position = Position::End(copier.region(region, owner)),
            Event::Done(_) => (position, owner) = outer.pop().or_internal("an open region")?,
            Event::Leave(_) => {}
        }
    }
    module.funcs[func].replace_inst(call, &args);
    Ok(())
}

struct Copier<'a> {
    module: &'a mut Module,
    func: Func,
    callee: &'a Function,
    copies: Table<'a, Value, Option<Value>>,
}

impl Copier<'_> {
    fn operand(&mut self, value: Value) -> Value {
        *self.copies[value].get_or_insert_with(|| match self.callee.def(value) {
            ValueDef::Const(constant) => self.module.const_value(self.func, constant),
            ValueDef::Global(global) => self.module.global_value(self.func, global),
            ValueDef::Override(which) => self.module.override_value(self.func, which),
            _ => value,
        })
    }

    fn inst(&mut self, inst: Inst, args: &[Value], position: Position) -> Inst {
        let (callee, caller) = (self.callee, &mut self.module.funcs[self.func]);
        let copy = caller.create_inst(callee.op(inst), args, &[], callee.inst_span(inst));
        caller.insert(copy, position);
        caller.set_hints(copy, callee.hints(inst));
        self.define(callee.results(inst), |caller, value| {
            caller.add_result(copy, callee.ty(value))
        });
        copy
    }

    fn region(&mut self, region: Region, owner: Inst) -> Region {
        let (callee, caller) = (self.callee, &mut self.module.funcs[self.func]);
        let copy = caller.add_region(owner);
        caller.set_cases(copy, callee.cases(region).to_vec());
        self.define(callee.region_params(region), |caller, value| {
            caller.add_param(copy, callee.ty(value))
        });
        copy
    }

    fn define(&mut self, values: &[Value], add: impl Fn(&mut Function, Value) -> Value) {
        let caller = &mut self.module.funcs[self.func];
        for &value in values {
            let copy = add(caller, value);
            if let Some(name) = self.callee.value_name(value) {
                caller.set_value_name(copy, Some(name.clone()));
            }
            self.copies[value] = Some(copy);
        }
    }
}
