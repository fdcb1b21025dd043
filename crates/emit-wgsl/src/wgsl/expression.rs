//! Writes an expression from the texts of its operands.

use ir_core::{Op, OrInternal, Scalar, Type};

use super::early::{Operand, Phase};
use super::{Result, Writer};
use ir_source::text::{Operator, Text};
use ir_source::tree::{Expr, Kind, Local};

pub(super) const LANES: [&str; 4] = ["x", "y", "z", "w"];

impl Operand {
    pub fn call(function: &str, ty: Type, arguments: &[Operand]) -> Self {
        Self::over(Text::call(function, arguments.iter().map(|it| &it.text)), ty, arguments)
    }

    pub fn binary(left: Operand, operator: Operator, right: Operand, ty: Type) -> Self {
        Self::over(Text::binary(&left.text, operator, &right.text), ty, &[left, right])
    }

    pub fn unary(self, operator: char, ty: Type) -> Self {
        Self::over(Text::unary(operator, &self.text), ty, &[self])
    }

    /// A part of this. Any of its early lanes may be in the part.
    pub fn followed_by(self, selector: &str, ty: Type) -> Self {
        let early_lanes = self.early_lanes.iter().take(1).map(|_| None).collect();
        Self { text: self.text.followed_by(selector), ty, early_lanes, ..self }
    }

    /// The same value under a name.
    pub fn named(self, name: String) -> Self {
        Self { text: Text::leaf(name), must_run: false, ..self }
    }

    /// A large `u32` literal in hexadecimal, as suits a bitwise operator; anything else as it is.
    pub fn into_mask(self) -> Self {
        match self.text.code.strip_suffix('u').and_then(|digits| digits.parse::<u32>().ok()) {
            Some(mask @ 255..) => Self { text: Text::leaf(format!("{mask:#x}u")), ..self },
            _ => self,
        }
    }
}

impl Writer<'_> {
    pub(super) fn shape(&self, ty: Type) -> Result<(Scalar, u32)> {
        ty.shape().or_internal("an operand is no scalar or vector")
    }

    fn local(&self, local: Local) -> Result<Operand> {
        self.locals[local].clone().or_internal("a name is used before it is declared")
    }

    pub(super) fn operands(&mut self, operands: &[Expr]) -> Result<Vec<Operand>> {
        operands.iter().map(|operand| self.expression(operand)).collect()
    }

    pub(super) fn expression(&mut self, expr: &Expr) -> Result<Operand> {
        let outer = self.span;
        self.span = expr.span.or(outer);
        let written = self.expression_here(expr)?;
        self.span = outer;
        Ok(written)
    }

    fn expression_here(&mut self, expr: &Expr) -> Result<Operand> {
        let (ty, operands) = (expr.ty, &expr.operands[..]);
        Ok(match expr.kind {
            Kind::Const(constant) => self.constant(constant)?,
            Kind::One => self.splat_of_bits(ty, 1)?,
            Kind::Global(global) => Operand::leaf(&self.globals[global], ty, Phase::Runtime),
            Kind::Override(which) => self.override_use(which)?,
            Kind::Local(local) => self.local(local)?,
            Kind::Deref(pointer) => self.local(pointer)?.unary('*', ty),
            Kind::AddressOf => match operands[0].kind {
                Kind::Deref(pointer) => self.local(pointer)?,
                _ => self.expression(&operands[0])?.unary('&', ty),
            },
            Kind::Part(index) => {
                let (whole, index) = (self.expression(&operands[0])?, index as usize);
                let selector = match &self.structs[whole.ty] {
                    Some(names) => format!(".{}", names.members[index]),
                    None if whole.ty.shape().is_some() => format!(".{}", LANES[index]),
                    None => format!("[{index}]"),
                };
                whole.followed_by(&selector, ty)
            }
            Kind::Index => self.index(ty, &operands[0], &operands[1])?,
            Kind::Result(op, index) => self.result(op, index, ty, &operands[0])?,
            Kind::ShortCircuit(op) => {
                let (left, right) =
                    (self.expression(&operands[0])?, self.expression(&operands[1])?);
                Operand::binary(left, if op == Op::And { "&&" } else { "||" }, right, ty)
            }
            Kind::Apply(Op::Load) => {
                Operand { must_run: true, ..self.expression(&operands[0].operands[0])? }
            }
            Kind::Apply(op) if op.effects().is_pure() && !op.is_call() => {
                let operands = self.operands(operands)?;
                self.pure_operation(op, ty, operands)?
            }
            Kind::Apply(op) => {
                let operands = self.operands(operands)?;
                let call = self.intrinsic(op, ty, operands)?.unknown_until(Phase::Runtime);
                Operand { must_run: true, ..call }
            }
        })
    }

    /// An index that is not a constant in bounds. Found early, it would be an error.
    fn index(&mut self, ty: Type, base: &Expr, index: &Expr) -> Result<Operand> {
        let (base, mut index) = (self.expression(base)?, self.expression(index)?);
        if !index.early_lanes.is_empty() {
            index = self.at_run_time(index)?;
        }
        let index = self.word_sized(index)?;
        let text = base.text.clone().followed_by(&format!("[{}]", index.text.code));
        Ok(Operand::over(text, ty, &[base, index]))
    }

    fn result(&mut self, op: Op, index: usize, ty: Type, both: &Expr) -> Result<Operand> {
        let members = match op {
            Op::Modf => [".fract", ".whole"],
            Op::Frexp => [".fract", ".exp"],
            _ => [".old_value", ".exchanged"],
        };
        let part = self.expression(both)?.followed_by(members[index], ty);
        // naga gives the exponent the width of the float.
        if op == Op::Frexp && index == 1 && self.shape(both.ty)?.0 != Scalar::F32 {
            return Ok(Operand::call(&self.type_name(ty)?, ty, &[part]));
        }
        Ok(part)
    }

    /// Calls a built-in function.
    pub(super) fn built_in(&mut self, name: &str, ty: Type, arguments: &[Operand]) -> Operand {
        Operand::call(self.word(name), ty, arguments)
    }

    /// An integer as `i32` or `u32`, by its own sign.
    pub(super) fn word_sized(&mut self, operand: Operand) -> Result<Operand> {
        let is_signed = self.shape(operand.ty)?.0.is_signed();
        self.convert_lanes(operand, if is_signed { Scalar::I32 } else { Scalar::U32 })
    }

    pub(super) fn convert_lanes(&mut self, operand: Operand, to: Scalar) -> Result<Operand> {
        let ty = Type::vector(to, self.shape(operand.ty)?.1);
        self.pure_operation(Op::Convert, ty, vec![operand])
    }
}
