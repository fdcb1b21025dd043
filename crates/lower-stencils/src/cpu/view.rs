//! How a field's places are found in memory, and the loads and stores that this gives.

use ir_analysis::stencil::{FieldId, K};
use ir_core::{Axes, Diagnostic, FieldType, Inst, Op, OrInternal, Position, Type, Value};
use rustc_hash::FxHashMap;

use super::code::{Code, Index, IndexRange};

/// A temporary holds zeros for so many levels beyond its own; loads further out are checked.
pub const DEEPEST_HALO: i64 = 16;

/// A field in memory: the index of a place is `origin` plus each coordinate times its stride.
#[derive(Clone)]
pub struct View {
    pub base: Value,
    pub origin: Value,
    /// `None` along an axis of which only one index is held.
    pub strides: [Option<Value>; 3],
    /// What a checked index must lie in.
    pub bounds: [Option<IndexRange>; 3],
    /// The stride and the size of each data dimension.
    pub data: Vec<(Value, Value)>,
    pub ring: Option<Ring>,
    pub is_temporary: bool,
}

/// Along `axis` only `size` rows are held, which take turns. `first` is the lowest ever used.
#[derive(Clone, Copy)]
pub struct Ring {
    pub axis: usize,
    pub size: i64,
    pub first: Value,
}

impl View {
    /// Moves an index by a coordinate along one axis.
    pub fn step(&self, code: &mut Code<'_>, index: Value, axis: usize, mut at: Value) -> Value {
        let Some(stride) = self.strides[axis] else { return index };
        if let Some(ring) = self.ring.filter(|ring| ring.axis == axis) {
            let turn = code.sub(at, ring.first);
            at = code.rem(turn, ring.size);
        }
        code.add_product(index, at, stride)
    }

    fn checks_level(&self, offset: i64, is_store: bool) -> bool {
        self.is_temporary && if is_store { offset != 0 } else { offset.abs() > DEEPEST_HALO }
    }
}

/// A `field_load` or `field_store` in copied code, taken apart.
pub struct FieldAccess {
    pub inst: Inst,
    pub field: FieldId,
    coordinates: [Option<Coordinate>; 3],
    data: Vec<Value>,
    stored: Option<Value>,
    element: Type,
}

#[derive(Clone, Copy)]
enum Coordinate {
    Offset(i64),
    Absolute(Value),
}

impl FieldAccess {
    pub fn read(
        code: &Code<'_>,
        inst: Inst,
        field: FieldId,
        ty: &FieldType,
        absolute: Axes,
    ) -> Result<Self, Diagnostic> {
        let mut operands = code.b.function().args(inst)[1..].iter().copied();
        let mut coordinates = [None; 3];
        for (axis, index) in ty.axes.iter().zip(&mut operands) {
            coordinates[axis as usize] = Some(if absolute.contains(axis) {
                Coordinate::Absolute(index)
            } else {
                Coordinate::Offset(code.known(index).or_internal("an offset is a constant")?)
            });
        }
        let data = operands.by_ref().take(ty.data.len()).collect();
        Ok(Self {
            inst,
            field,
            coordinates,
            data,
            stored: operands.next(),
            element: Type::scalar(ty.element),
        })
    }
}

/// The point that copied code runs at.
pub struct Point {
    pub at: [Value; 3],
    /// The axis of the innermost loop, and the place before that loop. Outside stages there is none.
    pub inner: Option<(usize, Position)>,
    /// The part of an index that is the same throughout that loop.
    rows: FxHashMap<RowKey, Value>,
    /// In a strip, how far along it the point is, and the stores that go to buffers.
    pub lane: Option<Value>,
    pub diverted: Vec<Diverted>,
}

/// A store that goes to a buffer with one element for each point of the strip.
pub struct Diverted {
    pub field: FieldId,
    pub data: Vec<Option<i64>>,
    pub buffer: Value,
}

type RowKey = (FieldId, [Option<i64>; 3], Vec<Option<i64>>);

impl Point {
    pub fn new(at: [Value; 3], inner: Option<(usize, Position)>) -> Self {
        Self { at, inner, rows: FxHashMap::default(), lane: None, diverted: Vec::new() }
    }

    /// Replaces a field access by an access to memory.
    pub fn lower(
        &mut self,
        code: &mut Code<'_>,
        view: &View,
        access: &FieldAccess,
    ) -> Result<(), Diagnostic> {
        code.b.go_to(Position::Before(access.inst));
        let checks = self.checks(code, view, access);
        let Some(in_bounds) = code.all(checks) else {
            let results = self.load_or_store(code, view, access)?;
            code.b.function_mut().replace_inst(access.inst, &results);
            return Ok(());
        };
        let types: Vec<Type> =
            access.stored.is_none().then_some(access.element).into_iter().collect();
        let branch = code.b.raw(Op::If, &[in_bounds], &types);
        for is_in_bounds in [true, false] {
            let region = code.b.function_mut().add_region(branch);
            code.b.go_to(Position::End(region));
            let yielded = match is_in_bounds {
                true => self.load_or_store(code, view, access)?,
                false => types.iter().map(|&ty| code.b.zero(ty)).collect(),
            };
            code.b.raw(Op::Yield, &yielded, &[]);
        }
        let results = code.b.function().results(branch).to_vec();
        code.b.function_mut().replace_inst(access.inst, &results);
        Ok(())
    }

