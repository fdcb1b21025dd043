//! Builds the entry point for one launch.

use std::collections::BTreeSet;

use ir_analysis::stencil::{FieldId, Interval, Kernel, LoweredParam, Stage, Stages};
use ir_builder::{Builder, ValueMap};
use ir_core::{
    Anchor, Axis, Builtin, Diagnostic, EntryPoint, ForMode, Func, Inst, Io, Module, Op, OrInternal,
    Order, Position, Scalar, Type, Value, ValueDef,
};
use rustc_hash::FxHashMap;

use super::launch::{Launch, Work, most_levels};
use super::resources::{Resources, small, stored};
use super::{Count, Dispatch};

/// Wide along I, in which fields are usually contiguous, and within every device's limit.
const WORKGROUP: [u32; 3] = [32, 4, 1];

pub(super) struct Entry<'a, 'm> {
    pub b: Builder<'m>,
    pub kernel: &'a Kernel,
    pub resources: &'a Resources,
    /// The field that each buffer pointer here stands for.
    pub fields: FxHashMap<Value, FieldId>,
    /// The kernel's function, and what stands here for its values.
    source: Func,
    map: ValueMap,
    parameters: FxHashMap<LoweredParam, Value>,
}

pub(super) fn build(
    module: &mut Module,
    source: Func,
    kernel: &Kernel,
    resources: &Resources,
    launch: &Launch,
    name: String,
) -> Result<(Func, Dispatch), Diagnostic> {
    let span = module.funcs[source].span;
    let mut b = Builder::new_function(module, &name, None);
    (b.span, b.function_mut().span) = (span, span);
    let (fields, parameters) = Default::default();
    let mut entry =
        Entry { b, kernel, resources, fields, source, map: ValueMap::new(), parameters };
    entry.preamble(launch)?;
    let zero = entry.b.zero(Type::I32);
    let (invocations, point) = match launch.work {
        Work::Clear(field) => (entry.clear(field)?, [zero; 3]),
        Work::Stage(stage) | Work::Level(stage) => {
            entry.stages(kernel.stages_in(Stages::single(stage)), &launch.work)?
        }
        Work::Sweep(interval) => {
            entry.stages(kernel.stages_in(kernel.intervals[interval].stages), &launch.work)?
        }
        Work::Serial(_) | Work::Start | Work::Advance => {
            (entry.count_levels(&launch.work)?, [zero; 3])
        }
    };
    let body = entry.b.function().body();
    entry.b.go_to(Position::End(body));
    entry.b.emit(Op::Return, &[])?;
    entry.lower_fields(point)?;
    let workgroup_size = if entry.b.function().params().is_empty() { [1; 3] } else { WORKGROUP };
    entry.b.function_mut().entry = Some(EntryPoint::compute(workgroup_size));
    Ok((
        entry.b.func(),
        Dispatch { entry: name, bindings: entry.bindings(), invocations, workgroup_size },
    ))
}

impl Entry<'_, '_> {
    fn preamble(&mut self, launch: &Launch) -> Result<(), Diagnostic> {
        for &input in &launch.inputs {
            let function = &self.b.module.funcs[self.source];
            let (ty, index) =
                (function.ty(input), function.params().iter().position(|&param| param == input));
            let here = if let Some(&global) = self.resources.memory.get(&input) {
                let pointer = self.b.global(global);
                self.fields.extend(self.kernel.field_of(input).map(|field| (pointer, field)));
                pointer
            } else {
                let value = match index {
                    Some(index) => self.parameter(LoweredParam::Same(index))?,
                    None => self
                        .state(self.resources.saved[&input])
                        .and_then(|slot| self.b.load(slot))?,
                };
                self.b.convert(value, ty)?
            };
            self.map.insert(input, here);
        }
        launch.preamble.iter().try_for_each(|&inst| self.copy_and_save(inst))
    }

    fn copy_and_save(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let copy = self.b.copy_inst(self.source, inst, &mut self.map);
        for (index, original) in
            self.b.module.funcs[self.source].results(inst).to_vec().into_iter().enumerate()
        {
            if let Some(&member) = self.resources.saved.get(&original) {
                let value = self.b.function().results(copy)[index];
                let (slot, value) =
                    (self.state(member)?, self.b.convert(value, stored(self.b.ty(value)))?);
                self.b.store(slot, value)?;
            }
        }
        Ok(())
    }

    /// A pointer to a member of the state. Member 0 counts the levels that are done.
    fn state(&mut self, member: u32) -> Result<Value, Diagnostic> {
        let state = self.b.global(
            self.resources.state.or_internal("a kernel that keeps a state has its buffer")?,
        );
        self.b.part(state, member)
    }

