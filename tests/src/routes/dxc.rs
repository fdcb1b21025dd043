//! Microsoft's HLSL compiler under Wine, in one process that serves shader after shader.
//!
//! It compiles a shader twice: to DXIL, which its validator checks, and to SPIR-V, which can be run.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use ir_core::{Stage, Target};

use super::{Shader, first_error};
use crate::tools::{build_once, installed};

const WINE: &str = "/usr/lib/wine/wine64";
const C_COMPILER: &str = "/usr/bin/x86_64-w64-mingw32-gcc";

pub fn needs() -> [PathBuf; 3] {
    [WINE.into(), C_COMPILER.into(), installed("dxc/dxcompiler.dll")]
}

pub fn check(shader: &Shader) -> Result<(), String> {
    match compile(shader, &[]) {
        // At its highest level, DXC turns some loops of two turns into DXIL that it then refuses.
        Err(said) if said.contains("= phi %dx.types.Handle") => compile(shader, &["-O2"]),
        compiled => compiled,
    }
    .map(drop)
}

pub fn spirv(shader: &Shader) -> Result<Vec<u8>, String> {
    compile(shader, &["-spirv", "-fspv-target-env=vulkan1.1", "-fvk-use-dx-layout", "-Vd", "-O0"])
}

fn compile(shader: &Shader, options: &[&str]) -> Result<Vec<u8>, String> {
    let stage = match shader.stage {
        Stage::Vertex => "vs",
        Stage::Fragment => "ps",
        _ => "cs",
    };
    // DXC has no shader model 5.1.
    let (major, minor) = shader.version.max((6, 0));
    let profile = format!("{stage}_{major}_{minor}");
    let mut arguments = [&["-T", &profile, "-E", &shader.entry, "-no-warnings"], options].concat();
    arguments.extend((shader.version >= (6, 2)).then_some("-enable-16bit-types"));
    if shader.route.target == Target::Naga {
        // As wgpu does. Reglet's own HLSL must do with the default.
        arguments.extend(["-HV", "2018"]);
    }

    static SERVER: Mutex<Option<Child>> = Mutex::new(None);
    let mut slot = SERVER.lock().unwrap_or_else(PoisonError::into_inner);
    let mut server = slot.take().map_or_else(start, Ok)?;
    let Ok((status, bytes)) = exchange(&mut server, &arguments, &shader.code) else {
        let said = server.wait_with_output().map(|end| end.stderr).unwrap_or_default();
        return Err(format!("DXC crashed: {}", String::from_utf8_lossy(&said).trim()));
    };
    *slot = Some(server);
    match status {
        0 => Ok(bytes),
        _ => {
            let said = String::from_utf8_lossy(&bytes);
            Err(format!(
                "DXC: {}",
                first_error(said.trim_start_matches("error: validation errors"))
            ))
        }
    }
}

fn exchange(server: &mut Child, arguments: &[&str], source: &[u8]) -> io::Result<(u32, Vec<u8>)> {
    let (Some(input), Some(output)) = (&mut server.stdin, &mut server.stdout) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let wide = |text: &&str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let mut request = (arguments.len() as u32).to_le_bytes().to_vec();
    for blob in arguments.iter().map(wide).chain([source.to_vec()]) {
        request.extend((blob.len() as u32).to_le_bytes().into_iter().chain(blob));
    }
    input.write_all(&request)?;
    let mut head = [[0; 4]; 2];
    output.read_exact(head.as_flattened_mut())?;
    let [status, size] = head.map(u32::from_le_bytes);
    let mut bytes = vec![0; size as usize];
    output.read_exact(&mut bytes)?;
    Ok((status, bytes))
}

fn start() -> Result<Child, String> {
    let sources = [("dxc.c", include_str!("dxc.c"))];
    // The stack is for long shaders.
    let compile = [C_COMPILER, "-O1", "-Wl,--stack,0x10000000", "dxc.c", "-o", "dxc.exe"];
    Command::new(WINE)
        .arg(build_once("dxc", &sources, &[&compile])?.join("dxc.exe"))
        .current_dir(installed("dxc"))
        .env("WINEPREFIX", installed("dxc/wine"))
        .envs([("WINEDEBUG", "-all"), ("WINEDLLOVERRIDES", "mscoree,mshtml=")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot start Wine: {error}"))
}
