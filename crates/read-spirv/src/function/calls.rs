//! Calls and parameters.

use std::collections::VecDeque;

use ir_builder::Builder;
use ir_core::{Func, Op, Type, Value, ValueDef};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Translator;
use super::values::{Item, Place};
use crate::binary::{Id, Instruction};
use crate::error::{Result, invalid};
use crate::types::Kind;
use crate::usage::SUBGROUP_PLACE;

/// The IR function for each SPIR-V function and list of parameter types.
#[derive(Default)]
pub(super) struct Instances {
    known: FxHashMap<(Id, Vec<Type>), Func>,
    /// Those without a body yet.
    waiting: VecDeque<(Id, Func)>,
}

impl Instances {
    pub fn next_waiting(&mut self) -> Option<(Id, Func)> {
        self.waiting.pop_front()
    }
}

impl<'a> Translator<'a, '_> {
    /// The input and output variables that a function and its callees use.
    pub(super) fn interface_used(&self, function: Id) -> Vec<Id> {
        let named = self.usage.functions.get(&function).into_iter().flat_map(|f| &f.variables);
        let is_interface = |&id: &Id| {
            id == SUBGROUP_PLACE || self.decls.variable(id).is_ok_and(|v| v.is_input_or_output())
        };
        named.copied().filter(is_interface).collect()
    }

    pub(super) fn call(&mut self, inst: Instruction<'_>) -> Result<bool> {
        if inst.op != spirv::Op::FunctionCall {
            return Ok(false);
        }
        let callee = inst.word(2)?;
        let mut args = Vec::new();
        for &id in inst.tail(3).iter().chain(&self.interface_used(callee)) {
            let places = match self.item(id)? {
                Item::Place(place) => vec![place],
                Item::Combined(places) => places.to_vec(),
                _ => {
                    args.push(self.value(id)?);
                    continue;
                }
            };
            for place in places {
                let place = self.place_in_sight(place)?;
                args.push(self.pointer(&place)?);
            }
        }
        let func = self.instance(callee, args.iter().map(|&arg| self.b.ty(arg)).collect())?;
        let call = self.b.emit(Op::Call(func), &args)?;
        match self.b.function().first_result(call) {
            Some(value) => self.set_result(inst, value),
            None => Ok(true),
        }
    }

    fn instance(&mut self, id: Id, params: Vec<Type>) -> Result<Func> {
        let key = (id, params);
        if let Some(&func) = self.instances.known.get(&key) {
            return Ok(func);
        }
        let result = self.decls.ty(self.decls.function(id)?[0].word(0)?)?;
        let result = if let Kind::Void = result.kind { None } else { Some(result.value.clone()?) };
        // glslang writes the parameter types into the name, after a parenthesis.
        let name = self.decls.marks.of(id).name().split('(').next().unwrap_or_default();
        let mut b = Builder::new_function(self.b.module, name, result);
        for &ty in &key.1 {
            b.param("", ty);
        }
        self.instances.waiting.push_back((id, b.func()));
        self.instances.known.insert(key, b.func());
        Ok(b.func())
    }

    /// Fills in a function that a call has declared.
    pub(super) fn callee(&mut self, id: Id) -> Result<()> {
        let function = self.decls.function(id)?;
        self.parameters(id, function).map_err(|error| function[0].blame(error))?;
        self.body(id)
    }

    fn parameters(&mut self, id: Id, function: &[Instruction<'_>]) -> Result<()> {
        let mismatch = || invalid("a call's arguments do not fit its function");
        let mut given = self.b.function().params().to_vec().into_iter();
        let mut next = |this: &mut Self, id: Id| -> Result<Value> {
            let value = given.next().ok_or_else(mismatch)?;
            this.name(value, id);
            Ok(value)
        };
        let head = function.iter().take_while(|inst| inst.op != spirv::Op::Label);
        for param in head.filter(|inst| inst.op == spirv::Op::FunctionParameter) {
            let [ty, id] = param.head()?;
            let pointee = self.decls.pointer_type(ty).ok().map(|(_, pointee)| pointee);
            let (first, held) = (next(self, id)?, self.decls.ty(pointee.unwrap_or(ty))?);
            let place = |root| Place::whole(root, pointee.unwrap_or(ty));
            let item = if held.is_combined {
                Item::Combined(Box::new([first, next(self, id)?].map(place)))
            } else if held.is_handle || pointee.is_some() {
                Item::Place(place(first))
            } else {
                Item::Value(self.fit(first, self.decls.value_type(ty)?)?)
            };
            self.define(id, item)?;
        }
        for variable in self.interface_used(id) {
            let value = next(self, variable)?;
            self.bind_interface(variable, value)?;
        }
        if given.next().is_some() { Err(mismatch()) } else { Ok(()) }
    }

    /// Makes an input variable stand for a value, or an output variable for a pointer.
    pub(super) fn bind_interface(&mut self, variable: Id, root: Value) -> Result<()> {
        let item = match variable {
            SUBGROUP_PLACE => Item::Value(root),
            _ => Item::Place(Place::whole(root, self.decls.variable(variable)?.pointee)),
        };
        self.items.insert(variable, item);
        Ok(())
    }

    /// Keeps in use each buffer that the function only makes a pointer into, as Vulkan counts it.
    pub(super) fn keep_buffers(&mut self) -> Result<()> {
        let function = self.b.function();
        let named: Vec<Value> = function
            .values()
            .filter(|&value| {
                matches!(function.def(value), ValueDef::Global(global)
                    if self.b.module.globals[global].space.is_host_visible())
            })
            .collect();
        let mut unused: FxHashSet<Value> = named.iter().copied().collect();
        for inst in function.all_insts() {
            for arg in function.args(inst) {
                unused.remove(arg);
            }
        }
        named.iter().filter(|value| unused.contains(value)).try_for_each(|&value| {
            self.in_prologue(|this| this.b.emit(Op::Keep, &[value]).map(drop))
        })
    }
}
