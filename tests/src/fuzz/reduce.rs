//! Shrinks a module for as long as a predicate holds.
//!
//! Edits need not be right: each candidate is validated, and only then shown to the predicate.

use ir_core::{Bounds, Func, Function, Inst, Module, Op, Position, Region, Value, ValueDef};

/// The smallest valid module found that is still `interesting`, as the given one must be.
pub fn reduce(module: Module, interesting: impl FnMut(&Module) -> bool) -> Module {
    let mut reducer = Reducer { best: module, interesting, progress: true };
    while std::mem::take(&mut reducer.progress) {
        for func in reducer.best.funcs.keys().rev() {
            reducer.function(func);
        }
        reducer.attempt(|m| (std::mem::take(&mut m.bounds) != Bounds::Unchecked).then_some(()));
        reducer.lines();
    }
    reducer.best
}

struct Reducer<P> {
    best: Module,
    interesting: P,
    progress: bool,
}

impl<P: FnMut(&Module) -> bool> Reducer<P> {
    fn consider(&mut self, candidate: Module) -> bool {
        let is_better = ir_validate::validate(&candidate).is_ok() && (self.interesting)(&candidate);
        if is_better {
            (self.best, self.progress) = (candidate, true);
        }
        is_better
    }

    /// `edit` gives `None` if it has nothing to simplify.
    fn attempt(&mut self, edit: impl FnOnce(&mut Module) -> Option<()>) -> bool {
        let mut candidate = self.best.clone();
        edit(&mut candidate).is_some() && {
            candidate.funcs.values_mut().for_each(Function::resolve_aliases);
            self.consider(candidate)
        }
    }

    /// Later instructions go first, and owners before what they own, so that little work is wasted.
    fn function(&mut self, func: Func) {
        let mut regions = vec![self.best.funcs[func].body()];
        while let Some(region) = regions.pop() {
            let insts: Vec<Inst> = self.best.funcs[func].insts(region).collect();
            for chunk in insts.rchunks(8).filter(|chunk| chunk.len() > 2) {
                self.attempt(|module| delete(module, func, chunk));
            }
            for &inst in insts.iter().rev() {
                if self.best.funcs[func].parent(inst).is_some() && !self.instruction(func, inst) {
                    regions.extend(self.best.funcs[func].regions(inst));
                }
            }
        }
        for index in (0..self.best.funcs[func].params().len()).rev() {
            self.attempt(|module| drop_parameter(module, func, index));
        }
    }

    /// Whether the instruction is gone.
    fn instruction(&mut self, func: Func, inst: Inst) -> bool {
        let function = &self.best.funcs[func];
        let (regions, args) = (function.regions(inst).to_vec(), function.args(inst).to_vec());
        let results = function.results(inst).len();
        let is_gone = self.attempt(|module| delete(module, func, &[inst]))
            || regions
                .iter()
                .any(|&region| self.attempt(|module| unwrap(module, func, inst, region)))
            || args
                .iter()
                .any(|&arg| self.attempt(|module| forward(&mut module.funcs[func], inst, arg)));
        if !is_gone {
            for index in 0..args.len() {
                self.attempt(|module| zero_operand(module, func, inst, index));
            }
            for index in (0..results).rev().filter(|_| !regions.is_empty()) {
                self.attempt(|module| drop_result(module, func, inst, index));
            }
        }
        is_gone
    }

    /// Drops functions, globals, overrides and members, as lines of the text.
    fn lines(&mut self) {
        let text = self.best.to_string();
        let mut lines: Vec<&str> = text.lines().collect();
        let first_function = lines.iter().position(|line| line.starts_with("func"));
        for start in (1..lines.len()).rev() {
            let length = match lines[start] {
                line if line.starts_with("func") => {
                    lines[start..].iter().position(|&line| line == "}")
                }
                line if !line.is_empty() && first_function.is_none_or(|first| start < first) => {
                    Some(0)
                }
                _ => None,
            };
            let Some(length) = length else { continue };
            let shorter = [&lines[..start], &lines[start + length + 1..]].concat();
            if ir_text::parse(&shorter.join("\n")).is_ok_and(|module| self.consider(module)) {
                lines = shorter;
            }
        }
    }
}

