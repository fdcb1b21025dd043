//! From a `naga::Module` to the IR.

mod control;
mod expression;
mod function;
mod intrinsic;
mod types;

use ir_builder::Builder;
use ir_core::{
    Binding, Const, DepthTest, Diagnostic, Dimension, EntryPoint, Filter, Func, Global, GlobalData,
    Init, Level, Module, Op, OrInternal, Override, OverrideData, Scalar, Type,
};
use naga::diagnostic_filter::{DiagnosticFilterNode, FilterableTriggeringRule};
use naga::{Expression, Handle, Literal};

use self::function::{FunctionImporter, Slots};
use crate::error::{Result, malformed, span};
use crate::{enums, with_large_stack};

/// Translates a naga module, keeping its names, spans and byte layouts.
///
/// The module should have passed [`validate`](crate::validate). Mesh shaders, ray-tracing
/// pipelines, cooperative matrices and `debugPrintf` are refused by name.
///
/// A module does not say which language it came from. It is taken to mean what WGSL does.
pub fn import(source: &naga::Module) -> std::result::Result<Module, Diagnostic> {
    with_large_stack(|| {
        let mut importer = Importer {
            module: Module::new(),
            items: Items { source, types: vec![], consts: vec![], funcs: vec![] },
            slots: Slots::default(),
        };
        importer.run()?;
        let mut module = importer.module;
        let has = |wanted: fn(Op) -> bool| module.funcs.values().any(|it| it.may_contain(wanted));
        let is_biased = |op| matches!(op, Op::TextureSample(kind) if kind.level == Level::Bias);
        (module.demotes, module.clamps_bias) = (has(|op| op == Op::Discard), has(is_biased));
        Ok(module)
    })
}

struct Importer<'a> {
    module: Module,
    items: Items<'a>,
    slots: Slots,
}

/// What naga's module-level handles became. Globals and overrides keep their numbers.
struct Items<'a> {
    source: &'a naga::Module,
    /// An unsupported type is an error only where it is used: readers leave unused ones behind.
    types: Vec<Result<Type>>,
    /// For each global expression, its value if that is a constant.
    consts: Vec<Option<Const>>,
    funcs: Vec<Func>,
}

impl Items<'_> {
    fn ty(&self, handle: Handle<naga::Type>) -> Result<Type> {
        self.types.get(handle.index()).ok_or_else(|| malformed("a type is missing"))?.clone()
    }

    /// The constant that an expression is, given those of the expressions before it.
    fn constant(
        &self,
        module: &mut Module,
        expression: &Expression,
        known: impl Fn(&Module, Handle<Expression>) -> Option<Const>,
    ) -> Option<Const> {
        match *expression {
            Expression::Literal(literal) => {
                literal_bits(literal).map(|(scalar, bits)| module.consts.scalar(scalar, bits))
            }
            Expression::Constant(named) => {
                *self.consts.get(self.source.constants.try_get(named).ok()?.init.index())?
            }
            Expression::ZeroValue(ty) => Some(module.consts.zero(self.ty(ty).ok()?)),
            Expression::Splat { size, value } => {
                let lane = known(module, value)?;
                Some(module.consts.splat(lane, size.into()))
            }
            Expression::Compose { ty, ref components } => {
                let parts = components.iter().map(|&part| known(module, part));
                let parts = parts.collect::<Option<smallvec::SmallVec<[Const; 4]>>>()?;
                compose(module, self.ty(ty).ok()?, &parts)
            }
            _ => None,
        }
    }
}

fn literal_bits(literal: Literal) -> Option<(Scalar, u64)> {
    Some(match literal {
        Literal::F64(value) => (Scalar::F64, value.to_bits()),
        Literal::F32(value) => (Scalar::F32, value.to_bits().into()),
        Literal::F16(value) => (Scalar::F16, value.to_bits().into()),
        Literal::U16(value) => (Scalar::U16, value.into()),
        Literal::I16(value) => (Scalar::I16, value as u64),
        Literal::U32(value) => (Scalar::U32, value.into()),
        Literal::I32(value) => (Scalar::I32, value as u64),
        Literal::U64(value) => (Scalar::U64, value),
        Literal::I64(value) => (Scalar::I64, value as u64),
        Literal::Bool(value) => (Scalar::Bool, value.into()),
        Literal::AbstractInt(_) | Literal::AbstractFloat(_) => return None,
    })
}

