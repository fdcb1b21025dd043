//! The tokens that naga's parser sees, after preprocessing.

use std::borrow::Cow;
use std::ops::Range;

use ir_core::{Diagnostic, Span};
use pp_rs::token::{Token, TokenValue};

use super::{MAX_TOKENS, faults, lines, rehearsal};
use crate::error::{Result, unsupported};
use crate::limits::{Gauge, Mark, exceeded};

pub(super) struct Tokens<'s> {
    /// A directive that the parser sees is one token, with a line break on each side.
    texts: Vec<Cow<'s, str>>,
    /// Where each is written, which may be in a macro.
    places: Vec<Range<usize>>,
    /// For a bracket the index of its partner, and for any other token its own.
    partners: Vec<usize>,
}

impl<'s> Tokens<'s> {
    /// Refuses a source that is past the limits, or that the preprocessor finds a fault in.
    pub fn within_limits(source: &'s str) -> Result<Self> {
        let mut gauge = Gauge::new(source)?;
        let text = lines::without_comments(source);
        let predefined = predefined_macros(&text);
        rehearsal::rehearse(source, &text, &predefined)?;
        let mut preprocessor = pp_rs::pp::Preprocessor::new(source);
        let explain = |(error, at)| faults::in_preprocessor(error, at, source);
        for (name, value) in predefined {
            preprocessor.add_define(name, value).map_err(explain)?;
        }
        let mut tokens = Self { texts: Vec::new(), places: Vec::new(), partners: Vec::new() };
        let mut open = Vec::new();
        for token in preprocessor {
            let token = token.map_err(explain)?;
            let (index, text, place) = (tokens.len(), spelling(&token, source), place(&token));
            let mark = match token.value {
                TokenValue::Punct(_) => Mark::of_symbol(text.as_bytes()),
                _ => Mark::of_word(text.as_bytes()),
            };
            let checked = match index {
                MAX_TOKENS => {
                    Err(exceeded(format!("the source has more than {MAX_TOKENS} tokens")))
                }
                _ => gauge.step(mark),
            };
            checked.map_err(|error| error.at(Span::new(place.start, place.end)))?;
            tokens.partners.push(index);
            match mark {
                Mark::Open | Mark::OpenBrace => open.push(index),
                Mark::Close | Mark::CloseIndex | Mark::CloseBrace => {
                    tokens.partners.swap(index, open.pop().unwrap_or(index));
                }
                _ => {}
            }
            tokens.texts.push(text);
            tokens.places.push(place);
        }
        Ok(tokens)
    }

    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// Empty past the end.
    pub fn text(&self, index: usize) -> &str {
        self.texts.get(index).map_or("", |text| text)
    }

    /// The text of the token before this one.
    pub fn before(&self, index: usize) -> &str {
        index.checked_sub(1).map_or("", |index| self.text(index))
    }

    pub fn place(&self, index: usize) -> Range<usize> {
        self.places.get(index).cloned().unwrap_or_default()
    }

    pub fn partner(&self, index: usize) -> usize {
        self.partners.get(index).copied().unwrap_or(index)
    }

    /// The tokens from `start` on that no bracket opened since encloses, up to an unmatched one.
    pub fn onwards(&self, start: usize) -> impl Iterator<Item = usize> {
        let next = |&at: &usize| (self.partner(at) >= at).then(|| self.partner(at) + 1);
        std::iter::successors(Some(start), next).take_while(|&at| at < self.len())
    }

    /// The same from just before `end` backwards, with each pair of brackets as its last token.
    pub fn backwards(&self, end: usize) -> impl Iterator<Item = usize> {
        let next = |&at: &usize| self.partner(at).checked_sub(1).filter(|_| self.partner(at) <= at);
        std::iter::successors(end.checked_sub(1), next)
    }

    /// The tokens of the declaration or statement that holds `index`, up to its body or its end.
    pub fn declaration_around(&self, index: usize) -> Range<usize> {
        let is_boundary = |&at: &usize| matches!(self.text(at), ";" | "{" | "}");
        let start = (0..index).rfind(is_boundary).map_or(0, |at| at + 1);
        start..(index..self.len()).find(is_boundary).unwrap_or(self.len())
    }

    /// Whether a token is a name or a keyword.
    pub fn is_word(&self, index: usize) -> bool {
        self.text(index).starts_with(|c: char| c.is_alphabetic() || c == '_')
    }

    pub fn is_directive(&self, index: usize) -> bool {
        self.text(index).starts_with('\n')
    }

    /// What lies between the commas of the list that a bracket opens.
    pub fn arguments(&self, open: usize) -> Vec<Range<usize>> {
        let ends =
            self.onwards(open + 1).filter(|&at| self.text(at) == "," || self.partner(at) < at);
        let mut start = open + 1;
        let lists = ends.map(|end| std::mem::replace(&mut start, end + 1)..end);
        lists.filter(|argument| !argument.is_empty()).collect()
    }

    /// A name that begins with `stem` and is no part of any token.
    pub fn unused_name(&self, stem: &str) -> String {
        let longest = self.texts.iter().filter(|text| text.contains(stem)).map(|text| text.len());
        format!("{stem:x<0$}", longest.max().map_or(0, |length| length + 1))
    }

    /// Refuses by name what starts at this token.
    pub fn refuse(&self, index: usize, what: &str) -> Diagnostic {
        let place = self.place(index);
        unsupported(format_args!("in GLSL, {what}")).at(Span::new(place.start, place.end))
    }
}

/// The macros of Vulkan GLSL that naga lacks, for a source without comments.
fn predefined_macros(text: &str) -> [(&'static str, &str); 4] {
    let version = lines::tokens(text).nth(2).filter(|word| word.parse::<u16>().is_ok());
    let version = version.unwrap_or("450");
    [("VULKAN", "100"), ("GL_core_profile", "1"), ("__FILE__", "0"), ("__VERSION__", version)]
}

fn place(token: &Token) -> Range<usize> {
    token.location.start as usize..token.location.end as usize
}

fn spelling<'s>(token: &Token, source: &'s str) -> Cow<'s, str> {
    let written = source.get(place(token)).unwrap_or_default();
    let (keyword, rest) = match &token.value {
        TokenValue::Version(directive) => ("version", &directive.tokens),
        TokenValue::Extension(directive) => ("extension", &directive.tokens),
        TokenValue::Pragma(directive) => ("pragma", &directive.tokens),
        // The value of a predefined macro is written nowhere.
        TokenValue::Integer(number) if !written.starts_with(|c: char| c.is_ascii_digit()) => {
            return number.value.to_string().into();
        }
        _ if written.contains('\\') => return written.replace(['\\', '\r', '\n'], "").into(),
        _ => return written.into(),
    };
    let words: Vec<_> = rest.iter().map(|token| spelling(token, source)).collect();
    format!("\n#{keyword} {}\n", words.join(" ")).into()
}
