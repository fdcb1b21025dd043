//! Which operations WGSL's rules cannot prove to run in uniform control flow.
//!
//! As in the WGSL specification, each value and each point of control flow is a node with an edge
//! to all that it depends on. What an operation needs to be uniform must not reach a source that
//! differs between invocations. A callee is summed up by the parameters that its nodes reach.

mod control;
mod function;
mod graph;

use ir_core::{
    Diagnostic, Effects, EntitySet, Fences, Func, Function, Global, Inst, Module, Op, Region,
    SecondaryMap,
};

use self::function::Summary;
use self::graph::{Graph, Node};

/// A kind of operation that needs uniform control flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// A barrier that waits for the workgroup, or a load between two.
    Barrier,
    /// A derivative, or a sample whose level comes from derivatives.
    Derivative,
    /// A subgroup or quad operation.
    Subgroup,
}

impl Need {
    const ALL: [Self; 3] = [Self::Barrier, Self::Derivative, Self::Subgroup];

    fn of(op: Op) -> Option<Self> {
        match op {
            Op::Barrier(fences) if fences == Fences::default().subgroup(true) => None,
            Op::Barrier(_) | Op::WorkgroupUniformLoad => Some(Self::Barrier),
            Op::SubgroupBallot
            | Op::Subgroup(..)
            | Op::SubgroupGather(_)
            | Op::SubgroupClustered(_)
            | Op::SubgroupElect
            | Op::SubgroupAllEqual => Some(Self::Subgroup),
            Op::TextureSample(sample) if sample.gather.is_some() => None,
            Op::SubgroupBallotFirst | Op::SubgroupBallotLast => None,
            _ => op.effects().intersects(Effects::CONVERGENT).then_some(Self::Derivative),
        }
    }
}

/// An instruction of a module.
pub type Site = (Func, Inst);

/// What the analysis found in a module.
#[derive(Default)]
pub struct Uniformity {
    graph: Graph,
    summaries: SecondaryMap<Func, Summary>,
    violations: [Option<Site>; 3],
    /// The nodes that barriers need to be uniform.
    barriers: Vec<Node>,
    /// The node that stands for the contents of each private variable.
    privates: SecondaryMap<Global, Option<Node>>,
}

impl Uniformity {
    /// Analyses a valid module.
    pub fn of(module: &Module) -> Result<Self, Diagnostic> {
        let mut found = Self::default();
        let has_needs = |function: &Function| function.may_contain(|op| Need::of(op).is_some());
        if module.funcs.values().any(has_needs) {
            for func in module.call_order()? {
                found.summaries[func] = function::analyze(&mut found, module, func);
            }
        }
        Ok(found)
    }

    /// An operation of this kind that is not proved to run in uniform control flow.
    pub fn violation(&self, need: Need) -> Option<Site> {
        self.violations[need as usize]
    }

    /// The private variables whose contents decide whether a barrier is reached. The rules take
    /// any such variable to differ between invocations, whatever was stored in it.
    pub fn privates_before_barriers(&self) -> EntitySet<Global> {
        let reached = self.graph.reached_across_calls(&self.barriers);
        let mut found = EntitySet::new();
        let is_reached = |node: &Option<Node>| node.is_some_and(|node| reached.contains(node));
        found.extend(self.privates.iter().filter(|(_, node)| is_reached(node)).map(|(at, _)| at));
        found
    }
}

/// The region of an `if true` that only stands for a jump with dead code behind it.
///
/// A writer puts the region in the place of the `if`, since the rules pass over dead code only
/// after a bare jump.
pub fn bare_jump(module: &Module, function: &Function, inst: Inst) -> Option<Region> {
    let (Op::If, &[taken, other]) = (function.op(inst), function.regions(inst)) else {
        return None;
    };
    let is_true = !module.consts.is_zero(function.as_const(function.args(inst)[0])?);
    let jumps = matches!(function.op(function.last(taken)?), Op::Break | Op::Continue | Op::Return);
    let is_alone = function.op(function.first(other)?) == Op::Yield;
    (is_true && jumps && is_alone && function.results(inst).is_empty()).then_some(taken)
}
