//! Branches and loops within a vector loop. Lanes that part ways take turns, each under a mask.

use ir_analysis::stencil::cost;
use ir_core::{Diagnostic, ForMode, Inst, Op, OrInternal, Region, Value};

use super::shapes::Shape;
use super::{Lanes, Live};
use crate::scalar::bare;

/// An arm whose slow operations cost less than this runs even if no lane takes it, since the test
/// would cost as much where it is mispredicted.
const WORTH_A_TEST: u64 = 20;

/// What the `yield` that ends an arm does.
#[derive(Clone, Copy)]
pub(super) struct Join<'a> {
    /// Whether other lanes may have given their results already.
    is_shared: bool,
    /// The variable for the lanes that get past the branch, if some may jump away in it.
    survivors: Option<&'a str>,
}

impl Lanes<'_, '_, '_> {
    /// Writes a region. Some lane is live, or else it [needs no test](Self::needs_test).
    pub(super) fn region(
        &mut self,
        region: Region,
        mut live: Live,
        join: Option<Join<'_>>,
    ) -> Result<(), Diagnostic> {
        let (function, depth) = (self.writer.function, self.writer.depth);
        let mut is_repeated = self.for_each_value(function.region_params(region), &mut live)?;
        for inst in function.insts(region) {
            match function.op(inst) {
                Op::If => {
                    if let Some(survivors) = self.branch(inst, &live)? {
                        self.writer.indent(format!("if ({survivors}) {{"));
                        live = Live::Bits(survivors);
                    }
                }
                Op::Loop => self.repeat(inst, &live)?,
                Op::For(mode) => self.count(inst, mode, &live)?,
                op if op.is_terminator() => self.jump(inst, &live, join, is_repeated)?,
                _ => self.plain(inst, &live)?,
            }
            is_repeated |= self.for_each_value(function.results(inst), &mut live)?;
        }
        (depth..self.writer.depth).for_each(|_| self.writer.outdent("}"));
        Ok(())
    }

    /// For each key among some new values, opens a loop over what the live lanes have for it.
    /// Says whether there was any.
    fn for_each_value(&mut self, values: &[Value], live: &mut Live) -> Result<bool, Diagnostic> {
        let keys: Vec<Value> =
            values.iter().copied().filter(|it| self.shapes.keys.contains(it)).collect();
        for &key in &keys {
            let (parts, rest) = (self.vectors[&key].clone(), self.mask(&self.bits(live)));
            let (scalar, all) = (self.scalar(key)?, self.writer.namer.unique("lanes".into()));
            let ty = self.operations().ty(scalar);
            self.writer.line(format!("const {ty} {all}[] = {{{}}};", parts.join(", ")));
            self.writer.indent(format!("while ({rest}) {{"));
            let first = format!("((const {ty}_element *){all})[__builtin_ctz({rest})]");
            self.writer.declare(key, Some(&first))?;
            let one = self.vector(key)?;
            let same = self.compare(Op::Eq, scalar, [&parts, &one])?;
            let own = self.mask(&format!("{rest} & ({same})"));
            self.writer.line(format!("{rest} ^= {own};"));
            *live = Live::Bits(own);
        }
        Ok(!keys.is_empty())
    }

    /// Gives the variable for the lanes that get past it, if it holds a jump.
    fn branch(&mut self, inst: Inst, live: &Live) -> Result<Option<String>, Diagnostic> {
        let function = self.writer.function;
        let (condition, arms) = (function.args(inst)[0], function.regions(inst));
        let leaves = |inner: Inst| {
            matches!(function.op(inner), Op::Break | Op::Continue)
                && function.ancestors(inst).any(|outer| Some(outer) == function.jump_target(inner))
        };
        let jumps = arms.iter().any(|&arm| function.insts_within(arm).any(leaves));
        let survivors = jumps.then(|| self.mask("0"));
        function.results(inst).iter().try_for_each(|&result| self.declare(result, None))?;
        let join = |is_shared| Some(Join { is_shared, survivors: survivors.as_deref() });
        if self.shapes.get(condition) == Shape::Uniform {
            let condition = self.writer.operand(condition)?;
            self.writer.indent(format!("if ({}) {{", bare(&condition)));
            self.region(arms[0], live.clone(), join(false))?;
            self.writer.outdent("} else {");
            self.writer.depth += 1;
            self.region(arms[1], live.clone(), join(false))?;
            self.writer.outdent("}");
            return Ok(survivors);
        }
        let taken = self.where_true(condition, live)?;
        let others = self.mask(&format!("{} ^ {taken}", self.bits(live)));
        for (&arm, (mask, is_second)) in arms.iter().zip([(taken, false), (others, true)]) {
            let test = if self.needs_test(arm) { format!("if ({mask}) {{") } else { "{".into() };
            self.writer.indent(test);
            self.region(arm, Live::Bits(mask), join(is_second))?;
            self.writer.outdent("}");
        }
        Ok(survivors)
    }

    /// Whether an arm must not, or should not, run if no lane takes it. A load of one place for
    /// all lanes has no mask.
    fn needs_test(&self, arm: Region) -> bool {
        let function = self.writer.function;
        let is_unmasked = |inst| match function.op(inst) {
            Op::Load | Op::Access => {
                self.shapes.as_defined(function.results(inst)[0]) == Shape::Uniform
            }
            op => matches!(op, Op::Loop | Op::For(_)),
        };
        function.insts_within(arm).any(is_unmasked)
            || cost::of_slow_operations(function, arm) >= WORTH_A_TEST
    }

    /// A variable for the live lanes in which a condition holds.
    fn where_true(&mut self, condition: Value, live: &Live) -> Result<String, Diagnostic> {
        let bits = self.bits_where(condition)?;
        Ok(self.mask(&format!("{} & ({bits})", self.bits(live))))
    }

    fn repeat(&mut self, inst: Inst, live: &Live) -> Result<(), Diagnostic> {
        let function = self.writer.function;
        let &[body, continuing] = function.regions(inst) else {
            return Err(Diagnostic::internal("a loop has two regions"));
        };
        self.carry(function.region_params(body), function.args(inst))?;
        // A lane that has left keeps its last values, which might else grow until they are slow.
        let kept = function.results(inst).iter().chain(function.region_params(continuing));
        for &value in kept {
            match self.shapes.as_defined(value) {
                Shape::Uniform => self.writer.declare(value, Some("0"))?,
                _ => self.declare(value, None)?,
            }
        }
        let going_on = self.mask(&self.bits(live));
        self.going_on.insert(inst, going_on.clone());
        self.writer.indent("do {".into());
        let turn = self.mask(&going_on);
        self.writer.line(format!("{going_on} = 0;"));
        self.region(body, Live::Bits(turn), None)?;
        self.writer.line(format!("if (!{going_on}) break;"));
        self.region(continuing, Live::Bits(going_on.clone()), None)?;
        self.writer.outdent(&format!("}} while ({going_on});"));
        Ok(())
    }

    /// A `for` whose bounds are the same in all lanes.
    fn count(&mut self, inst: Inst, mode: ForMode, live: &Live) -> Result<(), Diagnostic> {
        let function = self.writer.function;
        let body = function.regions(inst)[0];
        let carried = &function.region_params(body)[1..];
        self.carry(carried, &function.args(inst)[2..])?;
        for (&result, carried) in function.results(inst).iter().zip(carried) {
            self.vectors.insert(result, self.vectors[carried].clone());
        }
        self.writer.for_header(inst, mode)?;
        self.region(body, live.clone(), None)?;
        self.writer.outdent("}");
        Ok(())
    }

    fn carry(&mut self, params: &[Value], firsts: &[Value]) -> Result<(), Diagnostic> {
        params.iter().zip(firsts).try_for_each(|(&param, &first)| {
            if self.shapes.as_defined(param) == Shape::Uniform {
                let first = self.writer.operand(first)?;
                return self.writer.declare(param, Some(&first));
            }
            let first = self.vector(first)?;
            self.declare(param, Some(&first))
        })
    }

    /// If it `is_repeated`, the other lanes of its region take it before or after these.
    fn jump(
        &mut self,
        inst: Inst,
        live: &Live,
        join: Option<Join<'_>>,
        is_repeated: bool,
    ) -> Result<(), Diagnostic> {
        let (function, own) = (self.writer.function, if is_repeated { live } else { &Live::All });
        let (op, args) = (function.op(inst), function.args(inst));
        let target = function.jump_target(inst).or_internal("a jump has a target")?;
        let params = |index: usize| function.region_params(function.regions(target)[index]);
        let ends_body = function.parent(inst) == Some(function.regions(target)[0]);
        match (op, function.op(target), join) {
            (Op::Yield, Op::If, Some(Join { is_shared, survivors })) => {
                if let Some(survivors) = survivors {
                    self.writer.line(format!("{survivors} |= {};", self.bits(live)));
                }
                self.assign(function.results(target), args, if is_shared { live } else { own })
            }
            (Op::Yield, Op::For(_), _) => self.assign(&params(0)[1..], args, own),
            (Op::Yield, Op::Loop, _) if !ends_body => self.assign(params(0), args, own),
            (Op::Yield | Op::Continue, Op::Loop, _) => {
                self.writer.line(format!("{} |= {};", self.going_on[&target], self.bits(live)));
                self.assign(params(1), args, live)
            }
            (Op::BreakIf, Op::Loop, _) => {
                let (next, results) = args[1..].split_at(params(0).len());
                let leaving = self.where_true(args[0], live)?;
                self.assign(function.results(target), results, &Live::Bits(leaving.clone()))?;
                self.writer.line(format!("{} ^= {leaving};", self.going_on[&target]));
                self.assign(params(0), next, own)
            }
            (Op::Break, Op::Loop, _) => self.assign(function.results(target), args, live),
            _ => Err(Diagnostic::internal("a jump in lanes stays within them")),
        }
    }

    /// Assigns all at once, in the live lanes: a value may be made from the variables it replaces.
    fn assign(
        &mut self,
        variables: &[Value],
        values: &[Value],
        live: &Live,
    ) -> Result<(), Diagnostic> {
        let (mut statements, mut scalars) = (Vec::new(), (Vec::new(), Vec::new()));
        for (&variable, &value) in variables.iter().zip(values) {
            let Some(names) = self.vectors.get(&variable).cloned() else {
                scalars.extend([(variable, value)]);
                continue;
            };
            let mut parts = self.vector(value)?;
            if variables.len() > 1 && self.writer.function.def_inst(variable).is_none() {
                parts = self.variables(variable, Some(&parts))?;
            }
            for (part, (name, text)) in names.iter().zip(parts).enumerate() {
                let text = match live {
                    Live::All => text,
                    Live::Bits(_) => {
                        self.where_live(live, part, self.scalar(variable)?, [&text, name])
                    }
                };
                statements.push(format!("{name} = {};", bare(&text)));
            }
        }
        statements.into_iter().for_each(|statement| self.writer.line(statement));
        self.writer.assign(&scalars.0, &scalars.1)
    }
}
