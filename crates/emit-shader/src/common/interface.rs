//! The inputs and outputs of an entry point, one by one.

use ir_core::{Builtin, Function, Io, Module, Name, Type};

/// One input or output.
#[derive(Clone)]
pub struct Port {
    pub name: Option<Name>,
    pub ty: Type,
    pub io: Io,
    /// Its place in its struct.
    pub member: Option<usize>,
    /// Whether the function may use it.
    pub is_used: bool,
}

impl Port {
    pub fn builtin(&self) -> Option<Builtin> {
        if let Io::Builtin(builtin) = self.io { Some(builtin) } else { None }
    }
}

/// A parameter or a result, or the members that stand for it.
pub(super) fn ports(module: &Module, name: Option<Name>, ty: Type, io: Option<Io>) -> Vec<Port> {
    if let Some(io) = io {
        return vec![Port { name, ty, io, member: None, is_used: true }];
    }
    let members = module.types.as_struct(ty).into_iter().flat_map(|data| &data.members);
    let port = |(index, it): (usize, &ir_core::Member)| {
        Some(Port {
            name: it.name.clone(),
            ty: it.ty,
            io: it.io?,
            member: Some(index),
            is_used: true,
        })
    };
    members.enumerate().filter_map(port).collect()
}

pub(super) fn inputs(module: &Module, function: &Function) -> Vec<Port> {
    let params = function.params().iter();
    params.flat_map(|&it| ports(module, None, function.ty(it), function.param(it).io)).collect()
}

pub fn outputs(module: &Module, function: &Function) -> Vec<Port> {
    function.result.map_or(Vec::new(), |ty| ports(module, None, ty, function.result_io))
}
