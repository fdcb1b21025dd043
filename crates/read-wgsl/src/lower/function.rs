//! Functions and entry points.

use ir_core::{
    Builtin, DepthTest, Dimension, EntryPoint, Function, Io, Op, Position, Scalar, Span, Stage,
    Type, Value,
};
use rustc_hash::FxHashSet;

use super::buffer::Window;
use super::directives::{Extension, allow_only, find, unknown};
use super::emit::{Cursor, OpenLoop};
use super::interface::{Direction, IoAttributes, Slots, Source};
use super::operand::{Operand, Step};
use super::{Item, Lowerer, Phase};
use crate::analysis::Behaviours;
use crate::analysis::FunctionFacts;
use crate::fault::{Result, invalid};
use crate::syntax::ast::{self, Attribute, AttributeKind as A, Declaration};

const IO_ATTRIBUTES: &[A] =
    &[A::Builtin, A::Location, A::Interpolate, A::Invariant, A::PerPrimitive];

/// The state of the function being lowered.
#[derive(Default)]
pub struct Body {
    /// `None` for one whose declaration has an error.
    pub locals: Vec<Option<Operand>>,
    pub steps: Vec<Step>,
    pub windows: Vec<Window>,
    pub loops: Vec<OpenLoop>,
    /// How many of the loops have a `continuing` set.
    pub open_continuings: u32,
    /// Resources that are named in a way that makes no instruction, as in `_ = image;`.
    pub merely_named: Vec<Value>,
    pub facts: FunctionFacts,
}

type Parameter = (Type, IoAttributes);

