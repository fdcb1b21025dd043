//! Writes statements.

use ir_core::{Case, ConstData, Op, OrInternal, Type, TypeData};
use ir_source::chains::continues;
use ir_source::text::{Form, Text};
use ir_source::tree::{Block, Body, Expr, HeadedLoop, Kind, Local, Role, Stmt};

use super::constants::bare;
use super::{Language, Operand, Writer};
use crate::Result;

pub(super) struct Printer<'a, 'm, L> {
    pub writer: &'a mut Writer<'m, L>,
    body: &'a Body,
    out: String,
    /// Within a `switch` that takes no `continue`, the variable that asks for one after it.
    continue_flag: Option<String>,
}

impl<'a, 'm, L: Language> Printer<'a, 'm, L> {
    pub fn new(writer: &'a mut Writer<'m, L>, body: &'a Body, heading: String) -> Self {
        Self { writer, body, out: heading, continue_flag: None }
    }

    pub fn finish(self) -> String {
        self.out
    }

    fn lines(&mut self, depth: usize, lines: impl IntoIterator<Item = String>) {
        for line in lines {
            self.out.extend(std::iter::repeat_n("    ", depth));
            self.out.extend([&line, "\n"]);
        }
    }

    /// Writes the statements that the expressions so far have asked for.
    pub fn flush(&mut self, depth: usize) {
        let prelude = std::mem::take(&mut self.writer.prelude);
        self.lines(depth, prelude);
    }

    fn line(&mut self, depth: usize, line: impl Into<String>) {
        self.flush(depth);
        self.lines(depth, [line.into()]);
    }

    pub fn block(&mut self, block: &Block, depth: usize) -> Result<()> {
        let scope = self.writer.names.enter();
        block.iter().try_for_each(|statement| self.statement(statement, depth))?;
        self.writer.names.leave(scope);
        Ok(())
    }

    fn statement(&mut self, statement: &Stmt, depth: usize) -> Result<()> {
        let text = match statement {
            Stmt::If(condition, blocks) => return self.branch(condition, blocks, depth),
            Stmt::Switch(selector, labels, cases) => {
                return self.switch(selector, labels, cases, depth);
            }
            Stmt::Loop(_) | Stmt::Headed(_) => {
                let (scope, outer) = (self.writer.names.enter(), self.continue_flag.take());
                match statement {
                    Stmt::Loop([body, between]) => self.repeat(body, between, depth)?,
                    Stmt::Headed(headed) => self.headed_loop(headed, depth)?,
                    _ => {}
                }
                self.continue_flag = outer;
                self.writer.names.leave(scope);
                return Ok(());
            }
            Stmt::Break => "break".into(),
            Stmt::BreakIf(condition) => format!("if ({}) break", self.writer.code(condition)?),
            Stmt::Continue => self.next_turn(),
            Stmt::Return(None) => "return".into(),
            Stmt::Return(Some(value)) => {
                let value = self.writer.operand(value)?;
                return self.give(value, depth);
            }
            _ => self.simple(statement)?,
        };
        self.flush(depth);
        self.lines(depth, (!text.is_empty()).then(|| text + ";"));
        Ok(())
    }

    fn next_turn(&self) -> String {
        self.continue_flag
            .as_ref()
            .map_or("continue".into(), |flag| format!("{flag} = true; break"))
    }

    /// Returns a value.
    pub fn give(&mut self, value: Operand, depth: usize) -> Result<()> {
        let is_entry =
            self.writer.current.is_some_and(|it| self.writer.module.funcs[it].entry.is_some());
        let lines = match is_entry {
            true => self.writer.close_entry(value)?,
            false => vec![format!("return {};", bare(value.text).code)],
        };
        self.flush(depth);
        self.lines(depth, lines);
        Ok(())
    }

    /// Names a local, and gives its declaration without a value.
    fn declare(&mut self, local: Local) -> Result<String> {
        let (data, w) = (&self.body.locals[local], &mut *self.writer);
        let name =
            w.declare(data.name.as_deref(), if data.role == Role::Value { "t" } else { "v" });
        w.locals[local] = Some(Text::leaf(&name));
        let is_float = data.ty.shape().is_some_and(|(scalar, _)| scalar.is_float())
            || w.module.types.as_matrix(data.ty).is_some();
        let qualifier = if w.module.precise && is_float { "precise " } else { "" };
        Ok(format!("{qualifier}{}", w.declarator(data.ty, &name)?))
    }

    /// A declaration, an assignment or a call, without its semicolon. It may be empty.
    fn simple(&mut self, statement: &Stmt) -> Result<String> {
        match statement {
            Stmt::Let(local, value) | Stmt::Declare(local, Some(value)) => {
                self.define(*local, value)
            }
            Stmt::Declare(local, None) if self.is_assigned_first(*local) => self.declare(*local),
            Stmt::Declare(local, None) => self.declare_as_zero(*local),
            Stmt::Assign(target, None, value) => self.assign(target, value),
            Stmt::Assign(target, Some(op), value) => {
                let sides = vec![target.clone(), value.clone()];
                self.assign(target, &Expr::new(Kind::Apply(*op), target.ty, sides, value.span))
            }
            Stmt::Evaluate(value) => self.evaluate(value),
            _ => None.or_internal("a statement does not fit on a line"),
        }
    }

