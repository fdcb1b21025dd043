//! Turns an entry point's stencil operations into loads and stores of buffers.

use ir_analysis::stencil::{Field, FieldId, FieldKind, LoweredParam};
use ir_analysis::uses::remove_unused;
use ir_builder::Builder;
use ir_core::{
    Axes, Axis, Diagnostic, Event, ForMode, Inst, Op, OrInternal, Position, Scalar, Type, Value,
    Walk,
};

use super::Count;
use super::entry::Entry;
use super::narrow::Narrower;
use super::resources::{LARGEST_INDEX, small};

/// One dimension of a field in its buffer. All have the type of indices.
struct Dimension {
    stride: Value,
    /// The valid indices, if this one must be checked.
    valid: Option<[Value; 2]>,
}

impl Entry<'_, '_> {
    /// Lowers all stencil operations.
    pub fn lower_fields(&mut self) -> Result<(), Diagnostic> {
        let mut point = [self.number(0); 3];
        let (mut walk, mut narrower) = (Walk::new(self.b.function().body()), Narrower::default());
        let (far, narrows) = (i128::from(LARGEST_INDEX), self.narrows());
        while let Some(event) = walk.next(self.b.function()) {
            let inst = match event {
                Event::Inst(inst) => inst,
                Event::Done(inst) if narrows && self.b.function().op(inst) == Op::If => {
                    narrower.finish_if(&mut self.b, inst)?;
                    continue;
                }
                _ => continue,
            };
            point = self.points.get(&inst).copied().unwrap_or(point);
            self.b.go_to(Position::Before(inst));
            let replacement = match self.b.function().op(inst) {
                Op::Position(axis) if !narrows => Some(point[axis as usize]),
                Op::DomainSize(axis) if !narrows => {
                    Some(self.parameter(LoweredParam::DomainSize(axis))?)
                }
                Op::Position(axis) => {
                    Some(narrower.widen(&mut self.b, point[axis as usize], (-far, 2 * far))?)
                }
                Op::DomainSize(axis) => {
                    let size = self.parameter(LoweredParam::DomainSize(axis))?;
                    Some(narrower.widen(&mut self.b, size, (0, far))?)
                }
                Op::FieldLoad(absolute) | Op::FieldStore(absolute) => {
                    let span = self.b.span;
                    self.access(inst, absolute, point, &narrower).map_err(|error| error.at(span))?
                }
                op => {
                    if let Op::For(mode) = op {
                        self.b
                            .function_mut()
                            .set_op(inst, Op::For(ForMode::default().reverse(mode.reverse)));
                    }
                    if narrows {
                        self.visit_unless_known(&mut narrower, inst)?;
                    }
                    continue;
                }
            };
            self.b.function_mut().replace_inst(inst, replacement.as_slice());
        }
        self.b.function_mut().resolve_aliases();
        remove_unused(self.b.function_mut(), |function, inst| {
            function.op(inst).effects().is_pure()
        });
        Ok(())
    }

    /// Whether the IR's indices, which are `i64`, are wider than the target's.
    fn narrows(&self) -> bool {
        self.resources.index() != Scalar::I64
    }

    /// The widened index of a `for` is met again in its body, and must keep its narrow range.
    fn visit_unless_known(
        &mut self,
        narrower: &mut Narrower,
        inst: Inst,
    ) -> Result<(), Diagnostic> {
        let result = self.b.function().first_result(inst);
        match result.and_then(|result| narrower.narrowed(&mut self.b, result)) {
            Some(_) => Ok(()),
            None => narrower.visit(&mut self.b, inst),
        }
    }

