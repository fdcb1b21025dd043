//! Checks every invariant of Reglet's IR, and what each target can accept.
