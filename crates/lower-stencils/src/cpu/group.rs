//! The values of a few neighbouring points, as one vector loop after another passes over them.
//!
//! Within a pass a value is an ordinary one. If a later pass asks for it, the pass that made it
//! also stores it to an array with one element for each lane.

use ir_core::{ArrayLen, Diagnostic, ForMode, Op, Position, Type, Value};
use rustc_hash::FxHashMap;

use super::code::{Code, Open};

/// A value that a group can ask for in any pass.
#[derive(Clone, Copy)]
pub enum LaneValue {
    /// It comes from outside the group's loops.
    Uniform(Value),
    /// An index into [`Group::varying`].
    Varying(usize),
}

/// An array with a value of this type for each lane.
#[derive(Clone, Copy)]
pub struct Slot {
    array: Value,
    ty: Type,
}

#[derive(Clone, Copy)]
enum Home {
    /// The pass with this lane, which ends here, has the value.
    LaneLoop {
        value: Value,
        lane: Value,
        end: Position,
    },
    Slot(Slot),
}

/// The loop over the lanes that the cursor is in.
struct LaneLoop {
    open: Open,
    lane: Value,
    position: Value,
    end: Position,
    /// The varying values that it has at hand.
    known: FxHashMap<usize, Value>,
}

pub struct Group {
    /// Its first point along I.
    low: Value,
    size: Value,
    /// The length of each array, which `size` never exceeds.
    most: u32,
    /// The integer that stands for a `bool` in an array.
    truth: Type,
    /// Where the arrays are declared.
    outside: Position,
    varying: Vec<Home>,
    pass: Option<LaneLoop>,
}

impl Group {
    pub fn new(low: Value, size: Value, most: u32, truth: Type, outside: Position) -> Self {
        Self { low, size, most, truth, outside, varying: Vec::new(), pass: None }
    }

    /// The pass in hand, which is begun if there is none.
    fn pass(&mut self, code: &mut Code<'_>) -> &mut LaneLoop {
        self.pass.get_or_insert_with(|| {
            let lanes = code.span(0, self.size);
            let (open, lane) = code.open_for(ForMode::default().simd(true), lanes, "lane");
            let position = code.add(self.low, lane);
            LaneLoop { open, lane, position, end: code.b.position(), known: FxHashMap::default() }
        })
    }

    pub fn end_pass(&mut self, code: &mut Code<'_>) {
        if let Some(pass) = self.pass.take() {
            code.close(pass.open);
        }
    }

    /// The I of the point in hand.
    pub fn position(&mut self, code: &mut Code<'_>) -> Value {
        self.pass(code).position
    }

    /// Keeps a value of the pass in hand.
    pub fn hold(&mut self, code: &mut Code<'_>, value: Value) -> LaneValue {
        let index = self.varying.len();
        let LaneLoop { lane, end, known, .. } = self.pass(code);
        known.insert(index, value);
        let home = Home::LaneLoop { value, lane: *lane, end: *end };
        self.varying.push(home);
        LaneValue::Varying(index)
    }

    /// What a slot holds when the value is first asked for in a pass.
    pub fn content(&mut self, slot: Slot) -> LaneValue {
        self.varying.push(Home::Slot(slot));
        LaneValue::Varying(self.varying.len() - 1)
    }

    /// The value at the point in hand.
    pub fn get(&mut self, code: &mut Code<'_>, held: LaneValue) -> Result<Value, Diagnostic> {
        let index = match held {
            LaneValue::Uniform(value) => return Ok(value),
            LaneValue::Varying(index) => index,
        };
        if let Some(&value) = self.pass(code).known.get(&index) {
            return Ok(value);
        }
        let (slot, lane) = (self.spill(code, index)?, self.pass(code).lane);
        let value = self.read(code, slot, lane)?;
        self.pass(code).known.insert(index, value);
        Ok(value)
    }

    pub fn op(
        &mut self,
        code: &mut Code<'_>,
        op: Op,
        operands: &[LaneValue],
    ) -> Result<LaneValue, Diagnostic> {
        let operands = self.get_all(code, operands)?;
        let result = code.b.op(op, &operands)?;
        Ok(self.hold(code, result))
    }

    /// Stores to all the slots at once, so a value may be the content of another.
    pub fn store(
        &mut self,
        code: &mut Code<'_>,
        slots: &[Slot],
        values: &[LaneValue],
    ) -> Result<(), Diagnostic> {
        let (values, lane) = (self.get_all(code, values)?, self.pass(code).lane);
        slots.iter().zip(values).try_for_each(|(&slot, value)| self.write(code, slot, lane, value))
    }

    /// Ends the pass, and gives whether a condition holds at any point.
    pub fn any(&mut self, code: &mut Code<'_>, condition: LaneValue) -> Result<Value, Diagnostic> {
        self.end_pass(code);
        let slot = match condition {
            LaneValue::Uniform(value) => return Ok(value),
            LaneValue::Varying(index) => self.spill(code, index)?,
        };
        let (first, none) = (code.b.i64(0), code.b.zero(self.truth));
        let all = code.b.for_range(
            ForMode::default(),
            [first, self.size],
            &[none],
            |b, lane, so_far| {
                let place = b.access(slot.array, &[lane])?;
                let own = b.load(place)?;
                Ok(vec![b.op(Op::Or, &[so_far[0], own])?])
            },
        )?;
        code.b.op(Op::Ne, &[all[0], none])
    }

    pub fn slot(&self, code: &mut Code<'_>, ty: Type) -> Result<Slot, Diagnostic> {
        let element = if ty == Type::BOOL { self.truth } else { ty };
        let array = code.b.module.types.array(element, ArrayLen::Fixed(self.most))?;
        Ok(Slot { array: code.b.at(self.outside, |b| b.var(array, None))?, ty })
    }

    fn get_all(
        &mut self,
        code: &mut Code<'_>,
        values: &[LaneValue],
    ) -> Result<Vec<Value>, Diagnostic> {
        self.pass(code);
        values.iter().map(|&held| self.get(code, held)).collect()
    }

    fn spill(&mut self, code: &mut Code<'_>, index: usize) -> Result<Slot, Diagnostic> {
        let (value, lane, end) = match self.varying[index] {
            Home::Slot(slot) => return Ok(slot),
            Home::LaneLoop { value, lane, end } => (value, lane, end),
        };
        let (slot, here) = (self.slot(code, code.b.ty(value))?, code.b.position());
        code.b.go_to(end);
        self.write(code, slot, lane, value)?;
        code.b.go_to(here);
        self.varying[index] = Home::Slot(slot);
        Ok(slot)
    }

    fn read(&self, code: &mut Code<'_>, slot: Slot, lane: Value) -> Result<Value, Diagnostic> {
        let place = code.b.access(slot.array, &[lane])?;
        let stored = code.b.load(place)?;
        if slot.ty == Type::BOOL { code.b.convert(stored, Type::BOOL) } else { Ok(stored) }
    }

    fn write(
        &self,
        code: &mut Code<'_>,
        slot: Slot,
        lane: Value,
        value: Value,
    ) -> Result<(), Diagnostic> {
        let stored = if slot.ty == Type::BOOL { code.b.convert(value, self.truth)? } else { value };
        let place = code.b.access(slot.array, &[lane])?;
        code.b.store(place, stored)
    }
}
