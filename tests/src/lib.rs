//! Reglet's file tests, end-to-end tests, generators and test runners.

pub mod filetest;
pub mod fuzz;
pub mod glsl_layouts;
pub mod operations;
pub mod routes;
pub mod shaders;
pub mod spirv_tools;
pub mod stencils;
pub mod tint;
pub mod tools;
pub mod vulkan;

pub use reglet::verify::rng;

/// The manual's Rust examples run as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct Embedding;
