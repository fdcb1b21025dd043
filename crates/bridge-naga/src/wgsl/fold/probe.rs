//! Has naga parse one constant expression, and reads what it made of it.

use naga::{Expression, Function, MathFunction, Module, Statement};
use rustc_hash::FxHashSet;

use super::functions;
use super::value::Value;
use crate::wgsl::read::parse_folded;
use crate::wgsl::tokens::Tokens;

/// An expression with the declarations that it needs. Each reading is None if they are invalid.
pub(super) struct Probe {
    pub declarations: String,
    pub expression: String,
}

impl Probe {
    /// The concrete value of the expression with `operation` after it.
    pub fn constant(&self, operation: &str) -> Option<Value> {
        let module = self.parse(&format!("const result = ({}) {operation};", self.expression))?;
        let mut constants = module.constants.iter().map(|(_, constant)| constant);
        let result = constants.find(|constant| constant.name.as_deref() == Some("result"))?;
        Value::read(&module, &module.global_expressions, result.init)
    }

    /// Likewise, but it may be abstract.
    pub fn unconverted(&self, operation: &str) -> Option<Value> {
        let (module, function) = self.returned(operation)?;
        let &Statement::Return { value } = function.body.last()? else { return None };
        Value::read(&module, &function.expressions, value?)
    }

    /// The value of the outermost call.
    pub fn call(&self) -> Option<Value> {
        if !self.expression.starts_with("bitcast") {
            return self.math().and_then(|(function, all)| functions::apply(function, &all));
        }
        let (module, function) = self.returned("")?;
        let (_, &Expression::Bitcast { expr, ty }) = function.expressions.iter().next_back()?
        else {
            return None;
        };
        let (size, scalar) = module.types[ty].inner.vector_size_and_scalar()?;
        let operand = Value::read(&module, &function.expressions, expr)?;
        functions::bitcast(&operand, scalar, size.map_or(1, |size| size as usize))
    }

    /// The outermost call of a mathematical function, with its operands.
    pub fn math(&self) -> Option<(MathFunction, Vec<Value>)> {
        let (module, Function { expressions, .. }) = self.returned("")?;
        let (fun, operands) = expressions.iter().rev().find_map(|(_, call)| match *call {
            Expression::Math { fun, arg, arg1, arg2, .. } => Some((fun, [Some(arg), arg1, arg2])),
            _ => None,
        })?;
        let read = |operand| Value::read(&module, &expressions, operand);
        Some((fun, operands.into_iter().flatten().map(read).collect::<Option<_>>()?))
    }

    /// naga makes an abstract operand of `bitcast<u32>` unsigned, even if it is negative.
    pub fn with_signed_operand(self) -> Option<Self> {
        let (callee, operand) = self.expression.split_once('(')?;
        Some(Self { expression: format!("{callee}(({operand} * 1i)"), ..self })
    }

    /// With no result type to convert it to, an abstract value stays abstract.
    fn returned(&self, operation: &str) -> Option<(Module, Function)> {
        let last = format!("fn probe() {{ return ({}) {operation}; }}", self.expression);
        let mut module = self.parse(&last)?;
        let function = std::mem::take(module.functions.iter_mut().next()?.1);
        Some((module, function))
    }

    fn parse(&self, last: &str) -> Option<Module> {
        let source = format!("enable f16; {}{last}", self.declarations);
        parse_folded(&source, Tokens::new(&source).collect(), &FxHashSet::default()).ok()
    }
}
