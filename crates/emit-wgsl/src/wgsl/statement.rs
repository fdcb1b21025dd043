//! Writes functions and their statements.

use ir_core::{Case, Fences, Func, Op, OrInternal, Scalar, Space, Type};

use super::arithmetic::operator;
use super::early::{Operand, Phase};
use super::{Result, Writer};
use ir_source::chains::plainly_returns;
use ir_source::tree::{Block, Body, Expr, HeadedLoop, Kind, Local, Stmt};

/// The specification's limit on nested braces in a function, and Tint's on nested statements. For
/// Tint a block is a statement of its own, and each `else if` lies within the one before.
const MAX_DEPTH: usize = 127;
/// A longer signature gets a line for each parameter.
const MAX_SIGNATURE: usize = 93;
/// Browsers' limits.
const MAX_PARAMS: usize = 255;
const MAX_CASE_LABELS: usize = 16_383;

/// The ways in which statements may end, as in WGSL's behavior analysis.
#[derive(Clone, Copy, Default)]
struct Behavior {
    falls_through: bool,
    breaks: bool,
    continues: bool,
    returns: bool,
}

impl Behavior {
    const NEXT: Self =
        Self { falls_through: true, breaks: false, continues: false, returns: false };

    fn or(self, other: Self) -> Self {
        Self {
            falls_through: self.falls_through || other.falls_through,
            breaks: self.breaks || other.breaks,
            continues: self.continues || other.continues,
            returns: self.returns || other.returns,
        }
    }
}

/// How deep a statement lies.
#[derive(Clone, Copy)]
struct Depth {
    braces: usize,
    statements: usize,
}

impl Depth {
    fn inner(self) -> Self {
        Self { braces: self.braces + 1, statements: self.statements + 2 }
    }
}

struct Printer<'a, 'm> {
    writer: &'a mut Writer<'m>,
    body: &'a Body,
    out: String,
}

impl Writer<'_> {
    pub(super) fn function(&mut self, func: Func, body: &Body) -> Result<String> {
        let scope = self.names.enter();
        self.names.restart_numbering();
        self.locals.clear();
        let mut printer = Printer { writer: self, body, out: String::new() };
        printer.function(func)?;
        let text = printer.out;
        self.names.leave(scope);
        Ok(text)
    }
}

impl Printer<'_, '_> {
    fn function(&mut self, func: Func) -> Result<()> {
        let (module, body) = (self.writer.module, self.body);
        let function = &module.funcs[func];
        if let Some(entry) = &function.entry {
            self.out = self.writer.stage_attributes(function, entry)? + "\n";
        }
        if body.params.len() > MAX_PARAMS {
            self.writer.wgpu_only(format_args!("a function of more than {MAX_PARAMS} parameters"));
        }
        let mut params = Vec::new();
        for (&local, &param) in body.params.iter().zip(function.params()) {
            let ty = function.ty(param);
            let io = self.writer.io_attributes(function.param(param).io, ty, None)?;
            params.push(format!(
                "{io}{}: {}",
                self.declare(local, "arg"),
                self.writer.type_name(ty)?
            ));
        }
        let mut result = String::new();
        if let Some(ty) = function.result {
            let depth_test = self.writer.depth_test_of_result(function);
            let io = self.writer.io_attributes(function.result_io, ty, depth_test)?;
            result = format!(" -> {io}{}", self.writer.type_name(ty)?);
        }
        let (name, mut list) = (&self.writer.funcs[func], params.join(", "));
        if name.len() + list.len() + result.len() > MAX_SIGNATURE && !params.is_empty() {
            list = format!("\n    {},\n", params.join(",\n    "));
        }
        self.out += &format!("fn {name}({list}){result} {{\n");
        let depth = Depth { braces: 1, statements: 2 };
        if function.entry.is_some() {
            self.assign_late_first_values(depth)?;
        }
        self.block(&body.block, depth)?;
        if let Some(ty) = function.result.filter(|_| !plainly_returns(&body.block)) {
            let zero = self.writer.zero(ty)?;
            self.line(depth, &["return ", &zero.text.code, ";"]);
        }
        self.out += "}\n";
        Ok(())
    }

