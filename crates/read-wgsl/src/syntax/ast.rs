//! The syntax tree. Types are expressions, as in the grammar.

use ir_core::Span;

pub use super::attribute::AttributeKind;
use super::symbols::{Symbol, Symbols};
use crate::ty::Element;

pub struct Unit<'a> {
    pub symbols: Symbols<'a>,
    pub directives: Vec<Directive<'a>>,
    pub declarations: Vec<Declaration<'a>>,
}

impl<'a> Unit<'a> {
    pub fn text(&self, word: Word) -> &'a str {
        self.symbols.text(word.symbol)
    }
}

#[derive(Clone, Copy)]
pub struct Word {
    pub symbol: Symbol,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Directive<'a> {
    Enable(Word),
    Requires(Word),
    /// The level, then the one or two words of the rule.
    Diagnostic(&'a [Word]),
}

pub struct Declaration<'a> {
    /// An assertion has none.
    pub name: Option<Word>,
    pub span: Span,
    pub kind: DeclarationKind<'a>,
    /// The first use of each name that is not local.
    pub mentions: &'a [Word],
}

#[derive(Clone, Copy)]
pub enum DeclarationKind<'a> {
    Variable(&'a Variable<'a>),
    Alias(&'a Expr<'a>),
    Struct(&'a [Field<'a>]),
    Function(&'a Function<'a>),
    Assertion(&'a Expr<'a>),
}

#[derive(Clone, Copy)]
pub struct Attribute<'a> {
    pub kind: AttributeKind,
    pub span: Span,
    pub args: &'a [Expr<'a>],
    /// The arguments of an attribute that takes words of its own, not expressions.
    pub words: &'a [Word],
}

pub type Attributes<'a> = &'a [Attribute<'a>];

/// A member or a parameter.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub attributes: Attributes<'a>,
    pub name: Word,
    pub ty: Expr<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VariableKind {
    Var,
    Let,
    Const,
    Override,
}

#[derive(Clone, Copy)]
pub struct Variable<'a> {
    pub kind: VariableKind,
    pub attributes: Attributes<'a>,
    /// The address space and the access mode.
    pub template: &'a [Expr<'a>],
    pub name: Word,
    pub ty: Option<&'a Expr<'a>>,
    pub init: Option<&'a Expr<'a>>,
}

pub struct Function<'a> {
    pub attributes: Attributes<'a>,
    /// They are the first locals.
    pub params: &'a [Field<'a>],
    pub result: Option<(Attributes<'a>, Expr<'a>)>,
    pub body: Block<'a>,
    pub local_count: u32,
    pub token_count: usize,
}

/// A parameter or a declaration in a function, numbered in the order of the source.
pub type Local = u32;

#[derive(Clone, Copy, Default)]
pub struct Block<'a> {
    pub attributes: Attributes<'a>,
    pub statements: &'a [Statement<'a>],
}

#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub kind: StatementKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum StatementKind<'a> {
    Declare(&'a Variable<'a>, Local),
    /// The target, the operator of a compound assignment, and the value.
    Assign(&'a Expr<'a>, Option<BinaryOp>, &'a Expr<'a>),
    /// `++` or `--`.
    Step(&'a Expr<'a>, BinaryOp),
    /// `_ = value`.
    Phony(&'a Expr<'a>),
    Call(&'a Expr<'a>),
    Assertion(&'a Expr<'a>),
    Return(Option<&'a Expr<'a>>),
    Break,
    BreakIf(&'a Expr<'a>),
    Continue,
    Discard,
    Block(&'a Block<'a>),
    If(&'a If<'a>),
    Switch(&'a Switch<'a>),
    Loop(&'a Loop<'a>),
}

pub struct If<'a> {
    pub attributes: Attributes<'a>,
    pub condition: Expr<'a>,
    pub accept: Block<'a>,
    pub reject: Block<'a>,
}

pub struct Switch<'a> {
    pub attributes: Attributes<'a>,
    pub selector: Expr<'a>,
    pub body_attributes: Attributes<'a>,
    pub clauses: &'a [Clause<'a>],
}

#[derive(Clone, Copy)]
pub struct Clause<'a> {
    pub labels: &'a [Label<'a>],
    pub body: Block<'a>,
}

#[derive(Clone, Copy)]
pub enum Label<'a> {
    Value(Expr<'a>),
    Default(Span),
}

/// A `loop`, `for` or `while`.
#[derive(Default)]
pub struct Loop<'a> {
    pub attributes: Attributes<'a>,
    pub init: Option<Statement<'a>>,
    pub condition: Option<Expr<'a>>,
    pub body: Block<'a>,
    pub continuing: Block<'a>,
    /// Whether the continuing statements are written inside the body, as in a `loop`.
    pub body_encloses_continuing: bool,
}

#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum ExprKind<'a> {
    Literal(Literal),
    Local(Local, Symbol),
    /// A name of the module or of the language.
    Name(Symbol),
    /// Such a name with a template list.
    Template(&'a Templated<'a>),
    Call(&'a Call<'a>),
    Unary(UnaryOp, &'a Expr<'a>),
    Binary(BinaryOp, &'a [Expr<'a>; 2]),
    /// The base and the index.
    Index(&'a [Expr<'a>; 2]),
    Member(Symbol, &'a Expr<'a>),
}

pub struct Templated<'a> {
    pub name: Word,
    pub args: &'a [Expr<'a>],
}

pub struct Call<'a> {
    pub callee: Expr<'a>,
    pub args: &'a [Expr<'a>],
}

#[derive(Clone, Copy)]
pub struct Literal {
    pub element: Element,
    pub bits: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
    Complement,
    AddressOf,
    Dereference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    LogicalAnd,
    LogicalOr,
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::LogicalAnd => "&&",
            Self::LogicalOr => "||",
        }
    }
}