    /// A member of the uniform buffer, loaded once, at the top.
    pub fn parameter(&mut self, which: LoweredParam) -> Result<Value, Diagnostic> {
        if let Some(&known) = self.parameters.get(&which) {
            return Ok(known);
        }
        let (resources, body) = (self.resources, self.b.function().body());
        let member = resources.members[&which];
        let value = self.b.at(Position::Start(body), |b| {
            let uniform = b.global(resources.globals[0]);
            b.part(uniform, member).and_then(|pointer| b.load(pointer))
        })?;
        self.parameters
            .insert(which, self.b.named(value, &resources.parameters[member as usize].name));
        Ok(value)
    }

    pub fn plus(&mut self, value: Value, offset: i32) -> Result<Value, Diagnostic> {
        let known = self.b.function().as_int(&self.b.module.consts, value);
        let constant = self.b.number(Scalar::I32, known.unwrap_or(0) + i64::from(offset));
        match (known, offset) {
            (Some(_), _) => Ok(constant),
            (None, 0) => Ok(value),
            (None, _) => self.b.op(Op::Add, &[value, constant]),
        }
    }

    pub fn count(&mut self, count: Count) -> Result<Value, Diagnostic> {
        let zero = self.b.zero(Type::I32);
        let size =
            count.axis.map_or(Ok(zero), |axis| self.parameter(LoweredParam::DomainSize(axis)))?;
        self.plus(size, count.plus)
    }

    /// Whether all hold, or `None` if there are none.
    pub fn all(&mut self, conditions: &[Value]) -> Result<Option<Value>, Diagnostic> {
        let Some((&first, rest)) = conditions.split_first() else { return Ok(None) };
        rest.iter().try_fold(first, |all, &next| self.b.op(Op::And, &[all, next])).map(Some)
    }

    /// Moves the cursor into a new `if` on these comparisons.
    fn enter_if(&mut self, comparisons: &[(Op, Value, Value)]) -> Result<(), Diagnostic> {
        let conditions = comparisons.iter().map(|&(op, left, right)| self.b.op(op, &[left, right]));
        let conditions = conditions.collect::<Result<Vec<_>, _>>()?;
        let Some(condition) = self.all(&conditions)? else { return Ok(()) };
        let inst = self.b.raw(Op::If, &[condition], &[]);
        self.enter_region(inst, &[])?;
        self.b.region(inst, &[], |_, _| Ok(vec![])).map(drop)
    }

    /// Moves the cursor into a new `for`, and gives its index.
    fn enter_for(&mut self, range: [Value; 2], reverse: bool) -> Result<Value, Diagnostic> {
        let inst = self.b.raw(Op::For(ForMode::default().reverse(reverse)), &range, &[]);
        Ok(self.enter_region(inst, &[Type::I32])?[0])
    }

    fn enter_region(&mut self, owner: Inst, params: &[Type]) -> Result<Vec<Value>, Diagnostic> {
        let region = self.b.region(owner, params, |_, _| Ok(vec![]))?;
        let end = self.b.function().terminator(region);
        self.b.go_to(Position::Before(end.or_internal("a region ends in a jump")?));
        Ok(self.b.function().region_params(region).to_vec())
    }

    fn invocation(&mut self) -> Result<[Value; 3], Diagnostic> {
        let id = self.b.param("id", Type::vector(Scalar::U32, 3));
        self.b.function_mut().param_mut(id).io = Some(Io::Builtin(Builtin::GlobalInvocationId));
        let id = self.b.convert(id, Type::vector(Scalar::I32, 3))?;
        Ok([self.b.part(id, 0)?, self.b.part(id, 1)?, self.b.part(id, 2)?])
    }

    fn count_levels(&mut self, work: &Work) -> Result<[Count; 3], Diagnostic> {
        if let Work::Start | Work::Advance = work {
            let (slot, mut done) = (self.state(0)?, self.b.zero(Type::I32));
            if let Work::Advance = work {
                done = self.b.load(slot).and_then(|done| self.plus(done, 1))?;
            }
            self.b.store(slot, done)?;
        }
        Ok([Count::ONE; 3])
    }

    fn clear(&mut self, field_id: FieldId) -> Result<[Count; 3], Diagnostic> {
        let field = &self.kernel.fields[field_id];
        let (points, id) = (self.resources.points(field, field_id), self.invocation()?);
        let sizes = [self.count(points[0])?, self.count(points[1])?, self.count(points[2])?];
        self.enter_if(&[0, 1, 2].map(|axis| (Op::Lt, id[axis], sizes[axis])))?;
        let elements =
            [self.b.zero(Type::I32), self.b.number(Scalar::I32, field.elements() as i64)];
        let mut address =
            if field.elements() == 1 { elements[0] } else { self.enter_for(elements, false)? };
        for axis in [2, 1, 0] {
            let start = self.b.op(Op::Mul, &[address, sizes[axis]])?;
            address = self.b.op(Op::Add, &[start, id[axis]])?;
        }
        let (buffer, zero) = (
            self.b.global(self.resources.memory[&field.value]),
            self.b.zero(stored(Type::scalar(field.ty.element))),
        );
        let pointer = self.b.access(buffer, &[address])?;
        self.b.store(pointer, zero)?;
        Ok(points)
    }

