//! The byte-exact reference semantics of Reglet's IR. It shares no logic with any pass.
//!
//! ```
//! use ir_interp::{ByteState, Machine, Options};
//!
//! let module = ir_text::parse(
//!     "global @out: array<u32, 2, stride 8> storage binding(0, 0)
//!      func @main() compute(1, 1, 1) {
//!        store @out, array<u32, 2, stride 8>(1u, 2u)
//!        return
//!      }",
//! )?;
//! let mut machine = Machine::new(&module, Options::default());
//! let out = machine.add_buffer(vec![0; 16]);
//! machine.bind(module.globals.keys().next().unwrap(), out);
//! machine.dispatch(module.find_func("main").unwrap(), [1, 1, 1])?;
//!
//! assert_eq!(machine.buffer(out).bytes()[8], 2);
//! assert_eq!(machine.buffer(out).states()[4], ByteState::Padding);
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! An unspecified value may be loaded, copied and computed with. It is a [`Fault`], reported where
//! it was read, once a branch or an address depends on it.

mod arithmetic;
mod buffer;
mod execute;
mod externals;
mod fault;
mod layout;
mod machine;
mod plan;
mod state;
mod textures;

pub use buffer::{Buffer, ByteState, DeviceBytes};
pub use execute::{ExternalCall, Field, FieldAxis};
pub use externals::{ExternalEvent, Externals, Number};
pub use fault::{Fault, FaultKind};
pub use layout::{Leaf, for_each_leaf};
pub use machine::{Argument, BufferId, Machine, Options};
pub use textures::{Texel, TexelAddress, Texels};
