//! Facts that passes share. Reglet's own passes use nothing that is not public here.
//!
//! | Question | Module |
//! |---|---|
//! | Who calls whom, and what does a function reach? | [`calls`] |
//! | Who uses a value? | [`uses`] |
//! | Is a value defined in a region? Does a jump leave it? | [`regions`] |
//! | Where do a region's results and parameters come from? | [`joins`] |
//! | Which variables and copies take their place in a language without them? | [`variables`] |
//! | Do all invocations provably reach a barrier or a derivative together? | [`uniformity`] |
//! | What does a call do? May an unused instruction go? | [`effects`] |
//! | May an instruction run where it would not have? | [`speculation`] |
//! | Does a loop end? | [`termination`] |
//! | Which resources does an entry point use, and how do they stay used? | [`resources`] |
//! | May two accesses overlap? | [`aliasing`] |
//! | May memory change between two instructions, or in a loop? | [`writes`] |
//! | Between which numbers does an integer lie? | [`ranges`] |
//! | What is plain about an operand? | [`operands`] |
//! | How far do a stencil's fields reach, and which stages depend on which? | [`stencil`] |
//!
//! ```
//! use ir_analysis::effects::CallSummaries;
//! use ir_core::Space;
//!
//! let module = ir_text::parse(
//!     "global @count: u32 private
//!      func @reset() {
//!        store @count, 0u
//!        return
//!      }",
//! )?;
//! let effects = CallSummaries::new().of(&module, module.find_func("reset").unwrap());
//! assert!(effects.writes(Space::Private) && !effects.writes(Space::Storage));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```

pub mod aliasing;
pub mod calls;
pub mod effects;
pub mod joins;
pub mod operands;
pub mod ranges;
pub mod regions;
pub mod resources;
pub mod speculation;
pub mod stencil;
pub mod termination;
pub mod uniformity;
pub mod uses;
pub mod variables;
pub mod writes;
