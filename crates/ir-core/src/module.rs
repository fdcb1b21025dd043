//! A module: types, constants, overrides, globals and functions.

use std::collections::BTreeSet;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::{
    Access, Binding, Const, Consts, Diagnostic, External, ExternalData, Filter, Function, Name, Op,
    Space, Span, Type, Types, Value, ValueDef,
};

/// A function of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Func(u32);
entity_impl!(Func, "func");

/// A module-level variable or resource.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Global(u32);
entity_impl!(Global, "global");

/// A scalar that the host may set when it creates a pipeline.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Override(u32);
entity_impl!(Override, "override");

/// The format string of a `debug_printf`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Format(u32);
entity_impl!(Format, "format");

pub(crate) fn name(text: &str) -> Option<Name> {
    (!text.is_empty()).then(|| text.into())
}

keywords! {
    /// What an index out of bounds does.
    #[derive(Default)]
    #[non_exhaustive]
    Bounds {
        /// The behaviour is undefined.
        #[default]
        Unchecked "unchecked",
        /// The index, read as unsigned, is lowered to the last one.
        Restrict "restrict",
        /// Reads give zero, and writes do nothing.
        Zero "zero",
    }
}

keywords! {
    /// An edge at which the IR has a meaning that a GPU gives only through added code.
    #[non_exhaustive]
    Guard {
        /// A driver cannot assume that a loop ends, and so drop a check.
        Loops "loops",
        /// An integer divisor of zero, or a quotient that overflows.
        Division "division",
        /// A shift or a bit field beyond the width.
        Shifts "shifts",
        /// A float that the integer type cannot hold.
        Conversions "conversions",
        /// `clamp` and `smoothstep` with their ends reversed, and a cube's direction that is NaN.
        Builtins "builtins",
    }
}

/// The first value of a private variable, or the default of an override.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Init {
    /// A constant.
    Const(Const),
    /// The result of a function of overrides that has no parameters, effects or control flow.
    Computed(Func),
}

/// What a [`Global`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GlobalData {
    /// Its name in the source.
    pub name: Option<Name>,
    /// The type of what it holds.
    pub ty: Type,
    /// Where it lives.
    pub space: Space,
    /// What may be done to it.
    pub access: Access,
    /// For buffers and handles.
    pub binding: Option<Binding>,
    /// For private variables. Without one, private and workgroup variables start as zero.
    pub init: Option<Init>,
    /// For workgroup variables: it starts with unspecified bytes, as in SPIR-V and GLSL.
    pub uninitialized: bool,
    /// Whether other workgroups may see its stores while they run.
    pub coherent: bool,
    /// Whether every load and store must really happen.
    pub volatile: bool,
    /// Whether a driver must be told that another resource may reach the same bytes.
    pub aliased: bool,
    /// Whether a driver may be told that no other resource reaches the same bytes.
    pub restrict: bool,
    /// Whether a driver may hold it, or its texels, in 16 bits.
    pub relaxed: bool,
    /// For a binding array or immediate data: invocations that index it together use the same index.
    pub uniformly_indexed: bool,
    /// For a subpass texture: which of the render pass's input attachments it is.
    pub attachment: Option<u32>,
    /// Its declaration.
    pub span: Span,
}

impl GlobalData {
    /// A global with its space's default access and no binding. An empty name is no name.
    pub fn new(name: &str, space: Space, ty: Type) -> Self {
        Self {
            name: self::name(name),
            ty,
            space,
            access: space.default_access(),
            binding: None,
            init: None,
            uninitialized: false,
            coherent: false,
            volatile: false,
            aliased: false,
            restrict: false,
            relaxed: false,
            uniformly_indexed: false,
            attachment: None,
            span: Span::NONE,
        }
    }

    /// The same global at a binding.
    #[must_use]
    pub fn bound(self, group: u32, binding: u32) -> Self {
        Self { binding: Some(Binding { group, binding }), ..self }
    }
}

