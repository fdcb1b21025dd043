//! The buffers of one kernel: its parameters, its arguments, its temporaries and its state.

use std::collections::BTreeSet;

use ir_analysis::stencil::{Field, FieldId, FieldKind, Kernel, LoweredParam, lowered_params};
use ir_core::{
    Access, ArrayLen, Axis, Diagnostic, Func, Function, Global, GlobalData, LayoutRules, Member,
    Module, Op, Scalar, SecondaryMap, Space, Span, StructType, Target, Type, Value,
};
use rustc_hash::FxHashMap;

use super::launch::{Schedule, Work};
use super::support::check_type;
use super::{Buffer, Count, Parameter, Role, Size, unsupported};

/// No size, offset or index reaches this, so that sums of a few fit in 32 bits.
pub(super) const LARGEST_INDEX: i64 = 1 << 24;

#[derive(Default)]
pub(super) struct Resources {
    pub buffers: Vec<Buffer>,
    pub parameters: Vec<Parameter>,
    /// The global of each buffer. The first is the uniform one.
    pub globals: Vec<Global>,
    /// The global of each field and pointer that is used.
    pub memory: FxHashMap<Value, Global>,
    /// Which member of the uniform buffer holds each parameter.
    pub members: FxHashMap<LoweredParam, u32>,
    /// The buffer with the count of levels, and then each value that passes between dispatches.
    pub state: Option<Global>,
    pub saved: FxHashMap<Value, u32>,
    /// For each field, how far its accesses reach past the start and the end of I and J.
    pub reach: SecondaryMap<FieldId, [[i32; 2]; 2]>,
    /// The member of the uniform buffer in which the host counts the levels, and its offset.
    pub turn: Option<u32>,
    pub turn_offset: Option<u32>,
    target: Target,
    group: u32,
}

/// The type that stands for `ty` in a buffer.
pub(super) fn stored(ty: Type) -> Type {
    ty.shape()
        .filter(|shape| shape.0 == Scalar::Bool)
        .map_or(ty, |(_, lanes)| Type::vector(Scalar::U32, lanes))
}

/// An offset or extent as an `i32`.
pub(super) fn small(offset: i64) -> Result<i32, Diagnostic> {
    let fits = offset.unsigned_abs() < LARGEST_INDEX as u64;
    fits.then_some(offset as i32)
        .ok_or_else(|| unsupported(format!("the offset {offset} is too large for a GPU")))
}

fn name_of(function: &Function, value: Value) -> String {
    function.value_name(value).map_or("unnamed", |name| name).into()
}

fn place_of(function: &Function, value: Value) -> Span {
    function.def_inst(value).map_or(function.span, |inst| function.inst_span(inst))
}

impl Resources {
    /// The type of positions, sizes and addresses.
    pub fn index(&self) -> Scalar {
        self.target.capabilities().stencil_index
    }

    /// The type of a field's elements in its buffer.
    pub fn element(&self, field: &Field) -> Type {
        match Type::scalar(field.ty.element) {
            Type::BOOL if self.target.capabilities().has_plain_pointers => Type::U8,
            element => stored(element),
        }
    }

    pub fn declare(
        module: &mut Module,
        func: Func,
        kernel: &Kernel,
        schedule: &Schedule,
        (target, group): (Target, u32),
    ) -> Result<Self, Diagnostic> {
        let mut resources = Self { target, group, reach: reach(kernel)?, ..Self::default() };
        let used: BTreeSet<Value> =
            schedule.launches().flat_map(|launch| &launch.inputs).copied().collect();
        let function = module.funcs[func].clone();
        let has_turn = target.capabilities().has_launch_parameters
            && schedule.launches().any(|launch| matches!(launch.work, Work::Level(_)));
        resources.add_parameters(module, func, &used, has_turn)?;
        for launch in schedule.launches() {
            let Work::Tiles(tiling) = &launch.work else { continue };
            for (&field, rim) in &tiling.fields {
                resources.add_tile(module, &kernel.fields[field], rim.area() as u32)?;
            }
        }
        let temporaries =
            kernel.fields.values().filter(|field| matches!(field.kind, FieldKind::Temporary(_)));
        let values = function.params().iter().copied().chain(temporaries.map(|field| field.value));
        for (index, value) in values.enumerate().filter(|(_, value)| used.contains(value)) {
            if resources.memory.contains_key(&value) {
                continue;
            }
            resources
                .add_memory(module, &function, kernel, (index, value))
                .map_err(|e| e.at(place_of(&function, value)))?;
        }
        let is_saved = |value: &Value| {
            function.def_inst(*value).is_some_and(|inst| function.op(inst) != Op::Temporary)
        };
        let saved: Vec<Value> = used.into_iter().filter(is_saved).collect();
        if !saved.is_empty() || schedule.launches().any(|launch| matches!(launch.work, Work::Start))
        {
            resources.add_state(module, &function, &saved)?;
        }
        Ok(resources)
    }

