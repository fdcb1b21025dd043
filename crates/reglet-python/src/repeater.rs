//! The call of a pystencils kernel. A time loop makes the same one again and again, and a small
//! kernel takes no longer than a Python function takes to start.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::plan::Plan;

/// A base class whose calls try one plan first. A subclass takes all others in `_launch`, and turns
/// a fault's code into an exception in `_index_error`.
#[pyclass(subclass, module = "reglet._native")]
pub(crate) struct Repeater {
    #[pyo3(get, set, name = "_repeated")]
    repeated: Option<Py<Plan>>,
}

#[pymethods]
impl Repeater {
    #[new]
    #[pyo3(signature = (*_positional, **_named))]
    fn new(_positional: &Bound<'_, PyTuple>, _named: Option<&Bound<'_, PyDict>>) -> Self {
        Self { repeated: None }
    }

    #[pyo3(signature = (*positional, **arguments))]
    fn __call__(
        this: &Bound<'_, Self>,
        positional: &Bound<'_, PyTuple>,
        arguments: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<()> {
        let py = this.py();
        if !positional.is_empty() {
            return Err(pyo3::exceptions::PyTypeError::new_err("a kernel takes only keywords"));
        }
        let arguments = arguments.map_or_else(|| PyDict::new(py), Bound::clone);
        let plan = this.try_borrow()?.repeated.as_ref().map(|plan| plan.bind(py).clone());
        match plan.map(|plan| plan.get().run(&arguments, &arguments)).transpose()?.flatten() {
            Some(0) => Ok(()),
            Some(fault) => {
                let error = this.call_method1(intern!(py, "_index_error"), (fault, arguments))?;
                Err(PyErr::from_value(error))
            }
            None => this.call_method1(intern!(py, "_launch"), (arguments,)).map(drop),
        }
    }
}
