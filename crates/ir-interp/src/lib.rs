//! The byte-exact reference semantics of Reglet's IR.
