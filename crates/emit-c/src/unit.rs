//! The file as a whole: what it holds, and in what order.

use ir_analysis::calls::reachable;
use ir_core::{
    Const, Diagnostic, External, Func, Function, Global, Init, Module, Override, Scalar,
    SecondaryMap, Space, Stage,
};
use rustc_hash::FxHashMap;

use crate::function::Writer;
use crate::linear::reinterpret;
use crate::names::{Namer, whole_word, word};
use crate::scalar::{Scalars, inline_math};
use crate::types::CTypes;
use crate::vector::Helpers;
use crate::{Dialect, Kernel, Options, Output, gcc_flags, unsupported};

/// What the functions of one file share.
pub(crate) struct Unit<'m> {
    pub module: &'m Module,
    pub options: Options,
    pub dialect: Dialect,
    pub types: CTypes<'m>,
    pub scalars: Scalars,
    pub vectors: Helpers,
    pub constants: FxHashMap<Const, String>,
    pub function_names: SecondaryMap<Func, String>,
    pub external_names: SecondaryMap<External, String>,
    /// The declarations of the external functions that are called.
    pub externals: String,
    /// The definitions of constants and globals.
    pub data: String,
    pub uses_scratch: bool,
    pub uses_streams: bool,
    globals: FxHashMap<Global, String>,
    pub namer: Namer,
}

impl<'m> Unit<'m> {
    pub fn new(module: &'m Module, options: Options, dialect: Dialect) -> Self {
        let mut namer = Namer::default();
        for ours in ["reglet_arg", "reglet_scratch_pool"] {
            namer.unique(ours.into());
        }
        Self {
            module,
            options,
            dialect,
            types: CTypes::new(module, dialect),
            scalars: Scalars::new(options, dialect),
            vectors: Helpers::default(),
            constants: FxHashMap::default(),
            function_names: SecondaryMap::new(),
            external_names: SecondaryMap::new(),
            externals: String::new(),
            data: String::new(),
            uses_scratch: false,
            uses_streams: false,
            globals: FxHashMap::default(),
            namer,
        }
    }

    pub fn write(mut self) -> Result<Output, Diagnostic> {
        let module = self.module;
        let is_cuda = self.dialect == Dialect::Cuda;
        let is_library = !is_cuda && module.entry_points().next().is_none();
        let is_exported = |function: &Function| function.entry.is_some() || is_library;
        for (func, function) in module.funcs.iter() {
            let prefix = if is_exported(function) { "reglet" } else { "fn" };
            let label = if is_cuda { whole_word } else { word }(function.label());
            self.function_names[func] = self.namer.unique(format!("{prefix}_{label}"));
        }
        let (mut prototypes, mut definitions, mut kernels) =
            (String::new(), Vec::new(), Vec::new());
        let initializers: Vec<Func> = module.initializers().collect();
        for func in self.reachable(is_exported)? {
            let function = &module.funcs[func];
            let (header, body) = self.function(func).map_err(|error| error.at(function.span))?;
            let linkage = self.dialect.local_linkage();
            let header =
                if is_exported(function) { header } else { format!("{linkage} inline {header}") };
            if initializers.contains(&func) {
                prototypes += &format!("{header};\n");
            }
            definitions.push(format!("{header}\n{{\n{body}}}\n"));
        }
        if is_cuda {
            let source = self.assemble_cuda(&prototypes, &definitions.join("\n"));
            return Ok(Output { source, kernels });
        }
        for func in module.entry_points() {
            let symbol = self.function_names[func].clone();
            let call_symbol = self.namer.unique(format!("{symbol}_call"));
            definitions.push(Self::uniform_entry(&module.funcs[func], &symbol, &call_symbol));
            kernels.push(Kernel { name: module.funcs[func].label().into(), symbol, call_symbol });
        }
        Ok(Output { source: self.assemble(&prototypes, &definitions.join("\n")), kernels })
    }

    /// The functions that the file needs, callees first.
    fn reachable(&self, is_exported: impl Fn(&Function) -> bool) -> Result<Vec<Func>, Diagnostic> {
        let module = self.module;
        let exported = module.funcs.keys().filter(|&func| is_exported(&module.funcs[func]));
        let needed = reachable(module, exported.chain(module.initializers()));
        let mut order = module.call_order()?;
        order.retain(|&func| needed.contains(func));
        Ok(order)
    }

    /// A function's header and body.
    fn function(&mut self, func: Func) -> Result<(String, String), Diagnostic> {
        let function = &self.module.funcs[func];
        if let (Dialect::Cuda, Some(entry)) = (self.dialect, &function.entry) {
            return self.cuda_entry(func, entry);
        }
        if let Some(entry) = function.entry.as_ref().filter(|entry| entry.stage != Stage::Kernel) {
            let what = format!("the {} entry point `{}`", entry.stage, function.label());
            return Err(unsupported(what).with_help("only `kernel` entry points become C"));
        }
        let result = function.result.map(|ty| self.types.value(ty)).transpose()?;
        let mut writer = Writer::new(self, function);
        let (mut params, body) = (writer.params()?, writer.body()?);
        let result = if function.entry.is_some() {
            params.extend(result.map(|ty| format!("{ty} *rg_result")));
            "int".into()
        } else {
            result.unwrap_or_else(|| "void".into())
        };
        Ok((format!("{result} {}({})", self.function_names[func], parameter_list(&params)), body))
    }

