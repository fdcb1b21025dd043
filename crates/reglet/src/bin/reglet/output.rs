//! Writing, so that a failed run leaves an existing file as it was.

use std::fs;
use std::hash::BuildHasher;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use rustc_hash::{FxBuildHasher, FxHashMap};
use same_file::Handle;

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
    let Some(path) = path.filter(|&path| path != Path::new("-")) else { return print(bytes) };
    let written = Destination::of(path).and_then(|destination| match destination {
        Destination::File(file) => replace(&file, bytes),
        // Only the descriptor itself keeps its place among what others write to it.
        Destination::Stream if is_open_as(path, Handle::stdout) => {
            io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
        }
        Destination::Stream if is_open_as(path, Handle::stderr) => io::stderr().write_all(bytes),
        Destination::Stream => fs::OpenOptions::new().append(true).open(path)?.write_all(bytes),
    });
    written.map_err(|cause| cannot_write(&path.to_string_lossy(), &cause))
}

/// Refuses an output that would take the place of an input, or of another output.
pub fn check_distinct<'a>(
    inputs: &[&Path],
    outputs: impl Iterator<Item = &'a PathBuf>,
) -> Result<(), Failure> {
    let (mut read, mut written) = (Files::default(), Files::default());
    let reads_stdin = inputs.contains(&Path::new("-"));
    inputs.iter().for_each(|input| read.insert(input));
    for path in outputs.filter(|&path| path != Path::new("-")) {
        let Ok(Destination::File(file)) = Destination::of(path) else { continue };
        let is_input = read.contains(&file) || reads_stdin && is_open_as(&file, Handle::stdin);
        if is_input || written.contains(&file) {
            let input = if inputs.len() == 1 { "the input" } else { "an input" };
            let (name, what) = (path.display(), if is_input { input } else { "another output" });
            return Err(Failure::Input(format!(
                "error[io]: writing {name} would overwrite {what}"
            )));
        }
        written.insert(&file);
    }
    Ok(())
}

/// A set of files, which knows one by any of its names and keeps none of them open.
#[derive(Default)]
struct Files(FxHashMap<u64, Vec<PathBuf>>);

impl Files {
    /// Only plain files are opened: a pipe would wait for its other end.
    fn key(path: &Path) -> u64 {
        match path.is_file().then(|| Handle::from_path(path)) {
            Some(Ok(file)) => FxBuildHasher.hash_one(file),
            _ => FxBuildHasher.hash_one(path),
        }
    }

    fn insert(&mut self, path: &Path) {
        self.0.entry(Self::key(path)).or_default().push(path.into());
    }

    fn contains(&self, path: &Path) -> bool {
        let mut alike = self.0.get(&Self::key(path)).into_iter().flatten();
        alike.any(|other| other == path || is_same_file(path, other))
    }
}

enum Destination {
    /// A plain file, which need not exist, with every symbolic link on the way followed.
    File(PathBuf),
    /// A device, a pipe or an open descriptor. It is written through, and never replaced.
    Stream,
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        // This also fails on a loop of links, so the walk below ends.
        match fs::metadata(path) {
            Ok(found) if !found.is_file() => return Ok(Self::Stream),
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
            _ => {}
        }
        let mut path = std::path::absolute(path)?;
        loop {
            let (folder, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::NotFound)?;
            let folder = fs::canonicalize(folder)?;
            if folder.ends_with("fd") && ["/dev", "/proc"].iter().any(|it| folder.starts_with(it)) {
                return Ok(Self::Stream);
            }
            match fs::read_link(&path) {
                Ok(target) => path = folder.join(target),
                Err(_) => return Ok(Self::File(folder.join(name))),
            }
        }
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
}

fn is_open_as(path: &Path, stream: fn() -> io::Result<Handle>) -> bool {
    path.is_file() && Handle::from_path(path).is_ok_and(|file| stream().is_ok_and(|it| it == file))
}

pub fn cannot_write(name: &str, cause: &io::Error) -> Failure {
    Failure::Input(format!("error[io]: cannot write {name}: {cause}"))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let (old, folder) = (fs::metadata(path).ok(), path.parent().ok_or(ErrorKind::NotFound)?);
    let mut fresh = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    fresh.as_file_mut().write_all(bytes)?;
    if let Some(old) = old {
        fresh.as_file().set_permissions(old.permissions())?;
    }
    fresh.persist(path).map(drop).map_err(|failure| failure.error)
}
