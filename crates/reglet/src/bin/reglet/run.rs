//! `reglet run`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use reglet::ir::Severity;
use reglet::run::{Call, Literal, MAX_BUFFER_BYTES, Options};
use reglet::{Bounds, Diagnostic, Module, Pipeline, Target};

use crate::compile::one_of;
use crate::failure::Failure;
use crate::input::{self, Input};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "\
A VALUE is a number, a list such as [1.5, [2, 3]] or [0; 64], or bytes as hex\"0100 ff\". Lists hold
lanes, columns, elements or members, and one number fills a whole value. A field is nested lists,
outermost along I, with its halo given as: [1, 2, 3] origin(1). What is not set is zero.")]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// The entry point or function to run [default: the only entry point]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// How many workgroups to run, or a kernel's domain
    #[arg(long, visible_alias = "domain", value_name = "X,Y,Z", default_value = "1", value_parser = size)]
    workgroups: [u32; 3],
    /// Give a value to a buffer (by name or GROUP:BINDING), a parameter, an override, or the words
    /// at a device address such as 0x1000
    #[arg(long, value_name = "NAME=VALUE", value_parser = named::<Literal>)]
    set: Vec<(String, Literal)>,
    /// Fill a buffer with the bytes of a file
    #[arg(long, value_name = "NAME=FILE", value_parser = named::<PathBuf>)]
    load: Vec<(String, PathBuf)>,
    /// Write a buffer's final bytes to a file
    #[arg(long, value_name = "NAME=FILE", value_parser = named::<PathBuf>)]
    save: Vec<(String, PathBuf)>,
    /// What an index out of bounds does [default: it is reported, or what a .rir file says]
    #[arg(long, value_name = "POLICY")]
    #[arg(value_parser = one_of(["unchecked", "restrict", "zero"], Bounds::from_name))]
    bounds: Option<Bounds>,
    /// Stop after this many steps
    #[arg(long, value_name = "STEPS", default_value_t = Options::default().fuel)]
    fuel: u64,
}

fn size(text: &str) -> Result<[u32; 3], &'static str> {
    let given = text.split(',').map(|number| number.trim().parse().ok());
    match given.collect::<Option<Vec<u32>>>().as_deref() {
        Some(&[x]) => Ok([x, 1, 1]),
        Some(&[x, y]) => Ok([x, y, 1]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("give one to three whole numbers, with commas between"),
    }
}

fn named<T: std::str::FromStr<Err: ToString>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text.split_once('=').ok_or("there is no `=` after the name")?;
    Ok((name.trim().into(), value.parse().map_err(|error: T::Err| error.to_string())?))
}

fn only_entry(module: &Module) -> Result<String, Failure> {
    match module.entry_points().map(|func| module.funcs[func].label()).collect::<Vec<_>>()[..] {
        [only] => Ok(only.into()),
        [] => Err(Failure::Usage("there is no entry point: name a function with --entry".into())),
        ref names => Err(Failure::Usage(format!("give --entry, one of: {}", names.join(", ")))),
    }
}

fn load(path: &Path) -> Result<Literal, Failure> {
    let failed =
        |cause| Failure::Input(format!("error[io]: cannot read {}: {cause}", path.display()));
    let mut bytes = Vec::new();
    // One byte past the limit is enough to have a longer file refused.
    let limited = File::open(path).map(|file| file.take(MAX_BUFFER_BYTES as u64 + 1));
    limited.and_then(|mut file| file.read_to_end(&mut bytes)).map_err(failed)?;
    Ok(Literal::Bytes(bytes))
}

fn find_memory(call: &Call, name: &str) -> Result<usize, Failure> {
    let found = call.find_memory(name);
    found.ok_or_else(|| Failure::Usage(format!("`{}` has no buffer `{name}` to save", call.name)))
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let source = arguments.input.load()?;
    let outputs = arguments.save.iter().map(|(_, path)| path);
    output::check_distinct(&input::files(&arguments.input, &source), outputs)?;
    let fault = input::fault(&source);
    let mut module = source.read().map_err(&fault)?;
    // A stray index is a slip that its author wants to be shown, though WGSL makes it harmless.
    if source.language() == reglet::Language::Wgsl {
        module.bounds = reglet::Bounds::Unchecked;
    }
    Pipeline::new(Target::Rir).run(&mut module).map_err(&fault)?;
    let entry = arguments.entry.clone().map_or_else(|| only_entry(&module), Ok)?;

    let loaded = arguments.load.iter().map(|(name, path)| Ok((name.clone(), load(path)?)));
    let loaded = loaded.collect::<Result<Vec<_>, Failure>>()?;
    let values: Vec<_> = arguments.set.iter().chain(&loaded).map(|(n, v)| (&**n, v)).collect();
    let call = Call::new(&module, &entry, arguments.workgroups, &values).map_err(&fault)?;
    let saved = arguments.save.iter().map(|(name, path)| Ok((find_memory(&call, name)?, path)));
    let saved = saved.collect::<Result<Vec<_>, Failure>>()?;

    let mut options = Options::default();
    (options.fuel, options.bounds) = (arguments.fuel, arguments.bounds);
    let outcome = call.run(&module, options).map_err(|cause| fault(Diagnostic::from(cause)))?;
    if let Some(mut undefined) = outcome.undefined.clone() {
        undefined.severity = Severity::Warning;
        output::tell(&input::render(&source, &undefined));
    }
    for (index, path) in saved {
        output::write(Some(path), outcome.buffers[index].bytes())?;
    }
    output::print(call.show(&module, &outcome).as_bytes())
}
