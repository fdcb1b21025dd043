//! Regions as naga's statements.

use ir_analysis::variables::Moment;
use ir_core::{Case, ForMode, Inst, Op, Region, Scalar, Type, Value};
use naga::{BinaryOperator, Block, Expression, Statement, SwitchCase, SwitchValue};

use super::Expr;
use super::function::FunctionExporter;
use crate::error::{Result, malformed, naga_span, unsupported};

impl FunctionExporter<'_, '_> {
    /// Adds a region's statements at the cursor. Gives the condition of a `break_if`.
    pub fn region(&mut self, region: Region) -> Result<Option<Expr>> {
        let source = self.source;
        self.save(source.region_params(region))?;
        for inst in source.insts(region) {
            let place = source.inst_span(inst);
            self.parent.place = naga_span(place);
            if source.op(inst) == Op::BreakIf {
                return self.break_if(inst).map(Some);
            }
            self.inst(inst).map_err(|error| error.at(place))?;
        }
        Ok(None)
    }

    fn region_block(&mut self, region: Region) -> Result<Block> {
        self.block(|this| this.region(region).map(drop))
    }

    fn inst(&mut self, inst: Inst) -> Result<()> {
        let source = self.source;
        let statement = match source.op(inst) {
            Op::If => {
                let condition = self.value(source.args(inst)[0])?;
                self.store_copies(inst, Moment::Before)?;
                let accept = self.region_block(source.regions(inst)[0])?;
                let reject = self.region_block(source.regions(inst)[1])?;
                Statement::If { condition, accept, reject }
            }
            Op::Switch => self.switch(inst)?,
            Op::Loop => self.repeat(inst)?,
            Op::For(mode) => self.count(inst, mode)?,
            Op::Yield => return self.store_copies(inst, Moment::Before),
            Op::Break => self.store_copies(inst, Moment::Before).map(|()| Statement::Break)?,
            Op::Continue => {
                self.store_copies(inst, Moment::Before)?;
                if source.ancestors(inst).next().is_some_and(|owner| source.op(owner) == Op::Loop) {
                    return Ok(());
                }
                Statement::Continue
            }
            Op::Return => Statement::Return {
                value: source.args(inst).first().map(|&v| self.value(v)).transpose()?,
            },
            Op::Unreachable if self.in_continuing || self.plainly_left_before(inst) => {
                return Ok(());
            }
            Op::Unreachable => {
                Statement::Return { value: source.result.map(|ty| self.zero(ty)).transpose()? }
            }
            _ => return self.plain_inst(inst).and_then(|()| self.assign(inst)),
        };
        self.statement(statement);
        self.save(source.results(inst))
    }

    /// Whether every reader can see that control does not come to this instruction.
    fn plainly_left_before(&self, inst: Inst) -> bool {
        let source = self.source;
        let leaves =
            |&arm: &Region| source.last(arm).is_some_and(|end| source.op(end) != Op::Yield);
        source.prev(inst).is_some_and(|prev| {
            source.op(prev) == Op::If && source.regions(prev).iter().all(leaves)
        })
    }

    fn store_copies(&mut self, inst: Inst, moment: Moment) -> Result<()> {
        let mut stores = smallvec::SmallVec::<[Statement; 2]>::new();
        for (variable, value) in self.copies.take_stores(inst, moment) {
            stores.push(Statement::Store {
                value: self.value(value)?,
                pointer: self.variable_of(variable)?,
            });
        }
        stores.into_iter().for_each(|store| self.statement(store));
        Ok(())
    }

    fn break_if(&mut self, inst: Inst) -> Result<Expr> {
        let condition = self.value(self.source.args(inst)[0])?;
        self.store_copies(inst, Moment::Before)?;
        let accept = self.block(|this| this.store_copies(inst, Moment::Leaving))?;
        if !accept.is_empty() {
            self.statement(Statement::If { condition, accept, reject: Block::new() });
        }
        Ok(condition)
    }

