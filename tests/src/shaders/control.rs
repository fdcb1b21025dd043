//! Branches, loops and the ways out of them.

use ir_core::{Case, ForMode, Inst, Op, Position, Region, Scalar, Type, Value};

use super::{Built, Generator};

/// Where a jump at the cursor may go.
#[derive(Clone, Default)]
pub struct Jumps {
    pub may_return: bool,
    /// What a `break` hands over, if one is allowed.
    breaks: Option<Vec<Type>>,
    /// What a `continue` hands over, if one is allowed: the counter as it is, then fresh values.
    continues: Option<(Option<Value>, Vec<Type>)>,
}

/// How a loop counts its turns.
#[derive(Clone, Copy)]
enum Counter {
    /// As its first carried value.
    Carried,
    /// In a variable, as front ends do.
    Variable(Value),
}

impl Generator<'_> {
    fn some_types(&mut self) -> Vec<Type> {
        let count = self.rng.weighted(&[5, 3, 2]);
        let mut types: Vec<Type> = (0..count).map(|_| self.world.any_type(self.rng)).collect();
        if count == 2 && self.rng.chance(50) {
            // Two of a type can change places.
            types[1] = types[0];
        }
        types
    }

    fn some_values(&mut self, types: &[Type]) -> Built<Vec<Value>> {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    /// Adds a region, in which `fill` gets the parameters and builds up to the terminator.
    fn region(
        &mut self,
        owner: Inst,
        params: &[Type],
        jumps: Jumps,
        fill: impl FnOnce(&mut Self, &[Value]) -> Built,
    ) -> Built<Region> {
        let region = self.b.function_mut().add_region(owner);
        let params: Vec<Value> =
            params.iter().map(|&ty| self.b.function_mut().add_param(region, ty)).collect();
        let outside = (self.b.position(), self.values.len(), self.places.len());
        let outer_jumps = std::mem::replace(&mut self.jumps, jumps);
        self.values.extend(&params);
        self.b.go_to(Position::End(region));
        self.depth += 1;
        fill(self, &params)?;
        self.depth -= 1;
        self.b.go_to(outside.0);
        self.values.truncate(outside.1);
        self.places.truncate(outside.2);
        self.jumps = outer_jumps;
        Ok(region)
    }

    /// Up to this many statements. Those of a nested region always have a little budget.
    fn block(&mut self, most: usize) -> Built {
        let (first, count) = (self.values.len(), self.rng.below(most + 1));
        self.budget += count.min(1);
        self.statements(count)?;
        self.observe_since(first)
    }

    fn end(&mut self, op: Op, first: Option<Value>, types: &[Type]) -> Built {
        let values = [Vec::from_iter(first), self.some_values(types)?].concat();
        self.b.emit(op, &values).map(drop)
    }

    pub(super) fn return_(&mut self) -> Built {
        self.end(Op::Return, None, self.b.function().result.clone().as_slice())
    }

    /// Ends the region with a jump, or else by yielding values of these types.
    fn jump_or_yield(&mut self, percent: usize, results: &[Type]) -> Built {
        let Jumps { may_return, breaks, continues } = self.jumps.clone();
        let ways = [
            3 * usize::from(breaks.is_some()),
            3 * usize::from(continues.is_some()),
            may_return.into(),
        ];
        let way = (ways != [0; 3] && self.rng.chance(percent)).then(|| self.rng.weighted(&ways));
        match (way, breaks, continues) {
            (Some(0), Some(types), _) => self.end(Op::Break, None, &types),
            (Some(1), _, Some((counter, types))) => self.end(Op::Continue, counter, &types),
            (Some(_), ..) => self.return_(),
            (None, ..) => self.end(Op::Yield, None, results),
        }
    }

    fn keep_results(&mut self, inst: Inst) -> Built {
        self.values.extend(self.b.function().results(inst));
        Ok(())
    }

    pub(super) fn early_exit(&mut self) -> Built {
        let condition = self.condition()?;
        self.exit_if(condition, |g| g.block(1).and_then(|()| g.jump_or_yield(100, &[])))
    }

    fn exit_if(&mut self, condition: Value, exit: impl FnOnce(&mut Self) -> Built) -> Built {
        let inst = self.b.raw(Op::If, &[condition], &[]);
        self.region(inst, &[], self.jumps.clone(), |g, _| exit(g))?;
        self.region(inst, &[], Jumps::default(), |g, _| g.end(Op::Yield, None, &[])).map(drop)
    }

    pub(super) fn if_(&mut self) -> Built {
        let (condition, results) = (self.condition()?, self.some_types());
        let inst = self.b.raw(Op::If, &[condition], &results);
        for most in [3, 2] {
            self.region(inst, &[], self.jumps.clone(), |g, _| {
                g.block(most).and_then(|()| g.jump_or_yield(12, &results))
            })?;
        }
        self.keep_results(inst)
    }

    pub(super) fn switch(&mut self) -> Built {
        let ty = *self.rng.pick(&[Type::U32, Type::I32]);
        let selector = if self.rng.chance(80) { self.run_time_value(ty) } else { self.value(ty) }?;
        let results = self.some_types();
        let inst = self.b.raw(Op::Switch, &[selector], &results);
        let mut labels = vec![Case::Value(0), Case::Value(1), Case::Value(2), Case::Value(3)];
        self.rng.shuffle(&mut labels);
        labels[self.rng.below(2)] = Case::Default;
        labels.truncate(2 + self.rng.below(3));
        while !labels.is_empty() {
            let own = labels.split_off(labels.len().saturating_sub(1 + self.rng.below(2)));
            let jumps = Jumps { breaks: Some(results.clone()), ..self.jumps.clone() };
            let region = self.region(inst, &[], jumps, |g, _| {
                g.block(2).and_then(|()| g.jump_or_yield(30, &results))
            })?;
            self.b.function_mut().set_cases(region, own);
        }
        self.keep_results(inst)
    }

    /// A `u32` from 0 to 3.
    fn turns(&mut self) -> Built<Value> {
        if self.rng.chance(50) {
            return Ok(self.b.u32(self.rng.weighted(&[1, 2, 4, 3]) as u32));
        }
        let args = [self.run_time_value(Type::U32)?, self.b.u32(3)];
        self.b.op(Op::And, &args)
    }

    pub(super) fn for_(&mut self) -> Built {
        let (carried, turns) = (self.some_types(), self.turns()?);
        let scalar = *self.rng.pick(&[Scalar::U32, Scalar::I32]);
        let start = self.b.number(scalar, self.rng.chance(20).into());
        let bounds = vec![start, self.b.convert(turns, Type::scalar(scalar))?];
        let args = [bounds, self.some_values(&carried)?].concat();
        let mode = ForMode::default().reverse(self.rng.chance(25));
        let inst = self.b.raw(Op::For(mode), &args, &carried);
        let params = [&[Type::scalar(scalar)], &carried[..]].concat();
        let jumps = Jumps { may_return: self.jumps.may_return, ..Jumps::default() };
        self.region(inst, &params, jumps, |g, params| {
            // The order of the turns shows only if the index does.
            if g.rng.chance(50) {
                g.observe(params[0])?;
            }
            g.block(3).and_then(|()| g.end(Op::Yield, None, &carried))
        })?;
        self.keep_results(inst)
    }

    pub(super) fn loop_(&mut self) -> Built {
        let (carried, results, turns) = (self.some_types(), self.some_types(), self.turns()?);
        let passed_on = if self.rng.chance(70) { carried.clone() } else { self.some_types() };
        let (zero, tests_first) = (self.b.u32(0), self.rng.chance(70));
        let (counter, own_type, start) = match self.rng.chance(60) {
            true => (Counter::Carried, &[Type::U32][..], vec![zero]),
            false => (Counter::Variable(self.b.var(Type::U32, None)?), &[][..], Vec::new()),
        };
        let args = [start, self.some_values(&carried)?].concat();
        let inst = self.b.raw(Op::Loop, &args, &results);
        let jumps = Jumps { breaks: Some(results.clone()), ..self.jumps.clone() };
        self.region(inst, &[own_type, &carried].concat(), jumps, |g, params| {
            let own = params.first().copied().filter(|_| !own_type.is_empty());
            g.jumps.continues = Some((own, passed_on.clone()));
            if tests_first {
                let count = g.count(counter, params)?;
                let done = g.b.op(Op::Ge, &[count, turns])?;
                g.exit_if(done, |g| g.end(Op::Break, None, &results))?;
            }
            g.block(3)?;
            match g.rng.chance(92) {
                true => g.end(Op::Continue, own, &passed_on),
                false => g.end(Op::Break, None, &results),
            }
        })?;
        self.region(inst, &[own_type, &passed_on].concat(), Jumps::default(), |g, params| {
            if g.rng.chance(25) {
                g.block(2)?;
            }
            let (next, own) = g.advance(counter, params)?;
            if tests_first {
                return g.end(Op::Yield, own, &carried);
            }
            let done = vec![g.b.op(Op::Ge, &[next, turns])?];
            let args =
                [done, Vec::from_iter(own), g.some_values(&carried)?, g.some_values(&results)?];
            g.b.emit(Op::BreakIf, &args.concat()).map(drop)
        })?;
        self.keep_results(inst)
    }

    fn count(&mut self, counter: Counter, params: &[Value]) -> Built<Value> {
        let Counter::Variable(variable) = counter else { return Ok(params[0]) };
        let count = self.b.load(variable)?;
        self.values.push(count);
        Ok(count)
    }

    /// The next count, and the same again if it must be carried.
    fn advance(&mut self, counter: Counter, params: &[Value]) -> Built<(Value, Option<Value>)> {
        let args = [self.count(counter, params)?, self.b.u32(1)];
        let next = self.b.op(Op::Add, &args)?;
        match counter {
            Counter::Carried => Ok((next, Some(next))),
            Counter::Variable(variable) => self.b.store(variable, next).map(|()| (next, None)),
        }
    }
}
