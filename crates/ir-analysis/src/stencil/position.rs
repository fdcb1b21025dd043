//! Which values depend on where the point is.
//!
//! A caller's arrays cover every access that a condition on data could enable, so such an access
//! may be made unconditionally. Under a condition on the position, as in a horizontal region, it
//! may be out of bounds. This looks at any use of the position, not only at the forms that the
//! footprint understands, so it stays right however other passes have respelled a condition.

use ir_core::{Event, Function, Inst, Op, Region, SecondaryMap, Value};

/// The values that are computed from `position`.
pub struct PositionDependent(SecondaryMap<Value, bool>);

impl PositionDependent {
    /// Covers all the stages of a kernel.
    pub fn of(function: &Function) -> PositionDependent {
        let mut dependent = PositionDependent(SecondaryMap::new());
        for event in function.walk(function.body()) {
            let Event::Inst(inst) = event else { continue };
            let op = function.op(inst);
            let is_dependent = matches!(op, Op::Position(_))
                || function.args(inst).iter().any(|&arg| dependent.0[function.resolve(arg)]);
            let receiver = if op.is_terminator() { function.jump_target(inst) } else { Some(inst) };
            if let Some(receiver) =
                receiver.filter(|_| is_dependent && !matches!(op, Op::FieldLoad(_)))
            {
                function.results(receiver).iter().for_each(|&result| dependent.0[result] = true);
            }
        }
        dependent
    }

    /// Whether accesses that this condition guards are in bounds even where it is false.
    pub fn guards_no_bounds(&self, function: &Function, condition: Value) -> bool {
        !self.0[function.resolve(condition)] && function.as_const(condition).is_none()
    }

    /// Whether the access would be in bounds at every point of the stage with this body.
    pub fn is_safe_throughout(&self, function: &Function, access: Inst, body: Region) -> bool {
        let mut around =
            function.ancestors(access).take_while(|&outer| Some(outer) != function.owner(body));
        around.all(|outer| match function.op(outer) {
            Op::If => self.guards_no_bounds(function, function.args(outer)[0]),
            // It may be the loop over the levels that `cache-levels` leaves.
            Op::For(_) => false,
            _ => true,
        })
    }
}
