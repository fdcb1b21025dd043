//! Kernels as compiled C, as CUDA and as compute shaders, against the interpreter.

mod analysis;
mod c_externals;
mod c_maths;
mod c_operations;
mod c_programs;
mod c_vectors;
mod cuda;
mod cuda_tiles;
mod generated;
mod gpu;
mod tiles;

/// A module that a test has written out.
fn module(text: &str) -> ir_core::Module {
    let module = ir_text::parse(text).unwrap();
    ir_validate::validate(&module).unwrap();
    module
}
