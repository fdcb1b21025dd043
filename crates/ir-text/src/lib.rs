//! Parses the text form of Reglet's IR.
