//! Respells the GLSL that naga's front end misreads without a word.

use ir_core::Span;
use naga::{AddressSpace, Expression, Module, Statement};
use rustc_hash::{FxHashMap, FxHashSet};

use super::rewrite::{Piece, Rewrite};
use super::tokens::Tokens;
use crate::error::{Result, unsupported};
use crate::walk::for_each_statement;

/// What to change in `tokens`, of which naga has made `module`.
pub(super) fn for_naga(tokens: &Tokens, module: &mut Module) -> Result<Rewrite> {
    let functions = functions_and_effects(module);
    let named = (0..tokens.len()).filter(|&index| tokens.before(index) == "struct");
    let structs = named.map(|index| tokens.text(index)).collect();
    let mut this = Respeller { tokens, functions, structs, rewrite: Rewrite::default() };
    let again = this.unused_name("again");
    // From the right, so that where two operands end together, the inner one is closed first.
    for index in (0..tokens.len()).rev() {
        match tokens.text(index) {
            "&&" | "||" => this.short_circuit(index),
            "do" => this.test_after_continue(index, &again),
            "[" if tokens.before(index) != "]" => this.reverse_lengths(index),
            "push_constant" => this.default_to_std430(index),
            symbol if symbol != "=" && is_assignment(symbol) => this.check_target(index)?,
            _ => {}
        }
    }
    this.run_initializers(module);
    Ok(this.rewrite)
}

fn is_assignment(symbol: &str) -> bool {
    symbol.ends_with('=') && !matches!(symbol, "==" | "!=" | "<=" | ">=")
}

