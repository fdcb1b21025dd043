//! Writes values where they are used.
//!
//! One walk notes when each memory last changed. A value with one use moves there, within its
//! block, unless something that it reads has changed since. A value with an effect moves only to
//! the next statement, and only if the order within that statement cannot matter.

use ir_analysis::effects::CallSummaries;
use ir_core::{Module, Op, SecondaryMap, Space};

use super::Style;
use super::footprint::{Footprint, Memory, Surveyor};
use super::short_circuit;
use super::tree::{Block, Body, Expr, Kind, Local, Role, Stmt};

/// A value of more nodes than this keeps its name, so that lines stay readable.
const MAX_WEIGHT: usize = 32;

pub fn inline(module: &Module, calls: &mut CallSummaries, body: &mut Body, style: Style) {
    let mut mentions = SecondaryMap::new();
    count_mentions(&mut body.block, &mut mentions);
    let mut inliner = Inliner {
        surveyor: Surveyor { module, calls, locals: &body.locals },
        nests_effects: style.nests_effects,
        mentions,
        waiting: SecondaryMap::new(),
        slots: Vec::new(),
        block_start: 0,
        loop_depth: 0,
        clock: Clock::default(),
    };
    inliner.block(&mut body.block);
}

fn count_mentions(block: &mut Block, mentions: &mut SecondaryMap<Local, u32>) {
    for statement in block {
        statement.exprs().for_each(|expr| expr.for_each_local(&mut |local| mentions[local] += 1));
        statement.blocks().iter_mut().for_each(|inner| count_mentions(inner, mentions));
    }
}

/// When things last happened, in statements from the start of the function.
#[derive(Default)]
struct Clock {
    now: u32,
    written: SecondaryMap<Local, u32>,
    touched: SecondaryMap<Local, u32>,
    written_spaces: Vec<(Space, u32)>,
    effect: u32,
    jump: u32,
}

impl Clock {
    fn write(&mut self, memory: Memory) {
        match memory {
            Memory::Variable(it) => (self.written[it], self.touched[it]) = (self.now, self.now),
            Memory::Shared(space) => {
                self.written_spaces.retain(|&(other, _)| other != space);
                self.written_spaces.push((space, self.now));
            }
        }
    }

    fn record(&mut self, footprint: &Footprint) {
        for &memory in &footprint.reads {
            if let Memory::Variable(variable) = memory {
                self.touched[variable] = self.now;
            }
        }
        footprint.writes.iter().for_each(|&variable| self.write(Memory::Variable(variable)));
        if footprint.has_effect {
            self.effect = self.now;
        }
    }

    /// Whether something since `then` may give this another value.
    fn is_outdated(&self, footprint: &Footprint, then: u32) -> bool {
        let is_shared_outdated = |wanted: Option<Space>| {
            let mut later = self.written_spaces.iter().filter(|&&(_, when)| when > then);
            self.effect > then || later.any(|&(space, _)| wanted.is_none_or(|it| it == space))
        };
        let has_changed = |&memory: &Memory| match memory {
            Memory::Variable(variable) => self.written[variable] > then,
            Memory::Shared(space) => is_shared_outdated(Some(space)),
        };
        footprint.reads.iter().any(has_changed)
            || footprint.reads_shared && is_shared_outdated(None)
            || footprint.is_convergent && self.jump.max(self.effect) > then
    }
}

/// A value that may yet move to its use.
#[derive(Clone)]
struct Waiting {
    value: Expr,
    slot: usize,
    time: u32,
    loop_depth: u32,
    /// Whether it only picks a part of a local, so that each use may repeat it.
    is_path: bool,
}

enum Slot {
    Done(Stmt),
    /// Empty once the local's value has moved.
    Waiting(Local),
}

struct Inliner<'a> {
    surveyor: Surveyor<'a>,
    nests_effects: bool,
    mentions: SecondaryMap<Local, u32>,
    waiting: SecondaryMap<Local, Option<Waiting>>,
    /// The statements of all open blocks. Those of the innermost begin at `block_start`.
    slots: Vec<Slot>,
    block_start: usize,
    loop_depth: u32,
    clock: Clock,
}

