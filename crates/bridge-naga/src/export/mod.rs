//! From the IR to a `naga::Module`.

mod arithmetic;
mod bitcast;
mod constants;
mod control;
mod detours;
mod function;
mod intrinsic;
mod limits;
mod types;

use ir_core::{
    Const, DepthTest, Diagnostic, Dimension, EntitySet, Filter, Func, Global, Init, Module,
    Override, SecondaryMap, Target, Type,
};
use naga::diagnostic_filter::{
    DiagnosticFilter, DiagnosticFilterNode, FilterableTriggeringRule,
    StandardFilterableTriggeringRule,
};
use naga::{Expression, Handle};

use self::function::FunctionExporter;
use crate::error::{Result, malformed, naga_span, unsupported};
use crate::{enums, with_large_stack};

type Expr = Handle<Expression>;

/// Translates a module for naga's writer of MSL or SPIR-V, or with [`Target::Naga`] for any of them.
///
/// The module must be valid for that target, which the memory passes see to. Overrides stay
/// overrides for `Naga`. Elsewhere they become their defaults, and one that is
/// a size must have a constant for its default.
pub fn export(module: &Module, target: Target) -> std::result::Result<naga::Module, Diagnostic> {
    with_large_stack(|| {
        let mut exporter = Exporter {
            module,
            target,
            out: naga::Module::default(),
            types: SecondaryMap::new(),
            tables: SecondaryMap::new(),
            overrides: Vec::new(),
            globals: Vec::new(),
            funcs: SecondaryMap::new(),
            late_inits: Vec::new(),
            place: naga::Span::UNDEFINED,
        };
        exporter.run()?;
        Ok(exporter.out)
    })
}

struct Exporter<'a> {
    module: &'a Module,
    target: Target,
    out: naga::Module,
    types: SecondaryMap<Type, Option<Handle<naga::Type>>>,
    /// The constant arrays and structs, each declared once.
    tables: SecondaryMap<Const, Option<Handle<naga::Constant>>>,
    overrides: Vec<Handle<naga::Override>>,
    globals: Vec<Handle<naga::GlobalVariable>>,
    funcs: SecondaryMap<Func, Option<Handle<naga::Function>>>,
    /// First values that naga cannot spell, which each entry point stores instead.
    late_inits: Vec<(Global, Init)>,
    /// The place in the source of what is being exported. A type gets that of its first use.
    place: naga::Span,
}

fn owned(name: &Option<ir_core::Name>) -> Option<String> {
    name.as_deref().map(str::to_owned)
}

