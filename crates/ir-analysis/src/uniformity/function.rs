//! The nodes of one function, and the summary that its callers use.

use std::ops::Range;

use ir_core::{
    Access, Builtin, Effects, EntitySet, Event, Func, Function, Gather, Inst, Io, Module, Op,
    SecondaryMap, Space, Stage, TextureClass, TypeData, Value, ValueDef, Walk,
};

use super::control::{Construct, Merge};
use super::graph::Node;
use super::{Need, Site, Uniformity};
use crate::aliasing::root_of;

/// What a node of a callee depends on, as a caller sees it.
#[derive(Clone, Default)]
struct Sources {
    node: Node,
    is_varying: bool,
    on_control_flow: bool,
    params: Vec<usize>,
    /// The function pointer parameters on whose contents it depends.
    pointees: Vec<usize>,
}

#[derive(Clone, Default)]
pub(super) struct Summary {
    /// For each kind of need, one operation that has it, and what must be uniform.
    needs: [Option<(Site, Sources)>; 3],
    result: Sources,
    /// What each function pointer parameter holds on return.
    contents: Vec<(usize, Sources)>,
}

pub(super) struct Analysis<'a> {
    pub found: &'a mut Uniformity,
    pub module: &'a Module,
    func: Func,
    pub function: &'a Function,
    pub values: SecondaryMap<Value, Node>,
    /// What each variable of function memory holds at the cursor.
    pub contents: SecondaryMap<Value, Node>,
    pub unordered: EntitySet<Value>,
    /// The variables that may be written, in program order, and each construct's part of them.
    pub written: Vec<Value>,
    pub written_within: SecondaryMap<Inst, Range<usize>>,
    pub control: Node,
    pub is_live: bool,
    pub open: Vec<Construct>,
    needs: [Vec<(Site, Node)>; 3],
    pub result: Node,
    /// What each function pointer parameter holds on entry, and on return.
    on_entry: SecondaryMap<Value, Option<Node>>,
    pub on_return: Merge,
}

pub(super) fn analyze(found: &mut Uniformity, module: &Module, func: Func) -> Summary {
    let function = &module.funcs[func];
    let (start, result) = (found.graph.add([]), found.graph.add([]));
    let mut analysis = Analysis {
        found,
        module,
        func,
        function,
        values: SecondaryMap::new(),
        contents: SecondaryMap::new(),
        unordered: EntitySet::new(),
        written: Vec::new(),
        written_within: SecondaryMap::new(),
        control: start,
        is_live: true,
        open: Vec::new(),
        needs: Default::default(),
        result,
        on_entry: SecondaryMap::new(),
        on_return: Merge::new(),
    };
    analysis.survey();
    analysis.define_params();
    analysis.walk();
    analysis.summarize(start)
}