    fn add(&mut self, module: &mut Module, ty: Type, buffer: Buffer) -> Result<Global, Diagnostic> {
        check_type(&module.types, ty, self.target, &format!("`{}`", buffer.name))?;
        if module.types.has_bool(ty) {
            return Err(unsupported(format!(
                "a buffer holds no bool, which `{}` needs",
                buffer.name
            )));
        }
        let space = if buffer.role == Role::Parameters { Space::Uniform } else { Space::Storage };
        let mut data = GlobalData::new(&buffer.name, space, ty).bound(self.group, buffer.binding);
        data.access = if buffer.writable { Access::ReadWrite } else { Access::Read };
        let has_pointers = self.target.capabilities().has_plain_pointers;
        data.restrict = has_pointers && space == Space::Storage && !buffer.may_overlap;
        let global = module.globals.push(data);
        self.buffers.push(buffer);
        self.globals.push(global);
        Ok(global)
    }

    fn buffer(&self, name: &str, role: Role, size: Option<Size>) -> Buffer {
        let (binding, writable) = (self.buffers.len() as u32, role != Role::Parameters);
        Buffer {
            binding,
            name: name.into(),
            role,
            element: None,
            writable,
            may_overlap: false,
            size,
        }
    }

    /// Adds a buffer that holds one struct, and gives the members' offsets too.
    fn add_struct(
        &mut self,
        module: &mut Module,
        name: &str,
        role: Role,
        members: Vec<Member>,
    ) -> Result<(Global, Vec<u32>), Diagnostic> {
        for member in &members {
            check_type(
                &module.types,
                member.ty,
                self.target,
                &format!("`{}`", member.name.as_deref().unwrap_or(name)),
            )?;
        }
        let type_name = if role == Role::Parameters { "Parameters" } else { "State" };
        let ty =
            LayoutRules::Wgsl.structure(&mut module.types, StructType::new(type_name, members))?;
        let size =
            Size { bytes: module.types.size(ty).saturating_add(15) & !15, points: [Count::ONE; 3] };
        let offsets = module
            .types
            .as_struct(ty)
            .iter()
            .flat_map(|data| &data.members)
            .map(|m| m.offset)
            .collect();
        Ok((self.add(module, ty, self.buffer(name, role, Some(size)))?, offsets))
    }

    fn add_parameters(
        &mut self,
        module: &mut Module,
        func: Func,
        used: &BTreeSet<Value>,
        has_turn: bool,
    ) -> Result<(), Diagnostic> {
        let function = &module.funcs[func];
        for value in lowered_params(module, func) {
            let (index, suffix) = match value {
                LoweredParam::Base(_) => continue,
                LoweredParam::DomainSize(axis) => (None, format!("n{axis}")),
                LoweredParam::Same(index) => (Some(index), String::new()),
                LoweredParam::Origin(index) => (Some(index), "_origin".into()),
                LoweredParam::Stride(index, axis) => (Some(index), format!("_stride_{axis}")),
                LoweredParam::Low(index, axis) => (Some(index), format!("_low_{axis}")),
                LoweredParam::High(index, axis) => (Some(index), format!("_high_{axis}")),
                LoweredParam::DataStride(index, dimension) => {
                    (Some(index), format!("_stride_{dimension}"))
                }
                LoweredParam::DataSize(index, dimension) => {
                    (Some(index), format!("_size_{dimension}"))
                }
            };
            let param = index.map(|index| function.params()[index]);
            let ty = param
                .filter(|_| suffix.is_empty())
                .map_or(Type::scalar(self.index()), |param| stored(function.ty(param)));
            if let Some(ty) =
                ty.as_scalar().filter(|_| param.is_none_or(|param| used.contains(&param)))
            {
                let name =
                    param.map(|param| name_of(function, param)).unwrap_or_default() + &suffix;
                self.members.insert(value, self.parameters.len() as u32);
                self.parameters.push(Parameter { name, offset: 0, ty, value });
            }
        }
        let members = self
            .parameters
            .iter()
            .map(|each| Member::new(&each.name, Type::scalar(each.ty)))
            .chain(has_turn.then(|| Member::new("turn", Type::scalar(self.index()))))
            .collect();
        let (_, offsets) = self.add_struct(module, "parameters", Role::Parameters, members)?;
        self.turn = has_turn.then_some(self.parameters.len() as u32);
        self.turn_offset = offsets.get(self.parameters.len()).copied();
        self.parameters
            .iter_mut()
            .zip(offsets)
            .for_each(|(parameter, offset)| parameter.offset = offset);
        Ok(())
    }

