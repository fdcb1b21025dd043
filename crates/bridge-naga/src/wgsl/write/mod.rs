//! Writes a naga module as WGSL that keeps its layouts and that browsers accept.

mod body;
mod builtins;
mod declarations;
mod expression;
mod hazards;
mod layout;
mod names;
mod operands;
mod outline;
mod plan;
mod polyfill;
mod short_circuit;
mod statement;
mod text;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use ir_core::Diagnostic;
use naga::valid::ModuleInfo;
use naga::{Handle, Module, Span, Type, TypeInner};
use rustc_hash::FxHashMap;

use body::Body;
use names::{Names, Shadowing};

/// Writes `module`, of which `info` is the result of validation.
///
/// Recurses as deep as the module nests, so call it on the large stack.
pub(crate) fn write(module: &Module, info: &ModuleInfo) -> Result<String, Diagnostic> {
    let mut writer = Writer::new(module, info, &Shadowing::Never);
    let wgsl = writer.module_text()?;
    if !writer.names.avoided_predeclared {
        return Ok(wgsl);
    }
    // Only the finished text shows whether a user's `step` or `length` would hide one that is needed.
    Writer::new(module, info, &Shadowing::for_text(&wgsl)).module_text()
}

/// The names of WGSL's uniformity checks that can be switched off.
type Checks = BTreeSet<&'static str>;

/// What is known of a module while it is written.
struct Writer<'m> {
    module: &'m Module,
    info: &'m ModuleInfo,
    names: Names<'m>,
    entry_points: Vec<String>,
    functions: Vec<String>,
    globals: Vec<String>,
    /// A constant or override that has no name here is written where it is used.
    constants: Vec<Option<String>>,
    overrides: Vec<Option<String>>,
    /// The structs to declare; WGSL supplies the others.
    structs: FxHashMap<Handle<Type>, String>,
    members: FxHashMap<Handle<Type>, Vec<String>>,
    enables: BTreeSet<&'static str>,
    /// The checks that a call of each function written so far is subject to.
    function_checks: Vec<Checks>,
    /// The checks that the text might fail.
    checks_off: Checks,
    /// Functions that stand in for operations that WGSL lacks, by name.
    polyfills: BTreeMap<String, String>,
}

impl<'m> Writer<'m> {
    /// Names everything at module scope, starting with what the host refers to by name.
    fn new(module: &'m Module, info: &'m ModuleInfo, shadowing: &'m Shadowing) -> Self {
        let mut names = Names::new(shadowing);
        let entry_points = module
            .entry_points
            .iter()
            .map(|entry| names.declare(Some(&entry.name), "main"))
            .collect();
        let overrides = module.overrides.iter().map(|(_, item)| {
            let is_expression = item.name.is_none() && item.id.is_none() && item.init.is_some();
            (!is_expression).then(|| names.declare(item.name.as_deref(), "override"))
        });
        let overrides = overrides.collect();
        let globals = module
            .global_variables
            .iter()
            .map(|(_, global)| names.declare(global.name.as_deref(), "global"));
        let globals = globals.collect();
        let functions = module
            .functions
            .iter()
            .map(|(_, function)| names.declare(function.name.as_deref(), "function"));
        let functions = functions.collect();
        let constants = module.constants.iter().map(|(_, constant)| {
            let is_small = module.types[constant.ty].inner.vector_size_and_scalar().is_some();
            (constant.name.is_some() || !is_small)
                .then(|| names.declare(constant.name.as_deref(), "constant"))
        });
        let constants = constants.collect();

        let (mut structs, mut members) = (FxHashMap::default(), FxHashMap::default());
        for (handle, ty) in module.types.iter() {
            let TypeInner::Struct { members: fields, .. } = &ty.inner else { continue };
            members.insert(handle, names::member_names(fields));
            if !is_built_in(module, handle) {
                structs.insert(handle, names.declare(ty.name.as_deref(), "Struct"));
            }
        }
        Self {
            module,
            info,
            names,
            entry_points,
            functions,
            globals,
            constants,
            overrides,
            structs,
            members,
            enables: BTreeSet::new(),
            function_checks: Vec::new(),
            checks_off: Checks::new(),
            polyfills: BTreeMap::new(),
        }
    }

    fn module_text(&mut self) -> Result<String, Diagnostic> {
        let mut paragraphs = self.structs()?;
        paragraphs.extend([self.constants()?, self.overrides()?, self.variables()?]);
        for (handle, function) in self.module.functions.iter() {
            let (name, info) = (self.functions[handle.index()].clone(), self.info);
            let (text, checks) = Body::write_function(self, &name, function, &info[handle])?;
            self.function_checks.push(checks);
            paragraphs.push(text);
        }
        for (index, entry) in self.module.entry_points.iter().enumerate() {
            let (name, info) = (self.entry_points[index].clone(), self.info.get_entry_point(index));
            let attributes = self.stage_attributes(entry)?;
            let (text, _) = Body::write_function(self, &name, &entry.function, info)?;
            paragraphs.push(format!("{attributes}\n{text}"));
        }
        paragraphs.extend(std::mem::take(&mut self.polyfills).into_values());

        let enables = self.enables.iter().map(|extension| format!("enable {extension};\n"));
        let filters = self.checks_off.iter().map(|check| format!("diagnostic(off, {check});\n"));
        paragraphs.insert(0, enables.chain(filters).collect());
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        Ok(paragraphs.join("\n"))
    }
}

fn is_built_in(module: &Module, ty: Handle<Type>) -> bool {
    let special = &module.special_types;
    let singular = [
        special.ray_desc,
        special.ray_intersection,
        special.external_texture_params,
        special.external_texture_transfer_function,
    ];
    singular.contains(&Some(ty)) || special.predeclared_types.values().any(|&result| result == ty)
}

fn unsayable(what: impl Display, span: Span) -> Diagnostic {
    super::diagnostic("unsupported-in-wgsl", format!("WGSL cannot express {what}"), span)
}
