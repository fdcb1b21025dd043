//! Where two layouts of one type differ.

use std::collections::HashSet;

use reglet::ir::{Type, TypeData, Types};

use super::member_name;

/// One number that the two layouts disagree on.
pub struct Difference {
    /// Such as `lights[].colour`.
    pub path: String,
    /// `offset`, `size` or `stride`. An offset is within the struct that holds the member.
    pub what: &'static str,
    pub shown: u32,
    pub other: u32,
}

/// The differences between two types of one shape. Each pair of types is gone through once.
pub fn differences(types: &Types, name: &str, shown: Type, other: Type) -> Vec<Difference> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut waiting = vec![(name.to_owned(), shown, other)];
    while let Some((path, shown, other)) = waiting.pop() {
        if !seen.insert((shown, other)) {
            continue;
        }
        let mut note = |path: &str, what, shown, other| {
            found.extend((shown != other).then(|| Difference {
                path: path.into(),
                what,
                shown,
                other,
            }));
        };
        match (&types[shown], &types[other]) {
            (TypeData::Matrix(a), TypeData::Matrix(b)) => note(&path, "stride", a.stride, b.stride),
            (TypeData::Array(a), TypeData::Array(b)) => {
                note(&path, "stride", a.stride, b.stride);
                waiting.push((path + "[]", a.element, b.element));
            }
            (TypeData::Struct(a), TypeData::Struct(b)) => {
                note(&path, "size", a.size, b.size);
                let [ours, theirs] =
                    [a, b].map(|data| data.members.iter().filter(|member| !member.filler));
                let first = waiting.len();
                for (index, (ours, theirs)) in ours.zip(theirs).enumerate() {
                    let path = format!("{path}.{}", member_name(index, ours));
                    note(&path, "offset", ours.offset, theirs.offset);
                    waiting.push((path, ours.ty, theirs.ty));
                }
                waiting[first..].reverse();
            }
            _ => {}
        }
    }
    found
}
