//! How branches, loops and jumps carry uniformity.

use ir_core::{Inst, Op, Region, Value};

use super::bare_jump;
use super::function::Analysis;
use super::graph::Node;
use crate::joins::Join;

/// A construct that writes more variables takes each to depend on all its stores there, in any
/// order. That is safe, and keeps the cost of a jump bounded.
const MAX_MERGED_VARIABLES: usize = 256;

/// Where paths meet: the nodes that the contents of variables flow into.
pub(super) type Merge = Vec<(Value, Node)>;

/// An `if`, `switch`, `loop` or `for` that the walk is inside.
pub(super) struct Construct {
    inst: Inst,
    /// Control flow before it, at the start of its regions, and at their ends.
    outer: Node,
    inner: Node,
    pub ends: Node,
    before: Merge,
    header: Merge,
    continuing: Merge,
    exit: Merge,
    /// The variables that are not merged here: see [`MAX_MERGED_VARIABLES`].
    unordered: Vec<Value>,
    jumps: Jumps,
    is_left: bool,
    is_continued: bool,
}

/// The jumps that leave a construct for something further out.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Jumps {
    breaks: bool,
    continues: bool,
    returns: bool,
}

impl Analysis<'_> {
    pub fn begin(&mut self, inst: Inst) {
        let function = self.function;
        let (op, args, regions) = (function.op(inst), function.args(inst), function.regions(inst));
        let params = regions.iter().flat_map(|&region| function.region_params(region));
        for &value in params.chain(function.results(inst)) {
            self.values[value] = self.found.graph.add([]);
        }
        let mut variables = self.written[self.written_within[inst].clone()].to_vec();
        variables.retain(|&variable| !self.unordered.contains(variable));
        variables.sort_unstable();
        variables.dedup();
        let mut unordered = Vec::new();
        if variables.len() > MAX_MERGED_VARIABLES {
            unordered = std::mem::take(&mut variables);
            for &variable in &unordered {
                self.contents[variable] = self.found.graph.add([self.contents[variable]]);
                self.unordered.insert(variable);
            }
        }
        let before =
            variables.iter().map(|&variable| (variable, self.contents[variable])).collect();
        let mut merge = |is_needed: bool| -> Merge {
            let merged = variables.iter().filter(|_| is_needed);
            merged.map(|&variable| (variable, self.found.graph.add([]))).collect()
        };
        let repeats = matches!(op, Op::Loop | Op::For(_));
        let (header, continuing, exit) = (merge(repeats), merge(op == Op::Loop), merge(true));
        let (deciding, first_values) = match op {
            Op::Loop => args.split_at(0),
            Op::For(_) => args.split_at(2),
            _ => args.split_at(args.len().min(1)),
        };
        let (outer, inner, ends) = (self.control, self.node_of(deciding), self.found.graph.add([]));
        if repeats {
            self.hand_over(Join::Params(regions[0]).values(function), first_values);
            self.flow_into(&header);
        }
        self.open.push(Construct {
            inst,
            outer,
            inner,
            ends,
            before,
            header,
            continuing,
            exit,
            unordered,
            jumps: Jumps::default(),
            is_left: false,
            is_continued: false,
        });
    }

    pub fn enter(&mut self, region: Region) {
        let function = self.function;
        let Some(mut construct) = self.open.pop() else { return };
        let (inst, is_first) = (construct.inst, function.region_index(region) == 0);
        self.is_live = match function.op(inst) {
            Op::Loop if !is_first => construct.is_continued,
            _ => is_first || bare_jump(self.module, function, inst).is_none(),
        };
        match function.op(inst) {
            // Control flow goes on from the end of the body.
            Op::Loop if !is_first => self.resume_from(&construct.continuing),
            op @ (Op::Loop | Op::For(_)) => {
                self.control = construct.inner;
                self.resume_from(&construct.header);
                if op != Op::Loop {
                    let carried = Join::Params(region).values(function);
                    self.hand_over(function.results(inst), carried);
                    self.flow_into(&construct.exit);
                    construct.is_left = true;
                }
            }
            _ => {
                self.control = construct.inner;
                self.resume_from(&construct.before);
            }
        }
        self.open.push(construct);
    }

    pub fn finish(&mut self) {
        let Some(construct) = self.open.pop() else { return };
        self.resume_from(&construct.exit);
        for &variable in &construct.unordered {
            self.unordered.remove(variable);
        }
        // Invocations come together again only where none may have jumped past this point.
        let stays = construct.jumps == Jumps::default();
        self.control = if stays { construct.outer } else { construct.ends };
        // A writer gives a loop with no way out one that is never taken.
        self.is_live = construct.is_left || stays;
        if let Some(outer) = self.open.last_mut() {
            let op = self.function.op(outer.inst);
            outer.jumps.breaks |= construct.jumps.breaks && op == Op::If;
            outer.jumps.continues |= construct.jumps.continues && op != Op::Loop;
            outer.jumps.returns |= construct.jumps.returns;
        }
    }

    pub fn jump(&mut self, inst: Inst) {
        let function = self.function;
        let (op, mut args) = (function.op(inst), function.args(inst));
        self.is_live = false;
        let is_target = |construct: &Construct| match (op, function.op(construct.inst)) {
            (Op::Break, owner) => owner != Op::If,
            (Op::Continue, owner) => owner == Op::Loop,
            _ => op != Op::Return,
        };
        if let Some(innermost) = self.open.last_mut().filter(|construct| !is_target(construct)) {
            innermost.jumps.breaks |= op == Op::Break;
            innermost.jumps.continues |= op == Op::Continue;
            innermost.jumps.returns |= op == Op::Return;
        }
        let Some(depth) = self.open.iter().rposition(is_target) else {
            let returned = self.node_of(args);
            self.found.graph.link(self.result, returned);
            return self.flow_into(&self.on_return.clone());
        };
        let Construct { inst: owner, inner, .. } = self.open[depth];
        let regions = function.regions(owner);
        let is_body = function.parent(inst) == regions.first().copied();
        let repeats = matches!(function.op(owner), Op::Loop | Op::For(_));
        // An `unreachable` is not written, so it ends its region as a jump with no values would.
        if op == Op::Continue || op == Op::Unreachable && is_body && regions.len() > 1 && repeats {
            self.hand_over(function.region_params(regions[1]), args);
            self.open[depth].is_continued = true;
            return self.flow_into(&self.open[depth].continuing.clone());
        }
        if repeats && op != Op::Break {
            let condition = if op == Op::BreakIf { args.split_off(..1) } else { None };
            self.control = self.node_of(condition.unwrap_or_default());
            let carried = Join::Params(regions[0]).values(function);
            self.hand_over(carried, args.split_off(..carried.len()).unwrap_or_default());
            self.found.graph.link(inner, self.control);
            self.flow_into(&self.open[depth].header.clone());
            if op != Op::BreakIf {
                return;
            }
        }
        self.hand_over(function.results(owner), args);
        self.open[depth].is_left = true;
        self.flow_into(&self.open[depth].exit.clone());
    }

    fn hand_over(&mut self, to: &[Value], values: &[Value]) {
        for (&to, &value) in to.iter().zip(values) {
            self.found.graph.link(self.values[to], self.values[value]);
            self.found.graph.link(self.values[to], self.control);
        }
    }

    fn flow_into(&mut self, merge: &Merge) {
        for &(variable, node) in merge {
            self.found.graph.link(node, self.contents[variable]);
        }
    }

    fn resume_from(&mut self, merge: &Merge) {
        for &(variable, node) in merge {
            self.contents[variable] = node;
        }
    }
}
