//! The tree to the IR. One walk checks types, evaluates constants and builds instructions.

mod access;
mod assign;
mod buffer;
mod builtins;
mod call;
mod construct;
mod control;
mod directives;
mod emit;
mod expression;
mod function;
mod globals;
mod interface;
mod intrinsic;
mod numeric;
mod operand;
mod operators;
mod predeclared;
mod statement;
mod structs;
mod texture;
mod types;

use ir_core::{EntityRef, Func, Global, Module, Name, Override, SecondaryMap, Span, Type, Value};
use rustc_hash::FxHashMap;

use self::directives::Extensions;
use self::emit::Cursor;
use self::function::Body;
use self::operand::Operand;
use self::predeclared::Predeclared;
use self::structs::StructInfo;
use crate::analysis::{Filters, FunctionFacts};
use crate::constant::Pool;
use crate::fault::{Report, Result};
use crate::syntax::ast::{Declaration, DeclarationKind, Unit};
use crate::syntax::symbols::Symbol;
use crate::ty::Ty;

/// The module is whole only if `report` gets no error.
pub fn module(
    unit: &Unit<'_>,
    order: &[usize],
    strict: bool,
    report: &mut Report,
) -> (Module, SecondaryMap<Func, FunctionFacts>) {
    let mut lowerer = Lowerer {
        unit,
        strict,
        report,
        module: Module::new(),
        pool: Pool::new(strict),
        enabled: Extensions::default(),
        items: vec![Item::Failed; unit.declarations.len()],
        predeclared: vec![None; unit.symbols.count()],
        names: vec![None; unit.symbols.count()],
        structs: FxHashMap::default(),
        members: FxHashMap::default(),
        override_ids: FxHashMap::default(),
        global_values: SecondaryMap::new(),
        functions: SecondaryMap::new(),
        filters: Filters::default(),
        phase: Phase::Const("this"),
        is_skipped: false,
        has_buffers: false,
        depth: 0,
        cursor: Cursor::new(Func::new(0)),
        body: Body::default(),
    };
    lowerer.directives();
    // Whatever uses a refused extension would only repeat the complaint.
    let order = if lowerer.report.has_errors() { &[] } else { order };
    for &index in order {
        match lowerer.declaration(&unit.declarations[index]) {
            Ok(item) => lowerer.items[index] = item,
            Err(fault) => lowerer.report.add(fault),
        }
        if lowerer.report.is_full() {
            break;
        }
    }
    (lowerer.module, lowerer.functions)
}

/// What a module-scope declaration became.
#[derive(Clone, Copy)]
enum Item {
    /// It has an error, which is reported. An assertion, which has no name, is left so too.
    Failed,
    Const(Operand),
    Override(Override),
    Global(Global),
    Type(Type),
    Function {
        func: Func,
        must_use: bool,
    },
}

/// The latest time at which the expression at hand may be evaluated, and what asks for that.
#[derive(Clone, Copy)]
enum Phase {
    Const(&'static str),
    Override(&'static str),
    Runtime,
}

struct Lowerer<'a> {
    unit: &'a Unit<'a>,
    strict: bool,
    report: &'a mut Report,
    module: Module,
    pool: Pool,
    enabled: Extensions,
    /// By declaration.
    items: Vec<Item>,
    /// By symbol, filled at first use. So is `names`.
    predeclared: Vec<Option<Predeclared>>,
    names: Vec<Option<Name>>,
    structs: FxHashMap<Type, StructInfo>,
    members: FxHashMap<(Type, Symbol), u32>,
    override_ids: FxHashMap<u32, Span>,
    has_buffers: bool,
    /// Each global as an operand, in the last function that named it.
    global_values: SecondaryMap<Global, Option<(Func, Value)>>,
    functions: SecondaryMap<Func, FunctionFacts>,
    filters: Filters,
    phase: Phase,
    /// Whether a constant `&&` or `||` passes over the expression at hand, so that only its types
    /// can be wrong.
    is_skipped: bool,
    /// Of the recursion.
    depth: u32,
    cursor: Cursor,
    body: Body,
}

impl<'a> Lowerer<'a> {
    fn declaration(&mut self, declaration: &Declaration<'a>) -> Result<Item> {
        let name = declaration.name.map_or("", |name| self.unit.text(name));
        let span = declaration.span;
        match declaration.kind {
            DeclarationKind::Variable(variable) => self.module_variable(variable, span),
            DeclarationKind::Alias(ty) => self.store_type(ty).map(Item::Type),
            DeclarationKind::Struct(members) => self.structure(name, members, span).map(Item::Type),
            DeclarationKind::Function(function) => self.function_item(function, declaration),
            DeclarationKind::Assertion(condition) => {
                self.assertion(condition).map(|()| Item::Failed)
            }
        }
    }

    fn text(&self, symbol: Symbol) -> &'a str {
        self.unit.symbols.text(symbol)
    }

    fn name(&mut self, symbol: Symbol) -> Name {
        let text = self.text(symbol);
        self.names[symbol.index()].get_or_insert_with(|| text.into()).clone()
    }

    fn show(&self, ty: impl Into<Ty>) -> String {
        ty.into().show(&self.module)
    }

    fn show_all(&self, operands: &[Operand]) -> String {
        let shown: Vec<_> = operands.iter().take(16).map(|it| self.show(it.ty)).collect();
        shown.join(", ")
    }

    #[inline]
    fn deeper<T>(&mut self, level: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = crate::limits::descend(self.depth, || level(self));
        self.depth -= 1;
        result
    }
}
