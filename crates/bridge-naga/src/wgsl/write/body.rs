//! Writes a function: its signature, its variables and the values that need a name.

use ir_core::Diagnostic;
use naga::valid::FunctionInfo;
use naga::{Arena, Expression, Function, Handle, LocalVariable, Span, TypeInner};

use super::operands::Expr;
use super::outline::{self, Initial, MAX_BRACES, Node};
use super::plan::{Placement, Plan, Position};
use super::text::{Phase, Text};
use super::{Checks, Writer, unsayable};

/// An expression deeper or longer than this is given a name, to stay readable.
const MAX_INLINE_DEPTH: u32 = 12;
const MAX_INLINE_LENGTH: usize = 160;

/// A place where expressions are written: a function, or module scope.
pub(super) struct Body<'w, 'm> {
    pub writer: &'w mut Writer<'m>,
    pub function: Option<(&'m Function, &'m FunctionInfo)>,
    pub expressions: &'m Arena<Expression>,
    pub plan: Plan,
    /// How each value made so far is referred to.
    texts: Vec<Option<Text>>,
    /// The expression being written must stay constant, so no `let` may take part in it.
    pub in_constant: bool,
    pub arguments: Vec<String>,
    pub variables: Vec<String>,
    /// The statements so far of the innermost open block.
    pub nodes: Vec<Node>,
    pub position: Position,
    /// How many branches and loops are open.
    pub nesting: u32,
    /// Some invocations may have returned already.
    pub has_returned: bool,
    checks: Checks,
}

impl<'w, 'm> Body<'w, 'm> {
    pub fn at_module_scope(writer: &'w mut Writer<'m>) -> Self {
        Self {
            expressions: &writer.module.global_expressions,
            writer,
            function: None,
            plan: Plan::default(),
            texts: Vec::new(),
            in_constant: true,
            arguments: Vec::new(),
            variables: Vec::new(),
            nodes: Vec::new(),
            position: 0,
            nesting: 0,
            has_returned: false,
            checks: Checks::new(),
        }
    }

    /// The text of a function, and the uniformity checks that its callers are subject to.
    pub fn write_function(
        writer: &'w mut Writer<'m>,
        name: &str,
        function: &'m Function,
        info: &'m FunctionInfo,
    ) -> Result<(String, Checks), Diagnostic> {
        writer.names.restart_numbering();
        let scope = writer.names.enter();
        let mut body = Self {
            function: Some((function, info)),
            expressions: &function.expressions,
            plan: Plan::new(writer.module, function, info),
            texts: vec![None; function.expressions.len()],
            in_constant: false,
            variables: vec![String::new(); function.local_variables.len()],
            ..Self::at_module_scope(writer)
        };
        let mut text = body.signature(name, function)?;
        body.keep_named_resources(function)?;
        body.statements(&function.body)?;
        body.finish(function)?;
        body.writer.names.leave(scope);
        outline::print(&mut text, &body.nodes, 1).map_err(|_| {
            unsayable(
                format!("more than {MAX_BRACES} nested blocks, as in `{name}`"),
                Span::UNDEFINED,
            )
        })?;
        Ok((text + "}\n", body.checks))
    }

    fn signature(&mut self, name: &str, function: &Function) -> Result<String, Diagnostic> {
        let mut parameters = Vec::new();
        for argument in &function.arguments {
            let binding = self.writer.binding(argument.binding.as_ref(), Span::UNDEFINED)?;
            let name = self.writer.names.declare(argument.name.as_deref(), "arg");
            parameters.push(format!("{binding}{name}: {}", self.writer.type_name(argument.ty)?));
            self.arguments.push(name);
        }
        let mut result = String::new();
        if let Some(output) = &function.result {
            let binding = self.writer.binding(output.binding.as_ref(), Span::UNDEFINED)?;
            result = format!(" -> {binding}{}", self.writer.type_name(output.ty)?);
        }
        let line = format!("fn {name}({}){result} {{\n", parameters.join(", "));
        if line.len() <= 100 {
            return Ok(line);
        }
        Ok(format!("fn {name}(\n    {},\n){result} {{\n", parameters.join(",\n    ")))
    }

