//! What a SPIR-V module asks of its host.

use ir_core::Module;
use ir_reflect::{Interface, Requirements};

const HEADER_WORDS: usize = 5;

/// `words` is what the writer made of the module.
pub fn interface(module: &Module, words: &[u32]) -> Interface {
    let ids = ir_reflect::specialization_ids(module);
    let overrides = ids.iter().filter_map(|(which, &id)| Some((which, (None, Some(id?)))));
    Interface {
        requirements: requirements(words),
        overrides: overrides.collect(),
        ..super::unchanged(module)
    }
}

/// Capabilities and extensions are the first instructions of every module.
fn requirements(words: &[u32]) -> Requirements {
    let [_, minor, major, _] = words[1].to_le_bytes();
    let mut found =
        Requirements { version: Some(format!("{major}.{minor}")), ..Default::default() };
    let mut rest = &words[HEADER_WORDS..];
    while let Some((inst, later)) = rest.first().map(|first| rest.split_at((first >> 16) as usize))
    {
        match spirv::Op::from_u32(inst[0] & 0xffff) {
            Some(spirv::Op::Capability) => {
                found
                    .features
                    .extend(spirv::Capability::from_u32(inst[1]).map(|it| format!("{it:?}")));
            }
            Some(spirv::Op::Extension) => {
                let bytes = inst[1..].iter().flat_map(|word| word.to_le_bytes());
                found
                    .extensions
                    .push(bytes.take_while(|&byte| byte != 0).map(char::from).collect());
            }
            _ => break,
        }
        rest = later;
    }
    found
}
