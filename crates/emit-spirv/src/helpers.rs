//! The functions that the writer adds to a module.

use ir_core::{Op, Type};
use spirv::Op as Spv;

use crate::writer::{Id, Typed, Writer};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Helper {
    Divide(Op, Type),
    /// `OpKill` ends its block, which a continuing region cannot have.
    Discard,
}

impl Writer<'_> {
    pub fn helper(&mut self, helper: Helper) -> Id {
        if let Some(&(_, id)) = self.helpers.iter().find(|(known, _)| *known == helper) {
            return id;
        }
        let id = self.fresh();
        self.helpers.push((helper, id));
        id
    }

    pub fn write_helpers(&mut self) {
        for (helper, id) in std::mem::take(&mut self.helpers) {
            let entry = self.fresh();
            match helper {
                Helper::Divide(op, ty) => {
                    let (result, a, b) = (self.ty(ty), self.fresh(), self.fresh());
                    let value = self.divide_in_place(op, Typed { id: a, ty }, b, false);
                    self.code(Spv::ReturnValue, &[value]);
                    self.end_function(id, result, &[(result, a), (result, b)], entry);
                }
                Helper::Discard => {
                    let void = self.void();
                    self.code(Spv::Kill, &[]);
                    self.end_function(id, void, &[], entry);
                }
            }
        }
    }
}