fn zero(module: &mut Module, func: Func, like: Value) -> Option<Value> {
    let ty = module.funcs[func].ty(like);
    let constant = module.types.is_constructible(ty).then(|| module.consts.zero(ty))?;
    Some(module.const_value(func, constant))
}

/// Lets zero stand for a value. A pointer has no zero, and had better be unused.
fn forget(module: &mut Module, func: Func, value: Value) {
    if let Some(zero) = zero(module, func, value) {
        module.funcs[func].replace_value(value, zero);
    }
}

fn delete(module: &mut Module, func: Func, insts: &[Inst]) -> Option<()> {
    let mut outcome = None;
    for &inst in insts {
        if !module.funcs[func].op(inst).is_terminator() {
            let results = module.funcs[func].results(inst).to_vec();
            results.into_iter().for_each(|result| forget(module, func, result));
            module.funcs[func].remove(inst);
            outcome = Some(());
        }
    }
    outcome
}

/// Runs one region once, in place of its owner.
fn unwrap(module: &mut Module, func: Func, owner: Inst, region: Region) -> Option<()> {
    let function = &mut module.funcs[func];
    let (end, params) = (function.terminator(region)?, function.region_params(region).to_vec());
    let mut first = function.args(owner).to_vec();
    if matches!(function.op(owner), Op::For(_)) {
        first.remove(1);
    }
    for (&param, &value) in params.iter().zip(&first) {
        function.replace_value(param, value);
    }
    for inst in function.insts(region).filter(|&inst| inst != end).collect::<Vec<_>>() {
        function.insert(inst, Position::Before(owner));
    }
    if matches!(function.op(end), Op::Yield | Op::Break) {
        let handed = function.args(end).to_vec();
        (handed.len() == function.results(owner).len())
            .then(|| function.replace_inst(owner, &handed))
    } else {
        delete(module, func, &[owner])
    }
}

/// Uses an operand in place of the result.
fn forward(function: &mut Function, inst: Inst, arg: Value) -> Option<()> {
    let fits =
        matches!(function.results(inst), &[result] if function.ty(result) == function.ty(arg));
    fits.then(|| function.replace_inst(inst, &[arg]))
}

fn zero_operand(module: &mut Module, func: Func, inst: Inst, index: usize) -> Option<()> {
    let old = module.funcs[func].args(inst)[index];
    let is_plain = matches!(module.funcs[func].def(old), ValueDef::Const(_))
        && module.funcs[func].ty(old).as_scalar().is_some();
    let zero = zero(module, func, old).filter(|&zero| zero != old && !is_plain)?;
    module.funcs[func].args_mut(inst)[index] = zero;
    Some(())
}

/// Drops a result of an `if`, a `switch` or a `loop`, and what is handed over for it.
fn drop_result(module: &mut Module, func: Func, owner: Inst, index: usize) -> Option<()> {
    let function = &module.funcs[func];
    let is_loop = function.op(owner) == Op::Loop;
    let gives_results = |op| matches!(op, Op::Break | Op::BreakIf) || op == Op::Yield && !is_loop;
    let is_exit = |&jump: &Inst| {
        gives_results(function.op(jump)) && function.jump_target(jump) == Some(owner)
    };
    let exits: Vec<Inst> = function.all_insts().filter(is_exit).collect();
    let from_end = function.results(owner).len() - index;
    forget(module, func, function.results(owner)[index]);
    let function = &mut module.funcs[func];
    for exit in exits {
        function.remove_arg(exit, function.args(exit).len() - from_end);
    }
    function.remove_result(owner, index);
    Some(())
}

fn drop_parameter(module: &mut Module, func: Func, index: usize) -> Option<()> {
    forget(module, func, module.funcs[func].params()[index]);
    let body = module.funcs[func].body();
    module.funcs[func].remove_param(body, index);
    for caller in module.funcs.values_mut() {
        let calls: Vec<Inst> =
            caller.all_insts().filter(|&inst| caller.op(inst) == Op::Call(func)).collect();
        calls.into_iter().for_each(|call| caller.remove_arg(call, index));
    }
    Some(())
}
