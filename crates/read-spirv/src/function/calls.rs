//! Calls and parameters.

use std::collections::{BTreeMap, VecDeque};

use ir_builder::Builder;
use ir_core::{Func, Op, Type, Value, ValueDef};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Translator;
use super::values::{AccessChain, Item, as_u32};
use crate::binary::{Id, Instruction};
use crate::error::{Result, invalid};
use crate::types::Kind;
use crate::usage::SUBGROUP_PLACE;

/// A SPIR-V function, as some call needs it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Instance {
    pub function: Id,
    params: Vec<Type>,
    /// By the number of their SPIR-V parameter.
    ways: BTreeMap<usize, Way>,
}

/// The way from a variable to a part that has no pointer, such as a column of a row-major matrix.
/// The call passes the variable, and then each index that is not known here.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Way {
    root_type: Id,
    indices: Vec<Option<u32>>,
}

/// The IR function for each instance.
#[derive(Default)]
pub(super) struct Instances {
    known: FxHashMap<Instance, Func>,
    /// Those without a body yet.
    waiting: VecDeque<(Instance, Func)>,
}

impl Instances {
    pub fn next_waiting(&mut self) -> Option<(Instance, Func)> {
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
        let (mut args, mut ways) = (Vec::new(), BTreeMap::new());
        for (number, &id) in inst.tail(3).iter().chain(&self.interface_used(callee)).enumerate() {
            let places = match self.item(id)? {
                Item::Pointer(place) => vec![place],
                Item::Combined(places) => places.to_vec(),
                Item::Tile(snapshot) => vec![snapshot.place],
                _ => {
                    args.push(self.value(id)?);
                    continue;
                }
            };
            for place in places {
                let place = self.place_in_sight(place)?;
                ways.extend(self.pass(&place, &mut args)?.map(|way| (number, way)));
            }
        }
        let params = args.iter().map(|&arg| self.b.ty(arg)).collect();
        let func = self.instance(Instance { function: callee, params, ways })?;
        let call = self.b.emit(Op::Call(func), &args)?;
        match self.b.function().first_result(call) {
            Some(value) => self.set_result(inst, value),
            None => Ok(true),
        }
    }

    /// Adds the arguments that stand for a place, and gives its way if one pointer will not do.
    fn pass(&mut self, place: &AccessChain, args: &mut Vec<Value>) -> Result<Option<Way>> {
        if let Some(pointer) = self.contiguous(place)? {
            args.push(pointer);
            return Ok(None);
        }
        let known = |&index: &Value| as_u32(&self.b, index);
        args.push(place.root);
        args.extend(place.indices.iter().filter(|index| known(index).is_none()));
        let indices = place.indices.iter().map(known).collect();
        Ok(Some(Way { root_type: place.root_type, indices }))
    }

    fn instance(&mut self, key: Instance) -> Result<Func> {
        let id = key.function;
        if let Some(&func) = self.instances.known.get(&key) {
            return Ok(func);
        }
        let result = self.decls.ty(self.decls.function(id)?[0].word(0)?)?;
        let result = if let Kind::Void = result.kind { None } else { Some(result.value.clone()?) };
        // glslang writes the parameter types into the name, after a parenthesis.
        let name = self.decls.marks.of(id).name().split('(').next().unwrap_or_default();
        let mut b = Builder::new_function(self.b.module, name, result);
        for &ty in &key.params {
            b.param("", ty);
        }
        self.instances.waiting.push_back((key.clone(), b.func()));
        self.instances.known.insert(key, b.func());
        Ok(b.func())
    }

    /// Fills in a function that a call has declared.
    pub(super) fn callee(&mut self, instance: &Instance) -> Result<()> {
        let function = self.decls.function(instance.function)?;
        self.parameters(instance, function).map_err(|error| function[0].blame(error))?;
        self.body(instance.function)
    }

    fn parameters(&mut self, instance: &Instance, function: &[Instruction<'_>]) -> Result<()> {
        let mismatch = || invalid("a call's arguments do not fit its function");
        let mut given = self.b.function().params().to_vec().into_iter();
        let mut next = |this: &mut Self, id: Id| -> Result<Value> {
            let value = given.next().ok_or_else(mismatch)?;
            this.name(value, id);
            Ok(value)
        };
        let head = function.iter().take_while(|inst| inst.op != spirv::Op::Label);
        let params = head.filter(|inst| inst.op == spirv::Op::FunctionParameter);
        for (number, param) in params.enumerate() {
            let [ty, id] = param.head()?;
            let pointee = self.decls.pointer_type(ty).ok().map(|(_, pointee)| pointee);
            let (first, held) = (next(self, id)?, self.decls.ty(pointee.unwrap_or(ty))?);
            let place = |root| AccessChain::whole(root, pointee.unwrap_or(ty));
            let item = if let Some(way) = instance.ways.get(&number) {
                let index = |known: &Option<u32>| match *known {
                    Some(index) => Ok(self.b.u32(index)),
                    None => next(self, id),
                };
                let indices = way.indices.iter().map(index).collect::<Result<_>>()?;
                Item::Pointer(AccessChain { root: first, root_type: way.root_type, indices })
            } else if held.is_combined {
                Item::Combined(Box::new([first, next(self, id)?].map(place)))
            } else if held.is_handle || pointee.is_some() || held.flat_length.is_some() {
                Item::Pointer(place(first))
            } else {
                Item::Value(self.fit(first, self.decls.value_type(ty)?)?)
            };
            let is_tile = pointee.is_none() && held.flat_length.is_some() && !held.is_handle;
            match item {
                Item::Pointer(place) if is_tile => {
                    self.define(id, super::arrays::Snapshot::at(place))
                }
                item => self.define(id, item),
            }?;
        }
        for variable in self.interface_used(instance.function) {
            let value = next(self, variable)?;
            self.bind_interface(variable, value)?;
        }
        if given.next().is_some() { Err(mismatch()) } else { Ok(()) }
    }

    /// Makes an input variable stand for a value, or an output variable for a pointer.
    pub(super) fn bind_interface(&mut self, variable: Id, root: Value) -> Result<()> {
        let item = match variable {
            SUBGROUP_PLACE => Item::Value(root),
            _ => Item::Pointer(AccessChain::whole(root, self.decls.variable(variable)?.pointee)),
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
