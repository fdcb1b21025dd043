//! Turns a function's graph of blocks into nested `if`, `switch` and `loop`.
//!
//! A block with one way in is written where it is branched to. A *join*, a block with several, is
//! written after the code of its immediate dominator. Most branches to a join are then the end of
//! a region, a `break` or a `continue`. Any other (out of a switch and a loop at once, past a case
//! that is fallen into) records its target in a *pending* variable: the constructs on the way test
//! it to break further, and the joins on the way to skip themselves. No block is copied.

mod graph;

use graph::Placement;
pub(crate) use graph::{Block, Exit, Header, Node};

use rustc_hash::FxHashSet;

use crate::error::{Result, invalid, too_large};

/// Bounds the time of each branch, which looks through the open frames.
const MAX_OPEN_FRAMES: usize = 8192;

/// One step of the structured function, in the order of its text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step {
    /// The block's instructions, less its terminator.
    Code(Block),
    /// Sets the phis of `to`.
    Edge {
        from: Block,
        to: Block,
    },
    /// The block's terminator, which leaves the function.
    Leave(Block),
    If(Test),
    Else,
    /// Opens the switch that ends the block, and its first case.
    Switch(Block),
    NextCase,
    Loop,
    Continuing,
    /// Ends the continuing region; the loop is left if the test holds.
    EndLoop(Option<Test>),
    /// Ends an `if` or a `switch`.
    End,
    Break,
    Continue,
    SetPending(Option<Block>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Test {
    /// The condition of the block's terminator has this value.
    Branch(Block, bool),
    Pending(Option<Block>),
    PendingNoneOr(Block),
    AnyPending,
}

/// Gives the steps of the function whose blocks are `nodes`, the entry first.
pub(crate) fn structure(nodes: &[Node]) -> Result<Vec<Step>> {
    let placement = Placement::of(nodes);
    let join_frames = vec![None; nodes.len()];
    let mut walk =
        Walk { nodes, placement: &placement, frames: Vec::new(), join_frames, steps: Vec::new() };
    let mut next = Some(0);
    loop {
        next = match next {
            Some(block) => walk.enter(block)?,
            None => match walk.frames.pop() {
                Some(frame) => walk.resume(frame)?,
                None => return Ok(walk.steps),
            },
        };
    }
}

/// What is still to be written when the present run of blocks ends.
struct Frame {
    kind: Kind,
    /// A branch arrives here with itself pending.
    arrives_pending: bool,
    /// The pending targets that pass through.
    passing: Vec<Block>,
    /// The same, as a set.
    is_passing: FxHashSet<Block>,
    /// For a join, the lowest frame of the unbroken run of joins that ends with it. A switch that
    /// falls through has one for each case, so a branch takes such a run in one step.
    run_start: usize,
    /// For a join that a pending branch passes, the lowest frame of the run that it passes too.
    passed_to: Option<usize>,
}

impl Frame {
    fn pass_down_to(&mut self, lowest: usize) {
        self.passed_to = Some(self.passed_to.map_or(lowest, |known| known.min(lowest)));
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Join(Block),
    /// An arm of an `if`, and the edge of the arm after it.
    Arm(Option<(Block, Block)>),
    Case {
        header: Block,
        index: usize,
    },
    Body {
        header: Block,
        continuing: Block,
    },
    Continuing {
        header: Block,
        break_if: Option<Test>,
    },
    /// Keeps the branches that left a loop's body while its continuing region is written.
    Exits,
}

/// The first move of a branch.
#[derive(Clone, Copy, PartialEq)]
enum Move {
    FallOut,
    /// Leaves the frame with this index.
    Break(usize),
    Continue,
}

struct Route {
    first: Move,
    /// The frame in which the branch ends.
    goal: usize,
    /// Whether the first move gets there with no code in between.
    direct: bool,
}

struct Walk<'a> {
    nodes: &'a [Node],
    placement: &'a Placement,
    frames: Vec<Frame>,
    /// The frame of each join that is still to be written.
    join_frames: Vec<Option<usize>>,
    steps: Vec<Step>,
}

/// The methods that give a block give the one to be written next, in the same region.
impl Walk<'_> {
    fn push(&mut self, kind: Kind) {
        let below = self.frames.last().filter(|below| matches!(below.kind, Kind::Join(_)));
        let run_start = below.map_or(self.frames.len(), |below| below.run_start);
        if let Kind::Join(block) = kind {
            self.join_frames[block] = Some(self.frames.len());
        }
        let (passing, is_passing) = Default::default();
        self.frames.push(Frame {
            kind,
            arrives_pending: false,
            passing,
            is_passing,
            run_start,
            passed_to: None,
        });
    }

    fn enter(&mut self, block: Block) -> Result<Option<Block>> {
        self.open_frames(block)?;
        self.steps.push(Step::Code(block));
        match self.nodes[block].exit {
            Exit::Branch(target) => self.branch(block, target),
            Exit::Conditional { accept, reject } => self.conditional(block, accept, reject),
            Exit::Switch(_) => {
                self.steps.push(Step::Switch(block));
                self.push(Kind::Case { header: block, index: 0 });
                self.case_target(block, 0).map_or(Ok(None), |to| self.branch(block, to))
            }
            Exit::Leave => {
                self.steps.push(Step::Leave(block));
                Ok(None)
            }
        }
    }

    fn open_frames(&mut self, block: Block) -> Result<()> {
        let Placement { rank, joins, .. } = self.placement;
        let joins = &joins[block][..];
        if let Header::Loop { merge, continuing } = self.nodes[block].header {
            if continuing == merge
                || continuing != block && rank[continuing].is_some() && !joins.contains(&continuing)
            {
                return Err(invalid("a continue target is reached from outside its loop"));
            }
            let after = |&join: &Block| rank[merge].is_some() && rank[join] >= rank[merge];
            let (outside, inside) = joins.split_at(joins.partition_point(after));
            let other = |&&join: &&Block| join != continuing;
            outside.iter().filter(other).for_each(|&join| self.push(Kind::Join(join)));
            self.steps.push(Step::Loop);
            self.push(Kind::Body { header: block, continuing });
            inside.iter().filter(other).for_each(|&join| self.push(Kind::Join(join)));
        } else {
            joins.iter().for_each(|&join| self.push(Kind::Join(join)));
        }
        if self.frames.len() > MAX_OPEN_FRAMES {
            return Err(too_large("control flow nests too deeply"));
        }
        Ok(())
    }

    fn case_target(&self, header: Block, index: usize) -> Option<Block> {
        let Exit::Switch(cases) = &self.nodes[header].exit else { return None };
        cases.get(index).map(|&(target, _)| target)
    }

    fn is_inline(&self, from: Block, to: Block) -> bool {
        self.placement.rank[to] > self.placement.rank[from] && !self.placement.is_join[to]
    }

    fn conditional(&mut self, from: Block, accept: Block, reject: Block) -> Result<Option<Block>> {
        if self.end_continuing(from, accept, reject) {
            return Ok(None);
        }
        // An arm that breaks or continues needs no `else`, which keeps the rest of a loop flat.
        for (taken, target, other) in [(false, reject, accept), (true, accept, reject)] {
            if !self.is_inline(from, target) && self.route(target)?.first != Move::FallOut {
                self.steps.push(Step::If(Test::Branch(from, taken)));
                self.push(Kind::Arm(None));
                self.branch(from, target)?;
                self.frames.pop();
                self.steps.push(Step::End);
                return self.branch(from, other);
            }
        }
        self.steps.push(Step::If(Test::Branch(from, true)));
        self.push(Kind::Arm(Some((from, reject))));
        self.branch(from, accept)
    }

    /// Takes a back-edge block that may also leave its loop as the loop's own exit test.
    fn end_continuing(&mut self, from: Block, accept: Block, reject: Block) -> bool {
        let [.., Frame { kind: Kind::Join(merge), .. }, _exits, top] = &mut self.frames[..] else {
            return false;
        };
        let Kind::Continuing { header, break_if } = &mut top.kind else { return false };
        let is_exit_test = [(*merge, *header), (*header, *merge)].contains(&(accept, reject));
        if !is_exit_test || !top.passing.is_empty() {
            return false;
        }
        *break_if = Some(Test::Branch(from, accept == *merge));
        // Every edge sets all the phis of its target, so setting those of both does no harm.
        self.steps.extend([accept, reject].map(|to| Step::Edge { from, to }));
        true
    }

    fn branch(&mut self, from: Block, to: Block) -> Result<Option<Block>> {
        self.steps.push(Step::Edge { from, to });
        if self.is_inline(from, to) {
            return Ok(Some(to));
        }
        let route = self.route(to)?;
        if !route.direct {
            self.steps.push(Step::SetPending(Some(to)));
            self.announce(to, &route);
        }
        let top = self.frames.len() - 1;
        match (route.first, self.frames[top].kind) {
            (Move::Break(left), Kind::Case { .. }) if left == top => {}
            (Move::Break(_), _) => self.steps.push(Step::Break),
            (Move::Continue, _) => self.steps.push(Step::Continue),
            (Move::FallOut, _) => {}
        }
        Ok(None)
    }

    /// Finds the way from the present place to `target`.
    fn route(&self, target: Block) -> Result<Route> {
        let mut route = Route { first: Move::FallOut, goal: 0, direct: true };
        let mut left_loop = false;
        let mut above = self.frames.len();
        while let Some(index) = above.checked_sub(1) {
            let frame = &self.frames[index];
            (route.goal, above) = (index, index);
            match frame.kind {
                Kind::Continuing { header, .. } if header == target => return Ok(route),
                Kind::Body { continuing, .. } if continuing == target => {
                    let direct = Route { first: Move::Continue, direct: true, ..route };
                    return Ok(if left_loop { Route { direct: false, ..route } } else { direct });
                }
                Kind::Arm(_) | Kind::Exits => {}
                Kind::Join(_) => match self.join_frames[target]
                    .filter(|&goal| goal >= frame.run_start)
                {
                    Some(goal) => {
                        return Ok(Route { goal, direct: route.direct && goal == index, ..route });
                    }
                    None => (route.direct, above) = (false, frame.run_start),
                },
                Kind::Case { .. } | Kind::Body { .. }
                    if route.first == Move::FallOut && !left_loop =>
                {
                    (route.first, route.direct) = (Move::Break(index), true);
                    left_loop = matches!(frame.kind, Kind::Body { .. });
                }
                Kind::Case { .. } => route.direct = false,
                Kind::Body { .. } | Kind::Continuing { .. } => {
                    (route.direct, left_loop) = (false, true);
                }
            }
        }
        Err(invalid("control flow is not structured: a branch goes back to no enclosing loop"))
    }

    /// Tells the frames that the first move of `route` comes to that `target` is pending.
    fn announce(&mut self, target: Block, route: &Route) {
        self.frames[route.goal].arrives_pending = true;
        let mut met = match route.first {
            Move::Continue => 0..0,
            Move::Break(left) => left..left + 1,
            Move::FallOut => route.goal + 1..self.frames.len(),
        };
        while let Some(index) = met.next_back() {
            let frame = &mut self.frames[index];
            match frame.kind {
                Kind::Arm(_) => {}
                Kind::Join(_) => {
                    met.end = frame.run_start.max(met.start);
                    frame.pass_down_to(met.end);
                }
                _ => frame.passing.extend(frame.is_passing.insert(target).then_some(target)),
            }
            if matches!(frame.kind, Kind::Continuing { .. }) {
                break;
            }
        }
    }

    /// Sends on the branches that have just left a loop or switch.
    fn forward(&mut self, passing: &[Block]) -> Result<()> {
        for &target in passing {
            let route = self.route(target)?;
            self.announce(target, &route);
            let jump = match route.first {
                Move::FallOut => continue,
                Move::Break(_) => Step::Break,
                Move::Continue => Step::Continue,
            };
            self.steps.extend([Step::If(Test::Pending(Some(target))), jump, Step::End]);
        }
        Ok(())
    }

    fn resume(&mut self, frame: Frame) -> Result<Option<Block>> {
        let arrival = frame.arrives_pending.then_some(Step::SetPending(None));
        match frame.kind {
            Kind::Join(block) => {
                self.join_frames[block] = None;
                if let Some(lowest) = frame.passed_to {
                    if let Some(below) = self.frames.get_mut(lowest..).and_then(<[_]>::last_mut) {
                        below.pass_down_to(lowest);
                    }
                    let test = arrival.map_or(Test::Pending(None), |_| Test::PendingNoneOr(block));
                    self.steps.push(Step::If(test));
                    self.push(Kind::Arm(None));
                }
                self.steps.extend(arrival);
                return Ok(Some(block));
            }
            Kind::Arm(Some((from, to))) => {
                self.steps.push(Step::Else);
                self.push(Kind::Arm(None));
                return self.branch(from, to);
            }
            Kind::Arm(None) => self.steps.push(Step::End),
            Kind::Case { header, index } => {
                if let Some(to) = self.case_target(header, index + 1) {
                    self.steps.push(Step::NextCase);
                    self.frames
                        .push(Frame { kind: Kind::Case { header, index: index + 1 }, ..frame });
                    return self.branch(header, to);
                }
                self.steps.push(Step::End);
                self.forward(&frame.passing)?;
            }
            Kind::Body { header, continuing } => {
                self.steps.push(Step::Continuing);
                self.steps.extend(arrival);
                self.frames.push(Frame { kind: Kind::Exits, ..frame });
                self.push(Kind::Continuing { header, break_if: None });
                let has_code = continuing != header && self.placement.rank[continuing].is_some();
                return Ok(has_code.then_some(continuing));
            }
            Kind::Continuing { header, break_if } => {
                if let Some(arrival) = arrival {
                    self.steps.extend([Step::If(Test::Pending(Some(header))), arrival, Step::End]);
                }
                let leaves = (!frame.passing.is_empty()).then_some(Test::AnyPending);
                self.steps.push(Step::EndLoop(break_if.or(leaves)));
                self.forward(&frame.passing)?;
            }
            Kind::Exits => self.forward(&frame.passing)?,
        }
        Ok(None)
    }
}
