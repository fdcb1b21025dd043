//! Where a kernel is cut into dispatches, and which values cross the cuts.

use std::collections::BTreeSet;

use ir_analysis::stencil::{AlwaysSet, Distance, FieldId, Interval, Kernel, References, Stages};
use ir_core::{
    Axis, Capabilities, Diagnostic, Func, Function, Inst, Module, Op, Order, SecondaryMap, Value,
    ValueDef,
};
use rustc_hash::FxHashSet;

use super::fusion::{distribute, group_on_level, is_within_point, references};
use super::tiling::{Tiler, Tiling};
use super::{Count, unsupported};

/// What one entry point does.
pub(super) enum Work {
    /// Zeroes a temporary.
    Clear(FieldId),
    /// Code outside all computations, in one invocation.
    Serial(Vec<Inst>),
    /// A `for.parallel` outside all computations, with its turns shared out.
    Turns(Inst),
    /// Runs of stages, each of one interval and on all its levels, an invocation to a point.
    Points(Vec<Stages>),
    /// The same, an invocation to a column.
    Sweep(Vec<Stages>),
    /// Stages of one interval, a workgroup to a tile of one level.
    Tiles(Tiling),
    /// Sets the count of the levels that are done to zero.
    Start,
    /// Stages on the level that this count, or else the host, names.
    Level(Stages),
    /// Raises the count by one.
    Advance,
}

impl Work {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Clear(_) => "clear",
            Self::Serial(_) => "serial",
            Self::Turns(_) => "loop",
            Self::Points(_) => "stage",
            Self::Sweep(_) => "sweep",
            Self::Tiles(_) => "tile",
            Self::Start => "start",
            Self::Level(_) => "level",
            Self::Advance => "advance",
        }
    }
}

pub(super) struct Job {
    pub work: Work,
    /// The instructions outside all stages that it runs, in order: its own, and the pure ones that
    /// it needs, which are worked out anew.
    pub preamble: Vec<Inst>,
    /// The kernel's parameters that it needs, and the results that earlier launches must leave it.
    pub inputs: BTreeSet<Value>,
}

pub(super) struct Schedule {
    pub steps: Vec<(Count, Vec<Job>)>,
}

impl Schedule {
    pub fn launches(&self) -> impl Iterator<Item = &Job> {
        self.steps.iter().flat_map(|step| &step.1)
    }
}

pub(super) fn schedule(
    module: &Module,
    func: Func,
    kernel: &Kernel,
    can: &Capabilities,
    always_set: &FxHashSet<AlwaysSet>,
) -> Result<Schedule, Diagnostic> {
    let function = &module.funcs[func];
    let unset = kernel.unset_temporaries().into_iter().filter(|&field| {
        let temporary = kernel.fields[field].value;
        !always_set.contains(&AlwaysSet { kernel: function.label().into(), temporary })
    });
    let unset: BTreeSet<FieldId> = unset.collect();
    let steps = vec![(Count::ONE, unset.iter().copied().map(Work::Clear).collect())];
    let tiler = can.has_plain_pointers.then(|| Tiler::new(function, kernel, &unset));
    let (latest, is_flat) = Default::default();
    let mut cutter = Cutter { module, function, kernel, can, tiler, steps, latest, is_flat };
    let (mut intervals, mut returns) = (kernel.intervals.values().peekable(), None);
    let shares_loops = can.has_plain_pointers && can_cut_anywhere(function);
    for inst in function.insts(function.body()) {
        match function.op(inst) {
            Op::Computation(_) if returns.is_some() => {
                let error = unsupported("a GPU cannot `return` before a later computation".into());
                return Err(error
                    .at(returns.unwrap_or_default())
                    .with_help("put the condition inside the stages"));
            }
            Op::Computation(_) => {
                while let Some(interval) = intervals.next_if(|next| next.computation == inst) {
                    cutter.add_interval(interval);
                }
            }
            Op::Return if !function.args(inst).is_empty() => {
                return Err(unsupported("a kernel on a GPU has no result".into())
                    .with_help("store it through a pointer"));
            }
            op if op.effects().is_pure() || op.is_terminator() || op == Op::Temporary => {}
            Op::For(mode) if shares_loops && mode.parallel && function.results(inst).is_empty() => {
                cutter.add_once(Work::Turns(inst));
            }
            _ => {
                let early = within(function, inst).find(|&inner| function.op(inner) == Op::Return);
                returns = returns.or(early.map(|early| function.inst_span(early)));
                match cutter.last() {
                    Some(Work::Serial(insts)) => insts.push(inst),
                    _ => cutter.add_once(Work::Serial(vec![inst])),
                }
            }
        }
    }
    let mut order = SecondaryMap::<Inst, usize>::new();
    function.all_insts().enumerate().for_each(|(place, inst)| order[inst] = place);
    let launches = |works: Vec<Work>| {
        works.into_iter().map(|work| launch(function, kernel, &order, work)).collect()
    };
    let steps = cutter.steps.into_iter().filter(|step| !step.1.is_empty());
    Ok(Schedule { steps: steps.map(|(repeat, works)| (repeat, launches(works))).collect() })
}

