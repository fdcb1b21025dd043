//! From `.rir` text to C or CUDA.

use std::collections::HashMap;

use ir_analysis::stencil::{Footprint, unset_reads};
use ir_builder::Builder;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use reglet::ir::{OrInternal, Position, Severity, Type};
use reglet::verify::Verifier;
use reglet::{COptions, Diagnostic, Language, OptLevel, Pipeline, Source, Strides, Target};

pyo3::create_exception!(
    reglet._native,
    Rejected,
    PyException,
    "The arguments are a message, and the line of the `.rir` text if it is known."
);

/// A valid module that holds one kernel.
#[pyclass(frozen, module = "reglet._native")]
pub(crate) struct Module {
    source: Source,
    footprint: Footprint,
    /// A message and a line for each read of a temporary that may be unset.
    #[pyo3(get)]
    unset_reads: Vec<(String, Option<usize>)>,
}

/// A kernel as C or CUDA, and how to compile it.
#[derive(Default)]
#[pyclass(frozen, get_all, module = "reglet._native")]
pub(crate) struct Lowered {
    pub rir: String,
    pub c_source: String,
    pub symbol: String,
    /// The code, the message and the line of each.
    pub notes: Vec<(String, String, Option<usize>)>,
    /// Why `verify` could not check the kernel, if it could not.
    pub unverified: Option<String>,
    pub flags: Vec<&'static str>,
    pub gcc_flags: Vec<&'static str>,
    pub libraries: Vec<&'static str>,
    /// For CUDA, the plan of dispatches as JSON, and the symbol of each entry point.
    pub plan: String,
    pub symbols: Vec<(String, String)>,
    /// For each parameter and buffer of that plan, its place among the parameters on a CPU.
    pub parameter_words: Vec<usize>,
    pub buffer_words: Vec<Option<usize>>,
}

/// Python's view of [`ir_analysis::stencil::AccessBox`].
#[pyclass(frozen, get_all, module = "reglet._native")]
pub(crate) struct AccessBox {
    ranges: [Option<(i64, i64)>; 3],
    element: Option<u64>,
    is_store: bool,
    is_pointwise: bool,
}

/// What `lower` takes. Python's `Options` has these attributes.
#[derive(Clone, Copy, FromPyObject)]
struct Options {
    optimize: u8,
    verify: bool,
    vector_math: bool,
    contract: bool,
    threads: bool,
}

#[pymethods]
impl Module {
    #[new]
    fn new(rir: &str) -> PyResult<Self> {
        Self::read(rir).map_err(|fault| reject(rir, &fault))
    }

    /// For each of I, J and K, the indices that the field needs on this domain.
    fn touched(&self, parameter: usize, domain: [i64; 3]) -> Option<[(i64, i64); 3]> {
        Some(self.footprint.touched(parameter, domain)?.map(|range| (range.start, range.end)))
    }

    /// What the stages may load and store of the field on this domain.
    fn boxes(&self, parameter: usize, domain: [i64; 3]) -> Vec<AccessBox> {
        let boxes = self.footprint.boxes(parameter, domain).map(|each| AccessBox {
            ranges: each.ranges.map(|range| range.map(|range| (range.start, range.end))),
            element: each.element,
            is_store: each.is_store,
            is_pointwise: each.is_pointwise,
        });
        boxes.collect()
    }

    /// Runs the passes and writes C, for fields that are contiguous along I, along K, or neither.
    /// The caller promises these values for some `i64` parameters of the lowered kernel.
    fn lower(
        &self,
        py: Python<'_>,
        options: Options,
        unit_strides: bool,
        unit_levels: bool,
        promised: Vec<(usize, i64)>,
    ) -> PyResult<Lowered> {
        let strides = match (unit_strides, unit_levels) {
            (true, _) => Strides::Unit,
            (false, true) => Strides::UnitK,
            (false, false) => Strides::Any,
        };
        py.detach(|| self.write(options, Target::C, strides, &promised))
            .map_err(|fault| reject(self.source.text(), &fault))
    }

    /// The same for CUDA, with indices of 64 bits if `wide`.
    fn lower_for_cuda(
        &self,
        py: Python<'_>,
        options: Options,
        unit_strides: bool,
        wide: bool,
    ) -> PyResult<Lowered> {
        let target = if wide { Target::Cuda64 } else { Target::Cuda };
        let strides = if unit_strides { Strides::Unit } else { Strides::Any };
        py.detach(|| self.write(options, target, strides, &[]))
            .map_err(|fault| reject(self.source.text(), &fault))
    }
}

