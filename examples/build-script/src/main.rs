//! Embeds the shaders that `build.rs` compiled: `cargo run -p example-build-script`.
//!
//! Reglet is a build dependency only, so none of it is in this program.

const SPIRV: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/scale.spv"));
const WGSL: &str = include_str!(concat!(env!("OUT_DIR"), "/scale.wgsl"));

fn main() {
    assert_eq!(SPIRV[..4], 0x0723_0203_u32.to_le_bytes(), "SPIR-V starts with its magic number");
    println!("{} words of SPIR-V, and this WGSL:\n\n{WGSL}", SPIRV.len() / 4);
}
