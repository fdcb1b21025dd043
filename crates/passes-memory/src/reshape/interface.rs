//! Shaders' inputs and outputs, which must keep their meaning while their types change inside.

use ir_builder::Builder;
use ir_core::{Diagnostic, Func, Inst, LayoutRules, Module, Op, OrInternal, Position, Type, Value};

use super::Reshape;

impl Reshape {
    /// The pipeline knows a shader's inputs by their members, so they keep a plain type, and
    /// take the new shape only inside.
    pub(super) fn restore_inputs(
        &self,
        module: &mut Module,
        func: Func,
        old_params: &[Type],
    ) -> Result<(), Diagnostic> {
        let body = module.funcs[func].body();
        let mut b = Builder::new(module, func, Position::Start(body));
        // Parameters keep their order by all being taken off the front and put on the end.
        for &old in old_params {
            let param = b.function().params()[0];
            let plain = if self.ty(old) == old {
                old
            } else {
                LayoutRules::Wgsl.apply(&mut b.module.types, old)?
            };
            let fresh = b.function_mut().add_param(body, plain);
            let reshaped = self.reshape_value(&mut b, fresh, old)?;
            let function = b.function_mut();
            *function.param_mut(fresh) = function.param(param);
            function.set_value_name(fresh, function.value_name(param).cloned());
            function.replace_value(param, reshaped);
            function.remove_param(body, 0);
        }
        Ok(())
    }

    pub(super) fn restore_output(
        &self,
        module: &mut Module,
        func: Func,
        old: Type,
    ) -> Result<(), Diagnostic> {
        if self.ty(old) == old {
            return Ok(());
        }
        let plain = LayoutRules::Wgsl.apply(&mut module.types, old)?;
        let function = &mut module.funcs[func];
        function.result = Some(plain);
        let returns: Vec<Inst> =
            function.all_insts().filter(|&inst| function.op(inst) == Op::Return).collect();
        returns.into_iter().try_for_each(|inst| {
            let mut b = Builder::before(module, func, inst);
            let value = b.function().args(inst)[0];
            b.function_mut().args_mut(inst)[0] = self.plain_value(&mut b, value, old, plain)?;
            Ok(())
        })
    }

    /// A value of `old`'s new type, from one that has `old`'s parts.
    fn reshape_value(
        &self,
        b: &mut Builder<'_>,
        plain: Value,
        old: Type,
    ) -> Result<Value, Diagnostic> {
        if b.ty(plain) == self.ty(old) {
            return Ok(plain);
        }
        let parts = each_part(b, old, |b, index, part| {
            let value = b.part(plain, index)?;
            self.reshape_value(b, value, part)
        })?;
        let parts = self.arrange_values(b, old, parts)?;
        b.typed(Op::Construct, &parts, self.ty(old))
    }

    /// The reverse of [`Self::reshape_value`].
    fn plain_value(
        &self,
        b: &mut Builder<'_>,
        value: Value,
        old: Type,
        plain: Type,
    ) -> Result<Value, Diagnostic> {
        if b.ty(value) == plain {
            return Ok(value);
        }
        let parts = each_part(b, plain, |b, index, plain_part| {
            let (number, old_part) = (b.u32(index), b.module.types.part(old, index));
            let path = self.path(b, old, &[number])?;
            let part = b.access(value, &path)?;
            self.plain_value(b, part, old_part.or_internal("a part")?, plain_part)
        })?;
        b.typed(Op::Construct, &parts, plain)
    }
}

fn each_part(
    b: &mut Builder<'_>,
    ty: Type,
    mut make: impl FnMut(&mut Builder<'_>, u32, Type) -> Result<Value, Diagnostic>,
) -> Result<Vec<Value>, Diagnostic> {
    let types = &b.module.types;
    let parts: Vec<Type> =
        (0..types.part_count(ty).unwrap_or(0)).filter_map(|i| types.part(ty, i)).collect();
    (0..).zip(parts).map(|(index, part)| make(b, index, part)).collect()
}
