//! Splits a variable that is written part by part into one variable for each part.
//!
//! The parts can then be promoted on their own. A variable that is only stored whole needs no
//! splitting, and one that is indexed at run time or passed to a call must stay in one piece.
//!
//! ```text
//! %v: ptr<function, vec2<f32>> = var         %v_y: ptr<function, f32> = var
//! %y: ptr<function, f32> = access %v, 1u32   %v_x: ptr<function, f32> = var
//! store %y, %a                         =>    store %v_y, %a
//! %all: vec2<f32> = load %v                  ... a load of each, and a construct
//! ```

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use ir_core::{
    Access, Changed, ConstData, Diagnostic, Func, Function, Inst, Module, Name, Op, OrInternal,
    Pass, PassContext, Position, Scalar, Space, Type, TypeData, Value,
};
use rustc_hash::FxHashMap;

use crate::support::{
    Table, Values, as_index, extract_before, insert_before, try_rewrite_functions,
};

/// A variable of more parts is split only if it is never loaded or stored whole.
const MAX_COPIED_PARTS: u32 = 16;

/// Leaves no small variable that is written at constant indices.
#[derive(Clone, Copy, Debug, Default)]
pub struct SplitAggregates;

impl Pass for SplitAggregates {
    fn name(&self) -> &'static str {
        "split-aggregates"
    }

    fn summary(&self) -> &'static str {
        "a variable that is written part by part is one variable for each part"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        try_rewrite_functions(module, |op| op == Op::Var, split_all)
    }
}

/// Splits one level of nesting a round.
fn split_all(module: &mut Module, func: Func, scratch: &Bump) -> Result<bool, Diagnostic> {
    let mut changed = false;
    loop {
        let (variables, uses) = survey(module, &module.funcs[func], scratch);
        let mut split = Split { module, func, parts: FxHashMap::default() };
        for &(index, inst) in uses.iter().filter(|(index, _)| variables[*index].should_split()) {
            split.rewrite_use(&variables[index], inst)?;
        }
        let parts = split.parts;
        for variable in variables.iter().filter(|variable| variable.should_split()) {
            module.funcs[func].remove(variable.declaration);
            changed = true;
        }
        module.funcs[func].resolve_aliases();
        if parts.values().all(|&part| aggregate_behind(module, &module.funcs[func], part).is_none())
        {
            return Ok(changed);
        }
    }
}

struct Variable {
    declaration: Inst,
    ty: Type,
    part_count: u32,
    is_written_in_part: bool,
    is_copied: bool,
    needs_one_piece: bool,
}

impl Variable {
    fn should_split(&self) -> bool {
        self.is_written_in_part
            && !self.needs_one_piece
            && (self.part_count <= MAX_COPIED_PARTS || !self.is_copied)
    }
}

fn is_undefined(module: &Module, function: &Function, value: Value) -> bool {
    function.as_const(value).is_some_and(|constant| module.consts[constant] == ConstData::Undef)
}

fn aggregate_behind(module: &Module, function: &Function, pointer: Value) -> Option<(Type, u32)> {
    let ty = module.types.as_pointer(function.ty(pointer))?.pointee;
    Some((ty, module.types.part_count(ty)?))
}

/// The aggregate variables, and in program order the instructions that name each directly.
fn survey<'a>(
    module: &Module,
    function: &Function,
    scratch: &'a Bump,
) -> (BumpVec<'a, Variable>, BumpVec<'a, (usize, Inst)>) {
    let (mut variables, mut uses) =
        (BumpVec::<Variable>::new_in(scratch), BumpVec::new_in(scratch));
    // One more than the variable that a pointer points into.
    let mut variable_of: Table<Value, u32> = Table::per_value(scratch, function);
    for inst in function.all_insts() {
        let (op, args) = (function.op(inst), function.args(inst));
        if op == Op::Var {
            let pointer = function.results(inst)[0];
            if let Some((ty, part_count)) = aggregate_behind(module, function, pointer) {
                variables.push(Variable {
                    declaration: inst,
                    ty,
                    part_count,
                    is_written_in_part: false,
                    is_copied: args.iter().any(|&first| !is_undefined(module, function, first)),
                    needs_one_piece: false,
                });
                variable_of[pointer] = variables.len() as u32;
            }
        }
        for &pointer in args {
            let Some(index) = (variable_of[pointer] as usize).checked_sub(1) else { continue };
            let variable = &mut variables[index];
            if op == Op::Access {
                variable_of[function.results(inst)[0]] = variable_of[pointer];
            }
            if pointer != function.results(variable.declaration)[0] {
                variable.is_written_in_part |= !matches!(op, Op::Access | Op::Load);
                continue;
            }
            let picks_part =
                || as_index(module, function, args[1]).is_some_and(|i| i < variable.part_count);
            match op {
                Op::Load | Op::Store => variable.is_copied = true,
                Op::Access if picks_part() => {}
                _ => variable.needs_one_piece = true,
            }
            uses.push((index, inst));
        }
    }
    (variables, uses)
}

