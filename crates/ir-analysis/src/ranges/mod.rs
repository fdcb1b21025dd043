//! The numbers between which each integer lies, at each instruction of a function.
//!
//! One walk in program order works a [`Range`] out for each result, and narrows the operands of a
//! comparison wherever a branch has decided it. A loop's parameter is first assumed never to fall
//! below its first value, then never to rise above it; the walk is repeated until the values that
//! come round bear out every assumption. Memory and other functions are not followed.
//!
//! ```
//! use ir_analysis::ranges::{self, Range};
//! use ir_core::Op;
//!
//! let module = ir_text::parse(
//!     "func @lane(%n: u32) -> u32 {
//!        %low: u32 = and %n, 3u
//!        return %low
//!      }",
//! )?;
//! let function = &module.funcs[module.find_func("lane").unwrap()];
//! let returned = ranges::collect(&module, function, |inst, known| {
//!     (function.op(inst) == Op::Return).then(|| known.range(function.args(inst)[0]))?
//! });
//! assert_eq!(returned, [Range { low: 0, high: 3 }]);
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```

mod operations;
mod range;

use ir_core::{Dimension, Event, Function, Inst, Module, Op, Region, SecondaryMap, Value};
pub use range::Range;
use rustc_hash::FxHashSet;

use crate::operands::constant_lanes;

/// After this many walks nothing is assumed of any loop, so that the next is the last.
const MAX_HOPEFUL_WALKS: usize = 4;

/// How many `and`, `or` and `not` instructions are followed from a condition.
const MAX_CONDITION_DEPTH: u32 = 4;

/// What `ask` gives for each instruction, in program order, from what is known just before it.
pub fn collect<T>(
    module: &Module,
    function: &Function,
    ask: impl Fn(Inst, &Known<'_>) -> Option<T>,
) -> Vec<T> {
    collect_for(module, function, function.entry.as_ref().map(|it| it.workgroup_size), ask)
}

/// The same for this size of the workgroup, which bounds an invocation's indices, or for any.
pub fn collect_for<T>(
    module: &Module,
    function: &Function,
    workgroup_size: Option<[Dimension; 3]>,
    ask: impl Fn(Inst, &Known<'_>) -> Option<T>,
) -> Vec<T> {
    let mut trends = SecondaryMap::new();
    for walk in 1.. {
        if walk > MAX_HOPEFUL_WALKS {
            trends = SecondaryMap::with_default(Trend::Any);
        }
        let mut known = Known { workgroup_size, ..Known::new(module, function, trends) };
        let mut answers = Vec::new();
        for event in function.walk(function.body()) {
            if let Event::Inst(inst) = event {
                answers.extend(ask(inst, &known));
            }
            known.step(event);
        }
        if known.is_consistent {
            return answers;
        }
        trends = known.trends;
    }
    Vec::new()
}

/// What is assumed of a loop's parameter, beside its first value.
#[derive(Clone, Copy, Default, PartialEq)]
enum Trend {
    #[default]
    Rises,
    Falls,
    Any,
}

/// A fact that holds only until a region ends, with what is needed to take it back.
enum Narrowing {
    Range(Value, Option<Range>),
    Below(Value, Value),
}

/// What is known at one place in a function.
pub struct Known<'a> {
    module: &'a Module,
    function: &'a Function,
    workgroup_size: Option<[Dimension; 3]>,
    ranges: SecondaryMap<Value, Option<Range>>,
    /// Pairs of which the first is less than the second.
    below: FxHashSet<(Value, Value)>,
    narrowings: Vec<Narrowing>,
    /// How many narrowings there were as each open region began.
    marks: Vec<usize>,
    /// The loops around this place.
    loops: Vec<Inst>,
    trends: SecondaryMap<Value, Trend>,
    /// What the walk assumed of each loop's parameter.
    assumed: SecondaryMap<Value, Option<Range>>,
    is_consistent: bool,
}

impl<'a> Known<'a> {
    fn new(module: &'a Module, function: &'a Function, trends: SecondaryMap<Value, Trend>) -> Self {
        Self {
            module,
            function,
            workgroup_size: None,
            ranges: SecondaryMap::with_capacity(function.values().len()),
            below: FxHashSet::default(),
            narrowings: Vec::new(),
            marks: Vec::new(),
            loops: Vec::new(),
            trends,
            assumed: SecondaryMap::new(),
            is_consistent: true,
        }
    }

    /// A range that holds every lane of an integer scalar or vector; none for other types.
    pub fn range(&self, value: Value) -> Option<Range> {
        let value = self.function.resolve(value);
        let whole = Range::of_type(self.function.ty(value))?;
        if let Some((scalar, lanes)) = constant_lanes(self.module, self.function, value) {
            return lanes.map(|bits| Range::exactly(scalar.int_value(bits))).reduce(Range::hull);
        }
        Some(self.ranges[value].unwrap_or(whole))
    }

    /// Whether no lane of `a` is above that of `b`, an integer of the same type.
    pub fn is_at_most(&self, a: Value, b: Value) -> bool {
        let by_range = self.range(a).zip(self.range(b)).is_some_and(|(a, b)| a.high <= b.low);
        by_range || self.successor(b).is_some_and(|count| self.is_index_below(a, count))
    }

    /// The `n` of a value that is `n - 1`.
    fn successor(&self, value: Value) -> Option<Value> {
        let &[count, one] = self.operands_of(value, Op::Sub)? else { return None };
        (self.range(one)? == Range::exactly(1)).then_some(count)
    }

    fn is_index_below(&self, index: Value, count: Value) -> bool {
        let is_unsigned = self.function.ty(index).shape().is_some_and(|(it, _)| it.is_unsigned());
        let is_remainder = self.operands_of(index, Op::Rem).is_some_and(|args| args[1] == count);
        is_unsigned && is_remainder || self.below.contains(&(index, count))
    }

    fn operands_of(&self, value: Value, op: Op) -> Option<&'a [Value]> {
        let inst = self.function.def_inst(value).filter(|&inst| self.function.op(inst) == op)?;
        Some(self.function.args(inst))
    }

    fn step(&mut self, event: Event) {
        match event {
            Event::Enter(region) => {
                self.marks.push(self.narrowings.len());
                self.enter(region);
            }
            Event::Leave(_) => {
                let mark = self.marks.pop().unwrap_or(0);
                for narrowing in self.narrowings.drain(mark..).rev() {
                    match narrowing {
                        Narrowing::Range(value, old) => self.ranges[value] = old,
                        Narrowing::Below(a, b) => _ = self.below.remove(&(a, b)),
                    }
                }
            }
            Event::Inst(inst) => self.run(inst),
            Event::Done(inst) => self.finish(inst),
        }
    }

    fn enter(&mut self, region: Region) {
        let function = self.function;
        let Some(owner) = function.owner(region) else {
            return function
                .params()
                .iter()
                .for_each(|&it| self.ranges[it] = self.of_input(it, &[]));
        };
        let (args, params) = (function.args(owner), function.region_params(region));
        match (function.op(owner), function.region_index(region)) {
            (Op::If, arm) => self.assume(args[0], arm == 0, MAX_CONDITION_DEPTH),
            (Op::For(_), _) => {
                self.order(args[0], params[0], false);
                self.order(params[0], args[1], true);
            }
            (Op::Loop, 0) => {
                self.loops.push(owner);
                for (&param, &first) in params.iter().zip(args) {
                    let ranges = self.range(first).zip(self.range(param));
                    self.assumed[param] = ranges.map(|(first, whole)| match self.trends[param] {
                        Trend::Rises => Range { low: first.low, ..whole },
                        Trend::Falls => Range { high: first.high, ..whole },
                        Trend::Any => whole,
                    });
                    self.ranges[param] = self.assumed[param];
                }
            }
            _ => {}
        }
    }

    fn run(&mut self, inst: Inst) {
        let function = self.function;
        let (op, args) = (function.op(inst), function.args(inst));
        match op {
            Op::Yield | Op::BreakIf => {
                let Some(owner) = function.parent(inst).and_then(|it| function.owner(it)) else {
                    return;
                };
                match (function.op(owner), op) {
                    (Op::If, _) => self.flow_into(function.results(owner), args),
                    (Op::Loop, Op::Yield) => self.come_round(owner, args),
                    (Op::Loop, _) => {
                        self.assume(args[0], false, MAX_CONDITION_DEPTH);
                        self.come_round(owner, &args[1..]);
                    }
                    _ => {}
                }
            }
            Op::Continue => {
                if let Some(&repeat) = self.loops.last() {
                    self.flow_into(function.region_params(function.regions(repeat)[1]), args);
                }
            }
            _ => {
                if let &[result] = function.results(inst)
                    && let Some(whole) = Range::of_type(function.ty(result))
                {
                    // Beyond its type a result wraps, and may be anything.
                    self.ranges[result] = self.of_result(inst).filter(|&it| whole.contains(it));
                }
            }
        }
    }

    fn finish(&mut self, inst: Inst) {
        let function = self.function;
        let goes_on = |&arm: &Region| {
            function.terminator(arm).is_some_and(|end| function.op(end) == Op::Yield)
        };
        match (function.op(inst), function.regions(inst)) {
            (Op::Loop, _) => _ = self.loops.pop(),
            (Op::If, [if_true, if_false]) if goes_on(if_true) != goes_on(if_false) => {
                self.assume(function.args(inst)[0], goes_on(if_true), MAX_CONDITION_DEPTH);
            }
            _ => {}
        }
    }

    /// Widens the values of a join by what one edge hands it.
    fn flow_into(&mut self, joins: &[Value], handed: &[Value]) {
        for (&join, &value) in joins.iter().zip(handed) {
            let range = self.range(value);
            self.ranges[join] = range.map(|new| self.ranges[join].map_or(new, |old| old.hull(new)));
        }
    }

    fn come_round(&mut self, repeat: Inst, next: &[Value]) {
        let params = self.function.region_params(self.function.regions(repeat)[0]);
        for (&param, &next) in params.iter().zip(next) {
            if self.assumed[param].zip(self.range(next)).is_some_and(|(it, new)| !it.contains(new))
            {
                self.is_consistent = false;
                let rises = self.trends[param] == Trend::Rises;
                self.trends[param] = if rises { Trend::Falls } else { Trend::Any };
            }
        }
    }

    /// Narrows by a condition's outcome, until the current region ends.
    fn assume(&mut self, condition: Value, holds: bool, depth: u32) {
        let Some(inst) = self.function.def_inst(condition).filter(|_| depth > 0) else { return };
        match (self.function.op(inst), self.function.args(inst), holds) {
            (Op::Not, &[a], _) => self.assume(a, !holds, depth - 1),
            (Op::And, &[a, b], true) | (Op::Or, &[a, b], false) => {
                self.assume(a, holds, depth - 1);
                self.assume(b, holds, depth - 1);
            }
            (Op::Lt, &[a, b], true) | (Op::Ge, &[a, b], false) => self.order(a, b, true),
            (Op::Gt, &[a, b], true) | (Op::Le, &[a, b], false) => self.order(b, a, true),
            (Op::Le, &[a, b], true) | (Op::Gt, &[a, b], false) => self.order(a, b, false),
            (Op::Ge, &[a, b], true) | (Op::Lt, &[a, b], false) => self.order(b, a, false),
            (Op::Eq, &[a, b], true) | (Op::Ne, &[a, b], false) => {
                self.order(a, b, false);
                self.order(b, a, false);
            }
            _ => {}
        }
    }

    /// Notes that `a < b`, or without `is_strict` that `a <= b`.
    fn order(&mut self, a: Value, b: Value, is_strict: bool) {
        let Some((lesser, greater)) = self.range(a).zip(self.range(b)) else { return };
        let gap = i128::from(is_strict);
        self.narrow(a, Range { high: lesser.high.min(greater.high - gap), ..lesser });
        self.narrow(b, Range { low: greater.low.max(lesser.low + gap), ..greater });
        if is_strict && self.below.insert((a, b)) {
            self.narrowings.push(Narrowing::Below(a, b));
        }
    }

    fn narrow(&mut self, value: Value, range: Range) {
        // An empty range means code that never runs, where the old one does as well.
        if range.low <= range.high {
            let old = self.ranges[value].replace(range);
            self.narrowings.push(Narrowing::Range(value, old));
        }
    }
}
