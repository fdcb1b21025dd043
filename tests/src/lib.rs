//! Reglet's file tests, end-to-end tests, generators and test runners.

pub mod filetest;
pub mod rng;
pub mod tools;
pub mod vulkan;
