//! Which instructions use a value.
//!
//! The IR keeps no use lists, so a pass indexes a function once, in its analysis. A use of a
//! replaced value counts for the value that replaced it.

use ir_core::{EntityRef, Function, Inst, SecondaryMap, Value};

/// Each operand of each instruction in program order, with its instruction.
fn operands(function: &Function) -> impl Iterator<Item = (Value, Inst)> + '_ {
    function.all_insts().flat_map(move |inst| {
        function.args(inst).iter().map(move |&arg| (function.resolve(arg), inst))
    })
}

/// How many operands each value is. A pass may keep the counts up to date as it edits.
#[derive(Clone, Debug, Default)]
pub struct UseCounts(SecondaryMap<Value, u32>);

impl UseCounts {
    /// Counts the operands of a function.
    pub fn of(function: &Function) -> Self {
        let mut counts = Self::default();
        counts.0.resize(function.values().len());
        operands(function).for_each(|(value, _)| counts.add_use(value));
        counts
    }

    /// How many operands are this value.
    #[inline]
    pub fn count(&self, value: Value) -> u32 {
        self.0[value]
    }

    /// Whether any operand is this value.
    #[inline]
    pub fn is_used(&self, value: Value) -> bool {
        self.0[value] > 0
    }

    /// Whether any result of an instruction is used.
    pub fn has_used_result(&self, function: &Function, inst: Inst) -> bool {
        function.results(inst).iter().any(|&result| self.is_used(result))
    }

    /// Counts one use more.
    #[inline]
    pub fn add_use(&mut self, value: Value) {
        self.0[value] += 1;
    }

    /// Counts one use less. The use must have been counted.
    #[inline]
    pub fn remove_use(&mut self, value: Value) {
        self.0[value] -= 1;
    }
}

/// The use lists of a function, as it was when they were made.
#[derive(Clone, Debug, Default)]
pub struct Users {
    /// Where each value's users start in `users`, and then where the last value's end.
    starts: Vec<u32>,
    users: Vec<Inst>,
}

impl Users {
    /// Indexes a function.
    pub fn of(function: &Function) -> Self {
        let uses: Vec<(Value, Inst)> = operands(function).collect();
        // A counting sort: each entry becomes the end of its stretch, and then moves to its start.
        let mut starts = vec![0; function.values().len() + 1];
        uses.iter().for_each(|(value, _)| starts[value.index()] += 1);
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut users = vec![Inst::new(0); uses.len()];
        for &(value, user) in uses.iter().rev() {
            starts[value.index()] -= 1;
            users[starts[value.index()] as usize] = user;
        }
        Self { starts, users }
    }

    /// The instructions that use a value, in program order and once for each operand.
    pub fn of_value(&self, value: Value) -> &[Inst] {
        match self.starts.get(value.index()..value.index() + 2) {
            Some(&[start, end]) => &self.users[start as usize..end as usize],
            _ => &[],
        }
    }
}

/// Removes each instruction that `may_go` accepts and whose results nothing uses, and so whole
/// chains of them. Instructions that own or end a region stay. Gives whether any went.
///
/// If one that may go can be the last use of a resource, note it in a
/// [`LostUses`](crate::resources::LostUses).
pub fn remove_unused(function: &mut Function, may_go: impl Fn(&Function, Inst) -> bool) -> bool {
    let (mut uses, mut removed) = (UseCounts::default(), false);
    // Every use follows its definition, so going backwards meets all of a value's uses first.
    for inst in function.all_insts().collect::<Vec<_>>().into_iter().rev() {
        let is_plain = !function.op(inst).has_regions() && !function.op(inst).is_terminator();
        if is_plain && may_go(function, inst) && !uses.has_used_result(function, inst) {
            function.remove(inst);
            removed = true;
        } else {
            function.args(inst).iter().for_each(|&arg| uses.add_use(function.resolve(arg)));
        }
    }
    removed
}
