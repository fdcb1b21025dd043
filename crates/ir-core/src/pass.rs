//! The interface that every pass implements.

use std::any::Any;
use std::sync::Arc;

use crate::{Capabilities, Diagnostic, Module, Target};

/// Whether a pass changed the module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Changed {
    /// The module is as it was.
    #[default]
    No,
    /// Something was rewritten.
    Yes,
}

impl Changed {
    /// Whether something was rewritten.
    pub fn is_yes(self) -> bool {
        self == Self::Yes
    }
}

impl From<bool> for Changed {
    fn from(changed: bool) -> Self {
        if changed { Self::Yes } else { Self::No }
    }
}

impl std::ops::BitOrAssign for Changed {
    fn bitor_assign(&mut self, other: Self) {
        *self = Self::from(self.is_yes() || other.is_yes());
    }
}

/// What a pass is told, and where it leaves its remarks.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PassContext {
    /// What the module is being prepared for.
    pub target: Target,
    /// Warnings, and notes on what was decided and why.
    pub notes: Vec<Diagnostic>,
    attachments: Vec<Arc<dyn Any + Send + Sync>>,
}

impl PassContext {
    /// A context with no remarks yet.
    pub fn new(target: Target) -> Self {
        Self { target, ..Self::default() }
    }

    /// What the target can do.
    pub fn capabilities(&self) -> &'static Capabilities {
        self.target.capabilities()
    }

    /// Leaves a result that is not part of the module, such as how to dispatch a kernel.
    pub fn attach(&mut self, result: impl Any + Send + Sync) {
        self.attachments.push(Arc::new(result));
    }

    /// The results of this type that passes have left, in order.
    pub fn attached<T: Any>(&self) -> impl Iterator<Item = &T> {
        self.attachments.iter().filter_map(|result| result.downcast_ref())
    }
}

/// A property that one pass establishes and every later pass must keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Invariant {
    /// No store to a storage buffer covers a padding byte.
    PaddingUntouched,
}

/// A rewrite of a valid module into a valid one that refines it: every defined byte stays.
pub trait Pass: Send + Sync {
    /// The name on the command line, such as `preserve-padding`.
    fn name(&self) -> &'static str;

    /// One line on what holds afterwards.
    fn summary(&self) -> &'static str;

    /// Whether a second run straight after the first changes nothing.
    fn is_idempotent(&self) -> bool {
        true
    }

    /// Fails if a module that this pass has just left lacks what the pass promises. The verifier
    /// asks, since a pass that does nothing changes no byte. [`crate::guarantee`] has helpers.
    fn check_guarantee(&self, _module: &Module, _target: Target) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// What the verifier holds this pass, and every pass after it, to.
    fn establishes(&self) -> &'static [Invariant] {
        &[]
    }

    /// Rewrites the module. After an error the module may be half rewritten.
    ///
    /// A pass that replaces values calls [`crate::Function::resolve_aliases`] before it returns.
    /// Nothing does that for it, in a pipeline or outside one: a module with aliases is not valid.
    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic>;
}

impl<P: Pass + ?Sized> Pass for &P {
    fn name(&self) -> &'static str {
        (**self).name()
    }

    fn summary(&self) -> &'static str {
        (**self).summary()
    }

    fn is_idempotent(&self) -> bool {
        (**self).is_idempotent()
    }

    fn check_guarantee(&self, module: &Module, target: Target) -> Result<(), Diagnostic> {
        (**self).check_guarantee(module, target)
    }

    fn establishes(&self) -> &'static [Invariant] {
        (**self).establishes()
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        (**self).run(module, context)
    }
}
