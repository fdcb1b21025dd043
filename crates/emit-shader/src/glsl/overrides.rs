//! For Vulkan, overrides as specialization constants.
//!
//! One that is computed from others follows them: as a constant expression where GLSL has one,
//! and otherwise as a call wherever it is used.

use std::collections::{BTreeMap, BTreeSet};

use ir_core::{
    ArrayLen, Dimension, EntitySet, Func, Init, Module, Op, OrInternal, Override, Type, TypeData,
    ValueDef,
};
use ir_reflect::specialization_ids;
use ir_source::text::{Text, operator};
use ir_source::tree::{Expr, Kind, Stmt};

use super::GlslWriter;
use crate::Result;
use crate::common::LANES;

/// The name and the id of each override that the host can set.
type Settable = BTreeMap<Override, (Option<String>, Option<u32>)>;

/// The computed overrides that no constant expression gives.
fn called(module: &Module) -> EntitySet<Override> {
    let mut called = EntitySet::new();
    for (which, data) in module.overrides.iter() {
        let Some(Init::Computed(func)) = data.init else { continue };
        let function = &module.funcs[func];
        let is_constant = function.all_insts().all(|inst| {
            let (op, args) = (function.op(inst), function.args(inst));
            let is_plain = |&value: &_| {
                function.ty(value).as_scalar().is_some_and(|it| !it.is_float() && it.size() <= 4)
                    && !matches!(function.def(value), ValueDef::Override(it) if called.contains(it))
            };
            use Op::{Bitcast, Convert, Max, Min, Neg, Not, Return, Select};
            (operator(op).is_some()
                || matches!(op, Neg | Not | Select | Min | Max | Convert | Bitcast | Return))
                && args.iter().chain(function.results(inst)).all(is_plain)
        });
        if !is_constant {
            called.insert(which);
        }
    }
    called
}

/// The overrides that must be made plain constants (no name, no id, a constant value) before
/// [`vulkan_glsl`](crate::vulkan_glsl), with those that they are computed from, in order.
///
/// GLSL cannot compute a default or the size of a workgroup, nor a length with more than the
/// operators of integers.
pub fn unspecializable(module: &Module) -> Vec<Override> {
    let (called, mut fixed) = (called(module), EntitySet::new());
    let lengths = module.types.iter().filter_map(|ty| match module.types[ty] {
        TypeData::BindingArray(_, ArrayLen::Override(length)) => Some(length),
        _ => module.types.override_length(ty),
    });
    fixed.extend(lengths.filter(|&length| called.contains(length)));
    let entries = module.funcs.values().filter_map(|function| function.entry.as_ref());
    let sizes: Vec<Dimension> = entries.flat_map(|entry| entry.workgroup_size).collect();
    for (which, data) in module.overrides.iter().rev() {
        let Some(Init::Computed(func)) = data.init else { continue };
        if data.id.is_some() || fixed.contains(which) || sizes.contains(&Dimension::Override(which))
        {
            let function = &module.funcs[func];
            fixed.insert(which);
            for &arg in function.all_insts().flat_map(|inst| function.args(inst)) {
                if let ValueDef::Override(operand) = function.def(arg) {
                    fixed.insert(operand);
                }
            }
        }
    }
    fixed.iter().collect()
}

pub fn called_initializers(module: &Module) -> Vec<Func> {
    let inits = called(module).iter().map(|which| module.overrides[which].init).collect::<Vec<_>>();
    inits
        .into_iter()
        .filter_map(|it| if let Some(Init::Computed(func)) = it { Some(func) } else { None })
        .collect()
}

