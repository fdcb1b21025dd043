//! Reglet's file tests, end-to-end tests, generators and test runners.

pub mod filetest;
pub mod glsl_layouts;
pub mod rng;
pub mod spirv_tools;
pub mod tools;
pub mod vulkan;
