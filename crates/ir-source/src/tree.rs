//! Statements and expressions.

use cranelift_entity::{PrimaryMap, entity_impl};
use ir_core::{Case, Const, Global, Name, Op, Override, Span, Type};

/// A name within a function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Local(u32);
entity_impl!(Local);

/// What a local is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A parameter, or a value that never changes. It may be a pointer.
    Value,
    /// Memory that the IR declares.
    Variable,
    /// Memory for region results and carried values. It is assigned before it is read.
    Join,
}

/// What a [`Local`] is.
pub struct LocalData {
    /// Its name in the source.
    pub name: Option<Name>,
    /// Whether the author wrote this name for it, so that it stays even with one use.
    pub is_authored: bool,
    /// Its type.
    pub ty: Type,
    /// What it is for.
    pub role: Role,
    /// For a pointer, the variable that it points into.
    pub target: Option<Local>,
}

/// A function.
pub struct Body {
    /// All its locals.
    pub locals: PrimaryMap<Local, LocalData>,
    /// Those that are its parameters.
    pub params: Vec<Local>,
    /// Its statements.
    pub block: Block,
}

/// An expression that names memory is read where it stands, unless it is assigned to or its
/// address is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A constant.
    Const(Const),
    /// The integer 1, which the module need not have among its constants.
    One,
    /// A global: its memory, or the handle.
    Global(Global),
    /// An override.
    Override(Override),
    /// A local that is no pointer.
    Local(Local),
    /// What a pointer points to.
    Deref(Local),
    /// A pointer to the operand.
    AddressOf,
    /// The member, element, column or lane of this number, which is in bounds.
    Part(u32),
    /// `base[index]`
    Index,
    /// An operation, with pointers as operands where the IR has them. A `load` is a volatile one.
    Apply(Op),
    /// One of the two results of an operation. The operand has the type of the first.
    Result(Op, usize),
    /// `and` or `or`, whose second operand is evaluated only if it matters.
    ShortCircuit(Op),
}

/// An expression.
#[derive(Clone)]
pub struct Expr {
    /// What it does.
    pub kind: Kind,
    /// An operation without a result has any type here.
    pub ty: Type,
    /// What it does that to.
    pub operands: Vec<Expr>,
    /// Its place in the source.
    pub span: Span,
}

impl Expr {
    /// One with no operands and no place.
    pub fn leaf(kind: Kind, ty: Type) -> Self {
        Self::new(kind, ty, Vec::new(), Span::NONE)
    }

    /// One with operands.
    pub fn new(kind: Kind, ty: Type, operands: Vec<Expr>, span: Span) -> Self {
        Self { kind, ty, operands, span }
    }

    /// The local, if it is no more than that.
    pub fn as_local(&self) -> Option<Local> {
        if let Kind::Local(local) = self.kind { Some(local) } else { None }
    }

    /// Visits this expression and all within it.
    pub fn for_each(&self, visit: &mut impl FnMut(&Expr)) {
        visit(self);
        self.operands.iter().for_each(|operand| operand.for_each(visit));
    }

    /// Visits each mention of a local.
    pub fn for_each_local(&self, visit: &mut impl FnMut(Local)) {
        self.for_each(&mut |part| {
            if let Kind::Local(local) | Kind::Deref(local) = part.kind {
                visit(local);
            }
        });
    }

    /// Whether a local is anywhere in it.
    pub fn mentions(&self, local: Local) -> bool {
        let mut found = false;
        self.for_each_local(&mut |other| found |= other == local);
        found
    }

    /// How many nodes it has.
    pub fn weight(&self) -> usize {
        1 + self.operands.iter().map(Self::weight).sum::<usize>()
    }

    /// Whether both have the same text.
    pub fn is_spelled_as(&self, other: &Expr) -> bool {
        (self.kind, self.ty, self.operands.len()) == (other.kind, other.ty, other.operands.len())
            && self.operands.iter().zip(&other.operands).all(|(a, b)| a.is_spelled_as(b))
    }