impl GlslWriter<'_> {
    /// Also declares the size of the workgroup, which may be made of them.
    pub(super) fn declare_overrides(&mut self) -> Result<(String, Settable)> {
        let (module, mut settable, mut taken) = (self.module, Settable::new(), BTreeSet::new());
        let (ids, called, sizes) =
            (specialization_ids(module), called(module), self.language.entry.workgroup_size);
        let mut text = self.local_size(&|which| ids[which])?;
        for (which, data) in
            module.overrides.iter().filter(|_| self.is_vulkan()).collect::<Vec<_>>()
        {
            self.span = data.span;
            if let (Some(Init::Computed(_)), Some(id)) = (data.init, data.id) {
                return Err(self.unsayable(format_args!("a computed default for the id {id}")));
            }
            if let (Some(Init::Computed(func)), true) = (data.init, called.contains(which)) {
                self.overrides[which] = Some(format!("{}()", self.funcs[func]));
                continue;
            }
            let (name, ty) =
                (self.declare(data.name.as_deref(), "constant"), self.type_name(data.ty)?);
            let axis = sizes.iter().position(|&size| size == Dimension::Override(which));
            let value = match (data.init, axis.filter(|_| ids[which].is_some())) {
                (_, Some(axis)) => format!("{ty}(gl_WorkGroupSize.{})", LANES[axis]),
                (Some(Init::Computed(func)), _) => self.constant_expression(func, &mut text)?,
                (Some(Init::Const(default)), _) if !self.is_spellable(default) => {
                    return Err(self.unsayable("an override whose default is NaN or infinite"));
                }
                (Some(Init::Const(default)), _) => self.constant(default)?.code,
                // The host must set it. Until then an array still needs a length.
                (None, _) => {
                    let is_length = module
                        .types
                        .iter()
                        .any(|ty| module.types.override_length(ty) == Some(which));
                    self.number(data.ty, is_length.into())?.code
                }
            };
            if let Some(id) = ids[which] {
                settable.insert(which, (None, Some(id)));
                if axis.is_none() && !taken.insert(id) {
                    return Err(self.unsayable("two overrides with one id"));
                }
                text.extend(axis.is_none().then(|| format!("layout(constant_id = {id}) ")));
            }
            text += &format!("const {ty} {name} = {value};\n");
            self.overrides[which] = Some(name);
        }
        Ok((text, settable))
    }

    fn local_size(&mut self, id_of: &dyn Fn(Override) -> Option<u32>) -> Result<String> {
        if self.language.entry.stage != ir_core::Stage::Compute {
            return Ok(String::new());
        }
        let mut parts = Vec::new();
        for (size, axis) in self.language.entry.workgroup_size.into_iter().zip(LANES) {
            let size = match size {
                Dimension::Fixed(size) => size,
                Dimension::Override(which) => {
                    let id = id_of(which).filter(|_| self.is_vulkan());
                    parts.extend(id.map(|id| format!("local_size_{axis}_id = {id}")));
                    if id.is_some() && self.module.overrides[which].init.is_none() {
                        1
                    } else {
                        self.size_from(which)?
                    }
                }
            };
            parts.push(format!("local_size_{axis} = {size}"));
        }
        Ok(format!("layout({}) in;\n", parts.join(", ")))
    }

    /// The result of an initializer. Each step is a constant of its own, added to `text`.
    fn constant_expression(&mut self, func: Func, text: &mut String) -> Result<String> {
        for statement in ir_source::build(self.module, func, self.style())?.block {
            match statement {
                Stmt::Let(local, value) => {
                    let (step, name) = (self.constant_step(&value)?, self.declare(None, "part"));
                    *text += &format!("const {} = {step};\n", self.declarator(value.ty, &name)?);
                    self.bind(local, Text::leaf(name));
                }
                Stmt::Return(Some(value)) => return self.code(&value),
                _ => break,
            }
        }
        None.or_internal("an initializer is no expression")
    }

    /// No function may be called here, and glslang makes a branch of `&&` and `||`.
    fn constant_step(&mut self, value: &Expr) -> Result<String> {
        let op = match value.kind {
            Kind::Apply(op @ (Op::And | Op::Or)) if value.ty == Type::BOOL => op,
            Kind::Apply(op @ (Op::Div | Op::Rem | Op::Min | Op::Max)) => op,
            _ => return self.code(value),
        };
        let (a, b) = (self.code(&value.operands[0])?, self.code(&value.operands[1])?);
        Ok(match op {
            Op::And => format!("{a} ? {b} : false"),
            Op::Or => format!("{a} ? true : {b}"),
            Op::Min => format!("{b} < {a} ? {b} : {a}"),
            Op::Max => format!("{a} < {b} ? {b} : {a}"),
            Op::Div => format!("{a} / {}", self.guarded_divisor(&a, &b, value.ty)?),
            _ => format!("{a} - {a} / {0} * {0}", self.guarded_divisor(&a, &b, value.ty)?),
        })
    }

    fn guarded_divisor(&mut self, a: &str, b: &str, ty: Type) -> Result<String> {
        let (scalar, _) = self.shape(ty)?;
        let (zero, one) = (self.number(ty, 0)?.code, self.number(ty, 1)?.code);
        let mut divisor = b.to_owned();
        if scalar.is_signed() {
            let lowest = self.literal(scalar, 1 << (scalar.bits() - 1))?.code;
            divisor = format!("{b} != -{one} ? {b} : {a} == {lowest} ? {one} : {b}");
        }
        Ok(format!("({b} == {zero} ? {one} : {divisor})"))
    }
}
