//! One statement for each instruction.
//!
//! A pointer is spelled anew at each use, since not every language can name one. So its indices
//! are read into values where the pointer is made.

use cranelift_entity::PrimaryMap;
use ir_analysis::aliasing::{is_volatile, root_of};
use ir_analysis::uniformity::bare_jump;
use ir_analysis::uses::UseCounts;
use ir_analysis::variables::{Copies, Moment};
use ir_core::{
    ConstData, Diagnostic, ForMode, Func, Function, Inst, Module, Op, OrInternal, Region,
    SecondaryMap, Span, Type, TypeData, Value, ValueDef,
};

use super::Style;
use super::tree::{Block, Body, Expr, Kind, Local, LocalData, Role, Stmt};

/// The statements of a function, with every value named and no variable given its scope yet.
pub fn build(module: &Module, func: Func, style: Style) -> Result<Body, Diagnostic> {
    let function = &module.funcs[func];
    let mut builder = Builder {
        module,
        function,
        style,
        copies: Copies::plan(function, &module.consts, false, &|_| false),
        uses: UseCounts::of(function),
        locals: PrimaryMap::new(),
        spellings: SecondaryMap::new(),
        variables: SecondaryMap::new(),
        block: Block::new(),
    };
    let params = function.params().iter().map(|&param| builder.name(param)).collect();
    builder.region(function.body())?;
    builder.block.pop_if(|last| matches!(last, Stmt::Return(None)));
    Ok(Body { locals: builder.locals, params, block: builder.block })
}

struct Builder<'a> {
    module: &'a Module,
    function: &'a Function,
    style: Style,
    copies: Copies,
    uses: UseCounts,
    locals: PrimaryMap<Local, LocalData>,
    /// How to say each value. For a pointer, that is the memory that it points to.
    spellings: SecondaryMap<Value, Option<Expr>>,
    /// The variable of each class of joined values, by its leader.
    variables: SecondaryMap<Value, Option<Local>>,
    block: Block,
}

