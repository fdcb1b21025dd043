//! Recomputes a cheap stage wherever its results are read, instead of storing them.
//!
//! A reader gets one copy of the producer for each offset at which it reads. Producers are taken
//! last to first, so each is priced with the offsets that earlier decisions have already added:
//! growth cannot compound along a chain.
//!
//! ```before
//! stage 0, 1, 0, 0 {
//!   %x: f64 = field_load %a, 0, 0, 0
//!   field_store %t, 0, 0, 0, %x
//! }
//! stage 0, 0, 0, 0 { %y: f64 = field_load %t, 1, 0, 0 }
//! ```
//! ```after
//! stage 0, 0, 0, 0 {
//!   %t: ptr<function, f64> = var
//!   %x: f64 = field_load %a, 1, 0, 0
//!   store %t, %x
//!   %y: f64 = load %t
//! }
//! ```

use std::collections::{BTreeMap, BTreeSet};

use ir_analysis::stencil::{
    FieldId, FieldKind, IntervalId, K, Kernel, Reference, StageId, Stages, children, cost,
    hoist_loose_code,
};
use ir_builder::{Builder, ValueMap};
use ir_core::{
    Axes, Changed, Diagnostic, EntitySet, Func, Inst, Module, Op, OrInternal, Order, Pass,
    PassContext, Position, SecondaryMap, Target, Value,
};
use rustc_hash::FxHashMap;

use crate::edit::{each_kernel, redirect, remove_stage, variable_for};

/// What a stage costs beside its instructions: a loop of its own.
const STAGE_COST: u64 = 6;
/// How much dearer a field is when it must hold many levels, and so leaves the nearest cache.
const SLAB_FACTOR: u64 = 2;
/// The same on a GPU, where any field is in main memory.
const GPU_FACTOR: u64 = 8;
/// The same where it can be a tile in workgroup memory, which costs a barrier and a rim.
const TILE_FACTOR: u64 = 4;
/// How far from its point a read can be for a tile to pay.
const WIDEST_RIM: i64 = 4;
/// The most code that the copies of one stage may add.
const MOST_GROWTH: u64 = 400;
/// Offsets add up, and must stay far below what the validator allows.
const FARTHEST: i64 = 1 << 10;

/// Recomputes producer stages in their readers where that is cheaper than a field.
pub struct MergeOnTheFly;

impl Pass for MergeOnTheFly {
    fn name(&self) -> &'static str {
        "merge-on-the-fly"
    }

    fn summary(&self) -> &'static str {
        "a cheap producer stage is recomputed in its readers, one scalar per field and offset"
    }

    fn is_idempotent(&self) -> bool {
        false
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let target = context.target;
        each_kernel(module, |module, func, kernel| {
            let mut merger = Merger::new(module, func, kernel, target);
            let mut notes = Vec::new();
            for producer in kernel.stages.keys().rev() {
                notes.extend(merger.consider(producer)?);
            }
            context.notes.extend(notes.into_iter().rev());
            Ok(merger.changed)
        })
    }
}

/// A load, as it stands after the copies made so far.
#[derive(Clone, Copy)]
struct Read {
    stage: StageId,
    inst: Inst,
    reference: Reference,
}

/// The loads that each copy would serve, by the reader's stage and the offset.
type Copies = BTreeMap<(StageId, [i64; 3]), Vec<Read>>;

struct Merger<'a> {
    module: &'a mut Module,
    func: Func,
    kernel: &'a Kernel,
    target: Target,
    reads: SecondaryMap<FieldId, Vec<Read>>,
    loads: SecondaryMap<StageId, Vec<Read>>,
    /// The stages that store to each [`Reference::memory`].
    writers: FxHashMap<Option<FieldId>, BTreeSet<StageId>>,
    gone: EntitySet<StageId>,
    changed: bool,
}

impl<'a> Merger<'a> {
    fn new(module: &'a mut Module, func: Func, kernel: &'a Kernel, target: Target) -> Self {
        let mut merger = Merger {
            module,
            func,
            kernel,
            target,
            reads: SecondaryMap::new(),
            loads: SecondaryMap::new(),
            writers: FxHashMap::default(),
            gone: EntitySet::new(),
            changed: false,
        };
        for (stage, data) in &kernel.stages {
            data.loads().for_each(|load| {
                merger.add_read(Read { stage, inst: load.inst, reference: load.reference })
            });
            for store in data.stores() {
                merger.writers.entry(store.reference.memory()).or_default().insert(stage);
            }
        }
        merger
    }

    fn add_read(&mut self, read: Read) {
        self.reads[read.reference.field].push(read);
        self.loads[read.stage].push(read);
    }