    /// Only the outermost operation can have an effect, or the second side of `&&` or `||`.
    fn evaluate(&mut self, value: &Expr) -> Result<String> {
        match value.kind {
            Kind::ShortCircuit(_) => {
                let value = self.writer.operand(value)?;
                self.writer.temporary(value).map(|_| String::new())
            }
            Kind::Apply(op) if op.is_call() || op == Op::Load || !op.effects().is_removable() => {
                let text = self.writer.expression(value)?.code;
                // A mere name stands for what the prelude has done.
                Ok(if text.ends_with(')') || op == Op::Discard { text } else { String::new() })
            }
            _ => Ok(String::new()),
        }
    }

    fn define(&mut self, local: Local, value: &Expr) -> Result<String> {
        let w = &mut *self.writer;
        let first = match value.kind {
            Kind::Const(constant) if w.is_aggregate(value.ty) => match w.module.consts[constant] {
                ConstData::Undef if !w.has_short_zero(value.ty) => return self.declare(local),
                ConstData::Composite(_) => w.code(value)?,
                _ => return self.declare_as_zero(local),
            },
            Kind::Apply(Op::Construct) if w.is_aggregate(value.ty) => {
                let parts =
                    value.operands.iter().map(|part| w.code(part)).collect::<Result<_>>()?;
                w.list(value.ty, parts)?
            }
            _ => w.code(value)?,
        };
        Ok(format!("{} = {first}", self.declare(local)?))
    }

    /// Whether a variable that is declared with no value is not worth a zero.
    fn is_assigned_first(&self, local: Local) -> bool {
        let data = &self.body.locals[local];
        data.role == Role::Join && self.writer.is_aggregate(data.ty)
    }

    fn declare_as_zero(&mut self, local: Local) -> Result<String> {
        let (data, declared) = (&self.body.locals[local], self.declare(local)?);
        let w = &mut *self.writer;
        let name = w.locals[local].clone().or_internal("a local has no name")?.code;
        let rest = match w.module.types[data.ty] {
            TypeData::RayQuery { .. } => {
                let state = w.declare(None, "progress");
                w.locals[local] = Some(Text::leaf(format!("{name}, {state}")));
                vec![format!("{} = {};", w.ray_state(&state)?, w.zero(super::rays::STATE)?.code)]
            }
            _ if w.module.types.override_length(data.ty).is_some() => Vec::new(),
            _ if w.has_short_zero(data.ty) => {
                return Ok(format!("{declared} = {}", w.zero_initializer(data.ty)?));
            }
            _ => w.zeroing(&name, data.ty)?,
        };
        w.prelude.extend([declared + ";"].into_iter().chain(rest));
        Ok(String::new())
    }

