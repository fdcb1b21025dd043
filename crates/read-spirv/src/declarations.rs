//! Everything in a module outside the bodies of its functions.

use ir_core::{Const, Module, Override, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{AddressingModel, ExecutionModel, Op, StorageClass};

use crate::annotations::Annotations;
use crate::binary::{Id, Instruction};
use crate::error::{Result, invalid, unsupported};
use crate::freezing::Frozen;
use crate::types::{Kind, SpirvType};

pub(crate) const DEBUG_PRINTF: &str = "NonSemantic.DebugPrintf";

/// What a module-level id stands for.
pub(crate) enum Declared<'a> {
    Type(SpirvType),
    Const(Const),
    Override(Override, ir_core::Scalar),
    /// A constant that is worked out from specialization constants, by an ordinary instruction.
    Derived(Derived),
    Variable(Variable),
    /// Its instructions, from `OpFunction` up to but without `OpFunctionEnd`.
    Function(&'a [Instruction<'a>]),
    InstructionSet(String),
    Text(String),
}

pub(crate) struct Derived {
    pub op: Op,
    /// The result's type and id first.
    pub operands: Vec<u32>,
    pub byte: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Variable {
    pub class: StorageClass,
    pub pointee: Id,
    pub initializer: Option<Id>,
}

impl Variable {
    pub fn is_input_or_output(self) -> bool {
        matches!(self.class, StorageClass::Input | StorageClass::Output)
    }
}

pub(crate) struct Entry<'a> {
    pub model: ExecutionModel,
    pub function: Id,
    pub name: String,
    pub interface: &'a [Id],
}

#[derive(Default)]
pub(crate) struct Declarations<'a> {
    pub marks: Annotations,
    pub entries: Vec<Entry<'a>>,
    /// The execution modes of each entry function.
    pub modes: FxHashMap<Id, Vec<Instruction<'a>>>,
    /// In the order declared.
    pub variables: Vec<Id>,
    /// The constant that sets the workgroup size of every entry point.
    pub workgroup_size: Option<Id>,
    /// By the number that the host knows them under.
    pub overrides: FxHashMap<u32, Override>,
    /// The null constants that are no value of the IR, as their length is not known.
    pub null_arrays: FxHashSet<Id>,
    pub frozen: Frozen,
    /// Whether a device address is a `u64`, and not two words.
    pub has_64_bit_integers: bool,
    pub has_addresses: bool,
    /// A declaration that cannot be read is a fault only when something uses it.
    ids: FxHashMap<Id, Result<Declared<'a>>>,
}

