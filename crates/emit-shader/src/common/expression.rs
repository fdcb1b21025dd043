//! Writes an expression from the texts of its operands.

use ir_core::{ConstData, Func, Global, Init, Op, OrInternal, Scalar, Type, TypeData};
use ir_source::text::{Form, Text};
use ir_source::tree::{Expr, Kind};

use super::constants::bare;
use super::{Language, Writer, is_early};
use crate::Result;

pub const LANES: [&str; 4] = ["x", "y", "z", "w"];

/// Each tuple of resources that reaches a function makes a copy of it.
const MAX_INSTANCES: usize = 1 << 14;

/// The text of a value, and its type.
#[derive(Clone)]
pub struct Operand {
    pub text: Text,
    pub ty: Type,
}

impl Operand {
    pub fn new(text: Text, ty: Type) -> Self {
        Self { text, ty }
    }
}

pub fn call(function: &str, arguments: &[Text]) -> Text {
    Text::call(function, arguments.iter())
}

/// Whether evaluating it where it was not asked for, or not at all, can do no harm.
pub(super) fn is_plain(expr: &Expr) -> bool {
    let is_own_plain = match expr.kind {
        Kind::Apply(op) => op.effects().is_pure() && !op.is_call(),
        kind => kind != Kind::Index,
    };
    is_own_plain && expr.operands.iter().all(is_plain)
}

/// Whether it may be skipped where its value is not needed.
pub fn may_be_skipped(expr: &Expr) -> bool {
    let is_own_pure =
        !matches!(expr.kind, Kind::Apply(op) if !op.effects().is_pure() || op.is_call());
    is_own_pure && expr.operands.iter().all(may_be_skipped)
}