/// What an [`Override`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OverrideData {
    /// The name by which the host sets it. One with no name and no id only names an expression.
    pub name: Option<Name>,
    /// The number by which the host sets it.
    pub id: Option<u32>,
    /// Whether an earlier override has the same id. Each has its own default, and the host sets both.
    pub shares_id: bool,
    /// A scalar type.
    pub ty: Type,
    /// Its default, which may use earlier overrides.
    pub init: Option<Init>,
    /// Its declaration.
    pub span: Span,
}

impl OverrideData {
    /// An override with no default. An empty name is no name.
    pub fn new(name: &str, ty: Type) -> Self {
        Self {
            name: self::name(name),
            id: None,
            shares_id: false,
            ty,
            init: None,
            span: Span::NONE,
        }
    }

    /// The error for a target that needs a value for an override that has none.
    pub fn missing_value(&self) -> Diagnostic {
        let id = self.id.map(|id| id.to_string());
        let key = self.name.as_deref().or(id.as_deref()).unwrap_or("unnamed");
        Diagnostic::error("bad-override", format!("override `{key}` has no default"))
            .with_help(format!("give it a value, as with `--override {key}=1`"))
            .at(self.span)
    }
}

/// A whole shader or set of kernels. The tables are separate fields, so each borrows on its own.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Module {
    /// Its types.
    pub types: Types,
    /// Its constants.
    pub consts: Consts,
    /// Its overrides.
    pub overrides: PrimaryMap<Override, OverrideData>,
    /// Its variables and resources.
    pub globals: PrimaryMap<Global, GlobalData>,
    /// Its functions, entry points among them, in any order. None calls itself, even indirectly.
    pub funcs: PrimaryMap<Func, Function>,
    /// The functions that the embedder supplies.
    pub externals: PrimaryMap<External, ExternalData>,
    /// What an index out of bounds does.
    pub bounds: Bounds,
    /// Whether a driver must be told not to contract or reassociate floating point. No pass does.
    pub precise: bool,
    /// Whether a discarded fragment must run on as a helper, for its neighbours' derivatives, as in
    /// WGSL. Otherwise a target may also end it.
    pub demotes: bool,
    /// Whether the bias of a sample is held to the range from -16 to 15.99, as in WGSL.
    pub clamps_bias: bool,
    /// Whether a fragment's depth is handed on as it is. Otherwise it is held to 0..1, as in WGSL.
    pub unclamped_depth: bool,
    /// The edges at which the input's language promises nothing, so that a writer adds no code for
    /// them. Passes and the interpreter keep the IR's meaning, which is one of those allowed.
    pub unguarded: BTreeSet<Guard>,
    /// The major and minor version that SPIR-V output has, if not the writer's own choice.
    pub spirv_version: Option<(u8, u8)>,
    /// The format strings of its `debug_printf` instructions.
    pub formats: PrimaryMap<Format, Name>,
    /// WGSL diagnostic filters for the whole module.
    pub filters: Vec<Filter>,
}

impl Module {
    /// An empty module.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether a writer must give the IR's meaning at this edge.
    pub fn guards(&self, guard: Guard) -> bool {
        !self.unguarded.contains(&guard)
    }

