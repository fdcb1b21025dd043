//! The universal limits of SPIR-V, from section 2.17 of its specification.
//!
//! Structs nest less deeply in the IR than SPIR-V allows. Each step of an access chain enters a type,
//! so those stay within their limit too.

use spirv::Op;

use crate::writer::Writer;

#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub most: usize,
    what: &'static str,
}

impl Limit {
    pub const IDS: Self = Self { most: 4_194_303, what: "ids" };
    pub const GLOBAL_VARIABLES: Self = Self { most: 65_535, what: "global variables" };
    pub const LOCAL_VARIABLES: Self = Self { most: 524_287, what: "variables in a function" };
    const NESTING: Self = Self { most: 1023, what: "levels of control flow" };
    /// The zero that ends it is not counted.
    pub const STRING_BYTES: Self = Self { most: 65_534, what: "bytes in a name" };
    const MEMBERS: Self = Self { most: 16_383, what: "members in a struct" };
    const PARAMETERS: Self = Self { most: 255, what: "parameters of a function" };
    pub const CASES: Self = Self { most: 16_383, what: "labels in a `switch`" };
}

impl Writer<'_> {
    /// Checks an instruction that is about to be added.
    #[inline]
    pub fn check_instruction(&mut self, op: Op, pieces: &[&[u32]]) {
        let mut operands = pieces.iter().copied().flatten().copied();
        match op {
            Op::TypeStruct => self.check_limit(Limit::MEMBERS, operands.count() - 1),
            Op::TypeFunction => self.check_limit(Limit::PARAMETERS, operands.count() - 2),
            Op::SelectionMerge | Op::LoopMerge => {
                self.open_merges.extend(operands.next());
                self.check_limit(Limit::NESTING, self.open_merges.len());
            }
            Op::Label => _ = self.open_merges.pop_if(|merge| operands.next() == Some(*merge)),
            _ => {}
        }
    }

    pub fn check_limit(&mut self, Limit { most, what }: Limit, count: usize) {
        if count > most {
            self.refuse(format_args!("{count} {what}: the limit is {most}"));
        }
    }
}

/// How many of a section's instructions are of one kind.
pub(crate) fn instructions(section: &[u32], op: Op) -> usize {
    let next = |&at: &usize| Some(at + (*section.get(at)? as usize >> 16).max(1));
    let starts = std::iter::successors(Some(0), next).filter_map(|at| section.get(at));
    starts.filter(|&&word| word & 0xffff == op as u32).count()
}