    fn assign(&mut self, target: &Expr, value: &Expr) -> Result<String> {
        let w = &mut *self.writer;
        w.span = target.span.or(w.span);
        if let Some(statement) = L::store(w, target, value)? {
            return Ok(statement);
        }
        let (text, place) = (bare(w.expression(value)?), w.code(target)?);
        let updates = value.operands.first().is_some_and(|first| first.is_spelled_as(target));
        if let Form::Binary(symbol @ ("+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "<<" | ">>")) =
            text.form
            && let Some(rest) =
                text.code.strip_prefix(&format!("{place} {symbol} ")).filter(|_| updates)
        {
            return Ok(format!("{place} {symbol}= {rest}"));
        }
        Ok(format!("{place} = {}", text.code))
    }

    fn branch(
        &mut self,
        condition: &Expr,
        mut blocks: &[Block; 2],
        mut depth: usize,
    ) -> Result<()> {
        let (outer, condition) = (depth, self.writer.code(condition)?);
        self.line(depth, format!("if ({condition}) {{"));
        loop {
            self.block(&blocks[0], depth + 1)?;
            let [Stmt::If(condition, inner)] = &blocks[1][..] else { break };
            let (first, condition) = self.writer.apart(|w| w.code(condition))?;
            if first.is_empty() {
                self.line(depth, format!("}} else if ({condition}) {{"));
            } else {
                self.line(depth, "} else {");
                depth += 1;
                self.lines(depth, first.into_iter().chain([format!("if ({condition}) {{")]));
            }
            blocks = inner;
        }
        if !blocks[1].is_empty() {
            self.line(depth, "} else {");
            self.block(&blocks[1], depth + 1)?;
        }
        (outer..=depth).rev().for_each(|depth| self.line(depth, "}"));
        Ok(())
    }

    fn switch(
        &mut self,
        selector: &Expr,
        labels: &[Vec<Case>],
        cases: &[Block],
        depth: usize,
    ) -> Result<()> {
        let w = &mut *self.writer;
        w.span = selector.span.or(w.span);
        if w.module.types.size(selector.ty) > 4 {
            return Err(w.unsayable("a `switch` on a 64-bit integer"));
        }
        let selector = w.operand(selector)?;
        let selector = w.word_sized(selector)?;
        let flag =
            (L::IS_HLSL && cases.iter().any(continues)).then(|| w.declare(None, "continues"));
        w.prelude.extend(flag.iter().map(|flag| format!("bool {flag} = false;")));
        let outer = std::mem::replace(&mut self.continue_flag, flag.clone());
        if let ([only], true) = (cases, L::IS_HLSL) {
            self.line(depth, "do {");
            self.block(only, depth + 1)?;
            self.line(depth, "} while (false);");
        } else {
            self.line(depth, format!("switch ({}) {{", selector.text.code));
            for (labels, case) in labels.iter().zip(cases) {
                let label = |case: &Case| match *case {
                    Case::Value(number) if selector.ty == Type::I32 => {
                        format!("case {}:", number as i32)
                    }
                    Case::Value(number) => format!("case {}u:", number as u32),
                    Case::Default => "default:".into(),
                };
                self.line(depth + 1, labels.iter().map(label).collect::<Vec<_>>().join(" ") + " {");
                self.block(case, depth + 2)?;
                self.lines(
                    depth + 2,
                    (!case.last().is_some_and(Stmt::is_jump)).then(|| "break;".into()),
                );
                self.line(depth + 1, "}");
            }
            self.line(depth, "}");
        }
        self.continue_flag = outer;
        if let Some(flag) = flag {
            self.line(depth, format!("if ({flag}) {{ {}; }}", self.next_turn()));
        }
        Ok(())
    }

    /// What stands before a loop. If DXC unrolls one that uses a resource on its way out, its own
    /// validator may refuse the result.
    fn attribute(body: &Block) -> &'static str {
        if L::IS_HLSL && works_as_it_leaves(body) { "[loop] " } else { "" }
    }

    /// Opens a loop, and in it a block that runs before each turn but the first.
    fn open_between_turns(&mut self, attribute: &str, depth: usize) {
        let again = self.writer.declare(None, "again");
        self.line(depth, format!("{attribute}for (bool {again} = false; true; {again} = true) {{"));
        self.line(depth + 1, format!("if ({again}) {{"));
    }

    fn repeat(&mut self, body: &Block, between: &Block, depth: usize) -> Result<()> {
        let attribute = Self::attribute(body);
        if between.is_empty() || !continues(body) {
            self.line(depth, format!("{attribute}while (true) {{"));
            body.iter().chain(between).try_for_each(|it| self.statement(it, depth + 1))?;
        } else {
            self.open_between_turns(attribute, depth);
            self.block(between, depth + 2)?;
            self.line(depth + 1, "}");
            self.block(body, depth + 1)?;
        }
        self.line(depth, "}");
        Ok(())
    }

    fn headed_loop(&mut self, headed: &HeadedLoop, depth: usize) -> Result<()> {
        let attribute = Self::attribute(&headed.body);
        let start = headed.start.as_ref().map_or(Ok(String::new()), |it| self.simple(it))?;
        let before_start = std::mem::take(&mut self.writer.prelude);
        let step = headed.step.as_ref().map_or(Ok(String::new()), |it| self.simple(it))?;
        let before_step = std::mem::take(&mut self.writer.prelude);
        let (before_test, test) = self.writer.apart(|w| w.expression(&headed.test))?;
        if [&before_start, &before_step, &before_test].iter().all(|it| it.is_empty()) {
            self.line(
                depth,
                match headed.step {
                    Some(_) => format!("{attribute}for ({start}; {}; {step}) {{", test.code),
                    None => format!("{attribute}while ({}) {{", test.code),
                },
            );
            self.block(&headed.body, depth + 1)?;
            self.line(depth, "}");
            return Ok(());
        }
        // The heading has no room for statements.
        self.line(depth, "{");
        let ended = |text: String| (!text.is_empty()).then(|| text + ";");
        self.lines(depth + 1, before_start.into_iter().chain(ended(start)));
        if before_step.is_empty() {
            self.line(depth + 1, format!("{attribute}for (; true; {step}) {{"));
        } else {
            self.open_between_turns(attribute, depth + 1);
            self.lines(depth + 3, before_step.into_iter().chain(ended(step)));
            self.line(depth + 2, "}");
        }
        let leave = format!("if ({}) break;", Text::unary('!', &test).code);
        self.lines(depth + 2, before_test.into_iter().chain([leave]));
        self.block(&headed.body, depth + 2)?;
        self.line(depth + 1, "}");
        self.line(depth, "}");
        Ok(())
    }
}

/// Whether some branch in a loop's body does anything before it leaves the loop.
fn works_as_it_leaves(block: &Block) -> bool {
    let leaves = |statement: &Stmt| matches!(statement, Stmt::Break | Stmt::Return(_));
    let is_exit = |arm: &Block| arm.len() > 1 && arm.last().is_some_and(leaves);
    block.iter().any(|statement| match statement {
        Stmt::If(_, arms) => arms.iter().any(|arm| is_exit(arm) || works_as_it_leaves(arm)),
        Stmt::Switch(_, _, arms) => arms.iter().any(|arm| is_exit(arm) || works_as_it_leaves(arm)),
        _ => false,
    })
}