impl<L: Language> Writer<'_, L> {
    pub fn operand(&mut self, expr: &Expr) -> Result<Operand> {
        Ok(Operand::new(self.expression(expr)?, expr.ty))
    }

    pub fn operands(&mut self, exprs: &[Expr]) -> Result<Vec<Operand>> {
        exprs.iter().map(|expr| self.operand(expr)).collect()
    }

    pub fn texts(&mut self, exprs: &[Expr]) -> Result<Vec<Text>> {
        exprs.iter().map(|expr| self.expression(expr)).collect()
    }

    pub fn code(&mut self, expr: &Expr) -> Result<String> {
        Ok(bare(self.expression(expr)?).code)
    }

    pub fn expression(&mut self, expr: &Expr) -> Result<Text> {
        let outer = self.span;
        self.span = expr.span.or(outer);
        let written = match L::expression(self, expr)? {
            Some(own) => own,
            None => self.common_expression(expr)?,
        };
        self.span = outer;
        Ok(written)
    }

    fn common_expression(&mut self, expr: &Expr) -> Result<Text> {
        let (ty, operands) = (expr.ty, &expr.operands[..]);
        Ok(match expr.kind {
            Kind::Const(constant) => self.constant(constant)?,
            Kind::One => self.number(ty, 1)?,
            Kind::Global(global) => Text::leaf(&self.globals[global]),
            Kind::Override(which) => {
                match (&self.overrides[which], self.module.overrides[which].init) {
                    (Some(name), _) => Text::leaf(name),
                    (None, Some(Init::Const(default))) => self.constant(default)?,
                    (None, Some(_)) => {
                        return Err(self.unsayable("an override whose default is computed"));
                    }
                    (None, None) => return Err(self.module.overrides[which].missing_value()),
                }
            }
            Kind::Local(local) | Kind::Deref(local) => match self.resources[local] {
                Some(global) => self.expression(&Expr::leaf(Kind::Global(global), ty))?,
                None => self.locals[local]
                    .clone()
                    .or_internal("a name is used before it is declared")?,
            },
            Kind::AddressOf => self.expression(&operands[0])?,
            Kind::Part(index) => {
                let whole = self.operand(&operands[0])?;
                self.part(whole, index as usize)?
            }
            Kind::Index => {
                let (base, index) = (self.expression(&operands[0])?, self.index(&operands[1])?);
                base.followed_by(&format!("[{}]", index.code))
            }
            Kind::Result(op, index) => {
                let whole = self.operand(&operands[0])?;
                self.split_float(op, index, ty, whole)?
            }
            Kind::ShortCircuit(op) => self.short_circuit(op, &operands[0], &operands[1])?,
            Kind::Apply(Op::Call(callee)) => self.call(callee, operands)?,
            Kind::Apply(Op::Keep) => Text::leaf(""),
            Kind::Apply(Op::Discard) => Text::leaf("discard"),
            Kind::Apply(Op::Load) => {
                let value = self.operand(&operands[0].operands[0])?;
                self.temporary(value)?.text
            }
            Kind::Apply(Op::WorkgroupUniformLoad) => {
                self.wait_for_workgroup();
                let value = Operand::new(self.expression(&operands[0])?, ty);
                let value = self.temporary(value)?;
                self.wait_for_workgroup();
                value.text
            }
            Kind::Apply(op) if super::rays::is_ray_operation(op) => self.ray(op, ty, operands)?,
            Kind::Apply(op) => self.arithmetic(op, ty, operands)?,
        })
    }

    pub fn part(&self, whole: Operand, index: usize) -> Result<Text> {
        Ok(whole.text.followed_by(&match self.module.types[whole.ty] {
            TypeData::Struct(_) => format!(".{}", self.member_name(whole.ty, index)?),
            TypeData::Vector(..) => format!(".{}", LANES[index]),
            _ => self.subscript(whole.ty, index),
        }))
    }

    /// An index of 32 bits that is no constant in bounds. A compiler would refuse one that it can see.
    pub fn index(&mut self, index: &Expr) -> Result<Text> {
        let operand = self.operand(index)?;
        let word = self.word_sized(operand)?;
        if is_early(index) {
            self.helper("runtime", word.ty, &[word], "return a;")
        } else {
            Ok(word.text)
        }
    }

    /// An integer as `int` or `uint`, by its own sign.
    pub fn word_sized(&mut self, operand: Operand) -> Result<Operand> {
        let is_signed = self.shape(operand.ty)?.0.is_signed();
        self.as_scalars(operand, if is_signed { Scalar::I32 } else { Scalar::U32 })
    }

    /// The same lanes, converted without a guard.
    pub fn as_scalars(&mut self, operand: Operand, scalar: Scalar) -> Result<Operand> {
        let ty = self.lanes_of(scalar, operand.ty)?;
        Ok(Operand::new(self.cast(operand, ty)?, ty))
    }

    /// An expression with its lanes converted. A constant integer is spelled anew.
    pub fn converted(&mut self, expr: &Expr, scalar: Scalar) -> Result<Operand> {
        let ty = self.lanes_of(scalar, expr.ty)?;
        let old = self.shape(expr.ty)?.0;
        if let Some(lanes) = self.constant_lanes(expr).filter(|_| old.is_int() && old != scalar) {
            let convert = |bits| match scalar.is_float() {
                true => scalar.float_bits(old.int_value(bits) as f64),
                false => old.int_value(bits) as u64 & scalar.mask(),
            };
            return Ok(Operand::new(
                self.of_lanes(ty, lanes.into_iter().map(convert).collect())?,
                ty,
            ));
        }
        let operand = self.operand(expr)?;
        self.as_scalars(operand, scalar)
    }

    /// A constant with these bits in its lanes.
    pub fn of_lanes(&mut self, ty: Type, mut lanes: Vec<u64>) -> Result<Text> {
        let scalar = self.shape(ty)?.0;
        if lanes.iter().all(|&it| it == lanes[0]) {
            return self.splat_of_bits(ty, lanes.swap_remove(0));
        }
        let lanes =
            lanes.into_iter().map(|bits| self.literal(scalar, bits)).collect::<Result<_>>()?;
        self.construct(ty, lanes)
    }

    pub fn cast(&mut self, operand: Operand, to: Type) -> Result<Text> {
        if operand.ty == to {
            return Ok(operand.text);
        }
        Ok(call(&self.type_name(to)?, &[operand.text]))
    }

    /// The bits of each lane of a constant scalar or vector.
    pub fn constant_lanes(&self, expr: &Expr) -> Option<Vec<u64>> {
        let (consts, count) = (&self.module.consts, expr.ty.shape()?.1 as usize);
        let constant = match expr.kind {
            Kind::Const(constant) => constant,
            Kind::One => return Some(vec![1; count]),
            Kind::Override(which) if self.overrides[which].is_none() => {
                let Init::Const(default) = self.module.overrides[which].init? else { return None };
                default
            }
            Kind::Apply(Op::Construct) => {
                let parts = expr.operands.iter().map(|part| self.constant_lanes(part));
                let lanes = parts.collect::<Option<Vec<_>>>()?.concat();
                return Some(if lanes.len() == 1 { lanes.repeat(count) } else { lanes });
            }
            _ => return None,
        };
        match &consts[constant] {
            ConstData::Scalar(bits) => Some(vec![*bits]),
            ConstData::Composite(parts) => Some(
                parts.iter().map(|&part| consts.as_scalar(part).map_or(0, |it| it.1)).collect(),
            ),
            _ => Some(vec![0; count]),
        }
    }

    /// Adds a statement before the one that is being written.
    pub fn run_first(&mut self, statement: String) {
        self.prelude.push(statement);
    }

    /// Declares a variable before the statement that is being written, with no value.
    pub fn variable(&mut self, ty: Type) -> Result<String> {
        let name = self.declare(None, "t");
        let declarator = self.declarator(ty, &name)?;
        self.run_first(format!("{declarator};"));
        Ok(name)
    }

    /// Evaluates a value before the statement that is being written.
    pub fn temporary(&mut self, value: Operand) -> Result<Operand> {
        let name = self.declare(None, "t");
        let declarator = self.declarator(value.ty, &name)?;
        self.run_first(format!("{declarator} = {};", value.text.code));
        Ok(Operand::new(Text::leaf(name), value.ty))
    }

    /// The same value, as something that may be written several times.
    pub fn repeatable(&mut self, value: Operand) -> Result<Operand> {
        let is_simple = value.text.form == Form::Primary && !value.text.code.contains(['(', '[']);
        if is_simple { Ok(value) } else { self.temporary(value) }
    }

    pub fn wait_for_workgroup(&mut self) {
        self.prelude.extend(L::workgroup_barrier().iter().map(|name| format!("{name}();")));
    }

    /// The text of an expression, and the statements that must run before it.
    pub(super) fn apart<T>(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(Vec<String>, T)> {
        let outer = std::mem::take(&mut self.prelude);
        let written = write(self)?;
        Ok((std::mem::replace(&mut self.prelude, outer), written))
    }

    fn short_circuit(&mut self, op: Op, left: &Expr, right: &Expr) -> Result<Text> {
        let left = self.operand(left)?;
        let (first, value) = self.apart(|w| w.expression(right))?;
        if first.is_empty() && (!L::IS_HLSL || is_plain(right)) {
            return Ok(Text::binary(&left.text, if op == Op::And { "&&" } else { "||" }, &value));
        }
        let result = self.temporary(left)?.text;
        self.run_first(format!("if ({}{}) {{", if op == Op::And { "" } else { "!" }, result.code));
        self.prelude.extend(first.into_iter().map(|line| format!("    {line}")));
        self.prelude.extend([format!("    {} = {};", result.code, value.code), "}".into()]);
        Ok(result)
    }

    /// The global that a place or a handle is all of, or a part of.
    pub fn root(&self, expr: &Expr) -> Option<Global> {
        match expr.kind {
            Kind::Global(global) => Some(global),
            Kind::Local(local) => self.resources[local],
            Kind::Part(_) | Kind::Index | Kind::AddressOf => self.root(&expr.operands[0]),
            _ => None,
        }
    }

    fn call(&mut self, callee: Func, operands: &[Expr]) -> Result<Text> {
        let (mut resources, mut arguments) = (Vec::new(), Vec::new());
        for operand in operands {
            if !L::is_specialized_for(self, operand.ty) {
                arguments.push(bare(self.expression(operand)?));
                continue;
            }
            let whole = self.root(operand).filter(|_| operand.operands.is_empty());
            let what = "such an element of a binding array as an argument";
            resources.push(whole.ok_or_else(|| self.unsayable(what))?);
        }
        if resources.is_empty() {
            return Ok(call(&self.funcs[callee], &arguments));
        }
        let key = (callee, resources);
        if !self.instances.contains_key(&key) {
            if self.instances.len() == MAX_INSTANCES {
                let what = format!("functions with more than {MAX_INSTANCES} sets of resources");
                return Err(self.unsayable(what));
            }
            let own = self.funcs[callee].clone();
            let name = match self.helper_names.insert(own.clone()) {
                true => own,
                false => format!("rg_{}_{}", self.instances.len(), own.trim_start_matches('_')),
            };
            self.instances.insert(key.clone(), name);
            self.unwritten.push(key.clone());
        }
        Ok(call(&self.instances[&key], &arguments))
    }
}
