//! A compiler middle-end for GPU and stencil kernels: pipelines and the reglet command.
