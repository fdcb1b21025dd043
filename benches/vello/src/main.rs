//! Writes the WGSL shaders of the Vello renderers into the folder that the one argument names.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = env::args_os().nth(1).map(PathBuf::from);
    let folder = folder.ok_or_else(|| io::Error::other("usage: write-vello-shaders FOLDER"))?;
    fs::create_dir_all(&folder)?;
    for shader in compute_shaders() {
        fs::write(folder.join(format!("{}.wgsl", shader.name)), &*shader.wgsl.code)?;
    }
    for (name, code) in vello_sparse_shaders::wgsl::ALL {
        fs::write(folder.join(format!("sparse_{name}.wgsl")), code)?;
    }
    Ok(())
}

/// The crate has a field for each shader and no list of them.
fn compute_shaders() -> [vello_shaders::ComputeShader<'static>; 23] {
    let all = vello_shaders::SHADERS;
    [
        all.backdrop,
        all.backdrop_dyn,
        all.bbox_clear,
        all.binning,
        all.clip_leaf,
        all.clip_reduce,
        all.coarse,
        all.draw_leaf,
        all.draw_reduce,
        all.fine_area,
        all.fine_msaa16,
        all.fine_msaa8,
        all.flatten,
        all.path_count,
        all.path_count_setup,
        all.path_tiling,
        all.path_tiling_setup,
        all.pathtag_reduce,
        all.pathtag_reduce2,
        all.pathtag_scan1,
        all.pathtag_scan_large,
        all.pathtag_scan_small,
        all.tile_alloc,
    ]
}
