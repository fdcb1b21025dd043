//! Runs a stage with loops or costly branches in vector lanes all the same.
//!
//! A row is cut into groups of a few points. The stage's straight code becomes short vector loops
//! over a group, and between those the group as a whole decides: it skips an arm that none of its
//! points takes, and repeats a loop while any of them goes on. Points that have no need of the code
//! run it too, which `Predication` shows to be harmless, and a select drops their results.
//!
//! ```text
//! for group { for.simd lane { before; needs[lane] = … }
//!             if any(needs) { for.simd lane { arm } }
//!             for.simd lane { select; after } }
//! ```

use ir_analysis::stencil::{StageId, as_exit, is_costly, safe_operand};
use ir_core::{Diagnostic, ForMode, Inst, Op, OrInternal, Position, Region, Type, Value};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::code::IndexRange;
use super::group::{Group, LaneValue, Slot};
use super::view::Point;

/// The bytes that the widest numbers of a group take. Fewer points agree more often; more spend
/// less on deciding.
const GROUP_BYTES: i64 = 128;

struct Lanes<'l, 'a> {
    lowering: &'l mut Lowering<'a>,
    stage: StageId,
    group: Group,
    point: Point,
    /// What stands for the stage's own values.
    values: FxHashMap<Value, LaneValue>,
}

impl Lowering<'_> {
    /// Runs a stage along I, group by group.
    pub(super) fn row_in_groups(
        &mut self,
        stage: StageId,
        at: [Value; 3],
        span: IndexRange,
    ) -> Result<(), Diagnostic> {
        let (original, body) =
            (&self.code.b.module.funcs[self.original], self.kernel.stages[stage].body);
        let mut results = original.insts_within(body).flat_map(|inst| original.results(inst));
        // A truth value as wide as the numbers takes the same lanes of a vector.
        let truth = if results.any(|&result| original.ty(result) == Type::F64) {
            Type::I64
        } else {
            Type::I32
        };
        drop(results);
        let most = GROUP_BYTES / i64::from(self.code.b.module.types.size(truth));

        let length = self.code.length(span);
        let count = self.code.div_up(length, most);
        let all = self.code.span(0, count);
        let (open, index) = self.code.open_for(ForMode::default(), all, "group");
        let before = open.before().or_internal("a loop has a place before it")?;
        let low = self.code.add_product(span.low, index, most);
        let rest = self.code.sub(span.high, low);
        let size = self.code.min(rest, most);
        let group = Group::new(low, size, most as u32, truth, before);
        let point = Point::new(at, Some((0, before)));
        let mut lanes = Lanes { lowering: self, stage, group, point, values: FxHashMap::default() };
        lanes.region(body, None)?;
        lanes.group.end_pass(&mut lanes.lowering.code);
        self.code.close(open);
        Ok(())
    }
}

impl Lanes<'_, '_> {
    fn original(&self) -> &ir_core::Function {
        &self.lowering.code.b.module.funcs[self.lowering.original]
    }

    fn held(&mut self, value: Value) -> LaneValue {
        let Lowering { code, original, copies, .. } = &mut *self.lowering;
        let own = self.values.get(&value).copied();
        own.unwrap_or_else(|| LaneValue::Uniform(code.b.mapped(*original, value, copies)))
    }

    fn operands(&mut self, inst: Inst) -> Vec<LaneValue> {
        self.original().args(inst).to_vec().into_iter().map(|arg| self.held(arg)).collect()
    }

    fn define(&mut self, values: &[Value], held: impl IntoIterator<Item = LaneValue>) {
        self.values.extend(values.iter().copied().zip(held));
    }

    fn op(&mut self, op: Op, operands: &[LaneValue]) -> Result<LaneValue, Diagnostic> {
        self.group.op(&mut self.lowering.code, op, operands)
    }

    /// The points of `mask` at which a condition is `wanted`.
    fn narrowed(
        &mut self,
        mask: Option<LaneValue>,
        condition: LaneValue,
        wanted: bool,
    ) -> Result<LaneValue, Diagnostic> {
        let holds = if wanted { condition } else { self.op(Op::Not, &[condition])? };
        mask.map_or(Ok(holds), |mask| self.op(Op::And, &[mask, holds]))
    }

    /// Runs a region that the points of `mask` need, and gives the operands of its last jump.
    fn region(
        &mut self,
        region: Region,
        mask: Option<LaneValue>,
    ) -> Result<Vec<LaneValue>, Diagnostic> {
        for inst in self.original().insts(region).collect::<Vec<_>>() {
            if self.original().op(inst).is_terminator() {
                return Ok(self.operands(inst));
            }
            self.inst(inst, mask)?;
        }
        Err(Diagnostic::internal("a region ends in a jump"))
    }

    fn inst(&mut self, inst: Inst, mask: Option<LaneValue>) -> Result<(), Diagnostic> {
        match self.original().op(inst) {
            _ if !self.lowering.predications[self.stage].divergent.contains(&inst) => {
                self.plain(inst, mask)
            }
            Op::Loop => self.repeat(inst, mask),
            _ => self.branch(inst, mask),
        }
    }

