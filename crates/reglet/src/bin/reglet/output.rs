//! Writing, so that a failed run leaves an existing file as it was.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use crate::failure::Failure;

/// Writes a line to standard error. If that is closed there is nobody left to tell.
pub fn tell(message: &str) {
    _ = writeln!(io::stderr(), "{message}");
}

/// Writes to standard output. A reader that has gone, as `head` does, is no fault.
pub fn print(bytes: &[u8]) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(cannot_write("standard output", &cause))
        }
        _ => Ok(()),
    }
}

/// Writes to a file, or to standard output for none or `-`.
pub fn write(path: Option<&Path>, bytes: &[u8]) -> Result<(), Failure> {
    match path.filter(|&path| path != Path::new("-")) {
        Some(path) => {
            replace(path, bytes).map_err(|cause| cannot_write(&path.to_string_lossy(), &cause))
        }
        None => print(bytes),
    }
}

fn cannot_write(name: &str, cause: &io::Error) -> Failure {
    Failure::Input(format!("error[io]: cannot write {name}: {cause}"))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A device or a pipe has nothing to keep, and must not be renamed over.
        return fs::write(path, bytes);
    }
    // Through a symbolic link, it is the file behind that is replaced.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let create = |name: &Path| fs::File::create_new(name);
    let mut fresh = tempfile::Builder::new().make_in(folder.unwrap_or(Path::new(".")), create)?;
    fresh.as_file_mut().write_all(bytes)?;
    if let Some(old) = old {
        fresh.as_file().set_permissions(old.permissions())?;
    }
    fresh.persist(path).map(drop).map_err(|failure| failure.error)
}
