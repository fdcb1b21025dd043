//! A function's blocks as a graph, with their order and dominators.

/// A block, by its place in the function.
pub(crate) type Block = usize;

/// How a block ends.
pub(crate) enum Exit {
    Branch(Block),
    Conditional {
        accept: Block,
        reject: Block,
    },
    /// Each distinct target, with the default last, and the selector values that lead to it.
    Switch(Vec<(Block, Vec<u64>)>),
    /// It returns, kills or is unreachable.
    Leave,
}

/// The construct that a block heads.
#[derive(Clone, Copy)]
pub(crate) enum Header {
    None,
    Selection { merge: Block },
    Loop { merge: Block, continuing: Block },
}

pub(crate) struct Node {
    pub header: Header,
    pub exit: Exit,
}

impl Node {
    fn successors(&self) -> Vec<Block> {
        match self.exit {
            Exit::Branch(target) => vec![target],
            Exit::Conditional { accept, reject } => vec![accept, reject],
            Exit::Switch(ref cases) => cases.iter().map(|&(target, _)| target).collect(),
            Exit::Leave => Vec::new(),
        }
    }

    fn declared_targets(&self) -> Vec<Block> {
        match self.header {
            Header::None => Vec::new(),
            Header::Selection { merge } => vec![merge],
            Header::Loop { merge, continuing } => vec![merge, continuing],
        }
    }
}

/// Where each block belongs.
///
/// A header counts as a predecessor of its merge and continue blocks. That puts those after the
/// construct even where only one path reaches them, so invocations meet again where the input
/// says they do.
pub(super) struct Placement {
    /// Each block's place in reverse postorder; `None` for one that nothing reaches.
    pub rank: Vec<Option<usize>>,
    /// Whether a block has several ways in, and so cannot be written out where it is branched to.
    pub is_join: Vec<bool>,
    /// The joins that each block immediately dominates, last first.
    pub joins: Vec<Vec<Block>>,
}

impl Placement {
    pub fn of(nodes: &[Node]) -> Self {
        let mut edges: Vec<Vec<Block>> = nodes.iter().map(Node::successors).collect();
        let reached = ranks(nodes.len(), &reverse_postorder(&edges));
        for (node, edges) in nodes.iter().zip(&mut edges) {
            // The search finishes first what it visits first, which is then last in the order.
            edges.reverse();
            let declared = node.declared_targets().into_iter();
            edges.splice(0..0, declared.filter(|&target| reached[target].is_some()));
        }
        let order = reverse_postorder(&edges);
        let rank = ranks(nodes.len(), &order);

        let mut dominator: Vec<Option<Block>> = vec![None; nodes.len()];
        let mut is_join = vec![false; nodes.len()];
        for &block in &order {
            for &target in edges[block].iter().filter(|&&target| rank[target] > rank[block]) {
                is_join[target] = dominator[target].is_some();
                let (mut a, mut b) = (dominator[target].unwrap_or(block), block);
                while a != b {
                    let later = if rank[a] > rank[b] { &mut a } else { &mut b };
                    *later = dominator[*later].unwrap_or(0);
                }
                dominator[target] = Some(a);
            }
        }
        let mut joins = vec![Vec::new(); nodes.len()];
        for &block in order.iter().rev().filter(|&&block| is_join[block]) {
            joins[dominator[block].unwrap_or(0)].push(block);
        }
        Placement { rank, is_join, joins }
    }
}

fn ranks(count: usize, order: &[Block]) -> Vec<Option<usize>> {
    let mut rank = vec![None; count];
    for (place, &block) in order.iter().enumerate() {
        rank[block] = Some(place);
    }
    rank
}

fn reverse_postorder(edges: &[Vec<Block>]) -> Vec<Block> {
    let mut order = Vec::with_capacity(edges.len());
    let mut seen = vec![false; edges.len()];
    seen[0] = true;
    let mut stack = vec![(0, edges[0].iter())];
    while let Some((block, rest)) = stack.last_mut() {
        match rest.next() {
            Some(&next) if !std::mem::replace(&mut seen[next], true) => {
                stack.push((next, edges[next].iter()));
            }
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