impl Exporter<'_> {
    fn run(&mut self) -> Result<()> {
        let module = self.module;
        let keeps_overrides = self.keeps_overrides();
        for (which, data) in module.overrides.iter().filter(|_| keeps_overrides) {
            self.export_override(which).map_err(|error| error.at(data.span))?;
        }
        for (global, data) in module.globals.iter() {
            self.export_global(global).map_err(|error| error.at(data.span))?;
        }
        let order = module.call_order()?;
        self.out.diagnostic_filter_leaf = self.filters(&module.filters, None)?;
        let mut initializers = EntitySet::new();
        initializers.extend(module.initializers());
        // Without overrides, an expression of them is a function. Each calls only earlier ones.
        let of_overrides = module.overrides.values().map(|data| data.init);
        let inits = of_overrides.chain(module.globals.values().map(|data| data.init)).flatten();
        let called = inits.filter_map(|init| match init {
            Init::Computed(func) if !keeps_overrides => Some(func),
            _ => None,
        });
        let is_plain =
            |&func: &Func| module.funcs[func].entry.is_none() && !initializers.contains(func);
        for func in called.chain(order.into_iter().filter(is_plain)) {
            let function = self.export_function(func)?;
            let place = naga_span(module.funcs[func].span);
            self.funcs[func] = Some(self.out.functions.append(function, place));
        }
        module.entry_points().try_for_each(|func| self.export_entry_point(func))
    }

    fn keeps_overrides(&self) -> bool {
        self.target == Target::Naga
    }

    /// What an override is on a target that has none.
    fn default_of(&self, which: Override) -> Result<Init> {
        let data = &self.module.overrides[which];
        data.init.ok_or_else(|| data.missing_value())
    }

    /// The same, as a length or a workgroup size.
    fn size_from(&self, which: Override) -> Result<u32> {
        let place = self.module.overrides[which].span;
        let Init::Const(size) = self.default_of(which)? else {
            let message = format!("{} output needs this size as a constant", self.target);
            return Err(Diagnostic::error("needs-pass", message)
                .at(place)
                .with_help("`reglet::write` works it out"));
        };
        let size = self.module.consts.as_int(size).and_then(|size| u32::try_from(size).ok());
        size.filter(|&size| size > 0).ok_or_else(|| {
            Diagnostic::error("bad-override", "an override makes a size less than 1").at(place)
        })
    }

    fn override_handle(&self, which: Override) -> Result<Handle<naga::Override>> {
        let handle = self.overrides.get(which.as_u32() as usize).copied();
        handle.ok_or_else(|| malformed("an override uses a later one"))
    }

    fn export_override(&mut self, which: Override) -> Result<()> {
        let data = &self.module.overrides[which];
        self.place = naga_span(data.span);
        if matches!(data.init, Some(Init::Const(constant)) if !self.is_finite(constant)) {
            return Err(unsupported("an override whose default is NaN or infinite"));
        }
        let init = data.init.map(|init| self.export_init(init)).transpose()?;
        let id = data.id.map(u16::try_from).transpose();
        let id = id.map_err(|_| unsupported("an override id above 65535"))?;
        // naga panics on resolving an override with no name and no id that others follow.
        let needs_name = id.is_none();
        let made_up = || needs_name.then(|| format!("__expression_{}", which.as_u32()));
        let name = owned(&data.name).or_else(made_up);
        let exported = naga::Override { name, id, ty: self.ty(data.ty)?, init };
        self.overrides.push(self.out.overrides.append(exported, self.place));
        Ok(())
    }

    fn export_init(&mut self, init: Init) -> Result<Expr> {
        match init {
            Init::Const(constant) => self.global_constant(constant),
            Init::Computed(func) => FunctionExporter::new(self, func).into_global_expression(),
        }
    }

    /// naga's first values are finite constants, or expressions of real overrides.
    fn is_late(&self, init: Init) -> bool {
        match init {
            Init::Const(constant) => !self.is_finite(constant),
            Init::Computed(_) => !self.keeps_overrides(),
        }
    }

    fn export_global(&mut self, global: Global) -> Result<()> {
        let data = &self.module.globals[global];
        self.place = naga_span(data.span);
        let init = match data.init {
            Some(init) if self.is_late(init) => {
                self.late_inits.push((global, init));
                None
            }
            init => init.map(|init| self.export_init(init)).transpose()?,
        };
        let is_buffer = data.space == ir_core::Space::Storage;
        let mut memory_decorations = naga::MemoryDecorations::empty();
        memory_decorations.set(naga::MemoryDecorations::COHERENT, is_buffer && data.coherent);
        memory_decorations.set(naga::MemoryDecorations::VOLATILE, is_buffer && data.volatile);
        let variable = naga::GlobalVariable {
            name: owned(&data.name),
            space: types::address_space(data.space, data.access),
            binding: data
                .binding
                .map(|at| naga::ResourceBinding { group: at.group, binding: at.binding }),
            ty: self.ty(data.ty)?,
            init,
            memory_decorations,
        };
        self.globals.push(self.out.global_variables.append(variable, self.place));
        Ok(())
    }

    fn filters(
        &mut self,
        filters: &[Filter],
        mut parent: Option<Handle<DiagnosticFilterNode>>,
    ) -> Result<Option<Handle<DiagnosticFilterNode>>> {
        for filter in filters {
            let standard = StandardFilterableTriggeringRule::from_wgsl_ident(&filter.rule);
            let triggering_rule = match (standard, filter.rule.split_once('.')) {
                (Some(rule), _) => FilterableTriggeringRule::Standard(rule),
                (None, Some((a, b))) => {
                    FilterableTriggeringRule::User(Box::new([a.into(), b.into()]))
                }
                (None, None) => FilterableTriggeringRule::Unknown((*filter.rule).into()),
            };
            let new_severity = enums::export_severity(filter.level)?;
            let node = DiagnosticFilterNode {
                inner: DiagnosticFilter { new_severity, triggering_rule },
                parent,
            };
            parent = Some(self.out.diagnostic_filters.append(node, naga::Span::UNDEFINED));
        }
        Ok(parent)
    }

    fn export_function(&mut self, func: Func) -> Result<naga::Function> {
        let source = &self.module.funcs[func];
        let translated = FunctionExporter::new(self, func).into_function();
        let mut function = translated.map_err(|error| error.at(source.span))?;
        function.diagnostic_filter_leaf =
            self.filters(&source.filters, self.out.diagnostic_filter_leaf)?;
        Ok(function)
    }

    fn export_entry_point(&mut self, func: Func) -> Result<()> {
        let source = &self.module.funcs[func];
        let Some(entry) = &source.entry else { return Ok(()) };
        let stage = enums::export_stage(entry.stage).map_err(|error| error.at(source.span))?;
        let (mut workgroup_size, mut computed) = ([0; 3], [None; 3]);
        for axis in (0..3).filter(|_| stage == naga::ShaderStage::Compute) {
            workgroup_size[axis] = match entry.workgroup_size[axis] {
                Dimension::Fixed(size) => size,
                Dimension::Override(which) if !self.keeps_overrides() => self.size_from(which)?,
                Dimension::Override(which) => {
                    let size = Expression::Override(self.override_handle(which)?);
                    computed[axis] =
                        Some(self.out.global_expressions.append(size, naga::Span::UNDEFINED));
                    1
                }
            };
        }
        let function = self.export_function(func)?;
        self.out.entry_points.push(naga::EntryPoint {
            name: source.label().to_owned(),
            stage,
            early_depth_test: entry.early_depth_test.map(depth_test),
            workgroup_size,
            workgroup_size_overrides: computed.iter().any(Option::is_some).then_some(computed),
            function,
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
        Ok(())
    }
}

fn depth_test(test: DepthTest) -> naga::EarlyDepthTest {
    let conservative = match test {
        DepthTest::Force => return naga::EarlyDepthTest::Force,
        DepthTest::GreaterEqual => naga::ConservativeDepth::GreaterEqual,
        DepthTest::LessEqual => naga::ConservativeDepth::LessEqual,
        _ => naga::ConservativeDepth::Unchanged,
    };
    naga::EarlyDepthTest::Allow { conservative }
}
