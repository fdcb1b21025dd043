//! Declares each variable as late and as deep as it can be, and gives loops their headings.

use cranelift_entity::PrimaryMap;
use ir_core::SecondaryMap;

use super::chains::continues;
use super::tree::{Block, Body, Expr, HeadedLoop, Kind, Local, LocalData, Role, Stmt};

/// A statement's place in program order, from 1.
type Position = usize;

#[derive(Clone, Default)]
struct Usage {
    first: Position,
    last: Position,
    /// Where the IR declares it, if with a value that is as good anywhere.
    home: Position,
    first_value: Option<Expr>,
    /// The end of the block, if there is one, on each path through which it is first assigned.
    assigned_until: Position,
    changes: u32,
    /// Its declaration computes its first value, and so cannot move.
    is_fixed: bool,
}

impl Usage {
    /// Whether an assignment comes before each other mention, on every path.
    fn starts_at_assignment(&self) -> bool {
        self.last <= self.assigned_until
    }
}

pub fn declare(body: &mut Body) {
    let mut scopes = Scopes { locals: &body.locals, usage: SecondaryMap::new(), ends: vec![0] };
    scopes.survey(&mut body.block);
    let mut variables = Vec::new();
    for (local, data) in body.locals.iter().filter(|(_, data)| data.role != Role::Value) {
        let usage = &mut scopes.usage[local];
        if usage.first == 0 && data.is_authored {
            (usage.first, usage.last) = (usage.home, usage.home);
        }
        variables.extend((usage.first > 0 && !usage.is_fixed).then_some(local));
    }
    variables.sort_by_key(|&variable| scopes.usage[variable].first);
    scopes.place(&mut body.block, 1, &variables);
}

struct Scopes<'a> {
    locals: &'a PrimaryMap<Local, LocalData>,
    usage: SecondaryMap<Local, Usage>,
    /// For each statement, the last position within it.
    ends: Vec<Position>,
}

