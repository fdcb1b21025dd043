//! Constants, overrides and variables at module scope, and the expressions that run before a shader.

use ir_core::{
    Binding, Dimension, Function, GlobalData, Init, Op, OverrideData, Space, Span, Type,
};

use super::directives::{allow_only, find};
use super::emit::{Cursor, placed};
use super::operand::Operand;
use super::predeclared::Meaning;
use super::{Item, Lowerer, Phase};
use crate::constant::Constant;
use crate::fault::{Result, invalid};
use crate::syntax::ast::{Attribute, AttributeKind as A, Expr, ExprKind, Variable, VariableKind};
use crate::ty::Ty;

/// The value of an override-expression.
enum Early {
    Const(Constant),
    Computed(ir_core::Func),
}

impl Lowerer<'_> {
    pub fn module_variable(&mut self, variable: &Variable<'_>, span: Span) -> Result<Item> {
        match variable.kind {
            VariableKind::Var => self.global(variable, span),
            VariableKind::Override => self.override_item(variable, span),
            VariableKind::Const | VariableKind::Let => {
                allow_only(variable.attributes, &[], "a `const`")?;
                let operand = self.const_declaration(variable)?;
                if let Some(value) =
                    operand.as_const().filter(|_| operand.ty.ir.as_scalar().is_none())
                {
                    let name = self.name(variable.name.symbol);
                    self.pool.name(value, name);
                }
                Ok(Item::Const(operand))
            }
        }
    }

    pub fn const_declaration(&mut self, variable: &Variable<'_>) -> Result<Operand> {
        let ty = variable.ty.map(|ty| self.ty(ty)).transpose()?;
        let Some(init) = variable.init else {
            bail!(variable.name.span, "a `const` needs a value")
        };
        let operand = self.const_expression(init, "the value of a `const`")?;
        self.check_length(operand.ty.ir, variable.name.span)?;
        ty.map_or(Ok(operand), |ty| self.coerce(operand, ty))
    }

    pub fn assertion(&mut self, condition: &Expr<'_>) -> Result<()> {
        let operand = self.const_expression(condition, "an assertion")?;
        let holds = self.coerce(operand, Type::BOOL)?.as_const() != Some(Constant::ZERO);
        ensure!(holds, condition.span, "this assertion fails");
        Ok(())
    }

    fn in_phase<T>(&mut self, phase: Phase, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.phase, self.is_skipped);
        (self.phase, self.is_skipped) = (phase, false);
        let lowered = lower(self);
        (self.phase, self.is_skipped) = outer;
        lowered
    }

    /// The operand is a constant.
    pub fn const_expression(&mut self, expr: &Expr<'_>, what: &'static str) -> Result<Operand> {
        self.in_phase(Phase::Const(what), |this| this.value(expr))
    }

    /// The one argument of an attribute, which is a whole number.
    pub fn attribute_number(&mut self, attribute: &Attribute<'_>) -> Result<u32> {
        let (name, expr) = (attribute.kind.name(), &attribute.args[0]);
        let operand = self.const_expression(expr, "the argument of this attribute")?;
        let operand = self.concrete(operand)?;
        let Some(number) = operand.as_int() else {
            bail!(
                expr.span,
                "`@{name}` takes an `i32` or a `u32`, not `{}`",
                self.show(operand.ty)
            );
        };
        u32::try_from(number)
            .map_err(|_| invalid(expr.span, format!("`@{name}` cannot be {number}")))
    }

    /// Lowers an override-expression, into a function of its own unless it is a constant.
    fn early(
        &mut self,
        what: &'static str,
        lower: impl FnOnce(&mut Self) -> Result<Operand>,
    ) -> Result<(Ty, Early)> {
        let func = self.module.funcs.push(Function::new(""));
        let outer = (self.cursor, std::mem::take(&mut self.body.open_continuings));
        self.cursor = Cursor::new(func);
        let lowered = self.in_phase(Phase::Override(what), lower).and_then(|operand| {
            if let Some(value) = operand.as_const() {
                return Ok((operand.ty, Early::Const(value)));
            }
            let value = self.force(&operand)?;
            self.jump(Op::Return, &[value], operand.span);
            self.function().result = Some(operand.ty.ir);
            Ok((operand.ty, Early::Computed(func)))
        });
        (self.cursor, self.body.open_continuings) = outer;
        if matches!(lowered, Ok((_, Early::Const(_)))) {
            let mut funcs = Vec::from(std::mem::take(&mut self.module.funcs));
            funcs.truncate(func.as_u32() as usize);
            self.module.funcs = funcs.into();
        }
        lowered
    }

    /// The type of a variable or an override, and its first value.
    fn typed_init(
        &mut self,
        variable: &Variable<'_>,
        what: &'static str,
    ) -> Result<(Type, Option<Init>)> {
        let declared = variable.ty.map(|ty| self.store_type(ty)).transpose()?;
        let Some(init) = variable.init else {
            let ty = declared.ok_or_else(|| invalid(variable.name.span, "this needs a type"))?;
            return Ok((ty, None));
        };
        let (ty, early) = self.early(what, |this| this.initial_value(init, declared))?;
        let init = match early {
            Early::Computed(func) => Init::Computed(func),
            Early::Const(value) => Init::Const(
                self.pool.intern(&mut self.module, ty.ir, value).map_err(placed(init.span))?,
            ),
        };
        Ok((ty.ir, Some(init)))
    }

    pub fn initial_value(&mut self, init: &Expr<'_>, declared: Option<Type>) -> Result<Operand> {
        let operand = self.value(init)?;
        match declared {
            Some(ty) => self.coerce(operand, ty),
            None => self.concrete(operand),
        }
    }

    /// A positive integer that may depend on overrides, and its type.
    pub fn size(&mut self, expr: &Expr<'_>, what: &'static str) -> Result<(Dimension, Ty)> {
        let check = |this: &Self, ty: Ty| {
            ensure!(ty.is_int(), expr.span, "{what} must be an integer, not `{}`", this.show(ty));
            Ok(())
        };
        if let ExprKind::Name(symbol) = expr.kind
            && let Meaning::Declared(Item::Override(which)) = self.meaning(symbol, expr.span)?
        {
            let ty = self.module.overrides[which].ty.into();
            return check(self, ty).map(|()| (Dimension::Override(which), ty));
        }
        let (ty, early) = self.early(what, |this| this.value(expr))?;
        check(self, ty)?;
        let size = match early {
            Early::Const(value) => {
                let operand = self.concrete(Operand::constant(ty, value, expr.span))?;
                let number = operand.as_int().unwrap_or_default();
                ensure!(number > 0, expr.span, "{what} must be at least 1, not {number}");
                let too_large = |_| invalid(expr.span, format!("{what} cannot be {number}"));
                Dimension::Fixed(u32::try_from(number).map_err(too_large)?)
            }
            Early::Computed(func) => {
                let mut unnamed = OverrideData::new("", ty.ir);
                (unnamed.init, unnamed.span) = (Some(Init::Computed(func)), expr.span);
                Dimension::Override(self.module.overrides.push(unnamed))
            }
        };
        Ok((size, ty))
    }

    fn override_item(&mut self, variable: &Variable<'_>, span: Span) -> Result<Item> {
        allow_only(variable.attributes, &[A::Id], "an `override`")?;
        let (ty, init) = self.typed_init(variable, "the default of an `override`")?;
        let is_scalar = ty.as_scalar().is_some();
        ensure!(
            is_scalar,
            variable.name.span,
            "an `override` is a scalar, not `{}`",
            self.show(ty)
        );
        let mut data = OverrideData::new(self.unit.text(variable.name), ty);
        (data.init, data.span) = (init, span);
        if let Some(attribute) = find(variable.attributes, A::Id) {
            let id = self.attribute_number(attribute)?;
            ensure!(
                id <= u16::MAX.into(),
                attribute.span,
                "an id is at most {}, not {id}",
                u16::MAX
            );
            if let Some(first) = self.override_ids.insert(id, attribute.span) {
                return Err(invalid(attribute.span, format!("two overrides have the id {id}"))
                    .note(first, "the other is here"));
            }
            data.id = Some(id);
        }
        Ok(Item::Override(self.module.overrides.push(data)))
    }

    fn global(&mut self, variable: &Variable<'_>, span: Span) -> Result<Item> {
        let (name, at) = (self.unit.text(variable.name), variable.name.span);
        let (ty, init) = self.typed_init(variable, "the first value of a module-scope `var`")?;
        let (space, access) = match variable.template {
            [] if self.is_handle(ty) => (Space::Handle, Space::Handle.default_access()),
            [] => {
                return Err(invalid(at, format!("`{name}` needs an address space"))
                    .help("write it as in `var<private>`, `var<uniform>` or `var<storage>`"));
            }
            [space, access @ ..] => {
                ensure!(
                    access.len() < 2,
                    at,
                    "`var` takes an address space and an access mode, and no more"
                );
                let (space, access) = self.space_and_access(space, access.first())?;
                ensure!(
                    space != Space::Function,
                    at,
                    "a module-scope `var` cannot be in `function`"
                );
                self.check_store_type(ty, space, access, variable.ty.map_or(at, |ty| ty.span))?;
                (space, access)
            }
        };
        ensure!(
            init.is_none() || space == Space::Private,
            at,
            "a variable in `{space}` takes no first value"
        );
        let mut data = GlobalData::new(name, space, ty);
        (data.access, data.init, data.span) = (access, init, span);
        self.resource_attributes(variable, &mut data)?;
        Ok(Item::Global(self.module.globals.push(data)))
    }

    fn resource_attributes(
        &mut self,
        variable: &Variable<'_>,
        data: &mut GlobalData,
    ) -> Result<()> {
        let attributes = variable.attributes;
        let allowed: &[A] = match data.space {
            Space::Storage => &[A::Group, A::Binding, A::Coherent, A::Volatile],
            Space::Uniform | Space::Handle => &[A::Group, A::Binding],
            _ => return allow_only(attributes, &[], "a variable that is not a resource"),
        };
        allow_only(attributes, allowed, "this variable")?;
        let Some((group, binding)) = find(attributes, A::Group).zip(find(attributes, A::Binding))
        else {
            bail!(variable.name.span, "a resource needs `@group` and `@binding`");
        };
        let (group, binding) = (self.attribute_number(group)?, self.attribute_number(binding)?);
        data.binding = Some(Binding { group, binding });
        for (kind, flag) in [(A::Coherent, &mut data.coherent), (A::Volatile, &mut data.volatile)] {
            if let Some(attribute) = find(attributes, kind) {
                self.wgpu_only(attribute.span, format_args!("`@{}`", kind.name()))?;
                *flag = true;
            }
        }
        Ok(())
    }
}