    fn assign_late_first_values(&mut self, depth: Depth) -> Result<()> {
        for &(global, first) in &self.writer.late_first_values.clone() {
            let (name, value) = (self.writer.globals[global].clone(), self.writer.constant(first)?);
            self.line(depth, &[&name, " = ", &value.text.code, ";"]);
        }
        Ok(())
    }

    fn line(&mut self, depth: Depth, pieces: &[&str]) {
        self.out.extend(std::iter::repeat_n("    ", depth.braces));
        self.out.extend(pieces.iter().copied());
        self.out.push('\n');
    }

    /// Names a local that is known only at run time.
    fn declare(&mut self, local: Local, fallback: &str) -> String {
        let data = &self.body.locals[local];
        let name = self.writer.declare(data.name.as_deref(), fallback);
        self.writer.locals[local] = Some(Operand::leaf(&name, data.ty, Phase::Runtime));
        name
    }

    fn code(&mut self, expr: &Expr) -> Result<String> {
        Ok(self.writer.expression(expr)?.text.code)
    }

    fn check_depth(&mut self, depth: Depth) -> Result<()> {
        if depth.braces > MAX_DEPTH {
            return Err(self.writer.unsayable(format_args!("more than {MAX_DEPTH} nested blocks")));
        }
        if depth.statements > MAX_DEPTH {
            self.writer.wgpu_only(format_args!(
                "statements that nest or chain more than {MAX_DEPTH} deep"
            ));
        }
        Ok(())
    }

    /// Writes statements whose names stay in scope.
    fn block(&mut self, block: &Block, depth: Depth) -> Result<Behavior> {
        self.check_depth(Depth {
            statements: depth.statements - usize::from(block.is_empty()),
            ..depth
        })?;
        let mut behavior = Behavior::NEXT;
        for statement in block {
            let own = self.statement(statement, depth)?;
            if behavior.falls_through {
                behavior = Behavior { falls_through: false, ..behavior }.or(own);
            }
        }
        Ok(behavior)
    }

    fn scoped(&mut self, block: &Block, depth: Depth) -> Result<Behavior> {
        let scope = self.writer.names.enter();
        let behavior = self.block(block, depth)?;
        self.writer.names.leave(scope);
        Ok(behavior)
    }

    /// Writes `heading { block }`.
    fn headed(&mut self, heading: &str, block: &Block, depth: Depth) -> Result<Behavior> {
        self.line(depth, &[heading, if block.is_empty() { " {}" } else { " {" }]);
        let behavior = self.scoped(block, depth.inner())?;
        if !block.is_empty() {
            self.line(depth, &["}"]);
        }
        Ok(behavior)
    }

    fn statement(&mut self, statement: &Stmt, depth: Depth) -> Result<Behavior> {
        let jump = Behavior::default();
        let (text, behavior) = match statement {
            Stmt::If(..) => return self.branch(statement, depth),
            Stmt::Switch(selector, labels, cases) => {
                return self.switch(selector, labels, cases, depth);
            }
            Stmt::Loop([body, between]) => return self.repeat(body, between, depth),
            Stmt::Headed(headed) => return self.headed_loop(headed, depth),
            Stmt::Evaluate(Expr { kind: Kind::Apply(Op::Barrier(fences)), span, .. }) => {
                self.writer.span = span.or(self.writer.span);
                self.barrier(*fences, depth);
                return Ok(Behavior::NEXT);
            }
            Stmt::Break => ("break".into(), Behavior { breaks: true, ..jump }),
            Stmt::BreakIf(condition) => (
                format!("break if {}", self.code(condition)?),
                Behavior { breaks: true, ..Behavior::NEXT },
            ),
            Stmt::Continue => ("continue".into(), Behavior { continues: true, ..jump }),
            Stmt::Return(None) => ("return".into(), Behavior { returns: true, ..jump }),
            Stmt::Return(Some(value)) => {
                (format!("return {}", self.code(value)?), Behavior { returns: true, ..jump })
            }
            _ => (self.simple(statement)?, Behavior::NEXT),
        };
        self.line(depth, &[&text, ";"]);
        Ok(behavior)
    }

