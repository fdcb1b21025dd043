//! naga's statements as regions.

use ir_core::{Case, Diagnostic, EntityRef, Inst, MAX_REGION_DEPTH, Op, Position, Region, Value};
use naga::{Block, Statement, SwitchCase, SwitchValue};
use rustc_hash::FxHashMap;

use super::function::{Expr, FunctionImporter, Slot};
use crate::error::{Result, malformed, span};
use crate::with_large_stack;

/// A loop that is being imported. naga's continuing block sees the values of the body; ours is
/// handed them by each `continue`.
pub(super) struct OpenLoop {
    body: Region,
    /// Set once the body is complete.
    continuing: Option<Region>,
    /// Each `continue`, with the number of values that there were before it.
    continues: Vec<(Inst, usize)>,
    params: FxHashMap<Value, Value>,
}

impl FunctionImporter<'_> {
    pub fn block(&mut self, block: &Block) -> Result<()> {
        for (statement, &place) in block.span_iter() {
            if self.is_ended() {
                if does_nothing_if_dead(statement) {
                    continue;
                }
                self.reopen_region()?;
            }
            self.b.span = span(place);
            self.statement(statement).map_err(|error| error.at(span(place)))?;
        }
        Ok(())
    }

    /// Dead code stays, since the resources that it names count as used: the jump before it moves
    /// into an `if true`.
    fn reopen_region(&mut self) -> Result<()> {
        let Some(jump) = self.b.function().terminator(self.region) else { return Ok(()) };
        let always = self.b.bool(true);
        self.guarded(always, |this| {
            this.b.place(jump);
            Ok(())
        })
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        match *statement {
            Statement::Emit(ref range) => range.clone().try_for_each(|expr| {
                if let Slot::Empty = self.slots.get(expr) { self.evaluate(expr) } else { Ok(()) }
            }),
            Statement::Block(ref inner) => with_large_stack(|| self.block(inner)),
            Statement::If { condition, ref accept, ref reject } => {
                let condition = self.value(condition)?;
                let inst = self.b.raw(Op::If, &[condition], &[]);
                self.add_region(inst, |this| this.block(accept))?;
                self.add_region(inst, |this| this.block(reject)).map(drop)
            }
            Statement::Switch { selector, ref cases } => self.switch(selector, cases),
            Statement::Loop { ref body, ref continuing, break_if } => {
                self.import_loop(body, continuing, break_if)
            }
            Statement::Break => self.jump(Op::Break, None),
            Statement::Continue => self.continue_loop(),
            Statement::Return { value } => self.jump(Op::Return, value),
            Statement::Kill => {
                self.discards = true;
                self.effect(Op::Discard, [], None)
            }
            Statement::Store { pointer, value } => {
                let args = [self.value(pointer)?, self.value(value)?];
                let op = if self.points_to_atomic(args[0]) { Op::AtomicStore } else { Op::Store };
                self.b.emit(op, &args).map(drop)
            }
            Statement::Call { function, ref arguments, result } => {
                let callee = self.items.funcs.get(function.index());
                let callee = *callee.ok_or_else(|| malformed("a call comes before its callee"))?;
                self.effect(Op::Call(callee), arguments.iter().copied(), result)
            }
            _ => self.intrinsic_statement(statement),
        }
    }

    fn jump(&mut self, op: Op, operand: Option<Expr>) -> Result<()> {
        let args = self.values(operand)?;
        match self.b.function().result {
            // naga's readers end every function so, whether or not that end can be reached.
            Some(_) if op == Op::Return && args.is_empty() => self.b.raw(Op::Unreachable, &[], &[]),
            _ => self.b.raw(op, &args, &[]),
        };
        Ok(())
    }

    /// Gives `owner` one more region and fills it. It yields unless `fill` ends it.
    fn add_region(
        &mut self,
        owner: Inst,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Region> {
        // One level is left for a jump that dead code follows, and for the passes.
        if self.depth + 2 >= MAX_REGION_DEPTH {
            let message = format!("control flow nests more than {} deep", self.depth);
            return Err(Diagnostic::error("too-deep", message)
                .with_help("each `else if` is one level: a `switch` or early returns are flat"));
        }
        let region = self.b.function_mut().add_region(owner);
        let outer = std::mem::replace(&mut self.region, region);
        self.b.go_to(Position::End(region));
        self.depth += 1;
        fill(self)?;
        if !self.is_ended() {
            self.b.raw(Op::Yield, &[], &[]);
        }
        self.depth -= 1;
        self.region = outer;
        self.b.go_to(Position::End(outer));
        Ok(region)
    }

    fn guarded(
        &mut self,
        condition: Value,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let inst = self.b.raw(Op::If, &[condition], &[]);
        self.add_region(inst, fill)?;
        self.add_region(inst, |_| Ok(())).map(drop)
    }

    /// Cases that fall through to one another become one region.
    fn switch(&mut self, selector: Expr, cases: &[SwitchCase]) -> Result<()> {
        let selector = self.value(selector)?;
        let inst = self.b.raw(Op::Switch, &[selector], &[]);
        for run in cases.split_inclusive(|case| !case.fall_through) {
            let region = self.add_region(inst, |this| this.run_of_cases(selector, run))?;
            self.b.function_mut().set_cases(region, run.iter().map(label).collect());
        }
        Ok(())
    }

    /// Each body but the last runs only if the run was entered at or before it.
    fn run_of_cases(&mut self, selector: Value, run: &[SwitchCase]) -> Result<()> {
        let Some((last, earlier)) = run.split_last() else { return Ok(()) };
        if earlier.iter().any(|case| !case.body.is_empty()) {
            let entered = self.entered_at(selector, run)?;
            for (place, case) in (0..).zip(earlier).filter(|(_, case)| !case.body.is_empty()) {
                let place = self.b.u32(place);
                let runs = self.b.op(Op::Le, &[entered, place])?;
                self.guarded(runs, |this| this.block(&case.body))?;
            }
        }
        self.block(&last.body)
    }

    /// The place in the run of the case that the selector picks.
    fn entered_at(&mut self, selector: Value, run: &[SwitchCase]) -> Result<Value> {
        let scalar = self.b.ty(selector).as_scalar().ok_or_else(|| malformed("a bad selector"))?;
        let otherwise = run.iter().position(|case| case.value == SwitchValue::Default).unwrap_or(0);
        let mut entered = self.b.u32(otherwise as u32);
        for (place, case) in run.iter().enumerate().filter(|&(place, _)| place != otherwise) {
            let Case::Value(number) = label(case) else { continue };
            let (number, place) = (self.b.number(scalar, number), self.b.u32(place as u32));
            let picked = self.b.op(Op::Eq, &[selector, number])?;
            entered = self.b.op(Op::Select, &[picked, place, entered])?;
        }
        Ok(entered)
    }

    fn import_loop(
        &mut self,
        body: &Block,
        continuing: &Block,
        break_if: Option<Expr>,
    ) -> Result<()> {
        let inst = self.b.raw(Op::Loop, &[], &[]);
        self.add_region(inst, |this| {
            let (continues, params) = Default::default();
            this.loops.push(OpenLoop { body: this.region, continuing: None, continues, params });
            this.block(body)?;
            if this.is_ended() { Ok(()) } else { this.continue_loop() }
        })?;
        self.add_region(inst, |this| {
            if let Some(open) = this.loops.last_mut() {
                open.continuing = Some(this.region);
            }
            this.block(continuing)?;
            break_if.map_or(Ok(()), |condition| this.jump(Op::BreakIf, Some(condition)))
        })?;
        self.loops.pop();
        Ok(())
    }

    fn continue_loop(&mut self) -> Result<()> {
        let jump = self.b.raw(Op::Continue, &[], &[]);
        let open = self.loops.last_mut().ok_or_else(|| malformed("a `continue` is in no loop"))?;
        open.continues.push((jump, self.b.function().values().len()));
        Ok(())
    }

    /// The value as the cursor sees it: in a continuing region, a value of the body is a parameter.
    pub fn visible(&mut self, value: Value) -> Value {
        if self.loops.iter().all(|open| open.continuing.is_none()) {
            return value;
        }
        let home = self.home(value);
        let Some(open) = self.loops.iter_mut().find(|open| Some(open.body) == home) else {
            return value;
        };
        let Some(continuing) = open.continuing else { return value };
        *open.params.entry(value).or_insert_with(|| {
            let ty = self.b.ty(value);
            for &(jump, values_before) in &open.continues {
                let handed = if value.index() < values_before { value } else { self.b.zero(ty) };
                self.b.function_mut().push_arg(jump, handed);
            }
            let function = self.b.function_mut();
            let param = function.add_param(continuing, ty);
            function.set_value_name(param, function.value_name(value).cloned());
            param
        })
    }
}

fn does_nothing_if_dead(statement: &Statement) -> bool {
    matches!(statement, Statement::Break | Statement::Continue | Statement::Return { .. })
}

fn label(case: &SwitchCase) -> Case {
    match case.value {
        SwitchValue::I32(number) => Case::Value(number.into()),
        SwitchValue::U32(number) => Case::Value(number.into()),
        SwitchValue::Default => Case::Default,
    }
}
