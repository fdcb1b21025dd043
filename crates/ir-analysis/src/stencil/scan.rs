//! One walk over a stage: where each access may run, and what is surely stored by then.

use std::collections::BTreeMap;

use ir_core::{Event, Function, Inst, Module, Op, Region};

use super::guard::Guard;
use super::kernel::Location;
use super::uniform::Assumed;
use super::{Access, AxisRange, FieldKind, K, Kernel, Points, Reference, Zone};

/// A load with a run-time data index is followed element by element up to this many.
pub(super) const MOST_ELEMENTS: u64 = 32;

type Stored = BTreeMap<Location, Points>;

/// A region that the walk is in.
struct Scope {
    points: Points,
    stored: Stored,
    in_loop: bool,
}

/// An instruction whose regions the walk is in.
struct Owner {
    guard: Guard,
    /// What each finished region has surely stored.
    arms: Vec<Stored>,
}

pub(super) struct Scanner<'a> {
    kernel: &'a Kernel,
    module: &'a Module,
    function: &'a Function,
    assumed: Option<Assumed<'a>>,
    scopes: Vec<Scope>,
    owners: Vec<Owner>,
    accesses: Vec<Access>,
}

impl<'a> Scanner<'a> {
    pub fn new(
        kernel: &'a Kernel,
        module: &'a Module,
        function: &'a Function,
        assumed: Option<Assumed<'a>>,
    ) -> Self {
        Self { kernel, module, function, assumed, scopes: vec![], owners: vec![], accesses: vec![] }
    }

    pub fn scan(mut self, body: Region, zone: Zone) -> (Vec<Access>, Vec<(Location, Points)>) {
        self.scopes.push(Scope { points: zone.into(), stored: Stored::new(), in_loop: false });
        for event in self.function.walk(body) {
            match event {
                Event::Enter(region) | Event::Leave(region) if region == body => {}
                Event::Enter(region) => self.enter(region),
                Event::Leave(_) => {
                    if let (Some(scope), Some(owner)) = (self.scopes.pop(), self.owners.last_mut())
                    {
                        owner.arms.push(scope.stored);
                    }
                }
                Event::Inst(inst) => self.visit(inst),
                Event::Done(inst) => self.join(inst),
            }
        }
        // Both are kept for every stage, and spare room would crowd a long kernel out of the cache.
        let stored = self.scopes.pop().map(|scope| scope.stored).unwrap_or_default();
        let mut sorted = Vec::with_capacity(stored.len());
        sorted.extend(stored);
        self.accesses.shrink_to_fit();
        (self.accesses, sorted)
    }

    fn visit(&mut self, inst: Inst) {
        let guard = match (self.function.op(inst), self.function.args(inst)) {
            (Op::FieldLoad(_) | Op::FieldStore(_), _) => {
                let access = self.access(inst);
                return self.accesses.extend(access);
            }
            (Op::If, &[condition]) => {
                Guard::of(self.function, &self.module.consts, condition, self.assumed)
            }
            _ if self.function.regions(inst).is_empty() => return,
            _ => Guard::unknown(),
        };
        self.owners.push(Owner { guard, arms: Vec::new() });
    }

    fn enter(&mut self, region: Region) {
        let (Some(outer), Some(Owner { guard, arms })) = (self.scopes.last(), self.owners.last())
        else {
            return;
        };
        let taken = if arms.is_empty() { &guard.when_true } else { &guard.when_false };
        let op = self.function.owner(region).map(|owner| self.function.op(owner));
        self.scopes.push(Scope {
            points: outer.points.intersect(taken).or_hull(),
            stored: Stored::new(),
            in_loop: outer.in_loop || matches!(op, Some(Op::Loop | Op::For(_))),
        });
    }

