//! Builds the entry point for one launch.

use std::collections::BTreeSet;

use ir_analysis::stencil::{FieldId, Kernel, LoweredParam};
use ir_builder::{Builder, ValueMap};
use ir_core::{
    Builtin, Diagnostic, EntryPoint, ForMode, Func, Inst, Io, Module, Op, OrInternal, Position,
    Scalar, Type, Value, ValueDef,
};
use rustc_hash::FxHashMap;

use super::launch::{Job, Work};
use super::resources::{Resources, stored};
use super::tiling::TILE;
use super::{Count, Dispatch};

/// Wide along I, in which fields are usually contiguous, and within every device's limit.
const WORKGROUP: [u32; 3] = [32, 4, 1];

pub(super) struct Entry<'a, 'm> {
    pub b: Builder<'m>,
    pub kernel: &'a Kernel,
    pub resources: &'a Resources,
    /// The field that each buffer pointer here stands for.
    pub fields: FxHashMap<Value, FieldId>,
    /// Where the invocation is in each stage, by the `if` that holds the stage.
    pub points: FxHashMap<Inst, [Value; 3]>,
    /// For a temporary in workgroup memory, where the point (0, 0) would be, and a row's length.
    pub tile_origins: FxHashMap<FieldId, (Value, Value)>,
    /// The kernel's function, and what stands here for its values.
    pub source: Func,
    pub map: ValueMap,
    parameters: FxHashMap<LoweredParam, Value>,
}

pub(super) fn build(
    module: &mut Module,
    source: Func,
    kernel: &Kernel,
    resources: &Resources,
    launch: &Job,
    name: String,
) -> Result<(Func, Dispatch), Diagnostic> {
    let span = module.funcs[source].span;
    let mut b = Builder::new_function(module, &name, None);
    (b.span, b.function_mut().span) = (span, span);
    let (fields, points, tile_origins, parameters) = Default::default();
    let map = ValueMap::new();
    let mut entry =
        Entry { b, kernel, resources, fields, points, tile_origins, source, map, parameters };
    entry.preamble(launch)?;
    let mut workgroup_size = WORKGROUP;
    let invocations = match &launch.work {
        Work::Clear(field) => entry.clear(*field)?,
        Work::Points(parts) | Work::Sweep(parts) => entry.parts(parts, &launch.work)?,
        Work::Level(stages) => entry.parts(&[*stages], &launch.work)?,
        Work::Tiles(tiling) => {
            workgroup_size = [TILE[0] as u32, TILE[1] as u32, 1];
            entry.tiles(tiling)?
        }
        Work::Turns(inst) => {
            workgroup_size = [WORKGROUP.iter().product(), 1, 1];
            entry.turns(*inst)?
        }
        Work::Serial(_) | Work::Start | Work::Advance => {
            workgroup_size = [1; 3];
            entry.count_levels(&launch.work)?
        }
    };
    let body = entry.b.function().body();
    entry.b.go_to(Position::End(body));
    entry.b.emit(Op::Return, &[])?;
    entry.lower_fields()?;
    entry.b.function_mut().entry = Some(EntryPoint::compute(workgroup_size));
    Ok((
        entry.b.func(),
        Dispatch { entry: name, bindings: entry.bindings(), invocations, workgroup_size },
    ))
}

impl Entry<'_, '_> {
    pub fn index_type(&self) -> Type {
        Type::scalar(self.resources.index())
    }

    /// A constant of the type of indices.
    pub fn number(&mut self, value: i64) -> Value {
        self.b.number(self.resources.index(), value)
    }

