//! Constants, and keeping them from naga's and Tint's evaluators.
//!
//! Those reject what is well defined at run time: `x / 0`, a shift by 33, index 7 of 4, NaN. They
//! see through `let`, but not through `var`, so such an operand is loaded from a variable.

use half::f16;
use ir_analysis::operands::constant_lanes;
use ir_core::{Const, ConstData, Consts, Op, Scalar, Target, Type, Value, ValueDef};
use naga::{Expression, Literal};

use super::function::FunctionExporter;
use super::{Exporter, Expr};
use crate::enums;
use crate::error::{Result, unsupported};

/// A constant is spelled in full, however often its parts repeat.
const MAX_SPELLED_SIZE: u32 = 1 << 24;

pub(super) fn literal(scalar: Scalar, bits: u64) -> Result<Literal> {
    Ok(match scalar {
        Scalar::Bool => Literal::Bool(bits != 0),
        Scalar::I16 => Literal::I16(bits as i16),
        Scalar::I32 => Literal::I32(bits as i32),
        Scalar::I64 => Literal::I64(bits as i64),
        Scalar::U16 => Literal::U16(bits as u16),
        Scalar::U32 => Literal::U32(bits as u32),
        Scalar::U64 => Literal::U64(bits),
        Scalar::F16 => Literal::F16(f16::from_bits(bits as u16)),
        Scalar::F32 => Literal::F32(f32::from_bits(bits as u32)),
        Scalar::F64 => Literal::F64(f64::from_bits(bits)),
        _ => return Err(unsupported(format_args!("in a shader, {scalar}"))),
    })
}

/// Whether a constant holds no NaN and no infinity.
pub(super) fn is_finite(consts: &Consts, constant: Const) -> bool {
    match &consts[constant] {
        ConstData::Composite(parts) => parts.iter().all(|&part| is_finite(consts, part)),
        _ => consts.as_scalar(constant).is_none_or(|(scalar, bits)| {
            !scalar.is_float() || scalar.float_value(bits).is_finite()
        }),
    }
}

/// How much of an expression a compiler downstream can work out before the shader runs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Known {
    /// All of it, from constants.
    Constant,
    /// All of it, once the overrides are set.
    Overridden,
    #[default]
    AtRunTime,
}

impl Exporter<'_> {
    pub(super) fn is_finite(&self, constant: Const) -> bool {
        self.tables[constant].is_some() || is_finite(&self.module.consts, constant)
    }

    /// A scalar, a zero or an unspecified value.
    fn leaf(&mut self, constant: Const) -> Result<Expression> {
        let ty = self.module.consts.ty(constant);
        let bits = self.module.consts.as_scalar(constant).map_or(0, |(_, bits)| bits);
        Ok(match ty.as_scalar() {
            Some(scalar) => Expression::Literal(literal(scalar, bits)?),
            None => Expression::ZeroValue(self.ty(ty)?),
        })
    }

    /// A finite constant among the module's expressions.
    pub(super) fn global_constant(&mut self, constant: Const) -> Result<Expr> {
        let consts = &self.module.consts;
        let expression = match &consts[constant] {
            ConstData::Composite(_)
                if self.module.types.size(consts.ty(constant)) > MAX_SPELLED_SIZE =>
            {
                return Err(unsupported(format_args!(
                    "a constant of more than {MAX_SPELLED_SIZE} bytes"
                )));
            }
            ConstData::Composite(parts) => Expression::Compose {
                ty: self.ty(consts.ty(constant))?,
                components: parts
                    .iter()
                    .map(|&part| self.global_constant(part))
                    .collect::<Result<_>>()?,
            },
            _ => self.leaf(constant)?,
        };
        Ok(self.out.global_expressions.append(expression, naga::Span::UNDEFINED))
    }

    fn table(&mut self, constant: Const) -> Result<Expression> {
        if let Some(declared) = self.tables[constant] {
            return Ok(Expression::Constant(declared));
        }
        let ty = self.module.consts.ty(constant);
        let kind = if self.module.types.as_array(ty).is_some() { "table" } else { "constant" };
        let name = self.module.consts.name(constant).map_or(kind, |name| name);
        let (ty, init) = (self.ty(ty)?, self.global_constant(constant)?);
        let declared = naga::Constant { name: Some(name.to_owned()), ty, init };
        let declared = self.out.constants.append(declared, naga::Span::UNDEFINED);
        self.tables[constant] = Some(declared);
        Ok(Expression::Constant(declared))
    }
}