    /// The opposite of a condition. NaN keeps an ordering of floats from having one of its own.
    pub fn negated(mut self) -> Self {
        let of_integers = |it: &Expr| it.ty.as_scalar().is_some_and(|scalar| scalar.is_int());
        let is_ordered = self.operands.first().is_some_and(of_integers);
        let opposite = match self.kind {
            Kind::Apply(Op::Not) => return self.operands.swap_remove(0),
            Kind::Apply(Op::Eq) => Op::Ne,
            Kind::Apply(Op::Ne) => Op::Eq,
            Kind::Apply(Op::Lt) if is_ordered => Op::Ge,
            Kind::Apply(Op::Le) if is_ordered => Op::Gt,
            Kind::Apply(Op::Gt) if is_ordered => Op::Le,
            Kind::Apply(Op::Ge) if is_ordered => Op::Lt,
            _ => {
                let (ty, span) = (self.ty, self.span);
                return Self::new(Kind::Apply(Op::Not), ty, vec![self], span);
            }
        };
        Self { kind: Kind::Apply(opposite), ..self }
    }
}

/// Statements in order.
pub type Block = Vec<Stmt>;

/// A statement.
pub enum Stmt {
    /// A name for a value.
    Let(Local, Expr),
    /// A variable that starts as this value, or as zero.
    Declare(Local, Option<Expr>),
    /// `target = value`, or `target op= value`.
    Assign(Expr, Option<Op>, Expr),
    /// An expression whose value, if it has one, is unused.
    Evaluate(Expr),
    /// A condition, and the blocks for true and for false.
    If(Expr, [Block; 2]),
    /// The selector, the labels of each case, and the cases.
    Switch(Expr, Vec<Vec<Case>>, Vec<Block>),
    /// A body, and what runs between turns.
    Loop([Block; 2]),
    /// A loop with its test in its heading.
    Headed(Box<HeadedLoop>),
    /// Leaves the innermost loop or `switch`.
    Break,
    /// Only at the end of what runs between turns.
    BreakIf(Expr),
    /// Ends this turn of the innermost loop.
    Continue,
    /// Leaves the function.
    Return(Option<Expr>),
}

/// `for (start; test; step) { body }`
pub struct HeadedLoop {
    /// Declares the counter.
    pub start: Option<Stmt>,
    /// Holds before each turn.
    pub test: Expr,
    /// Runs after each turn.
    pub step: Option<Stmt>,
    /// Each turn.
    pub body: Block,
}

impl Stmt {
    /// The expressions that it evaluates before any of its blocks. A heading is left out.
    pub fn exprs(&mut self) -> impl Iterator<Item = &mut Expr> {
        let (first, second) = match self {
            Self::Assign(target, _, value) => (Some(target), Some(value)),
            Self::Declare(_, value) | Self::Return(value) => (value.as_mut(), None),
            Self::Let(_, only)
            | Self::Evaluate(only)
            | Self::If(only, _)
            | Self::Switch(only, ..)
            | Self::BreakIf(only) => (Some(only), None),
            Self::Loop(_) | Self::Headed(_) | Self::Break | Self::Continue => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// The blocks that it owns.
    pub fn blocks(&mut self) -> &mut [Block] {
        match self {
            Self::If(_, blocks) | Self::Loop(blocks) => blocks,
            Self::Switch(_, _, blocks) => blocks,
            Self::Headed(headed) => std::slice::from_mut(&mut headed.body),
            _ => &mut [],
        }
    }

    /// The local that it assigns as a whole, and the value.
    pub fn as_assignment(&self) -> Option<(Local, &Expr)> {
        let Self::Assign(target, None, value) = self else { return None };
        Some((target.as_local()?, value))
    }

    /// Whether it may go elsewhere than to the next statement.
    pub fn is_jump(&self) -> bool {
        matches!(self, Self::Break | Self::BreakIf(_) | Self::Continue | Self::Return(_))
    }
}
