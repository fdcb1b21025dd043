//! Every operation by every route.
//!
//! The cases follow from the operation table and its typing rules, so a new operation joins by
//! itself. One that no generator and no program reaches is [`untried`].

mod accuracy;
mod cases;
mod edges;
mod excuses;
mod programs;
mod report;
mod signatures;
mod textures;
mod trial;
mod values;
mod variants;

use std::fmt::Display;
use std::hash::Hash;

use ir_core::{Module, Op, Value};
use reglet::OptLevel;
use reglet::run::{Call, Outcome};

pub use self::report::{Finding, Report};
use crate::rng::Rng;
use crate::routes::{Buffers, Route};

/// The operations that only kernels have. `tests/kernels` runs them as C, and on a GPU once lowered.
const OF_KERNELS: &str = "load_at store_at scratch prefetch to_cache_line stream copy_transposed \
    computation interval stage temporary field_load field_store position domain_size";

/// Something that is tried, many to a shader.
trait Subject: Clone + Display + Eq + Hash {
    /// The operation, or the program.
    fn name(&self) -> &'static str;
    /// Those with equal keys can share a shader, and a target is likely to take all or none.
    fn batch_key(&self) -> String;
    /// The level at which a sample compiles it. It is the same for equal keys.
    fn level(&self) -> OptLevel;
    /// Simpler cases. A route that refuses one of them is not asked about this one.
    fn prerequisites(&self) -> Vec<Self>;
    /// Whether a route needs an [excuse](excuses) to refuse it.
    fn is_common(&self) -> bool;
    /// A module of one entry point.
    fn pack(cases: &[Self]) -> Module;

    /// How that module is run, if it can be.
    fn call(_: &[Self], _: &Module) -> Option<Call> {
        None
    }

    /// For each case, all that is wrong with its results.
    fn differences(_: &[Self], _: &Module, _: &(Call, Outcome), _: &Buffers) -> Vec<Vec<String>> {
        Vec::new()
    }
}

/// Which cases are tried.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Every type in every form, unoptimised and optimised. Otherwise a sample is taken, which has
    /// each operation on each scalar type and in each form.
    pub is_exhaustive: bool,
    /// What the sample follows from.
    pub seed: u64,
    /// Only the operations or programs of these names, unless it is empty.
    pub names: Vec<String>,
}

impl Selection {
    fn has(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|chosen| chosen == name)
    }

    fn ops(&self) -> Vec<Op> {
        let names = Op::NAMES.iter().filter(|name| self.has(name));
        let names = names.filter(|&&name| !OF_KERNELS.split_whitespace().any(|it| it == name));
        names.flat_map(|name| variants::variants(name)).collect()
    }

    fn value_cases(&self) -> Vec<cases::Case> {
        let choose = if self.is_exhaustive { cases::all } else { cases::sample };
        choose(&signatures::signatures(&self.ops()), &mut Rng::new(self.seed))
    }

    fn texture_cases(&self) -> Vec<textures::Case> {
        textures::cases(&self.ops(), (!self.is_exhaustive).then_some(&mut Rng::new(self.seed)))
    }

    /// Runs the operations on scalars, vectors and matrices. Derivatives are only checked.
    pub fn try_values(&self, routes: &[&'static Route]) -> Report {
        trial::try_all(self.value_cases(), routes, self.is_exhaustive)
    }

    /// Checks the operations on textures.
    pub fn try_textures(&self, routes: &[&'static Route]) -> Report {
        trial::try_all(self.texture_cases(), routes, self.is_exhaustive)
    }

    /// Runs or checks the programs that hold the other operations.
    pub fn try_programs(&self, routes: &[&'static Route]) -> Report {
        let chosen = programs::ALL.iter().copied().filter(|program| self.has(program.name()));
        trial::try_all(chosen.collect(), routes, true)
    }
}

/// The operations that the sample does not reach, or of which it would take any result.
pub fn untried() -> Vec<&'static str> {
    let sample = Selection::default();
    let mut tried: Vec<&str> = OF_KERNELS.split_whitespace().collect();
    let is_judged =
        |case: &&cases::Case| (0..edges::TURNS).any(|turn| accuracy::is_defined(case, turn, 0));
    tried.extend(sample.value_cases().iter().filter(is_judged).map(Subject::name));
    tried.extend(sample.texture_cases().iter().map(Subject::name));
    for module in programs::ALL.iter().map(|&program| Subject::pack(&[program])) {
        for function in module.funcs.values() {
            let is_pointer = |&arg: &Value| module.types.as_pointer(function.ty(arg)).is_some();
            // One that computes a value needs all its types and edges, which no program gives it.
            let others = function.all_insts().filter(|&inst| {
                !function.op(inst).effects().is_pure() || function.args(inst).iter().any(is_pointer)
            });
            tried.extend(others.map(|inst| function.op(inst).name()));
        }
    }
    Op::NAMES.iter().copied().filter(|name| !tried.contains(name)).collect()
}