    /// Merges one stage into its readers if it can and should, and says what it did.
    fn consider(&mut self, producer: StageId) -> Result<Option<Diagnostic>, Diagnostic> {
        let stage = &self.kernel.stages[producer];
        let outputs: BTreeSet<FieldId> =
            stage.stores().map(|store| store.reference.field).collect();
        if outputs.is_empty()
            || outputs.iter().any(|&field| !self.kernel.fields[field].is_private())
        {
            return Ok(None);
        }
        let names = self.kernel.list_names(outputs.iter().copied());
        let note = match self.plan(producer, &outputs) {
            Ok(copies) => {
                self.merge(producer, &outputs, &copies)?;
                Diagnostic::note(
                    "recomputed",
                    format!("recomputed {names} at {} offsets", copies.len()),
                )
            }
            Err(why) => {
                Diagnostic::note("not-recomputed", format!("did not recompute {names}: {why}"))
            }
        };
        Ok(Some(note.at(self.module.funcs[self.func].inst_span(stage.inst))))
    }

    fn plan(&self, producer: StageId, outputs: &BTreeSet<FieldId>) -> Result<Copies, String> {
        self.check_producer(producer, outputs)?;
        let mut copies = Copies::new();
        for read in outputs.iter().flat_map(|&field| &self.reads[field]) {
            if read.stage != producer && !self.gone.contains(read.stage) {
                if read.reference.offset[K].is_none() {
                    return Err("it is read at a level known only at run time".into());
                }
                copies.entry((read.stage, read.reference.shift())).or_default().push(*read);
            }
        }
        for &(reader, offset) in copies.keys() {
            self.check_copy(producer, outputs, reader, offset)?;
        }
        self.check_price(producer, outputs.len(), &copies).map(|()| copies)
    }

