//! Reglet passes that merge, schedule and lower stencils.