    /// The function that takes a kernel's arguments from an array.
    fn uniform_entry(function: &Function, symbol: &str, call_symbol: &str) -> String {
        let argument = |(slot, &param)| match function.ty(param).as_scalar() {
            Some(Scalar::Bool) => format!("args[{slot}].u8 != 0"),
            Some(Scalar::F16) => {
                reinterpret(Dialect::C, "uint16_t", "_Float16", &format!("args[{slot}].u16"))
            }
            Some(scalar) => format!("args[{slot}].{scalar}"),
            None => format!("args[{slot}].pointer"),
        };
        let mut args: Vec<String> = function.params().iter().enumerate().map(argument).collect();
        args.extend(function.result.map(|_| format!("args[{}].pointer", function.params().len())));
        let (unused, args) = if args.is_empty() {
            ("    (void)args;\n", String::new())
        } else {
            ("", parameter_list(&args))
        };
        format!(
            "int {call_symbol}(const reglet_arg *args)\n{{\n{unused}    return {symbol}({args});\n}}\n"
        )
    }

    fn assemble(&self, prototypes: &str, definitions: &str) -> String {
        let when = |wanted: bool, text| if wanted { text } else { "" };
        let [flags, libraries] =
            [self.options.compiler_flags(), self.options.libraries()].map(|each| each.join(" "));
        let heading = format!(
            "/* Written by Reglet.\n   Build with: {flags} {libraries}\n   For GCC add: {} */\n",
            gcc_flags().join(" ")
        );
        let scalar_math = inline_math("double", "", "uint64_t");
        let sections = [
            &heading,
            include_str!("runtime/prelude.h"),
            when(!self.options.contract, include_str!("runtime/no_contraction.h")),
            when(!self.scalars.vector_functions.is_empty(), include_str!("runtime/vector_math.h")),
            &self.scalars.vector_functions,
            when(self.uses_scratch, include_str!("runtime/scratch.h")),
            when(self.scalars.uses_inline_math, include_str!("runtime/inline_math.h")),
            when(self.scalars.uses_inline_math, &scalar_math),
            when(self.uses_streams, include_str!("runtime/stream.h")),
            &self.types.declarations,
            when(!self.externals.is_empty(), include_str!("runtime/externals.h")),
            &self.externals,
            &self.scalars.helpers,
            when(!self.vectors.text.is_empty(), include_str!("runtime/vectors.h")),
            &self.vectors.text,
            &self.data,
            prototypes,
            definitions,
            // Last, so that the macros of its headers cannot meet a user's names.
            when(self.uses_scratch, include_str!("runtime/scratch.c")),
        ];
        sections.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// The name of a private variable. It must be one that is only read.
    pub fn global(&mut self, global: Global) -> Result<String, Diagnostic> {
        if let Some(name) = self.globals.get(&global) {
            return Ok(name.clone());
        }
        let data = &self.module.globals[global];
        let label = data.name.as_deref().unwrap_or("unnamed");
        let first = match (data.space, data.init) {
            (Space::Private, Some(Init::Const(constant))) => self.constant_initializer(constant)?,
            (Space::Private, None) => self.dialect.zeros().into(),
            _ => {
                let what = format!("the {} global `{label}`", data.space);
                return Err(unsupported(what).with_help("pass it to the kernel as a parameter"));
            }
        };
        let name = self.namer.unique(format!("rg_global_{}", word(label)));
        let (linkage, ty) = (self.dialect.local_linkage(), self.types.stored(data.ty)?);
        self.data += &format!("{linkage} const {ty} {name} = {first};\n");
        self.globals.insert(global, name.clone());
        Ok(name)
    }

    /// C has no overrides, so each takes its default.
    pub fn override_value(&mut self, which: Override) -> Result<String, Diagnostic> {
        let data = &self.module.overrides[which];
        match data.init {
            Some(Init::Const(constant)) => self.constant(constant),
            Some(Init::Computed(func)) => Ok(format!("{}()", self.function_names[func])),
            None => {
                let label = data.name.as_deref().unwrap_or("unnamed");
                Err(unsupported(format!("the override `{label}`, which has no value,")))
            }
        }
    }
}

/// Parameters or arguments, on as many lines as they need.
pub(crate) fn parameter_list(items: &[String]) -> String {
    const WIDTH: usize = 96;
    let plain = items.join(", ");
    if plain.len() < WIDTH / 2 {
        return if items.is_empty() { "void".into() } else { plain };
    }
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut().filter(|line| line.len() + item.len() < WIDTH) {
            Some(line) => *line += &format!(", {item}"),
            None => lines.push(format!("\n        {item}")),
        }
    }
    lines.join(",")
}
