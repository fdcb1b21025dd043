//! Decides which values need a `let`, and where each variable is declared.
//!
//! A value with one use is written inside that use if both are in one block. One that reads
//! memory or neighbouring invocations must also cross no statement on the way.

use naga::valid::FunctionInfo;
use naga::{Block, Expression, Function, Handle, LocalVariable, Module, Statement, TypeInner};
use rustc_hash::{FxHashMap, FxHashSet};

use super::operands::{self, Expr, flattened};

/// A statement's number, in the order of the text.
pub(super) type Position = u32;

/// How an expression is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Placement {
    /// Inside its one use.
    Inline,
    /// Again at each use: references, resources, and what is no longer than a name.
    Repeated,
    Let,
    Unused,
}

pub(super) struct Declaration {
    pub variable: Handle<LocalVariable>,
    /// The statement assigns the whole variable, and so becomes its declaration.
    pub is_assignment: bool,
}

#[derive(Default)]
pub(super) struct Plan {
    pub placements: Vec<Placement>,
    /// The variables to declare ahead of a statement.
    pub declarations: FxHashMap<Position, Vec<Declaration>>,
    /// The last statement of each variable's own block that holds a use of it.
    pub last_use: FxHashMap<Handle<LocalVariable>, Position>,
    /// The loops whose `continuing` block uses values of the body.
    pub entangled_loops: FxHashSet<Position>,
}

impl Plan {
    pub fn new(module: &Module, function: &Function, info: &FunctionInfo) -> Self {
        let count = function.expressions.len();
        let mut survey = Survey {
            function,
            scopes: Vec::new(),
            position: 0,
            stretch: 0,
            made: vec![None; count],
            uses: vec![Uses::None; count],
            reading_stretches: FxHashSet::default(),
            ranges: vec![None; function.local_variables.len()],
            continuing: Vec::new(),
            plan: Self::default(),
        };
        survey.block(&function.body, Scope { parent: None, depth: 0, repeats: false });
        survey.place_values(module, info);
        survey.place_variables();
        survey.plan
    }
}

/// A block, and the statement that owns it.
#[derive(Clone, Copy)]
struct Scope {
    parent: Option<(usize, Position)>,
    depth: u32,
    repeats: bool,
}

/// A block, and a stretch of it in which only expressions are evaluated.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Point {
    scope: usize,
    stretch: u32,
}

#[derive(Clone, Copy)]
enum Uses {
    None,
    One(Point),
    Many,
}

/// The statements of one block that hold all uses of a variable.
#[derive(Clone, Copy)]
struct Range {
    scope: usize,
    first: Position,
    last: Position,
    starts_with_assignment: bool,
}

struct Survey<'f> {
    function: &'f Function,
    scopes: Vec<Scope>,
    position: Position,
    stretch: u32,
    made: Vec<Option<Point>>,
    uses: Vec<Uses>,
    reading_stretches: FxHashSet<u32>,
    ranges: Vec<Option<Range>>,
    /// The `continuing` blocks being walked: each one's loop and body.
    continuing: Vec<(Position, usize)>,
    plan: Plan,
}