    /// The functions that can be called from outside.
    pub fn entry_points(&self) -> impl Iterator<Item = Func> + '_ {
        self.funcs.iter().filter(|(_, function)| function.entry.is_some()).map(|(func, _)| func)
    }

    /// The first function of this name, an entry point if there is one.
    pub fn find_func(&self, name: &str) -> Option<Func> {
        let named = |&func: &Func| self.funcs[func].name.as_deref() == Some(name);
        self.entry_points().find(named).or_else(|| self.funcs.keys().find(named))
    }

    /// The type of a global as an operand: a pointer, or the handle itself.
    fn global_type(&mut self, global: Global) -> Type {
        let GlobalData { ty, space, access, .. } = self.globals[global];
        if space == Space::Handle { ty } else { self.types.pointer(ty, space, access) }
    }

    /// A constant as an operand in a function.
    pub fn const_value(&mut self, func: Func, constant: Const) -> Value {
        self.funcs[func].constant(&self.consts, constant)
    }

    /// A global as an operand in a function.
    pub fn global_value(&mut self, func: Func, global: Global) -> Value {
        let ty = self.global_type(global);
        self.funcs[func].inline_value(ValueDef::Global(global), ty)
    }

    /// An override as an operand in a function.
    pub fn override_value(&mut self, func: Func, which: Override) -> Value {
        self.funcs[func].inline_value(ValueDef::Override(which), self.overrides[which].ty)
    }

    /// How many instructions the functions hold.
    pub fn inst_count(&self) -> usize {
        self.funcs.values().map(|function| function.all_insts().count()).sum()
    }

    /// Every function, callees before their callers, or an error if one calls itself.
    pub fn call_order(&self) -> Result<Vec<Func>, Diagnostic> {
        self.call_order_by(|func| self.funcs[func].callees())
    }

    /// As [`Self::call_order`], for a pass that has each function's `callees` at hand.
    pub fn call_order_by<I: Iterator<Item = Func>>(
        &self,
        callees: impl Fn(Func) -> I,
    ) -> Result<Vec<Func>, Diagnostic> {
        let mut order = Vec::with_capacity(self.funcs.len());
        let mut entered = SecondaryMap::<Func, bool>::new();
        let mut finished = SecondaryMap::<Func, bool>::new();
        let mut stack: Vec<_> = self.funcs.keys().rev().map(|func| (func, false)).collect();
        while let Some((func, leaving)) = stack.pop() {
            let function = &self.funcs[func];
            if leaving {
                finished[func] = true;
                order.push(func);
            } else if !entered[func] {
                entered[func] = true;
                stack.push((func, true));
                stack.extend(callees(func).map(|callee| (callee, false)));
            } else if !finished[func] {
                let message = format!("function `{}` calls itself", function.label());
                return Err(Diagnostic::error("recursion", message).at(function.span));
            }
        }
        Ok(order)
    }

    /// Removes functions and renumbers the rest. Nothing that stays may refer to one that goes.
    pub fn retain_funcs(&mut self, keep: impl Fn(Func) -> bool) {
        let renumbered = retain(&mut self.funcs, keep);
        if renumbered.iter().all(|(old, new)| new.is_none_or(|new| new == old)) {
            return;
        }
        for function in self.funcs.values_mut() {
            function.for_each_op(|op| {
                if let Op::Call(callee) = op {
                    *callee = renumbered[*callee].unwrap_or(*callee);
                }
            });
        }
        let of_globals = self.globals.values_mut().map(|global| &mut global.init);
        for init in of_globals.chain(self.overrides.values_mut().map(|data| &mut data.init)) {
            if let Some(Init::Computed(func)) = init {
                *func = renumbered[*func].unwrap_or(*func);
            }
        }
    }

    /// Removes globals and renumbers the rest. No instruction may use one that goes.
    pub fn retain_globals(&mut self, keep: impl Fn(Global) -> bool) {
        let renumbered = retain(&mut self.globals, keep);
        for function in self.funcs.values_mut() {
            function.rebind_inline_values(|def, ty| match def {
                ValueDef::Global(global) => Some((ValueDef::Global(renumbered[global]?), ty)),
                _ => Some((def, ty)),
            });
        }
    }

    /// The functions that compute the first values of globals and overrides.
    pub fn initializers(&self) -> impl Iterator<Item = Func> + '_ {
        let of_globals = self.globals.values().map(|global| global.init);
        let inits = of_globals.chain(self.overrides.values().map(|data| data.init));
        inits.filter_map(
            |init| if let Some(Init::Computed(func)) = init { Some(func) } else { None },
        )
    }
}

fn retain<K: cranelift_entity::EntityRef, V>(
    table: &mut PrimaryMap<K, V>,
    keep: impl Fn(K) -> bool,
) -> SecondaryMap<K, Option<K>> {
    let mut renumbered = SecondaryMap::with_capacity(table.len());
    let (mut keys, mut kept) = (table.keys(), 0);
    let mut items = Vec::from(std::mem::take(table));
    items.retain(|_| {
        let Some(key) = keys.next().filter(|&key| keep(key)) else { return false };
        renumbered[key] = Some(K::new(kept));
        kept += 1;
        true
    });
    *table = items.into();
    renumbered
}
