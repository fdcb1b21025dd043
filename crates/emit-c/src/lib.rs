//! Writes Reglet's IR as C.
