//! Prints a module in WGSL's syntax.

mod arithmetic;
mod constants;
mod declarations;
mod early;
mod expression;
mod helpers;
mod host;
mod identifiers;
mod interface;
mod intrinsics;
mod layout;
mod overloads;
mod resources;
mod statement;
mod textures;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use ir_analysis::effects::CallSummaries;
use ir_analysis::uniformity::{Need, Uniformity};
use ir_core::{
    Const, Diagnostic, EntitySet, Func, Global, Module, Override, SecondaryMap, Span, Type,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::early::Operand;
use crate::Output;
use ir_source::names::Names;
use ir_source::tree::{Body, Local};

type Result<T> = std::result::Result<T, Diagnostic>;

const STYLE: ir_source::Style = ir_source::Style {
    names_pointers: true,
    tells_exchanges: true,
    nests_values: true,
    nests_effects: true,
};

pub(crate) fn write(module: &Module) -> Result<Output> {
    let program = Program::of(module)?;
    let mut writer = Writer::new(module, FxHashSet::default());
    let mut text = writer.module(&program)?;
    // Only the finished text shows whether a user's `step` or `length` hides one that is needed.
    if writer.words.iter().any(|word| writer.names.has_declared(word)) {
        writer = Writer::new(module, writer.words);
        text = writer.module(&program)?;
    }
    Ok(Output { text, interface: writer.for_host(), warnings: writer.warnings })
}

/// All that is worked out before any name is chosen.
struct Program {
    /// The functions to write: callees before their callers, and entry points last.
    functions: Vec<(Func, Body)>,
    uniformity: Uniformity,
}

impl Program {
    fn of(module: &Module) -> Result<Self> {
        let (mut initializers, mut calls) = (EntitySet::new(), CallSummaries::new());
        initializers.extend(module.initializers());
        let is_plain =
            |&func: &Func| module.funcs[func].entry.is_none() && !initializers.contains(func);
        let order = module.call_order()?.into_iter().filter(is_plain).chain(module.entry_points());
        let functions =
            order.map(|func| Ok((func, ir_source::body(module, func, &mut calls, STYLE)?)));
        Ok(Self {
            functions: functions.collect::<Result<_>>()?,
            uniformity: Uniformity::of(module)?,
        })
    }
}

/// What is known of a module while it is written.
struct Writer<'m> {
    module: &'m Module,
    names: Names,
    /// The predeclared names and the helpers that the text uses.
    words: FxHashSet<String>,
    funcs: SecondaryMap<Func, String>,
    globals: SecondaryMap<Global, String>,
    overrides: SecondaryMap<Override, Option<Operand>>,
    /// The constants that are declared, and not written where they are used.
    tables: SecondaryMap<Const, Option<String>>,
    structs: SecondaryMap<Type, Option<types::StructNames>>,
    interface_structs: FxHashMap<Type, interface::InterfaceStruct>,
    /// First values that WGSL cannot spell at module scope, which each entry point assigns.
    late_first_values: Vec<(Global, Const)>,
    locals: SecondaryMap<Local, Option<Operand>>,
    /// Set while an initializer is written, where no function of the module may be called.
    at_module_scope: bool,
    /// The place in the source of what is being written.
    span: Span,
    directives: BTreeSet<String>,
    /// Functions that stand in for what WGSL lacks, by name.
    helpers: BTreeMap<String, String>,
    warnings: Vec<Diagnostic>,
    warned_of: FxHashSet<String>,
}

impl<'m> Writer<'m> {
    fn new(module: &'m Module, reserved: FxHashSet<String>) -> Self {
        Self {
            module,
            names: Names::avoiding(reserved),
            words: FxHashSet::default(),
            funcs: SecondaryMap::new(),
            globals: SecondaryMap::new(),
            overrides: SecondaryMap::new(),
            tables: SecondaryMap::new(),
            structs: SecondaryMap::new(),
            interface_structs: FxHashMap::default(),
            late_first_values: Vec::new(),
            locals: SecondaryMap::new(),
            at_module_scope: false,
            span: Span::NONE,
            directives: BTreeSet::new(),
            helpers: BTreeMap::new(),
            warnings: Vec::new(),
            warned_of: FxHashSet::default(),
        }
    }

    fn module(&mut self, program: &Program) -> Result<String> {
        let mut paragraphs = self.declarations(program)?;
        for (func, body) in &program.functions {
            self.span = self.module.funcs[*func].span;
            paragraphs.push(self.function(*func, body)?);
        }
        paragraphs.extend(std::mem::take(&mut self.helpers).into_values());
        self.check_slots()?;
        self.check_vertex_shaders();

        if let Some((func, inst)) = program.uniformity.violation(Need::Barrier) {
            self.span = self.module.funcs[func].inst_span(inst);
            self.wgpu_only("a barrier in control flow that is not provably uniform");
        }
        if !self.warned_of.is_empty() {
            // wgpu has subgroups without this directive, and refuses it.
            self.directives.remove("enable subgroups");
        }
        let mut directives: String = self.directives.iter().map(|it| format!("{it};\n")).collect();
        for (need, rule) in [(Need::Derivative, "derivative"), (Need::Subgroup, "subgroup")] {
            if program.uniformity.violation(need).is_some() {
                directives += &format!("diagnostic(off, {rule}_uniformity);\n");
            }
        }
        paragraphs.insert(0, directives);
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        Ok(paragraphs.join("\n"))
    }

    /// Notes that the text uses a predeclared name, which nothing may then hide.
    fn word<'w>(&mut self, word: &'w str) -> &'w str {
        if !self.words.contains(word) {
            self.words.insert(word.to_owned());
        }
        word
    }

    fn enable(&mut self, extension: &str) {
        self.directives.insert(format!("enable {extension}"));
    }

    /// Warns, once for each construct, that only wgpu's dialect has it.
    fn wgpu_only(&mut self, construct: impl Display) {
        let message = format!("only wgpu takes {construct}: browsers refuse this WGSL");
        if self.warned_of.insert(message.clone()) {
            self.warnings.push(Diagnostic::warning("wgpu-only", message).at(self.span));
        }
    }

    fn unsayable(&self, what: impl Display) -> Diagnostic {
        Diagnostic::error("unsupported-in-wgsl", format!("WGSL cannot express {what}"))
            .at(self.span)
    }
}
