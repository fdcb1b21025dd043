//! The native half of the Python package `reglet`.
//!
//! The front ends, which are Python, write `.rir` text. This module takes it to C or CUDA, and later calls
//! the compiled C. The package's manual is `docs/gt4py.md` and `docs/pystencils.md`.

mod checked_list;
mod cuda;
mod module;
mod plan;
mod repeater;

use pyo3::prelude::*;

#[pymodule]
#[pyo3(name = "_native")]
fn native(python_module: &Bound<'_, PyModule>) -> PyResult<()> {
    python_module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    python_module.add("Rejected", python_module.py().get_type::<module::Rejected>())?;
    python_module.add_class::<module::Module>()?;
    python_module.add_class::<module::AccessBox>()?;
    python_module.add_class::<module::Lowered>()?;
    python_module.add_class::<repeater::Repeater>()?;
    python_module.add_class::<plan::Plan>()
}