impl FunctionExporter<'_, '_> {
    /// A constant at the cursor.
    pub fn constant(&mut self, constant: Const) -> Result<Expr> {
        let consts = &self.module.consts;
        let ty = consts.ty(constant);
        let is_finite = self.parent.is_finite(constant);
        // naga's GLSL writer panics on a splat that is a texture offset.
        let may_splat = self.parent.target != Target::Naga;
        let is_declared = is_finite
            && !self.at_module_scope
            && (ty.shape().is_none() || consts.name(constant).is_some());
        let expression = match (&consts[constant], ty.shape()) {
            (ConstData::Composite(_), _) if is_declared => self.parent.table(constant)?,
            (&ConstData::Scalar(bits), Some((scalar, _))) if !is_finite => {
                return self.non_finite(scalar, bits);
            }
            (ConstData::Composite(parts), Some((_, lanes)))
                if may_splat && parts.iter().all(|&p| p == parts[0]) =>
            {
                let lane = self.constant(parts[0])?;
                return Ok(self.splat(lane, lanes));
            }
            (ConstData::Composite(parts), _) => Expression::Compose {
                ty: self.parent.ty(ty)?,
                components: parts.iter().map(|&part| self.constant(part)).collect::<Result<_>>()?,
            },
            _ => self.parent.leaf(constant)?,
        };
        Ok(self.add(expression))
    }

    /// A scalar from its bits, in each lane of `ty`.
    pub fn lanes_of(&mut self, ty: Type, bits: u64) -> Result<Expr> {
        let (scalar, lanes) = self.shape(ty)?;
        let lane = self.add(Expression::Literal(literal(scalar, bits & scalar.mask())?));
        Ok(self.splat(lane, lanes))
    }

    pub fn splat(&mut self, value: Expr, lanes: u32) -> Expr {
        enums::vector_size(lanes).map_or(value, |size| self.add(Expression::Splat { size, value }))
    }

    fn non_finite(&mut self, scalar: Scalar, bits: u64) -> Result<Expr> {
        if scalar == Scalar::F16 {
            let wide = f16::from_bits(bits as u16).to_f32().to_bits();
            let expr = self.non_finite(Scalar::F32, wide.into())?;
            return Ok(self.add(Expression::As { expr, target: naga::Scalar::F16 }));
        }
        let int = if scalar == Scalar::F32 { Type::U32 } else { Type::U64 };
        let pattern = self.lanes_of(int, bits)?;
        let (expr, ty) = (self.hide(pattern, int)?, self.parent.ty(Type::scalar(scalar))?);
        Ok(self.add(Expression::Bitcast { expr, ty }))
    }

    /// The same value, as one that is only known at run time.
    pub fn hide(&mut self, value: Expr, ty: Type) -> Result<Expr> {
        if self.at_module_scope {
            return Ok(value);
        }
        let pointer = self.local(Some("runtime"), ty, None)?;
        self.statement(naga::Statement::Store { pointer, value });
        Ok(self.add(Expression::Load { pointer }))
    }

    pub fn known(&self, value: Value) -> Known {
        let value = self.copies.resolve(value);
        match self.source.def(value) {
            ValueDef::Const(_) => Known::Constant,
            ValueDef::Override(_) => Known::Overridden,
            _ => self.facts[value].known,
        }
    }

    /// Whether a compiler downstream may find a lane of this integer that is `bad`.
    pub fn may_expose(&self, value: Value, bad: &impl Fn(i128) -> bool) -> bool {
        let value = self.copies.resolve(value);
        if let Some((scalar, mut lanes)) = constant_lanes(self.module, self.source, value) {
            return lanes.any(|bits| bad(scalar.int_value(bits)));
        }
        let built =
            self.source.def_inst(value).filter(|&inst| self.source.op(inst) == Op::Construct);
        match built.map(|inst| self.source.args(inst)) {
            Some(parts) if parts.len() > 1 => parts.iter().any(|&part| self.may_expose(part, bad)),
            _ => self.known(value) != Known::AtRunTime,
        }
    }
}