impl Module {
    fn read(rir: &str) -> Result<Self, Diagnostic> {
        let source = Source::new("kernel.rir", Language::Rir, rir.as_bytes())?;
        let module = source.read()?;
        ir_validate::validate(&module)?;
        let kernel = module.funcs.keys().next().ok_or_else(no_kernel)?;
        let lines = Lines::of(rir);
        let unset_reads = unset_reads(&module, kernel)
            .into_iter()
            .map(|warning| (warning.message.clone(), lines.at(&warning)))
            .collect();
        Ok(Self { source, footprint: Footprint::of(&module, kernel), unset_reads })
    }

    fn write(
        &self,
        options: Options,
        target: Target,
        strides: Strides,
        promised: &[(usize, i64)],
    ) -> Result<Lowered, Diagnostic> {
        let level = match options.optimize {
            0 => OptLevel::O0,
            1 => OptLevel::O1,
            _ => OptLevel::O2,
        };
        let mut module = self.source.read()?;
        let verdict =
            if options.verify { verify(module.clone(), target, level)? } else { Vec::new() };
        let mut c = COptions::default();
        c.vector_math = options.vector_math;
        c.contract = options.contract;
        c.threads = options.threads;
        let (lowered, notes) = match target.is_gpu() {
            true => crate::cuda::lower(&mut module, (target, level), strides == Strides::Unit, &c)?,
            false => lower_to_c(&mut module, level, strides, promised, &c)?,
        };
        let unverified = verdict.iter().find(|note| note.severity == Severity::Warning);
        let lines = Lines::of(self.source.text());
        let note =
            |note: &Diagnostic| (note.code.to_string(), note.message.clone(), lines.at(note));
        Ok(Lowered {
            rir: module.to_string(),
            notes: notes.iter().chain(&verdict).map(note).collect(),
            unverified: unverified.map(|warning| warning.message.clone()),
            ..lowered
        })
    }
}

fn lower_to_c(
    module: &mut reglet::Module,
    level: OptLevel,
    strides: Strides,
    promised: &[(usize, i64)],
    options: &COptions,
) -> Result<(Lowered, Vec<Diagnostic>), Diagnostic> {
    let notes = Pipeline::for_strides(level, strides).run(module)?;
    if !promised.is_empty() {
        fix_parameters(module, promised)?;
        Pipeline::standard(Target::C, level).run(module)?;
    }
    ir_validate::validate_for_target(module, Target::C)?;
    let output = emit_c::emit(module, options)?;
    let lowered = Lowered {
        symbol: output.kernels.first().ok_or_else(no_kernel)?.call_symbol.clone(),
        c_source: output.source,
        flags: options.compiler_flags(),
        gcc_flags: emit_c::gcc_flags().to_vec(),
        libraries: options.libraries(),
        ..Lowered::default()
    };
    Ok((lowered, notes))
}

/// Puts constants in place of some parameters. The kernel still takes them.
fn fix_parameters(module: &mut reglet::Module, values: &[(usize, i64)]) -> Result<(), Diagnostic> {
    let kernel = module.entry_points().next().ok_or_else(no_kernel)?;
    let start = Position::Start(module.funcs[kernel].body());
    let mut b = Builder::new(module, kernel, start);
    let mut constants = HashMap::new();
    for &(number, value) in values {
        let param = b.function().params().get(number).copied().filter(|&it| b.ty(it) == Type::I64);
        constants.insert(param.or_internal("only an `i64` parameter is fixed")?, b.i64(value));
    }
    for inst in b.function().all_insts().collect::<Vec<_>>() {
        for arg in b.function_mut().args_mut(inst) {
            *arg = constants.get(arg).copied().unwrap_or(*arg);
        }
    }
    Ok(())
}

/// Interprets the kernel around each pass. The inputs have all kinds of strides, so this lowers for
/// all of them.
fn verify(
    mut module: reglet::Module,
    target: Target,
    level: OptLevel,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut verifier = Verifier::new(reglet::verify::Options::default());
    Pipeline::standard(target, level).run_observed(&mut module, &mut [&mut verifier])?;
    Ok(verifier.report().map(|entry| entry.diagnostic()).collect())
}

fn no_kernel() -> Diagnostic {
    Diagnostic::error("no-kernel", "the module holds no kernel")
}

fn reject(rir: &str, fault: &Diagnostic) -> PyErr {
    Rejected::new_err((fault.to_string(), Lines::of(rir).at(fault)))
}

/// Where the lines of a text end.
struct Lines(Vec<usize>);

impl Lines {
    fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(end, _)| end).collect())
    }

    fn at(&self, diagnostic: &Diagnostic) -> Option<usize> {
        let start = diagnostic.span.range()?.start;
        Some(1 + self.0.partition_point(|&end| end < start))
    }
}
