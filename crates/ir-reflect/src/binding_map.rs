//! The two sides of a map from what a shader binds to where the output has it.

use std::fmt;
use std::str::FromStr;

use ir_core::Binding;

/// Something that takes a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Bindable {
    /// `GROUP:BINDING`: what the input has there. That is both halves of a combined image sampler,
    /// unless the target needs two bindings for them.
    Resource(Binding),
    /// `sampler:GROUP:BINDING`: only the sampler that the input has there.
    Sampler(Binding),
    /// `immediates`: immediate data, in MSL and HLSL.
    Immediates,
    /// `buffer-sizes`: MSL's [`HostInput::BufferSizes`](crate::HostInput::BufferSizes).
    BufferSizes,
    /// `builtin-values`: HLSL's [`HostInput::BuiltinValues`](crate::HostInput::BuiltinValues).
    BuiltinValues,
}

const NAMED: [(&str, Bindable); 3] = [
    ("immediates", Bindable::Immediates),
    ("buffer-sizes", Bindable::BufferSizes),
    ("builtin-values", Bindable::BuiltinValues),
];

impl FromStr for Bindable {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let binding = |text: &str| {
            let Place { group, index } = text.parse().ok()?;
            Some(Binding { group: group?, binding: index })
        };
        let named = NAMED.iter().find(|(name, _)| *name == text).map(|&(_, named)| named);
        let numbered = match text.strip_prefix("sampler:") {
            Some(rest) => binding(rest).map(Self::Sampler),
            None => binding(text).map(Self::Resource),
        };
        named.or(numbered).ok_or(
            "what is bound is GROUP:BINDING, sampler:GROUP:BINDING, immediates, buffer-sizes or builtin-values",
        )
    }
}

impl fmt::Display for Bindable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource(at) => write!(f, "{}:{}", at.group, at.binding),
            Self::Sampler(at) => write!(f, "sampler:{}:{}", at.group, at.binding),
            _ => NAMED.iter().filter(|it| it.1 == *self).try_for_each(|it| f.write_str(it.0)),
        }
    }
}

/// Where a caller wants something bound: `GROUP:INDEX`, or `INDEX` in MSL and GLSL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    /// The bind group, descriptor set or register space, where the target has those.
    pub group: Option<u32>,
    /// The binding, register or slot.
    pub index: u32,
}

impl FromStr for Place {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.parse().map_err(|_| "a slot is INDEX or GROUP:INDEX");
        Ok(match text.split_once(':') {
            Some((group, index)) => Self { group: Some(number(group)?), index: number(index)? },
            None => Self { group: None, index: number(text)? },
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.group.map_or(Ok(()), |group| write!(f, "{group}:"))?;
        write!(f, "{}", self.index)
    }
}
