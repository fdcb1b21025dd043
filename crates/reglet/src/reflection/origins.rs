//! Which of the input's declarations each resource comes from.
//!
//! Passes respell a buffer's type and may move a sampler. The host knows them as the input had them.

use ir_analysis::resources::is_resource;
use ir_core::{Binding, Global, GlobalData, Module, SecondaryMap, TypeData};
use rustc_hash::FxHashMap;

/// Whether a global is a sampler, or a binding array of them.
pub fn is_sampler(module: &Module, global: Global) -> bool {
    let ty = module.globals[global].ty;
    matches!(module.types[module.types.part(ty, 0).unwrap_or(ty)], TypeData::Sampler { .. })
}

/// The types and globals of a module, without its code.
pub fn declarations(module: &Module) -> Module {
    let mut declared = Module::new();
    (declared.types, declared.globals) = (module.types.clone(), module.globals.clone());
    declared
}

pub struct Origins<'d> {
    declared: &'d Module,
    of: SecondaryMap<Global, Option<Global>>,
}

impl<'d> Origins<'d> {
    /// Passes renumber globals, and keep their order.
    pub fn new(declared: &'d Module, module: &Module) -> Self {
        let key = |module: &Module, global: Global| {
            let GlobalData { space, binding, name, .. } = &module.globals[global];
            (*space, binding.filter(|_| !is_sampler(module, global)), name.clone())
        };
        let mut unclaimed = FxHashMap::<_, Vec<Global>>::default();
        for global in declared.globals.keys().rev() {
            unclaimed.entry(key(declared, global)).or_default().push(global);
        }
        let mut of = SecondaryMap::new();
        if !unclaimed.is_empty() {
            for global in module.globals.keys().filter(|&global| is_resource(module, global)) {
                of[global] = unclaimed.get_mut(&key(module, global)).and_then(Vec::pop);
            }
        }
        Self { declared, of }
    }

    /// A resource's first declaration, if no pass has added it, and the module of that.
    pub fn declaration(&self, global: Global) -> Option<(&'d Module, &'d GlobalData)> {
        self.of[global].map(|origin| (self.declared, &self.declared.globals[origin]))
    }

    /// Where the input has a resource.
    pub fn binding(&self, module: &Module, global: Global) -> Option<Binding> {
        self.declaration(global).map_or(&module.globals[global], |(_, data)| data).binding
    }
}
