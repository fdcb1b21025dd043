//! Printing functions.

use std::fmt::{self, Display, Formatter, from_fn};

use cranelift_entity::SecondaryMap;

use super::listing::{Mark, Site};
use super::names::{Namer, quote};
use super::types::Speller;
use super::{filter, io, separated};
use crate::{
    Case, Dimension, EntryPoint, Event, Func, Function, Inst, Module, Op, Region, Stage, Value,
    ValueDef,
};

pub(super) struct FunctionPrinter<'a> {
    module: &'a Module,
    speller: Speller<'a>,
    func: Func,
    function: &'a Function,
    names: SecondaryMap<Value, String>,
}

impl<'a> FunctionPrinter<'a> {
    pub fn new(module: &'a Module, speller: Speller<'a>, func: Func) -> Self {
        let function = &module.funcs[func];
        let (mut names, mut namer) = (SecondaryMap::<Value, String>::new(), Namer::default());
        for value in super::defined_values(function) {
            names[value] = namer.fresh(function.value_name(value));
        }
        Self { module, speller, func, function, names }
    }

    fn operand(&self, value: Value) -> impl Display {
        let (value, symbols) = (self.function.resolve(value), self.speller.symbols);
        from_fn(move |f| match self.function.def(value) {
            ValueDef::Const(constant) if symbols.constants.contains_key(&constant) => {
                write!(f, "@{}", symbols.constants[&constant])
            }
            ValueDef::Const(constant) => {
                self.speller.constant(&self.module.consts, constant).fmt(f)
            }
            ValueDef::Global(global) => write!(f, "@{}", symbols.globals[global]),
            ValueDef::Override(which) => write!(f, "@{}", symbols.overrides[which]),
            _ if self.names[value].is_empty() => f.write_str("%<removed>"),
            _ => write!(f, "%{}", self.names[value]),
        })
    }

    fn definitions(&self, values: &'a [Value]) -> impl Display {
        separated(values.iter().map(move |&value| {
            from_fn(move |f| {
                let param = self.function.param(value);
                let ty = self.speller.ty(self.function.ty(value));
                let noalias = if param.noalias { " noalias" } else { "" };
                let relaxed = if param.relaxed { " relaxed" } else { "" };
                write!(f, "%{}: {ty}{}{noalias}{relaxed}", self.names[value], io(param.io))
            })
        }))
    }

    fn write_entry(&self, f: &mut Formatter<'_>, entry: &EntryPoint) -> fmt::Result {
        write!(f, " {}", entry.stage)?;
        let spell = |size: &Dimension| match *size {
            Dimension::Fixed(size) => size.to_string(),
            Dimension::Override(which) => format!("@{}", self.speller.symbols.overrides[which]),
        };
        if entry.stage == Stage::Compute {
            write!(f, "({})", separated(entry.workgroup_size.iter().map(spell)))?;
        }
        if let Some(size) = &entry.subgroup_size {
            write!(f, " subgroup_size({})", spell(size))?;
        }
        entry.early_depth_test.map_or(Ok(()), |test| write!(f, " early_depth_test({test})"))?;
        f.write_str(if entry.invariant { " invariant" } else { "" })
    }

    fn write_header(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (function, symbol) = (self.function, &self.speller.symbols.funcs[self.func]);
        write!(f, "func @{symbol}({})", self.definitions(function.params()))?;
        if let Some(ty) = function.result {
            write!(f, " -> {}{}", self.speller.ty(ty), io(function.result_io))?;
        }
        if let Some(entry) = &function.entry {
            self.write_entry(f, entry)?;
        }
        function.filters.iter().try_for_each(|each| write!(f, " {}", filter(each)))
    }

    fn write_inst(&self, f: &mut Formatter<'_>, inst: Inst) -> fmt::Result {
        let (op, args) = (self.function.op(inst), self.function.args(inst));
        if let results @ [_, ..] = self.function.results(inst) {
            write!(f, "{} = ", self.definitions(results))?;
        }
        let hints = self.function.hints(inst);
        if !hints.is_empty() {
            write!(f, "hint({}) ", separated(hints.iter()))?;
        }
        let operands = separated(args.iter().map(|&arg| self.operand(arg)));
        match op {
            Op::Call(callee) => {
                write!(f, "call @{}({operands})", self.speller.symbols.funcs[callee])
            }
            Op::CallExternal(callee, _) => {
                write!(f, "call @{}({operands})", self.speller.symbols.externals[callee])
            }
            Op::DebugPrintf(format) => {
                let text = self.module.formats.get(format).map_or("", |text| text);
                write!(f, "{op} {}", quote(text))?;
                args.iter().try_for_each(|&arg| write!(f, ", {}", self.operand(arg)))
            }
            _ if args.is_empty() => op.fmt(f),
            _ => write!(f, "{op} {operands}"),
        }
    }

    fn write_region_header(
        &self,
        f: &mut Formatter<'_>,
        region: Region,
        owner: Inst,
    ) -> fmt::Result {
        let cases = self.function.cases(region).iter().map(|case| match case {
            Case::Value(value) => value.to_string(),
            Case::Default => "default".into(),
        });
        match (self.function.op(owner), self.function.region_index(region)) {
            (Op::Switch, _) => write!(f, " case {}", separated(cases))?,
            (Op::Loop, 1) => f.write_str(" continuing")?,
            (_, 1..) => f.write_str(" else")?,
            _ => {}
        }
        match self.function.region_params(region) {
            [] => Ok(()),
            params => write!(f, " ({})", self.definitions(params)),
        }
    }

    /// A `yield` of nothing goes unsaid.
    fn is_implied(&self, inst: Inst) -> bool {
        let function = self.function;
        function.op(inst) == Op::Yield
            && function.args(inst).is_empty()
            && function.next(inst).is_none()
    }

    /// So does an `else` or `continuing` that holds nothing more.
    fn is_implied_region(&self, region: Region) -> bool {
        let function = self.function;
        function.region_index(region) == 1
            && function.region_params(region).is_empty()
            && function.cases(region).is_empty()
            && function.first(region).is_some_and(|inst| self.is_implied(inst))
    }

    pub fn write(&self, f: &mut Formatter<'_>, mark: Mark<'_>) -> fmt::Result {
        mark(Site::Func(self.func));
        // Indentation stops growing, so that the text stays linear in the module.
        let indent =
            |f: &mut Formatter<'_>, depth: usize| write!(f, "\n{:1$}", "", depth.min(40) * 2);
        let mut depth = 0;
        for event in self.function.walk(self.function.body()) {
            match event {
                Event::Enter(region) | Event::Leave(region) if self.is_implied_region(region) => {}
                Event::Enter(region) => {
                    match self.function.owner(region) {
                        Some(owner) => self.write_region_header(f, region, owner)?,
                        None => self.write_header(f)?,
                    }
                    f.write_str(" {")?;
                    depth += 1;
                }
                Event::Inst(inst) if !self.is_implied(inst) => {
                    indent(f, depth)?;
                    mark(Site::Inst(self.func, inst));
                    self.write_inst(f, inst)?;
                }
                Event::Leave(_) => {
                    depth -= 1;
                    indent(f, depth)?;
                    f.write_str("}")?;
                }
                Event::Inst(_) | Event::Done(_) => {}
            }
        }
        writeln!(f)
    }
}