/// The name of each function, and whether a function of that name changes anything outside itself.
fn functions_and_effects(module: &mut Module) -> FxHashMap<String, bool> {
    let (mut by_name, mut by_handle) = (FxHashMap::default(), FxHashMap::default());
    for (handle, function) in module.functions.iter_mut() {
        let mut has_effects = false;
        for_each_statement(&mut function.body, &mut |statement| {
            has_effects |= match *statement {
                Statement::Store { mut pointer, .. } => loop {
                    match function.expressions[pointer] {
                        Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                            pointer = base
                        }
                        ref root => break !matches!(root, Expression::LocalVariable(_)),
                    }
                },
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

struct Respeller<'t> {
    tokens: &'t Tokens<'t>,
    functions: FxHashMap<String, bool>,
    structs: FxHashSet<&'t str>,
    rewrite: Rewrite,
}

impl Respeller<'_> {
    fn unused_name(&self, stem: &str) -> String {
        let texts = (0..self.tokens.len()).map(|index| self.tokens.text(index));
        let longest = texts.filter(|text| text.starts_with(stem)).map(str::len).max();
        format!("{stem:x<0$}", longest.map_or(0, |length| length + 1))
    }

    /// Whether a token changes something, or calls a function that does.
    fn has_effect(&self, index: usize) -> bool {
        let text = self.tokens.text(index);
        matches!(text, "++" | "--") || is_assignment(text) || self.callee(index) == Some(true)
    }

    fn callee(&self, index: usize) -> Option<bool> {
        self.functions
            .get(self.tokens.text(index))
            .copied()
            .filter(|_| self.tokens.text(index + 1) == "(")
    }

    /// naga evaluates both sides of `a && b`. It does not those of `(a ? b : false)`.
    fn short_circuit(&mut self, operator: usize) {
        let tokens = self.tokens;
        let is_and = tokens.text(operator) == "&&";
        let binds_looser = |at: usize| match tokens.text(at) {
            "||" | "^^" => is_and,
            text => matches!(text, ";" | "," | "?" | ":") || is_assignment(text),
        };
        let ends = |&at: &usize| {
            tokens.partner(at) < at || binds_looser(at) || tokens.text(at) == tokens.text(operator)
        };
        let Some(end) = tokens.onwards(operator + 1).find(ends) else { return };
        // An index may be out of bounds, unless it is a number or the whole must be a constant.
        let may_stray = |at| {
            tokens.text(at) == "["
                && !tokens.text(at + 1).starts_with(|c: char| c.is_ascii_digit())
                && !tokens.declaration_around(operator).any(|at| tokens.text(at) == "const")
        };
        let matters = |at| self.has_effect(at) || self.callee(at).is_some() || may_stray(at);
        if !(operator + 1..end).any(matters) {
            return;
        }
        let precedes = |&at: &usize| match tokens.text(at) {
            "(" | "[" | "{" | "}" | "return" | "else" | "do" | "case" => true,
            ")" => matches!(tokens.before(tokens.partner(at)), "if" | "for" | "while"),
            _ => binds_looser(at),
        };
        let start = tokens.backwards(operator).find(precedes).map_or(0, |at| at + 1);
        let (middle, close) = if is_and { ("?", " : false)") } else { ("? true :", ")") };
        self.rewrite.before.entry(start).or_default().push('(');
        self.rewrite.replace(operator..operator + 1, [middle.into()]);
        self.rewrite.after.entry(end - 1).or_default().push_str(close);
    }

    /// In naga a `continue` skips the test of a `do`. It does not skip the step of a `for`.
    fn test_after_continue(&mut self, start: usize, again: &str) {
        let tokens = self.tokens;
        let mut open = 0;
        let test = tokens.onwards(start).find(|&at| {
            let closes = tokens.text(at) == "while" && matches!(tokens.before(at), ";" | "}");
            open += i32::from(tokens.text(at) == "do") - i32::from(closes);
            open == 0
        });
        let Some(test) = test.filter(|&test| (start..test).any(|at| tokens.text(at) == "continue"))
        else {
            return;
        };
        let end = tokens.partner(test + 1) + 1;
        let pieces = [
            Piece::Text(format!("{{ for (bool {again} = true; {again}; {again} = ")),
            Piece::Tokens(test + 1..end),
            ") ".into(),
            Piece::Tokens(start + 1..test),
            "}".into(),
        ];
        self.rewrite.replace(start..end + usize::from(tokens.text(end) == ";"), pieces);
    }

    /// naga reads `int a[2][3]` as three arrays of two.
    fn reverse_lengths(&mut self, first: usize) {
        let tokens = self.tokens;
        let pairs = tokens.onwards(first).take_while(|&at| tokens.text(at) == "[");
        let lengths: Vec<_> = pairs.map(|open| open + 1..tokens.partner(open)).collect();
        if let [_, .., last] = &lengths[..]
            && first
                .checked_sub(1)
                .is_some_and(|name| self.is_type(name) || self.is_declared_at(name))
        {
            let end = last.end + 1;
            let pieces = lengths
                .into_iter()
                .rev()
                .flat_map(|length| ["[".into(), Piece::Tokens(length), "]".into()]);
            self.rewrite.replace(first..end, pieces.collect::<Vec<_>>());
        }
    }

    fn is_type(&self, index: usize) -> bool {
        let word = self.tokens.text(index);
        let is_shaped = ["vec", "mat"].iter().filter_map(|shape| word.split_once(shape)).any(
            |(scalar, size)| {
                matches!(scalar, "" | "b" | "i" | "u" | "d" | "f16")
                    && matches!(size.as_bytes(), [b'2'..=b'4'] | [b'2'..=b'4', b'x', b'2'..=b'4'])
            },
        );
        let is_scalar = matches!(word, "bool" | "int" | "uint" | "float" | "double" | "float16_t");
        (is_shaped || is_scalar || self.structs.contains(word)) && self.tokens.before(index) != "."
    }

    /// Whether a name follows its type, perhaps with other names between.
    fn is_declared_at(&self, name: usize) -> bool {
        let tokens = self.tokens;
        let follows_type = |name: usize| {
            let last = tokens.backwards(name).find(|&at| tokens.text(at) != "]");
            last.is_some_and(|at| match tokens.text(at) {
                "}" => tokens.partner(at).checked_sub(1).is_some_and(|named| self.is_type(named)),
                _ => self.is_type(at),
            })
        };
        let is_word =
            |&at: &usize| tokens.text(at).starts_with(|c: char| c.is_alphabetic() || c == '_');
        let earlier = tokens.backwards(name).take_while(|&at| tokens.text(at) != ";");
        follows_type(name)
            || tokens.before(name) == "," && earlier.filter(is_word).any(follows_type)
    }

    /// naga takes std140 for push constants that name no layout.
    fn default_to_std430(&mut self, qualifier: usize) {
        let tokens = self.tokens;
        let Some(list) = tokens.backwards(qualifier).last() else { return };
        if tokens.before(list) == "layout"
            && !tokens.declaration_around(list).any(|at| tokens.text(at) == "std140")
        {
            self.rewrite.replace(qualifier..qualifier + 1, ["push_constant, std430".into()]);
        }
    }

    /// naga evaluates the target of `+=` and its like twice.
    fn check_target(&self, operator: usize) -> Result<()> {
        let tokens = self.tokens;
        let is_selector = |&at: &usize| {
            matches!(tokens.text(at), "]" | ".")
                || tokens.before(at) == "."
                || matches!(tokens.text(at + 1), "[" | ".")
        };
        let selectors =
            tokens.backwards(operator).take_while(|at| is_selector(at) || at + 1 == operator);
        let Some(effect) =
            selectors.flat_map(|at| tokens.partner(at)..at).find(|&at| self.has_effect(at))
        else {
            return Ok(());
        };
        let (what, place) = (tokens.text(operator), tokens.place(effect));
        Err(unsupported(format_args!("in GLSL, a side effect in the target of `{what}`"))
            .at(Span::new(place.start, place.end))
            .with_help("put the index in a variable first"))
    }

    /// naga drops a global's initializer unless it is constant. A new `main` runs those first.
    fn run_initializers(&mut self, module: &Module) {
        let tokens = self.tokens;
        let unset = module.global_variables.iter().map(|(_, global)| global);
        let unset =
            unset.filter(|global| global.space == AddressSpace::Private && global.init.is_none());
        let unset: FxHashSet<&str> = unset.filter_map(|global| global.name.as_deref()).collect();
        let mut stores = Vec::new();
        for equals in tokens.onwards(0).filter(|&at| tokens.text(at) == "=") {
            let name = tokens.backwards(equals).map(|at| tokens.text(at)).find(|&text| text != "]");
            let end = tokens.onwards(equals).find(|&at| matches!(tokens.text(at), "," | ";"));
            let Some((name, end)) = name.filter(|name| unset.contains(name)).zip(end) else {
                continue;
            };
            self.rewrite.replace(equals..end, []);
            stores.extend([
                Piece::Text(format!("{name} = ")),
                Piece::Tokens(equals + 1..end),
                "; ".into(),
            ]);
        }
        if stores.is_empty() {
            return;
        }
        let body = self.unused_name("main_body");
        for main in tokens.onwards(0).filter(|&at| tokens.text(at) == "main") {
            self.rewrite.replace(main..main + 1, [body.as_str().into()]);
        }
        self.rewrite.appended.push("void main() { ".into());
        self.rewrite
            .appended
            .extend(stores.into_iter().chain([Piece::Text(format!("{body}(); }}"))]));
    }
}
