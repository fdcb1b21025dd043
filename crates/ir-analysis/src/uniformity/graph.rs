//! The graph of what depends on what.

use cranelift_entity::{PrimaryMap, entity_impl};
use ir_core::EntitySet;
use smallvec::SmallVec;

/// A value, the contents of a variable, or a point of control flow.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node(u32);
entity_impl!(Node);

impl Node {
    /// Depends on nothing. It is also the default.
    pub const UNIFORM: Self = Self(0);
    /// The source of all that differs between invocations.
    pub const VARYING: Self = Self(1);
}

#[derive(Clone, Default)]
struct NodeData {
    edges: SmallVec<[Node; 4]>,
    /// The node of a callee that this one sums up.
    origin: Node,
    /// The latest search that came by.
    search: u32,
}

pub(super) struct Graph {
    nodes: PrimaryMap<Node, NodeData>,
    search: u32,
}

impl Default for Graph {
    fn default() -> Self {
        Self { nodes: vec![NodeData::default(); 2].into(), search: 0 }
    }
}

impl Graph {
    pub fn add(&mut self, edges: impl IntoIterator<Item = Node>) -> Node {
        self.nodes.push(NodeData { edges: edges.into_iter().collect(), ..NodeData::default() })
    }

    pub fn link(&mut self, from: Node, to: Node) {
        if to != Node::UNIFORM && to != from && self.nodes[from].edges.last() != Some(&to) {
            self.nodes[from].edges.push(to);
        }
    }

    pub fn set_origin(&mut self, node: Node, origin: Node) {
        self.nodes[node].origin = origin;
    }

    /// Forgets what [`Self::visit`] has reached.
    pub fn begin_search(&mut self) {
        self.search += 1;
    }

    /// Adds all that `start` depends on to the search.
    pub fn visit(&mut self, start: Node) {
        let mut waiting = vec![start];
        while let Some(node) = waiting.pop() {
            let data = &mut self.nodes[node];
            if std::mem::replace(&mut data.search, self.search) != self.search {
                waiting.extend(&data.edges);
            }
        }
    }

    pub fn is_reached(&self, node: Node) -> bool {
        self.nodes[node].search == self.search
    }

    /// All that some of `starts` depend on, in their own functions and in callees.
    pub fn reached_across_calls(&self, starts: &[Node]) -> EntitySet<Node> {
        let (mut reached, mut waiting) = (EntitySet::new(), starts.to_vec());
        while let Some(node) = waiting.pop() {
            if reached.insert(node) {
                waiting.extend(self.nodes[node].edges.iter().chain([&self.nodes[node].origin]));
            }
        }
        reached
    }
}