struct Split<'m> {
    module: &'m mut Module,
    func: Func,
    /// The new variables, made as they are first needed.
    parts: FxHashMap<(Inst, u32), Value>,
}

impl Split<'_> {
    fn function(&mut self) -> &mut Function {
        &mut self.module.funcs[self.func]
    }

    fn rewrite_use(&mut self, variable: &Variable, inst: Inst) -> Result<(), Diagnostic> {
        let mut args: Values = self.function().args(inst).into();
        match self.function().op(inst) {
            Op::Load => {
                let load = |index| {
                    let (part, ty) = self.part(variable, index)?;
                    Ok(insert_before(self.function(), inst, Op::Load, &[part], ty))
                };
                let parts: Values =
                    (0..variable.part_count).map(load).collect::<Result<_, Diagnostic>>()?;
                self.function().set_op(inst, Op::Construct);
                self.function().set_args(inst, &parts);
            }
            Op::Store => {
                for index in 0..variable.part_count {
                    let args = [self.part(variable, index)?.0, self.extract(inst, args[1], index)?];
                    let function = self.function();
                    let store =
                        function.create_inst(Op::Store, &args, &[], function.inst_span(inst));
                    function.insert(store, Position::Before(inst));
                }
                self.function().remove(inst);
            }
            _ => {
                let index = as_index(self.module, &self.module.funcs[self.func], args.remove(1));
                args[0] = self.part(variable, index.or_internal("a constant index")?)?.0;
                match args.len() {
                    1 => self.function().replace_inst(inst, &args),
                    _ => self.function().set_args(inst, &args),
                }
            }
        }
        Ok(())
    }

    fn extract(&mut self, anchor: Inst, whole: Value, index: u32) -> Result<Value, Diagnostic> {
        let index = self.module.consts.scalar(Scalar::U32, index.into());
        let index = self.module.const_value(self.func, index);
        extract_before(self.module, self.func, anchor, whole, &[index])
    }

    /// The variable for one part, and the type that it holds.
    fn part(&mut self, variable: &Variable, index: u32) -> Result<(Value, Type), Diagnostic> {
        let declaration = variable.declaration;
        let ty = self.module.types.part(variable.ty, index).or_internal("a part")?;
        if let Some(&part) = self.parts.get(&(declaration, index)) {
            return Ok((part, ty));
        }
        let whole = self.function().args(declaration).first().copied();
        let first = match whole {
            Some(whole) if is_undefined(self.module, &self.module.funcs[self.func], whole) => {
                let undefined = self.module.consts.undef(ty);
                Some(self.module.const_value(self.func, undefined))
            }
            _ => whole.map(|whole| self.extract(declaration, whole, index)).transpose()?,
        };
        let pointer = self.module.types.pointer(ty, Space::Function, Access::ReadWrite);
        let part = insert_before(self.function(), declaration, Op::Var, first.as_slice(), pointer);
        let name = self.part_name(variable, index);
        self.function().set_value_name(part, name);
        self.parts.insert((declaration, index), part);
        Ok((part, ty))
    }

    fn part_name(&self, variable: &Variable, index: u32) -> Option<Name> {
        let function = &self.module.funcs[self.func];
        let whole = function.value_name(function.results(variable.declaration)[0])?;
        let part = match &self.module.types[variable.ty] {
            TypeData::Vector(..) => Some(["x", "y", "z", "w"][index as usize]),
            TypeData::Struct(structure) => structure.members[index as usize].name.as_deref(),
            _ => None,
        };
        Some(
            part.map_or_else(|| format!("{whole}_{index}"), |part| format!("{whole}_{part}"))
                .into(),
        )
    }
}
