//! Reglet's benchmarks.