impl Builder<'_> {
    fn local(&mut self, name: Option<&str>, ty: Type, role: Role) -> Local {
        let name = name.map(Into::into);
        self.locals.push(LocalData { is_authored: name.is_some(), name, ty, role, target: None })
    }

    fn mention(&self, local: Local) -> Expr {
        let ty = self.locals[local].ty;
        match self.module.types.as_pointer(ty) {
            Some(pointer) => Expr::leaf(Kind::Deref(local), pointer.pointee),
            None => Expr::leaf(Kind::Local(local), ty),
        }
    }

    /// Makes the local by which a value is known from here on.
    fn name(&mut self, value: Value) -> Local {
        let name = self.function.value_name(value).map(|name| &**name);
        let local = self.local(name, self.function.ty(value), Role::Value);
        self.spellings[value] = Some(self.mention(local));
        local
    }

    fn temporary(&mut self, value: Expr) -> Expr {
        let local = self.local(None, value.ty, Role::Value);
        self.block.push(Stmt::Let(local, value));
        self.mention(local)
    }

    /// The same value, safe from later assignments.
    fn frozen(&mut self, value: Expr) -> Expr {
        let may_change = value.as_local().is_some_and(|it| self.locals[it].role != Role::Value);
        if may_change { self.temporary(value) } else { value }
    }

    fn variable(&mut self, value: Value) -> Result<Local, Diagnostic> {
        let leader = self.copies.variable(value).or_internal("a value is not defined")?;
        if let Some(local) = self.variables[leader] {
            return Ok(local);
        }
        let name = self.copies.name(leader).map(str::to_owned);
        let local = self.local(name.as_deref(), self.function.ty(leader), Role::Join);
        self.variables[leader] = Some(local);
        Ok(local)
    }

    /// A value, or for a pointer the memory behind it.
    fn spell(&mut self, value: Value) -> Result<Expr, Diagnostic> {
        let value = self.copies.resolve(value);
        if let Some(known) = &self.spellings[value] {
            return Ok(known.clone());
        }
        let ty = self.function.ty(value);
        Ok(match self.function.def(value) {
            ValueDef::Const(constant) => Expr::leaf(Kind::Const(constant), ty),
            ValueDef::Override(which) => Expr::leaf(Kind::Override(which), ty),
            ValueDef::Global(global) => {
                Expr::leaf(Kind::Global(global), self.module.globals[global].ty)
            }
            _ => Expr::leaf(Kind::Local(self.variable(value)?), ty),
        })
    }

    fn operand(&mut self, value: Value) -> Result<Expr, Diagnostic> {
        let (spelled, ty) = (self.spell(value)?, self.function.ty(value));
        Ok(match self.module.types.as_pointer(ty) {
            Some(_) => Expr::new(Kind::AddressOf, ty, vec![spelled], Span::NONE),
            None => spelled,
        })
    }

    fn define(&mut self, value: Value, mut expr: Expr) -> Result<(), Diagnostic> {
        if self.copies.variable(value).is_none() {
            let local = self.name(value);
            self.block.push(Stmt::Let(local, expr));
            return Ok(());
        }
        if self.copies.is_saved(value) {
            let local = self.name(value);
            self.block.push(Stmt::Let(local, expr));
            expr = self.mention(local);
        }
        let variable = self.variable(value)?;
        self.block.push(Stmt::Assign(self.mention(variable), None, expr));
        Ok(())
    }

    /// Reads those of a join's values that are needed after their variables change.
    fn save(&mut self, values: &[Value]) -> Result<(), Diagnostic> {
        for &value in values {
            if self.copies.is_saved(value) {
                let (variable, copy) = (self.spell(value)?, self.name(value));
                self.locals[copy].is_authored = false;
                self.block.push(Stmt::Let(copy, variable));
            }
        }
        Ok(())
    }

    /// The assignments of one edge, which act at once.
    fn hand_over(&mut self, inst: Inst, moment: Moment) -> Result<(), Diagnostic> {
        let (stores, mut assignments) = (self.copies.take_stores(inst, moment), Vec::new());
        for &(variable, value) in &stores {
            let value = self.spell(value)?;
            // Copies go first, and the rest in the order of computing, as in most sources.
            let order = value.as_local().filter(|&it| self.locals[it].role == Role::Value);
            let value = if stores.len() > 1 { self.frozen(value) } else { value };
            let variable = self.variable(variable)?;
            assignments.push((order, Stmt::Assign(self.mention(variable), None, value)));
        }
        assignments.sort_by_key(|&(order, _)| order);
        self.block.extend(assignments.into_iter().map(|(_, assignment)| assignment));
        Ok(())
    }

    fn nested(
        &mut self,
        fill: impl FnOnce(&mut Self) -> Result<(), Diagnostic>,
    ) -> Result<Block, Diagnostic> {
        let outer = std::mem::take(&mut self.block);
        fill(self)?;
        Ok(std::mem::replace(&mut self.block, outer))
    }

    fn region(&mut self, region: Region) -> Result<(), Diagnostic> {
        let function = self.function;
        self.save(function.region_params(region))?;
        function.insts(region).try_for_each(|inst| self.inst(inst))
    }

    fn both_regions(&mut self, inst: Inst) -> Result<[Block; 2], Diagnostic> {
        let regions = self.function.regions(inst);
        Ok([self.nested(|it| it.region(regions[0]))?, self.nested(|it| it.region(regions[1]))?])
    }

    fn inst(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let function = self.function;
        let (op, args) = (function.op(inst), function.args(inst));
        let statement = match op {
            Op::If if let Some(taken) = bare_jump(self.module, function, inst) => {
                return self.region(taken);
            }
            Op::If => Stmt::If(self.read_before_stores(inst)?, self.both_regions(inst)?),
            Op::Switch => self.switch(inst)?,
            Op::Loop => self.repeat(inst)?,
            Op::For(mode) => self.count(inst, mode)?,
            Op::Yield => return self.hand_over(inst, Moment::Before),
            Op::Break => self.hand_over(inst, Moment::Before).map(|()| Stmt::Break)?,
            Op::Continue => self.hand_over(inst, Moment::Before).map(|()| Stmt::Continue)?,
            Op::BreakIf => self.break_if(inst)?,
            Op::Return => Stmt::Return(args.first().map(|&it| self.spell(it)).transpose()?),
            Op::Unreachable => return Ok(()),
            _ if op.has_regions() => {
                let message = format!("`{op}` must be lowered before it is written");
                return Err(Diagnostic::error("needs-pass", message).at(function.inst_span(inst)));
            }
            _ => return self.operation(inst),
        };
        self.block.push(statement);
        self.save(function.results(inst))
    }

    /// The first operand, as it is before the assignments that go with the instruction.
    fn read_before_stores(&mut self, inst: Inst) -> Result<Expr, Diagnostic> {
        let value = self.spell(self.function.args(inst)[0])?;
        let value = self.frozen(value);
        self.hand_over(inst, Moment::Before)?;
        Ok(value)
    }

    fn switch(&mut self, inst: Inst) -> Result<Stmt, Diagnostic> {
        let mut selector = self.read_before_stores(inst)?;
        selector.span = self.function.inst_span(inst);
        let (mut labels, mut cases) = (Vec::new(), Vec::new());
        for &region in self.function.regions(inst) {
            let mut case = self.nested(|it| it.region(region))?;
            case.pop_if(|last| matches!(last, Stmt::Break));
            labels.push(self.function.cases(region).to_vec());
            cases.push(case);
        }
        Ok(Stmt::Switch(selector, labels, cases))
    }

    fn break_if(&mut self, inst: Inst) -> Result<Stmt, Diagnostic> {
        let condition = self.read_before_stores(inst)?;
        let leaving = self.nested(|it| it.hand_over(inst, Moment::Leaving))?;
        if !leaving.is_empty() {
            self.block.push(Stmt::If(condition.clone(), [leaving, Block::new()]));
        }
        Ok(Stmt::BreakIf(condition))
    }

    /// Assigns a loop's first values. One that is unspecified needs no assignment, but its
    /// variable must still last from turn to turn.
    fn start_loop(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let function = self.function;
        let params = function.region_params(function.regions(inst)[0]);
        for (&param, &first) in params.iter().rev().zip(function.args(inst).iter().rev()) {
            let first = function.as_const(self.copies.resolve(first));
            let is_unspecified = first.is_some_and(|it| self.module.consts[it] == ConstData::Undef);
            if is_unspecified && self.copies.variable(param).is_some() {
                let variable = self.variable(param)?;
                self.locals[variable].role = Role::Variable;
            }
        }
        self.hand_over(inst, Moment::Before)
    }

    fn repeat(&mut self, inst: Inst) -> Result<Stmt, Diagnostic> {
        self.start_loop(inst)?;
        let mut blocks = self.both_regions(inst)?;
        blocks[0].pop_if(|last| matches!(last, Stmt::Continue));
        Ok(Stmt::Loop(blocks))
    }

    /// A `for`. Going down, the index is lowered after the test, so that it never wraps.
    fn count(&mut self, inst: Inst, mode: ForMode) -> Result<Stmt, Diagnostic> {
        let (region, args) = (self.function.regions(inst)[0], self.function.args(inst));
        let (first, limit, at_end, step) = match mode.reverse {
            true => (args[1], args[0], Op::Le, Op::Sub),
            false => (args[0], args[1], Op::Ge, Op::Add),
        };
        let index = self.variable(self.function.region_params(region)[0])?;
        let (index, first) = (self.mention(index), self.spell(first)?);
        self.block.push(Stmt::Assign(index.clone(), None, first));
        self.start_loop(inst)?;
        let sides = vec![index.clone(), self.spell(limit)?];
        let is_done = Expr::new(Kind::Apply(at_end), Type::BOOL, sides, Span::NONE);
        let one = Expr::leaf(Kind::One, index.ty);
        let mut step = vec![Stmt::Assign(index, Some(step), one)];
        let body = self.nested(|it| {
            it.block.push(Stmt::If(is_done, [vec![Stmt::Break], Block::new()]));
            if mode.reverse {
                it.block.append(&mut step);
            }
            it.region(region)
        })?;
        Ok(Stmt::Loop([body, step]))
    }

    /// An instruction that neither owns nor ends a region.
    fn operation(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let function = self.function;
        let (op, args, results) = (function.op(inst), function.args(inst), function.results(inst));
        let span = function.inst_span(inst);
        match op {
            Op::Var => return self.declare(results[0], args.first().copied()),
            Op::Access => return self.access(inst),
            Op::Load if !is_volatile(self.module, function, args[0]) => {
                let memory = self.spell(args[0])?;
                return self.define(results[0], Expr { span, ..memory });
            }
            Op::Store => {
                let assignment = Stmt::Assign(self.spell(args[0])?, None, self.spell(args[1])?);
                self.block.push(assignment);
                return Ok(());
            }
            Op::AtomicCompareExchange if !self.style.tells_exchanges => return self.exchange(inst),
            _ => {}
        }
        let operands = args.iter().map(|&arg| self.operand(arg)).collect::<Result<_, _>>()?;
        let ty = results.first().map_or(Type::BOOL, |&first| function.ty(first));
        let applied = Expr::new(Kind::Apply(op), ty, operands, span);
        match *results {
            [] => self.block.push(Stmt::Evaluate(applied)),
            [only] => self.define(only, applied)?,
            _ => {
                let both = self.temporary(applied);
                for (index, &result) in results.iter().enumerate() {
                    if self.uses.is_used(result) {
                        let (kind, ty) = (Kind::Result(op, index), function.ty(result));
                        self.define(result, Expr::new(kind, ty, vec![both.clone()], span))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// An exchange took place if the old value was the expected one.
    fn exchange(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let function = self.function;
        let (args, results) = (function.args(inst), function.results(inst));
        let (expected, span) = (self.spell(args[1])?, function.inst_span(inst));
        let expected = self.frozen(expected);
        let operands = vec![self.operand(args[0])?, expected.clone(), self.spell(args[2])?];
        let kind = Kind::Apply(Op::AtomicCompareExchange);
        let old = self.temporary(Expr::new(kind, expected.ty, operands, span));
        if self.uses.is_used(results[1]) {
            let sides = vec![old.clone(), expected];
            self.define(results[1], Expr::new(Kind::Apply(Op::Eq), Type::BOOL, sides, span))?;
        }
        if self.uses.is_used(results[0]) { self.define(results[0], old) } else { Ok(()) }
    }

    fn declare(&mut self, pointer: Value, first: Option<Value>) -> Result<(), Diagnostic> {
        let to = self.module.types.as_pointer(self.function.ty(pointer));
        let ty = to.or_internal("a `var` gives no pointer")?.pointee;
        let first = first.map(|first| self.spell(first)).transpose()?;
        let name = self.function.value_name(pointer).map(|name| &**name);
        let variable = self.local(name, ty, Role::Variable);
        self.spellings[pointer] = Some(self.mention(variable));
        self.block.push(Stmt::Declare(variable, first));
        Ok(())
    }

    fn access(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let (function, types) = (self.function, &self.module.types);
        let (args, result) = (function.args(inst), function.results(inst)[0]);
        let span = function.inst_span(inst);
        let (mut part, mut is_lane) = (self.spell(args[0])?, false);
        for &index in &args[1..] {
            let number = function.as_int(&self.module.consts, self.copies.resolve(index));
            let count = types.part_count(part.ty).unwrap_or(i32::MAX as u32);
            let fixed = number.and_then(|it| u32::try_from(it).ok()).filter(|&it| it < count);
            let ty = types.part(part.ty, fixed.unwrap_or(0)).or_internal("an index too many")?;
            is_lane = part.ty.shape().is_some();
            part = match fixed {
                Some(number) => Expr::new(Kind::Part(number), ty, vec![part], span),
                None => {
                    let index = self.spell(index)?;
                    Expr::new(Kind::Index, ty, vec![part, self.frozen(index)], span)
                }
            };
        }
        if types.has_layout(function.ty(result)) {
            return self.define(result, part);
        }
        let (root, ty) = (root_of(function, result), function.ty(result));
        let whole = self.spell(root)?;
        self.spellings[result] = Some(part);
        let can_be_named = self.style.names_pointers
            && types.as_pointer(ty).is_some()
            && !is_lane
            && !matches!(types[whole.ty], TypeData::BindingArray(..));
        if can_be_named && function.value_name(result).is_some() {
            let (address, pointer) = (self.operand(result)?, self.name(result));
            self.locals[pointer].target = whole.as_local();
            self.block.push(Stmt::Let(pointer, address));
        } else if !self.uses.is_used(result) && matches!(whole.kind, Kind::Global(_)) {
            // To name a resource is to use it.
            let kept = vec![self.operand(root)?];
            self.block.push(Stmt::Evaluate(Expr::new(Kind::Apply(Op::Keep), ty, kept, span)));
        }
        Ok(())
    }
}