    /// The outputs must be a function of the inputs alone.
    fn check_producer(
        &self,
        producer: StageId,
        outputs: &BTreeSet<FieldId>,
    ) -> Result<(), &'static str> {
        let stage = &self.kernel.stages[producer];
        for access in
            stage.accesses.iter().filter(|access| outputs.contains(&access.reference.field))
        {
            let field = &self.kernel.fields[access.reference.field];
            if field.ty.axes != Axes::IJK || !field.ty.data.is_empty() {
                return Err("it is not one value per point");
            }
            if self.writers[&access.reference.memory()].len() > 1 {
                return Err("another stage writes it too");
            }
            if access.reference.offset != [Some(0); 3] || !access.exposed.is_empty() {
                return Err("its stage uses its earlier values");
            }
            if !stage.always_stores(&access.reference) {
                return Err("it is not written at every point");
            }
        }
        Ok(())
    }

    /// A copy must compute what the reader would have found.
    fn check_copy(
        &self,
        producer: StageId,
        outputs: &BTreeSet<FieldId>,
        reader: StageId,
        offset: [i64; 3],
    ) -> Result<(), &'static str> {
        let kernel = self.kernel;
        let (from, to) = (kernel.interval_of(producer), kernel.interval_of(reader));
        let is_same_sweep = from.inst == to.inst && from.order != Order::Parallel;
        if reader < producer || (is_same_sweep && offset[K] != 0) {
            return Err("it is carried from level to level");
        }
        let has_run = from.is_static || (from.has_levels_of(to) && offset[K] == 0);
        if !has_run
            || !kernel.stages[producer].zone.contains(kernel.stages[reader].zone.shifted(offset))
        {
            return Err("it may be read where it was not written");
        }
        // All the stages that may run between the producer and the reader.
        let reach = |sweep: Stages, order, stage: StageId| {
            if order == Order::Parallel || is_same_sweep { Stages::single(stage) } else { sweep }
        };
        let between =
            reach(from.stages, from.order, producer).start..reach(to.stages, to.order, reader).end;
        for Read { reference, .. } in
            self.loads[producer].iter().filter(|load| !outputs.contains(&load.reference.field))
        {
            let writers = self.writers.get(&reference.memory());
            if writers.is_some_and(|stages| stages.range(between.clone()).next().is_some()) {
                return Err("an input is overwritten before it is read");
            }
            if (0..3).any(|axis| (reference.shift()[axis] + offset[axis]).abs() > FARTHEST) {
                return Err("its offsets are too large");
            }
        }
        if from.epoch == to.epoch { Ok(()) } else { Err("code outside the stages runs in between") }
    }

    fn check_price(
        &self,
        producer: StageId,
        outputs: usize,
        copies: &Copies,
    ) -> Result<(), String> {
        let stage = &self.kernel.stages[producer];
        let price = cost::of_region(&self.module.funcs[self.func], stage.body);
        // A point is on the levels of about one reading interval, so the busiest one counts.
        let mut per_interval = BTreeMap::<IntervalId, (u64, u64)>::new();
        for (&(reader, _), reads) in copies {
            let (count, loads) =
                per_interval.entry(self.kernel.stages[reader].interval).or_default();
            *count += 1;
            *loads +=
                reads.iter().map(|read| read.reference.field).collect::<BTreeSet<_>>().len() as u64;
        }
        let (count, loads) = per_interval.values().copied().max().unwrap_or_default();
        let is_in_tile = |&(reader, offset): &(StageId, [i64; 3])| {
            self.target.capabilities().has_plain_pointers
                && self.kernel.stages[reader].interval == stage.interval
                && self.kernel.interval_of(reader).order == Order::Parallel
                && offset[K] == 0
                && offset.iter().all(|by| by.abs() <= WIDEST_RIM)
        };
        let factor = match copies.keys().any(|(_, offset)| offset[K] != 0) {
            _ if self.target.is_gpu() && copies.keys().all(is_in_tile) => TILE_FACTOR,
            _ if self.target.is_gpu() => GPU_FACTOR,
            true => SLAB_FACTOR,
            false => 1,
        };
        let stored =
            price + factor * (STAGE_COST + outputs as u64 * cost::STORE + loads * cost::LOAD);
        let recomputed = price * count;
        if recomputed > stored {
            return Err(format!(
                "{count} copies would cost {recomputed}, and storing costs {stored}"
            ));
        }
        if price * (copies.len() as u64).saturating_sub(1) > MOST_GROWTH {
            return Err(format!("{} copies would be too much code", copies.len()));
        }
        Ok(())
    }

    fn merge(
        &mut self,
        producer: StageId,
        outputs: &BTreeSet<FieldId>,
        copies: &Copies,
    ) -> Result<(), Diagnostic> {
        if !std::mem::replace(&mut self.changed, true) {
            hoist_loose_code(&mut self.module.funcs[self.func], self.kernel);
        }
        for (&(reader, offset), reads) in copies.iter().rev() {
            let variables = self.copy(producer, outputs, reader, offset)?;
            for read in reads {
                redirect(
                    &mut self.module.funcs[self.func],
                    read.inst,
                    variables[&read.reference.field],
                );
            }
        }
        let function = &mut self.module.funcs[self.func];
        remove_stage(function, self.kernel.stages[producer].inst);
        self.gone.insert(producer);
        for &field in outputs {
            if let FieldKind::Temporary(declaration) = self.kernel.fields[field].kind {
                function.remove(declaration);
            }
        }
        Ok(())
    }

    /// Copies the producer to the start of the reader, moved by `offset`. Gives each output's variable.
    fn copy(
        &mut self,
        producer: StageId,
        outputs: &BTreeSet<FieldId>,
        reader: StageId,
        offset: [i64; 3],
    ) -> Result<BTreeMap<FieldId, Value>, Diagnostic> {
        let (kernel, func) = (self.kernel, self.func);
        let mut b = Builder::new(self.module, func, Position::Start(kernel.stages[reader].body));
        b.span = b.function().inst_span(kernel.stages[producer].inst);
        let mut variables = BTreeMap::new();
        for &field in outputs {
            variables.insert(field, variable_for(&mut b, &kernel.fields[field], None)?);
        }
        let (mut map, mut copied) = (ValueMap::new(), Vec::new());
        for inst in children(b.function(), kernel.stages[producer].inst) {
            let copy = b.copy_inst(func, inst, &mut map);
            let function = b.function();
            copied.push(copy);
            copied
                .extend(function.regions(copy).iter().flat_map(|&own| function.insts_within(own)));
        }
        for inst in copied {
            let field = b.function().args(inst).first().and_then(|&arg| kernel.field_of(arg));
            match field.and_then(|field| variables.get(&field)) {
                Some(&variable) => redirect(b.function_mut(), inst, variable),
                None => shift(&mut b, inst, offset)?,
            }
        }

        for mut read in self.loads[producer].clone() {
            let function = &self.module.funcs[func];
            let copy = function.first_result(read.inst).and_then(|loaded| map.get(loaded));
            if let (Some(inst), false) = (
                copy.and_then(|copy| function.def_inst(copy)),
                outputs.contains(&read.reference.field),
            ) {
                read.reference.offset =
                    [0, 1, 2].map(|axis| Some(read.reference.offset[axis]? + offset[axis]));
                self.add_read(Read { stage: reader, inst, ..read });
            }
        }
        Ok(variables)
    }
}

/// Makes an instruction do what it would do at the point `offset` away.
fn shift(b: &mut Builder<'_>, inst: Inst, offset: [i64; 3]) -> Result<(), Diagnostic> {
    match b.function().op(inst) {
        Op::Position(axis) if offset[axis as usize] != 0 => {
            b.go_to(Position::Before(inst));
            let operands = [b.op(Op::Position(axis), &[])?, b.i64(offset[axis as usize])];
            b.function_mut().set_op(inst, Op::Add);
            b.function_mut().set_args(inst, &operands);
        }
        Op::FieldLoad(absolute) => {
            let args = b.function().args(inst).to_vec();
            let axes =
                b.module.types.as_field(b.ty(args[0])).or_internal("a load names a field")?.axes;
            for (index, axis) in
                (1..).zip(axes.iter()).filter(|&(_, axis)| !absolute.contains(axis))
            {
                let old = b
                    .function()
                    .as_int(&b.module.consts, args[index])
                    .or_internal("an offset is a constant")?;
                let new = b.i64(old + offset[axis as usize]);
                b.function_mut().args_mut(inst)[index] = new;
            }
        }
        _ => {}
    }
    Ok(())
}
