//! Building stencil kernels.

use ir_core::{
    Anchor, Axes, Diagnostic, EntryPoint, FieldType, Module, Op, Order, Stage, Type, TypeData,
    Value,
};

use crate::Builder;

type Built = Result<(), Diagnostic>;

impl<'m> Builder<'m> {
    /// Adds an empty `kernel` entry point, and gives a builder in its body.
    pub fn new_kernel(module: &'m mut Module, name: &str) -> Self {
        let mut builder = Self::new_function(module, name, None);
        builder.function_mut().entry = Some(EntryPoint::new(Stage::Kernel));
        builder
    }

    /// Gives the kernel a field as one more parameter.
    pub fn field_param(&mut self, name: &str, field: FieldType) -> Result<Value, Diagnostic> {
        let ty = self.field_type(field)?;
        Ok(self.param(name, ty))
    }

    /// Promises that no other argument overlaps this parameter where either is written, and gives
    /// it back.
    pub fn noalias(&mut self, param: Value) -> Value {
        self.function_mut().param_mut(param).noalias = true;
        param
    }

    /// A field of the kernel's own. It stands directly in the kernel's body.
    pub fn temporary(&mut self, name: &str, field: FieldType) -> Result<Value, Diagnostic> {
        let ty = self.field_type(field)?;
        let temporary = self.typed(Op::Temporary, &[], ty)?;
        Ok(self.named(temporary, name))
    }

    /// A `computation`, whose intervals `build` adds.
    pub fn computation(&mut self, order: Order, build: impl FnOnce(&mut Self) -> Built) -> Built {
        self.nest(Op::Computation(order), &[], build)
    }

    /// An `interval` of the levels from `low` up to but without `high`, whose stages `build` adds.
    /// All levels are `(Anchor::Start, 0)` to `(Anchor::End, 0)`.
    pub fn interval(
        &mut self,
        low: (Anchor, i64),
        high: (Anchor, i64),
        build: impl FnOnce(&mut Self) -> Built,
    ) -> Built {
        self.nest(Op::Interval(low.0, high.0), &[low.1, high.1], build)
    }

    /// A `stage`, for which `build` adds what runs at each point. `extent` holds, for I and for J,
    /// what is added to the domain's start and to its end: `[[-1, 1], [0, 0]]` is a point wider
    /// on each side along I.
    pub fn stage(
        &mut self,
        extent: [[i64; 2]; 2],
        build: impl FnOnce(&mut Self) -> Built,
    ) -> Built {
        self.nest(Op::Stage, extent.as_flattened(), build)
    }

    /// Reads a field at an offset from the current point along each of its axes. An index for each
    /// data dimension follows those.
    pub fn field_load(&mut self, field: Value, indices: &[i64]) -> Result<Value, Diagnostic> {
        let args = [vec![field], self.indices(indices)].concat();
        self.op(Op::FieldLoad(Axes::NONE), &args)
    }

    /// Writes a field, with indices as for [`Self::field_load`].
    pub fn field_store(&mut self, field: Value, indices: &[i64], value: Value) -> Built {
        let args = [vec![field], self.indices(indices), vec![value]].concat();
        self.emit(Op::FieldStore(Axes::NONE), &args).map(drop)
    }

    fn field_type(&mut self, field: FieldType) -> Result<Type, Diagnostic> {
        self.module.types.intern(TypeData::Field(field)).map_err(|error| error.at(self.span))
    }

    fn indices(&mut self, numbers: &[i64]) -> Vec<Value> {
        numbers.iter().map(|&number| self.i64(number)).collect()
    }

    fn nest(&mut self, op: Op, bounds: &[i64], build: impl FnOnce(&mut Self) -> Built) -> Built {
        let args = self.indices(bounds);
        let inst = self.raw(op, &args, &[]);
        self.region(inst, &[], |b, _| build(b).map(|()| vec![])).map(drop)
    }
}
