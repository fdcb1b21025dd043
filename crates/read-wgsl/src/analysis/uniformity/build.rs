//! Walks a function and builds its graph.

use ir_core::{
    Access, Builtin, FilterLevel, Func, Function, Gather, Inst, Io, Op, Region, Scan, Severity,
    Space, Stage, TextureClass, TypeData, Value, ValueDef,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Node, Origin};
use super::variables::{JoinId, Variables};
use super::{Demand, Dependence, Input, Need, Scope, Summaries};
use crate::analysis::{Behaviours, FunctionFacts, Program, root};

pub struct Built {
    pub graph: Graph,
    pub demands: Vec<Demand>,
    pub inputs: FxHashMap<Node, Input>,
    pub result: Node,
    /// What each parameter that points into function memory points to in the end.
    pub contents: Vec<(usize, Node)>,
}

/// Where the jumps of a region go.
#[derive(Clone, Copy, Default)]
struct Targets {
    /// The `if` that a `yield` gives its values to.
    owner: Option<Inst>,
    exit: Option<JoinId>,
    continuing: Option<(JoinId, Region)>,
}

/// The control flow at the end of a statement, and how it can end.
type Outcome = (Node, Behaviours);

struct Builder<'a> {
    program: &'a Program<'a>,
    function: &'a Function,
    facts: &'a FunctionFacts,
    scope: Scope,
    summaries: &'a Summaries,
    variables: Variables,
    built: Built,
    depth: u32,
}

pub fn function(program: &Program<'_>, func: Func, scope: Scope, summaries: &Summaries) -> Built {
    let function = &program.module.funcs[func];
    let mut graph = Graph::new(function.values().len());
    let result = graph.node(Origin::Join, &[]);
    let inputs = [(Node::START, Input::ControlFlow)].into_iter().collect();
    let built = Built { graph, demands: Vec::new(), inputs, result, contents: Vec::new() };
    let (facts, variables) = (&program.facts[func], Variables::new());
    let mut builder =
        Builder { program, function, facts, scope, summaries, variables, built, depth: 0 };
    builder.parameters();
    builder.region(function.body(), Node::START, Targets::default());
    builder.built
}

