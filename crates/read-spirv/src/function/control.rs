//! Builds a function's regions from its structured steps. Phis become variables.

use ir_core::{Case, Inst, MAX_REGION_DEPTH, Op, Position, Region, Type, Value};
use rustc_hash::FxHashMap;
use spirv::Op as Sp;

use super::blocks::Blocks;
use super::values::Item;
use super::{Translator, check_size};
use crate::binary::{Id, Instruction};
use crate::error::{Result, invalid, too_large};
use crate::flow::{self, Block, Exit, Header, Step, Test};

/// An `if`, `switch` or `loop` that is being filled.
struct Open {
    inst: Inst,
    /// For a switch, the block that it ends.
    block: Block,
}

struct Body<'a> {
    blocks: Blocks<'a>,
    open: Vec<Open>,
    region: Region,
    phis: FxHashMap<Id, Value>,
    /// Holds one more than the block that a branch is on its way to, or zero.
    pending: Option<Value>,
}

impl Translator<'_, '_> {
    /// Translates the blocks of the function `id`, whose parameters are defined.
    pub(super) fn body(&mut self, id: Id) -> Result<()> {
        let function = self.decls.function(id)?;
        self.b.function_mut().span = function[0].span;
        let blocks = Blocks::of(self.decls, &self.b.module.consts, function)?;
        let steps = flow::structure(&blocks.nodes).map_err(|error| function[0].blame(error))?;
        self.find_addresses(function);
        let region = self.b.function().body();
        let mut body =
            Body { blocks, open: Vec::new(), region, phis: FxHashMap::default(), pending: None };
        for step in steps {
            self.step(&mut body, step)?;
            check_size(self.b.function().inst_capacity())?;
        }
        if self.b.function().terminator(region).is_none() {
            self.leave(None)?;
        }
        self.keep_buffers()
    }

    fn step(&mut self, body: &mut Body<'_>, step: Step) -> Result<()> {
        match step {
            Step::Code(block) => {
                if let Header::Loop { .. } = body.blocks.nodes[block].header {
                    self.advise(body, block);
                }
                self.code(body, block)?;
            }
            Step::Edge { from, to } => {
                for (phi, id) in body.blocks.incoming.remove(&(from, to)).unwrap_or_default() {
                    self.set_phi(body, phi, id).map_err(|error| phi.blame(error))?;
                }
            }
            Step::Leave(block) => {
                let inst = body.blocks.code[block].terminator;
                self.b.span = inst.span;
                self.terminator(inst).map_err(|error| inst.blame(error))?;
            }
            Step::If(test) => {
                let condition = self.test(body, test)?;
                self.open(body, Op::If, &[condition], 0)?;
                if let Test::Branch(block, _) = test
                    && let Header::Selection { .. } = body.blocks.nodes[block].header
                {
                    self.advise(body, block);
                }
            }
            Step::Switch(block) => {
                let selector = self.value(body.blocks.code[block].terminator.word(0)?)?;
                self.open(body, Op::Switch, &[selector], block)?;
                self.advise(body, block);
            }
            Step::Loop => self.open(body, Op::Loop, &[], 0)?,
            Step::Else | Step::NextCase => self.next_region(body, Op::Yield)?,
            Step::Continuing => self.next_region(body, Op::Continue)?,
            Step::EndLoop(test) => {
                if let Some(test) = test {
                    let condition = self.test(body, test)?;
                    self.b.raw(Op::BreakIf, &[condition], &[]);
                }
                self.close(body)?;
            }
            Step::End => self.close(body)?,
            Step::Break => _ = self.b.raw(Op::Break, &[], &[]),
            Step::Continue => _ = self.b.raw(Op::Continue, &[], &[]),
            Step::SetPending(target) => {
                let (pending, label) = (self.pending(body)?, self.label(target));
                self.b.store(pending, label)?;
            }
        }
        Ok(())
    }

    /// Gives the construct that has just been opened the hints of its header.
    fn advise(&mut self, body: &Body<'_>, header: Block) {
        if let Some(open) = body.open.last() {
            self.b.function_mut().set_hints(open.inst, body.blocks.code[header].hints);
        }
    }

    fn code(&mut self, body: &mut Body<'_>, block: Block) -> Result<()> {
        let code = &body.blocks.code[block];
        let (phis, insts, end) = (code.phis, code.body, code.terminator.span);
        for &phi in phis.iter().filter(|inst| inst.op == Sp::Phi) {
            let variable = self.phi_variable(body, phi).map_err(|error| phi.blame(error))?;
            let value = self.b.load(variable)?;
            self.define(phi.word(1)?, Item::Value(value))?;
        }
        for &inst in insts {
            self.instruction(inst).map_err(|error| inst.blame(error))?;
        }
        self.b.span = end;
        Ok(())
    }

    fn phi_variable(&mut self, body: &mut Body<'_>, phi: Instruction<'_>) -> Result<Value> {
        let id = phi.word(1)?;
        if let Some(&variable) = body.phis.get(&id) {
            return Ok(variable);
        }
        let variable = self.variable(id, phi.word(0)?, None)?.root;
        body.phis.insert(id, variable);
        Ok(variable)
    }

