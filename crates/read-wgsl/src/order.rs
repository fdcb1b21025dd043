//! Puts each module-scope declaration after those that it names.

use crate::fault::{Fault, Result, invalid};
use crate::syntax::ast::Unit;

/// A cycle longer than this is shown by its first steps.
const MAX_SHOWN: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    Open,
    Done,
}

/// The indices of the declarations, otherwise in the order of the source.
pub fn declarations(unit: &Unit<'_>) -> Result<Vec<usize>> {
    let mut states = vec![State::Waiting; unit.declarations.len()];
    let mut order = Vec::with_capacity(states.len());
    // Each open declaration, with the number of its mentions that have been followed.
    let mut path = Vec::new();
    for root in 0..states.len() {
        if states[root] == State::Waiting {
            states[root] = State::Open;
            path.push((root, 0));
        }
        while let Some((index, followed)) = path.last_mut() {
            let Some(mention) = unit.declarations[*index].mentions.get(*followed) else {
                states[*index] = State::Done;
                order.push(*index);
                path.pop();
                continue;
            };
            *followed += 1;
            let Some(next) = unit.symbols.declaration(mention.symbol) else { continue };
            match states[next] {
                State::Done => {}
                State::Open => return Err(cycle(unit, &path, next)),
                State::Waiting => {
                    states[next] = State::Open;
                    path.push((next, 0));
                }
            }
        }
    }
    Ok(order)
}

fn cycle(unit: &Unit<'_>, path: &[(usize, usize)], first: usize) -> Fault {
    let name = |index: usize| unit.declarations[index].name.map_or("", |it| unit.text(it));
    let span = unit.declarations[first].name.map(|it| it.span).unwrap_or_default();
    let fault = invalid(span, format!("`{}` depends on itself", name(first)))
        .help("WGSL has no recursion, in functions, types or values");
    let steps = path.iter().skip_while(|&&(index, _)| index != first).take(MAX_SHOWN);
    steps.fold(fault, |fault, &(index, followed)| {
        let mention = unit.declarations[index].mentions[followed - 1];
        fault.note(mention.span, format!("`{}` uses `{}` here", name(index), unit.text(mention)))
    })
}
