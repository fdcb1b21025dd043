//! The node of each variable's contents, as a walk goes through branches and loops.
//!
//! Where ways meet, only the variables that changed get a new node, and a log of the changes tells
//! which. So a jump costs what has changed since the last one, however many variables there are.

use ir_core::{SecondaryMap, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Node, Origin};

pub struct Variables {
    contents: SecondaryMap<Value, Node>,
    /// Each change, with the node from before it.
    log: Vec<(Value, Node)>,
    /// The joins that ways may still arrive at, innermost last.
    joins: Vec<Join>,
}

/// A place where ways meet.
struct Join {
    /// The length of the log where the ways parted, and at the last arrival.
    start: usize,
    seen: usize,
    has_arrivals: bool,
    nodes: FxHashMap<Value, Node>,
}

#[derive(Clone, Copy)]
pub struct JoinId(usize);

impl Variables {
    pub fn new() -> Self {
        Self {
            contents: SecondaryMap::with_default(Node::UNIFORM),
            log: Vec::new(),
            joins: Vec::new(),
        }
    }

    pub fn get(&self, variable: Value) -> Node {
        self.contents[variable]
    }

    pub fn set(&mut self, variable: Value, node: Node) {
        self.log.push((variable, std::mem::replace(&mut self.contents[variable], node)));
    }

    pub fn mark(&self) -> usize {
        self.log.len()
    }

    /// Undoes the changes since a mark, to walk another way from there.
    pub fn rewind(&mut self, mark: usize) {
        for index in (mark..self.log.len()).rev() {
            let (variable, old) = self.log[index];
            self.set(variable, old);
        }
    }

    pub fn open(&mut self) -> JoinId {
        let start = self.log.len();
        self.joins.push(Join {
            start,
            seen: start,
            has_arrivals: false,
            nodes: FxHashMap::default(),
        });
        JoinId(self.joins.len() - 1)
    }

    pub fn arrive(&mut self, id: JoinId, graph: &mut Graph) {
        let join = &mut self.joins[id.0];
        for &(variable, old) in &self.log[join.seen..] {
            // The ways that arrived before its first change brought what it held until then.
            let earlier = join.has_arrivals.then_some(old);
            let node = *join
                .nodes
                .entry(variable)
                .or_insert_with(|| graph.node(Origin::Join, earlier.as_slice()));
            graph.edge(node, self.contents[variable]);
        }
        (join.seen, join.has_arrivals) = (self.log.len(), true);
    }

    /// Goes on from the innermost join. What happened since it was opened becomes one change for
    /// each variable.
    pub fn close(&mut self) {
        let Some(join) = self.joins.pop() else { return };
        let mut changed = FxHashSet::default();
        let mut kept = join.start;
        for index in join.start..self.log.len() {
            let (variable, old) = self.log[index];
            if changed.insert(variable) {
                self.contents[variable] = join.nodes.get(&variable).copied().unwrap_or(old);
                self.log[kept] = (variable, old);
                kept += 1;
            }
        }
        self.log.truncate(kept);
        self.joins.iter_mut().for_each(|outer| outer.seen = outer.seen.min(join.start));
    }
}
