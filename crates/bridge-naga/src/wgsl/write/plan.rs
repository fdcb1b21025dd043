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
    /// The variables of the compiler's own that are read once, whole, and otherwise only assigned.
    pub read_once: FxHashSet<Handle<LocalVariable>>,
    /// The loops whose `continuing` block uses values of the body.
    pub entangled_loops: FxHashSet<Position>,
}

impl Plan {
    pub fn new(module: &Module, function: &Function, info: &FunctionInfo) -> Self {
        let count = function.expressions.len();
        let mut survey = Survey {
            module,
            function,
            info,
            variable_names: function
                .local_variables
                .iter()
                .filter_map(|(_, local)| local.name.as_deref())
                .collect(),
            scopes: Vec::new(),
            position: 0,
            stretch: 0,
            made: vec![None; count],
            uses: vec![Uses::None; count],
            reading_stretches: FxHashSet::default(),
            ranges: vec![None; function.local_variables.len()],
            reads: vec![Reads::default(); function.local_variables.len()],
            assigned_in: FxHashSet::default(),
            branches: FxHashMap::default(),
            atomic_loads: FxHashMap::default(),
            continuing: Vec::new(),
            plan: Self::default(),
        };
        survey.block(&function.body, Scope { parent: None, depth: 0, repeats: false });
        survey.place_values();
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

/// The uses of a variable other than assigning all of it.
#[derive(Clone, Copy, Default)]
struct Reads {
    first: Option<Position>,
    count: u32,
}

/// The two blocks of an `if`, and the last statement inside it.
struct Branch {
    arms: [usize; 2],
    end: Position,
}

struct Survey<'f> {
    module: &'f Module,
    function: &'f Function,
    info: &'f FunctionInfo,
    variable_names: FxHashSet<&'f str>,
    scopes: Vec<Scope>,
    position: Position,
    stretch: u32,
    made: Vec<Option<Point>>,
    uses: Vec<Uses>,
    reading_stretches: FxHashSet<u32>,
    atomic_loads: FxHashMap<u32, u32>,
    ranges: Vec<Option<Range>>,
    reads: Vec<Reads>,
    /// Each variable with the blocks that assign all of it.
    assigned_in: FxHashSet<(Handle<LocalVariable>, usize)>,
    branches: FxHashMap<Position, Branch>,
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
        if self.is_atomic_load(expression) {
            *self.atomic_loads.entry(self.stretch).or_default() += 1;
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
                let arms = [self.block(accept, inner), self.block(reject, inner)];
                self.branches.insert(position, Branch { arms, end: self.position });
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
        if assigns {
            self.assigned_in.insert((variable, scope));
        } else {
            let reads = &mut self.reads[variable.index()];
            *reads = Reads { first: reads.first.or(Some(self.position)), count: reads.count + 1 };
        }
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
        for (variable, local) in self.function.local_variables.iter() {
            let Some(mut range) = self.ranges[variable.index()] else { continue };
            // Declared in a loop, it would lose the value of the turn before.
            while self.scopes[range.scope].repeats
                && !range.starts_with_assignment
                && !self.is_assigned_by_branch(variable, range.first)
                && let Some(outer) = self.enclosing(range)
            {
                range = outer;
            }
            let declaration = Declaration { variable, is_assignment: range.starts_with_assignment };
            self.plan.declarations.entry(range.first).or_default().push(declaration);
            self.plan.last_use.insert(variable, range.last);
            if local.name.is_none() && self.reads[variable.index()].count == 1 {
                self.plan.read_once.insert(variable);
            }
        }
    }

    /// Whether the statement is an `if` whose arms both assign the variable, and neither reads it.
    fn is_assigned_by_branch(&self, variable: Handle<LocalVariable>, statement: Position) -> bool {
        self.branches.get(&statement).is_some_and(|branch| {
            branch.arms.iter().all(|&arm| self.assigned_in.contains(&(variable, arm)))
                && self.reads[variable.index()].first.is_none_or(|read| read > branch.end)
        })
    }

    /// Goes from users to operands, as an operand lands wherever its user is written.
    fn place_values(&mut self) {
        self.plan.placements = vec![Placement::Repeated; self.made.len()];
        for (value, expression) in self.function.expressions.iter().rev() {
            let Some(made) = self.made[value.index()] else { continue };
            let uses = self.uses[value.index()];
            let placement = self.placement(value, made);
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

    fn placement(&self, value: Expr, made: Point) -> Placement {
        let (expression, uses) = (&self.function.expressions[value], self.uses[value.index()]);
        if !can_be_bound(self.type_of(value)) {
            return Placement::Repeated;
        }
        // A value named after a variable is one of its versions, and best written where it is assigned.
        let is_users = |name: &String| {
            !name.is_empty() && name != PHONY && !self.variable_names.contains(name.as_str())
        };
        if self.function.named_expressions.get(&value).is_some_and(is_users) {
            return Placement::Let;
        }
        let stays_in_order = |at: Point| match expression {
            // A statement's result. The statement moves past what follows it, which must be pure.
            _ if operands::of_expression(expression).is_empty() => {
                at.stretch == made.stretch + 1 && !self.reading_stretches.contains(&at.stretch)
            }
            // Two atomic loads could change places.
            _ if self.is_atomic_load(expression) && self.atomic_loads[&made.stretch] > 1 => false,
            _ => at.stretch == made.stretch || !is_pinned(expression),
        };
        match uses {
            Uses::None => Placement::Unused,
            Uses::One(at) if at.scope == made.scope && stays_in_order(at) => Placement::Inline,
            _ if matches!(expression, Expression::AccessIndex { .. }) => Placement::Repeated,
            _ if matches!(self.type_of(value), TypeInner::Vector { .. })
                && self.is_made_of_literals(value) =>
            {
                Placement::Repeated
            }
            _ => Placement::Let,
        }
    }

    fn type_of(&self, value: Expr) -> &TypeInner {
        self.info[value].ty.inner_with(&self.module.types)
    }

    fn is_atomic_load(&self, expression: &Expression) -> bool {
        matches!(*expression, Expression::Load { pointer } if self.type_of(pointer).is_atomic_pointer(&self.module.types))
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