    fn access(
        &mut self,
        inst: Inst,
        absolute: Axes,
        point: [Value; 3],
        narrower: &Narrower,
    ) -> Result<Option<Value>, Diagnostic> {
        let args = self.b.function().args(inst).to_vec();
        let field_id = self.fields[&args[0]];
        let field = &self.kernel.fields[field_id];
        let axes = field.ty.axes.iter().map(Some).chain(field.ty.data.iter().map(|_| None));
        let (mut address, mut checks) = (self.origin(field, field_id)?, Vec::new());
        for (slot, (axis, &given)) in axes.zip(&args[1..]).enumerate() {
            let offset = self.b.function().as_int(&self.b.module.consts, given);
            let relative = axis.filter(|&axis| !absolute.contains(axis));
            let is_temporary = matches!(field.kind, FieldKind::Temporary(_));
            let checked =
                relative.is_none_or(|axis| is_temporary && axis == Axis::K && offset != Some(0));
            let Dimension { stride, valid } =
                self.dimension(field, field_id, (slot, axis), checked)?;
            let (index, mut tested) = match (relative, narrower.narrowed(&mut self.b, given)) {
                (Some(axis), _) => (
                    self.plus(
                        point[axis as usize],
                        small(offset.or_internal("an offset is a constant")?)?,
                    )?,
                    None,
                ),
                (_, Some(form)) if self.narrows() && form.can_index() => (form.low_bits, None),
                _ => (self.b.convert(given, self.index_type())?, Some(given)),
            };
            for (op, edge) in [Op::Ge, Op::Lt].into_iter().zip(valid.into_iter().flatten()) {
                let tested = *tested.get_or_insert(index);
                let edge = self.b.convert(edge, self.b.ty(tested))?;
                checks.push(self.b.op(op, &[tested, edge])?);
            }
            let step = self.b.op(Op::Mul, &[index, stride])?;
            address = self.b.op(Op::Add, &[address, step])?;
        }
        let (element, stored) = (Type::scalar(field.ty.element), self.resources.element(field));
        let value =
            matches!(self.b.function().op(inst), Op::FieldStore(_)).then(|| args[args.len() - 1]);
        let transfer = |b: &mut Builder<'_>| {
            let pointer = b.access(args[0], &[address])?;
            match value {
                Some(value) => b
                    .convert(value, stored)
                    .and_then(|value| b.store(pointer, value))
                    .map(|()| vec![]),
                None => b
                    .load(pointer)
                    .and_then(|value| b.convert(value, element))
                    .map(|value| vec![value]),
            }
        };
        let results: Vec<Type> = value.is_none().then_some(element).into_iter().collect();
        let loaded = match self.all(&checks)? {
            Some(inside) => self.b.if_else(inside, &results, transfer, |b| {
                Ok(results.iter().map(|&ty| b.zero(ty)).collect())
            })?,
            None => transfer(&mut self.b)?,
        };
        Ok(loaded.first().copied())
    }

    /// The element that holds the point (0, 0, 0).
    fn origin(&mut self, field: &Field, field_id: FieldId) -> Result<Value, Diagnostic> {
        if let FieldKind::Argument(index) = field.kind {
            return self.parameter(LoweredParam::Origin(index));
        }
        if let Some(&(origin, _)) = self.tile_origins.get(&field_id) {
            return Ok(origin);
        }
        let [[west, _], [south, _]] = self.resources.reach[field_id];
        let row = self.temporary_stride(field, field_id, 1)?;
        let rows = self.number(if field.ty.axes.contains(Axis::J) { (-south).into() } else { 0 });
        let below = self.b.op(Op::Mul, &[rows, row])?;
        self.plus(below, if field.ty.axes.contains(Axis::I) { -west } else { 0 })
    }

    /// The product of a temporary's first few extents.
    pub fn temporary_stride(
        &mut self,
        field: &Field,
        field_id: FieldId,
        extents: usize,
    ) -> Result<Value, Diagnostic> {
        let mut stride = None;
        for &count in &self.resources.points(field, field_id)[..extents] {
            let count = self.count(count)?;
            stride = Some(stride.map_or(Ok(count), |stride| self.b.op(Op::Mul, &[stride, count]))?);
        }
        stride.map_or_else(|| self.count(Count::ONE), Ok)
    }

    /// A field's dimension by its place among the indices, and its axis if it is no data dimension.
    fn dimension(
        &mut self,
        field: &Field,
        field_id: FieldId,
        (slot, axis): (usize, Option<Axis>),
        checked: bool,
    ) -> Result<Dimension, Diagnostic> {
        use LoweredParam::{DataSize, DataStride, High, Low, Stride};
        let data = slot.saturating_sub(field.ty.axes.count());
        let stride = match (field.kind, axis) {
            (FieldKind::Argument(index), _) => {
                self.parameter(axis.map_or(DataStride(index, data), |axis| Stride(index, axis)))?
            }
            (_, Some(axis)) if let Some(&(_, row)) = self.tile_origins.get(&field_id) => {
                [self.number(1), row, self.number(0)][axis as usize]
            }
            (_, Some(axis)) => self.temporary_stride(field, field_id, axis as usize)?,
            (_, None) => {
                let inner = self.b.u32(field.ty.data[..data].iter().product());
                let args = [
                    self.temporary_stride(field, field_id, 3)?,
                    self.b.convert(inner, self.index_type())?,
                ];
                self.b.op(Op::Mul, &args)?
            }
        };
        let zero = self.number(0);
        let valid = match (field.kind, axis) {
            _ if !checked => None,
            (FieldKind::Argument(index), Some(axis)) => {
                Some([self.parameter(Low(index, axis))?, self.parameter(High(index, axis))?])
            }
            (FieldKind::Argument(index), None) if field.ty.data[data] == 0 => {
                Some([zero, self.parameter(DataSize(index, data))?])
            }
            (_, None) => Some([zero, self.plus(zero, small(field.ty.data[data].into())?)?]),
            (_, Some(axis)) => {
                let [low, high] =
                    self.resources.reach[field_id].get(axis as usize).copied().unwrap_or_default();
                Some([self.plus(zero, low)?, self.count(Count::along(axis, high))?])
            }
        };
        Ok(Dimension { stride, valid })
    }
}
