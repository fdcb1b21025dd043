//! Writes Reglet's lowered IR as C that has no undefined behaviour, with its own vector code, or as
//! CUDA with the same meaning.
//!
//! ```
//! let module = ir_text::parse(
//!     "func @scale(%n: i64, %x: ptr<storage, array<f64>> noalias, %by: f64) kernel {
//!        for.simd 0, %n (%i: i64) {
//!          %at: ptr<storage, f64> = access %x, %i
//!          %old: f64 = load %at
//!          %0: f64 = mul %old, %by
//!          store %at, %0
//!        }
//!        return
//!      }",
//! )?;
//! let output = emit_c::emit(&module, &emit_c::Options::default())?;
//! assert!(output.source.contains("int reglet_scale(int64_t n, double *restrict x, double by)"));
//! assert!(output.source.contains("old * rg_splat_f64w(by)"));
//! assert_eq!(output.kernels[0].call_symbol, "reglet_scale_call");
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! Build the source with [`Options::compiler_flags`] and [`Options::libraries`]. [`Kernel`] tells
//! how to call the result.

mod arithmetic;
mod constants;
mod control;
mod cuda;
mod externals;
mod function;
mod linear;
mod memory;
mod names;
mod options;
mod scalar;
mod stream;
mod types;
mod unit;
mod vector;

use ir_core::{Diagnostic, Module};
pub use options::{Options, gcc_flags};

/// A C file, and the kernels in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The text of the file, which includes no other of ours. Link it with the definitions of the
    /// external functions that it calls.
    pub source: String,
    /// One per entry point, in the module's order.
    pub kernels: Vec<Kernel>,
}

/// The two C functions of one kernel. Each returns 0, or 1 if scratch memory could not be had.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// Its name in the IR.
    pub name: String,
    /// The function with the kernel's own parameters, and last a pointer for its result, if any.
    pub symbol: String,
    /// The function `int (const reglet_arg *)`, which takes the same arguments from 8-byte slots.
    /// Each lies at the start of its slot.
    pub call_symbol: String,
}

/// Writes the kernels of a valid module, and the functions that they call. From a module without
/// entry points, every function is exported.
///
/// Stencils must be lowered, and a bounds policy applied, before.
///
/// # Errors
/// `unsupported-in-c` names the first thing that C has no meaning for.
pub fn emit(module: &Module, options: &Options) -> Result<Output, Diagnostic> {
    unit::Unit::new(module, *options, Dialect::C).write()
}

/// Writes the compute entry points of a valid module as CUDA C++ that needs no header.
///
/// Each becomes an `extern "C"` kernel of the name that [`cuda_symbol`] gives. Its parameters are
/// the buffers that it uses, in the order of their bindings: a uniform one by value, and a storage
/// one as a pointer. Of the options only [`Options::contract`] counts.
///
/// # Errors
/// `unsupported-in-cuda` names the first thing that cannot be written.
pub fn emit_cuda(module: &Module, options: &Options) -> Result<String, Diagnostic> {
    let written = unit::Unit::new(module, *options, Dialect::Cuda).write();
    written.map(|output| output.source).map_err(|mut error| {
        if let Some(what) = error.message.strip_suffix(NO_MEANING) {
            error.message = format!("{what} cannot be written as CUDA");
            error.code = "unsupported-in-cuda";
        }
        error
    })
}

/// The name of the CUDA kernel for an entry point of the GPU lowering.
pub fn cuda_symbol(entry: &str) -> String {
    format!("reglet_{entry}")
}

/// The language of the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Dialect {
    #[default]
    C,
    Cuda,
}

impl Dialect {
    /// The initializer of an aggregate that is all zero.
    fn zeros(self) -> &'static str {
        if self == Self::C { "{0}" } else { "{}" }
    }

    /// What a definition at file level starts with.
    fn local_linkage(self) -> &'static str {
        if self == Self::C { "static" } else { "static __device__" }
    }
}

const NO_MEANING: &str = " has no meaning in C";

fn unsupported(what: String) -> Diagnostic {
    Diagnostic::error("unsupported-in-c", format!("{what}{NO_MEANING}"))
}
