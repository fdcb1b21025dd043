//! Finds side effects, and refuses those that naga would run twice or out of turn.

use std::ops::Range;

use naga::{Expression, Module, Statement};
use rustc_hash::{FxHashMap, FxHashSet};

use super::aliasing::root;
use super::outline::Outline;
use crate::error::Result;
use crate::walk::for_each_statement;

const HELP: &str = "put the index in a variable first";

pub(super) struct Effects<'t> {
    outline: &'t Outline<'t>,
    /// By name, whether a function of that name changes anything outside itself.
    functions: FxHashMap<String, bool>,
    /// The `out` and `inout` parameters, by the function's name and their position.
    outputs: FxHashSet<(&'t str, usize)>,
}

pub(super) fn is_assignment(symbol: &str) -> bool {
    symbol.ends_with('=') && !matches!(symbol, "==" | "!=" | "<=" | ">=")
}

impl<'t> Effects<'t> {
    /// `module` is what naga has made of the outlined source.
    pub fn of(outline: &'t Outline, module: &mut Module) -> Self {
        let tokens = outline.tokens;
        let mut outputs = FxHashSet::default();
        for function in outline.functions() {
            for (position, param) in tokens.arguments(function.params).into_iter().enumerate() {
                if matches!(tokens.text(param.start), "out" | "inout") {
                    outputs.insert((tokens.before(function.params), position));
                }
            }
        }
        Self { outline, functions: functions_and_effects(module), outputs }
    }

    /// Whether a token changes something, or calls a function that does.
    pub fn is_at(&self, index: usize) -> bool {
        let text = self.outline.tokens.text(index);
        matches!(text, "++" | "--") || is_assignment(text) || self.callee(index) == Some(true)
    }

    /// Whether a token calls one of the shader's own functions.
    pub fn is_call(&self, index: usize) -> bool {
        self.callee(index).is_some()
    }

    fn callee(&self, index: usize) -> Option<bool> {
        let tokens = self.outline.tokens;
        self.functions.get(tokens.text(index)).copied().filter(|_| tokens.text(index + 1) == "(")
    }

    pub fn check_order(&self) -> Result<()> {
        let tokens = self.outline.tokens;
        (0..tokens.len()).try_for_each(|at| match tokens.text(at) {
            "[" => self.check_indices(at),
            symbol if symbol != "=" && is_assignment(symbol) => self.check_target(at),
            _ if self.is_call(at) => self.check_outputs(at),
            _ => Ok(()),
        })
    }

    /// naga evaluates the target of `+=` and its like twice.
    fn check_target(&self, operator: usize) -> Result<()> {
        let tokens = self.outline.tokens;
        let is_selector = |&at: &usize| {
            matches!(tokens.text(at), "]" | ".")
                || tokens.before(at) == "."
                || matches!(tokens.text(at + 1), "[" | ".")
        };
        let selectors =
            tokens.backwards(operator).take_while(|at| is_selector(at) || at + 1 == operator);
        let effect = selectors.flat_map(|at| tokens.partner(at)..at).find(|&at| self.is_at(at));
        effect.map_or(Ok(()), |effect| {
            let what = format!("a side effect in the target of `{}`", tokens.text(operator));
            Err(tokens.refuse(effect, &what).with_help(HELP))
        })
    }

    /// naga evaluates an `out` argument a second time, after all the others.
    fn check_outputs(&self, name: usize) -> Result<()> {
        let tokens = self.outline.tokens;
        for (position, argument) in tokens.arguments(name + 1).into_iter().enumerate() {
            if !self.outputs.contains(&(tokens.text(name), position)) {
                continue;
            }
            let index = argument.clone().find(|&at| tokens.text(at) == "[").unwrap_or(argument.end);
            let later = argument.end..tokens.partner(name + 1);
            let own = argument.clone().find(|&at| self.is_at(at));
            if let Some(effect) = own.or_else(|| self.disturbance(later, index..argument.end)) {
                let what = "a side effect on the index of an `out` or `inout` argument";
                return Err(tokens.refuse(effect, what).with_help(HELP));
            }
        }
        Ok(())
    }

    /// naga evaluates the indices of `a[i][j]` from the right.
    fn check_indices(&self, open: usize) -> Result<()> {
        let tokens = self.outline.tokens;
        let is_selector =
            |&at: &usize| matches!(tokens.text(at), "[" | ".") || tokens.before(at) == ".";
        let own = open..tokens.partner(open);
        let chain = tokens.onwards(own.end + 1).take_while(is_selector);
        let later = chain.filter(|&at| tokens.text(at) == "[").map(|at| at..tokens.partner(at));
        let mut clashes = later.filter_map(|later| {
            let by_own = self.disturbance(own.clone(), later.clone());
            by_own.or_else(|| self.disturbance(later, own.clone()))
        });
        clashes.next().map_or(Ok(()), |effect| {
            let what = "a side effect of one index on another";
            Err(tokens.refuse(effect, what).with_help(HELP))
        })
    }

    /// A side effect in `cause` that may change the value of `reader`.
    fn disturbance(&self, cause: Range<usize>, reader: Range<usize>) -> Option<usize> {
        let tokens = self.outline.tokens;
        let effect = cause.clone().find(|&at| self.is_at(at))?;
        let names = |run: Range<usize>| {
            let is_name = |&at: &usize| tokens.is_word(at) && !self.outline.is_type(at);
            run.filter(is_name).map(|at| tokens.text(at))
        };
        let touched: FxHashSet<_> = names(cause.clone()).collect();
        let globals = &self.outline.globals;
        // A call may read or write any global.
        let has_call = cause.chain(reader.clone()).any(|at| self.is_call(at));
        let touches_globals = has_call && touched.iter().any(|name| globals.contains(name));
        let is_touched = |name| touched.contains(name) || touches_globals && globals.contains(name);
        names(reader).any(is_touched).then_some(effect)
    }
}

fn functions_and_effects(module: &mut Module) -> FxHashMap<String, bool> {
    let (mut by_name, mut by_handle) = (FxHashMap::default(), FxHashMap::default());
    for (handle, function) in module.functions.iter_mut() {
        let mut has_effects = false;
        for_each_statement(&mut function.body, &mut |statement| {
            has_effects |= match *statement {
                Statement::Store { pointer, .. } => {
                    !matches!(root(&function.expressions, pointer), Expression::LocalVariable(_))
                }
                Statement::Call { function, .. } => by_handle.get(&function) != Some(&false),
                Statement::Atomic { .. }
                | Statement::ImageAtomic { .. }
                | Statement::ImageStore { .. } => true,
                _ => false,
            }
        });
        by_handle.insert(handle, has_effects);
        *by_name.entry(function.name.clone().unwrap_or_default()).or_default() |= has_effects;
    }
    by_name
}