impl Survey<'_> {
    fn block(&mut self, block: &Block, scope: Scope) -> usize {
        let id = self.scopes.len();
        self.scopes.push(scope);
        self.stretch += 1;
        for (statement, _) in flattened(block) {
            self.position += 1;
            if let Statement::Emit(range) = statement {
                range.clone().for_each(|value| self.emit(value, id));
            } else {
                self.statement(statement, id);
                self.stretch += 1;
            }
        }
        id
    }

    fn emit(&mut self, value: Expr, scope: usize) {
        let expression = &self.function.expressions[value];
        self.made[value.index()] = Some(Point { scope, stretch: self.stretch });
        if is_pinned(expression) {
            self.reading_stretches.insert(self.stretch);
        }
        for operand in operands::of_expression(expression) {
            self.mention(operand, scope, false);
        }
    }

    fn statement(&mut self, statement: &Statement, scope: usize) {
        let (position, here) = (self.position, Point { scope, stretch: self.stretch });
        for (index, operand) in operands::of_statement(statement).into_iter().enumerate() {
            self.mention(
                operand,
                scope,
                index == 0 && matches!(statement, Statement::Store { .. }),
            );
            self.count(operand, Uses::One(here));
        }
        if let Some(result) = operands::result_of(statement) {
            self.made[result.index()] = Some(here);
        }
        let outer = self.scopes[scope];
        let inner = Scope { parent: Some((scope, position)), depth: outer.depth + 1, ..outer };
        match statement {
            Statement::If { accept, reject, .. } => {
                self.block(accept, inner);
                self.block(reject, inner);
            }
            Statement::Switch { cases, .. } => {
                for case in cases {
                    self.block(&case.body, inner);
                }
            }
            Statement::Loop { body, continuing, break_if } => {
                let inner = Scope { repeats: true, ..inner };
                let body = self.block(body, inner);
                self.continuing.push((position, body));
                let scope = self.block(continuing, inner);
                if let Some(condition) = *break_if {
                    self.count(condition, Uses::One(Point { scope, stretch: self.stretch }));
                }
                self.continuing.pop();
            }
            _ => {}
        }
    }

    fn count(&mut self, value: Expr, more: Uses) {
        let uses = &mut self.uses[value.index()];
        *uses = if matches!(uses, Uses::None) { more } else { Uses::Many };
    }

    fn mention(&mut self, operand: Expr, scope: usize, assigns: bool) {
        if let Some(made) = self.made[operand.index()] {
            let loops = self.continuing.iter().filter(|&&(_, body)| body == made.scope);
            self.plan.entangled_loops.extend(loops.map(|&(position, _)| position));
        }
        let Expression::LocalVariable(variable) = self.function.expressions[operand] else {
            return;
        };
        let mut new = Range {
            scope,
            first: self.position,
            last: self.position,
            starts_with_assignment: assigns,
        };
        let mut range = self.ranges[variable.index()].unwrap_or(new);
        while range.scope != new.scope {
            let deeper = if self.scopes[range.scope].depth > self.scopes[new.scope].depth {
                &mut range
            } else {
                &mut new
            };
            let Some(outer) = self.enclosing(*deeper) else { break };
            *deeper = outer;
        }
        self.ranges[variable.index()] = Some(Range { last: new.last, ..range });
    }

    /// The statement that holds all of `range`.
    fn enclosing(&self, range: Range) -> Option<Range> {
        let (scope, position) = self.scopes[range.scope].parent?;
        Some(Range { scope, first: position, last: position, starts_with_assignment: false })
    }

    fn place_variables(&mut self) {
        for (variable, _) in self.function.local_variables.iter() {
            let Some(mut range) = self.ranges[variable.index()] else { continue };
            // Declared in a loop, it would lose the value of the turn before.
            while self.scopes[range.scope].repeats
                && !range.starts_with_assignment
                && let Some(outer) = self.enclosing(range)
            {
                range = outer;
            }
            let declaration = Declaration { variable, is_assignment: range.starts_with_assignment };
            self.plan.declarations.entry(range.first).or_default().push(declaration);
            self.plan.last_use.insert(variable, range.last);
        }
    }

    /// Goes from users to operands, as an operand lands wherever its user is written.
    fn place_values(&mut self, module: &Module, info: &FunctionInfo) {
        self.plan.placements = vec![Placement::Repeated; self.made.len()];
        for (value, expression) in self.function.expressions.iter().rev() {
            let Some(made) = self.made[value.index()] else { continue };
            let uses = self.uses[value.index()];
            let placement = self.placement(module, info, value, made);
            let lands = match (placement, uses) {
                (Placement::Let | Placement::Unused, _) => Uses::One(made),
                (_, Uses::None) => Uses::Many,
                _ => uses,
            };
            for operand in operands::of_expression(expression) {
                self.count(operand, lands);
            }
            self.plan.placements[value.index()] = placement;
        }
    }

    fn placement(
        &self,
        module: &Module,
        info: &FunctionInfo,
        value: Expr,
        made: Point,
    ) -> Placement {
        let expression = &self.function.expressions[value];
        let type_of = |value: Expr| info[value].ty.inner_with(&module.types);
        let uses = self.uses[value.index()];
        if !can_be_bound(type_of(value)) {
            return Placement::Repeated;
        }
        if self
            .function
            .named_expressions
            .get(&value)
            .is_some_and(|name| !name.is_empty() && name != PHONY)
        {
            return Placement::Let;
        }
        let stays_in_order = |at: Point| match *expression {
            // The call moves past the expressions that follow it, so they must be pure.
            Expression::CallResult(_) => {
                at.stretch == made.stretch + 1 && !self.reading_stretches.contains(&at.stretch)
            }
            Expression::Load { pointer } if type_of(pointer).is_atomic_pointer(&module.types) => {
                false
            }
            _ if is_pinned(expression) => at.stretch == made.stretch,
            _ => !operands::of_expression(expression).is_empty(),
        };
        match uses {
            Uses::None => Placement::Unused,
            Uses::One(at) if at.scope == made.scope && stays_in_order(at) => Placement::Inline,
            _ if matches!(expression, Expression::AccessIndex { .. }) => Placement::Repeated,
            _ if matches!(type_of(value), TypeInner::Vector { .. })
                && self.is_made_of_literals(value) =>
            {
                Placement::Repeated
            }
            _ => Placement::Let,
        }
    }

    fn is_made_of_literals(&self, value: Expr) -> bool {
        let expression = &self.function.expressions[value];
        matches!(expression, Expression::Compose { .. } | Expression::Splat { .. })
            && operands::of_expression(expression)
                .into_iter()
                .all(|part| matches!(self.function.expressions[part], Expression::Literal(_)))
    }
}

/// The name that naga gives to the value of `_ = value`.
const PHONY: &str = "phony";

/// Whether the result depends on where the expression is evaluated.
fn is_pinned(expression: &Expression) -> bool {
    use Expression as E;
    matches!(
        expression,
        E::Load { .. }
            | E::ImageLoad { .. }
            | E::ImageSample { .. }
            | E::Derivative { .. }
            | E::RayQueryGetIntersection { .. }
            | E::RayQueryVertexPositions { .. }
    )
}

fn can_be_bound(ty: &TypeInner) -> bool {
    use TypeInner as T;
    matches!(
        ty,
        T::Scalar(_) | T::Vector { .. } | T::Matrix { .. } | T::Array { .. } | T::Struct { .. }
    )
}