impl Builder<'_> {
    fn edge(&mut self, from: Node, to: Node) {
        self.built.graph.edge(from, to);
    }

    fn node(&mut self, origin: Origin, targets: &[Node]) -> Node {
        self.built.graph.node(origin, targets)
    }

    fn parameters(&mut self) {
        let types = &self.program.module.types;
        for &index in &self.facts.linear_indices {
            self.edge(Node::of(index), Node::VARYING);
        }
        for (index, &param) in self.function.params().iter().enumerate() {
            let ty = self.function.ty(param);
            if let Some(entry) = &self.function.entry {
                let is_uniform = |io| entry.stage == Stage::Compute && self.is_uniform_input(io);
                let is_uniform = match types.as_struct(ty) {
                    Some(data) => data.members.iter().all(|member| is_uniform(member.io)),
                    None => is_uniform(self.function.param(param).io),
                };
                if !is_uniform {
                    self.edge(Node::of(param), Node::VARYING);
                }
                continue;
            }
            self.built.inputs.insert(Node::of(param), Input::Argument(index));
            if types.as_pointer(ty).is_some_and(|pointer| pointer.space == Space::Function) {
                let (before, after) = (self.node(Origin::Join, &[]), self.node(Origin::Join, &[]));
                self.built.inputs.insert(before, Input::Contents(index));
                self.built.contents.push((index, after));
                self.variables.set(param, before);
            }
        }
    }

    fn is_uniform_input(&self, io: Option<Io>) -> bool {
        use Builtin::{NumSubgroups, NumWorkgroups, SubgroupId, SubgroupSize, WorkgroupId};
        match io {
            Some(Io::Builtin(SubgroupId)) => self.scope == Scope::Subgroup,
            _ => matches!(
                io,
                Some(Io::Builtin(NumSubgroups | NumWorkgroups | SubgroupSize | WorkgroupId))
            ),
        }
    }

    /// Dead code is left out.
    fn region(&mut self, region: Region, mut flow: Node, targets: Targets) -> Outcome {
        let mut behaviours = Behaviours::NEXT;
        for inst in self.function.insts(region) {
            let op = self.function.op(inst);
            let ending;
            (flow, ending) = match op {
                Op::If | Op::Switch | Op::Loop => {
                    self.depth += 1;
                    let outcome =
                        crate::limits::descend(self.depth, || self.structured(inst, flow, targets));
                    self.depth -= 1;
                    outcome
                }
                _ if op.is_terminator() => self.jump(inst, flow, targets),
                _ => {
                    self.instruction(inst, op, flow);
                    continue;
                }
            };
            behaviours = behaviours.then(ending);
            if !behaviours.has(Behaviours::NEXT) {
                break;
            }
        }
        (flow, behaviours)
    }

    fn structured(&mut self, inst: Inst, flow: Node, targets: Targets) -> Outcome {
        let (op, regions) = (self.function.op(inst), self.function.regions(inst));
        if op == Op::Loop {
            return self.repetition(inst, flow);
        }
        if self.facts.jump_guards.contains(&inst) {
            return self.region(regions[0], flow, targets);
        }
        let chosen =
            self.node(Origin::Branch(inst), &[flow, Node::of(self.function.args(inst)[0])]);
        let (join, after) = (self.variables.open(), self.node(Origin::Join, &[]));
        let exit = if op == Op::Switch { Some(join) } else { targets.exit };
        let mut behaviours = Behaviours::NONE;
        for &region in regions {
            let mark = self.variables.mark();
            let (end, ending) =
                self.region(region, chosen, Targets { owner: Some(inst), exit, ..targets });
            if ending.has(Behaviours::NEXT) {
                self.variables.arrive(join, &mut self.built.graph);
            }
            self.variables.rewind(mark);
            self.edge(after, end);
            behaviours = behaviours | ending;
        }
        self.variables.close();
        if op == Op::Switch {
            behaviours = behaviours.of_switch();
        }
        // If every way comes back, so do all the invocations.
        (if behaviours == Behaviours::NEXT { flow } else { after }, behaviours)
    }

    fn repetition(&mut self, inst: Inst, flow: Node) -> Outcome {
        let [body, continuing] = [0, 1].map(|index| self.function.regions(inst)[index]);
        let turn = self.node(Origin::Join, &[flow]);
        let mut carried = Vec::new();
        for variable in self.assigned_in(inst) {
            let node = self.node(Origin::Join, &[self.variables.get(variable)]);
            self.variables.set(variable, node);
            carried.push((variable, node));
        }
        let (exit, next) = (Some(self.variables.open()), self.variables.open());
        let targets = Targets { owner: None, exit, continuing: Some((next, continuing)) };
        let (mut end, of_body) = self.region(body, turn, targets);
        self.variables.close();
        let mut of_continuing = Behaviours::NONE;
        if of_body.has(Behaviours::CONTINUE) {
            (end, of_continuing) =
                self.region(continuing, end, Targets { continuing: None, ..targets });
            self.edge(turn, end);
            for (variable, node) in carried {
                self.edge(node, self.variables.get(variable));
            }
        }
        self.variables.close();
        let behaviours = Behaviours::of_loop(of_body, of_continuing);
        (if behaviours.has(Behaviours::RETURN) { end } else { flow }, behaviours)
    }

    /// The variables in function memory that a loop may set.
    fn assigned_in(&self, owner: Inst) -> Vec<Value> {
        let function = self.function;
        let (mut assigned, mut seen) = (Vec::new(), FxHashSet::default());
        let mut waiting = function.regions(owner).to_vec();
        while let Some(region) = waiting.pop() {
            for inst in function.insts(region) {
                let pointers = match function.op(inst) {
                    Op::Store => &function.args(inst)[..1],
                    Op::Call(_) => function.args(inst),
                    _ => {
                        waiting.extend(function.regions(inst));
                        continue;
                    }
                };
                let variables = pointers.iter().filter_map(|&pointer| self.variable(pointer));
                assigned.extend(variables.filter(|&variable| seen.insert(variable)));
            }
        }
        assigned
    }

    fn jump(&mut self, inst: Inst, flow: Node, targets: Targets) -> Outcome {
        let (function, args) = (self.function, self.function.args(inst));
        let hand_over = |this: &mut Self, receivers: &[Value]| {
            for (&receiver, &arg) in receivers.iter().zip(args) {
                this.edge(Node::of(receiver), Node::of(arg));
                this.edge(Node::of(receiver), flow);
            }
        };
        let arrive = |this: &mut Self, join: Option<JoinId>| {
            join.into_iter().for_each(|join| this.variables.arrive(join, &mut this.built.graph));
        };
        match function.op(inst) {
            Op::Yield => {
                hand_over(self, targets.owner.map_or(&[], |owner| function.results(owner)));
                (flow, Behaviours::NEXT)
            }
            Op::Break => {
                arrive(self, targets.exit);
                (flow, Behaviours::BREAK)
            }
            Op::BreakIf => {
                arrive(self, targets.exit);
                (
                    self.node(Origin::Branch(inst), &[flow, Node::of(args[0])]),
                    Behaviours::BREAK | Behaviours::NEXT,
                )
            }
            Op::Continue => {
                hand_over(self, targets.continuing.map_or(&[], |it| function.region_params(it.1)));
                arrive(self, targets.continuing.map(|it| it.0));
                (flow, Behaviours::CONTINUE)
            }
            _ => {
                let Built { graph, result, contents, .. } = &mut self.built;
                graph.edge(*result, flow);
                args.iter().for_each(|&arg| graph.edge(*result, Node::of(arg)));
                for &(index, node) in &*contents {
                    graph.edge(node, self.variables.get(function.params()[index]));
                }
                (flow, Behaviours::RETURN)
            }
        }
    }

    /// The variable behind a value, if that points into function memory.
    fn variable(&self, pointer: Value) -> Option<Value> {
        let to = self.program.module.types.as_pointer(self.function.ty(pointer))?;
        (to.space == Space::Function).then(|| root(self.function, pointer))
    }

    fn contents(&self, pointer: Value) -> Node {
        match self.program.module.types.as_pointer(self.function.ty(pointer)) {
            Some(to) if to.space == Space::Function => {
                self.variables.get(root(self.function, pointer))
            }
            Some(to) if to.access != Access::Read => Node::VARYING,
            _ => Node::UNIFORM,
        }
    }

    /// Records that `node` is now behind a pointer. Of a part, the rest stays as it was.
    fn assign(&mut self, pointer: Value, variable: Value, node: Node) {
        if pointer != variable {
            self.edge(node, Node::of(pointer));
            self.edge(node, self.variables.get(variable));
        } else if matches!(self.function.def(pointer), ValueDef::Param(_)) {
            self.edge(node, Node::of(pointer));
        }
        self.variables.set(variable, node);
    }

    fn instruction(&mut self, inst: Inst, op: Op, flow: Node) {
        let (args, results) = (self.function.args(inst), self.function.results(inst));
        match op {
            Op::Call(callee) => return self.call(inst, callee, flow),
            Op::Var | Op::Store => {
                let (pointer, value) =
                    if op == Op::Var { (results[0], args.first()) } else { (args[0], args.get(1)) };
                if let Some(variable) = self.variable(pointer) {
                    let node = self.node(
                        Origin::Assignment(inst),
                        &[flow, value.map_or(flow, |&it| Node::of(it))],
                    );
                    self.assign(pointer, variable, node);
                }
                return;
            }
            _ => {}
        }
        let is_pure = op.effects().is_pure();
        let is_collective = !is_pure && Scope::of(op) == Some(self.scope);
        if is_collective {
            self.collective(inst, op, flow);
        }
        let source = match op {
            _ if is_pure => Node::UNIFORM,
            Op::Load => self.contents(args[0]),
            _ => self.source(op, args),
        };
        for result in results.iter().copied().map(Node::of) {
            self.edge(result, flow);
            if source != Node::UNIFORM {
                self.edge(result, source);
            }
            if !(is_collective && op == Op::WorkgroupUniformLoad) {
                args.iter().for_each(|&arg| self.edge(result, Node::of(arg)));
            }
        }
    }

    /// Whether the result of an impure operation may vary even where its operands do not.
    fn source(&self, op: Op, args: &[Value]) -> Node {
        let may_vary = match op {
            Op::Subgroup(Scan::Reduce, _)
            | Op::SubgroupBallot
            | Op::SubgroupGather(Gather::First | Gather::Broadcast) => {
                self.scope != Scope::Subgroup
            }
            Op::TextureSample(_) => Scope::of(op).is_some(),
            Op::TextureLoad => match self.program.module.types[self.function.ty(args[0])] {
                TypeData::Texture(texture) => {
                    matches!(
                        texture.class,
                        TextureClass::Storage(_, Access::ReadWrite) | TextureClass::Atomic(_)
                    )
                }
                _ => false,
            },
            Op::WorkgroupUniformLoad => false,
            _ => true,
        };
        if may_vary { Node::VARYING } else { Node::UNIFORM }
    }

    fn collective(&mut self, inst: Inst, op: Op, flow: Node) {
        let filters = self.facts.filters.get(&inst).copied().unwrap_or_default();
        let level = match op {
            _ if self.scope == Scope::Subgroup => filters.subgroup,
            Op::Barrier(_) | Op::WorkgroupUniformLoad => None,
            _ => filters.derivative,
        };
        let severity = match level {
            Some(FilterLevel::Off) => return,
            Some(FilterLevel::Info) => Severity::Note,
            Some(FilterLevel::Error) => Severity::Error,
            None if self.program.strict => Severity::Error,
            Some(FilterLevel::Warning) | None => Severity::Warning,
        };
        let need = Need { severity, builtin: self.function.inst_span(inst), is_of_argument: false };
        self.built.demands.push(Demand { node: flow, inst, need, input: Input::ControlFlow });
        let index = match op {
            Op::WorkgroupUniformLoad => 0,
            Op::SubgroupGather(Gather::Down | Gather::Up | Gather::Xor) => 1,
            _ => return,
        };
        let (node, need) =
            (Node::of(self.function.args(inst)[index]), Need { is_of_argument: true, ..need });
        self.built.demands.push(Demand { node, inst, need, input: Input::Argument(index) });
    }

    fn call(&mut self, inst: Inst, callee: Func, flow: Node) {
        let (args, summary) = (self.function.args(inst), &self.summaries[callee]);
        for &(input, need) in &summary.needs {
            let node = self.input(inst, input, flow);
            self.built.demands.push(Demand { node, inst, need, input });
        }
        if let Some(result) = self.function.first_result(inst) {
            self.depend(Node::of(result), &summary.result, inst, flow);
        }
        // All are worked out from what the variables held before the call.
        let mut changes = Vec::new();
        for (index, dependence) in &summary.contents {
            let node = self.node(Origin::Assignment(inst), &[]);
            self.depend(node, dependence, inst, flow);
            changes.push((args[*index], node));
        }
        for (pointer, node) in changes {
            self.assign(pointer, root(self.function, pointer), node);
        }
    }

    fn depend(&mut self, node: Node, dependence: &Dependence, call: Inst, flow: Node) {
        self.edge(node, if dependence.may_vary { Node::VARYING } else { flow });
        for &input in &dependence.inputs {
            let target = self.input(call, input, flow);
            self.edge(node, target);
        }
    }

    fn input(&mut self, call: Inst, input: Input, flow: Node) -> Node {
        let args = self.function.args(call);
        match input {
            Input::ControlFlow => flow,
            Input::Argument(index) => self.node(Origin::Join, &[flow, Node::of(args[index])]),
            Input::Contents(index) => {
                self.node(Origin::Join, &[flow, Node::of(args[index]), self.contents(args[index])])
            }
        }
    }
}
