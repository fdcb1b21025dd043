//! Respells the control flow and declarations that naga's front end misreads without a word.

use naga::{AddressSpace, Module};
use rustc_hash::FxHashSet;

use super::effects::{Effects, is_assignment};
use super::outline::Outline;
use super::rewrite::{Piece, Rewrite};
use super::tokens::Tokens;

/// Adds to `rewrite` for the source of which naga has made `module`.
pub(super) fn for_naga(
    outline: &Outline,
    effects: &Effects,
    module: &Module,
    rewrite: &mut Rewrite,
) {
    let tokens = outline.tokens;
    let mut this = Respeller { tokens, effects, rewrite };
    let again = tokens.unused_name("again");
    // From the right, so that where two operands end together, the inner one is closed first.
    for index in (0..tokens.len()).rev() {
        match tokens.text(index) {
            "&&" | "||" => this.short_circuit(index),
            "do" => this.test_after_continue(index, &again),
            "[" if tokens.before(index) != "]" => this.reverse_lengths(outline, index),
            "push_constant" => this.default_to_std430(index),
            _ => {}
        }
    }
    this.run_initializers(module);
}

struct Respeller<'t> {
    tokens: &'t Tokens<'t>,
    effects: &'t Effects<'t>,
    rewrite: &'t mut Rewrite,
}

impl Respeller<'_> {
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
        let matters = |at| self.effects.is_at(at) || self.effects.is_call(at) || may_stray(at);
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
    fn reverse_lengths(&mut self, outline: &Outline, first: usize) {
        let tokens = self.tokens;
        let pairs = tokens.onwards(first).take_while(|&at| tokens.text(at) == "[");
        let lengths: Vec<_> = pairs.map(|open| open + 1..tokens.partner(open)).collect();
        if let [_, .., last] = &lengths[..]
            && outline.opens_length(first)
        {
            let end = last.end + 1;
            let pieces = lengths
                .into_iter()
                .rev()
                .flat_map(|length| ["[".into(), Piece::Tokens(length), "]".into()]);
            self.rewrite.replace(first..end, pieces.collect::<Vec<_>>());
        }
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
        let body = tokens.unused_name("main_body");
        for main in tokens.onwards(0).filter(|&at| tokens.text(at) == "main") {
            self.rewrite.replace(main..main + 1, [body.as_str().into()]);
        }
        self.rewrite.appended.push("void main() { ".into());
        self.rewrite
            .appended
            .extend(stores.into_iter().chain([Piece::Text(format!("{body}(); }}"))]));
    }
}