/// A composite constant. naga may make a vector from shorter ones.
fn compose(module: &mut Module, ty: Type, parts: &[Const]) -> Option<Const> {
    let Module { types, consts, .. } = module;
    if ty.shape().is_none() {
        return consts.composite(types, ty, parts).ok();
    }
    let mut lanes = smallvec::SmallVec::<[Const; 4]>::new();
    for &part in parts {
        match types.part_count(consts.ty(part)) {
            Some(count) => lanes.extend((0..count).filter_map(|i| consts.part(types, part, i))),
            None => lanes.push(part),
        }
    }
    consts.composite(types, ty, &lanes).ok()
}

fn override_of(handle: Handle<naga::Override>) -> Override {
    Override::from_u32(handle.index() as u32)
}

fn global_of(handle: Handle<naga::GlobalVariable>) -> Global {
    Global::from_u32(handle.index() as u32)
}

fn name_or_empty(name: &Option<String>) -> &str {
    name.as_deref().unwrap_or_default()
}

impl Importer<'_> {
    fn run(&mut self) -> Result<()> {
        let source = self.items.source;
        for (handle, ty) in source.types.iter() {
            let imported = self.import_type(handle, ty);
            self.items.types.push(imported.map_err(|e| e.at(span(source.types.get_span(handle)))));
        }
        for (_, expression) in source.global_expressions.iter() {
            let known = |_: &Module, part: Handle<_>| *self.items.consts.get(part.index())?;
            let constant = self.items.constant(&mut self.module, expression, known);
            self.items.consts.push(constant);
        }
        for (_, named) in source.constants.iter() {
            let constant = self.items.consts.get(named.init.index()).copied().flatten();
            if let Some((constant, name)) = constant.zip(named.name.as_deref()) {
                self.module.consts.set_name(constant, name.into());
            }
        }
        self.import_overrides()?;
        for (handle, variable) in source.global_variables.iter() {
            let place = span(source.global_variables.get_span(handle));
            let mut global = self.import_global(variable).map_err(|error| error.at(place))?;
            global.span = place;
            self.module.globals.push(global);
        }
        self.module.filters = self.filters(source.diagnostic_filter_leaf, None)?;
        for (handle, function) in source.functions.iter() {
            let func = self.import_function(function, source.functions.get_span(handle))?;
            self.items.funcs.push(func);
        }
        source.entry_points.iter().try_for_each(|entry| self.import_entry_point(entry))
    }

    fn import_overrides(&mut self) -> Result<()> {
        let overrides = &self.items.source.overrides;
        for (handle, data) in overrides.iter() {
            let mut ours = OverrideData::new(name_or_empty(&data.name), self.items.ty(data.ty)?);
            ours.id = data.id.map(u32::from);
            ours.span = span(overrides.get_span(handle));
            self.module.overrides.push(ours);
        }
        for (handle, data) in overrides.iter() {
            let init = data.init.map(|init| self.import_init(init)).transpose()?;
            self.module.overrides[override_of(handle)].init = init;
        }
        Ok(())
    }

    fn import_init(&mut self, init: Handle<Expression>) -> Result<Init> {
        if let Some(&Some(constant)) = self.items.consts.get(init.index()) {
            return Ok(Init::Const(constant));
        }
        let builder = Builder::new_function(&mut self.module, "", None);
        let func = builder.func();
        let expressions = &self.items.source.global_expressions;
        FunctionImporter::new(builder, &self.items, expressions, &mut self.slots).compute(init)?;
        Ok(Init::Computed(func))
    }

    fn import_global(&mut self, variable: &naga::GlobalVariable) -> Result<GlobalData> {
        let (space, access) = types::address_space(variable.space)?;
        let ty = self.items.ty(variable.ty)?;
        let mut global = GlobalData::new(name_or_empty(&variable.name), space, ty);
        global.access = access;
        global.binding =
            variable.binding.map(|at| Binding { group: at.group, binding: at.binding });
        global.init = variable.init.map(|init| self.import_init(init)).transpose()?;
        global.coherent = variable.memory_decorations.contains(naga::MemoryDecorations::COHERENT);
        global.volatile = variable.memory_decorations.contains(naga::MemoryDecorations::VOLATILE);
        Ok(global)
    }

    /// The filters from `leaf` up to `root`, outermost first.
    fn filters(
        &self,
        leaf: Option<Handle<DiagnosticFilterNode>>,
        root: Option<Handle<DiagnosticFilterNode>>,
    ) -> Result<Vec<Filter>> {
        let nodes = &self.items.source.diagnostic_filters;
        let chain = std::iter::successors(leaf, |&node| nodes[node].parent).take(nodes.len());
        let mut filters = Vec::new();
        for node in chain.take_while(|&node| Some(node) != root) {
            let filter = &nodes[node].inner;
            let rule = match &filter.triggering_rule {
                FilterableTriggeringRule::Standard(rule) => rule.to_wgsl_ident().into(),
                FilterableTriggeringRule::Unknown(name) => (**name).into(),
                FilterableTriggeringRule::User(parts) => parts.join(".").into(),
            };
            filters.push(Filter { level: enums::import_severity(filter.new_severity)?, rule });
        }
        filters.reverse();
        Ok(filters)
    }

    fn import_function(&mut self, source: &naga::Function, place: naga::Span) -> Result<Func> {
        let module_filters = self.items.source.diagnostic_filter_leaf;
        let filters = self.filters(source.diagnostic_filter_leaf, module_filters)?;
        let mut builder =
            Builder::new_function(&mut self.module, name_or_empty(&source.name), None);
        let func = builder.func();
        builder.function_mut().filters = filters;
        builder.function_mut().span = span(place);
        FunctionImporter::new(builder, &self.items, &source.expressions, &mut self.slots)
            .translate(source)
            .map_err(|error| error.at(span(place)))?;
        Ok(func)
    }

    fn import_entry_point(&mut self, source: &naga::EntryPoint) -> Result<()> {
        let place = naga::Span::total_span(source.function.body.span_iter().map(|(_, at)| *at));
        let stage = enums::import_stage(source.stage).map_err(|error| error.at(span(place)))?;
        let mut entry = EntryPoint::new(stage);
        if source.stage == naga::ShaderStage::Compute {
            let computed = source.workgroup_size_overrides.unwrap_or_default();
            for (axis, size) in entry.workgroup_size.iter_mut().enumerate() {
                *size = match computed[axis] {
                    Some(expression) => self.import_dimension(expression)?,
                    None => Dimension::Fixed(source.workgroup_size[axis]),
                };
            }
        }
        entry.early_depth_test = source.early_depth_test.map(depth_test);
        let func = self.import_function(&source.function, place)?;
        let function = &mut self.module.funcs[func];
        function.name = Some(source.name.as_str().into());
        function.entry = Some(entry);
        Ok(())
    }

    fn import_dimension(&mut self, size: Handle<Expression>) -> Result<Dimension> {
        if let Expression::Override(which) = self.items.source.global_expressions[size] {
            return Ok(Dimension::Override(override_of(which)));
        }
        let init = self.import_init(size)?;
        let ty = match init {
            Init::Const(constant) => self.module.consts.ty(constant),
            Init::Computed(func) => self.module.funcs[func].result.or_internal("a result")?,
        };
        let mut unnamed = OverrideData::new("", ty);
        unnamed.init = Some(init);
        Ok(Dimension::Override(self.module.overrides.push(unnamed)))
    }
}

fn depth_test(test: naga::EarlyDepthTest) -> DepthTest {
    match test {
        naga::EarlyDepthTest::Force => DepthTest::Force,
        naga::EarlyDepthTest::Allow { conservative } => match conservative {
            naga::ConservativeDepth::GreaterEqual => DepthTest::GreaterEqual,
            naga::ConservativeDepth::LessEqual => DepthTest::LessEqual,
            naga::ConservativeDepth::Unchanged => DepthTest::Unchanged,
        },
    }
}
