//! Assignments, `++` and `--`.

use ir_core::{Op, Span, Swizzle, Type};

use super::Lowerer;
use super::operand::{Kind, Operand, Path, Reference, View};
use crate::constant::Constant;
use crate::fault::{Result, invalid};
use crate::syntax::ast::{BinaryOp, Expr, ExprKind};

impl Lowerer<'_> {
    pub fn assign(
        &mut self,
        target: &Expr<'_>,
        op: Option<BinaryOp>,
        value: &Expr<'_>,
        span: Span,
    ) -> Result<()> {
        let (place, reference) = self.target(target)?;
        let value = match op {
            None => self.value(value)?,
            Some(op) => {
                let old = self.load(place)?;
                let right = self.value(value)?;
                self.binary(op, old, right, span)?
            }
        };
        let value = self.coerce(value, place.ty)?;
        self.store(reference, value, span)
    }

    pub fn increment(&mut self, target: &Expr<'_>, op: BinaryOp, span: Span) -> Result<()> {
        let (place, reference) = self.target(target)?;
        let symbol = op.symbol();
        ensure!(
            place.ty.is_int(),
            span,
            "`{symbol}{symbol}` takes an integer, not `{}`",
            self.show(place.ty)
        );
        let old = self.load(place)?;
        let new = self.binary(op, old, Operand::constant(place.ty, Constant(1), span), span)?;
        self.store(reference, new, span)
    }

    fn target(&mut self, target: &Expr<'_>) -> Result<(Operand, Reference)> {
        let (place, span) = (self.expression(target)?, target.span);
        let Kind::Reference(reference) = place.kind else {
            if self.module.types.as_pointer(place.ty.ir).is_some() {
                return Err(invalid(span, "a pointer cannot be assigned to")
                    .help("put `*` before it to assign to what it points to"));
            }
            let mut root = target;
            while let ExprKind::Member(_, base) | ExprKind::Index([base, _]) = root.kind {
                root = base;
            }
            let fault = invalid(span, "only a `var` can be assigned to");
            return Err(match root.kind {
                ExprKind::Local(_, symbol) | ExprKind::Name(symbol) => {
                    fault.help(format!("`{}` is a value, which never changes", self.text(symbol)))
                }
                _ => fault,
            });
        };
        if !reference.access.can_write() {
            let fault = invalid(span, format!("this `{}` memory is read-only", reference.space));
            let may_open = reference.space == ir_core::Space::Storage;
            return Err(if may_open {
                fault.help("declare it as `<storage, read_write>`")
            } else {
                fault
            });
        }
        let types = &self.module.types;
        if !types.is_constructible(place.ty.ir) || self.is_buffer(place.ty.ir) {
            let fault = invalid(span, format!("`{}` cannot be assigned to", self.show(place.ty)));
            let is_atomic = types.has_atomic(place.ty.ir);
            return Err(if is_atomic {
                fault.help("set an atomic with `atomicStore`")
            } else {
                fault
            });
        }
        if let View::Swizzle(picked, _) = reference.view {
            let lanes = picked.lanes();
            let repeats = (1..lanes.len()).any(|index| lanes[..index].contains(&lanes[index]));
            ensure!(!repeats, span, "a swizzle that is assigned to cannot name a component twice");
        }
        Ok((place, reference))
    }

    pub fn store(&mut self, reference: Reference, operand: Operand, span: Span) -> Result<()> {
        let (picked, count) = match reference.view {
            View::Swizzle(picked, count) => (picked, count),
            _ if let Path::Window(index) = reference.pointer => {
                return self.window_store(self.body.windows[index as usize], operand, span);
            }
            _ => {
                let value = self.force(&operand)?;
                let pointer = self.follow(reference.pointer);
                self.emit(Op::Store, &[pointer, value], &[], span);
                return Ok(());
            }
        };
        let lanes = picked.lanes();
        let source_of = |lane| lanes.iter().position(|&it| it == lane).map(|at| at as u8);
        // With every lane named it is one store, and the uniformity rules forget the old value.
        let inverse = (0..count).map(source_of).collect::<Option<Vec<u8>>>();
        if let Some(inverse) = inverse.as_deref().and_then(Swizzle::new) {
            let whole = self.swizzle_value(operand, inverse, span)?;
            return self.store(Reference { view: View::Whole, ..reference }, whole, span);
        }
        let scalar =
            operand.ty.ir.shape().map_or(operand.ty.ir, |(scalar, _)| Type::scalar(scalar));
        for (index, &lane) in (0..).zip(lanes) {
            let value = self.part(operand, index, scalar, span)?;
            let lane = self.u32(lane.into());
            let component = self.step_into(reference, lane, scalar, View::Component, span)?;
            self.store(component, value, span)?;
        }
        Ok(())
    }
}