impl Scopes<'_> {
    /// Gives the variables that the block surely assigns before it otherwise mentions them, each
    /// with its last mention before the block.
    fn survey(&mut self, block: &mut Block) -> Vec<(Local, Position)> {
        let (start, mut assigned_first) = (self.ends.len(), Vec::new());
        for statement in block {
            let position = self.ends.len();
            self.ends.push(position);
            if let Some((variable, value)) = statement.as_assignment()
                && !value.mentions(variable)
            {
                assigned_first.push((variable, self.usage[variable].last));
            }
            match statement {
                Stmt::Declare(variable, first) if first.as_ref().is_none_or(is_constant) => {
                    (self.usage[*variable].home, self.usage[*variable].first_value) =
                        (position, first.take());
                }
                Stmt::Declare(variable, _) => self.usage[*variable].is_fixed = true,
                Stmt::Assign(target, ..) => {
                    target.for_each_local(&mut |local| self.usage[local].changes += 1);
                }
                _ => {}
            }
            for expr in statement.exprs() {
                expr.for_each_local(&mut |local| {
                    let usage = &mut self.usage[local];
                    usage.first = if usage.first == 0 { position } else { usage.first };
                    usage.last = position;
                });
            }
            let arms: Vec<_> =
                statement.blocks().iter_mut().map(|inner| self.survey(inner)).collect();
            if let (Stmt::If(..), [accept, reject]) = (statement, &arms[..]) {
                let is_in_both =
                    |&&(it, _): &&(Local, _)| reject.binary_search_by_key(&it, |it| it.0).is_ok();
                assigned_first.extend(accept.iter().filter(is_in_both));
            }
            self.ends[position] = self.ends.len() - 1;
        }
        assigned_first.retain(|&(_, before)| before < start);
        assigned_first.sort_unstable();
        for &(variable, _) in assigned_first.iter().filter(|&&(_, before)| before == 0) {
            self.usage[variable].assigned_until = self.ends.len() - 1;
        }
        assigned_first
    }

    /// Declares `variables`, all of whose mentions lie in the block that begins at `position`.
    fn place(&mut self, block: &mut Block, mut position: Position, mut variables: &[Local]) {
        for mut statement in std::mem::take(block) {
            let end = self.ends[position];
            let count = variables.partition_point(|&it| self.usage[it].first <= end);
            let (mut here, later) = variables.split_at(count);
            let mut declared_here = Vec::new();
            let (repeats, mut start) = (matches!(statement, Stmt::Loop(_)), position + 1);
            for inner in statement.blocks() {
                let next = (0..inner.len()).fold(start, |at, _| self.ends[at] + 1);
                let within;
                (within, here) =
                    here.split_at(here.partition_point(|&it| self.usage[it].first < next));
                let (inside, outside): (Vec<Local>, Vec<Local>) = within.iter().partition(|&&it| {
                    let usage = &self.usage[it];
                    start <= usage.first
                        && usage.last < next
                        && (!repeats || self.is_per_turn(it, position))
                });
                declared_here.extend(outside);
                self.place(inner, start, &inside);
                start = next;
            }
            for variable in declared_here.into_iter().chain(here.iter().copied()) {
                let usage = &mut self.usage[variable];
                statement = match statement {
                    Stmt::Assign(target, None, value)
                        if usage.starts_at_assignment() && target.as_local() == Some(variable) =>
                    {
                        match self.locals[variable].role {
                            Role::Join if usage.changes == 1 => Stmt::Let(variable, value),
                            _ => Stmt::Declare(variable, Some(value)),
                        }
                    }
                    other => {
                        block.push(Stmt::Declare(variable, usage.first_value.take()));
                        other
                    }
                };
            }
            match statement {
                Stmt::Declare(_, None) => {}
                Stmt::Loop(blocks) => self.add_loop(block, blocks, end),
                other => block.push(other),
            }
            (position, variables) = (end + 1, later);
        }
    }

    /// Whether a variable that only one block of a loop mentions may start anew on each turn.
    fn is_per_turn(&self, variable: Local, loop_start: Position) -> bool {
        let usage = &self.usage[variable];
        self.locals[variable].role == Role::Join
            || usage.home > loop_start
            || usage.starts_at_assignment()
    }

    fn add_loop(&self, block: &mut Block, [mut body, mut between]: [Block; 2], end: Position) {
        let is_tested = matches!(body.first(), Some(Stmt::If(_, [accept, reject]))
            if matches!(accept[..], [Stmt::Break]) && reject.is_empty());
        let has_heading = is_tested && matches!(between[..], [] | [Stmt::Assign(..)]);
        let ends_in_jump = |block: &Block| block.last().is_some_and(Stmt::is_jump);
        // With no `continue`, what runs between turns is as well the end of the body.
        if !(has_heading || ends_in_jump(&between) || ends_in_jump(&body) || continues(&body)) {
            let step = between.pop_if(|last| is_tested && matches!(last, Stmt::Assign(..)));
            // A step in the heading could not see what is declared before it.
            if between.iter().any(|it| matches!(it, Stmt::Let(..) | Stmt::Declare(..))) {
                body.extend(between.drain(..).chain(step));
            } else {
                body.append(&mut between);
                between.extend(step);
            }
        }
        if !is_tested || !matches!(between[..], [] | [Stmt::Assign(..)]) {
            return block.push(Stmt::Loop([body, between]));
        }
        let Stmt::If(is_done, _) = body.remove(0) else { return };
        let step = between.pop();
        let start = step.as_ref().and_then(|step| self.take_counter(block, step, end));
        block.push(Stmt::Headed(Box::new(HeadedLoop {
            start,
            test: is_done.negated(),
            step,
            body,
        })));
    }

    /// Takes the declaration of what a loop steps from the end of `block`, if the loop can own it.
    fn take_counter(&self, block: &mut Block, step: &Stmt, end: Position) -> Option<Stmt> {
        const LOOKBEHIND: usize = 16;
        let Stmt::Assign(target, ..) = step else { return None };
        let counter = target.as_local().filter(|&it| self.usage[it].last <= end)?;
        let is_inert = |statement: &Stmt| match statement {
            Stmt::Declare(other, first) => {
                *other != counter && first.as_ref().is_none_or(is_constant)
            }
            _ => false,
        };
        let distance = block.iter().rev().take(LOOKBEHIND).position(|it| !is_inert(it))?;
        let index = block.len() - 1 - distance;
        matches!(block[index], Stmt::Declare(it, _) if it == counter).then(|| block.remove(index))
    }
}

fn is_constant(value: &Expr) -> bool {
    matches!(value.kind, Kind::Const(_))
}
