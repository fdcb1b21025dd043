//! The reader and the writer on their own, with naga's module between them.

mod folding;
mod reading;
mod writing;

use ir_core::Diagnostic;
use naga::Module;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

fn read(source: &str) -> Result<Module, Diagnostic> {
    crate::with_large_stack(|| super::read(source))
}

fn info(module: &Module) -> ModuleInfo {
    Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module).unwrap()
}

/// Writes a module, and checks that naga alone takes the text.
fn written(module: &Module) -> String {
    let text = super::write(module, &info(module)).unwrap();
    let reread = naga::front::wgsl::parse_str(&text.replace("enable subgroups;", ""));
    info(&reread.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&text))));
    text
}

fn rewritten(source: &str) -> String {
    written(&read(source).unwrap())
}

/// The offsets of a struct's members, then its size.
fn layout(module: &Module, name: &str) -> Vec<u32> {
    let ty = module.types.iter().map(|(_, ty)| ty).find(|ty| ty.name.as_deref() == Some(name));
    let naga::TypeInner::Struct { members, span } = &ty.unwrap().inner else {
        panic!("{name} is no struct")
    };
    members.iter().map(|member| member.offset).chain([*span]).collect()
}
