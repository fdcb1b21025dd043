//! Making and taking apart vectors, matrices, arrays and structs.

use ir_builder::Builder;
use ir_core::{Op, OrInternal, Scalar, Swizzle, Type, Value};

use super::values::Values;
use super::{Translator, check_size};
use crate::binary::Instruction;
use crate::error::{Result, invalid};

/// With more parts than this, one is replaced through a variable rather than by building anew.
const MAX_REBUILT_PARTS: u32 = 16;

impl Translator<'_, '_> {
    pub(super) fn construct(&mut self, inst: Instruction<'_>) -> Result<Value> {
        let (ty, parts) = (self.result_type(inst)?, self.values(inst.tail(2))?);
        self.b.typed(Op::Construct, &parts, ty)
    }

    pub(super) fn extract(&mut self, inst: Instruction<'_>) -> Result<Value> {
        let [whole] = self.operands(inst, 2)?;
        let indices = self.indices(whole, inst.tail(3))?;
        self.b.access(whole, &indices)
    }

    /// Literal indices into a value, as operands.
    fn indices(&mut self, whole: Value, path: &[u32]) -> Result<Values> {
        let types = &self.b.module.types;
        path.iter()
            .try_fold(self.b.ty(whole), |ty, &index| {
                types.part(ty, index).filter(|_| Some(index) < types.part_count(ty))
            })
            .ok_or_else(|| invalid("an index into a composite is out of bounds"))?;
        Ok(path.iter().map(|&index| self.b.u32(index)).collect())
    }

    pub(super) fn insert(&mut self, inst: Instruction<'_>) -> Result<Value> {
        let [part, whole] = self.operands(inst, 2)?;
        self.replace_part(whole, inst.tail(4), part)
    }

    pub(super) fn replace_part(
        &mut self,
        whole: Value,
        path: &[u32],
        part: Value,
    ) -> Result<Value> {
        let indices = self.indices(whole, path)?;
        let Some((&replaced, deeper)) = path.split_first() else { return Ok(part) };
        let ty = self.b.ty(whole);
        let count = self.b.module.types.part_count(ty).unwrap_or(0);
        if count > MAX_REBUILT_PARTS {
            let copy = self.b.var(ty, Some(whole))?;
            let slot = self.b.access(copy, &indices)?;
            self.b.store(slot, part)?;
            return self.b.load(copy);
        }
        let mut parts = Values::new();
        for index in 0..count {
            parts.push(match (index == replaced, deeper) {
                (true, []) => part,
                (true, _) => {
                    let old = self.b.part(whole, index)?;
                    self.replace_part(old, deeper, part)?
                }
                (false, _) => self.b.part(whole, index)?,
            });
        }
        self.b.typed(Op::Construct, &parts, ty)
    }

    pub(super) fn insert_lane(&mut self, inst: Instruction<'_>) -> Result<Value> {
        let [vector, part, index] = self.operands(inst, 2)?;
        let (_, lanes) = self.shape(vector)?;
        let numbers = Type::vector(Scalar::U32, lanes);
        let each = self.b.construct_with(numbers, |_, lane| Ok(lane))?;
        let index = self.b.convert(index, Type::U32)?;
        let wanted = self.b.typed(Op::Construct, &[index], numbers)?;
        let is_wanted = self.b.op(Op::Eq, &[each, wanted])?;
        let parts = self.b.typed(Op::Construct, &[part], self.b.ty(vector))?;
        self.b.op(Op::Select, &[is_wanted, parts, vector])
    }

    pub(super) fn shuffle(&mut self, inst: Instruction<'_>) -> Result<Value> {
        let [first, second] = self.operands(inst, 2)?;
        let split = self.shape(first)?.1;
        // A lane that is left undefined may be any lane.
        let source = |&lane: &u32| match lane {
            u32::MAX => (first, 0),
            _ if lane < split => (first, lane),
            _ => (second, lane - split),
        };
        let picks: Vec<(Value, u32)> = inst.tail(4).iter().map(source).collect();
        let lanes: Vec<u8> = picks.iter().map(|&(_, lane)| lane.min(4) as u8).collect();
        if let Some(swizzle) = Swizzle::new(&lanes)
            && picks.iter().all(|pick| pick.0 == picks[0].0)
        {
            return self.b.op(Op::Swizzle(swizzle), &[picks[0].0]);
        }
        let mut parts = Values::new();
        for (vector, lane) in picks {
            let index = self.indices(vector, &[lane])?;
            parts.push(self.b.access(vector, &index)?);
        }
        self.b.typed(Op::Construct, &parts, self.result_type(inst)?)
    }

    /// The first `lanes` lanes of a scalar or vector.
    pub(super) fn leading_lanes(&mut self, value: Value, lanes: u32) -> Result<Value> {
        match Swizzle::new(&[0, 1, 2, 3][..lanes as usize]) {
            _ if self.shape(value)?.1 == lanes => Ok(value),
            Some(swizzle) => self.b.op(Op::Swizzle(swizzle), &[value]),
            None => self.b.part(value, 0),
        }
    }

    /// One lane of a vector.
    pub(super) fn lane(&mut self, vector: Value, lane: u32) -> Result<Value> {
        let index = self.indices(vector, &[lane])?;
        self.b.access(vector, &index)
    }

    pub(super) fn copy_logical(&mut self, inst: Instruction<'_>) -> Result<Value> {
        let ([value], ty) = (self.operands(inst, 2)?, self.result_type(inst)?);
        relayout(&mut self.b, value, ty)
    }

    pub(super) fn select(&mut self, inst: Instruction<'_>) -> Result<Value> {
        let [condition, accept, reject] = self.operands(inst, 2)?;
        let ty = self.b.ty(accept);
        if ty.shape().is_some() {
            return self.b.op(Op::Select, &[condition, accept, reject]);
        }
        let (condition, reject) = (self.fit(condition, Type::BOOL)?, self.fit(reject, ty)?);
        Ok(self.b.if_else(condition, &[ty], |_| Ok(vec![accept]), |_| Ok(vec![reject]))?[0])
    }
}

/// The same value in a type of the same shape.
fn relayout(b: &mut Builder<'_>, value: Value, ty: Type) -> Result<Value> {
    if b.ty(value) == ty {
        return Ok(value);
    }
    check_size(b.function().inst_capacity())?;
    if b.module.types.part_count(ty) != b.module.types.part_count(b.ty(value)) {
        return Err(invalid("the types of a logical copy differ in shape"));
    }
    b.construct_with(ty, |b, index| {
        let part = b.access(value, &[index])?;
        let member = super::values::as_u32(b, index).unwrap_or(0);
        relayout(b, part, b.module.types.part(ty, member).or_internal("a part")?)
    })
}
