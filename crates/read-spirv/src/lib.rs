//! Reads SPIR-V into Reglet's IR, keeping every byte layout.
