//! Instructions whose results depend on their operands alone.
//!
//! A result is unspecified if it needs a lane that is.

use ir_core::{Inst, Op, Scalar, Type, Types, Value};
use smallvec::SmallVec;

use super::{Thread, invalid_module};
use crate::arithmetic::{self, Operand};
use crate::state::Lane;
use crate::{Fault, FaultKind};

/// The scalar type of a scalar, vector or matrix.
fn element(types: &Types, ty: Type) -> Option<Scalar> {
    ty.shape().map(|shape| shape.0).or_else(|| Some(types.as_matrix(ty)?.scalar))
}

impl Thread<'_> {
    pub(super) fn compute(&mut self, inst: Inst, op: Op, args: &[Value]) -> Result<(), Fault> {
        let done = match op {
            Op::Construct => return self.construct(inst, args),
            Op::Swizzle(picked) => {
                for (index, &lane) in picked.lanes().iter().enumerate() {
                    self.lanes_mut(self.result(inst))[index] = self.lanes(args[0])[lane as usize];
                }
                Some(())
            }
            // The fragments of the quad are all equal.
            Op::Dpdx(_) | Op::Dpdy(_) | Op::Fwidth(_) => self.by_lane(inst, Op::Sub, &[args[0]; 2]),
            _ if op.is_lanewise() || op == Op::Convert => self.by_lane(inst, op, args),
            _ => self.as_a_whole(inst, op, args),
        };
        done.ok_or_else(|| {
            Fault::new(FaultKind::Unsupported, format!("`{}` is not interpreted", op.name()))
        })
    }

    fn construct(&mut self, inst: Inst, parts: &[Value]) -> Result<(), Fault> {
        self.pick_up(parts)?;
        match self.own.in_transit[..] {
            [] => return Err(invalid_module()),
            [only] => self.give(inst, only),
            _ => self.put_down(self.function.results(inst)),
        }
        Ok(())
    }

    /// A scalar operand beside vectors serves every lane.
    #[inline]
    fn by_lane(&mut self, inst: Inst, op: Op, args: &[Value]) -> Option<()> {
        let (function, registers) = (self.function, &self.function_plan.registers);
        let mut operands = [(Scalar::Bool, Lane::ZERO); 4];
        for (operand, &arg) in operands.iter_mut().zip(args) {
            operand.0 = element(self.types, function.ty(arg))?;
        }
        for (which, &result) in function.results(inst).iter().enumerate() {
            let to = element(self.types, function.ty(result))?;
            for (index, register) in registers[result].clone().enumerate() {
                for (operand, &arg) in operands.iter_mut().zip(args) {
                    let lanes = self.lanes(arg);
                    operand.1 = lanes[index.min(lanes.len() - 1)];
                }
                let operands = &operands[..args.len()];
                self.own.registers[register] = arithmetic::lane(op, operands, to, which)?;
            }
        }
        Some(())
    }

    fn as_a_whole(&mut self, inst: Inst, op: Op, args: &[Value]) -> Option<()> {
        let result = self.function.first_result(inst)?;
        let to = element(self.types, self.function.ty(result))?;
        let mut operands = SmallVec::<[Operand; 3]>::new();
        for &arg in args {
            let ty = self.function.ty(arg);
            operands.push(Operand {
                scalar: element(self.types, ty)?,
                rows: self.types.as_matrix(ty).map(|matrix| matrix.rows as usize),
                bits: self.lanes(arg).iter().map(|lane| lane.known().unwrap_or(0)).collect(),
            });
        }
        let bits = arithmetic::whole(op, &operands, to)?;
        self.state.read_nan_bits |= arithmetic::exposes_nan(op, &operands);
        match args.iter().flat_map(|&arg| self.lanes(arg)).find(|lane| !lane.defined) {
            Some(&undefined) => self.give(inst, undefined),
            None => {
                let lanes = self.lanes_mut(result).iter_mut();
                lanes.zip(bits).for_each(|(lane, bits)| *lane = Lane::of(bits));
            }
        }
        Some(())
    }
}
