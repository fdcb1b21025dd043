//! Writes functions: their headings, and what an entry point does first and last.

use ir_analysis::effects::CallSummaries;
use ir_analysis::resources::globals_used;
use ir_analysis::uses::UseCounts;
use ir_core::{Const, ConstData, Func, Global, GlobalData, Init, OrInternal, Space, TypeData};
use ir_source::Style;
use ir_source::chains::plainly_returns;
use ir_source::text::Text;
use ir_source::tree::{Body, Expr};

use super::interface::{outputs, ports};
use super::statement::Printer;
use super::{Language, Operand, Writer};
use crate::Result;

/// A longer list of parameters gets a line for each.
const MAX_PARAMS_LENGTH: usize = 80;

impl<L: Language> Writer<'_, L> {
    /// Only a variable can be `precise`, so then each value needs one.
    pub fn style(&self) -> Style {
        let nests_values = !self.module.precise;
        Style { names_pointers: false, tells_exchanges: false, nests_values, nests_effects: false }
    }

    /// The text of each function, callees first.
    pub fn functions(&mut self) -> Result<Vec<String>> {
        let (module, mut calls, mut texts) = (self.module, CallSummaries::new(), Vec::new());
        // Callers go first, since they tell which resources a callee gets.
        for func in self.order.clone().into_iter().rev() {
            let function = &module.funcs[func];
            self.span = function.span;
            let is_specialized = |&param: &_| L::is_specialized_for(self, function.ty(param));
            let wanted: Vec<Vec<Global>> = match function.params().iter().any(is_specialized) {
                true => self.unwritten.extract_if(.., |it| it.0 == func).map(|it| it.1).collect(),
                false => vec![Vec::new()],
            };
            let body = ir_source::body(module, func, &mut calls, self.style())?;
            for resources in wanted {
                let scope = self.names.enter();
                self.names.restart_numbering();
                self.locals.clear();
                self.resources.clear();
                self.current = Some(func);
                texts.push(self.function(func, &body, resources)?);
                self.names.leave(scope);
            }
        }
        texts.reverse();
        Ok(texts)
    }

    fn function(&mut self, func: Func, body: &Body, resources: Vec<Global>) -> Result<String> {
        let function = &self.module.funcs[func];
        let heading = match function.entry {
            Some(_) => self.open_entry(func, body)?,
            None => self.heading(func, body, resources)?,
        };
        let mut printer = Printer::new(self, body, heading + " {\n");
        printer.flush(1);
        printer.block(&body.block, 1)?;
        if let Some(ty) = function.result.filter(|_| !plainly_returns(&body.block)) {
            let zero = Operand::new(printer.writer.zero(ty)?, ty);
            printer.give(zero, 1)?;
        }
        let text = printer.finish();
        Ok(text.strip_suffix("\n    return;\n").map_or(text.clone(), |rest| format!("{rest}\n"))
            + "}\n")
    }

    fn heading(&mut self, func: Func, body: &Body, resources: Vec<Global>) -> Result<String> {
        let key = (func, resources);
        let name = self.instances.get(&key).unwrap_or(&self.funcs[func]).clone();
        let (mut resources, mut params) = (key.1.into_iter(), Vec::new());
        for &local in &body.params {
            let data = &body.locals[local];
            if L::is_specialized_for(self, data.ty) {
                self.resources[local] = resources.next();
                continue;
            }
            let (mut name, held) =
                (self.declare(data.name.as_deref(), "arg"), self.module.types.content(data.ty));
            let declarator = self.declarator(held, &name)?;
            if let TypeData::RayQuery { .. } = self.module.types[held] {
                let state = self.declare(None, "progress");
                params.push(format!(
                    "{}{declarator}, inout {}",
                    L::RAYS.by_reference,
                    self.ray_state(&state)?
                ));
                name = format!("{name}, {state}");
            } else {
                params.push(if held == data.ty {
                    declarator
                } else {
                    format!("inout {declarator}")
                });
            }
            self.locals[local] = Some(Text::leaf(name));
        }
        let result =
            self.module.funcs[func].result.map_or(Ok("void".into()), |ty| self.type_name(ty))?;
        Ok(format!("{result} {name}({})", parameter_list(&params)))
    }

    /// Gives the heading, and leaves the first statements in the prelude.
    fn open_entry(&mut self, func: Func, body: &Body) -> Result<String> {
        let (module, function) = (self.module, &self.module.funcs[func]);
        let (uses, mut groups) = (UseCounts::of(function), Vec::new());
        for &param in function.params() {
            let name = function.value_name(param).cloned();
            let mut group = ports(module, name, function.ty(param), function.param(param).io);
            group.iter_mut().for_each(|port| port.is_used = uses.is_used(param));
            groups.push(group);
        }
        let (heading, values) = L::open_entry(self, func, &groups.concat())?;
        let mut values = values.into_iter();
        for (&local, group) in body.params.iter().zip(groups) {
            let (data, mut value) = (&body.locals[local], None);
            let mut parts =
                vec![None; module.types.as_struct(data.ty).map_or(0, |it| it.members.len())];
            for (port, text) in group.iter().zip(values.by_ref()) {
                *port.member.map_or(&mut value, |index| &mut parts[index]) = Some(text);
            }
            let code = match value {
                Some(own) if L::IS_HLSL && !own.code.contains(['(', ' ']) => {
                    self.locals[local] = Some(own);
                    continue;
                }
                Some(value) => value.code,
                None => {
                    let mut list = Vec::new();
                    for (index, part) in (0..).zip(parts) {
                        let ty =
                            module.types.part(data.ty, index).or_internal("a member is missing")?;
                        list.push(part.map_or_else(|| self.zero(ty), Ok)?.code);
                    }
                    self.list(data.ty, list)?
                }
            };
            let name = self.declare(data.name.as_deref(), "arg");
            let declarator = self.declarator(data.ty, &name)?;
            self.run_first(format!("{declarator} = {code};"));
            self.locals[local] = Some(Text::leaf(name));
        }
        self.set_first_values(func)?;
        Ok(heading)
    }

    /// The statements that end an entry point with this result.
    pub(super) fn close_entry(&mut self, result: Operand) -> Result<Vec<String>> {
        let function = &self.module.funcs[self.current.or_internal("no function is open")?];
        let ports = outputs(self.module, function);
        let is_whole =
            matches!(&ports[..], [only] if only.member.is_none() && only.ty.shape().is_some());
        let result = if is_whole { result } else { self.repeatable(result)? };
        let value = |port: super::Port| {
            let text = port
                .member
                .map_or(Ok(result.text.clone()), |index| self.part(result.clone(), index))?;
            Ok((port, text))
        };
        let values = ports.into_iter().map(value).collect::<Result<_>>()?;
        L::close_entry(self, values)
    }

    /// The first value of a private variable, if its declaration can give it. `Some(None)` is zero.
    fn declared_value(&self, data: &GlobalData) -> Option<Option<Const>> {
        match data.init {
            None => self.has_short_zero(data.ty).then_some(None),
            Some(Init::Const(first)) => self.is_spellable(first).then_some(Some(first)),
            Some(Init::Computed(_)) => None,
        }
    }

    /// A private variable's declaration, after any word for its storage.
    pub fn private_variable(&mut self, global: Global) -> Result<String> {
        let (data, name) = (&self.module.globals[global], self.globals[global].clone());
        if let TypeData::RayQuery { .. } = self.module.types[data.ty] {
            return Err(self.unsayable("a ray query outside a function"));
        }
        let first = match self.declared_value(data) {
            Some(Some(first)) => format!(" = {}", self.initializer(first)?),
            Some(None) => format!(" = {}", self.zero_initializer(data.ty)?),
            None => String::new(),
        };
        Ok(format!("{}{first};\n", self.declarator(data.ty, &name)?))
    }

    /// Sets what no declaration can, and any workgroup memory that no pass has seen to.
    fn set_first_values(&mut self, entry: Func) -> Result<()> {
        let (module, mut is_shared) = (self.module, false);
        for global in globals_used(module, entry).iter() {
            let (data, name) = (&module.globals[global], self.globals[global].clone());
            let is_late = match data.space {
                Space::Private => self.declared_value(data).is_none(),
                space => space == Space::Workgroup && !data.uninitialized,
            };
            is_shared |= is_late && data.space == Space::Workgroup;
            let lines = match data.init {
                _ if !is_late => continue,
                Some(Init::Computed(func)) => vec![format!("{name} = {}();", self.funcs[func])],
                Some(Init::Const(first)) => match module.consts[first] {
                    ConstData::Undef => continue,
                    ConstData::Zero => self.zeroing(&name, data.ty)?,
                    _ => vec![format!("{name} = {};", self.constant(first)?.code)],
                },
                None => self.zeroing(&name, data.ty)?,
            };
            self.prelude.extend(lines);
        }
        if is_shared {
            self.wait_for_workgroup();
        }
        Ok(())
    }

    /// Names a local of an initializer, which is written at module scope.
    pub fn bind(&mut self, local: ir_source::tree::Local, text: Text) {
        self.locals[local] = Some(text);
    }

    /// The place that a pointer operand points to.
    pub fn pointee<'e>(&self, pointer: &'e Expr) -> Result<&'e Expr> {
        pointer.operands.first().or_internal("a pointer has no place")
    }
}

pub fn parameter_list(params: &[String]) -> String {
    let list = params.join(", ");
    if list.len() <= MAX_PARAMS_LENGTH {
        list
    } else {
        format!("\n    {}\n", params.join(",\n    "))
    }
}
