//! Writes module-scope declarations.

use ir_core::{
    ArrayLen, Const, EntitySet, Func, GlobalData, Init, OrInternal, Override, Space, Span, Type,
};

use super::constants::attribute_number;
use super::early::{Operand, Phase};
use super::layout::{MemberSizes, with_parts};
use super::{Program, Result, Writer};
use ir_source::tree::Stmt;

/// A longer scalar in an initializer gets an override of its own, as it may be repeated.
const MAX_REPEATED_SCALAR: usize = 1 << 10;
const MAX_INITIALIZER: usize = 1 << 24;

/// Browsers' limits: on an array outside a storage buffer, and on a struct.
const MAX_ELEMENTS: u32 = 65_535;
const MAX_MEMBERS: usize = 16_383;

impl Writer<'_> {
    /// Names everything at module scope, and gives the paragraphs that come before the functions.
    pub(super) fn declarations(&mut self, program: &Program) -> Result<Vec<String>> {
        let module = self.module;
        self.name_what_the_host_sees();
        for (global, data) in module.globals.iter() {
            self.globals[global] = self.declare(data.name.as_deref(), "global");
        }
        for (func, _) in program.functions.iter().filter(|it| module.funcs[it.0].entry.is_none()) {
            self.funcs[*func] = self.declare(module.funcs[*func].name.as_deref(), "function");
        }
        let (value_types, constants) = self.survey();
        let tables = self.name_tables(constants);
        let of_globals = module.globals.values().map(|data| data.ty);
        let structs = self.name_structs(of_globals.chain(value_types.iter().copied()))?;
        let outside_storage = module.globals.values().filter(|data| data.space != Space::Storage);
        let values = value_types.into_iter().filter(|&ty| {
            module.types.as_pointer(ty).is_none_or(|pointer| pointer.space != Space::Storage)
        });
        self.check_lengths(outside_storage.map(|data| data.ty).chain(values));

        self.at_module_scope = true;
        let (mut overrides, mut variables, mut constants) = <(String, String, String)>::default();
        for which in module.overrides.keys() {
            self.declare_override(which, &mut overrides)?;
        }
        for (global, data) in module.globals.iter() {
            self.span = data.span;
            if module.types.has_atomic(data.ty) && !data.access.can_write() {
                return Err(self.unsayable("an atomic in a buffer that is only read"));
            }
            let (name, start) = (self.globals[global].clone(), self.variable_start(data));
            let ty = self.type_name(data.ty)?;
            let first = match data.init {
                Some(Init::Const(first)) if !self.is_finite(first) => {
                    self.late_first_values.push((global, first));
                    String::new()
                }
                init => self.first_value(init, &mut overrides)?,
            };
            variables += &format!("{start} {name}: {ty}{first};\n");
        }
        for (constant, name) in tables {
            constants += &format!("const {name} = {};\n", self.table(constant)?);
        }
        self.find_interface_structs();
        let sizes = self.member_sizes()?;
        let structs = structs.into_iter().map(|ty| self.structure(ty, &sizes));
        let mut paragraphs = structs.collect::<Result<Vec<_>>>()?;
        paragraphs.extend([constants, overrides, variables]);
        self.at_module_scope = false;
        Ok(paragraphs)
    }

    /// Entry points and overrides have the first claim on their names.
    fn name_what_the_host_sees(&mut self) {
        let module = self.module;
        for func in module.entry_points() {
            self.span = module.funcs[func].span;
            self.funcs[func] =
                self.declare_for_host(module.funcs[func].name.as_deref(), "entry point");
        }
        for (which, data) in module.overrides.iter() {
            self.span = data.span;
            let name = match data.name.as_deref() {
                name if data.id.is_some() => self.declare(name, "override"),
                // It only stands for an expression, which is written where it is used.
                None if data.init.is_some() => continue,
                name => self.declare_for_host(name, "override"),
            };
            self.overrides[which] = Some(Operand::leaf(name, data.ty, Phase::Override));
        }
    }

    /// The types and the constants that the functions hold.
    fn survey(&self) -> (Vec<Type>, Vec<Const>) {
        let (mut types, mut constants) = (EntitySet::new(), EntitySet::new());
        for function in self.module.funcs.values() {
            ir_source::survey(function, &mut types, &mut constants);
        }
        (types.iter().collect(), constants.iter().collect())
    }

    fn check_lengths(&mut self, outside_storage: impl Iterator<Item = Type>) {
        let types = &self.module.types;
        let lengths =
            with_parts(types, outside_storage).into_iter().filter_map(|it| types.as_array(it));
        if lengths.into_iter().any(|it| matches!(it.len, ArrayLen::Fixed(n) if n > MAX_ELEMENTS)) {
            self.span = Span::NONE;
            self.wgpu_only(format_args!(
                "an array of more than {MAX_ELEMENTS} elements outside a storage buffer"
            ));
        }
    }

    fn structure(&mut self, ty: Type, sizes: &MemberSizes) -> Result<String> {
        let data = self.module.types.as_struct(ty).or_internal("a struct is none")?;
        let names = self.structs[ty].clone().or_internal("a struct has no name")?;
        let interface = self.interface_structs.get(&ty).copied();
        self.span = interface.map_or(Span::NONE, |it| it.span);
        if data.members.len() > MAX_MEMBERS {
            self.wgpu_only(format_args!("a struct of more than {MAX_MEMBERS} members"));
        }
        let mut text = format!("struct {} {{\n", names.name);
        for (index, (member, name)) in data.members.iter().zip(&names.members).enumerate() {
            let depth_test = interface.and_then(|it| it.depth_test);
            let io = self.io_attributes(interface.and(member.io), member.ty, depth_test)?;
            let size = sizes
                .get(&(ty, index))
                .map(|&it| format!("@size({}) ", attribute_number(it)))
                .unwrap_or_default();
            text += &format!("    {io}{size}{name}: {},\n", self.type_name(member.ty)?);
        }
        Ok(text + "}\n")
    }

    fn declare_override(&mut self, which: Override, out: &mut String) -> Result<()> {
        let data = &self.module.overrides[which];
        self.span = data.span;
        if matches!(data.init, Some(Init::Const(default)) if !self.is_finite(default)) {
            return Err(self.unsayable("an override whose default is NaN or infinite"));
        }
        let Some(Operand { text: name, .. }) = self.overrides[which].clone() else {
            let value = self.initializer(data.init.or_internal("an override has no name")?, out)?;
            self.overrides[which] = Some(value.unknown_until(Phase::Override));
            return Ok(());
        };
        let id = match data.id {
            Some(id) if id > u16::MAX.into() => {
                return Err(self.unsayable("an override id above 65535"));
            }
            Some(id) => format!("@id({id}) "),
            None => String::new(),
        };
        let (ty, default) = (self.type_name(data.ty)?, self.first_value(data.init, out)?);
        *out += &format!("{id}override {}: {ty}{default};\n", name.code);
        Ok(())
    }

    pub(super) fn override_use(&self, which: Override) -> Result<Operand> {
        self.overrides[which].clone().or_internal("an override uses a later one")
    }

    /// All of a variable's declaration that comes before its name.
    fn variable_start(&mut self, data: &GlobalData) -> String {
        let at = data.binding.map(|at| {
            format!(
                "@group({}) @binding({}) ",
                attribute_number(at.group),
                attribute_number(at.binding)
            )
        });
        let mut text = at.unwrap_or_default();
        for (is_set, attribute) in [(data.coherent, "@coherent"), (data.volatile, "@volatile")] {
            if is_set && data.space == Space::Storage {
                self.wgpu_only(format_args!("`{attribute}`"));
                text.extend([attribute, " "]);
            }
        }
        let types = &self.module.types;
        if data.space == Space::Immediate
            && with_parts(types, [data.ty].into_iter())
                .iter()
                .any(|&it| types.as_array(it).is_some())
        {
            self.wgpu_only("an array in immediate data");
        }
        if data.space == Space::Handle {
            return text + "var";
        }
        let (space, access) = self.address_space(data.space, data.access);
        format!("{text}var<{space}{access}>")
    }

    /// ` = value`, if there is one. Overrides that it needs are added to `overrides`.
    fn first_value(&mut self, init: Option<Init>, overrides: &mut String) -> Result<String> {
        Ok(match init {
            None => String::new(),
            Some(Init::Const(it)) if self.tables[it].is_none() => format!(" = {}", self.table(it)?),
            Some(init) => format!(" = {}", self.initializer(init, overrides)?.text.code),
        })
    }

    fn initializer(&mut self, init: Init, overrides: &mut String) -> Result<Operand> {
        match init {
            Init::Const(constant) => self.constant(constant),
            Init::Computed(func) => self.computed(func, overrides),
        }
    }

    /// A function without control flow, as one expression.
    fn computed(&mut self, func: Func, overrides: &mut String) -> Result<Operand> {
        self.locals.clear();
        let mut length = 0;
        for statement in ir_source::build(self.module, func, super::STYLE)?.block {
            match statement {
                Stmt::Let(local, value) => {
                    let mut value = self.expression(&value)?;
                    length += value.text.code.len();
                    if value.ty.as_scalar().is_some() && value.text.code.len() > MAX_REPEATED_SCALAR
                    {
                        let name = self.declare(None, "part");
                        *overrides += &format!("override {name} = {};\n", value.text.code);
                        (value, length) = (Operand::leaf(name, value.ty, Phase::Override), 0);
                    }
                    self.locals[local] = Some(value);
                }
                Stmt::Return(Some(value)) => return self.expression(&value),
                _ => break,
            }
            if length > MAX_INITIALIZER {
                break;
            }
        }
        Err(self.unsayable("this initializer as one expression"))
    }
}
