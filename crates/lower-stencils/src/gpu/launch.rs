//! Where a kernel is cut into dispatches, and which values cross the cuts.

use std::collections::BTreeSet;

use ir_analysis::stencil::{
    FieldId, FieldKind, Interval, IntervalId, Kernel, References, StageId, Stages,
};
use ir_core::{
    Axis, Diagnostic, Func, Function, Inst, Module, Op, Order, SecondaryMap, Value, ValueDef,
};

use super::{Count, unsupported};

/// What one entry point does.
pub(super) enum Work {
    /// Zeroes a temporary.
    Clear(FieldId),
    /// Code outside all computations, in one invocation.
    Serial(Vec<Inst>),
    /// A stage on all its levels, an invocation to a point.
    Stage(StageId),
    /// An interval, an invocation to a column.
    Sweep(IntervalId),
    /// Sets the count of the levels that are done to zero.
    Start,
    /// A stage on the level that this count names.
    Level(StageId),
    /// Raises the count by one.
    Advance,
}

impl Work {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Clear(_) => "clear",
            Self::Serial(_) => "serial",
            Self::Stage(_) => "stage",
            Self::Sweep(_) => "sweep",
            Self::Start => "start",
            Self::Level(_) => "level",
            Self::Advance => "advance",
        }
    }
}

pub(super) struct Launch {
    pub work: Work,
    /// The instructions outside all stages that it runs, in order: its own, and the pure ones that
    /// it needs, which are worked out anew.
    pub preamble: Vec<Inst>,
    /// The kernel's parameters that it needs, and the results that earlier launches must leave it.
    pub inputs: BTreeSet<Value>,
}

pub(super) struct Schedule {
    pub steps: Vec<(Count, Vec<Launch>)>,
}

impl Schedule {
    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.steps.iter().flat_map(|step| &step.1)
    }
}

pub(super) fn schedule(
    module: &Module,
    func: Func,
    kernel: &Kernel,
) -> Result<Schedule, Diagnostic> {
    let function = &module.funcs[func];
    let mut steps: Vec<(Count, Vec<Work>)> =
        vec![(Count::ONE, unset_temporaries(kernel).map(Work::Clear).collect())];
    let (mut intervals, mut returns) = (kernel.intervals.iter().peekable(), None);
    for inst in function.insts(function.body()) {
        match function.op(inst) {
            Op::Computation(_) if returns.is_some() => {
                let error = unsupported("a GPU cannot `return` before a later computation".into());
                return Err(error
                    .at(returns.unwrap_or_default())
                    .with_help("put the condition inside the stages"));
            }
            Op::Computation(_) => {
                while let Some((index, interval)) =
                    intervals.next_if(|(_, next)| next.computation == inst)
                {
                    add_interval(&mut steps, module, function, kernel, (index, interval));
                }
            }
            Op::Return if !function.args(inst).is_empty() => {
                return Err(unsupported("a kernel on a GPU has no result".into())
                    .with_help("store it through a pointer"));
            }
            op if op.effects().is_pure() || op.is_terminator() || op == Op::Temporary => {}
            _ => {
                let early = within(function, inst).find(|&inner| function.op(inner) == Op::Return);
                returns = returns.or(early.map(|early| function.inst_span(early)));
                match steps.last_mut().and_then(|step| step.1.last_mut()) {
                    Some(Work::Serial(insts)) => insts.push(inst),
                    _ => add_once(&mut steps, Work::Serial(vec![inst])),
                }
            }
        }
    }
    let mut order = SecondaryMap::<Inst, usize>::new();
    function.all_insts().enumerate().for_each(|(place, inst)| order[inst] = place);
    let launches = |works: Vec<Work>| {
        works.into_iter().map(|work| launch(function, kernel, &order, work)).collect()
    };
    let steps = steps.into_iter().filter(|step| !step.1.is_empty());
    Ok(Schedule { steps: steps.map(|(repeat, works)| (repeat, launches(works))).collect() })
}

/// The temporaries that may be read where nothing was stored.
fn unset_temporaries(kernel: &Kernel) -> impl Iterator<Item = FieldId> {
    let flows = kernel.flows().into_iter().filter(|flow| !flow.unset.is_empty());
    let mut fields: BTreeSet<FieldId> =
        flows.map(|flow| kernel.access(flow.load).reference.field).collect();
    let is_read_outside = |&index: &FieldId| {
        let field = &kernel.fields[index];
        field.read_outside && matches!(field.kind, FieldKind::Temporary(_))
    };
    fields.extend(kernel.fields.keys().filter(is_read_outside));
    fields.into_iter()
}

fn add_once(steps: &mut Vec<(Count, Vec<Work>)>, work: Work) {
    match steps.last_mut() {
        Some((Count::ONE, works)) => works.push(work),
        _ => steps.push((Count::ONE, vec![work])),
    }
}

fn add_interval(
    steps: &mut Vec<(Count, Vec<Work>)>,
    module: &Module,
    function: &Function,
    kernel: &Kernel,
    (index, interval): (IntervalId, &Interval),
) {
    let (stages, levels) = (interval.stages, most_levels(module, function, interval));
    let references: References = kernel
        .stages_in(stages)
        .iter()
        .flat_map(|stage| &stage.accesses)
        .map(|a| a.reference)
        .collect();
    if stages.is_empty() {
        return;
    }
    if interval.order != Order::Parallel
        && references.distances_to(&references).all(|step| step.is_within_column())
    {
        add_once(steps, Work::Sweep(index));
    } else if interval.order == Order::Parallel || levels == Count::ONE {
        stages.iter().for_each(|stage| add_once(steps, Work::Stage(stage)));
    } else {
        add_once(steps, Work::Start);
        steps.push((levels, stages.iter().map(Work::Level).chain([Work::Advance]).collect()));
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
) -> Launch {
    let (stages, own): (_, &[Inst]) = match &work {
        Work::Stage(stage) | Work::Level(stage) => (kernel.stages_in(Stages::single(*stage)), &[]),
        Work::Sweep(interval) => (kernel.stages_in(kernel.intervals[*interval].stages), &[]),
        Work::Serial(insts) => (&[][..], insts),
        Work::Clear(_) | Work::Start | Work::Advance => (&[][..], &[]),
    };
    let roots = stages.iter().map(|stage| stage.inst).chain(own.iter().copied());
    let mut copied: BTreeSet<Inst> = roots.flat_map(|root| within(function, root)).collect();
    let bounds = stages.first().map(|stage| kernel.intervals[stage.interval].inst);
    let mut wanted: Vec<Value> =
        copied.iter().chain(&bounds).flat_map(|&inst| function.args(inst)).copied().collect();
    let (mut preamble, mut inputs) = (own.to_vec(), BTreeSet::new());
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
    Launch { work, preamble, inputs }
}