    fn checks(&self, code: &mut Code<'_>, view: &View, access: &FieldAccess) -> Vec<Value> {
        let mut checks = Vec::new();
        for (axis, bounds) in view.bounds.iter().enumerate() {
            let (Some(bounds), Some(coordinate)) = (bounds, access.coordinates[axis]) else {
                continue;
            };
            let is_checked = match coordinate {
                Coordinate::Absolute(_) => true,
                Coordinate::Offset(offset) => {
                    axis == K && view.checks_level(offset, access.stored.is_some())
                }
            };
            if is_checked {
                let at = self.coordinate(code, axis, coordinate);
                checks.extend(code.holds(*bounds, at));
            }
        }
        for (&index, &(_, size)) in access.data.iter().zip(&view.data) {
            if !code
                .known(index)
                .zip(code.known(size))
                .is_some_and(|(index, size)| (0..size).contains(&index))
            {
                let bounds = code.span(0, size);
                checks.extend(code.holds(bounds, index));
            }
        }
        checks
    }

    fn coordinate(&self, code: &mut Code<'_>, axis: usize, coordinate: Coordinate) -> Value {
        match coordinate {
            Coordinate::Offset(offset) => code.add(self.at[axis], offset),
            Coordinate::Absolute(at) => at,
        }
    }

    fn load_or_store(
        &mut self,
        code: &mut Code<'_>,
        view: &View,
        access: &FieldAccess,
    ) -> Result<Vec<Value>, Diagnostic> {
        let data = || access.data.iter().map(|&index| code.known(index));
        let is_this =
            |each: &&Diverted| each.field == access.field && data().eq(each.data.iter().copied());
        let (array, index) = match self.diverted.iter().find(is_this).zip(self.lane) {
            Some((diverted, lane)) => (diverted.buffer, lane),
            None => (view.base, self.index(code, view, access)),
        };
        let pointer = code.b.access(array, &[index])?;
        match access.stored {
            Some(value) => code.b.store(pointer, value).map(|()| vec![]),
            None => Ok(vec![code.b.load(pointer)?]),
        }
    }

    fn index(&mut self, code: &mut Code<'_>, view: &View, access: &FieldAccess) -> Value {
        let fixed = [0, 1, 2].map(|axis| match (access.coordinates[axis], self.inner) {
            (Some(Coordinate::Offset(offset)), Some((inner, _))) if axis != inner => Some(offset),
            _ => None,
        });
        let is_fixed = |index: &Value| code.known(*index).filter(|_| self.inner.is_some());
        let data: Vec<Option<i64>> = access.data.iter().map(is_fixed).collect();
        let mut index = self.row(code, view, (access.field, fixed, data.clone()));
        for (axis, coordinate) in access.coordinates.iter().enumerate() {
            if let (Some(coordinate), None) = (coordinate, fixed[axis]) {
                let at = self.coordinate(code, axis, *coordinate);
                index = view.step(code, index, axis, at);
            }
        }
        for ((&at, &(stride, _)), fixed) in access.data.iter().zip(&view.data).zip(data) {
            if fixed.is_none() {
                index = code.add_product(index, at, stride);
            }
        }
        index
    }

    /// The index of a row, worked out before the innermost loop.
    pub fn row(&mut self, code: &mut Code<'_>, view: &View, key: RowKey) -> Value {
        let Some((_, before_loop)) = self.inner else { return view.origin };
        if let Some(&row) = self.rows.get(&key) {
            return row;
        }
        let (inside, span) = (code.b.position(), code.b.span);
        code.b.go_to(before_loop);
        let mut row = view.origin;
        for axis in (0..3).rev() {
            if let Some(offset) = key.1[axis].filter(|_| view.strides[axis].is_some()) {
                let at = code.add(self.at[axis], offset);
                row = view.step(code, row, axis, at);
            }
        }
        for (&at, &(stride, _)) in key.2.iter().zip(&view.data) {
            let at = at.unwrap_or(0).value(code);
            row = code.add_product(row, at, stride);
        }
        let function = code.b.function();
        if let (None, Some(field)) = (function.value_name(row), function.value_name(view.base)) {
            let name = format!("{field}_row");
            code.b.named(row, &name);
        }
        code.b.go_to(inside);
        code.b.span = span;
        self.rows.insert(key, row);
        row
    }
}