impl Lowerer<'_> {
    pub fn function_item(
        &mut self,
        source: &ast::Function<'_>,
        declaration: &Declaration<'_>,
    ) -> Result<Item> {
        let outer = self.filters;
        let item = self.signature_and_body(source, declaration);
        self.filters = outer;
        item
    }

    fn signature_and_body(
        &mut self,
        source: &ast::Function<'_>,
        declaration: &Declaration<'_>,
    ) -> Result<Item> {
        let at = declaration.name.map_or(declaration.span, |name| name.span);
        let mut function = Function::new("");
        function.name = declaration.name.map(|name| self.name(name.symbol));
        function.span = declaration.span;
        function.filters = self.apply_filters(source.attributes)?;
        function.entry = self.entry_point(source.attributes, at)?;
        let is_entry = function.entry.is_some();
        let params = source.params.iter().map(|it| self.parameter(it, is_entry));
        let params = params.collect::<Result<Vec<_>>>()?;
        let result =
            source.result.as_ref().map(|it| self.result(it.0, &it.1, is_entry)).transpose()?;
        function.result = result.map(|(ty, _)| ty);
        function.result_io = result.and_then(|(_, io)| io.io());
        let must_use = find(source.attributes, A::MustUse);
        if let Some(attribute) = must_use {
            ensure!(
                result.is_some(),
                attribute.span,
                "`@must_use` needs a function that returns a value"
            );
        }
        let inputs = match &mut function.entry {
            Some(entry) => self.interface(entry, &params, result, at)?,
            None => Slots::new(),
        };

        function.reserve(source.token_count / 3);
        let func = self.module.funcs.push(function);
        self.cursor = Cursor::new(func);
        self.body.locals.resize(source.local_count as usize, None);
        let is_linear = |io: &IoAttributes| {
            io.builtin.is_some_and(|it| matches!(it.source, Source::LinearIndex(_)))
        };
        if inputs.iter().any(|(_, io)| is_linear(io)) {
            self.derive_inputs(source, &params, &inputs);
        } else {
            self.add_parameters(source, &params);
        }
        // Callers need only the signature, so an error in the body does not hide theirs.
        self.phase = Phase::Runtime;
        self.function_body(source, declaration.span).unwrap_or_else(|fault| self.report.add(fault));
        self.phase = Phase::Const("this");
        self.functions[func] = std::mem::take(&mut self.body.facts);
        self.body.locals.clear();
        self.body.steps.clear();
        self.body.windows.clear();
        self.body.merely_named.clear();
        Ok(Item::Function { func, must_use: must_use.is_some() })
    }

    fn function_body(&mut self, source: &ast::Function<'_>, span: Span) -> Result<()> {
        let behaviours = self.block(&source.body)?;
        let brace = span.range().map_or(span, |range| Span::new(range.end - 1, range.end));
        if let Some(ty) = self.function().result {
            let is_open = behaviours.has(Behaviours::NEXT);
            ensure!(
                !is_open,
                brace,
                "the function can reach its end without returning a `{}`",
                self.show(ty)
            );
            self.jump(Op::Unreachable, &[], brace);
        } else {
            self.jump(Op::Return, &[], brace);
        }
        self.keep_named_resources(span);
        Ok(())
    }

    /// A resource that no instruction uses is still in the interface.
    fn keep_named_resources(&mut self, span: Span) {
        if self.body.merely_named.is_empty() {
            return;
        }
        let function = &mut self.module.funcs[self.cursor.func];
        let mut unused: FxHashSet<Value> = self.body.merely_named.iter().copied().collect();
        for arg in function.all_insts().flat_map(|inst| function.args(inst)) {
            unused.remove(arg);
        }
        for &resource in self.body.merely_named.iter().rev().filter(|it| unused.remove(it)) {
            let keep = function.create_inst(Op::Keep, &[resource], &[], span);
            function.insert(keep, Position::Start(function.body()));
        }
    }

    fn parameter(&mut self, param: &ast::Field<'_>, is_entry: bool) -> Result<Parameter> {
        match is_entry {
            true => allow_only(param.attributes, IO_ATTRIBUTES, "a parameter")?,
            false => allow_only(
                param.attributes,
                &[],
                "a parameter of a function that is no entry point",
            )?,
        }
        let (ty, span) = (self.ty(&param.ty)?, param.ty.span);
        let types = &self.module.types;
        let fits =
            types.is_constructible(ty) || types.as_pointer(ty).is_some() || self.is_handle(ty);
        ensure!(fits, span, "a parameter cannot be a `{}`", self.show(ty));
        self.check_length(ty, span)?;
        Ok((ty, self.io_attributes(param.attributes, ty, param.name.span)?))
    }

    fn result(
        &mut self,
        attributes: &[Attribute<'_>],
        expr: &ast::Expr<'_>,
        is_entry: bool,
    ) -> Result<Parameter> {
        match is_entry {
            true => allow_only(attributes, IO_ATTRIBUTES, "a result")?,
            false => {
                allow_only(attributes, &[], "the result of a function that is no entry point")?
            }
        }
        let ty = self.ty(expr)?;
        ensure!(
            self.module.types.is_constructible(ty),
            expr.span,
            "a function cannot return a `{}`",
            self.show(ty)
        );
        Ok((ty, self.io_attributes(attributes, ty, expr.span)?))
    }

    fn entry_point(
        &mut self,
        attributes: &[Attribute<'_>],
        at: Span,
    ) -> Result<Option<EntryPoint>> {
        let stage =
            attributes.iter().find(|it| matches!(it.kind, A::Compute | A::Vertex | A::Fragment));
        let (stage, own, place): (_, &[A], _) = match stage.map(|attribute| attribute.kind) {
            Some(A::Compute) => (
                Stage::Compute,
                &[A::Compute, A::WorkgroupSize, A::SubgroupSize],
                "a compute shader",
            ),
            Some(A::Vertex) => (Stage::Vertex, &[A::Vertex], "a vertex shader"),
            Some(_) => (Stage::Fragment, &[A::Fragment, A::EarlyDepthTest], "a fragment shader"),
            None => {
                let place = "a function that is no entry point";
                return allow_only(attributes, &[A::Diagnostic, A::MustUse], place).map(|()| None);
            }
        };
        allow_only(attributes, &[own, &[A::Diagnostic, A::MustUse]].concat(), place)?;
        let mut entry = EntryPoint::new(stage);
        if stage == Stage::Compute {
            let size = find(attributes, A::WorkgroupSize);
            let size =
                size.ok_or_else(|| invalid(at, "a compute shader needs `@workgroup_size`"))?;
            entry.workgroup_size = self.workgroup_size(size)?;
        }
        if let Some(attribute) = find(attributes, A::SubgroupSize) {
            self.require(Extension::SubgroupSizeControl, attribute.span, "@subgroup_size")?;
            let size = self.size(&attribute.args[0], "the size of a subgroup")?.0;
            if let Dimension::Fixed(size) = size {
                ensure!(
                    size.is_power_of_two(),
                    attribute.span,
                    "the size of a subgroup is a power of two, and {size} is not"
                );
            }
            entry.subgroup_size = Some(size);
        }
        if let Some(attribute) = find(attributes, A::EarlyDepthTest) {
            self.wgpu_only(attribute.span, "`@early_depth_test`")?;
            let (word, names) = (attribute.words[0], DepthTest::ALL.iter().map(|it| it.name()));
            let name = self.unit.text(word);
            let test = DepthTest::from_name(name)
                .ok_or_else(|| unknown("a depth test", name, word.span, names))?;
            entry.early_depth_test = Some(test);
        }
        Ok(Some(entry))
    }

    fn workgroup_size(&mut self, attribute: &Attribute<'_>) -> Result<[Dimension; 3]> {
        let (mut sizes, mut concrete, mut total) = ([Dimension::Fixed(1); 3], None, 1u32);
        for (axis, expr) in attribute.args.iter().enumerate() {
            let (size, ty) = self.size(expr, "the size of a workgroup")?;
            let agrees = ty.is_abstract || concrete.replace(ty).is_none_or(|other| other == ty);
            ensure!(agrees, expr.span, "the sizes of a workgroup must have one type");
            if let Dimension::Fixed(count) = size {
                let too_large =
                    || invalid(expr.span, "a workgroup has fewer than 2^32 invocations");
                total = total.checked_mul(count).ok_or_else(too_large)?;
            }
            sizes[axis] = size;
        }
        Ok(sizes)
    }

    /// Checks the inputs and outputs, and gives the inputs.
    fn interface(
        &self,
        entry: &mut EntryPoint,
        params: &[Parameter],
        result: Option<Parameter>,
        at: Span,
    ) -> Result<Slots> {
        let (mut inputs, mut outputs) = (Slots::new(), Slots::new());
        params.iter().try_for_each(|&(ty, io)| self.add_slots(&mut inputs, ty, io))?;
        self.check_slots(&inputs, (entry.stage, Direction::Input))?;
        if let Some((ty, io)) = result {
            ensure!(entry.stage != Stage::Compute, io.span, "a compute shader returns nothing");
            self.add_slots(&mut outputs, ty, io)?;
        }
        self.check_slots(&outputs, (entry.stage, Direction::Output))?;
        let has_position = outputs.iter().any(|(_, io)| io.is_position());
        ensure!(
            has_position || entry.stage != Stage::Vertex,
            at,
            "a vertex shader must return `@builtin(position)`"
        );
        entry.early_depth_test =
            entry.early_depth_test.or(outputs.iter().find_map(|(_, io)| io.depth));
        Ok(inputs)
    }

    fn add_parameters(&mut self, source: &ast::Function<'_>, params: &[Parameter]) {
        for (index, (param, &(ty, io))) in source.params.iter().zip(params).enumerate() {
            let value = self.add_parameter(ty, io.io());
            self.name_value(value, param.name.symbol);
            self.body.locals[index] = Some(Operand::value(ty, value, param.name.span));
        }
    }

    fn add_parameter(&mut self, ty: Type, io: Option<Io>) -> Value {
        let function = self.function();
        let value = function.add_param(function.body(), ty);
        if io.is_some() {
            function.param_mut(value).io = io;
        }
        value
    }

    /// Gives a compute shader one parameter for each built-in value that it needs, and works out
    /// the parameters of the source from those.
    fn derive_inputs(&mut self, source: &ast::Function<'_>, params: &[Parameter], inputs: &Slots) {
        let mut values = Vec::new();
        for &(ty, io) in inputs {
            values.extend(io.builtin.map(|builtin| match builtin.source {
                Source::Builtin(builtin) => self.input(builtin, ty),
                Source::LinearIndex(id) => self.linear_index(id, io.span),
            }));
        }
        let mut values = values.into_iter();
        for (index, (param, &(ty, io))) in source.params.iter().zip(params).enumerate() {
            let members = self.module.types.as_struct(ty).map(|data| data.members.len());
            let parts: Vec<Value> = values.by_ref().take(members.unwrap_or(1)).collect();
            let value = if members.is_some() {
                self.op(Op::Construct, &parts, ty, io.span)
            } else {
                parts[0]
            };
            self.name_value(value, param.name.symbol);
            self.body.locals[index] = Some(Operand::value(ty, value, param.name.span));
        }
    }

    fn input(&mut self, builtin: Builtin, ty: Type) -> Value {
        let (function, io) = (self.function(), Some(Io::Builtin(builtin)));
        let known = function.params().iter().copied().find(|&param| function.param(param).io == io);
        known.unwrap_or_else(|| self.add_parameter(ty, io))
    }

    /// `id.x + width * (id.y + height * id.z)`
    fn linear_index(&mut self, builtin: Builtin, span: Span) -> Value {
        let triple = Type::vector(Scalar::U32, 3);
        let (id, groups) =
            (self.input(builtin, triple), self.input(Builtin::NumWorkgroups, triple));
        let sizes = self.function().entry.as_ref().map(|entry| entry.workgroup_size);
        let lane = |this: &mut Self, vector, axis| {
            let axis = this.u32(axis);
            this.op(Op::Access, &[vector, axis], Type::U32, span)
        };
        let mut index = lane(self, id, 2);
        for axis in [1, 0] {
            let mut extent = lane(self, groups, axis);
            if let Some(sizes) = sizes.filter(|_| builtin == Builtin::GlobalInvocationId) {
                let size = self.dimension_value(sizes[axis as usize], span);
                extent = self.op(Op::Mul, &[extent, size], Type::U32, span);
            }
            let before = self.op(Op::Mul, &[index, extent], Type::U32, span);
            let own = lane(self, id, axis);
            index = self.op(Op::Add, &[before, own], Type::U32, span);
        }
        self.body.facts.linear_indices.push(index);
        index
    }

    fn dimension_value(&mut self, size: Dimension, span: Span) -> Value {
        match size {
            Dimension::Fixed(count) => self.u32(count),
            Dimension::Override(which) => {
                let value = self.module.override_value(self.cursor.func, which);
                let is_unsigned = self.module.overrides[which].ty == Type::U32;
                if is_unsigned { value } else { self.op(Op::Convert, &[value], Type::U32, span) }
            }
        }
    }
}
