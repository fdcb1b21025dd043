//! Writes `saturate.c` and `saturate.spv` to the folder that is given, or to the current one.

use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).unwrap_or_default());
    std::fs::write(folder.join("saturate.c"), example_own_passes::to_c()?)?;
    let words = example_own_passes::to_spirv()?;
    let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    std::fs::write(folder.join("saturate.spv"), bytes)?;
    Ok(())
}