impl Inliner<'_> {
    fn block(&mut self, block: &mut Block) {
        let outer = std::mem::replace(&mut self.block_start, self.slots.len());
        std::mem::take(block).into_iter().for_each(|statement| self.statement(statement));
        for slot in self.slots.split_off(self.block_start) {
            block.extend(match slot {
                Slot::Done(statement) => Some(statement),
                Slot::Waiting(local) => {
                    self.waiting[local].take().map(|Waiting { value, .. }| {
                        match self.surveyor.locals[local].role {
                            Role::Value => Stmt::Let(local, value),
                            _ => {
                                Stmt::Assign(Expr::leaf(Kind::Local(local), value.ty), None, value)
                            }
                        }
                    })
                }
            });
        }
        self.block_start = outer;
    }

    fn statement(&mut self, mut statement: Stmt) {
        self.clock.now += 1;
        let assigned = statement.as_assignment().map(|(variable, _)| variable);
        self.substitute_in(&mut statement, assigned);
        self.compound(&mut statement);
        let mut footprint = self.footprint(&mut statement);
        if self.nests_effects && self.take_effect(&mut statement, &footprint, assigned) {
            footprint = self.footprint(&mut statement);
        }
        if self.assign_at_definition(&statement) {
            return;
        }
        self.clock.record(&footprint);
        match &statement {
            Stmt::Assign(target, ..) => {
                self.surveyor.memory(target).into_iter().for_each(|it| self.clock.write(it));
            }
            Stmt::Declare(variable, _) => self.clock.write(Memory::Variable(*variable)),
            _ if statement.is_jump() => self.clock.jump = self.clock.now,
            _ => {}
        }
        let repeats = u32::from(matches!(statement, Stmt::Loop(_)));
        self.loop_depth += repeats;
        statement.blocks().iter_mut().for_each(|block| self.block(block));
        self.loop_depth -= repeats;
        self.finish(statement);
    }

    fn finish(&mut self, statement: Stmt) {
        let locals = self.surveyor.locals;
        let is_unused = |local: Local| self.mentions[local] == 0 && !locals[local].is_authored;
        let done = match statement {
            Stmt::Let(local, value) if is_unused(local) && is_path(&value) => return,
            Stmt::Let(local, value) if is_unused(local) => Stmt::Evaluate(value),
            // A copy of a variable was handed back to it.
            Stmt::Assign(target, None, value)
                if target.as_local().is_some_and(|it| locals[it].role == Role::Join)
                    && value.is_spelled_as(&target) =>
            {
                return;
            }
            Stmt::Let(local, value) if value.weight() <= MAX_WEIGHT => {
                return self.wait(local, value);
            }
            // Such a variable is what `&&` and `||` leave behind: assigned here, and read once.
            Stmt::Assign(Expr { kind: Kind::Local(local), .. }, None, value)
                if matches!(value.kind, Kind::ShortCircuit(_))
                    && self.mentions[local] == 2
                    && !locals[local].is_authored
                    && value.weight() <= MAX_WEIGHT =>
            {
                self.mentions[local] = 1;
                return self.wait(local, value);
            }
            Stmt::If(condition, [accept, reject]) if accept.is_empty() && !reject.is_empty() => {
                return self.finish(Stmt::If(condition.negated(), [reject, accept]));
            }
            Stmt::If(condition, blocks) => return self.branch(condition, blocks),
            other => other,
        };
        self.slots.push(Slot::Done(done));
    }

    fn branch(&mut self, condition: Expr, blocks: [Block; 2]) {
        self.drop_empty_slots();
        let before = match self.slots[self.block_start..].last() {
            Some(Slot::Done(statement)) => Some(statement),
            _ => None,
        };
        let consts = &self.surveyor.module.consts;
        let Some(merged) = short_circuit::recognize(consts, before, &condition, &blocks) else {
            return self.slots.push(Slot::Done(Stmt::If(condition, blocks)));
        };
        let mut old = vec![Stmt::If(condition, blocks)];
        if merged.absorbs_statement_before
            && let Some(Slot::Done(before)) = self.slots.pop()
        {
            old.push(before);
        }
        let mut new = vec![merged.assignment];
        count_mentions(&mut new, &mut self.mentions);
        self.forget_mentions(&mut old);
        new.into_iter().for_each(|assignment| self.statement(assignment));
    }

    fn forget_mentions(&mut self, block: &mut Block) {
        for statement in block {
            statement
                .exprs()
                .for_each(|it| it.for_each_local(&mut |local| self.mentions[local] -= 1));
            statement.blocks().iter_mut().for_each(|inner| self.forget_mentions(inner));
        }
    }

    fn wait(&mut self, local: Local, value: Expr) {
        let (slot, time, loop_depth) = (self.slots.len(), self.clock.now, self.loop_depth);
        let is_path = is_path(&value);
        self.waiting[local] = Some(Waiting { value, slot, time, loop_depth, is_path });
        self.slots.push(Slot::Waiting(local));
    }

    fn drop_empty_slots(&mut self) {
        while let Some(Slot::Waiting(local)) = self.slots[self.block_start..].last()
            && self.waiting[*local].is_none()
        {
            self.slots.pop();
        }
    }

    fn footprint(&mut self, statement: &mut Stmt) -> Footprint {
        let mut footprint = Footprint::default();
        match statement {
            Stmt::Assign(target, None, value) => {
                self.surveyor.add_place(target, &mut footprint);
                self.surveyor.add_value(value, &mut footprint);
            }
            _ => statement.exprs().for_each(|it| self.surveyor.add_value(it, &mut footprint)),
        }
        footprint
    }

    /// Whether a local may lose its name. An author's goes only into a variable of that name.
    fn may_vanish(&self, local: Local, assigned: Option<Local>) -> bool {
        let locals = self.surveyor.locals;
        !locals[local].is_authored
            || assigned.is_some_and(|it| locals[it].name == locals[local].name)
    }

    fn substitute_in(&mut self, statement: &mut Stmt, assigned: Option<Local>) {
        for_each_read(statement, &mut |read, local| {
            if let Some(value) = self.movable(local, assigned) {
                *read = Expr { span: value.span.or(read.span), ..value };
            }
        });
    }

    /// The value to write for a mention of `local` here, if it has no effect.
    fn movable(&mut self, local: Local, assigned: Option<Local>) -> Option<Expr> {
        let waiting = self.waiting[local].as_ref().filter(|_| self.may_vanish(local, assigned))?;
        let footprint = self.surveyor.footprint(&waiting.value);
        let is_near = match waiting.is_path {
            true => waiting.loop_depth == self.loop_depth || footprint.reads.is_empty(),
            false => self.mentions[local] == 1 && waiting.slot >= self.block_start,
        };
        if !is_near || footprint.has_effect || self.clock.is_outdated(&footprint, waiting.time) {
            return None;
        }
        self.mentions[local] -= 1;
        if self.mentions[local] == 0 {
            return self.waiting[local].take().map(|waiting| waiting.value);
        }
        waiting.value.for_each_local(&mut |inner| self.mentions[inner] += 1);
        Some(waiting.value.clone())
    }

    /// Moves the statement before into this one, if that is a value with an effect.
    fn take_effect(
        &mut self,
        statement: &mut Stmt,
        rest: &Footprint,
        assigned: Option<Local>,
    ) -> bool {
        self.drop_empty_slots();
        let Some(&Slot::Waiting(local)) = self.slots[self.block_start..].last() else {
            return false;
        };
        let Some(waiting) = self.waiting[local].as_ref() else { return false };
        let effect = self.surveyor.footprint(&waiting.value);
        let may_move = self.mentions[local] == 1 && self.may_vanish(local, assigned);
        if !effect.has_effect || !may_move || rest.conflicts_with(&effect) {
            return false;
        }
        for_each_read(statement, &mut |read, other| {
            if let Some(waiting) = self.waiting[other].take_if(|_| other == local) {
                *read = waiting.value;
            }
        });
        self.waiting[local].is_none()
    }

    /// Turns `x = x + y` into `x += y`, after which an index of `x` may have only one use left.
    fn compound(&mut self, statement: &mut Stmt) {
        let Stmt::Assign(target, operator @ None, value) = statement else { return };
        use Op::{Add, And, Div, MatMul, Mul, Or, Rem, Shl, Shr, Sub, Xor};
        let Kind::Apply(op @ (Add | Sub | Mul | MatMul | Div | Rem | And | Or | Xor | Shl | Shr)) =
            value.kind
        else {
            return;
        };
        if !value.operands[0].is_spelled_as(target) || self.surveyor.footprint(target).has_effect {
            return;
        }
        value.operands[0].for_each_local(&mut |local| self.mentions[local] -= 1);
        (*operator, *value) = (Some(op), value.operands.swap_remove(1));
        self.substitute_in(statement, None);
    }

    /// Moves `x = value` up to where the value is computed, if nothing between can tell.
    fn assign_at_definition(&mut self, statement: &Stmt) -> bool {
        let Some((variable, source)) = statement.as_assignment() else { return false };
        let Some(local) = source.as_local() else { return false };
        let may_go = self.mentions[local] == 1
            && self.may_vanish(local, Some(variable))
            && self.surveyor.locals[variable].role == Role::Join;
        let unseen_since = self.clock.touched[variable].max(self.clock.jump);
        let is_unseen = |it: &mut Waiting| it.slot >= self.block_start && it.time >= unseen_since;
        let Some(waiting) = self.waiting[local].take_if(|it| may_go && is_unseen(it)) else {
            return false;
        };
        let target = Expr::leaf(Kind::Local(variable), source.ty);
        let mut moved = Stmt::Assign(target, None, waiting.value);
        // Values that still wait must not follow it up, so nothing more is substituted.
        let waiting_values = std::mem::take(&mut self.waiting);
        self.compound(&mut moved);
        self.waiting = waiting_values;
        self.slots[waiting.slot] = Slot::Done(moved);
        self.clock.write(Memory::Variable(variable));
        true
    }
}

fn is_path(value: &Expr) -> bool {
    match value.kind {
        Kind::Local(_) => true,
        Kind::Part(_) | Kind::Result(..) | Kind::Apply(Op::Swizzle(_)) => {
            is_path(&value.operands[0])
        }
        _ => false,
    }
}

/// Visits each mention of a local for its value that the statement is sure to evaluate.
fn for_each_read(statement: &mut Stmt, visit: &mut impl FnMut(&mut Expr, Local)) {
    fn walk(expr: &mut Expr, is_place: bool, visit: &mut impl FnMut(&mut Expr, Local)) {
        match expr.kind {
            Kind::Local(local) if !is_place => visit(expr, local),
            Kind::ShortCircuit(_) => walk(&mut expr.operands[0], false, visit),
            kind => {
                let is_place = is_place || kind == Kind::AddressOf;
                for (index, operand) in expr.operands.iter_mut().enumerate() {
                    walk(operand, is_place && index == 0, visit);
                }
            }
        }
    }
    let assigns = matches!(statement, Stmt::Assign(..));
    statement
        .exprs()
        .enumerate()
        .for_each(|(index, expr)| walk(expr, assigns && index == 0, visit));
}
