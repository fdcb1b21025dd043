//! Parsing functions. Open regions are kept on a stack of our own, so nesting costs no recursion.

use ir_core::{
    Case, DepthTest, Diagnostic, Dimension, EntryPoint, Func, Function, Hint, Inst, Op, Position,
    Region, Stage, Type, Value, ValueDef,
};
use rustc_hash::FxHashMap;

use crate::lexer::{Kind, Token, syntax};
use crate::parser::{Item, Parsed, Parser, defined_twice, undefined};

type Definition<'a> = (Token<'a>, Type);

struct OpenRegion<'a> {
    region: Region,
    /// The values that names stood for before this region took them over.
    shadowed: Vec<(&'a str, Value)>,
    /// The names of its owner's results, which come into view after the last region.
    results: Vec<Definition<'a>>,
}

struct Body<'p, 'a> {
    parser: &'p mut Parser<'a>,
    func: Func,
    /// A name stays known after its region ends, so that the validator can explain such a use.
    values: FxHashMap<&'a str, Value>,
    current: OpenRegion<'a>,
    outer: Vec<OpenRegion<'a>>,
}

impl<'a> Parser<'a> {
    pub fn function(&mut self) -> Parsed<()> {
        let keyword = self.advance();
        let func = self.func()?;
        self.module.funcs[func].span = self.span_from(keyword);
        let region = self.module.funcs[func].body();
        let current = OpenRegion { region, shadowed: Vec::new(), results: Vec::new() };
        let mut body =
            Body { parser: self, func, values: FxHashMap::default(), current, outer: Vec::new() };
        body.header()?;
        body.statements()
    }

    fn definition(&mut self) -> Parsed<Definition<'a>> {
        let symbol = self.take(Kind::Symbol('%'), "a name after `%`")?;
        self.expect(":")?;
        Ok((symbol, self.ty()?))
    }

    fn entry_point(&mut self) -> Parsed<Option<EntryPoint>> {
        let first = self.peek();
        let Some(mut entry) = self.eat_keyword(Stage::from_name).map(EntryPoint::new) else {
            return Ok(None);
        };
        if entry.stage == Stage::Compute {
            let sizes = self.parenthesized(|p| p.count(Dimension::Fixed, Dimension::Override))?;
            let wrong = |_| syntax("a workgroup has three sizes", self.span_from(first));
            entry.workgroup_size = sizes.try_into().map_err(wrong)?;
        }
        entry.subgroup_size =
            self.attribute("subgroup_size", |p| p.count(Dimension::Fixed, Dimension::Override))?;
        entry.early_depth_test = self
            .attribute("early_depth_test", |p| p.keyword("a depth test", DepthTest::from_name))?;
        entry.invariant = self.eat("invariant");
        Ok(Some(entry))
    }

    fn operation(&mut self) -> Parsed<Op> {
        if self.eat("call") {
            return match self.item("a function", |item| item.is_function().then_some(item))? {
                Item::External(callee) => {
                    Ok(Op::CallExternal(callee, self.module.externals[callee].effects))
                }
                Item::Func(callee) => Ok(Op::Call(callee)),
                _ => Err(self.expected("a function")),
            };
        }
        if self.eat("debug_printf") {
            let format = self.take(Kind::Quoted, "a format string")?.name()?;
            self.eat(",");
            return Ok(Op::DebugPrintf(self.module.formats.push(format.into())));
        }
        let word = self.take(Kind::Word, "an operation")?;
        Op::from_mnemonic(word.text).ok_or_else(|| {
            let name = word.text.split('.').next().unwrap_or_default();
            let message = match Op::NAMES.contains(&name) {
                true => format!("`{}` does not have the suffixes that `{name}` takes", word.text),
                false => format!("`{name}` is not an operation"),
            };
            Diagnostic::error("unknown-operation", message).at(word.span())
        })
    }
}