    /// Phis are read at the head of their block, so the order of these stores does not matter.
    fn set_phi(&mut self, body: &mut Body<'_>, phi: Instruction<'_>, id: Id) -> Result<()> {
        let (variable, value) = (self.phi_variable(body, phi)?, self.value(id)?);
        self.b.store(variable, value)
    }

    fn terminator(&mut self, inst: Instruction<'_>) -> Result<()> {
        match inst.op {
            // Nothing gets here, so the region may as well end in the ordinary way.
            Sp::Unreachable => Ok(()),
            Sp::ReturnValue => {
                let value = self.value(inst.word(0)?)?;
                self.leave(Some(value))
            }
            Sp::Return => self.leave(None),
            _ => self.b.emit(Op::Discard, &[]).and_then(|_| self.leave(None)),
        }
    }

    /// Returns the value, an entry point's outputs, or else a zero that nothing looks at.
    fn leave(&mut self, value: Option<Value>) -> Result<()> {
        let value = match (self.b.function().result, value) {
            (None, None) => None,
            (Some(ty), None) if self.outputs.is_empty() => Some(self.b.zero(ty)),
            (Some(ty), None) => Some(self.gather_outputs(ty)?),
            (Some(ty), Some(value)) if self.outputs.is_empty() => Some(self.fit(value, ty)?),
            _ => return Err(invalid("a function of type void returns a value")),
        };
        self.b.raw(Op::Return, value.as_slice(), &[]);
        Ok(())
    }

    fn pending(&mut self, body: &mut Body<'_>) -> Result<Value> {
        if let Some(pending) = body.pending {
            return Ok(pending);
        }
        let pending = self.in_prologue(|this| this.b.var(Type::U32, None))?;
        Ok(*body.pending.insert(self.b.named(pending, "branch_target")))
    }

    fn label(&mut self, target: Option<Block>) -> Value {
        self.b.u32(target.map_or(0, |block| block as u32 + 1))
    }

    fn test(&mut self, body: &mut Body<'_>, test: Test) -> Result<Value> {
        let (op, target) = match test {
            Test::Branch(block, taken) => {
                let inst = body.blocks.code[block].terminator;
                let condition = self.value(inst.word(0)?).and_then(|c| self.fit(c, Type::BOOL));
                let condition = condition.map_err(|error| inst.blame(error))?;
                return if taken { Ok(condition) } else { self.b.op(Op::Not, &[condition]) };
            }
            Test::PendingNoneOr(block) => {
                let none = self.test(body, Test::Pending(None))?;
                let this = self.test(body, Test::Pending(Some(block)))?;
                return self.b.op(Op::Or, &[none, this]);
            }
            Test::Pending(target) => (Op::Eq, target),
            Test::AnyPending => (Op::Ne, None),
        };
        let (pending, label) = (self.pending(body)?, self.label(target));
        let pending = self.b.load(pending)?;
        self.b.op(op, &[pending, label])
    }

    fn open(&mut self, body: &mut Body<'_>, op: Op, args: &[Value], block: Block) -> Result<()> {
        if body.open.len() + 1 >= MAX_REGION_DEPTH {
            return Err(too_large(format_args!("control flow nests {MAX_REGION_DEPTH} deep")));
        }
        body.open.push(Open { inst: self.b.raw(op, args, &[]), block });
        self.begin_region(body)
    }

    fn begin_region(&mut self, body: &mut Body<'_>) -> Result<()> {
        let Some(&Open { inst, block }) = body.open.last() else { return Ok(()) };
        body.region = self.b.function_mut().add_region(inst);
        self.b.go_to(Position::End(body.region));
        let function = self.b.function();
        if let (Op::Switch, Exit::Switch(cases)) =
            (function.op(inst), &body.blocks.nodes[block].exit)
        {
            let scalar = function.ty(function.args(inst)[0]).as_scalar().filter(|s| s.is_int());
            let scalar = scalar.ok_or_else(|| invalid("a switch's selector is no integer"))?;
            let index = function.region_index(body.region);
            let value = |&bits: &u64| Case::Value(scalar.int_value(bits & scalar.mask()) as i64);
            let default = (index + 1 == cases.len()).then_some(Case::Default);
            let labels = cases[index].1.iter().map(value).chain(default).collect();
            self.b.function_mut().set_cases(body.region, labels);
        }
        Ok(())
    }

    fn end_region(&mut self, body: &Body<'_>, terminator: Op) {
        if self.b.function().terminator(body.region).is_none() {
            self.b.raw(terminator, &[], &[]);
        }
        self.closed[body.region] = true;
    }

    fn next_region(&mut self, body: &mut Body<'_>, terminator: Op) -> Result<()> {
        self.end_region(body, terminator);
        self.begin_region(body)
    }

    fn close(&mut self, body: &mut Body<'_>) -> Result<()> {
        let function = self.b.function();
        let lacks_else = |open: &Open| {
            function.op(open.inst) == Op::If && function.regions(open.inst).len() == 1
        };
        if body.open.last().is_some_and(lacks_else) {
            self.next_region(body, Op::Yield)?;
        }
        self.end_region(body, Op::Yield);
        let outer = body.open.pop().and_then(|open| self.b.function().parent(open.inst));
        body.region = outer.unwrap_or(body.region);
        self.b.go_to(Position::End(body.region));
        Ok(())
    }
}
