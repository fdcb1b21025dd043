//! Functions that the embedder supplies.

use cranelift_entity::entity_impl;

use crate::{Diagnostic, Effects, Func, Module, Name, Op, Span, Type};

/// A function that a module declares and calls, but does not define.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct External(u32);
entity_impl!(External, "external");

keywords! {
    /// What an external function may do. Passes rely on it, so it is the embedder's promise.
    ///
    /// Every external function returns, keeps no pointer that it is given, and reaches the
    /// module's memory through its arguments alone.
    #[non_exhaustive]
    ExternalEffects {
        /// Its result depends on its arguments alone, and it takes no pointer. Equal calls may
        /// become one, and an unused one may go.
        Pure "pure",
        /// It may also read through its pointers, and read state that `writes` functions change.
        /// An unused call may go.
        Reads "reads",
        /// It may also write through its pointers, and change state of its own. Such calls all
        /// stay, in their order.
        Writes "writes",
    }
}

impl ExternalEffects {
    /// The effects of a call. It always has [`Effects::CONTROL`], since even a pure function may
    /// fail outside its domain, and so must not run where the program would not have called it.
    pub const fn of_call(self) -> Effects {
        Effects::CONTROL.union(match self {
            Self::Pure => Effects::NONE,
            Self::Reads => Effects::READS,
            Self::Writes => Effects::READS.union(Effects::WRITES),
        })
    }
}

/// What an [`External`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExternalData {
    /// The name by which the interpreter and a linker find it. It is unique among the externals.
    pub name: Name,
    /// Scalars, and function or storage pointers to a scalar or to an array of them without gaps.
    pub params: Vec<Type>,
    /// The scalar that it returns.
    pub result: Option<Type>,
    /// What it may do.
    pub effects: ExternalEffects,
    /// Its declaration.
    pub span: Span,
}

impl ExternalData {
    /// A declaration with no place in a source.
    pub fn new(
        name: &str,
        params: &[Type],
        result: Option<Type>,
        effects: ExternalEffects,
    ) -> Self {
        Self { name: name.into(), params: params.to_vec(), result, effects, span: Span::NONE }
    }
}

impl Module {
    /// The external function of this name.
    pub fn find_external(&self, name: &str) -> Option<External> {
        self.externals.keys().find(|&external| &*self.externals[external].name == name)
    }

    /// Makes every call of an external function a call of `body`, for a target that has no linker.
    /// The declaration stays, unused.
    ///
    /// # Errors
    /// If the two differ in their parameters or result.
    pub fn define_external(&mut self, external: External, body: Func) -> Result<(), Diagnostic> {
        let (declared, function) = (&self.externals[external], &self.funcs[body]);
        let params = function.params().iter().map(|&param| function.ty(param));
        if !params.eq(declared.params.iter().copied()) || function.result != declared.result {
            let message = format!(
                "`{}` does not have the parameters and result of the external function `{}`",
                function.label(),
                declared.name
            );
            return Err(Diagnostic::error("external-type", message).at(function.span));
        }
        for function in self.funcs.values_mut() {
            function.for_each_op(|op| {
                if matches!(*op, Op::CallExternal(callee, _) if callee == external) {
                    *op = Op::Call(body);
                }
            });
        }
        Ok(())
    }
}
