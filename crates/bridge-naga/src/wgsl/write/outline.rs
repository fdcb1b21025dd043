//! The statements of a function as a tree, and its printing.

use naga::{Handle, LocalVariable};

use super::text::{Text, without_parentheses};

/// WGSL's limit on nested braces in a function.
pub(super) const MAX_BRACES: usize = 127;

pub(super) enum Node {
    /// A statement without its semicolon.
    Simple(String),
    Assign {
        target: String,
        value: Text,
        variable: Option<Handle<LocalVariable>>,
    },
    Var {
        name: String,
        initial: Initial,
        variable: Handle<LocalVariable>,
    },
    Break,
    Continue,
    Return(Option<String>),
    If {
        condition: Text,
        accept: Vec<Node>,
        reject: Vec<Node>,
    },
    /// The selector, then each clause's heading and body.
    Switch(Text, Vec<(String, Vec<Node>)>),
    Loop {
        body: Vec<Node>,
        continuing: Vec<Node>,
        break_if: Option<Text>,
    },
    /// A `for` or `while` loop.
    Headed(String, Vec<Node>),
}

pub(super) enum Initial {
    /// The zero of this type.
    Zero(String),
    Value(Text),
}

impl Node {
    /// The text of a statement that fits on a line, without its semicolon.
    pub fn one_line(&self) -> Option<String> {
        Some(match self {
            Node::Simple(line) => line.clone(),
            Node::Assign { target, value, .. } => value.assignment_to(target),
            Node::Var { name, initial: Initial::Zero(ty), .. } => format!("var {name}: {ty}"),
            Node::Var { name, initial: Initial::Value(value), .. } => {
                format!("var {name} = {}", value.code)
            }
            Node::Break => "break".into(),
            Node::Continue => "continue".into(),
            Node::Return(None) => "return".into(),
            Node::Return(Some(value)) => format!("return {value}"),
            _ => return None,
        })
    }
}

/// Whether both naga and browsers can see that `nodes` never run to their end.
pub(super) fn always_returns(nodes: &[Node]) -> bool {
    match nodes.last() {
        Some(Node::Return(_)) => true,
        Some(Node::If { accept, reject, .. }) => always_returns(accept) && always_returns(reject),
        Some(Node::Switch(_, clauses)) => {
            clauses.iter().all(|(_, body)| always_returns(body) && !may_leave(body, Exits::Breaks))
        }
        _ => false,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exits {
    Breaks,
    Returns,
}

/// Whether `nodes` may reach a `return`, or a `break` out of the construct that they are the body of.
pub(super) fn may_leave(nodes: &[Node], exits: Exits) -> bool {
    let returns = |nodes: &[Node]| exits == Exits::Returns && may_leave(nodes, exits);
    let is_jump = |node: &Node| matches!(node, Node::Break | Node::Continue | Node::Return(_));
    let live = nodes.split_inclusive(is_jump).next().unwrap_or_default();
    live.iter().any(|node| match node {
        Node::Break => exits == Exits::Breaks,
        Node::Return(_) => exits == Exits::Returns,
        Node::If { accept, reject, .. } => may_leave(accept, exits) || may_leave(reject, exits),
        Node::Switch(_, clauses) => clauses.iter().any(|(_, body)| returns(body)),
        Node::Loop { body, .. } | Node::Headed(_, body) => returns(body),
        _ => false,
    })
}

/// The function nests more than [`MAX_BRACES`] blocks.
pub(super) struct TooDeep;

/// Prints `nodes` inside `depth` pairs of braces.
pub(super) fn print(out: &mut String, nodes: &[Node], depth: usize) -> Result<(), TooDeep> {
    if depth > MAX_BRACES {
        return Err(TooDeep);
    }
    for node in nodes {
        match node {
            Node::If { .. } => print_if(out, node, depth)?,
            Node::Switch(selector, clauses) => {
                line(out, depth, &["switch ", &selector.code, " {"]);
                for (heading, body) in clauses {
                    print_block(out, heading, body, depth + 1)?;
                }
                line(out, depth, &["}"]);
            }
            Node::Headed(heading, body) => print_block(out, heading, body, depth)?,
            Node::Loop { body, continuing, break_if } => {
                line(out, depth, &["loop {"]);
                print(out, body, depth + 1)?;
                if !continuing.is_empty() || break_if.is_some() {
                    line(out, depth + 1, &["continuing {"]);
                    print(out, continuing, depth + 2)?;
                    if let Some(condition) = break_if {
                        line(out, depth + 2, &["break if ", &condition.code, ";"]);
                    }
                    line(out, depth + 1, &["}"]);
                }
                line(out, depth, &["}"]);
            }
            simple => line(out, depth, &[&simple.one_line().unwrap_or_default(), ";"]),
        }
    }
    Ok(())
}

fn print_if(out: &mut String, first: &Node, depth: usize) -> Result<(), TooDeep> {
    let (mut rest, mut opening) = (std::slice::from_ref(first), "if ");
    while let [Node::If { condition, accept, reject }] = rest {
        line(out, depth, &[opening, without_parentheses(&condition.code), " {"]);
        print(out, accept, depth + 1)?;
        (rest, opening) = (reject, "} else if ");
    }
    if !rest.is_empty() {
        line(out, depth, &["} else {"]);
        print(out, rest, depth + 1)?;
    }
    line(out, depth, &["}"]);
    Ok(())
}

fn print_block(
    out: &mut String,
    heading: &str,
    body: &[Node],
    depth: usize,
) -> Result<(), TooDeep> {
    if body.is_empty() && depth < MAX_BRACES {
        line(out, depth, &[heading, " {}"]);
        return Ok(());
    }
    line(out, depth, &[heading, " {"]);
    print(out, body, depth + 1)?;
    line(out, depth, &["}"]);
    Ok(())
}

fn line(out: &mut String, depth: usize, pieces: &[&str]) {
    out.extend(std::iter::repeat_n("    ", depth));
    out.extend(pieces.iter().copied());
    out.push('\n');
}
