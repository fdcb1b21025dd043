//! Facts that Reglet's passes share: effects, aliasing, field extents and dependences.

pub mod stencil;
