//! The tokens that naga's parser sees, after preprocessing.

use std::borrow::Cow;
use std::ops::Range;

use ir_core::Span;
use pp_rs::token::{Token, TokenValue};

use super::{MAX_TOKENS, rehearsal};
use crate::error::Result;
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
    /// Refuses a source that is past the limits. Other faults are for the parser to report.
    pub fn within_limits(source: &'s str) -> Result<Self> {
        let mut gauge = Gauge::new(source)?;
        rehearsal::rehearse(source)?;
        let mut tokens = Self { texts: Vec::new(), places: Vec::new(), partners: Vec::new() };
        let mut open = Vec::new();
        for token in pp_rs::pp::Preprocessor::new(source).map_while(|token| token.ok()) {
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
        TokenValue::Integer(line) if written == "__LINE__" => return line.value.to_string().into(),
        _ if written.contains('\\') => return written.replace(['\\', '\r', '\n'], "").into(),
        _ => return written.into(),
    };
    let words: Vec<_> = rest.iter().map(|token| spelling(token, source)).collect();
    format!("\n#{keyword} {}\n", words.join(" ")).into()
}
