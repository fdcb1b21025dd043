//! Shaders for the operations that compute no value: control flow, memory, barriers and the like.
//! The fuzzer combines most of these far more widely.

use std::fmt;

use ir_core::Module;
use reglet::run::{Call, Outcome};
use reglet::{Language, OptLevel, Source};

use super::Subject;
use crate::rng::Rng;
use crate::routes::{Buffers, difference};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    file: &'static str,
    text: &'static str,
    is_run: bool,
}

macro_rules! program {
    ($file:literal, $is_run:literal) => {
        Program { file: $file, text: include_str!(concat!("programs/", $file)), is_run: $is_run }
    };
}

pub const ALL: &[Program] = &[
    program!("control.rir", true),
    program!("workgroup.rir", true),
    program!("printing.rir", false),
    program!("addresses.rir", false),
    program!("discard.rir", false),
    program!("rays.wgsl", false),
    program!("ray-vertices.wgsl", false),
];

impl Subject for Program {
    fn name(&self) -> &'static str {
        self.file
    }

    fn batch_key(&self) -> String {
        self.file.into()
    }

    fn level(&self) -> OptLevel {
        OptLevel::O0
    }

    fn prerequisites(&self) -> Vec<Self> {
        Vec::new()
    }

    fn is_common(&self) -> bool {
        true
    }

    fn pack(programs: &[Self]) -> Module {
        let Self { file, text, .. } = programs[0];
        let language = Language::from_path(file.as_ref()).expect("it has an extension");
        let read = Source::new(file, language, text.as_bytes()).and_then(|source| source.read());
        read.unwrap_or_else(|error| panic!("{file}: {error}"))
    }

    fn call(programs: &[Self], module: &Module) -> Option<Call> {
        let length = "[0; 64]".parse().expect("it is a literal");
        let buffers = module.globals.values().filter(|it| it.space == ir_core::Space::Storage);
        let given: Vec<_> = buffers.filter_map(|it| Some((it.name.as_deref()?, &length))).collect();
        let call = programs[0].is_run.then(|| Call::new(module, "main", [2, 1, 1], &given))?;
        let (mut call, mut rng) = (call.expect("its buffers are arrays"), Rng::new(0));
        call.memories.iter_mut().for_each(|memory| memory.bytes = rng.bytes(256));
        Some(call)
    }

    fn differences(
        _: &[Self],
        module: &Module,
        (call, expected): &(Call, Outcome),
        actual: &Buffers,
    ) -> Vec<Vec<String>> {
        vec![Vec::from_iter(difference(module, call, expected, actual.clone()))]
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.file)
    }
}
