//! Which accesses may touch the same bytes.
//!
//! Two storage bindings, or elements of a binding array, may be views of one buffer at any offsets,
//! and so may a kernel's arguments unless one is `noalias`. A pointer parameter may point to any
//! variable of its space but the function's own.

use ir_core::{Axes, Bounds, Function, Inst, Module, Op, Space, TypeData, Value, ValueDef};
use smallvec::SmallVec;

/// The variable, parameter or other allocation that a pointer points into.
#[inline]
pub fn root_of(function: &Function, pointer: Value) -> Value {
    let mut root = function.resolve(pointer);
    while let Some(access) = defining_access(function, root) {
        root = function.resolve(function.args(access)[0]);
    }
    root
}

#[inline]
fn defining_access(function: &Function, value: Value) -> Option<Inst> {
    function.def_inst(value).filter(|&inst| function.op(inst) == Op::Access)
}

/// The space that a pointer or field leads to. Fields count as storage.
#[inline]
pub fn space_of(module: &Module, function: &Function, value: Value) -> Option<Space> {
    let ty = function.ty(value);
    let of_pointer = module.types.as_pointer(ty).map(|pointer| pointer.space);
    of_pointer.or_else(|| module.types.as_field(ty).map(|_| Space::Storage))
}

/// Whether the memory of a root is reached through that root alone.
pub fn is_exclusive(function: &Function, root: Value) -> bool {
    match function.def(root) {
        ValueDef::Result(_) => true,
        ValueDef::Param(_) => function.param(root).noalias,
        _ => false,
    }
}

/// Whether each access through a pointer must really happen.
pub fn is_volatile(module: &Module, function: &Function, pointer: Value) -> bool {
    let Some(Space::Storage) = space_of(module, function, pointer) else { return false };
    let is_marked = |global: &ir_core::GlobalData| global.volatile || global.coherent;
    match function.def(root_of(function, pointer)) {
        ValueDef::Global(global) => is_marked(&module.globals[global]),
        ValueDef::Param(_) => function.entry.is_none() && module.globals.values().any(is_marked),
        _ => false,
    }
}

/// A part of the memory that a root leads to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    root: Value,
    /// The indices from the root down.
    path: SmallVec<[Value; 4]>,
    /// For a field, the axes along which the indices are absolute.
    absolute: Axes,
}

impl Place {
    /// All that a pointer points to, or a whole field.
    pub fn behind(function: &Function, pointer: Value) -> Self {
        let (mut root, mut path) = (function.resolve(pointer), SmallVec::new());
        while let Some(access) = defining_access(function, root) {
            let args = function.args(access);
            path.extend(args[1..].iter().rev().map(|&index| function.resolve(index)));
            root = function.resolve(args[0]);
        }
        path.reverse();
        Self { root, path, absolute: Axes::NONE }
    }

    /// What a load or store of any kind touches, or a `var` sets. An access to raw bytes may touch
    /// all of them.
    pub fn touched_by(function: &Function, inst: Inst) -> Self {
        let args = function.args(inst);
        let (absolute, indices) = match function.op(inst) {
            Op::FieldLoad(absolute) => (absolute, &args[1..]),
            Op::FieldStore(absolute) => (absolute, &args[1..args.len() - 1]),
            Op::Var => return Self::behind(function, function.results(inst)[0]),
            _ => return Self::behind(function, args[0]),
        };
        let path = indices.iter().map(|&index| function.resolve(index)).collect();
        Self { root: function.resolve(args[0]), path, absolute }
    }

    /// The variable, parameter or other allocation that holds the place.
    pub fn root(&self) -> Value {
        self.root
    }

    /// The indices that lead from the root to the place.
    pub fn path(&self) -> &[Value] {
        &self.path
    }

    /// Moves to the place one level up, and gives the index that led down from there.
    pub fn pop(&mut self) -> Option<Value> {
        self.path.pop()
    }

    /// Whether the place exists whatever the program's inputs are.
    pub fn is_surely_in_bounds(&self, module: &Module, function: &Function) -> bool {
        let types = &module.types;
        let number = |&index: &Value| u32::try_from(function.as_int(&module.consts, index)?).ok();
        if let Some(field) = types.as_field(function.ty(self.root)) {
            let Some((offsets, data)) = self.path.split_at_checked(field.axes.count()) else {
                return false;
            };
            return self.absolute == Axes::NONE
                && offsets.iter().all(|offset| number(offset) == Some(0))
                && data.iter().zip(&field.data).all(|(i, &n)| number(i).is_some_and(|i| i < n));
        }
        let whole = types.as_pointer(function.ty(self.root)).map(|pointer| pointer.pointee);
        let part = |ty, index| {
            let index = number(index).filter(|&index| Some(index) < types.part_count(ty))?;
            types.part(ty, index)
        };
        // The host may leave elements of a binding array unbound.
        !self.is_in_binding_array(module, function)
            && whole.and_then(|whole| self.path.iter().try_fold(whole, part)).is_some()
    }

    /// Whether the place is in one of an array of bindings, which the host may leave unbound.
    pub fn is_in_binding_array(&self, module: &Module, function: &Function) -> bool {
        let pointer = module.types.as_pointer(function.ty(self.root));
        pointer.is_some_and(|to| matches!(module.types[to.pointee], TypeData::BindingArray(..)))
    }

    /// Whether the two places may share a byte, when both are reached at one point of a stencil.
    pub fn may_overlap(&self, other: &Self, module: &Module, function: &Function) -> bool {
        if self.root == other.root {
            return !self.branches_off(other, module, function);
        }
        let space = space_of(module, function, self.root);
        if space != space_of(module, function, other.root) {
            return false;
        }
        let roots = [self.root, other.root];
        let is_param = |&root: &Value| matches!(function.def(root), ValueDef::Param(_));
        !roots.iter().any(|&root| is_exclusive(function, root))
            && (space == Some(Space::Storage) || roots.iter().any(is_param))
    }

    /// Whether two paths from one root part at some constant index.
    fn branches_off(&self, other: &Self, module: &Module, function: &Function) -> bool {
        if self.path.first() != other.path.first() && self.is_in_binding_array(module, function) {
            return false;
        }
        let types = &module.types;
        let mut ty = types.as_pointer(function.ty(self.root)).map(|pointer| pointer.pointee);
        let clamps = module.bounds == Bounds::Restrict && ty.is_some();
        for (&left, &right) in self.path.iter().zip(&other.path) {
            let [left, right] = [left, right].map(|index| function.as_int(&module.consts, index));
            let count = ty.and_then(|ty| types.part_count(ty)).map_or(0, i64::from);
            let is_exact = |index: i64| !clamps || (0..count).contains(&index);
            if left.zip(right).is_some_and(|(a, b)| a != b && is_exact(a) && is_exact(b)) {
                return self.absolute == other.absolute;
            }
            let member = left.and_then(|index| u32::try_from(index).ok()).unwrap_or(0);
            ty = ty.and_then(|ty| types.part(ty, member));
        }
        false
    }
}
