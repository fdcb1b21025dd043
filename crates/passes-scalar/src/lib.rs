//! Reglet passes that put values in the right place and clean up scalar code.
//!
//! ```
//! use ir_core::{Pass, PassContext};
//! use passes_scalar::{Fold, PromoteVariables};
//!
//! let mut module = ir_text::parse(
//!     "func @answer() -> u32 {
//!        %x: ptr<function, u32> = var 6u
//!        %0: u32 = load %x
//!        %1: u32 = mul %0, 7u
//!        return %1
//!      }",
//! )?;
//! for pass in [&PromoteVariables as &dyn Pass, &Fold] {
//!     pass.run(&mut module, &mut PassContext::default())?;
//! }
//! assert!(module.to_string().contains("return 42u"));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! Each pass's file opens with why it is sound.

mod demote;
mod fold;
mod forward_loads;
mod guarantees;
mod inline_functions;
mod localize_privates;
mod promote_arguments;
mod promote_variables;
mod remove_dead_code;
mod remove_dead_functions;
mod remove_dead_stores;
mod remove_needless_clamps;
mod share_subexpressions;
mod simplify_control_flow;
mod split_aggregates;
mod support;
mod var_for_dynamic_index;

pub use demote::{DemoteLocalTemporaries, DemoteWriteBeforeRead};
pub use fold::Fold;
pub use forward_loads::ForwardLoads;
pub use inline_functions::InlineFunctions;
pub use localize_privates::LocalizePrivates;
pub use promote_arguments::PromoteArguments;
pub use promote_variables::PromoteVariables;
pub use remove_dead_code::RemoveDeadCode;
pub use remove_dead_functions::RemoveDeadFunctions;
pub use remove_dead_stores::RemoveDeadStores;
pub use remove_needless_clamps::RemoveNeedlessClamps;
pub use share_subexpressions::ShareSubexpressions;
pub use simplify_control_flow::SimplifyControlFlow;
pub use split_aggregates::SplitAggregates;
pub use var_for_dynamic_index::VarForDynamicIndex;