impl<'a> Body<'_, 'a> {
    fn function(&mut self) -> &mut Function {
        &mut self.parser.module.funcs[self.func]
    }

    fn bind(&mut self, symbol: Token<'a>, value: Value) -> Parsed<()> {
        let name = symbol.name()?;
        self.function().set_value_name(value, (!name.is_empty()).then(|| name.into()));
        let Some(earlier) = self.values.insert(symbol.text, value) else { return Ok(()) };
        let home = match self.function().def(earlier) {
            ValueDef::Result(inst) => self.function().parent(inst),
            ValueDef::Param(region) => Some(region),
            _ => None,
        };
        if home == Some(self.current.region) {
            return Err(defined_twice(symbol));
        }
        self.current.shadowed.push((symbol.text, earlier));
        Ok(())
    }

    fn bind_results(&mut self, inst: Inst, results: Vec<Definition<'a>>) -> Parsed<()> {
        results.into_iter().try_for_each(|(symbol, ty)| {
            let value = self.function().add_result(inst, ty);
            self.bind(symbol, value)
        })
    }

    fn bind_param(&mut self, (symbol, ty): Definition<'a>) -> Parsed<Value> {
        let region = self.current.region;
        let value = self.function().add_param(region, ty);
        self.bind(symbol, value).map(|()| value)
    }

    fn header(&mut self) -> Parsed<()> {
        let params = self.parser.parenthesized(|p| {
            Ok((p.definition()?, p.io()?, [p.eat("noalias"), p.eat("relaxed")]))
        })?;
        for (definition, io, [noalias, relaxed]) in params {
            let value = self.bind_param(definition)?;
            let param = self.function().param_mut(value);
            (param.io, param.noalias, param.relaxed) = (io, noalias, relaxed);
        }
        if self.parser.eat("->") {
            self.function().result = Some(self.parser.ty()?);
            self.function().result_io = self.parser.io()?;
        }
        self.function().entry = self.parser.entry_point()?;
        while let Some(filter) = self.parser.filter()? {
            self.function().filters.push(filter);
        }
        self.parser.expect("{")
    }

    fn statements(&mut self) -> Parsed<()> {
        loop {
            self.parser.skip_newlines();
            if !self.parser.eat("}") {
                self.instruction()?;
            } else if let Some(outer) = self.outer.pop() {
                let closed = std::mem::replace(&mut self.current, outer);
                self.close_region(closed)?;
            } else {
                return Ok(());
            }
        }
    }

    fn operands(&mut self, op: Op) -> Parsed<Vec<Value>> {
        let (values, func) = (&self.values, self.func);
        let operand = |p: &mut Parser<'a>| match p.peek().kind {
            Kind::Symbol('%') => {
                let symbol = p.advance();
                values.get(symbol.text).copied().ok_or_else(|| undefined(symbol))
            }
            Kind::Symbol('@') => {
                let what = "a constant, a global or an override";
                match p.item(what, |item| (!item.is_function()).then_some(item))? {
                    Item::Const(constant) => Ok(p.module.const_value(func, constant)),
                    Item::Global(global) => Ok(p.module.global_value(func, global)),
                    Item::Override(which) => Ok(p.module.override_value(func, which)),
                    _ => Err(p.expected(what)),
                }
            }
            _ => p.constant().map(|constant| p.module.const_value(func, constant)),
        };
        match (op, self.parser.peek().kind) {
            _ if op.is_call() => self.parser.parenthesized(operand),
            (_, Kind::Newline | Kind::End | Kind::Mark('{' | '}' | '(')) => Ok(Vec::new()),
            _ => self.parser.list(operand),
        }
    }

    fn instruction(&mut self) -> Parsed<()> {
        let first = self.parser.peek();
        let mut results = Vec::new();
        if first.kind == Kind::Symbol('%') {
            results = self.parser.list(Parser::definition)?;
            self.parser.expect("=")?;
        }
        let hints =
            self.parser.attribute("hint", |p| p.list(|p| p.keyword("a hint", Hint::from_name)))?;
        let op = self.parser.operation()?;
        let args = self.operands(op)?;
        let (span, end) = (self.parser.span_from(first), Position::End(self.current.region));
        let inst = self.function().create_inst(op, &args, &[], span);
        self.function().insert(inst, end);
        self.function().set_hints(inst, hints.into_iter().flatten().collect());
        if op.has_regions() {
            return self.open_region(inst, results);
        }
        self.bind_results(inst, results)?;
        self.parser.end_line()
    }

    fn open_region(&mut self, owner: Inst, results: Vec<Definition<'a>>) -> Parsed<()> {
        let region = self.function().add_region(owner);
        let opened = OpenRegion { region, shadowed: Vec::new(), results };
        self.outer.push(std::mem::replace(&mut self.current, opened));
        if self.function().op(owner) == Op::Switch {
            self.parser.expect("case")?;
            let label = |p: &mut Parser<'_>| match p.eat("default") {
                true => Ok(Case::Default),
                false => p.number().map(Case::Value),
            };
            let cases = self.parser.list(label)?;
            self.function().set_cases(region, cases);
        }
        if self.parser.peek().text == "(" {
            for definition in self.parser.parenthesized(Parser::definition)? {
                self.bind_param(definition)?;
            }
        }
        self.parser.expect("{")
    }

    fn imply_yield(&mut self, region: Region, owner: Inst) {
        let function = self.function();
        if function.terminator(region).is_none() {
            let end = function.create_inst(Op::Yield, &[], &[], function.inst_span(owner));
            function.insert(end, Position::End(region));
        }
    }

    fn close_region(&mut self, closed: OpenRegion<'a>) -> Parsed<()> {
        self.values.extend(closed.shadowed.into_iter().rev());
        let Some(owner) = self.function().owner(closed.region) else { return Ok(()) };
        self.imply_yield(closed.region, owner);
        let op = self.function().op(owner);
        let has_another = match op {
            Op::Switch => self.parser.peek().text == "case",
            Op::Loop => self.parser.eat("continuing"),
            _ => self.parser.eat("else"),
        };
        if has_another {
            return self.open_region(owner, closed.results);
        }
        if matches!(op, Op::If | Op::Loop) && self.function().regions(owner).len() == 1 {
            let second = self.function().add_region(owner);
            self.imply_yield(second, owner);
        }
        self.bind_results(owner, closed.results)?;
        self.parser.end_line()
    }
}