    /// A resource that is only named still belongs to the pipeline's layout.
    fn keep_named_resources(&mut self, function: &Function) -> Result<(), Diagnostic> {
        for &named in function.named_expressions.keys() {
            let mut root = named;
            while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } =
                self.expressions[root]
            {
                root = base;
            }
            if matches!(self.expressions[root], Expression::GlobalVariable(_))
                && self.is_unreferenced(named)
            {
                let line = format!("_ = {}", self.argument(root)?.code);
                self.nodes.push(Node::Simple(line));
            }
        }
        Ok(())
    }

    fn is_unreferenced(&self, value: Expr) -> bool {
        self.function.is_some_and(|(_, info)| info[value].ref_count == 0)
    }

    fn finish(&mut self, function: &Function) -> Result<(), Diagnostic> {
        match &function.result {
            None => drop_final_returns(&mut self.nodes),
            // No run gets here, but WGSL's rules cannot always tell.
            Some(result) if !outline::always_returns(&self.nodes) => {
                let zero = format!("{}()", self.writer.type_name(result.ty)?);
                self.nodes.push(Node::Return(Some(zero)));
            }
            Some(_) => {}
        }
        Ok(())
    }

    pub fn type_of(&self, value: Expr) -> &'m TypeInner {
        let resolution = match self.function {
            Some((_, info)) => &info[value].ty,
            None => &self.writer.info[value],
        };
        resolution.inner_with(&self.writer.module.types)
    }

    /// The text by which a user refers to `value`. For a pointer, that of its reference.
    pub fn operand(&mut self, value: Expr) -> Result<Text, Diagnostic> {
        let made = match self.texts.get_mut(value.index()) {
            _ if self.in_constant => None,
            Some(text) if self.plan.placements[value.index()] == Placement::Inline => text.take(),
            text => text.and_then(|text| text.clone()),
        };
        made.map_or_else(|| self.expression(value), Ok)
    }

    /// As [`Self::operand`], but a pointer stays a pointer.
    pub fn argument(&mut self, value: Expr) -> Result<Text, Diagnostic> {
        let text = self.operand(value)?;
        Ok(if self.type_of(value).pointer_space().is_some() { text.address() } else { text })
    }

    pub fn arguments_of(&mut self, values: &[Expr]) -> Result<Vec<Text>, Diagnostic> {
        values.iter().map(|&value| self.argument(value)).collect()
    }

    /// The text of `value` for a place where WGSL wants a constant.
    pub fn constant(&mut self, value: Expr) -> Result<Text, Diagnostic> {
        let outer = std::mem::replace(&mut self.in_constant, true);
        let text = self.expression(value);
        self.in_constant = outer;
        text
    }

    /// Records that `value` is computed here, by `text`.
    pub fn define(&mut self, value: Expr, text: Text) {
        let is_large = text.depth > MAX_INLINE_DEPTH || text.code.len() > MAX_INLINE_LENGTH;
        let text = match self.plan.placements[value.index()] {
            Placement::Unused => {
                if text.phase != Phase::Constant {
                    self.nodes.push(Node::Simple(format!("_ = {}", text.code)));
                }
                return;
            }
            Placement::Inline if is_large => self.bind(None, text),
            Placement::Inline | Placement::Repeated => text,
            Placement::Let => {
                let name =
                    self.function.and_then(|(function, _)| function.named_expressions.get(&value));
                self.bind(name.map(String::as_str), text)
            }
        };
        self.texts[value.index()] = Some(text);
    }

    /// Evaluates `text` here, into a `let`.
    pub fn bind(&mut self, name: Option<&str>, text: Text) -> Text {
        let name = self.writer.names.declare(name, "t");
        self.nodes.push(Node::Simple(format!("let {name} = {}", text.code)));
        Text::leaf(name, Phase::Runtime)
    }

    /// Declares a variable with `value`, or else with its own initial value.
    pub fn declare(
        &mut self,
        variable: Handle<LocalVariable>,
        value: Option<Text>,
    ) -> Result<(), Diagnostic> {
        let Some((function, _)) = self.function else { return Ok(()) };
        let local = &function.local_variables[variable];
        let initial = match (value, local.init) {
            (Some(value), _) => Initial::Value(value),
            (None, Some(init)) => Initial::Value(self.constant(init)?),
            (None, None) => Initial::Zero(self.writer.type_name(local.ty)?),
        };
        let name = self.writer.names.declare(local.name.as_deref(), "v");
        self.variables[variable.index()].clone_from(&name);
        self.nodes.push(Node::Var { name, initial, variable });
        Ok(())
    }

    /// Notes an operation that browsers allow only where they can prove control flow uniform.
    ///
    /// SPIR-V and GLSL have no such rule, and a module does not record what was proved of its
    /// source, so the check is switched off wherever a branch could fail it.
    pub fn subject_to(&mut self, check: &'static str) {
        self.checks.insert(check);
        if self.nesting > 0 || self.has_returned {
            self.writer.checks_off.insert(check);
        }
    }
}

/// Drops each `return` that the end of the function follows anyway.
fn drop_final_returns(nodes: &mut Vec<Node>) {
    nodes.pop_if(|last| matches!(last, Node::Return(None)));
    match nodes.last_mut() {
        Some(Node::If { accept, reject, .. }) => {
            [accept, reject].into_iter().for_each(drop_final_returns)
        }
        Some(Node::Switch(_, clauses)) => {
            clauses.iter_mut().for_each(|(_, body)| drop_final_returns(body))
        }
        _ => {}
    }
}
