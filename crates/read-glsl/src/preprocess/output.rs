//! The text that glslang gets.

use ir_core::{Diagnostic, Span, Stage};

use super::directives::spelled;
use super::lexer::{Kind, Token};
use crate::limits::{MAX_EXPANDED_BYTES, MAX_TOKENS, exceeded};
use crate::messages::invalid;
use crate::nesting::Gauge;
use crate::{Preprocessed, Result};

const DEFAULT_VERSION: u16 = 450;

pub(super) struct Output<'a> {
    shader: Preprocessed,
    gauge: Gauge<'a>,
    /// That of the `#version` directive, if there was one.
    version: Option<u16>,
}

impl<'a> Output<'a> {
    pub fn new(stage: Stage) -> Self {
        let (text, places) = (format!("#version {DEFAULT_VERSION}\n"), vec![Span::NONE]);
        let shader = Preprocessed { stage, text, places };
        Self { shader, gauge: Gauge::default(), version: None }
    }

    pub fn stage(&self) -> Stage {
        self.shader.stage
    }

    pub fn version(&self) -> u16 {
        self.version.unwrap_or(DEFAULT_VERSION)
    }

    pub fn version_line(&self) -> &str {
        self.shader.text.lines().next().unwrap_or_default()
    }

    pub fn set_version(&mut self, keyword: Token<'a>, rest: &[Token<'a>]) -> Result<()> {
        if self.version.is_some() || self.shader.places.len() > 1 {
            return Err(invalid("`#version` must come first in the shader"));
        }
        self.version = rest.first().and_then(|number| number.text.parse().ok());
        self.version.ok_or_else(|| invalid("`#version` takes a number, such as 450"))?;
        self.shader.text.clear();
        self.shader.places.clear();
        self.add_directive(keyword, rest)
    }

    pub fn add_directive(&mut self, keyword: Token<'a>, rest: &[Token<'a>]) -> Result<()> {
        rest.iter().try_for_each(check_characters)?;
        let ends = [Some(&keyword), rest.last()].map(|token| token?.span.range());
        let span = match ends {
            [Some(first), Some(last)] => Span::new(first.start, last.end),
            _ => keyword.span,
        };
        self.add_line(&format!("#{} {}", keyword.text, spelled(rest)), span)
    }

    pub fn add_token(&mut self, token: Token<'a>) -> Result<()> {
        check_characters(&token)?;
        self.gauge.step(token.text).map_err(|error| error.at(token.span))?;
        self.add_line(token.text, token.span)
    }

    fn add_line(&mut self, line: &str, span: Span) -> Result<()> {
        let Preprocessed { text, places, .. } = &mut self.shader;
        if places.len() >= MAX_TOKENS {
            return Err(exceeded(format!("the source has more than {MAX_TOKENS} tokens")).at(span));
        } else if text.len() + line.len() > MAX_EXPANDED_BYTES {
            let message = format!("macros expand to more than {} MiB", MAX_EXPANDED_BYTES >> 20);
            return Err(exceeded(message).at(span));
        }
        text.push_str(line);
        text.push('\n');
        places.push(span);
        Ok(())
    }

    /// An empty last line stands for the end of the shader, and is shown by its last token.
    pub fn finish(mut self) -> Preprocessed {
        self.shader.text.push('\n');
        self.shader.places.extend(self.shader.places.last().copied());
        crate::block_qualifiers::move_to_members(&mut self.shader);
        self.shader
    }
}

/// This also keeps a `#` from starting a line, where glslang would take it for a directive.
fn check_characters(token: &Token<'_>) -> Result<()> {
    let error = match token.text {
        text if text.contains(char::REPLACEMENT_CHARACTER) => {
            Diagnostic::error("not-text", "this byte is not of the file's encoding")
                .with_help("save the file as UTF-8")
        }
        _ if token.kind != Kind::Other => return Ok(()),
        "\"" => invalid("this string has no end, or is too long"),
        text => invalid(format!("`{}` is not expected here", text.escape_debug())),
    };
    Err(error.at(token.span))
}
