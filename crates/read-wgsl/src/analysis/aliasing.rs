//! No call may reach one variable by two ways, if it writes through either.

use ir_core::{Func, Function, Global, Inst, Op, SecondaryMap, Value, ValueDef};
use rustc_hash::FxHashMap;

use super::{Program, root};
use crate::fault::{Report, invalid};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    #[default]
    None,
    Read,
    Write,
}

impl Use {
    fn conflicts_with(self, other: Self) -> bool {
        self.min(other) != Self::None && self.max(other) == Self::Write
    }
}

/// What a function does, itself or through the pointers that it passes on.
#[derive(Clone, Default)]
struct Uses {
    params: FxHashMap<Value, Use>,
    globals: FxHashMap<Global, Use>,
}

struct Analysis<'a> {
    program: &'a Program<'a>,
    uses: SecondaryMap<Func, Uses>,
    /// The first function that uses each global by name. None before it can reach one that does.
    first_user: SecondaryMap<Global, Option<Func>>,
    /// What a function and all that it calls do to a global, as far as that has been asked.
    reached: FxHashMap<(Func, Global), Use>,
}

pub fn check(program: &Program<'_>, report: &mut Report) {
    let module = program.module;
    let takes_pointer = |it: &Function| {
        it.params().iter().any(|&param| module.types.as_pointer(it.ty(param)).is_some())
    };
    if !module.funcs.values().any(takes_pointer) {
        return;
    }
    let (uses, first_user, reached) = Default::default();
    let mut analysis = Analysis { program, uses, first_user, reached };
    for (func, function) in module.funcs.iter() {
        for inst in function.all_insts() {
            let direct = match function.op(inst) {
                Op::Load | Op::AtomicLoad | Op::WorkgroupUniformLoad => Use::Read,
                Op::Store | Op::AtomicStore | Op::Atomic(_) | Op::AtomicCompareExchange => {
                    Use::Write
                }
                Op::Call(callee) => {
                    analysis.call(func, inst, callee, report);
                    continue;
                }
                _ => continue,
            };
            analysis.record(func, root(function, function.args(inst)[0]), direct);
        }
    }
}

impl Analysis<'_> {
    fn record(&mut self, func: Func, root: Value, new: Use) {
        let known = match self.program.module.funcs[func].def(root) {
            ValueDef::Param(_) => self.uses[func].params.entry(root).or_default(),
            ValueDef::Global(global) => {
                self.first_user[global].get_or_insert(func);
                self.uses[func].globals.entry(global).or_default()
            }
            _ => return,
        };
        *known = new.max(*known);
    }

    fn call(&mut self, func: Func, inst: Inst, callee: Func, report: &mut Report) {
        let funcs = &self.program.module.funcs;
        let (function, name) = (&funcs[func], funcs[callee].label());
        let mut passed = FxHashMap::<Value, (Use, usize)>::default();
        for (number, (&arg, param)) in
            (1..).zip(function.args(inst).iter().zip(funcs[callee].params()))
        {
            let Some(&through) = self.uses[callee].params.get(param) else { continue };
            let variable = root(function, arg);
            self.record(func, variable, through);
            let earlier = passed
                .insert(variable, (through, number))
                .filter(|it| it.0.conflicts_with(through));
            let message = match (earlier, function.def(variable)) {
                (Some((_, other)), _) => {
                    format!("arguments {other} and {number} of `{name}` point into one variable")
                }
                (_, ValueDef::Global(global))
                    if self.reach(callee, global).conflicts_with(through) =>
                {
                    let global = self.program.global_name(global);
                    format!(
                        "argument {number} of `{name}` points into `{global}`, which `{name}` also uses by name"
                    )
                }
                _ => continue,
            };
            let help =
                "two ways to one variable are an alias, which WGSL allows only if neither writes";
            return report.add(invalid(function.inst_span(inst), message).help(help));
        }
    }

    fn reach(&mut self, start: Func, global: Global) -> Use {
        let Some(first) = self.first_user[global].filter(|&first| first <= start) else {
            return Use::None;
        };
        let mut waiting = vec![(start, false)];
        while let Some((func, is_ready)) = waiting.pop() {
            let callees =
                self.program.calls(func).map(|(_, callee)| callee).filter(|&it| it >= first);
            if is_ready {
                let own = self.uses[func].globals.get(&global).copied().unwrap_or_default();
                let all = callees.fold(own, |all, callee| all.max(self.reached[&(callee, global)]));
                self.reached.insert((func, global), all);
            } else if !self.reached.contains_key(&(func, global)) {
                waiting.push((func, true));
                waiting.extend(callees.map(|callee| (callee, false)));
            }
        }
        self.reached[&(start, global)]
    }
}