impl<'a> Declarations<'a> {
    /// Reads a module's instructions, adding its types, constants and overrides to `module`.
    pub fn read(
        module: &mut Module,
        mut rest: &'a [Instruction<'a>],
        frozen: Frozen,
    ) -> Result<Self> {
        let mut decls = Self { frozen, ..Self::default() };
        while let Some(&inst) = rest.first() {
            let length = if inst.op == Op::Function {
                let end = rest.iter().position(|inst| inst.op == Op::FunctionEnd);
                let end = end.ok_or_else(|| invalid("the module is cut off inside a function"))?;
                decls.define(inst.word(1)?, Ok(Declared::Function(&rest[..end])))?;
                end + 1
            } else {
                decls.read_one(module, inst).map_err(|error| inst.blame(error))?;
                1
            };
            rest = &rest[length..];
        }
        if decls.entries.is_empty() {
            return Err(invalid("the module has no entry point"));
        }
        Ok(decls)
    }

    fn read_one(&mut self, module: &mut Module, inst: Instruction<'a>) -> Result<()> {
        if self.marks.record(inst)? {
            return Ok(());
        }
        let (id, declared) = match inst.op {
            Op::ExtInstImport => (inst.word(0)?, Ok(Declared::InstructionSet(inst.string(1)?.0))),
            Op::Variable => {
                self.variables.push(inst.word(1)?);
                (inst.word(1)?, self.read_variable(inst))
            }
            Op::String => (inst.word(0)?, inst.string(1).map(|(text, _)| Declared::Text(text))),
            Op::TypePointer if inst.word(1)? == StorageClass::PhysicalStorageBuffer as u32 => {
                // It may have been declared forward, for a struct that it points to.
                self.ids.remove(&inst.word(0)?);
                self.has_addresses = true;
                (inst.word(0)?, self.read_type(module, inst).map(Declared::Type))
            }
            Op::TypeForwardPointer => {
                (inst.word(0)?, self.read_type(module, inst).map(Declared::Type))
            }
            op if op.is_type() => (inst.word(0)?, self.read_type(module, inst).map(Declared::Type)),
            op if op.is_constant() || op == Op::Undef => {
                (inst.word(1)?, self.read_constant(module, inst))
            }
            _ => return self.read_setting(inst),
        };
        self.define(id, declared.map_err(|error| inst.blame(error)))
    }

    fn read_setting(&mut self, inst: Instruction<'a>) -> Result<()> {
        match inst.op {
            Op::MemoryModel => match inst.enumerant(0, AddressingModel::from_u32)? {
                AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64 => {}
                model => return Err(unsupported(format_args!("addressing model {model:?}"))),
            },
            Op::EntryPoint => {
                let (name, interface) = inst.string(2)?;
                let model = inst.enumerant(0, ExecutionModel::from_u32)?;
                self.entries.push(Entry { model, function: inst.word(1)?, name, interface });
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.modes.entry(inst.word(0)?).or_default().push(inst);
            }
            Op::Capability if inst.word(0)? == spirv::Capability::Int64 as u32 => {
                self.has_64_bit_integers = true
            }
            // What a capability or an extension allows is judged where it is used.
            Op::Capability | Op::Extension => {}
            _ if self.is_remark(inst) => {}
            other => return Err(unsupported(format_args!("Op{other:?} outside a function"))),
        }
        Ok(())
    }

    /// Whether an instruction is only there for debuggers.
    pub fn is_remark(&self, inst: Instruction<'_>) -> bool {
        match inst.op {
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                let set = inst.word(2).and_then(|id| self.instruction_set(id));
                set.is_ok_and(|set| {
                    set.starts_with("NonSemantic.") && set != DEBUG_PRINTF
                        || set.contains("DebugInfo")
                })
            }
            Op::Nop | Op::String | Op::ModuleProcessed => true,
            op => matches!(op, Op::Source | Op::SourceContinued | Op::SourceExtension),
        }
    }

    fn read_variable(&self, inst: Instruction<'_>) -> Result<Declared<'a>> {
        let (class, pointee) = self.pointer_type(inst.word(0)?)?;
        Ok(Declared::Variable(Variable { class, pointee, initializer: inst.word(3).ok() }))
    }

    fn define(&mut self, id: Id, declared: Result<Declared<'a>>) -> Result<()> {
        if id == 0 || self.ids.insert(id, declared).is_some() {
            return Err(invalid(format_args!("%{id} cannot be defined here")));
        }
        Ok(())
    }

    pub fn get(&self, id: Id) -> Result<&Declared<'a>> {
        match self.ids.get(&id) {
            Some(found) => found.as_ref().map_err(Clone::clone),
            None => Err(invalid(format_args!("%{id} is used where it is not defined"))),
        }
    }

    /// As [`Self::get`], without the cost of a message.
    pub fn find(&self, id: Id) -> Option<&Declared<'a>> {
        self.ids.get(&id)?.as_ref().ok()
    }

    pub fn ty(&self, id: Id) -> Result<&SpirvType> {
        let Declared::Type(ty) = self.get(id)? else { return Err(is_no(id, "type")) };
        Ok(ty)
    }

    /// The IR type of the values of a type.
    pub fn value_type(&self, id: Id) -> Result<Type> {
        self.ty(id)?.value.clone()
    }

    pub fn pointer_type(&self, id: Id) -> Result<(StorageClass, Id)> {
        let Kind::Pointer(class, pointee) = self.ty(id)?.kind else {
            return Err(is_no(id, "pointer type"));
        };
        Ok((class, pointee))
    }

    pub fn variable(&self, id: Id) -> Result<Variable> {
        let &Declared::Variable(found) = self.get(id)? else { return Err(is_no(id, "variable")) };
        Ok(found)
    }

    pub fn function(&self, id: Id) -> Result<&'a [Instruction<'a>]> {
        let &Declared::Function(insts) = self.get(id)? else { return Err(is_no(id, "function")) };
        Ok(insts)
    }

    pub fn instruction_set(&self, id: Id) -> Result<&str> {
        let Declared::InstructionSet(name) = self.get(id)? else {
            return Err(is_no(id, "instruction set"));
        };
        Ok(name)
    }
}

pub(crate) fn is_no(id: Id, what: &str) -> ir_core::Diagnostic {
    invalid(format_args!("%{id} is no {what}"))
}
