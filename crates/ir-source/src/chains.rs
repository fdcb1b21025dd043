//! Lays out flat the chains of `else if` that would nest deeper than compilers allow.
//!
//! ```text
//! if a { A } else { let t = x; if t { B } else { C } }
//! ```
//! becomes
//! ```text
//! switch 1 { default { if a { A; break; } let t = x; if t { B; break; } C } }
//! ```

use ir_core::Type;

use super::tree::{Block, Expr, Kind, Stmt};

/// Compilers take about 127 levels, where a block and an `else if` each count. Some are left over
/// for what lies in the last arm.
const MAX_LEVELS: usize = 112;
/// A shorter chain would gain too little.
const MIN_LEVELS: usize = 8;

/// Flattens the long chains in a block that lies this many levels deep.
pub(crate) fn flatten(block: &mut Block, level: usize) {
    for statement in block {
        let levels = levels_of_chain(statement);
        if levels >= MIN_LEVELS && level + levels > MAX_LEVELS && !breaks(statement) {
            let case = laid_flat(std::mem::replace(statement, Stmt::Break));
            let labels = vec![vec![ir_core::Case::Default]];
            *statement = Stmt::Switch(Expr::leaf(Kind::One, Type::U32), labels, vec![case]);
        }
        flatten_within(statement, level);
    }
}

/// Visits the blocks of a statement. The later links of a chain are not measured again.
fn flatten_within(statement: &mut Stmt, level: usize) {
    let Stmt::If(_, [accept, reject]) = statement else {
        return statement.blocks().iter_mut().for_each(|block| flatten(block, level + 2));
    };
    flatten(accept, level + 2);
    match reject.pop_if(|last| matches!(last, Stmt::If(..))) {
        Some(mut link) => {
            flatten(reject, level + 2);
            flatten_within(&mut link, level + levels_of_link(reject));
            reject.push(link);
        }
        None => flatten(reject, level + 2),
    }
}

/// A link with statements before it needs a block of its own.
fn levels_of_link(before: &[Stmt]) -> usize {
    if before.is_empty() { 1 } else { 2 }
}

fn levels_of_chain(mut link: &Stmt) -> usize {
    let mut levels = 0;
    while let Stmt::If(_, [_, reject]) = link
        && let Some((next @ Stmt::If(..), before)) = reject.split_last()
    {
        (link, levels) = (next, levels + levels_of_link(before));
    }
    levels
}

/// Whether a statement holds a `break` out of something around it.
fn breaks(statement: &Stmt) -> bool {
    match statement {
        Stmt::If(_, blocks) => blocks.iter().flatten().any(breaks),
        _ => matches!(statement, Stmt::Break),
    }
}

/// Whether any compiler can see that a block never runs to its end.
pub fn plainly_returns(block: &Block) -> bool {
    match block.last() {
        Some(Stmt::Return(_)) => true,
        Some(Stmt::If(_, blocks)) => blocks.iter().all(plainly_returns),
        Some(Stmt::Switch(_, _, cases)) => {
            cases.iter().all(|it| plainly_returns(it) && !it.iter().any(breaks))
        }
        _ => false,
    }
}

/// Whether a block holds a `continue` of the loop around it.
pub fn continues(block: &Block) -> bool {
    block.iter().any(|statement| match statement {
        Stmt::If(_, blocks) => blocks.iter().any(continues),
        Stmt::Switch(_, _, blocks) => blocks.iter().any(continues),
        _ => matches!(statement, Stmt::Continue),
    })
}

fn laid_flat(first: Stmt) -> Block {
    let mut flat = vec![first];
    while let Some(Stmt::If(_, [accept, reject])) = flat.last_mut()
        && !reject.is_empty()
    {
        if !accept.last().is_some_and(Stmt::is_jump) {
            accept.push(Stmt::Break);
        }
        let rest = std::mem::take(reject);
        flat.extend(rest);
    }
    flat
}
