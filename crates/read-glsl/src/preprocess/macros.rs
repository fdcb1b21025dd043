//! Defining and expanding macros, on a budget of tokens.

use std::rc::Rc;

use ir_core::Span;
use rustc_hash::FxHashMap;

use super::Preprocessor;
use super::lexer::{Kind, Token, first_token};
use crate::Result;
use crate::limits::{MAX_DEPTH, MAX_TOKEN_BYTES, MAX_TOKENS, exceeded};
use crate::messages::invalid;

pub(super) struct Macro<'a> {
    /// How many parameters it has, unless it is used without parentheses.
    arity: Option<usize>,
    body: Vec<Part<'a>>,
}

struct Part<'a> {
    token: Token<'a>,
    /// Which parameter the token names.
    param: Option<usize>,
    /// Whether `#` comes before it.
    is_quoted: bool,
    /// Whether `##` comes before it.
    is_pasted: bool,
}

impl<'a> Macro<'a> {
    /// Reads what follows the name in a `#define`.
    pub fn parse(mut rest: &[Token<'a>]) -> Result<Self> {
        let has_params = rest.first().is_some_and(|open| open.text == "(" && !open.follows_space);
        let params = has_params.then(|| parameters(&mut rest)).transpose()?;
        let (mut body, mut is_pasted) = (Vec::new(), false);
        while let Some(mut token) = rest.split_off_first().copied() {
            if token.text == "##" {
                if body.is_empty() || rest.is_empty() {
                    return Err(invalid("`##` needs a token on each side").at(token.span));
                }
                is_pasted = true;
                continue;
            }
            let is_quoted = token.text == "#" && has_params;
            if is_quoted {
                token = rest.split_off_first().copied().unwrap_or(token);
            }
            let param = params.as_ref().and_then(|params| params.get(token.text)).copied();
            if is_quoted && param.is_none() {
                return Err(invalid("a parameter must follow `#`").at(token.span));
            }
            body.push(Part { token, param, is_quoted, is_pasted: std::mem::take(&mut is_pasted) });
        }
        Ok(Self { arity: params.map(|params| params.len()), body })
    }

    /// Whether one may follow the other without an `#undef`.
    pub fn is_same(&self, other: &Self) -> bool {
        let key = |part: &Part<'a>| (part.token.text, part.param, part.is_quoted, part.is_pasted);
        self.arity == other.arity && self.body.iter().map(key).eq(other.body.iter().map(key))
    }
}

/// Takes a list in parentheses off the front, and gives the number of each name in it.
fn parameters<'a>(rest: &mut &[Token<'a>]) -> Result<FxHashMap<&'a str, usize>> {
    let (mut params, mut previous) = (FxHashMap::default(), "");
    while let Some(token) = rest.split_off_first() {
        let wants_name = matches!(previous, "(" | ",");
        let fits = match token.text {
            "(" => previous.is_empty(),
            ")" if previous != "," => return Ok(params),
            "," => !wants_name,
            name => {
                wants_name
                    && token.kind == Kind::Word
                    && params.insert(name, params.len()).is_none()
            }
        };
        if !fits {
            let message = "a macro's parameters are different names with commas between them";
            return Err(invalid(message).at(token.span));
        }
        previous = token.text;
    }
    Err(invalid("the macro's parameters have no end"))
}

/// Tokens that are yet to be expanded.
#[derive(Default)]
pub(super) struct Input<'a> {
    /// The next is last.
    pending: Vec<Token<'a>>,
    /// Each macro whose text is being read, and how many tokens are pending below that text.
    open: Vec<(&'a str, usize)>,
    /// How many macro calls it is an argument of. Only at zero does the source follow.
    depth: usize,
}