/// Whether no variable or early `return` ties the code outside computations to one invocation.
fn can_cut_anywhere(function: &Function) -> bool {
    function.insts(function.body()).all(|inst| {
        function.op(inst) != Op::Var
            && within(function, inst).skip(1).all(|inner| function.op(inner) != Op::Return)
    })
}

/// Gathers the steps.
struct Cutter<'a> {
    module: &'a Module,
    function: &'a Function,
    kernel: &'a Kernel,
    can: &'a Capabilities,
    tiler: Option<Tiler<'a>>,
    steps: Vec<(Count, Vec<Work>)>,
    /// What the stages of the last work access.
    latest: References,
    /// Whether all those stages are on one level each, so that a column costs them no parallelism.
    is_flat: bool,
}

impl Cutter<'_> {
    fn last(&mut self) -> Option<&mut Work> {
        self.steps.last_mut()?.1.last_mut()
    }

    fn add_once(&mut self, work: Work) {
        match self.steps.last_mut() {
            Some((Count::ONE, works)) => works.push(work),
            _ => self.steps.push((Count::ONE, vec![work])),
        }
    }

    fn add_interval(&mut self, interval: &Interval) {
        let levels = most_levels(self.module, self.function, interval);
        let is_cut = self.can.has_plain_pointers
            && interval.order != Order::Parallel
            && !self.keeps_to(interval.stages, Distance::is_within_column);
        let runs = match is_cut {
            true => distribute(self.kernel, interval.stages, interval.order),
            false => vec![interval.stages],
        };
        let mut kinds: Vec<(Stages, bool)> = Vec::new();
        for run in runs.into_iter().filter(|run| !run.is_empty()) {
            let is_parallel = interval.order == Order::Parallel
                || is_cut && self.keeps_to(run, Distance::is_within_level);
            match kinds.last_mut() {
                // A tile may span both.
                Some((last, true)) if is_parallel => last.end = run.end,
                _ => kinds.push((run, is_parallel)),
            }
        }
        for (run, is_parallel) in kinds {
            if !is_parallel && self.keeps_to(run, Distance::is_within_column) {
                self.add_part(run, true, false);
            } else if is_parallel || levels == Count::ONE {
                self.add_parallel(run, levels == Count::ONE);
            } else {
                self.add_levels(run, levels);
            }
        }
    }

    fn add_parallel(&mut self, mut stages: Stages, is_flat: bool) {
        while !stages.is_empty() {
            let tiling = self.tiler.as_ref().and_then(|tiler| tiler.longest(stages));
            let taken = tiling.as_ref().map_or(Stages::single(stages.start), |it| it.stages);
            match tiling {
                Some(tiling) => self.add_once(Work::Tiles(tiling)),
                None => self.add_part(taken, false, is_flat),
            }
            stages.start = taken.end;
        }
    }

    /// Whether all that passes between these stages goes no further than `reach` allows.
    fn keeps_to(&self, stages: Stages, reach: fn(Distance) -> bool) -> bool {
        let all = references(self.kernel, stages);
        all.distances_to(&all).all(reach)
    }

    /// Adds stages to the last work if they can join it, and else as a work of their own.
    fn add_part(&mut self, part: Stages, is_sweep: bool, is_flat: bool) {
        let (own, kernel) = (references(self.kernel, part), self.kernel);
        let joins = |reach: fn(Distance) -> bool| {
            self.can.has_plain_pointers && self.latest.distances_to(&own).all(reach)
        };
        let (by_point, by_column) = (joins(is_within_point), joins(Distance::is_within_column));
        let (by_column, were_flat) = (by_column && (is_sweep || is_flat), self.is_flat);
        match self.last() {
            Some(Work::Sweep(parts)) if by_column => parts.push(part),
            Some(Work::Points(parts)) if by_point && !is_sweep && !(by_column && were_flat) => {
                let interval = |stages: &Stages| kernel.stages[stages.start].interval;
                match parts.last_mut().filter(|last| interval(last) == interval(&part)) {
                    Some(last) => last.end = part.end,
                    None => parts.push(part),
                }
            }
            Some(Work::Points(parts)) if by_column && were_flat => {
                let parts = [std::mem::take(parts), vec![part]].concat();
                self.steps.last_mut().and_then(|step| step.1.pop());
                self.add_once(Work::Sweep(parts));
            }
            _ => {
                self.add_once(if is_sweep { Work::Sweep } else { Work::Points }(vec![part]));
                (self.latest, self.is_flat) = (References::default(), true);
            }
        }
        self.is_flat &= is_flat;
        self.latest.extend(own.iter().copied());
    }

    fn add_levels(&mut self, stages: Stages, levels: Count) {
        let groups = match self.can.has_plain_pointers {
            true => group_on_level(self.kernel, stages),
            false => stages.iter().map(Stages::single).collect(),
        };
        let mut works: Vec<Work> = groups.into_iter().map(Work::Level).collect();
        if !self.can.has_launch_parameters {
            self.add_once(Work::Start);
            works.push(Work::Advance);
        }
        self.steps.push((levels, works));
    }
}

