//! What HLSL and GLSL write alike. A [`Language`] spells the rest.

mod arithmetic;
mod bits;
mod constants;
mod expression;
mod features;
mod function;
mod helpers;
mod identifiers;
mod interface;
mod packing;
mod rays;
mod statement;
mod textures;
mod types;

use std::collections::BTreeMap;
use std::fmt::Display;

use ir_core::{
    Const, Diagnostic, EntitySet, Func, Global, MatrixType, Module, Override, Scalar, SecondaryMap,
    Span, Type,
};
use ir_source::names::Names;
use ir_source::text::{Operator, Text};
use ir_source::tree::{Expr, Local};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::arithmetic::is_early;
pub use self::expression::{LANES, Operand, call, may_be_skipped};
pub use self::features::{Feature, features, names as feature_names};
pub use self::function::parameter_list;
pub use self::interface::{Port, outputs};
pub use self::rays::RayCalls;
pub use self::textures::SampleOperands;
pub use self::types::held;
use crate::Result;

/// An operation on the 32 bits of a `uint` that both languages have.
#[derive(Clone, Copy)]
pub enum BitFunction {
    Count,
    /// The place of the highest bit that is set, or all ones.
    Highest,
    Lowest,
    Reverse,
}

pub trait Language: Sized {
    /// Its name in messages.
    const NAME: &str;
    /// In HLSL a signed overflow is undefined, `&&` may evaluate both sides, a `switch` needs two
    /// cases and takes no `continue`, and an array or a struct has no constructor.
    const IS_HLSL: bool;
    const RAYS: RayCalls;

    fn is_reserved(name: &str) -> bool;
    fn number_type(w: &mut Writer<'_, Self>, scalar: Scalar, lanes: u32) -> Result<String>;
    fn matrix_type(w: &mut Writer<'_, Self>, matrix: MatrixType) -> Result<String>;
    /// The type of a texture, a sampler, a scene or a ray query.
    fn handle_type(w: &mut Writer<'_, Self>, ty: Type) -> Result<String>;
    /// Whether a function is written once for each resource that it gets for such a parameter.
    fn is_specialized_for(w: &Writer<'_, Self>, param: Type) -> bool;
    /// What follows the digits of a literal, if the language has literals of this type.
    fn suffix(scalar: Scalar) -> Option<&'static str>;
    /// The same bits as another type with lanes of the same size. One of the two is a float of 16 or
    /// 32 bits and the other unsigned; or one is a `double` and the other its two words.
    fn reinterpret(w: &mut Writer<'_, Self>, value: Operand, to: Type) -> Result<Text>;
    fn bit_function(w: &mut Writer<'_, Self>, function: BitFunction) -> Result<&'static str>;
    /// Compares vectors, lane by lane.
    fn compare_lanes(left: &Text, operator: Operator, right: &Text) -> Text;

    /// An expression that this language writes in its own way. One with no value may be empty.
    fn expression(w: &mut Writer<'_, Self>, expr: &Expr) -> Result<Option<Text>>;
    /// The statement for a store, if it is no assignment.
    fn store(w: &mut Writer<'_, Self>, target: &Expr, value: &Expr) -> Result<Option<String>>;
    /// The members of a struct that only hold a gap open, by the member that they come before.
    fn padding(w: &Writer<'_, Self>, ty: Type) -> Vec<(usize, Scalar)>;

    /// The heading of an entry point, and the value of each of its inputs.
    fn open_entry(
        w: &mut Writer<'_, Self>,
        func: Func,
        inputs: &[Port],
    ) -> Result<(String, Vec<Text>)>;
    /// The statements that hand over these outputs and return.
    fn close_entry(w: &mut Writer<'_, Self>, outputs: Vec<(Port, Text)>) -> Result<Vec<String>>;
    /// Waits for the workgroup, and orders its memory.
    fn workgroup_barrier() -> &'static [&'static str];
}

/// What is known of a module while it is written.
pub struct Writer<'m, L> {
    pub module: &'m Module,
    pub language: L,
    /// The place in the source of what is being written.
    pub span: Span,
    pub names: Names,
    /// The functions to write, callees first.
    pub order: Vec<Func>,
    /// The globals that they name.
    pub used: EntitySet<Global>,
    /// The function that is being written.
    pub current: Option<Func>,
    pub funcs: SecondaryMap<Func, String>,
    pub globals: SecondaryMap<Global, String>,
    /// The overrides that the host can set, or that follow those.
    pub overrides: SecondaryMap<Override, Option<String>>,
    /// The locals that stand for a resource.
    pub resources: SecondaryMap<Local, Option<Global>>,
    pub structs: BTreeMap<Type, types::StructNames>,
    locals: SecondaryMap<Local, Option<Text>>,
    /// The constants that are declared, and not written where they are used.
    tables: FxHashMap<Const, String>,
    /// Each function with the resources that it is written for, and its name then.
    instances: FxHashMap<(Func, Vec<Global>), String>,
    unwritten: Vec<(Func, Vec<Global>)>,
    /// Statements that must run before the one that is being written.
    prelude: Vec<String>,
    helper_names: FxHashSet<String>,
    /// Helpers that know only the language's own types, and so come before any of the user's names.
    pub early_helpers: Vec<String>,
    pub late_helpers: Vec<String>,
    pub table_declarations: String,
}

impl<'m, L: Language> Writer<'m, L> {
    /// Gives names to all at module scope that these functions need. `taken` are the language's own.
    pub fn new(module: &'m Module, language: L, roots: Vec<Func>, taken: &[&str]) -> Result<Self> {
        let mut writer = Self {
            module,
            language,
            span: Span::NONE,
            names: Names::avoiding(taken.iter().map(|&name| name.into()).collect()),
            order: Vec::new(),
            used: EntitySet::new(),
            current: None,
            funcs: SecondaryMap::new(),
            globals: SecondaryMap::new(),
            overrides: SecondaryMap::new(),
            resources: SecondaryMap::new(),
            structs: BTreeMap::new(),
            locals: SecondaryMap::new(),
            tables: FxHashMap::default(),
            instances: FxHashMap::default(),
            unwritten: Vec::new(),
            prelude: Vec::new(),
            helper_names: FxHashSet::default(),
            early_helpers: Vec::new(),
            late_helpers: Vec::new(),
            table_declarations: String::new(),
        };
        writer.name_module_scope(roots)?;
        Ok(writer)
    }

    pub fn unsayable(&self, what: impl Display) -> Diagnostic {
        let message = format!("{} output cannot have {what}", L::NAME);
        Diagnostic::error("unsupported", message).at(self.span)
    }
}

/// Joins the parts of a file that are not empty.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}
