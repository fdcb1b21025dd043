//! Translates functions.
//!
//! A function is translated once for each list of IR types that it is called with: the same SPIR-V
//! parameter may get a depth or a colour texture, or pointers to different layouts. The input and
//! output variables that a function uses become further parameters, so inputs stay as uniform as
//! they are, and outputs are local variables of the entry point.

mod addresses;
mod arithmetic;
mod arrays;
mod blocks;
mod calls;
mod composite;
mod control;
mod dots;
mod entry;
mod glsl;
mod image;
mod interface;
mod memory;
mod parts;
mod subgroup;
mod sync;
mod values;

use ir_builder::Builder;
use ir_core::{EntityRef, Func, Hint, Module, Position, Region, SecondaryMap, Type, Value};
use rustc_hash::FxHashMap;
use spirv::Op;

use crate::binary::{Id, Instruction};
use crate::declarations::Declarations;
use crate::error::{Result, too_large, unsupported};
use crate::globals::Resources;
use crate::usage::Usage;
use calls::Instances;
use values::Item;

/// The most IR instructions that one module may become.
const MAX_INSTS: usize = 1 << 22;

/// What is known about the whole module.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub decls: &'a Declarations<'a>,
    pub usage: &'a Usage,
    pub resources: &'a Resources,
}

/// Adds the entry points, and the functions that they reach.
pub(crate) fn translate_all(context: Context<'_>, module: &mut Module) -> Result<()> {
    let mut instances = Instances::default();
    let mut size = 0;
    let mut count = |id, function: &ir_core::Function| {
        size += context.decls.function(id)?.len().max(function.inst_capacity());
        check_size(size)
    };
    for entry in &context.decls.entries {
        let b = Builder::new_function(module, &entry.name, None);
        let func = b.func();
        Translator::new(context, &mut instances, b).entry_point(entry)?;
        count(entry.function, &module.funcs[func])?;
    }
    while let Some((instance, func)) = instances.next_waiting() {
        let b = Builder::new(module, func, Position::End(module.funcs[func].body()));
        Translator::new(context, &mut instances, b).callee(&instance)?;
        count(instance.function, &module.funcs[func])?;
    }
    Ok(())
}

/// Adds a function that gives the value of a constant.
pub(crate) fn compute(decls: &Declarations<'_>, module: &mut Module, id: Id) -> Result<Func> {
    let (usage, resources, mut instances) = Default::default();
    let context = Context { decls, usage: &usage, resources: &resources };
    let b = Builder::new_function(module, "", None);
    let mut translator = Translator::new(context, &mut instances, b);
    let value = translator.value(id)?;
    let mut b = translator.b;
    b.emit(ir_core::Op::Return, &[value])?;
    b.function_mut().result = Some(b.ty(value));
    // Each such function may repeat the work of all the others.
    check_size(b.module.funcs.len().saturating_mul(b.function().inst_capacity()))?;
    Ok(b.func())
}

fn check_size(insts: usize) -> Result<()> {
    if insts > MAX_INSTS {
        return Err(too_large(format_args!("it needs more than {MAX_INSTS} instructions")));
    }
    Ok(())
}

struct Translator<'a, 'm> {
    decls: &'a Declarations<'a>,
    usage: &'a Usage,
    resources: &'a Resources,
    instances: &'m mut Instances,
    b: Builder<'m>,
    items: FxHashMap<Id, Item>,
    /// What each device address points to.
    addresses: FxHashMap<Id, addresses::Pointee>,
    /// The end of the instructions that come before all others.
    prologue: Position,
    /// The regions that have ended, whose values are out of sight.
    closed: SecondaryMap<Region, bool>,
    /// The variable that carries each value that is used out of sight.
    spills: FxHashMap<Value, Value>,
    /// For an entry point, what it returns.
    outputs: Vec<entry::Output>,
}

impl<'a, 'm> Translator<'a, 'm> {
    fn new(context: Context<'a>, instances: &'m mut Instances, b: Builder<'m>) -> Self {
        let Context { decls, usage, resources } = context;
        Translator {
            decls,
            usage,
            resources,
            instances,
            prologue: Position::Start(b.function().body()),
            b,
            items: FxHashMap::default(),
            addresses: FxHashMap::default(),
            closed: SecondaryMap::new(),
            spills: FxHashMap::default(),
            outputs: Vec::new(),
        }
    }

    /// Translates an instruction that is no phi, merge or terminator.
    fn instruction(&mut self, inst: Instruction<'_>) -> Result<()> {
        type Family<'a, 'm> = fn(&mut Translator<'a, 'm>, Instruction<'_>) -> Result<bool>;
        let families: [Family<'a, 'm>; 9] = [
            Self::through_address,
            Self::whole_tile,
            Self::memory,
            Self::pure,
            Self::call,
            Self::extended,
            Self::image,
            Self::synchronizing,
            Self::subgroup,
        ];
        if self.decls.is_remark(inst) {
            return Ok(());
        }
        self.b.span = inst.span;
        let first_new = self.b.function().inst_capacity();
        for family in families {
            if family(self, inst)? {
                self.keep_precision(inst, first_new);
                return Ok(());
            }
        }
        Err(unsupported(format_args!("Op{:?}", inst.op)))
    }

    /// Passes `RelaxedPrecision` on to the instruction that gives the result, if that is a new one.
    fn keep_precision(&mut self, inst: Instruction<'_>, first_new: usize) {
        let is_relaxed =
            |&id: &Id| self.decls.marks.of(id).has(spirv::Decoration::RelaxedPrecision);
        let value = match inst.word(1).ok().filter(is_relaxed).and_then(|id| self.items.get(&id)) {
            Some(&Item::Value(value)) => value,
            Some(Item::Pointer(place)) if inst.op == Op::Variable => place.root,
            _ => return,
        };
        let function = self.b.function_mut();
        // Sixteen bits of a number are not sixteen bits of its cast.
        let suits = |&made: &ir_core::Inst| {
            made.index() >= first_new
                && function.op(made) != ir_core::Op::Bitcast
                && !function.op(made).has_regions()
        };
        if let Some(made) = function.def_inst(value).filter(suits) {
            function.set_hints(made, function.hints(made).with(Hint::Relaxed));
        }
    }

    /// Translates an instruction that only computes, and says whether it is one.
    fn pure(&mut self, inst: Instruction<'_>) -> Result<bool> {
        let value = match inst.op {
            Op::CompositeConstruct => self.construct(inst)?,
            Op::CompositeExtract => self.extract(inst)?,
            Op::CompositeInsert => self.insert(inst)?,
            Op::VectorExtractDynamic => self.apply(ir_core::Op::Access, inst.tail(2))?,
            Op::VectorInsertDynamic => self.insert_lane(inst)?,
            Op::VectorShuffle => self.shuffle(inst)?,
            Op::CopyLogical => self.copy_logical(inst)?,
            Op::Select => self.select(inst)?,
            _ => match self.arithmetic(inst)? {
                Some(value) => value,
                None => return Ok(false),
            },
        };
        self.set_result(inst, value)
    }

    fn result_type(&self, inst: Instruction<'_>) -> Result<Type> {
        self.decls.value_type(inst.word(0)?)
    }
}