/// How many levels an interval has at most.
pub(super) fn most_levels(module: &Module, function: &Function, interval: &Interval) -> Count {
    let bound = |index: usize| function.as_int(&module.consts, function.args(interval.inst)[index]);
    let span =
        bound(0).zip(bound(1)).and_then(|(low, high)| i16::try_from(high.checked_sub(low)?).ok());
    match (function.op(interval.inst), span) {
        (Op::Interval(low, high), Some(span)) if low == high => {
            Count { axis: None, plus: span.max(0).into() }
        }
        _ => Count::along(Axis::K, 0),
    }
}

/// An instruction and all that it owns.
fn within(function: &Function, inst: Inst) -> impl Iterator<Item = Inst> {
    std::iter::once(inst)
        .chain(function.regions(inst).iter().flat_map(|&region| function.insts_within(region)))
}

fn launch(
    function: &Function,
    kernel: &Kernel,
    order: &SecondaryMap<Inst, usize>,
    work: Work,
) -> Job {
    let (parts, own): (&[Stages], &[Inst]) = match &work {
        Work::Points(parts) | Work::Sweep(parts) => (parts, &[]),
        Work::Level(stages) | Work::Tiles(Tiling { stages, .. }) => {
            (std::slice::from_ref(stages), &[])
        }
        Work::Turns(inst) => (&[], std::slice::from_ref(inst)),
        Work::Serial(insts) => (&[], insts),
        Work::Clear(_) | Work::Start | Work::Advance => (&[], &[]),
    };
    let stages = parts.iter().flat_map(|&part| kernel.stages_in(part));
    let roots = stages.map(|stage| stage.inst).chain(own.iter().copied());
    let mut copied: BTreeSet<Inst> = roots.flat_map(|root| within(function, root)).collect();
    let bounds: Vec<Inst> = parts.iter().map(|part| kernel.interval_of(part.start).inst).collect();
    let mut wanted: Vec<Value> =
        copied.iter().chain(&bounds).flat_map(|&inst| function.args(inst)).copied().collect();
    let mut preamble = if let Work::Serial(insts) = &work { insts.clone() } else { Vec::new() };
    let mut inputs = BTreeSet::new();
    while let Some(value) = wanted.pop() {
        match function.def(value) {
            ValueDef::Result(inst) if copied.contains(&inst) => {}
            ValueDef::Result(inst) if function.op(inst).effects().is_pure() => {
                copied.insert(inst);
                preamble.push(inst);
                wanted.extend(function.args(inst));
            }
            ValueDef::Result(_) => _ = inputs.insert(value),
            ValueDef::Param(region) if region == function.body() => _ = inputs.insert(value),
            _ => {}
        }
    }
    preamble.sort_unstable_by_key(|&inst| order[inst]);
    Job { work, preamble, inputs }
}
