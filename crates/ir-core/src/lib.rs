//! Reglet's IR: types with explicit byte layouts, structured SSA and the pass interface.