impl Analysis<'_> {
    /// The variable of function memory that an operand points into, if it does.
    fn variable(&self, operand: Value) -> Option<Value> {
        let pointer = self.module.types.as_pointer(self.function.ty(operand))?;
        (pointer.space == Space::Function).then(|| root_of(self.function, operand))
    }

    fn survey(&mut self) {
        let function = self.function;
        for event in function.walk(function.body()) {
            match event {
                Event::Inst(inst) => match function.op(inst) {
                    Op::Store | Op::Call(_) => {
                        for &arg in function.args(inst) {
                            self.written.extend(self.variable(arg));
                        }
                    }
                    op if op.has_regions() => self.written_within[inst].start = self.written.len(),
                    _ => {}
                },
                Event::Done(inst) => self.written_within[inst].end = self.written.len(),
                _ => {}
            }
        }
    }

    fn define_params(&mut self) {
        for &param in self.function.params() {
            let node = self.found.graph.add(self.is_varying_input(param).then_some(Node::VARYING));
            self.values[param] = node;
            if self.variable(param).is_some() {
                self.contents[param] = self.found.graph.add([]);
                self.on_entry[param] = Some(self.contents[param]);
                self.on_return.push((param, self.found.graph.add([])));
            }
        }
    }

    fn is_varying_input(&self, param: Value) -> bool {
        let Some(entry) = &self.function.entry else { return false };
        let varies = |io| match io {
            Some(Io::Builtin(Builtin::SubgroupSize)) => entry.stage != Stage::Compute,
            Some(Io::Builtin(
                Builtin::WorkgroupId | Builtin::NumWorkgroups | Builtin::NumSubgroups,
            )) => false,
            _ => true,
        };
        match self.module.types.as_struct(self.function.ty(param)) {
            Some(inputs) => inputs.members.iter().any(|member| varies(member.io)),
            None => varies(self.function.param(param).io),
        }
    }

    fn walk(&mut self) {
        let function = self.function;
        let mut walk = Walk::new(function.body());
        while let Some(event) = walk.next(function) {
            match event {
                Event::Inst(inst) if !self.is_live => walk.skip_regions(function, inst),
                Event::Inst(inst) if function.op(inst).has_regions() => self.begin(inst),
                Event::Inst(inst) if function.op(inst).is_terminator() => self.jump(inst),
                Event::Inst(inst) => self.operation(inst),
                Event::Enter(region) => self.enter(region),
                Event::Leave(_) => {
                    if let Some(construct) = self.open.last() {
                        self.found.graph.link(construct.ends, self.control);
                    }
                }
                Event::Done(_) => self.finish(),
            }
        }
    }

    /// A node for something made of these operands at the cursor.
    pub fn node_of(&mut self, operands: &[Value]) -> Node {
        let nodes = operands.iter().map(|&operand| self.values[operand]);
        self.found.graph.add(nodes.filter(|&node| node != Node::UNIFORM).chain([self.control]))
    }

    fn operation(&mut self, inst: Inst) {
        let (op, args) = (self.function.op(inst), self.function.args(inst));
        let node = self.node_of(args);
        self.function.results(inst).iter().for_each(|&result| self.values[result] = node);
        if let Some(need) = Need::of(op) {
            self.require(need, inst);
        }
        let source = match op {
            Op::Call(callee) => return self.call(inst, callee),
            Op::Var => return self.write(self.function.results(inst)[0], node),
            Op::Store => {
                let Some(variable) = self.variable(args[0]) else { return };
                if variable != args[0] {
                    self.found.graph.link(node, self.contents[variable]);
                }
                return self.write(variable, node);
            }
            Op::Load => self.behind(args[0]),
            Op::TextureLoad => match self.module.types[self.function.ty(args[0])] {
                TypeData::Texture(texture) => match texture.class {
                    TextureClass::Storage(_, Access::ReadWrite) | TextureClass::Atomic(_) => {
                        Node::VARYING
                    }
                    _ => return,
                },
                _ => return,
            },
            Op::WorkgroupUniformLoad => return,
            Op::TextureSample(_) if Need::of(op).is_none() => return,
            _ if op.effects().intersects(Effects::READS | Effects::CONVERGENT) => Node::VARYING,
            _ => return,
        };
        self.found.graph.link(node, source);
    }

    fn require(&mut self, need: Need, inst: Inst) {
        let (function, args) = (self.function, self.function.args(inst));
        let node = match function.op(inst) {
            Op::WorkgroupUniformLoad => self.node_of(args),
            Op::SubgroupGather(Gather::Down | Gather::Up | Gather::Xor) => self.node_of(&args[1..]),
            _ => self.control,
        };
        self.needs[need as usize].push(((self.func, inst), node));
    }

    /// The node for what a pointer points to.
    fn behind(&mut self, pointer: Value) -> Node {
        let Some(to) = self.module.types.as_pointer(self.function.ty(pointer)) else {
            return Node::UNIFORM;
        };
        let root = root_of(self.function, pointer);
        match (to.space, self.function.def(root)) {
            (Space::Function, _) => self.contents[root],
            (Space::Private, ValueDef::Global(global)) => {
                let Uniformity { privates, graph, .. } = &mut *self.found;
                *privates[global].get_or_insert_with(|| graph.add([Node::VARYING]))
            }
            _ if to.access == Access::Read => Node::UNIFORM,
            _ => Node::VARYING,
        }
    }

    fn write(&mut self, variable: Value, node: Node) {
        if self.unordered.contains(variable) {
            self.found.graph.link(self.contents[variable], node);
        } else {
            self.contents[variable] = node;
        }
    }

    fn call(&mut self, inst: Inst, callee: Func) {
        let (args, summary) = (self.function.args(inst), self.found.summaries[callee].clone());
        for (index, need) in summary.needs.iter().enumerate() {
            if let Some((site, sources)) = need {
                let node = self.at_call(sources, args);
                self.needs[index].push((*site, node));
            }
        }
        if let Some(result) = self.function.first_result(inst) {
            self.values[result] = self.at_call(&summary.result, args);
            self.found.graph.link(self.values[result], self.control);
        }
        let left =
            summary.contents.iter().map(|(at, sources)| (args[*at], self.at_call(sources, args)));
        for (pointer, node) in left.collect::<Vec<_>>() {
            let variable = root_of(self.function, pointer);
            self.found.graph.link(node, self.control);
            if variable != pointer {
                self.found.graph.link(node, self.contents[variable]);
                self.found.graph.link(node, self.values[pointer]);
            }
            self.write(variable, node);
        }
    }

    /// The node in a caller for a callee's node.
    fn at_call(&mut self, sources: &Sources, args: &[Value]) -> Node {
        let node = self.found.graph.add(sources.is_varying.then_some(Node::VARYING));
        self.found.graph.set_origin(node, sources.node);
        // An argument is only as uniform as the control flow that it is evaluated in.
        if sources.on_control_flow || !sources.params.is_empty() || !sources.pointees.is_empty() {
            self.found.graph.link(node, self.control);
        }
        for &index in sources.params.iter().chain(&sources.pointees) {
            self.found.graph.link(node, self.values[args[index]]);
        }
        for &index in &sources.pointees {
            self.found.graph.link(node, self.contents[root_of(self.function, args[index])]);
        }
        node
    }

    fn summarize(mut self, start: Node) -> Summary {
        let mut summary = Summary::default();
        for need in Need::ALL {
            let sites = std::mem::take(&mut self.needs[need as usize]);
            let Some(&(first, _)) = sites.first() else { continue };
            let Uniformity { graph, violations, barriers, .. } = &mut *self.found;
            graph.begin_search();
            let violation = sites.iter().find(|&&(_, node)| {
                graph.visit(node);
                graph.is_reached(Node::VARYING)
            });
            violations[need as usize] = violations[need as usize].or(violation.map(|it| it.0));
            let all = graph.add(sites.iter().map(|&(_, node)| node));
            if need == Need::Barrier {
                barriers.push(all);
            }
            summary.needs[need as usize] = Some((first, self.sources(all, start)));
        }
        summary.result = self.sources(self.result, start);
        let params = self.function.params();
        for (param, node) in std::mem::take(&mut self.on_return) {
            let index = params.iter().position(|&other| other == param);
            summary.contents.extend(index.map(|index| (index, self.sources(node, start))));
        }
        summary
    }

    fn sources(&mut self, node: Node, start: Node) -> Sources {
        let (graph, params) = (&mut self.found.graph, self.function.params());
        graph.begin_search();
        graph.visit(node);
        Sources {
            node,
            is_varying: graph.is_reached(Node::VARYING),
            on_control_flow: graph.is_reached(start),
            params: (0..params.len())
                .filter(|&i| graph.is_reached(self.values[params[i]]))
                .collect(),
            pointees: (0..params.len())
                .filter(|&i| self.on_entry[params[i]].is_some_and(|it| graph.is_reached(it)))
                .collect(),
        }
    }
}