    /// An interval's first level and the one past its last, cut to the domain.
    fn levels(&mut self, interval: &Interval) -> Result<[Value; 2], Diagnostic> {
        let function = &self.b.module.funcs[self.source];
        let (op, args) = (function.op(interval.inst), function.args(interval.inst).to_vec());
        let Op::Interval(low, high) = op else {
            return Err(Diagnostic::internal("an interval is an `interval`"));
        };
        let anchors = [low, high];
        self.b.span = function.inst_span(interval.inst);
        let b = &mut self.b;
        let (zero, size) = (b.i64(0), b.op(Op::DomainSize(Axis::K), &[])?);
        let mut level = |index: usize| {
            let bound = b.mapped(self.source, args[index], &self.map);
            let level = if anchors[index] == Anchor::Start {
                b.op(Op::Max, &[bound, zero]).and_then(|level| b.op(Op::Min, &[level, size]))?
            } else {
                let back = b.op(Op::Min, &[bound, zero])?;
                b.op(Op::Add, &[size, back]).and_then(|level| b.op(Op::Max, &[level, zero]))?
            };
            b.convert(level, Type::I32)
        };
        Ok([level(0)?, level(1)?])
    }

    /// Runs stages of one interval. Gives the invocations that this takes, and the point of each.
    fn stages(
        &mut self,
        stages: &[Stage],
        work: &Work,
    ) -> Result<([Count; 3], [Value; 3]), Diagnostic> {
        let interval = &self.kernel.intervals[stages[0].interval];
        let (mut point, [low, high]) = (self.invocation()?, self.levels(interval)?);
        let (mut invocations, mut starts) = ([Count::ONE; 3], [0; 2]);
        for axis in [0, 1] {
            starts[axis] = stages.iter().map(|stage| stage.extent[axis][0]).min().unwrap_or(0);
            let end = stages.iter().map(|stage| stage.extent[axis][1]).max().unwrap_or(0);
            invocations[axis] = Count::along(Axis::ALL[axis], small(end)? - small(starts[axis])?);
            let moved = self.plus(point[axis], small(starts[axis])?)?;
            point[axis] = self.b.named(moved, Axis::ALL[axis].name());
        }
        let backward = interval.order == Order::Backward;
        if let Work::Sweep(_) = work {
            point[2] = self.enter_for([low, high], backward)?;
        } else {
            let mut done = point[2];
            match work {
                Work::Level(_) => done = self.state(0).and_then(|slot| self.b.load(slot))?,
                _ => {
                    invocations[2] =
                        most_levels(self.b.module, &self.b.module.funcs[self.source], interval)
                }
            }
            let (op, first) =
                if backward { (Op::Sub, self.plus(high, -1)?) } else { (Op::Add, low) };
            point[2] = self.b.op(op, &[first, done])?;
            self.enter_if(&[if backward {
                (Op::Ge, point[2], low)
            } else {
                (Op::Lt, point[2], high)
            }])?;
        }
        self.b.named(point[2], "k");
        stages.iter().try_for_each(|stage| self.stage(stage, point, starts))?;
        Ok((invocations, point))
    }

    fn stage(
        &mut self,
        stage: &Stage,
        point: [Value; 3],
        starts: [i64; 2],
    ) -> Result<(), Diagnostic> {
        let (after, mut inside) = (self.b.position(), Vec::new());
        for (axis, [low, high]) in stage.extent.into_iter().enumerate() {
            inside.extend(
                (low > starts[axis])
                    .then(|| (Op::Ge, point[axis], self.b.number(Scalar::I32, low))),
            );
            inside.push((
                Op::Lt,
                point[axis],
                self.count(Count::along(Axis::ALL[axis], small(high)?))?,
            ));
        }
        self.enter_if(&inside)?;
        self.b.copy_body(self.source, stage.body, &mut self.map)?;
        self.b.go_to(after);
        Ok(())
    }

    /// The bindings of the kernel's buffers that the finished entry point uses.
    fn bindings(&self) -> Vec<u32> {
        let function = self.b.function();
        let operands = function.all_insts().flat_map(|inst| function.args(inst));
        let binding = |&value: &Value| match function.def(value) {
            ValueDef::Global(global) => {
                self.resources.globals.binary_search(&global).ok().map(|index| index as u32)
            }
            _ => None,
        };
        operands.filter_map(binding).collect::<BTreeSet<_>>().into_iter().collect()
    }
}
