//! Overrides as specialization constants.
//!
//! One with a constant default, or none, can be set by the host, under its id or else the lowest free one.
//! One that is computed from others follows them: as a constant expression where SPIR-V has the
//! operations, and otherwise as a call at the start of each function that uses it.

use ir_core::{
    ArrayLen, Diagnostic, Dimension, EntitySet, Func, Init, Module, Op, OrInternal, Override,
    OverrideData, Scalar, Type, TypeData, ValueDef,
};
use ir_reflect::specialization_ids;
use spirv::Decoration;

use crate::constants::{literal, shape};
use crate::function::FunctionWriter;
use crate::workgroups::Sizing;
use crate::writer::{Id, Section, Writer};

/// What an override became.
#[derive(Clone, Copy, Default)]
pub(crate) enum Overridden {
    Constant(Id),
    Called(Func),
    /// It is not declared yet.
    #[default]
    Unset,
}

/// The overrides that must be made plain constants (no name, no id, a constant value) before
/// [`emit`](crate::emit), with those that they are computed from, in order.
///
/// SPIR-V cannot have a default that is computed, a size computed with other than words, or a
/// workgroup size that is specialized for only some entry points, before version 1.6.
pub fn unspecializable(module: &Module) -> Vec<Override> {
    if module.overrides.is_empty() {
        return Vec::new();
    }
    let constant = constant_expressions(module);
    let mut fixed = EntitySet::new();
    fixed.extend(sizes(module).filter(|&which| !constant.contains(which)));
    if Sizing::of(module) == Sizing::Impossible {
        fixed.extend(workgroup_sizes(module));
    }
    for (which, data) in module.overrides.iter().rev() {
        if let Some(Init::Computed(func)) = data.init
            && (data.id.is_some() || fixed.contains(which))
        {
            fixed.extend(operands(module, func).chain([which]));
        }
    }
    fixed.iter().filter(|&which| !is_plain(&module.overrides[which])).collect()
}

/// Whether an override is only a constant.
pub(crate) fn is_plain(data: &OverrideData) -> bool {
    data.name.is_none() && data.id.is_none() && matches!(data.init, Some(Init::Const(_)))
}

fn operands(module: &Module, func: Func) -> impl Iterator<Item = Override> + '_ {
    let function = &module.funcs[func];
    let args = function.all_insts().flat_map(|inst| function.args(inst));
    args.filter_map(|&arg| {
        if let ValueDef::Override(which) = function.def(arg) { Some(which) } else { None }
    })
}

fn workgroup_sizes(module: &Module) -> impl Iterator<Item = Override> + '_ {
    let axes = module
        .funcs
        .values()
        .filter_map(|f| f.entry.as_ref())
        .flat_map(|entry| entry.workgroup_size);
    axes.filter_map(|axis| if let Dimension::Override(which) = axis { Some(which) } else { None })
}

fn sizes(module: &Module) -> impl Iterator<Item = Override> + '_ {
    let lengths = module.types.iter().filter_map(|ty| match module.types[ty] {
        TypeData::BindingArray(_, ArrayLen::Override(which)) => Some(which),
        _ => module.types.override_length(ty),
    });
    lengths.chain(workgroup_sizes(module))
}

/// The overrides that need no call.
fn constant_expressions(module: &Module) -> EntitySet<Override> {
    let mut constant = EntitySet::new();
    for (which, data) in module.overrides.iter() {
        let is_constant = match data.init {
            Some(Init::Computed(func)) => {
                has_only_constant_ops(module, func)
                    && operands(module, func).all(|o| constant.contains(o))
            }
            _ => true,
        };
        if is_constant {
            constant.insert(which);
        }
    }
    constant
}

fn has_only_constant_ops(module: &Module, func: Func) -> bool {
    use Op::*;
    let function = &module.funcs[func];
    function.all_insts().all(|inst| {
        let mut values = function.args(inst).iter().chain(function.results(inst));
        values.all(|&value| matches!(function.ty(value), Type::BOOL | Type::I32 | Type::U32))
            && matches!(
                function.op(inst),
                Add | Sub
                    | Mul
                    | Div
                    | Rem
                    | Neg
                    | Not
                    | And
                    | Or
                    | Xor
                    | Shl
                    | Shr
                    | Eq
                    | Ne
                    | Lt
                    | Le
                    | Gt
                    | Ge
                    | Select
                    | Min
                    | Max
                    | Clamp
                    | Convert
                    | Bitcast
                    | Return
            )
    })
}

impl Writer<'_> {
    pub fn declare_overrides(&mut self) -> Result<(), Diagnostic> {
        let module = self.module;
        if let Some(&which) = unspecializable(module).first() {
            let message = "SPIR-V cannot keep this override as a specialization constant";
            return Err(Diagnostic::error("needs-pass", message).at(module.overrides[which].span));
        }

        let constant = constant_expressions(module);
        let ids = specialization_ids(module);
        let mut are_sizes = EntitySet::new();
        are_sizes.extend(sizes(module));
        for (which, data) in module.overrides.iter() {
            self.span = data.span;
            self.overrides[which] = match data.init {
                // The host must set it, so any default will do. One is also a valid size.
                None => {
                    let id = ids[which].or_internal("an id for an override without a default")?;
                    let bits = are_sizes.contains(which).into();
                    Overridden::Constant(self.specialization_constant(which, bits, id))
                }
                Some(Init::Computed(func)) if !constant.contains(which) => Overridden::Called(func),
                Some(Init::Computed(func)) => {
                    Overridden::Constant(FunctionWriter::new(self, func).specialize())
                }
                Some(Init::Const(value)) => match ids[which] {
                    Some(id) => {
                        let bits = module.consts.as_scalar(value).map_or(0, |(_, bits)| bits);
                        Overridden::Constant(self.specialization_constant(which, bits, id))
                    }
                    None => Overridden::Constant(self.constant(value)),
                },
            };
        }
        Ok(())
    }

    fn specialization_constant(&mut self, which: Override, bits: u64, number: u32) -> Id {
        let data = &self.module.overrides[which];
        let (scalar, _) = shape(data.ty);
        let (op, operands) = match scalar {
            Scalar::Bool if bits == 0 => (spirv::Op::SpecConstantFalse, Default::default()),
            Scalar::Bool => (spirv::Op::SpecConstantTrue, Default::default()),
            _ => (spirv::Op::SpecConstant, literal(scalar, bits)),
        };
        let (ty, id) = (self.ty(data.ty), self.fresh());
        self.put(Section::Declarations, op, &[&[ty, id], &operands]);
        self.decorate(id, Decoration::SpecId, &[number]);
        self.name(&[id], data.name.as_ref());
        id
    }

    /// The constant for an override that is a length or a workgroup size.
    pub fn size_from(&mut self, which: Override) -> Id {
        let given = match self.module.overrides[which].init {
            Some(Init::Const(value)) => self.module.consts.as_int(value),
            _ => None,
        };
        match self.overrides[which] {
            _ if given.is_some_and(|size| size < 1) => {
                self.refuse("a size that an override makes less than 1")
            }
            Overridden::Constant(id) => id,
            _ => self.refuse("a size that is not a constant expression"),
        }
    }

    /// Whether a function appears in the output: an initializer does only if something calls it.
    pub fn written_functions(&self) -> impl Fn(Func) -> bool + use<> {
        let mut folded = EntitySet::new();
        for (which, data) in self.module.overrides.iter() {
            if let (Some(Init::Computed(func)), Overridden::Constant(_)) =
                (data.init, self.overrides[which])
            {
                folded.insert(func);
            }
        }
        move |func| !folded.contains(func)
    }
}