    /// A declaration, an assignment or a call, without its semicolon.
    fn simple(&mut self, statement: &Stmt) -> Result<String> {
        Ok(match statement {
            Stmt::Let(local, value) => {
                let (value, name) = (self.writer.expression(value)?, self.declare(*local, "t"));
                let text = format!("let {name} = {}", value.text.code);
                self.writer.locals[*local] = Some(value.named(name));
                text
            }
            Stmt::Declare(local, Some(value)) => {
                let value = self.code(value)?;
                format!("var {} = {value}", self.declare(*local, "v"))
            }
            Stmt::Declare(local, None) => {
                let ty = self.writer.type_name(self.body.locals[*local].ty)?;
                format!("var {}: {ty}", self.declare(*local, "v"))
            }
            Stmt::Assign(target, None, value) => {
                format!("{} = {}", self.code(target)?, self.code(value)?)
            }
            Stmt::Assign(target, Some(op), value) => self.update(target, *op, value)?,
            Stmt::Evaluate(value) => self.evaluation(value)?,
            _ => return None.or_internal("a statement does not fit on a line"),
        })
    }

    fn update(&mut self, target: &Expr, op: Op, value: &Expr) -> Result<String> {
        let sides = vec![self.writer.expression(target)?, self.writer.expression(value)?];
        let is_one = matches!(sides[1].text.code.as_str(), "1i" | "1u") && target.ty == value.ty;
        let (left, right) = self.writer.sides(op, target.ty, sides)?;
        let of_bools = target.ty.shape().is_some_and(|(scalar, _)| scalar == Scalar::Bool);
        let (symbol, place) = (operator(op, of_bools).unwrap_or_default(), left.text.code.clone());
        Ok(match symbol {
            "!=" => {
                format!("{place} = {}", Operand::binary(left, symbol, right, target.ty).text.code)
            }
            "+" | "-" if is_one && !place.starts_with('*') => format!("{place}{symbol}{symbol}"),
            _ => format!("{place} {symbol}= {}", right.text.code),
        })
    }

    fn evaluation(&mut self, value: &Expr) -> Result<String> {
        let Kind::Apply(op) = value.kind else { return Ok(format!("_ = {}", self.code(value)?)) };
        Ok(match op {
            Op::Discard => "discard".into(),
            Op::Keep => {
                let kept = &value.operands[0];
                // naga allows nothing but reading immediate data.
                let space = self.writer.module.types.as_pointer(kept.ty).map(|to| to.space);
                let is_read = space == Some(Space::Immediate);
                format!("_ = {}", self.code(if is_read { &kept.operands[0] } else { kept })?)
            }
            // Other built-in functions need their result taken.
            Op::Call(_) | Op::Atomic(_) | Op::AtomicStore | Op::AtomicCompareExchange => {
                self.code(value)?
            }
            Op::TextureStore | Op::TextureAtomic(_) => self.code(value)?,
            Op::RayInitialize | Op::RayGenerate | Op::RayConfirm | Op::RayTerminate => {
                self.code(value)?
            }
            _ => format!("_ = {}", self.code(value)?),
        })
    }

    /// Each of WGSL's barriers waits for the workgroup, and orders one kind of memory.
    fn barrier(&mut self, fences: Fences, depth: Depth) {
        let is_for_subgroup = fences == Fences::default().subgroup(true);
        if is_for_subgroup {
            self.writer.wgpu_only("`subgroupBarrier`");
        }
        let calls = [
            (fences.storage, "storageBarrier"),
            (
                fences.workgroup || !(fences.storage || fences.texture || is_for_subgroup),
                "workgroupBarrier",
            ),
            (fences.texture, "textureBarrier"),
            (is_for_subgroup, "subgroupBarrier"),
        ];
        for (_, name) in calls.into_iter().filter(|&(is_needed, _)| is_needed) {
            self.writer.word(name);
            self.line(depth, &[name, "();"]);
        }
    }

