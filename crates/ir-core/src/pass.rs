//! The interface that every pass implements.

use crate::{Diagnostic, Module};

keywords! {
    /// What a module is being prepared for.
    #[derive(Default)]
    #[non_exhaustive]
    Target {
        /// The IR itself, which can say everything.
        #[default]
        Rir "rir",
        Spirv "spv",
        Wgsl "wgsl",
        Msl "msl",
        Hlsl "hlsl",
        Glsl "glsl",
        /// A `naga::Module` that must stay right whichever of naga's writers gets it.
        Naga "naga",
        C "c",
    }
}

impl Target {
    /// Whether this is a shading language.
    pub fn is_gpu(self) -> bool {
        !matches!(self, Self::Rir | Self::C)
    }

    /// Whether this is a shading language that people read and write.
    pub fn is_shader_text(self) -> bool {
        matches!(self, Self::Wgsl | Self::Msl | Self::Hlsl | Self::Glsl)
    }
}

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
}

impl PassContext {
    /// A context with no remarks yet.
    pub fn new(target: Target) -> Self {
        Self { target, notes: Vec::new() }
    }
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

    /// Rewrites the module. After an error the module may be half rewritten.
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

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        (**self).run(module, context)
    }
}