impl<'a> Preprocessor<'a, '_> {
    fn spend(&mut self, tokens: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(tokens);
        if self.spent > MAX_TOKENS {
            return Err(exceeded(format!("macros expand to more than {MAX_TOKENS} tokens")));
        }
        Ok(())
    }

    /// The next token as it is written.
    fn next(&mut self, input: &mut Input<'a>) -> Result<Option<Token<'a>>> {
        while let Some((name, _)) = input.open.pop_if(|(_, below)| *below >= input.pending.len()) {
            self.expanding.remove(name);
        }
        match input.pending.pop() {
            Some(token) if self.expanding.contains(token.text) => {
                Ok(Some(Token { kind: Kind::Painted, ..token }))
            }
            None if input.depth == 0 => self.next_in_source(),
            token => Ok(token),
        }
    }

    /// The next token that is no macro.
    pub(super) fn next_expanded(&mut self, input: &mut Input<'a>) -> Result<Option<Token<'a>>> {
        while let Some(token) = self.next(input)? {
            if token.kind != Kind::Word {
                return Ok(Some(token));
            }
            let Some(called) = self.macros.get(token.text).map(Rc::clone) else {
                return Ok(Some(self.built_in(token)));
            };
            if !self.call(token, &called, input).map_err(|error| error.at(token.span))? {
                return Ok(Some(token));
            }
        }
        Ok(None)
    }

    /// Expands tokens with nothing after them.
    pub(super) fn expand(&mut self, tokens: &[Token<'a>], depth: usize) -> Result<Vec<Token<'a>>> {
        if depth > MAX_DEPTH {
            return Err(exceeded(format!("macro calls are nested more than {MAX_DEPTH} deep")));
        }
        let pending = tokens.iter().rev().copied().collect();
        let mut input = Input { pending, open: Vec::new(), depth };
        std::iter::from_fn(|| self.next_expanded(&mut input).transpose()).collect()
    }

    /// Puts a macro's text before the input, unless it needs arguments and none follow.
    fn call(&mut self, name: Token<'a>, called: &Macro<'a>, input: &mut Input<'a>) -> Result<bool> {
        let mut arguments = Vec::new();
        if let Some(arity) = called.arity {
            let next = self.next(input)?;
            if next.is_none_or(|token| token.text != "(") {
                input.pending.extend(next);
                return Ok(false);
            }
            arguments = self.arguments(input)?;
            arguments.pop_if(|only| arity == 0 && only.is_empty());
            if arguments.len() != arity {
                let (name, given) = (name.text, arguments.len());
                return Err(invalid(format!("`{name}` takes {arity} arguments, not {given}")));
            }
        }
        let mut text = self.substitute(called, &arguments, name.span, input.depth)?;
        if let Some(first) = text.first_mut() {
            first.follows_space = name.follows_space;
        }
        self.expanding.insert(name.text);
        input.open.push((name.text, input.pending.len()));
        input.pending.extend(text.into_iter().rev());
        Ok(true)
    }

    /// The arguments as they are written, up to the closing parenthesis.
    fn arguments(&mut self, input: &mut Input<'a>) -> Result<Vec<Vec<Token<'a>>>> {
        let (mut arguments, mut current, mut nesting) = (Vec::new(), Vec::new(), 0);
        while let Some(token) = self.next(input)? {
            self.spend(1)?;
            match (token.text, nesting) {
                (",", 0) => arguments.push(std::mem::take(&mut current)),
                (")", 0) => return Ok(arguments.into_iter().chain([current]).collect()),
                _ => current.push(token),
            }
            nesting += i32::from(token.text == "(") - i32::from(token.text == ")");
        }
        Err(invalid("the arguments of this macro have no end"))
    }

    /// A macro's text with its arguments in. Its own tokens get the place of the call.
    fn substitute(
        &mut self,
        called: &Macro<'a>,
        arguments: &[Vec<Token<'a>>],
        span: Span,
        depth: usize,
    ) -> Result<Vec<Token<'a>>> {
        let mut expanded = vec![None; arguments.len()];
        // Where the tokens start that a `##` would add to.
        let (mut text, mut left_start) = (Vec::<Token<'a>>::new(), 0);
        self.spend(1)?;
        for (index, part) in called.body.iter().enumerate() {
            let is_joined =
                part.is_pasted || called.body.get(index + 1).is_some_and(|next| next.is_pasted);
            let mut own = [Token { span, ..part.token }];
            let mut tokens = match part.param {
                None => &own[..],
                Some(param) if is_joined => &arguments[param],
                Some(param) => match &mut expanded[param] {
                    Some(known) => known,
                    unknown => &unknown.insert(self.expand(&arguments[param], depth + 1)?)[..],
                },
            };
            self.spend(tokens.len().max(1))?;
            if part.is_quoted {
                own = [self.made(&quoted(tokens), span)?];
                tokens = &own;
            }
            if !part.is_pasted {
                left_start = text.len();
            } else if let Some(left) = text[left_start..].last_mut()
                && let Some(right) = tokens.split_off_first()
            {
                let pasted = self.made(&[left.text, right.text].concat(), span)?;
                *left = Token { follows_space: left.follows_space, ..pasted };
            }
            text.extend_from_slice(tokens);
        }
        Ok(text)
    }

    /// A token that `#` or `##` has put together.
    fn made(&mut self, text: &str, span: Span) -> Result<Token<'a>> {
        if text.len() > MAX_TOKEN_BYTES {
            return Err(exceeded(format!("a token is longer than {MAX_TOKEN_BYTES} bytes")));
        }
        self.spend(text.len() / 8)?;
        match first_token(text) {
            (kind, length) if length == text.len() => {
                Ok(Token { text: self.arena.alloc_str(text), kind, span, follows_space: true })
            }
            _ => Err(invalid(format!("`##` makes `{text}`, which is not one token"))),
        }
    }
}

/// A string with the tokens' text. It is cut off soon after it is too long.
fn quoted(tokens: &[Token<'_>]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text += &token.text.replace('\\', "\\\\").replace('"', "\\\"");
        if text.len() > MAX_TOKEN_BYTES {
            break;
        }
    }
    format!("\"{text}\"")
}