    fn branch(&mut self, first: &Stmt, mut depth: Depth) -> Result<Behavior> {
        let (mut rest, mut opening, mut behavior) =
            (std::slice::from_ref(first), "if ", Behavior::default());
        let mut last = None;
        while let [Stmt::If(condition, [accept, reject])] = rest {
            depth.statements += usize::from(last.is_some());
            let condition = self.code(condition)?;
            self.line(depth, &[opening, &condition, " {"]);
            behavior = behavior.or(self.scoped(accept, depth.inner())?);
            (rest, opening, last) = (reject, "} else if ", Some(reject));
        }
        match last.filter(|reject| !reject.is_empty()) {
            Some(reject) => {
                self.line(depth, &["} else {"]);
                behavior = behavior.or(self.scoped(reject, depth.inner())?);
            }
            None => behavior.falls_through = true,
        }
        self.line(depth, &["}"]);
        Ok(behavior)
    }

    fn switch(
        &mut self,
        selector: &Expr,
        labels: &[Vec<Case>],
        cases: &[Block],
        depth: Depth,
    ) -> Result<Behavior> {
        self.writer.span = selector.span.or(self.writer.span);
        if self.writer.module.types.size(selector.ty) > 4 {
            return Err(self.writer.unsayable("a `switch` on a 64-bit integer"));
        }
        if labels.iter().map(Vec::len).sum::<usize>() > MAX_CASE_LABELS {
            self.writer
                .wgpu_only(format_args!("a `switch` with more than {MAX_CASE_LABELS} labels"));
        }
        let selector = self.writer.expression(selector)?;
        let selector = self.writer.word_sized(selector)?;
        self.line(depth, &["switch ", &selector.text.code, " {"]);
        let label = |case: &Case| match *case {
            Case::Value(number) if selector.ty == Type::I32 => (number as i32).to_string(),
            Case::Value(number) => format!("{}u", number as u32),
            Case::Default => "default".into(),
        };
        let within = Depth { braces: depth.braces + 1, statements: depth.statements + 1 };
        let mut behavior = Behavior::default();
        for (labels, case) in labels.iter().zip(cases) {
            let heading = match labels[..] {
                [Case::Default] => "default".into(),
                _ => format!("case {}", labels.iter().map(label).collect::<Vec<_>>().join(", ")),
            };
            behavior = behavior.or(self.headed(&heading, case, within)?);
        }
        self.line(depth, &["}"]);
        Ok(Behavior {
            falls_through: behavior.falls_through || behavior.breaks,
            breaks: false,
            ..behavior
        })
    }

    fn repeat(&mut self, body: &Block, between: &Block, depth: Depth) -> Result<Behavior> {
        let (scope, inner) = (self.writer.names.enter(), depth.inner());
        self.line(depth, &["loop {"]);
        let behavior = self.block(body, inner)?;
        let mut is_left = behavior.breaks;
        // Browsers refuse a loop that has no way out, as one that ends by `discard` has.
        let needs_exit =
            !is_left && !behavior.returns && !matches!(between.last(), Some(Stmt::BreakIf(_)));
        if !between.is_empty() || needs_exit {
            let within = Depth { braces: inner.braces + 1, statements: inner.statements + 1 };
            self.line(inner, &["continuing {"]);
            is_left |= self.block(between, within)?.breaks || needs_exit;
            if needs_exit {
                self.line(within, &["break if false;"]);
            }
            self.line(inner, &["}"]);
        }
        self.line(depth, &["}"]);
        self.writer.names.leave(scope);
        Ok(Behavior { falls_through: is_left, returns: behavior.returns, ..Behavior::default() })
    }

    fn headed_loop(&mut self, headed: &HeadedLoop, depth: Depth) -> Result<Behavior> {
        let scope = self.writer.names.enter();
        let start = headed.start.as_ref().map(|start| self.simple(start)).transpose()?;
        let test = self.code(&headed.test)?;
        let heading = match &headed.step {
            Some(step) => {
                format!("for ({}; {test}; {})", start.unwrap_or_default(), self.simple(step)?)
            }
            None => format!("while {test}"),
        };
        let returns = self.headed(&heading, &headed.body, depth)?.returns;
        self.writer.names.leave(scope);
        Ok(Behavior { returns, ..Behavior::NEXT })
    }
}