    fn switch(&mut self, inst: Inst) -> Result<Statement> {
        let source = self.source;
        let selector = source.args(inst)[0];
        let (scalar, _) = self.shape(source.ty(selector))?;
        if scalar.size() > 4 {
            return Err(unsupported("in a shader, a `switch` on a 64-bit integer"));
        }
        let selector = self.word(selector)?;
        self.store_copies(inst, Moment::Before)?;
        let mut cases = Vec::new();
        for &region in source.regions(inst) {
            cases.extend(source.cases(region).iter().map(|&case| SwitchCase {
                value: switch_value(case, scalar),
                body: Block::new(),
                fall_through: true,
            }));
            let last = cases.last_mut().filter(|case| case.fall_through);
            let last = last.ok_or_else(|| malformed("a case has no label"))?;
            (last.body, last.fall_through) = (self.region_block(region)?, false);
        }
        Ok(Statement::Switch { selector, cases })
    }

    fn in_loop<T>(
        &mut self,
        in_continuing: bool,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.in_continuing;
        self.in_continuing |= in_continuing;
        self.loop_depth += 1;
        let done = work(self);
        self.loop_depth -= 1;
        self.in_continuing = outer;
        done
    }

    fn repeat(&mut self, inst: Inst) -> Result<Statement> {
        let regions = self.source.regions(inst);
        self.store_copies(inst, Moment::Before)?;
        let body =
            self.in_loop(false, |this| this.block(|this| this.region(regions[0]).map(drop)))?;
        let mut break_if = None;
        let continuing = self.in_loop(true, |this| {
            this.block(|this| this.region(regions[1]).map(|condition| break_if = condition))
        })?;
        Ok(Statement::Loop { body, continuing, break_if })
    }

    /// A `for`. Going down, the index is lowered after the test, so that it never wraps.
    fn count(&mut self, inst: Inst, mode: ForMode) -> Result<Statement> {
        let (region, args) = (self.source.regions(inst)[0], self.source.args(inst));
        let index = self.source.region_params(region)[0];
        let (first, limit) = if mode.reverse { (args[1], args[0]) } else { (args[0], args[1]) };
        let first =
            Statement::Store { value: self.value(first)?, pointer: self.variable_of(index)? };
        self.statement(first);
        self.store_copies(inst, Moment::Before)?;
        let body = self.block(|this| {
            let test = if mode.reverse { BinaryOperator::Greater } else { BinaryOperator::Less };
            let (now, limit) = (this.load_index(index)?, this.value(limit)?);
            let condition = this.binary(test, now, limit);
            let reject = Block::from_vec(vec![Statement::Break]);
            this.statement(Statement::If { condition, accept: Block::new(), reject });
            if mode.reverse {
                this.step(index, BinaryOperator::Subtract)?;
            }
            this.in_loop(false, |this| this.region(region).map(drop))
        })?;
        let continuing = match mode.reverse {
            true => Block::new(),
            false => self.block(|this| this.step(index, BinaryOperator::Add))?,
        };
        Ok(Statement::Loop { body, continuing, break_if: None })
    }

    fn load_index(&mut self, index: Value) -> Result<Expr> {
        let pointer = self.variable_of(index)?;
        Ok(self.add(Expression::Load { pointer }))
    }

    fn step(&mut self, index: Value, op: BinaryOperator) -> Result<()> {
        let ty: Type = self.source.ty(index);
        let (now, one) = (self.load_index(index)?, self.lanes_of(ty, 1)?);
        let next = Statement::Store {
            value: self.binary(op, now, one),
            pointer: self.variable_of(index)?,
        };
        self.statement(next);
        Ok(())
    }
}

fn switch_value(case: Case, selector: Scalar) -> SwitchValue {
    match case {
        Case::Default => SwitchValue::Default,
        Case::Value(number) if selector.is_signed() => SwitchValue::I32(number as i32),
        Case::Value(number) => SwitchValue::U32(number as u32),
    }
}
