//! Facts that Reglet's passes share: effects, aliasing, field extents and dependences.

pub mod aliasing;
pub mod effects;
pub mod joins;
pub mod operands;
pub mod stencil;
pub mod termination;
pub mod writes;
