//! From `.rir` text to C.

use ir_analysis::stencil::{Footprint, unset_reads};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use reglet::ir::Severity;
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

/// A kernel as C, and how to compile it.
#[pyclass(frozen, get_all, module = "reglet._native")]
pub(crate) struct Lowered {
    rir: String,
    c_source: String,
    symbol: String,
    /// The code, the message and the line of each.
    notes: Vec<(String, String, Option<usize>)>,
    /// Why `verify` could not check the kernel, if it could not.
    unverified: Option<String>,
    flags: Vec<&'static str>,
    gcc_flags: Vec<&'static str>,
    libraries: Vec<&'static str>,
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

    /// Runs the passes and writes C, for fields that are contiguous along I or for any.
    fn lower(&self, py: Python<'_>, options: Options, unit_strides: bool) -> PyResult<Lowered> {
        py.detach(|| self.to_c(options, unit_strides))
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

    fn to_c(&self, options: Options, unit_strides: bool) -> Result<Lowered, Diagnostic> {
        let level = match options.optimize {
            0 => OptLevel::O0,
            1 => OptLevel::O1,
            _ => OptLevel::O2,
        };
        let mut module = self.source.read()?;
        let verdict = if options.verify { verify(module.clone(), level)? } else { Vec::new() };
        let strides = if unit_strides { Strides::Unit } else { Strides::Any };
        let mut notes = Pipeline::for_strides(level, strides).run(&mut module)?;
        let unverified = verdict.iter().find(|note| note.severity == Severity::Warning).cloned();
        notes.extend(verdict);
        ir_validate::validate_for_target(&module, Target::C)?;

        let mut c = COptions::default();
        c.vector_math = options.vector_math;
        c.contract = options.contract;
        c.threads = options.threads;
        let output = emit_c::emit(&module, &c)?;
        let lines = Lines::of(self.source.text());
        let note = |note: &Diagnostic| (note.code.to_string(), note.message.clone(), lines.at(note));
        Ok(Lowered {
            rir: module.to_string(),
            symbol: output.kernels.first().ok_or_else(no_kernel)?.call_symbol.clone(),
            c_source: output.source,
            notes: notes.iter().map(note).collect(),
            unverified: unverified.map(|warning| warning.message),
            flags: c.compiler_flags(),
            gcc_flags: emit_c::gcc_flags().to_vec(),
            libraries: c.libraries(),
        })
    }
}

/// Interprets the kernel around each pass. The inputs have all kinds of strides, so this lowers to
/// both versions.
fn verify(mut module: reglet::Module, level: OptLevel) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut verifier = Verifier::new(reglet::verify::Options::default());
    Pipeline::for_strides(level, Strides::Both).run_observed(&mut module, &mut [&mut verifier])?;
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
