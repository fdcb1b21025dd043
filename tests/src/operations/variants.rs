//! Each operation of the table with each of its settings.

use ir_core::{Anchor, AtomicOp, Axis, Control, Gather, Level, Op, Order, Reduction, Scan, Side};

/// The suffixes that are no keyword of an enum.
const WORDS: &str = "storage workgroup subgroup texture within_workgroup reverse align4 yx zxy wzyx \
    xxyy gather.x gather.w compare offset clamp_to_edge";

/// Every operation that has this name, as far as the known suffixes spell it.
pub fn variants(name: &str) -> Vec<Op> {
    macro_rules! names {
        ($($kind:ident)*) => { [$($kind::ALL.iter().map(|it| it.name()).collect::<Vec<_>>()),*] };
    }
    let mut words =
        names!(Anchor AtomicOp Axis Control Gather Level Order Reduction Scan Side).concat();
    words.extend(WORDS.split_whitespace());
    let longer =
        |start: &str| words.iter().map(|word| format!("{start}.{word}")).collect::<Vec<_>>();
    let mut waiting = vec![name.to_owned()];
    if Op::from_mnemonic(name).is_none() {
        // It needs one suffix, or two.
        waiting =
            longer(name).into_iter().flat_map(|one| [longer(&one), vec![one]]).flatten().collect();
    }
    let mut found = Vec::new();
    while let Some(mnemonic) = waiting.pop() {
        if let Some(op) = Op::from_mnemonic(&mnemonic).filter(|op| !found.contains(op)) {
            found.push(op);
            waiting.extend(longer(&mnemonic));
        }
    }
    found.sort_by_key(Op::to_string);
    found
}
