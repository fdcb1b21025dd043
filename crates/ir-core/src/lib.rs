//! Reglet's IR: types with explicit byte layouts, structured SSA, and the [`Pass`] interface.
//!
//! ```
//! use ir_core::{LayoutRules, Member, Scalar, StructType, Type, Types};
//!
//! let mut types = Types::new();
//! let members = vec![Member::new("mass", Type::F32), Member::new("at", Type::vector(Scalar::F32, 3))];
//! let body = LayoutRules::Wgsl.structure(&mut types, StructType::new("Body", members))?;
//! assert_eq!(types.size(body), 32);
//! assert!(types.has_padding(body));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! A [`Module`] prints as `.rir` text through `Display`. Handles index the tables of the module
//! or function that made them; using one with another module is a programming error.

#[macro_use]
mod keyword;

mod constant;
mod diagnostic;
mod external;
mod function;
pub mod guarantee;
mod hint;
mod interface;
mod module;
mod op;
mod pass;
mod print;
mod target;
mod types;
pub mod typing;
mod walk;

pub use constant::{Const, ConstData, Consts};
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
pub use diagnostic::{Diagnostic, OrInternal, Severity, Span};
pub use external::{External, ExternalData, ExternalEffects};
pub use function::{Case, Function, Inst, Param, Position, Region, Value, ValueDef};
pub use hint::{Hint, Hints};
pub use interface::{
    Binding, Builtin, DepthTest, Dimension, EntryPoint, Filter, FilterLevel, Interpolation, Io,
    Location, Sampling, Stage,
};
pub use module::{
    Bounds, Format, Func, Global, GlobalData, Guard, Init, Module, Override, OverrideData,
};
pub use op::{
    Alignment, Anchor, AtomicOp, Axes, Axis, Component, Control, Effects, Fences, ForMode, Gather,
    Level, Op, Order, Reduction, Sample, Scan, Side, Swizzle,
};
pub use pass::{Changed, Invariant, Pass, PassContext};
pub use print::{Listing, Site};
pub use target::{Capabilities, Device, Feature, Gaps, Target};
pub use types::{
    Access, ArrayLen, ArrayType, FieldType, LayoutRules, Major, MatrixType, Member, PointerType,
    Scalar, Space, StructType, TexelFormat, TextureClass, TextureDim, TextureType, Type, TypeData,
    Types,
};
pub use walk::{Event, Walk};

/// A name from the user's source. It may hold any text, and need not be unique.
pub type Name = std::sync::Arc<str>;

/// The version of the `.rir` text that [`Module`] prints.
pub const FORMAT_VERSION: u32 = 2;

/// How deep regions may nest in a valid function.
pub const MAX_REGION_DEPTH: usize = 1024;

/// How deep types may nest.
pub const MAX_TYPE_DEPTH: u32 = 128;
