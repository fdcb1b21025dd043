//! The graph of one function, and the search through it.

use ir_core::{Inst, Value};

/// A value, the contents of a variable at some point, or the control flow there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node(u32);

impl Node {
    /// Anything that may differ between invocations leads here.
    pub const VARYING: Self = Self(0);
    /// The control flow in which the function is called.
    pub const START: Self = Self(1);
    /// It has no edges.
    pub const UNIFORM: Self = Self(2);
    const FIRST_VALUE: u32 = 3;

    pub fn of(value: Value) -> Self {
        Self(Self::FIRST_VALUE + value.as_u32())
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a node stands for, to explain a path through it.
#[derive(Clone, Copy)]
pub enum Origin {
    Value(Value),
    /// The control flow after this instruction has chosen a way.
    Branch(Inst),
    /// A variable, after this instruction has set it.
    Assignment(Inst),
    Join,
}

pub struct Graph {
    /// Each node's last edge, counted from 1.
    last_edge: Vec<u32>,
    /// Each edge's target, and the edge before it from the same node.
    edges: Vec<(Node, u32)>,
    /// Of the nodes after the values.
    origins: Vec<Origin>,
}

impl Graph {
    pub fn new(values: usize) -> Self {
        let last_edge = vec![0; Node::FIRST_VALUE as usize + values];
        Self { last_edge, edges: Vec::with_capacity(3 * values), origins: Vec::new() }
    }

    pub fn node(&mut self, origin: Origin, targets: &[Node]) -> Node {
        let node = Node(self.last_edge.len() as u32);
        self.last_edge.push(0);
        self.origins.push(origin);
        targets.iter().for_each(|&target| self.edge(node, target));
        node
    }

    #[inline]
    pub fn edge(&mut self, from: Node, to: Node) {
        let last = &mut self.last_edge[from.index()];
        self.edges.push((to, *last));
        *last = self.edges.len() as u32;
    }

    pub fn origin(&self, node: Node) -> Origin {
        match node.index().checked_sub(self.last_edge.len() - self.origins.len()) {
            Some(index) => self.origins[index],
            None => node
                .0
                .checked_sub(Node::FIRST_VALUE)
                .map_or(Origin::Join, |it| Origin::Value(Value::from_u32(it))),
        }
    }
}

/// A search by breadth, so that its paths are short. It visits a node once until it is reset.
pub struct Search {
    /// For a visited node, the one before it, or itself if a search began there.
    came_from: Vec<Option<Node>>,
    visited: Vec<Node>,
}

impl Search {
    pub fn new(graph: &Graph) -> Self {
        Self { came_from: vec![None; graph.last_edge.len()], visited: Vec::new() }
    }

    pub fn reset(&mut self) {
        self.visited.drain(..).for_each(|node| self.came_from[node.index()] = None);
    }

    /// Gives the nearest new node with an edge to [`Node::VARYING`].
    pub fn run(&mut self, graph: &Graph, start: Node, mut visit: impl FnMut(Node)) -> Option<Node> {
        let (mut next, mut varying) = (self.visited.len(), None);
        self.reach(start, start);
        while let Some(&node) = self.visited.get(next) {
            next += 1;
            let mut edge = graph.last_edge[node.index()];
            // Only a node with no edges can be an input.
            if edge == 0 {
                visit(node);
            }
            while edge != 0 {
                let (target, earlier) = graph.edges[edge as usize - 1];
                match target {
                    Node::VARYING => varying = varying.or(Some(node)),
                    _ => self.reach(target, node),
                }
                edge = earlier;
            }
        }
        varying
    }

    fn reach(&mut self, node: Node, from: Node) {
        if self.came_from[node.index()].is_none() {
            self.came_from[node.index()] = Some(from);
            self.visited.push(node);
        }
    }

    /// From where a search began to this node.
    pub fn path(&self, last: Node) -> Vec<Node> {
        let before = |&node: &Node| self.came_from[node.index()].filter(|&it| it != node);
        let mut path: Vec<Node> = std::iter::successors(Some(last), before).collect();
        path.reverse();
        path
    }
}
