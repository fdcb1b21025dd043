//! The order of passes for each target and level.

use ir_core::{Pass, Target};

use crate::OptLevel;

type Passes = Vec<&'static dyn Pass>;

pub fn passes(target: Target, level: OptLevel) -> Passes {
    match target {
        Target::Rir => clean_up(target, level),
        Target::C => for_c(level),
        _ => for_gpu(target, level),
    }
}

fn clean_up(_target: Target, _level: OptLevel) -> Passes {
    Vec::new()
}

fn for_gpu(target: Target, level: OptLevel) -> Passes {
    clean_up(target, level)
}

fn for_c(level: OptLevel) -> Passes {
    clean_up(Target::C, level)
}
