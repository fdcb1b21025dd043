//! What each name and bracket in a source belongs to: enough to tell which expressions are constant.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::wgsl::tokens::Token;

/// What a token stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A symbol, a literal, a member or a predeclared name.
    Plain,
    /// A variable, a `let`, a parameter, an override or a function.
    RunTime,
    /// A constant or a type, whose declaration starts at this token.
    Constant { keyword: u32, is_local: bool },
    /// One end of a pair of brackets or of a template list, with the index of the other.
    Bracket(u32),
}

pub(super) struct Syntax<'t, 's> {
    pub tokens: &'t [Token<'s>],
    pub roles: Vec<Role>,
    /// Every name that is declared in any scope, with what it stands for at module scope.
    names: FxHashMap<&'s str, Role>,
}

impl<'t, 's> Syntax<'t, 's> {
    pub fn new(tokens: &'t [Token<'s>]) -> Self {
        let roles = vec![Role::Plain; tokens.len()];
        let mut this = Self { tokens, roles, names: FxHashMap::default() };
        this.pair_brackets();
        this.resolve_names();
        this
    }

    pub fn text(&self, index: usize) -> &'s str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    pub fn declares(&self, name: &str) -> bool {
        self.names.contains_key(name)
    }

    pub fn partner(&self, index: usize) -> Option<usize> {
        match self.roles.get(index) {
            Some(&Role::Bracket(other)) => Some(other as usize),
            _ => None,
        }
    }

    /// The token after the one at `index`, or after the brackets that it opens.
    pub fn after(&self, index: usize) -> usize {
        self.partner(index).unwrap_or(index).max(index) + 1
    }

    /// The tokens of each argument in the brackets that start at `open`.
    pub fn arguments(&self, open: usize) -> Vec<Range<usize>> {
        let (close, mut arguments) = (self.after(open) - 1, Vec::new());
        let (mut start, mut index) = (open + 1, open + 1);
        while index < close {
            if self.text(index) == "," {
                arguments.push(std::mem::replace(&mut start, index + 1)..index);
            }
            index = self.after(index);
        }
        arguments.push(start..close);
        arguments.retain(|argument| !argument.is_empty());
        arguments
    }

    /// Whether this token and the next spell an operator of two symbols.
    pub fn is_operator(&self, index: usize, symbols: [&str; 2]) -> bool {
        self.text(index) == symbols[0]
            && self.text(index + 1) == symbols[1]
            && self.tokens[index].start + 1 == self.tokens[index + 1].start
            && self.roles[index] == Role::Plain
    }

    pub fn is_short_circuit(&self, index: usize) -> bool {
        self.is_operator(index, ["&", "&"]) || self.is_operator(index, ["|", "|"])
    }

    pub fn is_constant(&self, tokens: Range<usize>) -> bool {
        !self.roles[tokens].contains(&Role::RunTime)
    }

    /// The tokens of the declaration that starts at `keyword`.
    pub fn declaration(&self, keyword: usize) -> Range<usize> {
        let rest = &self.tokens[keyword..];
        let last = rest.iter().position(|token| matches!(token.text, ";" | "}"));
        keyword..keyword + last.map_or(rest.len(), |last| last + 1)
    }

    /// A `<` after a name starts a template list if a `>` follows before its expression ends.
    fn pair_brackets(&mut self) {
        let mut open: Vec<usize> = Vec::new();
        for (index, token) in self.tokens.iter().enumerate() {
            let &[symbol] = token.text.as_bytes() else { continue };
            if b")];{".contains(&symbol) || b"&|".contains(&symbol) && self.is_short_circuit(index)
            {
                while open.pop_if(|start| self.text(*start) == "<").is_some() {}
            }
            let start = match symbol {
                b'(' | b'[' | b'<' if symbol != b'<' || self.may_open_template(index) => {
                    open.push(index);
                    None
                }
                b')' | b']' => open.pop(),
                b'>' => open.pop_if(|start| self.text(*start) == "<"),
                _ => None,
            };
            if let Some(start) = start {
                self.roles[start] = Role::Bracket(index as u32);
                self.roles[index] = Role::Bracket(start as u32);
            }
        }
    }

    fn may_open_template(&self, index: usize) -> bool {
        is_name(self.text(index.wrapping_sub(1))) && !matches!(self.text(index + 1), "<" | "=")
    }

    /// The index of the name that the keyword at `index` declares, and what it then stands for.
    fn declared(&self, index: usize, is_local: bool) -> Option<(usize, Role)> {
        let role = match self.text(index) {
            "const" | "alias" | "struct" => Role::Constant { keyword: index as u32, is_local },
            "var" | "let" | "override" | "fn" => Role::RunTime,
            _ => return None,
        };
        let name = if self.text(index + 1) == "<" { self.after(index + 1) } else { index + 1 };
        is_name(self.text(name)).then_some((name, role))
    }

    fn module_scope(&self) -> FxHashMap<&'s str, Role> {
        let (mut names, mut depth) = (FxHashMap::default(), 0);
        for (index, token) in self.tokens.iter().enumerate() {
            depth += i32::from(token.text == "{") - i32::from(token.text == "}");
            if depth == 0
                && let Some((name, role)) = self.declared(index, false)
            {
                names.insert(self.text(name), role);
            }
        }
        names
    }

    fn resolve_names(&mut self) {
        let mut names = self.module_scope();
        // What each local hides, and for each open scope, its first token and its first local.
        let (mut hidden, mut scopes) = (Vec::new(), Vec::<(&str, usize)>::new());
        // A name counts from the end of its declaration, and a parameter from the body.
        let mut pending = Vec::new();
        for (index, token) in self.tokens.iter().enumerate() {
            match token.text {
                "fn" | "for" | "struct" => scopes.push((token.text, hidden.len())),
                ";" | "{" => {
                    for (name, role) in pending.drain(..) {
                        hidden.push((name, names.insert(name, role)));
                    }
                    scopes.extend((token.text == "{").then_some(("{", hidden.len())));
                }
                "}" => {
                    let block = scopes.pop();
                    let header = scopes.pop_if(|scope| scope.0 != "{");
                    let first = header.or(block).map_or(0, |scope| scope.1);
                    for (name, role) in hidden.drain(first..).rev() {
                        names.insert(name, role.unwrap_or(Role::Plain));
                    }
                }
                "const" | "let" | "var" if !scopes.is_empty() => {
                    let declared = self.declared(index, true);
                    if let Some((name, role)) = declared {
                        pending.push((self.text(name), role));
                        self.roles[name] = role;
                    }
                }
                name if is_name(name) && !matches!(self.text(index.wrapping_sub(1)), "." | "@") => {
                    match (&scopes[..], self.text(index + 1)) {
                        ([("fn", _)], ":") => pending.push((name, Role::RunTime)),
                        ([("struct", _), _], ":") => {}
                        _ if self.roles[index] != Role::Plain => {}
                        _ => self.roles[index] = names.get(name).copied().unwrap_or(Role::Plain),
                    }
                }
                _ => {}
            }
        }
        self.names = names;
    }
}

pub(super) fn is_name(text: &str) -> bool {
    text.bytes().next().is_some_and(|b| b.is_ascii_alphabetic() || b == b'_' || !b.is_ascii())
}