    /// After an `if`, a place is stored where every arm that may be taken has stored it. A loop
    /// may not run at all, so its stores count for nothing afterwards.
    fn join(&mut self, inst: Inst) {
        let Some(Owner { guard, arms }) = self.owners.pop() else { return };
        let (Op::If, [on_true, on_false]) = (self.function.op(inst), &arms[..]) else { return };
        for (place, points) in on_true {
            if let Some(other) = on_false.get(place) {
                self.mark_stored(*place, &points.intersect(other));
            }
        }
        for (arm, other_way) in [(on_true, &guard.when_false), (on_false, &guard.when_true)] {
            for (place, points) in arm {
                let mut only_this_way = points.clone();
                if only_this_way.remove(other_way) {
                    self.mark_stored(*place, &only_this_way);
                }
            }
        }
    }

    fn mark_stored(&mut self, place: Location, points: &Points) {
        if let Some(scope) = self.scopes.last_mut().filter(|_| !points.is_empty()) {
            let stored = scope.stored.entry(place).or_default();
            *stored = stored.union(points).or_fewer();
        }
    }

    fn access(&mut self, inst: Inst) -> Option<Access> {
        let scope = self.scopes.last()?;
        let (points, in_loop) = (scope.points.clone(), scope.in_loop);
        let reference = self.reference(inst, &points)?;
        let field = &self.kernel.fields[reference.field];
        let is_fixed_level = reference.offset[K].is_some() || !field.has_levels();
        let mut exposed = Points::default();
        if !reference.is_store {
            exposed =
                if is_fixed_level { self.not_stored(&reference, &points) } else { points.clone() };
        } else if let Some(element) = reference.element.filter(|_| is_fixed_level) {
            // A temporary has no levels outside the domain, so stores to those are lost.
            let kept = match field.kind {
                FieldKind::Temporary(_) => AxisRange::DOMAIN.shifted(-reference.shift()[K]),
                FieldKind::Argument(_) => AxisRange::ALL,
            };
            let stored = points.intersect(&Zone::ALL.with(K, kept).into());
            self.mark_stored((reference.field, reference.shift(), element), &stored);
        }
        Some(Access { inst, reference, points, exposed, in_loop })
    }

    fn not_stored(&self, reference: &Reference, points: &Points) -> Points {
        let elements = match (reference.element, self.kernel.fields[reference.field].elements()) {
            (Some(element), _) => element..element + 1,
            (None, count @ 1..=MOST_ELEMENTS) => 0..count,
            (None, _) => return points.clone(),
        };
        elements.fold(Points::default(), |exposed, element| {
            let mut rest = points.clone();
            let place = (reference.field, reference.shift(), element);
            for stored in self.scopes.iter().filter_map(|scope| scope.stored.get(&place)) {
                rest.remove(stored);
            }
            exposed.union(&rest).or_hull()
        })
    }

    fn reference(&self, inst: Inst, points: &Points) -> Option<Reference> {
        let op @ (Op::FieldLoad(absolute) | Op::FieldStore(absolute)) = self.function.op(inst)
        else {
            return None;
        };
        let (&value, indices) = self.function.args(inst).split_first()?;
        let index = self.kernel.field_of(self.function.resolve(value))?;
        let field = &self.kernel.fields[index];
        let mut constants =
            indices.iter().map(|&index| self.function.as_int(&self.module.consts, index));

        let mut offset = [None; 3];
        for (axis, constant) in field.ty.axes.iter().zip(&mut constants) {
            offset[axis as usize] = constant.filter(|_| !absolute.contains(axis));
        }
        let element = field.ty.data.iter().zip(constants).try_fold(0u64, |flat, (&size, at)| {
            let at = u64::try_from(at?).ok().filter(|&at| at < size.into())?;
            flat.checked_mul(size.into())?.checked_add(at)
        });
        let mut reference = Reference {
            field: index,
            is_store: matches!(op, Op::FieldStore(_)),
            may_alias: field.may_alias,
            offset,
            element,
            places: None,
        };
        reference.places = points.hull().map(|zone| reference.places_from(zone));
        Some(reference)
    }
}
