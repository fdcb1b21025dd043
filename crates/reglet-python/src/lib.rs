//! The Python package reglet: GT4Py and pystencils kernels through Reglet.