    fn plain(&mut self, inst: Inst, mask: Option<LaneValue>) -> Result<(), Diagnostic> {
        let original = self.original();
        let inner = original.regions(inst).iter().flat_map(|&own| original.insts_within(own));
        let used = [inst].into_iter().chain(inner).flat_map(|each| original.args(each));
        let used: Vec<(Value, LaneValue)> =
            used.filter_map(|arg| Some((*arg, *self.values.get(arg)?))).collect();
        let results = original.results(inst).to_vec();
        let lowering = &mut *self.lowering;
        self.point.at[0] = self.group.position(&mut lowering.code);
        for (value, held) in used {
            lowering.copies.insert(value, self.group.get(&mut lowering.code, held)?);
        }
        let mask = mask.map(|mask| self.group.get(&mut lowering.code, mask)).transpose()?;
        lowering.copy(&[inst], &mut self.point)?;
        for result in results {
            let b = &mut lowering.code.b;
            let copy = b.mapped(lowering.original, result, &lowering.copies);
            let copy = b.function().resolve(copy);
            if let Some((copy, mask)) = b.function().def_inst(copy).zip(mask)
                && let Some((scalar, safe)) = safe_operand(b.function(), copy)
            {
                let operands = [mask, b.function().args(copy)[0], b.float(scalar, safe)];
                b.function_mut().args_mut(copy)[0] =
                    b.at(Position::Before(copy), |b| b.op(Op::Select, &operands))?;
            }
            self.values.insert(result, self.group.hold(&mut lowering.code, copy));
        }
        Ok(())
    }

    fn branch(&mut self, branch: Inst, mask: Option<LaneValue>) -> Result<(), Diagnostic> {
        let condition = self.operands(branch)[0];
        let masks = [self.narrowed(mask, condition, true)?, self.narrowed(mask, condition, false)?];
        let mut yielded = Vec::new();
        for (arm, mask) in self.original().regions(branch).to_vec().into_iter().zip(masks) {
            if is_costly(self.original(), arm) {
                let is_needed = self.group.any(&mut self.lowering.code, mask)?;
                let open = self.lowering.code.open_if([is_needed]);
                yielded.push(self.region(arm, Some(mask))?);
                self.group.end_pass(&mut self.lowering.code);
                self.lowering.code.close(open);
            } else {
                yielded.push(self.region(arm, Some(mask))?);
            }
        }
        for (index, result) in self.original().results(branch).to_vec().into_iter().enumerate() {
            let chosen = self.op(Op::Select, &[condition, yielded[0][index], yielded[1][index]])?;
            self.values.insert(result, chosen);
        }
        Ok(())
    }

    fn repeat(&mut self, inst: Inst, mask: Option<LaneValue>) -> Result<(), Diagnostic> {
        let original = self.original();
        let (body, continuing) = (original.regions(inst)[0], original.regions(inst)[1]);
        let (params, results) =
            (original.region_params(body).to_vec(), original.results(inst).to_vec());
        let (carried, left) = (self.slots(&params)?, self.slots(&results)?);
        let going_on = self.group.slot(&mut self.lowering.code, Type::BOOL)?;
        let (firsts, everywhere) =
            (self.operands(inst), LaneValue::Uniform(self.lowering.code.b.bool(true)));
        self.store(&carried, &firsts)?;
        self.store(&[going_on], &[mask.unwrap_or(everywhere)])?;
        self.group.end_pass(&mut self.lowering.code);

        let open = self.lowering.code.open_loop();
        let mut active = self.group.content(going_on);
        let now: Vec<LaneValue> = carried.iter().map(|&slot| self.group.content(slot)).collect();
        self.define(&params, now.clone());
        for each in self.original().insts(body).collect::<Vec<_>>() {
            if let Some(exit) = as_exit(self.original(), each) {
                active = self.exit(each, exit, active, &left)?;
            } else if self.original().op(each).is_terminator() {
                let (passed, taken) =
                    (self.operands(each), self.original().region_params(continuing).to_vec());
                self.define(&taken, passed);
            } else {
                self.inst(each, Some(active))?;
            }
        }
        // A point that has left keeps its values, which might else grow until they are slow.
        let next = self.region(continuing, Some(active))?.into_iter().zip(now);
        let next = next.map(|(next, now)| self.op(Op::Select, &[active, next, now]));
        let next: Vec<LaneValue> = next.collect::<Result<_, _>>()?;
        self.store(&[&carried[..], &[going_on]].concat(), &[&next[..], &[active]].concat())?;
        self.group.end_pass(&mut self.lowering.code);
        self.lowering.code.close(open);

        let left: Vec<LaneValue> = left.into_iter().map(|slot| self.group.content(slot)).collect();
        self.define(&results, left);
        Ok(())
    }

    /// Lets points leave a loop with their results, and gives those that go on.
    fn exit(
        &mut self,
        test: Inst,
        (jump, leaves_if): (Inst, bool),
        active: LaneValue,
        left: &[Slot],
    ) -> Result<LaneValue, Diagnostic> {
        let condition = self.operands(test)[0];
        let leaving = self.narrowed(Some(active), condition, leaves_if)?;
        for (value, &slot) in self.operands(jump).into_iter().zip(left) {
            let earlier = self.group.content(slot);
            let result = self.op(Op::Select, &[leaving, value, earlier])?;
            self.store(&[slot], &[result])?;
        }
        let staying = self.narrowed(Some(active), condition, !leaves_if)?;
        let goes_on = self.group.any(&mut self.lowering.code, staying)?;
        self.lowering.code.break_unless(goes_on);
        Ok(staying)
    }

    fn slots(&mut self, values: &[Value]) -> Result<Vec<Slot>, Diagnostic> {
        let slot = |&value: &Value| {
            let ty = self.original().ty(value);
            self.group.slot(&mut self.lowering.code, ty)
        };
        values.iter().map(slot).collect()
    }

    fn store(&mut self, slots: &[Slot], values: &[LaneValue]) -> Result<(), Diagnostic> {
        self.group.store(&mut self.lowering.code, slots, values)
    }
}
