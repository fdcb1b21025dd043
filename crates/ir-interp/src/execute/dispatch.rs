//! Starts invocations, and gives them their turns.

use ir_core::{Dimension, Func, Stage};

use super::builtins::Ids;
use super::{BYTES_PER_STEP, Invocation, Thread, Wait, invalid_module};
use crate::plan::{Plan, Program};
use crate::state::{Lane, State};
use crate::{Fault, FaultKind};

/// The invocations of one workgroup that have not been seen to finish.
pub(super) struct Workgroup<'a> {
    program: &'a Program<'a>,
    pub plan: &'a Plan,
    state: &'a mut State,
    pub invocations: Vec<Invocation>,
    /// Finished invocations, whose registers still hold the constants.
    spare: Vec<Invocation>,
    /// Whether an invocation of this workgroup has already gone to `spare`.
    finished_early: bool,
}

/// Runs a function as a workgroup of one invocation.
pub(crate) fn call(
    program: &Program<'_>,
    state: &mut State,
    func: Func,
    arguments: &[Lane],
) -> Result<Vec<Lane>, Fault> {
    let plan = Plan::new(program, state, func)?;
    let mut group = Workgroup::new(program, &plan, state);
    group.start(func, arguments)?;
    group.finish()?;
    Ok(group.spare.pop().map_or(Vec::new(), |invocation| invocation.in_transit))
}

pub(crate) fn dispatch(
    program: &Program<'_>,
    state: &mut State,
    func: Func,
    counts: [u32; 3],
) -> Result<(), Fault> {
    let (size, subgroup_size) = (workgroup_size(program, func)?, state.options.subgroup_size);
    let plan = Plan::new(program, state, func)?;
    let mut group = Workgroup::new(program, &plan, state);
    let (function, mut arguments) = (&program.module.funcs[func], Vec::new());
    for workgroup in grid(counts) {
        group.clear_workgroup_memory()?;
        for (local, index) in grid(size).zip(0..) {
            let ids = Ids { counts, workgroup, size, local, index, subgroup_size };
            arguments.clear();
            for &param in function.params() {
                ids.push(program, function.ty(param), function.param(param).io, &mut arguments)?;
            }
            group.start(func, &arguments)?;
        }
        group.finish()?;
    }
    Ok(())
}

fn grid([x, y, z]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    let z = if x == 0 || y == 0 { 0 } else { z };
    (0..z).flat_map(move |z| (0..y).flat_map(move |y| (0..x).map(move |x| [x, y, z])))
}

fn workgroup_size(program: &Program<'_>, func: Func) -> Result<[u32; 3], Fault> {
    let function = &program.module.funcs[func];
    let entry = function.entry.as_ref().filter(|entry| entry.stage == Stage::Compute);
    let refusal = || Fault::bad_call(format!("`{}` is no compute entry point", function.label()));
    let [x, y, z] = entry.ok_or_else(refusal)?.workgroup_size.map(|size| match size {
        Dimension::Fixed(size) => Ok(size),
        Dimension::Override(which) => program.override_count(which),
    });
    Ok([x?, y?, z?])
}

impl<'a> Workgroup<'a> {
    fn new(program: &'a Program<'a>, plan: &'a Plan, state: &'a mut State) -> Self {
        Self {
            program,
            plan,
            state,
            invocations: Vec::new(),
            spare: Vec::new(),
            finished_early: false,
        }
    }

    pub fn thread(&mut self, index: usize) -> Thread<'_> {
        Thread::new(self.program, self.plan, self.state, &mut self.invocations[index])
    }

    fn clear_workgroup_memory(&mut self) -> Result<(), Fault> {
        for &(buffer, first) in &self.plan.workgroup_buffers {
            let size = self.state.buffers[buffer as usize].bytes().len();
            self.state.buffers[buffer as usize].zero(0..size);
            self.state.buffers[buffer as usize].mark(0..size, first);
            self.state.burn(size / BYTES_PER_STEP)?;
        }
        Ok(())
    }

    /// Adds an invocation, and runs it until it must wait.
    fn start(&mut self, func: Func, arguments: &[Lane]) -> Result<(), Fault> {
        let (function, plan) = (&self.program.module.funcs[func], self.plan);
        let memory_size = plan.own_memory.bytes().len();
        let registers = match self.spare.pop() {
            Some(finished) => finished.registers,
            None => {
                self.state.reserve(size_of_val(&plan.registers[..]) + memory_size + 256)?;
                plan.registers.clone()
            }
        };
        self.state.burn(memory_size / BYTES_PER_STEP)?;
        self.state.started_invocations += 1;
        self.invocations.push(Invocation {
            number: self.state.started_invocations,
            event_count: 0,
            registers,
            own_memory: plan.own_memory.clone(),
            callers: Vec::new(),
            at: (func, function.first(function.body()).ok_or_else(invalid_module)?),
            wait: Wait::Nothing,
            in_transit: arguments.to_vec(),
            sweep: Default::default(),
        });
        let mut thread = self.thread(self.invocations.len() - 1);
        thread.put_down(function.params());
        thread.run()?;
        // Until some invocation waits, nothing needs the finished ones.
        if !plan.has_subgroup_operations && self.invocations[0].wait == Wait::Finished {
            self.finished_early = true;
            self.spare.extend(self.invocations.pop());
        }
        Ok(())
    }

    /// Runs all invocations to their ends, from barrier to barrier.
    fn finish(&mut self) -> Result<(), Fault> {
        loop {
            if self.plan.has_subgroup_operations {
                self.run_subgroups(self.state.options.subgroup_size)?;
            }
            let waiting = self.invocations.iter().find(|each| each.wait == Wait::Workgroup);
            let Some(first) = waiting else {
                self.finished_early = false;
                self.spare.append(&mut self.invocations);
                return Ok(());
            };
            let together = |each: &Invocation| each.wait == first.wait && each.at == first.at;
            if self.finished_early || !self.invocations.iter().all(together) {
                let span = self.program.module.funcs[first.at.0].inst_span(first.at.1);
                let message = "only a part of the workgroup reaches this barrier";
                return Err(Fault::new(FaultKind::BadControlFlow, message).at(span));
            }
            let all = 0..self.invocations.len();
            all.clone().try_for_each(|index| self.thread(index).pass_meeting_point())?;
            all.into_iter().try_for_each(|index| self.thread(index).run())?;
        }
    }
}

impl Thread<'_> {
    /// Runs the instruction at which the invocation has waited.
    pub(super) fn pass_meeting_point(&mut self) -> Result<(), Fault> {
        let span = self.function.inst_span(self.own.at.1);
        self.own.wait = Wait::Nothing;
        self.step().map_err(|fault| fault.at(span))
    }
}
