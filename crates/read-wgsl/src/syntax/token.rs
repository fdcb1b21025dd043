//! Tokens, keywords and reserved words.

use ir_core::Span;

use super::ast::BinaryOp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Identifier,
    Reserved,
    Number,
    Underscore,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    OpenTemplate,
    CloseTemplate,
    At,
    Arrow,
    Bang,
    Tilde,
    Colon,
    Comma,
    Period,
    Semicolon,
    Equal,
    PlusPlus,
    MinusMinus,
    /// A binary operator, which may also be a unary one.
    Operator(BinaryOp),
    /// A binary operator followed by `=`.
    Compound(BinaryOp),
    Alias,
    Break,
    Case,
    Const,
    ConstAssert,
    Continue,
    Continuing,
    Default,
    Diagnostic,
    Discard,
    Else,
    Enable,
    False,
    Fn,
    For,
    If,
    Let,
    Loop,
    Override,
    Requires,
    Return,
    Struct,
    Switch,
    True,
    Var,
    While,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    /// The index of a word's symbol, or of a number's value.
    pub index: u32,
}

impl Token {
    pub fn span(self) -> Span {
        Span::new(self.start as usize, self.end as usize)
    }
}

pub fn kind_of_word(word: &str) -> Kind {
    match word {
        "_" => Kind::Underscore,
        "alias" => Kind::Alias,
        "break" => Kind::Break,
        "case" => Kind::Case,
        "const" => Kind::Const,
        "const_assert" => Kind::ConstAssert,
        "continue" => Kind::Continue,
        "continuing" => Kind::Continuing,
        "default" => Kind::Default,
        "diagnostic" => Kind::Diagnostic,
        "discard" => Kind::Discard,
        "else" => Kind::Else,
        "enable" => Kind::Enable,
        "false" => Kind::False,
        "fn" => Kind::Fn,
        "for" => Kind::For,
        "if" => Kind::If,
        "let" => Kind::Let,
        "loop" => Kind::Loop,
        "override" => Kind::Override,
        "requires" => Kind::Requires,
        "return" => Kind::Return,
        "struct" => Kind::Struct,
        "switch" => Kind::Switch,
        "true" => Kind::True,
        "var" => Kind::Var,
        "while" => Kind::While,
        _ if is_reserved(word) => Kind::Reserved,
        _ => Kind::Identifier,
    }
}

#[rustfmt::skip]
fn is_reserved(word: &str) -> bool {
    matches!(
        word,
        "NULL" | "Self" | "abstract" | "active" | "alignas" | "alignof" | "as" | "asm"
        | "asm_fragment" | "async" | "attribute" | "auto" | "await" | "become" | "cast" | "catch"
        | "class" | "co_await" | "co_return" | "co_yield" | "coherent" | "column_major" | "common"
        | "compile" | "compile_fragment" | "concept" | "const_cast" | "consteval" | "constexpr"
        | "constinit" | "crate" | "debugger" | "decltype" | "delete" | "demote" | "demote_to_helper"
        | "do" | "dynamic_cast" | "enum" | "explicit" | "export" | "extends" | "extern" | "external"
        | "fallthrough" | "filter" | "final" | "finally" | "friend" | "from" | "fxgroup" | "get"
        | "goto" | "groupshared" | "highp" | "impl" | "implements" | "import" | "inline"
        | "instanceof" | "interface" | "layout" | "lowp" | "macro" | "macro_rules" | "match"
        | "mediump" | "meta" | "mod" | "module" | "move" | "mut" | "mutable" | "namespace" | "new"
        | "nil" | "noexcept" | "noinline" | "nointerpolation" | "non_coherent" | "noncoherent"
        | "noperspective" | "null" | "nullptr" | "of" | "operator" | "package" | "packoffset"
        | "partition" | "pass" | "patch" | "pixelfragment" | "precise" | "precision" | "premerge"
        | "priv" | "protected" | "pub" | "public" | "readonly" | "ref" | "regardless" | "register"
        | "reinterpret_cast" | "require" | "resource" | "restrict" | "self" | "set" | "shared"
        | "sizeof" | "smooth" | "snorm" | "static" | "static_assert" | "static_cast" | "std"
        | "subroutine" | "super" | "target" | "template" | "this" | "thread_local" | "throw"
        | "trait" | "try" | "type" | "typedef" | "typeid" | "typename" | "typeof" | "union"
        | "unless" | "unorm" | "unsafe" | "unsized" | "use" | "using" | "varying" | "virtual"
        | "volatile" | "wgsl" | "where" | "with" | "writeonly" | "yield"
    )
}
