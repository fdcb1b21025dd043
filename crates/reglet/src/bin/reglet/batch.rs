//! `reglet compile` on many inputs, into a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::channel;
use std::thread;

use reglet::{Language, Pipeline, Source, Target};

use crate::compile::{Arguments, compile_one, json};
use crate::failure::Failure;
use crate::output;

/// An input that fails stops no other.
pub fn run(arguments: &Arguments, pipeline: &Pipeline, folder: &Path) -> Result<(), Failure> {
    let more = arguments.more.iter().map(PathBuf::as_path);
    let inputs: Vec<&Path> = [arguments.input.path()].into_iter().chain(more).collect();
    let name = |input: &&Path| Ok(folder.join(output_name(input, pipeline.target())?));
    let outputs = inputs.iter().map(name).collect::<Result<Vec<_>, Failure>>()?;
    std::fs::create_dir_all(folder)
        .map_err(|cause| output::cannot_write(&folder.to_string_lossy(), &cause))?;
    let jobs = arguments.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let written = || outputs.iter().chain(&arguments.reflect);
    // Only a file that is there already can be one that an input includes.
    let is_at_risk = written().any(|path| path.exists());
    let included = if is_at_risk { included_files(arguments, &inputs, jobs) } else { Vec::new() };
    let read: Vec<&Path> =
        inputs.iter().copied().chain(included.iter().map(PathBuf::as_path)).collect();
    output::check_distinct(&read, written())?;

    let compile = |index: usize| {
        let mut said = Vec::new();
        let outcome = arguments.input.load_from(inputs[index]).and_then(|source| {
            let compiled = compile_one(arguments, pipeline, &source, &mut |it| said.push(it))?;
            output::write(Some(&outputs[index]), &compiled.bytes)?;
            Ok(compiled.reflection)
        });
        (said, outcome)
    };
    let (mut failed, mut reflections) = (0, BTreeMap::new());
    in_parallel(inputs.len(), jobs, compile, |index, (said, outcome)| {
        said.iter().for_each(|message| output::tell(message));
        match outcome {
            Ok(reflection) => {
                let name = outputs[index].file_name().unwrap_or_default().to_string_lossy();
                reflections.insert(name, reflection);
            }
            Err(failure) => {
                failed += 1;
                output::tell(&match failure {
                    Failure::Input(message) => message,
                    Failure::Usage(cause) => format!("error: {cause}"),
                });
            }
        }
    });
    if failed > 0 {
        return Err(Failure::Input(format!("error: {failed} of {} inputs failed", inputs.len())));
    }
    let Some(path) = &arguments.reflect else { return Ok(()) };
    output::write(Some(path), &json(&reflections)?)
}

fn included_files(arguments: &Arguments, inputs: &[&Path], jobs: usize) -> Vec<PathBuf> {
    let of_one = |index: usize| -> Vec<PathBuf> {
        // A pipe can be read only once.
        let path =
            Some(inputs[index]).filter(|path| path.is_file() && arguments.input.is_glsl(path));
        let source = path.and_then(|path| arguments.input.load_from(path).ok());
        source.iter().flat_map(Source::included_files).map(PathBuf::from).collect()
    };
    let mut all = BTreeSet::new();
    in_parallel(inputs.len(), jobs, of_one, |_, files| all.extend(files));
    all.into_iter().collect()
}

/// `blur.wgsl` gives `blur.spv`. A stage stays, so that `sky.vert` and `sky.frag` give two files.
fn output_name(input: &Path, target: Target) -> Result<OsString, Failure> {
    let extension = input.extension().and_then(|extension| extension.to_str());
    let is_stage = matches!(extension.and_then(Language::from_extension), Some(Language::Glsl(_)));
    let stem = if is_stage { input.file_name() } else { input.file_stem() };
    let nameless = || {
        Failure::Usage(format!("--out-dir needs a file name, and `{}` has none", input.display()))
    };
    let mut name = stem.filter(|_| input != Path::new("-")).ok_or_else(nameless)?.to_owned();
    name.push(".");
    name.push(match target {
        Target::Msl => "metal",
        Target::VulkanGlsl => "glsl",
        Target::Cuda | Target::Cuda64 => "cu",
        _ => target.name(),
    });
    Ok(name)
}

/// Does `count` pieces of work on `jobs` threads, and hands over the results in order.
fn in_parallel<T: Send>(
    count: usize,
    jobs: usize,
    work: impl Fn(usize) -> T + Sync,
    mut take: impl FnMut(usize, T),
) {
    let (next, work, (sender, receiver)) = (&AtomicUsize::new(0), &work, channel());
    thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, jobs.min(count)) {
            scope.spawn(move || {
                let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                let mut left = claimed.take_while(|&index| index < count);
                _ = left.try_for_each(|index| sender.send((index, work(index))));
            });
        }
        let (mut early, mut due) = (BTreeMap::new(), 0);
        for (index, result) in receiver {
            early.insert(index, result);
            while let Some(result) = early.remove(&due) {
                take(due, result);
                due += 1;
            }
        }
    });
}
