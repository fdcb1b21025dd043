//! Parsing what stands at module level.

use ir_core::{
    Access, Binding, Bounds, Builtin, Diagnostic, EntityRef, ExternalData, ExternalEffects,
    FORMAT_VERSION, Filter, FilterLevel, Function, GlobalData, Guard, Init, Interpolation, Io,
    LayoutRules, Location, Member, Module, Override, OverrideData, Sampling, Space, Span,
    StructType, TypeData,
};

use crate::lexer::{Kind, syntax};
use crate::parser::{Item, Parsed, Parser};

/// Refuses a later version before its text, which may not even cut into tokens, is looked at.
pub fn check_version(text: &str) -> Parsed<()> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let code = line.split("//").next().unwrap_or_default();
        let mut words = code.trim_start_matches('\u{feff}').split_whitespace();
        match (words.next(), words.next().and_then(|word| word.parse::<u64>().ok())) {
            (None, _) => start += line.len(),
            (Some("rir"), Some(version)) if !(1..=FORMAT_VERSION.into()).contains(&version) => {
                let message = format!(
                    "this file has format version {version}, and this Reglet reads up to version {FORMAT_VERSION}"
                );
                return Err(Diagnostic::error("format-version", message)
                    .at(Span::new(start, start + code.trim_end().len()))
                    .with_help("open it with a newer Reglet"));
            }
            _ => break,
        }
    }
    Ok(())
}

