//! Attributes, and the words that some of them take.

use smallvec::SmallVec;

use super::ast::{Attribute, Attributes, Word};
use super::parser::Parser;
use super::token::Kind;
use crate::fault::{Fault, Result, closest, invalid, unsupported};

macro_rules! attributes {
    ($($kind:ident $name:literal $count:expr,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum AttributeKind {
            $($kind,)*
        }

        impl AttributeKind {
            const NAMES: &[&str] = &[$($name),*];

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }

            /// The attribute, and how many arguments it takes.
            fn from_name(name: &str) -> Option<(Self, std::ops::RangeInclusive<usize>)> {
                match name {
                    $($name => Some((Self::$kind, $count)),)*
                    _ => None,
                }
            }
        }
    };
}

attributes! {
    Align "align" 1..=1,
    Binding "binding" 1..=1,
    BlendSrc "blend_src" 1..=1,
    Builtin "builtin" 1..=2,
    Coherent "coherent" 0..=0,
    Compute "compute" 0..=0,
    Diagnostic "diagnostic" 2..=3,
    EarlyDepthTest "early_depth_test" 1..=1,
    Fragment "fragment" 0..=0,
    Group "group" 1..=1,
    Id "id" 1..=1,
    Interpolate "interpolate" 1..=2,
    Invariant "invariant" 0..=0,
    Location "location" 1..=1,
    MustUse "must_use" 0..=0,
    PerPrimitive "per_primitive" 0..=0,
    Size "size" 1..=1,
    SubgroupSize "subgroup_size" 1..=1,
    Vertex "vertex" 0..=0,
    Volatile "volatile" 0..=0,
    WorkgroupSize "workgroup_size" 1..=3,
}

impl<'a> Parser<'a> {
    #[inline]
    pub fn attributes(&mut self) -> Result<Attributes<'a>> {
        if self.token.kind == Kind::At { self.attribute_list() } else { Ok(&[]) }
    }

    fn attribute_list(&mut self) -> Result<Attributes<'a>> {
        let mut list = SmallVec::<[Attribute<'a>; 4]>::new();
        let mut seen = 0u32;
        while self.token.kind == Kind::At {
            let attribute = self.attribute()?;
            let (kind, bit) = (attribute.kind, 1 << attribute.kind as u32);
            let is_repeated = seen & bit != 0 && kind != AttributeKind::Diagnostic;
            ensure!(!is_repeated, attribute.span, "`@{}` is given twice", kind.name());
            seen |= bit;
            list.push(attribute);
        }
        Ok(self.arena.alloc_slice_copy(&list))
    }

    fn attribute(&mut self) -> Result<Attribute<'a>> {
        use AttributeKind as A;
        let start = self.advance().start;
        let name = self.token_text();
        let known = A::from_name(name).filter(|_| self.token.kind != Kind::End);
        let (kind, count) = known.ok_or_else(|| self.unknown_attribute(name))?;
        self.advance();
        let (mut args, mut words): (&[_], &[_]) = (&[], &[]);
        match kind {
            _ if *count.end() == 0 => {}
            A::Diagnostic => words = self.diagnostic_control()?,
            A::Builtin | A::Interpolate | A::EarlyDepthTest => {
                self.expect(Kind::OpenParen, "`(`")?;
                words = self.words(Kind::CloseParen, "`)`")?;
            }
            _ => {
                self.expect(Kind::OpenParen, "`(`")?;
                self.operators = 0;
                args = self.arguments(Kind::CloseParen, "`,` or `)`")?;
            }
        }
        let span = self.since(start);
        if !count.contains(&(args.len() + words.len())) {
            match count.into_inner() {
                (1, 1) => bail!(span, "`@{name}` takes one argument"),
                (least, most) => bail!(span, "`@{name}` takes {least} to {most} arguments"),
            }
        }
        Ok(Attribute { kind, span, args, words })
    }

    #[cold]
    fn unknown_attribute(&self, name: &str) -> Fault {
        let span = self.token.span();
        match name {
            "task" | "mesh" | "payload" => unsupported(span, "a mesh shader"),
            "ray_generation" | "any_hit" | "closest_hit" | "miss" | "incoming_payload" => {
                unsupported(span, "a ray-tracing pipeline")
            }
            "color" | "input_attachment_index" => {
                unsupported(span, format_args!("the experimental attribute `@{name}`"))
            }
            "const" => invalid(span, "only built-in functions can be `@const`"),
            _ => match closest(name, AttributeKind::NAMES.iter().copied()) {
                Some(near) => {
                    self.expected("an attribute").help(format!("did you mean `@{near}`?"))
                }
                None => self.expected("an attribute"),
            },
        }
    }

    /// One or more words between commas, and the token that closes the list.
    pub fn words(&mut self, close: Kind, wanted: &str) -> Result<&'a [Word]> {
        let mut words = SmallVec::<[Word; 4]>::new();
        loop {
            words.push(self.word("a name")?);
            if !self.eat(Kind::Comma) || self.token.kind == close {
                break;
            }
        }
        self.expect(close, wanted)?;
        Ok(self.arena.alloc_slice_copy(&words))
    }

    pub fn diagnostic_control(&mut self) -> Result<&'a [Word]> {
        self.expect(Kind::OpenParen, "`(`")?;
        let mut words = vec![self.word("a severity")?];
        self.expect(Kind::Comma, "`,`")?;
        words.push(self.word("the name of a rule")?);
        if self.eat(Kind::Period) {
            words.push(self.word("the name of a rule")?);
        }
        self.eat(Kind::Comma);
        self.expect(Kind::CloseParen, "`)`")?;
        Ok(self.arena.alloc_slice_copy(&words))
    }

    pub fn forbid(attributes: Attributes<'a>, place: &str) -> Result<()> {
        match attributes.first() {
            Some(first) => bail!(first.span, "`@{}` does not apply to {place}", first.kind.name()),
            None => Ok(()),
        }
    }
}