    fn preamble(&mut self, launch: &Job) -> Result<(), Diagnostic> {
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
    pub fn state(&mut self, member: u32) -> Result<Value, Diagnostic> {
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
        let (resources, member) = (self.resources, self.resources.members[&which]);
        let value = self.load_member(member)?;
        self.parameters
            .insert(which, self.b.named(value, &resources.parameters[member as usize].name));
        Ok(value)
    }

    pub fn load_member(&mut self, member: u32) -> Result<Value, Diagnostic> {
        let (uniform, body) = (self.resources.globals[0], self.b.function().body());
        self.b.at(Position::Start(body), |b| {
            let uniform = b.global(uniform);
            b.part(uniform, member).and_then(|pointer| b.load(pointer))
        })
    }

    pub fn plus(&mut self, value: Value, offset: i32) -> Result<Value, Diagnostic> {
        let known = self.b.function().as_int(&self.b.module.consts, value);
        let constant = self.number(known.unwrap_or(0) + i64::from(offset));
        match (known, offset) {
            (Some(_), _) => Ok(constant),
            (None, 0) => Ok(value),
            (None, _) => self.b.op(Op::Add, &[value, constant]),
        }
    }

    pub fn count(&mut self, count: Count) -> Result<Value, Diagnostic> {
        let zero = self.number(0);
        let size =
            count.axis.map_or(Ok(zero), |axis| self.parameter(LoweredParam::DomainSize(axis)))?;
        self.plus(size, count.plus)
    }

    /// Whether all hold, or `None` if there are none.
    pub fn all(&mut self, conditions: &[Value]) -> Result<Option<Value>, Diagnostic> {
        let Some((&first, rest)) = conditions.split_first() else { return Ok(None) };
        rest.iter().try_fold(first, |all, &next| self.b.op(Op::And, &[all, next])).map(Some)
    }

    /// Moves the cursor into a new `if` on these comparisons, of which there is at least one.
    pub fn enter_if(&mut self, comparisons: &[(Op, Value, Value)]) -> Result<Inst, Diagnostic> {
        let conditions = comparisons.iter().map(|&(op, left, right)| self.b.op(op, &[left, right]));
        let conditions = conditions.collect::<Result<Vec<_>, _>>()?;
        let condition = self.all(&conditions)?.or_internal("an `if` has a condition")?;
        let inst = self.b.raw(Op::If, &[condition], &[]);
        self.enter_region(inst, &[])?;
        self.b.region(inst, &[], |_, _| Ok(vec![])).map(|_| inst)
    }

    /// Moves the cursor into a new `for`, and gives its index.
    pub fn enter_for(&mut self, range: [Value; 2], reverse: bool) -> Result<Value, Diagnostic> {
        let inst = self.b.raw(Op::For(ForMode::default().reverse(reverse)), &range, &[]);
        Ok(self.enter_region(inst, &[self.b.ty(range[0])])?[0])
    }

    fn enter_region(&mut self, owner: Inst, params: &[Type]) -> Result<Vec<Value>, Diagnostic> {
        let region = self.b.region(owner, params, |_, _| Ok(vec![]))?;
        let end = self.b.function().terminator(region);
        self.b.go_to(Position::Before(end.or_internal("a region ends in a jump")?));
        Ok(self.b.function().region_params(region).to_vec())
    }

    pub fn invocation(&mut self) -> Result<[Value; 3], Diagnostic> {
        let id = self.b.param("id", Type::vector(Scalar::U32, 3));
        self.b.function_mut().param_mut(id).io = Some(Io::Builtin(Builtin::GlobalInvocationId));
        let id = self.b.convert(id, Type::vector(self.resources.index(), 3))?;
        Ok([self.b.part(id, 0)?, self.b.part(id, 1)?, self.b.part(id, 2)?])
    }

    fn count_levels(&mut self, work: &Work) -> Result<[Count; 3], Diagnostic> {
        if let Work::Start | Work::Advance = work {
            let (slot, mut done) = (self.state(0)?, self.number(0));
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
        let elements = [self.number(0), self.number(field.elements() as i64)];
        let mut address =
            if field.elements() == 1 { elements[0] } else { self.enter_for(elements, false)? };
        for axis in [2, 1, 0] {
            let start = self.b.op(Op::Mul, &[address, sizes[axis]])?;
            address = self.b.op(Op::Add, &[start, id[axis]])?;
        }
        let (buffer, zero) = (
            self.b.global(self.resources.memory[&field.value]),
            self.b.zero(self.resources.element(field)),
        );
        let pointer = self.b.access(buffer, &[address])?;
        self.b.store(pointer, zero)?;
        Ok(points)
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
