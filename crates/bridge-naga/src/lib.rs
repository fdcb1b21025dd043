//! Translates between naga modules and Reglet's IR.
