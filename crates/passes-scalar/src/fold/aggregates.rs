//! Taking apart what was just put together, and the reverse.

use ir_core::{Const, ConstData, Op, Scalar, Swizzle, Value};
use smallvec::SmallVec;

use super::constants::{Lanes, from_lanes};
use super::{Simpler, Site};
use crate::support::{Values, as_index};

/// Writers spell a constant out in full, so one that doubles with each `construct` must stop.
const MAX_CONSTANT_PART_BYTES: usize = 1 << 16;

/// One lane of a scalar or vector value.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Lane {
    of: Value,
    index: u8,
}

impl Site<'_> {
    fn lane_count(&self, value: Value) -> u8 {
        self.function().ty(value).shape().map_or(0, |(_, lanes)| lanes as u8)
    }

    /// Where a lane was before the `swizzle` or `construct` that gave its vector.
    fn earlier_lane(&self, Lane { of, index }: Lane) -> Option<Lane> {
        match self.definition(of)? {
            (Op::Swizzle(picked), &[of]) => {
                Some(Lane { of, index: picked.lanes()[usize::from(index)] })
            }
            (Op::Construct, parts) => self.lanes_of(parts).cycle().nth(index.into()),
            _ => None,
        }
    }

    fn lanes_of<'a>(&'a self, parts: &'a [Value]) -> impl Iterator<Item = Lane> + Clone + 'a {
        parts.iter().flat_map(|&of| (0..self.lane_count(of)).map(move |index| Lane { of, index }))
    }

    /// The value and constant index that a part was taken from.
    fn taken_from(&self, part: Value) -> Option<(Value, u32)> {
        let (Op::Access, &[whole, index]) = self.definition(part)? else { return None };
        let (function, types) = (self.function(), &self.module.types);
        let index = as_index(self.module, function, index)?;
        (index < types.part_count(function.ty(whole))?).then_some((whole, index))
    }

    pub(super) fn access(&mut self, args: &[Value]) -> Option<Simpler> {
        let (function, whole) = (self.function(), args[0]);
        let count = self.module.types.part_count(function.ty(whole))?;
        let index = as_index(self.module, function, args[1]).filter(|&index| index < count)?;
        let part = if let Some(constant) = function.as_const(whole) {
            let part = self.module.consts.part(&self.module.types, constant, index)?;
            self.constant(part)
        } else if self.lane_count(whole) > 0 {
            let lane = self.earlier_lane(Lane { of: whole, index: index as u8 })?;
            if self.lane_count(lane.of) > 1 {
                let index = self.module.consts.scalar(Scalar::U32, lane.index.into());
                return Simpler::inst(Op::Access, &[lane.of, self.constant(index)]);
            }
            lane.of
        } else {
            let (Op::Construct, parts) = self.definition(whole)? else { return None };
            parts[index as usize]
        };
        match &args[2..] {
            [] => Some(Simpler::Value(part)),
            rest => Simpler::inst(Op::Access, &[&[part], rest].concat()),
        }
    }

    pub(super) fn swizzle(&mut self, vector: Value, picked: &[u8]) -> Option<Simpler> {
        if picked.iter().copied().eq(0..self.lane_count(vector)) {
            return Some(Simpler::Value(vector));
        }
        let lanes = picked.iter().map(|&index| Lane { of: vector, index });
        if self.function().as_const(vector).is_some() {
            return self.constant_vector(&lanes.collect::<SmallVec<[Lane; 4]>>());
        }
        let lanes =
            lanes.map(|lane| self.earlier_lane(lane)).collect::<Option<SmallVec<[Lane; 4]>>>()?;
        self.as_swizzle(&lanes)
            .or_else(|| Some(Simpler::Inst(Op::Construct, self.as_whole_parts(&lanes)?)))
    }

    pub(super) fn construct(&mut self, parts: &[Value]) -> Option<Simpler> {
        if self.ty.shape().is_some() {
            return self.construct_vector(parts);
        }
        if let Some((whole, 0)) = self.taken_from(parts[0]) {
            let is_rebuilt =
                (0..).zip(parts).all(|(i, &part)| self.taken_from(part) == Some((whole, i)));
            return (is_rebuilt && self.function().ty(whole) == self.ty)
                .then_some(Simpler::Value(whole));
        }
        if self.module.types.size(self.ty) as usize / parts.len() > MAX_CONSTANT_PART_BYTES {
            return None;
        }
        let defined = |&part: &Value| {
            self.function()
                .as_const(part)
                .filter(|&part| self.module.consts[part] != ConstData::Undef)
        };
        let parts = parts.iter().map(defined).collect::<Option<SmallVec<[Const; 8]>>>()?;
        let constant = self.module.consts.composite(&self.module.types, self.ty, &parts).ok()?;
        Some(Simpler::Value(self.constant(constant)))
    }

    fn construct_vector(&mut self, parts: &[Value]) -> Option<Simpler> {
        let count = self.ty.shape()?.1 as usize;
        let lanes: SmallVec<[Lane; 4]> = self.lanes_of(parts).cycle().take(count).collect();
        if let Some(constant) = self.constant_vector(&lanes) {
            return Some(constant);
        }
        if let [only] = *parts {
            return (self.lane_count(only) > 1).then_some(Simpler::Value(only));
        }
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return Simpler::inst(Op::Construct, &parts[..1]);
        }
        let origin = |&lane: &Lane| match self.taken_from(lane.of) {
            Some((of, index)) if self.lane_count(of) > 0 => Lane { of, index: index as u8 },
            _ => self.earlier_lane(lane).unwrap_or(lane),
        };
        let origins: SmallVec<[Lane; 4]> = lanes.iter().map(origin).collect();
        self.as_swizzle(&origins).or_else(|| {
            let simpler = self.as_whole_parts(&origins).filter(|simpler| **simpler != *parts)?;
            Some(Simpler::Inst(Op::Construct, simpler))
        })
    }

    fn constant_vector(&mut self, lanes: &[Lane]) -> Option<Simpler> {
        let bits = |lane: &Lane| {
            let all = Lanes::of(&self.module.consts, self.function().as_const(lane.of)?)?;
            Some(all.bits[usize::from(lane.index)])
        };
        let bits = lanes.iter().map(bits).collect::<Option<SmallVec<[u64; 4]>>>()?;
        let constant = from_lanes(self.module, self.ty, &bits)?;
        Some(Simpler::Value(self.constant(constant)))
    }

    /// The lanes as a swizzle, if all come from one vector.
    fn as_swizzle(&self, lanes: &[Lane]) -> Option<Simpler> {
        let vector = lanes[0].of;
        if self.lane_count(vector) == 1 || lanes.iter().any(|lane| lane.of != vector) {
            return None;
        }
        let picked: SmallVec<[u8; 4]> = lanes.iter().map(|lane| lane.index).collect();
        Simpler::inst(Op::Swizzle(Swizzle::new(&picked)?), &[vector])
    }

    /// The lanes as operands of a `construct`, if they are whole scalars and vectors.
    fn as_whole_parts(&self, lanes: &[Lane]) -> Option<Values> {
        let parts: Values =
            lanes.iter().filter(|lane| lane.index == 0).map(|lane| lane.of).collect();
        let is_same = self.lanes_of(&parts).eq(lanes.iter().copied());
        is_same.then_some(parts)
    }
}
