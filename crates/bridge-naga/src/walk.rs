//! Ways through a naga module.

use naga::{Block, Function, Module, Statement};

/// The functions, and then the entry points.
pub(crate) fn all_functions_mut(module: &mut Module) -> impl Iterator<Item = &mut Function> {
    let entry_points = module.entry_points.iter_mut().map(|entry| &mut entry.function);
    module.functions.iter_mut().map(|(_, function)| function).chain(entry_points)
}

/// The blocks that a statement owns.
fn blocks_of(statement: &mut Statement) -> impl Iterator<Item = &mut Block> {
    match statement {
        Statement::Block(inner) => vec![inner],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
        _ => Vec::new(),
    }
    .into_iter()
}

/// Visits the statements of a block, and of every block within it.
pub(crate) fn for_each_statement(block: &mut Block, visit: &mut impl FnMut(&mut Statement)) {
    for statement in block.iter_mut() {
        visit(statement);
        blocks_of(statement).for_each(|inner| for_each_statement(inner, visit));
    }
}
