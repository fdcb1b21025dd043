//! Links the command with the static C++ runtime, where the system has one. glslang needs a runtime,
//! and loading the shared one takes a sixth of the time of compiling a shader, in any language.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(all(feature = "cli", feature = "glsl", target_os = "linux"))]
    if std::env::var_os("HOST") == std::env::var_os("TARGET") {
        let found =
            std::process::Command::new("cc").arg("-print-file-name=libstdc++.a").output()?;
        let archive = std::path::PathBuf::from(String::from_utf8_lossy(&found.stdout).trim());
        // The linker takes the archive only from a folder without the shared library.
        if let (true, Ok(folder)) = (archive.is_file(), std::env::var("OUT_DIR")) {
            std::fs::write(format!("{folder}/libstdc++.a"), std::fs::read(archive)?)?;
            println!("cargo::rustc-link-arg-bins=-L{folder}");
        }
    }
    Ok(())
}
