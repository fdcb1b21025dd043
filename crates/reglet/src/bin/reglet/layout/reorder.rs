//! Finding an order of members that wastes less.

use std::cmp::Reverse;

use reglet::ir::{LayoutRules, Type, Types};

use super::member_name;

/// The search takes the square of the number of members.
const MAX_MEMBERS: usize = 2048;

pub struct Order {
    pub members: Vec<String>,
    pub size: u32,
}

/// An order that makes the struct smaller under these rules than its own order does.
///
/// Each step takes the member that needs the least padding; of those, the one that is hardest to
/// place later. A runtime-sized array stays last.
pub fn better_order(types: &mut Types, ty: Type, rules: LayoutRules) -> Option<Order> {
    let mut data = types.as_struct(ty).filter(|data| data.members.len() <= MAX_MEMBERS)?.clone();
    for (index, member) in data.members.iter_mut().enumerate() {
        member.name = Some(member_name(index, member).into());
    }
    data.members.retain(|member| !member.filler);
    let as_written = rules.structure(types, data.clone()).ok()?;
    let (mut left, mut end) = (std::mem::take(&mut data.members), 0u64);
    while let Some((index, start)) = (left.iter().enumerate())
        .map(|(index, member)| (index, end.next_multiple_of(rules.align(types, member.ty).into())))
        .min_by_key(|&(index, start)| {
            let ty = left[index].ty;
            (!types.is_sized(ty), start, Reverse(rules.align(types, ty)), Reverse(types.size(ty)))
        })
    {
        end = start + u64::from(types.size(left[index].ty));
        data.members.push(left.remove(index));
    }
    let members = data.members.iter().map(|member| member_name(0, member)).collect();
    let reordered = rules.structure(types, data).ok()?;
    let size = types.size(reordered);
    (size < types.size(as_written).min(types.size(ty))).then_some(Order { members, size })
}