impl Parser<'_> {
    pub fn module(mut self) -> Parsed<Module> {
        self.declare_functions()?;
        self.skip_newlines();
        if self.eat("rir") {
            self.number::<u32>()?;
        }
        loop {
            self.skip_newlines();
            match self.peek().text {
                "" => return Ok(self.module),
                "struct" | "record" => self.structure()?,
                "const" => self.named_constant()?,
                "override" => self.override_item()?,
                "global" => self.global()?,
                "extern" => self.external()?,
                "func" => self.function()?,
                _ if self.eat("precise") => self.module.precise = true,
                _ if self.eat("demotes") => self.module.demotes = true,
                _ if self.eat("clamps_bias") => self.module.clamps_bias = true,
                _ if self.eat("unclamped_depth") => self.module.unclamped_depth = true,
                _ if self.eat("unguarded") => {
                    let guards = self.list(|p| p.keyword("a guard", Guard::from_name))?;
                    self.module.unguarded.extend(guards);
                }
                "spirv" => {
                    self.module.spirv_version = self.attribute("spirv", |p| {
                        let major = p.number()?;
                        p.expect(",")?;
                        Ok((major, p.number()?))
                    })?;
                }
                _ if self.eat("bounds") => {
                    self.module.bounds = self.keyword("a bounds policy", Bounds::from_name)?;
                }
                _ => {
                    let what =
                        "`func`, `extern`, `global`, `const`, `override`, `struct` or `record`";
                    let filter = self.filter()?.ok_or_else(|| self.expected(what))?;
                    self.module.filters.push(filter);
                }
            }
            self.end_line()?;
        }
    }

    /// Only functions, and overrides as sizes, may be used before their definition.
    fn declare_functions(&mut self) -> Parsed<()> {
        for at in 1..self.tokens.len() {
            let symbol = self.tokens[at];
            if symbol.kind == Kind::Symbol('@') && self.tokens[at - 1].text == "func" {
                let func = self.module.funcs.push(Function::new(&symbol.name()?));
                self.define(symbol, Item::Func(func))?;
            } else if symbol.kind == Kind::Symbol('@') && self.tokens[at - 1].text == "override" {
                self.overrides.insert(symbol.text, Override::new(self.overrides.len()));
            }
        }
        Ok(())
    }

    pub fn filter(&mut self) -> Parsed<Option<Filter>> {
        self.attribute("filter", |p| {
            let level = p.keyword("`off`, `info`, `warning` or `error`", FilterLevel::from_name)?;
            p.expect(",")?;
            let rule = p.take(Kind::Word, "a rule").or_else(|_| p.take(Kind::Quoted, "a rule"))?;
            Ok(Filter { level, rule: rule.name()?.into() })
        })
    }

    pub fn io(&mut self) -> Parsed<Option<Io>> {
        if let Some(builtin) =
            self.attribute("builtin", |p| p.keyword("a builtin", Builtin::from_name))?
        {
            return Ok(Some(Io::Builtin(builtin)));
        }
        self.attribute("location", |p| {
            let mut location = Location::new(p.number()?);
            location.interpolation = p.optional(Interpolation::from_name);
            location.sampling = p.optional(Sampling::from_name);
            location.blend_src = if p.option("blend_src") { Some(p.number()?) } else { None };
            location.per_primitive = p.option("per_primitive");
            location.relaxed = p.option("relaxed");
            Ok(Io::Location(location))
        })
    }

    /// A member, and whether it gave its offset.
    fn member(&mut self) -> Parsed<(Member, bool)> {
        let is_named =
            self.peek_at(1).text == ":" && matches!(self.peek().kind, Kind::Word | Kind::Quoted);
        let name = if is_named { self.advance().name()? } else { "".into() };
        if is_named {
            self.expect(":")?;
        }
        let mut member = Member::new(&name, self.ty()?);
        let offset = self.attribute("offset", Self::number)?;
        member.offset = offset.unwrap_or(0);
        member.io = self.io()?;
        member.filler = self.eat("filler");
        if !self.eat(",") {
            self.end_line()?;
        }
        Ok((member, offset.is_some()))
    }

    fn structure(&mut self) -> Parsed<()> {
        let keyword = self.advance();
        let symbol = self.take(Kind::Symbol('$'), "a name after `$`")?;
        let rules = self.attribute("rules", |p| p.keyword("a rule set", LayoutRules::from_name))?;
        let size = self.attribute("size", Self::number)?;
        let align = self.attribute("align", Self::number)?;
        let header = self.span_from(keyword);
        let mut data = StructType::new(&symbol.name()?, Vec::new());
        data.record = keyword.text == "record";
        self.expect("{")?;
        self.skip_newlines();
        while !self.eat("}") {
            let first = self.peek();
            let (member, has_offset) = self.member()?;
            if has_offset != size.is_some() {
                let message = "give the struct's size and every member's offset, or none of them";
                return Err(syntax(message, self.span_from(first)));
            }
            data.members.push(member);
            self.skip_newlines();
        }
        let types = &mut self.module.types;
        let ty = match (rules, size, align) {
            (None, Some(size), Some(align)) => {
                (data.size, data.align) = (size, align);
                types.intern(TypeData::Struct(data))
            }
            (_, None, None) => rules.unwrap_or(LayoutRules::Wgsl).structure(types, data),
            _ => Err(syntax("give either rules, or both a size and an alignment", header)),
        };
        self.define(symbol, Item::Struct(ty.map_err(|error| error.at(header))?))
    }

    fn init(&mut self) -> Parsed<Option<Init>> {
        if !self.eat("=") {
            return Ok(None);
        }
        Ok(Some(if self.eat("call") {
            Init::Computed(self.func()?)
        } else {
            Init::Const(self.constant()?)
        }))
    }

    fn named_constant(&mut self) -> Parsed<()> {
        self.advance();
        let symbol = self.take(Kind::Symbol('@'), "a name after `@`")?;
        self.expect("=")?;
        let constant = self.constant()?;
        self.module.consts.set_name(constant, symbol.name()?.into());
        self.define(symbol, Item::Const(constant))
    }

    fn override_item(&mut self) -> Parsed<()> {
        let keyword = self.advance();
        let symbol = self.take(Kind::Symbol('@'), "a name after `@`")?;
        self.expect(":")?;
        let mut data = OverrideData::new(&symbol.name()?, self.ty()?);
        data.id = self.attribute("id", Self::number)?;
        data.shares_id = self.eat("shared");
        data.span = self.span_from(keyword);
        data.init = self.init()?;
        let which = self.module.overrides.push(data);
        self.define(symbol, Item::Override(which))
    }

    fn external(&mut self) -> Parsed<()> {
        let keyword = self.advance();
        let symbol = self.take(Kind::Symbol('@'), "a name after `@`")?;
        let params = self.parenthesized(Self::ty)?;
        let result = if self.eat("->") { Some(self.ty()?) } else { None };
        let effects = self.keyword("`pure`, `reads` or `writes`", ExternalEffects::from_name)?;
        let mut data = ExternalData::new(&symbol.name()?, &params, result, effects);
        data.span = self.span_from(keyword);
        let external = self.module.externals.push(data);
        self.define(symbol, Item::External(external))
    }

    fn global(&mut self) -> Parsed<()> {
        let keyword = self.advance();
        let symbol = self.take(Kind::Symbol('@'), "a name after `@`")?;
        self.expect(":")?;
        let ty = self.ty()?;
        let space = self.keyword("an address space", Space::from_name)?;
        let mut data = GlobalData::new(&symbol.name()?, space, ty);
        data.access = self.eat_keyword(Access::from_name).unwrap_or(data.access);
        data.binding = self.attribute("binding", |p| {
            let group = p.number()?;
            p.expect(",")?;
            Ok(Binding { group, binding: p.number()? })
        })?;
        data.attachment = self.attribute("attachment", Self::number)?;
        data.uninitialized = self.eat("uninitialized");
        data.coherent = self.eat("coherent");
        data.volatile = self.eat("volatile");
        data.aliased = self.eat("aliased");
        data.restrict = self.eat("restrict");
        data.relaxed = self.eat("relaxed");
        data.uniformly_indexed = self.eat("uniformly_indexed");
        data.span = self.span_from(keyword);
        data.init = self.init()?;
        let global = self.module.globals.push(data);
        self.define(symbol, Item::Global(global))
    }
}