    fn add_tile(
        &mut self,
        module: &mut Module,
        field: &Field,
        points: u32,
    ) -> Result<(), Diagnostic> {
        let ty = module.types.array(self.element(field), ArrayLen::Fixed(points))?;
        let mut data = GlobalData::new(&field.name, Space::Workgroup, ty);
        data.uninitialized = true;
        self.memory.insert(field.value, module.globals.push(data));
        Ok(())
    }

    fn add_memory(
        &mut self,
        module: &mut Module,
        function: &Function,
        kernel: &Kernel,
        (index, value): (usize, Value),
    ) -> Result<(), Diagnostic> {
        let mut argument = self.buffer(&name_of(function, value), Role::Argument(index), None);
        argument.may_overlap = self.target.capabilities().has_plain_pointers
            && function.def_inst(value).is_none()
            && !function.param(value).noalias;
        let global = if let Some(field_id) = kernel.field_of(value) {
            let field = &kernel.fields[field_id];
            let element = self.element(field);
            let mut buffer =
                Buffer { element: element.as_scalar(), writable: field.written, ..argument };
            if let FieldKind::Temporary(_) = field.kind {
                let bytes = field.elements().saturating_mul(module.types.size(element).into());
                let bytes = small(i64::try_from(bytes).unwrap_or(i64::MAX))?.unsigned_abs();
                let size = Some(Size { bytes, points: self.points(field, field_id) });
                buffer = Buffer { role: Role::Workspace, writable: true, size, ..buffer };
            }
            let ty = module.types.array(element, ArrayLen::Runtime)?;
            self.add(module, ty, buffer)?
        } else if let Some(pointer) = module.types.as_pointer(function.ty(value)) {
            let global = self.add(
                module,
                pointer.pointee,
                Buffer { writable: pointer.access.can_write(), ..argument },
            )?;
            module.globals[global].access = pointer.access;
            global
        } else {
            return Ok(());
        };
        self.memory.insert(value, global);
        Ok(())
    }

    /// How many points a temporary has along I, J and K. I is contiguous.
    pub fn points(&self, field: &Field, field_id: FieldId) -> [Count; 3] {
        [Axis::I, Axis::J, Axis::K].map(|axis| {
            let [low, high] = self.reach[field_id].get(axis as usize).copied().unwrap_or_default();
            if field.ty.axes.contains(axis) { Count::along(axis, high - low) } else { Count::ONE }
        })
    }

    fn add_state(
        &mut self,
        module: &mut Module,
        function: &Function,
        saved: &[Value],
    ) -> Result<(), Diagnostic> {
        let mut members = vec![Member::new("levels_done", Type::scalar(self.index()))];
        for &value in saved {
            let (name, ty) = (name_of(function, value), stored(function.ty(value)));
            if !module.types.is_constructible(ty) {
                let error = unsupported(format!(
                    "on a GPU the memory of `{name}` does not last into or past a computation"
                ));
                return Err(error
                    .at(place_of(function, value))
                    .with_help("load its value before the computation"));
            }
            self.saved.insert(value, members.len() as u32);
            members.push(Member::new(&name, ty));
        }
        self.state = Some(self.add_struct(module, "state", Role::Workspace, members)?.0);
        Ok(())
    }
}

fn reach(kernel: &Kernel) -> Result<SecondaryMap<FieldId, [[i32; 2]; 2]>, Diagnostic> {
    let mut reach = SecondaryMap::<FieldId, [[i32; 2]; 2]>::new();
    for stage in kernel.stages.values() {
        for access in &stage.accesses {
            for (axis, [low, high]) in reach[access.reference.field].iter_mut().enumerate() {
                let (shift, [from, to]) =
                    (small(access.reference.shift()[axis])?, stage.extent[axis]);
                (*low, *high) =
                    (i32::min(*low, small(from)? + shift), i32::max(*high, small(to)? + shift));
            }
        }
    }
    Ok(reach)
}
